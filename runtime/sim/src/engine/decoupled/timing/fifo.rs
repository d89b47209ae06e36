//! One queue or router buffer in every PE of a block, without its values.

use fearless_simd::prelude::*;
use fearless_simd::u64x8;
use tungsten_compile::bytecode::Queue;
use tungsten_ir::fabric::Port;

use crate::engine::decoupled::plane::Plane;
use crate::engine::time::Tick;

/// The bits of a FIFO's length.
const BITS: usize = 5;

/// Which FIFO of a PE. The default one stands for none: it is always full and never ready.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, bytemuck::Pod, bytemuck::Zeroable)]
#[repr(transparent)]
pub struct FifoIndex(u8);

impl FifoIndex {
    /// The FIFO that has the shape with this `index`, if it can hold `capacity`.
    pub fn new(index: usize, capacity: u32) -> Option<FifoIndex> {
        u8::try_from(1 + index).ok().filter(|_| capacity < 1 << BITS).map(FifoIndex)
    }

    /// Its shape among all `shapes`.
    pub fn shape(self, shapes: &[Shape]) -> Shape {
        shapes[self.index() - 1]
    }

    #[inline(always)]
    pub fn index(self) -> usize {
        self.0.into()
    }
}

impl From<FifoIndex> for u8 {
    #[inline(always)]
    fn from(fifo: FifoIndex) -> u8 {
        fifo.0
    }
}

/// What buffers of different PEs have in common if they share a FIFO's planes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Shape {
    pub duty: Duty,
    pub capacity: u32,
}

/// What a buffer does for its PE.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Duty {
    Input(Queue),
    Output(Queue),
    /// A router's buffer. Its color is left out, since neighbours often do the same with different colors.
    Router {
        /// The output queue that its wavelets come from, and the port by which they have left the last buffer.
        source: Option<Queue>,
        port: Port,
        /// The input queue that it delivers to.
        target: Option<Queue>,
        /// How many such buffers the router has before it.
        rank: u8,
    },
}

/// One FIFO of one PE at the start of a cycle.
#[derive(Clone, Copy, Debug)]
pub struct Occupancy {
    pub len: u32,
    /// Whether one of its wavelets becomes ready in the next cycle, and whether one does in the cycle after.
    pub young: [bool; 2],
}

impl Occupancy {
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
