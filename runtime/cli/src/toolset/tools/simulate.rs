//! `simfabric`: runs an image, and writes its core, its log and its statistics.

use std::path::Path;
use std::thread::available_parallelism;

use serde_json::json;
use tungsten::data::replace_file;
use tungsten::view::Watch;
use tungsten::{Diagnostic, Level, Options, Outcome, Report, Result, Sim};

use super::IDENTITY;
use super::arguments::Arguments;
use crate::outputs::Files;
use crate::prints::Spool;
use crate::terminal::{self, Status};
use crate::toolset::events::{self, RowEvent};
use crate::toolset::image::Image;
use crate::{progress, watch};

/// The vendor's simulator leaves this file in the current folder, and scripts look for it there.
const STATISTICS: &str = "sim_stats.json";

/// A deadlock or the cycle limit is no failure: the Makefile's own checks judge the core.
pub fn simfabric(args: &Arguments) -> Result<Status> {
    let [core, log, html] = ["core", "log", "html"].map(|key| args.get(key).map(Path::new));
    let mut files = Files::default();
    core.map_or(Ok(()), |core| files.output(core, "core"))?;
    // A core may replace the image, whose sources it holds.
    files.input(args.path("elf")?, "the image".into());
    log.map_or(Ok(()), |log| files.output(log, "log"))?;
    html.map_or(Ok(()), |html| files.output(html, "html"))?;
    // Makefiles name the threads of their authors' machines.
    let threads = args.parsed("threads")?.unwrap_or(0).min(available_parallelism().map_or(1, usize::from));
    let cycles = args.parsed("cycles")?;
    let recording = html.map(|_| Watch::default().page());
    let options = recording.into_iter().fold(Options::default().threads(threads), Options::watch);
    let elf = args.path("elf")?;
    let image = Image::open(elf)?;
    let mut sim = image.load(options)?;
    let printed = Spool::default();
    let report = progress::run(&mut sim, cycles, true, log.map(|_| printed.clone()))?;

    let unfinished = matches!(report.outcome, Outcome::CycleLimit | Outcome::Waiting | Outcome::Interrupted);
    let standing = if unfinished { format!("{}\n\n", sim.standing()) } else { String::new() };
    let summary = format!("{standing}{report}\n\n{}", closing_lines(&sim, &report));
    terminal::print(|out| out.write_all(summary.as_bytes()))?;
    if report.outcome == Outcome::Interrupted {
        return Ok(Status::Interrupted);
    }
    if let Some(log) = log {
        replace_file(log, |file| {
            printed.replay(|line| writeln!(file, "{line}"))?;
            file.write_all(summary.as_bytes())
        })?;
    }
    if let Some(core) = core {
        Image::create(core, image.inputs().clone(), Some(&sim))?;
    }
    if let Some(html) = html {
        watch::save_page(&sim, elf, html)?;
    }
    // Nobody asked for this file, so a read-only folder must not fail the run.
    if let Err(error) = save_statistics(&sim, &report) {
        for diagnostic in error.diagnostics() {
            terminal::complain([&Diagnostic { level: Level::Warning, ..diagnostic.clone() }]);
        }
    }
    RowEvent::of(&report).try_for_each(events::record)?;
    std::mem::forget(sim);
    Ok(if report.outcome == Outcome::Fault { Status::Failure } else { Status::Success })
}

/// Whether the run ended because nothing could move. The vendor's simulator calls a deadlock idle too.
fn is_idle(outcome: Outcome) -> bool {
    matches!(outcome, Outcome::Finished | Outcome::Deadlock | Outcome::Waiting)
}

fn stop_cause(outcome: Outcome) -> &'static str {
    match outcome {
        Outcome::Finished | Outcome::Deadlock | Outcome::Waiting => "IDLE",
        Outcome::CycleLimit => "CYCLE_LIMIT",
        Outcome::Fault => "FAULT",
        Outcome::Interrupted => "INTERRUPTED",
    }
}

/// The phrases that scripts search a log for. Each appears only when it is true.
fn closing_lines(sim: &Sim, report: &Report) -> String {
    let mut lines = format!("Simulated by {IDENTITY}\n");
    if is_idle(report.outcome) {
        lines += "Stopped due to idleness\n";
        lines += &match sim.simulator().backlogs().iter().map(|buffer| buffer.wavelets.len()).sum() {
            0usize => "All router state is clean.\n".to_owned(),
            left => format!("Wavelets left in routers and queues: {left}\n"),
        };
    }
    lines + &format!("simfabric stopped: {}, cycles={}\n", stop_cause(report.outcome), report.cycles)
}

fn save_statistics(sim: &Sim, report: &Report) -> Result<()> {
    let bounds = sim.program().bounds;
    let (load_time, run_time) = (report.load_time.as_secs_f64(), report.run_time.as_secs_f64());
    // The vendor's count includes the idle cycles that it waits before it stops, and scripts subtract them.
    // Ours ends at the last active cycle.
    let idle_cycles = is_idle(report.outcome).then_some(0);
    let statistics = json!({
        "simulator": IDENTITY,
        "sim_stop_cause": stop_cause(report.outcome),
        "summary": report.summary(),
        "cycle_count": report.cycles,
        "idle_ce_cycles": idle_cycles,
        "idle_wavelet_cycles": idle_cycles,
        "cycles_per_second": report.cycles as f64 / run_time,
        "init_time": load_time,
        "sim_time": run_time,
        "total_time": load_time + run_time,
        "fabric_x": bounds.width,
        "fabric_y": bounds.height,
        "tile_count": bounds.area(),
        "simulated_tile_count": report.tiles,
    });
    replace_file(Path::new(STATISTICS), |file| writeln!(file, "{statistics:#}"))
}
