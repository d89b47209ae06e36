tungsten::tungsten! {
    kernel worker {
        socket tx;
        tx[] <- 1.5;
    }
}

tungsten::paint! {
    layout Grid {
        let wire = color()
        hstack(paint(code(tile() 'worker [tx:wire]) wire [C>R]) tile())
    }
}

fn main() {}
