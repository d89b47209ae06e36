//! Moves the state between the general engine and the two models, at the start of a cycle.

use tungsten_compile::bytecode::ThreadId;
use tungsten_ir::Table;
use tungsten_ir::fabric::Port;

use super::forest::{Forest, Routes};
use super::functional::{Cursors, Functional, Member};
use super::models::{Model, Models, Part};
use super::node::{Node, Place};
use super::rings::{Cursor, RingId, Rings};
use super::timing::{Duty, Timing};
use super::trees::{Mirror, NodeId, Trees};
use super::wires::PeId;
use crate::engine::core::{CoreId, SHORT, Wait};
use crate::engine::mask::Mask;
use crate::engine::partition::Partition;
use crate::engine::planes::Occupancy;
use crate::engine::time::{NEVER, Readiness, Tick};
use crate::wavelet::Wavelet;
use crate::workers::Pool;

/// What becomes of a core.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Role {
    /// It runs ahead, from this tick.
    Untimed(Tick),
    /// It can never transfer again, and stays with the scheduler.
    Silent,
    /// It waits for something that nothing in the models may bring. So does a PE without a core.
    Asleep,
}

impl Partition {
    /// A core's role from `start` on, if it can have one.
    fn role(&self, id: CoreId, start: Tick, limit: Tick) -> Option<Role> {
        let (core, code) = (&self.cores[id], &self.codes[self.cores[id].image]);
        if self.is_silent(id) {
            return Some(Role::Silent);
        }
        let threads = &self.threads[core.threads as usize..];
        let is_dormant = |number: usize| {
            core.pipeline_held
                && matches!(threads[number].wait, Wait::Message(_) | Wait::Teardown | Wait::Pipeline)
        };
        let inputs = code.inputs.iter().map(|&queue| core.input(queue));
        let mut channels = inputs.chain(code.outputs.iter().map(|&queue| core.output(queue)));
        let is_simple = core.unit.contending & 1 != 0
            && Mask((core.live & !1).into()).iter().all(is_dormant)
            && channels.all(|id| !self.net.channels[id].is_plain());
        let clock = match threads[0].wait {
            Wait::Input { queue, halves, late, .. } => match self.net.readable(core.input(queue), halves) {
                Readiness::At(tick) if tick < start => {
                    Some(tick + Tick::from(late)).filter(|&tick| tick < limit)
                }
                _ => Some(start),
            },
            Wait::Nothing | Wait::Output { .. } => Some(core.unit.clock),
            _ => None,
        };
        match clock {
            Some(clock) if is_simple => Some(Role::Untimed(clock.max(start))),
            _ => (self.net.scheduler.due(id.actor()) == NEVER).then_some(Role::Asleep),
        }
    }
}

/// Whether every core could have a role. Something must also have happened in the last cycle, or else the cycle in which
/// the program came to rest would be lost.
pub fn cores_allow(partitions: &[Partition], start: Tick, limit: Tick) -> bool {
    let allows = |partition: &Partition| {
        partition.lanes.groups.is_none()
            && partition.rewrites.due() == NEVER
            && partition.cores.ids().all(|id| partition.role(id, start, limit).is_some())
    };
    start > 0
        && partitions.iter().any(|partition| partition.log.latest >= start)
        && partitions.iter().all(allows)
}

/// For each node, the number of its oldest wavelet. `len` counts a node's wavelets, `has_served` says whether its oldest has
/// left by a port, and `end` gives the number after a root's newest.
fn oldest_numbers(
    nodes: &[Node],
    len: impl Fn(&Node) -> u32,
    has_served: impl Fn(&Node, Port) -> bool,
    end: impl Fn(&Node) -> u32,
) -> Vec<u32> {
    let mut oldest: Vec<u32> = Vec::with_capacity(nodes.len());
    for node in nodes {
        let end = node.parent.map_or_else(
            || end(node),
            |(parent, port)| {
                oldest[parent as usize].wrapping_add(has_served(&nodes[parent as usize], port).into())
            },
        );
        oldest.push(end.wrapping_sub(len(node)));
    }
    oldest
}

