#![deny(deprecated)]

tungsten::paint! {
    layout Grid {
        rect(0 0 1 4 'y)
    }
}

fn main() {}
