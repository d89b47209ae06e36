//! Queues or router buffers without their values, one for each bit.

use fearless_simd::prelude::*;
use fearless_simd::u64x8;

use super::Plane;
use crate::engine::time::Tick;

/// The bits of a FIFO's length.
const BITS: usize = 5;

/// One buffer at the start of a cycle.
#[derive(Clone, Copy, Debug)]
pub struct Occupancy {
    pub len: u32,
    /// Whether one of its wavelets becomes ready in the next cycle, and whether one does in the cycle after.
    pub young: [bool; 2],
}

impl Occupancy {
    /// That of a buffer in cycle `tick`, whose wavelets can leave from the ticks in `ready`.
    pub fn of(ready: impl Iterator<Item = Tick>, tick: Tick) -> Occupancy {
        ready.fold(Occupancy { len: 0, young: [false; 2] }, |Occupancy { len, young }, ready| Occupancy {
            len: len + 1,
            young: [young[0] || ready == tick + 1, young[1] || ready == tick + 2],
        })
    }

    /// When each wavelet can leave, oldest first, if this cycle is `tick`.
    pub fn ready_ticks(self, tick: Tick) -> impl Iterator<Item = Tick> {
        let young = (tick + 1..).zip(self.young).filter_map(|(tick, is_there)| is_there.then_some(tick));
        std::iter::repeat_n(tick, self.len as usize - young.clone().count()).chain(young)
    }
}

#[derive(Clone, Default)]
pub struct Fifo {
    /// Where its oldest wavelet can leave in this cycle.
    pub ready: Plane,
    /// Where that wavelet must stay, because some output has not taken it.
    pub held: Plane,
    /// Where a wavelet enters in this cycle, and where one left in the last.
    pub pushed: Plane,
    pub popped: Plane,
    /// Where the core's present or last step uses it.
    pub in_use: Plane,
    /// Its length in binary, lowest bit first.
    len: [Plane; BITS],
    /// As in [`Occupancy`].
    young: [Plane; 2],
    /// Where a wavelet takes two cycles to become ready, and where three. Elsewhere it takes one.
    delay: [Plane; 2],
    pub is_used: bool,
}

impl Fifo {
    /// The greatest capacity.
    pub const MOST: u32 = (1 << BITS) - 1;

    pub fn fill(&mut self, bit: usize, Occupancy { len, young }: Occupancy, delay: Tick) {
        debug_assert!((1..=3).contains(&delay));
        self.len.iter_mut().enumerate().for_each(|(digit, plane)| plane.set(bit, len >> digit & 1 != 0));
        for (index, is_young) in young.into_iter().enumerate() {
            self.young[index].set(bit, is_young);
            self.delay[index].set(bit, delay as usize == 2 + index);
        }
        self.ready.set(bit, len > u32::from(young[0]) + u32::from(young[1]));
    }

    pub fn occupancy(&self, bit: usize) -> Occupancy {
        let len = self.len.iter().rev().fold(0, |len, plane| len << 1 | u32::from(plane.get(bit)));
        Occupancy { len, young: self.young.each_ref().map(|plane| plane.get(bit)) }
    }

    /// Applies the cycle's moves, and returns where it is then full.
    #[inline(always)]
    pub fn commit<S: Simd>(&mut self, simd: S, capacity: u32) -> u64x8<S> {
        let none = u64x8::splat(simd, 0);
        let (pushed, popped) = (self.pushed.load(simd), self.ready.load(simd) & !self.held.load(simd));
        self.popped.store(popped);
        self.pushed.store(none);
        self.held.store(none);

        // A counter that goes up or down by one.
        let (mut carry, mut full, mut len) = (pushed ^ popped, !none, [none; BITS]);
        for (digit, (plane, new)) in self.len.iter_mut().zip(&mut len).enumerate() {
            if digit < 3 || capacity >> digit != 0 {
                let old = plane.load(simd);
                (*new, carry) = (old ^ carry, carry & (old ^ popped));
                plane.store(*new);
                if capacity >> digit & 1 != 0 {
                    full &= *new;
                }
            }
        }

        let next = self.young[1].load(simd) | pushed & self.delay[0].load(simd);
        let after = pushed & self.delay[1].load(simd);
        self.young[0].store(next);
        self.young[1].store(after);
        // It is ready if it holds more than its young wavelets, of which there are at most two.
        let (one, two) = (next | after, next & after);
        self.ready.store(len[4] | len[3] | len[2] | len[1] & (len[0] | !two) | len[0] & !one);
        full
    }
}
