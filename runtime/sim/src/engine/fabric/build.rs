//! Builds the stepped routers of one partition.

use tungsten_compile::bytecode::Queue;
use tungsten_ir::fabric::{Color, Colors, Coord, Port, Route};
use tungsten_ir::{Id, Table};

use super::buffer::{Entrance, Location, Mode, PLACES, RouterBuffer};
use super::express::Expresses;
use super::feeder::{Feeder, Source};
use super::switch::Switch;
use super::{Arbiters, BufferId, Fabric, FeederId, Router, RouterId, Stamps};
use crate::engine::band::Band;
use crate::engine::channel::ChannelId;
use crate::engine::core::TeardownsId;
use crate::engine::net::Net;
use crate::engine::scheduler::ActorId;
use crate::engine::wiring::{Stage, Target, Topology, ports_at};
use crate::jitter::Jitter;
use crate::options::FastPath;
use crate::state::Buffer;

/// Adds routers one by one, and then connects them.
pub struct FabricBuilder<'a> {
    topology: &'a Topology,
    band: Band,
    fabric: Fabric,
}

impl<'a> FabricBuilder<'a> {
    pub fn new(topology: &'a Topology, band: Band, jitter: Option<Jitter>) -> Self {
        let machine = topology.program.machine;
        let delays = machine.delays;
        assert!(usize::from(machine.router_buffer) <= PLACES && delays.hop.max(delays.ramp_up) <= 3);
        let fabric = Fabric {
            routers: Table::default(),
            arbiters: Table::default(),
            buffers: Table::default(),
            switches: Table::default(),
            stamps: Table::default(),
            feeders: Table::default(),
            border: Default::default(),
            expresses: Default::default(),
            arrivals: Default::default(),
            requested: Vec::new(),
            requested_ramps: Vec::new(),
            scratch: Default::default(),
            batches: Default::default(),
            has_banks: false,
            depth: topology.router_depth(),
            delays,
            jitter,
        };
        let mut builder = FabricBuilder { topology, band, fabric };
        for location in [Location::Interior, Location::Host] {
            let buffer = RouterBuffer::new(RouterId::new(Router::NONE), 0, Color(0), location);
            builder.push_buffer(buffer, Switch::new(Color(0), &Route::default()));
        }
        builder
    }

    fn push_buffer(&mut self, buffer: RouterBuffer, switch: Switch) -> BufferId {
        self.fabric.switches.push(switch);
        self.fabric.buffers.push(buffer)
    }

    /// Adds the buffer of `color` at `at`, as it is at load.
    fn add_buffer(
        &mut self,
        at: Coord,
        color: Color,
        router: RouterId,
        place: u8,
        location: Location,
    ) -> BufferId {
        let mut buffer = RouterBuffer::new(router, place, color, location);
        let painted = self.topology.program.class(at).and_then(|class| class.route(color));
        let mut switch = Switch::new(color, painted.map_or(&Route::default(), |painted| &painted.route));
        switch.apply(&mut buffer);
        if let Some(bank) = self.topology.plan(at).and_then(|plan| plan.bank(color)) {
            let from = Port::ALL.into_iter().find(|&port| bank.color(port) == color);
            buffer.set_mode(Mode::Addressed);
            self.fabric.has_banks = true;
            (switch.is_addressed, buffer.color) = (true, bank.color(Port::Core));
            buffer.entrance = from.map_or(Entrance::CLOSED, |port| Entrance::new(port, buffer.color));
        }
        self.push_buffer(buffer, switch)
    }

