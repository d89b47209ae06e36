//! One cycle of the routers.

use std::mem::take;

use tungsten_ir::Id;
use tungsten_ir::fabric::{Port, Ports};

use super::buffer::{Entrance, Location, Mode, RouterBuffer};
use super::trace::Reporter;
use super::{BufferId, Fabric, Link, RampEvent, Router, RouterId, batch};
use crate::engine::log::Log;
use crate::engine::net::Net;
use crate::engine::time::{Readiness, Tick};
use crate::state::{EventKind, Fault, HostPort};
use crate::wavelet::{Command, Header, Kind, Wavelet};

/// The buffers and arbiters of this many busy links fit the host's cache.
const CACHED_LINKS: usize = 4096;

/// The routers during the cycle `tick`, with all that they can touch.
pub(super) struct Cycle<'a> {
    pub fabric: &'a mut Fabric,
    pub net: &'a mut Net,
    pub log: &'a mut Log,
    pub tick: Tick,
}

impl Fabric {
    /// Runs cycle `tick`, unless it has been run. Every earlier cycle in which something was [due](Self::due) must
    /// have been, and no core may have anything left to do before it.
    #[inline]
    pub fn step(&mut self, tick: Tick, net: &mut Net, log: &mut Log) {
        if self.due(net) == tick {
            run(self, tick, net, log);
        } else if self.arrivals.now() <= tick {
            self.arrivals.take(tick, &mut self.scratch.arrived);
            net.ramps.take(tick, &mut self.scratch.events);
        }
    }
}

#[inline(never)]
fn run(fabric: &mut Fabric, tick: Tick, net: &mut Net, log: &mut Log) {
    let mut cycle = Cycle { fabric, net, log, tick };
    cycle.serve_ramps();
    cycle.route_arrivals();
    cycle.arbitrate_links();
    if cycle.fabric.expresses.is_any_open() {
        cycle.step_expresses();
    }
    cycle.arbitrate_ramps();
    cycle.commit();
    cycle.review_expresses();
    cycle.fabric.settle(cycle.net, cycle.log);
}

