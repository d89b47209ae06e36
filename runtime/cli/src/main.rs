//! The tungsten command: check and run Tungsten and Paint programs.

fn main() {}
