//! The outputs of routes, and the arbiters of the links that several share.

use fearless_simd::prelude::*;
use fearless_simd::u64x8;
use tungsten_ir::fabric::Port;

use super::sent_wire;
use super::shape::FifoIndex;
use crate::engine::decoupled::wires::Wires;
use crate::engine::fabric::Turn;
use crate::engine::planes::{Fifo, Plane, SLOTS, Turns};

/// One way from a FIFO to another, in the same PE or behind a link.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Edge {
    pub port: Port,
    pub from: FifoIndex,
    pub to: FifoIndex,
}

/// An edge in every PE of a block. By itself it needs no turn, as on a ramp.
pub struct Ramp {
    pub edge: Edge,
    /// Where the edge exists.
    present: Plane,
    /// Where it has passed on the oldest wavelet, or the one that was popped in the last cycle.
    pub served: Plane,
}

impl Ramp {
    /// Where it has yet to pass on the oldest wavelet.
    #[inline(always)]
    fn pending<S: Simd>(&self, simd: S, from: &Fifo) -> u64x8<S> {
        self.present.load(simd) & (!self.served.load(simd) | from.popped.load(simd))
    }

    /// Notes where that is still so after this cycle.
    #[inline(always)]
    fn hold<S: Simd>(&mut self, pending: u64x8<S>, from: &mut Fifo) {
        self.served.store(self.present.load(pending.simd) & !pending);
        from.held.add(pending);
    }

    /// Moves a wavelet wherever there is one and the other FIFO is not `full`, and returns where.
    #[inline(always)]
    pub fn step<S: Simd>(&mut self, simd: S, fifos: &mut [Fifo], full: &Plane) -> u64x8<S> {
        let from = &mut fifos[self.edge.from.index()];
        let pending = self.pending(simd, from);
        let moved = pending & from.ready.load(simd) & !full.load(simd);
        self.hold(pending & !moved, from);
        fifos[self.edge.to.index()].pushed.add(moved);
        moved
    }
}

/// For each PE of a block, where a rival comes in the order of turns on its link.
pub type Places = Box<[u8; SLOTS]>;

/// An edge that takes turns on a link.
pub struct Rival {
    pub ramp: Ramp,
    /// Where it was the last to use the link, and where an earlier rival was.
    pub holds: Plane,
    follows_holder: Plane,
    /// Where it could move a wavelet in this cycle, and then where it does.
    request: Plane,
    grant: Plane,
    /// The other rivals that come before it in some PE, and where they do.
    earlier: Vec<(usize, Plane)>,
}

impl Rival {
    pub fn new(edge: Edge) -> Rival {
        let none = Plane::default();
        Rival {
            ramp: Ramp { edge, present: none, served: none },
            holds: none,
            follows_holder: none,
            request: none,
            grant: none,
            earlier: Vec::new(),
        }
    }

    pub fn add(&mut self, bit: usize, has_served: bool, turn: Option<Turn>) {
        self.ramp.present.set(bit, true);
        self.ramp.served.set(bit, has_served);
        self.holds.set(bit, turn.is_some_and(|turn| turn.order.is_eq()));
        self.follows_holder.set(bit, turn.is_some_and(|turn| turn.order.is_gt()));
    }

    /// Where it comes before the round-robin order wraps, given where the holder is `in_turn`.
    #[inline(always)]
    fn is_early<S: Simd>(&self, in_turn: u64x8<S>) -> u64x8<S> {
        self.follows_holder.load(in_turn.simd) | self.holds.load(in_turn.simd) & in_turn
    }
}

/// One link out of every PE of a block.
#[derive(Default)]
pub struct Link {
    pub rivals: Vec<Rival>,
    pub turns: Turns,
}

impl Link {
    /// Tells every rival which others come before it, given the `places` of each.
    pub fn order(&mut self, places: &[Places]) {
        for (index, other) in
            (0..places.len()).flat_map(|index| (0..places.len()).map(move |other| (index, other)))
        {
            let [own, theirs] = [index, other].map(|index| self.rivals[index].ramp.present.0);
            let mut earlier = Plane::default();
            for bit in Plane(std::array::from_fn(|word| own[word] & theirs[word])).ones() {
                earlier.set(bit, places[other][bit] < places[index][bit]);
            }
            self.rivals[index].earlier.extend(earlier.any().then_some((other, earlier)));
        }
    }

    /// Gives the link to the first request in turn, and returns where there was one. The neighbour of each PE of `block`
    /// is `offset` PEs on, and a turn is `length` wavelets.
    #[inline(always)]
    pub fn step<S: Simd>(
        &mut self,
        simd: S,
        fifos: &mut [Fifo],
        (full, sent): (&Wires, &mut Wires),
        (block, offset): (usize, isize),
        length: usize,
    ) -> u64x8<S> {
        let (none, in_turn) = (u64x8::splat(simd, 0), self.turns.unfinished(simd));
        let (mut any, mut any_early) = (none, none);
        for rival in &mut self.rivals {
            let Edge { port, from, to } = rival.ramp.edge;
            let from = &fifos[from.index()];
            let request = rival.ramp.pending(simd, from)
                & from.ready.load(simd)
                & !full.shifted(simd, to.index(), block, offset);
            rival.request.store(request);
            sent.at(sent_wire(port, to), block).store(none);
            (any, any_early) = (any | request, any_early | request & rival.is_early(in_turn));
        }

        for rival in &mut self.rivals {
            rival.request.store(rival.request.load(simd) & (rival.is_early(in_turn) | !any_early));
        }
        for index in 0..self.rivals.len() {
            let mut grant = self.rivals[index].request.load(simd);
            for (other, is_earlier) in &self.rivals[index].earlier {
                grant &= !(self.rivals[*other].request.load(simd) & is_earlier.load(simd));
            }
            self.rivals[index].grant.store(grant);
        }

        let mut kept = none;
        for index in 0..self.rivals.len() {
            let mut follows_holder = self.rivals[index].follows_holder.load(simd) & !any;
            for (other, is_earlier) in &self.rivals[index].earlier {
                follows_holder |= self.rivals[*other].grant.load(simd) & is_earlier.load(simd);
            }
            let rival = &mut self.rivals[index];
            let Edge { port, from, to } = rival.ramp.edge;
            let (from, holds, grant) =
                (&mut fifos[from.index()], rival.holds.load(simd), rival.grant.load(simd));
            rival.follows_holder.store(follows_holder);
            rival.holds.store(grant | holds & !any);
            rival.ramp.hold(rival.ramp.pending(simd, from) & !grant, from);
            sent.at(sent_wire(port, to), block).add(grant);
            kept |= grant & holds;
        }

        self.turns.count(any, kept, length);
        any
    }
}