impl Cycle<'_> {
    /// Moves the wavelets that were waiting for a core or for the host.
    #[inline(always)]
    fn serve_ramps(&mut self) {
        let mut events = take(&mut self.fabric.scratch.events);
        self.net.ramps.take(self.tick, &mut events);
        self.fabric.arrivals.take(self.tick, &mut self.fabric.scratch.arrived);
        for (index, &event) in events.iter().enumerate() {
            self.fabric.prefetch_ramps(&events[index..], self.net);
            match event {
                RampEvent::Inject(feeder) => self.inject(feeder),
                RampEvent::Deliver(buffer) => self.retry_delivery(buffer),
                RampEvent::Resume(mover) => self.resume(mover),
                RampEvent::Renew(router, port) => self.fabric.unblock_link(router, port),
            }
        }
        events.clear();
        self.fabric.scratch.events = events;
    }

    /// Decides where each wavelet goes that has come to the front of its buffer.
    #[inline(always)]
    fn route_arrivals(&mut self) {
        let (mut arrived, mut deliveries) =
            (take(&mut self.fabric.scratch.arrived), take(&mut self.fabric.scratch.deliveries));
        if self.is_batched(arrived.len()) {
            let moved = batch::route(self.fabric, &mut arrived, &mut deliveries, self.net, self.tick);
            self.log.hops += moved as u64;
            let listed = deliveries.len();
            batch::deliver(self.fabric, &mut deliveries, self.net, self.tick);
            self.note_moves(moved + listed - deliveries.len());
        }
        for (index, &id) in deliveries.iter().enumerate() {
            self.fabric.prefetch_deliveries(self.net, |ahead| deliveries.get(index + ahead).copied());
            self.deliver_or_block(id);
        }
        deliveries.clear();
        arrived.drain(..).for_each(|id| self.route(id));
        (self.fabric.scratch.arrived, self.fabric.scratch.deliveries) = (arrived, deliveries);
    }

    /// Whether a list of `len` entries should first go through the loops for ordinary wavelets, which neither
    /// trace nor stall.
    #[inline(always)]
    fn is_batched(&self, len: usize) -> bool {
        len > 0 && !self.log.is_traced() && self.fabric.jitter.is_none()
    }

    #[inline(always)]
    pub(super) fn note_moves(&mut self, count: usize) {
        if count > 0 {
            self.log.latest = self.log.latest.max(self.tick + 1);
        }
    }

    #[inline(never)]
    pub(super) fn route(&mut self, id: BufferId) {
        let Fabric { buffers, routers, arbiters, requested, .. } = self.fabric;
        let buffer = &mut buffers[id];
        if buffer.mode == Mode::Stopped || buffer.header().is_some_and(Header::is_long) {
            return self.stop(id);
        }
        let (router, place) = (buffer.router, buffer.place);
        buffer.wanted = buffer.route(|| routers[router].at);
        let ports = buffer.unserved(buffer.wanted);
        let first = BufferId::new(id.index() - usize::from(place));
        for port in ports.links() {
            if arbiters[router].0[port as usize % 4].request(1 << place) {
                requested.push(Link::new(router, first, port));
            }
        }
        if ports.contains(Port::Core) {
            if buffer.mode == Mode::Painted {
                self.deliver_or_block(id);
            } else if routers[router].ramp.request(1 << place) {
                self.fabric.requested_ramps.push(router);
            }
        } else if ports.is_empty() {
            self.fabric.scratch.finished.push(id);
        }
    }

    /// Leaves the oldest wavelet where it is until the route is rewritten.
    #[cold]
    fn stop(&mut self, id: BufferId) {
        let buffer = &mut self.fabric.buffers[id];
        if let Some(header) = buffer.header() {
            let (at, color) = (self.fabric.routers[buffer.router].at, self.fabric.switches[id].color);
            self.log.record(self.tick, at, None, EventKind::Fault(Fault::LongHeader(color, header)));
            buffer.outputs = buffer.route(|| at);
        }
        // Any port will do: it only marks the wavelet as having arrived.
        buffer.set_mode(Mode::Stopped);
        buffer.wanted = Ports::NONE.with(Port::Core);
    }

    /// Gives each requested link to the first buffer in turn whose wavelet the other side admits.
    #[inline(always)]
    fn arbitrate_links(&mut self) {
        let spare = take(&mut self.fabric.scratch.links);
        let mut links = std::mem::replace(&mut self.fabric.requested, spare);
        if self.is_batched(links.len()) {
            let may_stream = links.len() <= CACHED_LINKS && !self.fabric.has_banks();
            let streamed = if may_stream { batch::stream(self.fabric, &mut links, self.tick) } else { 0 };
            let moved = streamed + batch::cross(self.fabric, &mut links, self.tick);
            self.log.hops += moved as u64;
            self.log.work += moved as u64;
            self.note_moves(moved);
        }
        links.drain(..).for_each(|link| self.arbitrate(link));
        self.fabric.scratch.links = links;
    }

    #[inline(never)]
    pub(super) fn arbitrate(&mut self, link: Link) {
        let (Link { router, first, port, .. }, tick) = (link, self.tick);
        let arbiter = &self.fabric.arbiters[router].0[port as usize % 4];
        if arbiter.is_reserved() && arbiter.requests != 0 {
            self.reclaim(link);
        }
        let Fabric { buffers, stamps, routers, arbiters, requested, jitter, depth, delays, .. } = self.fabric;
        let arbiter = &mut arbiters[router].0[port as usize % 4];
        // Its holder has gone on as it arrived, or a route rewrite has left the link in the list twice.
        if arbiter.free_at > tick {
            return requested.extend((arbiter.requests != 0).then_some(link));
        }
        let is_stalled = jitter.as_ref().is_some_and(|jitter| jitter.stalls(routers[router].at, port, tick));
        while arbiter.requests != 0 {
            let place = arbiter.first(tick);
            let id = BufferId::new(first.index() + usize::from(place));
            let buffer = &buffers[id];
            let (next, entrance) =
                (buffer.next[port as usize % 4], Entrance::new(port.opposite(), buffer.color));
            if arbiter.locks_out(buffer) {
                arbiter.block(place);
            } else if !buffers[next].admits(entrance, *depth) {
                buffers[next].waiters = buffers[next].waiters.with(port.opposite());
                if buffers[next].location == Location::SelfTimed {
                    stamps[next].add_waiter(entrance);
                }
                arbiter.block(place);
            } else if buffers[next].location == Location::SelfTimed
                && let opening = stamps[next].opening(buffers[next].len)
                && opening > tick
            {
                self.net.ramps.add(opening, RampEvent::Renew(router, port));
                arbiter.block(place);
            } else if is_stalled {
                return requested.push(link);
            } else {
                arbiter.grant(place, tick, delays.link_turn);
                arbiter.pass_lock(buffer);
                if arbiter.requests != 0 {
                    requested.push(link);
                }
                return self.hop(id, port, next);
            }
        }
    }

    /// Sends the oldest wavelet of `from` over a link.
    #[inline(always)]
    fn hop(&mut self, from: BufferId, port: Port, to: BufferId) {
        let mut wavelet = self.fabric.buffers[from].peek(0);
        if wavelet.kind == Kind::Control {
            wavelet = self.fabric.switches[from].forwarded(wavelet);
        }
        self.served(from, port);
        self.trace(|it| it.crossed(from, port, wavelet, to));
        if self.fabric.buffers[to].location == Location::Interior {
            self.log.hops += 1;
            self.enter(to, wavelet, self.fabric.delays.hop);
        } else {
            self.hop_outward(from, port, to, wavelet);
        }
    }

    #[inline(never)]
    fn hop_outward(&mut self, from: BufferId, side: Port, to: BufferId, wavelet: Wavelet) {
        let location = self.fabric.buffers[to].location;
        self.log.hops += u64::from(location != Location::Host);
        self.note_moves(1);
        match location {
            Location::Interior | Location::Border => self.enter(to, wavelet, self.fabric.delays.hop),
            Location::SelfTimed => self.enter_self_timed(to, wavelet),
            Location::Express => self.enter_express(to, wavelet),
            Location::Ghost => self.fabric.send_across(to, side, wavelet, self.tick),
            Location::Host => {
                let RouterBuffer { router, color, .. } = self.fabric.buffers[from];
                let port = HostPort { at: self.fabric.routers[router].at, side, color };
                let cycle = self.log.cycle(self.tick);
                self.log.outflow.entry(port).or_default().push((cycle, wavelet));
            }
        }
    }

    /// Puts a wavelet into a buffer that admits it. It can leave `delay` cycles later.
    #[inline(always)]
    pub fn enter(&mut self, id: BufferId, wavelet: Wavelet, delay: u8) {
        let (buffer, ready) = (&mut self.fabric.buffers[id], self.tick + Tick::from(delay));
        buffer.push(wavelet, ready);
        if buffer.len == 1 {
            self.fabric.arrivals.add(ready, id);
        }
        if buffer.location == Location::Border {
            self.fabric.border.changed.push(id);
        }
        if wavelet.kind == Kind::Control {
            self.fabric.scratch.commands.push((id, wavelet.command()));
        }
        self.note_moves(1);
    }

    /// Notes that the oldest wavelet has left by `port`.
    #[inline(always)]
    fn served(&mut self, id: BufferId, port: Port) {
        if self.fabric.buffers[id].serve(port) {
            self.fabric.scratch.finished.push(id);
        }
    }

    /// Whether a buffer's input queue has room for its oldest wavelet. If not, the buffer is tried again when
    /// it has.
    #[inline(always)]
    fn awaits_room(&mut self, id: BufferId) -> bool {
        let buffer = &self.fabric.buffers[id];
        match self.net.room_for(buffer.queue, buffer.peek(0)) {
            Readiness::At(tick) if tick <= self.tick => return false,
            Readiness::At(tick) => self.net.ramps.add(tick, RampEvent::Deliver(id)),
            Readiness::Unknown(_) => self.net.await_delivery(buffer.queue, id),
        }
        true
    }

    /// Hands the oldest wavelet to an input queue that has room for it.
    #[inline(always)]
    fn deliver(&mut self, id: BufferId) {
        let buffer = &self.fabric.buffers[id];
        let (queue, wavelet) = (buffer.queue, buffer.peek(0));
        let entered = self.net.deliver(queue, wavelet, self.tick);
        self.served(id, Port::Core);
        self.note_moves(1);
        self.trace(|it| it.delivered(id, wavelet, entered));
    }

    #[inline(never)]
    fn deliver_or_block(&mut self, id: BufferId) {
        if self.awaits_room(id) {
            let RouterBuffer { router, place, .. } = self.fabric.buffers[id];
            self.fabric.routers[router].ramp.block(place);
        } else {
            self.deliver(id);
        }
    }

    #[inline(never)]
    fn retry_delivery(&mut self, id: BufferId) {
        let RouterBuffer { router, place, mode, .. } = self.fabric.buffers[id];
        if mode == Mode::Addressed || self.fabric.switches[id].is_addressed {
            // The whole bank waits for the one queue.
            let addressed = self.fabric.addressed(router);
            if self.fabric.routers[router].ramp.unblock(addressed) {
                self.fabric.requested_ramps.push(router);
            }
        } else if self.fabric.routers[router].ramp.blocked >> place & 1 != 0 {
            self.fabric.routers[router].ramp.withdraw(place);
            self.deliver_or_block(id);
        }
    }

    /// Lets one addressed wavelet down each ramp that has requests.
    #[inline(always)]
    fn arbitrate_ramps(&mut self) {
        if self.fabric.requested_ramps.is_empty() {
            return;
        }
        let spare = take(&mut self.fabric.scratch.ramps);
        let mut ramps = std::mem::replace(&mut self.fabric.requested_ramps, spare);
        for &router in &ramps {
            let Router { first, ramp, .. } = self.fabric.routers[router];
            let buffer =
                self.fabric.buffers.as_slice().get(first.index() + usize::from(ramp.first(self.tick)));
            buffer.into_iter().for_each(|buffer| self.net.prefetch_room(buffer.queue));
        }
        ramps.drain(..).for_each(|router| self.arbitrate_ramp(router));
        self.fabric.scratch.ramps = ramps;
    }

    #[inline(never)]
    fn arbitrate_ramp(&mut self, router: RouterId) {
        let Router { first, mut ramp, .. } = self.fabric.routers[router];
        while ramp.requests != 0 && ramp.free_at <= self.tick {
            let place = ramp.first(self.tick);
            let id = BufferId::new(first.index() + usize::from(place));
            if ramp.locks_out(&self.fabric.buffers[id]) || self.awaits_room(id) {
                ramp.block(place);
                continue;
            }
            ramp.grant(place, self.tick, self.fabric.delays.link_turn);
            // Painted colors wait here too, and must not be made to take turns.
            let painted = if ramp.blocked == 0 { 0 } else { ramp.blocked & !self.fabric.addressed(router) };
            ramp.blocked &= !painted;
            ramp.pass_lock(&self.fabric.buffers[id]);
            ramp.blocked |= painted;
            self.deliver(id);
        }
        if ramp.requests != 0 {
            self.fabric.requested_ramps.push(router);
        }
        self.fabric.routers[router].ramp = ramp;
    }

    /// Makes the cycle's effects visible to neighbours: room that was freed, and switches that have moved.
    #[inline(always)]
    pub fn commit(&mut self) {
        if !self.fabric.scratch.commands.is_empty() {
            self.obey_commands();
        }
        let (mut finished, mut reopened) =
            (take(&mut self.fabric.scratch.finished), take(&mut self.fabric.scratch.reopened));
        self.note_moves(finished.len());
        self.log.work += finished.len() as u64;
        if self.is_batched(finished.len()) {
            batch::retire(self.fabric, &mut finished, &mut reopened, self.tick);
        }
        batch::release(self.fabric, &mut reopened);
        reopened.drain(..).for_each(|id| self.fabric.offer_room(id, self.net));
        self.fabric.scratch.reopened = reopened;
        finished.drain(..).for_each(|id| self.retire(id));
        self.fabric.scratch.finished = finished;
    }

    /// Moves the input switches of the buffers that commands have entered.
    #[inline(never)]
    fn obey_commands(&mut self) {
        let mut commands = take(&mut self.fabric.scratch.commands);
        for (id, command) in commands.drain(..) {
            let switch = &mut self.fabric.switches[id];
            if switch.is_addressed || command == Command::Nothing {
                continue;
            }
            switch.obey_on_entering(command, &mut self.fabric.buffers[id]);
            self.trace(|it| it.obeyed(id, command, true));
            self.fabric.reopen(id, self.net);
        }
        self.fabric.scratch.commands = commands;
    }

    /// Drops the oldest wavelet, now that every output has it.
    #[inline(never)]
    fn retire(&mut self, id: BufferId) {
        self.trace(|it| it.freed(id));
        let buffer = &mut self.fabric.buffers[id];
        let header = buffer.header();
        buffer.follow_message();
        if let Some(header) = header.filter(|_| buffer.outputs.contains(Port::Core)) {
            self.check_destination(id, header);
        } else if buffer.mode != Mode::Addressed && buffer.peek(0).kind == Kind::Control {
            self.obey_on_leaving(id);
        }
        let buffer = &mut self.fabric.buffers[id];
        if buffer.location == Location::SelfTimed {
            return self.retire_self_timed(id);
        }
        buffer.pop();
        if buffer.len > 0 {
            self.fabric.arrivals.add(buffer.oldest_ready(), id);
        }
        if buffer.location == Location::Border {
            self.fabric.reopen(id, self.net);
        } else if buffer.is_room_awaited() {
            self.fabric.offer_room(id, self.net);
        }
    }

    #[inline(never)]
    fn obey_on_leaving(&mut self, id: BufferId) {
        let (switch, buffer) = (&mut self.fabric.switches[id], &mut self.fabric.buffers[id]);
        let command = buffer.peek(0).command();
        switch.obey_on_leaving(command, buffer);
        if command == Command::Teardown
            && let Some(teardowns) = self.fabric.routers[buffer.router].teardowns
        {
            self.net.report_teardown(teardowns, switch.color, self.tick + 1);
        }
        self.trace(|it| it.obeyed(id, command, false));
    }

    #[inline(never)]
    fn check_destination(&mut self, id: BufferId, header: Header) {
        let (at, switch) =
            (self.fabric.routers[self.fabric.buffers[id].router].at, &mut self.fabric.switches[id]);
        if header.destination() != at && !std::mem::replace(&mut switch.has_misdelivered, true) {
            self.log.record(self.tick, at, None, EventKind::Misdelivered(switch.color, header));
        }
    }

    #[inline(always)]
    pub(super) fn trace(&mut self, report: impl FnOnce(&mut Reporter<'_>)) {
        if self.log.is_traced() {
            let Fabric { routers, buffers, switches, feeders, .. } = &self.fabric;
            report(&mut Reporter {
                routers: routers.as_slice(),
                buffers: buffers.as_slice(),
                switches: switches.as_slice(),
                feeders: feeders.as_slice(),
                log: self.log,
                tick: self.tick,
            });
        }
    }
}

