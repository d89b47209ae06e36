//! The entries that a page plays, as many as it has room for.

use std::ops::Range;

use tungsten_compile::program::Bounds;

use super::scribe::Entry;

const MOST_ENTRIES: usize = 500_000;

pub struct Film {
    pub area: Bounds,
    /// The cycles of which it has every entry.
    pub window: Range<u64>,
    pub entries: Vec<Entry>,
}

impl Film {
    pub fn new(area: Bounds, window: Range<u64>) -> Self {
        Self { area, window, entries: Vec::new() }
    }

    /// Adds an entry that is no earlier than the last. When the film is full, its window closes.
    pub fn push(&mut self, entry: Entry) {
        if entry.cycle >= self.window.end {
            return;
        }
        if self.entries.len() < MOST_ENTRIES {
            return self.entries.push(entry);
        }
        self.window.end = entry.cycle;
        self.entries.truncate(self.entries.partition_point(|other| other.cycle < entry.cycle));
    }
}
