tungsten::tungsten! {
    kernel worker {
        xp count
        count <- 1;
    }
}

fn main() {}
