//! The channels of one partition, and who is woken when they change.

use tungsten_ir::fabric::Color;
use tungsten_ir::{Id, Table};

use super::calendar::Calendar;
use super::channel::{Cell, Channel, ChannelId, Stamp, TimedWavelet};
use super::core::{Teardowns, TeardownsId};
use super::fabric::{BufferId, Intake, IntakeId, Mover, RampEvent};
use super::prefetch::prefetch;
use super::scheduler::{ActorId, Scheduler};
use super::time::{Readiness, Tick, rebase};
use crate::wavelet::{Kind, Wavelet};

/// Everything through which cores reach each other and the routers.
#[derive(Clone)]
pub struct Net {
    pub channels: Table<ChannelId, Channel>,
    pub cells: Vec<Cell>,
    pub intakes: Table<IntakeId, Intake>,
    pub teardowns: Table<TeardownsId, Teardowns>,
    /// What the routers have to do for the cores and the host.
    pub ramps: Calendar<RampEvent, 128>,
    /// The self-timed feeders and buffers that have been woken. None is left when the scheduler is asked what is due.
    pub movers: Vec<Mover>,
    pub scheduler: Scheduler,
}

/// The smaller of two counts that are waited for, where 0 is none. Several threads may wait for one queue.
#[inline(always)]
fn soonest(old: u8, new: u8) -> u8 {
    old.wrapping_sub(1).min(new - 1) + 1
}

impl Net {
    /// The stamp in the place of wavelet number `n`.
    #[inline(always)]
    pub fn stamp(&self, channel: &Channel, n: u64) -> Stamp {
        Stamp::read(self.cells[channel.stamp(n)])
    }

    /// What is in that place.
    #[inline(always)]
    pub fn timed(&self, channel: &Channel, n: u64) -> TimedWavelet {
        TimedWavelet { stamp: self.stamp(channel, n), data: u32::from_le_bytes(self.cells[channel.data(n)]) }
    }

    /// Fills that place.
    #[inline(always)]
    pub fn set_timed(&mut self, id: ChannelId, n: u64, timed: TimedWavelet) {
        let channel = &self.channels[id];
        self.cells[channel.data(n)] = timed.data.to_le_bytes();
        self.cells[channel.stamp(n)] = timed.stamp.cell();
    }

    /// The wavelet with `before` others ahead of it, if it has been sent.
    #[inline(always)]
    pub fn peek(&self, id: ChannelId, before: u32) -> Option<TimedWavelet> {
        let channel = &self.channels[id];
        (before < channel.len()).then(|| self.timed(channel, channel.taken + u64::from(before)))
    }

    /// When a wavelet that has not been sent yet can leave at the earliest.
    #[inline(always)]
    pub fn next_arrival(&self, id: ChannelId) -> Readiness {
        let channel = &self.channels[id];
        Readiness::Unknown(self.scheduler.bound(channel.producer, channel.latency))
    }

    /// When a core can read one or two halves.
    #[inline(always)]
    pub fn readable(&self, id: ChannelId, halves: u8) -> Readiness {
        let channel = &self.channels[id];
        if channel.len() > 0 {
            let head = self.stamp(channel, channel.taken);
            if halves < 2 || head.kind() != Kind::Half && !channel.half_taken {
                return Readiness::At(head.tick());
            }
            if channel.len() > 1 {
                return Readiness::At(self.stamp(channel, channel.taken + 1).tick());
            }
        }
        self.next_arrival(id)
    }

    /// When there is room for a wavelet, given that the one `back` places before it must have left.
    #[inline(always)]
    pub fn room_after(&self, id: ChannelId, back: u32) -> Readiness {
        let channel = &self.channels[id];
        if channel.len() < back {
            Readiness::At(self.stamp(channel, channel.pushed + u64::from(channel.capacity - back)).tick())
        } else {
            Readiness::Unknown(self.scheduler.bound(channel.consumer, channel.credit_delay))
        }
    }

    /// When there is room for a wavelet.
    #[inline(always)]
    pub fn room(&self, id: ChannelId) -> Readiness {
        self.room_after(id, self.channels[id].capacity)
    }

    /// When an input queue has room for what its intake lets through of `wavelet`.
    #[inline(always)]
    pub fn room_for(&self, id: ChannelId, wavelet: Wavelet) -> Readiness {
        let Some(intake) = self.channels[id].intake.map(|intake| &self.intakes[intake]) else {
            return self.room(id);
        };
        intake.sift(wavelet).0.map_or(Readiness::At(0), |passed| self.room_after(id, intake.reach(passed)))
    }

    /// How many wavelets an input queue is certain to hold, or 0 if a filter must look at each.
    #[inline(always)]
    pub fn sure_places(&self, channel: &Channel) -> u32 {
        channel.intake.map_or(channel.capacity, |intake| self.intakes[intake].sure_places())
    }

    /// Starts to fetch the place that the next wavelet will fill.
    #[inline(always)]
    pub fn prefetch_room(&self, id: ChannelId) {
        let channel = &self.channels[id];
        prefetch(self.cells.as_ptr(), channel.stamp(channel.pushed));
        prefetch(self.cells.as_ptr(), channel.data(channel.pushed));
    }

