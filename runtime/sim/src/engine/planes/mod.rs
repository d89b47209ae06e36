//! Bit planes: one bit of state for each of many buffers or links, so that a cycle of all is a few Boolean operations.

mod fifo;
mod turns;

use fearless_simd::prelude::*;
use fearless_simd::u64x8;
pub use fifo::{Fifo, Occupancy};
pub use turns::Turns;

use crate::engine::mask::Mask;

/// The words of a [`Plane`], and its bits.
pub const WORDS: usize = 8;
pub const SLOTS: usize = 64 * WORDS;

#[derive(Clone, Copy, Default, bytemuck::Pod, bytemuck::Zeroable)]
#[repr(C, align(64))]
pub struct Plane(pub [u64; WORDS]);

impl Plane {
    #[inline(always)]
    pub fn load<S: Simd>(&self, simd: S) -> u64x8<S> {
        u64x8::load_array_ref(simd, &self.0)
    }

    #[inline(always)]
    pub fn store<S: Simd>(&mut self, bits: u64x8<S>) {
        bits.store_array(&mut self.0);
    }

    /// Sets `bits` as well.
    #[inline(always)]
    pub fn add<S: Simd>(&mut self, bits: u64x8<S>) {
        self.store(self.load(bits.simd) | bits);
    }

    #[inline(always)]
    pub fn of<S: Simd>(bits: u64x8<S>) -> Plane {
        let mut plane = Plane::default();
        plane.store(bits);
        plane
    }

    #[inline(always)]
    pub fn get(&self, bit: usize) -> bool {
        self.0[bit / 64 % WORDS] >> (bit % 64) & 1 != 0
    }

    #[inline(always)]
    pub fn set(&mut self, bit: usize, value: bool) {
        let word = &mut self.0[bit / 64 % WORDS];
        *word = *word & !(1 << (bit % 64)) | u64::from(value) << (bit % 64);
    }

    #[inline(always)]
    pub fn count(&self) -> u64 {
        self.0.iter().map(|&word| Mask(word).count()).sum()
    }

    #[inline(always)]
    pub fn any(&self) -> bool {
        self.0.iter().fold(0, |all, word| all | word) != 0
    }

    pub fn ones(self) -> impl Iterator<Item = usize> {
        (0..WORDS).flat_map(move |word| Mask(self.0[word]).iter().map(move |bit| 64 * word + bit))
    }
}
