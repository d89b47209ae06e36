//! Where wavelets enter the routers: output queues and host ports.

use std::collections::VecDeque;

use tungsten_compile::bytecode::Queue;
use tungsten_ir::Id;
use tungsten_ir::fabric::{Color, Port};

use super::buffer::Entrance;
use super::step::Cycle;
use super::{BufferId, Fabric, FeederId, RampEvent, RouterId};
use crate::engine::channel::ChannelId;
use crate::engine::net::Net;
use crate::engine::prefetch::prefetch;
use crate::engine::time::Tick;
use crate::state::HostPort;
use crate::wavelet::{Command, Kind, Wavelet};

/// Where a feeder's wavelets wait.
#[derive(Clone, Debug)]
pub enum Source {
    /// An output queue, and how many of its core's come before it among the feeders.
    Queue { number: Queue, channel: ChannelId, siblings: u8 },
    /// The host's side of a port.
    Host { side: Port, waiting: VecDeque<Wavelet> },
}

/// Moves a wavelet a cycle into a router. While it has any, it is either blocked or in the calendar.
#[derive(Clone, Debug)]
pub struct Feeder {
    pub source: Source,
    pub router: RouterId,
    /// The color on which its wavelets reach the router.
    pub color: Color,
    pub target: BufferId,
    pub is_blocked: bool,
    /// One past the tick in which it last moved a wavelet.
    pub free_at: Tick,
}

impl Feeder {
    /// The port by which it enters the router.
    #[inline(always)]
    fn port(&self) -> Port {
        match self.source {
            Source::Queue { .. } => Port::Core,
            Source::Host { side, .. } => side,
        }
    }

    /// Its oldest wavelet, and when that can leave.
    #[inline(always)]
    pub fn oldest(&self, net: &Net) -> Option<(Wavelet, Tick)> {
        match &self.source {
            Source::Queue { channel, .. } => {
                net.peek(*channel, 0).map(|timed| (timed.wavelet(), timed.tick()))
            }
            Source::Host { waiting, .. } => Some((*waiting.front()?, 0)),
        }
    }
}

impl Fabric {
    /// Whether a feeder's router takes `wavelet` from it. A flip needs no room.
    #[inline(always)]
    pub(super) fn takes(&self, feeder: &Feeder, wavelet: Wavelet) -> bool {
        let depth = if wavelet.kind == Kind::Flip { u8::MAX } else { self.depth };
        self.buffers[feeder.target].admits(Entrance::new(feeder.port(), feeder.color), depth)
    }

    /// Whether a lower output queue of the same color takes cycle `tick`.
    #[inline(never)]
    fn yields_to_sibling(&self, id: FeederId, siblings: u8, tick: Tick, net: &Net) -> bool {
        let lower = &self.feeders.as_slice()[id.index() - usize::from(siblings)..id.index()];
        lower.iter().filter(|other| other.color == self.feeders[id].color).any(|other| {
            let can_move = |(wavelet, ready)| ready <= tick && self.takes(other, wavelet);
            other.free_at > tick || other.oldest(net).is_some_and(can_move)
        })
    }

    /// Starts to fetch what some later `events` will touch. Each cache miss leads to the next, and so is a stage.
    #[inline(always)]
    pub(super) fn prefetch_ramps(&self, events: &[RampEvent], net: &Net) {
        let feeder = |ahead| match events.get(ahead) {
            Some(&RampEvent::Inject(id)) => Some(&self.feeders[id]),
            _ => None,
        };
        self.prefetch_deliveries(net, |ahead| match events.get(ahead) {
            Some(&RampEvent::Deliver(id)) => Some(id),
            _ => None,
        });
        let Some(soon) = feeder(3) else { return };
        if let Source::Queue { channel, .. } = soon.source {
            net.prefetch_oldest(channel);
        }
        if let Some(&Feeder { source: Source::Queue { channel, .. }, target, .. }) = feeder(6) {
            prefetch(net.channels.as_slice().as_ptr(), channel.index());
            prefetch(self.buffers.as_slice().as_ptr(), target.index());
        }
        feeder(9).into_iter().for_each(|feeder| prefetch(feeder, 0));
    }

