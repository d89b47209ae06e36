tungsten::tungsten! {
    kernel worker {
        socket tx, rx;
        xp a[8];
        parallel {
            forall i in [0..8] tx[] <- a[i];
            forall i in [0..8] a[i] <- rx[];
        }
    }
}

tungsten::paint! {
    #[deny(data_race)]
    layout Grid {
        let wire = color()
        paint(code(tile() 'worker [tx:wire rx:wire]) wire [C>C])
    }
}

fn main() {}
