//! Builds one partition: the cores with their input queues, then their output queues, then the routers that are
//! left over.

use std::collections::VecDeque;
use std::ops::Range;
use std::sync::Arc;

use tungsten_compile::arithmetic::Rounding;
use tungsten_compile::bytecode::ThreadId;
use tungsten_compile::image::{Image, InputQueue};
use tungsten_compile::program::ImageId;
use tungsten_ir::fabric::{Color, Colors, Coord, Port};
use tungsten_ir::{Id, Table};

use super::topology::{Payload, Stage, Topology};
use crate::engine::band::Band;
use crate::engine::channel::{Cell, Channel, ChannelId};
use crate::engine::core::{Code, Core, CoreId, IssueUnit, QUEUES, REACH, THREADS, Teardowns, Thread};
use crate::engine::exchange::Mirrors;
use crate::engine::fabric::{Fabric, FabricBuilder, Intake};
use crate::engine::lanes::{LanePlan, LaneState, Pattern, Slots};
use crate::engine::net::Net;
use crate::engine::partition::{Grid, Partition, Tile};
use crate::engine::residency::Residency;
use crate::engine::scheduler::{ActorId, Scheduler};
use crate::engine::time::NEVER;
use crate::jitter::Jitter;
use crate::options::FastPath;
use crate::state::Buffer;
use crate::wavelet::Kind;

/// Cores are numbered in strips of this many columns, so that a block of the scheduler holds PEs that talk to
/// each other: a square, unless wavelets only ever travel along one axis.
fn strip_width(topology: &Topology) -> usize {
    match (
        topology.uses(Port::Left) || topology.uses(Port::Right),
        topology.uses(Port::Up) || topology.uses(Port::Down),
    ) {
        (true, true) => 8,
        (false, true) => 1,
        (_, false) => usize::MAX,
    }
}

/// The partition that holds a `band` of the layout.
pub fn build(
    topology: &Arc<Topology>,
    codes: &Arc<Table<ImageId, Code>>,
    band: Band,
    pattern: Pattern,
    jitter: Option<Jitter>,
) -> Partition {
    let (program, Band { columns, rows }) = (&topology.program, band.clone());
    let mut builder = Builder {
        topology,
        jitter,
        tiles: Grid::new(columns.clone(), rows.clone()),
        collapsed: Grid::new(columns.clone(), rows.clone()),
        net: Net {
            channels: Table::default(),
            cells: Vec::new(),
            intakes: Table::default(),
            teardowns: Table::default(),
            ramps: Default::default(),
            movers: Vec::new(),
            scheduler: Scheduler::new(ActorId::RESERVED),
        },
        cores: Table::default(),
        threads: 0,
        mirrors: Mirrors::default(),
        cells: 0,
    };
    builder.add_channel(0, 0, 1, ActorId::FABRIC, ActorId::ABSENT);
    // Where traffic has one direction, cores are numbered along it, so that one pass carries a burst all the way.
    let along = |range: &Range<u16>, forward: Port, at: u16| {
        let is_reversed = topology.uses(forward.opposite()) && !topology.uses(forward);
        if is_reversed { range.end - 1 - (at - range.start) } else { at }
    };
    let xs: Vec<u16> = columns.clone().map(|x| along(&columns, Port::Right, x)).collect();
    let ys: Vec<u16> = rows.clone().map(|y| along(&rows, Port::Up, y)).collect();
    for xs in xs.chunks(strip_width(topology)) {
        for &y in &ys {
            xs.iter().for_each(|&x| builder.add_core(Coord { x, y }));
        }
    }
    builder.cores.ids().for_each(|core| builder.add_outputs(core));
    let fabric = builder.add_routers(&band);

    let Builder { tiles, mut net, mut cores, threads, mirrors, cells, .. } = builder;
    let slots = Slots::new(topology, &band, pattern, &cores, &net);
    let mut lane_plan = match topology.lanes {
        FastPath::Auto => LanePlan::new(slots, &cores, &program.images, codes, &net, None),
        FastPath::Always(width) => LanePlan::new(slots, &cores, &program.images, codes, &net, Some(width)),
        FastPath::Never => LanePlan::default(),
    };
    let bytes = |image: ImageId| (2 * program.images[image].memory.len()).max(1).next_multiple_of(16);
    let memory = lane_plan.lay_out_memory(&mut cores, bytes);
    // Pages that stay zero are never touched, so the host need not provide them yet.
    net.cells = vec![Cell::default(); cells as usize];
    let memory = vec![0; memory + REACH];
    let threads = bytemuck::zeroed_vec(threads as usize + THREADS);
    net.scheduler = Scheduler::new(ActorId::RESERVED + cores.len());
    cores.ids().for_each(|core| net.scheduler.wake(core.actor(), 0));
    let (topology, codes, rewrites, log) =
        (Arc::clone(topology), Arc::clone(codes), Default::default(), Default::default());
    let mut partition = Partition {
        topology,
        codes,
        band,
        tiles,
        net,
        fabric,
        cores,
        threads,
        memory,
        rewrites,
        mirrors,
        log,
        lanes: LaneState::new(&lane_plan),
        lane_plan,
        residency: Residency::default(),
    };
    load_images(&mut partition, &program.images);
    partition
}

