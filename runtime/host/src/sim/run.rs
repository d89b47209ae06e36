//! Running a loaded program, once or again and again.

use std::collections::BTreeMap;
use std::ops::ControlFlow;
use std::sync::Arc;
use std::time::{Duration, Instant};

use tungsten_findings as findings;
use tungsten_ir::Diagnostic;
use tungsten_ir::fabric::Coord;
use tungsten_sim::state::{EventKind, HostPort, Stop};
use tungsten_sim::{Progress, Wavelet};
use tungsten_view::internals as recording;

use super::{Sim, load, refusal};
use crate::{Error, Outcome, Printed, Report, Result};

/// How long what a kernel prints may wait in the simulator before it is shown.
const PRINT_INTERVAL: Duration = Duration::from_millis(20);

/// The printed lines that the simulator keeps for the page.
const PRINTS_ON_PAGE: usize = 2000;

/// What the host has done that bears on the next run or launch.
#[derive(Default)]
pub(super) struct HostInput {
    /// Whether it has written memory since the last run.
    pub has_written: bool,
    /// Whether it has written a register since the last run, which can set a router moving.
    pub has_set_register: bool,
    /// What it has fed since the last run. A launch empties the fabric and feeds this again, and a check reads it.
    pub fed: Vec<(HostPort, Vec<Wavelet>)>,
    /// Every register that it has written. They are variables, so they outlast a launch.
    pub registers: BTreeMap<(Coord, u16), u16>,
    /// The memory that it has written since load.
    pub written: super::given::Written,
}

impl Sim {
    /// Runs until nothing can move, or to the limit in [`Options::cycles`](crate::Options::cycles).
    ///
    /// A deadlock or a fault is an `Err`, after which memory can still be read. After any other outcome the
    /// host may write or feed, and run on. New data that a finished program can never see is an `Err` too:
    /// [`launch`](Self::launch) starts it again.
    pub fn run(&mut self) -> Result<Report> {
        self.run_with(None, |_| ControlFlow::Continue(()))
    }

    /// Runs as [`run`](Self::run) does, but pauses at `cycle`, counted from load or from the last launch.
    pub fn run_until(&mut self, cycle: u64) -> Result<Report> {
        self.run_with(Some(cycle), |_| ControlFlow::Continue(()))
    }

    /// Runs, perhaps only `until` a cycle, and calls `progress` every few thousand cycles. If that
    /// breaks, the outcome is [`Outcome::Interrupted`].
    pub fn run_with(
        &mut self,
        until: Option<u64>,
        mut progress: impl FnMut(Progress) -> ControlFlow<()>,
    ) -> Result<Report> {
        self.check_writes_are_seen()?;
        // A route can carry values past every core, so only the run shows whether these were wasted.
        let is_fed_too_late = self.has_finished && !self.input.fed.is_empty() && !self.has_threads();
        let fed = if is_fed_too_late { std::mem::take(&mut self.input.fed) } else { Vec::new() };

        let (started, mut prints) = (Instant::now(), Prints::default());
        let stop =
            self.advance(until.into_iter().chain(self.options.cycles).min(), &mut prints, &mut progress);
        if is_fed_too_late && stop == Stop::Rest && !self.simulator.backlogs().is_empty() {
            self.input.fed = fed;
            return Err(already_finished("fed"));
        }
        self.end_run(stop, prints, started.elapsed())
    }

    /// Runs every kernel from its start, on the variables as they stand, and reports that run alone.
    ///
    /// All else is as at load: the cycle is 0, switches are in their first positions, and nothing is in
    /// flight but what the host has fed since the last run. Values that have left by a port can still be
    /// collected.
    ///
    /// ```
    /// use tungsten::{Design, ndarray::array};
    ///
    /// let kernel = "sp x, total; total <+- x;";
    /// let mut sim = Design::from_sources("code(tile() 'add [])", [("add.w", kernel)])?.load()?;
    /// for x in [1f32, 2.0, 4.0] {
    ///     sim.write("x", &array![[x]])?;
    ///     sim.launch()?;
    /// }
    /// assert_eq!(sim.read::<f32, _>("total")?, array![[7.0]]);
    /// # Ok::<(), tungsten::Error>(())
    /// ```
    pub fn launch(&mut self) -> Result<Report> {
        self.restart();
        self.run()
    }

