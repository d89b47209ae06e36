tungsten::tungsten! {
    kernel worker {
        lock done;
        wait done;
        signal done;
    }
}

fn main() {}
