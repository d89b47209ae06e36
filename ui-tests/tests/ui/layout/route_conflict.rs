tungsten::paint! {
    layout Grid {
        let wire = color()
        union(
            paint(rect(0 0 4 1) wire [L>R])
            paint(tile(2 0) wire [L>C]))
    }
}

fn main() {}
