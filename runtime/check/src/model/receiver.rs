//! Shows that a receiver ends in the same state whatever the order of its senders' messages.
//!
//! Each sender's own messages keep their order, so only the words that several senders' messages touch matter.
//! Such a word may be read by all, or overwritten before it is read, in which case it ends up unknown. Or it may be
//! a counter: every message adds to it in the same direction, and only tests it against fixed bounds. A test that
//! changes its outcome at the counter's final value ends the receiver's loop after the last message of any order,
//! provided that each sender's last message counts and then comes to that same test.

use std::collections::{BTreeMap, BTreeSet};

use tungsten_compile::bytecode::{Op, Operand, Pc, Queue, Slot};
use tungsten_ir::arithmetic;
use tungsten_ir::kernel::{BinaryOp, Scalar};
use tungsten_sim::Kind;
use tungsten_sim::state::{Buffer, Need};

use super::channel::Token;
use super::memory::Journal;
use super::messages::Refuted;
use super::value::Word;
use super::{Context, Model, Pe, Stall, Status};
use crate::slice::{Home, Mode, UNCHECKED};

/// A comparison of a counter with a fixed bound.
#[derive(Clone, Copy, PartialEq, Eq)]
struct Test {
    pc: Pc,
    op: BinaryOp,
    ty: Scalar,
    bound: u16,
    is_counter_first: bool,
}

impl Test {
    fn holds(self, counter: u16) -> bool {
        let (a, b) = if self.is_counter_first { (counter, self.bound) } else { (self.bound, counter) };
        arithmetic::compare(self.op, self.ty, a.into(), b.into())
    }
}

/// What the messages have done with one stored word.
#[derive(Default)]
struct Usage {
    sender: Pe,
    is_common: bool,
    initial: Word,
    /// Whether a message has read what it found there, other than to count or to test.
    is_read: bool,
    is_overwritten: bool,
    /// Whether messages have added to it, and taken from it.
    rises: bool,
    falls: bool,
    tests: Vec<Test>,
}

impl Usage {
    fn is_counted(&self) -> bool {
        self.rises || self.falls
    }
}

/// How one message ended.
#[derive(Default)]
struct Ending {
    /// The words that it counted in.
    counted: Vec<u32>,
    /// The first branch on one of those since it last counted, with no wavelet left to take.
    test: Option<Pc>,
    /// What it wrote after that branch, and whether it did no more than that, in the same way as any other would.
    written_after: Vec<u32>,
    is_irregular: bool,
}

pub(super) struct Receiver<'a> {
    cx: Context<'a>,
    queue: Queue,
    /// Where it waited for the first message.
    head: (Pc, u32),
    /// Whether it has stopped taking messages.
    is_closed: bool,
    /// Whether it has done anything that the rules for several senders do not cover.
    is_irregular: bool,
    /// The kinds of the wavelets of each distinct message.
    shapes: BTreeSet<Vec<Kind>>,
    usages: BTreeMap<u32, Usage>,
    /// Where each branch on a counter first went.
    outcomes: BTreeMap<Pc, Pc>,
    /// The last message of each sender.
    endings: BTreeMap<Pe, Ending>,
}

impl<'a> Receiver<'a> {
    pub fn new(model: &Model, cx: Context<'a>, queue: Queue) -> Self {
        let thread = &model.state.threads[cx.thread];
        Receiver {
            cx,
            queue,
            head: (thread.pc, thread.done),
            is_closed: false,
            is_irregular: false,
            shapes: BTreeSet::new(),
            usages: BTreeMap::new(),
            outcomes: BTreeMap::new(),
            endings: BTreeMap::new(),
        }
    }

