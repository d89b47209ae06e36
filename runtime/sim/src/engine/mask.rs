//! Sets of up to 64 small numbers.

use std::ops::{BitAnd, BitAndAssign, BitOr, BitOrAssign, Sub, SubAssign};

/// A set of lanes, PEs or threads: one bit for each.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Mask(pub u64);

impl Mask {
    pub const NONE: Mask = Mask(0);
    pub const ALL: Mask = Mask(u64::MAX);

    #[inline(always)]
    pub fn one(lane: usize) -> Mask {
        Mask(1 << lane)
    }

    #[inline(always)]
    pub fn only_if(self, condition: bool) -> Mask {
        if condition { self } else { Mask::NONE }
    }

    #[inline(always)]
    pub fn any(self) -> bool {
        self.0 != 0
    }

    #[inline(always)]
    pub fn contains(self, lane: usize) -> bool {
        self.0 >> lane & 1 != 0
    }

    #[inline(always)]
    pub fn count(self) -> u64 {
        self.0.count_ones().into()
    }

    /// The lowest, of which there must be one.
    #[inline(always)]
    pub fn first(self) -> usize {
        self.0.trailing_zeros() as usize % 64
    }

    /// The highest, of which there must be one.
    #[inline(always)]
    pub fn last(self) -> usize {
        self.0.ilog2() as usize
    }

    #[inline(always)]
    pub fn iter(mut self) -> impl Iterator<Item = usize> + Clone {
        std::iter::from_fn(move || {
            let lane = self.any().then(|| self.first())?;
            self.0 &= self.0 - 1;
            Some(lane)
        })
    }
}

macro_rules! set_operator {
    ($name:ident $method:ident, $assign:ident $assign_method:ident, |$a:ident, $b:ident| $bits:expr) => {
        impl $name for Mask {
            type Output = Mask;

            #[inline(always)]
            fn $method(self, other: Mask) -> Mask {
                let ($a, $b) = (self.0, other.0);
                Mask($bits)
            }
        }

        impl $assign for Mask {
            #[inline(always)]
            fn $assign_method(&mut self, other: Mask) {
                *self = $name::$method(*self, other);
            }
        }
    };
}

set_operator!(BitAnd bitand, BitAndAssign bitand_assign, |a, b| a & b);
set_operator!(BitOr bitor, BitOrAssign bitor_assign, |a, b| a | b);
set_operator!(Sub sub, SubAssign sub_assign, |a, b| a & !b);
