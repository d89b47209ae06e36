//! Which core runs next, and what each has promised.
//!
//! *Global virtual time* (GVT) is the earliest tick in which anything is due. Every effect takes at least a
//! cycle, so everything up to GVT is known and whoever is due then can act. That guarantees progress. Speed comes
//! from running cores sooner, when a wavelet or a neighbour's *horizon*, its earliest output time, is enough.
//! Cores are visited in blocks that fit the cache, each until none of them can go on.

use std::collections::BinaryHeap;

use multiversion::multiversion;
use tungsten_ir::Id;

use super::mask::Mask;
use super::time::{Bound, NEVER, Pause, Tick, WakeCondition, rebase};

/// A core, or one of the reserved IDs for what else can be at the end of a channel.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct ActorId(u32);

impl ActorId {
    /// Stands for peers that promise nothing beyond GVT, such as those in another partition.
    pub const UNKNOWN: ActorId = ActorId(0);
    /// Stands for a peer that does not exist.
    pub const ABSENT: ActorId = ActorId(1);
    /// The stepped routers.
    pub const FABRIC: ActorId = ActorId(2);
    /// The self-timed ones.
    pub const SELF_TIMED: ActorId = ActorId(3);
    /// How many IDs stand for something other than an actor.
    pub const RESERVED: usize = 4;
}

impl Id for ActorId {
    #[inline]
    fn new(index: usize) -> Self {
        ActorId(index as u32)
    }

    #[inline]
    fn index(self) -> usize {
        self.0 as usize
    }
}

/// The actors in a block: one for each bit of a word.
const BLOCK: usize = 64;

#[derive(Clone, Default)]
struct Block {
    /// Those that should run.
    ready: u64,
    /// Those with a wake condition.
    conditional: u64,
    /// Those that are due at all.
    pending: u64,
    /// No later than the earliest of them.
    due: Tick,
    /// Whether something has reached it since its last visit.
    dirty: bool,
    /// The blocks with actors that wait for a horizon here.
    watchers: Vec<usize>,
}

/// When each actor of a block acts next, if nothing new reaches it.
#[derive(Clone, Copy)]
#[repr(align(64))]
struct Dues([Tick; BLOCK]);

#[multiversion(targets("x86_64+avx2"))]
fn earliest(dues: &Dues) -> Tick {
    dues.0.iter().fold(NEVER, |earliest, &due| earliest.min(due))
}

/// Those that are due by `tick`.
#[multiversion(targets("x86_64+avx2"))]
fn due_by(dues: &Dues, tick: Tick) -> u64 {
    let half =
        |first: usize| (0..32).fold(0, |bits, bit| bits | u32::from(dues.0[first + bit] <= tick) << bit);
    u64::from(half(0)) | u64::from(half(32)) << 32
}

#[derive(Clone, Copy)]
struct Entry {
    horizon: Tick,
    condition: WakeCondition,
}

/// The state of scheduling in one partition.
#[derive(Clone)]
pub struct Scheduler {
    /// Nobody, in any partition, acts before this.
    pub gvt: Tick,
    /// The end of the epoch. Nobody acts at or after this.
    pub limit: Tick,
    entries: Vec<Entry>,
    dues: Vec<Dues>,
    blocks: Vec<Block>,
    /// One bit for each block with a pending actor.
    live: Vec<u64>,
    /// The first block that this round has not reached, and the dirty ones before it.
    frontier: usize,
    behind: BinaryHeap<usize>,
}

/// The block of `actor`, and its bit there.
#[inline(always)]
fn position(actor: ActorId) -> (usize, u64) {
    (actor.index() / BLOCK, 1 << (actor.index() % BLOCK))
}

impl Scheduler {
    /// A scheduler on which all of `actors`, reserved IDs included, sleep.
    pub fn new(actors: usize) -> Scheduler {
        let mut entries = vec![Entry { horizon: 0, condition: WakeCondition::NONE }; actors];
        entries[ActorId::ABSENT.index()].horizon = NEVER;
        let blocks = vec![Block { due: NEVER, ..Block::default() }; actors.div_ceil(BLOCK)];
        let live = vec![0; blocks.len().div_ceil(64)];
        let dues = vec![Dues([NEVER; BLOCK]); blocks.len()];
        Scheduler { gvt: 0, limit: 0, entries, dues, blocks, live, frontier: 0, behind: BinaryHeap::new() }
    }

    /// The earliest that an action of `peer` can be felt, `delay` cycles later.
    #[inline]
    pub fn bound(&self, peer: ActorId, delay: Tick) -> Bound {
        let tick = self.entries[peer.index()].horizon.max(self.gvt) + delay;
        Bound { tick: tick.min(NEVER), peer, delay }
    }

    /// Moves GVT to `tick`, which the routers have run if it is before the limit.
    #[inline]
    pub fn advance(&mut self, tick: Tick) {
        self.gvt = tick;
        for routers in [ActorId::FABRIC, ActorId::SELF_TIMED] {
            self.entries[routers.index()].horizon = (tick + 1).min(self.limit);
        }
    }

