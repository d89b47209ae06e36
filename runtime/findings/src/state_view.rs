//! A paused machine, with the look-ups that explanations need.

use tungsten_compile::bytecode::{Instr, Op, Pc, Queue};
use tungsten_compile::program::Program;
use tungsten_ir::Span;
use tungsten_ir::fabric::{Bank, Color, Colors, Coord};
use tungsten_ir::kernel::Direction;

use super::MachineState;
use super::blocking::Channel;
use super::transfers::{Transfer, transfers};
use super::words::{color_name, count, route_span, who};
use tungsten_sim::Kind;
use tungsten_sim::state::{Backlog, Buffer, QueueState, SwitchState};

pub(super) struct StateView<'a> {
    pub machine: &'a dyn MachineState,
    pub program: &'a Program,
    pub backlogs: Vec<Backlog>,
    /// The colors that are a bank's on some PE.
    pub bank_colors: Colors,
}

impl<'a> StateView<'a> {
    pub fn new(machine: &'a dyn MachineState) -> Self {
        Self { backlogs: machine.backlogs(), ..Self::without_backlogs(machine) }
    }

    pub fn without_backlogs(machine: &'a dyn MachineState) -> Self {
        let program = machine.program();
        let banks = program.classes.values().flat_map(|class| &class.banks);
        let bank_colors = banks.flat_map(|(bank, _)| bank.colors().iter()).collect();
        Self { machine, program, backlogs: Vec::new(), bank_colors }
    }

    pub fn backlog(&self, at: Coord, buffer: Buffer) -> Option<&Backlog> {
        let found = self.backlogs.binary_search_by_key(&(at, buffer), |backlog| (backlog.at, backlog.buffer));
        found.ok().map(|index| &self.backlogs[index])
    }

    /// The bank that takes `color` at `at`.
    pub fn bank(&self, at: Coord, color: Color) -> Option<Bank> {
        self.program.class(at)?.bank(color)
    }

    /// The PE and the color of `channel`, as labels name them.
    pub fn names(&self, channel: Channel) -> (String, String) {
        (who(self.program, channel.at), color_name(self.program, channel.color))
    }

    /// The rule that paints `channel`, or the `mp` that takes it.
    pub fn rule(&self, channel: Channel) -> Option<&'a Span> {
        route_span(self.program, channel.at, channel.color)
    }

    pub fn switch(&self, channel: Channel) -> Option<SwitchState> {
        self.machine.switch(channel.at, channel.color)
    }

    /// The lowest queue of the core of `channel` that is bound to its color.
    pub fn queue_on(
        &self,
        Channel { at, color }: Channel,
        direction: Direction,
    ) -> Option<(Queue, QueueState)> {
        let image = self.program.image(at)?;
        let state = |queue| self.machine.queue(at, direction, queue);
        let bound = |queue| Some((queue, state(queue).filter(|state| state.color == color)?));
        match direction {
            Direction::In => image.inputs.iter().find_map(|input| bound(input.queue)),
            Direction::Out => image.outputs.iter().find_map(|output| bound(output.queue)),
        }
    }

    /// The color of the wavelets in a buffer.
    pub fn color(&self, backlog: &Backlog) -> Option<Color> {
        match backlog.buffer {
            Buffer::Host(_, color) | Buffer::Router(color) => Some(color),
            Buffer::Input(queue) => Some(self.machine.queue(backlog.at, Direction::In, queue)?.color),
            Buffer::Output(queue) => Some(self.machine.queue(backlog.at, Direction::Out, queue)?.color),
        }
    }

    pub fn site(&self, at: Coord, pc: Pc) -> Option<&'a Span> {
        Some(&self.program.image(at)?.sites[pc].span)
    }

    /// The instructions with which the core of `channel` receives or sends on its color.
    pub fn transfers_on(&self, channel: Channel, direction: Direction) -> impl Iterator<Item = Transfer> {
        let queue = self.queue_on(channel, direction).map(|(queue, _)| queue);
        let all = queue.and(self.program.image(channel.at)).into_iter().flat_map(transfers);
        all.filter(move |one| Some(one.queue) == queue && one.direction == direction)
    }

    /// Whether the core of `channel` has one thread, which can get to no further transfer on its color.
    pub fn is_past(&self, channel: Channel, direction: Direction) -> bool {
        let image = self.queue_on(channel, direction).and(self.program.image(channel.at));
        let threads = self.machine.threads(channel.at);
        let ([thread], Some(image)) = (threads.as_slice(), image) else { return false };
        let goes_back = |(pc, instr): (Pc, &Instr)| match instr.op {
            Op::Jump { target } | Op::Branch { target, .. } | Op::Loop { target, .. } => {
                pc >= thread.pc && target < thread.pc
            }
            _ => false,
        };
        self.transfers_on(channel, direction).all(|one| one.pc < thread.pc)
            && !image.code.iter().any(goes_back)
    }

    /// The transfer that the core of `channel` would come to next from `pc`; without one, its last.
    pub fn transfer(&self, channel: Channel, direction: Direction, pc: Option<Pc>) -> Option<&'a Span> {
        let uses: Vec<_> = self.transfers_on(channel, direction).collect();
        let chosen = match pc {
            Some(pc) => uses.iter().find(|one| one.pc >= pc).or(uses.first()),
            None => uses.iter().rfind(|one| one.ty.is_some()).or(uses.last()),
        };
        self.site(channel.at, chosen?.pc)
    }
}

/// A count of what wavelets hold.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(super) struct Tally {
    pub values: u64,
    pub controls: u64,
}

impl Tally {
    pub fn add(&mut self, backlog: &Backlog) {
        for wavelet in &backlog.wavelets {
            match wavelet.kind {
                Kind::Control | Kind::Flip => self.controls += 1,
                Kind::Pair => self.values += 2,
                Kind::Raw | Kind::Integer | Kind::Float | Kind::Half => self.values += 1,
            }
        }
    }

    /// The form of a verb that agrees with [`describe`](Self::describe).
    pub fn verb<'a>(self, singular: &'a str, plural: &'a str) -> &'a str {
        if self.values + self.controls == 1 { singular } else { plural }
    }

    pub fn describe(self) -> String {
        match (count(self.values, "value"), count(self.controls, "control wavelet")) {
            (values, _) if self.controls == 0 => values,
            (_, controls) if self.values == 0 => controls,
            (values, controls) => format!("{values} and {controls}"),
        }
    }
}
