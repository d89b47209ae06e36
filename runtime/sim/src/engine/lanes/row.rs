//! One 32-bit value for each lane of a group, in the host's vector registers.

use std::ops::Range;

use fearless_simd::prelude::*;
use fearless_simd::{mask32x16, u32x16};

pub use crate::engine::mask::Mask;
use crate::engine::prefetch::prefetch;

/// The lanes of a group.
pub const LANES: usize = 64;

/// A row at rest.
pub type Cells = [u32; LANES];

/// The same, where it is a field, so that it lies on whole cache lines.
#[derive(Clone, Copy)]
#[repr(align(64))]
pub struct Aligned(pub Cells);

impl Default for Aligned {
    fn default() -> Self {
        Aligned([0; LANES])
    }
}

/// The cells of one of the host's cache lines.
pub const LINE: usize = align_of::<Aligned>() / size_of::<u32>();

/// The cells of the row from `first`. Its top bit is cleared so that one comparison checks its bounds.
#[inline(always)]
pub fn span(first: usize) -> Range<usize> {
    let first = first & usize::MAX >> 1;
    first..first + LANES
}

/// Starts to fetch the row from `first`, which takes one more line if it is shifted.
#[inline(always)]
pub fn prefetch_row(first: *const u32) {
    for line in 0..LANES / LINE {
        prefetch(first, LINE * line);
    }
    prefetch(first, LANES - 1);
}

/// Evaluates `$body` for each quarter of a row. A closure or a loop here could be left as a call, which would be
/// compiled without the vector instructions.
macro_rules! quarters {
    (|$at:ident| $body:expr) => {
        [
            {
                let $at = 0;
                $body
            },
            {
                let $at = 1;
                $body
            },
            {
                let $at = 2;
                $body
            },
            {
                let $at = 3;
                $body
            },
        ]
    };
}

/// Defines methods that combine two rows into a row, and methods that compare two.
macro_rules! lanewise {
    ($($name:ident: |$a:ident, $b:ident| $row:expr),* ; $($test:ident: $simd:ident),*) => {
        $(#[inline(always)]
        pub fn $name(self, other: impl IntoRow<S>) -> Row<S> {
            let other = other.into_row(self.simd());
            Row(quarters!(|at| {
                let ($a, $b) = (self.0[at], other.0[at]);
                $row
            }))
        })*

        $(#[inline(always)]
        pub fn $test(self, other: impl IntoRow<S>) -> Mask {
            let other = other.into_row(self.simd());
            Self::mask(quarters!(|at| self.0[at].$simd(other.0[at])))
        })*
    };
}

/// Whether the host works on a quarter of a row at once, under a mask of bits.
#[inline(always)]
fn has_mask_registers<S: Simd>(_: S) -> bool {
    size_of::<S::u32s>() == size_of::<u32x16<S>>()
}

/// A row, or one value for every lane.
pub trait IntoRow<S: Simd> {
    fn into_row(self, simd: S) -> Row<S>;
}

impl<S: Simd> IntoRow<S> for Row<S> {
    #[inline(always)]
    fn into_row(self, _: S) -> Row<S> {
        self
    }
}

impl<S: Simd> IntoRow<S> for u32 {
    #[inline(always)]
    fn into_row(self, simd: S) -> Row<S> {
        Row([u32x16::splat(simd, self); 4])
    }
}

/// Arithmetic wraps, and comparisons are unsigned.
#[derive(Clone, Copy)]
pub struct Row<S: Simd>([u32x16<S>; 4]);

impl<S: Simd> Row<S> {
    #[inline(always)]
    fn simd(self) -> S {
        self.0[0].simd
    }

    #[inline(always)]
    pub fn splat(simd: S, value: u32) -> Row<S> {
        value.into_row(simd)
    }

    #[inline(always)]
    pub fn load(simd: S, cells: &Cells) -> Row<S> {
        Row(quarters!(|at| u32x16::load_array_ref(simd, &cells.as_chunks().0[at])))
    }

    #[inline(always)]
    pub fn store(self, cells: &mut Cells) {
        quarters!(|at| self.0[at].store_array(&mut cells.as_chunks_mut().0[at]));
    }

    /// This row in `lanes`, and `other` elsewhere.
    #[inline(always)]
    pub fn select(self, lanes: Mask, other: impl IntoRow<S>) -> Row<S> {
        let (simd, other) = (self.simd(), other.into_row(self.simd()));
        // Without mask registers, spreading the mask over the lanes costs more than most operations.
        if !has_mask_registers(simd) && lanes == Mask::ALL {
            return self;
        }
        Row(quarters!(
            |at| mask32x16::from_bitmask(simd, lanes.0 >> (16 * at) & 0xffff).select(self.0[at], other.0[at])
        ))
    }

    /// Stores only `lanes`.
    #[inline(always)]
    pub fn store_in(self, lanes: Mask, cells: &mut Cells) {
        self.select(lanes, Row::load(self.simd(), cells)).store(cells);
    }

    #[inline(always)]
    pub fn shl(self, bits: u32) -> Row<S> {
        Row(quarters!(|at| self.0[at] << bits))
    }

    #[inline(always)]
    pub fn shr(self, bits: u32) -> Row<S> {
        Row(quarters!(|at| self.0[at] >> bits))
    }

    /// The lanes in which this row is `value` and `other` is not `excluded`.
    #[inline(always)]
    pub fn eq_and_ne(self, value: u32, other: Row<S>, excluded: u32) -> Mask {
        Self::mask(quarters!(|at| self.0[at].simd_eq(value) & !other.0[at].simd_eq(excluded)))
    }

    #[inline(always)]
    fn mask([a, b, c, d]: [mask32x16<S>; 4]) -> Mask {
        Mask(a.to_bitmask() | b.to_bitmask() << 16 | c.to_bitmask() << 32 | d.to_bitmask() << 48)
    }

    /// The least value in `lanes`, or `u32::MAX`.
    #[inline(always)]
    pub fn least(self, lanes: Mask) -> u32 {
        // Lanes mostly agree, and what follows need then not wait for a reduction.
        let mut alike = lanes;
        let value = self.uniform(&mut alike);
        if alike == lanes && lanes.any() {
            return value;
        }
        let Row([a, b, c, d]) = self.select(lanes, u32::MAX);
        a.min(b).min(c.min(d)).reduce_min()
    }

    /// The greatest value in `lanes`, or 0.
    #[inline(always)]
    pub fn greatest(self, lanes: Mask) -> u32 {
        let Row([a, b, c, d]) = self.select(lanes, 0);
        a.max(b).max(c.max(d)).reduce_max()
    }

    /// The value in one lane.
    #[inline(always)]
    pub fn get(self, lane: usize) -> u32 {
        let mut cells = Aligned::default();
        self.store(&mut cells.0);
        cells.0[lane % LANES]
    }

    /// The value in the first of `lanes`, which are narrowed to those that have the same.
    #[inline(always)]
    pub fn uniform(self, lanes: &mut Mask) -> u32 {
        let value = self.get(lanes.first());
        *lanes &= self.eq(value);
        value
    }

    lanewise! {
        add: |a, b| a + b, sub: |a, b| a - b, mul: |a, b| a * b, and: |a, b| a & b, or: |a, b| a | b,
        xor: |a, b| a ^ b, min: |a, b| a.min(b), max: |a, b| a.max(b);
        eq: simd_eq, lt: simd_lt, le: simd_le
    }
}
