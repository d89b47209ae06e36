//! The routers' state as the [decoupled](crate::engine::decoupled) models take it and give it back.

use std::cmp::Ordering;

use tungsten_ir::Id;
use tungsten_ir::fabric::{Color, Port, Ports};

use super::buffer::{Entrance, Location, Mode};
use super::feeder::Source;
use super::{BufferId, Fabric, FeederId, Mover, RampEvent, RouterId, Stamps};
use crate::engine::channel::{Channel, ChannelId};
use crate::engine::net::Net;
use crate::engine::prefetch::prefetch;
use crate::engine::time::Tick;
use crate::wavelet::Wavelet;

/// Where an output leads under the present routes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Outlet {
    /// To something that does not admit its wavelets.
    DeadEnd,
    Host,
    Queue(ChannelId),
    /// To this color's buffer in the router behind the port.
    Buffer(Color),
}

/// Where a buffer stands in the turns on one link.
#[derive(Clone, Copy, Debug)]
pub struct Turn {
    pub place: u8,
    /// That compared with the place of the last to use the link.
    pub order: Ordering,
    /// How many more wavelets that one may send.
    pub left: u8,
}

impl Fabric {
    pub fn buffer_count(&self) -> usize {
        self.buffers.len()
    }

    pub fn buffer(&self, router: RouterId, color: Color) -> Option<BufferId> {
        self.routers[router].buffer(color)
    }

    /// The input queue that a buffer delivers to under its present route.
    pub fn target(&self, id: BufferId) -> Option<ChannelId> {
        Some(self.buffers[id].queue).filter(|_| self.buffers[id].outputs.contains(Port::Core))
    }

    #[inline]
    pub fn prefetch_buffer(&self, id: BufferId) {
        prefetch(self.buffers.as_slice().as_ptr(), id.index());
    }

    /// Starts to fetch all the buffers of a router, and their switches.
    pub fn prefetch_buffers(&self, router: RouterId) {
        self.routers[router].buffers().for_each(|(_, id)| self.prefetch_route(id));
    }

    pub fn served(&self, id: BufferId) -> Ports {
        self.buffers[id].served
    }

    /// A buffer's wavelets, oldest first, each with a tick from which it can leave.
    pub fn contents(&self, id: BufferId) -> impl Iterator<Item = (Wavelet, Tick)> {
        let buffer = &self.buffers[id];
        let ready = |before: u8| buffer.ready.get(usize::from(buffer.len - 1 - before)).copied().unwrap_or(0);
        (0..buffer.len).map(move |before| (buffer.peek(before), ready(before)))
    }

    fn outlet(&self, to: BufferId, entrance: Entrance) -> Outlet {
        match &self.buffers[to] {
            buffer if buffer.location == Location::Host => Outlet::Host,
            buffer if buffer.entrance == entrance => Outlet::Buffer(self.switches[to].color),
            _ => Outlet::DeadEnd,
        }
    }

    /// Where an output queue leads.
    pub fn injection(&self, queue: &Channel) -> Outlet {
        let feeder = &self.feeders[queue.ramp::<FeederId>()];
        self.outlet(feeder.target, Entrance::new(Port::Core, feeder.color))
    }

    /// Where each output of a buffer leads, if that is the same for every data wavelet.
    pub fn outlets(&self, id: BufferId) -> Option<impl Iterator<Item = (Port, Outlet)>> {
        let buffer = &self.buffers[id];
        let outlet = move |port: Port| match buffer.next.get(port as usize) {
            Some(&next) => self.outlet(next, Entrance::new(port.opposite(), buffer.color)),
            None if buffer.queue == ChannelId::unbound() => Outlet::DeadEnd,
            None => Outlet::Queue(buffer.queue),
        };
        let is_regular = buffer.mode == Mode::Painted && buffer.served.bits() & !buffer.outputs.bits() == 0;
        is_regular.then(|| buffer.outputs.iter().map(move |port| (port, outlet(port))))
    }

    pub fn turn(&self, id: BufferId, port: Port, tick: Tick) -> Turn {
        let (holder, left) = self.arbiters[self.buffers[id].router].0[port as usize].turn(tick);
        Turn { place: self.buffers[id].place, order: self.buffers[id].place.cmp(&holder), left }
    }

