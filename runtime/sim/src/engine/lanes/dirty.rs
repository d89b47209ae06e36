//! The groups that may be able to go on, and the order in which they are visited.
//!
//! The lowest comes first, so progress spreads from each new line of groups back over the earlier ones. That is time
//! skewing: a group is visited many times while it is in the host's cache. Each visit adds a line to those in use, so a
//! *sweep* gives each group only so many.
//!
//! Each step at a border with another partition takes a round, and would let every group take one more. They would then be
//! visited once a round, and often in one partition at a time. So most rounds have only the groups near a border in their
//! [scope](Scope), and the rest catch up together now and then.

use tungsten_ir::{Id, Table};

use super::GroupId;
use crate::engine::mask::Mask;
use crate::engine::time::Tick;

/// A sweep visits a group until it has advanced this many cycles, within the two bounds on visits.
const SWEEP_CYCLES: Tick = 1024;
const FEWEST_VISITS: u32 = 40;
const MOST_VISITS: u32 = 128;

/// What a group has had of a sweep.
#[derive(Clone, Copy, Default)]
struct Share {
    sweep: u32,
    visits: u32,
    /// Its clock at the first.
    since: Tick,
    is_used_up: bool,
}

/// The groups that a round may visit.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Scope {
    Border,
    Whole,
}

impl Scope {
    /// How many lines of groups count as near a border. The border can take twice as many steps before it needs the rest.
    pub const DEPTH: usize = 12;

    /// That of a window's round number `round`, which is the same in every partition.
    pub fn of(round: usize) -> Scope {
        if round.is_multiple_of(2 * Scope::DEPTH) { Scope::Whole } else { Scope::Border }
    }
}

#[derive(Clone)]
pub struct Dirty {
    /// A bit for each group that is in the scope of every round, and for each other that waits for a whole one.
    near: Vec<u64>,
    deferred: Vec<u64>,
    scope: Scope,
    /// A bit for each group that is dirty in this sweep, and for each that must wait for the next.
    now: Vec<u64>,
    later: Vec<u64>,
    /// No word of `now` before this has any.
    first: usize,
    shares: Table<GroupId, Share>,
    sweep: u32,
}

impl Dirty {
    /// None of the groups, of which some are `near` a border.
    pub fn new(near: &Table<GroupId, bool>) -> Dirty {
        let words = vec![0; near.len().div_ceil(64)];
        let bits = |word: &[bool]| word.iter().rfold(0, |bits, &is_near| bits << 1 | u64::from(is_near));
        Dirty {
            near: near.as_slice().chunks(64).map(bits).collect(),
            deferred: words.clone(),
            scope: Scope::Whole,
            now: words.clone(),
            later: words,
            first: 0,
            shares: vec![Share::default(); near.len()].into(),
            sweep: 0,
        }
    }

    /// Starts a round, or widens it.
    pub fn open(&mut self, scope: Scope) {
        self.scope = scope;
        if scope == Scope::Whole {
            self.later
                .iter_mut()
                .zip(&mut self.deferred)
                .for_each(|(later, deferred)| *later |= std::mem::take(deferred));
        }
    }

    /// The dirty groups that are out of scope.
    pub fn deferred(&self) -> impl Iterator<Item = GroupId> {
        let words = self.deferred.iter().enumerate();
        words.flat_map(|(word, &bits)| Mask(bits).iter().map(move |bit| GroupId::new(64 * word + bit)))
    }

    #[inline]
    pub fn insert(&mut self, group: GroupId) {
        let (word, bit) = (group.index() / 64, 1 << (group.index() % 64));
        if self.scope == Scope::Border && self.near[word] & bit == 0 {
            self.deferred[word] |= bit;
        } else if self.shares[group].is_used_up && self.shares[group].sweep == self.sweep {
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
        Some(group)
    }

    /// Counts a visit to a group, one of whose lanes has come to `clock`.
    #[inline]
    pub fn count(&mut self, group: GroupId, clock: Tick) {
        let share = &mut self.shares[group];
        if share.sweep != self.sweep {
            *share = Share { sweep: self.sweep, since: clock, ..Share::default() };
        }
        share.visits += 1;
        let has_advanced = clock >= share.since + SWEEP_CYCLES;
        share.is_used_up = share.visits >= if has_advanced { FEWEST_VISITS } else { MOST_VISITS };
    }
}
