tungsten::tungsten! {
    kernel worker {
        socket tx;
        tx[] <- 1;
    }
}

tungsten::paint! {
    layout Grid {
        code(tile() 'worker)
    }
}

fn main() {}
