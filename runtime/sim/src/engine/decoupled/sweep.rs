//! The order in which the functional model visits its cores.

use std::ops::Range;

use tungsten_ir::Id;

use super::wires::PeId;
use crate::engine::mask::Mask;

/// A set of PEs.
#[derive(Clone)]
pub struct PeSet {
    words: Vec<Mask>,
    len: usize,
}

impl PeSet {
    /// None of `count` PEs.
    pub fn none(count: usize) -> PeSet {
        PeSet { words: vec![Mask::NONE; count.div_ceil(64)], len: 0 }
    }

    #[inline]
    pub fn len(&self) -> usize {
        self.len
    }

    /// Moves all that are in `other` here.
    pub fn append(&mut self, other: &mut PeSet) {
        for (word, new) in self.words.iter_mut().zip(&mut other.words) {
            self.len += (*new - *word).count() as usize;
            *word |= std::mem::take(new);
        }
        other.len = 0;
    }

    #[inline]
    pub fn insert(&mut self, pe: PeId) {
        let word = &mut self.words[pe.index() / 64];
        self.len += usize::from(!word.contains(pe.index() % 64));
        *word |= Mask::one(pe.index() % 64);
    }

    /// Takes the first in `range`.
    #[inline]
    fn take_first(&mut self, range: Range<usize>) -> Option<PeId> {
        let (mut word, mut among) = (range.start / 64, Mask(u64::MAX << (range.start % 64)));
        while !(*self.words.get(word).filter(|_| 64 * word < range.end)? & among).any() {
            (word, among) = (word + 1, Mask(u64::MAX));
        }
        let bit = (self.words[word] & among).first();
        (64 * word + bit < range.end).then_some(())?;
        (self.words[word], self.len) = (self.words[word] - Mask::one(bit), self.len - 1);
        Some(PeId::new(64 * word + bit))
    }
}

/// The order in which runnable cores are visited: line by line, and after each new line back over the earlier ones for
/// as long as those can go on. That is time skewing, which visits a core several times while it is in the host's cache.
pub struct Sweep {
    /// The PEs of a line.
    width: usize,
    /// The first PE of the newest line.
    frontier: usize,
    /// What is left of the present line.
    rest: Range<usize>,
}

impl Sweep {
    pub fn new(width: usize) -> Sweep {
        Sweep { width, frontier: 0, rest: 0..width }
    }

    /// Goes back to the first line.
    pub fn restart(&mut self) {
        *self = Sweep::new(self.width);
    }

    #[inline]
    pub fn next(&mut self, runnable: &mut PeSet) -> Option<PeId> {
        while runnable.len > 0 {
            if let Some(pe) = runnable.take_first(self.rest.clone()) {
                self.rest.start = pe.index() + 1;
                return Some(pe);
            }
            let first = self.rest.end - self.width;
            let has_run = self.rest.start > first;
            let first = if has_run && first > 0 {
                first - self.width
            } else {
                // After the last line, the new one is the first that can go on.
                let end = 64 * runnable.words.len();
                let next = runnable
                    .take_first(self.frontier + self.width..end)
                    .or_else(|| runnable.take_first(0..end))?;
                runnable.insert(next);
                self.frontier = next.index() / self.width * self.width;
                self.frontier
            };
            self.rest = first..first + self.width;
        }
        None
    }
}
