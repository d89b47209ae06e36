use tungsten::ndarray::Array3;

tungsten::tungsten! {
    kernel worker {
        sp field[4];
    }
}

tungsten::paint! {
    layout Grid(N = 2) {
        name(code(rect(0 0 N 1) 'worker) 'row)
    }
}

fn main() {
    let mut sim = Grid::default().load().unwrap();
    sim.write(Grid::row.field, &Array3::<i16>::zeros((1, 2, 4))).unwrap();
}
