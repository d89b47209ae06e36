//! Decoupled simulation: values are computed ahead, and time follows for 512 PEs at once.
//!
//! While every core runs one thread and no route changes, what a core computes does not depend on when its wavelets
//! arrive. The simulation then splits in two:
//!
//! - The [`functional`] model runs each core some way ahead, as if no transfer had to wait. A value is written once,
//!   to its sender's [ring](rings), and read there by every receiver. The core's transfers go on a [`tape`].
//! - The [`timing`] model plays the tapes through the queues and routers. It carries no values, so its state is a few
//!   bits for each buffer, and one vector instruction steps those of 512 PEs.
//!
//! Each partition has both [models] for its own rows.
//!
//! An instruction that needs the true time waits for the timing model. If it could change a route or start a thread,
//! the cores are rolled back to that cycle, and the state is [converted](convert) back for the general engine.

mod convert;
mod forest;
mod functional;
mod models;
mod node;
mod rings;
mod sweep;
mod tape;
mod timing;
mod trees;
mod undo;
mod wires;

pub use functional::Untimed;
use models::Models;
pub use tape::{PackedStep, Step};
pub use undo::Checkpoint;

use super::partition::Partition;
use super::planes::SLOTS;
use super::time::{NEVER, Tick};
use crate::options::FastPath;
use crate::workers::Workers;

/// The cycles that the functional model runs ahead. More would save visits to cores, but needs larger rings and tapes.
const LEAD: Tick = 288;
/// That pays if a kernel has more than [`FEW_WORDS`], since a round then starts with more of them out of the host's cache,
/// and the layout has at most [`MANY_PES`].
const LONG_LEAD: Tick = 630;
const FEW_WORDS: usize = 2048;
const MANY_PES: u64 = 1 << 16;
/// The shortest window, which bounds how late a chance to decouple is noticed.
const SHORTEST_WINDOW: Tick = 32;
/// The same while no wavelet moves, and so the end of a window costs more than a late chance would.
const SHORTEST_IDLE_WINDOW: Tick = 96;
/// A cycle of one block of the timing model takes about as long as this many hops of the general engine.
const HOPS_PER_BLOCK: u64 = 8;
/// Converting one PE both ways takes about as long as this many.
const HOPS_PER_CONVERSION: u64 = 100;

/// A stepped hop takes about as long as this many self-timed ones.
const SELF_TIMED_HOPS: u64 = 3;

/// Whether a simulation is decoupled, and when it next should be.
pub struct Decoupling {
    models: Option<Box<Models>>,
    setting: FastPath,
    /// The PEs of the layout.
    area: u64,
    /// The hops of the general engine that take as long as a cycle of one block, and as converting both ways.
    block_cost: u64,
    conversion_cost: u64,
    /// The cycle in which the general engine last took over.
    coupled_since: u64,
    /// The cycle and the hops at the start of the last window.
    last_window: (u64, u64),
    /// The cores' irregular instructions until then.
    irregular: u64,
    /// Whether there was such a window, and it had no hop.
    is_idle: bool,
    /// No attempt is made before the routers have made this many hops. Each that does not pay doubles the wait, and a
    /// fork or a control wavelet starts a short one.
    next_attempt: u64,
    failures: u32,
}

impl Decoupling {
    pub fn new(partitions: &[Partition], setting: FastPath) -> Decoupling {
        let is_stepped = |partition: &Partition| {
            let plain = partition.net.channels.values().filter(|channel| channel.is_plain()).count();
            2 * plain < partition.net.channels.len()
        };
        let has_rows = |partition: &Partition| partition.band.columns == partitions[0].band.columns;
        let setting = if partitions.iter().all(|partition| is_stepped(partition) && has_rows(partition)) {
            setting
        } else {
            FastPath::Never
        };
        let area = partitions[0].topology.program.bounds.area() as u64;
        let pace = if partitions.iter().all(|it| it.fabric.is_self_timed()) { SELF_TIMED_HOPS } else { 1 };
        Decoupling {
            block_cost: pace * HOPS_PER_BLOCK,
            conversion_cost: pace * HOPS_PER_CONVERSION * area,
            models: None,
            setting,
            area,
            coupled_since: 0,
            last_window: (0, 0),
            irregular: 0,
            is_idle: false,
            next_attempt: 0,
            failures: 0,
        }
    }

    pub fn is_decoupled(&self) -> bool {
        self.models.is_some()
    }

