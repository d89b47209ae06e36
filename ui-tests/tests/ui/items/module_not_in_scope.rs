tungsten::tungsten! {
    kernel worker {
        import helpers;
    }
}

fn main() {}
