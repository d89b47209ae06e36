tungsten::paint! {
    layout Pair = "starved.paint";
}

fn main() {}
