//! Where each PE lies in the bit planes, and how it reads its neighbours' bits.

use fearless_simd::prelude::*;
use fearless_simd::u64x8;
use tungsten_ir::{Id, id};

use crate::engine::planes::{Plane, SLOTS, WORDS};

id! {
    /// A PE's number, counted row by row over the whole layout.
    pub PeId;
}

impl PeId {
    /// Its block of [`SLOTS`] PEs, and its bit in that block's planes.
    #[inline(always)]
    pub fn position(self) -> (usize, usize) {
        (self.index() / SLOTS, self.index() % SLOTS)
    }
}

/// Planes that span the whole layout, so that a block can read its neighbours' bits. Each has a margin of zeros.
pub struct Wires {
    planes: Vec<Plane>,
    margin: usize,
    /// The planes from one wire to the next.
    pitch: usize,
}

impl Wires {
    /// `count` wires over `blocks`, which are read up to `reach` blocks away.
    pub fn new(count: usize, blocks: usize, reach: usize) -> Wires {
        let (margin, pitch) = (reach + 1, (blocks + reach + 1) | 1);
        Wires { planes: vec![Plane::default(); margin + count * pitch], margin, pitch }
    }

    #[inline(always)]
    pub fn at(&mut self, wire: usize, block: usize) -> &mut Plane {
        &mut self.planes[self.margin + wire * self.pitch + block]
    }

    /// For each PE of `block`, the bit of the PE whose number is `offset` more.
    #[inline(always)]
    pub fn shifted<S: Simd>(&self, simd: S, wire: usize, block: usize, offset: isize) -> u64x8<S> {
        let first = (SLOTS * (self.margin + wire * self.pitch + block)).wrapping_add_signed(offset);
        let words: &[u64] = &bytemuck::cast_slice(&self.planes)[first / 64..][..=WORDS];
        let (low, high) = (u64x8::from_slice(simd, &words[..WORDS]), u64x8::from_slice(simd, &words[1..]));
        let bits = (offset & 63) as u32;
        low >> bits | high << 1 << (63 - bits)
    }
}