    /// Whether the instruction at `pc` waits for nothing but this receiver's messages.
    fn may_run(&self, pc: Pc) -> bool {
        let is_own = |operand: &Operand| match *operand {
            Operand::Queue(queue) => queue == self.queue,
            Operand::Scalar(_) | Operand::Memory { .. } | Operand::Walk(_) => true,
            Operand::Fifo(_) | Operand::Stream(_) => false,
        };
        match self.cx.image.code[pc].op {
            Op::Receive { queue, .. } | Op::IfControl { queue, .. } | Op::AwaitMessage { queue } => {
                queue == self.queue
            }
            Op::Vector(vector) => {
                let vector = &self.cx.image.vectors[vector];
                vector.sources.iter().all(is_own)
                    && is_own(&vector.to)
                    && !matches!(vector.to, Operand::Queue(_))
            }
            Op::Release => true,
            _ => !self.cx.slice.steps[pc].communicates,
        }
    }

    fn position(&self, slot: Slot) -> Option<u32> {
        let Home::Stored(position) = self.cx.slice.homes[usize::from(slot.0)] else { return None };
        Some(position.into())
    }

    fn usage(&mut self, position: u32, sender: Pe, initial: Word) -> &mut Usage {
        let usage = self.usages.entry(position).or_insert(Usage { sender, initial, ..Usage::default() });
        usage.is_common |= usage.sender != sender;
        usage
    }
}

/// What one instruction does with words that its message has not written itself.
struct Counting {
    /// The word that it adds a known amount to, and the sign of that.
    step: Option<(u32, i16)>,
    test: Option<(u32, Test)>,
}

impl<'a> Model<'a> {
    /// Has the receiver take one whole message.
    pub(super) fn deliver(
        &mut self,
        receiver: &mut Receiver<'a>,
        sender: Pe,
        message: &[Token],
    ) -> Result<(), Refuted> {
        let (cx, id) = (receiver.cx, self.wiring.queue(receiver.cx.pe, Buffer::Input(receiver.queue)));
        if receiver.is_closed {
            return Err(Refuted);
        }
        let thread = &mut self.state.threads[cx.thread];
        receiver.is_irregular |= (thread.pc, thread.done) != receiver.head;
        thread.status = Status::Deferred;
        receiver.shapes.insert(message.iter().map(|token| token.kind).collect());
        receiver.endings.insert(sender, Ending::default());
        message.iter().for_each(|&token| self.state.runs.push(&mut self.state.channels[id], token, 1));

        let (mut own, mut ending) = (BTreeSet::new(), Ending::default());
        while !receiver.is_closed {
            let pc = self.state.threads[cx.thread].pc;
            if !receiver.may_run(pc) {
                receiver.is_closed = true;
                break;
            }
            let counting = self.counting(receiver, pc, &own);
            let before = counting.step.map(|(position, _)| self.stored(&cx, position));
            self.journal = Some(Journal { is_blind: !cx.slice.steps[pc].is_relevant, ..Journal::default() });
            let result = self.step(&cx);
            let journal = self.journal.take().unwrap_or_default();

            let is_counter = |position: u32| {
                counting.step.is_some_and(|step| step.0 == position)
                    || counting.test.is_some_and(|test| test.0 == position)
            };
            for &position in
                journal.reads.iter().filter(|&&position| !own.contains(&position) && !is_counter(position))
            {
                receiver.usage(position, sender, Word::UNKNOWN).is_read = true;
            }
            for &position in journal.writes.iter().filter(|&&position| !is_counter(position)) {
                own.insert(position);
                receiver.usage(position, sender, Word::UNKNOWN).is_overwritten = true;
                ending.written_after.extend(ending.test.map(|_| position));
            }
            match result {
                Ok(()) | Err(Stall::Round) => {}
                Err(Stall::Wait(Need::Input(_)) | Stall::Interrupt) => break,
                Err(Stall::Fault) => return Err(Refuted),
                Err(_) => {
                    receiver.is_closed = true;
                    break;
                }
            }
            let is_drained = self.state.channels[id].len == 0;
            self.record(receiver, (sender, &mut ending), (pc, counting, before), is_drained);
        }
        receiver.endings.insert(sender, ending);
        if self.state.channels[id].len > 0 && !self.is_exhausted() { Err(Refuted) } else { Ok(()) }
    }