    /// Starts again from an earlier `cycle`, to which the partitions have returned.
    pub fn rewind(&mut self, partitions: &[Partition], cycle: u64) {
        (self.models, self.coupled_since) = (None, cycle);
        (self.last_window, self.next_attempt) = ((cycle, hops(partitions)), 0);
    }

    /// The longest that the window from `cycle` should be, since only its end is a chance to decouple. One is
    /// likeliest soon after routes have changed.
    pub fn window(&self, partitions: &[Partition], cycle: u64) -> Tick {
        let since = partitions.iter().map(|it| it.rewrites.latest_cycle).fold(self.coupled_since, u64::max);
        let age = (cycle.saturating_sub(since) / 8).min(NEVER.into()) as Tick;
        match self.setting {
            FastPath::Auto if self.is_idle => age.max(SHORTEST_IDLE_WINDOW),
            FastPath::Auto => age.max(SHORTEST_WINDOW),
            FastPath::Always(lead) => age.max(lead.into()).max(1),
            FastPath::Never => NEVER,
        }
    }

    /// Runs decoupled from `start`, between two windows, if that is possible and should pay. Returns the tick from which
    /// the general engine must go on, or nothing if `limit` was reached.
    pub fn run(
        &mut self,
        workers: &Workers,
        partitions: &mut [Partition],
        start: Tick,
        limit: Tick,
    ) -> Option<Tick> {
        if self.models.is_none() && start < limit {
            self.attempt(workers, partitions, start, limit);
        }
        let patience = if self.setting == FastPath::Auto { self.conversion_cost } else { u64::MAX };
        let Some(models) = &mut self.models else { return Some(start) };
        let tick = workers
            .session(|pool| models.run(pool, partitions, start..limit, patience, self.block_cost))
            .break_value()?;
        self.couple(workers, partitions, tick);
        Some(tick)
    }

    fn attempt(&mut self, workers: &Workers, partitions: &mut [Partition], start: Tick, limit: Tick) {
        let now = (partitions[0].log.cycle(start), hops(partitions));
        let (cycle, hops) = std::mem::replace(&mut self.last_window, now);
        self.is_idle = now.0 > cycle && now.1 == hops;
        let irregular = partitions.iter().map(|partition| partition.log.irregular).sum();
        if std::mem::replace(&mut self.irregular, irregular) != irregular {
            self.next_attempt = self.next_attempt.max(now.1 + self.conversion_cost / 4);
        }
        let lead = match self.setting {
            FastPath::Auto => {
                let cost = self.block_cost * self.area.div_ceil(SLOTS as u64) * now.0.saturating_sub(cycle);
                let is_steady = |partition: &Partition| partition.rewrites.latest_cycle < cycle;
                if now.1 < self.next_attempt || now.1 - hops <= 2 * cost || !partitions.iter().all(is_steady)
                {
                    return;
                }
                let has_large_kernel =
                    partitions[0].topology.program.images.values().any(|it| it.memory.len() > FEW_WORDS);
                if has_large_kernel && self.area <= MANY_PES { LONG_LEAD } else { LEAD }
            }
            FastPath::Always(lead) => lead.max(1).into(),
            FastPath::Never => return,
        };
        if convert::cores_allow(partitions, start, limit) {
            self.models =
                workers.session(|pool| convert::decouple(pool, partitions, start, lead)).map(Box::new);
            if self.models.is_none() {
                self.back_off(partitions);
            }
        }
    }

    fn back_off(&mut self, partitions: &[Partition]) {
        self.next_attempt = hops(partitions) + (self.conversion_cost << self.failures.min(16));
        self.failures += 1;
    }

    /// Hands the state at the start of `tick` to the general engine, and says whether it did not have it.
    pub fn couple(&mut self, workers: &Workers, partitions: &mut [Partition], tick: Tick) -> bool {
        let Some(models) = self.models.take() else { return false };
        if models.gain < self.conversion_cost {
            self.back_off(partitions);
        } else {
            self.failures = 0;
        }
        workers.session(|pool| convert::couple(pool, *models, partitions, tick));
        self.coupled_since = partitions[0].log.cycle(tick);
        self.last_window = (self.coupled_since, hops(partitions));
        true
    }
}

/// The hops that stepped routers have made.
fn hops(partitions: &[Partition]) -> u64 {
    partitions.iter().map(|partition| partition.log.hops).sum()
}
