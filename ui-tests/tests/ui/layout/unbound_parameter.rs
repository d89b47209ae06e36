tungsten::tungsten! {
    kernel worker {
        xp param N;
        xp a[N];
    }
}

tungsten::paint! {
    layout Grid {
        code(tile() 'worker)
    }
}

fn main() {}
