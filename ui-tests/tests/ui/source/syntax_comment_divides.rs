tungsten::paint! {
    layout Grid(N = 8) {
        let half = N//2
        rect(0 0 half 1)
    }
}

fn main() {}
