//! The data and the timing under which a run goes wrong, in a form that a command line can carry.

use std::fmt;
use std::str::FromStr;

use tungsten_compile::bytecode::Slot;
use tungsten_compile::image::{Image, Symbol};
use tungsten_ir::fabric::Coord;
use tungsten_ir::kernel::Scalar;
use tungsten_ir::layout::Number;
use tungsten_ir::{Code, Diagnostic, arithmetic};
use tungsten_sim::Simulator;

use crate::slice::{Words, memory_of};

/// What makes a run show a mistake that only some data or some order of events brings out.
///
/// As text it is a list of `NAME=VALUE`, which sets every element of a variable on every PE, and
/// `NAME[3].member@X,Y=VALUE`, which sets one. A value is a number or `random`. `jitter:SEED` gives the timing.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Witness {
    pub(crate) settings: Vec<Setting>,
    /// The seed for `Options::jitter`, if the plain timing does not show it.
    pub jitter: Option<u64>,
}

#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Setting {
    /// A variable, or one scalar of it.
    pub path: String,
    pub at: Option<Coord>,
    /// None for small values that differ from element to element, the same in every run.
    pub value: Option<Number>,
}

/// The global that holds `slot`.
pub(crate) fn variable_at(image: &Image, slot: Slot) -> Option<&Symbol> {
    let holds = |words: Words| words.contains(&slot.0.into());
    image.symbols.iter().find(|symbol| memory_of(image, symbol).is_some_and(holds))
}

/// The bits of `number` as a `ty`. An integer type drops any fraction, and wraps.
pub(crate) fn bits_of(ty: Scalar, number: Number) -> u64 {
    match number {
        _ if ty.is_float() => arithmetic::from_float(ty, number.to_f64()),
        Number::Int(number) => arithmetic::wrap(ty, number as u64),
        Number::Float(number) => arithmetic::wrap(ty, number as i64 as u64),
    }
}

impl Setting {
    fn bits(&self, at: Coord, address: u32, ty: Scalar) -> u64 {
        let scattered = (u64::from(at.x) << 40 | u64::from(at.y) << 20 | (u64::from(address) + 1))
            .wrapping_mul(0x9e37_79b9_7f4a_7c15);
        let small = ((scattered ^ scattered >> 29).wrapping_mul(0xbf58_476d_1ce4_e5b9) >> 61) as i64;
        let random = if ty.is_float() { Number::Float((small - 3) as f64 / 2.0) } else { Number::Int(small) };
        bits_of(ty, self.value.unwrap_or(random))
    }

    /// Returns whether it named anything.
    fn apply(&self, simulator: &mut Simulator) -> bool {
        let (program, mut is_found) = (simulator.program().clone(), false);
        let name = self.path.split(['[', '.']).next().unwrap_or_default();
        for at in program.bounds.coords().filter(|&at| self.at.is_none_or(|only| only == at)) {
            let symbols = program.image(at).into_iter().flat_map(|image| &image.symbols);
            for symbol in symbols.filter(|symbol| symbol.name.text == name && !symbol.read_only) {
                symbol.shape.for_each_scalar(symbol.address.0.into(), name, &mut |path, address, ty| {
                    if self.path == name || self.path == path {
                        let bytes = self.bits(at, address, ty).to_le_bytes();
                        simulator.write_memory(at, 2 * address as usize, &bytes[..2 * ty.words() as usize]);
                        is_found = true;
                    }
                });
            }
        }
        is_found
    }
}

impl Witness {
    /// Writes its data. Any that the check was given must be written afterwards.
    pub fn apply(&self, simulator: &mut Simulator) -> Result<(), Box<Diagnostic>> {
        let Some(setting) = self.settings.iter().find(|it| !it.apply(simulator)) else { return Ok(()) };
        let message = format!("the witness sets `{setting}`, which this program lacks");
        Err(Diagnostic::error(Code::HostAccess, message).into())
    }

    /// Whether a run with no data and no jitter shows the mistake.
    pub fn is_empty(&self) -> bool {
        self.settings.is_empty() && self.jitter.is_none()
    }
}

impl fmt::Display for Setting {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.path)?;
        self.at.map_or(Ok(()), |at| write!(f, "@{},{}", at.x, at.y))?;
        match self.value {
            Some(value) => write!(f, "={value}"),
            None => f.write_str("=random"),
        }
    }
}

impl fmt::Display for Witness {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let jitter = self.jitter.map(|seed| format!("jitter:{seed}"));
        let parts = self.settings.iter().map(ToString::to_string).chain(jitter);
        f.write_str(&parts.collect::<Vec<_>>().join(" "))
    }
}

impl FromStr for Witness {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let mut witness = Witness::default();
        for part in text.split_whitespace() {
            let malformed =
                || format!("expected `NAME=VALUE`, `NAME@X,Y=VALUE` or `jitter:SEED`, found `{part}`");
            if let Some(seed) = part.strip_prefix("jitter:") {
                witness.jitter = Some(seed.parse().map_err(|_| malformed())?);
                continue;
            }
            let (target, value) = part.split_once('=').ok_or_else(malformed)?;
            let (path, at) = target.split_once('@').map_or((target, None), |(path, at)| (path, Some(at)));
            let coord = |at: &str| {
                at.split_once(',').and_then(|(x, y)| Some(Coord::new(x.parse().ok()?, y.parse().ok()?)))
            };
            let at = at.map(|at| coord(at).ok_or_else(malformed)).transpose()?;
            let value = (value != "random").then(|| value.parse()).transpose()?;
            witness.settings.push(Setting { path: path.into(), at, value });
        }
        Ok(witness)
    }
}
