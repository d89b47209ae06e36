//! The listings of the Tungsten reference.

use crate::support::{finished, pair, single, values};

#[test]
fn declarations_loops_functions_and_walks() {
    let sim = finished(&single(include_str!("alone.w")));
    assert_eq!(values::<f32>(&sim, "totals"), [34.0, 51.0]);
    assert_eq!(values::<i16>(&sim, "reached"), [1], "`return` ends the kernel");
}

#[test]
fn messages() {
    let sim = finished(&pair(include_str!("sender.w"), include_str!("receiver.w")));
    assert_eq!(values::<f32>(&sim, "bins"), [2.5, 0.0, 0.0, 2.5]);
}
