//! A queue of timestamped wavelets with one consumer.
//!
//! It is one buffer of the machine, or a run of them that nothing else can disturb, which behaves at its
//! ends like a single buffer with the sum of their depths and delays.

use tungsten_ir::id;

use super::agenda::ActorId;
use super::gate::GateId;
use super::time::Tick;
use crate::wavelet::{Kind, Wavelet};

id! {
    /// A [`Channel`].
    pub ChannelId;
}

/// A stamp or a wavelet's bits, kept as bytes so that vector instructions can treat rings as memory.
pub type Cell = [u8; 4];

/// When a place in a ring can next be used: by the consumer if it is full, by the producer if it is
/// empty. The tick lies above three bits for the wavelet's [`Kind`].
#[derive(Clone, Copy, Debug, Default)]
pub struct Stamp(u32);

impl Stamp {
    /// The first tick that does not fit.
    pub const TICKS: Tick = 1 << 28;

    #[inline(always)]
    pub fn new(tick: Tick, kind: Kind) -> Stamp {
        Stamp(tick << 3 | kind as u32)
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
        Stamp(self.0.wrapping_add(ticks << 3))
    }

    /// The same kind at another tick.
    #[inline(always)]
    #[must_use]
    pub fn at(self, tick: Tick) -> Stamp {
        Stamp(tick << 3 | self.0 & 7)
    }

    #[inline(always)]
    pub fn tick(self) -> Tick {
        self.0 >> 3
    }

    #[inline(always)]
    pub fn kind(self) -> Kind {
        match self.0 & 7 {
            0 => Kind::Raw,
            1 => Kind::Integer,
            2 => Kind::Float,
            3 => Kind::Pair,
            4 => Kind::Half,
            5 => Kind::Control,
            _ => Kind::Flip,
        }
    }

    /// Whether its kind is one of `kinds`, which has a bit for each.
    #[inline(always)]
    pub fn is_any(self, kinds: u8) -> bool {
        u32::from(kinds) >> (self.0 & 7) & 1 != 0
    }
}

/// A wavelet in a ring.
#[derive(Clone, Copy, Debug)]
pub struct Berth {
    pub stamp: Stamp,
    pub data: u32,
}

impl Berth {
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
/// Wavelet number `n` lies in berth `n` modulo the ring's size, a power of two. Taking it stamps the
/// berth of wavelet `n + capacity`, the one that was waiting for its room.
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
    /// What decides who may enter, unless there is one producer and nothing to decide.
    pub gate: Option<GateId>,
    /// The links inside it.
    pub hops: u32,
    /// How many of the wavelets that a core pushed were lone halves.
    pub lone_halves: u32,
    /// The kind of the newest wavelet, and how many in a row have been of that kind.
    pub newest: Kind,
    pub alike: u32,
    pub producer_waits: bool,
    /// How many wavelets the consumer wants to find when it is woken; 0 if it does not wait.
    pub awaited: u8,
    /// Whether the core has read the low half of the oldest wavelet.
    pub half_taken: bool,
}

impl Channel {
    /// The wavelets in it.
    #[inline(always)]
    pub fn len(&self) -> u32 {
        (self.pushed - self.taken) as u32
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
