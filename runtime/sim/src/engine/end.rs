//! One end of a channel, copied out so that many wavelets can pass with little bookkeeping.

use super::channel::{Cell, Channel, Stamp};
use super::time::Tick;
use crate::wavelet::Kind;

/// One end of a channel.
#[derive(Clone, Copy, Default)]
pub struct End {
    ring: u32,
    mask: u32,
    /// The number of the first wavelet to move.
    first: u32,
    /// How many places on lies the place that moving it stamps.
    reach: u32,
    /// The stamp for a move at tick 0.
    stamp: Stamp,
    /// The kinds that may be moved.
    pub accepts: u8,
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

    /// The same end, if each move comes `cycles` after the tick that it is stamped for.
    #[inline(always)]
    pub fn lagging(self, cycles: Tick) -> End {
        End { stamp: self.stamp.plus(cycles), ..self }
    }

    #[inline(always)]
    fn place(self, ahead: u32) -> u32 {
        self.first.wrapping_add(ahead) & self.mask
    }

    /// The stamp that the move `ahead` places after the first must wait for.
    #[inline(always)]
    pub fn awaited(self, cells: &[Cell], ahead: u32) -> Stamp {
        Stamp::read(cells[(self.ring + self.place(ahead)) as usize])
    }

    /// The cell of that wavelet's bits, and how many lie in a row from there before the ring wraps.
    #[inline(always)]
    pub fn data(self, ahead: u32) -> (u32, u32) {
        (self.ring + self.mask + 1 + self.place(ahead), self.mask + 1 - self.place(ahead))
    }

    /// Until the other end feels a move.
    #[inline(always)]
    pub fn delay(self) -> Tick {
        self.stamp.tick()
    }

    /// Stamps the move `ahead` places after the first.
    #[inline(always)]
    pub fn stamp_move(self, cells: &mut [Cell], ahead: u32, tick: Tick) {
        cells[(self.ring + self.place(ahead + self.reach)) as usize] = self.stamp.plus(tick).cell();
    }

    /// Stamps `count` moves in as many cycles from `tick`.
    #[inline(always)]
    pub fn stamp_run(self, cells: &mut [Cell], count: u32, tick: Tick) {
        let (ring, place) = (&mut cells[self.ring as usize..][..=self.mask as usize], self.place(self.reach));
        let before_wrap = count.min(self.mask + 1 - place);
        count_up(&mut ring[place as usize..][..before_wrap as usize], self.stamp.plus(tick));
        if before_wrap < count {
            count_up(&mut ring[..(count - before_wrap) as usize], self.stamp.plus(tick + before_wrap));
        }
    }
}

#[inline(never)]
fn count_up(cells: &mut [Cell], mut stamp: Stamp) {
    for cell in cells {
        *cell = stamp.cell();
        stamp = stamp.plus(1);
    }
}
