tungsten::tungsten! {
    kernel worker {
        xp param COUNT;
        xp a[COUNT];
    }
}

tungsten::paint! {
    layout Grid {
        code(tile() 'worker [CONT:4])
    }
}

fn main() {}
