const ROWS: i64 = 3;

tungsten::paint! {
    #[check(W = 2)]
    layout Grid(W = 4, H = ROWS) {
        rect(0 0 W H)
    }
}

fn main() {}
