tungsten::tungsten! {
    kernel worker {
        xp a[4], b[4];
        forall i in [0..4] until control a[i] <- b[i];
    }
}

fn main() {}
