tungsten::tungsten! {
    kernel worker {
        socket lanes[4];
    }
}

fn main() {}
