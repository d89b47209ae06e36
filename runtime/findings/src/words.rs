//! How messages name PEs, colors and counts.

use std::fmt::Display;
use std::hash::Hash;

use indexmap::IndexMap;
use tungsten_compile::program::Program;
pub use tungsten_ir::diagnostic::count;
use tungsten_ir::fabric::{Color, Coord, Port};
use tungsten_ir::kernel::Direction;
use tungsten_ir::{Diagnostic, Span};

/// `a`, `a and b`, `a, b and c`. A long list is cut short.
pub fn listed(items: impl IntoIterator<Item = String>, conjunction: &str) -> String {
    const MOST: usize = 12;
    let mut items: Vec<String> = items.into_iter().collect();
    if items.len() > MOST {
        let rest = items.split_off(MOST - 1).len();
        items.push(format!("{rest} more"));
    }
    match items.split_last() {
        Some((last, rest)) if !rest.is_empty() => format!("{} {conjunction} {last}", rest.join(", ")),
        _ => items.concat(),
    }
}

/// The help that lists what there is to choose from, if there is anything.
pub fn it_has(names: impl IntoIterator<Item = impl Display>) -> Option<String> {
    let names: Vec<_> = names.into_iter().map(|name| format!("`{name}`")).collect();
    (!names.is_empty()).then(|| format!("it has {}", listed(names, "and")))
}

/// A color by the layout's name for it, or else by its number.
pub fn color_name(program: &Program, color: Color) -> String {
    program.color_name(color).map_or_else(|| format!("color {}", color.0), |name| format!("`{name}`"))
}

/// The name of a PE's first region, or else of its kernel.
pub fn tile_name(program: &Program, at: Coord) -> Option<&str> {
    let region = program.class(at)?.regions.first().map(|&region| &program.regions[region].name);
    region.or_else(|| Some(&program.image(at)?.kernel)).map(|name| name.text.as_str())
}

/// `left (0, 0)`
pub fn who(program: &Program, at: Coord) -> String {
    format!("{} {at}", tile_name(program, at).unwrap_or("PE"))
}

/// A PE in a headline: `` `left` ``, or its place if it has no name.
pub(super) fn titled(program: &Program, at: Coord) -> String {
    tile_name(program, at).map_or_else(|| format!("PE {at}"), |name| format!("`{name}`"))
}

/// Two PEs in a headline, with their places if their names do not tell them apart.
pub(super) fn titled_pair(program: &Program, a: Coord, b: Coord) -> (String, String) {
    match (titled(program, a), titled(program, b)) {
        (one, two) if one == two => (format!("{one} {a}"), format!("{two} {b}")),
        distinct => distinct,
    }
}

/// What a core does in a transfer, and the participle of that.
pub(super) fn verb(direction: Direction) -> (&'static str, &'static str) {
    if direction == Direction::In { ("receive", "receiving") } else { ("send", "sending") }
}

/// Where a port leads.
pub(super) fn side(port: Port) -> &'static str {
    ["the west (`L`)", "the east (`R`)", "the top (`U`)", "the bottom (`D`)", "its core (`C`)"][port as usize]
}

/// The rule that paints `color` at `at`, or the `mp` that takes it.
pub fn route_span(program: &Program, at: Coord, color: Color) -> Option<&Span> {
    let class = program.class(at)?;
    let bank = || class.banks.iter().find(|(bank, _)| bank.colors().contains(color)).map(|(_, span)| span);
    class.route(color).map(|painted| &painted.span).or_else(bank)
}

/// PEs that are reported together.
#[derive(Clone, Copy, Debug)]
pub struct PeGroup {
    /// The first one added.
    pub first: Coord,
    /// How many there are.
    pub len: u64,
    last: Coord,
    least: Coord,
    greatest: Coord,
    one_name: bool,
}

impl PeGroup {
    /// One PE.
    pub fn of(at: Coord) -> Self {
        Self { first: at, len: 1, last: at, least: at, greatest: at, one_name: true }
    }

    /// Adds a PE, unless it was the last one added.
    pub fn add(&mut self, program: &Program, at: Coord) {
        if at == self.last {
            return;
        }
        self.one_name &= tile_name(program, at) == tile_name(program, self.first);
        self.least = Coord::new(self.least.x.min(at.x), self.least.y.min(at.y));
        self.greatest = Coord::new(self.greatest.x.max(at.x), self.greatest.y.max(at.y));
        (self.last, self.len) = (at, self.len + 1);
    }

    /// `left (0, 0)`, or `6 PEs of inner from (1, 1) to (3, 2)`; `within` if they do not fill it.
    pub fn describe(&self, program: &Program) -> String {
        let PeGroup { first, len, least, greatest, .. } = *self;
        if len == 1 {
            return who(program, first);
        }
        let name = tile_name(program, first).filter(|_| self.one_name);
        let name = name.map(|name| format!(" of {name}")).unwrap_or_default();
        let area = (u64::from(greatest.x - least.x) + 1) * (u64::from(greatest.y - least.y) + 1);
        format!("{len} PEs{name} {} {least} to {greatest}", if area == len { "from" } else { "within" })
    }

    /// A label that says what the member at `at` is `doing`, and who else is there.
    pub(super) fn here(&self, program: &Program, at: Coord, doing: &str) -> String {
        match self.len {
            1 => format!("{} {doing}", who(program, at)),
            _ => format!("{} are here; {at} {doing}", self.describe(program)),
        }
    }
}

/// Things that are alike by some key, each with its PEs, in the order first seen.
pub struct Groups<K, V>(pub(super) IndexMap<K, (PeGroup, V)>);

impl<K: Hash + Eq, V> Groups<K, V> {
    /// Adds the PE at `at` to the group of `key`, which `first` starts if it is new. PEs come in order.
    pub fn add(&mut self, program: &Program, key: K, at: Coord, first: impl FnOnce() -> V) -> &mut V {
        let (pes, value) = self.0.entry(key).or_insert_with(|| (PeGroup::of(at), first()));
        pes.add(program, at);
        value
    }

    /// What `explain` says of each group's value, with a note if that holds for several PEs.
    pub(super) fn explain(self, program: &Program, explain: impl Fn(&V) -> Diagnostic) -> Vec<Diagnostic> {
        let noted = |(pes, value): &(PeGroup, V)| match pes.len {
            1 => explain(value),
            _ => explain(value).note(format!("this happens on {}", pes.describe(program))),
        };
        self.0.values().map(noted).collect()
    }

    /// The groups.
    pub fn into_vec(self) -> Vec<(PeGroup, V)> {
        self.0.into_values().collect()
    }
}

impl<K, V> Default for Groups<K, V> {
    fn default() -> Self {
        Self(IndexMap::new())
    }
}
