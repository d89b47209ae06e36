//! The commonest transfers, timed in one step: one or two loops that send, receive or relay a wavelet a cycle,
//! and perhaps combine it with an array on the way.
//!
//! No channel takes in or gives up more than a wavelet a cycle, so its stamps rise at least as fast as
//! such a loop runs. If the last wavelet of a run is in time, all of them are.

use multiversion::multiversion;
use tungsten_compile::arithmetic;
use tungsten_compile::bytecode::{Queue, Slot, Vector, VectorOp};
use tungsten_ir::kernel::BinaryOp::{self, *};
use tungsten_ir::kernel::Scalar::{self, *};

use super::{Access, Plan, length};
use crate::engine::core::code::specialize;
use crate::engine::core::memory::{read, write};
use crate::engine::core::{Cpu, Wait};
use crate::engine::end::End;
use crate::engine::prefetch::prefetch;
use crate::wavelet::Kind;

/// Combines each element of the second slice into the first.
type Fold = fn(&mut [u8], &[u8]);

/// A vector instruction of this shape.
pub struct Conduit {
    run: fn(&mut Cpu<'_>, &Conduit) -> Flow,
    input: Queue,
    output: Queue,
    /// The slots of the loop's length, and of that of a loop around it.
    length: Slot,
    rows: Option<Slot>,
    /// The slots of the array's address and strides, innermost first.
    array: Option<(Slot, [Slot; Vector::MAX_LOOPS])>,
    fold: Option<Fold>,
    /// 1 if two elements share a wavelet, else 0.
    in_pairs: u32,
    accepts: u8,
    sends: Kind,
}

/// How far a conduit got.
pub enum Flow {
    Finished,
    /// It has finished a row, and may be able to go on.
    Turned,
    Waits(Wait),
    /// What comes next needs the general machinery.
    Unusual,
}

impl Conduit {
    pub fn of(plan: &Plan) -> Option<Conduit> {
        let formula = plan.formula.canonical();
        if !matches!(plan.depth, 1 | 2) || plan.cycles != 1 || plan.until.is_some() || !plan.bursts {
            return None;
        }
        let fold = match formula.op {
            VectorOp::Move if matches!(formula.ty, Xp | U32) => None,
            VectorOp::Binary(op) => Some(fold(op, formula.ty)?),
            _ => return None,
        };
        let commutes = !matches!(formula.op, VectorOp::Binary(Subtract | Min | Max));
        let (mut conduit, mut operands) = (
            Conduit {
                run: |cpu, conduit| cpu.conduct::<true, true>(conduit),
                input: Queue(0),
                output: plan.numbers[0],
                length: plan.lengths[0],
                rows: (plan.depth == 2).then_some(plan.lengths[1]),
                array: None,
                fold,
                in_pairs: plan.group - 1,
                accepts: if plan.group == 2 { Kind::PAIRS } else { Kind::WORDS },
                sends: plan.sends,
            },
            plan.operands,
        );
        if commutes
            && fold.is_some()
            && matches!(operands[1..3], [_, Access::Destination] | [Access::Memory { .. }, _])
        {
            operands.swap(1, 2);
        }
        match operands[..plan.arity] {
            [Access::Queue(_), Access::Memory { base, strides }] => {
                conduit.array = Some((base, strides));
                conduit.run = |cpu, conduit| cpu.conduct::<false, true>(conduit);
            }
            [Access::Memory { base, strides }, Access::Queue(input)]
            | [Access::Memory { base, strides }, Access::Destination, Access::Queue(input)] => {
                (conduit.input, conduit.array) = (input, Some((base, strides)));
                conduit.run = |cpu, conduit| cpu.conduct::<true, false>(conduit);
            }
            [Access::Queue(_), Access::Queue(input)] => conduit.input = input,
            [Access::Queue(_), Access::Queue(input), Access::Memory { base, strides }] => {
                (conduit.input, conduit.array) = (input, Some((base, strides)));
            }
            _ => return None,
        }
        Some(conduit)
    }

