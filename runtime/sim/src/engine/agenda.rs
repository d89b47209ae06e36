//! Which actor runs next, and what each has promised.
//!
//! The *floor* is the earliest cycle in which anyone is due. Every effect takes at least a cycle, so all
//! is known up to the floor and whoever is due then can act. That guarantees progress; speed comes from
//! running actors sooner, when a wavelet or a neighbour's promise is enough. Actors are visited in blocks
//! that fit the cache, each until it is stuck.

use tungsten_ir::Id;

use super::time::{Bound, Hope, NEVER, Pause, Tick, rebase};

/// A core or a node.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct ActorId(u32);

impl ActorId {
    /// Stands for peers that promise nothing beyond the floor: several, or ones in another partition.
    pub const UNKNOWN: ActorId = ActorId(0);
    /// Stands for a peer that does not exist.
    pub const ABSENT: ActorId = ActorId(1);
    /// The host, which acts only between epochs.
    pub const HOST: ActorId = ActorId(2);
    /// How many IDs stand for something other than an actor.
    pub const RESERVED: usize = 3;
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

const WORDS: usize = 4;
const BLOCK: usize = 64 * WORDS;

/// One bit for each actor of a block.
type Bits = [u64; WORDS];

#[derive(Clone)]
struct Block {
    /// Those that should run.
    ready: Bits,
    /// Those that wait for a promise.
    hopeful: Bits,
    /// Those that are due at all.
    pending: Bits,
    /// No later than the earliest of them.
    due: Tick,
    /// Whether something reached it since its last visit.
    stirred: bool,
}

#[derive(Clone, Copy)]
struct Entry {
    due: Tick,
    horizon: Tick,
    hope: Hope,
}

/// The state of scheduling in one partition.
pub struct Agenda {
    /// Nobody, in any partition, acts before this.
    pub floor: Tick,
    /// The end of the epoch. Nobody acts at or after this.
    pub limit: Tick,
    entries: Vec<Entry>,
    blocks: Vec<Block>,
    /// One bit for each block with a pending actor.
    live: Vec<u64>,
}

fn ones(mut word: u64) -> impl Iterator<Item = usize> {
    std::iter::from_fn(move || {
        let bit = (word != 0).then(|| word.trailing_zeros() as usize)?;
        word &= word - 1;
        Some(bit)
    })
}

impl Agenda {
    /// An agenda on which all of `actors`, reserved IDs included, sleep.
    pub fn new(actors: usize) -> Agenda {
        let mut entries = vec![Entry { due: NEVER, horizon: 0, hope: Hope::NONE }; actors];
        entries[ActorId::ABSENT.index()].horizon = NEVER;
        let none = [0; WORDS];
        let block = Block { ready: none, hopeful: none, pending: none, due: NEVER, stirred: false };
        let blocks = vec![block; actors.div_ceil(BLOCK)];
        Agenda { floor: 0, limit: 0, entries, live: vec![0; blocks.len().div_ceil(64)], blocks }
    }

    /// The earliest that an action of `peer` can be felt, `delay` cycles later.
    #[inline]
    pub fn bound(&self, peer: ActorId, delay: Tick) -> Bound {
        let tick = self.entries[peer.index()].horizon.max(self.floor) + delay;
        Bound { tick: tick.min(NEVER), peer, delay }
    }

    /// Tells `actor` that something it waits for is possible from `tick`.
    #[inline]
    pub fn wake(&mut self, actor: ActorId, tick: Tick) {
        let (index, entry) = (actor.index(), &mut self.entries[actor.index()]);
        let block = &mut self.blocks[index / BLOCK];
        block.stirred = true;
        // Something later than its next action cannot change that action.
        if tick <= entry.due {
            entry.due = tick;
            block.due = block.due.min(tick);
            block.ready[index / 64 % WORDS] |= 1 << (index % 64);
            self.live[index / BLOCK / 64] |= 1 << (index / BLOCK % 64);
        }
    }

    /// Records where `actor` stopped.
    #[inline]
    pub fn pause(&mut self, actor: ActorId, pause: Pause) {
        let (index, entry) = (actor.index(), &mut self.entries[actor.index()]);
        *entry = Entry { due: pause.due, horizon: entry.horizon.max(pause.horizon), hope: pause.hope };
        let block = &mut self.blocks[index / BLOCK];
        let put = |bits: &mut Bits, value: bool| {
            let word = &mut bits[index / 64 % WORDS];
            *word = *word & !(1 << (index % 64)) | u64::from(value) << (index % 64);
        };
        put(&mut block.pending, pause.due < NEVER);
        put(&mut block.hopeful, pause.due < self.limit && pause.hope.peer != ActorId::UNKNOWN);
    }

    /// Opens an epoch that ends at `limit`.
    pub fn open(&mut self, limit: Tick) {
        let stopped = std::mem::replace(&mut self.limit, limit);
        self.entries[ActorId::HOST.index()].horizon = limit;
        for index in self.live_blocks().collect::<Vec<_>>() {
            let woken =
                self.select(index, self.blocks[index].pending, |entry| (stopped..limit).contains(&entry.due));
            self.blocks[index].stirred |= woken;
        }
    }

