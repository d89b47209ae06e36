tungsten::tungsten! {
    kernel worker {
        socket rx;
        forever dispatch(rx) {
            wavelet(sp x, xp index) {}
        }
    }
}

fn main() {}
