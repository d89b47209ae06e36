tungsten::tungsten! {
    kernel worker {
        xp a[4];
        a[0] <- 1 +;
        a[1] <- 2;
        for (a[2] = 0) {}
    }
}

fn main() {}
