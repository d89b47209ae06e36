//! The simulator's speed on workloads of many shapes, beside loops that are hard-wired for one.

mod plain;

use std::fmt;
use std::hint::black_box;
use std::num::NonZeroUsize;
use std::ops::ControlFlow;
use std::path::Path;
use std::sync::Arc;

use divan::Bencher;
use divan::counter::ItemsCount;
use tungsten_compile::program::Program;
use tungsten_ir::layout::Number;
use tungsten_sim::state::Stop;
use tungsten_sim::{Options, Simulator};
use tungsten_syntax::Files;

fn main() {
    divan::main();
}

/// A layout in `workloads/`, the side of its grid, and its rounds.
#[derive(Clone, Copy)]
struct Workload(&'static str, i64, i64);

impl fmt::Display for Workload {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}_{}", self.0, self.1)
    }
}

impl Workload {
    fn compile(self) -> Arc<Program> {
        let Workload(name, side, rounds) = self;
        let path =
            Path::new(env!("CARGO_MANIFEST_DIR")).join(format!("benches/speed/workloads/{name}.paint"));
        let mut files = Files::new(None::<&str>);
        let sources = tungsten_syntax::sources(&files.open(&path).unwrap(), &mut files);
        assert_eq!(sources.diagnostics, []);
        let parameters =
            [("SIDE", side), ("ROUNDS", rounds)].map(|(name, n)| (name.to_owned(), Number::Int(n)));
        let kernels: Vec<_> = sources.kernels.iter().collect();
        Arc::new(
            tungsten_compile::compile(&sources.layout, &kernels, &parameters.into(), Default::default())
                .unwrap()
                .0,
        )
    }

    /// Times a run without its load, counting whatever `count` reads from a finished one.
    fn time(self, bencher: Bencher, threads: usize, count: impl Fn(&Simulator) -> u64) {
        let program = self.compile();
        let load = || {
            Simulator::new(
                Arc::clone(&program),
                Options { threads: NonZeroUsize::new(threads), ..Options::default() },
            )
        };
        let run = |simulator: &mut Simulator| {
            assert_eq!(simulator.run(None, &mut |_| ControlFlow::Continue(())), Stop::Rest);
        };
        let mut trial = load();
        run(&mut trial);
        assert_eq!((trial.events(), &trial.backlogs()[..]), (&[][..], &[][..]));
        bencher.counter(ItemsCount::new(count(&trial))).with_inputs(load).bench_local_refs(run);
    }
}

/// Items are hops.
#[divan::bench_group(sample_count = 3, sample_size = 1)]
mod hops {
    use super::*;

    #[divan::bench]
    fn hard_wired(bencher: Bencher) {
        bencher
            .counter(ItemsCount::new(plain::run(128, 1500).0))
            .bench_local(|| plain::run(black_box(128), 1500));
    }

    #[divan::bench(args = [
        Workload("stream", 128, 400),
        Workload("chain", 128, 16),
        Workload("halo", 128, 16),
        Workload("halo_hp", 128, 8),
        Workload("cells", 128, 100),
        Workload("handlers", 128, 200),
        Workload("multicast", 128, 8),
        Workload("shared_links", 128, 2),
        Workload("switches", 128, 3),
        Workload("collectives", 128, 8),
        Workload("messages", 64, 8),
        Workload("ping_pong", 2, 2000),
    ])]
    fn one_thread(bencher: Bencher, workload: Workload) {
        workload.time(bencher, 1, Simulator::hops);
    }

    #[divan::bench(args = [Workload("chain", 128, 16), Workload("halo", 128, 16), Workload("cells", 128, 100), Workload("collectives", 128, 8)])]
    fn two_threads(bencher: Bencher, workload: Workload) {
        workload.time(bencher, 2, Simulator::hops);
    }
}

/// Items are the cycles of one busy PE, in which each instruction takes one.
#[divan::bench(sample_count = 3, sample_size = 1)]
fn scalar_cycles(bencher: Bencher) {
    Workload("scalar", 1, 30_000).time(bencher, 1, Simulator::cycles);
}

/// Items are multiply-adds.
#[divan::bench_group(sample_count = 5, sample_size = 1)]
mod elements {
    use super::*;

    const LEN: usize = 2048;
    const ROUNDS: usize = 10_000;

    #[divan::bench(args = [Workload("axpy", 1, ROUNDS as i64), Workload("axpy_hp", 1, ROUNDS as i64)])]
    fn simulated(bencher: Bencher, workload: Workload) {
        workload.time(bencher, 1, |_| (LEN * ROUNDS) as u64);
    }

    #[divan::bench(counters = [ItemsCount::new(LEN * ROUNDS)])]
    fn plain_rust() {
        let (a, mut b) = ([1.0f32; LEN], [0.0f32; LEN]);
        for _ in 0..ROUNDS {
            let scale = black_box(0.5);
            black_box(&mut b).iter_mut().zip(black_box(&a)).for_each(|(b, a)| *b += scale * a);
        }
    }
}
