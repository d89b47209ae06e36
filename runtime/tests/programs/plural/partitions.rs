//! Programs that share a wafer.

use tungsten::plural::{Compass, Grid, Machine, Partitions, Sum};
use tungsten::{Code, Options, Result};

type Program = fn(&Machine) -> Result<Vec<i32>>;

fn crowd_the_router(machine: &Machine) -> Result<Vec<i32>> {
    let values = machine.iproc();
    for round in 0..4 {
        values.assign(values.send_with(Sum, (&values + round) % 3) + values.router(machine.nproc() - 1));
    }
    values.to_vec()
}

fn circle_the_torus(machine: &Machine) -> Result<Vec<i32>> {
    let values = machine.iproc();
    machine.repeat_while(|| values.lt(40), || values.assign(values.xnet(Compass::NE, 1) + 9))?;
    values.to_vec()
}

fn climb_the_tree(machine: &Machine) -> Result<Vec<i32>> {
    let values = machine.enumerate().scan(Sum);
    values.send(machine.nproc() as usize - 1, 0, &values)?;
    machine.barrier();
    (values.broadcast_from(0) - values).to_vec()
}

#[test]
fn partitions_disturb_neither_results_nor_cycles() -> Result<()> {
    let mut jobs: [(Grid, Program); 3] = [
        (Grid::new(6, 4).per_pe(2, 1), crowd_the_router),
        (Grid::new(1, 5), circle_the_torus),
        (Grid::new(4, 2), climb_the_tree),
    ];
    for _ in 0..2 {
        let together = jobs
            .iter()
            .fold(Partitions::new(), |all, &(grid, program)| all.partition(grid, program))
            .run()?;
        for ((grid, program), shared) in jobs.iter().zip(&together.partitions) {
            let alone = Machine::on(*grid)?;
            assert_eq!(
                (program(&alone)?, alone.cycles()?),
                (shared.result.clone()?, shared.cycles),
                "{grid:?}"
            );
        }
        let cycles = together.partitions.iter().map(|partition| partition.cycles);
        assert!(together.cycles >= cycles.clone().max().unwrap());
        assert!(together.cycles < cycles.max().unwrap() + 500, "they ran at the same time");
        jobs.rotate_left(1);
    }
    Ok(())
}

#[test]
fn a_mistake_stops_only_its_own_partition() -> Result<()> {
    let careless = |machine: &Machine| {
        drop(machine.iproc().router(4));
        Ok(0)
    };
    let partitions = Partitions::new().partition(Grid::new(2, 2), careless);
    let run = partitions.partition(Grid::new(2, 2), |machine| machine.iproc().sum()).run()?;
    assert!(run.partitions[0].result.as_ref().is_err_and(|error| error.has(Code::OutOfBounds)));
    assert_eq!(run.partitions[1].result.clone()?, 6);
    Ok(())
}

#[test]
fn a_wafer_that_stops_ends_every_program() {
    let endless = |machine: &Machine| machine.repeat_while(|| true, || ());
    let partitions =
        Partitions::new().partition(Grid::new(1, 1), endless).partition(Grid::new(2, 1), endless);
    assert!(partitions.run_with(Options::default().cycles(3000)).unwrap_err().has(Code::Stopped));
}

#[test]
#[should_panic(expected = "in a partition")]
fn a_panic_reaches_the_caller() {
    let partitions = Partitions::new().partition(Grid::new(1, 1), |machine| machine.iproc().sum());
    partitions.partition(Grid::new(1, 1), |_| panic!("in a partition")).run().unwrap();
}

#[test]
fn partitions_must_fit_side_by_side() {
    let wide = Partitions::new().partition(Grid::new(400, 1), Machine::sync);
    assert!(wide.partition(Grid::new(400, 1), Machine::sync).run().unwrap_err().has(Code::FabricSize));
}
