//! One PE of a paused run.

use std::fmt;

use tungsten_compile::bytecode::Queue as QueueId;
use tungsten_findings::{MachineState, activity, count, who};
use tungsten_ir::fabric::{Color, Coord, Ports, Route};
use tungsten_ir::kernel::{Direction, Name};
use tungsten_ir::{Code, Diagnostic, Span};
use tungsten_sim::state::{Backlog, Buffer, Need};
use tungsten_sim::{Simulator, Wavelet};

use super::values::{Global, globals};
use crate::{Result, Sim};
use tungsten_view::internals::label;

/// A PE as it stands now. It prints everything that it can show.
#[derive(Clone, Copy)]
pub struct Pe<'a> {
    simulator: &'a Simulator,
    at: Coord,
}

/// A thread that has started and not ended.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Thread {
    /// Its number. The main thread is 0.
    pub number: u8,
    /// What it runs next, or waits in.
    pub place: Span,
    /// What it lacks, if it waits.
    pub waits_for: Option<Need>,
    /// Its state in words, such as "has sent 64 of 512 values on `ab`".
    pub activity: String,
}

/// A queue between a core and its router.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Queue {
    /// Whether the core reads it or writes it.
    pub direction: Direction,
    /// Its number.
    pub number: u8,
    /// The color that it is bound to now.
    pub color: Color,
    /// The sockets that use it.
    pub sockets: Vec<String>,
    /// How many wavelets it has room for.
    pub depth: u8,
    /// What it holds, oldest first.
    pub wavelets: Vec<Wavelet>,
    /// How many wavelets the core has taken from it, or put into it.
    pub transferred: u64,
}

/// One color in a router.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Switch {
    /// The color.
    pub color: Color,
    /// The layout's name for it.
    pub name: String,
    /// Its positions, with any that the kernel has written. A bank's colors have none.
    pub route: Route,
    /// The position that accepts wavelets.
    pub input: u8,
    /// The position that sends them on.
    pub output: u8,
    /// Whether it is stopped until its route is rewritten.
    pub torn_down: bool,
    /// What its buffer holds, oldest first.
    pub wavelets: Vec<Wavelet>,
    /// The ports by which the oldest has yet to leave.
    pub pending: Ports,
}

impl Sim {
    /// The PE in column `x` and row `y` of the whole layout.
    pub fn pe(&self, (x, y): (u16, u16)) -> Result<Pe<'_>> {
        let (at, bounds) = (Coord::new(x, y), self.program().bounds);
        let outside = || {
            let size =
                format!("the layout has {} x {} PEs from {}", bounds.width, bounds.height, bounds.origin);
            Diagnostic::error(Code::HostAccess, format!("there is no PE at {at}")).note(size).into()
        };
        bounds.index(at).map(|_| Pe { simulator: self.simulator(), at }).ok_or_else(outside)
    }
}

impl Pe<'_> {
    /// Its global variables, as text. [`Sim::read_at`] gives typed values.
    pub fn variables(&self) -> Vec<Global> {
        globals(self.simulator, self.at)
    }

    /// Its threads. A PE that has ended has none.
    pub fn threads(&self) -> Vec<Thread> {
        let Some(image) = self.simulator.program().image(self.at) else { return Vec::new() };
        let threads = self.simulator.threads(self.at).into_iter().map(|state| Thread {
            number: state.thread.0,
            place: image.sites[state.pc].span.clone(),
            waits_for: state.waits_for,
            activity: activity(self.simulator, self.at, &state),
        });
        threads.collect()
    }

    /// Its input queues, then its output queues.
    pub fn queues(&self) -> Vec<Queue> {
        let Some(image) = self.simulator.program().image(self.at) else { return Vec::new() };
        let backlogs = self.backlogs();
        let queue = |direction, queue: QueueId, depth, sockets: &[Name]| {
            let state = MachineState::queue(self.simulator, self.at, direction, queue)?;
            let buffer =
                if direction == Direction::In { Buffer::Input(queue) } else { Buffer::Output(queue) };
            let backlog = backlogs.iter().find(|backlog| backlog.buffer == buffer);
            Some(Queue {
                direction,
                number: queue.0,
                color: state.color,
                sockets: sockets.iter().map(|name| name.text.clone()).collect(),
                depth,
                wavelets: backlog.map(|backlog| backlog.wavelets.clone()).unwrap_or_default(),
                transferred: state.wavelets,
            })
        };
        let inputs = image.inputs.iter().filter_map(|q| queue(Direction::In, q.queue, q.depth, &q.sockets));
        let outputs =
            image.outputs.iter().filter_map(|q| queue(Direction::Out, q.queue, q.depth, &q.sockets));
        inputs.chain(outputs).collect()
    }

    /// Every color that its router has a route for, or holds a wavelet of.
    pub fn switches(&self) -> Vec<Switch> {
        let backlogs = self.backlogs();
        let switch = |color| {
            let backlog = backlogs.iter().find(|backlog| backlog.buffer == Buffer::Router(color));
            let state = self.simulator.switch(self.at, color);
            (state.is_some() || backlog.is_some()).then(|| Switch {
                color,
                name: label(self.simulator.program(), color),
                input: state.as_ref().map_or(0, |state| state.input),
                output: state.as_ref().map_or(0, |state| state.output),
                torn_down: state.as_ref().is_some_and(|state| state.torn_down),
                route: state.map(|state| state.route).unwrap_or_default(),
                wavelets: backlog.map(|backlog| backlog.wavelets.clone()).unwrap_or_default(),
                pending: backlog.map_or(Ports::NONE, |backlog| backlog.pending),
            })
        };
        Color::all().filter_map(switch).collect()
    }

    fn backlogs(&self) -> Vec<Backlog> {
        self.simulator.backlogs().into_iter().filter(|backlog| backlog.at == self.at).collect()
    }
}

impl fmt::Display for Pe<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} at cycle {}", who(self.simulator.program(), self.at), self.simulator.cycles())?;
        self.threads().iter().try_for_each(|thread| write!(f, "\n  {thread}"))?;
        self.queues().iter().try_for_each(|queue| write!(f, "\n  {queue}"))?;
        self.switches().iter().try_for_each(|switch| write!(f, "\n  {switch}"))?;
        self.variables().iter().try_for_each(|variable| write!(f, "\n  {variable}"))
    }
}

impl fmt::Debug for Pe<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

impl fmt::Display for Thread {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "thread {} at {} {}", self.number, self.place, self.activity)
    }
}

impl fmt::Display for Queue {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let kind = if self.direction == Direction::In { "input" } else { "output" };
        let (sockets, held) = (self.sockets.join(", "), self.wavelets.len());
        let depth = count(self.depth.into(), "wavelet");
        write!(f, "{kind} queue {} ({sockets}) holds {held} of {depth}", self.number)
    }
}

impl fmt::Display for Switch {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Switch { name, route, input, output, .. } = self;
        write!(f, "route of {name}")?;
        match route.positions.len() {
            0 => write!(f, " goes by address")?,
            1 => write!(f, " is {route}")?,
            _ => write!(f, " is {route}, with its input at {input} and its output at {output}")?,
        }
        if !self.wavelets.is_empty() {
            write!(f, "; it holds {} for {}", count(self.wavelets.len() as u64, "wavelet"), self.pending)?;
        }
        if self.torn_down { write!(f, "; it is torn down") } else { Ok(()) }
    }
}
