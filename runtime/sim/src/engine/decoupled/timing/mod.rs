//! The timing model: a circuit of FIFOs that carry no values, evaluated on bit planes.
//!
//! Every queue and router buffer is a [FIFO](Fifo), and every output of a route is an [edge](edges) between two. The
//! [cores] play their tapes into the queues. A cycle has two phases, as in the [`fabric`](crate::engine::fabric), whose
//! rules these are: first every move is decided from the state that the last cycle left, and then all are applied.

mod border;
mod cores;
mod edges;
mod shape;

use std::collections::BTreeMap;
use std::ops::Range;

pub use border::{trade_full, trade_sent};
use cores::Cores;
pub use cores::Obstacle;
pub use edges::Edge;
use edges::{Link, Places, Ramp, Rival};
use fearless_simd::Simd;
pub use shape::{Duty, FifoIndex, Shape, Shapes};
use tungsten_ir::fabric::{Coord, Port};
use tungsten_ir::{Id, Table};

use super::tape::Tape;
use super::wires::{PeId, Wires};
use crate::engine::band::Band;
use crate::engine::fabric::Turn;
use crate::engine::planes::{Fifo, Occupancy, Plane, SLOTS};
use crate::engine::simd::{vectorized, with_simd};
use crate::engine::time::Tick;
use crate::engine::wiring::Topology;

/// A block is stepped for this many cycles after anything has moved in it or next to it. That lets the youngest
/// wavelet become ready.
const AWAKE: u64 = 5;

/// [`SLOTS`] PEs.
#[derive(Default)]
struct Block {
    fifos: Vec<Fifo>,
    /// Those that any of its PEs has.
    used: Vec<FifoIndex>,
    /// Its edges, until they are [connected](Timing::connect).
    edges: BTreeMap<Edge, (Rival, Places)>,
    ramps: Vec<Ramp>,
    links: [Link; 4],
    /// The FIFOs that neighbours fill, each with the port by which wavelets leave the neighbour.
    inflows: Vec<(FifoIndex, Port)>,
    cores: Cores,
    /// The first cycle in which it need not be stepped.
    asleep_from: u64,
    /// Whether anything moves or works in it in this cycle. Nothing, if it slept through the first phase.
    has_moved: Option<bool>,
}

/// What one cycle came to.
#[derive(Clone, Copy, Default)]
pub struct Cycle {
    pub hops: u64,
    /// How many blocks were stepped.
    pub blocks: u64,
    /// Whether any wavelet moves or any core works.
    pub is_active: bool,
}

/// The model of one partition, which has whole rows.
pub struct Timing {
    blocks: Vec<Block>,
    capacities: Vec<u32>,
    inputs: Vec<FifoIndex>,
    outputs: Vec<FifoIndex>,
    /// For each FIFO, where it is full.
    full: Wires,
    /// For each link and FIFO behind it, where a wavelet was sent in this cycle.
    sent: Wires,
    /// How much greater the number of the PE behind each link is.
    offsets: [isize; 4],
    /// The PEs of a row, and of all.
    width: usize,
    area: usize,
    /// For each link, the FIFOs that are filled over it from another partition.
    foreign: [Vec<FifoIndex>; 4],
    /// How many blocks away a neighbour can be.
    reach: usize,
    link_turn: usize,
    cycle: u64,
    pub outcome: Cycle,
    /// The cores that have come to the end of a tape which [needs the time](Tape::needs_time).
    pub caught_up: Vec<PeId>,
    /// The cores that have moved a wavelet with a warning in this cycle.
    pub noted: Vec<PeId>,
}

/// The wire of [`Timing::sent`] for wavelets that leave by `port` for the buffer `to`.
#[inline(always)]
fn sent_wire(port: Port, to: FifoIndex) -> usize {
    Port::LINKS.len() * to.index() + port as usize
}

