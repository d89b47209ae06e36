//! A band of the layout, with everything needed to run it.

use std::ops::Range;
use std::sync::Arc;

use tungsten_compile::bytecode::{Pc, Queue};
use tungsten_compile::program::ImageId;
use tungsten_ir::Table;
use tungsten_ir::fabric::{Color, Coord};
use tungsten_ir::machine::registers::Register;

use super::band::Band;
use super::channel::ChannelId;
use super::core::{Code, Core, CoreId, Cpu, Shared, Thread};
use super::exchange::Mirrors;
use super::fabric::{self, Fabric, Rewrite, Rewrites, RouterId};
use super::lanes::{LanePlan, LaneState, STEP, Scope};
use super::log::Log;
use super::mask::Mask;
use super::net::Net;
use super::prefetch::prefetch_all;
use super::residency::Residency;
use super::scheduler::{ActorId, ActorSet, Scheduler};
use super::time::{NEVER, Tick, rebase};
use super::wiring::{Stage, Topology};
use crate::state::{Buffer, EventKind};

/// With more cores than this, stepped routers and plain channels gain nothing from windows longer than an epoch.
const FEW_CORES: usize = 16;

/// The parts of one PE.
#[derive(Clone, Copy, Debug, Default)]
pub struct Tile {
    pub core: Option<CoreId>,
    /// Its router, unless every wavelet that passes it is inside a plain channel.
    pub router: Option<RouterId>,
}

/// A value for each PE of a band.
#[derive(Clone)]
pub struct Grid<T> {
    origin: Coord,
    width: u16,
    values: Vec<T>,
}

impl<T: Clone + Default> Grid<T> {
    pub fn new(columns: Range<u16>, rows: Range<u16>) -> Self {
        let values = vec![T::default(); columns.len() * rows.len()];
        Grid { origin: Coord::new(columns.start, rows.start), width: columns.len() as u16, values }
    }

    #[inline]
    pub fn index(&self, at: Coord) -> Option<usize> {
        let (x, y) = (at.x.checked_sub(self.origin.x)?, at.y.checked_sub(self.origin.y)?);
        (x < self.width).then(|| usize::from(y) * usize::from(self.width) + usize::from(x))
    }

    #[inline]
    pub fn get(&self, at: Coord) -> Option<&T> {
        self.values.get(self.index(at)?)
    }

    #[inline]
    pub fn get_mut(&mut self, at: Coord) -> Option<&mut T> {
        self.index(at).and_then(|index| self.values.get_mut(index))
    }
}

/// A part of the simulation that shares nothing with the others while it runs a round.
pub struct Partition {
    pub topology: Arc<Topology>,
    pub codes: Arc<Table<ImageId, Code>>,
    pub band: Band,
    pub tiles: Grid<Tile>,
    pub net: Net,
    pub fabric: Fabric,
    pub cores: Table<CoreId, Core>,
    pub threads: Vec<Thread>,
    pub memory: Vec<u8>,
    pub rewrites: Rewrites,
    pub mirrors: Mirrors,
    pub log: Log,
    pub lane_plan: LanePlan,
    pub lanes: LaneState,
    pub residency: Residency,
}

/// The partition that holds `at`, which is on this rank.
pub fn holder(partitions: &[Partition], at: Coord) -> usize {
    partitions.partition_point(|partition| partition.band.precedes(at))
}

