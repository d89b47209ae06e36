tungsten::tungsten! {
    kernel worker {
        xp param N;
        xp a[N];
        a[0] <- b;
    }
}

tungsten::paint! {
    layout Grid(N = 2) {
        name(code(tile() 'worker [N:N]) 'pe)
    }
}

fn main() {
    let sim = Grid::default().load().unwrap();
    sim.read(Grid::pe.a).unwrap();
}
