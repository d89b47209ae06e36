//! Where each PE lies in the bit planes, and how it reads its neighbours' bits.

use fearless_simd::prelude::*;
use fearless_simd::u64x8;
use tungsten_ir::{Id, id};

use crate::engine::planes::{Plane, SLOTS, WORDS};

id! {
    /// A PE's number, counted row by row over its partition.
    pub PeId;
}

impl PeId {
    /// Its block of [`SLOTS`] PEs, and its bit in that block's planes.
    #[inline(always)]
    pub fn position(self) -> (usize, usize) {
        (self.index() / SLOTS, self.index() % SLOTS)
    }
}

/// Planes that span a partition, so that a block can read its neighbours' bits. Each has margins for the rows beyond it.
pub struct Wires {
    planes: Vec<Plane>,
    margin: usize,
    /// The planes from one wire to the next.
    pitch: usize,
}

impl Wires {
    /// `count` wires over `blocks`, which are read up to `reach` blocks away.
    pub fn new(count: usize, blocks: usize, reach: usize) -> Wires {
        let (margin, pitch) = (reach + 1, (blocks + 2 * reach) | 1);
        Wires { planes: vec![Plane::default(); margin + count * pitch + 1], margin, pitch }
    }

    #[inline(always)]
    pub fn at(&mut self, wire: usize, block: usize) -> &mut Plane {
        &mut self.planes[self.margin + wire * self.pitch + block]
    }

    /// Sets the bits of `len` PEs from number `to` to those from number `from` in `source`. Numbers may lie in the margins.
    #[inline]
    pub fn copy(&mut self, wire: usize, to: isize, (source, from): (&Wires, isize), len: usize) {
        let bit = |wires: &Wires, pe| (SLOTS * (wires.margin + wire * wires.pitch)).wrapping_add_signed(pe);
        let (mut to, mut from) = (bit(self, to), bit(source, from));
        let (words, end): (&mut [u64], _) = (bytemuck::cast_slice_mut(&mut self.planes), to + len);
        let source: &[u64] = bytemuck::cast_slice(&source.planes);
        while to < end {
            let count = (64 - to % 64).min(end - to);
            let bits =
                (u128::from(source[from / 64 + 1]) << 64 | u128::from(source[from / 64])) >> (from % 64);
            let mask = u64::MAX >> (64 - count) << (to % 64);
            words[to / 64] = words[to / 64] & !mask | (bits as u64) << (to % 64) & mask;
            (to, from) = (to + count, from + count);
        }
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
