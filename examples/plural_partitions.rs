//! Two programs share a wafer as on a CM-5, and each takes the cycles that it would take alone.

use tungsten::Result;
use tungsten::plural::{Grid, Machine, Max, Partitions, Sum};

/// The most Collatz steps that any number up to `nproc` needs.
fn longest_collatz(machine: &Machine) -> Result<i32> {
    let (n, mut steps) = (machine.iproc() + 1, machine.splat(0));
    let step = || {
        n.assign((&n & 1).eq(0).select(&n >> 1, 3 * &n + 1));
        steps += 1;
    };
    machine.repeat_while(|| n.ne(1), step)?;
    steps.reduce(Max)
}

// ANCHOR: nodes
/// Node 0 gets the last node's running total by message, and tells everyone.
fn share_total(machine: &Machine) -> Result<i32> {
    let (running, inbox) = (machine.iproc().scan(Sum), machine.splat(0));
    running.send(machine.nproc() as usize - 1, 0, &inbox)?;
    machine.barrier();
    inbox.broadcast_from(0).proc((2, 1))
}
// ANCHOR_END: nodes

fn main() -> Result<()> {
    // ANCHOR: partitions
    let (small, large) = (Grid::new(4, 4), Grid::new(16, 8));
    let run = Partitions::new().partition(small, longest_collatz).partition(large, share_total).run()?;
    // ANCHOR_END: partitions

    let collatz = |n: i32| {
        std::iter::successors(Some(n), |&n| (n != 1).then(|| if n % 2 == 0 { n / 2 } else { 3 * n + 1 }))
    };
    let longest = (1..=16).map(|n| collatz(n).count() as i32 - 1).fold(0, i32::max);
    let programs = [longest_collatz, share_total];
    for (number, (grid, expected)) in [(small, longest), (large, (0..128).sum())].into_iter().enumerate() {
        let (alone, shared) = (Machine::on(grid)?, &run.partitions[number]);
        assert_eq!([programs[number](&alone)?, shared.result.clone()?], [expected; 2]);
        assert_eq!(alone.cycles()?, shared.cycles);
        println!("partition {number}: {} cycles, and {} alone", shared.cycles, alone.cycles()?);
    }
    println!("the wafer: {} cycles for both", run.cycles);
    Ok(())
}
