tungsten::tungsten! {
    kernel worker {
        socket rx;
        filter third[counter] = {.limit = 2, .socket = rx, .socket = rx};
    }
}

fn main() {}
