//! Vector transfers whose values do not matter, many elements at a time.
//!
//! A *burst* moves what one core's queues hold or have room for. A *stream* goes further. Where the whole route from a
//! send to its receives holds only wavelets that are alike, sending one more and receiving one leaves every buffer as it
//! was. So any number of them can pass by counting alone, however little the buffers hold.

use tungsten_compile::bytecode::{Operand, Queue, Vector};
use tungsten_sim::Kind;
use tungsten_sim::state::{Buffer, Need};

use super::channel::{ChannelId, Token};
use super::fabric::{Refusal, Target};
use super::value::Word;
use super::vector::packs;
use super::{Context, Model, Pe, Stall, Status};
use crate::slice::{Mode, Step, source_type};

/// A send of fewer elements does not look for a stream, since that takes a walk along its route.
const SHORTEST_STREAM: u32 = 8;

/// How many of an instruction's elements a wavelet of `kind` brings, unless it must be read one by one.
fn elements_in(vector: &Vector, kind: Kind) -> Option<u32> {
    match (source_type(vector).words(), kind) {
        (2, Kind::Raw | Kind::Integer | Kind::Float) | (1, Kind::Half) => Some(1),
        (1, Kind::Raw | Kind::Pair) => Some(2),
        _ => None,
    }
}

/// The wavelet that an instruction sends, and how many of its elements that holds.
fn sent_by(vector: &Vector) -> (Token, u32) {
    let (kind, each) = if packs(vector) { (Kind::Pair, 2) } else { (Kind::of(vector.ty), 1) };
    (Token::new(Word::UNKNOWN, Word::UNKNOWN, kind), each)
}

fn is_in_memory(operand: &Operand) -> bool {
    matches!(operand, Operand::Scalar(_) | Operand::Memory { .. })
}

/// A thread that takes a stream, and may pass it on.
struct Taker<'a> {
    cx: Context<'a>,
    step: &'a Step,
    vector: &'a Vector,
    queue: Queue,
    /// The wavelet that it takes, and how many elements that brings.
    token: Token,
    each: u32,
    /// The wavelets that it is certain to take.
    wanted: u32,
}

impl<'a> Model<'a> {
    /// Whether an instruction only moves unknown values, and no other thread can interfere.
    pub(super) fn is_bulk(&self, cx: &Context, step: &Step, vector: &Vector) -> bool {
        let is_plain = step.communicates && !step.guards_transfer && !matches!(step.mode, Mode::Symbolic);
        is_plain
            && !self.flat_addressing
            && !vector.endless
            && vector.until.is_none()
            && !self.has_rival(cx, step.claim)
    }

    /// Runs up to `most` elements of a bulk instruction, and returns how many it did.
    pub(super) fn burst(
        &mut self,
        cx: &Context,
        step: &Step,
        vector: &Vector,
        most: u32,
    ) -> Result<u32, Stall> {
        let (mut count, mut is_paired) = (most, false);
        let (mut sources, mut queues) = ([None; 3], 0);
        for operand in &vector.sources {
            let queue = match *operand {
                Operand::Scalar(_) | Operand::Memory { .. } => continue,
                Operand::Queue(queue) => queue,
                Operand::Fifo(_) | Operand::Walk(_) | Operand::Stream(_) => return Ok(0),
            };
            self.require_input(cx, queue, source_type(vector).words())?;
            let id = self.wiring.queue(cx.pe, Buffer::Input(queue));
            let channel = &self.state.channels[id];
            let (Some((token, run)), false) = (self.state.runs.oldest(channel), channel.is_half_taken) else {
                return Ok(0);
            };
            let Some(each) = elements_in(vector, token.kind) else { return Ok(0) };
            (sources[queues], queues) = (Some((queue, id, token, each)), queues + 1);
            (count, is_paired) = (count.min(run * each), is_paired || each == 2);
        }
        let done = self.state.threads[cx.thread].done;
        let output = match vector.to {
            Operand::Scalar(_) | Operand::Memory { .. } => None,
            Operand::Queue(queue) => {
                let (token, each) = sent_by(vector);
                if !done.is_multiple_of(each) || self.is_on_bank(cx.pe, queue) {
                    return Ok(0);
                }
                if queues == 0
                    && most >= SHORTEST_STREAM
                    && let passed @ 1.. = self.stream(cx, queue, token, most / each)
                {
                    self.fill(cx, &step.clobbers, Word::UNKNOWN);
                    return Ok(passed * each);
                }
                (count, is_paired) =
                    (count.min(self.require_room(cx, queue)? * each), is_paired || each == 2);
                Some((queue, token, each))
            }
            Operand::Fifo(_) | Operand::Walk(_) | Operand::Stream(_) => return Ok(0),
        };
        count &= !(is_paired as u32);
        if count == 0 {
            return Ok(0);
        }
        for source in &sources[..queues] {
            let &Some((queue, id, token, each)) = source else { continue };
            self.take_whole(cx, queue, id, token, count / each);
        }
        if let Some((queue, token, each)) = output {
            self.send_all(cx, queue, token, count / each);
        }
        self.fill(cx, &step.clobbers, Word::UNKNOWN);
        Ok(count)
    }

