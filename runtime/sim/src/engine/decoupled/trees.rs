//! The buffers that each output queue's wavelets pass under the present routes.
//!
//! A buffer has one entrance, so these form a tree. Each buffer holds a run of its root's wavelets, and the lengths on the
//! way from the root say which.

use tungsten_compile::bytecode::Queue;
use tungsten_ir::fabric::{Coord, Port, Ports};
use tungsten_ir::{Id, Table};

use super::convert::Role;
use super::rings::RingId;
use super::timing::{Duty, Edge, FifoIndex, Shape};
use super::wires::PeId;
use crate::engine::channel::ChannelId;
use crate::engine::fabric::{BufferId, Outlet};
use crate::engine::partition::{Partition, Tile, holder};
use crate::engine::prefetch::prefetch;
use crate::engine::time::Tick;
use crate::wavelet::{Kind, Wavelet};

/// Where the general engine keeps a buffer.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Place {
    Output(ChannelId),
    Router(BufferId),
    Input(ChannelId),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct RingAddress {
    pub partition: u32,
    pub ring: RingId,
}

/// A copy of a ring, for the receivers in another partition.
#[derive(Clone, Copy, Debug)]
pub struct Mirror {
    pub source: RingAddress,
    pub copy: RingAddress,
}

#[derive(Clone, Copy, Debug)]
pub struct Node {
    pub partition: u32,
    pub place: Place,
    pub pe: PeId,
    pub fifo: FifoIndex,
    /// The ring of its tree.
    pub source: RingAddress,
    /// That or its mirror, if it is an input queue, and otherwise of no meaning.
    pub ring: RingId,
    /// The earlier node that feeds it, and the port by which wavelets leave that.
    pub parent: Option<(u32, Port)>,
    /// The ports by which its wavelets should leave and cannot.
    pub dead_ends: Ports,
}

impl Node {
    /// Its wavelets, oldest first, each with a tick from which it can leave.
    pub fn contents(&self, Partition { net, fabric, .. }: &Partition, contents: &mut Vec<(Wavelet, Tick)>) {
        contents.clear();
        match self.place {
            Place::Router(id) => contents.extend(fabric.contents(id)),
            Place::Input(id) | Place::Output(id) => contents
                .extend((0..).map_while(|before| net.peek(id, before)).map(|it| (it.wavelet(), it.tick()))),
        }
    }

    /// Whether all its wavelets are whole ones that no router acts on.
    fn holds_data(&self, Partition { net, fabric, .. }: &Partition) -> bool {
        const DATA: u8 = Kind::WORDS | Kind::PAIRS;
        let is_data = |wavelet: Wavelet| DATA >> wavelet.kind as u8 & 1 != 0;
        match self.place {
            Place::Router(id) => fabric.contents(id).all(|(wavelet, _)| is_data(wavelet)),
            Place::Input(id) | Place::Output(id) => {
                net.channels[id].holds_only(DATA) || net.wavelets(id).all(is_data)
            }
        }
    }

    /// Starts to fetch its buffer, or if that `is_fetched` its wavelets.
    #[inline]
    fn prefetch(&self, Partition { net, fabric, .. }: &Partition, is_fetched: bool) {
        match self.place {
            Place::Router(id) => fabric.prefetch_buffer(id),
            Place::Input(id) | Place::Output(id) if is_fetched => net.prefetch_oldest(id),
            Place::Input(id) | Place::Output(id) => prefetch(net.channels.as_slice().as_ptr(), id.index()),
        }
    }

    /// Whether its oldest wavelet has already left by `port`.
    pub fn has_served(&self, partition: &Partition, port: Port) -> bool {
        matches!(self.place, Place::Router(id) if partition.fabric.served(id).contains(port))
    }
}

/// Every buffer of the timing model, parents first.
#[derive(Default)]
pub struct Trees {
    pub nodes: Vec<Node>,
    /// For each partition, the indices of its nodes.
    pub by_partition: Vec<Vec<u32>>,
    /// For each, how many rings it needs. The first is shared by the input queues that nothing feeds.
    pub rings: Vec<usize>,
    pub mirrors: Vec<Mirror>,
    /// The most wavelets that fit on any way from a root.
    pub capacity: u32,
    /// The different buffers that PEs have.
    pub shapes: Vec<Shape>,
}

