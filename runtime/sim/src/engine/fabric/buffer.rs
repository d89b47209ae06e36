//! A router's buffer for one color.

use std::hint::select_unpredictable;

use serde::{Deserialize, Serialize};
use tungsten_ir::Id;
use tungsten_ir::fabric::{Bank, Color, Coord, Port, Ports};

use super::{BufferId, RouterId};
use crate::engine::channel::ChannelId;
use crate::engine::time::Tick;
use crate::wavelet::{Header, Kind, Wavelet};

/// The places in a buffer. No machine's buffers are deeper.
pub const PLACES: usize = 4;

/// A way into a buffer: a port, and the color on which wavelets come by it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Entrance(u8);

impl Entrance {
    /// Matches no port.
    pub const CLOSED: Entrance = Entrance(u8::MAX);

    #[inline(always)]
    pub fn new(port: Port, color: Color) -> Entrance {
        Entrance((port as u8) << 5 | color.0)
    }

    /// One of 16 bits, which differs among the entrances of one buffer: its own color and its partner, by each port.
    #[inline(always)]
    pub fn bit(self) -> u16 {
        1 << (self.0 >> 5 << 1 | self.0 & 1)
    }

    /// Its port and its color, unless it is closed.
    #[inline(always)]
    pub fn parts(self) -> Option<(Port, Color)> {
        Some((*Port::ALL.get(usize::from(self.0 >> 5))?, Color(self.0 & 0x1f)))
    }

    /// Its port, unless it is closed.
    #[inline(always)]
    pub fn ports(self) -> Ports {
        Ports::from_bits(1 << (self.0 >> 5) & 0x1f)
    }
}

/// How a buffer chooses its outputs.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Mode {
    /// By its switch.
    Painted,
    /// By each message's header.
    Addressed,
    /// Not at all, after a teardown or a bad header.
    Stopped,
}

/// Where a buffer is.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Location {
    /// In this partition, and no other can send to it.
    Interior,
    /// The same, and it is [self-timed](super::self_timed).
    SelfTimed,
    /// The same, and its wavelets are in an [express channel](super::express).
    Express,
    /// In this partition, next to another.
    Border,
    /// In another partition. This is a copy of as much as a sender must know.
    Ghost,
    /// Beyond the layout, where the host takes everything.
    Host,
}

/// Everything that moving a data wavelet touches, in one cache line. The rest is in its
/// [`Switch`](super::Switch).
#[derive(Clone, Debug)]
#[repr(align(64))]
pub struct RouterBuffer {
    /// Oldest first.
    data: [u32; PLACES],
    kinds: [Kind; PLACES],
    /// When the newest wavelet and the one before it can leave. Any older one has been here long enough.
    pub ready: [Tick; 2],
    /// The buffer that each link leads to.
    pub next: [BufferId; 4],
    /// The input queue that it delivers to.
    pub queue: ChannelId,
    pub router: RouterId,
    /// Its place among the router's buffers.
    pub place: u8,
    pub len: u8,
    /// Whether it was full when a wavelet left in this cycle. Its room cannot be used until the next.
    pub was_full: bool,
    /// The color on which its wavelets travel: its own, or the one that names its bank.
    pub color: Color,
    pub entrance: Entrance,
    /// The outputs of its switch's position, or the way of the message that is passing.
    pub outputs: Ports,
    /// The ports by which the oldest wavelet is to leave. Empty until that wavelet has arrived.
    pub wanted: Ports,
    /// Those by which it has left.
    pub served: Ports,
    /// The ports behind which something waits to enter.
    pub waiters: Ports,
    /// The wavelets of the passing message that have yet to leave, once its header has. A painted color's never end.
    pub remaining: u8,
    pub mode: Mode,
    pub location: Location,
}

const _: () = assert!(size_of::<RouterBuffer>() == 64);

impl RouterBuffer {
    /// The IDs of two buffers that stand for no buffer: a dead end, and the host.
    pub const NOWHERE: usize = 0;
    pub const HOST: usize = 1;

    /// An empty buffer that is closed and leads nowhere.
    pub fn new(router: RouterId, place: u8, color: Color, location: Location) -> RouterBuffer {
        RouterBuffer {
            data: [0; PLACES],
            kinds: [Kind::Raw; PLACES],
            ready: [0; 2],
            next: [BufferId::new(Self::NOWHERE); 4],
            queue: ChannelId::unbound(),
            router,
            place,
            len: 0,
            was_full: false,
            color,
            entrance: Entrance::CLOSED,
            outputs: Ports::NONE,
            wanted: Ports::NONE,
            served: Ports::NONE,
            waiters: Ports::NONE,
            remaining: u8::MAX,
            mode: Mode::Painted,
            location,
        }
    }

    /// The wavelet with `before` others ahead of it.
    #[inline(always)]
    pub fn peek(&self, before: u8) -> Wavelet {
        let place = usize::from(before) % PLACES;
        Wavelet { data: self.data[place], kind: self.kinds[place] }
    }

