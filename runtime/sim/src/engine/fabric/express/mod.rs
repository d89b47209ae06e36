//! Express channels: long routes that share their links, while no rival wants any of them.
//!
//! A *run* is up to 64 stepped buffers in a row that each pass their wavelets to the next. While a stretch of it is *open*, its
//! wavelets lie in one queue, and its buffers are the bits of one word in some [planes](crate::engine::planes). A cycle then
//! costs the same for any length.
//!
//! It is stepped at GVT with the other routers, so nothing is ever undone. It [closes](convert) as soon as a rival asks for one of
//! its links or a control wavelet comes to it, when it has stood still for a while, and at the end of every window.

mod convert;
mod runs;

use std::collections::VecDeque;

use tungsten_ir::fabric::Port;
use tungsten_ir::{Id, Table, id};

use super::BufferId;
use super::buffer::Entrance;
use super::step::Cycle;
use crate::engine::mask::Mask;
use crate::engine::planes::{Fifo, Plane, Turns, WORDS};
use crate::engine::simd::vectorized;
use crate::engine::time::Tick;
use crate::wavelet::{Kind, Wavelet};

id! {
    /// A [`Run`].
    RunId;
}

impl RunId {
    /// Its block, and its word in that block's planes.
    #[inline(always)]
    fn position(self) -> (usize, usize) {
        (self.index() / WORDS, self.index() % WORDS)
    }
}

/// An open stretch in which nothing has moved for this many cycles is closed, since it keeps the routers from sleeping.
const LONGEST_PAUSE: Tick = 48;

#[derive(Clone)]
struct Run {
    /// In the order of travel, each with the port by which its wavelets leave.
    buffers: Vec<(BufferId, Port)>,
    /// Those whose links have had rivals of late.
    contested: Mask,
    /// How many attempts to open it are left out, and how many in a row have not paid.
    rest: u32,
    failures: u32,
    stretch: Stretch,
}

/// The part of a run that is open, or last was.
#[derive(Clone)]
struct Stretch {
    /// The places of its first and its last buffer, which are also their bits.
    first: usize,
    last: usize,
    /// That first buffer, which holds no wavelets but tells whether one would be admitted.
    head: BufferId,
    /// The buffer after the last, and the way into it.
    exit: (BufferId, Entrance),
    /// Oldest first.
    wavelets: VecDeque<Wavelet>,
    /// The buffers that have used their links since it opened, and how many hops that has been.
    used: Mask,
    hops: u64,
    last_move: Tick,
}

/// The planes of [`WORDS`] runs. Buffers that are not open are empty in them.
#[derive(Clone, Default)]
struct Block {
    fifo: Fifo,
    full: Plane,
    turns: Turns,
    /// The words whose runs are open.
    open: Mask,
}

#[derive(Clone, Default)]
pub struct Expresses {
    runs: Table<RunId, Run>,
    /// The run of each buffer. It is empty if there are none.
    run_of: Table<BufferId, Option<RunId>>,
    blocks: Vec<Block>,
    /// The blocks with an open run.
    awake: Vec<usize>,
    /// The fewest buffers of a stretch.
    shortest: usize,
    /// The work from one attempt to open the runs to the next, and the work at which that is.
    interval: u64,
    next_attempt: u64,
}

impl Expresses {
    #[inline(always)]
    pub fn is_any_open(&self) -> bool {
        !self.awake.is_empty()
    }

    fn run_of(&self, id: BufferId) -> RunId {
        self.run_of[id].expect("an express buffer is in a run")
    }
}

impl Cycle<'_> {
    /// Lets a wavelet into the first buffer of an open stretch.
    #[inline(always)]
    pub(super) fn enter_express(&mut self, id: BufferId, wavelet: Wavelet) {
        let expresses = &mut self.fabric.expresses;
        let run = expresses.run_of(id);
        if wavelet.kind == Kind::Control {
            self.interrupt(run);
            return self.enter(id, wavelet, self.fabric.delays.hop);
        }
        let ((block, word), stretch) = (run.position(), &mut expresses.runs[run].stretch);
        stretch.wavelets.push_back(wavelet);
        stretch.last_move = self.tick;
        expresses.blocks[block].fifo.pushed.0[word] = Mask::one(stretch.first).0;
    }

    /// Runs the cycle in all open stretches, once every other link has been given.
    #[inline(never)]
    pub(super) fn step_expresses(&mut self) {
        let mut expresses = std::mem::take(&mut self.fabric.expresses);
        let Expresses { runs, blocks, awake, .. } = &mut expresses;
        for &index in &*awake {
            let (block, runs) = (&mut blocks[index], &mut runs.as_mut_slice()[WORDS * index..]);
            let mut moved = Plane::default();
            for word in block.open.iter() {
                moved.0[word] = self.move_stretch(&mut runs[word].stretch, block, word).0;
            }
            let (depth, turn) = (self.fabric.depth, self.fabric.delays.link_turn);
            vectorized!(simd => {
                let moved = moved.load(simd);
                block.fifo.held.store(!moved);
                block.turns.count(moved, moved, turn.into());
                block.full.store(block.fifo.commit(simd, depth.into()));
            });
            for word in block.open.iter() {
                let Stretch { first, head, .. } = runs[word].stretch;
                let (buffer, is_full) = (&mut self.fabric.buffers[head], block.full.get(64 * word + first));
                buffer.len = if is_full { depth } else { 0 };
                if !is_full && buffer.is_room_awaited() {
                    self.fabric.scratch.reopened.push(head);
                }
            }
        }
        self.fabric.expresses = expresses;
    }

    /// Decides which buffers of a stretch pass on a wavelet, and lets that of the last leave.
    #[inline(always)]
    fn move_stretch(&mut self, stretch: &mut Stretch, block: &mut Block, word: usize) -> Mask {
        let mut moved = Mask(block.fifo.ready.0[word] & !(block.full.0[word] >> 1));
        let ((exit, entrance), last) = (stretch.exit, Mask::one(stretch.last));
        block.fifo.pushed.0[word] |= (moved - last).0 << 1;
        if moved.contains(stretch.last) && self.fabric.buffers[exit].has_room_by(entrance, self.fabric.depth)
        {
            let wavelet = stretch.wavelets.pop_front().expect("a buffer that is ready has a wavelet");
            self.enter(exit, wavelet, self.fabric.delays.hop);
        } else {
            moved -= last;
        }
        if moved.any() {
            let hops = moved.count();
            (stretch.used, stretch.hops, stretch.last_move) =
                (stretch.used | moved, stretch.hops + hops, self.tick);
            (self.log.hops, self.log.work) = (self.log.hops + hops, self.log.work + 1);
            self.note_moves(1);
        }
        moved
    }

    /// Opens and closes stretches between this cycle and the next.
    #[inline(always)]
    pub(super) fn review_expresses(&mut self) {
        let (expresses, next) = (&mut self.fabric.expresses, self.tick + 1);
        let ends_window = next >= self.net.scheduler.limit;
        if expresses.is_any_open() && (ends_window || next.is_multiple_of(LONGEST_PAUSE / 3)) {
            self.close_expresses(if ends_window { next } else { next.saturating_sub(LONGEST_PAUSE) });
        } else if !ends_window && self.log.work >= expresses.next_attempt && !expresses.runs.is_empty() {
            expresses.next_attempt = self.log.work + expresses.interval;
            self.open_expresses();
        }
    }
}
