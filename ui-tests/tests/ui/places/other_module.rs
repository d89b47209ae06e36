mod kernels {
    tungsten::tungsten! {
        pub(crate) kernel worker {
            socket rx;
            sp got = rx[];
        }
    }
}

use kernels::worker;

tungsten::paint! {
    layout Pair {
        let wire = color()
        hstack(paint(tile() wire [C>R]) paint(code(tile() 'worker [rx:wire]) wire [L>C]))
    }
}

fn main() {}
