tungsten::tungsten! {
    kernel worker {
        socket tx;
        flip tx[];
    }
}

tungsten::paint! {
    layout Grid {
        let wire = color()
        paint(code(tile() 'worker [tx:wire]) wire [C>R ; L>U])
    }
}

fn main() {}
