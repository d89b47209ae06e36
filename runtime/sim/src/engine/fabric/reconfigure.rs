//! Writes to route, switch and queue registers.
//!
//! A write made in one cycle holds from the next. Cores run ahead of the routers, so it waits here until the
//! routers have finished the cycle in which it was made.

use std::collections::BTreeMap;

use tungsten_compile::bytecode::{Pc, Queue};
use tungsten_compile::program::Program;
use tungsten_ir::fabric::{Bank, Color, Colors, Coord, Pop, Port, Ports, Position, Route};
use tungsten_ir::machine::registers::Register;
use tungsten_ir::machine::wse2::ColorRegisters;

use super::feeder::Source;
use super::switch::Switch;
use super::{BufferId, Fabric, RouterId};
use crate::engine::channel::ChannelId;
use crate::engine::net::Net;
use crate::engine::prefetch::prefetch_all;
use crate::engine::time::{NEVER, Tick};
use crate::engine::wiring::Topology;

/// A position that does not exist: no input and no output.
const ABSENT: u8 = 0xa0;
const RING: u16 = 1 << 14;
const POPS: [Pop; 4] = [Pop::Never, Pop::Advance, Pop::AdvanceOrNop, Pop::Always];

/// One write.
#[derive(Clone, Copy, Debug)]
pub struct Rewrite {
    pub at: Coord,
    pub register: Register,
    pub value: u16,
    /// If a kernel gave a queue another color: its instruction, and the wavelets that the core had put into the
    /// queue or taken from it by then.
    pub rebinding: Option<(Pc, u64)>,
}

/// The writes that do not hold yet, by the tick in which they were made. None outlasts its window.
#[derive(Clone, Default)]
pub struct Rewrites {
    pending: BTreeMap<Tick, Vec<Rewrite>>,
    /// The cycle of the last one that was carried out.
    pub latest_cycle: u64,
}

impl Rewrites {
    pub fn add(&mut self, tick: Tick, rewrite: Rewrite) {
        self.pending.entry(tick).or_default().push(rewrite);
    }

    /// When the earliest was made.
    #[inline]
    pub fn due(&self) -> Tick {
        self.pending.first_key_value().map_or(NEVER, |(&tick, _)| tick)
    }

    /// How many were made in `tick`.
    #[inline]
    pub fn count(&self, tick: Tick) -> usize {
        self.pending.get(&tick).map_or(0, Vec::len)
    }

    /// Removes those that were made in `tick`, in order. None may be older.
    #[inline]
    pub fn take(&mut self, tick: Tick) -> Vec<Rewrite> {
        self.pending
            .first_entry()
            .filter(|entry| *entry.key() == tick)
            .map_or_else(Vec::new, |entry| entry.remove())
    }
}

/// The color in a queue's register.
pub fn queue_color(register: Register, value: u16) -> Color {
    Color((if let Register::OutputQueue(_) = register { value >> 4 } else { value } & 0x1f) as u8)
}

fn encode(position: Option<&Position>) -> u16 {
    let encoded = position.map(|at| at.input.map_or(5, |port| port as u8) << 5 | at.outputs.bits());
    encoded.unwrap_or(ABSENT).into()
}

fn decode(byte: u8) -> Position {
    Position {
        input: Port::ALL.get(usize::from(byte >> 5)).copied(),
        swaps: false,
        outputs: Ports::from_bits(byte),
    }
}

/// What a register holds before the kernel writes it.
pub fn at_load(program: &Program, at: Coord, register: Register) -> u16 {
    let route = |color| Some(&program.class(at)?.route(color)?.route);
    let position = |color, index| encode(route(color).and_then(|route| route.positions.get(index)));
    let wse2 = |color| ColorRegisters::encode(route(color).unwrap_or(&Route::default()));
    let image = program.image(at);
    match register {
        Register::Route(color) => position(color, 0),
        Register::Switch(color, 0) => {
            let pop = |pop| POPS.iter().position(|&known| known == pop).unwrap_or(0) as u16;
            position(color, 1)
                | route(color).map_or(0, |route| pop(route.pop) << 12 | if route.ring { RING } else { 0 })
        }
        Register::Switch(color, _) => position(color, 2) | position(color, 3) << 8,
        Register::Wse2Route(color) => wse2(color).route,
        Register::Wse2Switch(color) => wse2(color).switch,
        Register::InputQueue(queue) => {
            let input = image.and_then(|image| image.inputs.iter().find(|input| input.queue.0 == queue));
            input.map_or(0, |input| input.color.0.into())
        }
        Register::OutputQueue(queue) => {
            let output = image.and_then(|image| image.outputs.iter().find(|output| output.queue.0 == queue));
            output.map_or(0, |output| u16::from(output.color.0) << 4)
        }
        _ => 0,
    }
}