impl Partition {
    #[inline(always)]
    pub fn cpu(&mut self, id: CoreId) -> Cpu<'_> {
        let Partition { topology, codes, cores, threads, memory, net, log, rewrites, .. } = self;
        let core = &mut cores[id];
        let (memory, shared) =
            (&mut memory[core.memory..], Shared { program: &topology.program, codes, net, log, rewrites });
        Cpu::new(core, threads, memory, shared)
    }

    /// Whether none of a core's threads can ever come to a transfer.
    pub fn is_silent(&self, id: CoreId) -> bool {
        self.pcs(id).all(|pc| self.codes[self.cores[id].image].is_silent[pc])
    }

    /// The instructions that a core's threads are at.
    pub(super) fn pcs(&self, id: CoreId) -> impl Iterator<Item = Pc> {
        let core = &self.cores[id];
        Mask(core.live.into()).iter().map(|number| self.threads[core.threads as usize + number].pc)
    }

    /// Roughly the nanoseconds that the last window took with its `work`, if longer windows would be faster. That is so in
    /// lanes, among self-timed buffers, and for so few cores that starting a window costs as much as running it.
    pub fn effort_ahead(&self, work: u64) -> Option<u64> {
        let runs_ahead = self.cores.len() <= FEW_CORES || self.fabric.is_self_timed();
        let effort =
            self.lanes.groups.as_ref().map(|lanes| lanes.spent()).or(runs_ahead.then_some(STEP * work));
        effort.filter(|_| !self.log.is_traced() && !self.fabric.has_banks())
    }

    #[inline]
    pub fn core_at(&self, at: Coord) -> Option<CoreId> {
        self.tiles.get(at)?.core
    }

    #[inline]
    pub fn router_at(&self, at: Coord) -> Option<RouterId> {
        self.tiles.get(at)?.router
    }

    /// Every input queue here, with the channel that ends at it.
    pub fn inputs(&self) -> impl Iterator<Item = (Stage, ChannelId)> {
        self.cores.values().flat_map(|core| {
            let inputs = self.codes[core.image].inputs.iter();
            inputs.map(|&queue| (Stage { at: core.at, buffer: Buffer::Input(queue) }, core.input(queue)))
        })
    }

    /// Where all of a core's slots are in `memory`.
    #[inline]
    pub fn slots(&self, core: &Core) -> Range<usize> {
        core.memory..core.memory + 2 * self.topology.program.images[core.image].memory.len()
    }

    /// Writes a register from outside, between windows, to hold from `tick`.
    pub fn set_register(&mut self, at: Coord, address: u16, value: u16, tick: Tick) {
        let program = &self.topology.program;
        let (Some(core), Some(register)) = (self.core_at(at), Register::at(program.machine.arch, address))
        else {
            return;
        };
        let (core, is_route) = (&mut self.cores[core], register.is_routing());
        if is_route && !program.images[core.image].reconfigures {
            return;
        }
        core.set_register(register, address, value, self.log.cycle(tick));
        if is_route {
            self.rewrite(Rewrite { at, register, value, rebinding: None });
        }
    }

    /// Carries out a write between two cycles of the routers.
    fn rewrite(&mut self, Rewrite { at, register, value, rebinding }: Rewrite) {
        let Some(&Tile { core: Some(core), router: Some(router) }) = self.tiles.get(at) else { return };
        let (core, net) = (&mut self.cores[core], &mut self.net);
        if let Some((pc, moved)) = rebinding {
            // The core may have run on since, but the router's end of the queue is as it was at the write.
            let (queue, held) = match register {
                Register::InputQueue(queue) => (
                    Buffer::Input(Queue(queue)),
                    net.channels[core.input(Queue(queue))].pushed.saturating_sub(moved),
                ),
                Register::OutputQueue(queue) => (
                    Buffer::Output(Queue(queue)),
                    moved.saturating_sub(net.channels[core.output(Queue(queue))].taken),
                ),
                _ => return,
            };
            if held > 0 {
                let color = fabric::queue_color(register, value);
                self.log.record_once(net.scheduler.gvt, at, pc, EventKind::Rebound { queue, held, color });
            }
        }
        match register {
            _ if let Some(color) = register.color() => {
                self.fabric.reroute(router, color, register, value, net)
            }
            Register::OutputQueue(queue) => {
                let color = fabric::queue_color(register, value);
                self.fabric.rebind_output(router, Queue(queue), color, &self.topology, net);
            }
            Register::InputQueue(queue) => {
                let inputs = &self.topology.program.images[core.image].inputs;
                let rebound = &mut core.registers.get_or_insert_default().input_colors;
                let color = fabric::queue_color(register, value);
                let painted = || inputs.iter().find(|input| input.queue.0 == queue).map(|input| input.color);
                let changed = rebound[usize::from(queue)]
                    .replace(color)
                    .or_else(painted)
                    .into_iter()
                    .chain([color])
                    .collect();
                let mut queues = [ChannelId::unbound(); 32];
                for input in inputs.iter().rev() {
                    let color = rebound[usize::from(input.queue.0)].unwrap_or(input.color);
                    queues[usize::from(color.0)] = core.inputs[usize::from(input.queue.0)];
                }
                self.fabric.rebind_inputs(router, changed, |color: Color| queues[usize::from(color.0)]);
            }
            _ => {}
        }
    }

    /// The earliest tick in which anything here is due, and whether any core may be able to go on sooner.
    #[inline]
    pub fn outlook(&self) -> (Tick, bool) {
        let (due, is_dirty) = self.net.scheduler.outlook();
        let routers = self.fabric.outlook(&self.net, self.net.scheduler.limit);
        let (lanes, has_news) = self.lanes.groups.as_ref().map_or((NEVER, false), |groups| groups.outlook());
        (due.min(self.rewrites.due()).min(routers).min(lanes), is_dirty | has_news)
    }

    /// Runs the routers for the cycle `gvt`, unless they have run it or it is past the window.
    #[inline]
    fn step_routers(&mut self, gvt: Tick) {
        self.net.scheduler.advance(gvt);
        if gvt < self.net.scheduler.limit {
            self.fabric.step(gvt, &mut self.net, &mut self.log);
        }
    }

    /// Lets everything go as far as it can, given that nothing anywhere is left to do before `gvt`.
    pub fn advance(&mut self, gvt: Tick, scope: Scope) {
        self.step_routers(gvt);
        self.fetch_for_round();
        self.round();
        if self.lanes.groups.is_some() {
            self.run_lanes(scope);
            if self.fabric.settle(&mut self.net, &mut self.log) {
                self.lanes.groups.iter_mut().for_each(|lanes| lanes.hear(gvt + 1));
            }
        }
    }

    /// Carries out the writes made in the cycle that the routers have just run, once the wavelets from other
    /// partitions are in.
    #[inline]
    pub fn apply_rewrites(&mut self) {
        let rewrites = self.rewrites.take(self.net.scheduler.gvt);
        for (index, &rewrite) in rewrites.iter().enumerate() {
            self.prefetch_rewrites(&rewrites[index..]);
            self.rewrites.latest_cycle = self.log.cycle(self.net.scheduler.gvt);
            self.rewrite(rewrite);
        }
    }

    /// Starts to fetch what some later `rewrites` will touch. Each cache miss leads to the next, and so is a stage.
    #[inline(always)]
    fn prefetch_rewrites(&self, rewrites: &[Rewrite]) {
        let target = |ahead: usize| {
            let rewrite = rewrites.get(ahead)?;
            let tile = self.tiles.get(rewrite.at)?;
            Some((rewrite, &self.cores[tile.core?], tile.router?))
        };
        if let Some((_, core, router)) = target(8) {
            prefetch_all(std::slice::from_ref(core));
            self.fabric.prefetch_router(router);
        }
        if let Some((&Rewrite { register, value, .. }, core, router)) = target(4) {
            let color = register.color().unwrap_or_else(|| fabric::queue_color(register, value));
            self.fabric.buffer(router, color).into_iter().for_each(|id| self.fabric.prefetch_route(id));
            core.registers.iter().for_each(|registers| prefetch_all(std::slice::from_ref(&**registers)));
        }
    }

    /// Runs everything for the one cycle `tick`; or, if `limit` is that tick too, only asks when each core is
    /// due. Returns the earliest tick in which anything is.
    pub fn step(&mut self, tick: Tick, limit: Tick) -> Tick {
        self.net.scheduler.open(limit);
        self.step_routers(tick);
        self.cores.ids().for_each(|core| self.perform(core.actor()));
        self.apply_rewrites();
        let routers =
            if tick < limit { self.fabric.due(&self.net) } else { self.fabric.outlook(&self.net, limit) };
        self.net.scheduler.earliest().min(routers)
    }

    /// Sets the routers to go on from `now`, and moves the origin of time `by` cycles on.
    pub fn shift(&mut self, now: Tick, by: Tick) {
        self.fabric.shift(now, by);
        self.net.ramps.shift(now, by);
        if by == 0 {
            return;
        }
        self.net.rebase(by);
        let units = self.cores.values_mut().flat_map(|core| [&mut core.unit, &mut core.other_unit]);
        let cores = units.flat_map(|unit| [&mut unit.clock, &mut unit.turn_end]);
        let threads = self.threads.iter_mut().map(|thread| &mut thread.since);
        cores.chain(threads).chain([&mut self.log.latest]).for_each(|tick| rebase(tick, by));
        self.log.origin += u64::from(by);
    }
}

impl ActorSet for Partition {
    #[inline(always)]
    fn scheduler(&mut self) -> &mut Scheduler {
        &mut self.net.scheduler
    }

    #[inline(always)]
    fn prepare(&self, actors: impl Iterator<Item = ActorId> + Clone) {
        actors.for_each(|actor| prefetch_all(std::slice::from_ref(&self.cores[CoreId::of(actor)])));
    }

    #[inline(never)]
    fn perform(&mut self, actor: ActorId) {
        self.log.work += 1;
        self.residency.count_run(CoreId::of(actor));
        let pause = self.cpu(CoreId::of(actor)).run();
        self.net.scheduler.pause(actor, pause);
        self.fabric.settle(&mut self.net, &mut self.log);
    }
}
