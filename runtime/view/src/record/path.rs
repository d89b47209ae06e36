//! The critical path, found as the run goes.
//!
//! A core works in *legs*: stretches without a gap. Each leg records the action (a send, a receive or the
//! end of an instruction) that let it start. Wavelets and freed slots carry that action through the fabric
//! in a [`Provenance`]. The critical path is the chain of causes behind the last leg to end.
//!
//! To bound memory, unreachable legs are pruned, and if too many remain, long chains are sampled. Totals
//! stay exact because each leg holds the sum of those before it.

use std::sync::Arc;

use tungsten_compile::bytecode::{Pc, Queue};
use tungsten_compile::program::Program;
use tungsten_ir::fabric::Coord;
use tungsten_ir::{Id, Table, id};
use tungsten_sim::Kind;
use tungsten_sim::state::{Buffer, Need};
use tungsten_sim::trace::TraceEvent;

use super::provenance::{Provenance, Provenances, Stamp};

/// The events that gather before they are followed.
const BATCH: usize = 128;

/// The legs that may gather before they are pruned.
pub const MOST_LEGS: usize = 1 << 20;

id! {
    /// A [`Leg`]. The first stands for the host and the start of the run.
    pub LegId;
}

/// A point in a core's work: a cycle in one of its legs.
#[derive(Clone, Copy, Debug)]
pub struct Action {
    leg: LegId,
    cycle: u64,
}

impl Default for Action {
    fn default() -> Self {
        Action { leg: LegId::new(0), cycle: 0 }
    }
}

#[derive(Clone, Copy, Debug, Default)]
pub struct Leg {
    pub at: Coord,
    pub start: u64,
    /// The instruction that it starts with.
    pub pc: Option<Pc>,
    /// The queue that the core waited for until then.
    pub awaited: Option<Buffer>,
    /// How many legs its chain has up to here, and the cycles of those before it.
    pub ordinal: u64,
    pub computed: u64,
    cause: Action,
}

#[derive(Default)]
struct Tile {
    /// The core's leg, and the end of its last instruction.
    now: Action,
    /// Whether the instruction under way has been seen to act.
    is_awake: bool,
    /// The queues that threads wait for, one bit each.
    inputs: u16,
    outputs: u16,
    provenances: Provenances,
}

impl Tile {
    fn provenance(&mut self, buffer: Buffer) -> &mut Provenance {
        self.provenances.entry(buffer)
    }

    /// Among the wavelets and free slots that threads wait for, the last to arrive in the gap before `cycle`.
    fn release(&self, cycle: u64) -> Option<(Buffer, Stamp)> {
        let heads = queues(self.inputs).map(Buffer::Input);
        let heads = heads.filter_map(|buffer| Some((buffer, self.provenances.get(buffer)?.head()?)));
        let rooms = queues(self.outputs).map(Buffer::Output);
        let rooms = rooms
            .filter_map(|buffer| Some((buffer, self.provenances.get(buffer)?.room_after(self.now.cycle)?)));
        let awaited = rooms.chain(heads);
        let in_the_gap = awaited.filter(|(_, stamp)| stamp.from > self.now.cycle && stamp.from <= cycle);
        in_the_gap.max_by_key(|(_, stamp)| stamp.from)
    }
}

fn bit(queue: Queue) -> u16 {
    1 << queue.0
}

fn queues(mut bits: u16) -> impl Iterator<Item = Queue> {
    std::iter::from_fn(move || {
        let lowest = (bits != 0).then(|| Queue(bits.trailing_zeros() as u8));
        bits &= bits.wrapping_sub(1);
        lowest
    })
}

/// An event that has yet to be followed.
#[derive(Clone, Copy)]
struct Pending {
    cycle: u64,
    at: Coord,
    /// The tile that it is in, and the one that its wavelet enters.
    index: usize,
    beyond: usize,
    event: TraceEvent,
}

