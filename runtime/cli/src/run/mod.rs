//! `tungsten run`

mod job;
#[cfg(feature = "mpi")]
mod mpi;
mod ports;
mod show;

use std::num::NonZeroUsize;
use std::path::PathBuf;

use job::Job;
use ports::Collect;
pub(crate) use ports::Feed;
use tungsten::data::{Data, Format};
use tungsten::{Diagnostic, Error, Options, Outcome, Report, Result, Schedule, Sim};

use crate::prints::Spool;
use crate::program::{ProgramArgs, assignment};
use crate::progress;
use crate::terminal::Status;

/// Run a layout as the hardware would, and report what happened
#[derive(clap::Args)]
#[command(after_help = "A SYMBOL is `region.variable`, or `variable` when one kernel declares it. \
    A PORT is a color that crosses the layout's edge, or `color@x,y` for one PE's. \
    A FILE is .npy, .npz, raw little-endian .bin, or text (.txt, .csv, .tsv), in the order y, x, then the array's dimensions.")]
pub struct Args {
    #[command(flatten)]
    program: ProgramArgs,

    /// Set a variable from a file before the run
    #[arg(long, value_name = "SYMBOL=FILE", value_parser = symbol_file)]
    load: Vec<(String, PathBuf)>,

    /// Write a variable to a file after the run
    #[arg(long, value_name = "SYMBOL=FILE", value_parser = symbol_file)]
    save: Vec<(String, PathBuf)>,

    /// Show a variable after the run
    #[arg(long, value_name = "SYMBOL")]
    print: Vec<String>,

    /// Feed a file's values to an input port; TYPE may also be `control`
    #[arg(long, value_name = "PORT[:TYPE]=FILE")]
    feed: Vec<Feed>,

    /// Show or save the values that leave by an output port
    #[arg(long, value_name = "PORT[:TYPE][=FILE]")]
    collect: Vec<Collect>,

    /// Stop at this cycle
    #[arg(long, value_name = "N")]
    cycles: Option<u64>,

    /// Host threads [default: as many as pay]
    #[arg(long, value_name = "N")]
    threads: Option<NonZeroUsize>,

    /// The order of the simulator's steps; results do not depend on it
    #[arg(long, default_value = "fast", value_parser = ["fast", "lockstep"])]
    schedule: String,

    /// Start PEs at different cycles and stall links at random, repeatably
    #[arg(long, value_name = "SEED")]
    jitter: Option<u64>,

    /// Replay the data and the timing under which `tungsten check` found a mistake
    #[arg(long, value_name = "TEXT")]
    witness: Option<tungsten::Witness>,

    /// Refuse a program that needs more memory than this [default: the host's]
    #[arg(long, value_name = "MIB")]
    max_memory: Option<u64>,

    /// Run the whole layout in this process, even if `mpirun` or `srun` started several
    #[arg(long)]
    standalone: bool,

    /// Report on standard output as one JSON object
    #[arg(long)]
    json: bool,

    #[command(flatten)]
    watch: crate::watch::WatchArgs,
}

/// Everything that the command has to say.
#[derive(Default)]
struct Results {
    report: Option<Report>,
    /// Why there was no run, or why its results could not be saved.
    errors: Vec<Diagnostic>,
    printed: Spool,
    standing: Option<Diagnostic>,
    profile: Option<tungsten::view::Profile>,
    symbols: Vec<(String, Data)>,
    ports: Vec<(String, Data)>,
}

impl Results {
    fn diagnostics(&self) -> impl Iterator<Item = &Diagnostic> {
        self.report.iter().flat_map(|report| &report.diagnostics).chain(&self.errors)
    }

    /// How the run ended, unless the command failed for another reason.
    fn outcome(&self) -> Option<Outcome> {
        let report = self.report.as_ref().filter(|_| self.errors.is_empty())?;
        let failed = matches!(report.outcome, Outcome::Deadlock | Outcome::Fault);
        (failed || !report.diagnostics.iter().any(Diagnostic::is_error)).then_some(report.outcome)
    }

    fn keep<T>(&mut self, result: Result<T>) -> Option<T> {
        result.map_err(|error| self.errors.extend_from_slice(error.diagnostics())).ok()
    }
}

pub fn main(args: Args) -> Result<Status> {
    let mut job = if args.standalone { Job::default() } else { Job::join()? };
    if job.follow(&args.program) {
        return Ok(Status::Success);
    }
    let mut results = Results::default();
    let mut sim = results.keep(args.prepare(&job));
    if let Some(sim) = &mut sim {
        args.execute(sim, &mut job, &mut results);
    }
    job.end();
    if args.json { show::json(&results) } else { show::text(&results, sim.as_ref()) }?;
    // The process is about to end, and freeing a wafer's memory takes time.
    std::mem::forget(sim);
    Ok(results.outcome().map_or(Status::Failure, Status::from))
}

