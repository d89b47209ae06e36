//! Loading and running a program.

use std::num::NonZeroUsize;
use std::ops::ControlFlow;
use std::sync::Arc;

use tungsten_compile::image::Image;
use tungsten_compile::program::{ImageId, Program};
use tungsten_ir::Table;
use tungsten_ir::fabric::Coord;

use crate::engine::band::Band;
use crate::engine::channel::{ChannelId, Stamp};
use crate::engine::core::Code;
use crate::engine::decoupled::Decoupling;
use crate::engine::exchange::{Parcel, exchange, introduce};
use crate::engine::lanes::Pattern;
use crate::engine::partition::Partition;
use crate::engine::snapshot::{Machinery, Snapshot, Stretches};
use crate::engine::time::{NEVER, Tick};
use crate::engine::wiring::{self, Topology};
use crate::jitter::Jitter;
use crate::options::{FastPath, Options, Progress, Schedule};
use crate::pace::{Pace, Stride};
use crate::ranks::{self, Peers, Ranks, Request};
use crate::state::{Event, EventKind, Stop};
use crate::trace::Tracer;
use crate::workers::Workers;

/// Time advances in epochs of this many cycles. Faults, rest and interruptions are noticed at their ends.
pub const EPOCH: u64 = 2048;
/// When ticks reach twice this, their origin moves on by it.
const ERA: Tick = Stamp::TICKS / 4;
/// Partitions run an epoch in windows of this many cycles. Few promises cross a boundary, so PEs near one lag
/// behind the rest, and in a longer window too many of them do for the cache.
const WINDOW: Tick = 512;
/// The fewest PEs that are worth a thread.
const PES_PER_THREAD: usize = 2048;
/// A layout of up to this many PEs keeps a copy of its state at load, so that a restart need not build it.
const MOST_PES_COPIED: usize = 1 << 14;

/// A program on a simulated wafer.
pub struct Simulator {
    pub(crate) topology: Arc<Topology>,
    pub(crate) partitions: Vec<Partition>,
    workers: Workers,
    parcel: Parcel,
    decoupling: Decoupling,
    /// The processes that hold the other rows, if there are any.
    pub(crate) ranks: Option<Ranks>,
    schedule: Schedule,
    /// Everything before this cycle has happened, and nothing after.
    pub(crate) now: u64,
    /// The cycle that tick 0 stands for.
    origin: u64,
    /// How far the origin moves at a time.
    era: Tick,
    pub(crate) events: Vec<Event>,
    /// The prints that `events` no longer holds.
    pub(crate) forgotten_prints: u64,
    jitter: Option<Jitter>,
    at_load: Option<AtLoad>,
    /// While several epochs run as one and a core might fault: each partition as it was before.
    snapshots: Vec<Snapshot>,
}

/// What a restart returns to.
#[derive(Clone)]
struct AtLoad {
    partitions: Vec<Machinery>,
    transient: Table<ImageId, Stretches>,
}

impl Simulator {
    /// Loads `program`. Nothing runs yet.
    pub fn new(program: Arc<Program>, options: Options) -> Simulator {
        Simulator::load(program, options, false, None)
    }

    /// On rank 0, loads a band of `program` on each rank, once [`ranks::handshake()`] has found them ready.
    /// The result stands for the whole layout, and any earlier one must not be used again.
    ///
    /// The schedule is the fast one. `options.threads` counts for each rank, and is one by default.
    pub fn spread(program: Arc<Program>, options: Options, peers: Arc<dyn Peers>) -> Simulator {
        let ranks = Ranks::new(peers, program.bounds);
        ranks.tell_all(&Request::Load(options));
        let threads = options.threads.or(NonZeroUsize::new(1));
        Simulator::load(program, Options { schedule: Schedule::Fast, threads, ..options }, false, Some(ranks))
    }

    /// Loads `program` to run on one thread, router by router, telling `tracer` of every step.
    pub fn traced(program: Arc<Program>, options: Options, tracer: Box<dyn Tracer>) -> Simulator {
        let mut simulator =
            Simulator::load(program, Options { threads: NonZeroUsize::new(1), ..options }, true, None);
        let partition = &mut simulator.partitions[0];
        let mut buffers: Table<ChannelId, _> = vec![None; partition.net.channels.len()].into();
        partition.inputs().for_each(|(tail, channel)| buffers[channel] = Some(tail.buffer));
        partition.log.buffers = buffers;
        partition.log.tracer = Some(tracer);
        simulator
    }

    /// The tracer, if there is one.
    pub fn tracer(&self) -> Option<&dyn Tracer> {
        self.partitions[0].log.tracer.as_deref()
    }

