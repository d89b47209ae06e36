tungsten::tungsten! {
    kernel sender {
        socket tx;
        tx[] <- 0x200000:u32; // to column 2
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
        let to = code(tile(2 0) 'receiver [rx:color(post)])
        union(mp(from post) tile(1 0) mp(to post))
    }
}

fn main() {}
