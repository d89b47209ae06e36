//! A color's switch: its positions, and what control wavelets do to it.

use tungsten_ir::fabric::{Color, Pop, Position, Route};
use tungsten_ir::machine::wse2::ColorRegisters;

use super::buffer::{Entrance, Mode, RouterBuffer};
use crate::wavelet::{Command, Wavelet};

/// The input or the output side of a switch. A command moves the first as it enters the buffer, and the
/// second as it leaves.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Side {
    pub position: u8,
    pub torn_down: bool,
}

/// The part of a router's buffer that data wavelets do not need.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Switch {
    /// The buffer's own color.
    pub color: Color,
    /// What each position connects.
    pub positions: [Position; Route::MAX_POSITIONS],
    /// One bit for each position that exists. Only those before the first gap count.
    pub present: u8,
    /// Whether the last position advances to the first.
    pub ring: bool,
    /// Which commands it removes from a control wavelet.
    pub pop: Pop,
    /// The side that decides what enters.
    pub input: Side,
    /// The side that decides where wavelets leave.
    pub output: Side,
    /// Whether it belongs to a bank, where commands mean nothing.
    pub is_addressed: bool,
    /// Whether a message has been reported as misdelivered from here.
    pub has_misdelivered: bool,
    /// Its WSE-2 registers. Their positions are steps, so a write to one register needs the other.
    pub wse2: ColorRegisters,
}

impl Switch {
    /// The switch that `route` paints.
    pub fn new(color: Color, route: &Route) -> Switch {
        let side = Side { position: route.start, torn_down: false };
        Switch {
            color,
            positions: std::array::from_fn(|index| route.positions.get(index).copied().unwrap_or_default()),
            present: (1 << route.positions.len().max(1)) - 1,
            ring: route.ring,
            pop: route.pop,
            input: side,
            output: side,
            is_addressed: false,
            has_misdelivered: false,
            wse2: ColorRegisters::encode(route),
        }
    }

    /// How many positions it has.
    #[inline]
    pub fn count(&self) -> u8 {
        self.present.trailing_ones() as u8
    }

    /// The position in which `side` stands.
    #[inline]
    pub fn position(&self, side: Side) -> Position {
        self.positions[usize::from(side.position) % Route::MAX_POSITIONS]
    }

    /// Where an advance would take `side`, if it would move it.
    #[inline]
    fn advanced(&self, side: Side) -> Option<u8> {
        match side.position + 1 {
            next if next < self.count() => Some(next),
            _ => (self.ring && self.count() > 1).then_some(0),
        }
    }

    /// `side` after `command`.
    #[inline]
    pub fn obeying(&self, side: Side, command: Command) -> Side {
        match command {
            Command::Nothing => side,
            Command::Advance => Side { position: self.advanced(side).unwrap_or(side.position), ..side },
            Command::Reset => Side { position: 0, ..side },
            Command::Teardown => Side { torn_down: true, ..side },
        }
    }

    /// Moves the input side for a command that has entered `buffer`.
    #[inline]
    pub(super) fn obey_on_entering(&mut self, command: Command, buffer: &mut RouterBuffer) {
        self.input = self.obeying(self.input, command);
        buffer.entrance = self.entrance();
    }

    /// Moves the output side for one that has left it.
    #[inline]
    pub(super) fn obey_on_leaving(&mut self, command: Command, buffer: &mut RouterBuffer) {
        self.output = self.obeying(self.output, command);
        self.apply_output(buffer);
    }

    /// A control wavelet as the next router gets it.
    #[inline]
    pub fn forwarded(&self, wavelet: Wavelet) -> Wavelet {
        let pops = match (self.pop, wavelet.command()) {
            (Pop::Always, _) => true,
            (Pop::Never, _) | (_, Command::Reset | Command::Teardown) => false,
            (_, Command::Advance) => self.advanced(self.output).is_some(),
            (pop, Command::Nothing) => pop == Pop::AdvanceOrNop,
        };
        if pops { wavelet.popped() } else { wavelet }
    }

    /// Copies the present positions to where data wavelets look for them.
    #[inline]
    pub(super) fn apply(&self, buffer: &mut RouterBuffer) {
        buffer.entrance = self.entrance();
        self.apply_output(buffer);
    }

    #[inline]
    fn entrance(&self) -> Entrance {
        let position = self.position(self.input);
        let input = position.input.filter(|_| !self.input.torn_down);
        input.map_or(Entrance::CLOSED, |port| Entrance::new(port, position.arriving(self.color)))
    }

    #[inline]
    fn apply_output(&self, buffer: &mut RouterBuffer) {
        buffer.outputs = self.position(self.output).outputs;
        buffer.set_mode(if self.output.torn_down { Mode::Stopped } else { Mode::Painted });
    }
}
