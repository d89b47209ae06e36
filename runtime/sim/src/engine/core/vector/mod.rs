//! Vector instructions.
//!
//! [`element`] defines them, one element at a time. Wherever the operands allow it, [`burst`] does many at once to
//! the same effect: [`window`] finds where they lie, and [`compute`] their values.

mod burst;
mod compute;
pub mod dot;
mod element;
mod formula;
mod short;
mod untimed;
mod walk;
mod whole;
mod window;

pub use formula::Formula;
pub use short::{Attempt, SHORT, Short};
use tungsten_compile::bytecode::{FifoId, Operand, Queue, Slot, Vector, VectorOp, WalkId};
use tungsten_ir::kernel::Until;
pub use walk::WalkPlan;
use window::{Position, Strip};

use super::footprint::Constants;
use super::memory::read;
use super::{Cpu, Stall, Wait};
use crate::engine::time::Tick;
use crate::wavelet::Kind;

/// The destination, then up to three sources.
const OPERANDS: usize = 4;

/// An operand, without anything to chase.
#[derive(Clone, Copy, Debug)]
enum Access {
    Scalar(Slot),
    /// Its strides are innermost first.
    Memory {
        base: Slot,
        strides: [Slot; Vector::MAX_LOOPS],
    },
    Queue(Queue),
    Fifo(FifoId),
    Walk(WalkId),
    Stream(Slot),
    /// A source that is the same memory as the destination.
    Destination,
}

/// A vector instruction made ready to run.
pub struct Plan {
    /// Its first strip and its number of elements, if its loops and strides are known at load, and it has at most two.
    opening: Option<(Strip, u32)>,
    /// One bit for each operand that the opening strip cannot place.
    unplaced: u8,
    /// The cycles of that strip, if it never waits.
    duration: Tick,
    whole: Option<whole::Whole>,
    resumable: Option<whole::Whole>,
    pub formula: Formula,
    operands: [Access; OPERANDS],
    /// The words of each one's elements.
    words: [u8; OPERANDS],
    /// How many of `operands` there are.
    arity: usize,
    /// Innermost first.
    lengths: [Slot; Vector::MAX_LOOPS],
    depth: usize,
    endless: bool,
    until: Option<Until>,
    /// Whether one-word results travel in pairs.
    packs: bool,
    /// What a whole wavelet of its results holds.
    pub sends: Kind,
    /// One bit for each operand that keeps its own place.
    cursors: u8,
    /// The elements of one group, and its cycles.
    pub group: u32,
    pub cycles: Tick,
    uses_fifo: bool,
    /// Whether it moves values of two words as they are.
    copies_words: bool,
    compute: compute::Kernels,
    /// One bit for each operand that is a queue, or a stream that may be one; and the named queues' numbers.
    queues: u8,
    numbers: [Queue; OPERANDS],
    /// Whether its elements line up with whole wavelets, and cannot fault.
    pub bursts: bool,
    /// Whether instead each wavelet of its queues is two groups of one word, as when those are strided or summed. The wavelet must
    /// be ready for the first, and moves with the second.
    pub is_split: bool,
    pub may_divide_by_zero: bool,
}

fn innermost_first(slots: &[Slot]) -> [Slot; Vector::MAX_LOOPS] {
    std::array::from_fn(|index| slots.iter().rev().nth(index).copied().unwrap_or(Slot(0)))
}