    /// Tells `actor` that something it waits for is possible from `tick`.
    #[inline]
    pub fn wake(&mut self, actor: ActorId, tick: Tick) {
        let (index, bit) = position(actor);
        // Something later than its next action cannot change that action.
        if tick <= self.due(actor) {
            self.set_due(actor, tick);
            let block = &mut self.blocks[index];
            block.due = block.due.min(tick);
            block.ready |= bit;
            if !block.dirty {
                self.mark_dirty(index);
            }
        }
    }

    /// Lowers `actor`'s next event time to `tick` without marking it runnable. It runs when a neighbour wakes it,
    /// or when GVT reaches `tick`.
    #[inline]
    pub fn schedule(&mut self, actor: ActorId, tick: Tick) {
        let (index, bit) = position(actor);
        if tick < self.due(actor) {
            self.set_due(actor, tick);
            let block = &mut self.blocks[index];
            block.due = block.due.min(tick);
            block.pending |= bit;
            self.live[index / 64] |= 1 << (index % 64);
        }
    }

    #[inline]
    pub fn due(&self, actor: ActorId) -> Tick {
        self.dues[actor.index() / BLOCK].0[actor.index() % BLOCK]
    }

    #[inline(always)]
    fn set_due(&mut self, actor: ActorId, tick: Tick) {
        self.dues[actor.index() / BLOCK].0[actor.index() % BLOCK] = tick;
    }

    /// Notes that something has reached a block.
    fn mark_dirty(&mut self, index: usize) {
        self.live[index / 64] |= 1 << (index % 64);
        if !std::mem::replace(&mut self.blocks[index].dirty, true) && index < self.frontier {
            self.behind.push(index);
        }
    }

    /// Forgets that `actor` is due, until it is next woken. Its horizon stays true.
    pub fn suspend(&mut self, actor: ActorId) {
        let (index, bit) = position(actor);
        self.pause(actor, Pause::asleep(0));
        self.blocks[index].ready &= !bit;
        self.mark_dirty(index);
    }

    /// Raises the horizon of an actor that is suspended.
    pub fn promise(&mut self, actor: ActorId, horizon: Tick) {
        let entry = &mut self.entries[actor.index()];
        if horizon > entry.horizon {
            entry.horizon = horizon;
            self.wake_watchers(position(actor).0);
        }
    }

    fn wake_watchers(&mut self, index: usize) {
        while let Some(watcher) = self.blocks[index].watchers.pop() {
            if self.blocks[watcher].conditional != 0 {
                self.mark_dirty(watcher);
            }
        }
    }

    /// Records where `actor` stopped.
    #[inline(always)]
    pub fn pause(&mut self, actor: ActorId, pause: Pause) {
        let ((index, bit), entry) = (position(actor), &mut self.entries[actor.index()]);
        *entry = Entry { horizon: entry.horizon.max(pause.horizon), condition: pause.condition };
        self.set_due(actor, pause.due);
        let block = &mut self.blocks[index];
        let put = |bits: &mut u64, value: bool| *bits = *bits & !bit | if value { bit } else { 0 };
        put(&mut block.pending, pause.due < NEVER);
        put(&mut block.conditional, pause.due < self.limit && pause.condition.peer != ActorId::UNKNOWN);
    }

    /// Opens an epoch that ends at `limit`.
    pub fn open(&mut self, limit: Tick) {
        let stopped = std::mem::replace(&mut self.limit, limit);
        for index in self.live_blocks().collect::<Vec<_>>() {
            let before = |tick: Tick| tick.checked_sub(1).map_or(0, |last| self.due_by(index, last));
            let woken = before(limit) & !before(stopped);
            self.blocks[index].ready |= woken;
            self.blocks[index].dirty |= woken != 0;
        }
    }

    fn live_blocks(&self) -> impl Iterator<Item = usize> {
        self.live
            .iter()
            .enumerate()
            .flat_map(|(word, &bits)| Mask(bits).iter().map(move |bit| word * 64 + bit))
    }

    /// The earliest cycle in which anyone here is due, and whether anyone may be able to go on sooner.
    pub fn outlook(&self) -> (Tick, bool) {
        let blocks = self.live_blocks().map(|index| &self.blocks[index]);
        blocks.fold((NEVER, false), |(due, dirty), block| (due.min(block.due), dirty | block.dirty))
    }

    /// The earliest cycle in which anyone is due, found without the blocks.
    pub fn earliest(&self) -> Tick {
        self.dues.iter().map(earliest).fold(NEVER, Tick::min)
    }

    /// Those of a block's pending actors that are due by `tick`.
    #[inline(always)]
    fn due_by(&self, index: usize, tick: Tick) -> u64 {
        due_by(&self.dues[index], tick) & self.blocks[index].pending
    }

    /// The block to drain next in this round, with whoever is due at GVT made ready.
    fn next_block(&mut self) -> Option<usize> {
        let index = loop {
            if let Some(index) = self.behind.pop() {
                break index;
            }
            let word = self.frontier / 64;
            let next = Mask(self.live.get(word)? & u64::MAX << (self.frontier % 64))
                .iter()
                .next()
                .map(|bit| word * 64 + bit);
            self.frontier = next.unwrap_or(word * 64 + 63) + 1;
            if let Some(index) =
                next.filter(|&index| self.blocks[index].dirty || self.blocks[index].due <= self.gvt)
            {
                break index;
            }
        };
        self.admit(index);
        Some(index)
    }

