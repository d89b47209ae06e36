//! Follows the present routes from the queues of one partition.

use tungsten_compile::bytecode::Queue;
use tungsten_ir::fabric::{Coord, Port, Ports};
use tungsten_ir::{Id, Table};

use super::convert::Role;
use super::node::{Node, Place};
use super::rings::{Demand, RingId};
use super::timing::{Duty, Shape, Shapes};
use super::wires::PeId;
use crate::engine::channel::ChannelId;
use crate::engine::core::Core;
use crate::engine::fabric::Outlet;
use crate::engine::partition::{Partition, Tile, holder};
use crate::engine::prefetch::prefetch;

/// The trees whose roots are in one partition.
#[derive(Default)]
pub struct Forest {
    /// Parents first.
    pub nodes: Vec<Node>,
    /// The partition's rings. The first is shared by the empty input queues that nothing feeds.
    pub rings: Table<RingId, Demand>,
    /// What the nodes' FIFOs stand for, until they are merged with those of the other forests.
    pub shapes: Shapes,
}

/// The layout, and what becomes of each PE of each partition.
#[derive(Clone, Copy)]
pub struct Routes<'a> {
    pub partitions: &'a [Partition],
    pub roles: &'a [Table<PeId, Role>],
}

/// Where a tree's wavelets come from.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Root {
    Sender,
    /// It has only those that are in it already.
    Leftovers,
    Empty,
}

/// A buffer that has yet to be added: its PE, its place, its parent, and the wavelets that fit on the way to it.
type Branch = (Coord, Place, Option<(u32, Port)>, u32);

impl Partition {
    pub(super) fn pe_at(&self, at: Coord) -> PeId {
        PeId::new(self.tiles.index(at).expect("a PE is in its partition"))
    }

    /// Starts to fetch the buffers and the input queues that the trees of the next rows will come to.
    fn prefetch_beyond(&self, at: Coord) {
        let Some(&Tile { core: Some(core), router: Some(router) }) =
            self.tiles.get(Coord::new(at.x + 1, at.y + 2))
        else {
            return;
        };
        self.cores[core]
            .inputs
            .iter()
            .for_each(|id| prefetch(self.net.channels.as_slice().as_ptr(), id.index()));
        self.fabric.prefetch_buffers(router);
    }
}

impl<'a> Routes<'a> {
    /// The cores of a partition that are not [`Role::Asleep`], each with whether it is silent. Whatever a silent one has left behind
    /// may be stuck for good, so its trees can be left out.
    fn awake(self, number: usize) -> impl Iterator<Item = (&'a Core, bool)> {
        let (partition, roles) = (&self.partitions[number], &self.roles[number]);
        let cores = partition.cores.values().map(|core| (core, roles[partition.pe_at(core.at)]));
        cores.filter(|&(_, role)| role != Role::Asleep).map(|(core, role)| (core, role == Role::Silent))
    }

    /// The trees of a partition's output queues, unless the timing model cannot hold one that is needed.
    pub fn grow(self, number: usize) -> Option<Forest> {
        let (partition, mut forest) = (&self.partitions[number], Forest::default());
        forest.rings.push(Demand::default());
        let (mut unvisited, mut entered) = (Vec::new(), Vec::new());
        for (core, is_silent) in self.awake(number) {
            partition.prefetch_beyond(core.at);
            entered.clear();
            let outputs = partition.codes[core.image].outputs.iter().map(|&queue| core.output(queue));
            for id in outputs.filter(|&id| !partition.net.channels[id].is_plain()) {
                let outlet = partition.fabric.injection(&partition.net.channels[id]);
                let is_shared = outlet != Outlet::DeadEnd && entered.contains(&outlet);
                entered.push(outlet);
                unvisited.push((core.at, Place::Output(id), None, 0));
                let is_added = !is_shared
                    && self.try_tree(
                        &mut forest,
                        &mut unvisited,
                        if is_silent { Root::Leftovers } else { Root::Sender },
                    );
                unvisited.clear();
                (is_added || is_silent).then_some(())?;
            }
        }
        Some(forest)
    }

