tungsten::tungsten! {
    kernel worker "worker.w";
}

fn main() {}
