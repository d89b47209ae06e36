//! Memory as cells: runs of words that every instruction treats alike.

use std::ops::Range;

use fixedbitset::FixedBitSet;

use super::Words;

/// A set of cells.
pub(super) type CellSet = FixedBitSet;

/// The sorted boundaries between cells.
pub(super) struct Cells(Vec<u32>);

impl Cells {
    /// The coarsest cells of which each of `all` is a whole number.
    pub fn new<'a>(all: impl Iterator<Item = &'a Words>) -> Cells {
        let mut boundaries: Vec<u32> = all.flat_map(|words| [words.start, words.end]).chain([0]).collect();
        boundaries.sort_unstable();
        boundaries.dedup();
        Cells(boundaries)
    }

    pub fn len(&self) -> usize {
        self.0.len() - 1
    }

    pub fn words(&self, cell: usize) -> Words {
        self.0[cell]..self.0[cell + 1]
    }

    /// The cells that make up `words`.
    pub fn of(&self, words: &Words) -> Range<usize> {
        let position = |word| self.0.partition_point(|&boundary| boundary < word);
        position(words.start)..position(words.end)
    }

    pub fn none(&self) -> CellSet {
        CellSet::with_capacity(self.len())
    }

    pub fn add<'a>(&self, set: &mut CellSet, all: impl IntoIterator<Item = &'a Words>) {
        all.into_iter().for_each(|words| self.of(words).for_each(|cell| set.insert(cell)));
    }

    pub fn remove(&self, set: &mut CellSet, all: &[Words]) {
        all.iter().flat_map(|words| self.of(words)).for_each(|cell| set.remove(cell));
    }

    /// Whether any of `all` has a cell in `set`.
    pub fn meets<'a>(&self, set: &CellSet, all: impl IntoIterator<Item = &'a Words>) -> bool {
        all.into_iter().any(|words| self.of(words).any(|cell| set.contains(cell)))
    }
}