    fn stored(&self, cx: &Context, position: u32) -> Word {
        self.state.words[cx.words + position as usize]
    }

    fn known(&self, word: Word) -> Option<u16> {
        self.state.terms.refined(word).known()
    }

    /// Finds the counters of the instruction at `pc`, which is about to run. `own` is what its message has written.
    fn counting(&self, receiver: &Receiver, pc: Pc, own: &BTreeSet<u32>) -> Counting {
        let (cx, step) = (&receiver.cx, &receiver.cx.slice.steps[pc]);
        let known = |slot: Slot| match receiver.position(slot) {
            Some(position) => self.known(self.stored(cx, position)),
            None => (cx.slice.homes[usize::from(slot.0)] == Home::Constant)
                .then(|| cx.image.memory[usize::from(slot.0)]),
        };
        let found = |slot| {
            receiver.position(slot).filter(|position| !own.contains(position) && known(slot).is_some())
        };
        let fixed = |slot| {
            known(slot).filter(|_| receiver.position(slot).is_none_or(|position| !own.contains(&position)))
        };
        let test = |counter, op, ty, bound: Option<u16>, is_counter_first| {
            Some((found(counter)?, Test { pc, op, ty, bound: bound?, is_counter_first }))
        };
        let is_narrow = |ty| matches!(ty, Scalar::Xp | Scalar::U16);
        let (step, test) = match cx.image.code[pc].op {
            _ if !step.is_relevant => (None, None),
            Op::Binary { op: op @ (BinaryOp::Add | BinaryOp::Subtract), ty, to, a, b }
                if is_narrow(ty) && to == a && a != b =>
            {
                let sign = known(b).map(|by| (by as i16).signum() * if op == BinaryOp::Add { 1 } else { -1 });
                (found(to).zip(sign), None)
            }
            Op::Loop { index, end, .. } => (
                found(index).map(|position| (position, 1)),
                test(index, BinaryOp::Less, Scalar::Xp, fixed(end), true),
            ),
            // Of two words that could be the counter, it is the one that messages have changed.
            Op::Branch { op, ty, a, b, .. } if is_narrow(ty) => {
                let usage = found(b).and_then(|at| receiver.usages.get(&at));
                match found(a).is_some() && !usage.is_some_and(Usage::is_counted) {
                    true => (None, test(a, op, ty, fixed(b), true)),
                    false => (None, test(b, op, ty, fixed(a), false)),
                }
            }
            Op::Load { element, .. } | Op::Store { element, .. }
                if step.mode != Mode::Symbolic && element.len != UNCHECKED =>
            {
                (None, test(element.index, BinaryOp::Less, Scalar::U16, Some(element.len), true))
            }
            _ => (None, None),
        };
        Counting { step, test }
    }

    /// Notes what an instruction that has run did with counters.
    fn record(
        &self,
        receiver: &mut Receiver,
        (sender, ending): (Pe, &mut Ending),
        (pc, counting, before): (Pc, Counting, Option<Word>),
        is_drained: bool,
    ) {
        let (cx, op) = (receiver.cx, receiver.cx.image.code[pc].op);
        let is_branch = matches!(op, Op::Branch { .. } | Op::Loop { .. });
        let is_plain =
            matches!(op, Op::Nop | Op::Move { .. } | Op::Clear { .. } | Op::Jump { .. } | Op::Release);
        ending.is_irregular |= ending.test.is_some() && !is_plain;
        if let Some(((position, sign), before)) = counting.step.zip(before) {
            let usage = receiver.usage(position, sender, before);
            if !usage.is_counted() {
                usage.initial = before;
            }
            (usage.rises, usage.falls) = (usage.rises || sign > 0, usage.falls || sign < 0);
            // A counter that wraps passes values outside the range of its ends.
            let [before, after] =
                [before, self.stored(&cx, position)].map(|word| self.known(word).map(u16::cast_signed));
            usage.is_read |=
                before.zip(after).is_none_or(|(before, after)| after.cmp(&before) != sign.cmp(&0));
            if sign != 0 {
                ending.counted.push(position);
                (ending.test, ending.is_irregular) = (None, false);
                ending.written_after.clear();
            }
        }
        if let Some((position, test)) = counting.test {
            let usage = receiver.usage(position, sender, self.stored(&cx, position));
            if !usage.tests.contains(&test) {
                usage.tests.push(test);
            }
            if ending.test.is_none() && ending.counted.contains(&position) {
                (ending.test, ending.is_irregular) = (Some(pc), !is_branch || !is_drained);
            }
            // Past a test that has changed its outcome, the message that happened to come last would show.
            let next = self.state.threads[cx.thread].pc;
            if is_branch
                && ending.counted.contains(&position)
                && *receiver.outcomes.entry(pc).or_insert(next) != next
            {
                let is_alone = receiver.endings.len() == 1 || !cx.slice.wants_values_of(receiver.queue);
                (receiver.is_irregular, receiver.is_closed) = (receiver.is_irregular || is_alone, !is_alone);
            }
        }
    }

