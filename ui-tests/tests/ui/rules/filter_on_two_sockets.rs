tungsten::tungsten! {
    kernel worker {
        socket a, b;
        filter low[range] = {.min = 0, .max = 8, .socket = a};
        forever dispatch(b) {
            wavelet(xp index) with low(index) {}
        }
    }
}

fn main() {}
