//! Checkpoints, to which a core that has run ahead can be rolled back.

use std::ops::Range;

use super::functional::Counts;
use crate::engine::core::Thread;
use crate::engine::prefetch::prefetch;
use crate::engine::time::Tick;

/// A core's state at some time, with the old contents of the memory that it has written since.
#[derive(Clone)]
pub struct Checkpoint {
    pub clock: Tick,
    pub thread: Thread,
    pub counts: Counts,
    /// The bytes that were saved, in order, and their contents one after another.
    spans: Vec<Range<u32>>,
    contents: Vec<u8>,
}

impl Checkpoint {
    pub fn new(clock: Tick, thread: Thread, counts: Counts) -> Checkpoint {
        Checkpoint { clock, thread, counts, spans: Vec::new(), contents: Vec::new() }
    }

    /// Forgets what was saved, and keeps its storage.
    #[inline]
    pub fn clear(&mut self) {
        self.spans.clear();
        self.contents.clear();
    }

    /// Starts to fetch the places that the next save fills.
    #[inline(always)]
    pub fn prefetch(&self) {
        prefetch(self.spans.as_ptr(), self.spans.len());
        prefetch(self.contents.as_ptr(), self.contents.len());
    }

    /// Saves `words` of `memory`, which are about to be written.
    #[inline(always)]
    pub fn save(&mut self, memory: &[u8], words: Range<u32>) {
        self.spans.push(2 * words.start..2 * words.end);
        match &memory[2 * words.start as usize..2 * words.end as usize] {
            // A copy of a known length needs no call.
            &[a, b, c, d] => self.contents.extend_from_slice(&[a, b, c, d]),
            old => self.contents.extend_from_slice(old),
        }
    }

    /// Puts back all that was saved, the earliest last.
    pub fn restore(&self, memory: &mut [u8]) {
        let mut contents = self.contents.as_slice();
        for span in self.spans.iter().rev() {
            let old;
            (contents, old) = contents.split_at(contents.len() - span.len());
            memory[span.start as usize..span.end as usize].copy_from_slice(old);
        }
    }
}