    /// The same, to change.
    pub fn tracer_mut(&mut self) -> Option<&mut dyn Tracer> {
        self.partitions[0].log.tracer.as_deref_mut()
    }

    /// Stops tracing, and returns the tracer.
    pub fn take_tracer(&mut self) -> Option<Box<dyn Tracer>> {
        self.partitions[0].log.tracer.take()
    }

    fn load(program: Arc<Program>, options: Options, is_traced: bool, ranks: Option<Ranks>) -> Simulator {
        let bounds = program.bounds;
        let all_rows = bounds.origin.y..bounds.origin.y + bounds.height;
        let rows = ranks.as_ref().map_or(all_rows, |ranks| ranks.bands[ranks.own].clone());
        let paying = || {
            std::thread::available_parallelism()
                .map_or(1, NonZeroUsize::get)
                .min(bounds.area() / PES_PER_THREAD)
        };
        let threads = match options.schedule {
            Schedule::Fast => options.threads.map_or_else(paying, NonZeroUsize::get),
            Schedule::Lockstep => 1,
        };
        let topology = Arc::new(Topology::new(Arc::clone(&program), &options, is_traced));
        let code = |image| {
            Code::new(image, program.machine, options.flat_addressing, topology.lanes != FastPath::Never)
        };
        let codes = Arc::new(program.images.values().map(code).collect());
        let pattern = Pattern::of(&topology, &codes);
        // Borders run along the lines of lanes. Ranks always have rows.
        let has_columns = pattern.favours_columns && ranks.is_none();
        let columns = bounds.origin.x..bounds.origin.x + bounds.width;
        let threads = threads.min(if has_columns { columns.len() } else { rows.len() }).max(1);
        let band = |part| match has_columns {
            true => Band { columns: ranks::share(&columns, part, threads), rows: rows.clone() },
            false => Band { columns: columns.clone(), rows: ranks::share(&rows, part, threads) },
        };
        let workers = Workers::new(threads);
        let jitter = options.jitter.map(Jitter::new);
        let mut partitions = workers.session(|pool| {
            pool.map(threads, |part| wiring::build(&topology, &codes, band(part), pattern, jitter))
        });
        let (parcel, schedule) = (introduce(&mut partitions, ranks.as_ref()), options.schedule);
        let decoupling =
            Decoupling::new(&partitions, if ranks.is_some() { FastPath::Never } else { topology.decoupling });
        Simulator {
            decoupling,
            topology,
            partitions,
            workers,
            parcel,
            ranks,
            schedule,
            now: 0,
            origin: 0,
            era: ERA,
            events: Vec::new(),
            forgotten_prints: 0,
            jitter,
            at_load: None,
            snapshots: Vec::new(),
        }
    }

    /// Returns to the state at load, at cycle 0. The globals keep their values, the tracer stays, and what has
    /// left by a port can still be collected.
    pub fn restart(&mut self) {
        self.ranks.iter().for_each(|ranks| ranks.tell_all(&Request::Restart));
        let at_load = self.at_load.take().unwrap_or_else(|| self.build_again());
        self.at_load = (self.program().bounds.area() <= MOST_PES_COPIED).then(|| at_load.clone());
        for (partition, fresh) in self.partitions.iter_mut().zip(at_load.partitions) {
            partition.restart(fresh, &at_load.transient);
        }
        (self.now, self.origin, self.forgotten_prints) = (0, 0, 0);
        self.events.clear();
        self.decoupling.rewind(&self.partitions, 0);
    }

    fn build_again(&self) -> AtLoad {
        let (topology, codes, jitter) = (&self.topology, &self.partitions[0].codes, self.jitter);
        let bands: Vec<_> = self.partitions.iter().map(|partition| partition.band.clone()).collect();
        let pattern = Pattern::of(topology, codes);
        let build = |part: usize| {
            let mut partition = wiring::build(topology, codes, bands[part].clone(), pattern, jitter);
            partition.memory = Vec::new();
            partition
        };
        let mut partitions = self.workers.session(|pool| pool.map(bands.len(), build));
        introduce(&mut partitions, self.ranks.as_ref());
        let transient = |image: &Image| {
            let bytes = |words: &[u16]| words.iter().flat_map(|word| word.to_le_bytes()).collect();
            image
                .transient()
                .into_iter()
                .map(|words| (2 * words.start, bytes(&image.memory[words])))
                .collect()
        };
        let partitions = partitions.into_iter().map(Machinery::from).collect();
        AtLoad { partitions, transient: self.program().images.values().map(transient).collect() }
    }

