//! What the functional model tells the timing model about one core.
//!
//! Times here are on the core's *untimed* clock, which stands still while it waits for a queue.

use super::timing::FifoIndex;
use crate::engine::prefetch::prefetch;
use crate::engine::time::Tick;

/// Some cycles of work, and then wavelets through one queue or from one to another.
#[derive(Clone, Copy, Debug, Default, bytemuck::Pod, bytemuck::Zeroable)]
#[repr(C)]
pub struct Step {
    pub work: u8,
    pub wavelets: u8,
    /// The cycles that each wavelet takes.
    pub cycles: u8,
    /// The cycles that are lost if the wavelet has to be waited for.
    pub late: u8,
    pub input: FifoIndex,
    pub output: FifoIndex,
    /// 1 if its one wavelet gives rise to a warning, and else 0.
    pub notes: u16,
}

impl Step {
    #[inline(always)]
    fn duration(self) -> Tick {
        Tick::from(self.work) + Tick::from(self.wavelets) * Tick::from(self.cycles)
    }

    /// It as one word, which the host's compiler would otherwise move byte by byte.
    #[inline(always)]
    pub fn packed(self) -> PackedStep {
        PackedStep(bytemuck::cast(self))
    }
}

#[derive(Clone, Copy)]
pub struct PackedStep(u64);

impl PackedStep {
    /// This step with the fields that are set in `other`, and are 0 here.
    #[inline(always)]
    #[must_use]
    pub fn with(self, other: Step) -> PackedStep {
        PackedStep(self.0 | other.packed().0)
    }

    #[inline(always)]
    fn unpacked(self) -> Step {
        bytemuck::cast(self.0)
    }
}

#[derive(Clone, Default)]
pub struct Tape {
    steps: Vec<PackedStep>,
    /// How many of them the timing model has loaded.
    loaded: u16,
    /// Whether the core cannot go on until the timing model has caught up.
    pub needs_time: bool,
    /// When the last step ends.
    end: Tick,
}

impl Tape {
    /// Starts again at `tick`.
    pub fn reset(&mut self, tick: Tick) {
        self.steps.clear();
        (self.loaded, self.needs_time, self.end) = (0, false, tick);
    }

    /// Adds a transfer that starts at `tick`, with the work before it.
    #[inline(always)]
    pub fn push(&mut self, tick: Tick, step: PackedStep) {
        if tick - self.end > u8::MAX.into() {
            self.push_work(tick);
        }
        self.steps.push(step.with(Step { work: (tick - self.end) as u8, ..Step::default() }));
        self.end = tick + step.unpacked().duration();
    }

    /// Adds steps of work alone until one more can reach `tick`.
    #[cold]
    fn push_work(&mut self, tick: Tick) {
        while tick - self.end > u8::MAX.into() {
            self.steps.push(Step { work: u8::MAX, ..Step::default() }.packed());
            self.end += Tick::from(u8::MAX);
        }
    }

    /// Adds the work up to `tick`.
    #[inline]
    pub fn flush(&mut self, tick: Tick) {
        if tick > self.end {
            self.push(tick, Step::default().packed());
        }
    }

    #[inline(always)]
    pub fn load(&mut self) -> Option<Step> {
        let step = *self.steps.get(usize::from(self.loaded))?;
        self.loaded += 1;
        prefetch(self.steps.as_ptr(), usize::from(self.loaded) + 6);
        Some(step.unpacked())
    }

    #[inline(always)]
    pub fn prefetch_next(&self) {
        prefetch(self.steps.as_ptr(), self.loaded.into());
    }

    #[inline(always)]
    pub fn prefetch(&self) {
        prefetch(self.steps.as_ptr(), self.steps.len() + 4);
    }

    /// Drops the steps that were loaded, and returns when the last of them ends.
    #[inline]
    pub fn compact(&mut self) -> Tick {
        self.steps.drain(..usize::from(std::mem::take(&mut self.loaded)));
        self.end - self.steps.iter().map(|step| step.unpacked().duration()).sum::<Tick>()
    }
}
