tungsten::tungsten! {
    kernel worker {
        xp param N;
        sp field[N][N];
    }
}

tungsten::paint! {
    layout Grid(N = 128) {
        code(tile() 'worker [N:N])
    }
}

fn main() {}