impl Fabric {
    /// The places of a router's addressed buffers.
    fn addressed(&self, router: RouterId) -> u32 {
        let buffers = self.routers[router].buffers().enumerate();
        buffers
            .fold(0, |places, (place, (_, id))| places | u32::from(self.switches[id].is_addressed) << place)
    }

    /// Renews the requests of whatever waits to enter a buffer, whose room or entrance has changed.
    #[inline(never)]
    pub(super) fn reopen(&mut self, id: BufferId, net: &mut Net) {
        let buffer = &mut self.buffers[id];
        if buffer.location == Location::Border {
            self.border.changed.push(id);
        }
        let (router, waiters) = (buffer.router, take(&mut buffer.waiters));
        self.renew(router, waiters, net);
    }

    /// Renews the requests at a buffer's entrance, now that it has room.
    #[inline(always)]
    fn offer_room(&mut self, id: BufferId, net: &mut Net) {
        let buffer = &mut self.buffers[id];
        let (router, entrance) = (buffer.router, buffer.entrance.ports());
        buffer.waiters = Ports::from_bits(buffer.waiters.bits() & !entrance.bits());
        self.renew(router, entrance, net);
    }

    /// Renews the blocked requests of whatever enters a router by `waiters`.
    #[inline(always)]
    fn renew(&mut self, router: RouterId, waiters: Ports, net: &mut Net) {
        for port in waiters.iter() {
            match self.routers[router].neighbours.get(port as usize) {
                Some(&sender) if sender.index() != Router::NONE => self.unblock_link(sender, port.opposite()),
                _ => self.unblock_feeders(router, net),
            }
        }
    }

    #[inline(always)]
    pub(super) fn unblock_link(&mut self, router: RouterId, port: Port) {
        if self.arbiters[router].0[port as usize % 4].unblock(u32::MAX) {
            self.requested.push(Link::new(router, self.routers[router].first, port));
        }
    }
}
