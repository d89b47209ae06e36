tungsten::tungsten! {
    kernel worker {
        lock done;
        parallel {
            signal done;
            forall i in [0..2] wait done;
        }
    }
}

fn main() {}
