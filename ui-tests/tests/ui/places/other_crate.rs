use tungsten_ui_tests::{listener, talker};

tungsten::paint! {
    layout Pair {
        let wire = color()
        let from = paint(code(tile() 'talker [tx:wire COUNT:2]) wire [C>R])
        let to = paint(code(tile() 'listener [rx:wire COUNT:4]) wire [L>C])
        hstack(from to)
    }
}

fn main() {}
