//! The cycles of many wavelets that pass through the same queues together.

use multiversion::multiversion;

use crate::engine::channel::{Cell, Channel, Stamp};
use crate::engine::time::Tick;
use crate::wavelet::Kind;

/// The wavelets timed side by side.
const BLOCK: u32 = 8;

/// One end of a channel.
#[derive(Clone, Copy, Default)]
pub struct End {
    pub ring: u32,
    pub mask: u32,
    /// The number of the first wavelet to move.
    pub first: u32,
    /// How many places on lies the berth that moving it stamps.
    reach: u32,
    /// The stamp for a move at tick 0.
    stamp: Stamp,
    /// The kinds that may be moved.
    accepts: u8,
}

impl End {
    /// The end that puts in wavelets of `kind`.
    #[inline(always)]
    pub fn filling(channel: &Channel, kind: Kind) -> End {
        let Channel { ring, mask, pushed, latency, .. } = *channel;
        End { ring, mask, first: pushed as u32, reach: 0, stamp: Stamp::new(latency, kind), accepts: u8::MAX }
    }

    /// The end that takes out wavelets, as long as they are of the kinds in `accepts`.
    #[inline(always)]
    pub fn emptying(channel: &Channel, accepts: u8) -> End {
        let Channel { ring, mask, taken, capacity, credit_delay, .. } = *channel;
        End {
            ring,
            mask,
            first: taken as u32,
            reach: capacity,
            stamp: Stamp::new(credit_delay, Kind::Raw),
            accepts,
        }
    }

    /// The place in the ring of the wavelet `ahead` places after the first.
    #[inline(always)]
    pub fn place(self, ahead: u32) -> u32 {
        self.first.wrapping_add(ahead) & self.mask
    }

    #[inline(always)]
    fn cell(self, ahead: u32) -> usize {
        (self.ring + self.place(ahead)) as usize
    }
}

/// When a thread may move wavelets.
#[derive(Clone, Copy)]
pub struct Tempo {
    pub clock: Tick,
    /// From one wavelet to the next.
    pub cycles: Tick,
    /// How long it may wait for one without losing the core.
    pub patience: Tick,
    /// None moves at or after this.
    pub stop: Tick,
}

/// Stamps up to `known` moves at every end, for as long as they are in time. Returns how many, and the
/// clock after them.
#[multiversion(targets("x86_64+avx2+fma+bmi2"))]
pub fn pace<const ENDS: usize>(
    cells: &mut [Cell],
    ends: &[End; ENDS],
    known: u32,
    tempo: &Tempo,
) -> (u32, Tick) {
    let (mut moved, mut clock) = (0, tempo.clock);
    // After a block that is not on time, the next is not tried until its wavelets have gone one by one.
    let mut next_block = 0;
    while moved < known {
        let mut tick = clock;
        for end in ends {
            tick = tick.max(Stamp::read(cells[end.cell(moved)]).tick());
        }
        if tick - clock > tempo.patience {
            break;
        }
        let fits = |end: &End| end.place(moved).max(end.place(moved + end.reach)) + BLOCK - 1 <= end.mask;
        let mut count = 1;
        if known - moved >= BLOCK && moved >= next_block && ends.iter().all(fits) {
            match stamp::<{ BLOCK as usize }, ENDS>(cells, ends, moved, tick, tempo) {
                true => count = BLOCK,
                false => next_block = moved + BLOCK,
            }
        }
        if count == 1 && !stamp::<1, ENDS>(cells, ends, moved, tick, tempo) {
            break;
        }
        moved += count;
        clock = tick + count * tempo.cycles;
    }
    (moved, clock)
}

/// Stamps `N` moves at an even pace from `tick`, if all of them can be made.
#[inline(always)]
fn stamp<const N: usize, const ENDS: usize>(
    cells: &mut [Cell],
    ends: &[End; ENDS],
    moved: u32,
    tick: Tick,
    tempo: &Tempo,
) -> bool {
    let at = |step: usize| tick + step as u32 * tempo.cycles;
    let mut misfit = 0;
    for end in ends {
        for (step, &cell) in cells[end.cell(moved)..][..N].iter().enumerate() {
            misfit |= Stamp::read(cell).misfit(at(step), end.accepts);
        }
    }
    if misfit < 0 || at(N - 1) >= tempo.stop {
        return false;
    }
    for end in ends {
        for (step, cell) in cells[end.cell(moved + end.reach)..][..N].iter_mut().enumerate() {
            *cell = end.stamp.plus(at(step)).cell();
        }
    }
    true
}
