//! `simfabric`: runs an image, and writes its core.

use std::path::Path;
use std::thread::available_parallelism;

use tungsten::data::{check_destination, replace_file};
use tungsten::view::Watch;
use tungsten::{Options, Outcome, Result};

use super::words::Words;
use crate::terminal::{self, Status};
use crate::toolset::image::{self, Image};
use crate::{progress, watch};

/// A deadlock or the cycle limit is no failure: the Makefile's own checks judge the core.
pub fn simfabric(words: &Words) -> Result<Status> {
    let [core, log, html] = ["core", "log", "html"].map(|key| words.get(key).map(Path::new));
    [core, log, html].into_iter().flatten().try_for_each(check_destination)?;
    // Makefiles name the threads of their authors' machines.
    let threads = words.parsed("threads")?.unwrap_or(0).min(available_parallelism().map_or(1, usize::from));
    let cycles = words.parsed("cycles")?;
    let recording = html.map(|_| Watch::default().page());
    let options = recording.into_iter().fold(Options::default().threads(threads), Options::watch);
    let elf = words.path("elf")?;
    let (mut sim, recipe) = Image::open(elf)?.load(options)?;
    let report = progress::run(&mut sim, cycles, true)?;

    let unfinished = matches!(report.outcome, Outcome::CycleLimit | Outcome::Waiting | Outcome::Interrupted);
    let standing = if unfinished { format!("{}\n\n", sim.standing()) } else { String::new() };
    terminal::print(|out| writeln!(out, "{standing}{report}"))?;
    if report.outcome == Outcome::Interrupted {
        return Ok(Status::Interrupted);
    }
    if let Some(log) = log {
        replace_file(log, |file| {
            report.printed.iter().try_for_each(|line| writeln!(file, "{line}"))?;
            writeln!(file, "{standing}{report}")
        })?;
    }
    if let Some(core) = core {
        image::save_core(core, recipe, &sim)?;
    }
    if let Some(html) = html {
        watch::save_page(&sim, elf, html)?;
    }
    std::mem::forget(sim);
    Ok(if report.outcome == Outcome::Fault { Status::Failure } else { Status::Success })
}
