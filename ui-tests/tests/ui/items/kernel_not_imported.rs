mod kernels {
    tungsten::tungsten! {
        pub kernel worker { xp a; }
    }
}

tungsten::paint! {
    layout Grid {
        code(tile() 'worker)
    }
}

fn main() {
    Grid.load().unwrap().read(Grid::worker.a).unwrap();
}