    /// Whether nothing can ever move outside the buffers and the queues that the two tests pick.
    pub fn is_rest_still(
        &self,
        net: &Net,
        has_buffer: impl Fn(BufferId) -> bool,
        has_queue: impl Fn(ChannelId) -> bool,
    ) -> bool {
        let is_stuck = |id: BufferId| {
            let buffer = &self.buffers[id];
            buffer.len == 0 || buffer.location == Location::Ghost || has_buffer(id) || {
                let delivers = buffer.mode == Mode::Addressed || buffer.outputs.contains(Port::Core);
                !(self.can_move(id, net)
                    || delivers && buffer.mode != Mode::Stopped && has_queue(buffer.queue))
            }
        };
        self.buffers.ids().all(is_stuck)
            && self.feeders.values().all(|feeder| {
                let is_picked = matches!(feeder.source, Source::Queue { channel, .. } if has_queue(channel));
                let can_move = |(wavelet, _)| self.takes(feeder, wavelet) || has_buffer(feeder.target);
                is_picked || !feeder.oldest(net).is_some_and(can_move)
            })
    }

    /// Empties a buffer.
    pub fn clear(&mut self, id: BufferId) {
        (self.buffers[id].len, self.buffers[id].served) = (0, Ports::NONE);
    }

    /// Notes whether the oldest wavelet has left by `port`, and the `turn` that is left at `tick` if the buffer was the
    /// last to use that link.
    pub fn restore_outlet(
        &mut self,
        id: BufferId,
        port: Port,
        has_served: bool,
        turn: Option<u8>,
        tick: Tick,
    ) {
        let buffer = &mut self.buffers[id];
        if has_served {
            buffer.served = buffer.served.with(port);
        }
        if let Some(left) = turn {
            self.arbiters[buffer.router].0[port as usize].set_turn(buffer.place, left, tick);
        }
    }

    pub fn refill(&mut self, id: BufferId, contents: &[(Wavelet, Tick)]) {
        contents.iter().for_each(|&(wavelet, ready)| self.buffers[id].push(wavelet, ready));
    }

    /// Goes on from `tick`, and finds out anew what every buffer and feeder waits for.
    pub fn resume(&mut self, tick: Tick, net: &mut Net) {
        self.requested.clear();
        self.requested_ramps.clear();
        self.arrivals.reset(tick);
        net.ramps.reset(tick);
        let links = self.arbiters.values_mut().flat_map(|arbiters| &mut arbiters.0);
        for arbiter in links.chain(self.routers.values_mut().map(|router| &mut router.ramp)) {
            (arbiter.requests, arbiter.blocked) = (0, 0);
        }
        for id in self.buffers.ids() {
            let buffer = &mut self.buffers[id];
            (buffer.wanted, buffer.waiters) = (Ports::NONE, Ports::NONE);
            let (location, is_empty) = (buffer.location, buffer.len == 0);
            match location {
                Location::SelfTimed => {
                    self.stamps[id] = Stamps::resumed(self.contents(id).map(|(_, ready)| ready), tick);
                    if !is_empty {
                        net.ramps.add(tick, RampEvent::Resume(Mover::Buffer(id)));
                    }
                }
                Location::Interior | Location::Border if !is_empty => {
                    self.arrivals.add(buffer.oldest_ready(), id)
                }
                _ => {}
            }
            if location == Location::Border {
                self.border.changed.push(id);
            }
        }
        for id in self.feeders.ids() {
            self.feeders[id].is_blocked = false;
            match (self.feeders[id].oldest(net), &self.feeders[id].source) {
                (Some(_), _) if self.buffers[self.feeders[id].target].location == Location::SelfTimed => {
                    net.ramps.add(tick, RampEvent::Resume(Mover::Feeder(id)))
                }
                (Some((_, ready)), _) => net.ramps.add(ready, RampEvent::Inject(id)),
                (None, Source::Queue { channel, .. }) => net.await_wavelets(*channel, 1),
                (None, Source::Host { .. }) => {}
            }
        }
    }
}
