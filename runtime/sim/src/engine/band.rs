//! The part of a layout that one partition holds.

use std::ops::Range;

use tungsten_ir::fabric::Coord;

/// Whole rows, or whole columns, of the PEs on one rank.
#[derive(Clone)]
pub struct Band {
    pub columns: Range<u16>,
    pub rows: Range<u16>,
}

impl Band {
    pub fn area(&self) -> usize {
        self.columns.len() * self.rows.len()
    }

    #[inline]
    pub fn contains(&self, at: Coord) -> bool {
        self.columns.contains(&at.x) && self.rows.contains(&at.y)
    }

    /// Whether `at` lies in a later band.
    #[inline]
    pub fn precedes(&self, at: Coord) -> bool {
        self.columns.end <= at.x || self.rows.end <= at.y
    }

    /// Whether `at` lies just outside it.
    #[inline]
    pub fn is_beside(&self, at: Coord) -> bool {
        touches(&self.columns, at.x) && touches(&self.rows, at.y) && !self.contains(at)
    }
}

/// Whether `line` is among `lines` or next to them.
pub fn touches(lines: &Range<u16>, line: u16) -> bool {
    (lines.start.saturating_sub(1)..=lines.end).contains(&line)
}
