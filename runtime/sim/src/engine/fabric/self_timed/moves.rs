//! How wavelets move between self-timed buffers: data on a route with one output in bursts, and the rest one by one.
//!
//! Under a tracer all move one by one.

use tungsten_ir::Id;
use tungsten_ir::fabric::{Port, Ports};
use tungsten_ir::machine::Delays;

use super::stamps::{Burst, Stamps};
use super::{Mover, must_step};
use crate::engine::channel::ChannelId;
use crate::engine::fabric::buffer::{Entrance, Location, Mode, PLACES, RouterBuffer};
use crate::engine::fabric::feeder::{Feeder, Source};
use crate::engine::fabric::trace::Reporter;
use crate::engine::fabric::{BufferId, Fabric, FeederId, RampEvent, Router, Switch};
use crate::engine::log::Log;
use crate::engine::net::Net;
use crate::engine::time::{Readiness, Tick};
use crate::wavelet::{Command, Kind, Wavelet};

/// Calls a method with `$len` as its constant, or gives `false` for 0.
macro_rules! in_burst {
    ($len:expr, $moves:ident.$method:ident($($argument:expr),*)) => {
        match $len {
            0 => false,
            1 => $moves.$method::<1>($($argument),*),
            2 => $moves.$method::<2>($($argument),*),
            3 => $moves.$method::<3>($($argument),*),
            _ => $moves.$method::<PLACES>($($argument),*),
        }
    };
}

/// The self-timed buffers, with all that they can touch.
pub struct Moves<'a> {
    buffers: &'a mut [RouterBuffer],
    stamps: &'a mut [Stamps],
    switches: &'a mut [Switch],
    feeders: &'a mut [Feeder],
    routers: &'a [Router],
    net: &'a mut Net,
    log: &'a mut Log,
    delays: Delays,
    limit: Tick,
    is_traced: bool,
}

/// Where a burst has gone, and when.
#[derive(Clone, Copy)]
enum Departure<const N: usize> {
    Link(BufferId, [Tick; N]),
    Core([Tick; N]),
}

#[inline(never)]
pub fn settle(fabric: &mut Fabric, net: &mut Net, log: &mut Log) {
    let mut moves = Moves::new(fabric, net, log);
    while let Some(mover) = moves.net.movers.pop() {
        moves.log.work += 1;
        match mover {
            Mover::Feeder(id) => moves.feed(id),
            Mover::Buffer(id) => moves.advance(id),
        }
    }
}

impl<'a> Moves<'a> {
    #[inline(always)]
    pub fn new(fabric: &'a mut Fabric, net: &'a mut Net, log: &'a mut Log) -> Self {
        let buffers = fabric.buffers.as_mut_slice();
        Moves {
            stamps: &mut fabric.stamps.as_mut_slice()[..buffers.len()],
            switches: &mut fabric.switches.as_mut_slice()[..buffers.len()],
            buffers,
            feeders: fabric.feeders.as_mut_slice(),
            routers: fabric.routers.as_slice(),
            delays: fabric.delays,
            limit: net.scheduler.limit,
            is_traced: log.is_traced(),
            net,
            log,
        }
    }

    #[inline(always)]
    fn note_move(&mut self, tick: Tick) {
        self.log.latest = self.log.latest.max(tick + 1);
    }