    /// The same for the buffers that will be tried against their input queues, which `buffer` gives by distance.
    #[inline(always)]
    pub(super) fn prefetch_deliveries(&self, net: &Net, buffer: impl Fn(usize) -> Option<BufferId>) {
        let Some(soon) = buffer(3) else { return };
        net.prefetch_room(self.buffers[soon].queue);
        if let Some(later) = buffer(6).map(|id| &self.buffers[id]) {
            prefetch(net.channels.as_slice().as_ptr(), later.queue.index());
            prefetch(self.routers.as_slice().as_ptr(), later.router.index());
        }
        if let Some(id) = buffer(9) {
            prefetch(self.buffers.as_slice().as_ptr(), id.index());
            prefetch(self.switches.as_slice().as_ptr(), id.index());
        }
    }

    pub(super) fn unblock_feeders(&mut self, router: RouterId, net: &mut Net) {
        for id in self.routers[router].feeders() {
            if std::mem::take(&mut self.feeders[id].is_blocked) {
                net.ramps.add(0, RampEvent::Inject(id));
            }
        }
    }

    /// Queues wavelets at one of a router's host ports, in cycle `now`. Says whether there is such a port.
    pub fn feed(
        &mut self,
        router: RouterId,
        port: HostPort,
        wavelets: &[Wavelet],
        now: Tick,
        net: &mut Net,
    ) -> bool {
        let is_port = |&id: &FeederId| {
            matches!(self.feeders[id].source, Source::Host { side, .. } if side == port.side)
                && self.switches[self.feeders[id].target].color == port.color
        };
        let Some(id) = self.routers[router].feeders().find(is_port) else { return false };
        if let Source::Host { waiting, .. } = &mut self.feeders[id].source {
            if waiting.is_empty() && !wavelets.is_empty() {
                net.ramps.add(now + 1, RampEvent::Inject(id));
            }
            waiting.extend(wavelets);
        }
        true
    }
}

impl Cycle<'_> {
    /// Moves a feeder's oldest wavelet into its router, if that takes it.
    #[inline(always)]
    pub(super) fn inject(&mut self, id: FeederId) {
        let (fabric, tick) = (&mut *self.fabric, self.tick);
        let feeder = &fabric.feeders[id];
        let Some((wavelet, ready)) = feeder.oldest(self.net) else { return };
        // A burst announces only a bound on its first wavelet.
        if ready > tick {
            return self.net.ramps.add(ready, RampEvent::Inject(id));
        }
        let (target, port) = (feeder.target, feeder.port());
        if !fabric.takes(feeder, wavelet) {
            fabric.buffers[target].waiters = fabric.buffers[target].waiters.with(port);
            return fabric.feeders[id].is_blocked = true;
        }
        let must_wait = match feeder.source {
            Source::Queue { siblings, .. } => {
                siblings > 0 && fabric.yields_to_sibling(id, siblings, tick, self.net)
            }
            Source::Host { side, .. } => {
                let at = fabric.routers[feeder.router].at;
                fabric.jitter.as_ref().is_some_and(|jitter| jitter.stalls(at, side.opposite(), tick))
            }
        };
        if must_wait {
            return self.net.ramps.add(tick + 1, RampEvent::Inject(id));
        }

        let feeder = &mut fabric.feeders[id];
        feeder.free_at = tick + 1;
        let delay = match &mut feeder.source {
            Source::Queue { channel, .. } => {
                self.net.take_outputs(*channel, [tick]);
                fabric.delays.ramp_up
            }
            Source::Host { waiting, .. } => {
                waiting.pop_front();
                fabric.delays.hop
            }
        };
        match (feeder.oldest(self.net), &feeder.source) {
            (Some((_, ready)), _) => self.net.ramps.add(ready, RampEvent::Inject(id)),
            (None, Source::Queue { channel, .. }) => self.net.await_wavelets(*channel, 1),
            (None, Source::Host { .. }) => {}
        }
        self.log.work += 1;
        self.trace(|it| it.injected(id, wavelet));
        if wavelet.kind != Kind::Flip {
            return self.enter(target, wavelet, delay);
        }
        self.note_moves(1);
        self.fabric.scratch.commands.push((target, Command::Advance));
    }
}