    /// Checks that the order did not matter, and makes unknown what it would have changed.
    pub(super) fn conclude(&mut self, receiver: Receiver<'a>) -> Result<Context<'a>, Refuted> {
        let cx = receiver.cx;
        if receiver.endings.len() == 1 {
            return Ok(cx);
        }
        // A receiver whose communication ignores the values cannot tell messages of one shape apart.
        let kinds: BTreeSet<Kind> = receiver.shapes.iter().flatten().copied().collect();
        if !cx.slice.wants_values_of(receiver.queue)
            && (receiver.shapes.len() == 1 || kinds.len() == 1)
            && !kinds.contains(&Kind::Control)
        {
            return Ok(cx);
        }
        let thread = &self.state.threads[cx.thread];
        let mut is_back = (thread.pc, thread.done) == receiver.head;
        let mut unknown: BTreeSet<u32> = BTreeSet::new();
        for (&position, usage) in receiver.usages.iter().filter(|(_, usage)| usage.is_common) {
            if usage.is_overwritten && (usage.is_read || usage.is_counted() || !usage.tests.is_empty())
                || usage.is_counted() && usage.is_read
            {
                return Err(Refuted);
            }
            unknown.extend(usage.is_overwritten.then_some(position));
        }
        for (&position, usage) in receiver.usages.iter().filter(|(_, usage)| usage.is_counted()) {
            let ends = [usage.initial, self.stored(&cx, position)].map(|word| self.known(word));
            let ([Some(first), Some(last)], true) = (ends, usage.is_common && !usage.tests.is_empty()) else {
                continue;
            };
            let values = (first as i16).min(last as i16)..=(first as i16).max(last as i16);
            self.steps += (values.len() * usage.tests.len()) as u64 / 8;
            let mut before_last = values.map(|value| value as u16).filter(|&value| value != last);
            if usage.rises && usage.falls
                || before_last
                    .any(|value| usage.tests.iter().any(|test| test.holds(value) != test.holds(first)))
            {
                return Err(Refuted);
            }
            if usage.tests.iter().all(|test| test.holds(last) == test.holds(first)) {
                continue;
            }
            let exit = receiver.endings.values().next().and_then(|ending| ending.test);
            let leaves =
                usage.tests.iter().any(|test| Some(test.pc) == exit && test.holds(last) != test.holds(first));
            let is_alike = |ending: &Ending| {
                ending.test == exit && !ending.is_irregular && ending.counted.contains(&position)
            };
            if !leaves || !receiver.is_closed || !receiver.endings.values().all(is_alike) {
                return Err(Refuted);
            }
            unknown.extend(receiver.endings.values().flat_map(|ending| &ending.written_after));
            is_back = true;
        }
        if !is_back || receiver.is_irregular {
            return Err(Refuted);
        }
        unknown
            .into_iter()
            .for_each(|position| self.state.words[cx.words + position as usize] = Word::UNKNOWN);
        Ok(cx)
    }
}
