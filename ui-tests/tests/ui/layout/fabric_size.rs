tungsten::paint! {
    #[deny(fabric_size)]
    layout Grid {
        place(tile() 800 0)
    }
}

fn main() {}
