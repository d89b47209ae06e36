//! Why a color does not move at a router.
//!
//! A router that holds a wavelet waits for something downstream, and an empty one for something upstream.
//! Following these waits gives a blocking chain, which ends at a core, the host or a broken route. Each
//! router has one next step, so chains merge, and no router is followed twice.

use std::collections::HashSet;
use std::iter::successors;
use std::mem::{Discriminant, discriminant};

use tungsten_ir::fabric::{Bank, Color, Coord, Port, Position};
use tungsten_ir::kernel::Direction;

use super::state_view::{StateView, Tally};
use tungsten_sim::state::{Buffer, SwitchState};

/// A virtual channel: one color in one router.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) struct Channel {
    pub at: Coord,
    pub color: Color,
}

impl Channel {
    /// The same color in the router that `port` leads to, or here if it leads to none.
    pub fn beyond(self, port: Port) -> Channel {
        Channel { at: self.at.step(port).unwrap_or(self.at), ..self }
    }
}

/// What a chain ends at.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum End {
    /// This core would have to receive, or to send.
    Core(Channel, Direction),
    /// The host would have to feed this port.
    Host(Channel, Port),
    /// Any core would have to send a message here.
    Messages(Channel, Bank),
    /// A message that is not yet whole holds the path out of this router.
    Reserved(Channel, Bank),
    /// A message heads out by this port, where its bank is missing.
    Gap(Channel, Port),
    /// No position beyond this port accepts what leaves by it. For `C`, the router does not accept it
    /// from its own core.
    Refused(Channel, Port),
    /// No position beyond this port sends anything in by it. For `C`, the router never delivers to its
    /// own core.
    Unfed(Channel, Port),
    /// The route takes input from nowhere.
    NoInput(Channel),
    /// The color is stopped until this core rewrites its route.
    TornDown(Channel),
    /// The route comes back to this router.
    Ring(Channel),
}

impl End {
    /// What ends that are reported together share.
    pub fn kind(self) -> (Discriminant<End>, bool) {
        (discriminant(&self), matches!(self, End::Core(_, Direction::In)))
    }

    pub fn channel(self) -> Channel {
        match self {
            End::NoInput(channel) | End::TornDown(channel) | End::Ring(channel) => channel,
            End::Core(channel, _) | End::Host(channel, _) | End::Gap(channel, _) => channel,
            End::Refused(channel, _) | End::Unfed(channel, _) => channel,
            End::Messages(channel, _) | End::Reserved(channel, _) => channel,
        }
    }
}

/// A switch that stands in the way, though another of its positions would not.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Closed {
    pub channel: Channel,
    /// The port that it would have to take input from, or to give output to.
    pub port: Port,
    pub is_input: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct BlockingChain {
    /// The first closed switch on the way. Beyond it, the chain leads to whoever could move it.
    pub closed: Option<Closed>,
    pub end: End,
}

#[derive(Clone, Copy)]
pub(super) enum Step {
    To(Channel, Option<Closed>),
    End(End),
}

impl Step {
    fn channel(self) -> Option<Channel> {
        if let Step::To(channel, _) = self { Some(channel) } else { None }
    }
}

fn current(switch: &SwitchState, index: u8) -> Position {
    switch.route.positions.get(usize::from(index)).copied().unwrap_or_default()
}

