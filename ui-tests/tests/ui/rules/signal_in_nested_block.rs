tungsten::tungsten! {
    kernel worker {
        lock done;
        xp a;
        parallel {
            parallel { signal done; a <- 1; }
            wait done;
        }
    }
}

fn main() {}
