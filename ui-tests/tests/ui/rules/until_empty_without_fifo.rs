tungsten::tungsten! {
    kernel worker {
        socket rx;
        xp a[4];
        until empty forall i in [0..4] a[i] <- rx[];
    }
}

fn main() {}
