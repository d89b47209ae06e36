//! The standard library of collectives.

mod bsp;
mod cycles;
mod groups;
mod halos;
mod mailboxes;
mod model;
mod random;

use tungsten::{Design, Outcome, Sim};

/// Declares `below(n)`, which gives each PE its own sequence of random numbers.
const RANDOM: &str = "u32 seed = group_rank(GRID) * 7919 + 1;
    function below(xp n) -> xp { seed = seed * 1664525 + 1013904223; return (seed >> 16) % (u32)n; }";

/// A kernel on one group, away from the fabric's corner, with these parts of the standard library.
fn design(libraries: &[&str], (width, height): (usize, usize), kernel: &str) -> Design {
    let each = |line: fn(&str) -> String| libraries.iter().map(|name| line(name)).collect::<String>();
    let layout = format!(
        "{} let grid = code(rect(3 2 {width} {height}) 'member) {}",
        each(|name| format!("include \"std/{name}.paint\"\n")),
        each(|name| format!("grid : {name}()\n")),
    );
    let kernel = each(|name| format!("import std.{name};\n")) + kernel;
    Design::from_sources(&layout, [("member.w", kernel.as_str())]).unwrap_or_else(|error| panic!("{error}"))
}

/// Runs to the end, which must leave nothing behind, and returns the cycles.
fn finish(sim: &mut Sim, kernel: &str) -> u64 {
    let report = sim.run().unwrap_or_else(|error| panic!("{error}\n{kernel}"));
    assert!(report.outcome == Outcome::Finished && report.diagnostics.is_empty(), "{report}\n{kernel}");
    report.cycles
}
