tungsten::tungsten! {
    module helpers {
        xp a;
    }
}

tungsten::paint! {
    layout Grid {
        code(tile() 'helpers)
    }
}

fn main() {}
