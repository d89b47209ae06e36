tungsten::tungsten! {
    kernel worker {
        xp rx;
        filter third[counter] = {.limit = 2, .socket = rx};
    }
}

fn main() {}
