//! An estimate of the host's time in lanes, and of what the scalar engine would have taken for the same work.

use super::row::Mask;

/// Roughly the nanoseconds that something takes for a whole row, and for one PE on the scalar engine.
#[derive(Clone, Copy)]
pub struct Cost {
    row: u64,
    scalar: u64,
}

impl Cost {
    pub const VISIT: Cost = Cost { row: 60, scalar: 0 };
    pub const BRIDGE: Cost = Cost { row: 4, scalar: 0 };
    /// Asking when a thread can go on.
    pub const POLL: Cost = Cost { row: 10, scalar: 0 };
    pub const TURN: Cost = Cost { row: 15, scalar: 50 };
    pub const BRIEF_TURN: Cost = Cost { row: 30, scalar: 70 };
    pub const INSTRUCTION: Cost = Cost { row: 10, scalar: 3 };
    pub const STRAIGHT: Cost = Cost { row: 5, scalar: 3 };
    /// Memory that the lanes address differently, for each lane.
    pub const GATHER: Cost = Cost { row: 2, scalar: 0 };
    pub const WAVELET: Cost = Cost { row: 20, scalar: 20 };
    pub const VECTOR: Cost = Cost { row: 60, scalar: 30 };
    /// Some wavelets of one that move without a break.
    pub const BURST: Cost = Cost { row: 120, scalar: 30 };
    pub const VECTOR_WAVELET: Cost = Cost { row: 30, scalar: 2 };
    pub const LONE_WAVELET: Cost = Cost { row: 8, scalar: 2 };
    pub const FOUR_ELEMENTS: Cost = Cost { row: 24, scalar: 1 };
    /// Copying 16 pairs of words out of a lane and back.
    pub const COPY: Cost = Cost { row: 16, scalar: 0 };
}

#[derive(Clone, Copy, Debug, Default)]
pub struct Effort {
    pub spent: u64,
    /// It grows whenever a lane makes progress.
    pub saved: u64,
}

impl Effort {
    #[inline(always)]
    pub fn add(&mut self, cost: Cost, times: u64, lanes: Mask) {
        self.add_uneven(cost, times, times * lanes.count());
    }

    /// The same for `rows` dispatches that did `shares` in all lanes together.
    #[inline(always)]
    pub fn add_uneven(&mut self, cost: Cost, rows: u64, shares: u64) {
        self.spent += rows * cost.row;
        self.saved += shares * cost.scalar;
    }
}
