//! The values in flight: for each output queue, a ring of the wavelets that it was last given.
//!
//! Wavelets are numbered in the order in which they were sent. No sender can overwrite one that is still needed,
//! because the timing model holds every sender back to its lead plus what its route can buffer.

use tungsten_ir::{Id, Table, id};

use super::timing::FifoIndex;
use super::wires::PeId;
use crate::engine::channel::Cell;
use crate::engine::core::{REACH, SHORT};
use crate::engine::pages::dense_zeros;
use crate::engine::prefetch::prefetch;
use crate::engine::time::Tick;
use crate::wavelet::{Kind, Wavelet};

id! {
    /// A [`Ring`].
    pub RingId;
}

/// Where one queue of a core writes or reads.
#[derive(Clone, Copy, Debug)]
pub struct Cursor {
    pub ring: RingId,
    /// The number of its next wavelet.
    pub next: u32,
    pub fifo: FifoIndex,
}

impl Cursor {
    /// Whether the core has such a queue.
    #[inline(always)]
    pub fn is_bound(&self) -> bool {
        self.fifo != FifoIndex::default()
    }
}

impl Default for Cursor {
    fn default() -> Self {
        Cursor { ring: RingId::new(0), next: 0, fifo: FifoIndex::default() }
    }
}

/// What a ring must be able to hold.
#[derive(Clone, Copy, Default)]
pub struct Demand {
    /// The most wavelets that fit on any way from its queue.
    pub capacity: u32,
    /// Whether a core may send more.
    pub has_sender: bool,
}

impl Demand {
    /// The places that it needs. A receiver may be rolled back by up to twice the lead, while its sender is ahead by once the lead.
    fn places(self, lead: Tick) -> usize {
        let ahead = if self.has_sender { 3 * (lead + SHORT) } else { 0 };
        (self.capacity + ahead).max(SHORT).next_power_of_two() as usize
    }
}

#[derive(Clone, Copy, Default)]
pub struct Ring {
    /// Its first cell, and its number of places, a power of two, less one.
    first: u32,
    mask: u32,
    /// The number of the first wavelet that receivers cannot read yet.
    pub end: u32,
    /// A bit for each kind of wavelet that it has held.
    pub kinds: u8,
    /// The first of a linked list of the cores that wait for that wavelet.
    pub waiter: Option<PeId>,
}

pub struct Rings {
    pub rings: Table<RingId, Ring>,
    cells: Vec<Cell>,
    /// The kind in each cell. It is kept only for the rings that have held several kinds.
    kinds: Vec<u8>,
}

impl Rings {
    /// The cells before the first ring, which hold operands that are neither in memory nor in a queue.
    pub const SPARE: usize = SHORT as usize;

    /// Whether a vector instruction can address all the cells of such rings.
    pub fn fit(demands: &Table<RingId, Demand>, lead: Tick) -> bool {
        Self::SPARE + demands.values().map(|demand| demand.places(lead)).sum::<usize>() < 1 << 30
    }

    /// Empty rings, which must [fit](Self::fit).
    pub fn new(demands: &Table<RingId, Demand>, lead: Tick) -> Rings {
        let mut cells = Self::SPARE;
        let ring = |(id, demand): (RingId, &Demand)| {
            let (first, places) = (cells as u32, demand.places(lead));
            cells += places;
            // Rings that fill in step would otherwise compete for the same sets of the host's cache.
            Ring { first, mask: places as u32 - 1, end: 16 * (id.index() % 16) as u32, ..Ring::default() }
        };
        Rings {
            rings: demands.iter().map(ring).collect(),
            cells: dense_zeros(cells + REACH.div_ceil(size_of::<Cell>())),
            kinds: vec![0; cells],
        }
    }

    /// The cell of wavelet number `n`, and how many lie in a row from there.
    #[inline(always)]
    pub fn place(&self, ring: RingId, n: u32) -> (usize, u32) {
        let Ring { first, mask, .. } = self.rings[ring];
        ((first + (n & mask)) as usize, mask + 1 - (n & mask))
    }

