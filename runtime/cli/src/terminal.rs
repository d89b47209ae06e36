//! Standard output, standard error and the exit status.

use std::io::{self, BufWriter, Write};

use tungsten::{Code, Diagnostic, Outcome, Result};

/// How the command exits. Wrong usage, which is 2, is clap's to report.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Status {
    Success = 0,
    Failure = 1,
    Deadlock = 3,
    Unfinished = 4,
    Interrupted = 130,
}

impl From<Outcome> for Status {
    fn from(outcome: Outcome) -> Self {
        match outcome {
            Outcome::Finished => Status::Success,
            Outcome::Fault => Status::Failure,
            Outcome::Deadlock => Status::Deadlock,
            Outcome::CycleLimit | Outcome::Waiting => Status::Unfinished,
            Outcome::Interrupted => Status::Interrupted,
        }
    }
}

/// Writes to standard output. A closed pipe or a full disk is an error, where `println!` would panic.
pub fn print(write: impl FnOnce(&mut dyn Write) -> io::Result<()>) -> Result<()> {
    let mut out = BufWriter::with_capacity(1 << 16, io::stdout().lock());
    write(&mut out).and_then(|()| out.flush()).map_err(|cause| {
        Diagnostic::error(Code::DataFile, format!("cannot write to standard output: {cause}")).into()
    })
}

/// The same, as the last act of a command that succeeds.
pub fn answer(write: impl FnOnce(&mut dyn Write) -> io::Result<()>) -> Result<Status> {
    print(write).map(|()| Status::Success)
}

/// Shows diagnostics on standard error, in color if that is wanted there.
pub fn complain<'a>(diagnostics: impl IntoIterator<Item = &'a Diagnostic>) {
    let mut out = anstream::stderr().lock();
    for diagnostic in diagnostics {
        // There is nowhere left to report a failure to.
        _ = writeln!(out, "{}\n", diagnostic.render(true));
    }
}
