//! `tungsten::plural`, held to a model on the host for random grids, values and active sets.

mod arithmetic;
mod combining;
mod control;
mod mistakes;
mod movement;
mod partitions;

use std::fmt::Debug;

use fastrand::Rng;
use tungsten::plural::{Grid, Machine, Plural, Value};
use tungsten::{Options, Schedule, f16};

/// A machine, and the random numbers of one trial on it.
struct Trial {
    machine: Machine,
    rng: Rng,
    nx: usize,
    ny: usize,
    nproc: usize,
}

/// PEs and processors on each, as columns and rows. Lines of 1, 2, a few and many PEs each work differently.
const SHAPES: [[usize; 4]; 5] = [[1, 1, 3, 2], [2, 2, 1, 1], [1, 11, 2, 1], [14, 1, 1, 3], [3, 4, 3, 2]];

/// Runs `property` on every shape and on a random one, half of them with links that stall at random.
/// `PLURAL_SEED` picks other trials.
fn trials(property: impl Fn(&mut Trial)) {
    let seed = std::env::var("PLURAL_SEED").map_or(0, |seed| seed.parse().unwrap());
    let mut rng = Rng::with_seed(seed);
    let random = [6, 6, 4, 4].map(|most| rng.usize(1..=most));
    for (number, [width, height, bx, by]) in (seed..).zip(SHAPES.into_iter().chain([random])) {
        println!("seed {seed}: {width} x {height} PEs of {bx} x {by} processors");
        let options = if number % 2 == 1 { Options::default().jitter(number) } else { Options::default() };
        let (nx, ny) = (width * bx, height * by);
        let machine = Machine::with_options(Grid::new(nx, ny).per_pe(bx, by), options).unwrap();
        let free = machine.free_memory();
        let mut trial = Trial { machine, rng: rng.fork(), nx, ny, nproc: nx * ny };
        property(&mut trial);
        trial.machine.sync().unwrap();
        assert_eq!(trial.machine.free_memory(), free, "every variable is given back");
    }
}

impl Trial {
    /// A value for each processor, on the host and on the machine.
    fn each<T: Value>(&mut self, mut pick: impl FnMut(&mut Rng) -> T) -> (Vec<T>, Plural<T>) {
        let values: Vec<T> = (0..self.nproc).map(|_| pick(&mut self.rng)).collect();
        let plural = self.machine.load(&values);
        (values, plural)
    }

    fn any<T: Sample>(&mut self) -> (Vec<T>, Plural<T>) {
        self.each(T::sample)
    }

    /// Runs `property` with everyone active, and then with a random set that is not empty.
    fn with_active_sets(&mut self, property: impl Fn(&mut Trial, &[bool])) {
        property(self, &vec![true; self.nproc]);
        let mut active: Vec<bool> = (0..self.nproc).map(|_| self.rng.bool()).collect();
        active[self.rng.usize(..self.nproc)] = true;
        let machine = self.machine.clone();
        machine.when(machine.load(&active), || property(self, &active)).unwrap();
    }
}

/// Compares by text, for which a NaN equals itself and the two zeros differ.
#[track_caller]
fn assert_holds<T: Value>(plural: &Plural<T>, model: impl Fn(usize) -> T, what: impl Debug) {
    let found = plural.to_vec().unwrap();
    let expected: Vec<T> = (0..found.len()).map(model).collect();
    assert_eq!(format!("{found:?}"), format!("{expected:?}"), "{what:?} on {plural:?}");
}

/// A type whose random values favour the awkward ones.
trait Sample: Value {
    fn sample(rng: &mut Rng) -> Self;
}

macro_rules! integer_samples {
    ($($ty:ty)*) => {$(
        impl Sample for $ty {
            fn sample(rng: &mut Rng) -> Self {
                let choices = [<$ty>::MIN, <$ty>::MAX, rng.i8(-2..3) as $ty, rng.u8(..40) as $ty];
                choices.get(rng.usize(..7)).copied().unwrap_or(rng.u32(..) as $ty)
            }
        }
    )*};
}

integer_samples!(i8 u8 i16 u16 i32 u32);

impl Sample for bool {
    fn sample(rng: &mut Rng) -> Self {
        rng.bool()
    }
}

impl Sample for f32 {
    fn sample(rng: &mut Rng) -> Self {
        let choices = [f32::NAN, f32::INFINITY, 0.0, 2.5, 2147483648.0, rng.f32() * 6e9, rng.f32() * 7e4];
        let magnitude = choices.get(rng.usize(..12)).copied().unwrap_or(rng.f32() * 300.0);
        if rng.bool() { magnitude } else { -magnitude }
    }
}

impl Sample for f16 {
    fn sample(rng: &mut Rng) -> Self {
        f16::from_f32(f32::sample(rng))
    }
}

#[test]
fn processors_know_where_they_are() {
    trials(|&mut Trial { ref machine, nx, ny, nproc, .. }| {
        assert_eq!([machine.nxproc(), machine.nyproc(), machine.nproc()], [nx, ny, nproc].map(|n| n as i32));
        assert_holds(&machine.iproc(), |i| i as i32, "iproc");
        assert_holds(&machine.ixproc(), |i| (i % nx) as i32, "ixproc");
        assert_holds(&machine.iyproc(), |i| (i / nx) as i32, "iyproc");
    });
}

#[test]
fn the_host_reaches_single_processors() {
    trials(|trial| {
        let (mut model, values) = trial.any::<i16>();
        let (before, snapshot) = (model.clone(), values.clone());
        for _ in 0..8 {
            let [written, read] = [(); 2].map(|()| trial.rng.usize(..trial.nproc));
            model[written] = i16::sample(&mut trial.rng);
            values.set_proc((written % trial.nx, written / trial.nx), model[written]).unwrap();
            assert_eq!(values.proc(read).unwrap(), model[read]);
        }
        assert_holds(&values, |i| model[i], "set_proc");
        assert_holds(&snapshot, |i| before[i], "a clone");
    });
}

#[test]
fn cycles_do_not_depend_on_how_the_fabric_is_simulated() {
    let cycles = |options| {
        let machine = Machine::with_options(Grid::new(6, 4).per_pe(2, 1), options).unwrap();
        let scanned = machine.enumerate().router(machine.nproc() - 1 - machine.iproc());
        assert_eq!(scanned.sum().unwrap(), 276);
        machine.cycles().unwrap()
    };
    let fast = cycles(Options::default());
    assert_eq!(cycles(Options::default().schedule(Schedule::Lockstep)), fast);
    assert_eq!(cycles(Options::default().threads(2)), fast);
}

#[test]
fn costs_follow_the_work_and_the_distance() {
    let costs = |grid| {
        let machine = Machine::on(grid).unwrap();
        assert_eq!(machine.cost(|| ()).unwrap().1, 0);
        let values = machine.iproc();
        let (add, again) = (machine.cost(|| &values + &values), machine.cost(|| &values + &values));
        assert_eq!(add.as_ref().unwrap().1, again.unwrap().1);
        (add.unwrap().1, machine.cost(|| values.sum()).unwrap().1)
    };
    let (small, wide, deep) =
        (costs(Grid::new(2, 2)), costs(Grid::new(12, 2)), costs(Grid::new(32, 32).per_pe(16, 16)));
    assert_eq!(wide.0 - small.0, 10 * 2, "an instruction takes two cycles a hop");
    assert!(wide.1 - small.1 >= 10 * 4, "a sum goes out and back");
    assert!(deep.0 - small.0 >= 255 / 2, "a PE adds two pairs a cycle");
}
