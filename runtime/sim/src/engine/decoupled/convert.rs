//! Moves the state between the general engine and the two models, at the start of a cycle.

use tungsten_compile::bytecode::ThreadId;
use tungsten_ir::fabric::Port;
use tungsten_ir::{Id, Table};

use super::Models;
use super::functional::{Cursors, Functional, Member};
use super::rings::{Cursor, Rings};
use super::timing::{Duty, Timing};
use super::trees::{Node, Place, Trees, pe_at};
use super::wires::PeId;
use crate::engine::core::{CoreId, SHORT, Wait};
use crate::engine::mask::Mask;
use crate::engine::partition::Partition;
use crate::engine::planes::Occupancy;
use crate::engine::time::{NEVER, Readiness, Tick};
use crate::wavelet::Wavelet;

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

/// For each node, the number of its oldest wavelet. `len` counts a node's wavelets, and `end` gives the number after a
/// root's newest.
fn oldest_numbers(
    partitions: &[Partition],
    nodes: &[Node],
    len: impl Fn(&Node) -> u32,
    end: impl Fn(&Node) -> u32,
) -> Vec<u32> {
    let mut oldest: Vec<u32> = Vec::with_capacity(nodes.len());
    for node in nodes {
        let end = node.parent.map_or_else(
            || end(node),
            |(parent, port)| {
                oldest[parent as usize]
                    .wrapping_add(nodes[parent as usize].has_served(partitions, port).into())
            },
        );
        oldest.push(end.wrapping_sub(len(node)));
    }
    oldest
}

/// Takes the state at the start of `start`, if the models can hold it. Otherwise nothing changes.
pub fn decouple(partitions: &mut [Partition], start: Tick, lead: Tick) -> Option<Models> {
    let topology = &partitions[0].topology;
    let bounds = topology.program.bounds;
    let mut roles: Table<PeId, Role> = vec![Role::Asleep; bounds.area()].into();
    for partition in &*partitions {
        for (id, core) in partition.cores.iter() {
            roles[pe_at(partition, core.at)] = partition.role(id, start, NEVER)?;
        }
    }
    let trees = Trees::new(partitions, &roles)?;
    // A receiver may be rolled back by up to twice the lead, while its sender is ahead by once the lead.
    let mut rings = Rings::new(trees.rings, 3 * (lead + SHORT) + trees.capacity)?;
    let mut timing = Timing::new(topology, &trees.shapes)?;
    let mut cursors: Table<PeId, Cursors> = vec![Cursors::default(); bounds.area()].into();
    take_wavelets(partitions, &trees, start, &mut rings, &mut timing, &mut cursors)?;
    connect(partitions, &trees, start, &mut timing);

    let mut members: Table<PeId, _> = roles.ids().map(|_| None).collect();
    for (number, partition) in partitions.iter_mut().enumerate() {
        for id in partition.cores.ids() {
            let pe = pe_at(partition, partition.cores[id].at);
            members[pe] = Some(Member::new(number, id, cursors[pe]));
            if let Role::Untimed(clock) = roles[pe] {
                partition.net.scheduler.suspend(id.actor());
                let cpu = partition.cpu(id);
                let is_starved = clock == start
                    && matches!(cpu.threads[0].wait, Wait::Input { queue, halves, .. }
                        if !cpu.net.readable(cpu.core.input(queue), halves).is_by(start - 1));
                timing.admit(pe, is_starved);
                (cpu.core.unit.clock, cpu.core.unit.holder, cpu.threads[0].wait) =
                    (clock, ThreadId(0), Wait::Nothing);
            }
        }
    }
    let mut functional = Functional::new(members, rings, lead, bounds.width.into());
    for (pe, _) in roles.iter().filter(|(_, role)| matches!(role, Role::Untimed(_))) {
        functional.start(partitions, pe, start);
    }
    Some(Models { functional, timing, trees, round_end: start, scheduler_due: start, deficit: 0, gain: 0 })
}

