tungsten::tungsten! {
    kernel worker {
        socket rx;
        filter low[range] = {.min = 0, .max = 8};
        forever dispatch(rx) {
            store(xp index) with low(index) {}
        }
    }
}

fn main() {}
