tungsten::paint! {
    layout Grid {
        define lane(r) { paint(r color() [L>R]) }
        define five(r) { lane(lane(lane(lane(lane(r))))) }
        five(five(five(five(five(tile())))))
    }
}

fn main() {}
