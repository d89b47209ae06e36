//! Builds one partition: first every consumer with its channel, then the producers' ends.

use std::ops::Range;
use std::sync::Arc;

use tungsten_compile::arithmetic::Rounding;
use tungsten_compile::bytecode::{Pc, ThreadId};
use tungsten_compile::image::Image;
use tungsten_compile::program::ImageId;
use tungsten_ir::fabric::{Color, Colors, Coord, Port, Ports, Route};
use tungsten_ir::{Id, Table};

use super::topology::{Plan, Stage, Target, Topology, ports_at};
use crate::engine::agenda::{ActorId, Agenda};
use crate::engine::channel::{Cell, Channel, ChannelId};
use crate::engine::core::{Code, Core, QUEUES, REACH, THREADS, Thread};
use crate::engine::gate::{Gate, Intake, Switch};
use crate::engine::partition::{Actor, Partition, Tile};
use crate::engine::router::{Inflow, Junction, Node, NodeId, Outlet, Role};
use crate::jitter::Jitter;
use crate::state::Buffer;
use crate::wavelet::Kind;

/// PEs are numbered in strips of this many columns, so that a block of the agenda holds PEs that talk to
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

/// The partition that holds `rows` of the layout.
pub fn build(
    topology: &Arc<Topology>,
    codes: &Arc<Table<ImageId, Code>>,
    rows: Range<u16>,
    jitter: Option<Jitter>,
) -> Partition {
    let program = &topology.program;
    let mut partition = Partition::empty(Arc::clone(topology), Arc::clone(codes), rows.clone(), jitter);
    let columns = program.bounds.origin.x..program.bounds.origin.x + program.bounds.width;
    let mut builder = Builder { topology, partition: &mut partition, memory: 0, cells: 0, jitter };
    let strip = strip_width(topology);
    // Where traffic has one direction, PEs are numbered along it, so that one pass carries a burst all the way.
    let along = |range: &Range<u16>, forward: Port, at: u16| {
        let is_reversed = topology.uses(forward.opposite()) && !topology.uses(forward);
        if is_reversed { range.end - 1 - (at - range.start) } else { at }
    };
    let xs: Vec<u16> = columns.clone().map(|x| along(&columns, Port::Right, x)).collect();
    let ys: Vec<u16> = rows.clone().map(|y| along(&rows, Port::Up, y)).collect();
    for xs in xs.chunks(strip) {
        for &y in &ys {
            xs.iter().for_each(|&x| builder.add_tile(Coord { x, y }));
        }
    }
    builder.connect();
    builder.finish();
    partition
}

struct Builder<'a> {
    topology: &'a Topology,
    partition: &'a mut Partition,
    /// The bytes and the cells handed out so far.
    memory: usize,
    cells: u32,
    jitter: Option<Jitter>,
}

