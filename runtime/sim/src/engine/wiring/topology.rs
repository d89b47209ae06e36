//! How a program's buffers connect, and which runs of them act as one channel.
//!
//! Everything here is worked out per class of PE or on demand, so any partition can ask about any PE.

use std::sync::Arc;

use serde::{Deserialize, Serialize};
use tungsten_compile::bytecode::Queue;
use tungsten_compile::image::{InputQueue, OutputQueue, Traffic};
use tungsten_compile::program::{ClassId, ImageId, Program, TileClass};
use tungsten_compile::routing::Destination;
use tungsten_ir::Table;
use tungsten_ir::fabric::{Color, Colors, Coord, Port, Ports, Route};

use super::halves::HalfQueues;
use super::plan::{Plan, is_volatile};
use super::reach::forget_unreached;
use crate::engine::time::Tick;
use crate::options::{Buffering, FastPath, Options, Schedule};
use crate::state::{Buffer, HostPort};

/// One buffer of the machine.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct Stage {
    pub at: Coord,
    pub buffer: Buffer,
}

/// Where a port leads for one color.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Target {
    Nowhere,
    Host,
    Stage(Stage),
}

/// The wavelets of a plain channel.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Payload {
    Wholes,
    Halves,
}

/// The connections of a whole program.
pub struct Topology {
    pub program: Arc<Program>,
    plans: Table<ClassId, Plan>,
    /// The colors that may carry lone halves.
    halved: Colors,
    half_queues: Table<ImageId, HalfQueues>,
    /// The ports by which any router may send.
    used: Ports,
    collapses: bool,
    buffering: Buffering,
    pub lanes: FastPath,
    pub decoupling: FastPath,
    /// It has no option of its own: forcing either other fast path forces it, and forbidding both forbids it.
    pub self_timing: FastPath,
    pub is_traced: bool,
}

impl Topology {
    pub fn new(program: Arc<Program>, options: &Options, is_traced: bool) -> Topology {
        let (mut steered, mut halved) = (Colors::NONE, Colors::NONE);
        for image in program.images.values() {
            for output in &image.outputs {
                let colors = if image.reconfigures { Colors::ALL.0 } else { 1 << output.color.0 };
                let traffic = &output.traffic;
                steered.0 |= if traffic.commands.is_some() || traffic.flips.is_some() { colors } else { 0 };
                halved.0 |= if traffic.lone_halves.is_some() { colors } else { 0 };
            }
        }
        // The host may feed anything.
        let fed: Colors = ports(&program, true).map(|port| port.color).collect();
        let swapped = program.swapped_colors();
        let spread = |colors: Colors| {
            let colors = Colors(colors.0 | fed.0);
            colors.iter().chain(colors.iter().filter(|&c| swapped.contains(c)).map(Color::partner)).collect()
        };
        let (steered, halved): (Colors, Colors) = (spread(steered), spread(halved));
        let may_run_ahead = options.schedule == Schedule::Fast && options.jitter.is_none();
        // `lockstep` takes nothing for granted, so that it can be the oracle.
        let is_settled = may_run_ahead && !program.images.values().any(is_volatile);
        let still = if is_settled { Colors(!steered.0) } else { Colors::NONE };
        let plan = |class: &TileClass| {
            Plan::new(class, class.code.as_ref().map(|code| &program.images[code.image]), still)
        };
        let mut plans: Table<ClassId, Plan> = program.classes.values().map(plan).collect();
        if is_settled && plans.values().any(|plan| Port::LINKS.into_iter().any(|port| plan.users(port) > 1)) {
            forget_unreached(&program, &mut plans, fed);
        }
        plans.values_mut().for_each(Plan::exclude_rivals);
        let is_used = |&port: &Port| plans.values().any(|plan| plan.volatile || plan.users(port) > 0);
        let is_fast = may_run_ahead && !is_traced;
        // Plain channels would rule decoupling out.
        let collapses = is_fast && !matches!(options.decoupling, FastPath::Always(_));
        Topology {
            used: Port::LINKS.into_iter().filter(is_used).collect(),
            plans,
            halved,
            half_queues: program.images.values().map(HalfQueues::of).collect(),
            collapses,
            lanes: if collapses { options.lanes } else { FastPath::Never },
            decoupling: if is_fast { options.decoupling } else { FastPath::Never },
            self_timing: match (options.lanes, options.decoupling) {
                _ if !may_run_ahead => FastPath::Never,
                (forced @ FastPath::Always(_), _) | (_, forced @ FastPath::Always(_)) => forced,
                (FastPath::Never, FastPath::Never) => FastPath::Never,
                _ => FastPath::Auto,
            },
            is_traced,
            buffering: options.buffering,
            program,
        }
    }

