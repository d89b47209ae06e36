tungsten::paint! {
    #[check(M = 2)]
    layout Grid(N = 4) {
        rect(0 0 N 1)
    }
}

fn main() {}
