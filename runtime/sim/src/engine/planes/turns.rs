//! What is left of the turn on each of many links.

use fearless_simd::prelude::*;
use fearless_simd::u64x8;

use super::Plane;

/// The most wavelets of a turn, apart from the first.
const LONGEST: usize = 3;

/// Where the holder may send at least one, two and three more wavelets, if it leaves no gap.
#[derive(Clone, Default)]
pub struct Turns([Plane; LONGEST]);

impl Turns {
    pub fn set(&mut self, bit: usize, left: u8) {
        self.0.iter_mut().zip(0..).for_each(|(plane, index)| plane.set(bit, left > index));
    }

    pub fn get(&self, bit: usize) -> u8 {
        self.0.iter().map(|plane| u8::from(plane.get(bit))).sum()
    }

    #[inline(always)]
    pub fn unfinished<S: Simd>(&self, simd: S) -> u64x8<S> {
        self.0[0].load(simd)
    }

    /// Counts a cycle in which some links were `used`, and some of those `kept` by their holders. A new turn is `length` wavelets.
    #[inline(always)]
    pub fn count<S: Simd>(&mut self, used: u64x8<S>, kept: u64x8<S>, length: usize) {
        debug_assert!(length <= 1 + LONGEST);
        let (simd, goes_on) = (used.simd, kept & self.unfinished(used.simd));
        let (starts, none) = (used & !goes_on, u64x8::splat(simd, 0));
        for index in 0..LONGEST {
            let longer = if index + 1 < LONGEST { self.0[index + 1].load(simd) } else { none };
            self.0[index].store(goes_on & longer | if index + 1 < length { starts } else { none });
        }
    }
}
