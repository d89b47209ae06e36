//! Rare instructions, which each lane runs on the scalar interpreter: prints, faults, registers and the like.

use std::ops::Range;

use crate::engine::core::read_slots;
use fearless_simd::Simd;
use tungsten_compile::arithmetic::Rounding;
use tungsten_compile::bytecode::ThreadId;
use tungsten_compile::bytecode::{Op, Operand, Slot};
use tungsten_compile::image::Image;
use tungsten_compile::program::{ImageId, Program};
use tungsten_ir::Table;

use super::cost::Cost;
use super::group::Cohort;
use super::memory::{read_lane, write_lane};
use super::row::{Aligned, Mask};
use super::visit::{Issuer, Visit};
use crate::engine::core::{Code, Core, CoreId, Cpu, IssueUnit, REACH, Shared, Thread};
use crate::engine::fabric::Rewrites;
use crate::engine::log::Log;
use crate::engine::net::Net;

/// The scalar engine's side of a partition.
pub struct Scalars<'a> {
    pub program: &'a Program,
    pub codes: &'a Table<ImageId, Code>,
    pub cores: &'a mut Table<CoreId, Core>,
    pub threads: &'a mut [Thread],
    pub net: &'a mut Net,
    pub log: &'a mut Log,
    pub rewrites: &'a mut Rewrites,
    /// Holds as much of one lane's memory as its instruction may touch.
    pub spare: &'a mut Vec<u8>,
}

/// Every word that an address can name.
const ALL: Range<i64> = 0..1 << 16;
/// A memory of this many rows is copied whole, which is faster than finding what is touched.
const FEW_ROWS: usize = 48;
/// The most words of a value.
const WIDEST: i64 = 4;

/// Adds the words that `op` may reach through addresses, which `word` reads, and says whether that can be told. They may lie
/// beyond memory, and have not been wrapped.
fn addressed(image: &Image, op: Op, word: impl Fn(Slot) -> u16, spans: &mut Vec<Range<i64>>) -> bool {
    match op {
        Op::Load { element, words, .. } | Op::Store { element, words, .. } => {
            let first =
                i64::from(word(element.base).wrapping_add(word(element.index).wrapping_mul(element.stride)));
            spans.push(first..first + i64::from(words));
            true
        }
        Op::Vector(id) => {
            let (vector, signed) = (&image.vectors[id], |slot: Slot| i64::from(word(slot) as i16));
            let operands = vector.sources.iter().chain([&vector.to]);
            let addresses = operands.clone().flat_map(|operand| match operand {
                Operand::Memory { base, strides } => Some(strides.iter().chain([base])),
                _ => None,
            });
            let mut shape = addresses.flatten().chain(&vector.lengths);
            let are_placed = { operands }.all(|operand| {
                let (first, strides) = match operand {
                    Operand::Memory { base, strides } => (word(*base).into(), strides.as_slice()),
                    Operand::Scalar(slot) => (slot.0.into(), &[][..]),
                    _ => return false,
                };
                let reaches = vector
                    .lengths
                    .iter()
                    .zip(strides)
                    .map(|(&len, &stride)| (signed(len) - 1).max(0) * signed(stride));
                spans.push(reaches.fold(first..first + WIDEST, |span, reach| {
                    span.start + reach.min(0)..span.end + reach.max(0)
                }));
                true
            });
            // It could go anywhere once it has written over its own shape.
            are_placed && spans.last().is_some_and(|to| !shape.any(|slot| to.contains(&slot.0.into())))
        }
        _ => true,
    }
}

impl<S: Simd> Visit<'_, '_, S> {
    /// Runs the cohort's next instruction, which waits for nothing, and leaves each lane where that takes it.
    #[cold]
    pub(super) fn one_by_one(&mut self, issuer: Issuer, Cohort { pc, laps, lanes }: Cohort) {
        let mut stops = Aligned::default();
        self.stop(issuer).store(&mut stops.0);
        self.effort.add(Cost::INSTRUCTION, 1, lanes);
        let Scalars { program, codes, cores, threads, net, log, rewrites, spare } = self.scalars;
        spare.resize(REACH, 0);
        let op = self.code.steps[pc].op;
        let named = read_slots(self.image, op).into_iter().chain(self.image.destination(op));
        let mut spans: Vec<_> =
            named.map(|(slot, words)| i64::from(slot.0)..i64::from(slot.0) + i64::from(words)).collect();
        let named = spans.len();
        for lane in lanes.iter() {
            let (core, alone) = (&mut cores[self.group.core(lane)], Mask::one(lane));
            let (unit, state) =
                (&mut self.group.units[issuer.unit as usize], &mut self.group.threads[issuer.thread]);
            let (holder, number) = (ThreadId(issuer.thread as u8), core.threads as usize + issuer.thread);
            core.unit =
                IssueUnit { clock: unit.clock.0[lane], turn_end: 0, holder, contending: 1 << holder.0 };
            (core.laps, threads[number]) = (laps, Thread { done: state.done.0[lane], ..Thread::at(pc) });
            spans.truncate(named);
            let len = self.memory.rows.len();
            // A fault shows a wide index whole, from a slot that the instruction does not name.
            let is_known = len > FEW_ROWS
                && !codes[core.image].whole_indices.contains_key(&pc)
                && addressed(self.image, op, |slot| self.memory.word(slot.0.into(), lane), &mut spans);
            if !is_known || spans.iter().any(|span| span.start < 0 || span.end > ALL.end) {
                spans.push(ALL);
            }
            let row = |word: i64| (word.max(0) as usize / 2).min(len);
            let first = if spans.last() == Some(&ALL) { spans.len() - 1 } else { 0 };
            let touched = spans[first..].iter().map(|span| row(span.start)..row(span.end + 1));
            for rows in touched.clone() {
                self.effort.add(Cost::COPY, rows.len().div_ceil(16) as u64, Mask::NONE);
                read_lane(&self.memory.rows[rows.clone()], lane, &mut spare[4 * rows.start..]);
            }
            Cpu::new(core, threads, spare, Shared { program, codes, net, log, rewrites })
                .execute_one(stops.0[lane]);
            for rows in touched {
                write_lane(&mut self.memory.rows[rows.clone()], lane, &spare[4 * rows.start..]);
            }

            let Thread { pc, done, .. } = threads[number];
            (unit.clock.0[lane], state.done.0[lane]) = (core.unit.clock, done);
            state.begun = if done > 0 { state.begun | alone } else { state.begun - alone };
            match issuer.thread {
                0 => self.group.park(Cohort { pc, laps: core.laps, lanes: alone }),
                _ => self.group.arms_at[pc] |= alone,
            }
            if core.unit.contending == 0 {
                self.group.halted[issuer.unit as usize] |= alone;
            }
            self.must_leave |= core.unit.contending == 0 || core.rounding != Rounding::default();
        }
    }
}
