//! The fabric's vocabulary: coordinates, ports, colors and routes.

use std::fmt;

use serde::{Deserialize, Serialize};

/// A PE's place: column `x` grows to the right, and row `y` upward.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct Coord {
    /// The row. It comes first, so coordinates sort row by row.
    pub y: u16,
    /// The column.
    pub x: u16,
}

impl Coord {
    /// The PE in column `x` and row `y`.
    pub const fn new(x: u16, y: u16) -> Self {
        Self { x, y }
    }

    /// The PE that `port` leads to; the core's port leads to this one.
    #[inline]
    pub fn step(self, port: Port) -> Option<Coord> {
        let (dx, dy) = port.offset();
        Some(Coord { x: self.x.checked_add_signed(dx)?, y: self.y.checked_add_signed(dy)? })
    }
}

impl fmt::Display for Coord {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "({}, {})", self.x, self.y)
    }
}

/// One of a router's five ports, in the order of the route registers' bits.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub enum Port {
    /// `L`: towards smaller x, west.
    Left,
    /// `R`: towards larger x, east.
    Right,
    /// `U`: towards larger y, which pictures draw above.
    Up,
    /// `D`: towards smaller y, which pictures draw below.
    Down,
    /// `C`: the PE's own core.
    #[default]
    Core,
}

impl Port {
    /// All five.
    pub const ALL: [Port; 5] = [Port::Left, Port::Right, Port::Up, Port::Down, Port::Core];
    /// The four that lead to neighbours.
    pub const LINKS: [Port; 4] = [Port::Left, Port::Right, Port::Up, Port::Down];

    /// The port by which a wavelet that left through this one arrives.
    #[inline]
    pub fn opposite(self) -> Port {
        match self {
            Port::Left => Port::Right,
            Port::Right => Port::Left,
            Port::Up => Port::Down,
            Port::Down => Port::Up,
            Port::Core => Port::Core,
        }
    }

    /// The step in x and y.
    #[inline]
    pub fn offset(self) -> (i16, i16) {
        [(-1, 0), (1, 0), (0, 1), (0, -1), (0, 0)][self as usize]
    }

    /// Paint's letter for it.
    pub fn letter(self) -> char {
        ['L', 'R', 'U', 'D', 'C'][self as usize]
    }

    /// The port that Paint writes as `letter`.
    pub fn from_letter(letter: char) -> Option<Port> {
        Port::ALL.into_iter().find(|port| port.letter() == letter)
    }
}

/// A set of ports.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct Ports(u8);

impl Ports {
    /// No port.
    pub const NONE: Ports = Ports(0);

    /// The set that a route register's low five bits name.
    #[inline]
    pub fn from_bits(bits: u8) -> Ports {
        Ports(bits & 0x1f)
    }

    /// The set as a route register's low five bits.
    #[inline]
    pub fn bits(self) -> u8 {
        self.0
    }

    /// Whether `port` is in the set.
    #[inline]
    pub fn contains(self, port: Port) -> bool {
        self.0 & 1 << port as u8 != 0
    }

    /// This set and `port`.
    #[inline]
    #[must_use]
    pub fn with(self, port: Port) -> Ports {
        Ports(self.0 | 1 << port as u8)
    }

    /// This set less `port`.
    #[inline]
    #[must_use]
    pub fn without(self, port: Port) -> Ports {
        Ports(self.0 & !(1 << port as u8))
    }

    /// Whether the set is empty.
    #[inline]
    pub fn is_empty(self) -> bool {
        self.0 == 0
    }

    /// Its one member, if that leads to a neighbour and there is no other.
    #[inline]
    pub fn only_link(self) -> Option<Port> {
        self.links().next().filter(|_| self.0.is_power_of_two())
    }

    /// The members that lead to neighbours, in order.
    #[inline]
    pub fn links(self) -> impl Iterator<Item = Port> {
        let mut bits = self.0 & 0xf;
        std::iter::from_fn(move || {
            let port = match (bits != 0).then(|| bits.trailing_zeros() % 4)? {
                0 => Port::Left,
                1 => Port::Right,
                2 => Port::Up,
                _ => Port::Down,
            };
            bits &= bits - 1;
            Some(port)
        })
    }

    /// The members, in order.
    #[inline]
    pub fn iter(self) -> impl Iterator<Item = Port> {
        let mut bits = self.0;
        std::iter::from_fn(move || {
            let port = *Port::ALL.get(bits.trailing_zeros() as usize)?;
            bits &= bits - 1;
            Some(port)
        })
    }
}

impl FromIterator<Port> for Ports {
    fn from_iter<I: IntoIterator<Item = Port>>(ports: I) -> Self {
        ports.into_iter().fold(Ports::NONE, Ports::with)
    }
}

impl fmt::Display for Ports {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.iter().try_for_each(|port| write!(f, "{}", port.letter()))
    }
}

/// One of the virtual channels that share every link.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct Color(pub u8);

