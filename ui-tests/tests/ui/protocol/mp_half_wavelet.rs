tungsten::tungsten! {
    kernel sender {
        socket tx;
        tx[] <- 0x100001:u32; // one wavelet, to column 1
        tx[] <- 7:xp;
    }

    kernel receiver {
        u32 socket rx;
        u32 header = rx[];
        u32 data = rx[];
    }
}

tungsten::paint! {
    layout Pair {
        let post = bank(0)
        let from = code(tile(0 0) 'sender [tx:color(post)])
        let to = code(tile(1 0) 'receiver [rx:color(post)])
        mp(union(from to) post)
    }
}

fn main() {}