    /// The same for the oldest wavelet.
    #[inline(always)]
    pub fn prefetch_oldest(&self, id: ChannelId) {
        let channel = &self.channels[id];
        prefetch(self.cells.as_ptr(), channel.stamp(channel.taken));
        prefetch(self.cells.as_ptr(), channel.data(channel.taken));
    }

    /// Its wavelets, oldest first.
    pub fn wavelets(&self, id: ChannelId) -> impl Iterator<Item = Wavelet> {
        (0..).map_while(move |before| self.peek(id, before)).map(TimedWavelet::wavelet)
    }

    /// Asks for the consumer to be woken once there are `count` wavelets.
    ///
    /// With more than one, it must be unable to affect anything but this channel before it has them all.
    #[inline(always)]
    pub fn await_wavelets(&mut self, id: ChannelId, count: u8) {
        let awaited = &mut self.channels[id].awaited;
        *awaited = soonest(*awaited, count);
    }

    /// Asks for the producing core to be woken once there are `count` empty places, on the same condition.
    #[inline(always)]
    pub fn await_room(&mut self, id: ChannelId, count: u8) {
        let awaited = &mut self.channels[id].room_awaited;
        *awaited = soonest(*awaited, count);
    }

    /// Asks for a router's buffer to be tried again when an input queue has room.
    #[inline(always)]
    pub fn await_delivery(&mut self, id: ChannelId, buffer: BufferId) {
        let channel = &mut self.channels[id];
        (channel.room_awaited, channel.ramp) = (1, buffer.index() as u32);
    }

    /// Adds a wavelet that a core sends at `tick`.
    #[inline(always)]
    pub fn push(&mut self, id: ChannelId, wavelet: Wavelet, tick: Tick) {
        let channel = &self.channels[id];
        let ready = tick + channel.latency;
        self.set_timed(
            id,
            channel.pushed,
            TimedWavelet { stamp: Stamp::new(ready, wavelet.kind), data: wavelet.data },
        );
        self.pushed_alike(id, 1, wavelet.kind, ready);
    }

    /// Counts `count` wavelets that were written to their places, none of them ready before `ready`.
    pub fn pushed(&mut self, id: ChannelId, count: u32, ready: Tick) {
        for _ in 0..count {
            let channel = &self.channels[id];
            self.pushed_alike(id, 1, self.stamp(channel, channel.pushed).kind(), ready);
        }
    }

    /// The same, for wavelets that are all of `kind`.
    #[inline(always)]
    pub fn pushed_alike(&mut self, id: ChannelId, count: u32, kind: Kind, ready: Tick) {
        let channel = &mut self.channels[id];
        channel.count_pushed(count, kind);
        if channel.awaited == 0 {
            return;
        }
        let consumer = channel.consumer;
        if consumer == ActorId::FABRIC {
            channel.awaited = 0;
            self.ramps.add(ready, RampEvent::Inject(channel.ramp()));
        } else if consumer == ActorId::SELF_TIMED {
            channel.awaited = 0;
            self.movers.push(Mover::Feeder(channel.ramp()));
        } else if channel.len() >= channel.awaited.into() || ready >= self.scheduler.limit {
            // An earlier wavelet of the batch may have made it due already.
            let is_batch = std::mem::take(&mut channel.awaited) > 1;
            self.scheduler
                .wake(consumer, if is_batch { ready.min(self.scheduler.due(consumer)) } else { ready });
        } else {
            self.scheduler.schedule(consumer, ready);
        }
    }

    /// Passes a wavelet from a router through an input queue's intake at `tick`, and returns what enters.
    #[inline(always)]
    pub fn deliver(&mut self, id: ChannelId, wavelet: Wavelet, tick: Tick) -> Option<Wavelet> {
        let wavelet = match self.channels[id].intake {
            Some(intake) => self.intakes[intake].admit(wavelet)?,
            None => wavelet,
        };
        self.deliver_all(id, [wavelet], [tick]);
        Some(wavelet)
    }

    /// Puts wavelets from a router into an input queue at `ticks`, as they are.
    #[inline(always)]
    pub fn deliver_all<const N: usize>(&mut self, id: ChannelId, wavelets: [Wavelet; N], ticks: [Tick; N]) {
        let (channel, cells) = (&mut self.channels[id], self.cells.as_mut_slice());
        for (Wavelet { data, kind }, tick) in wavelets.into_iter().zip(ticks) {
            cells[channel.data(channel.pushed)] = data.to_le_bytes();
            cells[channel.stamp(channel.pushed)] = Stamp::new(tick + channel.latency, kind).cell();
            channel.count_pushed(1, kind);
        }
        if channel.is_news(channel.awaited, channel.len(), N as u32) {
            let ready = ticks[0] + channel.latency;
            self.notify_receiver(id, ready);
        }
    }

    /// Tells the core that waits for an input queue of a wavelet that it can take from `ready`.
    #[inline]
    pub fn notify_receiver(&mut self, id: ChannelId, ready: Tick) {
        let channel = &mut self.channels[id];
        let (ends, found) = ((channel.producer, channel.consumer), channel.len());
        Self::notify(&mut self.scheduler, ends, &mut channel.awaited, found, ready);
    }