    /// Moves the origin of timestamps every few thousand cycles, which otherwise takes a very long run.
    #[doc(hidden)]
    pub fn shorten_eras(&mut self) {
        self.ranks.iter().for_each(|ranks| ranks.tell_all(&Request::ShortenEras));
        self.era = EPOCH as Tick;
    }

    /// The program loaded.
    pub fn program(&self) -> &Arc<Program> {
        &self.topology.program
    }

    /// Runs until nothing can move, a PE faults, cycle `until` is reached or `progress` breaks. A later
    /// call goes on from there.
    pub fn run(&mut self, until: Option<u64>, progress: &mut dyn FnMut(Progress) -> ControlFlow<()>) -> Stop {
        let until = until.unwrap_or(u64::MAX).max(self.now);
        let mut pace = Pace::new(self.work(), self.topology.self_timing);
        let stop = loop {
            let Stride { epochs, needs_snapshots } = match (self.schedule, &self.ranks) {
                (Schedule::Fast, None) => {
                    pace.next(&self.partitions, self.work(), self.decoupling.is_decoupled())
                }
                _ => Stride::ONE_EPOCH,
            };
            let end = ((self.now / EPOCH + epochs) * EPOCH).min(until);
            if needs_snapshots && end > (self.now / EPOCH + 1) * EPOCH {
                let partitions = &self.partitions;
                self.snapshots =
                    self.workers.session(|pool| pool.map(partitions.len(), |it| partitions[it].snapshot()));
            }
            self.ranks.iter().for_each(|ranks| ranks.tell_all(&Request::Epoch(end)));
            match self.run_epoch(end, end == until) {
                ControlFlow::Continue(now) if now.cycle < end => pace.expect_fault(),
                ControlFlow::Break(stop) => break stop,
                ControlFlow::Continue(_) if end == until => break Stop::Limit,
                ControlFlow::Continue(now) if progress(now).is_break() => break Stop::Interrupted,
                ControlFlow::Continue(_) => {}
            }
        };
        self.couple(self.tick(self.now));
        self.close_lanes();
        stop
    }

    /// Hands a decoupled simulation that has reached `now` to the general engine, and returns when anything is next due.
    fn couple(&mut self, now: Tick) -> Tick {
        if self.decoupling.couple(&self.workers, &mut self.partitions, now) {
            self.run_window(now, now)
        } else {
            now
        }
    }

    /// Puts every core back where all but a running epoch expect it.
    pub(crate) fn close_lanes(&mut self) {
        if self.partitions.iter().any(|partition| partition.lanes.groups.is_some()) {
            self.workers.session(|pool| pool.each(&mut self.partitions, Partition::close_lanes));
        }
    }

    /// Runs up to cycle `end`, and breaks at a fault or at rest. Every rank does so together, but only the
    /// first learns of faults and of the others' work. If it `is_last`, the run stops there in any case.
    ///
    /// If there are snapshots, a fault returns to them instead.
    pub(crate) fn run_epoch(&mut self, end: u64, is_last: bool) -> ControlFlow<Stop, Progress> {
        let (start, limit) = (self.tick(self.now), self.tick(end));
        let due = match self.schedule {
            Schedule::Fast => self.run_ahead(start, limit, is_last || limit >= 2 * self.era),
            Schedule::Lockstep => self.run_in_lockstep(start, limit),
        };
        let (must_return, snapshots) = (self.must_return(), std::mem::take(&mut self.snapshots));
        if must_return {
            self.partitions
                .iter_mut()
                .zip(snapshots)
                .for_each(|(partition, it)| partition.restore(it, self.now));
            self.decoupling.rewind(&self.partitions, self.now);
            return ControlFlow::Continue(Progress { cycle: self.now, work: self.work() });
        }
        self.now = end;
        if due == NEVER || limit >= 2 * self.era {
            self.close_lanes();
        }
        let (has_faulted, work) = self.gather_logs();
        let is_at_rest = due == NEVER && self.come_to_rest(start);
        let now = self.now;
        if let Some(tracer) = self.tracer_mut() {
            tracer.caught_up(now);
        }
        let now = self.tick(now);
        let by = if now >= 2 * self.era { self.era } else { 0 };
        self.partitions.iter_mut().for_each(|partition| partition.shift(now, by));
        self.origin += u64::from(by);
        match () {
            () if has_faulted => ControlFlow::Break(Stop::Fault),
            () if is_at_rest => ControlFlow::Break(Stop::Rest),
            () => ControlFlow::Continue(Progress { cycle: end, work }),
        }
    }

    fn must_return(&self) -> bool {
        !self.snapshots.is_empty() && self.partitions.iter().any(|partition| partition.log.has_fault)
    }

    pub(crate) fn tick(&self, cycle: u64) -> Tick {
        (cycle - self.origin) as Tick
    }

