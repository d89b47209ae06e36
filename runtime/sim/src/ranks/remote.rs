//! The leader's way to the PEs of other ranks.
//!
//! The host goes from PE to PE, and a round trip for each would take minutes on a wafer. So writes wait
//! until an answer is needed, and a question about one PE is answered for its whole row.

use std::collections::HashMap;
use std::ops::Range;
use std::sync::{MutexGuard, PoisonError};

use tungsten_ir::fabric::Coord;

use super::wire::{Wire, take_blob};
use super::{Order, Question, Ranks};
use crate::simulator::Simulator;

/// About how many bytes of memory travel in one message.
const BATCH: usize = 1 << 20;

/// What the leader has yet to send, and what it has been told.
pub struct Desk {
    unsent: Vec<Vec<u8>>,
    known: HashMap<(u16, Question), Answers>,
}

/// The answers of a row, and where each PE's starts.
struct Answers {
    bytes: Vec<u8>,
    starts: Vec<u32>,
}

/// Another rank, as the leader sees it.
#[derive(Clone, Copy)]
pub struct Remote<'a> {
    ranks: &'a Ranks,
    rank: usize,
    first_column: u16,
}

impl Desk {
    pub fn new(ranks: usize) -> Desk {
        Desk { unsent: vec![Vec::new(); ranks], known: HashMap::new() }
    }

    fn forget(&mut self) {
        if !self.known.is_empty() {
            self.known = HashMap::new();
        }
    }
}

impl Answers {
    fn new(bytes: Vec<u8>) -> Answers {
        let (mut rest, mut starts) = (bytes.as_slice(), Vec::new());
        while !rest.is_empty() {
            let len = take_blob(&mut rest).len();
            starts.push((bytes.len() - rest.len() - len) as u32);
        }
        Answers { bytes, starts }
    }
}

impl Ranks {
    fn desk(&self) -> MutexGuard<'_, Desk> {
        self.desk.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Sends `order` to `ranks`, after what was waiting for them, and returns the replies of `repliers`.
    fn send(&self, desk: &mut Desk, order: &Order, ranks: &[usize], repliers: &[usize]) -> Vec<Vec<u8>> {
        let message = |&rank: &usize| {
            order.put(&mut desk.unsent[rank]);
            (rank, std::mem::take(&mut desk.unsent[rank]))
        };
        self.peers.trade(&ranks.iter().map(message).collect::<Vec<_>>(), repliers)
    }

    /// On the leader, gives every other rank an order that changes its state.
    pub fn tell_all(&self, order: &Order) {
        let desk = &mut self.desk();
        desk.forget();
        self.send(desk, order, &self.followers(), &[]);
    }

    /// On the leader, what every other rank replies to `order`.
    pub fn ask_all<T: Wire>(&self, order: &Order) -> Vec<T> {
        let followers = self.followers();
        let replies = self.send(&mut self.desk(), order, &followers, &followers);
        replies.iter().map(|reply| T::from_bytes(reply)).collect()
    }
}

impl Simulator {
    /// The rank that holds `at`, unless this one does or none does.
    #[inline]
    pub(crate) fn remote(&self, at: Coord) -> Option<Remote<'_>> {
        let (ranks, bounds) = (self.ranks.as_ref()?, self.program().bounds);
        let rank = bounds.index(at).and(ranks.holder(at.y)).filter(|&rank| rank != ranks.own)?;
        Some(Remote { ranks, rank, first_column: bounds.origin.x })
    }
}

impl Remote<'_> {
    fn reply(self, desk: &mut Desk, order: &Order) -> Vec<u8> {
        self.ranks.send(desk, order, &[self.rank], &[self.rank]).swap_remove(0)
    }

    /// Gives an order that changes the rank's state and has no reply.
    pub fn tell(self, order: &Order) {
        let desk = &mut self.ranks.desk();
        desk.forget();
        if desk.unsent[self.rank].len() < BATCH {
            order.put(&mut desk.unsent[self.rank]);
        } else {
            self.ranks.send(desk, order, &[self.rank], &[]);
        }
    }

    /// Gives an order that changes the rank's state, and waits for its reply.
    pub fn call<T: Wire>(self, order: &Order) -> T {
        let desk = &mut self.ranks.desk();
        desk.forget();
        T::from_bytes(&self.reply(desk, order))
    }

    pub fn ask<T: Wire>(self, at: Coord, question: Question) -> T {
        let (desk, key) = (&mut self.ranks.desk(), (at.y, question));
        if !desk.known.contains_key(&key) {
            let answers = Answers::new(self.reply(desk, &Order::Ask(at.y, question)));
            desk.known.insert(key, answers);
        }
        let Answers { bytes, starts } = &desk.known[&key];
        T::from_bytes(&bytes[starts[usize::from(at.x - self.first_column)] as usize..])
    }

    /// Shows `each` the memory of `first`, and of as many of the following parts as one message can bring.
    pub fn visit_memory<T>(
        self,
        first: (Coord, Range<usize>, T),
        rest: &mut std::iter::Peekable<impl Iterator<Item = (Coord, Range<usize>, T)>>,
        each: &mut impl FnMut(T, &[u8]),
    ) {
        let (mut parts, mut tags, mut size) = (Vec::new(), Vec::new(), 0);
        let mut next = Some(first);
        while let Some((at, range, tag)) = next {
            size += range.len() + size_of::<Range<usize>>();
            parts.push((at, range));
            tags.push(tag);
            next = rest.next_if(|(at, ..)| size < BATCH && self.ranks.bands[self.rank].contains(&at.y));
        }
        let reply = self.reply(&mut self.ranks.desk(), &Order::Read(parts));
        let mut bytes = reply.as_slice();
        tags.into_iter().for_each(|tag| each(tag, take_blob(&mut bytes)));
    }
}
