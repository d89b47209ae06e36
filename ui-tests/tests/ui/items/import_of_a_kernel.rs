tungsten::tungsten! {
    kernel helpers {
        xp a;
    }

    kernel worker {
        import helpers;
    }
}

fn main() {}
