//! Plain channels side by side.
//!
//! A *ring* holds one input queue's channel for each PE of a run of groups, place by place. The senders' groups reach
//! it at a fixed shift of the lanes, so that a whole row of wavelets passes in one store. Stamps mean what they do in a
//! [`Channel`], but a ring has only as many places as fit, so that a receiver stamps the row that it has just read.
//!
//! Each end has a *position*: its next place, and above the ring's `mask` the number of its laps.
//!
//! Neighbours that answer each other never fill their channels, but would still pass through every row in turn. So their rings are
//! *short*: they have only a few of the channel's places. A sender that finds room there in time would have found it in the channel, so
//! the two are the same until a sender has to wait. That is an *overflow*: it does not wait, and the groups get whole rings.

use std::ops::Range;

use fearless_simd::Simd;

use super::group::Neighbours;
use super::row::{Aligned, Cells, LANES, LINE, Mask, Row, prefetch_row, span};
use crate::engine::channel::{Channel, Stamp};
use crate::engine::pages::dense_zeros;
use crate::engine::time::{NEVER, Tick};
use crate::wavelet::Kind;

/// The cells of one of the host's pages.
const PAGE: usize = 1024;

/// A ring as one group sees it. Its rows are the positions of its two ends, the stamps, and then the wavelets.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Ring {
    /// The cell of the group's lane 0 in the first row.
    pub first: usize,
    /// The cells from one row to the next.
    pub pitch: usize,
    /// Its number, for the kinds of wavelet that it has carried.
    pub number: usize,
    pub mask: u32,
    pub capacity: u32,
    /// The places of its channels that it lacks, if it is short.
    pub omitted: u32,
    pub latency: Tick,
    pub credit_delay: Tick,
}

impl Ring {
    /// A ring for channels like this one, which has no cells yet.
    pub fn shaped_like(&Channel { mask, capacity, latency, credit_delay, .. }: &Channel) -> Ring {
        Ring { first: 0, pitch: 0, number: 0, mask, capacity, omitted: 0, latency, credit_delay }
    }

    /// The same with at most `places`.
    pub fn shortened(self, places: u32) -> Ring {
        let omitted = self.capacity.saturating_sub(places);
        Ring { capacity: self.capacity - omitted, omitted, ..self }
    }

    #[inline(always)]
    pub fn is_short(&self) -> bool {
        self.omitted > 0
    }

    /// The row of the position of `end`.
    #[inline(always)]
    pub fn positions(&self, end: End) -> usize {
        if end == End::Receiver { self.first + self.pitch } else { self.first }
    }

    /// The position after `count` wavelets.
    pub fn position(&self, count: u64) -> u32 {
        let (laps, place) = (count / u64::from(self.capacity), count % u64::from(self.capacity));
        (laps as u32).wrapping_mul(self.lap()) | place as u32
    }

    /// The wavelets from one position to a later one.
    pub fn distance(&self, from: u32, to: u32) -> u32 {
        let laps = to.wrapping_sub(from & !self.mask) / self.lap();
        laps * self.capacity + (to & self.mask) - (from & self.mask)
    }

    /// What a lap adds to a position.
    #[inline(always)]
    fn lap(&self) -> u32 {
        self.mask + 1
    }

    /// The place that follows `place`.
    #[inline(always)]
    pub fn after(&self, place: u32) -> u32 {
        if place + 1 == self.capacity { 0 } else { place + 1 }
    }

    #[inline(always)]
    pub fn stamp(&self, place: u32) -> usize {
        self.first + self.pitch * (2 + place as usize)
    }

    #[inline(always)]
    pub fn data(&self, place: u32) -> usize {
        self.stamp(self.capacity + place)
    }

    /// What `end` stamps a place with when it moves a wavelet of `kind` through it at `ticks`.
    #[inline(always)]
    fn stamps<S: Simd>(&self, end: End, kind: Kind, ticks: Row<S>) -> Row<S> {
        let stamp = match end {
            End::Receiver => Stamp::new(self.credit_delay, Kind::Raw),
            End::Sender => Stamp::new(self.latency, kind),
        };
        ticks.shl(Stamp::KIND_BITS).add(u32::from_le_bytes(stamp.cell()))
    }
}

