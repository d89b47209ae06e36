tungsten::tungsten! {
    kernel worker = "starved.w";
}

tungsten::paint! {
    layout Pair {
        let wire = color()
        hstack(paint(tile() wire [C>R]) paint(code(tile() 'worker [rx:wire]) wire [L>C]))
    }
}

fn main() {}
