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

/// One place in a channel's ring. When full, its tick is the first in which the wavelet can leave;
/// when empty, the first in which it can be filled.
#[derive(Clone, Copy, Debug, Default)]
pub struct Berth {
    /// The tick, above three bits of [`Kind`].
    stamp: u32,
    pub data: u32,
}

impl Berth {
    /// The first tick that does not fit.
    pub const TICKS: Tick = 1 << 29;

    #[inline(always)]
    pub fn full(wavelet: Wavelet, ready: Tick) -> Berth {
        Berth { stamp: ready << 3 | wavelet.kind as u32, data: wavelet.data }
    }

    #[inline(always)]
    pub fn empty(free: Tick) -> Berth {
        Berth { stamp: free << 3, data: 0 }
    }

    #[inline(always)]
    pub fn tick(self) -> Tick {
        self.stamp >> 3
    }

    #[inline(always)]
    pub fn kind(self) -> Kind {
        match self.stamp & 7 {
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
        u32::from(kinds) >> (self.stamp & 7) & 1 != 0
    }

    #[inline(always)]
    pub fn wavelet(self) -> Wavelet {
        Wavelet { data: self.data, kind: self.kind() }
    }

    pub fn rebase(&mut self, by: Tick) {
        *self = Berth::full(self.wavelet(), self.tick().saturating_sub(by));
    }
}

/// A channel's bookkeeping. Its berths are in the net's one array.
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
    pub producer_waits: bool,
    pub consumer_waits: bool,
    /// Whether the core has read the low half of the oldest wavelet.
    pub half_taken: bool,
}

impl Channel {
    /// The wavelets in it.
    #[inline(always)]
    pub fn len(&self) -> u32 {
        (self.pushed - self.taken) as u32
    }

    /// Where wavelet number `n` lies among the net's berths.
    #[inline(always)]
    pub fn berth(&self, n: u64) -> usize {
        (self.ring + (n as u32 & self.mask)) as usize
    }
}