impl Pending {
    /// The buffers that it changes, each with its tile.
    fn buffers(self) -> [Option<(usize, Buffer)>; 2] {
        let (own, into) = match self.event {
            TraceEvent::Sent { queue, .. } => (Some(Buffer::Output(queue)), None),
            TraceEvent::Took { queue } => (Some(Buffer::Input(queue)), None),
            TraceEvent::Moved { from, into, .. } => (Some(from), into),
            TraceEvent::Freed { buffer } => (Some(buffer), None),
            TraceEvent::Ran { .. } | TraceEvent::Waited { .. } | TraceEvent::Switched { .. } => (None, None),
        };
        [own.map(|own| (self.index, own)), into.map(|into| (self.beyond, into))]
    }
}

pub struct Paths {
    program: Arc<Program>,
    tiles: Vec<Tile>,
    legs: Table<LegId, Leg>,
    pending: Vec<Pending>,
    most_legs: usize,
    prune_at: usize,
}

impl Paths {
    pub fn new(program: &Arc<Program>, most_legs: usize) -> Self {
        let most_legs = most_legs.max(4 * program.tiles.len());
        Self {
            program: Arc::clone(program),
            tiles: program.tiles.iter().map(|_| Tile::default()).collect(),
            legs: vec![Leg::default()].into(),
            pending: Vec::with_capacity(BATCH),
            most_legs,
            prune_at: most_legs,
        }
    }

    /// Notes an event in the tile `index`. It counts from the next [`catch_up`](Self::catch_up) at the latest.
    pub fn record(&mut self, cycle: u64, at: Coord, index: usize, event: TraceEvent) {
        let beyond = match event {
            TraceEvent::Moved { from: Buffer::Router(_), port, .. } => {
                at.step(port).and_then(|at| self.program.bounds.index(at)).unwrap_or(index)
            }
            _ => index,
        };
        self.pending.push(Pending { cycle, at, index, beyond, event });
        if self.pending.len() == BATCH {
            self.catch_up();
        }
    }

    /// Follows the events that have gathered.
    pub fn catch_up(&mut self) {
        let mut pending = std::mem::take(&mut self.pending);
        if pending.chunk_by(|a, b| a.index == b.index).count() > BATCH / 4 {
            self.touch(&pending);
        }
        pending.drain(..).for_each(|event| self.follow(event));
        self.pending = pending;
    }

    /// Stepped routers report a whole cycle at a time, so nearly every event misses the host's cache. Reading all their
    /// buffers first lets those misses overlap.
    fn touch(&self, pending: &[Pending]) {
        let (mut found, mut len) = ([None; 2 * BATCH], 0);
        for (index, buffer) in pending.iter().flat_map(|event| event.buffers()).flatten() {
            (found[len], len) = (self.tiles[index].provenances.get(buffer), len + 1);
        }
        std::hint::black_box(
            found[..len].iter().flatten().fold(0, |all, provenance| all ^ provenance.touch()),
        );
    }

    fn follow(&mut self, Pending { cycle, at, index, beyond, event }: Pending) {
        if self.legs.len() >= self.prune_at {
            self.prune();
        }
        match event {
            TraceEvent::Ran { pc, cycles, .. } => self.finish(cycle, at, index, pc, cycles),
            TraceEvent::Waited { pc, need, .. } => {
                self.finish(cycle, at, index, pc, 0);
                match need {
                    Need::Input(queue) => self.tiles[index].inputs |= bit(queue),
                    Need::Output(queue) => self.tiles[index].outputs |= bit(queue),
                    _ => {}
                }
            }
            TraceEvent::Sent { queue, .. } => {
                let origin = self.act(cycle, at, index, false);
                let from = cycle + u64::from(self.program.machine.delays.output_queue);
                self.tiles[index].outputs &= !bit(queue);
                let provenance = self.tiles[index].provenance(Buffer::Output(queue));
                provenance.obstacle(cycle, usize::MAX);
                provenance.push(Stamp { from, origin });
            }
            TraceEvent::Took { queue } => {
                let origin = self.act(cycle, at, index, false);
                self.tiles[index].inputs &= !bit(queue);
                self.tiles[index].provenance(Buffer::Input(queue)).free(cycle, Some(origin));
            }
            TraceEvent::Moved { from, color, wavelet, into, .. } => {
                let origin = self.moved(cycle, at, (index, from), into.map(|into| (beyond, into)));
                let commanded = if wavelet.kind == Kind::Flip { Some(Buffer::Router(color)) } else { into };
                if let Some(buffer) = commanded.filter(|_| matches!(wavelet.kind, Kind::Control | Kind::Flip))
                {
                    self.tiles[beyond].provenance(buffer).opened.origin = origin;
                }
            }
            TraceEvent::Freed { buffer } => self.tiles[index].provenance(buffer).free(cycle, None),
            TraceEvent::Switched { color, is_input: true, .. } => {
                self.tiles[index].provenance(Buffer::Router(color)).opened.from = cycle + 1;
            }
            TraceEvent::Switched { .. } => {}
        }
    }

