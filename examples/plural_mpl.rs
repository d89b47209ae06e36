//! The classic idioms of MasPar's MPL, each checked on the host and timed on the fabric.

use tungsten::Result;
use tungsten::plural::Compass::{E, N, S, W};
use tungsten::plural::{Machine, Plural, PluralArray, Sum};

const SIDE: i32 = 8;

// ANCHOR: absolute
fn absolute(machine: &Machine, value: &Plural<i32>) -> Result<Plural<i32>> {
    let result = machine.splat(0);
    machine.when(value.lt(0), || result.assign(-value))?.otherwise(|| result.assign(value))?;
    Ok(result)
}
// ANCHOR_END: absolute

// ANCHOR: string_copy
/// Each processor copies a string of its own length, between places of its own choice.
fn string_copy(memory: &PluralArray<u8>, mut to: Plural<i32>, mut from: Plural<i32>) -> Result<()> {
    let machine = to.machine().clone();
    let byte = machine.splat(1);
    machine.repeat_while(
        || byte.ne(0),
        || {
            byte.assign(memory.get(&from));
            memory.set(&to, &byte)?;
            from += 1;
            to += 1;
            Ok(())
        },
    )
}
// ANCHOR_END: string_copy

// ANCHOR: perimeter
/// The mean of the 16 values on the rim of the 5 x 5 square around each processor.
fn perimeter_average(value: &Plural<f32>) -> Plural<f32> {
    let inner = value.xnet(W, 1) + value + value.xnet(E, 1);
    let ends = value.xnet(W, 2) + value.xnet(E, 2);
    let row = inner + &ends;
    (row.xnet(N, 2) + ends.xnet(N, 1) + &ends + ends.xnet(S, 1) + row.xnet(S, 2)) / 16.0
}
// ANCHOR_END: perimeter

// ANCHOR: transpose
fn transpose(machine: &Machine, value: &Plural<i32>) -> Plural<i32> {
    value.router(machine.ixproc() * machine.nxproc() + machine.iyproc())
}
// ANCHOR_END: transpose

fn timed<T>(machine: &Machine, name: &str, work: impl FnOnce() -> T) -> Result<T> {
    let (result, cycles) = machine.cost(work)?;
    println!("{name:<18} {cycles:>5} cycles");
    Ok(result)
}

fn main() -> Result<()> {
    // ANCHOR: start
    let machine = Machine::new(8, 8)?;
    let value = (machine.iproc() * 37) % 101 - 50;
    let (total, cycles) = machine.cost(|| value.sum())?;
    // ANCHOR_END: start
    println!("{:<18} {cycles:>5} cycles", "sum");

    let at = |x: i32, y: i32| (y.rem_euclid(SIDE) * SIDE + x.rem_euclid(SIDE)) * 37 % 101 - 50;
    let places = || (0..SIDE * SIDE).map(|i| (i % SIDE, i / SIDE));
    let on_host = |model: &dyn Fn(i32, i32) -> i32| places().map(|(x, y)| model(x, y)).collect::<Vec<_>>();
    assert_eq!(total?, on_host(&at).iter().sum::<i32>());

    let magnitude = timed(&machine, "absolute value", || absolute(&machine, &value))??;
    assert_eq!(magnitude.to_vec()?, on_host(&|x, y| at(x, y).abs()));

    let transposed = timed(&machine, "transpose", || transpose(&machine, &value))?;
    assert_eq!(transposed.to_vec()?, on_host(&|x, y| at(y, x)));

    let real = value.cast();
    let average = timed(&machine, "perimeter average", || perimeter_average(&real))?;
    let rim = || (0..25).map(|i: i32| (i % 5 - 2, i / 5 - 2)).filter(|(dx, dy)| dx.abs().max(dy.abs()) == 2);
    let sums = on_host(&|x, y| rim().map(|(dx, dy)| at(x + dx, y + dy)).sum());
    assert_eq!(average.to_vec()?, sums.iter().map(|&sum| sum as f32 / 16.0).collect::<Vec<_>>());

    // The odd processors add their values up by column, in the odd processors of row 0.
    let column_sum = machine.splat(0);
    let is_odd = (machine.iproc() & 1).eq(1);
    let add_up = || column_sum.assign(value.send_with(Sum, machine.ixproc()));
    timed(&machine, "send with add", || machine.when(is_odd, add_up).map(drop))??;
    let expected = |x, y| if y == 0 && x % 2 == 1 { (0..SIDE).map(|row| at(x, row)).sum() } else { 0 };
    assert_eq!(column_sum.to_vec()?, on_host(&expected));

    let words = ["tungsten", "", "wafer", "PE", "router"];
    let text = |i: usize| format!("{}{}\0", &"??"[..i % 3], words[i % words.len()]);
    let memory = machine.load_array(&(0..64).map(|i| format!("{:#<26}", text(i))).collect::<Vec<_>>())?;
    let (to, from) = (machine.iproc() % 4 + 12, machine.iproc() % 3);
    timed(&machine, "string copy", || string_copy(&memory, to, from))??;
    for (i, bytes) in memory.to_vec()?.into_iter().enumerate() {
        let expected = format!("{:#<start$}{}\0", text(i), words[i % words.len()], start = i % 4 + 12);
        assert_eq!(bytes, format!("{expected:#<26}").as_bytes());
    }
    Ok(())
}
