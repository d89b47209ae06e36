tungsten::tungsten! {
    kernel worker {
        lock done;
        xp eager;
        parallel {
            signal done;
            if (eager) wait done;
        }
    }
}

fn main() {}
