//! One instruction of one thread.

use std::rc::Rc;

use tungsten_compile::bytecode::{ForkId, Op, Pc, Piece, Slot, ThreadId, Threads, Trap};
use tungsten_ir::kernel::{BinaryOp, Scalar, UnaryOp};
use tungsten_ir::{Id, arithmetic};
use tungsten_sim::Kind;
use tungsten_sim::state::{Fault, Need};

use super::channel::Token;
use super::memory::{Address, unsigned};
use super::terms::NO_OPERAND;
use super::value::{Function, Interval, Value, Word};
use super::{Condition, Context, Model, Stall, Status, Thread, members};
use crate::slice::{Branching, Mode, Resources, Skip, Step, is_bounds_check, words};

impl<'a> Model<'a> {
    /// Runs the thread's next instruction.
    pub(super) fn step(&mut self, cx: &Context<'a>) -> Result<(), Stall> {
        if self.steps > self.most_steps || self.state.terms.len() > self.most_terms && self.journal.is_none()
        {
            return Err(Stall::Interrupt);
        }
        let pc = self.state.threads[cx.thread].pc;
        let jump = self.execute(cx, cx.image.code[pc].op, &cx.slice.steps[pc])?;
        self.state.threads[cx.thread].pc = jump.unwrap_or(Pc::new(pc.index() + 1));
        self.count(cx, 1);
        Ok(())
    }

    /// The step's mode, unless it is to learn nothing from the order of messages.
    pub(super) fn mode(&self, step: &Step) -> Mode {
        if self.journal.is_some() && step.mode != Mode::Symbolic { Mode::Opaque } else { step.mode }
    }

