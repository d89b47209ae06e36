tungsten::tungsten! {
    kernel worker {
        xp total;
        totl <- 1;
    }
}

fn main() {}