    /// The first half of a [`launch`](Self::launch), for one that is then run in another way.
    pub fn restart(&mut self) {
        if self.last_stop.take().is_none() {
            return;
        }
        self.simulator.restart();
        if let Some(watch) = &self.options.watch {
            recording::restart(&mut self.simulator, watch);
        }
        (self.events_seen, self.has_finished) = (0, false);
        for (&(at, address), &value) in &self.input.registers {
            self.simulator.set_register(at, address, value);
        }
        for (port, wavelets) in self.input.fed.drain(..) {
            self.simulator.feed(port, &wavelets).expect("the port took them before");
        }
    }

    /// Returns to the state at load: cycle 0, the variables' initial values, and nothing in flight.
    pub fn reset(&mut self) {
        self.simulator = load(Arc::clone(self.program()), &self.options);
        (self.last_stop, self.has_finished) = (None, false);
        (self.events_seen, self.input) = (0, HostInput::default());
        self.uncollected.clear();
    }

    /// Sends what kernels `print` to `show` in place of standard output.
    pub fn on_print(&mut self, show: impl FnMut(&Printed) + Send + Sync + 'static) {
        self.on_print = Box::new(show);
    }

    /// Refuses to go on after a write that no thread will ever wake to see.
    pub(crate) fn check_writes_are_seen(&self) -> Result<()> {
        let HostInput { has_written, has_set_register, fed, .. } = &self.input;
        let may_wake = || (*has_set_register || !fed.is_empty()) && self.has_threads();
        if self.has_finished && *has_written && !may_wake() {
            Err(already_finished("written"))
        } else {
            Ok(())
        }
    }

    fn has_threads(&self) -> bool {
        self.program().bounds.coords().any(|at| !self.simulator.threads(at).is_empty())
    }

    /// Runs the simulator, and pauses it now and then if there may be something to print.
    pub(crate) fn advance(
        &mut self,
        until: Option<u64>,
        prints: &mut Prints,
        progress: &mut dyn FnMut(Progress) -> ControlFlow<()>,
    ) -> Stop {
        (self.input.has_written, self.input.has_set_register, self.has_finished) = (false, false, false);
        self.input.fed.clear();
        loop {
            let (resumed, mut paused) = (self.may_print.then(Instant::now), false);
            let stop = recording::run(&mut self.simulator, until, &mut |now| {
                progress(now)?;
                paused = resumed.is_some_and(|resumed| resumed.elapsed() > PRINT_INTERVAL);
                if paused { ControlFlow::Break(()) } else { ControlFlow::Continue(()) }
            });
            if self.may_print {
                self.show_prints(prints);
            }
            if !(paused && stop == Stop::Interrupted) {
                self.last_stop = Some(stop);
                return stop;
            }
        }
    }

    fn show_prints(&mut self, prints: &mut Prints) {
        for event in &self.simulator.events()[self.events_seen..] {
            let EventKind::Print(text) = &event.what else { continue };
            let line = Printed { cycle: event.cycle, at: event.at, text: text.clone() };
            (self.on_print)(&line);
            prints.count += 1;
            if prints.first.len() < self.options.kept_prints() {
                prints.first.push(line);
            }
        }
        self.simulator.forget_prints(PRINTS_ON_PAGE);
        self.events_seen = self.simulator.events().len();
    }

    /// Reports a run that has just returned `stop`.
    pub(crate) fn end_run(&mut self, stop: Stop, prints: Prints, run_time: Duration) -> Result<Report> {
        let mut report = self.report(stop);
        (report.run_time, report.printed, report.print_count) = (run_time, prints.first, prints.count);
        self.has_finished = report.outcome == Outcome::Finished;
        let failed = matches!(report.outcome, Outcome::Deadlock | Outcome::Fault)
            || report.diagnostics.iter().any(Diagnostic::is_error);
        if failed { Err(report.into()) } else { Ok(report) }
    }

    /// How things stand after a run that returned `stop`.
    pub(super) fn report(&self, stop: Stop) -> Report {
        let found = findings::examine(&self.simulator, stop);
        let mut report = Report::default();
        (report.cycles, report.hops) = (self.simulator.cycles(), self.simulator.hops());
        (report.outcome, report.tiles, report.load_time) = (found.outcome, self.tiles, self.load_time);
        report.diagnostics.clone_from(&self.warnings);
        report.diagnostics.extend(self.options.levels.grade_warnings(found.diagnostics()));
        report.diagnostics.sort_by_key(|diagnostic| diagnostic.level);
        report
    }
}

/// What kernels have printed in one run.
#[derive(Default)]
pub(crate) struct Prints {
    first: Vec<Printed>,
    count: u64,
}

fn already_finished(how: &str) -> Error {
    refusal(format!("the program has finished, so it would never see what was {how} since"))
        .help("call `launch`, which runs every kernel from its start on the variables as they stand")
        .into()
}
