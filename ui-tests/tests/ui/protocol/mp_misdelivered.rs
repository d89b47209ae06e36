tungsten::tungsten! {
    kernel sender {
        socket tx;
        tx[] <- 0x100100:u32; // to (1, 1), without the bit for south
    }

    kernel receiver {
        u32 socket rx;
        forever { u32 header = rx[]; }
    }
}

tungsten::paint! {
    layout Pair {
        let post = bank(0)
        let from = code(tile(0 0) 'sender [tx:color(post)])
        let to = code(rect(1 0 1 2) 'receiver [rx:color(post)])
        mp(union(from to) post)
    }
}

fn main() {}
