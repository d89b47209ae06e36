tungsten::tungsten! {
    layout Grid { tile() }
}

fn main() {}
