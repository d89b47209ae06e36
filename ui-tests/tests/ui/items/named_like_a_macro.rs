tungsten::tungsten! {
    kernel column {
        xp a;
    }
}

fn main() {}