impl Plan {
    pub fn new(vector: &Vector, constants: &Constants<'_>, addressable: u16) -> Plan {
        let formula = Formula { op: vector.op, ty: vector.ty };
        let mut operands = [Access::Scalar(Slot(0)); OPERANDS];
        for (index, operand) in [&vector.to].into_iter().chain(&vector.sources).enumerate() {
            operands[index] = match *operand {
                Operand::Memory { .. } if index > 0 && *operand == vector.to => Access::Destination,
                Operand::Scalar(slot) => Access::Scalar(slot),
                Operand::Memory { base, ref strides } => {
                    Access::Memory { base, strides: innermost_first(strides) }
                }
                Operand::Queue(queue) => Access::Queue(queue),
                Operand::Fifo(fifo) => Access::Fifo(fifo),
                Operand::Walk(walk) => Access::Walk(walk),
                Operand::Stream(slot) => Access::Stream(slot),
            };
        }
        let any = |test: fn(&Access) -> bool| operands.iter().any(test);
        let sends = matches!(operands[0], Access::Queue(_));
        let packs = sends && vector.ty.words() == 1 && !vector.endless && vector.until.is_none();
        // No queue moves more than one wavelet a cycle.
        let most = if !any(|access| matches!(access, Access::Queue(_) | Access::Stream(_))) {
            u8::MAX
        } else if formula.is_narrow() && (packs || !sends) {
            2
        } else {
            1
        };
        let each = |test: fn(&Access) -> bool| {
            operands.iter().rev().fold(0, |bits, it| bits << 1 | u8::from(test(it)))
        };
        let queues = each(|access| matches!(access, Access::Queue(_) | Access::Stream(_)));
        let group = vector.rate.elements.clamp(1, most).into();
        let lines_up = if formula.is_narrow() { group == 2 } else { formula.words(0) == formula.words(1) };
        let is_nonzero = |slot| constants.get(slot).is_some_and(|low| low != 0);
        let may_divide_by_zero = formula.divides_integers()
            && !matches!(operands[2], Access::Scalar(divisor) if is_nonzero(divisor));
        let has_halves = (queues <= 1 || formula.source().words() == 1) && (!sends || packs);
        let plan = Plan {
            opening: None,
            unplaced: 0,
            duration: 0,
            whole: None,
            resumable: None,
            formula,
            operands,
            words: std::array::from_fn(|index| formula.words(index) as u8),
            arity: 1 + vector.sources.len(),
            lengths: innermost_first(&vector.lengths),
            depth: vector.lengths.len(),
            endless: vector.endless,
            until: vector.until,
            packs,
            sends: if vector.ty.words() == 1 { Kind::Pair } else { Kind::of(vector.ty) },
            cursors: each(|access| matches!(access, Access::Fifo(_) | Access::Walk(_) | Access::Stream(_))),
            group,
            cycles: vector.rate.cycles.max(1).into(),
            uses_fifo: any(|access| matches!(access, Access::Fifo(_))),
            copies_words: vector.ty.bits() == 32 && vector.op == VectorOp::Move,
            compute: compute::select(formula),
            queues,
            numbers: operands.map(|access| if let Access::Queue(queue) = access { queue } else { Queue(0) }),
            bursts: lines_up && !may_divide_by_zero,
            is_split: queues != 0 && has_halves && group == 1 && !may_divide_by_zero,
            may_divide_by_zero,
        };
        let mut plan = plan.with_opening(constants, addressable);
        if let Some((strip, total)) = plan.opening {
            plan.duration = total.div_ceil(plan.group).saturating_mul(plan.cycles);
            plan.compute.open_with(formula, &strip);
        }
        plan.whole = whole::select(&plan);
        plan.resumable = whole::select_resumable(&plan);
        plan
    }

    /// 1 if a burst has two elements to a wavelet, and else 0.
    #[inline(always)]
    fn in_pairs(&self) -> u32 {
        (self.group - 1) | u32::from(self.is_split)
    }

    /// Whether it is known at load that it cannot fault.
    pub fn is_faultless(&self) -> bool {
        self.opening.is_some() && self.unplaced == 0 && !self.may_divide_by_zero
    }

    /// Whether the elements from `done` on are whole wavelets, with at most one source among the operands in `queues`.
    #[inline(always)]
    fn can_burst(&self, queues: u8, done: u32) -> bool {
        self.bursts && done & (self.group - 1) == 0 && has_one_source(queues)
    }

    /// The same for an instruction that [is split](Self::is_split).
    #[inline(always)]
    fn can_burst_split(&self, queues: u8, done: u32) -> bool {
        self.is_split && done.is_multiple_of(2) && has_one_source(queues)
    }
}

#[inline(always)]
fn has_one_source(queues: u8) -> bool {
    let sources = queues & !1;
    sources & sources.wrapping_sub(1) == 0
}

#[inline(always)]
fn length(bytes: &[u8], slot: Slot) -> u32 {
    (read(bytes, slot.0.into(), 1) as i16).max(0) as u32
}

/// How many elements the loops whose lengths are in `slots` make.
#[inline(always)]
pub fn elements(bytes: &[u8], slots: &[Slot]) -> u32 {
    slots.iter().fold(1, |total, &slot| total.saturating_mul(length(bytes, slot)))
}

/// What became of one element.
pub enum Outcome {
    Done,
    /// The instruction's `until` holds.
    Ended,
}

/// How elements meet the queues.
pub trait Issue {
    /// Runs elements of a strip for as long as that needs no decision. Returns how many, and what the next must wait
    /// for if that is plain to see.
    fn run_strip(
        &mut self,
        cpu: &mut Cpu<'_>,
        plan: &Plan,
        strip: &mut Strip,
        done: u32,
        stop: Tick,
    ) -> (u32, Option<Wait>);

    /// Runs the next element of `total`, or stalls before it has any effect.
    fn run_element(
        &mut self,
        cpu: &mut Cpu<'_>,
        plan: &Plan,
        position: &Position,
        total: u32,
        stop: Tick,
    ) -> Result<Outcome, Stall>;
}

/// Through channels, on the true clock.
pub struct Timed;

