#![deny(deprecated)]

tungsten::tungsten! {
    kernel worker {
        sp a[4];
        [[vectorize(on)]] forall i in [0..4] a[i] <- 0;
    }
}

fn main() {}
