tungsten::paint! {
    #[check(N = 3)]
    #[check(N = 1)]
    layout Grid(N = 8) {
        rect(0 0 N - 2 1)
    }
}

fn main() {}
