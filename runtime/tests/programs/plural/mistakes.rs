//! Errors name their cause and the user's line, and leave the machine usable.

use std::fmt::Debug;
use std::panic::Location;

use tungsten::plural::{Grid, Machine, Sum};
use tungsten::{Arch, Code, Options, Result};

#[track_caller]
fn assert_fails(result: Result<impl Debug>, code: Code, words: &str) -> String {
    let error = result.unwrap_err();
    assert!(error.has(code) && error.to_string().contains(words), "{error}");
    error.to_string()
}

/// The error must also point at the line of this call.
#[track_caller]
fn assert_fails_here(result: Result<impl Debug>, code: Code, words: &str) {
    let (text, here) = (assert_fails(result, code, words), Location::caller());
    assert!(text.contains(&format!("at {}:{}:", here.file(), here.line())), "{text}");
}

#[test]
fn impossible_grids_are_refused() {
    assert_fails(Machine::new(0, 4), Code::Geometry, "is empty");
    assert_fails(Machine::on(Grid::new(4, 4).per_pe(0, 1)), Code::Geometry, "is empty");
    assert_fails(Machine::on(Grid::new(10, 4).per_pe(4, 2)), Code::Geometry, "up to 12 x 4");
    assert_fails(Machine::new(usize::MAX, usize::MAX), Code::FabricSize, "do not fit");
    assert_fails(Machine::on(Grid::new(64, 64).per_pe(64, 64)), Code::MemoryOverflow, "64 x 64");
    let huge = Grid::new(usize::MAX, usize::MAX).per_pe(usize::MAX, usize::MAX);
    assert_fails(Machine::on(huge), Code::MemoryOverflow, "room for 0");
    assert_fails(Machine::on(Grid::new(2, 2).memory(20_000)), Code::MemoryOverflow, "20000 are needed");
    let older = Options::default().arch(Arch::Wse2);
    assert_fails(Machine::with_options(Grid::new(2, 2), older), Code::Unsupported, "wse2");
}

#[test]
fn all_the_memory_that_is_promised_can_be_used() -> Result<()> {
    for (bx, by) in [(16, 1), (1, 600)] {
        let machine = Machine::on(Grid::new(bx, by).per_pe(bx, by))?;
        let array = machine.array::<u32>(machine.free_memory() - 2)?;
        array.set(array.len() as i32 - 1, 9)?;
        assert_eq!(array.proc((bx - 1, by - 1))?.last(), Some(&9));
    }
    Ok(())
}

#[test]
fn running_out_of_memory_is_an_error_that_passes() -> Result<()> {
    let machine = Machine::on(Grid::new(2, 2).memory(10))?;
    let (ones, array) = (machine.splat(1), machine.array::<f32>(9)?);
    assert_fails_here((&ones + &ones).sum(), Code::MemoryOverflow, "1 more of its 10 values; 0 are free");
    assert_fails_here(machine.array::<u8>(usize::MAX), Code::MemoryOverflow, "0 are free");
    let failed = &ones * 2;
    assert_eq!(ones.sum()?, 4);
    drop(array);
    assert_fails((&failed + 1).to_vec(), Code::MemoryOverflow, "0 are free");
    assert_fails(machine.when(failed.gt(0), || ()), Code::MemoryOverflow, "0 are free");
    failed.assign(&ones * 2);
    assert_eq!(failed.sum()?, 8);
    Ok(())
}

#[test]
fn processors_report_their_first_mistake() -> Result<()> {
    let machine = Machine::on(Grid::new(4, 2).per_pe(2, 1))?;
    let (i, array) = (machine.iproc(), machine.array::<u8>(6)?);
    assert_fails_here((1 / (&i - 5)).sum(), Code::DivideByZero, "processor 5 (1, 1) divides by zero");
    assert_fails_here(array.get(&i).to_vec(), Code::OutOfBounds, "index 6 in an array of 6");
    assert_fails_here(array.set(-1, 1).and(machine.sync()), Code::OutOfBounds, "first of 8");
    assert_fails_here(i.router(&i + 1).proc(0), Code::OutOfBounds, "routes to processor 8 of 8");
    assert_fails_here(i.send_with(Sum, -3).sum(), Code::OutOfBounds, "routes to processor -3 of 8");
    assert_fails_here((&i % (&i - 7) + i.router(9)).sum(), Code::DivideByZero, "processor 7");
    assert_eq!((i.sum()?, array.to_vec()?), (28, vec![vec![0; 6]; 8]));
    Ok(())
}

#[test]
fn inactive_processors_make_no_mistakes() -> Result<()> {
    let machine = Machine::new(3, 1)?;
    let (i, array) = (machine.iproc(), machine.load_array(&[[1, 2], [3, 4], [5, 6]])?);
    machine.when(i.gt(0), || i.assign(100 / &i + array.get(&i - 1) + i.router(&i - 1)))?;
    assert_eq!(i.to_vec()?, [0, 103, 57]);
    Ok(())
}

#[test]
fn the_hosts_own_mistakes_are_found_at_once() -> Result<()> {
    let (machine, other) = (Machine::new(3, 2)?, Machine::new(3, 2)?);
    let (i, long, short) = (machine.iproc(), machine.array::<u8>(3)?, machine.array(0)?);
    assert_fails_here(i.proc(6), Code::OutOfBounds, "no processor 6 among 6");
    assert_fails_here(i.set_proc((3, 0), 1), Code::OutOfBounds, "(3, 0) in a grid of 3 x 2");
    assert_fails_here(i.broadcast_from(9).sum(), Code::OutOfBounds, "no processor 9");
    assert_fails_here(machine.load(&[1, 2]).sum(), Code::HostAccess, "need 6 values, not 2");
    assert_fails_here(machine.load_array(&[[1]]), Code::HostAccess, "need 6 rows, not 1");
    assert_fails_here((&i + other.iproc()).sum(), Code::HostAccess, "another machine");
    assert_fails_here(long.send(0, 1, &short), Code::OutOfBounds, "3 values does not fit");
    assert!(short.proc(4)?.is_empty());
    Ok(())
}

#[test]
fn an_error_in_a_branch_restores_the_active_set() -> Result<()> {
    let machine = Machine::new(2, 2)?;
    let i = machine.iproc();
    assert_fails(machine.repeat_while(|| i.lt(2), || i.set_proc(9, 0)), Code::OutOfBounds, "no processor 9");
    assert_eq!(machine.active().to_vec()?, [true; 4]);
    Ok(())
}

#[test]
fn a_cycle_limit_ends_an_endless_loop() -> Result<()> {
    let machine = Machine::with_options(Grid::new(2, 2), Options::default().cycles(5000))?;
    assert_fails(machine.repeat_while(|| true, || ()), Code::Stopped, "limit");
    assert_fails(machine.iproc().sum(), Code::Stopped, "limit");
    Ok(())
}
