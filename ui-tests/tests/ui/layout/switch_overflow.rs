tungsten::paint! {
    layout Grid {
        paint(tile() color() [C>R ; L>R ; U>R ; D>R ; C>L])
    }
}

fn main() {}
