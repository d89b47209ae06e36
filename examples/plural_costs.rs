//! A table of the cycles that each plural operation costs. The time to simulate it goes to standard error.
//!
//! Each argument is a machine, and makes a column: `32` has 32 x 32 PEs, and `8:4` has 8 x 8 PEs that each
//! stand for 4 x 4 processors.

use std::error::Error;
use std::time::Instant;

use tungsten::Result;
use tungsten::plural::{Compass, Grid, Machine, Plural, Sum};

fn main() -> std::result::Result<(), Box<dyn Error>> {
    let mut machines: Vec<String> = std::env::args().skip(1).collect();
    if machines.is_empty() {
        machines = ["8", "32", "8:8"].map(String::from).into();
    }
    let (mut headings, mut columns) = (String::new(), Vec::new());
    for machine in &machines {
        let (pes, block) = machine.split_once(':').unwrap_or((machine, "1"));
        let (pes, block) = (usize::from(pes.parse::<u16>()?), usize::from(block.parse::<u16>()?));
        let heading = format!("{pes} x {pes} PEs of {block} x {block}");
        eprintln!("{heading}");
        headings += &format!(" {heading} |");
        columns.push(costs(&Machine::on(Grid::new(pes * block, pes * block).per_pe(block, block))?)?);
    }
    println!("| Cycles on `i32` |{headings}\n|---|{}", "--:|".repeat(columns.len()));
    for (row, (name, _)) in columns[0].iter().enumerate() {
        let cells: String = columns.iter().map(|column| format!(" {} |", column[row].1)).collect();
        println!("| {name} |{cells}");
    }
    Ok(())
}

/// Each operation's name and cycles.
fn costs(machine: &Machine) -> Result<Vec<(&'static str, u64)>> {
    let (last, ones) = (machine.nproc() - 1, machine.splat(1));
    let (data, mirror) = (ones.to_vec()?, machine.ixproc() * machine.nxproc() + machine.iyproc());
    let mut rows = Vec::new();
    let mut row = |name: &'static str, expected: i32, work: &dyn Fn() -> Result<_>| {
        machine.sync()?;
        let started = Instant::now();
        let (result, cycles) = machine.cost(work)?;
        eprintln!("  {name:<26} {:>9.1} ms", started.elapsed().as_secs_f64() * 1e3);
        rows.push((name, cycles));
        let result: Plural<i32> = result?;
        assert_eq!(result.proc(last as usize)?, expected, "{name}");
        Result::<()>::Ok(())
    };
    row("`a + b`", 2, &|| Ok(&ones + &ones))?;
    row("20 times `a + b`", 21, &|| Ok((0..20).fold(ones.clone(), |sum, _| sum + &ones)))?;
    row("`xnet`, 1 step", 1, &|| Ok(ones.xnet(Compass::E, 1)))?;
    row("20 times `xnet`", 1, &|| Ok((0..20).fold(ones.clone(), |moved, _| moved.xnet(Compass::E, 1))))?;
    row("`xnet_or`, 1 step", 0, &|| Ok(ones.xnet_or(Compass::E, 1, 0)))?;
    row("`sum`", 1, &|| ones.sum().map(|sum| assert_eq!(sum, last + 1)).map(|()| ones.clone()))?;
    row("`all_reduce`", last + 1, &|| Ok(ones.all_reduce(Sum)))?;
    row("`scan`", last + 1, &|| Ok(ones.scan(Sum)))?;
    row("`router`, transpose", 1, &|| Ok(ones.router(&mirror)))?;
    row("`send_with`, all to one", last + 1, &|| Ok(ones.send_with(Sum, last)))?;
    row("`proc`, the farthest", 1, &|| ones.proc(last as usize).map(|_| ones.clone()))?;
    row("`load`", 1, &|| Ok(machine.load(&data)))?;
    row("`to_vec`", 1, &|| ones.to_vec().map(|_| ones.clone()))?;
    Ok(rows)
}
