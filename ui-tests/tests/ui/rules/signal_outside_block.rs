tungsten::tungsten! {
    kernel worker {
        lock done;
        xp a, b;
        signal done;
        parallel {
            a <- 1;
            { wait done; b <- 1; }
        }
    }
}

fn main() {}
