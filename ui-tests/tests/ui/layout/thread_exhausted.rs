tungsten::tungsten! {
    kernel worker {
        socket tx;
        parallel {
            forall i in [0..4] tx[] <- 0;
            forall i in [0..4] tx[] <- 1;
            forall i in [0..4] tx[] <- 2;
            forall i in [0..4] tx[] <- 3;
            forall i in [0..4] tx[] <- 4;
            forall i in [0..4] tx[] <- 5;
            forall i in [0..4] tx[] <- 6;
            forall i in [0..4] tx[] <- 7;
            forall i in [0..4] tx[] <- 8;
            forall i in [0..4] tx[] <- 9;
        }
    }
}

tungsten::paint! {
    layout Grid {
        let wire = color()
        paint(code(tile() 'worker [tx:wire]) wire [C>R])
    }
}

fn main() {}