    /// Whether any router may send by `port`.
    pub fn uses(&self, port: Port) -> bool {
        self.used.contains(port)
    }

    /// The plan of the PE at `at`, if it is in bounds.
    #[inline]
    pub fn plan(&self, at: Coord) -> Option<&Plan> {
        Some(&self.plans[self.program.tiles[self.program.bounds.index(at)?]])
    }

    /// Where wavelets of `color` go that reach the router at `at` by `port`.
    #[inline]
    pub fn entering(&self, at: Coord, port: Port, color: Color) -> Target {
        let routing = self.plan(at).and_then(|plan| plan.by_color.get(usize::from(color.0)));
        match routing.and_then(|routing| routing.entered[port as usize]) {
            Some(buffer) => Target::Stage(Stage { at, buffer: Buffer::Router(buffer) }),
            None => Target::Nowhere,
        }
    }

    /// Where wavelets go that leave `stage` by `port`.
    #[inline]
    pub fn target(&self, Stage { at, buffer }: Stage, port: Port) -> Target {
        let stage = |at, buffer| Target::Stage(Stage { at, buffer });
        let (Buffer::Router(color), Some(plan)) = (buffer, self.plan(at)) else {
            return match buffer {
                Buffer::Output(queue) => self.entering(at, Port::Core, self.output_color(at, queue)),
                _ => Target::Nowhere,
            };
        };
        match (plan.bank(color), self.program.destination(at, port)) {
            (bank, Destination::Core) => {
                let queue = plan.color(bank.map_or(color, |bank| bank.color(Port::Core))).queue;
                queue.map_or(Target::Nowhere, |queue| stage(at, Buffer::Input(queue)))
            }
            (None, Destination::Router(next, port)) => self.entering(next, port, color),
            (None, Destination::Host) => Target::Host,
            (Some(bank), Destination::Router(next, port))
                if self.plan(next).and_then(|plan| plan.bank(color)) == Some(bank) =>
            {
                stage(next, Buffer::Router(bank.color(port)))
            }
            (Some(_), _) => Target::Nowhere,
        }
    }

    /// The color of an output queue at load.
    pub fn output_color(&self, at: Coord, queue: Queue) -> Color {
        self.output_queue(at, queue).map_or(Color(u8::MAX), |output| output.color)
    }

    fn output_queue(&self, at: Coord, queue: Queue) -> Option<&OutputQueue> {
        self.program.image(at)?.outputs.iter().find(|output| output.queue == queue)
    }

    pub fn input_queue(&self, at: Coord, queue: Queue) -> Option<&InputQueue> {
        self.program.image(at)?.inputs.iter().find(|input| input.queue == queue)
    }

    /// Whether an input queue filters or repacks what enters it.
    pub fn has_intake(&self, plan: &Plan, input: &InputQueue) -> bool {
        input.filter.is_some()
            || self.halved.contains(input.color)
            || plan.volatile && self.halved != Colors::NONE
    }

    /// The next buffer and the port that leads to it, if wavelets go there with nothing to decide.
    #[inline]
    pub fn next(&self, stage: Stage) -> Option<(Stage, Port)> {
        let plan = self.plan(stage.at).filter(|plan| self.collapses && !plan.volatile)?;
        let port = match stage.buffer {
            Buffer::Router(color) => plan.color(color).through?,
            Buffer::Output(_) => Port::Core,
            Buffer::Host(..) | Buffer::Input(_) => return None,
        };
        let Target::Stage(next) = self.target(stage, port) else { return None };
        // Another position of its switch may be the one that would let the wavelets in.
        if self.plan(next.at)?.has_idle_positions && self.source(next) != Some(stage) {
            return None;
        }
        let has_filter = |queue| self.input_queue(next.at, queue).is_some_and(|input| input.filter.is_some());
        (!matches!(next.buffer, Buffer::Input(queue) if has_filter(queue))).then_some((next, port))
    }

    /// The previous buffer of the same channel.
    #[inline]
    fn previous(&self, stage: Stage) -> Option<Stage> {
        self.source(stage).filter(|&source| self.next(source).is_some_and(|(next, _)| next == stage))
    }

