tungsten::paint! {
    layout Grid {
        let wire = color(10)
        paint(tile() wire [C>R ; L>R])
    }
}

fn main() {}
