//! The state of a paused simulator, in the machine's own terms.

use tungsten_compile::bytecode::{Op, Queue, ThreadId};
use tungsten_ir::fabric::{Color, Coord, Ports, Route};
use tungsten_ir::machine::registers::Register;

use crate::engine::channel::ChannelId;
use crate::engine::core::elements;
use crate::engine::partition::Partition;
use crate::engine::time::Tick;
use crate::engine::transit::{self, Whereabouts};
use crate::engine::wiring::Stage;
use crate::ranks::{Question, Request};
use crate::simulator::Simulator;
use crate::state::{Backlog, Buffer, Event, EventKind, QueueState, SwitchState, ThreadState};

impl Partition {
    /// Every wavelet in a channel that ends at an input queue here, as it stands before `now`.
    pub(crate) fn in_transit(&self, now: Tick) -> impl Iterator<Item = (ChannelId, Whereabouts)> {
        let busy = self.inputs().filter(|&(_, id)| self.net.channels[id].len() > 0);
        busy.flat_map(move |(tail, id)| {
            transit::locate(&self.topology, &self.net, tail, id, now)
                .into_iter()
                .map(move |whereabouts| (id, whereabouts))
        })
    }

    fn backlogs(&self, now: Tick, backlogs: &mut Vec<Backlog>) {
        self.fabric.backlogs(&self.net, backlogs);
        let mut last: Option<(ChannelId, Stage, u32)> = None;
        for (id, Whereabouts { stage, .. }) in self.in_transit(now) {
            let before = last.filter(|last| last.0 == id).map_or(0, |last| last.2 + 1);
            let Some(wavelet) = self.net.peek(id, before).map(|timed| timed.wavelet()) else { continue };
            if last.is_none_or(|last| last.1 != stage) {
                let onward = self.topology.next(stage).filter(|_| matches!(stage.buffer, Buffer::Router(_)));
                let pending = onward.map_or(Ports::NONE, |(_, port)| Ports::NONE.with(port));
                backlogs.push(Backlog {
                    at: stage.at,
                    buffer: stage.buffer,
                    wavelets: vec![wavelet],
                    pending,
                });
            } else if let Some(backlog) = backlogs.last_mut() {
                backlog.wavelets.push(wavelet);
            }
            last = Some((id, stage, before));
        }
    }
}

impl Simulator {
    /// The cycles run so far. At rest, that is up to the last in which anything happened.
    pub fn cycles(&self) -> u64 {
        self.now
    }

    /// How many times a wavelet has crossed a link between two routers.
    pub fn hops(&self) -> u64 {
        let hops = |partition: &Partition| {
            let channels = partition.inputs().map(|(_, id)| &partition.net.channels[id]);
            let through: u64 = channels.map(|channel| channel.taken * u64::from(channel.hops())).sum();
            let under_way =
                partition.in_transit(self.tick(self.now)).map(|(_, whereabouts)| u64::from(whereabouts.hops));
            partition.log.hops + through + under_way.sum::<u64>()
        };
        let elsewhere = self.ranks.iter().flat_map(|ranks| ranks.ask_all::<u64>(&Request::Hops));
        self.partitions.iter().map(hops).chain(elsewhere).sum()
    }

    /// The simulator's own steps in this process since load, as [`Progress::work`](crate::Progress::work) counts them.
    pub fn work(&self) -> u64 {
        self.partitions.iter().map(|partition| partition.log.work).sum()
    }

    /// Everything worth telling since load, by cycle and PE.
    pub fn events(&self) -> &[Event] {
        &self.events
    }

    /// Drops all prints but the first `kept` from the [`events`](Self::events).
    pub fn forget_prints(&mut self, kept: usize) {
        let (before, mut prints) = (self.events.len(), 0..);
        self.events.retain(|event| !matches!(event.what, EventKind::Print(_)) || prints.next() < Some(kept));
        self.forgotten_prints += (before - self.events.len()) as u64;
    }

