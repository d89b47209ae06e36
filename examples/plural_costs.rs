//! What each plural operation costs: cycles on the fabric, and milliseconds to simulate it.
//!
//! The arguments are the side of the machine in PEs (8), and the side of each PE's block of processors (1).

use std::time::Instant;

use tungsten::Result;
use tungsten::plural::{Compass, Grid, Machine, Plural, Sum};

fn main() -> Result<()> {
    let mut sides = std::env::args().skip(1).filter_map(|side| side.parse::<u16>().ok()).map(usize::from);
    let (pes, block) = (sides.next().unwrap_or(8), sides.next().unwrap_or(1));
    let started = Instant::now();
    let machine = Machine::on(Grid::new(pes * block, pes * block).per_pe(block, block))?;
    println!("{pes} x {pes} PEs of {block} x {block} processors, loaded in {:.1?}", started.elapsed());

    let (last, ones) = (machine.nproc() - 1, machine.splat(1));
    let (data, mirror) = (ones.to_vec()?, machine.ixproc() * machine.nxproc() + machine.iyproc());
    let row = |name: &str, expected: i32, work: &dyn Fn() -> Result<_>| {
        machine.sync()?;
        let started = Instant::now();
        let (result, cycles) = machine.cost(work)?;
        println!("{name:<22} {cycles:>7} cycles {:>9.2} ms", started.elapsed().as_secs_f64() * 1e3);
        let result: Plural<i32> = result?;
        assert_eq!(result.proc(last as usize)?, expected, "{name}");
        Result::<()>::Ok(())
    };
    row("a + b", 2, &|| Ok(&ones + &ones))?;
    row("20 times a + b", 21, &|| Ok((0..20).fold(ones.clone(), |sum, _| sum + &ones)))?;
    row("xnet, 1 step", 1, &|| Ok(ones.xnet(Compass::E, 1)))?;
    row("20 times xnet", 1, &|| Ok((0..20).fold(ones.clone(), |moved, _| moved.xnet(Compass::E, 1))))?;
    row("xnet_or, 1 step", 0, &|| Ok(ones.xnet_or(Compass::E, 1, 0)))?;
    row("sum", 1, &|| ones.sum().map(|sum| assert_eq!(sum, last + 1)).map(|()| ones.clone()))?;
    row("all_reduce", last + 1, &|| Ok(ones.all_reduce(Sum)))?;
    row("scan", last + 1, &|| Ok(ones.scan(Sum)))?;
    row("router, transpose", 1, &|| Ok(ones.router(&mirror)))?;
    row("send_with, all to one", last + 1, &|| Ok(ones.send_with(Sum, last)))?;
    row("proc, the farthest", 1, &|| ones.proc(last as usize).map(|_| ones.clone()))?;
    row("load", 1, &|| Ok(machine.load(&data)))?;
    row("to_vec", 1, &|| ones.to_vec().map(|_| ones.clone()))
}