/// A buffer that has yet to be added: its PE, its place, its parent, and the wavelets that fit on the way to it.
type Branch = (Coord, Place, Option<(u32, Port)>, u32);

struct Builder<'a> {
    partitions: &'a [Partition],
    roles: &'a [Table<PeId, Role>],
    trees: Trees,
    /// For each partition, whether each of its router buffers and each of its channels has a node.
    buffers: Vec<Vec<bool>>,
    channels: Vec<Vec<bool>>,
    /// For each PE, a bit for every FIFO that it has been given.
    taken: Vec<Table<PeId, [u64; 4]>>,
    unvisited: Vec<Branch>,
}

impl Trees {
    /// The trees of all cores that are not [`Role::Asleep`], unless a wavelet could move that is in none of them, or one
    /// leads to anything but such a core.
    pub fn new(partitions: &[Partition], roles: &[Table<PeId, Role>]) -> Option<Trees> {
        let mut builder = Builder {
            partitions,
            roles,
            trees: Trees { rings: vec![1; partitions.len()], ..Trees::default() },
            buffers: partitions
                .iter()
                .map(|partition| vec![false; partition.fabric.buffer_count()])
                .collect(),
            channels: partitions.iter().map(|partition| vec![false; partition.net.channels.len()]).collect(),
            taken: roles.iter().map(|roles| vec![[0; 4]; roles.len()].into()).collect(),
            unvisited: Vec::new(),
        };
        for is_output in [true, false] {
            for (number, partition) in partitions.iter().enumerate() {
                let roles = &roles[number];
                for core in
                    partition.cores.values().filter(|core| roles[pe_at(partition, core.at)] != Role::Asleep)
                {
                    if is_output {
                        partition.prefetch_beyond(core.at);
                    }
                    let code = &partition.codes[core.image];
                    for &queue in if is_output { &code.outputs } else { &code.inputs } {
                        let id = if is_output { core.output(queue) } else { core.input(queue) };
                        // Whatever a silent core has left behind may be stuck for good, which is checked below.
                        let is_optional = roles[pe_at(partition, core.at)] == Role::Silent;
                        (builder.try_root(number, core.at, id, is_output) || is_optional).then_some(())?;
                    }
                }
            }
        }
        let is_still = |(number, partition): (usize, &Partition)| {
            let (buffers, channels) = (&builder.buffers[number], &builder.channels[number]);
            partition.fabric.is_rest_still(
                &partition.net,
                |id| buffers[id.index()],
                |id| channels[id.index()],
            )
        };
        partitions.iter().enumerate().all(is_still).then_some(())?;
        let mut trees = Trees { by_partition: vec![Vec::new(); partitions.len()], ..builder.trees };
        (0..)
            .zip(&trees.nodes)
            .for_each(|(index, node)| trees.by_partition[node.partition as usize].push(index));
        Some(trees)
    }

    /// The nodes of a partition, each with its index.
    pub fn nodes_of(&self, partition: usize) -> impl Iterator<Item = (usize, &Node)> {
        self.by_partition[partition].iter().map(|&index| (index as usize, &self.nodes[index as usize]))
    }

    /// Starts to fetch what a pass over a partition's nodes will want soon after the one at `index`.
    #[inline]
    pub fn prefetch(&self, partition: &Partition, index: usize) {
        for (ahead, is_fetched) in [(16, false), (8, true)] {
            let node =
                self.nodes.get(index + ahead).filter(|node| node.partition == self.nodes[index].partition);
            node.into_iter().for_each(|node| node.prefetch(partition, is_fetched));
        }
    }

    /// Every edge that leaves a node of a partition, with that node.
    pub fn edges(&self, partition: usize) -> impl Iterator<Item = (&Node, Edge)> {
        let edges = self.nodes.iter().flat_map(|node| {
            let fed = node.parent.map(|(parent, port)| (&self.nodes[parent as usize], port, node.fifo));
            fed.into_iter().chain(node.dead_ends.iter().map(move |port| (node, port, FifoIndex::default())))
        });
        let edges = edges.filter(move |(node, ..)| node.partition as usize == partition);
        edges.map(|(node, port, to)| (node, Edge { port, from: node.fifo, to }))
    }
}

