const WIDTH: &str = "8";

tungsten::paint! {
    layout Grid(N = WIDTH) {
        rect(0 0 N 1)
    }
}

fn main() {}
