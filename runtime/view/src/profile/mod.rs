//! Where a run's cycles went.

mod show;

use std::cmp::Reverse;
use std::collections::HashMap;
use std::ops::Range;

use tungsten_compile::lower::RemarkKind;
use tungsten_compile::program::Program;
use tungsten_findings::tile_name;
use tungsten_ir::fabric::{Coord, Port};
use tungsten_ir::kernel::Direction;
use tungsten_sim::Simulator;
use tungsten_sim::state::Buffer;

use super::lines::{LineId, Lines, image_of, sockets};
use super::record::counters::{Cause, CycleCounters, LineCounters};
use super::record::{Recording, path};
use super::routes::label;

/// The most links that a profile lists.
const MOST_LINKS: usize = 16;

/// Cycles by source line and by cause, the busiest links, and the critical path. It prints as tables.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Profile {
    /// The length of the run.
    pub cycles: u64,
    /// The PEs that have code.
    pub cores: u64,
    /// The cycles of all those PEs together.
    pub spent: Spent,
    /// The rest of their cycles: after they ended, or in a last wait inside an endless construct.
    pub idle: u64,
    /// Every line that took a cycle, the costliest first.
    pub lines: Vec<LineCost>,
    /// The busiest links, in order.
    pub links: Vec<LinkLoad>,
    /// The chain of work and waits that set the length of the run.
    pub path: CriticalPath,
}

/// Cycles of cores, by cause. A wait counts only while no other thread of its PE can run.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Spent {
    /// Running instructions, transfers included.
    pub computing: u64,
    /// Waiting for room in an output queue.
    pub sending: u64,
    /// Waiting for a wavelet.
    pub receiving: u64,
}

impl Spent {
    /// All three together.
    pub fn total(self) -> u64 {
        self.computing + self.sending + self.receiving
    }
}

/// A line of a kernel.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct SourceLine {
    /// The path of its file.
    pub file: String,
    /// Its number, from 1.
    pub line: u32,
    /// Its text, without the space around it.
    pub text: String,
}

impl SourceLine {
    fn new(lines: &Lines, id: LineId) -> Self {
        let (file, line) = lines.place(id);
        Self { file: file.into(), line, text: lines.text(id).into() }
    }
}

/// What a line cost, summed over the PEs that ran it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct LineCost {
    /// The line.
    pub source: SourceLine,
    /// Its cycles.
    pub spent: Spent,
    /// The number of PEs that spent them.
    pub pes: u64,
    /// The first of those PEs, row by row.
    pub first_pe: Coord,
    /// Why it is slower than it might be.
    pub remarks: Vec<String>,
}

/// One direction of a link, which can carry a wavelet in every cycle.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct LinkLoad {
    /// The router that sends on it.
    pub from: Coord,
    /// Its port there.
    pub port: Port,
    /// The wavelets that it carried.
    pub wavelets: u64,
    /// The names of their colors.
    pub colors: Vec<String>,
}

/// The work that the run's last instruction had to wait for, from PE to PE.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct CriticalPath {
    /// Its cycles inside cores.
    pub computing: u64,
    /// The rest of the run's cycles, in which wavelets or freed room were on their way.
    pub in_fabric: u64,
    /// Its legs, in order. Of a very long path only a sample is kept, but the totals are exact.
    pub legs: Vec<Leg>,
}

/// A stretch of the critical path in one core.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Leg {
    /// Its place in the whole path, from 1.
    pub ordinal: u64,
    /// The PE.
    pub at: Coord,
    /// The name of the PE's region or kernel.
    pub name: String,
    /// From when the core could go on until it did what the next leg waited for.
    pub cycles: Range<u64>,
    /// The transfer that the core waited in until then, with the name of its socket.
    pub after: Option<(Direction, String)>,
    /// The line where it went on.
    pub source: Option<SourceLine>,
}

