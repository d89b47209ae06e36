//! A queue of timestamped wavelets with one consumer.
//!
//! It is one of a core's queues, or a *plain* channel: the whole way from an output queue to an input queue,
//! where nothing else can disturb it. That behaves at its ends like a single buffer with the sum of the depths
//! and delays on the way.

use serde::{Deserialize, Serialize};
use tungsten_ir::{Id, id};

use super::fabric::IntakeId;
use super::scheduler::ActorId;
use super::time::Tick;
use crate::wavelet::{Kind, Wavelet};

id! {
    /// A [`Channel`].
    pub ChannelId;
}

impl ChannelId {
    /// A channel that never has a wavelet or room for one. It stands for a queue that does not exist.
    #[inline(always)]
    pub fn unbound() -> ChannelId {
        ChannelId::new(0)
    }
}

/// A stamp or a wavelet's bits, kept as bytes so that vector instructions can treat rings as memory.
pub type Cell = [u8; 4];

/// When a place in a ring can next be used: by the consumer if it is full, by the producer if it is
/// empty. The tick lies above three bits for the wavelet's [`Kind`].
#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
pub struct Stamp(u32);

impl Stamp {
    pub const KIND_BITS: u32 = 3;
    /// The first tick that does not fit.
    pub const TICKS: Tick = 1 << 28;

    #[inline(always)]
    pub fn new(tick: Tick, kind: Kind) -> Stamp {
        Stamp(tick << Self::KIND_BITS | kind as u32)
    }

    #[inline(always)]
    pub fn read(cell: Cell) -> Stamp {
        Stamp(u32::from_le_bytes(cell))
    }

    #[inline(always)]
    pub fn cell(self) -> Cell {
        self.0.to_le_bytes()
    }

    /// The same, `ticks` later.
    #[inline(always)]
    #[must_use]
    pub fn plus(self, ticks: Tick) -> Stamp {
        Stamp(self.0.wrapping_add(ticks << Self::KIND_BITS))
    }

    /// The same kind at another tick.
    #[inline(always)]
    #[must_use]
    pub fn at(self, tick: Tick) -> Stamp {
        Stamp(tick << Self::KIND_BITS | self.0 & 7)
    }

    #[inline(always)]
    pub fn tick(self) -> Tick {
        self.0 >> Self::KIND_BITS
    }

    #[inline(always)]
    pub fn kind(self) -> Kind {
        Kind::from_bits(self.0 as u8)
    }

    /// Whether its kind is one of `kinds`, which has a bit for each.
    #[inline(always)]
    pub fn is_any(self, kinds: u8) -> bool {
        u32::from(kinds) >> (self.0 & 7) & 1 != 0
    }
}

/// A wavelet in a ring.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct TimedWavelet {
    pub stamp: Stamp,
    pub data: u32,
}

impl TimedWavelet {
    #[inline(always)]
    pub fn tick(self) -> Tick {
        self.stamp.tick()
    }

    #[inline(always)]
    pub fn kind(self) -> Kind {
        self.stamp.kind()
    }

    #[inline(always)]
    pub fn wavelet(self) -> Wavelet {
        Wavelet { data: self.data, kind: self.kind() }
    }
}

/// A channel's bookkeeping. Its ring is among the net's cells: first the stamps, then as many wavelets.
///
/// Wavelet number `n` lies in place `n` modulo the ring's size, a power of two. Taking it stamps the
/// place of wavelet `n + capacity`, the one that was waiting for its room.
#[derive(Clone, Debug)]
#[repr(align(64))]
pub struct Channel {
    /// How many wavelets have entered.
    pub pushed: u64,
    /// How many have left.
    pub taken: u64,
    /// Where its ring starts.
    pub ring: u32,
    /// The ring's size, less one.
    pub mask: u32,
    pub capacity: u32,
    /// From a wavelet's entry until it can leave.
    pub latency: Tick,
    /// From a wavelet's leaving until its room can be filled.
    pub credit_delay: Tick,
    pub producer: ActorId,
    pub consumer: ActorId,
    /// Its filter and packing, if it is an input queue that needs them.
    pub intake: Option<IntakeId>,
    /// The feeder that empties it, or the router's buffer that waits to fill it, if that end is the fabric's.
    pub ramp: u32,
    /// How many of the wavelets that a core pushed were lone halves.
    pub lone_halves: u32,
    /// The kind of the newest wavelet, and how many in a row have been of that kind.
    pub newest: Kind,
    pub alike: u32,
    /// How many empty places the producer wants to find when it is woken; 0 if it does not wait.
    pub room_awaited: u8,
    /// How many wavelets the consumer wants to find when it is woken; 0 if it does not wait.
    pub awaited: u8,
    /// Whether the core has read the low half of the oldest wavelet.
    pub half_taken: bool,
}

impl Channel {
    /// The feeder or the router's buffer at its fabric's end.
    #[inline(always)]
    pub fn ramp<T: Id>(&self) -> T {
        T::new(self.ramp as usize)
    }

    /// Whether it runs from core to core.
    #[inline(always)]
    pub fn is_plain(&self) -> bool {
        self.credit_delay > 1
    }

    /// The links inside it. Each of its buffers delays a credit by one cycle, and two of them are queues.
    pub fn hops(&self) -> u32 {
        self.credit_delay.saturating_sub(3)
    }

    /// The wavelets in it.
    #[inline(always)]
    pub fn len(&self) -> u32 {
        (self.pushed - self.taken) as u32
    }

    /// Counts `count` wavelets of `kind` that were written to their places.
    #[inline(always)]
    pub fn count_pushed(&mut self, count: u32, kind: Kind) {
        self.pushed += u64::from(count);
        self.alike = if self.newest == kind { self.alike.saturating_add(count) } else { count };
        self.newest = kind;
    }

    /// Whether a core that waits for `awaited` wavelets or places must hear that `new` more have made them `found`. It
    /// hears of the first and of the last. A lone half is not enough for a value of 32 bits, so it may have begun to
    /// wait with one there.
    #[inline(always)]
    pub fn is_news(&self, awaited: u8, found: u32, new: u32) -> bool {
        (awaited > 0)
            & ((found <= new + u32::from(self.half_taken || self.intake.is_some()))
                | (found >= awaited.into()))
    }

    /// Whether it is known at a glance that all its wavelets are of `kinds`, which has a bit for each.
    #[inline(always)]
    pub fn holds_only(&self, kinds: u8) -> bool {
        self.len() == 0 || self.alike >= self.len() && kinds >> self.newest as u8 & 1 != 0
    }

    /// The cell of the stamp of wavelet number `n`.
    #[inline(always)]
    pub fn stamp(&self, n: u64) -> usize {
        (self.ring + (n as u32 & self.mask)) as usize
    }

    /// The cell of its bits.
    #[inline(always)]
    pub fn data(&self, n: u64) -> usize {
        self.stamp(n) + self.mask as usize + 1
    }
}
