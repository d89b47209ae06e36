//! Finds the runs of a partition at load.

use tungsten_ir::fabric::Port;
use tungsten_ir::{Id, Table};

use super::{Block, Expresses, Run, Stretch};
use crate::engine::fabric::buffer::{Entrance, Location, Mode, RouterBuffer};
use crate::engine::fabric::{BufferId, Fabric};
use crate::engine::mask::Mask;
use crate::engine::planes::WORDS;
use crate::engine::simd::with_simd;
use crate::engine::wiring::Topology;
use crate::options::FastPath;

/// A wavelet takes about as long to enter and leave a stretch as to be stepped through fewer buffers than this.
const SHORTEST: usize = 8;
/// The work between two attempts to open the runs: at least the first, and the second for each run.
const INTERVAL: [u64; 2] = [2048, 32];

impl Expresses {
    pub(in crate::engine::fabric) fn new(fabric: &Fabric, topology: &Topology) -> Expresses {
        let is_forced = match topology.self_timing {
            _ if topology.is_traced || with_simd!(_simd => Some(())).is_none() => {
                return Expresses::default();
            }
            FastPath::Never => return Expresses::default(),
            setting => setting != FastPath::Auto,
        };
        let shortest = if is_forced { 1 } else { SHORTEST };
        let mut runs: Table<_, Run> = Table::default();
        let mut ports: Table<BufferId, _> =
            fabric.buffers.ids().map(|id| fabric.only_way(id, topology)).collect();
        let next = |(id, port): (BufferId, Port)| fabric.buffers[id].next[port as usize];
        let mut is_fed: Table<BufferId, bool> = vec![false; ports.len()].into();
        ports.iter().filter_map(|(id, port)| Some((id, (*port)?))).for_each(|way| is_fed[next(way)] = true);
        for mut id in ports.ids().filter(|&id| !is_fed[id]) {
            let mut chain = Vec::new();
            while let Some(port) = ports[id].take() {
                chain.push((id, port));
                id = next((id, port));
            }
            // A stepped buffer lies between two runs.
            let pieces = chain.chunks(64 + 1).map(|piece| &piece[..piece.len().min(64)]);
            pieces.filter(|piece| piece.len() >= shortest).for_each(|piece| _ = runs.push(Run::new(piece)));
        }
        let mut run_of: Table<BufferId, _> = vec![None; if runs.is_empty() { 0 } else { ports.len() }].into();
        for (id, run) in runs.iter() {
            run.buffers.iter().for_each(|&(buffer, _)| run_of[buffer] = Some(id));
        }
        Expresses {
            blocks: vec![Block::default(); runs.len().div_ceil(WORDS)],
            interval: if is_forced { 1 } else { INTERVAL[0].max(INTERVAL[1] * runs.len() as u64) },
            runs,
            run_of,
            shortest,
            ..Expresses::default()
        }
    }
}

impl Run {
    fn new(buffers: &[(BufferId, Port)]) -> Run {
        let nowhere = BufferId::new(RouterBuffer::NOWHERE);
        let stretch = Stretch {
            first: 0,
            last: 0,
            head: nowhere,
            exit: (nowhere, Entrance::CLOSED),
            wavelets: Default::default(),
            used: Mask::NONE,
            hops: 0,
            last_move: 0,
        };
        Run { buffers: buffers.to_vec(), contested: Mask::NONE, rest: 0, failures: 0, stretch }
    }
}

impl Fabric {
    /// The link by which a stepped buffer passes all that it gets from another router to a stepped buffer, if it does.
    fn only_way(&self, id: BufferId, topology: &Topology) -> Option<Port> {
        let buffer = &self.buffers[id];
        let (port, (entrance, _)) = (buffer.outputs.only_link()?, buffer.entrance.parts()?);
        let (router, next) = (&self.routers[buffer.router], &self.buffers[buffer.next[port as usize]]);
        let is_fed =
            entrance == Port::Core || router.feeders().any(|feeder| self.feeders[feeder].target == id);
        let is_steady = self.switches[id].count() == 1 && !topology.plan(router.at)?.volatile;
        let is_stepped =
            [buffer.location, next.location] == [Location::Interior; 2] && buffer.mode == Mode::Painted;
        let may_enter = next.entrance == Entrance::new(port.opposite(), buffer.color)
            || self.switches[buffer.next[port as usize]].count() > 1;
        (is_steady && is_stepped && may_enter && !is_fed).then_some(port)
    }
}