    /// Moves a wavelet between buffers of two tiles, and returns the action that determined when.
    fn moved(
        &mut self,
        cycle: u64,
        at: Coord,
        from: (usize, Buffer),
        into: Option<(usize, Buffer)>,
    ) -> Action {
        let machine = self.program.machine;
        let (delay, depth) = match (from.1, into) {
            (_, Some((_, Buffer::Input(queue)))) => {
                let mut inputs = self.program.image(at).into_iter().flat_map(|image| &image.inputs);
                (machine.delays.ramp_down, inputs.find(|it| it.queue == queue).map_or(0, |it| it.depth))
            }
            (Buffer::Output(_), _) => (machine.delays.ramp_up, machine.router_buffer),
            _ => (machine.delays.hop, machine.router_buffer),
        };
        let obstacle =
            into.and_then(|(tile, into)| self.tiles[tile].provenance(into).obstacle(cycle, depth.into()));
        let origin = self.tiles[from.0].provenance(from.1).leave(cycle, obstacle);
        if let Some((tile, into)) = into {
            self.tiles[tile].provenance(into).push(Stamp { from: cycle + u64::from(delay), origin });
        }
        origin
    }

    /// An instruction that started in `cycle` is over.
    fn finish(&mut self, cycle: u64, at: Coord, index: usize, pc: Pc, cycles: u32) {
        let leg = self.act(cycle, at, index, true).leg;
        self.legs[leg].pc.get_or_insert(pc);
        let tile = &mut self.tiles[index];
        (tile.now.cycle, tile.is_awake) = (tile.now.cycle.max(cycle + u64::from(cycles)), false);
    }

    /// Records that a core acts in `cycle`, and starts a new leg if it was stalled until then. In the middle of
    /// an instruction, a later cycle is a stall only if something that the core waited for arrived meanwhile.
    fn act(&mut self, cycle: u64, at: Coord, index: usize, starts_instruction: bool) -> Action {
        let tile = &mut self.tiles[index];
        let is_first = tile.now.leg.index() == 0;
        if !std::mem::replace(&mut tile.is_awake, true) && (is_first || cycle > tile.now.cycle) {
            let release = tile.release(cycle);
            if release.is_some() || starts_instruction || is_first {
                let cause = release.map_or(tile.now, |(_, stamp)| stamp.origin);
                let before = self.legs[cause.leg];
                tile.now.leg = self.legs.push(Leg {
                    at,
                    start: cycle,
                    pc: None,
                    awaited: release.map(|(queue, _)| queue),
                    ordinal: before.ordinal + 1,
                    computed: before.computed + cause.cycle.saturating_sub(before.start),
                    cause,
                });
            }
        }
        Action { leg: tile.now.leg, cycle }
    }

    fn origins(&mut self) -> impl Iterator<Item = &mut Action> {
        self.tiles.iter_mut().flat_map(|tile| tile.provenances.origins().chain([&mut tile.now]))
    }