    /// The only buffer whose wavelets can enter this one.
    #[inline]
    fn source(&self, Stage { at, buffer }: Stage) -> Option<Stage> {
        Some(match buffer {
            Buffer::Input(queue) => Stage { at, buffer: Buffer::Router(self.input_queue(at, queue)?.color) },
            Buffer::Router(color) => {
                let (port, swaps) = self.plan(at)?.color(color).source?;
                let color = if swaps { color.partner() } else { color };
                if port == Port::Core {
                    let output =
                        self.program.image(at)?.outputs.iter().find(|output| output.color == color)?;
                    Stage { at, buffer: Buffer::Output(output.queue) }
                } else {
                    Stage { at: at.step(port)?, buffer: Buffer::Router(color) }
                }
            }
            Buffer::Host(..) | Buffer::Output(_) => return None,
        })
    }

    /// The buffers that lead to `tail` with nothing to decide, last first. They are a plain channel if they have a
    /// [payload](Self::payload).
    pub fn stages(&self, tail: Stage) -> impl Iterator<Item = Stage> {
        std::iter::successors(Some(tail), |&stage| self.previous(stage))
    }

    /// The input queue at which the plain channel from the output queue `head` ends, if there is one.
    pub fn plain_tail(&self, head: Stage) -> Option<Stage> {
        let last = std::iter::successors(Some(head), |&stage| Some(self.next(stage)?.0)).last();
        last.filter(|&tail| self.payload(head, tail).is_some())
    }

    /// What a run of buffers carries, if that makes it a plain channel. Each has one source, so it carries only what its
    /// `head` is given.
    pub fn payload(&self, head: Stage, tail: Stage) -> Option<Payload> {
        let (Buffer::Output(output), Buffer::Input(input)) = (head.buffer, tail.buffer) else { return None };
        match self.output_queue(head.at, output)?.traffic {
            Traffic { commands: None, flips: None, lone_halves: None, .. } => Some(Payload::Wholes),
            _ => (self.half_queues(head.at)?.has_output(output)
                && self.half_queues(tail.at)?.has_input(input))
            .then_some(Payload::Halves),
        }
    }

    pub fn half_queues(&self, at: Coord) -> Option<HalfQueues> {
        Some(self.half_queues[self.program.class(at)?.code.as_ref()?.image])
    }

    /// The wavelets that a router holds for one color.
    pub fn router_depth(&self) -> u8 {
        if self.buffering == Buffering::Minimal { 1 } else { self.program.machine.router_buffer }
    }

    /// The wavelets that `stage` holds.
    pub fn depth(&self, Stage { at, buffer }: Stage) -> u32 {
        let depth = match buffer {
            _ if self.buffering == Buffering::Minimal => None,
            Buffer::Host(..) => None,
            Buffer::Router(_) => Some(self.program.machine.router_buffer),
            Buffer::Input(queue) => self.input_queue(at, queue).map(|input| input.depth),
            Buffer::Output(queue) => self.output_queue(at, queue).map(|output| output.depth),
        };
        depth.unwrap_or(1).into()
    }

    /// The cycles that a wavelet spends in `buffer`, having come from `previous` in the same channel.
    pub fn delay(&self, buffer: Buffer, previous: Option<Buffer>) -> Tick {
        let delays = &self.program.machine.delays;
        Tick::from(match (buffer, previous) {
            (Buffer::Host(..), _) => 1,
            (Buffer::Output(_), _) => delays.output_queue,
            (Buffer::Router(_), Some(Buffer::Output(_))) => delays.ramp_up,
            (Buffer::Router(_), _) => delays.hop,
            (Buffer::Input(_), _) => delays.ramp_down,
        })
    }
}

/// The painted routes of the PE at `at` that cross the layout's edge, inward or outward.
pub fn ports_at(program: &Program, at: Coord, inward: bool) -> impl Iterator<Item = HostPort> {
    let is_edge = move |&side: &Port| program.destination(at, side) == Destination::Host;
    Port::LINKS.into_iter().filter(is_edge).flat_map(move |side| {
        let routes = program.class(at).into_iter().flat_map(|class| &class.routes);
        let crosses = move |route: &Route| {
            route
                .positions
                .iter()
                .any(|p| if inward { p.input == Some(side) } else { p.outputs.contains(side) })
        };
        routes.filter(move |painted| crosses(&painted.route)).map(move |painted| HostPort {
            at,
            side,
            color: painted.color,
        })
    })
}

/// Every painted route that crosses the layout's edge one way, in order.
pub fn ports(program: &Program, inward: bool) -> impl Iterator<Item = HostPort> {
    let (origin, width, height) = (program.bounds.origin, program.bounds.width, program.bounds.height);
    (0..height).flat_map(move |row| {
        let step =
            if row == 0 || row + 1 == height { 1 } else { usize::from(width).saturating_sub(1).max(1) };
        let edge = (0..width).step_by(step).map(move |column| Coord::new(origin.x + column, origin.y + row));
        edge.flat_map(move |at| ports_at(program, at, inward))
    })
}