/// One end of a transfer: its ring, and the place of the instruction's first wavelet.
#[derive(Clone, Copy)]
pub struct Port {
    pub ring: Ring,
    pub first: u32,
}

impl Port {
    /// The place of the instruction's `wavelet`.
    #[inline(always)]
    pub fn place(&self, wavelet: u32) -> u32 {
        (self.first + wavelet) % self.ring.capacity
    }
}

/// The lanes of a group whose queue is in one ring.
#[derive(Clone, Copy, Debug)]
pub struct Link {
    pub lanes: Mask,
    pub ring: Ring,
    /// The cell of the horizon of lane 0's peer. Only a link that has no cells yet can lack it.
    pub peers: Option<usize>,
    /// The groups that hold the peers.
    pub neighbours: Neighbours,
}

/// Which end of its channels a link is.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum End {
    Receiver,
    Sender,
}

impl End {
    /// In the order in which an instruction waits for them.
    pub const BOTH: [End; 2] = [End::Receiver, End::Sender];

    #[inline(always)]
    pub fn other(self) -> End {
        if self == End::Receiver { End::Sender } else { End::Receiver }
    }
}

/// The rings of all the groups of a partition, and every PE's horizon.
#[derive(Clone, Default)]
pub struct Rings {
    cells: Vec<u32>,
    /// Where the cells start that are in use, which is on a cache line.
    skipped: usize,
    /// How many have been handed out. A spare row lies before the first and after the last, for shifted access.
    used: usize,
    /// How many hold the horizons for one end.
    horizons: usize,
    /// For each ring, a bit for each kind of wavelet that has been in it.
    pub kinds: Vec<u8>,
    /// The cells of each ring's positions and stamps, until they are allocated.
    stamp_rows: Vec<Range<usize>>,
}

impl Rings {
    /// Starts with the horizons of `slots` PEs. Those that are not in lanes keep horizons of 0.
    pub fn new(slots: usize) -> Rings {
        let horizons = slots.next_multiple_of(LANES) + LANES;
        Rings { horizons, used: LANES + 2 * horizons, ..Rings::default() }
    }

    /// The cell of the earliest that the PE in `slot` can move a wavelet at `end` of a channel.
    #[inline(always)]
    pub fn horizon(&self, end: End, slot: usize) -> usize {
        LANES + end as usize * self.horizons + slot
    }

    /// Adds a ring of this `shape` for `slots` PEs.
    pub fn add(&mut self, shape: Ring, slots: usize) -> Ring {
        // With an even number of cache lines to a row, long rows would compete for the same few sets of the cache.
        let pitch = if slots > LANES { LINE * (slots.div_ceil(LINE) | 1) } else { LANES };
        let ring = Ring { first: self.used, pitch, number: self.kinds.len(), ..shape };
        self.used += pitch * (2 + 2 * shape.capacity as usize);
        self.kinds.push(0);
        self.stamp_rows.push(ring.first..ring.data(0));
        ring
    }

    /// Adds a row of cells for `slots` PEs, and returns the first.
    pub fn add_row(&mut self, slots: usize) -> usize {
        let first = self.used;
        self.used += slots.next_multiple_of(LINE);
        first
    }

    /// Makes room for all the rings that were added.
    pub fn allocate(&mut self) {
        self.cells = dense_zeros(self.used + 2 * LANES);
        self.skipped = self.cells.as_ptr().addr().wrapping_neg() % align_of::<Aligned>() / size_of::<u32>();
        // A page that is read before it is written costs the host two faults, and one of them interrupts its other threads.
        for rows in std::mem::take(&mut self.stamp_rows) {
            self.cells[rows].iter_mut().step_by(PAGE).for_each(|cell| *std::hint::black_box(cell) = 0);
        }
    }