    /// Makes those of a block ready who are due at GVT. It must then be drained in this round.
    #[inline(always)]
    fn admit(&mut self, index: usize) {
        if self.blocks[index].due <= self.gvt {
            self.blocks[index].ready |= self.due_by(index, self.gvt);
            self.blocks[index].due = NEVER;
        }
        self.blocks[index].dirty = true;
    }

    /// Lists the first few actors that are due at GVT, as a round begins.
    pub fn first_due<'a>(&mut self, list: &'a mut [ActorId; BLOCK]) -> &'a [ActorId] {
        let mut len = 0;
        for word in 0..self.live.len() {
            for index in Mask(self.live[word]).iter().map(|bit| 64 * word + bit) {
                if self.blocks[index].due <= self.gvt {
                    self.admit(index);
                    for bit in Mask(self.blocks[index].ready).iter() {
                        let Some(place) = list.get_mut(len) else { return list };
                        (*place, len) = (ActorId::new(index * BLOCK + bit), len + 1);
                    }
                }
            }
        }
        &list[..len]
    }

    /// Prepares another pass over a block, and says whether anyone is ready.
    #[inline(always)]
    fn next_pass(&mut self, index: usize) -> bool {
        let Block { ready, conditional, .. } = self.blocks[index];
        if ready != 0 {
            return true;
        }
        let is_kept = |bit: usize| {
            let WakeCondition { peer, horizon } = self.entries[index * BLOCK + bit].condition;
            self.entries[peer.index()].horizon >= horizon
        };
        self.blocks[index].ready =
            Mask(conditional).iter().fold(0, |kept, bit| kept | u64::from(is_kept(bit)) << bit);
        self.blocks[index].ready != 0
    }

    /// Sums up a drained block, and tells those who wait for its horizons if any may have changed.
    fn close(&mut self, index: usize, has_run: bool) {
        let Block { pending, conditional, .. } = self.blocks[index];
        let entries = &self.entries[index * BLOCK..];
        let due = if pending == 0 { NEVER } else { earliest(&self.dues[index]) };
        for watched in Mask(conditional).iter().map(|bit| position(entries[bit].condition.peer).0) {
            if watched != index && !self.blocks[watched].watchers.contains(&index) {
                self.blocks[watched].watchers.push(index);
            }
        }
        (self.blocks[index].due, self.blocks[index].dirty) = (due, false);
        if due == NEVER {
            self.live[index / 64] &= !(1 << (index % 64));
        }
        if has_run {
            self.wake_watchers(index);
        }
    }

    /// Forgets promises that reach past `now`, which were made for an epoch that came to rest early.
    pub fn rewind(&mut self, now: Tick) {
        for entry in self.entries.iter_mut().filter(|entry| entry.horizon < NEVER) {
            entry.horizon = entry.horizon.min(now);
        }
        (self.gvt, self.limit) = (now, now);
    }

    /// Moves the origin of time.
    pub fn rebase(&mut self, by: Tick) {
        let entries = self.entries.iter_mut().flat_map(|e| [&mut e.horizon, &mut e.condition.horizon]);
        let blocks = self
            .blocks
            .iter_mut()
            .map(|block| &mut block.due)
            .chain(self.dues.iter_mut().flat_map(|dues| &mut dues.0));
        entries.chain(blocks).chain([&mut self.gvt, &mut self.limit]).for_each(|tick| rebase(tick, by));
    }
}

/// Something that holds a [`Scheduler`] and can run its actors.
pub trait ActorSet {
    fn scheduler(&mut self) -> &mut Scheduler;

    /// Fetches what these actors, which are about to run, will touch first.
    fn prepare(&self, actors: impl Iterator<Item = ActorId> + Clone);

    /// Runs one actor as far as it can go, and records its pause.
    fn perform(&mut self, actor: ActorId);

    /// Sweeps over the blocks in which someone may be able to act, and leaves none that can.
    ///
    /// Before it takes in a new block it goes back to those that the last one has dirty. Progress then
    /// spreads from each new block as a small wave that stays in the cache for many steps.
    fn round(&mut self) {
        while let Some(index) = self.scheduler().next_block() {
            let ready = Mask(self.scheduler().blocks[index].ready);
            self.prepare(ready.iter().map(move |bit| ActorId::new(index * BLOCK + bit)));
            let mut has_run = false;
            while self.scheduler().next_pass(index) {
                let mut seen = 0;
                has_run = true;
                // Read afresh, so that an actor woken by the one before it runs in this pass.
                while let Some(bit) = Mask(self.scheduler().blocks[index].ready & !seen).iter().next() {
                    seen |= u64::MAX >> (63 - bit);
                    self.scheduler().blocks[index].ready &= !(1 << bit);
                    self.perform(ActorId::new(index * BLOCK + bit));
                }
            }
            self.scheduler().close(index, has_run);
        }
        self.scheduler().frontier = 0;
    }
}
