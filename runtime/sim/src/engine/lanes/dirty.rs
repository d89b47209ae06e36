//! The groups that may be able to go on, and the order in which they are visited.
//!
//! The lowest comes first, so progress spreads from each new line of groups back over the earlier ones. That is time
//! skewing: a group is visited many times while it is in the host's cache. Each visit adds a line to those in use, so a
//! *sweep* gives each group only so many.

use tungsten_ir::{Id, Table};

use super::GroupId;

/// The most visits to a group in one sweep.
const VISITS: u32 = 48;

pub struct Dirty {
    /// A bit for each group that is dirty in this sweep, and for each that must wait for the next.
    now: Vec<u64>,
    later: Vec<u64>,
    /// No word of `now` before this has any.
    first: usize,
    /// Each group's last sweep, and its visits in that.
    visits: Table<GroupId, (u32, u32)>,
    sweep: u32,
}

impl Dirty {
    /// None of `count` groups.
    pub fn new(count: usize) -> Dirty {
        let words = vec![0; count.div_ceil(64)];
        Dirty { now: words.clone(), later: words, first: 0, visits: vec![(0, 0); count].into(), sweep: 0 }
    }

    #[inline]
    pub fn insert(&mut self, group: GroupId) {
        let (word, bit) = (group.index() / 64, 1 << (group.index() % 64));
        if self.visits[group] == (self.sweep, VISITS) {
            self.later[word] |= bit;
        } else {
            (self.now[word], self.first) = (self.now[word] | bit, self.first.min(word));
        }
    }

    #[inline]
    pub fn pop(&mut self) -> Option<GroupId> {
        while self.now.get(self.first).is_none_or(|&word| word == 0) {
            if self.first < self.now.len() {
                self.first += 1;
                continue;
            }
            (self.first, self.sweep) = (0, self.sweep.wrapping_add(1));
            std::mem::swap(&mut self.now, &mut self.later);
            self.now.iter().find(|&&word| word != 0)?;
        }
        let word = &mut self.now[self.first];
        let group = GroupId::new(64 * self.first + word.trailing_zeros() as usize);
        *word &= *word - 1;
        let (sweep, visits) = self.visits[group];
        self.visits[group] = (self.sweep, if sweep == self.sweep { visits + 1 } else { 1 });
        Some(group)
    }
}
