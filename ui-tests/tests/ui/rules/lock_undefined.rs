tungsten::tungsten! {
    kernel worker {
        signal done;
    }
}

fn main() {}
