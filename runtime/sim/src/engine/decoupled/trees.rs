//! The buffers that each output queue's wavelets pass under the present routes.
//!
//! A buffer has one entrance, so these form a tree. Each buffer holds a run of its root's wavelets, and the lengths on the
//! way from the root say which.

use tungsten_ir::fabric::Port;
use tungsten_ir::{Id, Table};

use super::forest::{Forest, Routes};
use super::node::{Node, Place};
use super::rings::{Demand, RingId};
use super::timing::{Duty, Edge, FifoIndex, Shapes};
use super::wires::PeId;
use crate::engine::partition::Partition;
use crate::workers::Pool;

/// Where a node is: in the forest of its root's partition.
#[derive(Clone, Copy)]
pub struct NodeId {
    pub forest: u32,
    pub index: u32,
}

/// A copy of a ring, for the receivers in another partition. Each is given with its partition.
#[derive(Clone, Copy, Debug)]
pub struct Mirror {
    pub source: (usize, RingId),
    pub copy: (usize, RingId),
}

/// What one partition holds of all the trees.
struct Holdings {
    nodes: Vec<NodeId>,
    /// The nodes in other partitions that those feed.
    exits: Vec<NodeId>,
    /// Whether each of its router buffers and each of its channels has a node.
    buffers: Vec<bool>,
    channels: Vec<bool>,
    /// For each PE, a bit for every FIFO that it has been given.
    taken: Table<PeId, [u64; 4]>,
}

/// Every buffer of the timing models.
pub struct Trees {
    pub forests: Vec<Forest>,
    holdings: Vec<Holdings>,
    pub mirrors: Vec<Mirror>,
    /// The different buffers that PEs have.
    pub shapes: Shapes,
}

impl Trees {
    /// The trees of all cores that are not asleep, unless a wavelet could move that is in none of them, or one leads to anything but
    /// such a core.
    pub fn new(pool: &Pool, routes: Routes<'_>) -> Option<Trees> {
        let (partitions, count) = (routes.partitions, routes.partitions.len());
        let forests = pool.map(count, |number| routes.grow(number)).into_iter().collect::<Option<_>>()?;
        let holdings = |partition: &Partition| Holdings {
            nodes: Vec::new(),
            exits: Vec::new(),
            buffers: vec![false; partition.fabric.buffer_count()],
            channels: vec![false; partition.net.channels.len()],
            taken: vec![[0; 4]; partition.band.area()].into(),
        };
        let holdings = partitions.iter().map(holdings).collect();
        let mut trees = Trees { forests, holdings, mirrors: Vec::new(), shapes: Shapes::default() };
        (0..count).try_for_each(|number| trees.merge(number, 0))?;
        for number in 0..count {
            let (first, is_fed) = (trees.forests[number].nodes.len(), &trees.holdings[number].channels);
            routes.add_unfed(number, &mut trees.forests[number], |id| is_fed[id.index()])?;
            trees.merge(number, first)?;
        }
        let is_still = |number: usize| {
            let (Partition { fabric, net, .. }, Holdings { buffers, channels, .. }) =
                (&partitions[number], &trees.holdings[number]);
            fabric.is_rest_still(net, |id| buffers[id.index()], |id| channels[id.index()])
        };
        pool.map(count, is_still).into_iter().all(|is_still| is_still).then_some(trees)
    }