impl StateView<'_> {
    /// The first step for wavelets that leave `from` by `port`; for `C`, that its core sends.
    pub fn downstream(&self, from: Channel, port: Port) -> Step {
        let refused = Step::End(End::Refused(from, port));
        let Some(at) = from.at.step(port) else { return refused };
        if port == Port::Core && self.bank(at, from.color).is_some() {
            return Step::To(from, None);
        }
        self.acceptor(at, port.opposite(), from.color).unwrap_or(refused)
    }

    /// The channel at `at` that takes, or could take, `color` from `port`.
    pub fn acceptor(&self, at: Coord, port: Port, color: Color) -> Option<Step> {
        [color, color.partner()].into_iter().find_map(|own| {
            let (switch, channel) = (self.machine.switch(at, own)?, Channel { at, color: own });
            let accepts = |position: Position| position.accepts(own, port, color);
            if switch.torn_down && own == color {
                return Some(Step::End(End::TornDown(channel)));
            }
            let is_open = accepts(current(&switch, switch.input));
            let closed = (!is_open).then_some(Closed { channel, port, is_input: true });
            switch.route.positions.iter().copied().any(accepts).then_some(Step::To(channel, closed))
        })
    }

    /// The first step for `color` that should enter `to` by `port`; for `C`, that its core waits for.
    pub fn upstream(&self, to: Channel, port: Port, color: Color) -> Step {
        let Some(at) = to.at.step(port).filter(|&at| self.program.class(at).is_some()) else {
            return Step::End(End::Host(to, port));
        };
        let (channel, output) = (Channel { at, color }, port.opposite());
        if let Some(bank) = self.bank(at, color).filter(|_| port == Port::Core) {
            return Step::End(End::Messages(channel, bank));
        }
        match self.machine.switch(at, color) {
            Some(switch) if switch.torn_down => Step::End(End::TornDown(channel)),
            Some(switch)
                if switch.route.positions.iter().any(|position| position.outputs.contains(output)) =>
            {
                let open = current(&switch, switch.output).outputs.contains(output);
                Step::To(channel, (!open).then_some(Closed { channel, port: output, is_input: false }))
            }
            _ => Step::End(End::Unfed(to, port)),
        }
    }

    /// What the oldest wavelet of `channel` waits for at one of its pending ports.
    pub fn leaving(&self, channel: Channel, port: Port) -> Step {
        let bank = match self.bank(channel.at, channel.color) {
            Some(bank) => bank,
            None if port == Port::Core => return Step::End(End::Core(channel, Direction::In)),
            None => return self.downstream(channel, port),
        };
        let next = Channel { color: bank.color(port.opposite()), ..channel.beyond(port) };
        if port == Port::Core {
            let queue = self.queue_on(next, Direction::In);
            let drained =
                queue.is_some_and(|(queue, _)| self.backlog(next.at, Buffer::Input(queue)).is_none());
            let end = if drained { End::Reserved(channel, bank) } else { End::Core(next, Direction::In) };
            return Step::End(end);
        }
        match () {
            () if next.at == channel.at || self.bank(next.at, next.color).is_none() => {
                Step::End(End::Gap(channel, port))
            }
            () if self.backlog(next.at, Buffer::Router(next.color)).is_some() => Step::To(next, None),
            () => Step::End(End::Reserved(channel, bank)),
        }
    }

    fn step(&self, channel: Channel) -> Step {
        let held = self.backlog(channel.at, Buffer::Router(channel.color));
        match (held.and_then(|held| held.pending.iter().next()), self.switch(channel)) {
            (_, Some(switch)) if switch.torn_down => Step::End(End::TornDown(channel)),
            (Some(port), _) => self.leaving(channel, port),
            (None, None) => Step::End(End::NoInput(channel)),
            (None, Some(switch)) => {
                let position = current(&switch, switch.input);
                let color = position.arriving(channel.color);
                match position.input {
                    None => Step::End(End::NoInput(channel)),
                    Some(Port::Core) => Step::End(End::Core(Channel { color, ..channel }, Direction::Out)),
                    Some(port) => self.upstream(channel, port, color),
                }
            }
        }
    }

    /// The steps of a chain from `first` on, until it ends or comes back to a channel.
    fn steps(&self, first: Step) -> impl Iterator<Item = Step> {
        let mut seen = HashSet::new();
        let steps = successors(Some(first), |&step| Some(self.step(step.channel()?)));
        steps.take_while(move |step| step.channel().is_none_or(|channel| seen.insert(channel)))
    }

    /// What waits between a core that cannot send on `from` and the core that does not receive.
    pub fn held_between(&self, from: Channel) -> Tally {
        let output = self.queue_on(from, Direction::Out).map(|(queue, _)| (from.at, Buffer::Output(queue)));
        let on_the_way = self.steps(self.downstream(from, Port::Core)).map_while(|step| match step {
            Step::To(channel, None) => Some((channel.at, Buffer::Router(channel.color))),
            Step::End(End::Core(channel, Direction::In)) => {
                Some((channel.at, Buffer::Input(self.queue_on(channel, Direction::In)?.0)))
            }
            _ => None,
        });
        let mut tally = Tally::default();
        let backlogs =
            output.into_iter().chain(on_the_way).filter_map(|(at, buffer)| self.backlog(at, buffer));
        backlogs.for_each(|backlog| tally.add(backlog));
        tally
    }

    /// The PEs on the chain from the core of `to` back to the core that would have to send, if it ends at one.
    pub fn route_from_sender(&self, to: Channel) -> Option<Vec<Coord>> {
        let steps: Vec<Step> = self.steps(self.upstream(to, Port::Core, to.color)).collect();
        let route = steps.iter().filter_map(|step| Some(step.channel()?.at)).collect();
        matches!(steps.last()?, Step::End(End::Core(_, Direction::Out))).then_some(route)
    }

    /// The first switch between the core of `to` and its sender that keeps out wavelets at another input.
    pub fn rival(&self, to: Channel) -> Option<Closed> {
        for channel in self.steps(self.upstream(to, Port::Core, to.color)).map_while(Step::channel) {
            let waiting = self.switch(channel)?.route.positions.into_iter().find_map(|position| {
                let (port, color) = (position.input?, position.arriving(channel.color));
                let buffer = match port {
                    Port::Core => {
                        Buffer::Output(self.queue_on(Channel { color, ..channel }, Direction::Out)?.0)
                    }
                    _ => Buffer::Router(color),
                };
                let held = self.backlog(channel.at.step(port)?, buffer)?;
                (port == Port::Core || held.pending.contains(port.opposite())).then_some(port)
            });
            if let Some(port) = waiting {
                return Some(Closed { channel, port, is_input: true });
            }
        }
        None
    }

    /// The nearest core whose sends, `of_values` or of any kind, can reach `channel` through any positions.
    pub fn sender(&self, channel: Channel, of_values: bool) -> Option<Channel> {
        let (mut reached, mut seen) = (vec![channel], HashSet::from([channel]));
        let mut next = 0;
        while let Some(&channel) = reached.get(next) {
            next += 1;
            let Some(switch) = self.switch(channel) else { continue };
            for position in switch.route.positions {
                let own = Channel { color: position.arriving(channel.color), ..channel };
                let sends_values = || self.transfers_on(own, Direction::Out).any(|one| one.ty.is_some());
                match position.input {
                    Some(Port::Core) if of_values && !sends_values() => {}
                    Some(Port::Core) if self.queue_on(own, Direction::Out).is_some() => return Some(own),
                    Some(Port::Core) | None => {}
                    Some(port) => match self.upstream(channel, port, own.color) {
                        Step::To(before, _) if seen.insert(before) => reached.push(before),
                        _ => {}
                    },
                }
            }
        }
        None
    }
}