    #[inline(always)]
    pub fn cell(&mut self, at: usize) -> &mut u32 {
        &mut self.cells[self.skipped + at]
    }

    #[inline(always)]
    pub fn get(&self, at: usize) -> u32 {
        self.cells[self.skipped + at]
    }

    #[inline(always)]
    pub fn cells(&self, at: usize) -> &Cells {
        self.cells[span(self.skipped + at)].try_into().expect("it is a row long")
    }

    #[inline(always)]
    pub fn cells_mut(&mut self, at: usize) -> &mut Cells {
        (&mut self.cells[span(self.skipped + at)]).try_into().expect("it is a row long")
    }

    #[inline(always)]
    pub fn all_mut(&mut self) -> &mut [u32] {
        &mut self.cells[self.skipped..]
    }

    #[inline(always)]
    pub fn row<S: Simd>(&self, simd: S, at: usize) -> Row<S> {
        Row::load(simd, self.cells(at))
    }

    /// How many more wavelets `end` is known to be able to move.
    #[inline(always)]
    pub fn known<S: Simd>(&self, simd: S, ring: &Ring, end: End) -> Row<S> {
        let (pushed, taken) =
            (self.row(simd, ring.positions(End::Sender)), self.row(simd, ring.positions(End::Receiver)));
        let (ahead, is_in_one_lap) = (pushed.sub(taken), pushed.xor(taken).le(ring.mask));
        let len = ahead.select(is_in_one_lap, ahead.sub(ring.lap() - ring.capacity));
        if end == End::Receiver { len } else { Row::splat(simd, ring.capacity).sub(len) }
    }

    /// The lanes in which that is none.
    #[inline(always)]
    pub fn is_unknown<S: Simd>(&self, simd: S, ring: &Ring, end: End) -> Mask {
        let (pushed, taken) =
            (self.row(simd, ring.positions(End::Sender)), self.row(simd, ring.positions(End::Receiver)));
        pushed.eq(if end == End::Receiver { taken } else { taken.add(ring.lap()) })
    }

    /// The place of the next wavelet that `end` moves, if that is the same and known in all of `lanes`.
    #[inline(always)]
    pub fn common_place<S: Simd>(&self, simd: S, ring: &Ring, end: End, lanes: Mask) -> Option<u32> {
        let (own, other) = (self.cells(ring.positions(end)), self.row(simd, ring.positions(end.other())));
        let position = own[lanes.first()];
        let unknown = if end == End::Receiver { position } else { position.wrapping_sub(ring.lap()) };
        let is_usual = Row::load(simd, own).eq_and_ne(position, other, unknown);
        (lanes & is_usual == lanes).then_some(position & ring.mask)
    }

    /// The place of the next wavelet that `end` moves in the first of `lanes`, which are narrowed to those in
    /// which it is the same.
    #[inline(always)]
    pub fn next_place<S: Simd>(&self, simd: S, ring: &Ring, end: End, lanes: &mut Mask) -> u32 {
        let positions = ring.positions(end);
        let place = self.get(positions + lanes.first()) & ring.mask;
        *lanes &= self.row(simd, positions).and(ring.mask).eq(place);
        place
    }

    /// When the wavelet or the room in `place` can be used.
    #[inline(always)]
    pub fn ticks<S: Simd>(&self, simd: S, ring: &Ring, place: u32) -> Row<S> {
        self.row(simd, ring.stamp(place)).shr(Stamp::KIND_BITS)
    }

    /// Stamps the move that `end` makes through `place` at `ticks`: a wavelet of `kind`, or the room that one frees.
    #[inline(always)]
    pub fn stamp<S: Simd>(
        &mut self,
        ring: &Ring,
        end: End,
        place: u32,
        kind: Kind,
        ticks: Row<S>,
        lanes: Mask,
    ) {
        ring.stamps(end, kind, ticks).store_in(lanes, self.cells_mut(ring.stamp(place)));
    }

