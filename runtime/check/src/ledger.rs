//! The communication ledger: who sends how much to whom, and by what route.

use std::collections::HashSet;
use std::fmt;

use tungsten_compile::Program;
use tungsten_compile::bytecode::Queue;
use tungsten_compile::image::Image;
use tungsten_compile::routing::Destination;
use tungsten_findings::{
    Groups, MachineState, PeGroup, Transfer, color_name, count, listed, tile_name, transfers,
};
use tungsten_ir::fabric::{Color, Coord, Port};
use tungsten_ir::kernel::{Direction, Name, Scalar};
use tungsten_sim::state::HostPort;

/// One row for each kind of sender on each color.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Ledger {
    /// The rows, in the order of their first senders.
    pub streams: Vec<Stream>,
    /// Whether the counts are those of a whole run, and not only of as much as could be checked.
    pub is_complete: bool,
}

/// What PEs that are alike send on one color.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Stream {
    /// The color.
    pub color: String,
    /// The senders.
    pub producer: Party,
    /// Each distinct rule on the way, nearest first.
    pub route: Vec<String>,
    /// Everyone that the route can reach.
    pub consumers: Vec<Party>,
}

/// PEs at one end of a [`Stream`].
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Party {
    /// `region.socket`, or `host`.
    pub name: String,
    /// How many PEs they are.
    pub tiles: u64,
    /// The fewest and the most that one of them moves; unknown for the host.
    pub count: Option<(u64, u64)>,
    /// What that counts.
    pub unit: Unit,
    /// The types that they move.
    pub types: Vec<Scalar>,
}

/// What a [`Party`] counts.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Unit {
    /// Values of its one width.
    Value,
    /// Wavelets, because it mixes widths, or values and control wavelets.
    Wavelet,
}

impl Unit {
    /// `value` or `wavelet`.
    pub fn name(self) -> &'static str {
        if self == Unit::Value { "value" } else { "wavelet" }
    }
}

/// One color in one router.
type Channel = (Coord, Color);

/// How 16-bit values travel on a color, which is all that tells how many a receiver's wavelets held.
#[derive(Clone, Copy, Default)]
struct Packing {
    paired: bool,
    alone: bool,
}

pub(crate) fn draw_up(machine: &dyn MachineState, is_complete: bool) -> Ledger {
    let program = machine.program();
    let mut producers = Groups::default();
    // Routes may swap a color for its partner, so the two count as one.
    let mut packings = [Packing::default(); Color::COUNT / 2];
    for at in program.bounds.coords() {
        let Some(image) = program.image(at) else { continue };
        for output in &image.outputs {
            let key = (tile_name(program, at), output.sockets.as_slice(), output.color);
            let sender = || party(program, at, image, &output.sockets, Direction::Out, output.queue);
            let (_, party, entries) =
                producers.add(program, key, at, || (output.color, sender(), Vec::new()));
            let Some(state) = machine.queue(at, Direction::Out, output.queue) else { continue };
            let lone = u64::from(state.lone_halves);
            party.tally(if party.counts_halves() { 2 * state.wavelets - lone } else { state.wavelets });
            let ways = &mut packings[usize::from(output.color.0 / 2)];
            *ways = Packing { paired: ways.paired || lone < state.wavelets, alone: ways.alone || lone > 0 };
            entries.push((at, Port::Core));
        }
    }
    for port in input_ports(program) {
        let first = || (port.color, Party::host(), Vec::new());
        producers.add(program, (None, &[], port.color), port.at, first).2.push((port.at, port.side));
    }
    let streams = producers.into_vec().into_iter().map(|(pes, (color, party, entries))| {
        let (route, consumers) = follow(machine, color, &entries, packings[usize::from(color.0 / 2)]);
        let color = color_name(program, color).replace('`', "");
        Stream { color, producer: party.of(&pes), route, consumers }
    });
    Ledger { streams: streams.collect(), is_complete }
}

/// The painted routes that lead in across the layout's edge.
fn input_ports(program: &Program) -> impl Iterator<Item = HostPort> {
    let sides = program.bounds.coords().flat_map(|at| Port::LINKS.map(|side| (at, side)));
    sides.filter(|&(at, side)| program.destination(at, side) == Destination::Host).flat_map(|(at, side)| {
        let routes = program.class(at).into_iter().flat_map(|class| &class.routes);
        let inward =
            routes.filter(move |painted| painted.route.positions.iter().any(|one| one.input == Some(side)));
        inward.map(move |painted| HostPort { at, side, color: painted.color })
    })
}