    /// Runs an epoch on the fast schedule, and returns when anything is next due. Unless it `must_couple`, the
    /// simulation may stay decoupled.
    fn run_ahead(&mut self, mut start: Tick, limit: Tick, must_couple: bool) -> Tick {
        // Lanes fall out of step at the end of every window, and self-timed PEs leave the host's cache.
        let runs_ahead =
            |partition: &Partition| partition.lanes.groups.is_some() || partition.fabric.is_self_timed();
        let is_divided =
            self.partitions.len() > 1 && !self.partitions.iter().all(runs_ahead) || self.ranks.is_some();
        let longest = if is_divided { WINDOW } else { limit - start };
        let mut due = start;
        loop {
            start = match self.decoupling.run(&self.workers, &mut self.partitions, start, limit) {
                Some(tick) => tick,
                None if must_couple => return self.couple(limit),
                None => return limit,
            };
            let window =
                self.decoupling.window(&self.partitions, self.origin + u64::from(start)).min(longest);
            let end = limit.min(due.max(start) + window);
            due = self.run_window(start, end);
            if end == limit || self.must_return() {
                return due;
            }
            start = end;
        }
    }

    /// Runs rounds until nothing is left to do before `limit`, and returns when anything is next due.
    fn run_window(&mut self, start: Tick, limit: Tick) -> Tick {
        let Simulator { partitions, workers, parcel, ranks, snapshots, .. } = self;
        let is_tentative = !snapshots.is_empty();
        let ranks = ranks.as_ref();
        partitions.iter_mut().for_each(|partition| partition.net.scheduler.open(limit));
        workers.session(|pool| {
            if start < limit && partitions.iter().any(|partition| !partition.lane_plan.groups.is_empty()) {
                pool.each(partitions, |partition| partition.open_lanes(start));
            }
            let mut gvt = start;
            loop {
                exchange(pool, partitions, parcel, ranks);
                let outlooks = partitions.iter().map(Partition::outlook);
                let here = outlooks.fold((NEVER, false), |all, one| (all.0.min(one.0), all.1 | one.1));
                let (due, is_dirty) = ranks.map_or(here, |ranks| ranks.outlook(here));
                if due >= limit && !is_dirty || is_tentative && partitions.iter().any(|it| it.log.has_fault) {
                    return due;
                }
                gvt = due.clamp(gvt, limit);
                pool.round(partitions, gvt);
            }
        })
    }

    /// Runs an epoch cycle by cycle, and returns when anything is next due.
    fn run_in_lockstep(&mut self, start: Tick, limit: Tick) -> Tick {
        let partition = &mut self.partitions[0];
        for tick in start..limit {
            if partition.step(tick, tick + 1) == NEVER {
                break;
            }
        }
        partition.step(limit, limit)
    }

    /// Collects the epoch's events. Returns whether any is a fault, and the work done since load.
    fn gather_logs(&mut self) -> (bool, u64) {
        let first = self.events.len();
        for Partition { log, .. } in &mut self.partitions {
            self.events.append(&mut log.events);
            log.has_fault = false;
        }
        let mut work = self.work();
        if let Some(ranks) = &self.ranks {
            let logs = ranks.gather((self.events.split_off(first), work));
            work = logs.iter().map(|(_, work)| work).sum();
            self.events.extend(logs.into_iter().flat_map(|(events, _)| events));
        }
        let fresh = &mut self.events[first..];
        // A core's own events keep the order in which it made them.
        fn key(event: &Event) -> (u64, Coord, Option<&EventKind>) {
            (event.cycle, event.at, event.pc.is_none().then_some(&event.what))
        }
        fresh.sort_by(|a, b| key(a).cmp(&key(b)));
        (fresh.iter().any(|event| matches!(event.what, EventKind::Fault(_))), work)
    }

    /// With no actor due: if the wavelets inside channels have stopped too, sets the clock to the end of
    /// the last thing that happened.
    fn come_to_rest(&mut self, start: Tick) -> bool {
        let settled = self.partitions.iter().flat_map(|partition| partition.in_transit(NEVER));
        let settled =
            settled.filter_map(|(_, whereabouts)| whereabouts.arrived).max().map_or(0, |tick| tick + 1);
        let latest =
            self.partitions.iter().map(|partition| partition.log.latest).fold(settled.max(start), Tick::max);
        let here = [settled, latest];
        let [settled, latest] = self.ranks.as_ref().map_or(here, |ranks| ranks.latest(here));
        if settled > self.tick(self.now) {
            return false;
        }
        self.partitions.iter_mut().for_each(|partition| partition.net.scheduler.rewind(latest));
        self.now = self.origin + u64::from(latest);
        true
    }
}