impl Timing {
    /// An empty model, if the host has the vector instructions for it.
    pub fn new(topology: &Topology, band: &Band, shapes: &Shapes) -> Option<Timing> {
        with_simd!(_simd => Some(()))?;
        let (width, area) = (band.columns.len(), band.columns.len() * band.rows.len());
        let (blocks, reach) = (area.div_ceil(SLOTS), width.div_ceil(SLOTS));
        let capacities: Vec<u32> =
            [1].into_iter().chain(shapes.iter().map(|(_, shape)| shape.capacity)).collect();
        let fifos = |has_duty: fn(Duty) -> bool| {
            shapes.iter().filter(|(_, shape)| has_duty(shape.duty)).map(|(fifo, _)| fifo).collect()
        };
        let offset = |port| {
            let Coord { x, y } = Coord::new(1, 1).step(port).expect("it is a link");
            (x as isize - 1) + (y as isize - 1) * width as isize
        };
        let mut full = Wires::new(capacities.len(), blocks, reach);
        (0..blocks).for_each(|block| *full.at(FifoIndex::default().index(), block) = Plane([u64::MAX; _]));
        let block = |_| Block {
            fifos: vec![Fifo::default(); capacities.len()],
            asleep_from: AWAKE,
            ..Block::default()
        };
        Some(Timing {
            blocks: (0..blocks).map(block).collect(),
            inputs: fifos(|duty| matches!(duty, Duty::Input(_))),
            outputs: fifos(|duty| matches!(duty, Duty::Output(_))),
            full,
            sent: Wires::new(Port::LINKS.len() * capacities.len(), blocks, reach),
            capacities,
            offsets: Port::LINKS.map(offset),
            width,
            area,
            foreign: Default::default(),
            reach,
            link_turn: topology.program.machine.delays.link_turn.into(),
            cycle: 0,
            outcome: Cycle::default(),
            caught_up: Vec::new(),
            noted: Vec::new(),
        })
    }

    /// Gives a PE a FIFO, in which a wavelet stays at least `delay` cycles.
    pub fn fill(&mut self, pe: PeId, fifo: FifoIndex, occupancy: Occupancy, delay: Tick) {
        let (index, bit) = pe.position();
        let block = &mut self.blocks[index];
        if !std::mem::replace(&mut block.fifos[fifo.index()].is_used, true) {
            block.used.push(fifo);
        }
        block.fifos[fifo.index()].fill(bit, occupancy, delay);
        self.full.at(fifo.index(), index).set(bit, occupancy.len == self.capacities[fifo.index()]);
    }

    pub fn occupancy(&self, pe: PeId, fifo: FifoIndex) -> Occupancy {
        let (block, bit) = pe.position();
        self.blocks[block].fifos[fifo.index()].occupancy(bit)
    }

    /// Notes that a PE's FIFO is filled by wavelets which leave its neighbour by `port`.
    pub fn add_inflow(&mut self, pe: PeId, fifo: FifoIndex, port: Port) {
        let inflows = &mut self.blocks[pe.position().0].inflows;
        inflows.extend((!inflows.contains(&(fifo, port))).then_some((fifo, port)));
        let sender = pe.index().checked_add_signed(-self.offsets[port as usize]);
        let foreign = &mut self.foreign[port as usize];
        foreign.extend(
            (sender.is_none_or(|sender| sender >= self.area) && !foreign.contains(&fifo)).then_some(fifo),
        );
    }

    /// Adds an edge of a PE, with whether it has passed on the oldest wavelet, and its turn on its link.
    pub fn add_edge(&mut self, pe: PeId, edge: Edge, has_served: bool, turn: Option<Turn>) {
        let (block, bit) = pe.position();
        let block = &mut self.blocks[block];
        let (rival, places) = block.edges.entry(edge).or_insert_with(|| (Rival::new(edge), Box::new([0; _])));
        rival.add(bit, has_served, turn);
        if let Some(turn) = turn {
            places[bit] = turn.place;
            block.links[edge.port as usize].turns.set(bit, turn.left);
        }
    }

    /// Sorts the edges that were added into ramps and links.
    pub fn connect(&mut self) {
        for Block { edges, ramps, links, .. } in &mut self.blocks {
            let mut all_places = [const { Vec::new() }; 4];
            for (edge, (rival, places)) in std::mem::take(edges) {
                if edge.port == Port::Core || edge.to == FifoIndex::default() {
                    ramps.push(rival.ramp);
                } else {
                    links[edge.port as usize].rivals.push(rival);
                    all_places[edge.port as usize].push(places);
                }
            }
            links.iter_mut().zip(all_places).for_each(|(link, places)| link.order(&places));
        }
    }

    /// Whether an edge of a PE has passed on the oldest wavelet, and what is left of its turn if it was the last to use
    /// its link.
    pub fn outlet(&self, pe: PeId, edge: Edge) -> (bool, Option<u8>) {
        let (block, bit) = pe.position();
        let Block { fifos, ramps, links, .. } = &self.blocks[block];
        let link = links.get(edge.port as usize);
        let rival = link.and_then(|link| link.rivals.iter().find(|rival| rival.ramp.edge == edge));
        let ramp = rival.map(|rival| &rival.ramp).or_else(|| ramps.iter().find(|ramp| ramp.edge == edge));
        let has_served =
            ramp.is_some_and(|ramp| ramp.served.get(bit)) && !fifos[edge.from.index()].popped.get(bit);
        (
            has_served,
            link.filter(|_| rival.is_some_and(|rival| rival.holds.get(bit))).map(|link| link.turns.get(bit)),
        )
    }

