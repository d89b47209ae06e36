//! A main thread that runs ahead of time, for the [functional model](crate::engine::decoupled).
//!
//! Its clock counts only its own work. It stalls with [`Stall::Early`] at whatever needs the true time or cannot be
//! undone.

use std::ops::Range;

use tungsten_compile::arithmetic;
use tungsten_compile::bytecode::{Op, Pc, Queue, Slot};
use tungsten_compile::image::Image;
use tungsten_ir::Id;
use tungsten_ir::kernel::Scalar;

use super::execute::jump;
use super::scalar::{self, Flow};
use super::vector::{Attempt, dot};
use super::{Cpu, QUEUES, Stall, Wait, after};
use crate::engine::decoupled::{Checkpoint, Step, Untimed};
use crate::engine::time::Tick;
use crate::wavelet::{Kind, Wavelet};

/// Runs of variables that are closer than this many words are saved as one.
const GAP: u32 = 48;

/// The words that an image's instructions write by name. A checkpoint saves these in advance, so that only writes
/// through an address need to be watched.
pub fn variables(image: &Image) -> Vec<Range<u32>> {
    let words = |slot: Slot, words: u32| {
        u32::from(slot.0)..(u32::from(slot.0) + words).min(image.memory.len() as u32)
    };
    // A `Clear` may cover a whole array, so it is watched like a write through an address.
    let ops = image.code.values().map(|instr| instr.op).filter(|op| !matches!(op, Op::Clear { .. }));
    let written = ops.filter_map(|op| image.destination(op)).map(|(to, count)| words(to, count));
    let walks = image.walks.values().map(|walk| words(walk.state, walk.loops.len() as u32 + 1));
    let mut runs: Vec<_> =
        written.chain(walks).chain(image.fifos.values().map(|fifo| words(fifo.state, 2))).collect();
    runs.sort_unstable_by_key(|run| run.start);
    runs.dedup_by(|next, run| {
        let is_near = next.start <= run.end + GAP;
        run.end = if is_near { run.end.max(next.end) } else { run.end };
        is_near
    });
    runs
}

impl Untimed<'_> {
    /// How many wavelets an input queue can take.
    #[inline(always)]
    pub(super) fn available(&self, queue: Queue) -> u32 {
        let cursor = self.cursors.inputs[usize::from(queue.0) % QUEUES];
        if self.is_replay() { u32::MAX } else { self.rings.available(cursor) }
    }

    #[inline(always)]
    fn receive(&mut self, queue: Queue, ty: Scalar, clock: Tick, step: Step) -> Result<u64, Stall> {
        if clock >= self.replay_end || ty.words() == 2 && self.available(queue) == 0 {
            return Err(Stall::Wait(Wait::Input {
                queue,
                halves: ty.words() as u8,
                late: step.late,
                batch: 1,
            }));
        }
        let cursor = &mut self.cursors.inputs[usize::from(queue.0) % QUEUES];
        let Wavelet { data, kind } = self.rings.get(cursor.ring, cursor.next);
        if ty.words() != 2 || Kind::WORDS >> kind as u8 & 1 == 0 {
            return Err(Stall::Early);
        }
        cursor.next = cursor.next.wrapping_add(1);
        self.tape.push(clock, Step { input: cursor.fifo, ..step }.packed());
        Ok(arithmetic::wrap(ty, data.into()))
    }

    #[inline(always)]
    fn send(&mut self, queue: Queue, wavelet: Wavelet, clock: Tick, step: Step) -> Result<(), Stall> {
        if clock >= self.replay_end {
            return Err(Stall::Wait(Wait::Output { queue, batch: 1 }));
        } else if wavelet.kind == Kind::Half {
            return Err(Stall::Early);
        }
        let cursor = &mut self.cursors.outputs[usize::from(queue.0) % QUEUES];
        self.rings.set(cursor.ring, cursor.next, wavelet);
        cursor.next = cursor.next.wrapping_add(1);
        self.tape.push(clock, Step { output: cursor.fifo, ..step }.packed());
        Ok(())
    }
}