    /// Passes up to `most` of `token` from an output queue to those that take them, and returns how many it did.
    fn stream(&mut self, cx: &Context, queue: Queue, token: Token, most: u32) -> u32 {
        let Some((channels, takers)) = self.course(cx, queue, token) else { return 0 };
        let count = takers.iter().fold(most, |count, taker| count.min(taker.wanted));
        if count == 0 {
            return 0;
        }
        channels.into_iter().for_each(|id| self.channel_stamps[id] = self.time);
        self.state.channels[self.wiring.queue(cx.pe, Buffer::Output(queue))].tally(token, count);
        for Taker { cx, step, vector, queue, token, each, .. } in takers {
            let input = &mut self.state.channels[self.wiring.queue(cx.pe, Buffer::Input(queue))];
            input.wavelets = input.wavelets.saturating_add(count);
            if let Operand::Queue(onward) = vector.to {
                let output = self.wiring.queue(cx.pe, Buffer::Output(onward));
                self.state.channels[output].tally(sent_by(vector).0, count);
            }
            self.learn(&cx, token.knowledge);
            self.fill(&cx, &step.clobbers, Word::UNKNOWN);
            self.count(&cx, 2);
            let thread = &mut self.state.threads[cx.thread];
            (thread.done, thread.status) = (thread.done + count * each, Status::Ready);
            self.schedule_core(cx.pe);
        }
        count
    }

    /// The buffers and the threads that a stream of `token` from an output queue passes, if nothing else can get in its
    /// way. Each of them has one feeder, so they form a tree.
    fn course(
        &mut self,
        cx: &Context,
        queue: Queue,
        token: Token,
    ) -> Option<(Vec<ChannelId>, Vec<Taker<'a>>)> {
        let knowledge = self.state.threads[cx.thread].knowledge;
        let mut pending = vec![(cx.pe, Buffer::Output(queue), Token { knowledge, ..token })];
        let (mut channels, mut takers) = (Vec::new(), Vec::new());
        while let Some((pe, buffer, token)) = pending.pop() {
            self.steps += 1;
            let id = self.wiring.channel(pe, buffer).filter(|&id| self.holds_only(pe, id, token))?;
            channels.push(id);
            if let Buffer::Input(queue) = buffer {
                let taker = self.taker(pe, queue, token)?;
                if let Operand::Queue(onward) = taker.vector.to {
                    let own = self.state.threads[taker.cx.thread].knowledge;
                    let knowledge = self.knowledge.union(own, token.knowledge);
                    let sent = Token { knowledge, ..sent_by(taker.vector).0 };
                    pending.push((pe, Buffer::Output(onward), sent));
                }
                takers.push(taker);
                continue;
            }
            for port in self.pending(pe, buffer, id, token).iter() {
                let (target, entry) = self.target(pe, buffer, id, port, token);
                let (Ok(_) | Err(Refusal::Full)) = self.room(target, entry, self.color(id), token) else {
                    return None;
                };
                if let Target::Buffer(next, entered, ..) = target {
                    pending.push((next, entered, token));
                }
            }
        }
        Some((channels, takers))
    }

    /// Whether a buffer holds nothing but whole wavelets like `token`, and passes them on without a choice.
    fn holds_only(&self, pe: Pe, id: ChannelId, token: Token) -> bool {
        let (plan, channel) = (self.wiring.plan(pe), &self.state.channels[id]);
        self.state.runs.oldest(channel).is_none_or(|oldest| oldest == (token, channel.len.into()))
            && channel.served.is_empty()
            && channel.deferred.is_empty()
            && !channel.is_half_taken
            && !channel.is_flooded
            && !plan.is_volatile
            && plan.bank(channel.color).is_none()
            && !self.switch(id).output.torn_down
            && !self.state.filters.contains_key(&id)
    }

    /// The thread that is in a bulk instruction whose only input is `queue`, and that sends on as many wavelets as it
    /// takes, or none.
    fn taker(&mut self, pe: Pe, queue: Queue, token: Token) -> Option<Taker<'a>> {
        let (image, slice) = self.wiring.plan(pe).code?;
        let (id, pc, vector) = self.threads_of(pe).find_map(|(id, thread)| {
            let vector = image.vector_at(thread.pc)?;
            let mut inputs = vector.sources.iter().filter(|source| !is_in_memory(source));
            let is_moving =
                matches!(thread.status, Status::Ready | Status::Waiting(Need::Input(_) | Need::Output(_)));
            (is_moving && inputs.next() == Some(&Operand::Queue(queue)) && inputs.next().is_none())
                .then_some((id, thread.pc, vector))
        })?;
        let (cx, step, each) = (self.context(pe, id), &slice.steps[pc], elements_in(vector, token.kind)?);
        let done = self.state.threads[cx.thread].done;
        let keeps_pace = match vector.to {
            Operand::Queue(_) => sent_by(vector).1 == each && done.is_multiple_of(each),
            ref to => is_in_memory(to),
        };
        if !keeps_pace || !self.is_bulk(&cx, step, vector) {
            return None;
        }
        let wanted = self.extent(&cx, vector).ok()?.certain.saturating_sub(done) / each;
        Some(Taker { cx, step, vector, queue, token, each, wanted })
    }
}