    /// Drops the legs that nothing leads to, and if too many remain, all but every 2nd, 4th ... of a chain.
    fn prune(&mut self) {
        let mut is_held = vec![false; self.legs.len()];
        self.origins().for_each(|origin| is_held[origin.leg.index()] = true);
        is_held[0] = true;
        let mut is_reached = is_held.clone();
        let mut by_rank = [0; u64::BITS as usize + 1];
        for (id, leg) in self.legs.iter().rev() {
            if is_reached[id.index()] {
                is_reached[leg.cause.leg.index()] = true;
                by_rank[leg.ordinal.trailing_zeros() as usize] += usize::from(!is_held[id.index()]);
            }
        }
        let fits = |&rank: &usize| by_rank[rank..].iter().sum::<usize>() <= self.most_legs / 4;
        let least_rank = (0..by_rank.len()).find(fits).unwrap_or(by_rank.len());

        // Maps each kept leg to its new ID, and each dropped leg to the cause that replaces it.
        let mut fates: Table<LegId, Result<LegId, Action>> = Table::default();
        for (id, &leg) in std::mem::take(&mut self.legs).iter() {
            let cause = if id.index() == 0 { leg.cause } else { renamed(leg.cause, &fates) };
            let is_kept = is_held[id.index()]
                || is_reached[id.index()] && leg.ordinal.trailing_zeros() as usize >= least_rank;
            fates.push(if is_kept { Ok(self.legs.push(Leg { cause, ..leg })) } else { Err(cause) });
        }
        self.origins().for_each(|origin| *origin = renamed(*origin, &fates));
        self.prune_at = self.most_legs.max(2 * self.legs.len());
    }

    /// The legs that led to the last instruction, in order, each with the cycle in which the path left it.
    pub fn critical(&self) -> Vec<(Leg, u64)> {
        let last = self.tiles.iter().rev().map(|tile| tile.now).max_by_key(|origin| origin.cycle);
        let origins = std::iter::successors(last, |origin| Some(self.legs[origin.leg].cause));
        let origins = origins.take_while(|origin| origin.leg.index() != 0);
        let mut legs: Vec<_> = origins.map(|origin| (self.legs[origin.leg], origin.cycle)).collect();
        legs.reverse();
        legs
    }
}

fn renamed(origin: Action, fates: &Table<LegId, Result<LegId, Action>>) -> Action {
    fates[origin.leg].map_or_else(|cause| cause, |leg| Action { leg, ..origin })
}

#[cfg(test)]
mod tests {
    use std::any::Any;
    use std::ops::ControlFlow;

    use tungsten_sim::Simulator;
    use tungsten_sim::trace::Tracer;

    use super::*;
    use tungsten::{Design, Options};

    impl Tracer for Paths {
        fn record(&mut self, cycle: u64, at: Coord, event: TraceEvent) {
            Paths::record(self, cycle, at, at.x.into(), event);
        }

        fn caught_up(&mut self, _cycle: u64) {
            self.catch_up();
        }
    }

    /// Two PEs hit one value back and forth. Returns the critical path and the number of legs held.
    fn rally(most_legs: usize) -> (Vec<(Leg, u64)>, usize) {
        let layout = "let a = color() let b = color()
            hstack(paint(paint(code(tile() 'k [tx:a rx:b SERVES:1]) a [C>R]) b [R>C])
                   paint(paint(code(tile() 'k [tx:b rx:a SERVES:0]) b [C>L]) a [L>C]))";
        let kernel = "xp param SERVES; socket tx, rx; sp ball = 0;
            forall i in [0..500] {
                if (SERVES == 1) { tx[] <- ball; }
                ball <- rx[];
                if (SERVES == 0) { tx[] <- ball; }
            }";
        let design = Design::from_sources(layout, [("k.w", kernel)]).unwrap();
        let program = Arc::new(design.compile(&Options::default()).unwrap().0);
        let paths = Box::new(Paths::new(&program, most_legs));
        let mut simulator = Simulator::traced(program, Default::default(), paths);
        simulator.run(None, &mut |_| ControlFlow::Continue(()));
        let paths: Box<Paths> = (simulator.take_tracer().unwrap() as Box<dyn Any>).downcast().unwrap();
        (paths.critical(), paths.legs.len())
    }

    #[test]
    fn thinning_bounds_the_legs_and_keeps_the_totals() {
        let ((whole, _), (thinned, held)) = (rally(MOST_LEGS), rally(64));
        assert_eq!(whole.len(), 1001);
        assert!(held <= 64, "{held}");
        for (leg, end) in &thinned {
            let (same, its_end) = whole[leg.ordinal as usize - 1];
            assert_eq!(
                (leg.at, leg.start, leg.computed, *end),
                (same.at, same.start, same.computed, its_end)
            );
        }
        assert_eq!(thinned.last().unwrap().0.ordinal, 1001);
    }
}
