//! Vector instructions.
//!
//! [`element`] defines them, one element at a time. Wherever the operands allow it, [`sweep`] (memory
//! only) and [`burst`] (with queues) do many elements at once, to the same effect.

mod burst;
mod element;
mod formula;
mod sweep;
mod window;

use formula::Formula;
use tungsten_compile::bytecode::{FifoId, Operand, Queue, Slot, Vector, WalkId};
use tungsten_ir::kernel::Until;
use window::{Position, Window};

use super::memory::read;
use super::{Cpu, Stall};
use crate::engine::time::Tick;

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
}

/// A vector instruction made ready to run.
pub struct Plan {
    formula: Formula,
    operands: [Access; OPERANDS],
    /// How many of `operands` there are.
    arity: usize,
    /// Innermost first.
    lengths: [Slot; Vector::MAX_LOOPS],
    depth: usize,
    endless: bool,
    until: Option<Until>,
    /// Whether one-word results travel in pairs.
    packs: bool,
    /// Whether any operand keeps its own place.
    has_cursors: bool,
    /// The elements of one group, and its cycles.
    group: u32,
    cycles: Tick,
    sweep: sweep::Kernel,
    /// The kernel for the queues named outright, and one for whatever streams turn out to be.
    burst: burst::Kernels,
}

fn innermost_first(slots: &[Slot]) -> [Slot; Vector::MAX_LOOPS] {
    std::array::from_fn(|index| slots.iter().rev().nth(index).copied().unwrap_or(Slot(0)))
}

impl Plan {
    pub fn new(vector: &Vector) -> Plan {
        let formula = Formula { op: vector.op, ty: vector.ty };
        let mut operands = [Access::Scalar(Slot(0)); OPERANDS];
        for (access, operand) in operands.iter_mut().zip([&vector.to].into_iter().chain(&vector.sources)) {
            *access = match *operand {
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
        let is_queue = |access: &Access| u8::from(matches!(access, Access::Queue(_) | Access::Stream(_)));
        let queues = operands.iter().rev().fold(0, |mask, access| mask << 1 | is_queue(access));
        Plan {
            formula,
            operands,
            arity: 1 + vector.sources.len(),
            lengths: innermost_first(&vector.lengths),
            depth: vector.lengths.len(),
            endless: vector.endless,
            until: vector.until,
            packs,
            has_cursors: any(|access| {
                matches!(access, Access::Fifo(_) | Access::Walk(_) | Access::Stream(_))
            }),
            group: vector.rate.elements.clamp(1, most).into(),
            cycles: vector.rate.cycles.max(1).into(),
            sweep: sweep::select(formula),
            burst: burst::Kernels::select(formula, queues),
        }
    }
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
enum Outcome {
    Done,
    /// The instruction's `until` holds.
    Ended,
}

impl Cpu<'_> {
    /// Runs the holder's vector instruction to its end, or until it stalls.
    #[inline(always)]
    pub(super) fn vector(&mut self, plan: &Plan) -> Result<(), Stall> {
        let total = elements(self.memory.bytes, &plan.lengths[..plan.depth]);
        let mut done = self.thread().done;
        let result = self.vector_from(plan, &mut done, total);
        // The last group takes its cycles even if it is not full.
        if result.is_ok() && plan.group > 1 && !done.is_multiple_of(plan.group) {
            self.core.clock += plan.cycles;
        }
        self.thread().done = if result.is_ok() { 0 } else { done };
        result
    }

    #[inline(always)]
    fn vector_from(&mut self, plan: &Plan, done: &mut u32, total: u32) -> Result<(), Stall> {
        let stop = self.stop();
        while plan.endless || *done < total {
            if self.core.clock >= stop {
                return Err(Stall::Yield);
            }
            let position = Position::new(plan, self.memory.bytes, *done);
            let mut windows = [Window::NONE; OPERANDS];
            let mut queues = 0;
            for (index, window) in windows.iter_mut().enumerate().take(plan.arity) {
                *window = self.window(plan, index, &position)?;
                queues |= u8::from(window.queue().is_some()) << index;
            }
            let mut count = match queues {
                0 => self.sweep(plan, &windows, &position, stop),
                _ if self.log.is_traced() => 0,
                _ => self.burst(plan, &windows, &position, queues, stop),
            };
            if count == 0 {
                if let Outcome::Ended = self.element(plan, &windows, *done, total)? {
                    break;
                }
                count = 1;
            }
            if plan.has_cursors {
                windows
                    .iter()
                    .enumerate()
                    .for_each(|(index, window)| self.advance(window, index == 0, count));
            }
            self.log.work += 1 + u64::from(count / 8);
            *done += count;
            if plan.endless {
                *done %= plan.group;
            }
        }
        Ok(())
    }
}