    /// Lets a core play its tape. One that `is_starved` has waited for its first wavelet.
    pub fn admit(&mut self, pe: PeId, is_starved: bool) {
        let (block, bit) = pe.position();
        self.blocks[block].cores.admit(bit, is_starved);
    }

    /// Undoes that, for a core that has played all of its tape.
    pub fn dismiss(&mut self, pe: PeId) {
        let (block, bit) = pe.position();
        self.blocks[block].cores.dismiss(bit);
    }

    /// Notes that a core's tape may have grown.
    #[inline]
    pub fn announce(&mut self, pe: PeId) {
        let (block, bit) = pe.position();
        self.blocks[block].cores.announce(bit);
        self.blocks[block].asleep_from = self.cycle + AWAKE;
    }

    /// The untimed cycles that are left of a core's step.
    #[inline]
    pub fn remaining(&self, pe: PeId) -> Tick {
        let (block, bit) = pe.position();
        self.blocks[block].cores.remaining(bit)
    }

    /// What a core waits for.
    pub fn obstacle(&self, pe: PeId) -> Option<Obstacle> {
        let (block, bit) = pe.position();
        self.blocks[block].cores.obstacle(bit)
    }

    /// Gives each core that has finished a step its next, or notes that it has [caught up](Self::caught_up).
    #[inline(never)]
    pub fn load(&mut self, tapes: &mut Table<PeId, Tape>) {
        for (index, (block, tapes)) in
            self.blocks.iter_mut().zip(tapes.as_mut_slice().as_chunks_mut().0).enumerate()
        {
            if block.asleep_from > self.cycle {
                block.cores.load(tapes, |bit| self.caught_up.push(PeId::new(SLOTS * index + bit)));
            }
        }
    }

    /// The first phase of a cycle.
    #[inline(never)]
    pub fn decide(&mut self) {
        vectorized!(simd => self.decide_with(simd));
    }

    #[inline(always)]
    fn decide_with<S: Simd>(&mut self, simd: S) {
        self.outcome = Cycle::default();
        for index in 0..self.blocks.len() {
            if self.blocks[index].asleep_from > self.cycle {
                self.outcome.blocks += 1;
                self.blocks[index].has_moved = Some(self.decide_block(simd, index));
                if self.blocks[index].has_moved == Some(true) {
                    self.outcome.is_active = true;
                    self.wake(index.saturating_sub(self.reach)..index + self.reach + 1);
                }
            }
        }
    }

    /// Wakes those of `blocks` that exist.
    #[inline(always)]
    fn wake(&mut self, blocks: Range<usize>) {
        let end = blocks.end.min(self.blocks.len());
        self.blocks[blocks.start..end].iter_mut().for_each(|block| block.asleep_from = self.cycle + AWAKE);
    }

    /// The second phase.
    #[inline(never)]
    pub fn commit(&mut self) {
        vectorized!(simd => self.commit_with(simd));
    }

    #[inline(always)]
    fn commit_with<S: Simd>(&mut self, simd: S) {
        for (index, block) in self.blocks.iter_mut().enumerate() {
            if block.asleep_from <= self.cycle {
                continue;
            }
            // A neighbour has woken it too late to decide anything, so all its wavelets stay.
            if block.has_moved.take().is_none() {
                block.used.iter().for_each(|fifo| block.fifos[fifo.index()].held = Plane([u64::MAX; _]));
            }
            for &(fifo, port) in &block.inflows {
                let offset = -self.offsets[port as usize % 4];
                block.fifos[fifo.index()].pushed.add(self.sent.shifted(
                    simd,
                    sent_wire(port, fifo),
                    index,
                    offset,
                ));
            }
            for &fifo in &block.used {
                let full = block.fifos[fifo.index()].commit(simd, self.capacities[fifo.index()]);
                self.full.at(fifo.index(), index).store(full);
            }
        }
        self.cycle += 1;
    }

    /// The first phase for one block. Says whether anything moves or works.
    #[inline(always)]
    fn decide_block<S: Simd>(&mut self, simd: S, index: usize) -> bool {
        let Timing { blocks, full, sent, .. } = self;
        let Block { fifos, ramps, links, cores, .. } = &mut blocks[index];
        let (mut active, noted) = cores.step(simd, fifos, &self.inputs, &self.outputs, full, index);
        if noted.any() {
            self.noted.extend(noted.ones().map(|bit| PeId::new(SLOTS * index + bit)));
        }
        for ramp in ramps {
            active |= ramp.step(simd, fifos, full.at(ramp.edge.to.index(), index));
        }
        for (link, offset) in links.iter_mut().zip(self.offsets) {
            if !link.rivals.is_empty() {
                let moved = link.step(simd, fifos, (full, sent), (index, offset), self.link_turn);
                self.outcome.hops += Plane::of(moved).count();
                active |= moved;
            }
        }
        Plane::of(active).any()
    }
}