/// The rules that `color` meets after it enters routers by `entries`, and who gets it.
fn follow(
    machine: &dyn MachineState,
    color: Color,
    entries: &[(Coord, Port)],
    packing: Packing,
) -> (Vec<String>, Vec<Party>) {
    let program = machine.program();
    let has_bank = |at: &Coord| program.class(*at).is_some_and(|class| class.bank(color).is_some());
    if entries.iter().any(|(at, _)| has_bank(at)) {
        let anyone = program.bounds.coords().filter(has_bank).map(|at| (at, color));
        return (vec!["by address".into()], consumers(machine, anyone.collect(), packing));
    }

    let mut arrivals: Vec<_> = entries.iter().map(|&(at, port)| (at, port, color)).collect();
    let (mut seen, mut next) = (HashSet::new(), 0);
    let (mut routes, mut delivered, mut leaves) = (Vec::new(), Vec::new(), false);
    while let Some(&(at, port, color)) = arrivals.get(next) {
        next += 1;
        let Some(painted) = program.accepting(at, port, color) else { continue };
        if !routes.contains(&&painted.route) {
            routes.push(&painted.route);
        }
        let outputs = painted.route.outputs_from(painted.color, port, color);
        for output in outputs.iter().filter(|&output| seen.insert((at, painted.color, output))) {
            match program.destination(at, output) {
                Destination::Core => delivered.push((at, painted.color)),
                Destination::Router(beyond, input) => arrivals.push((beyond, input, painted.color)),
                Destination::Host => leaves = true,
            }
        }
    }
    let mut consumers = consumers(machine, delivered, packing);
    consumers.extend(leaves.then(Party::host));
    (routes.iter().map(ToString::to_string).collect(), consumers)
}

fn consumers(machine: &dyn MachineState, mut delivered: Vec<Channel>, packing: Packing) -> Vec<Party> {
    let (program, mut groups) = (machine.program(), Groups::default());
    delivered.sort_unstable();
    for (at, color) in delivered {
        let Some(image) = program.image(at) else { continue };
        let Some(input) = image.inputs.iter().find(|input| input.color == color) else { continue };
        let first = || party(program, at, image, &input.sockets, Direction::In, input.queue);
        let party = groups.add(program, (tile_name(program, at), &input.sockets), at, first);
        if party.counts_halves() && packing.paired && packing.alone {
            party.unit = Unit::Wavelet;
        }
        let wavelets = machine.queue(at, Direction::In, input.queue).map_or(0, |queue| queue.wavelets);
        party.tally(if party.counts_halves() && packing.paired { 2 * wavelets } else { wavelets });
    }
    groups.into_vec().into_iter().map(|(pes, party)| party.of(&pes)).collect()
}

fn party(
    program: &Program,
    at: Coord,
    image: &Image,
    sockets: &[Name],
    direction: Direction,
    queue: Queue,
) -> Party {
    let (mut types, mut widths) = (Vec::new(), HashSet::new());
    for Transfer { ty, .. } in transfers(image).filter(|one| one.direction == direction && one.queue == queue)
    {
        widths.insert(ty.map(Scalar::words));
        types.extend(ty.filter(|ty| !types.contains(ty)));
    }
    let unit = if widths.len() == 1 && !types.is_empty() { Unit::Value } else { Unit::Wavelet };
    let sockets: Vec<&str> = sockets.iter().map(|socket| socket.text.as_str()).collect();
    let name = format!("{}.{}", tile_name(program, at).unwrap_or_default(), sockets.join("/"));
    Party { name, tiles: 0, count: None, unit, types }
}

impl Party {
    fn host() -> Party {
        Party { name: "host".into(), tiles: 1, count: None, unit: Unit::Wavelet, types: Vec::new() }
    }

    fn counts_halves(&self) -> bool {
        self.unit == Unit::Value && self.types[0].words() == 1
    }

    fn tally(&mut self, moved: u64) {
        let (fewest, most) = self.count.unwrap_or((moved, moved));
        self.count = Some((fewest.min(moved), most.max(moved)));
    }

    fn of(self, pes: &PeGroup) -> Party {
        Party { tiles: pes.len, ..self }
    }

    fn cells(&self) -> [String; 3] {
        let name = if self.tiles > 1 {
            format!("{} ({})", self.name, count(self.tiles, "PE"))
        } else {
            self.name.clone()
        };
        let moved = match self.count {
            Some((fewest, most)) if fewest < most => format!("{fewest} to {most} {}s", self.unit.name()),
            Some((all, _)) => count(all, self.unit.name()),
            None => "-".into(),
        };
        let widths = self.types.iter().map(|ty| format!("{} ({ty})", 16 * ty.words()));
        [name, moved, if self.types.is_empty() { "-".into() } else { listed(widths, "and") }]
    }
}

/// A table, with a line for each consumer of each stream.
impl fmt::Display for Ledger {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let heading = ["stream", "producer", "sends", "width", "consumer", "takes", "width", "route"];
        let mut rows = vec![heading.map(String::from).to_vec()];
        for stream in &self.streams {
            let nobody = stream.consumers.is_empty().then(|| ["nobody", "-", "-"].map(String::from));
            let consumers = stream.consumers.iter().map(Party::cells).chain(nobody);
            let mut left = [vec![stream.color.clone()], stream.producer.cells().into()].concat();
            let mut route = stream.route.join(" ");
            for consumer in consumers {
                let left = std::mem::replace(&mut left, vec![String::new(); 4]);
                rows.push([left, consumer.into(), vec![std::mem::take(&mut route)]].concat());
            }
        }
        let width = |column: usize| rows.iter().map(|row| row[column].chars().count()).max().unwrap_or(0);
        let widths: Vec<usize> = (0..heading.len()).map(width).collect();
        for row in &rows {
            let cells: Vec<String> =
                row.iter().zip(&widths).map(|(cell, width)| format!("{cell:width$}")).collect();
            writeln!(f, "{}", cells.join("  ").trim_end())?;
        }
        let extent = if self.is_complete { "" } else { ", as far as the check could follow" };
        writeln!(f, "Counts are per PE{extent}.")
    }
}