    /// The same for an instruction's `wavelets`, of which the first moves at `ticks` and each other `cycles` later.
    #[inline(always)]
    pub fn stamp_steadily<S: Simd>(
        &mut self,
        &port @ Port { ring, .. }: &Port,
        end: End,
        wavelets: Range<u32>,
        kind: Kind,
        (ticks, cycles): (Row<S>, Tick),
        lanes: Mask,
    ) {
        let (cells, step) = (self.all_mut(), cycles << Stamp::KIND_BITS);
        let (mut place, mut stamps) = (port.place(wavelets.start), ring.stamps(end, kind, ticks));
        if lanes.count() == 1 {
            let mut stamp = stamps.get(lanes.first());
            for _ in wavelets {
                cells[ring.stamp(place) + lanes.first()] = stamp;
                (place, stamp) = (ring.after(place), stamp.wrapping_add(step));
            }
            return;
        }
        for _ in wavelets {
            stamps
                .store_in(lanes, (&mut cells[span(ring.stamp(place))]).try_into().expect("it is a row long"));
            (place, stamps) = (ring.after(place), stamps.add(step));
        }
    }

    /// Moves `end` on by `count` wavelets.
    #[inline(always)]
    pub fn advance<S: Simd>(&mut self, simd: S, ring: &Ring, end: End, count: Row<S>, lanes: Mask) {
        let positions = self.row(simd, ring.positions(end));
        let (next, is_in_lap) = (positions.add(count), positions.and(ring.mask).add(count).lt(ring.capacity));
        let next = next.select(is_in_lap, next.add(ring.lap() - ring.capacity));
        next.store_in(lanes, self.cells_mut(ring.positions(end)));
    }

    /// Moves it past `place`, where all of `lanes` are, and starts to fetch the rows that it will fill next.
    #[inline(always)]
    pub fn pass<S: Simd>(&mut self, simd: S, ring: &Ring, end: End, place: u32, lanes: Mask) {
        let next = ring.after(place);
        let step = if next == 0 { ring.lap() - place } else { 1 };
        self.row(simd, ring.positions(end)).add(step).store_in(lanes, self.cells_mut(ring.positions(end)));
        if end == End::Sender {
            let cells = self.cells.as_ptr().wrapping_add(self.skipped);
            prefetch_row(cells.wrapping_add(ring.stamp(next)));
            prefetch_row(cells.wrapping_add(ring.data(next)));
        }
    }

    /// The earliest that `end` can move a wavelet for which its peer has yet to act.
    #[inline(always)]
    pub fn bound<S: Simd>(&self, simd: S, Link { ring, peers, .. }: &Link, end: End, gvt: Tick) -> Row<S> {
        let horizons = if let Some(peers) = *peers { self.row(simd, peers) } else { Row::splat(simd, 0) };
        let delay = if end == End::Receiver { ring.latency } else { ring.credit_delay };
        horizons.max(gvt).add(delay).min(NEVER)
    }

    /// When `end` can next move a wavelet in each of `lanes`, and the lanes in which that is known. In the others
    /// it is a bound.
    #[inline(always)]
    pub fn readiness<S: Simd>(
        &self,
        simd: S,
        links: &[Link],
        end: End,
        lanes: Mask,
        gvt: Tick,
    ) -> (Row<S>, Mask) {
        let (mut ticks, mut known) = (Row::splat(simd, NEVER), Mask::NONE);
        for link @ Link { ring, lanes: linked, .. } in links {
            let lanes = lanes & *linked;
            if !lanes.any() {
                continue;
            }
            let unknown = lanes & self.is_unknown(simd, ring, end);
            let mut rest = lanes - unknown;
            known |= rest;
            while rest.any() {
                let mut alike = rest;
                let place = self.next_place(simd, ring, end, &mut alike);
                ticks = self.ticks(simd, ring, place).select(alike, ticks);
                rest -= alike;
            }
            if unknown.any() {
                ticks = self.bound(simd, link, end, gvt).select(unknown, ticks);
            }
        }
        (ticks, known)
    }
}