    /// Adds a router with buffers for `colors`. `input` gives the channel of each of its core's input queues.
    pub fn add_router(
        &mut self,
        at: Coord,
        colors: Colors,
        teardowns: Option<TeardownsId>,
        input: impl Fn(Queue) -> ChannelId,
    ) -> RouterId {
        let router = self.fabric.routers.push(Router {
            at,
            colors,
            first: self.fabric.buffers.next_id(),
            neighbours: [RouterId::new(Router::NONE); 4],
            first_feeder: self.fabric.feeders.next_id(),
            feeders: 0,
            ramp: Default::default(),
            teardowns,
        });
        self.fabric.arbiters.push(Arbiters::default());
        let is_foreign = |next: Coord| !self.band.contains(next) && self.topology.plan(next).is_some();
        let is_at_border = Port::LINKS.into_iter().filter_map(|port| at.step(port)).any(is_foreign);
        self.fabric.border.is_watched |= is_at_border;
        for (place, color) in (0..).zip(colors.iter()) {
            let id = self.add_buffer(
                at,
                color,
                router,
                place,
                if is_at_border { Location::Border } else { Location::Interior },
            );
            if let Target::Stage(Stage { buffer: Buffer::Input(queue), .. }) =
                self.topology.target(Stage { at, buffer: Buffer::Router(color) }, Port::Core)
            {
                self.fabric.buffers[id].queue = input(queue);
            }
        }
        router
    }

    fn add_feeder(&mut self, router: RouterId, source: Source, color: Color, target: BufferId) -> FeederId {
        self.fabric.routers[router].feeders += 1;
        self.fabric.feeders.push(Feeder { source, router, color, target, is_blocked: false, free_at: 0 })
    }

    /// Adds an output queue to the last router. They must come in order of their numbers.
    pub fn add_output(
        &mut self,
        router: RouterId,
        number: Queue,
        color: Color,
        channel: ChannelId,
    ) -> FeederId {
        let Router { at, feeders, .. } = self.fabric.routers[router];
        let may_share_colors = self.topology.plan(at).is_some_and(|plan| plan.volatile);
        let source = Source::Queue { number, channel, siblings: if may_share_colors { feeders } else { 0 } };
        self.add_feeder(router, source, color, self.fabric.ramp_target(self.topology, router, color))
    }

    /// Adds the last router's host ports.
    pub fn add_host_ports(&mut self, router: RouterId) {
        let at = self.fabric.routers[router].at;
        for port in ports_at(&self.topology.program, at, true) {
            let Some(target) = self.fabric.routers[router].buffer(port.color) else { continue };
            let own = Target::Stage(Stage { at, buffer: Buffer::Router(port.color) });
            let swaps = self.topology.entering(at, port.side, port.color) != own;
            let source = Source::Host { side: port.side, waiting: Default::default() };
            self.add_feeder(router, source, if swaps { port.color.partner() } else { port.color }, target);
        }
    }

    /// Connects the links. `router_at` finds the routers of this partition.
    pub fn finish(mut self, router_at: impl Fn(Coord) -> Option<RouterId>, net: &mut Net) -> Fabric {
        for router in self.fabric.routers.ids() {
            let at = self.fabric.routers[router].at;
            let neighbours = Port::LINKS.map(|port| router_at(at.step(port)?));
            self.fabric.routers[router].neighbours =
                neighbours.map(|id| id.unwrap_or(RouterId::new(Router::NONE)));
            let Some(plan) = self.topology.plan(at) else { continue };
            for (color, id) in self.fabric.routers[router].buffers() {
                for port in plan.outputs(color).links() {
                    let next = match self.topology.target(Stage { at, buffer: Buffer::Router(color) }, port) {
                        Target::Host => Some(BufferId::new(RouterBuffer::HOST)),
                        Target::Stage(Stage { at, buffer: Buffer::Router(color) }) => {
                            match neighbours[port as usize] {
                                Some(neighbour) => self.fabric.routers[neighbour].buffer(color),
                                None => (!self.band.contains(at)).then(|| self.ghost(at, color, router)),
                            }
                        }
                        Target::Stage(_) | Target::Nowhere => None,
                    };
                    if let Some(next) = next {
                        self.fabric.buffers[id].next[port as usize] = next;
                    }
                }
            }
        }
        self.choose_self_timed(net);
        self.fabric.expresses = Expresses::new(&self.fabric, self.topology);
        self.fabric
    }

