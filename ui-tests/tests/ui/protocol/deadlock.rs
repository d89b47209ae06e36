tungsten::tungsten! {
    kernel worker {
        xp param N;
        socket tx, rx;
        xp mine[N], theirs[N];
        forall i in [0..N] tx[] <- mine[i];
        forall i in [0..N] theirs[i] <- rx[];
    }
}

tungsten::paint! {
    layout Pair(N = 512) {
        let east = color()
        let west = color()
        let left = code(tile() 'worker [tx:east rx:west N:N])
        let right = code(tile() 'worker [tx:west rx:east N:N])
        hstack(
            name(paint(paint(left east [C>R]) west [R>C]) 'left)
            name(paint(paint(right west [C>L]) east [L>C]) 'right))
    }
}

fn main() {}
