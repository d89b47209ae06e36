//! What a run tells the host.

use std::fmt;
use std::time::Duration;

use tungsten_ir::fabric::Coord;
use tungsten_ir::{Code, Diagnostic};

use crate::{Outcome, count};

/// How a run ended, and what it counted. Cycles, hops and diagnostics cover everything since load, or since
/// the last launch.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Report {
    /// Why it ended.
    pub outcome: Outcome,
    /// The last cycle in which anything happened.
    pub cycles: u64,
    /// The PEs that have code or a route.
    pub tiles: usize,
    /// The wavelets that crossed links between routers.
    pub hops: u64,
    /// The wall time that placing, lowering and loading took.
    pub load_time: Duration,
    /// The wall time of this run.
    pub run_time: Duration,
    /// What went wrong or looks wrong, errors first.
    pub diagnostics: Vec<Diagnostic>,
    /// What kernels printed in this run, by cycle and then by PE: as many lines as `Options::keep_prints` says.
    pub printed: Vec<Printed>,
    /// How many lines they printed.
    pub print_count: u64,
}

impl Report {
    /// Whether any diagnostic has this code.
    pub fn has(&self, code: Code) -> bool {
        self.diagnostics.iter().any(|diagnostic| diagnostic.code == code)
    }

    /// The outcome and the counts, in one line.
    pub fn summary(&self) -> String {
        let how = match self.outcome {
            Outcome::Finished => "finished after",
            Outcome::Deadlock => "deadlocked after",
            Outcome::Waiting => "waiting for the host after",
            Outcome::Fault => "faulted after",
            Outcome::CycleLimit => "stopped at the limit of",
            Outcome::Interrupted => "interrupted after",
        };
        let (cycles, tiles) = (count(self.cycles, "cycle"), count(self.tiles as u64, "PE"));
        format!("{how} {cycles}: {tiles}, {}", count(self.hops, "hop"))
    }
}

/// The diagnostics, then the [`summary`](Self::summary).
impl fmt::Display for Report {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.diagnostics.iter().try_for_each(|diagnostic| writeln!(f, "{diagnostic}\n"))?;
        f.write_str(&self.summary())
    }
}

/// What one `print` in a kernel showed.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Printed {
    /// When.
    pub cycle: u64,
    /// Where.
    pub at: Coord,
    /// What.
    pub text: String,
}

impl fmt::Display for Printed {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "[cycle {}] {}: {}", self.cycle, self.at, self.text)
    }
}
