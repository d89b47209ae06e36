//! A core's side of its queues and FIFOs.

use tungsten_compile::bytecode::{FifoId, Queue, Slot};
use tungsten_ir::kernel::Scalar;
use tungsten_sim::state::{Buffer, EventKind, Need, Reading};
use tungsten_sim::{Header, Kind};

use super::channel::{ChannelId, Token};
use super::knowledge::Knowledge;
use super::value::{Bits, Value, Word};
use super::{Context, Messages, Model, Pe, Stall};
use crate::slice::Mode;

impl Model<'_> {
    /// Waits until one or two halves can be read.
    pub(super) fn require_input(&self, cx: &Context, queue: Queue, halves: u32) -> Result<(), Stall> {
        let channel = &self.state.channels[self.wiring.queue(cx.pe, Buffer::Input(queue))];
        let there = channel.halves as u32 - channel.is_half_taken as u32;
        if there >= halves || channel.is_flooded { Ok(()) } else { Err(Stall::Wait(Need::Input(queue))) }
    }

    /// Waits for room, and returns how many wavelets fit.
    pub(super) fn require_room(&self, cx: &Context, queue: Queue) -> Result<u32, Stall> {
        let (buffer, id) = (Buffer::Output(queue), self.wiring.queue(cx.pe, Buffer::Output(queue)));
        match self.depth(cx.pe, buffer) - self.state.channels[id].len as u32 {
            0 => Err(Stall::Wait(Need::Output(queue))),
            room => Ok(room),
        }
    }

    pub(super) fn is_control_next(&mut self, cx: &Context, queue: Queue) -> bool {
        let channel = &self.state.channels[self.wiring.queue(cx.pe, Buffer::Input(queue))];
        self.is_refuted |= channel.is_flooded;
        !channel.is_half_taken
            && self.state.runs.oldest(channel).is_some_and(|(token, _)| token.kind == Kind::Control)
    }

    /// Takes a value that is there. A color carries a stream of halves, however they were packed.
    pub(super) fn take(&mut self, cx: &Context, queue: Queue, ty: Scalar, mode: Mode) -> Bits {
        let id = self.wiring.queue(cx.pe, Buffer::Input(queue));
        if self.state.channels[id].is_flooded {
            return self.state.terms.bits(Value::Unknown, ty);
        }
        let (read, is_aligned) = (Reading::of(ty), !self.state.channels[id].is_half_taken);
        let (low, sent) = self.take_half(cx, queue, id);
        // A control wavelet is never joined to what came before it.
        let is_whole = read != Reading::Half && !self.is_control_next(cx, queue);
        let high = if is_whole { self.take_half(cx, queue, id).0 } else { Word::ZERO };
        let fits = match (read, sent) {
            (Reading::Raw, _) | (_, Kind::Raw | Kind::Control) => true,
            (Reading::Half, _) => !matches!(sent, Kind::Integer | Kind::Float),
            (Reading::Integer | Reading::Float, _) => {
                is_aligned && matches!(sent, Kind::Integer | Kind::Float)
            }
        };
        if !fits {
            let is_error = sent == Kind::Float || read == Reading::Float;
            self.note(cx, EventKind::WidthMismatch { queue, sent, read }, is_error);
        }
        let kept = |word: Word| match mode {
            Mode::Symbolic => word,
            Mode::Concrete if word.known().is_some() => word,
            Mode::Concrete | Mode::Opaque => Word::UNKNOWN,
        };
        let bits = [kept(low), if read == Reading::Half { high } else { kept(high) }, Word::ZERO, Word::ZERO];
        self.wrapped(bits, ty)
    }

    /// `bits` without what lies beyond a narrow type.
    pub(super) fn wrapped(&mut self, bits: Bits, ty: Scalar) -> Bits {
        let Scalar::Bits(_) = ty else { return bits };
        let value = self.state.terms.value(&bits, ty);
        let value = self.state.terms.extract(value, ty, 0, ty);
        self.state.terms.bits(value, ty)
    }

    fn take_half(&mut self, cx: &Context, queue: Queue, id: ChannelId) -> (Word, Kind) {
        let channel = &mut self.state.channels[id];
        let (token, _) = self.state.runs.oldest(channel).expect("the thread has waited for it");
        let half = if channel.is_half_taken { token.high } else { token.low };
        channel.is_half_taken = !channel.is_half_taken && !matches!(token.kind, Kind::Half);
        self.take_whole(cx, queue, id, token, !self.state.channels[id].is_half_taken as u32);
        (half, token.kind)
    }

    /// Takes `count` wavelets of the oldest run, which are all `token`.
    pub(super) fn take_whole(&mut self, cx: &Context, queue: Queue, id: ChannelId, token: Token, count: u32) {
        self.learn(cx, token.knowledge);
        if count > 0 {
            let channel = &mut self.state.channels[id];
            channel.wavelets = channel.wavelets.saturating_add(count);
            self.state.runs.pop(channel, count);
            self.channel_stamps[id] = self.time;
            self.make_room(cx.pe, Buffer::Input(queue), id);
        }
    }

    /// Notes that the thread has waited for another, who had this `knowledge`.
    pub(super) fn learn(&mut self, cx: &Context, knowledge: Knowledge) {
        let thread = &mut self.state.threads[cx.thread];
        (thread.knowledge, thread.streak) = (self.knowledge.union(thread.knowledge, knowledge), None);
    }

    pub(super) fn is_on_bank(&self, pe: Pe, output: Queue) -> bool {
        self.wiring.plan(pe).bank(self.color(self.wiring.queue(pe, Buffer::Output(output)))).is_some()
    }

    /// Queues a wavelet for which there is room. A router must be able to read it if it is a header.
    pub(super) fn send(&mut self, cx: &Context, queue: Queue, mut token: Token) -> Result<(), Stall> {
        let id = self.wiring.queue(cx.pe, Buffer::Output(queue));
        if self.is_on_bank(cx.pe, queue) && token.kind != Kind::Flip {
            let remaining = match self.state.channels[id].remaining {
                0 => {
                    let header =
                        self.state.terms.value(&[token.low, token.high, Word::ZERO, Word::ZERO], Scalar::U32);
                    let header = self.number(header, "the header of a message")? as u32;
                    (token.low, token.high) = (Word::of(header as u16), Word::of((header >> 16) as u16));
                    Header(header).length()
                }
                remaining => remaining - 1,
            };
            self.state.channels[id].remaining = remaining;
            if self.messages == Messages::Counted {
                token.is_prompt = self.state.threads[cx.thread].streak == Some(queue);
                self.send_all(cx, queue, token, 1);
                self.state.threads[cx.thread].streak = Some(queue);
                return Ok(());
            }
        }
        self.send_all(cx, queue, token, 1);
        Ok(())
    }

    pub(super) fn send_all(&mut self, cx: &Context, queue: Queue, token: Token, count: u32) {
        let id = self.wiring.queue(cx.pe, Buffer::Output(queue));
        let (thread, channel) = (&mut self.state.threads[cx.thread], &mut self.state.channels[id]);
        thread.streak = None;
        channel.tally(token, count);
        self.state.runs.push(channel, Token { knowledge: thread.knowledge, ..token }, count);
        self.schedule_channel(cx.pe, Buffer::Output(queue), id);
    }

    /// The position of a FIFO's oldest value, and how many it holds.
    pub(super) fn fifo_state(&mut self, cx: &Context, fifo: FifoId) -> Result<(u16, u16), Stall> {
        let state = cx.image.fifos[fifo].state;
        Ok((self.number_in(cx, state, "a FIFO")?, self.number_in(cx, Slot(state.0 + 1), "a FIFO")?))
    }

    /// Takes a value from a FIFO that has one.
    pub(super) fn dequeue(
        &mut self,
        cx: &Context,
        id: FifoId,
        ty: Scalar,
        mode: Mode,
    ) -> Result<Bits, Stall> {
        let (fifo, (oldest, len)) = (&cx.image.fifos[id], self.fifo_state(cx, id)?);
        let slot = u32::from(fifo.memory.0) + u32::from(oldest) * ty.words();
        let bits = self.fetch(cx, slot, ty, if cx.slice.fifos_overlap { Mode::Opaque } else { mode });
        // What is left behind would only keep states apart.
        self.put(cx, slot, ty.words(), &[Word::UNKNOWN; 4]);
        let state = [(oldest + 1) % fifo.capacity, len - 1, 0, 0].map(Word::of);
        self.put(cx, fifo.state.0.into(), 2, &state);
        self.state.threads[cx.thread].streak = None;
        Ok(bits)
    }

    /// Puts a value into a FIFO that has room.
    pub(super) fn enqueue(&mut self, cx: &Context, id: FifoId, ty: Scalar, bits: &Bits) -> Result<(), Stall> {
        let (fifo, (oldest, len)) = (&cx.image.fifos[id], self.fifo_state(cx, id)?);
        let position = (u32::from(oldest) + u32::from(len)) % u32::from(fifo.capacity);
        self.put(cx, u32::from(fifo.memory.0) + position * ty.words(), ty.words(), bits);
        self.set_word(cx, u32::from(fifo.state.0) + 1, Word::of(len + 1));
        self.state.threads[cx.thread].streak = None;
        Ok(())
    }
}