impl Builder<'_> {
    fn next_actor(&self) -> ActorId {
        self.partition.actors.next_id()
    }

    fn add_tile(&mut self, at: Coord) {
        let topology = self.topology;
        let (Some(plan), Some(class)) = (topology.plan(at), topology.program.class(at)) else { return };
        let image = topology.program.image(at);
        let core_actor = self.next_actor();
        let core = class.code.as_ref().zip(image).map(|(code, image)| self.add_core(at, code.image, image));
        let core = core.map(|core| self.partition.cores.push(core));
        if let Some(core) = core {
            self.partition.actors.push(Actor::Core(core));
        }
        let first = self.partition.routing.nodes.next_id();
        let is_tail = |buffer| topology.next(Stage { at, buffer }).is_none();
        let colors: Colors = plan.colors.iter().filter(|&color| is_tail(Buffer::Router(color))).collect();
        let contested: Ports = Port::ALL
            .into_iter()
            .filter(|&port| {
                plan.users[port as usize].0.count_ones() > 1 || plan.volatile && port != Port::Core
            })
            .collect();
        let junction = (!contested.is_empty()).then(|| {
            let mut junction = Junction::new(plan.users, colors, first, self.next_actor());
            if plan.volatile {
                junction.watch(core_actor, image.is_some_and(|image| image.teardown.is_some()));
            }
            self.partition.routing.junctions.push(junction)
        });
        for color in colors.iter() {
            let role = match plan.bank(color) {
                Some(_) => Role::Addressed { heading: Port::Core, remaining: 0, misdelivered: false },
                None => Role::Painted,
            };
            let node = self.add_node(Stage { at, buffer: Buffer::Router(color) }, color, role, plan);
            node.junction = junction;
            node.contested = if role == Role::Painted { contested.without(Port::Core) } else { contested };
            node.switch = Switch::new(&Route::default(), |_| Ports::NONE);
            if let Some(painted) = class.route(color) {
                node.switch = Switch::new(&painted.route, |position| position.outputs);
                node.pop = painted.route.pop;
            }
        }
        let outputs = image.iter().flat_map(|image| &image.outputs);
        for (siblings, output) in (0..).zip(outputs.filter(|output| is_tail(Buffer::Output(output.queue)))) {
            self.add_node(
                Stage { at, buffer: Buffer::Output(output.queue) },
                output.color,
                Role::Ramp { siblings },
                plan,
            );
        }
        for port in ports_at(&topology.program, at, true) {
            let role = Role::Inlet(self.partition.routing.inflows.push(Inflow::new()));
            let node = self.add_node(
                Stage { at, buffer: Buffer::Host(port.side, port.color) },
                port.color,
                role,
                plan,
            );
            node.switch.positions[0] = Ports::NONE.with(port.side.opposite());
            let input = node.input;
            self.partition.net.channels[input].producer = ActorId::HOST;
        }
        if let Some(core) = core.filter(|_| plan.volatile) {
            self.partition.cores[core].junction = junction;
        }
        let nodes = (self.partition.routing.nodes.len() - first.index()) as u8;
        self.partition.set_tile(at, Tile { core, first, nodes });
    }

    fn add_core(&mut self, at: Coord, id: ImageId, image: &Image) -> Core {
        let actor = self.next_actor();
        let mut inputs = [ChannelId::new(0); QUEUES];
        for input in &image.inputs {
            inputs[usize::from(input.queue.0)] =
                self.add_channel(Stage { at, buffer: Buffer::Input(input.queue) }, actor);
        }
        let threads = &mut self.partition.threads;
        let first = threads.len();
        threads.resize(first + usize::from(image.threads.max(1)), Thread::at(Pc::new(0)));
        let mut live = 1;
        if let Some((thread, pc)) = image.teardown {
            threads[first + usize::from(thread.0)] = Thread::at(pc);
            live |= 1 << thread.0;
        }
        let memory = self.memory;
        self.memory += (2 * image.memory.len()).next_multiple_of(16);
        Core {
            at,
            image: id,
            memory,
            threads: first as u32,
            clock: self.jitter.map_or(0, |jitter| jitter.start(at)),
            turn_end: 0,
            holder: ThreadId(ThreadId::LIMIT - 1),
            live,
            contending: live,
            pipeline_held: true,
            rounding: Rounding::default(),
            inputs,
            outputs: [ChannelId::new(0); QUEUES],
            junction: None,
            registers: None,
        }
    }

    /// Adds a node whose one output is `Core`, for the caller to adjust.
    fn add_node(&mut self, stage: Stage, color: Color, role: Role, plan: &Plan) -> &mut Node {
        let actor = self.next_actor();
        let mut switch = Switch::new(&Route::default(), |_| Ports::NONE);
        switch.positions[0] = Ports::NONE.with(Port::Core);
        let node = Node {
            actor,
            at: stage.at,
            buffer: stage.buffer,
            color,
            role,
            input: self.add_channel(stage, actor),
            outlets: [Outlet::Nowhere; 5],
            switch,
            pop: Default::default(),
            junction: None,
            contested: Ports::NONE,
            volatile: plan.volatile,
            served: Ports::NONE,
            served_at: 0,
            free_at: 0,
        };
        let id = self.partition.routing.nodes.push(node);
        self.partition.actors.push(Actor::Node(id));
        &mut self.partition.routing.nodes[id]
    }

    /// Adds the channel that ends at `tail`.
    fn add_channel(&mut self, tail: Stage, consumer: ActorId) -> ChannelId {
        let topology = self.topology;
        let (mut capacity, mut latency, mut stages, mut hops) = (topology.depth(tail), 0, 1, 0);
        let mut head = tail;
        for previous in topology.stages(tail).skip(1) {
            capacity += topology.depth(previous);
            latency += topology.delay(head.buffer, Some(previous.buffer));
            stages += 1;
            hops += u32::from(previous.at != head.at);
            head = previous;
        }
        latency += topology.delay(head.buffer, None);
        let gate = topology.is_gated(head).then(|| self.gate(head));
        if gate.as_ref().is_some_and(|gate| gate.intake.is_some()) {
            capacity *= 2;
        }
        let is_volatile = gate.as_ref().is_some_and(|gate| gate.volatile);
        let ring = self.cells;
        self.cells += 2 * capacity.next_power_of_two();
        let net = &mut self.partition.net;
        net.channels.push(Channel {
            pushed: 0,
            taken: 0,
            ring,
            mask: capacity.next_power_of_two() - 1,
            capacity,
            latency,
            credit_delay: stages,
            producer: if is_volatile { ActorId::UNKNOWN } else { ActorId::ABSENT },
            consumer,
            gate: gate.map(|gate| net.gates.push(gate)),
            hops,
            lone_halves: 0,
            newest: Kind::Raw,
            alike: 0,
            producer_waits: false,
            awaited: 0,
            half_taken: false,
        })
    }

    fn gate(&self, stage: Stage) -> Gate {
        let topology = self.topology;
        let Some(plan) = topology.plan(stage.at) else { return Gate::default() };
        let mut gate = Gate { volatile: plan.volatile, ..Gate::default() };
        match stage.buffer {
            Buffer::Router(color) if plan.bank(color).is_none() => {
                let (unpainted, painted) =
                    (Route::default(), topology.program.class(stage.at).and_then(|c| c.route(color)));
                let route = painted.map_or(&unpainted, |painted| &painted.route);
                gate.switch = Some(Switch::new(route, |position| Some((position.input?, position.swaps))));
            }
            Buffer::Input(queue) => {
                let input =
                    topology.input_queue(stage.at, queue).filter(|input| topology.has_intake(plan, input));
                gate.intake = input.map(|input| Box::new(Intake::new(input.filter, topology.depth(stage))));
            }
            _ => {}
        }
        gate
    }

    /// The channel that starts at `head`, with `producer` attached. One that ends in another partition
    /// gets a mirror here.
    fn attach(&mut self, head: Stage, producer: ActorId) -> ChannelId {
        let tail = self.topology.tail(head);
        let id = self.partition.channel_ending_at(tail).unwrap_or_else(|| {
            let id = self.add_channel(tail, ActorId::UNKNOWN);
            self.partition.mirrors.add(tail, id);
            id
        });
        let channel = &mut self.partition.net.channels[id];
        channel.producer = if channel.producer == ActorId::ABSENT { producer } else { ActorId::UNKNOWN };
        id
    }

    fn connect(&mut self) {
        let topology = self.topology;
        for actor in self.partition.actors.ids() {
            match self.partition.actors[actor] {
                Actor::Reserved => {}
                Actor::Core(id) => {
                    let Core { at, image, .. } = self.partition.cores[id];
                    for output in &topology.program.images[image].outputs {
                        let channel = self.attach(Stage { at, buffer: Buffer::Output(output.queue) }, actor);
                        self.partition.cores[id].outputs[usize::from(output.queue.0)] = channel;
                    }
                }
                Actor::Node(id) => self.connect_node(id),
            }
        }
    }

    fn connect_node(&mut self, id: NodeId) {
        let Node { actor, at, buffer, switch, .. } = self.partition.routing.nodes[id];
        let ports = match (buffer, self.topology.plan(at)) {
            (Buffer::Router(color), Some(plan)) => plan.outputs(color),
            _ => switch.current(),
        };
        for port in ports.iter() {
            self.partition.routing.nodes[id].outlets[port as usize] =
                match self.topology.target(Stage { at, buffer }, port) {
                    Target::Nowhere => Outlet::Nowhere,
                    Target::Host => Outlet::Host,
                    Target::Stage(head, swaps) => Outlet::Channel(self.attach(head, actor), swaps),
                };
        }
    }

    fn finish(self) {
        let (partition, images) = (self.partition, &self.topology.program.images);
        partition.net.cells = vec![Cell::default(); self.cells as usize];
        partition.net.agenda = Agenda::new(partition.actors.len());
        for actor in partition.actors.ids().skip(ActorId::RESERVED) {
            partition.net.agenda.wake(actor, 0);
            if let Actor::Core(_) = partition.actors[actor] {
                partition.net.agenda.defer(actor);
            }
        }
        // Pages that stay zero are never touched, so the host need not provide them yet.
        partition.memory = vec![0; self.memory + REACH];
        partition.threads.extend([Thread::at(Pc::new(0)); THREADS]);
        let contents: Table<ImageId, _> = images.values().map(|image| nonzero_runs(&image.memory)).collect();
        for id in partition.cores.ids() {
            let Core { at, image, memory, .. } = partition.cores[id];
            for (offset, bytes) in &contents[image] {
                partition.memory[memory + offset..][..bytes.len()].copy_from_slice(bytes);
            }
            for &(address, value) in &images[image].presets {
                partition.set_register(at, address, value, 0);
            }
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