impl Color {
    /// How many there are.
    pub const COUNT: usize = 24;

    /// Every color.
    pub fn all() -> impl Iterator<Item = Color> {
        (0..Self::COUNT as u8).map(Color)
    }

    /// The color that an `X` rule takes its input from.
    #[inline]
    #[must_use]
    pub fn partner(self) -> Color {
        Color(self.0 ^ 1)
    }
}

/// A set of colors.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Colors(pub u32);

impl Colors {
    /// No color.
    pub const NONE: Colors = Colors(0);
    /// Every color.
    pub const ALL: Colors = Colors((1 << Color::COUNT) - 1);

    /// Whether `color` is in the set.
    #[inline]
    pub fn contains(self, color: Color) -> bool {
        self.0 & 1 << color.0 != 0
    }

    /// Adds `color`.
    #[inline]
    pub fn insert(&mut self, color: Color) {
        self.0 |= 1 << color.0;
    }

    /// The members, in order.
    pub fn iter(self) -> impl Iterator<Item = Color> {
        let rest = |&bits: &u32| Some(bits & bits.wrapping_sub(1));
        let sets = std::iter::successors(Some(self.0 & Self::ALL.0), rest).take_while(|&bits| bits != 0);
        sets.map(|bits| Color(bits.trailing_zeros() as u8))
    }
}

impl FromIterator<Color> for Colors {
    fn from_iter<I: IntoIterator<Item = Color>>(colors: I) -> Self {
        Colors(colors.into_iter().fold(0, |bits, color| bits | 1 << color.0))
    }
}

/// A block of five colors that routes messages by address.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Bank(pub u8);

impl Bank {
    /// The color that buffers messages which enter a router by `port`.
    #[inline]
    pub fn color(self, port: Port) -> Color {
        Color(14 + 5 * self.0 + [4, 0, 3, 1, 2][port as usize])
    }

    /// Its five colors.
    pub fn colors(self) -> Colors {
        Port::ALL.into_iter().map(|port| self.color(port)).collect()
    }
}

/// One position of a switch.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Position {
    /// Where wavelets are accepted from.
    pub input: Option<Port>,
    /// Whether they arrive on the partner color (`X` in place of `>`).
    pub swaps: bool,
    /// Where they go. With no output they are discarded.
    pub outputs: Ports,
}

impl Position {
    /// The color on which wavelets reach this position of a route of the color `own`.
    #[inline]
    pub fn arriving(self, own: Color) -> Color {
        if self.swaps { own.partner() } else { own }
    }

    /// Whether this position of a route of the color `own` takes what arrives by `port` on `color`.
    #[inline]
    pub fn accepts(self, own: Color, port: Port, color: Color) -> bool {
        self.input == Some(port) && self.arriving(own) == color
    }
}

/// Which commands a router strips from a control wavelet.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Pop {
    /// None.
    #[default]
    Never,
    /// An advance that moved the switch.
    Advance,
    /// That, or a no-op.
    AdvanceOrNop,
    /// Any advance or no-op.
    Always,
}

/// What one router does with one color.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Route {
    /// One to [`Route::MAX_POSITIONS`] positions.
    pub positions: Vec<Position>,
    /// The position at load.
    pub start: u8,
    /// Which commands are stripped.
    pub pop: Pop,
    /// Whether an advance wraps from the last position to the first.
    pub ring: bool,
}

impl Route {
    /// The positions that a switch has room for.
    pub const MAX_POSITIONS: usize = 4;

    /// Whether some position takes its input from the partner color.
    pub fn swaps(&self) -> bool {
        self.positions.iter().any(|position| position.swaps)
    }

    /// The outputs of every position that [`accepts`](Position::accepts) `color` from `port`.
    pub fn outputs_from(&self, own: Color, port: Port, color: Color) -> Ports {
        let accepting = self.positions.iter().filter(|position| position.accepts(own, port, color));
        accepting.flat_map(|position| position.outputs.iter()).collect()
    }
}

impl fmt::Display for Position {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let input = self.input.map(|port| port.letter().to_string()).unwrap_or_default();
        write!(f, "{input}{}{}", if self.swaps { 'X' } else { '>' }, self.outputs)
    }
}

impl fmt::Display for Route {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let star = |index| if index > 0 && index == usize::from(self.start) { "*" } else { "" };
        let positions = self.positions.iter().enumerate();
        let mut parts: Vec<_> = positions.map(|(index, at)| format!("{at}{}", star(index))).collect();
        let pop = match self.pop {
            Pop::Never => None,
            Pop::Advance => Some("pop=adv"),
            Pop::AdvanceOrNop => Some("pop=advnop"),
            Pop::Always => Some("pop=always"),
        };
        let options: Vec<_> = pop.into_iter().chain(self.ring.then_some("ring")).collect();
        if !options.is_empty() {
            parts.push(options.join(" "));
        }
        write!(f, "[{}]", parts.join(" ; "))
    }
}
