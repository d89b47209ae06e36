tungsten::paint! {
    layout Grid {
        let wire = color()
        hstack(tile() wire)
    }
}

fn main() {}
