//! `simfabric`: runs an image, and writes its core.

use std::path::Path;
use std::thread::available_parallelism;

use tungsten::data::{check_destination, replace_file};
use tungsten::{Options, Outcome, Result};

use super::words::Words;
use crate::progress;
use crate::terminal::{self, Status};
use crate::toolset::image::{self, Image};

/// A deadlock or the cycle limit is no failure: the Makefile's own checks judge the core.
pub fn simfabric(words: &Words) -> Result<Status> {
    let (core, log) = (words.get("core").map(Path::new), words.get("log").map(Path::new));
    core.into_iter().chain(log).try_for_each(check_destination)?;
    // Makefiles name the threads of their authors' machines.
    let threads = words.parsed("threads")?.unwrap_or(0).min(available_parallelism().map_or(1, usize::from));
    let cycles = words.parsed("cycles")?;
    let (mut sim, recipe) = Image::open(words.path("elf")?)?.load(Options::default().threads(threads))?;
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
    std::mem::forget(sim);
    Ok(if report.outcome == Outcome::Fault { Status::Failure } else { Status::Success })
}
