//! The tracer behind pages, profiles and traces. Its memory does not grow with the length of a run.

pub mod counters;
pub mod event_log;
pub mod events;
pub mod heat;
pub mod path;
mod provenance;
pub mod snapshots;

use std::sync::Arc;

use counters::CycleCounters;
use event_log::EventLog;
use events::Recorder;
use path::Paths;
use snapshots::Snapshots;
use tungsten_compile::program::Program;
use tungsten_ir::fabric::Coord;
use tungsten_sim::trace::{TraceEvent, Tracer};

use super::Watch;
use super::lines::{Lines, image_of};
use super::perfetto::Timeline;

/// A page shows the critical path of a layout up to this size without being asked.
const PATH_UNASKED: usize = 1 << 16;

/// Everything that is recorded of one run. Each part is present only if the [`Watch`] needs it.
pub struct Recording {
    program: Arc<Program>,
    pub lines: Arc<Lines>,
    pub counters: Option<CycleCounters>,
    pub paths: Option<Paths>,
    recorder: Option<Recorder>,
    pub log: Option<EventLog>,
    pub timeline: Option<Timeline>,
    pub snapshots: Option<Snapshots>,
}

impl Recording {
    pub fn new(program: &Arc<Program>, watch: &Watch) -> Self {
        let (area, window) = (watch.followed_area(program.bounds), watch.followed_cycles());
        let lines = Arc::new(Lines::of(program));
        let has_path = watch.profile || watch.page && program.bounds.area() <= PATH_UNASKED;
        let timeline = |path| Timeline::new(path, program, &lines, window.end);
        Self {
            program: Arc::clone(program),
            counters: (watch.page || watch.profile).then(|| CycleCounters::new(program, &lines, watch.page)),
            paths: has_path.then(|| Paths::new(program, path::MOST_LEGS)),
            recorder: (watch.page || watch.trace.is_some())
                .then(|| Recorder::new(program, &lines, area, window.clone())),
            log: watch.page.then(|| EventLog::new(area, window.clone())),
            timeline: watch.trace.as_deref().map(timeline),
            snapshots: watch.page.then(|| Snapshots::new(program, area, window.clone())),
            lines,
        }
    }

    /// The cycle after `now` at which the run should pause.
    pub fn next_pause(&self, now: u64) -> u64 {
        let recorder = self.recorder.as_ref().map(|recorder| recorder.next_pause(now));
        let snapshots = self.snapshots.as_ref().map(|snapshots| snapshots.next_sample(now));
        recorder.into_iter().chain(snapshots).min().unwrap_or(u64::MAX)
    }
}

impl Tracer for Recording {
    fn record(&mut self, cycle: u64, at: Coord, event: TraceEvent) {
        let Some(index) = self.program.bounds.index(at) else { return };
        let image = image_of(&self.program, index);
        if let Some(counters) = &mut self.counters {
            counters.record(cycle, at, index, image, event);
        }
        if let Some(paths) = &mut self.paths {
            paths.record(cycle, at, index, event);
        }
        if let Some(recorder) = &mut self.recorder {
            recorder.record(cycle, at, image, event);
        }
        if let (Some(snapshots), Some(image), TraceEvent::Ran { pc, .. }) =
            (&mut self.snapshots, image, event)
        {
            snapshots.touch(at, &self.program.images[image], pc);
        }
    }

    fn caught_up(&mut self, cycle: u64) {
        self.paths.iter_mut().for_each(Paths::catch_up);
        let Some(recorder) = &mut self.recorder else { return };
        recorder.drain(cycle, |event| {
            self.log.iter_mut().for_each(|log| log.push(event));
            self.timeline.iter_mut().for_each(|timeline| timeline.push(event));
        });
        if let Some((log, snapshots)) = self.log.as_ref().zip(self.snapshots.as_mut()) {
            snapshots.window.end = snapshots.window.end.min(log.window.end);
            if self.timeline.is_none() {
                recorder.window.end = log.window.end;
            }
        }
    }
}
