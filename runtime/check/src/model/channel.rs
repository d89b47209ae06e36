//! Buffers, and the symbolic wavelets in them.

use tungsten_ir::fabric::{Color, Port, Ports};
use tungsten_ir::{Table, id};
use tungsten_sim::{Kind, Wavelet};

use super::knowledge::Knowledge;
use super::routes::RouteId;
use super::value::Word;

id! {
    /// A [`Channel`].
    pub(crate) ChannelId;
    /// A [`Run`].
    pub(super) RunId;
}

/// A wavelet whose halves may be unknown.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Token {
    pub low: Word,
    pub high: Word,
    pub kind: Kind,
    /// On a bank: whether its sender waited for nothing else since it sent the wavelet before.
    pub is_prompt: bool,
    /// What its sender knew.
    pub knowledge: Knowledge,
}

impl Token {
    pub fn new(low: Word, high: Word, kind: Kind) -> Token {
        Token { low, high, kind, is_prompt: false, knowledge: Knowledge::NONE }
    }

    pub fn of(Wavelet { data, kind }: Wavelet) -> Token {
        Token::new(Word::of(data as u16), Word::of((data >> 16) as u16), kind)
    }

    pub fn data(self) -> Option<u32> {
        Some(u32::from(self.low.known()?) | u32::from(self.high.known()?) << 16)
    }

    /// The wavelet, with zeros for unknown halves. The high half of a control wavelet is always known.
    pub fn wavelet(self) -> Wavelet {
        let half = |word: Word| u32::from(word.known().unwrap_or(0));
        Wavelet { data: half(self.low) | half(self.high) << 16, kind: self.kind }
    }

    /// The room that it takes in an input queue.
    #[inline(always)]
    pub fn halves(self) -> u32 {
        if matches!(self.kind, Kind::Half) { 1 } else { 2 }
    }
}

/// Equal wavelets in a row, which move together.
#[derive(Clone, Copy)]
pub(super) struct Run {
    pub token: Token,
    pub count: u32,
    next: Option<RunId>,
}

/// The contents of every buffer, as linked lists in one table, so that a state is copied in one piece.
#[derive(Clone, Default)]
pub(super) struct Runs {
    /// A free run has a count of 0.
    pub table: Table<RunId, Run>,
    free: Option<RunId>,
}

/// A queue of a core, a router's buffer for one color, or a host port. The default is empty.
#[derive(Clone, Copy, Default)]
pub(super) struct Channel {
    pub ends: Option<(RunId, RunId)>,
    pub len: u8,
    /// What [`Token::halves`] adds up to.
    pub halves: u8,
    /// Whether the core has read the low half of the oldest wavelet.
    pub is_half_taken: bool,
    /// The wavelets that have left an input queue or a host port, or entered an output queue.
    pub wavelets: u32,
    pub lone_halves: u32,
    pub color: Color,
    /// A queue's register, which sets its color.
    pub register: u16,
    pub route: RouteId,
    /// In a [cone](super::cone): whether PEs outside it can fill this buffer at will.
    pub is_flooded: bool,
    /// The ports by which the oldest wavelet has left already.
    pub served: Ports,
    /// The ports whose moves wait for the search to choose them.
    pub deferred: Ports,
    /// On a bank: where the passing message goes, and how many of its wavelets are still to pass.
    pub heading: Port,
    pub remaining: u8,
    /// The buffer whose message is entering, which locks the others out.
    pub owner: Option<Color>,
    /// Whether a feeder has found it full since it last lost a wavelet.
    pub is_awaited: bool,
    pub is_scheduled: bool,
}

impl Channel {
    /// Counts `count` of `token` as having entered an output queue.
    pub fn tally(&mut self, token: Token, count: u32) {
        self.wavelets = self.wavelets.saturating_add(count);
        self.lone_halves = self.lone_halves.saturating_add(count * (2 - token.halves()));
    }
}

impl Runs {
    pub fn oldest(&self, channel: &Channel) -> Option<(Token, u32)> {
        let run = &self.table[channel.ends?.0];
        Some((run.token, run.count))
    }

    pub fn of(&self, channel: &Channel) -> impl Iterator<Item = &Run> {
        let first = channel.ends.map(|(first, _)| &self.table[first]);
        std::iter::successors(first, |run| run.next.map(|next| &self.table[next]))
    }

    pub fn push(&mut self, channel: &mut Channel, token: Token, count: u32) {
        channel.len += count as u8;
        channel.halves += (count * token.halves()) as u8;
        if let Some((_, last)) = channel.ends
            && self.table[last].token == token
        {
            self.table[last].count += count;
            return;
        }
        let run = Run { token, count, next: None };
        let id = match self.free {
            Some(id) => {
                self.free = std::mem::replace(&mut self.table[id], run).next;
                id
            }
            None => self.table.push(run),
        };
        channel.ends = Some(match channel.ends {
            Some((first, last)) => {
                self.table[last].next = Some(id);
                (first, id)
            }
            None => (id, id),
        });
    }

    /// Drops `count` wavelets of the oldest run.
    pub fn pop(&mut self, channel: &mut Channel, count: u32) {
        let Some((first, last)) = channel.ends else { return };
        let run = &mut self.table[first];
        run.count -= count;
        channel.len -= count as u8;
        channel.halves -= (count * run.token.halves()) as u8;
        if run.count == 0 {
            channel.ends = std::mem::replace(&mut run.next, self.free).map(|next| (next, last));
            self.free = Some(first);
        }
    }
}