    #[inline(always)]
    pub fn run(&self, cpu: &mut Cpu<'_>) -> Flow {
        loop {
            match (self.run)(cpu, self) {
                Flow::Turned => {}
                flow => return flow,
            }
        }
    }
}

fn fold(op: BinaryOp, ty: Scalar) -> Option<Fold> {
    specialize!(ty => TY: Scalar = [Xp, U32, Sp, Hp] {
        specialize!(op => OP: BinaryOp = [Add, Multiply, Min, Max] {
            Some::<Fold>(|into, from| fold_with(|| (OP, TY), into, from))
        })
    })
}

#[multiversion(targets("x86_64+avx2+fma+bmi2"))]
fn fold_with<F: Fn() -> (BinaryOp, Scalar)>(operator: F, into: &mut [u8], from: &[u8]) {
    let (op, ty) = operator();
    let (words, size) = (ty.words(), 2 * ty.words() as usize);
    for (into, from) in into.chunks_exact_mut(size).zip(from.chunks_exact(size)) {
        write(
            into,
            0,
            words,
            arithmetic::binary(op, ty, read(into, 0, words), read(from, 0, words)).unwrap_or(0),
        );
    }
}

impl Cpu<'_> {
    /// Moves the next run of wavelets that are all in time.
    fn conduct<const RECEIVES: bool, const SENDS: bool>(&mut self, conduit: &Conduit) -> Flow {
        let (in_pairs, done) = (conduit.in_pairs, self.thread().done);
        let len = length(self.memory.bytes, conduit.length);
        let rows = conduit.rows.map_or(1, |rows| length(self.memory.bytes, rows));
        let (row, column) = if done < len || len == 0 { (0, done) } else { (done / len, done % len) };
        let left = len - column;
        let mut count = left >> in_pairs;
        if count == 0 || row >= rows || done & in_pairs != 0 {
            return Flow::Unusual;
        }
        // In bytes, from one wavelet's elements to the next's. Only a move may skip any.
        let (mut at, mut pitch) = (0, 4);
        if let Some((base, strides)) = conduit.array {
            let (mut first, stride) = (self.memory.word(base), usize::from(self.memory.word(strides[0])));
            if row > 0 {
                first = first.wrapping_add(self.memory.word(strides[1]).wrapping_mul(row as u16));
            }
            (at, pitch) = (2 * (usize::from(first) + column as usize * stride), (2 * stride) << in_pairs);
            let is_irregular = pitch != 4 && (in_pairs != 0 || conduit.fold.is_some());
            if is_irregular
                || at + pitch * (count as usize - 1) + 4 > 2 * usize::from(self.memory.addressable)
            {
                return Flow::Unusual;
            }
        }
        let (input, output) = (self.core.input(conduit.input), self.core.output(conduit.output));
        let (mut from, mut to) = (End::default(), End::default());
        if RECEIVES {
            let channel = &self.net.channels[input];
            if channel.half_taken || !channel.holds_only(conduit.accepts) {
                return Flow::Unusual;
            }
            (from, count) = (End::emptying(channel, conduit.accepts), count.min(channel.len()));
        }
        if SENDS {
            let channel = &self.net.channels[output];
            (to, count) = (End::filling(channel, conduit.sends), count.min(channel.capacity - channel.len()));
        }

        let (is_alone, stop) = (self.is_alone(), self.stop());
        let cells = &self.net.cells;
        let awaited = |ahead| {
            let tick = |is_used, end: End| if is_used { end.awaited(cells, ahead).tick() } else { 0 };
            tick(RECEIVES, from).max(tick(SENDS, to))
        };
        let start = if is_alone && count > 0 { self.core.clock.max(awaited(0)) } else { self.core.clock };
        let known = count;
        count = count.min(stop.saturating_sub(start));
        if count > 0 && awaited(count - 1) >= start + count {
            let mut late = count - 1;
            count = 0;
            while count < late {
                let middle = (count + late) / 2;
                if awaited(middle) > start + middle { late = middle } else { count = middle + 1 }
            }
        }

        if count > 0 {
            let mut moved = 0;
            while moved < count {
                let ((source, sources), (sink, sinks)) = (from.data(moved), to.data(moved));
                let stretch = (count - moved).min(if RECEIVES { sources } else { count }).min(if SENDS {
                    sinks
                } else {
                    count
                });
                let (source, sink, size) = (4 * source as usize, 4 * sink as usize, 4 * stretch as usize);
                let (rings, memory) = (self.net.cells.as_flattened_mut(), &mut self.memory.bytes[..]);
                if RECEIVES && SENDS {
                    rings.copy_within(source..source + size, sink);
                }
                let ring = &mut rings[if SENDS { sink } else { source }..][..size];
                match conduit.fold {
                    Some(fold) if SENDS => fold(ring, &memory[at..][..size]),
                    Some(fold) => fold(&mut memory[at..][..size], ring),
                    None if RECEIVES && SENDS => {}
                    None => carry::<SENDS>(ring, &mut memory[at..], pitch),
                }
                at += pitch * stretch as usize;
                moved += stretch;
            }
            if RECEIVES {
                from.stamp_run(&mut self.net.cells, count, start);
                self.net.popped(input, count, start + from.delay());
            }
            if SENDS {
                to.stamp_run(&mut self.net.cells, count, start);
                self.net.pushed_alike(output, count, conduit.sends, start + to.delay());
            }
            self.core.clock = start + count;
            self.log.work += u64::from(count / 8);
            if count << in_pairs == left {
                let is_last = row + 1 == rows;
                self.thread().done = if is_last { 0 } else { done + left };
                return if is_last { Flow::Finished } else { Flow::Turned };
            }
            self.thread().done = done + (count << in_pairs);
            // By the time that the thread goes on, its next elements will have reached the cache.
            prefetch(self.memory.bytes, at + 60);
            prefetch(self.memory.bytes, at + 124);
        }

        let (clock, halves) = (self.core.clock, 2 >> in_pairs);
        match () {
            () if clock >= stop || is_alone && count < known => Flow::Unusual,
            () if RECEIVES && !self.net.readable(input, halves).is_by(clock) => {
                // If this is all that the core does, the rest of the row will come without its help.
                let channel = &self.net.channels[input];
                let gathers = is_alone && !SENDS && channel.gate.is_none();
                let batch = if gathers {
                    ((left >> in_pairs) - count).min(channel.capacity).clamp(1, u8::MAX.into())
                } else {
                    1
                };
                Flow::Waits(Wait::Input { queue: conduit.input, halves, late: 0, batch: batch as u8 })
            }
            () if SENDS && !self.net.room(output).is_by(clock) => Flow::Waits(Wait::Output(conduit.output)),
            () => Flow::Unusual,
        }
    }
}

/// Copies wavelets between a ring and memory, where they lie `pitch` bytes apart.
#[inline(always)]
fn carry<const SENDS: bool>(ring: &mut [u8], memory: &mut [u8], pitch: usize) {
    let copy = |ring: &mut [u8], memory: &mut [u8]| match SENDS {
        true => ring.copy_from_slice(&memory[..ring.len()]),
        false => memory[..ring.len()].copy_from_slice(ring),
    };
    if pitch == 4 {
        copy(ring, memory);
    } else {
        for (index, cell) in ring.as_chunks_mut::<4>().0.iter_mut().enumerate() {
            copy(cell, &mut memory[index * pitch..]);
        }
    }
}
