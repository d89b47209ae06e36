tungsten::tungsten! {
    kernel worker {
        socket rx;
        xp x;
        until control x <- rx[];
    }
}

fn main() {}