    /// Adds the input queues that are not `is_fed` by any tree, each as a tree of its own.
    pub fn add_unfed(
        self,
        number: usize,
        forest: &mut Forest,
        is_fed: impl Fn(ChannelId) -> bool,
    ) -> Option<()> {
        let (partition, mut unvisited) = (&self.partitions[number], Vec::new());
        for (core, is_silent) in self.awake(number) {
            let inputs = partition.codes[core.image].inputs.iter().map(|&queue| core.input(queue));
            for id in inputs.filter(|&id| !is_fed(id) && !partition.net.channels[id].is_plain()) {
                unvisited.push((core.at, Place::Input(id), None, 0));
                let is_added = self.try_tree(
                    forest,
                    &mut unvisited,
                    if partition.net.channels[id].len() > 0 { Root::Leftovers } else { Root::Empty },
                );
                (is_added || is_silent).then_some(())?;
            }
        }
        Some(())
    }

    /// Adds the tree of the one `unvisited` root, or nothing if the timing model cannot hold it.
    fn try_tree(self, forest: &mut Forest, unvisited: &mut Vec<Branch>, root: Root) -> bool {
        let (first, needs_ring) = (forest.nodes.len(), root != Root::Empty);
        let ring = RingId::new(if needs_ring { forest.rings.len() } else { 0 });
        let capacity = self.add_tree(forest, unvisited, ring);
        match capacity {
            Some(capacity) if needs_ring => {
                _ = forest.rings.push(Demand { capacity, has_sender: root == Root::Sender })
            }
            Some(_) => {}
            None => forest.nodes.truncate(first),
        }
        capacity.is_some()
    }

    /// Returns the most wavelets that fit on any way from the root.
    fn add_tree(self, forest: &mut Forest, unvisited: &mut Vec<Branch>, ring: RingId) -> Option<u32> {
        let (mut source, mut most) = (None, 0);
        while let Some((at, place, parent, capacity)) = unvisited.pop() {
            let number = holder(self.partitions, at);
            let partition = &self.partitions[number];
            let (pe, index) = (partition.pe_at(at), forest.nodes.len() as u32);
            let shape = self.shape(number, at, place, source, parent.map_or(Port::Core, |(_, port)| port))?;
            let (fifo, own) = (forest.shapes.fifo(shape)?, shape.capacity);
            if let Duty::Output(queue) = shape.duty {
                source = Some(queue);
            }
            let mut dead_ends = Ports::NONE;
            let mut follow = |port: Port, outlet| {
                let (at, place) = match outlet {
                    Outlet::DeadEnd => {
                        dead_ends = dead_ends.with(port);
                        return Some(());
                    }
                    Outlet::Host => return None,
                    Outlet::Queue(id) => (at, Place::Input(id)),
                    Outlet::Buffer(color) => {
                        let at = at.step(port).unwrap_or(at);
                        let next = &self.partitions[holder(self.partitions, at)];
                        (at, Place::Router(next.fabric.buffer(next.router_at(at)?, color)?))
                    }
                };
                unvisited.push((at, place, Some((index, port)), capacity + own));
                Some(())
            };
            match place {
                Place::Output(id) => {
                    follow(Port::Core, partition.fabric.injection(&partition.net.channels[id]))?
                }
                Place::Router(id) => {
                    partition.fabric.outlets(id)?.try_for_each(|(port, outlet)| follow(port, outlet))?
                }
                Place::Input(_) => {}
            }
            most = most.max(capacity + own);
            let node =
                Node { partition: number as u32, place, pe, fifo, source: ring, ring, parent, dead_ends };
            node.holds_data(partition).then(|| forest.nodes.push(node))?;
        }
        Some(most)
    }

    /// The shape of a buffer that wavelets from `source` enter by `port`, if the timing model can hold it.
    fn shape(
        &self,
        number: usize,
        at: Coord,
        place: Place,
        source: Option<Queue>,
        port: Port,
    ) -> Option<Shape> {
        let partition = &self.partitions[number];
        let core = partition.core_at(at).map(|core| &partition.cores[core]);
        let queue =
            |all: &[ChannelId], id| all.iter().position(|&other| other == id).map(|index| Queue(index as u8));
        let (id, duty) = match place {
            Place::Router(id) => {
                let target =
                    core.zip(partition.fabric.target(id)).and_then(|(core, id)| queue(&core.inputs, id));
                let duty = Duty::Router { source, port, target, rank: 0 };
                return Some(Shape { duty, capacity: partition.topology.router_depth().into() });
            }
            Place::Input(id) => (id, Duty::Input(queue(&core?.inputs, id)?)),
            Place::Output(id) => (id, Duty::Output(queue(&core?.outputs, id)?)),
        };
        let channel = &partition.net.channels[id];
        let is_regular = channel.intake.is_none() && !channel.half_taken;
        (self.roles[number][partition.pe_at(at)] != Role::Asleep && is_regular)
            .then_some(Shape { duty, capacity: channel.capacity })
    }
}