/// Takes the state at the start of `start`, if the models can hold it. Otherwise nothing changes. The lead is shortened until the rings fit.
pub fn decouple(pool: &Pool, partitions: &mut [Partition], start: Tick, lead: Tick) -> Option<Models> {
    let roles = |partition: &Partition| {
        let mut roles: Table<PeId, Role> = vec![Role::Asleep; partition.band.area()].into();
        for (id, core) in partition.cores.iter() {
            roles[partition.pe_at(core.at)] = partition.role(id, start, NEVER)?;
        }
        Some(roles)
    };
    let roles: Vec<_> =
        pool.map(partitions.len(), |number| roles(&partitions[number])).into_iter().collect::<Option<_>>()?;
    let trees = Trees::new(pool, Routes { partitions, roles: &roles })?;
    let mut leads =
        std::iter::successors(Some(lead), |lead| Some(lead * 2 / 5).filter(|&lead| lead >= SHORT));
    let lead = leads.find(|&lead| trees.forests.iter().all(|forest| Rings::fit(&forest.rings, lead)))?;
    let values = pool.map(partitions.len(), |number| take_wavelets(partitions, &trees, number, lead));
    let (mut rings, (oldest, held)): (Vec<_>, (Vec<_>, Vec<_>)) =
        values.into_iter().collect::<Option<_>>()?;
    for &Mirror { source: (from, ring), copy: (to, copy) } in &trees.mirrors {
        rings[to].rings[copy].end = rings[from].rings[ring].end.wrapping_sub(held[from][ring]);
    }
    let buffers = |number| take_buffers(&partitions[number], number, &trees, &oldest, start);
    let taken: Vec<_> = pool.map(partitions.len(), buffers).into_iter().collect::<Option<_>>()?;
    let model = |((timing, cursors), (rings, partition)): ((_, Table<PeId, _>), (_, &Partition))| {
        let mut members: Table<PeId, _> = cursors.ids().map(|_| None).collect();
        for (id, core) in partition.cores.iter() {
            members[partition.pe_at(core.at)] = Some(Member::new(id, cursors[partition.pe_at(core.at)]));
        }
        Model { functional: Functional::new(members, rings, lead, partition.band.columns.len()), timing }
    };
    let mut models: Vec<_> = taken.into_iter().zip(rings.into_iter().zip(&*partitions)).map(model).collect();
    pool.each(&mut Part::all(partitions, &mut models), |part| part.take_cores(&roles[part.number], start));
    Some(Models::new(models, partitions, trees, start))
}

/// The number of each node's oldest wavelet, and how many wavelets each ring holds.
type Counts = (Vec<u32>, Table<RingId, u32>);

/// Rings for `lead` with the wavelets of a forest. Fails if two branches of a tree disagree, as they can just after a route has changed.
fn take_wavelets(
    partitions: &[Partition],
    trees: &Trees,
    forest: usize,
    lead: Tick,
) -> Option<(Rings, Counts)> {
    let Forest { nodes, rings: demands, .. } = &trees.forests[forest];
    let (mut rings, partition) =
        (Rings::new(demands, lead), |node: &Node| &partitions[node.partition as usize]);
    let len = |node: &Node| match node.place {
        Place::Router(id) => partition(node).fabric.contents(id).count() as u32,
        Place::Input(id) | Place::Output(id) => partition(node).net.channels[id].len(),
    };
    let has_served = |node: &Node, port| node.has_served(partition(node), port);
    let oldest = oldest_numbers(nodes, len, has_served, |node| rings.rings[node.source].end);
    let (mut held, mut contents): (Table<_, u32>, _) = (vec![0; demands.len()].into(), Vec::new());
    for (index, (node, oldest)) in (0..).zip(nodes.iter().zip(&oldest)) {
        trees.prefetch(partition(node), NodeId { forest: forest as u32, index });
        node.contents(partition(node), &mut contents);
        let (end, held) = (rings.rings[node.source].end, &mut held[node.source]);
        for (index, &(wavelet, _)) in contents.iter().enumerate().rev() {
            let n = oldest.wrapping_add(index as u32);
            if end.wrapping_sub(n) > *held {
                rings.set(node.source, n, wavelet);
                *held += 1;
            }
            (rings.get(node.source, n) == wavelet).then_some(())?;
        }
    }
    Some((rings, (oldest, held)))
}

/// The timing model of a partition with its buffers and edges, and where each core's queues stand in their rings.
fn take_buffers(
    partition: &Partition,
    number: usize,
    trees: &Trees,
    oldest: &[Vec<u32>],
    start: Tick,
) -> Option<(Timing, Table<PeId, Cursors>)> {
    let Partition { topology, band, net, fabric, .. } = partition;
    let (mut timing, delays) = (Timing::new(topology, band, &trees.shapes)?, topology.program.machine.delays);
    let mut cursors: Table<PeId, Cursors> = vec![Cursors::default(); band.area()].into();
    let mut contents = Vec::new();
    for (id, node) in trees.nodes(number) {
        trees.prefetch(partition, id);
        let oldest = oldest[id.forest as usize][id.index as usize];
        node.contents(partition, &mut contents);
        let occupancy = Occupancy::of(contents.iter().map(|&(_, tick)| tick), start);
        let delay = match (node.place, node.parent) {
            (Place::Input(id) | Place::Output(id), _) => net.channels[id].latency,
            (Place::Router(_), None | Some((_, Port::Core))) => delays.ramp_up.into(),
            (Place::Router(_), Some((_, port))) => {
                timing.add_inflow(node.pe, node.fifo, port);
                delays.hop.into()
            }
        };
        timing.fill(node.pe, node.fifo, occupancy, delay);
        let (Cursors { inputs, outputs }, cursor) =
            (&mut cursors[node.pe], |next| Cursor { ring: node.ring, next, fifo: node.fifo });
        match trees.shapes.get(node.fifo).duty {
            Duty::Input(queue) => inputs[usize::from(queue.0)] = cursor(oldest),
            Duty::Output(queue) => outputs[usize::from(queue.0)] = cursor(oldest.wrapping_add(occupancy.len)),
            Duty::Router { .. } => {}
        }
    }
    trees.edges(number, |from, edge| {
        let turn = match from.place {
            Place::Router(id) if edge.port != Port::Core => Some(fabric.turn(id, edge.port, start)),
            _ => None,
        };
        timing.add_edge(from.pe, edge, from.has_served(partition, edge.port), turn);
    });
    timing.connect();
    Some((timing, cursors))
}

