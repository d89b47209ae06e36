tungsten::tungsten! {
    kernel worker {
        xp param N;
    }
}

tungsten::paint! {
    layout Grid {
        code(rect(0 0 762 1172) 'worker [N:color()])
    }
}

fn main() {}
