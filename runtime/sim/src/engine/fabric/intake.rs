//! The filter and the packing in front of an input queue.

use std::num::NonZeroU32;

use tungsten_compile::image::Filter;
use tungsten_ir::Id;

use crate::wavelet::{Kind, Wavelet};

/// An [`Intake`]. It is never zero inside, which lets a channel fit one cache line.
#[derive(Clone, Copy, Debug)]
pub struct IntakeId(NonZeroU32);

impl Id for IntakeId {
    #[inline]
    fn new(index: usize) -> Self {
        IntakeId(NonZeroU32::MIN.saturating_add(index as u32))
    }

    #[inline]
    fn index(self) -> usize {
        self.0.get() as usize - 1
    }
}

/// What an input queue does to wavelets as they enter.
#[derive(Clone, Debug)]
pub struct Intake {
    filter: Option<Filter>,
    state: FilterState,
    /// The halves that the queue holds.
    halves: u32,
    /// For the latest wavelets, newest lowest, whether each was a lone half.
    lone: u64,
}

/// What a filter remembers.
#[derive(Clone, Copy, Debug)]
pub struct FilterState {
    /// The halves counted in this period.
    count: u64,
    /// A half that waits for the rest of its 32 bits.
    held: Option<u16>,
}

impl Intake {
    pub fn new(filter: Option<Filter>, depth: u32) -> Intake {
        let count = if let Some(Filter::Counter { start, .. }) = filter { 2 * u64::from(start) } else { 0 };
        Intake { filter, state: FilterState { count, held: None }, halves: 2 * depth, lone: 0 }
    }

    /// What reaches the queue if `wavelet` arrives now, and what the filter then remembers.
    pub fn sift(&self, wavelet: Wavelet) -> (Option<Wavelet>, FilterState) {
        let (low, high) = (wavelet.data & 0xffff, wavelet.data >> 16);
        let is_half = wavelet.kind == Kind::Half;
        let FilterState { count, held } = self.state;
        match self.filter.filter(|_| wavelet.kind != Kind::Control) {
            None => (Some(wavelet), self.state),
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
                (passed, FilterState { count: (count + 2 - u64::from(is_half)) % period, held })
            }
            Some(Filter::Range { shift, bits, min, max }) => {
                let glued = |first: u16| Wavelet { data: u32::from(first) | low << 16, kind: Kind::Pair };
                let (whole, held) = match held {
                    None if is_half => (None, Some(low as u16)),
                    None => (Some(wavelet), None),
                    Some(first) => (Some(glued(first)), (!is_half).then_some(high as u16)),
                };
                let field = |whole: &Wavelet| (u64::from(whole.data) >> shift & ((1 << bits) - 1)) as u32;
                (whole.filter(|whole| (min..max).contains(&field(whole))), FilterState { count, held })
            }
        }
    }

    /// How many wavelets back lies the one that must have left for `wavelet` to fit.
    #[inline]
    pub fn reach(&self, wavelet: Wavelet) -> u32 {
        let (own, mut back) = (2 - u32::from(wavelet.kind == Kind::Half), 0);
        loop {
            let lone = (self.lone & !u64::MAX.unbounded_shl(back)).count_ones();
            let Some(spare) = self.halves.checked_sub(own + 2 * back - lone) else { return back };
            back += spare / 2 + 1;
        }
    }

    /// How many wavelets are certain to fit, or 0 if a filter must look at each.
    #[inline(always)]
    pub fn sure_places(&self) -> u32 {
        if self.filter.is_some() { 0 } else { self.halves / 2 }
    }

    /// Whether more may fit, since one of that many latest wavelets was a lone half.
    #[inline(always)]
    pub fn has_packed(&self) -> bool {
        self.lone & !u64::MAX.unbounded_shl(self.halves / 2) != 0
    }

    /// Notes that a wavelet has reached the queue.
    #[inline(always)]
    pub fn count(&mut self, wavelet: Wavelet) {
        self.lone = self.lone << 1 | u64::from(wavelet.kind == Kind::Half);
    }

    /// Lets `wavelet` arrive, and returns what reaches the queue.
    pub fn admit(&mut self, wavelet: Wavelet) -> Option<Wavelet> {
        let passed;
        (passed, self.state) = self.sift(wavelet);
        passed.inspect(|&passed| self.count(passed))
    }
}
