//! Addressed messages from many senders, without trying their orders.
//!
//! An *exchange* delivers every message that can be sent from a settled state, straight to its receiver. One order
//! stands for all if these hold:
//!
//! 1. Each message has a whole route, and its sender waits for nothing else while it sends it.
//! 2. Each receiver already waits for messages, and takes all of its own without waiting for anything else.
//!    Routes that go along the row first cannot form a cycle, so with the first rule the bank always drains.
//! 3. Each receiver ends in the same state in any order, which [`Receiver`] checks.
//! 4. Every message of the next exchange is sent after all receivers of this one have finished.

use std::collections::BTreeMap;

use tungsten_ir::fabric::{Bank, Port};
use tungsten_sim::state::{Buffer, Need};
use tungsten_sim::{Header, Kind};

use super::channel::Token;
use super::knowledge::Knowledge;
use super::receiver::Receiver;
use super::{Actor, Model, Pe, Status};

/// One of the rules of an exchange does not hold.
pub(super) struct Refuted;

type Receivers<'a> = BTreeMap<(Pe, Bank), Receiver<'a>>;

impl<'a> Model<'a> {
    /// Runs an exchange, or finds that messages cannot be counted.
    pub fn exchange(&mut self) {
        self.is_refuted |= self.try_exchange().is_err();
    }

    fn try_exchange(&mut self) -> Result<(), Refuted> {
        self.time += 1;
        let (mut receivers, mut partial) = (Receivers::new(), BTreeMap::new());
        // Unfinished messages lie outside the state, so its terms must keep their numbers.
        let most_terms = std::mem::replace(&mut self.most_terms, usize::MAX);
        while !self.state.sending.is_empty() && !self.is_exhausted() {
            for sender in std::mem::take(&mut self.state.sending) {
                self.drain(sender, partial.entry(sender).or_default(), &mut receivers)?;
            }
            self.settle();
            let wiring = self.wiring;
            let is_sender = |actor: &Actor| {
                let &Actor::Thread(pe, _) = actor else { return false };
                let mut outputs = wiring.plan(pe).outputs().map(Buffer::Output);
                outputs.any(|buffer| partial.contains_key(&Actor::Move(pe, buffer, Port::Core)))
            };
            while self.state.sending.is_empty() && !self.is_exhausted() {
                let going: Vec<Actor> = self.state.paused.extract_if(.., |actor| is_sender(actor)).collect();
                if going.is_empty() {
                    break;
                }
                going.into_iter().for_each(|actor| self.release(actor));
                self.settle();
            }
        }
        self.most_terms = most_terms;
        if self.is_exhausted() {
            return Ok(());
        }
        if partial.values().any(|message| !message.is_empty()) {
            return Err(Refuted);
        }
        self.finish(receivers)
    }

    /// Takes what one output queue holds, and delivers each message that is whole.
    fn drain(
        &mut self,
        sender: Actor,
        message: &mut Vec<Token>,
        receivers: &mut Receivers<'a>,
    ) -> Result<(), Refuted> {
        self.release(sender);
        let Actor::Move(pe, buffer, _) = sender else { return Err(Refuted) };
        let (id, plan) = (self.wiring.queue(pe, buffer), self.wiring.plan(pe));
        let color = self.color(id);
        let bank = plan.bank(color).filter(|bank| bank.color(Port::Core) == color && !plan.is_volatile);
        let bank = bank.ok_or(Refuted)?;
        while let Some((token, _)) = self.oldest(buffer, id) {
            let is_in_turn = self.state.barrier.is_none_or(|barrier| barrier == token.knowledge);
            if !is_in_turn
                || !token.is_prompt && !message.is_empty()
                || matches!(token.kind, Kind::Flip | Kind::Half)
            {
                return Err(Refuted);
            }
            self.retire(pe, buffer, id, token, 1);
            message.push(Token { knowledge: Knowledge::NONE, ..token });
            let header = Header(message[0].data().ok_or(Refuted)?);
            if message.len() > usize::from(header.length()) {
                let to = self.destination(pe, bank, header).ok_or(Refuted)?;
                let mut receiver =
                    receivers.remove(&(to, bank)).map_or_else(|| self.receiver(to, bank), Ok)?;
                self.deliver(&mut receiver, pe, &std::mem::take(message))?;
                receivers.insert((to, bank), receiver);
            }
        }
        Ok(())
    }

    /// The PE that a header names, if the message gets there.
    fn destination(&mut self, mut pe: Pe, bank: Bank, header: Header) -> Option<Pe> {
        loop {
            self.steps += 1;
            let plan = self.wiring.plan(pe);
            plan.bank(bank.color(Port::Core)).filter(|_| !plan.is_volatile && !header.is_long())?;
            match header.heading(self.wiring.coord(pe)) {
                Port::Core => return (self.wiring.coord(pe) == header.destination()).then_some(pe),
                port => pe = self.wiring.neighbour(pe, port)?,
            }
        }
    }

    /// The thread of `pe` that has waited for messages since before this exchange.
    fn receiver(&mut self, pe: Pe, bank: Bank) -> Result<Receiver<'a>, Refuted> {
        let queue = self.input_queue_of(pe, bank.color(Port::Core)).ok_or(Refuted)?;
        let waiting =
            self.threads_of(pe).find(|(_, thread)| thread.status == Status::Waiting(Need::Input(queue)));
        let (id, _) =
            waiting.filter(|&(id, _)| !self.has_moved(Actor::Thread(pe, id), self.time)).ok_or(Refuted)?;
        if self.state.filters.contains_key(&self.wiring.queue(pe, Buffer::Input(queue))) {
            return Err(Refuted);
        }
        Ok(Receiver::new(self, self.context(pe, id), queue))
    }

    /// Lets the receivers go on. Each is then the only one who knows that it has finished.
    fn finish(&mut self, receivers: Receivers<'a>) -> Result<(), Refuted> {
        self.steps += self.size();
        self.state.threads.iter_mut().for_each(|thread| thread.knowledge = Knowledge::NONE);
        self.state.runs.table.values_mut().for_each(|run| run.token.knowledge = Knowledge::NONE);
        self.state.barrier = Some(self.knowledge.of(0..receivers.len()).ok_or(Refuted)?);
        for (number, receiver) in receivers.into_values().enumerate() {
            let cx = self.conclude(receiver)?;
            self.state.threads[cx.thread].knowledge = self.knowledge.of([number]).ok_or(Refuted)?;
            if self.state.threads[cx.thread].status != Status::Faulted {
                self.release(Actor::Thread(cx.pe, cx.id));
            }
        }
        Ok(())
    }
}
