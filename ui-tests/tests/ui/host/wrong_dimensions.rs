use tungsten::ndarray::Array2;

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
    sim.write(Grid::row.field, &Array2::<f32>::zeros((2, 4))).unwrap();
}
