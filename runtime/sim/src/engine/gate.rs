//! What stands at a channel's entrance: an input switch, a message's lock, a filter.

use std::num::NonZeroU32;

use tungsten_compile::image::Filter;
use tungsten_ir::Id;
use tungsten_ir::fabric::{Color, Port, Route};

use super::agenda::ActorId;
use super::time::Tick;
use crate::wavelet::{Command, Kind, Wavelet};

/// A [`Gate`]. It is never zero inside, which lets a channel fit one cache line.
#[derive(Clone, Copy, Debug)]
pub struct GateId(NonZeroU32);

impl Id for GateId {
    #[inline]
    fn new(index: usize) -> Self {
        GateId(NonZeroU32::MIN.saturating_add(index as u32))
    }

    #[inline]
    fn index(self) -> usize {
        self.0.get() as usize - 1
    }
}

/// Where a wavelet comes from: a port, and whether it travels on the partner color.
pub type Source = (Port, bool);

/// One side of a color's switch.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Switch<T> {
    pub positions: [T; Route::MAX_POSITIONS],
    /// One bit for each position that exists. Only those before the first gap count.
    pub present: u8,
    pub position: u8,
    pub ring: bool,
    pub torn_down: bool,
}

impl<T: Copy + Default> Switch<T> {
    /// The side of `route` that `side` picks from each position.
    pub fn new(route: &Route, side: impl Fn(&tungsten_ir::fabric::Position) -> T) -> Self {
        let positions =
            std::array::from_fn(|index| route.positions.get(index).map(&side).unwrap_or_default());
        let present = (1 << route.positions.len().max(1)) - 1;
        Switch { positions, present, position: route.start, ring: route.ring, torn_down: false }
    }

    #[inline]
    pub fn current(&self) -> T {
        self.positions[usize::from(self.position) % Route::MAX_POSITIONS]
    }

    #[inline]
    pub fn count(&self) -> u8 {
        self.present.trailing_ones() as u8
    }

    /// Whether an advance would move it.
    #[inline]
    pub fn can_advance(&self) -> bool {
        self.position + 1 < self.count() || self.ring && self.count() > 1
    }

    #[inline]
    pub fn obey(&mut self, command: Command) {
        match command {
            Command::Advance if self.can_advance() => self.position = (self.position + 1) % self.count(),
            Command::Reset => self.position = 0,
            Command::Teardown => self.torn_down = true,
            Command::Advance | Command::Nothing => {}
        }
    }
}

/// The entrance of a channel.
#[derive(Clone, Debug, Default)]
pub struct Gate {
    /// The input switch of a painted color. Without one, any producer may enter.
    pub switch: Option<Switch<Option<Source>>>,
    /// Nothing enters before this.
    pub open_from: Tick,
    /// How many wavelets have passed.
    pub passages: u64,
    /// Whether a kernel may rewrite the router, so that nothing enters ahead of the floor.
    pub volatile: bool,
    /// The buffer whose message is passing, which locks the others out.
    pub owner: Option<Color>,
    /// What an input queue does to wavelets as they enter.
    pub intake: Option<Box<Intake>>,
    /// The producers that wait for room, or for the gate to change.
    pub waiting: Vec<ActorId>,
}

impl Gate {
    /// Whether it is open to the buffer of `color` at `source`.
    #[inline(always)]
    pub fn admits(&self, source: Source, color: Color) -> bool {
        self.switch.as_ref().is_none_or(|switch| !switch.torn_down && switch.current() == Some(source))
            && self.owner.is_none_or(|owner| owner == color)
    }
}

/// The filter and the packing in front of an input queue.
#[derive(Clone, Debug)]
pub struct Intake {
    filter: Option<Filter>,
    sieve: Sieve,
    /// The halves that the queue holds.
    halves: u32,
    /// For the latest wavelets, newest lowest, whether each was a lone half.
    lone: u64,
}

/// What a filter remembers.
#[derive(Clone, Copy, Debug)]
pub struct Sieve {
    /// The halves counted in this period.
    count: u64,
    /// A half that waits for the rest of its 32 bits.
    held: Option<u16>,
}

impl Intake {
    pub fn new(filter: Option<Filter>, depth: u32) -> Intake {
        let count = if let Some(Filter::Counter { start, .. }) = filter { 2 * u64::from(start) } else { 0 };
        Intake { filter, sieve: Sieve { count, held: None }, halves: 2 * depth, lone: 0 }
    }

    /// What reaches the queue if `wavelet` arrives now, and what the filter then remembers.
    pub fn sift(&self, wavelet: Wavelet) -> (Option<Wavelet>, Sieve) {
        let (low, high) = (wavelet.data & 0xffff, wavelet.data >> 16);
        let is_half = wavelet.kind == Kind::Half;
        let Sieve { count, held } = self.sieve;
        match self.filter.filter(|_| wavelet.kind != Kind::Control) {
            None => (Some(wavelet), self.sieve),
            Some(Filter::Counter { period, passes, .. }) => {
                let period = 2 * u64::from(period.max(1));
                let passes = |half: u64| (count + half) % period < 2 * u64::from(passes);
                let half = |data| Some(Wavelet { data, kind: Kind::Half });
                let passed = match (passes(0), !is_half && passes(1)) {
                    (true, true) => Some(wavelet),
                    (true, false) => half(low),
                    (false, true) => half(high),
                    (false, false) => None,
                };
                (passed, Sieve { count: (count + 2 - u64::from(is_half)) % period, held })
            }
            Some(Filter::Range { shift, bits, min, max }) => {
                let glued = |first: u16| Wavelet { data: u32::from(first) | low << 16, kind: Kind::Pair };
                let (whole, held) = match held {
                    None if is_half => (None, Some(low as u16)),
                    None => (Some(wavelet), None),
                    Some(first) => (Some(glued(first)), (!is_half).then_some(high as u16)),
                };
                let field = |whole: &Wavelet| (u64::from(whole.data) >> shift & ((1 << bits) - 1)) as u32;
                (whole.filter(|whole| (min..max).contains(&field(whole))), Sieve { count, held })
            }
        }
    }

    /// How many wavelets back lies the one that must have left for `wavelet` to fit.
    pub fn reach(&self, wavelet: Wavelet) -> u32 {
        let mut halves = 2 - u32::from(wavelet.kind == Kind::Half);
        let mut back = 0;
        while halves <= self.halves {
            halves += 2 - (self.lone >> back & 1) as u32;
            back += 1;
        }
        back
    }

    /// Lets `wavelet` arrive, and returns what reaches the queue.
    pub fn admit(&mut self, wavelet: Wavelet) -> Option<Wavelet> {
        let passed;
        (passed, self.sieve) = self.sift(wavelet);
        passed.inspect(|passed| self.lone = self.lone << 1 | u64::from(passed.kind == Kind::Half))
    }
}