    /// How many wavelets a receiver can take.
    #[inline(always)]
    pub fn available(&self, cursor: Cursor) -> u32 {
        self.rings[cursor.ring].end.wrapping_sub(cursor.next)
    }

    /// Its next `count`, if they are there, lie in a row, and are plainly of `kinds`.
    #[inline(always)]
    pub fn next(&self, cursor: Cursor, count: u32, kinds: u8) -> Option<&[Cell]> {
        let (cell, in_a_row) = self.place(cursor.ring, cursor.next);
        (self.available(cursor) >= count && in_a_row >= count && self.holds_only(cursor.ring, kinds))
            .then(|| &self.cells[cell..cell + count as usize])
    }

    #[inline(always)]
    pub fn prefetch(&self, cursor: Cursor) {
        prefetch(self.cells.as_ptr(), self.place(cursor.ring, cursor.next.wrapping_add(2)).0);
    }

    /// The same for a sender, which may also write kinds.
    #[inline(always)]
    pub fn prefetch_room(&self, cursor: Cursor) {
        self.prefetch(cursor);
        if self.rings[cursor.ring].kinds.count_ones() > 1 {
            prefetch(self.kinds.as_ptr(), self.place(cursor.ring, cursor.next).0);
        }
    }

    #[inline(always)]
    pub fn bytes(&mut self) -> &mut [u8] {
        self.cells.as_flattened_mut()
    }

    #[inline(always)]
    pub fn get(&self, ring: RingId, n: u32) -> Wavelet {
        let ((cell, _), kinds) = (self.place(ring, n), self.rings[ring].kinds);
        let kind = if kinds.is_power_of_two() { kinds.trailing_zeros() as u8 } else { self.kinds[cell] };
        Wavelet { data: u32::from_le_bytes(self.cells[cell]), kind: Kind::from_bits(kind) }
    }

    #[inline(always)]
    pub fn set(&mut self, ring: RingId, n: u32, wavelet: Wavelet) {
        let (cell, _) = self.place(ring, n);
        self.cells[cell] = wavelet.data.to_le_bytes();
        self.set_kinds(ring, cell, 1, wavelet.kind);
    }

    /// Sets the kind of `count` wavelets in a row from `cell`.
    #[inline(always)]
    pub fn set_kinds(&mut self, ring: RingId, cell: usize, count: u32, kind: Kind) {
        if self.rings[ring].kinds >> kind as u8 & 1 == 0 {
            self.add_kind(ring, kind);
        }
        if self.rings[ring].kinds != 1 << kind as u8 {
            self.kinds[cell..][..count as usize].fill(kind as u8);
        }
    }

    #[cold]
    fn add_kind(&mut self, ring: RingId, kind: Kind) {
        let before = self.rings[ring].kinds;
        self.rings[ring].kinds |= 1 << kind as u8;
        if before.is_power_of_two() {
            let (first, size) = self.place(ring, 0);
            self.kinds[first..][..size as usize].fill(before.trailing_zeros() as u8);
        }
    }

    /// Whether a ring has only ever held `kinds`.
    #[inline(always)]
    pub fn holds_only(&self, ring: RingId, kinds: u8) -> bool {
        self.rings[ring].kinds & !kinds == 0
    }

    /// How many of `count` wavelets in a row from `cell` are of `kinds`, before the first that is not.
    #[inline(always)]
    pub fn accepted(&self, ring: RingId, cell: usize, count: u32, kinds: u8) -> u32 {
        if self.holds_only(ring, kinds) {
            return count;
        } else if self.rings[ring].kinds.is_power_of_two() {
            return 0;
        }
        self.kinds[cell..][..count as usize].iter().take_while(|&&kind| kinds >> kind & 1 != 0).count() as u32
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_long_route_enlarges_only_its_own_ring() {
        let (short, long) =
            (Demand { capacity: 40, has_sender: true }, Demand { capacity: 2100, has_sender: true });
        let rings = Rings::new(&vec![short, long, Demand { has_sender: false, ..short }].into(), 288);
        let places: Vec<_> = rings.rings.ids().map(|ring| rings.place(ring, 0).1).collect();
        assert_eq!(places, [1024, 4096, 64]);
    }
}
