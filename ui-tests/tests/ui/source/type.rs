tungsten::tungsten! {
    kernel worker {
        sp a[4];
        sp at = 1.5;
        a[at] <- 0;
    }
}

fn main() {}