    /// The buffers of a router that could be self-timed: its routes stand, and they neither meet the host nor have rivals.
    /// Colors that lead to the same buffer are no rivals, since that admits one at a time.
    fn unrivalled(&self, router: &Router) -> impl Iterator<Item = BufferId> {
        let (Fabric { buffers, switches, feeders, .. }, is_traced) = (&self.fabric, self.topology.is_traced);
        let targets = |port: usize| {
            let targets = router.buffers().map(move |(_, id)| buffers[id].next[port].index());
            targets.filter(|&target| target != RouterBuffer::NOWHERE)
        };
        let is_contested: [bool; 4] = std::array::from_fn(|port| {
            targets(port).min() != targets(port).max() || targets(port).any(|it| it == RouterBuffer::HOST)
        });
        let is_steady = self.topology.plan(router.at).is_some_and(|plan| !plan.volatile);
        router.buffers().map(|(_, id)| id).filter(move |&id| {
            let RouterBuffer { next, location, mode, outputs, .. } = buffers[id];
            let has_rival =
                (0..4).any(|port| is_contested[port] && next[port].index() != RouterBuffer::NOWHERE);
            let mut own =
                router.feeders().map(|feeder| &feeders[feeder]).filter(|feeder| feeder.target == id);
            let is_host_fed = own.any(|feeder| matches!(feeder.source, Source::Host { .. }));
            // A tracer must hear of a buffer in order of time, which its several outputs or sides would not keep.
            let has_one_way = switches[id].count() == 1 && outputs.bits().count_ones() <= 1;
            let is_free = is_steady && !has_rival && !is_host_fed && (has_one_way || !is_traced);
            is_free && (location, mode) == (Location::Interior, Mode::Painted)
        })
    }

    /// Makes those buffers self-timed, if they are the majority of the painted ones. Each change between the two ways
    /// costs a wavelet more than a stepped hop does.
    fn choose_self_timed(&mut self, net: &mut Net) {
        let chosen: Vec<_> =
            self.fabric.routers.values().flat_map(|router| self.unrivalled(router)).collect();
        let Fabric { buffers, stamps, feeders, depth, .. } = &mut self.fabric;
        let painted = buffers.values().filter(|buffer| buffer.mode == Mode::Painted).count();
        let is_wanted = match self.topology.self_timing {
            FastPath::Auto => 2 * chosen.len() >= painted,
            FastPath::Always(_) => true,
            FastPath::Never => false,
        };
        if chosen.is_empty() || !is_wanted || usize::from(*depth) != PLACES {
            return;
        }
        *stamps = vec![Stamps::default(); buffers.len()].into();
        for id in chosen {
            buffers[id].location = Location::SelfTimed;
            if buffers[id].queue != ChannelId::unbound() && !net.channels[buffers[id].queue].is_plain() {
                net.channels[buffers[id].queue].producer = ActorId::SELF_TIMED;
            }
        }
        for feeder in feeders.values().filter(|feeder| buffers[feeder.target].location == Location::SelfTimed)
        {
            if let Source::Queue { channel, .. } = feeder.source {
                net.channels[channel].consumer = ActorId::SELF_TIMED;
            }
        }
    }

    fn ghost(&mut self, at: Coord, color: Color, sender: RouterId) -> BufferId {
        self.fabric.border.ghosts.get(&(at, color)).copied().unwrap_or_else(|| {
            let id = self.add_buffer(at, color, sender, 0, Location::Ghost);
            self.fabric.border.ghosts.insert((at, color), id);
            id
        })
    }
}

impl Fabric {
    /// The buffer that takes what a router's core sends on `color`.
    pub(super) fn ramp_target(&self, topology: &Topology, router: RouterId, color: Color) -> BufferId {
        let router = &self.routers[router];
        let target = match topology.entering(router.at, Port::Core, color) {
            Target::Stage(Stage { buffer: Buffer::Router(entered), .. }) => router.buffer(entered),
            _ => None,
        };
        target.unwrap_or(BufferId::new(RouterBuffer::NOWHERE))
    }
}
