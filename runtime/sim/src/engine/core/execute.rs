//! The interpreter's loop, and the instructions that involve more than memory.

use tungsten_compile::arithmetic;
use tungsten_compile::bytecode::{Element, ForkId, MessageId, Op, Pc, Piece, ThreadId, Trap};
use tungsten_compile::image::WholeIndex;
use tungsten_ir::Id;

use super::code::Step;
use super::scalar::{self, Flow};
use super::vector::Timed;
use super::{Cpu, Stall, Thread, Wait, after};
use crate::engine::time::Tick;
use crate::state::{EventKind, Fault, OutOfBounds};
use crate::trace::TraceEvent;
use crate::wavelet::{Kind, Wavelet};

impl Cpu<'_> {
    /// Runs the holder until it stalls.
    #[inline(always)]
    pub(super) fn execute<const TRACED: bool>(&mut self) -> Stall {
        let steps = self.code.steps.as_slice();
        let mut pc = self.thread().pc.index();
        loop {
            let (mut clock, stop) = (self.core.unit.clock, self.stop());

            let mut step = &steps[pc];
            while let (Some(pure), true) = (step.pure, clock < stop) {
                let here = pc;
                match pure(&step.op, &mut self.memory) {
                    Flow::Next => pc += 1,
                    Flow::Jump(target) => pc = jump(target),
                    Flow::Unusual => break,
                }
                if TRACED {
                    self.trace_run(here, clock, step.cost);
                }
                clock += step.cost;

                step = &steps[pc];
            }
            self.log.work += u64::from(1 + clock - self.core.unit.clock);
            self.core.unit.clock = clock;
            self.thread().pc = Pc::new(pc);
            if clock >= stop {
                return Stall::Yield;
            }
            let result = self.perform::<TRACED>(step, Pc::new(pc));
            if result.is_ok() {
                self.core.unit.clock += step.cost;
            }
            if TRACED && (result.is_ok() || self.core.unit.clock > clock) {
                self.trace_run(pc, clock, self.core.unit.clock - clock);
            }
            match result {
                Ok(next) => pc = next.index(),
                Err(stall) => return stall,
            }
            if matches!(step.op, Op::Exit) {
                return Stall::Yield;
            }
        }
    }

    /// Runs the holder's next instruction, of which no part starts at or after `limit`.
    pub fn execute_one(&mut self, limit: Tick) {
        let pc = self.thread().pc;
        let step = &self.code.steps[pc];
        self.limit = limit;
        let next = match step.pure.map(|pure| pure(&step.op, &mut self.memory)) {
            Some(Flow::Next) => Ok(after(pc)),
            Some(Flow::Jump(target)) => Ok(target),
            Some(Flow::Unusual) | None => self.perform::<false>(step, pc),
        };
        if let Ok(next) = next {
            self.thread().pc = next;
            self.core.unit.clock += step.cost;
        }
    }

    /// Runs the jump that ends a lap of a loop.
    #[inline(never)]
    fn close_lap(&mut self, op: Op, pc: Pc) -> Pc {
        let target =
            if let Flow::Jump(target) = scalar::run_any(&op, &mut self.memory) { Some(target) } else { None };
        if let Some(depth) = self.code.places[pc].closes {
            self.core.laps = self.core.laps.after(depth, target.is_some());
        }
        target.unwrap_or(after(pc))
    }

    fn trace_run(&mut self, pc: usize, start: Tick, cycles: Tick) {
        self.log.trace(
            start,
            self.core.at,
            TraceEvent::Ran { thread: self.core.unit.holder, pc: Pc::new(pc), cycles },
        );
    }

    /// Runs the holder until it stalls, and tells the tracer.
    #[cold]
    pub(super) fn execute_traced(&mut self) -> Stall {
        let stall = self.execute::<true>();
        let has_message = |queue| self.readable(queue, 2).is_by(self.core.unit.clock);
        if let Stall::Wait(wait) = stall
            && let Some(need) = wait.need(has_message)
        {
            let event = TraceEvent::Waited { thread: self.core.unit.holder, pc: self.thread().pc, need };
            self.log.trace(self.core.unit.clock, self.core.at, event);
        }
        stall
    }

    /// Runs one instruction, and returns the next.
    #[inline(always)]
    fn perform<const TRACED: bool>(&mut self, step: &Step, pc: Pc) -> Result<Pc, Stall> {
        match step.op {
            Op::Vector(vector) if TRACED => {
                self.vector(&mut Timed, &self.code.vectors[vector], self.stop())?
            }
            Op::Vector(vector) => self.timed_vector(&self.code.vectors[vector], self.stop())?,
            Op::Receive { queue, ty, to, late } => {
                self.require_input(queue, ty.words() as u8, late)?;
                let value = self.take(queue, ty);
                self.memory.set(to, ty.words(), value);
            }
            Op::Send { queue, ty, from } => {
                self.send(
                    queue,
                    Wavelet { data: self.memory.get(from, ty.words()) as u32, kind: Kind::of(ty) },
                )?;
            }
            Op::SendControl { queue, from } => {
                self.log.irregular += 1;
                self.send(queue, Wavelet::control(self.memory.get(from, 2) as u32))?
            }
            Op::Exit => self.exit(),
            Op::Fork(fork) => self.fork(fork, step.cost),
            Op::Join(threads) if self.core.live & threads.0 != 0 => {
                self.core.unit.contending &= !(1 << self.core.unit.holder.0);
                if self.core.live == threads.0 | 1
                    && let Some(duplex) = self.code.duplex(pc)
                {
                    self.divide(duplex);
                }
                return Err(Stall::Wait(Wait::Join(threads)));
            }
            Op::Join(_) => {}
            Op::Loop { .. } | Op::Branch { .. } | Op::Jump { .. } => return Ok(self.close_lap(step.op, pc)),
            _ => return self.perform_rare(&step.op, pc),
        }
        Ok(after(pc))
    }

    #[inline(never)]
    fn perform_rare(&mut self, op: &Op, pc: Pc) -> Result<Pc, Stall> {
        let wait_unless = |possible, wait| if possible { Ok(()) } else { Err(Stall::Wait(wait)) };
        let (clock, is_free) = (self.core.unit.clock, !self.core.pipeline_held);
        match *op {
            Op::Flip { queue } => self.send(queue, Wavelet { data: 0, kind: Kind::Flip })?,
            Op::IfControl { queue, target } if self.is_control_next(queue)? => return Ok(target),
            Op::IfEmpty { fifo, target } if self.fifo_len(fifo) == 0 => return Ok(target),
            Op::Wait { flag } => {
                wait_unless(self.memory.word(flag) != 0, Wait::Flag(flag))?;
                self.memory.set_word(flag, 0);
            }
            Op::Acquire => {
                wait_unless(is_free, Wait::Pipeline)?;
                self.core.pipeline_held = true;
            }
            Op::Release => {
                self.core.pipeline_held = false;
                // The main thread gives way at once to the handlers that it has kept out.
                if self.core.unit.holder == ThreadId(0) {
                    self.core.unit.turn_end = clock;
                }
            }
            Op::AwaitMessage { queue } => {
                wait_unless(is_free && self.readable(queue, 2).is_by(clock), Wait::Message(queue))?;
                self.core.pipeline_held = true;
            }
            Op::AwaitTeardown => {
                wait_unless(is_free && self.next_teardown().is_by(clock), Wait::Teardown)?;
                let teardowns = self.core.teardowns.map(|id| &mut self.net.teardowns[id]);
                teardowns.and_then(|teardowns| teardowns.unhandled.as_mut()?.pop_front());
                self.core.pipeline_held = true;
            }
            Op::Print(message) => {
                let line = self.compose(message);
                self.log.record(clock, self.core.at, Some(pc), EventKind::Print(line));
            }
            Op::Trap(trap) => return Err(self.trap(trap)),
            Op::Binary { .. } => return Err(self.fault(Fault::DivideByZero)),
            Op::Locate { to, element } => {
                let address = self.address(element, pc)?;
                self.memory.set_word(to, address);
            }
            Op::Load { words, to, element } => {
                let address = self.address(element, pc)?;
                let value = self.load(address, words.into())?;
                self.memory.set(to, words.into(), value);
            }
            Op::Store { words, from, element } => {
                let address = self.address(element, pc)?;
                self.store(address, words.into(), self.memory.get(from, words.into()))?;
            }
            _ => {}
        }
        Ok(after(pc))
    }

    #[inline(always)]
    fn fork(&mut self, fork: ForkId, cost: Tick) {
        // A thread on its own pays no heed to turns, so its turn starts when it gets rivals.
        self.core.unit.turn_end = self.core.unit.clock + cost + self.code.turn;
        self.log.irregular += 1;
        let running = self.core.live;
        for &(thread, pc) in &self.image.forks[fork].arms {
            if running >> thread.0 & 1 == 0 {
                self.threads[usize::from(thread.0)] = Thread::at(pc);
                self.core.live |= 1 << thread.0;
            }
        }
        self.core.unit.contending |= self.core.live & !running;
    }

    #[inline(always)]
    fn exit(&mut self) {
        let core = &mut *self.core;
        core.live &= !(1 << core.unit.holder.0);
        core.unit.contending &= core.live;
        let mut joining = if core.duplex.is_some() { 0 } else { core.live & !core.unit.contending };
        while joining != 0 {
            let thread = joining.trailing_zeros();
            joining &= joining - 1;
            if matches!(self.threads[thread as usize].wait, Wait::Join(arms) if arms.0 & core.live == 0) {
                core.unit.contending |= 1 << thread;
            }
        }
    }

    fn address(&mut self, element: Element, pc: Pc) -> Result<u16, Stall> {
        let (address, access) = self.memory.locate(element);
        if let Some(word) = access {
            let index = match self.code.whole_indices.get(&pc) {
                None => word.into(),
                Some(WholeIndex::Unsigned) => (word as u16).into(),
                Some(&WholeIndex::Wide(ty, slot)) => self.memory.get(slot, ty.words()) as i64,
                Some(&WholeIndex::Known(index)) => index,
            };
            self.out_of_bounds(OutOfBounds::Index { index, len: element.len })?;
        }
        Ok(address)
    }

    #[cold]
    fn trap(&mut self, trap: Trap) -> Stall {
        let detail = match trap {
            Trap::Assertion(message) => self.compose(message),
            Trap::NoHandler(wavelet) => format!("{:#010x}", self.memory.get(wavelet, 2)),
            Trap::HalfWavelet => String::new(),
        };
        self.fault(Fault::Trap(trap, detail))
    }

    fn compose(&self, message: MessageId) -> String {
        let shown = self.image.messages[message].pieces.iter().map(|piece| match piece {
            Piece::Text(text) => text.clone(),
            Piece::Value(ty, slot) => arithmetic::show(*ty, self.memory.get(*slot, ty.words())),
        });
        shown.collect()
    }
}

/// Keeps a jump a branch. As a conditional move it would make every fetch wait for the comparison.
#[inline(always)]
pub(super) fn jump(target: Pc) -> usize {
    std::hint::black_box(());
    target.index()
}