impl Profile {
    /// `counters` are the recording's, [closed](CycleCounters::closed) at the present cycle.
    pub(super) fn new(simulator: &Simulator, recording: &Recording, counters: &CycleCounters) -> Self {
        let (program, cycles) = (simulator.program(), simulator.cycles());
        let spent =
            |[computing, sending, receiving]: [u64; Cause::COUNT]| Spent { computing, sending, receiving };
        let mut remarks = remarks_by_line(program);
        let cost = |(id, line): (LineId, &LineCounters)| {
            let (first, bounds) = (line.first_pe()?, program.bounds);
            let (row, column) = (first / usize::from(bounds.width), first % usize::from(bounds.width));
            let source = SourceLine::new(&recording.lines, id);
            let cost = LineCost {
                remarks: remarks.remove(&(source.file.clone(), source.line)).unwrap_or_default(),
                source,
                spent: spent(line.spent),
                pes: line.pe_count(),
                first_pe: Coord::new(bounds.origin.x + column as u16, bounds.origin.y + row as u16),
            };
            (cost.spent.total() > 0).then_some(cost)
        };
        let mut lines: Vec<LineCost> = counters.by_line.iter().filter_map(cost).collect();
        lines.sort_by_key(|line| (Reverse(line.spent.total()), line.source.line));

        let spent =
            spent(std::array::from_fn(|cause| counters.by_line.values().map(|line| line.spent[cause]).sum()));
        let cores =
            (0..program.tiles.len()).filter(|&index| image_of(program, index).is_some()).count() as u64;
        let legs = recording.paths.as_ref().map(path::Paths::critical).unwrap_or_default();
        Self {
            cycles,
            cores,
            spent,
            idle: cores * cycles - spent.total(),
            lines,
            links: busiest(program, counters),
            path: CriticalPath::new(simulator, &recording.lines, &legs),
        }
    }
}

/// The compiler's remarks for each file and line. That a loop around other loops is scalar is no news.
fn remarks_by_line(program: &Program) -> HashMap<(String, u32), Vec<String>> {
    let mut by_line: HashMap<_, Vec<String>> = HashMap::new();
    let remarks = program.images.values().flat_map(|image| &image.remarks);
    for remark in
        remarks.filter(|remark| !matches!(remark.kind, RemarkKind::ScalarLoop { innermost: false, .. }))
    {
        let texts = by_line.entry((remark.span.source.name.clone(), remark.span.line())).or_default();
        let text = remark.to_string();
        if !texts.contains(&text) {
            texts.push(text);
        }
    }
    by_line
}

fn busiest(program: &Program, counters: &CycleCounters) -> Vec<LinkLoad> {
    let links = program.bounds.coords().zip(&counters.pes).flat_map(|(at, pe)| {
        let ports = Port::LINKS.into_iter().zip(pe.links).filter(|(_, (wavelets, _))| *wavelets > 0);
        ports.map(move |(port, (wavelets, colors))| (wavelets, at, port, colors))
    });
    let mut best: Vec<LinkLoad> = Vec::new();
    for (wavelets, from, port, colors) in links {
        if best.get(MOST_LINKS - 1).is_none_or(|last| last.wavelets < wavelets) {
            let colors = colors.iter().map(|color| label(program, color)).collect();
            let place = best.partition_point(|other| other.wavelets >= wavelets);
            best.insert(place, LinkLoad { from, port, wavelets, colors });
            best.truncate(MOST_LINKS);
        }
    }
    best
}

impl CriticalPath {
    fn new(simulator: &Simulator, lines: &Lines, legs: &[(path::Leg, u64)]) -> Self {
        let (program, cycles) = (simulator.program(), simulator.cycles());
        let leg = |&(leg, end): &(path::Leg, u64)| {
            let image = program.image_id(leg.at);
            let direction =
                |queue| if matches!(queue, Buffer::Input(_)) { Direction::In } else { Direction::Out };
            Leg {
                ordinal: leg.ordinal,
                at: leg.at,
                name: tile_name(program, leg.at).unwrap_or_default().into(),
                cycles: leg.start..end.min(cycles).max(leg.start),
                after: leg.awaited.map(|queue| (direction(queue), sockets(program, leg.at, queue))),
                source: image.zip(leg.pc).map(|(image, pc)| SourceLine::new(lines, lines.at(image, pc))),
            }
        };
        let computing =
            legs.last().map_or(0, |(leg, end)| leg.computed + cycles.min(*end).saturating_sub(leg.start));
        Self { computing, in_fabric: cycles.saturating_sub(computing), legs: legs.iter().map(leg).collect() }
    }
}
