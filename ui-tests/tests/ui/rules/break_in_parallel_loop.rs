tungsten::tungsten! {
    kernel worker {
        xp a[4];
        parallel i in [0..4] {
            break;
        }
    }
}

fn main() {}
