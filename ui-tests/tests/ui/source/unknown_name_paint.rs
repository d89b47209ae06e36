tungsten::paint! {
    layout Grid(WIDTH = 4) {
        rect(0 0 WIDHT 1)
    }
}

fn main() {}
