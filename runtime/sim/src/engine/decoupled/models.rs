//! Runs the models of all partitions side by side.
//!
//! The timing models meet after each phase of a cycle. The functional models meet every few thousand visits, when what each has sent
//! across a border is copied to the [mirrors](Mirror) of its rings.

use std::ops::{ControlFlow, Range};
use std::sync::atomic::{AtomicBool, Ordering};

use super::functional::Functional;
use super::timing::{Timing, trade_full, trade_sent};
use super::trees::{Mirror, Trees};
use crate::engine::partition::Partition;
use crate::engine::scheduler::ActorSet;
use crate::engine::time::{NEVER, Tick};
use crate::workers::Pool;

/// The visits that a functional model makes before it meets the others.
const VISITS: usize = 768;
/// So many runnable cores, or blocks that are awake, take as long as handing them to another thread.
const CORES_WORTH_SHARING: usize = 16;
const BLOCKS_WORTH_SHARING: usize = 3;

/// One partition while it is decoupled.
pub struct Model {
    pub functional: Functional,
    pub timing: Timing,
}

/// A partition with its model.
pub struct Part<'a> {
    pub number: usize,
    pub partition: &'a mut Partition,
    pub model: &'a mut Model,
}

impl<'a> Part<'a> {
    pub fn all(partitions: &'a mut [Partition], models: &'a mut [Model]) -> Vec<Part<'a>> {
        let pairs = partitions.iter_mut().zip(models).enumerate();
        pairs.map(|(number, (partition, model))| Part { number, partition, model }).collect()
    }

    /// How many cores can go on, or could once they had been given the time.
    fn runnable(&self) -> usize {
        self.model.functional.runnable() + self.model.timing.caught_up.len()
    }

    fn blocks(&self) -> usize {
        self.model.timing.outcome.blocks as usize
    }

    /// Lets cores go on at the start of `tick`, for up to `visits`. Says whether the simulation can stay decoupled.
    fn supply(&mut self, tick: Tick, visits: usize) -> bool {
        let Part { partition, model: Model { functional, timing }, .. } = self;
        while let Some(pe) = timing.caught_up.pop() {
            if !functional.synchronize(partition, timing, pe, tick) {
                return false;
            }
        }
        functional.run(partition, timing, visits);
        if functional.runnable() == 0 {
            timing.load(&mut functional.tapes);
        }
        true
    }

    /// Ends the cycle `tick`, and gives the cores that have finished a step their next.
    fn commit(&mut self, tick: Tick) {
        let Part { partition, model: Model { functional, timing }, .. } = self;
        timing.commit();
        timing.noted.drain(..).for_each(|pe| functional.record_note(partition, pe, tick));
        timing.load(&mut functional.tapes);
    }
}

/// Lets every two neighbours `trade`.
#[inline(always)]
fn at_borders(parts: &mut [Part<'_>], trade: impl Fn(&mut Timing, &mut Timing)) {
    for upper in 1..parts.len() {
        let (below, above) = parts.split_at_mut(upper);
        trade(&mut below[upper - 1].model.timing, &mut above[0].model.timing);
    }
}

fn update_mirrors(parts: &mut [Part<'_>], mirrors: &[Mirror]) {
    for &Mirror { source, copy } in mirrors {
        let ends = parts.get_disjoint_mut([source.0, copy.0]);
        let [from, to] = ends.expect("a mirror is in another partition");
        to.model.functional.import(copy.1, &from.model.functional.rings, source.1);
    }
}

/// The whole layout while it is decoupled.
pub struct Models {
    pub models: Vec<Model>,
    pub trees: Trees,
    /// When the functional models must run again.
    round_end: Tick,
    /// The hops by which the timing models have fallen behind what the general engine would have done.
    deficit: u64,
    /// How many they have gained in all.
    pub gain: u64,
}

impl Models {
    pub fn new(mut models: Vec<Model>, partitions: &mut [Partition], trees: Trees, start: Tick) -> Models {
        let mut parts = Part::all(partitions, &mut models);
        update_mirrors(&mut parts, &trees.mirrors);
        at_borders(&mut parts, trade_full);
        Models { models, trees, round_end: start, deficit: 0, gain: 0 }
    }

    /// Runs some `ticks`, or breaks at the one from which the general engine must go on.
    pub fn run(
        &mut self,
        pool: &Pool,
        partitions: &mut [Partition],
        ticks: Range<Tick>,
        patience: u64,
        block_cost: u64,
    ) -> ControlFlow<Tick> {
        partitions.iter_mut().for_each(|partition| partition.net.scheduler.open(ticks.end));
        let (parts, mut scheduler_due) = (&mut Part::all(partitions, &mut self.models), ticks.start);
        for tick in ticks {
            if tick >= self.round_end {
                self.round_end = tick + parts[0].model.functional.lead;
                parts.iter_mut().for_each(|part| part.model.functional.extend());
            }
            if self.deficit > patience {
                return ControlFlow::Break(tick);
            }
            while parts.iter().any(|part| part.runnable() > 0) {
                scheduler_due = tick;
                supply(pool, parts, &self.trees.mirrors, tick)?;
            }
            if scheduler_due <= tick {
                scheduler_due = run_silent_cores(parts, tick)?;
            }
            pool.each_by_size(parts, Part::blocks, BLOCKS_WORTH_SHARING, |part| part.model.timing.decide());
            if !parts.iter().any(|part| part.model.timing.outcome.is_active) {
                return ControlFlow::Break(tick);
            }
            at_borders(parts, trade_sent);
            pool.each_by_size(parts, Part::blocks, BLOCKS_WORTH_SHARING, |part| part.commit(tick));
            at_borders(parts, trade_full);
            let (mut hops, mut cost) = (0, 0);
            for Part { partition, model, .. } in parts.iter_mut() {
                let outcome = model.timing.outcome;
                (hops, cost) = (hops + outcome.hops, cost + block_cost * outcome.blocks);
                partition.log.hops += outcome.hops;
                partition.log.work += block_cost * outcome.blocks + outcome.hops;
            }
            self.deficit = (self.deficit + cost).saturating_sub(hops);
            self.gain += hops.saturating_sub(cost);
        }
        ControlFlow::Continue(())
    }
}

/// Runs the functional models until they must meet.
fn supply(pool: &Pool, parts: &mut [Part<'_>], mirrors: &[Mirror], tick: Tick) -> ControlFlow<Tick> {
    let (visits, must_couple) =
        (if mirrors.is_empty() { usize::MAX } else { VISITS }, AtomicBool::new(false));
    pool.each_by_size(parts, Part::runnable, CORES_WORTH_SHARING, |part| {
        if part.runnable() > 0 && !part.supply(tick, visits) {
            must_couple.store(true, Ordering::Relaxed);
        }
    });
    update_mirrors(parts, mirrors);
    if must_couple.into_inner() { ControlFlow::Break(tick) } else { ControlFlow::Continue(()) }
}

/// Runs the cores that are left to the schedulers, and returns when one next acts or a route changes. Breaks if that is in `tick`.
fn run_silent_cores(parts: &mut [Part<'_>], tick: Tick) -> ControlFlow<Tick, Tick> {
    let mut due = NEVER;
    for Part { partition, .. } in parts {
        partition.net.scheduler.advance(tick);
        partition.round();
        if partition.rewrites.due() <= tick {
            return ControlFlow::Break(tick);
        }
        due = due.min(partition.net.scheduler.outlook().0).min(partition.rewrites.due());
    }
    ControlFlow::Continue(due)
}
