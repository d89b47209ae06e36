tungsten::tungsten! {
    kernel first {
        xp a;
    }

    kernel second {
        xp b;
    }
}

tungsten::paint! {
    layout Grid {
        union(
            code(rect(0 0 4 1) 'first)
            code(tile(2 0) 'second))
    }
}

fn main() {}
