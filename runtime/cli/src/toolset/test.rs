//! `tungsten test`

use std::path::{Path, PathBuf};

use tungsten::{Code, Design, Diagnostic, Options, Outcome, Result};

use super::events::RowEvent;
use super::rows::{self, Row, RowResult};
use super::tools::{setting, with_parameters};
use crate::progress;
use crate::terminal::{self, Status};

/// Run the rows of a folder's test.rc, without make
#[derive(clap::Args)]
#[command(
    after_help = "A row's variables are the layout's parameters; ARCH picks the machine and CYCLES a limit. \
    A row passes if its run finishes without an error. To load data or compare results, see `tungsten toolset`."
)]
pub struct Args {
    /// The folder [default: this one], then labels or numbers of rows, in which `*` is any text [default: all]
    #[arg(value_name = "FOLDER|LABEL")]
    selection: Vec<String>,

    /// The layout, within the folder
    #[arg(long, value_name = "FILE", default_value = "bench.paint")]
    layout: PathBuf,

    /// Also look for kernels, modules and includes in this folder
    #[arg(long = "lib", value_name = "DIR", value_hint = clap::ValueHint::DirPath)]
    libraries: Vec<PathBuf>,

    /// Silence a diagnostic; with `out-of-bounds`, an index past an array reaches its neighbours in memory
    #[arg(long, value_name = "CODE")]
    allow: Vec<Code>,

    /// Make a warning an error
    #[arg(long, value_name = "CODE")]
    deny: Vec<Code>,
}

pub fn main(args: Args) -> Result<Status> {
    let is_folder = |word: &str| word.contains('/') || Path::new(word).join("test.rc").exists();
    let (folder, labels) = match args.selection.split_first() {
        Some((first, labels))
            if is_folder(first) || !Path::new("test.rc").exists() && Path::new(first).is_dir() =>
        {
            (Path::new(first), labels)
        }
        _ => (Path::new(""), args.selection.as_slice()),
    };
    let labels: Vec<&str> = labels.iter().map(|label| label.trim_start_matches("TEST=")).collect();
    let rows = rows::select(folder, &labels.join(" "))?;
    let design = Design::from_file_with(folder.join(&args.layout), &args.libraries)?;
    rows::run_all(folder, &rows, |row| {
        Ok(args.run(&design, row).unwrap_or_else(|error| {
            terminal::complain(error.diagnostics());
            RowResult { status: Status::Failure, events: Vec::new() }
        }))
    })
}

impl Args {
    fn run(&self, design: &Design, row: &Row) -> Result<RowResult> {
        let options = Options::default().arch(setting("ARCH", row.get("ARCH"))?.unwrap_or_default());
        let options = self.allow.iter().copied().fold(options, Options::allow);
        let options = self.deny.iter().copied().fold(options, Options::deny);
        let mut sim = with_parameters(design.clone(), &row.variables)?.load_with(options)?;
        let report = progress::run(&mut sim, setting("CYCLES", row.get("CYCLES"))?, true, None)?;
        terminal::complain(&report.diagnostics);
        if matches!(report.outcome, Outcome::CycleLimit | Outcome::Waiting) {
            terminal::complain([&sim.standing().note(report.summary())]);
        }
        let status = match report.outcome {
            Outcome::Finished if report.diagnostics.iter().any(Diagnostic::is_error) => Status::Failure,
            outcome => outcome.into(),
        };
        Ok(RowResult { status, events: RowEvent::of(&report).collect() })
    }
}