impl Issue for Timed {
    #[inline(always)]
    fn run_strip(
        &mut self,
        cpu: &mut Cpu<'_>,
        plan: &Plan,
        strip: &mut Strip,
        done: u32,
        stop: Tick,
    ) -> (u32, Option<Wait>) {
        let (count, wait) = if strip.queues != 0 {
            cpu.burst(plan, strip, done, stop)
        } else if cpu.fit(plan, strip, done, stop) {
            plan.compute(strip, &mut cpu.memory, &mut []);
            (cpu.spend(plan, strip, done), None)
        } else {
            (0, None)
        };
        cpu.log.work += 1 + u64::from(count / 8);
        (count, wait)
    }

    #[inline(always)]
    fn run_element(
        &mut self,
        cpu: &mut Cpu<'_>,
        plan: &Plan,
        position: &Position,
        total: u32,
        _: Tick,
    ) -> Result<Outcome, Stall> {
        cpu.log.work += 1;
        cpu.element(plan, position, total)
    }
}

impl Cpu<'_> {
    /// Runs the holder's vector instruction to its end, or until it stalls. No element starts at or after `stop`.
    #[inline(never)]
    pub(super) fn vector(&mut self, issue: &mut impl Issue, plan: &Plan, stop: Tick) -> Result<(), Stall> {
        let mut done = self.thread().done;
        let result = self.vector_from(issue, plan, &mut done, stop);
        // The last group takes its cycles even if it is not full.
        if result.is_ok() && plan.group > 1 && !done.is_multiple_of(plan.group) {
            self.core.unit.clock += plan.cycles;
        }
        self.thread().done = if result.is_ok() { 0 } else { done };
        result
    }

    /// The same on the true clock, if the run is not traced.
    #[inline(always)]
    pub(super) fn timed_vector(&mut self, plan: &Plan, stop: Tick) -> Result<(), Stall> {
        match (plan.whole, &plan.opening) {
            (Some(whole), Some((strip, _))) if self.thread().done == 0 => whole(self, plan, strip, stop),
            (_, Some((strip, _))) if let Some(resume) = plan.resumable => resume(self, plan, strip, stop),
            _ => self.vector(&mut Timed, plan, stop),
        }
    }

    #[inline(always)]
    fn vector_from(
        &mut self,
        issue: &mut impl Issue,
        plan: &Plan,
        done: &mut u32,
        stop: Tick,
    ) -> Result<(), Stall> {
        let is_in_opening = |(strip, _): &&(Strip, u32)| *done == 0 || strip.rows == 1 && plan.unplaced == 0;
        let Some((opening, total)) = plan.opening.as_ref().filter(is_in_opening) else {
            return self.vector_by_strips(issue, plan, done, stop);
        };
        let mut strip = *opening;
        if *done > 0 {
            strip.skip(*done);
        }
        if plan.unplaced == 0 || self.place_opening(plan, &mut strip) {
            let (count, wait) = self.run_strip(issue, plan, &mut strip, *done, stop);
            *done += count;
            if *done == *total {
                return Ok(());
            } else if let Some(wait) = wait {
                return Err(Stall::Wait(wait));
            }
        }
        self.vector_by_strips(issue, plan, done, stop)
    }

    #[inline(always)]
    fn run_strip(
        &mut self,
        issue: &mut impl Issue,
        plan: &Plan,
        strip: &mut Strip,
        done: u32,
        stop: Tick,
    ) -> (u32, Option<Wait>) {
        let (count, wait) = issue.run_strip(self, plan, strip, done, stop);
        if plan.cursors != 0 && count > 0 {
            self.advance(plan, count);
        }
        (count, wait)
    }

    #[inline(never)]
    fn vector_by_strips(
        &mut self,
        issue: &mut impl Issue,
        plan: &Plan,
        done: &mut u32,
        stop: Tick,
    ) -> Result<(), Stall> {
        let total = match plan.depth {
            0 if plan.endless => u32::MAX,
            1 => length(self.memory.bytes, plan.lengths[0]),
            depth => elements(self.memory.bytes, &plan.lengths[..depth]),
        };
        while *done < total {
            if self.core.unit.clock >= stop {
                return Err(Stall::Yield);
            }
            let mut strip = Strip::new(plan);
            let position = Position::new(plan, self.memory.bytes, *done, total);
            let (mut count, mut wait) = (0, None);
            if self.survey(plan, &position, &mut strip) {
                (count, wait) = self.run_strip(issue, plan, &mut strip, *done, stop);
            }
            if count == 0 && wait.is_none() {
                if let Outcome::Ended = issue.run_element(self, plan, &position, total, stop)? {
                    break;
                }
                count = 1;
                if plan.cursors != 0 {
                    self.advance(plan, count);
                }
            }
            *done += count;
            if plan.endless {
                *done %= plan.group;
            }
            if let Some(wait) = wait {
                return Err(Stall::Wait(wait));
            }
        }
        Ok(())
    }
}