    /// Adds a wavelet that can leave from `ready`.
    #[inline(always)]
    pub fn push(&mut self, wavelet: Wavelet, ready: Tick) {
        let place = usize::from(self.len) % PLACES;
        (self.data[place], self.kinds[place]) = (wavelet.data, wavelet.kind);
        self.ready = [ready, self.ready[0]];
        self.len += 1;
    }

    /// Drops the oldest wavelet.
    #[inline(always)]
    pub fn pop(&mut self) {
        self.shift();
        self.wanted = Ports::NONE;
    }

    /// The same, but the next wants the same ports.
    #[inline(always)]
    pub fn shift(&mut self) {
        let ([_, b, c, d], [_, x, y, z]) = (self.data, self.kinds);
        (self.data, self.kinds) = ([b, c, d, d], [x, y, z, z]);
        (self.len, self.served) = (self.len - 1, Ports::NONE);
    }

    /// When the oldest wavelet can leave.
    #[inline(always)]
    pub fn oldest_ready(&self) -> Tick {
        let ready = self.ready[usize::from(self.len > 1)];
        if self.len > 2 { 0 } else { ready }
    }

    /// Whether data can leave in the cycle after `tick`, in which a wavelet has left.
    #[inline(always)]
    pub fn is_followed(&self, tick: Tick) -> bool {
        (self.len > 0) & (self.oldest_ready() <= tick + 1) & (self.peek(0).kind != Kind::Control)
    }

    /// Whether a wavelet can come in by `entrance`, if the buffer holds `depth`.
    #[inline(always)]
    pub fn admits(&self, entrance: Entrance, depth: u8) -> bool {
        self.has_room_by(entrance, depth) || self.location == Location::Host
    }

    /// The same for a buffer of a router.
    #[inline(always)]
    pub fn has_room_by(&self, entrance: Entrance, depth: u8) -> bool {
        (self.entrance == entrance) & (self.len + u8::from(self.was_full) < depth)
    }

    /// Whether something waits at the entrance. What waits at other ports needs the switch to move, and not just room.
    #[inline(always)]
    pub fn is_room_awaited(&self) -> bool {
        self.waiters.bits() & self.entrance.ports().bits() != 0
    }

    pub fn set_mode(&mut self, mode: Mode) {
        (self.mode, self.remaining) = (mode, if mode == Mode::Painted { u8::MAX } else { 0 });
    }

    /// Whether the oldest wavelet goes to `outputs` and changes nothing: it is no command, and no end of a message.
    #[inline(always)]
    pub fn is_ordinary(&self) -> bool {
        (self.peek(0).kind != Kind::Control) & (self.remaining > 1)
    }

    /// Counts the oldest wavelet, which is leaving, towards its message.
    #[inline(always)]
    pub fn follow_message(&mut self) {
        (self.outputs, self.remaining) =
            (select_unpredictable(self.is_at_header(), self.wanted, self.outputs), self.remaining_after());
    }

    /// What [`remaining`](Self::remaining) will be once the oldest wavelet has left.
    #[inline(always)]
    pub fn remaining_after(&self) -> u8 {
        let counted = self.remaining.wrapping_sub((self.mode == Mode::Addressed).into());
        select_unpredictable(self.is_at_header(), Header(self.data[0]).length(), counted)
    }

    #[inline(always)]
    pub fn is_at_header(&self) -> bool {
        (self.mode == Mode::Addressed) & (self.remaining == 0)
    }

    /// Notes that the oldest wavelet has left by `port`, and says whether that was its last.
    #[inline(always)]
    pub fn serve(&mut self, port: Port) -> bool {
        self.served = self.served.with(port);
        self.unserved(self.wanted).is_empty()
    }

    /// The oldest wavelet, if it leads a message.
    #[inline(always)]
    pub fn header(&self) -> Option<Header> {
        self.is_at_header().then(|| Header(self.peek(0).data))
    }

    /// The number of its bank, if it is addressed.
    #[inline(always)]
    pub fn bank(&self) -> usize {
        usize::from(self.color != Bank(0).color(Port::Core))
    }

    /// The ports by which the oldest wavelet leaves the router at `at`.
    #[inline(always)]
    pub fn route(&self, at: impl FnOnce() -> Coord) -> Ports {
        match self.header() {
            Some(header) => Ports::NONE.with(header.heading(at())),
            None if self.mode == Mode::Addressed => self.outputs,
            None => self.painted_route(),
        }
    }

    /// The same for a buffer that is not addressed.
    #[inline(always)]
    pub fn painted_route(&self) -> Ports {
        self.route_of(self.peek(0))
    }

    /// The same for any `wavelet`.
    #[inline(always)]
    pub fn route_of(&self, wavelet: Wavelet) -> Ports {
        if wavelet.skips_core() { self.outputs.without(Port::Core) } else { self.outputs }
    }

    /// Those of `ports` by which the oldest wavelet has not left yet.
    #[inline(always)]
    pub fn unserved(&self, ports: Ports) -> Ports {
        Ports::from_bits(ports.bits() & !self.served.bits())
    }
}
