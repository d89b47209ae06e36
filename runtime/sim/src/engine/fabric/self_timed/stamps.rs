//! The timestamps of a self-timed buffer, and the wavelets that pass it together.

use crate::engine::fabric::buffer::{Entrance, PLACES};
use crate::engine::time::Tick;
use crate::wavelet::Wavelet;

/// `N` wavelets in a row, each with the tick from which it can move.
#[derive(Clone, Copy)]
pub struct Burst<const N: usize> {
    pub wavelets: [Wavelet; N],
    pub ready: [Tick; N],
}

impl<const N: usize> Burst<N> {
    #[inline(always)]
    pub fn of(wavelet: impl Fn(usize) -> (Wavelet, Tick)) -> Self {
        let mut burst = Burst { wavelets: [Wavelet::data(0); N], ready: [0; N] };
        for index in 0..N {
            (burst.wavelets[index], burst.ready[index]) = wavelet(index);
        }
        burst
    }

    /// When each moves: one a cycle from `earliest`, and once its `room` is there.
    #[inline(always)]
    pub fn paced(&self, mut earliest: Tick, room: impl Fn(usize) -> Tick) -> [Tick; N] {
        let mut ticks = self.ready;
        for (index, tick) in ticks.iter_mut().enumerate() {
            *tick = earliest.max(room(index).max(*tick));
            earliest = *tick + 1;
        }
        ticks
    }

    /// The same wavelets, which have entered a buffer at `ticks` and stay there for `delay`.
    #[inline(always)]
    pub fn entered(self, ticks: [Tick; N], delay: u8) -> Self {
        Burst { ready: ticks.map(|tick| tick + Tick::from(delay)), ..self }
    }
}

#[derive(Clone, Copy, Default)]
#[repr(align(32))]
pub struct Stamps {
    /// When each wavelet can leave, oldest first, and then when each empty place can be filled.
    pub places: [Tick; PLACES],
    /// From when its entrance has stood as it does.
    pub opened: Tick,
    /// One past the tick in which the last wavelet left.
    pub vacated: Tick,
    /// One past the latest tick in which the oldest has left by some port.
    pub served: Tick,
    /// A [bit](Entrance::bit) for each entrance at which a sender waits.
    waiters: u16,
}

impl Stamps {
    /// Those of a buffer that has been stepped up to `tick`, whose wavelets are `ready` as given.
    pub fn resumed(ready: impl Iterator<Item = Tick>, tick: Tick) -> Stamps {
        let mut places = [tick; PLACES];
        places.iter_mut().zip(ready).for_each(|(place, ready)| *place = ready);
        Stamps { places, opened: tick, vacated: tick, served: tick, waiters: 0 }
    }

    pub fn ticks(&mut self) -> impl Iterator<Item = &mut Tick> {
        self.places.iter_mut().chain([&mut self.opened, &mut self.vacated, &mut self.served])
    }

    /// The stamp of the place behind `before` others.
    #[inline(always)]
    pub fn place(&self, before: usize) -> Tick {
        self.places[before % PLACES]
    }

    /// When a wavelet can enter behind `len` others.
    #[inline(always)]
    pub fn opening(&self, len: u8) -> Tick {
        self.place(len.into()).max(self.opened)
    }

    /// When the oldest wavelet can leave.
    #[inline(always)]
    pub fn oldest(&self) -> Tick {
        self.places[0].max(self.vacated)
    }

    /// Frees the first places, whose wavelets have left at `ticks`.
    #[inline(always)]
    pub fn vacate<const N: usize>(&mut self, ticks: [Tick; N]) {
        for index in 0..PLACES {
            self.places[index] =
                if index + N < PLACES { self.places[index + N] } else { ticks[index + N - PLACES] + 1 };
        }
        self.vacated = ticks[N - 1] + 1;
    }

    #[inline(always)]
    pub fn add_waiter(&mut self, entrance: Entrance) {
        self.waiters |= entrance.bit();
    }

    /// Says whether a sender waits at `entrance`, and forgets that it does.
    #[inline(always)]
    pub fn take_waiter(&mut self, entrance: Entrance) -> bool {
        let waits = self.waiters & entrance.bit() != 0;
        self.waiters &= !entrance.bit();
        waits
    }
}