struct Builder<'a> {
    topology: &'a Topology,
    jitter: Option<Jitter>,
    tiles: Grid<Tile>,
    /// The colors whose buffers are known to be inside plain channels.
    collapsed: Grid<Colors>,
    net: Net,
    cores: Table<CoreId, Core>,
    mirrors: Mirrors,
    /// The threads and the cells handed out so far.
    threads: u32,
    cells: u32,
}

impl Builder<'_> {
    fn add_core(&mut self, at: Coord) {
        let topology = self.topology;
        let code = topology.program.class(at).and_then(|class| class.code.as_ref());
        let (Some(code), Some(plan)) = (code, topology.plan(at)) else { return };
        let (image, id) = (&topology.program.images[code.image], self.cores.next_id());
        let mut inputs = [ChannelId::unbound(); QUEUES];
        for input in &image.inputs {
            let stage = Stage { at, buffer: Buffer::Input(input.queue) };
            inputs[usize::from(input.queue.0)] =
                self.add_plain(stage, id.actor()).unwrap_or_else(|| self.add_input(stage, input, id.actor()));
        }
        let first = self.threads;
        self.threads += u32::from(image.threads.max(1));
        let live = 1 | image.teardown.map_or(0, |(thread, _)| 1 << thread.0);
        let teardowns = plan.volatile.then(|| {
            let unhandled = image.teardown.map(|_| VecDeque::new());
            self.net.teardowns.push(Teardowns { core: id.actor(), unhandled, stopped: [NEVER; Color::COUNT] })
        });
        let clock = self.jitter.map_or(0, |jitter| jitter.start(at));
        let unit = IssueUnit { clock, turn_end: 0, holder: ThreadId(ThreadId::LIMIT - 1), contending: live };
        self.cores.push(Core {
            at,
            image: code.image,
            memory: 0,
            threads: first,
            unit,
            other_unit: IssueUnit { contending: 0, ..unit },
            duplex: None,
            live,
            laps: Default::default(),
            has_halted: false,
            sends_to_itself: false,
            pipeline_held: true,
            rounding: Rounding::default(),
            inputs,
            outputs: [ChannelId::unbound(); QUEUES],
            teardowns,
            registers: None,
        });
        self.tiles.get_mut(at).into_iter().for_each(|tile| tile.core = Some(id));
    }

    fn add_channel(
        &mut self,
        capacity: u32,
        latency: u32,
        credit_delay: u32,
        producer: ActorId,
        consumer: ActorId,
    ) -> ChannelId {
        let ring = self.cells;
        self.cells += 2 * capacity.next_power_of_two();
        self.net.channels.push(Channel {
            pushed: 0,
            taken: 0,
            ring,
            mask: capacity.next_power_of_two() - 1,
            capacity,
            latency,
            credit_delay,
            producer,
            consumer,
            intake: None,
            ramp: 0,
            lone_halves: 0,
            newest: Kind::Raw,
            alike: 0,
            room_awaited: 0,
            awaited: 0,
            half_taken: false,
        })
    }

    /// Adds the plain channel that ends at the input queue `tail`, if there is one. Its producer is left unknown.
    fn add_plain(&mut self, tail: Stage, consumer: ActorId) -> Option<ChannelId> {
        let topology = self.topology;
        let stages: Vec<Stage> = topology.stages(tail).collect();
        let has_halves = topology.payload(*stages.last()?, tail)? == Payload::Halves;
        let (mut capacity, mut latency) = (if has_halves { topology.depth(tail) } else { 0 }, 0);
        for (index, &stage) in stages.iter().enumerate() {
            capacity += topology.depth(stage);
            latency += topology.delay(stage.buffer, stages.get(index + 1).map(|previous| previous.buffer));
            if let (Buffer::Router(color), Some(collapsed)) = (stage.buffer, self.collapsed.get_mut(stage.at))
            {
                collapsed.insert(color);
            }
        }
        Some(self.add_channel(capacity, latency, stages.len() as u32, ActorId::UNKNOWN, consumer))
    }

    /// Adds an input queue that a stepped router fills.
    fn add_input(&mut self, stage: Stage, input: &InputQueue, consumer: ActorId) -> ChannelId {
        let topology = self.topology;
        let (depth, latency) = (topology.depth(stage), topology.delay(stage.buffer, None));
        let has_intake = topology.plan(stage.at).is_some_and(|plan| topology.has_intake(plan, input));
        // An intake packs lone halves, of which twice as many fit.
        let id = self.add_channel(depth << u32::from(has_intake), latency, 1, ActorId::FABRIC, consumer);
        self.net.channels[id].intake =
            has_intake.then(|| self.net.intakes.push(Intake::new(input.filter, depth)));
        id
    }

    /// Gives each output queue its channel. A plain one that ends in another partition gets a mirror here.
    fn add_outputs(&mut self, core: CoreId) {
        let (topology, Core { at, image, .. }) = (self.topology, &self.cores[core]);
        let at = *at;
        for output in &topology.program.images[*image].outputs {
            let head = Stage { at, buffer: Buffer::Output(output.queue) };
            let plain =
                topology.plain_tail(head).and_then(|tail| match (self.tiles.get(tail.at), tail.buffer) {
                    (Some(tile), Buffer::Input(queue)) => Some(self.cores[tile.core?].input(queue)),
                    _ => self.add_plain(tail, ActorId::UNKNOWN).inspect(|&id| self.mirrors.add(tail, id)),
                });
            let id = plain.unwrap_or_else(|| {
                let (depth, latency) = (topology.depth(head), topology.delay(head.buffer, None));
                self.add_channel(depth, latency, 1, core.actor(), ActorId::FABRIC)
            });
            self.net.channels[id].producer = core.actor();
            self.cores[core].sends_to_itself |= self.net.channels[id].consumer == core.actor();
            self.cores[core].outputs[usize::from(output.queue.0)] = id;
        }
    }

    /// Adds a router wherever a buffer or an output queue is not inside a plain channel.
    fn add_routers(&mut self, band: &Band) -> Fabric {
        let (topology, channels) = (self.topology, &mut self.net.channels);
        let mut fabric = FabricBuilder::new(topology, band.clone(), self.jitter);
        for at in band.rows.clone().flat_map(|y| band.columns.clone().map(move |x| Coord { x, y })) {
            let (Some(plan), Some(tile), Some(collapsed)) =
                (topology.plan(at), self.tiles.get_mut(at), self.collapsed.get(at))
            else {
                continue;
            };
            let (core, colors) = (tile.core.map(|id| &self.cores[id]), Colors(plan.colors.0 & !collapsed.0));
            let outputs = core.into_iter().flat_map(|core| {
                topology.program.images[core.image]
                    .outputs
                    .iter()
                    .map(|output| (output, core.output(output.queue)))
            });
            if colors == Colors::NONE && outputs.clone().all(|(_, id)| channels[id].is_plain()) {
                continue;
            }
            let input = |queue| core.map_or(ChannelId::unbound(), |core| core.input(queue));
            let router = fabric.add_router(at, colors, core.and_then(|core| core.teardowns), input);
            for (output, id) in outputs {
                if !channels[id].is_plain() {
                    let feeder = fabric.add_output(router, output.queue, output.color, id);
                    (channels[id].ramp, channels[id].awaited) = (feeder.index() as u32, 1);
                }
            }
            fabric.add_host_ports(router);
            tile.router = Some(router);
        }
        fabric.finish(|at| self.tiles.get(at)?.router, &mut self.net)
    }
}

/// Gives every core its image's memory, registers and teardown handler.
fn load_images(partition: &mut Partition, images: &Table<ImageId, Image>) {
    let contents: Table<ImageId, _> = images.values().map(|image| nonzero_runs(&image.memory)).collect();
    for id in partition.cores.ids() {
        let Core { at, image, memory, threads, .. } = partition.cores[id];
        if let Some((thread, pc)) = images[image].teardown {
            partition.threads[threads as usize + usize::from(thread.0)] = Thread::at(pc);
        }
        for (offset, bytes) in &contents[image] {
            partition.memory[memory + offset..][..bytes.len()].copy_from_slice(bytes);
        }
        for &(address, value) in &images[image].presets {
            partition.set_register(at, address, value, 0);
        }
    }
}

/// The stretches of `words` that are not all zero, each with its offset in bytes.
fn nonzero_runs(words: &[u16]) -> Vec<(usize, Vec<u8>)> {
    const CHUNK: usize = 64;
    let chunks = words.chunks(CHUNK).enumerate().filter(|(_, chunk)| chunk.iter().any(|&word| word != 0));
    chunks
        .map(|(index, chunk)| (2 * CHUNK * index, chunk.iter().flat_map(|w| w.to_le_bytes()).collect()))
        .collect()
}