impl Switch {
    /// Obeys a write to its color's route or switch registers.
    pub fn rewrite(&mut self, register: Register, value: u16) {
        let [low, high] = value.to_le_bytes();
        let mut put = |index: usize, byte: u8| {
            self.positions[index] = decode(byte);
            self.present = self.present & !(1 << index) | u8::from(index == 0 || byte != ABSENT) << index;
        };
        match register {
            Register::Switch(_, 0) => {
                put(1, low);
                (self.ring, self.pop) = (value & RING != 0, POPS[usize::from(value >> 12 & 3)]);
            }
            Register::Switch(..) => {
                put(2, low);
                put(3, high);
            }
            Register::Wse2Route(_) => _ = self.decode_wse2(ColorRegisters { route: value, ..self.wse2 }),
            Register::Wse2Switch(_) => {
                let position = self.decode_wse2(ColorRegisters { switch: value, ..self.wse2 });
                (self.input.position, self.output.position) = (position, position);
            }
            _ => put(0, low),
        }
        if let Some(teardown) = register.teardown_bit() {
            for side in [&mut self.input, &mut self.output] {
                // The WSE-2's position is a field of its switch register instead.
                if std::mem::replace(&mut side.torn_down, value & teardown != 0)
                    && matches!(register, Register::Route(_))
                {
                    side.position = 0;
                }
            }
        }
        let last = self.count() - 1;
        [&mut self.input, &mut self.output]
            .into_iter()
            .for_each(|side| side.position = side.position.min(last));
    }

    /// Takes its positions and options from `registers`, and returns the present position that they name.
    fn decode_wse2(&mut self, registers: ColorRegisters) -> u8 {
        let Switch { positions, present, ring, pop, input, .. } =
            Switch::new(self.color, &registers.decode());
        *self = Switch { positions, present, ring, pop, wse2: registers, ..*self };
        input.position
    }
}

impl Fabric {
    #[inline]
    pub fn prefetch_router(&self, id: RouterId) {
        prefetch_all(std::slice::from_ref(&self.routers[id]));
    }

    /// Starts to fetch a buffer and its switch.
    #[inline]
    pub fn prefetch_route(&self, id: BufferId) {
        self.prefetch_buffer(id);
        prefetch_all(std::slice::from_ref(&self.switches[id]));
    }

    /// Obeys a write to the route or switch registers of `color`.
    pub fn reroute(&mut self, router: RouterId, color: Color, register: Register, value: u16, net: &mut Net) {
        let Some(id) = self.routers[router].buffer(color).filter(|&id| !self.switches[id].is_addressed)
        else {
            return;
        };
        self.switches[id].rewrite(register, value);
        self.switches[id].apply(&mut self.buffers[id]);
        self.reopen(id, net);
        self.route_again(id);
    }

    /// Withdraws a buffer's requests, so that the next cycle makes them anew.
    fn route_again(&mut self, id: BufferId) {
        let buffer = &mut self.buffers[id];
        if std::mem::take(&mut buffer.wanted).is_empty() {
            return;
        }
        self.arbiters[buffer.router].0.iter_mut().for_each(|arbiter| arbiter.withdraw(buffer.place));
        self.routers[buffer.router].ramp.withdraw(buffer.place);
        self.arrivals.add(0, id);
    }

    /// Lets the buffers whose wavelets may travel on `colors` deliver to the input queue that `queue` gives for their color.
    pub fn rebind_inputs(&mut self, router: RouterId, colors: Colors, queue: impl Fn(Color) -> ChannelId) {
        // A bank's wavelets travel on the color that names it, whichever buffer they are in.
        let names_bank = [Bank(0), Bank(1)].iter().any(|bank| colors.contains(bank.color(Port::Core)));
        for color in if names_bank { Colors::ALL } else { colors }.iter() {
            let Some(id) = self.routers[router].buffer(color) else { continue };
            let queue = queue(self.buffers[id].color);
            if std::mem::replace(&mut self.buffers[id].queue, queue) != queue {
                self.route_again(id);
            }
        }
    }

    /// Lets an output queue send on `color`.
    pub fn rebind_output(
        &mut self,
        router: RouterId,
        queue: Queue,
        color: Color,
        topology: &Topology,
        net: &mut Net,
    ) {
        let target = self.ramp_target(topology, router, color);
        for id in self.routers[router].feeders() {
            let feeder = &mut self.feeders[id];
            if matches!(feeder.source, Source::Queue { number, .. } if number == queue) {
                (feeder.color, feeder.target) = (color, target);
            }
        }
        self.unblock_feeders(router, net);
    }
}
