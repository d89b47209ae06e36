//! A calendar queue: events sorted by tick.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use super::time::{NEVER, Tick};

/// Events in the next `BUCKETS` ticks lie in a ring of lists, and later ones in a heap. `BUCKETS` is a power
/// of two, and at most 128. The events of one tick come in no particular order.
#[derive(Clone)]
pub struct Calendar<T, const BUCKETS: usize> {
    /// The first tick that has not been taken.
    now: Tick,
    near: [Vec<T>; BUCKETS],
    /// Bit `n` says whether the list of tick `now + n` holds anything.
    occupied: u128,
    far: BinaryHeap<Reverse<(Tick, T)>>,
}

impl<T: Ord, const BUCKETS: usize> Default for Calendar<T, BUCKETS> {
    fn default() -> Self {
        Calendar { now: 0, near: [const { Vec::new() }; BUCKETS], occupied: 0, far: BinaryHeap::new() }
    }
}

impl<T: Copy + Ord, const BUCKETS: usize> Calendar<T, BUCKETS> {
    /// The first tick that has not been taken.
    #[inline(always)]
    pub fn now(&self) -> Tick {
        self.now
    }

    /// Adds an event at `tick`, or at the first tick that has not been taken if that is later.
    #[inline(always)]
    pub fn add(&mut self, tick: Tick, event: T) {
        let ahead = tick.saturating_sub(self.now);
        if (ahead as usize) < BUCKETS {
            self.near[(self.now + ahead) as usize % BUCKETS].push(event);
            self.occupied |= 1 << ahead;
        } else {
            self.add_far(tick, event);
        }
    }

    /// Adds events at `tick`, which is within the ring.
    #[inline(always)]
    pub fn add_all(&mut self, tick: Tick, events: &[T]) {
        debug_assert!((self.now..self.now + BUCKETS as Tick).contains(&tick));
        self.near[tick as usize % BUCKETS].extend_from_slice(events);
        self.occupied |= u128::from(!events.is_empty()) << (tick - self.now);
    }

    #[inline(never)]
    fn add_far(&mut self, tick: Tick, event: T) {
        self.far.push(Reverse((tick, event)));
    }

    /// The tick of the earliest event.
    #[inline]
    pub fn due(&self) -> Tick {
        let near = if self.occupied == 0 { NEVER } else { self.now + self.occupied.trailing_zeros() };
        self.far.peek().map_or(near, |Reverse((tick, _))| near.min(*tick))
    }

    /// Moves the events of `tick` into `events`, which is empty. No earlier event may be left.
    #[inline(always)]
    pub fn take(&mut self, tick: Tick, events: &mut Vec<T>) {
        debug_assert!(events.is_empty() && self.now <= tick && tick <= self.due());
        self.occupied = self.occupied.unbounded_shr(tick - self.now);
        if self.occupied & 1 != 0 {
            std::mem::swap(events, &mut self.near[tick as usize % BUCKETS]);
        }
        (self.now, self.occupied) = (tick + 1, self.occupied >> 1);
        while let Some(&Reverse((due, event))) = self.far.peek()
            && due == tick
        {
            self.far.pop();
            events.push(event);
        }
    }

    /// Every event.
    pub fn events(&self) -> impl Iterator<Item = T> {
        self.near.iter().flatten().copied().chain(self.far.iter().map(|Reverse((_, event))| *event))
    }

    /// Keeps only the events that pass `test`. None may be beyond the ring.
    pub fn retain(&mut self, test: impl Fn(&T) -> bool) {
        for ahead in 0..BUCKETS {
            let events = &mut self.near[(self.now as usize + ahead) % BUCKETS];
            events.retain(&test);
            self.occupied &= !(u128::from(events.is_empty()) << ahead);
        }
    }

    /// Drops every event, and goes on from `now`.
    pub fn reset(&mut self, now: Tick) {
        *self = Calendar { now, ..Calendar::default() };
    }

    /// Goes back to `now`, and counts ticks from an origin that is `by` later.
    pub fn shift(&mut self, now: Tick, by: Tick) {
        if self.due() == NEVER {
            return self.now = now - by;
        }
        let mut events: Vec<_> = self.far.drain().map(|Reverse(event)| event).collect();
        for tick in self.now..self.now + BUCKETS as Tick {
            events.extend(self.near[tick as usize % BUCKETS].drain(..).map(|event| (tick, event)));
        }
        (self.now, self.occupied) = (now - by, 0);
        events.into_iter().for_each(|(tick, event)| self.add(tick.saturating_sub(by), event));
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn near_and_far_events_come_in_order_of_time() {
        let mut calendar = Calendar::<u8, 4>::default();
        for (tick, event) in [(900, 4), (3, 2), (1, 1), (5, 3)] {
            calendar.add(tick, event);
        }
        let mut taken = Vec::new();
        while calendar.due() < NEVER {
            let (tick, mut events) = (calendar.due(), Vec::new());
            calendar.take(tick, &mut events);
            if tick == 3 {
                calendar.add(0, 9);
            }
            taken.push((tick, events));
        }
        assert_eq!(taken, [(1, vec![1]), (3, vec![2]), (4, vec![9]), (5, vec![3]), (900, vec![4])]);
    }
}
