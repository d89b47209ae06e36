tungsten::tungsten! {
    kernel sender {
        socket tx;
        tx[] <- 1.5;
    }

    kernel receiver {
        socket rx;
        xp got[2];
        forall i in [0..2] got[i] <- rx[];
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
