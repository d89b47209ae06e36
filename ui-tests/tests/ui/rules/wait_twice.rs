tungsten::tungsten! {
    kernel worker {
        lock done;
        parallel {
            signal done;
            wait done;
            wait done;
        }
    }
}

fn main() {}
