tungsten::tungsten! {
    kernel sender {
        socket tx;
        xp count;
        forall i in [0..count] tx[] <- 1.5;
    }

    kernel receiver {
        socket rx;
        sp got = rx[];
    }
}

tungsten::paint! {
    #[deny(undecided)]
    layout Pair {
        let wire = color()
        let from = paint(code(tile() 'sender [tx:wire]) wire [C>R])
        let to = paint(code(tile() 'receiver [rx:wire]) wire [L>C])
        hstack(from to)
    }
}

fn main() {}