    /// Returns where the instruction jumps to. An instruction that may wait or reach a register claims what it
    /// needs once it is known that it can run, and what it touches.
    fn execute(&mut self, cx: &Context<'a>, op: Op, step: &Step) -> Result<Option<Pc>, Stall> {
        let mode = self.mode(step);
        match op {
            Op::Nop | Op::Print(_) => {}
            Op::Move { words, to, from } => {
                self.claim(cx, step)?;
                let bits = self.fetch(cx, from.0 as u32, unsigned(words as u32), mode);
                self.put(cx, to.0 as u32, words as u32, &bits);
            }
            Op::Clear { to, words: count } => {
                self.claim(cx, step)?;
                let word = if step.mode == Mode::Opaque { Word::UNKNOWN } else { Word::ZERO };
                self.fill(cx, &[cx.slice.positions_of(&words(to, count.into()))], word);
            }
            Op::Unary { op, ty, to, a } => {
                let result = if op == UnaryOp::Not { Scalar::Xp } else { ty };
                self.arithmetic(cx, step, Function::Unary(op, ty), result, to, &[a])?;
            }
            Op::Binary { op, ty, to, a, b } => {
                if matches!(op, BinaryOp::Divide | BinaryOp::Remainder) && !ty.is_float() {
                    self.check_divisor(cx, step, b, ty)?;
                }
                let result = if op.is_comparison() { Scalar::Xp } else { ty };
                self.arithmetic(cx, step, Function::Binary(op, ty), result, to, &[a, b])?;
            }
            Op::MultiplyAdd { ty, to, a, b, c } => {
                self.arithmetic(cx, step, Function::MultiplyAdd(ty), ty, to, &[a, b, c])?
            }
            Op::Convert { ty, from, to, a } => {
                self.arithmetic(cx, step, Function::Convert(from), ty, to, &[a])?
            }
            Op::Locate { to, element } if is_bounds_check(op) => {
                self.claim(cx, step)?;
                self.subscript(cx, step, element)?;
                self.set_word(cx, to.0 as u32, Word::UNKNOWN);
            }
            Op::Locate { to, element } => {
                self.claim(cx, step)?;
                let word = match self.locate(cx, step, element, 1)? {
                    Address::Known(address) => Word::of(address),
                    Address::Among(_) => Word::UNKNOWN,
                };
                self.set_word(cx, to.0 as u32, word);
            }
            Op::Load { words, to, element } => {
                let (words, mut registers) = (words as u32, Resources::default());
                let address =
                    self.claimed_address(cx, step, |model| model.locate(cx, step, element, words))?;
                if mode == Mode::Symbolic {
                    self.claim_registers(cx, &mut registers, &address, words);
                }
                self.claim_with(cx, step, registers)?;
                let bits = self.load(cx, &address, unsigned(words), mode)?;
                self.put(cx, to.0 as u32, words, &bits);
            }
            Op::Store { words, from, element } => {
                let (words, mut registers) = (words as u32, Resources::default());
                let address =
                    self.claimed_address(cx, step, |model| model.locate(cx, step, element, words))?;
                let bits = self.fetch(cx, from.0 as u32, unsigned(words), mode);
                self.claim_registers(cx, &mut registers, &address, words);
                if words == 1 && self.is_redundant(cx, &address, bits[0]) {
                    self.contest(cx, step.claim.without_router().union(registers), Resources::default())?;
                } else {
                    self.claim_with(cx, step, registers)?;
                }
                self.require_configuration(cx, &address, words, &bits)?;
                self.store(cx, &address, words, &bits)?;
            }
            Op::Jump { target } => return Ok(Some(target)),
            Op::Branch { op, ty, when, a, b, target } => {
                return self.branch(cx, step, (op, ty, when), [a, b], target);
            }
            Op::Loop { index, end, target } => return self.repeat(cx, step, index, end, target),
            Op::Receive { queue, ty, to, .. } => {
                self.require_input(cx, queue, ty.words())?;
                self.claim(cx, step)?;
                let bits = self.take(cx, queue, ty, mode);
                self.put(cx, to.0 as u32, ty.words(), &bits);
            }
            Op::Send { queue, ty, from } => {
                self.require_room(cx, queue)?;
                self.claim(cx, step)?;
                // Nobody's communication depends on the value, so all such wavelets are alike and move together.
                let mode = if mode == Mode::Symbolic { mode } else { Mode::Opaque };
                let [low, high, ..] = self.fetch(cx, from.0 as u32, ty, mode);
                self.send(cx, queue, Token::new(low, high, Kind::of(ty)))?;
            }
            Op::SendControl { queue, from } => {
                self.require_room(cx, queue)?;
                self.claim(cx, step)?;
                let low = self.fetch(cx, from.0.into(), Scalar::U16, Mode::Symbolic)[0];
                let high = self.read(cx, Slot(from.0 + 1), Scalar::U16, Mode::Symbolic);
                let high = Word::of(self.number(high, "a control wavelet")? as u16);
                self.send(cx, queue, Token::new(low, high, Kind::Control))?;
            }
            Op::Flip { queue } => {
                self.require_room(cx, queue)?;
                self.claim(cx, step)?;
                self.send(cx, queue, Token::new(Word::ZERO, Word::ZERO, Kind::Flip))?;
            }
            Op::IfControl { queue, target } => {
                self.require_input(cx, queue, 1)?;
                self.claim(cx, step)?;
                return Ok(self.is_control_next(cx, queue).then_some(target));
            }
            Op::IfEmpty { fifo, target } => {
                self.claim(cx, step)?;
                return Ok((self.fifo_state(cx, fifo)?.1 == 0).then_some(target));
            }
            Op::Vector(vector) => {
                self.vector(cx, step, &cx.image.vectors[vector])?;
                let thread = &mut self.state.threads[cx.thread];
                (thread.done, thread.held) = (0, Word::ZERO);
            }
            Op::Fork(fork) => self.fork(cx, fork),
            Op::Join(threads) => self.join(cx, threads)?,
            Op::Exit => self.exit(cx),
            Op::Wait { flag } => {
                if self.number_in(cx, flag, "a lock")? == 0 {
                    return Err(Stall::Wait(Need::Signal));
                }
                self.set_word(cx, flag.0.into(), Word::ZERO);
                self.state.threads[cx.thread].streak = None;
            }
            Op::Acquire => self.acquire(cx, step)?,
            Op::Release => self.state.cores[cx.pe].holder = None,
            Op::AwaitMessage { queue } => {
                self.require_input(cx, queue, 2)?;
                self.acquire(cx, step)?;
            }
            Op::AwaitTeardown => {
                let left =
                    self.state.cores[cx.pe].teardowns.checked_sub(1).ok_or(Stall::Wait(Need::Teardown))?;
                self.acquire(cx, step)?;
                self.state.cores[cx.pe].teardowns = left;
            }
            Op::Trap(trap) => return Err(self.trap(cx, trap)),
        }
        Ok(None)
    }

