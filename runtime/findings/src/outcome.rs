//! How a run ends.

use std::fmt;

/// How a run ended.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Outcome {
    /// At rest with no work left: any thread that remains idles in an endless loop or dispatch.
    #[default]
    Finished,
    /// At rest, with a thread that can never go on.
    Deadlock,
    /// At rest until the host feeds a port.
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