/// Copies the wavelets to the rings and their counts to the timing model. Fails if
/// two branches of a tree disagree, as they can just after a route has changed.
fn take_wavelets(
    partitions: &[Partition],
    trees: &Trees,
    start: Tick,
    rings: &mut Rings,
    timing: &mut Timing,
    cursors: &mut Table<PeId, Cursors>,
) -> Option<()> {
    let len = |node: &Node| {
        let Partition { net, fabric, .. } = &partitions[node.partition as usize];
        match node.place {
            Place::Router(id) => fabric.contents(id).count() as u32,
            Place::Input(id) | Place::Output(id) => net.channels[id].len(),
        }
    };
    let oldest = oldest_numbers(partitions, &trees.nodes, len, |node| rings.rings[node.ring].end);
    // How many wavelets before its end each ring holds.
    let (mut filled, mut contents) = (vec![0; trees.rings], Vec::new());
    for (index, (node, oldest)) in trees.nodes.iter().zip(oldest).enumerate() {
        trees.prefetch(partitions, index);
        node.contents(partitions, &mut contents);
        let (end, filled) = (rings.rings[node.ring].end, &mut filled[node.ring.index()]);
        for (index, &(wavelet, _)) in contents.iter().enumerate().rev() {
            let n = oldest.wrapping_add(index as u32);
            if end.wrapping_sub(n) > *filled {
                rings.set(node.ring, n, wavelet);
                *filled += 1;
            }
            (rings.get(node.ring, n) == wavelet).then_some(())?;
        }
        let occupancy = Occupancy::of(contents.iter().map(|&(_, tick)| tick), start);
        let Partition { net, topology, .. } = &partitions[node.partition as usize];
        let delays = topology.program.machine.delays;
        let delay = match (node.place, node.parent) {
            (Place::Input(id) | Place::Output(id), _) => net.channels[id].latency,
            (Place::Router(_), Some((_, Port::Core))) => delays.ramp_up.into(),
            (Place::Router(_), _) => delays.hop.into(),
        };
        timing.fill(node.pe, node.fifo, occupancy, delay);
        let (Cursors { inputs, outputs }, cursor) =
            (&mut cursors[node.pe], |next| Cursor { ring: node.ring, next, fifo: node.fifo });
        match node.fifo.shape(&trees.shapes).duty {
            Duty::Input(queue) => inputs[usize::from(queue.0)] = cursor(oldest),
            Duty::Output(queue) => outputs[usize::from(queue.0)] = cursor(end),
            Duty::Router { .. } => {}
        }
    }
    Some(())
}

/// Gives the timing model the trees' edges.
fn connect(partitions: &[Partition], trees: &Trees, start: Tick, timing: &mut Timing) {
    timing.connect(trees.edges().map(|(from, edge)| {
        let port = edge.port;
        let turn = match from.place {
            Place::Router(id) if port != Port::Core => {
                Some(partitions[from.partition as usize].fabric.turn(id, port, start))
            }
            _ => None,
        };
        (from.pe, edge, from.has_served(partitions, port), turn)
    }));
}

/// Gives the general engine the state at the start of `tick`.
pub fn couple(
    Models { mut functional, timing, trees, .. }: Models,
    partitions: &mut [Partition],
    tick: Tick,
) {
    let arrivals: Table<PeId, _> =
        functional.members.ids().map(|pe| functional.stop(partitions, &timing, pe, tick)).collect();
    for node in &trees.nodes {
        if let Place::Router(id) = node.place {
            partitions[node.partition as usize].fabric.clear(id);
        }
    }
    for (node, edge) in trees.edges() {
        if let Place::Router(id) = node.place {
            let (has_served, turn) = timing.outlet(node.pe, edge);
            partitions[node.partition as usize].fabric.restore_outlet(id, edge.port, has_served, turn, tick);
        }
    }
    let len = |node: &Node| timing.occupancy(node.pe, node.fifo).len;
    let end = |node: &Node| match (node.fifo.shape(&trees.shapes).duty, &functional.members[node.pe]) {
        (Duty::Output(queue), Some(member)) => member.cursors.outputs[usize::from(queue.0)].next,
        _ => functional.rings.rings[node.ring].end,
    };
    let oldest = oldest_numbers(partitions, &trees.nodes, len, end);
    for (index, (node, oldest)) in trees.nodes.iter().zip(oldest).enumerate() {
        trees.prefetch(partitions, index);
        let (partition, occupancy) =
            (&mut partitions[node.partition as usize], timing.occupancy(node.pe, node.fifo));
        let wavelet = |index: u32| functional.rings.get(node.ring, oldest.wrapping_add(index));
        let mut contents: Vec<(Wavelet, Tick)> =
            (0..occupancy.len).map(wavelet).zip(occupancy.ready_ticks(tick)).collect();
        match node.place {
            Place::Router(id) => partition.fabric.refill(id, &contents),
            Place::Output(id) => {
                let channel = &mut partition.net.channels[id];
                channel.taken = channel.pushed - u64::from(occupancy.len);
                partition.net.refill(id, &contents, tick);
            }
            Place::Input(id) => {
                let core = partition.net.channels[id].consumer.core().map(|core| &partition.cores[core]);
                if let (Some(arrival), Some(core)) = (arrivals[node.pe], core)
                    && matches!(partition.threads[core.threads as usize].wait, Wait::Input { queue, .. } if core.input(queue) == id)
                {
                    contents[0].1 = arrival;
                }
                partition.net.refill(id, &contents, tick);
            }
        }
    }
    for partition in partitions {
        partition.fabric.resume(tick, &mut partition.net);
        // A register write in `tick` is carried out once GVT has got there and the routers have run.
        partition.net.scheduler.advance(tick - 1);
        partition.log.latest = partition.log.latest.max(tick);
    }
}