impl Part<'_> {
    /// Takes the cores that run ahead from the scheduler.
    fn take_cores(&mut self, roles: &Table<PeId, Role>, start: Tick) {
        let Part { partition, model: Model { functional, timing }, .. } = self;
        for id in partition.cores.ids() {
            let pe = partition.pe_at(partition.cores[id].at);
            let Role::Untimed(clock) = roles[pe] else { continue };
            partition.net.scheduler.suspend(id.actor());
            let cpu = partition.cpu(id);
            let is_starved = clock == start
                && matches!(cpu.threads[0].wait, Wait::Input { queue, halves, .. }
                    if !cpu.net.readable(cpu.core.input(queue), halves).is_by(start - 1));
            timing.admit(pe, is_starved);
            (cpu.core.unit.clock, cpu.core.unit.holder, cpu.threads[0].wait) =
                (clock, ThreadId(0), Wait::Nothing);
            functional.start(partition, pe, start);
        }
    }

    /// Rolls the cores back to the start of `tick`, and empties the routers' buffers but for what they have served.
    fn stop(&mut self, trees: &Trees, tick: Tick) {
        let Part { number, partition, model: Model { functional, timing } } = self;
        functional.members.ids().for_each(|pe| functional.stop(partition, timing, pe, tick));
        for (_, node) in trees.nodes(*number) {
            if let Place::Router(id) = node.place {
                partition.fabric.clear(id);
            }
        }
        trees.edges(*number, |node, edge| {
            if let Place::Router(id) = node.place {
                let (has_served, turn) = timing.outlet(node.pe, edge);
                partition.fabric.restore_outlet(id, edge.port, has_served, turn, tick);
            }
        });
    }
}

/// Gives the general engine the state at the start of `tick`.
pub fn couple(
    pool: &Pool,
    Models { mut models, trees, .. }: Models,
    partitions: &mut [Partition],
    tick: Tick,
) {
    pool.each(&mut Part::all(partitions, &mut models), |part| part.stop(&trees, tick));
    let model = |node: &Node| &models[node.partition as usize];
    let len = |node: &Node| model(node).timing.occupancy(node.pe, node.fifo).len;
    let has_served = |node: &Node, port| node.has_served(&partitions[node.partition as usize], port);
    let end = |node: &Node| match (trees.shapes.get(node.fifo).duty, &model(node).functional.members[node.pe])
    {
        (Duty::Output(queue), Some(member)) => member.cursors.outputs[usize::from(queue.0)].next,
        _ => model(node).functional.rings.rings[node.ring].end,
    };
    let oldest = pool
        .map(partitions.len(), |forest| oldest_numbers(&trees.forests[forest].nodes, len, has_served, end));
    let mut numbered: Vec<_> = partitions.iter_mut().enumerate().collect();
    pool.each(&mut numbered, |(number, partition)| {
        let mut contents: Vec<(Wavelet, Tick)> = Vec::new();
        for (id, node) in trees.nodes(*number) {
            trees.prefetch(partition, id);
            let (occupancy, forest) = (model(node).timing.occupancy(node.pe, node.fifo), id.forest as usize);
            let (rings, oldest) = (&models[forest].functional.rings, oldest[forest][id.index as usize]);
            let wavelet = |before: u32| rings.get(node.source, oldest.wrapping_add(before));
            contents.clear();
            contents.extend((0..occupancy.len).map(wavelet).zip(occupancy.ready_ticks(tick)));
            partition.refill(node, &mut contents, &model(node).functional, tick);
        }
        partition.fabric.resume(tick, &mut partition.net);
        // A register write in `tick` is carried out once GVT has got there and the routers have run.
        partition.net.scheduler.advance(tick - 1);
        partition.log.latest = partition.log.latest.max(tick);
    });
}

impl Partition {
    /// Gives a node's buffer its `contents` at the start of `tick`.
    fn refill(&mut self, node: &Node, contents: &mut [(Wavelet, Tick)], functional: &Functional, tick: Tick) {
        match node.place {
            Place::Router(id) => self.fabric.refill(id, contents),
            Place::Output(id) => {
                let channel = &mut self.net.channels[id];
                channel.taken = channel.pushed - contents.len() as u64;
                self.net.refill(id, contents, tick);
            }
            Place::Input(id) => {
                if let Some(Member { arrival: Some((channel, arrival)), .. }) = functional.members[node.pe]
                    && channel == id
                {
                    contents[0].1 = arrival;
                }
                self.net.refill(id, contents, tick);
            }
        }
    }
}
