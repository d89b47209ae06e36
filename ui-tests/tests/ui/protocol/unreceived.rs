tungsten::tungsten! {
    kernel sender {
        socket tx;
        forall i in [0..4] tx[] <- 1.5;
    }

    kernel receiver {
        socket rx;
        sp got[3];
        forall i in [0..3] got[i] <- rx[];
    }
}

tungsten::paint! {
    layout Pair {
        let wire = color()
        let from = paint(code(tile() 'sender [tx:wire]) wire [C>R])
        let to = paint(code(tile() 'receiver [rx:wire]) wire [L>C])
        hstack(from to)
    }
}

fn main() {}
