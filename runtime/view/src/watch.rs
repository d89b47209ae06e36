//! Choosing what a run records, and running it so.

use std::any::Any;
use std::ops::{ControlFlow, Range};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use tungsten_compile::program::{Bounds, Program};
use tungsten_ir::{Code, Diagnostic};
use tungsten_sim::state::Stop;
use tungsten_sim::{EPOCH, Options, Progress, Simulator};

use super::perfetto::Timeline;
use super::record::Recording;
use super::{Profile, area};
use tungsten_findings::Result;

/// A layout of up to this many PEs is followed whole.
const FOLLOWED_WHOLE: usize = 1024;
/// The PEs followed in a larger one, and the side of the square that they fill if there is room.
const FOLLOWED: u16 = 256;
const FOLLOWED_SIDE: u16 = 16;

/// What to record while a program runs. Results are the same, but the run is slower and uses one thread.
///
/// Totals cover every PE and every cycle. Single wavelets, instructions and variables are followed in
/// an [`area`](Self::area) and a [`window`](Self::window) of cycles.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[must_use]
pub struct Watch {
    pub(super) page: bool,
    pub(super) profile: bool,
    pub(super) trace: Option<PathBuf>,
    area: Option<Bounds>,
    window: Option<Range<u64>>,
}

impl Watch {
    /// Records the history that `Sim::page` plays.
    pub fn page(self) -> Self {
        Self { page: true, ..self }
    }

    /// Records what `Sim::profile` reports.
    pub fn profile(self) -> Self {
        Self { profile: true, ..self }
    }

    /// Streams a timeline to disk, which `Sim::save_trace` puts at `path`.
    pub fn trace(self, path: impl Into<PathBuf>) -> Self {
        Self { trace: Some(path.into()), ..self }
    }

    /// Follows the PEs of Paint's `rect(x y width height)`. The default is the whole layout if it has at
    /// most 1024 PEs, and otherwise 256 in its first corner.
    pub fn area(self, x: u16, y: u16, width: u16, height: u16) -> Self {
        Self { area: Some(area::rect(x, y, width, height)), ..self }
    }

    /// Follows only these cycles.
    pub fn window(self, cycles: Range<u64>) -> Self {
        Self { window: Some(cycles), ..self }
    }

    /// The file that [`trace`](Self::trace) named.
    pub fn trace_path(&self) -> Option<&Path> {
        self.trace.as_deref()
    }

    pub(super) fn followed_area(&self, bounds: Bounds) -> Bounds {
        let corner = || {
            let width = bounds.width.min(FOLLOWED / bounds.height.min(FOLLOWED_SIDE));
            Bounds { width, height: FOLLOWED / width, ..bounds }
        };
        let default = if bounds.area() <= FOLLOWED_WHOLE { bounds } else { corner() };
        area::overlap(bounds, self.area.unwrap_or(default))
    }

    pub(super) fn followed_cycles(&self) -> Range<u64> {
        self.window.clone().unwrap_or(0..u64::MAX)
    }
}

/// Refuses a watch that could show nothing, before any run is wasted.
pub fn check(program: &Program, watch: &Watch) -> Result<()> {
    watch.area.map(|chosen| area::within(program, chosen)).transpose()?;
    if let Some(Range { start, end }) = watch.window.clone().filter(Range::is_empty) {
        let message = format!("the window {start}..{end} holds no cycle");
        return Err(Diagnostic::error(Code::HostAccess, message).into());
    }
    Ok(())
}

/// A simulator that records what `watch` asks for.
pub fn load(program: Arc<Program>, options: Options, watch: &Watch) -> Simulator {
    let recording = Recording::new(&program, watch);
    Simulator::traced(program, options, Box::new(recording))
}

/// Starts the recording afresh, for a simulator that has just been restarted.
pub fn restart(simulator: &mut Simulator, watch: &Watch) {
    let fresh = Recording::new(simulator.program(), watch);
    if let Some(recording) = recording_mut(simulator) {
        *recording = fresh;
    }
}

/// Where the cycles so far went, if that was recorded.
pub fn profile(simulator: &Simulator) -> Option<Profile> {
    let recording = recording(simulator).filter(|recording| recording.paths.is_some())?;
    Some(Profile::new(simulator, recording, &recording.counters.as_ref()?.closed(simulator)))
}

/// The trace so far, if one is being recorded.
pub fn timeline(simulator: &mut Simulator) -> Option<&mut Timeline> {
    recording_mut(simulator)?.timeline.as_mut()
}

pub(super) fn recording(simulator: &Simulator) -> Option<&Recording> {
    (simulator.tracer()? as &dyn Any).downcast_ref()
}

pub(super) fn recording_mut(simulator: &mut Simulator) -> Option<&mut Recording> {
    (simulator.tracer_mut()? as &mut dyn Any).downcast_mut()
}

/// [`Simulator::run`], with pauses in which the recording samples variables. It ends in the same cycle.
pub fn run(
    simulator: &mut Simulator,
    until: Option<u64>,
    progress: &mut dyn FnMut(Progress) -> ControlFlow<()>,
) -> Stop {
    let Some(recording) = recording_mut(simulator) else { return simulator.run(until, progress) };
    // The host may have written anywhere since the last run.
    recording.snapshots.iter_mut().for_each(|snapshots| snapshots.touch_all());
    let (last, mut has_faulted) = (until.unwrap_or(u64::MAX), false);
    let mut pause = sample(simulator);
    loop {
        let epoch_end = (simulator.cycles() / EPOCH + 1) * EPOCH;
        let mut reached = None;
        let stop = simulator.run(Some(if pause < epoch_end { pause.min(last) } else { last }), &mut |now| {
            reached = Some(now);
            ControlFlow::Break(())
        });
        pause = sample(simulator);
        has_faulted |= stop == Stop::Fault;
        // A fault ends the run only with its epoch.
        let now = simulator.cycles();
        match () {
            () if has_faulted && (stop == Stop::Rest || now >= epoch_end.min(last)) => return Stop::Fault,
            () if stop == Stop::Rest => return Stop::Rest,
            () if now >= last => return Stop::Limit,
            () if reached.is_some_and(|now| progress(now).is_break()) => return Stop::Interrupted,
            () => {}
        }
    }
}

/// Lets the recording see the paused simulator, and returns when it next wants to.
fn sample(simulator: &mut Simulator) -> u64 {
    let now = simulator.cycles();
    let mut snapshots = recording_mut(simulator).and_then(|recording| recording.snapshots.take());
    snapshots.iter_mut().for_each(|snapshots| snapshots.sample(simulator));
    recording_mut(simulator).map_or(u64::MAX, |recording| {
        recording.snapshots = snapshots;
        recording.next_pause(now)
    })
}