#[inline(never)]
fn run(cpu: &mut Cpu<'_>, untimed: &mut Untimed<'_>, limit: Tick) -> Stall {
    let (steps, mut pc, mut clock) = (cpu.code.steps.as_slice(), cpu.threads[0].pc, cpu.core.unit.clock);
    // Only the first instruction can have been begun.
    let (mut is_fresh, replay_end) = (cpu.threads[0].done == 0, untimed.replay_end);
    let starved = |queue| Stall::Wait(Wait::Input { queue, halves: 2, late: 0, batch: 1 });
    let stall = loop {
        let step = &steps[pc.index()];
        if clock >= limit {
            break Stall::Yield;
        }
        if let Some(dot) = step.dot.as_deref().filter(|_| is_fresh && !untimed.is_replay()) {
            let advance = dot::run(cpu, untimed, dot, clock, limit);
            (pc, clock) = (Pc::new(pc.index() + advance.instructions as usize), advance.clock);
            if let Some(queue) = advance.starved {
                break starved(queue);
            } else if advance.instructions > 0 {
                continue;
            }
        }
        if let Some(pure) = step.pure {
            cpu.save_destination(&step.op, untimed.checkpoint);
            pc = match pure(&step.op, &mut cpu.memory) {
                Flow::Next => after(pc),
                Flow::Jump(target) => Pc::new(jump(target)),
                Flow::Unusual => break Stall::Early,
            };
            clock += step.cost;
            continue;
        }
        let short = step.short.as_deref().filter(|short| is_fresh && clock + short.duration <= replay_end);
        match short.map(|short| (short.duration, (short.kernel)(cpu, untimed, short, clock))) {
            Some((cycles, Attempt::Done)) => (pc, clock) = (after(pc), clock + cycles),
            Some((_, Attempt::Starved(queue))) => break starved(queue),
            Some((_, Attempt::Refused)) | None => {
                cpu.core.unit.clock = clock;
                let result = cpu.perform_untimed(untimed, pc, limit);
                (clock, is_fresh) = (cpu.core.unit.clock, true);
                match result {
                    Ok(next) => pc = next,
                    Err(stall) => break stall,
                }
            }
        }
        clock += step.cost;
    };
    (cpu.threads[0].pc, cpu.core.unit.clock) = (pc, clock);
    stall
}

impl Cpu<'_> {
    pub fn save_variables(&self, checkpoint: &mut Checkpoint) {
        self.code.variables.iter().for_each(|words| checkpoint.save(self.memory.bytes, words.clone()));
    }

    /// Runs the main thread until it stalls, starting nothing at or after `limit`.
    #[inline(always)]
    pub fn run_untimed(&mut self, untimed: &mut Untimed<'_>, limit: Tick) -> Stall {
        run(self, untimed, limit)
    }

    /// Runs an instruction that is neither short nor pure, on the core's own clock.
    #[inline(never)]
    fn perform_untimed(&mut self, untimed: &mut Untimed<'_>, pc: Pc, limit: Tick) -> Result<Pc, Stall> {
        let (step, clock) = (&self.code.steps[pc], self.core.unit.clock);
        let transfer = Step { wavelets: 1, cycles: step.cost as u8, ..Step::default() };
        match step.op {
            Op::Vector(id) => {
                self.threads[0].pc = pc;
                self.vector(untimed, &self.code.vectors[id], limit)?;
            }
            Op::Receive { queue, ty, to, late } => {
                let value = untimed.receive(queue, ty, clock, Step { late, ..transfer })?;
                self.memory.set(to, 2, value);
            }
            Op::Send { queue, ty, from } => {
                let wavelet = Wavelet { data: self.memory.get(from, 2) as u32, kind: Kind::of(ty) };
                untimed.send(queue, wavelet, clock, transfer)?;
            }
            ref op => match scalar::run_any(op, &mut self.memory) {
                Flow::Next => {}
                Flow::Jump(target) => return Ok(target),
                Flow::Unusual => return Err(Stall::Early),
            },
        }
        Ok(after(pc))
    }

    /// Saves what a scalar instruction writes, if that is not among the [`variables`].
    #[inline(always)]
    fn save_destination(&self, op: &Op, checkpoint: &mut Checkpoint) {
        let (first, words): (_, u32) = match *op {
            Op::Clear { to, words } => (Some(to), words.into()),
            Op::Store { words, element, .. } => {
                (scalar::in_memory(&self.memory, element, words), words.into())
            }
            _ => return,
        };
        if let Some(Slot(first)) = first {
            checkpoint.save(self.memory.bytes, first.into()..u32::from(first) + words);
        }
    }

    /// Whether the main thread's next instruction involves no queue and no other thread.
    pub fn is_next_local(&self) -> bool {
        match self.code.steps[self.threads[0].pc].op {
            Op::Binary { .. }
            | Op::Locate { .. }
            | Op::Load { .. }
            | Op::Store { .. }
            | Op::Print(_)
            | Op::Trap(_) => true,
            Op::Vector(id) => !self.uses_queue(&self.code.vectors[id]),
            _ => false,
        }
    }
}
