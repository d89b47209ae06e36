tungsten::paint! {
    layout Grid {
        paint(tile() color() [C>Q])
    }
}

fn main() {}