    /// Finds an address, which may read words that other threads write. The step is claimed first for those,
    /// and keeps any grant for the registers that it then turns out to touch.
    pub(super) fn claimed_address<T>(
        &mut self,
        cx: &Context,
        step: &Step,
        find: impl FnOnce(&mut Self) -> Result<T, Stall>,
    ) -> Result<T, Stall> {
        if !step.claim.is_empty() && self.grant.is_none() {
            // Until the address is known, the claim stands for every register that it may be.
            self.contest(cx, step.claim.without_router(), Resources::default()).or_else(|_| {
                let registers = if step.claim.writes_router() { step.claim } else { Resources::default() };
                self.contest(cx, step.claim, registers)
            })?;
        }
        find(self)
    }

    fn arithmetic(
        &mut self,
        cx: &Context,
        step: &Step,
        function: Function,
        ty: Scalar,
        to: Slot,
        from: &[Slot],
    ) -> Result<(), Stall> {
        self.claim(cx, step)?;
        let (mode, mut operands) = (self.mode(step), [NO_OPERAND; 3]);
        let mut index = 0;
        while index < from.len() {
            operands[index] = self.read(cx, from[index], function.operand_type(), mode);
            index += 1;
        }
        let value = self.compute(cx, function, ty, operands);
        self.write(cx, to, ty, value);
        Ok(())
    }

    fn check_divisor(&mut self, cx: &Context, step: &Step, divisor: Slot, ty: Scalar) -> Result<(), Stall> {
        let grant = self.grant;
        self.claim(cx, step)?;
        self.grant = grant;
        let divisor =
            self.read(cx, divisor, ty, if step.guards_transfer { Mode::Symbolic } else { step.mode });
        let is_checked = step.guards_transfer || matches!(divisor, Value::Known(_));
        if is_checked && self.holds(BinaryOp::Equal, ty, divisor, Value::Known(0))? {
            return Err(self.fault(cx, Fault::DivideByZero));
        }
        Ok(())
    }

    fn skip(&mut self, cx: &Context, skip: &Skip) -> Result<Option<Pc>, Stall> {
        self.fill(cx, &skip.clobbers, Word::UNKNOWN);
        Ok(Some(skip.to))
    }

    fn branch(
        &mut self,
        cx: &Context,
        step: &Step,
        (op, ty, when): (BinaryOp, Scalar, bool),
        slots: [Slot; 2],
        target: Pc,
    ) -> Result<Option<Pc>, Stall> {
        let pc = self.state.threads[cx.thread].pc;
        let mode = |slot| match step.branching {
            Branching::Assume(_) if step.mode == Mode::Concrete && cx.slice.is_live(pc, slot) => {
                Mode::Symbolic
            }
            _ => step.mode,
        };
        if let Branching::Skip(skip) = &step.branching {
            return self.skip(cx, skip);
        }
        self.claim(cx, step)?;
        let (a, b) =
            (self.read(cx, slots[0], ty, mode(slots[0])), self.read(cx, slots[1], ty, mode(slots[1])));
        match (self.holds(op, ty, a, b), &step.branching) {
            (Ok(holds), _) => Ok((holds == when).then_some(target)),
            (Err(_), &Branching::Assume(passing)) => {
                self.assume(op, ty, [a, b], (passing == target) == when);
                Ok(Some(passing))
            }
            (Err(_), Branching::FollowOrSkip(skip) | Branching::Skip(skip)) => self.skip(cx, skip),
            (Err(stall), Branching::Follow) => Err(stall),
        }
    }

    /// Takes an assertion on unknown data to hold. What it says then bounds the loops that follow.
    fn assume(&mut self, op: BinaryOp, ty: Scalar, [a, b]: [Value; 2], holds: bool) {
        let (Value::Term(term), is_negated) = self.state.terms.comparison(op, ty, a, b) else { return };
        let (range, history) =
            (Interval::exactly((holds != is_negated).into()), Rc::clone(self.state.terms.history(term)));
        let mut narrowed = self.state.terms.clone();
        self.steps += narrowed.len() as u64 / 4;
        if narrowed.narrow(term, range).is_ok() {
            self.state.terms = narrowed;
            self.conditions.push(Condition { history, range, asker: None });
            self.release_askers();
        }
    }