    /// Takes the oldest wavelets of an output queue into its router at `ticks`.
    #[inline(always)]
    pub fn take_outputs<const N: usize>(&mut self, id: ChannelId, ticks: [Tick; N]) {
        let (channel, cells) = (&mut self.channels[id], self.cells.as_mut_slice());
        for tick in ticks {
            Self::free(channel, cells, tick);
            channel.taken += 1;
        }
        if channel.is_news(channel.room_awaited, channel.capacity - channel.len(), N as u32) {
            let free = ticks[0] + channel.credit_delay;
            let (ends, found) = ((channel.consumer, channel.producer), channel.capacity - channel.len());
            Self::notify(&mut self.scheduler, ends, &mut channel.room_awaited, found, free);
        }
    }

    /// Tells a core that the routers have made `found` of the `awaited` wavelets or places, the last from `tick`.
    ///
    /// A core that waits for a batch falls behind GVT, which nobody can notice until the batch is complete. It
    /// then catches up before the routers run again, as it does at the end of the window in any case.
    #[inline(always)]
    fn notify(
        scheduler: &mut Scheduler,
        (routers, core): (ActorId, ActorId),
        awaited: &mut u8,
        found: u32,
        tick: Tick,
    ) {
        if found < u32::from(*awaited) {
            scheduler.schedule(core, tick.max(scheduler.limit - 1));
        } else if std::mem::take(awaited) > 1 {
            scheduler.wake(core, scheduler.gvt);
        } else if routers == ActorId::SELF_TIMED {
            // Self-timed buffers have moved all that they can, so waiting for GVT would make nothing more known.
            scheduler.wake(core, tick);
        } else {
            // By the time that it can use this one, more may be known.
            scheduler.schedule(core, tick);
        }
    }

    /// Stamps the place that the oldest wavelet frees by leaving at `tick`, and returns when it can be filled.
    #[inline(always)]
    fn free(channel: &Channel, cells: &mut [Cell], tick: Tick) -> Tick {
        let free = tick + channel.credit_delay;
        cells[channel.stamp(channel.taken + u64::from(channel.capacity))] =
            Stamp::new(free, Kind::Raw).cell();
        free
    }

    /// Removes the oldest wavelet, which a core takes at `tick`.
    #[inline(always)]
    pub fn pop(&mut self, id: ChannelId, tick: Tick) {
        let free = Self::free(&self.channels[id], &mut self.cells, tick);
        self.popped(id, 1, free);
    }

    /// Counts `count` wavelets whose room was stamped, the first of it free at `free`.
    #[inline(always)]
    pub fn popped(&mut self, id: ChannelId, count: u32, free: Tick) {
        let channel = &mut self.channels[id];
        channel.taken += u64::from(count);
        if channel.room_awaited > 0 {
            channel.room_awaited = 0;
            match channel.producer {
                ActorId::FABRIC => self.ramps.add(free, RampEvent::Deliver(channel.ramp())),
                ActorId::SELF_TIMED => self.movers.push(Mover::Buffer(channel.ramp())),
                core => self.scheduler.wake(core, free),
            }
        }
    }

    /// Gives a channel `contents` after the wavelets that it counts as taken, and room from `tick`. Nobody waits for it.
    pub fn refill(&mut self, id: ChannelId, contents: &[(Wavelet, Tick)], tick: Tick) {
        let channel = &mut self.channels[id];
        self.cells[channel.ring as usize..][..=channel.mask as usize]
            .fill(Stamp::new(tick, Kind::Raw).cell());
        (channel.pushed, channel.alike, channel.awaited, channel.room_awaited) = (channel.taken, 0, 0, 0);
        for &(Wavelet { data, kind }, ready) in contents {
            self.set_timed(
                id,
                self.channels[id].pushed,
                TimedWavelet { stamp: Stamp::new(ready, kind), data },
            );
            self.channels[id].count_pushed(1, kind);
        }
    }

    /// Tells a core that a teardown has stopped `color` from tick `from`.
    pub fn report_teardown(&mut self, id: TeardownsId, color: Color, from: Tick) {
        let teardowns = &mut self.teardowns[id];
        teardowns.stopped[usize::from(color.0)] = from;
        if let Some(unhandled) = &mut teardowns.unhandled {
            unhandled.push_back(from);
            self.scheduler.wake(teardowns.core, from);
        }
    }

    /// Moves the origin of time.
    pub fn rebase(&mut self, by: Tick) {
        for channel in self.channels.values() {
            for cell in &mut self.cells[channel.ring as usize..][..=channel.mask as usize] {
                let stamp = Stamp::read(*cell);
                *cell = stamp.at(stamp.tick().saturating_sub(by)).cell();
            }
        }
        for Teardowns { unhandled, stopped, .. } in self.teardowns.values_mut() {
            unhandled.iter_mut().flatten().chain(stopped).for_each(|tick| rebase(tick, by));
        }
        self.scheduler.rebase(by);
    }
}
