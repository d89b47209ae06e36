//! How a run ends.

use std::fmt;

/// How a run ended.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Outcome {
    /// Nothing moves, and every thread has ended or waits for input inside an endless construct.
    Finished,
    /// Nothing moves, and some thread waits for what can never come.
    Deadlock,
    /// Nothing moves, and whatever waits could go on if the host fed a port.
    Waiting,
    /// A PE halted.
    Fault,
    /// The cycle asked for was reached.
    CycleLimit,
    /// The progress callback asked to stop.
    Interrupted,
}

impl fmt::Display for Outcome {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Outcome::Finished => "finished",
            Outcome::Deadlock => "deadlock",
            Outcome::Waiting => "waiting",
            Outcome::Fault => "fault",
            Outcome::CycleLimit => "cycle-limit",
            Outcome::Interrupted => "interrupted",
        })
    }
}