    #[inline(always)]
    fn trace(&mut self, tick: Tick, report: impl FnOnce(&mut Reporter<'_>)) {
        if self.is_traced {
            let Moves { routers, buffers, switches, feeders, log, .. } = self;
            report(&mut Reporter { routers, buffers, switches, feeders, log, tick });
        }
    }

    /// Whether `tick` is in the window. If not, the `mover` is resumed when the next begins.
    #[inline(always)]
    fn is_in_window(&mut self, tick: Tick, mover: Mover) -> bool {
        if tick >= self.limit {
            self.net.ramps.add(self.limit, RampEvent::Resume(mover));
        }
        tick < self.limit
    }

    /// How many wavelets a buffer is known to admit by `entrance`.
    #[inline(always)]
    fn room(&self, id: BufferId, entrance: Entrance) -> usize {
        let buffer = &self.buffers[id.index()];
        let is_open = (buffer.entrance == entrance) & (buffer.location == Location::SelfTimed);
        if is_open { PLACES - usize::from(buffer.len) } else { 0 }
    }

    /// When a buffer admits a wavelet by `entrance`. If that is not known, the sender is woken when it is.
    #[inline(always)]
    fn opening(&mut self, id: BufferId, entrance: Entrance) -> Option<Tick> {
        if self.room(id, entrance) == 0 {
            self.stamps[id.index()].add_waiter(entrance);
            return None;
        }
        Some(self.stamps[id.index()].opening(self.buffers[id.index()].len))
    }

    /// When a burst enters a buffer that has room for it, no sooner than `earliest`, if that is in the window.
    #[inline(always)]
    fn entry<const N: usize>(&self, id: BufferId, burst: &Burst<N>, earliest: Tick) -> Option<[Tick; N]> {
        let (stamps, len) = (&self.stamps[id.index()], usize::from(self.buffers[id.index()].len));
        let ticks = burst.paced(earliest.max(stamps.opened), |index| stamps.place(len + index));
        (ticks[N - 1] < self.limit).then_some(ticks)
    }

    /// Moves an output queue's wavelets into its router, and each from there as far as it gets.
    #[inline(always)]
    fn feed(&mut self, id: FeederId) {
        let Feeder { source: Source::Queue { channel, .. }, target, color, .. } = self.feeders[id.index()]
        else {
            return;
        };
        let entrance = Entrance::new(Port::Core, color);
        while let Some(oldest) = self.net.peek(channel, 0) {
            let queue = &self.net.channels[channel];
            let data = if queue.holds_only(Kind::DATA) && !self.is_traced { queue.len() as usize } else { 0 };
            if in_burst!(data.min(self.room(target, entrance)), self.inject(id, channel, target)) {
                continue;
            }
            let is_flip = oldest.kind() == Kind::Flip;
            let opening = match is_flip && self.buffers[target.index()].entrance == entrance {
                true => Some(self.stamps[target.index()].opened),
                false => self.opening(target, entrance),
            };
            let Some(opening) = opening else { return };
            let tick = opening.max(oldest.tick()).max(self.feeders[id.index()].free_at);
            if !self.is_in_window(tick, Mover::Feeder(id)) {
                return;
            }
            self.feeders[id.index()].free_at = tick + 1;
            self.net.take_outputs(channel, [tick]);
            self.trace(tick, |it| it.injected(id, oldest.wavelet()));
            if is_flip {
                self.note_move(tick);
                self.obey(target, Command::Advance, tick);
            } else {
                self.enter(target, oldest.wavelet(), tick, self.delays.ramp_up);
            }
        }
        self.net.await_wavelets(channel, 1);
    }

    /// Moves `N` data wavelets from a feeder's `channel` to its `target`, unless the window ends first.
    #[inline(never)]
    fn inject<const N: usize>(&mut self, id: FeederId, channel: ChannelId, target: BufferId) -> bool {
        let queue = &self.net.channels[channel];
        let burst = Burst::<N>::of(
            #[inline(always)]
            |index| {
                let timed = self.net.timed(queue, queue.taken + index as u64);
                (timed.wavelet(), timed.tick())
            },
        );
        let Some(ticks) = self.entry(target, &burst, self.feeders[id.index()].free_at) else { return false };
        self.feeders[id.index()].free_at = ticks[N - 1] + 1;
        self.net.take_outputs(channel, ticks);
        self.carry(target, burst, ticks, self.delays.ramp_up);
        true
    }

    /// Lets a burst of data enter a buffer at `ticks`, to stay for `delay`. It passes on through those that are empty.
    #[inline(always)]
    fn carry<const N: usize>(
        &mut self,
        mut id: BufferId,
        mut burst: Burst<N>,
        mut ticks: [Tick; N],
        delay: u8,
    ) {
        burst = burst.entered(ticks, delay);
        while self.buffers[id.index()].len == 0
            && let Some(departure) = self.depart(id, &burst)
        {
            let (Departure::Link(_, left) | Departure::Core(left)) = departure;
            self.stamps[id.index()].vacate(left);
            let Departure::Link(next, _) = departure else { return self.note_move(left[N - 1]) };
            (id, ticks, burst) = (next, left, burst.entered(left, self.delays.hop));
        }
        self.note_move(ticks[N - 1]);
        self.store(id, burst);
    }

    /// Sends a burst of data out of a buffer, if that has one output and all of it can leave in this window.
    #[inline(always)]
    fn depart<const N: usize>(&mut self, id: BufferId, burst: &Burst<N>) -> Option<Departure<N>> {
        let (buffer, earliest) = (&self.buffers[id.index()], self.stamps[id.index()].vacated);
        (buffer.mode == Mode::Painted).then_some(())?;
        if let Some(port) = buffer.outputs.only_link() {
            let (next, ticks) = self.crossing(buffer, port, burst, earliest)?;
            self.log.hops += N as u64;
            return Some(Departure::Link(next, ticks));
        }
        let queue = &self.net.channels[buffer.queue];
        let places = self.net.sure_places(queue);
        (buffer.outputs == Ports::NONE.with(Port::Core) && queue.len() + N as u32 <= places).then_some(())?;
        let first = queue.pushed + u64::from(queue.capacity - places);
        let ticks = burst.paced(earliest, |index| self.net.stamp(queue, first + index as u64).tick());
        (ticks[N - 1] < self.limit).then_some(())?;
        if let Some(intake) = queue.intake {
            // Among lone halves there may be room sooner, which matters only if the burst waits for it.
            let intake = &mut self.net.intakes[intake];
            let has_halves = intake.has_packed() || burst.wavelets.iter().any(|it| it.kind == Kind::Half);
            (!has_halves || ticks == burst.paced(earliest, |_| 0)).then_some(())?;
            burst.wavelets.into_iter().for_each(|wavelet| intake.count(wavelet));
        }
        self.net.deliver_all(buffer.queue, burst.wavelets, ticks);
        Some(Departure::Core(ticks))
    }

    /// Leaves wavelets that have entered a buffer there.
    #[inline(always)]
    fn store<const N: usize>(&mut self, id: BufferId, burst: Burst<N>) {
        let (buffer, stamps) = (&mut self.buffers[id.index()], &mut self.stamps[id.index()]);
        if buffer.len == 0 {
            self.net.movers.push(Mover::Buffer(id));
        }
        for index in 0..N {
            stamps.places[usize::from(buffer.len) % PLACES] = burst.ready[index];
            buffer.push(burst.wavelets[index], burst.ready[index]);
        }
    }

    /// Lets any wavelet enter a buffer at `tick`, to stay for `delay`.
    #[inline(never)]
    pub fn enter(&mut self, mut id: BufferId, mut wavelet: Wavelet, mut tick: Tick, mut delay: u8) {
        if wavelet.kind != Kind::Control && !self.is_traced {
            return self.carry(id, Burst { wavelets: [wavelet], ready: [tick] }, [tick], delay);
        }
        loop {
            let (command, burst) =
                (wavelet.command(), Burst { wavelets: [wavelet], ready: [tick + Tick::from(delay)] });
            if command != Command::Nothing {
                self.obey(id, command, tick);
            }
            let Some((next, left)) = self.way_through(id, &burst) else {
                self.note_move(tick);
                return self.store(id, burst);
            };
            wavelet = self.switches[id.index()].forwarded(wavelet);
            if command != Command::Nothing {
                self.switches[id.index()].obey_on_leaving(command, &mut self.buffers[id.index()]);
            }
            self.stamps[id.index()].vacate([left]);
            let Some(next) = next else { return self.note_move(left) };
            self.log.hops += 1;
            (id, tick, delay) = (next, left, self.delays.hop);
        }
    }

    /// When a control wavelet that has entered an empty buffer leaves it, and for which buffer if for any. Gives nothing unless
    /// that is all that it does there, and is in this window.
    #[inline(always)]
    fn way_through(&self, id: BufferId, burst: &Burst<1>) -> Option<(Option<BufferId>, Tick)> {
        let (buffer, earliest) = (&self.buffers[id.index()], self.stamps[id.index()].vacated);
        (buffer.len == 0 && buffer.mode == Mode::Painted && !self.is_traced).then_some(())?;
        let ports = buffer.route_of(burst.wavelets[0]);
        if ports.is_empty() {
            return Some((None, earliest.max(burst.ready[0]))).filter(|&(_, tick)| tick < self.limit);
        }
        let (next, [tick]) = self.crossing(buffer, ports.only_link()?, burst, earliest)?;
        Some((Some(next), tick))
    }

    /// The buffer behind a link, and when a burst enters that, no sooner than `earliest`, if all of it can in this window.
    #[inline(always)]
    fn crossing<const N: usize>(
        &self,
        buffer: &RouterBuffer,
        port: Port,
        burst: &Burst<N>,
        earliest: Tick,
    ) -> Option<(BufferId, [Tick; N])> {
        let next = buffer.next[port as usize % 4];
        (self.room(next, Entrance::new(port.opposite(), buffer.color)) >= N).then_some(())?;
        Some((next, self.entry(next, burst, earliest)?))
    }

    /// Moves a buffer's input switch for a command that enters at `tick`.
    #[inline(always)]
    fn obey(&mut self, id: BufferId, command: Command, tick: Tick) {
        self.switches[id.index()].obey_on_entering(command, &mut self.buffers[id.index()]);
        self.trace(tick, |it| it.obeyed(id, command, true));
        self.stamps[id.index()].opened = tick + 1;
        self.offer_entrance(id, tick + 1);
    }

    /// Moves a buffer's wavelets on, until one lacks room or must be stepped.
    #[inline(always)]
    fn advance(&mut self, id: BufferId) {
        if !self.buffers[id.index()].wanted.is_empty() {
            // Its wavelet is being stepped, and only its input queue wakes it here.
            return self.net.ramps.add(0, RampEvent::Deliver(id));
        }
        while self.buffers[id.index()].len > 0 && self.buffers[id.index()].mode == Mode::Painted {
            if !in_burst!(self.burst_len(id), self.drain(id)) && !self.move_oldest(id) {
                return;
            }
        }
    }

    /// How many of a buffer's wavelets could leave as a burst, if that is more than one.
    #[inline(always)]
    fn burst_len(&self, id: BufferId) -> usize {
        let buffer = &self.buffers[id.index()];
        if buffer.len < 2 || buffer.peek(0).kind == Kind::Control || self.is_traced {
            return 0;
        }
        let room = match buffer.outputs.only_link() {
            Some(port) => {
                self.room(buffer.next[port as usize % 4], Entrance::new(port.opposite(), buffer.color))
            }
            None => {
                let queue = &self.net.channels[buffer.queue];
                self.net.sure_places(queue).saturating_sub(queue.len()) as usize
            }
        };
        (0..buffer.len).take_while(|&before| buffer.peek(before).kind != Kind::Control).count().min(room)
    }

    /// Sends on a buffer's `N` oldest wavelets, which are data, if they can leave as a burst.
    #[inline(never)]
    fn drain<const N: usize>(&mut self, id: BufferId) -> bool {
        let (buffer, stamps) = (&self.buffers[id.index()], &self.stamps[id.index()]);
        let burst = Burst::<N>::of(|index| (buffer.peek(index as u8), stamps.place(index)));
        let Some(departure) = self.depart(id, &burst) else { return false };
        let (Departure::Link(_, left) | Departure::Core(left)) = departure;
        self.vacate(id, left);
        if let Departure::Link(next, _) = departure {
            self.carry(next, burst, left, self.delays.hop);
        }
        true
    }

    /// Sends a buffer's oldest wavelet by every port that it can, and says whether it has then gone.
    #[inline(always)]
    fn move_oldest(&mut self, id: BufferId) -> bool {
        let (buffer, earliest) = (&self.buffers[id.index()], self.stamps[id.index()].oldest());
        let (wavelet, ports) = (buffer.peek(0), buffer.unserved(buffer.painted_route()));
        if must_step(self.buffers, buffer, ports) {
            self.net.ramps.add(earliest, RampEvent::Resume(Mover::Buffer(id)));
            return false;
        } else if !self.is_in_window(earliest, Mover::Buffer(id)) {
            return false;
        }
        let (mut served, mut has_gone) = (self.stamps[id.index()].served.max(earliest + 1), true);
        let mut note = |tick: Option<Tick>| match tick {
            Some(tick) => served = served.max(tick + 1),
            None => has_gone = false,
        };
        ports.links().for_each(|port| note(self.cross(id, port, wavelet, earliest)));
        if ports.contains(Port::Core) {
            note(self.deliver(id, wavelet, earliest));
        }
        self.stamps[id.index()].served = served;
        if has_gone {
            self.trace(served - 1, |it| it.freed(id));
            if wavelet.command() != Command::Nothing {
                self.switches[id.index()].obey_on_leaving(wavelet.command(), &mut self.buffers[id.index()]);
                self.trace(served - 1, |it| it.obeyed(id, wavelet.command(), false));
            }
            self.vacate(id, [served - 1]);
        }
        has_gone
    }

    /// Sends a buffer's oldest `wavelet` over a link, no sooner than `earliest`. Returns when, if it can.
    #[inline(always)]
    fn cross(&mut self, id: BufferId, port: Port, mut wavelet: Wavelet, earliest: Tick) -> Option<Tick> {
        let buffer = &self.buffers[id.index()];
        let (next, entrance) = (buffer.next[port as usize % 4], Entrance::new(port.opposite(), buffer.color));
        let tick = self.opening(next, entrance)?.max(earliest);
        self.is_in_window(tick, Mover::Buffer(id)).then_some(())?;
        self.buffers[id.index()].serve(port);
        if wavelet.kind == Kind::Control {
            wavelet = self.switches[id.index()].forwarded(wavelet);
        }
        self.log.hops += 1;
        self.trace(tick, |it| it.crossed(id, port, wavelet, next));
        self.enter(next, wavelet, tick, self.delays.hop);
        Some(tick)
    }

    /// The same to its input queue.
    #[inline(always)]
    fn deliver(&mut self, id: BufferId, wavelet: Wavelet, earliest: Tick) -> Option<Tick> {
        let queue = self.buffers[id.index()].queue;
        let Readiness::At(room) = self.net.room_for(queue, wavelet) else {
            self.net.await_delivery(queue, id);
            return None;
        };
        let tick = room.max(earliest);
        self.is_in_window(tick, Mover::Buffer(id)).then_some(())?;
        self.buffers[id.index()].serve(Port::Core);
        let entered = self.net.deliver(queue, wavelet, tick);
        self.trace(tick, |it| it.delivered(id, wavelet, entered));
        self.note_move(tick);
        Some(tick)
    }

    /// Drops a buffer's oldest wavelets, which have left at `ticks`.
    #[inline(always)]
    pub fn vacate<const N: usize>(&mut self, id: BufferId, ticks: [Tick; N]) {
        (0..N).for_each(|_| self.buffers[id.index()].pop());
        self.stamps[id.index()].vacate(ticks);
        self.note_move(ticks[N - 1]);
        self.offer_entrance(id, ticks[0] + 1);
    }

    /// Wakes the sender that waits at a buffer's entrance, which may admit it from `tick`.
    #[inline(always)]
    fn offer_entrance(&mut self, id: BufferId, tick: Tick) {
        if self.stamps[id.index()].take_waiter(self.buffers[id.index()].entrance) {
            self.wake_sender(id, tick);
        }
    }

    #[inline(never)]
    fn wake_sender(&mut self, id: BufferId, tick: Tick) {
        let buffer = &self.buffers[id.index()];
        let (router, Some((port, color))) = (&self.routers[buffer.router.index()], buffer.entrance.parts())
        else {
            return;
        };
        let Some(&neighbour) = router.neighbours.get(port as usize) else {
            let feeders = router.feeders().filter(|feeder| self.feeders[feeder.index()].target == id);
            return self.net.movers.extend(feeders.map(Mover::Feeder));
        };
        let Some(sender) = self.routers[neighbour.index()].buffer(color) else { return };
        let RouterBuffer { location, wanted, .. } = self.buffers[sender.index()];
        if location == Location::SelfTimed && wanted.is_empty() {
            self.net.movers.push(Mover::Buffer(sender));
        } else {
            self.net.ramps.add(tick, RampEvent::Renew(neighbour, port.opposite()));
        }
    }
}