/// Follows blocking chains, and remembers where each channel leads.
pub(super) struct ChainCache<'a> {
    view: &'a StateView<'a>,
    /// For each color that was met, and each PE: 0, [`ON_PATH`], or a position in `chains` plus 1.
    marks: [Vec<u32>; Color::COUNT],
    chains: Vec<BlockingChain>,
}

const ON_PATH: u32 = u32::MAX;

impl<'a> ChainCache<'a> {
    pub fn new(view: &'a StateView<'a>) -> Self {
        Self { view, marks: Default::default(), chains: Vec::new() }
    }

    fn mark(&mut self, channel: Channel) -> &mut u32 {
        let (bounds, marks) = (self.view.program.bounds, &mut self.marks[usize::from(channel.color.0)]);
        marks.resize(bounds.area(), 0);
        &mut marks[bounds.index(channel.at).expect("a step leads to a router of the layout")]
    }

    pub fn follow(&mut self, mut step: Step) -> BlockingChain {
        let mut path = Vec::new();
        let mut chain = loop {
            let (channel, closed) = match step {
                Step::End(end) => break BlockingChain { closed: None, end },
                Step::To(channel, closed) => (channel, closed),
            };
            match *self.mark(channel) {
                0 => *self.mark(channel) = ON_PATH,
                ON_PATH => break BlockingChain { closed, end: End::Ring(channel) },
                known => {
                    let known = self.chains[known as usize - 1];
                    break BlockingChain { closed: closed.or(known.closed), ..known };
                }
            }
            path.push((channel, closed));
            step = self.view.step(channel);
        };
        for (channel, closed) in path.into_iter().rev() {
            if self.chains.last() != Some(&chain) {
                self.chains.push(chain);
            }
            *self.mark(channel) = self.chains.len() as u32;
            chain.closed = closed.or(chain.closed);
        }
        chain
    }
}
