//! Wavelets, and the commands that control wavelets carry.

use serde::{Deserialize, Serialize};
use tungsten_ir::fabric::{Coord, Port};
use tungsten_ir::kernel::Scalar;

/// What a wavelet holds. Beyond the control bit this is the simulator's own knowledge, which lets it
/// notice a receiver that cuts values differently from their sender.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[repr(u8)]
pub enum Kind {
    /// 32 bits that may be read in any way.
    Raw,
    /// One 32-bit integer.
    Integer,
    /// One `sp`.
    Float,
    /// Two 16-bit values.
    Pair,
    /// One 16-bit value, in the low half.
    Half,
    /// Commands for routers, and a task ID.
    Control,
    /// A `flip`, which goes no further than the sender's router.
    Flip,
}

impl Kind {
    /// The kinds that hold one 32-bit value, a bit for each.
    pub(crate) const WORDS: u8 = 1 << Kind::Raw as u8 | 1 << Kind::Integer as u8 | 1 << Kind::Float as u8;
    /// Those, and control wavelets.
    pub(crate) const WHOLE: u8 = Kind::WORDS | 1 << Kind::Control as u8;
    /// All kinds that no router acts on.
    pub(crate) const DATA: u8 = (1 << Kind::Control as u8) - 1;
    /// The kinds that hold two 16-bit values.
    pub(crate) const PAIRS: u8 = 1 << Kind::Raw as u8 | 1 << Kind::Pair as u8;

    /// The kind whose number is in the low three bits.
    #[inline(always)]
    pub(crate) fn from_bits(bits: u8) -> Kind {
        match bits & 7 {
            0 => Kind::Raw,
            1 => Kind::Integer,
            2 => Kind::Float,
            3 => Kind::Pair,
            4 => Kind::Half,
            5 => Kind::Control,
            _ => Kind::Flip,
        }
    }

    /// The kind of a wavelet that holds one value of type `ty`.
    #[inline]
    pub fn of(ty: Scalar) -> Kind {
        match ty {
            Scalar::Sp => Kind::Float,
            Scalar::Wv => Kind::Raw,
            _ if ty.words() == 1 => Kind::Half,
            _ => Kind::Integer,
        }
    }
}

/// What crosses a link in one cycle.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Wavelet {
    /// Its bits.
    pub data: u32,
    /// What they are.
    pub kind: Kind,
}

impl Wavelet {
    /// A data wavelet.
    pub fn data(data: u32) -> Wavelet {
        Wavelet { data, kind: Kind::Raw }
    }

    /// A control wavelet.
    pub fn control(data: u32) -> Wavelet {
        Wavelet { data, kind: Kind::Control }
    }

    /// What the next router is to do.
    #[inline]
    pub fn command(self) -> Command {
        if self.kind != Kind::Control {
            return Command::Nothing;
        }
        [Command::Nothing, Command::Advance, Command::Reset, Command::Teardown]
            [(self.data >> 22 & 3) as usize]
    }

    /// Whether its first command keeps it from the core.
    #[inline]
    pub fn skips_core(self) -> bool {
        self.kind == Kind::Control && self.data >> 24 & 1 != 0
    }

    /// This control wavelet without its first command; a filtered no-op fills the last place.
    #[must_use]
    pub fn popped(self) -> Wavelet {
        let commands = (self.data >> 22 & 0xff) | (self.data & 0xffff) << 8;
        let rest = commands >> 3 | 0b100 << 21;
        Wavelet::control(self.data & 0xc03f_0000 | (rest & 0xff) << 22 | rest >> 8)
    }
}

/// What a control wavelet tells a router.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Command {
    /// Nothing.
    Nothing,
    /// Move to the next switch position.
    Advance,
    /// Return to position 0.
    Reset,
    /// Stop the color and start the teardown handler.
    Teardown,
}

/// The first wavelet of an addressed message.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Header(pub u32);

impl Header {
    /// The PE that it names.
    pub fn destination(self) -> Coord {
        Coord::new((self.0 >> 20) as u16, (self.0 >> 8 & 0xfff) as u16)
    }

    /// How many wavelets follow it.
    pub fn length(self) -> u8 {
        (self.0 & 0x1f) as u8
    }

    /// Whether bit 5 asks for a length kept outside the header.
    pub fn is_long(self) -> bool {
        self.0 & 0x20 != 0
    }

    /// Where the router at `at` sends it: along the row first, then where its direction bits say.
    #[inline(always)]
    pub fn heading(self, at: Coord) -> Port {
        let (to, choose) = (self.destination(), std::hint::select_unpredictable);
        let vertical =
            choose(self.0 & 0x80 != 0, Port::Down, choose(self.0 & 0x40 != 0, Port::Up, Port::Core));
        let horizontal = choose(to.x > at.x, Port::Right, Port::Left);
        choose(to.x != at.x, horizontal, choose(to.y != at.y, vertical, Port::Core))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_pop_shifts_in_a_filtered_no_op() {
        assert_eq!(Wavelet::control(0x09df_9249).popped().data, 0x091f_9249);
        let advance_advance_reset = Wavelet::control(0x2b40_0001);
        assert_eq!(advance_advance_reset.popped().command(), Command::Advance);
        assert_eq!(advance_advance_reset.popped().popped().command(), Command::Reset);
    }
}