impl Partition {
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

pub fn pe_at(partition: &Partition, at: Coord) -> PeId {
    PeId::new(partition.tiles.index(at).expect("a PE is in its partition"))
}

impl Builder<'_> {
    /// Adds the tree of a queue, or nothing if the timing model cannot hold it.
    fn try_root(&mut self, number: usize, at: Coord, id: ChannelId, is_output: bool) -> bool {
        let first = self.trees.nodes.len();
        let is_added = self.add_root(number, at, id, is_output).is_some();
        while !is_added && self.trees.nodes.len() > first {
            let node = self.trees.nodes.pop().expect("there are more than `first`");
            *self.has_node(node.partition as usize, node.place) = false;
        }
        is_added
    }

    fn has_node(&mut self, number: usize, place: Place) -> &mut bool {
        match place {
            Place::Router(id) => &mut self.buffers[number][id.index()],
            Place::Input(id) | Place::Output(id) => &mut self.channels[number][id.index()],
        }
    }

    fn add_root(&mut self, number: usize, at: Coord, id: ChannelId, is_output: bool) -> Option<()> {
        let channel = &self.partitions[number].net.channels[id];
        if self.channels[number][id.index()] || channel.is_plain() {
            return Some(());
        }
        let is_in_use = is_output || channel.len() > 0;
        let ring = if is_in_use {
            self.add_ring(number)
        } else {
            RingAddress { partition: number as u32, ring: RingId::new(0) }
        };
        self.unvisited.clear();
        self.unvisited.push((at, if is_output { Place::Output(id) } else { Place::Input(id) }, None, 0));
        let mut source = None;
        while let Some((at, place, parent, capacity)) = self.unvisited.pop() {
            let number = holder(self.partitions, at);
            let partition = &self.partitions[number];
            let (pe, index) = (pe_at(partition, at), self.trees.nodes.len() as u32);
            let shape = self.shape(number, at, place, source, parent.map_or(Port::Core, |(_, port)| port))?;
            let (fifo, own) = (self.fifo(number, pe, shape)?, shape.capacity);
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
                self.unvisited.push((at, place, Some((index, port)), capacity + own));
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
            self.trees.capacity = self.trees.capacity.max(capacity + own);
            let is_foreign = matches!(place, Place::Input(_)) && ring.partition as usize != number;
            let (source, ring) = (ring, if is_foreign { self.mirror(ring, number) } else { ring.ring });
            let node = Node { partition: number as u32, place, pe, fifo, source, ring, parent, dead_ends };
            (node.holds_data(partition) && !std::mem::replace(self.has_node(number, place), true))
                .then(|| self.trees.nodes.push(node))?;
        }
        Some(())
    }

    fn add_ring(&mut self, number: usize) -> RingAddress {
        self.trees.rings[number] += 1;
        RingAddress { partition: number as u32, ring: RingId::new(self.trees.rings[number] - 1) }
    }

    /// A partition's mirror of the ring of the latest tree.
    fn mirror(&mut self, source: RingAddress, number: usize) -> RingId {
        let mut own = self.trees.mirrors.iter().rev().take_while(|mirror| mirror.source == source);
        if let Some(mirror) = own.find(|mirror| mirror.copy.partition as usize == number) {
            return mirror.copy.ring;
        }
        let copy = self.add_ring(number);
        self.trees.mirrors.push(Mirror { source, copy });
        copy.ring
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
        (self.roles[number][pe_at(partition, at)] != Role::Asleep && is_regular)
            .then_some(Shape { duty, capacity: channel.capacity })
    }

    /// A FIFO of this shape. A router's buffer gets the first that its PE has not used yet.
    fn fifo(&mut self, number: usize, pe: PeId, mut shape: Shape) -> Option<FifoIndex> {
        loop {
            let shapes = &mut self.trees.shapes;
            let index = shapes.iter().position(|&other| other == shape).unwrap_or(shapes.len());
            let fifo = FifoIndex::new(index, shape.capacity)?;
            shapes.extend((index == shapes.len()).then_some(shape));
            let (word, bit) = (&mut self.taken[number][pe][index / 64], 1 << (index % 64));
            match &mut shape.duty {
                Duty::Router { rank, .. } if std::mem::replace(word, *word | bit) & bit != 0 => *rank += 1,
                _ => return Some(fifo),
            }
        }
    }
}
