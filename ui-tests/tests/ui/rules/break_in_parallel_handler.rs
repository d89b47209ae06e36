tungsten::tungsten! {
    kernel worker {
        socket a, b;
        parallel {
            forever dispatch(a) { wavelet(xp v) { break; } }
            forever dispatch(b) { wavelet(xp v) {} }
        }
    }
}

fn main() {}
