//! Moving data between the host and PEs, beside a plain copy of as many bytes.

use std::fmt;

use divan::Bencher;
use divan::counter::BytesCount;
use tungsten::ndarray::{Array3, Ix3};
use tungsten::{Design, Sim};

fn main() {
    divan::main();
}

/// A grid of PEs that each hold `len` `sp` values.
#[derive(Clone, Copy)]
struct Size {
    width: usize,
    height: usize,
    len: usize,
}

const SIZES: [Size; 3] = [
    Size { width: 2, height: 1, len: 256 },
    Size { width: 128, height: 128, len: 1024 },
    Size { width: 762, height: 1172, len: 32 },
];

impl fmt::Display for Size {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}x{}x{}", self.width, self.height, self.len)
    }
}

impl Size {
    fn load(self) -> Sim {
        let layout = format!("code(rect(0 0 {} {}) 'hold [N:{}])", self.width, self.height, self.len);
        Design::from_sources(&layout, [("hold.w", "xp param N; sp v[N];")]).unwrap().load().unwrap()
    }

    fn values(self) -> Array3<f32> {
        Array3::from_shape_fn((self.height, self.width, self.len), |(y, x, n)| {
            (y * x) as f32 / (n + 3) as f32
        })
    }

    fn filled(self) -> Sim {
        let mut sim = self.load();
        sim.write("v", &self.values()).unwrap();
        sim
    }

    fn counted<'a, 'b>(self, bencher: Bencher<'a, 'b>) -> Bencher<'a, 'b> {
        bencher.counter(BytesCount::of_many::<f32>(self.width * self.height * self.len))
    }
}

#[divan::bench(args = SIZES, sample_count = 5)]
fn load(size: Size) -> Sim {
    size.load()
}

#[divan::bench(args = SIZES, sample_count = 5)]
fn plain_copy(bencher: Bencher, size: Size) {
    let (from, mut to) = (size.values(), size.values());
    size.counted(bencher).bench_local(|| divan::black_box(&mut to).assign(&from));
}

#[divan::bench(args = SIZES, sample_count = 5)]
fn plain_clone(bencher: Bencher, size: Size) {
    let from = size.values();
    size.counted(bencher).bench_local(|| from.clone());
}

#[divan::bench(args = SIZES, sample_count = 5)]
fn write(bencher: Bencher, size: Size) {
    let (mut sim, values) = (size.filled(), size.values());
    size.counted(bencher).bench_local(|| sim.write("v", &values).unwrap());
}

#[divan::bench(args = SIZES, sample_count = 5)]
fn read(bencher: Bencher, size: Size) {
    let sim = size.filled();
    size.counted(bencher).bench_local(|| sim.read::<f32, Ix3>("v").unwrap());
}

/// Defines the benchmarks of one file format.
macro_rules! files {
    ($($format:ident)*) => {$(
        mod $format {
            use super::*;

            const NAME: &str = concat!("v.", stringify!($format));

            #[divan::bench(args = SIZES, sample_count = 3, max_time = 2)]
            fn save_file(bencher: Bencher, size: Size) {
                let (sim, folder) = (size.filled(), tempfile::tempdir().unwrap());
                size.counted(bencher).bench_local(|| sim.save_file("v", folder.path().join(NAME)).unwrap());
            }

            #[divan::bench(args = SIZES, sample_count = 3, max_time = 2)]
            fn load_file(bencher: Bencher, size: Size) {
                let (mut sim, folder) = (size.filled(), tempfile::tempdir().unwrap());
                sim.save_file("v", folder.path().join(NAME)).unwrap();
                size.counted(bencher).bench_local(|| sim.load_file("v", folder.path().join(NAME)).unwrap());
            }
        }
    )*};
}

files!(npy csv);