impl Args {
    fn options(&self) -> Options {
        let schedule = if self.schedule == "lockstep" { Schedule::Lockstep } else { Schedule::Fast };
        let options = self.program.options().schedule(schedule).threads(self.threads.map_or(0, usize::from));
        let jitter = self.jitter.or_else(|| self.witness.as_ref()?.jitter);
        let options = jitter.into_iter().fold(options, Options::jitter);
        self.max_memory.map(|mib| mib.saturating_mul(1 << 20)).into_iter().fold(options, Options::max_memory)
    }

    /// Loads the program and its data, and finds every mistake in the arguments before a long run.
    fn prepare(&self, job: &Job) -> Result<Sim> {
        let design = self.program.design()?;
        let mut files = self.program.files(&design);
        // A variable may be saved where it came from, as the state of a longer computation.
        for (symbol, file) in self.load.iter().filter(|load| !self.save.contains(load)) {
            files.input(file, format!("the input of `--load {symbol}`"));
        }
        self.feed.iter().for_each(|feed| files.input(&feed.file, "the input of a `--feed`".into()));
        let options = self.watch.apply(job.apply(self.options()), &mut files)?;

        let mut sim = self.program.load(&design, options)?;
        let mut steps: Vec<Result<()>> = Vec::new();
        steps.extend(self.witness.iter().map(|witness| sim.write_witness(witness)));
        steps.extend(self.load.iter().map(|(symbol, file)| sim.load_file(symbol, file)));
        steps.extend(self.feed.iter().map(|feed| feed.apply(&mut sim)));
        steps.extend(self.collect.iter().map(|collect| collect.ty(&sim).map(drop)));
        let symbols = self.print.iter().chain(self.save.iter().map(|(symbol, _)| symbol));
        steps.extend(symbols.map(|symbol| sim.variable(symbol).map(drop)));
        let saves = self.save.iter().map(|(symbol, file)| (file, format!("--save {symbol}")));
        let collects = self.collect.iter();
        let collects =
            collects.filter_map(|one| Some((one.file.as_ref()?, format!("--collect {}", one.port))));
        for (file, option) in saves.chain(collects) {
            steps.push(Format::of(file).and_then(|_| files.output(file, &option)));
        }

        let errors: Vec<Error> = steps.into_iter().filter_map(Result::err).collect();
        if errors.is_empty() {
            return Ok(sim);
        }
        let found = errors.iter().flat_map(Error::diagnostics);
        Err(Vec::from_iter(sim.warnings().iter().chain(found).cloned()).into())
    }

    fn execute(&self, sim: &mut Sim, job: &mut Job, results: &mut Results) {
        let spool = self.json.then(|| results.printed.clone());
        let Some(report) = results.keep(progress::run(sim, self.cycles, !self.json, spool)) else { return };
        if matches!(report.outcome, Outcome::CycleLimit | Outcome::Interrupted | Outcome::Waiting) {
            results.standing = Some(sim.standing());
        }
        // Ctrl-C must not cost the user the files of an earlier run.
        let saves = report.outcome != Outcome::Interrupted;
        results.report = Some(report);
        results.profile = results.keep(self.watch.finish(sim, &self.program.path)).flatten();

        for (symbol, file) in self.save.iter().filter(|_| saves) {
            results.keep(sim.read_data(symbol).and_then(|data| job.save(data, file)));
        }
        for symbol in &self.print {
            if results.symbols.iter().all(|(shown, _)| shown != symbol) {
                let data = results.keep(sim.read_data(symbol));
                results.symbols.extend(data.map(|data| (symbol.clone(), data)));
            }
        }
        for collect in &self.collect {
            match (results.keep(collect.take(sim)), &collect.file) {
                (Some(data), None) => results.ports.push((collect.port.clone(), data)),
                (Some(data), Some(file)) if saves => _ = results.keep(job.save(data, file)),
                _ => {}
            }
            let control = results.keep(collect.take_control(sim));
            results.ports.extend(control.into_iter().flatten());
        }
        job.end().into_iter().for_each(|(data, file)| _ = results.keep(data.save(file)));
    }
}

pub(crate) fn symbol_file(text: &str) -> Result<(String, PathBuf), String> {
    assignment(text).map(|(symbol, file)| (symbol.into(), file.into()))
}
