//! The state of the routers between cycles.

use tungsten_ir::Id;
use tungsten_ir::fabric::{Color, Port, Ports, Position, Route};

use super::buffer::{Entrance, Location, Mode};
use super::feeder::Source;
use super::{BufferId, Fabric, Mover, RampEvent, RouterId};
use crate::engine::net::Net;
use crate::engine::time::Readiness;
use crate::state::{Backlog, Buffer, SwitchState};
use crate::wavelet::Header;

impl Fabric {
    /// Whether any router carries addressed messages. No others can fault.
    pub fn has_banks(&self) -> bool {
        self.has_banks
    }

    /// Whether a buffer's oldest wavelet will move or fault without help from any other.
    pub(super) fn can_move(&self, id: BufferId, net: &Net) -> bool {
        let buffer = &self.buffers[id];
        if buffer.len == 0 || buffer.mode == Mode::Stopped {
            return false;
        }
        let router = &self.routers[buffer.router];
        let is_open = |port: Port| match self.arbiters[buffer.router].0.get(port as usize) {
            Some(arbiter) => {
                let entrance = Entrance::new(port.opposite(), buffer.color);
                !arbiter.locks_out(buffer)
                    && self.buffers[buffer.next[port as usize]].admits(entrance, self.depth)
            }
            None => {
                !router.ramp.locks_out(buffer)
                    && matches!(net.room_for(buffer.queue, buffer.peek(0)), Readiness::At(_))
            }
        };
        let ports = buffer.unserved(buffer.route(|| router.at));
        ports.is_empty() || ports.iter().any(is_open) || buffer.header().is_some_and(Header::is_long)
    }

    /// Whether any of the pending events and requests will move a wavelet.
    #[cold]
    pub(super) fn will_move(&self, net: &Net) -> bool {
        let any_moves =
            |router: RouterId| self.routers[router].buffers().any(|(_, id)| self.can_move(id, net));
        let moves = |event| match event {
            RampEvent::Deliver(id) | RampEvent::Resume(Mover::Buffer(id)) => {
                any_moves(self.buffers[id].router)
            }
            RampEvent::Renew(router, _) => any_moves(router),
            RampEvent::Inject(id) | RampEvent::Resume(Mover::Feeder(id)) => {
                let feeder = &self.feeders[id];
                feeder.oldest(net).is_some_and(|(wavelet, _)| self.takes(feeder, wavelet))
            }
        };
        self.arrivals.events().any(|id| self.can_move(id, net))
            || self
                .requested
                .iter()
                .map(|link| link.router)
                .chain(self.requested_ramps.iter().copied())
                .any(any_moves)
            || net.ramps.events().any(moves)
    }

    /// Adds the routers' buffers and the feeders that are not empty.
    pub fn backlogs(&self, net: &Net, backlogs: &mut Vec<Backlog>) {
        for (id, buffer) in self.buffers.iter() {
            if buffer.len > 0 && buffer.location != Location::Ghost {
                let at = self.routers[buffer.router].at;
                backlogs.push(Backlog {
                    at,
                    buffer: Buffer::Router(self.switches[id].color),
                    wavelets: (0..buffer.len).map(|before| buffer.peek(before)).collect(),
                    pending: buffer.unserved(buffer.route(|| at)),
                });
            }
        }
        for feeder in self.feeders.values().filter(|feeder| feeder.oldest(net).is_some()) {
            let (buffer, wavelets) = match &feeder.source {
                Source::Queue { number, channel, .. } => {
                    (Buffer::Output(*number), net.wavelets(*channel).collect())
                }
                Source::Host { side, waiting } => (
                    Buffer::Host(*side, self.switches[feeder.target].color),
                    waiting.iter().copied().collect(),
                ),
            };
            backlogs.push(Backlog {
                at: self.routers[feeder.router].at,
                buffer,
                wavelets,
                pending: Ports::NONE,
            });
        }
    }

    /// A color's switch, if it has a buffer here that is neither a bank's nor blank. `painted` is its route at
    /// load.
    pub fn switch(&self, router: RouterId, color: Color, painted: Option<&Route>) -> Option<SwitchState> {
        let switch = &self.switches.as_slice()[self.routers[router].buffer(color)?.index()];
        let positions = switch.positions[..switch.count().into()].to_vec();
        let torn_down = switch.input.torn_down || switch.output.torn_down;
        let is_blank = painted.is_none() && !torn_down && positions == [Position::default()];
        let route = Route {
            positions,
            start: painted.map_or(0, |route| route.start),
            pop: switch.pop,
            ring: switch.ring,
        };
        let state =
            SwitchState { route, input: switch.input.position, output: switch.output.position, torn_down };
        (!is_blank && !switch.is_addressed).then_some(state)
    }
}