    fn live_blocks(&self) -> impl Iterator<Item = usize> {
        self.live.iter().enumerate().flat_map(|(word, &bits)| ones(bits).map(move |bit| word * 64 + bit))
    }

    /// The earliest cycle in which anyone here is due, and whether anyone may be able to go on sooner.
    pub fn outlook(&self) -> (Tick, bool) {
        let blocks = self.live_blocks().map(|index| &self.blocks[index]);
        blocks.fold((NEVER, false), |(due, stirred), block| (due.min(block.due), stirred | block.stirred))
    }

    /// The earliest cycle in which anyone is due, found without the blocks.
    pub fn earliest(&self) -> Tick {
        self.entries.iter().fold(NEVER, |due, entry| due.min(entry.due))
    }

    /// Makes ready those of `among`, in one block, that pass `test`.
    #[inline]
    fn select(&mut self, block: usize, among: Bits, test: impl Fn(&Entry) -> bool) -> bool {
        Self::mark(&self.entries, block, &mut self.blocks[block].ready, among, test)
    }

    #[inline]
    fn mark(
        entries: &[Entry],
        block: usize,
        ready: &mut Bits,
        among: Bits,
        test: impl Fn(&Entry) -> bool,
    ) -> bool {
        for (word, (ready, among)) in ready.iter_mut().zip(among).enumerate() {
            for bit in ones(among) {
                *ready |= u64::from(test(&entries[block * BLOCK + word * 64 + bit])) << bit;
            }
        }
        *ready != [0; WORDS]
    }

    /// Forgets promises that reach past `now`, which were made for an epoch that came to rest early.
    pub fn rewind(&mut self, now: Tick) {
        for entry in self.entries.iter_mut().filter(|entry| entry.horizon < NEVER) {
            entry.horizon = entry.horizon.min(now);
        }
        (self.floor, self.limit) = (now, now);
    }

    /// Moves the origin of time.
    pub fn rebase(&mut self, by: Tick) {
        let entries = self.entries.iter_mut().flat_map(|e| [&mut e.due, &mut e.horizon, &mut e.hope.horizon]);
        let blocks = self.blocks.iter_mut().map(|block| &mut block.due);
        entries.chain(blocks).chain([&mut self.floor, &mut self.limit]).for_each(|tick| rebase(tick, by));
    }
}

/// Something that holds an [`Agenda`] and can run its actors.
pub trait Cast {
    fn agenda(&mut self) -> &mut Agenda;

    /// Runs one actor as far as it can go.
    fn perform(&mut self, actor: ActorId) -> Pause;

    /// Visits, once, every block in which someone may be able to act.
    fn round(&mut self) {
        for word in 0..self.agenda().live.len() {
            // Read afresh, so that a block woken by the one before it runs in this round.
            let mut seen = 0;
            while let Some(bit) = ones(self.agenda().live[word] & !seen).next() {
                seen |= u64::MAX >> (63 - bit);
                let agenda = self.agenda();
                let block = &agenda.blocks[word * 64 + bit];
                if block.stirred || block.due <= agenda.floor {
                    self.drain(word * 64 + bit);
                }
            }
        }
    }

    /// Runs the actors of one block until none can go on.
    #[inline]
    fn drain(&mut self, index: usize) {
        let agenda = self.agenda();
        let floor = agenda.floor;
        if agenda.blocks[index].due <= floor {
            agenda.select(index, agenda.blocks[index].pending, |entry| entry.due <= floor);
        }
        loop {
            for word in 0..WORDS {
                let mut seen = 0;
                while let Some(bit) = ones(self.agenda().blocks[index].ready[word] & !seen).next() {
                    seen |= u64::MAX >> (63 - bit);
                    self.agenda().blocks[index].ready[word] &= !(1 << bit);
                    let actor = ActorId::new(index * BLOCK + word * 64 + bit);
                    let pause = self.perform(actor);
                    self.agenda().pause(actor, pause);
                }
            }
            let Agenda { entries, blocks, .. } = self.agenda();
            let block = &mut blocks[index];
            let kept = |entry: &Entry| entries[entry.hope.peer.index()].horizon >= entry.hope.horizon;
            if !Agenda::mark(entries, index, &mut block.ready, block.hopeful, kept) {
                break;
            }
        }
        let Agenda { entries, blocks, live, .. } = self.agenda();
        let block = &mut blocks[index];
        block.due = NEVER;
        for (word, bits) in block.pending.into_iter().enumerate() {
            for bit in ones(bits) {
                block.due = block.due.min(entries[index * BLOCK + word * 64 + bit].due);
            }
        }
        block.stirred = false;
        if block.due == NEVER {
            live[index / 64] &= !(1 << (index % 64));
        }
    }
}
