//! A radix sort in the manner of the CM-2: scans and the router, with 16 keys on each PE.

use tungsten::Result;
use tungsten::plural::{Grid, Machine, Plural, Sum};

// ANCHOR: sort
/// For each bit, moves the keys that lack it in front of the others, and keeps the order within both.
fn sort(machine: &Machine, keys: &Plural<u8>) {
    let iproc = machine.iproc();
    for bit in 0..8 {
        let is_low = (keys & 1 << bit).eq(0);
        let low = is_low.cast::<i32>();
        let lows_before = low.exclusive_scan(Sum);
        let behind_the_lows = low.all_reduce(Sum) + &iproc - &lows_before;
        keys.set_router(is_low.select(lows_before, behind_the_lows), keys);
    }
}
// ANCHOR_END: sort

fn main() -> Result<()> {
    // ANCHOR: grid
    let machine = Machine::on(Grid::new(32, 32).per_pe(4, 4))?;
    // ANCHOR_END: grid
    let mut expected: Vec<u8> =
        (0..1024u32).map(|i| (i.pow(2).wrapping_mul(2_654_435_761) >> 24) as u8).collect();
    let keys = machine.load(&expected);
    let ((), cycles) = machine.cost(|| sort(&machine, &keys))?;

    expected.sort_unstable();
    assert_eq!(keys.to_vec()?, expected);
    println!("sorted {} keys on 8 x 8 PEs in {cycles} cycles", machine.nproc());
    Ok(())
}