    /// Gives a forest's nodes from `first` on to their partitions, each with a FIFO that its PE has not used yet.
    fn merge(&mut self, number: usize, first: usize) -> Option<()> {
        let mut forest = std::mem::take(&mut self.forests[number]);
        let lowest: Vec<_> =
            forest.shapes.iter().map(|(_, shape)| self.shapes.fifo(shape)).collect::<Option<_>>()?;
        for index in first..forest.nodes.len() {
            let (id, Node { partition, place, pe, fifo, source, parent, .. }) =
                (NodeId { forest: number as u32, index: index as u32 }, forest.nodes[index]);
            let feeder = parent.map_or(partition, |(parent, _)| forest.nodes[parent as usize].partition);
            self.holdings[feeder as usize].exits.extend((feeder != partition).then_some(id));
            let holdings = &mut self.holdings[partition as usize];
            holdings.nodes.push(id);
            let has_node = match place {
                Place::Router(id) => &mut holdings.buffers[id.index()],
                Place::Input(id) | Place::Output(id) => &mut holdings.channels[id.index()],
            };
            (!std::mem::replace(has_node, true)).then_some(())?;
            forest.nodes[index].fifo =
                take_fifo(&mut self.shapes, &mut holdings.taken[pe], lowest[fifo.index() - 1])?;
            if matches!(place, Place::Input(_)) && partition as usize != number {
                forest.nodes[index].ring =
                    self.mirror((number, source), forest.rings[source], partition as usize);
            }
        }
        self.forests[number] = forest;
        Some(())
    }

    /// A partition's mirror of the ring of the latest tree.
    fn mirror(&mut self, source: (usize, RingId), demand: Demand, number: usize) -> RingId {
        let mut copies = self.mirrors.iter().rev().take_while(|it| it.source == source).map(|it| it.copy);
        copies.find(|copy| copy.0 == number).map(|copy| copy.1).unwrap_or_else(|| {
            let ring = self.forests[number].rings.push(demand);
            self.mirrors.push(Mirror { source, copy: (number, ring) });
            ring
        })
    }

    fn node(&self, NodeId { forest, index }: NodeId) -> &Node {
        &self.forests[forest as usize].nodes[index as usize]
    }

    /// The nodes in a partition.
    pub fn nodes(&self, number: usize) -> impl Iterator<Item = (NodeId, &Node)> {
        self.holdings[number].nodes.iter().map(|&id| (id, self.node(id)))
    }

    /// Starts to fetch what a pass over the nodes in `partition` will want soon after the one with this `id`.
    #[inline]
    pub fn prefetch(&self, partition: &Partition, id: NodeId) {
        for (ahead, is_fetched) in [(16, false), (8, true)] {
            let node = self.forests[id.forest as usize].nodes.get(id.index as usize + ahead);
            let node = node.filter(|node| node.partition == self.node(id).partition);
            node.into_iter().for_each(|node| node.prefetch(partition, is_fetched));
        }
    }

    /// Shows `each` every edge that leaves a node in a partition, with that node.
    #[inline]
    pub fn edges<'a>(&'a self, number: usize, mut each: impl FnMut(&'a Node, Edge)) {
        let Holdings { nodes, exits, .. } = &self.holdings[number];
        for &id in nodes.iter().chain(exits) {
            let node = self.node(id);
            let fed = node.parent.map(|(index, port)| (self.node(NodeId { index, ..id }), port, node.fifo));
            let dead_ends = node.dead_ends.iter().map(|port: Port| (node, port, FifoIndex::default()));
            for (from, port, to) in
                fed.into_iter().chain(dead_ends).filter(|it| it.0.partition as usize == number)
            {
                each(from, Edge { port, from: from.fifo, to });
            }
        }
    }
}

/// Adds `fifo` to those that a PE has `taken`. A router's buffer gets the first of that kind which it does not have yet.
fn take_fifo(shapes: &mut Shapes, taken: &mut [u64; 4], mut fifo: FifoIndex) -> Option<FifoIndex> {
    loop {
        let (word, bit, mut shape) =
            (&mut taken[fifo.index() / 64], 1 << (fifo.index() % 64), shapes.get(fifo));
        match &mut shape.duty {
            Duty::Router { rank, .. } if std::mem::replace(word, *word | bit) & bit != 0 => *rank += 1,
            _ => return Some(fifo),
        }
        fifo = shapes.fifo(shape)?;
    }
}
