//! Walks: loop nests over memory that keep their place between instructions.

use std::ops::Range;

use tungsten_compile::bytecode::{Slot, Walk};
use tungsten_ir::machine::Arch;
use tungsten_ir::machine::registers::Register;

use super::window::Strided;
use crate::engine::core::{Constants, Memory};
use crate::state::OutOfBounds;

/// The slots of one loop of a walk.
#[derive(Clone, Copy)]
struct Level {
    counter: Slot,
    length: Slot,
    stride: Slot,
}

impl Level {
    /// Counts `count` on, and says whether that ends the loop, which then starts again.
    #[inline(always)]
    fn step(self, memory: &mut Memory<'_>, count: i32) -> bool {
        let index = memory.signed(self.counter) + count;
        let ends = index >= memory.signed(self.length);
        memory.set_word(self.counter, if ends { 0 } else { index as u16 });
        ends
    }
}

/// A [`Walk`] made ready to run.
pub struct WalkPlan {
    base: Slot,
    array: Slot,
    array_words: u16,
    /// The word that is set when it has ended.
    ended: Slot,
    endless: bool,
    /// Whether it is known at load that it never leaves its array, and that is memory.
    is_inside: bool,
    /// Its array, if it goes round that for ever, and that is registers which only the kernel changes.
    pub(super) registers: Option<Range<u16>>,
    inner: Option<Level>,
    /// The loops around that one, innermost first.
    outer: Box<[Level]>,
}

impl WalkPlan {
    pub fn new(
        &Walk { base, ref loops, endless, array, array_words, state }: &Walk,
        constants: &Constants<'_>,
        addressable: u16,
        arch: Arch,
    ) -> WalkPlan {
        let confines = || {
            let (mut low, first) = (i64::from(constants.get(base)?), constants.get(array)?);
            let (mut high, words) = (low, first..first.checked_add(array_words)?);
            for &(length, stride) in loops {
                let reach = (i64::from(constants.get(length)? as i16) - 1).max(0)
                    * i64::from(constants.get(stride)? as i16);
                (low, high) = (low + reach.min(0), high + reach.max(0));
            }
            (low >= words.start.into() && high + 2 <= words.end.into()).then_some(words)
        };
        let is_inside = confines().is_some_and(|words| words.end <= addressable);
        let is_plain = |address| Register::at(arch, address) == Some(Register::Plain);
        let registers = confines().filter(|words| endless && words.clone().all(is_plain));
        let word = |depth: usize| Slot(state.0 + depth as u16);
        let level = |(depth, &(length, stride))| Level { counter: word(depth), length, stride };
        let mut levels = loops.iter().enumerate().rev().map(level);
        let (inner, outer) = (levels.next(), levels.collect());
        let ended = word(loops.len());
        WalkPlan { base, array, array_words, ended, endless, is_inside, registers, inner, outer }
    }

    /// Where it stands, and how many elements it gives from there in a straight line.
    #[inline(always)]
    pub(super) fn place(&self, memory: &Memory<'_>) -> (Strided, u32) {
        let mut at = i32::from(memory.word(self.base));
        let Some(inner) = self.inner else {
            return (Strided { at, stride: 0, pitch: 0 }, if self.endless { u16::MAX.into() } else { 1 });
        };
        let (index, stride) = (memory.signed(inner.counter), memory.signed(inner.stride));
        at += index * stride;
        for level in &self.outer {
            at = at.wrapping_add(memory.signed(level.counter) * memory.signed(level.stride));
            // Unrolling would cost more than these few loops do.
            std::hint::black_box(());
        }
        (Strided { at: at & 0xffff, stride, pitch: 0 }, (memory.signed(inner.length) - index).max(1) as u32)
    }

    /// What is wrong with taking `len` elements of `words` each from where it stands.
    #[inline(always)]
    pub(super) fn out_of_bounds(
        &self,
        memory: &Memory<'_>,
        strided: Strided,
        len: u32,
        words: u32,
    ) -> Option<OutOfBounds> {
        if memory.word(self.ended) != 0 {
            return Some(OutOfBounds::WalkEnd);
        }
        let ((low, high), first) = (strided.extent(len, 1), i64::from(memory.word(self.array)));
        let is_inside = low >= first && high + i64::from(words) <= first + i64::from(self.array_words);
        (!is_inside).then_some(OutOfBounds::Address(strided.at as u16))
    }

    /// Whether those elements are in its array, and that is memory.
    #[inline(always)]
    pub(super) fn is_plain(&self, memory: &Memory<'_>, strided: Strided, len: u32, words: u32) -> bool {
        if self.is_inside && words <= 2 {
            return memory.word(self.ended) == 0;
        }
        let ((low, high), first) = (strided.extent(len, 1), i64::from(memory.word(self.array)));
        let end = (first + i64::from(self.array_words)).min(memory.addressable.into());
        (memory.word(self.ended) == 0) & (low >= first) & (high + i64::from(words) <= end)
    }

    /// Moves past any `count` elements.
    #[inline(always)]
    pub(super) fn skip(&self, memory: &mut Memory<'_>, count: u32) {
        (0..count).for_each(|_| self.advance(memory, 1));
    }

    /// Moves past `count` of the elements that lie in a straight line.
    #[inline(always)]
    pub(super) fn advance(&self, memory: &mut Memory<'_>, count: u32) {
        let has_ended = self.inner.is_none_or(|inner| inner.step(memory, count as i32))
            && self.outer.iter().all(|level| level.step(memory, 1));
        memory.set_word(self.ended, (has_ended && !self.endless).into());
    }
}