    fn repeat(
        &mut self,
        cx: &Context,
        step: &Step,
        index: Slot,
        end: Slot,
        target: Pc,
    ) -> Result<Option<Pc>, Stall> {
        if let Branching::Skip(skip) = &step.branching {
            return self.skip(cx, skip);
        }
        self.claim(cx, step)?;
        let (counter, end) =
            (self.read(cx, index, Scalar::Xp, step.mode), self.read(cx, end, Scalar::Xp, step.mode));
        let add = Function::Binary(BinaryOp::Add, Scalar::Xp);
        let next = self.state.terms.apply(add, Scalar::Xp, [counter, Value::Known(1), NO_OPERAND]);
        let repeats = match (self.holds(BinaryOp::Less, Scalar::Xp, next, end), &step.branching) {
            (Err(_), Branching::FollowOrSkip(skip)) => return self.skip(cx, skip),
            (outcome, _) => outcome?,
        };
        self.write(cx, index, Scalar::Xp, next);
        Ok(repeats.then_some(target))
    }

    fn fork(&mut self, cx: &Context, fork: ForkId) {
        let knowledge = self.state.threads[cx.thread].knowledge;
        for &(id, pc) in &cx.image.forks[fork].arms {
            let index = self.thread_index(cx.pe, id);
            if self.state.threads[index].status == Status::Ended {
                self.state.threads[index] = Thread::at(pc, Status::Ready, knowledge);
            }
            // A handler that restarts the main thread hands it the pipeline.
            if id == ThreadId(0) {
                self.state.cores[cx.pe].holder = Some(id);
            }
        }
    }

    /// Ends the thread, and wakes those that waited for no other.
    fn exit(&mut self, cx: &Context) {
        self.state.threads[cx.thread].status = Status::Ended;
        for id in 0..cx.image.threads {
            if let Status::Waiting(need @ Need::Threads(arms)) = self.thread(cx.pe, ThreadId(id)).status
                && self.have_ended(cx, arms)
            {
                self.wake(cx.pe, need);
            }
        }
    }

    fn have_ended(&self, cx: &Context, threads: Threads) -> bool {
        members(threads).all(|id| self.thread(cx.pe, id).status == Status::Ended)
    }

    fn join(&mut self, cx: &Context, threads: Threads) -> Result<(), Stall> {
        if !self.have_ended(cx, threads) {
            return Err(Stall::Wait(Need::Threads(threads)));
        }
        for id in members(threads) {
            let arm = self.thread_index(cx.pe, id);
            let learnt = std::mem::replace(&mut self.state.threads[arm], Thread::ended()).knowledge;
            self.learn(cx, learnt);
        }
        Ok(())
    }

    fn acquire(&mut self, cx: &Context, step: &Step) -> Result<(), Stall> {
        if self.state.cores[cx.pe].holder.is_some() {
            return Err(Stall::Wait(Need::Pipeline));
        }
        self.contest(cx, step.claim, Resources::default())?;
        self.state.cores[cx.pe].holder = Some(cx.id);
        self.state.threads[cx.thread].streak = None;
        Ok(())
    }

    fn trap(&mut self, cx: &Context, trap: Trap) -> Stall {
        let mut show = |ty, slot| match self.read(cx, slot, ty, Mode::Concrete) {
            Value::Known(bits) => arithmetic::show(ty, bits),
            Value::Term(_) | Value::Unknown => "?".into(),
        };
        let detail = match trap {
            Trap::Assertion(message) => {
                let pieces = cx.image.messages[message].pieces.iter().map(|piece| match piece {
                    Piece::Text(text) => text.clone(),
                    &Piece::Value(ty, slot) => show(ty, slot),
                });
                pieces.collect()
            }
            Trap::NoHandler(wavelet) => show(Scalar::Wv, wavelet),
            Trap::HalfWavelet => String::new(),
        };
        self.fault(cx, Fault::Trap(trap, detail))
    }
}