    /// How many prints [`forget_prints`](Self::forget_prints) has dropped.
    pub fn forgotten_prints(&self) -> u64 {
        self.forgotten_prints
    }

    /// A PE's threads that have started and not ended.
    pub fn threads(&self, at: Coord) -> Vec<ThreadState> {
        if let Some(remote) = self.remote(at) {
            return remote.ask(at, Question::Threads);
        }
        let Some((partition, core)) = self.core(at).filter(|(_, core)| core.live != 0) else {
            return Vec::new();
        };
        let image = &self.program().images[core.image];
        let state = |number: u8| {
            let thread = &partition.threads[core.threads as usize + usize::from(number)];
            let vector =
                if let Op::Vector(id) = image.code[thread.pc].op { Some(&image.vectors[id]) } else { None };
            let progress = vector.map(|vector| {
                let total = || elements(&partition.memory[partition.slots(core)], &vector.lengths);
                (thread.done, (!vector.endless).then(total))
            });
            let has_message = |queue| {
                partition.net.readable(core.input(queue), 2).is_by(self.tick(self.now).saturating_sub(1))
            };
            ThreadState {
                thread: ThreadId(number),
                pc: thread.pc,
                waits_for: thread.wait.need(has_message),
                progress,
            }
        };
        (0..ThreadId::LIMIT).filter(|number| core.live >> number & 1 != 0).map(state).collect()
    }

    /// Every buffer that is not empty, by PE.
    pub fn backlogs(&self) -> Vec<Backlog> {
        let mut backlogs = Vec::new();
        self.partitions.iter().for_each(|partition| partition.backlogs(self.tick(self.now), &mut backlogs));
        let elsewhere = self.ranks.iter().flat_map(|ranks| ranks.ask_all::<Vec<Backlog>>(&Request::Backlogs));
        backlogs.extend(elsewhere.flatten());
        backlogs.sort_unstable_by_key(|backlog| (backlog.at, backlog.buffer));
        backlogs
    }

    /// A color's switches, unless it is unpainted or a bank's.
    pub fn switch(&self, at: Coord, color: Color) -> Option<SwitchState> {
        if let Some(remote) = self.remote(at) {
            return remote.ask(at, Question::Switch(color));
        }
        let partition = self.partition(at);
        let painted = self.program().class(at)?.route(color).map(|painted| &painted.route);
        let stepped =
            partition.router_at(at).and_then(|router| partition.fabric.switch(router, color, painted));
        let at_load = |route: &Route| SwitchState {
            route: route.clone(),
            input: route.start,
            output: route.start,
            torn_down: false,
        };
        stepped.or_else(|| painted.map(at_load))
    }

    /// An input queue, if it is in use.
    pub fn input_queue(&self, at: Coord, queue: Queue) -> Option<QueueState> {
        if let Some(remote) = self.remote(at) {
            return remote.ask(at, Question::InputQueue(queue));
        }
        let ((partition, core), input) = self.core(at).zip(self.topology.input_queue(at, queue))?;
        let color = core.rebound(self.program(), Register::InputQueue(queue.0)).unwrap_or(input.color);
        Some(QueueState { color, wavelets: partition.net.channels[core.input(queue)].taken, lone_halves: 0 })
    }

    /// An output queue, if it is in use.
    pub fn output_queue(&self, at: Coord, queue: Queue) -> Option<QueueState> {
        if let Some(remote) = self.remote(at) {
            return remote.ask(at, Question::OutputQueue(queue));
        }
        let (partition, core) = self.core(at)?;
        let output = self.program().images[core.image].outputs.iter().find(|output| output.queue == queue)?;
        let color = core.rebound(self.program(), Register::OutputQueue(queue.0)).unwrap_or(output.color);
        let channel = &partition.net.channels[core.output(queue)];
        // Lanes send halves only through such queues, and do not count them.
        let has_only_halves = self.topology.half_queues(at)?.has_output(queue);
        let lone_halves = if has_only_halves { channel.pushed as u32 } else { channel.lone_halves };
        Some(QueueState { color, wavelets: channel.pushed, lone_halves })
    }
}
