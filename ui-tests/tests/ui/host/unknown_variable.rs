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
    let sim = Grid::default().load().unwrap();
    sim.read(Grid::row.feld).unwrap();
}
