tungsten::paint! {
    layout Grid(N = 0) {
        rect(0 0 64 / N 1)
    }
}

fn main() {}
