//! The numbering of a partition's PEs from which groups are cut.

use tungsten_compile::program::ImageId;
use tungsten_ir::Table;
use tungsten_ir::fabric::{Coord, Port, Ports};

use super::code::Transfers;
use super::rings::End;
use super::row::LANES;
use crate::engine::band::Band;
use crate::engine::channel::Channel;
use crate::engine::core::{Code, Core, CoreId};
use crate::engine::net::Net;
use crate::engine::scheduler::ActorId;
use crate::engine::wiring::{Stage, Topology};
use crate::state::Buffer;

/// About this many PEs along each side are asked how their code would best be grouped.
const SAMPLE: u16 = 12;
/// The buffers of a plain channel between neighbours.
const ONE_HOP_STAGES: usize = 4;

/// How most PEs exchange values with their neighbours, if they do on all four sides.
#[derive(Clone, Copy, Default)]
pub struct Pattern {
    /// Whether lines of lanes should be columns. A PE at the end of a line skips the transfers along it, and is out of step with its
    /// group from then on. So lines run across a block's first transfer, unless they would then be very short.
    pub favours_columns: bool,
    /// Whether each transfer fits its channel. If not, the ends of two lines are too far out of step to share a group.
    fits_channels: bool,
}

impl Pattern {
    pub fn of(topology: &Topology, codes: &Table<ImageId, Code>) -> Pattern {
        let bounds = topology.program.bounds;
        let sample = |first: u16, len: u16| (first..first + len).step_by(usize::from((len / SAMPLE) | 1));
        let pes = sample(bounds.origin.y, bounds.height)
            .flat_map(|y| sample(bounds.origin.x, bounds.width).map(move |x| Coord::new(x, y)));
        let found: Vec<_> = pes.clone().filter_map(|at| Pattern::at(topology, codes, at)).collect();
        let half = found.len().max(pes.count() / 4) / 2;
        let fits_channels = found.iter().filter(|it| it.fits_channels).count() > half;
        let (short, long) = (bounds.width.min(bounds.height), bounds.width.max(bounds.height));
        // Lines across a narrow layout would put several line ends in every group.
        let is_strip = usize::from(short) <= LANES / 2 && long >= 2 * short;
        let favours_columns = if is_strip && !fits_channels && found.len() > half {
            bounds.height == long
        } else {
            found.iter().filter(|it| it.favours_columns).count() > half
        };
        Pattern { favours_columns, fits_channels }
    }

    fn at(topology: &Topology, codes: &Table<ImageId, Code>, at: Coord) -> Option<Pattern> {
        let code = &codes[topology.program.class(at)?.code.as_ref()?.image];
        let Transfers { first: (end, first), longest, .. } = code.lanes.as_ref()?.transfers?;
        let stages = |queue| topology.stages(Stage { at, buffer: Buffer::Input(queue) }).take(ONE_HOP_STAGES);
        let sender = |queue| stages(queue).find(|stage| matches!(stage.buffer, Buffer::Output(_)));
        let side = |stage: Stage| Port::LINKS.into_iter().find(|&port| at.step(port) == Some(stage.at));
        let sides: Ports = code.inputs.iter().filter_map(|&queue| side(sender(queue)?)).collect();
        (sides.links().count() == Port::LINKS.len()).then_some(())?;
        let peer = match end {
            End::Receiver => sender(first),
            End::Sender => topology.plain_tail(Stage { at, buffer: Buffer::Output(first) }),
        };
        let capacity = |&queue| stages(queue).map(|stage| topology.depth(stage)).sum::<u32>();
        Some(Pattern {
            favours_columns: peer?.at.y == at.y,
            fits_channels: code.inputs.iter().all(|queue| longest <= capacity(queue)),
        })
    }
}

/// PEs are numbered line by line, so neighbours are a fixed number of *slots* apart.
#[derive(Clone, Copy, Debug, Default)]
pub struct Slots {
    origin: Coord,
    /// Whether its lines are columns.
    by_columns: bool,
    lines: usize,
    /// The slots of a line.
    pitch: usize,
}

impl Slots {
    pub fn new(
        topology: &Topology,
        band: &Band,
        pattern: Pattern,
        cores: &Table<CoreId, Core>,
        net: &Net,
    ) -> Slots {
        let Band { columns, rows } = band;
        let row = |end: ActorId| end.core().map(|core| cores[core].at.y);
        let is_in_one_row = |channel: &Channel| row(channel.producer) == row(channel.consumer);
        // If wavelets only travel along rows, PEs in a column are in step, and those in a row wait for each other.
        let has_only_rows = net.channels.values().filter(|channel| channel.is_plain()).all(is_in_one_row);
        // Lines that cross a border would each need a round for every step.
        let has_whole_columns = rows.len() == usize::from(topology.program.bounds.height);
        let by_columns = rows.len() > 1 && has_only_rows || has_whole_columns && pattern.favours_columns;
        let (lines, len) = if by_columns { (columns.len(), rows.len()) } else { (rows.len(), columns.len()) };
        // With padding, no group holds the end of one line and the start of the next.
        let padded = if len < LANES { len.next_power_of_two() } else { len.next_multiple_of(LANES) };
        let pitch = if pattern.fits_channels && 8 * padded > 9 * len { len } else { padded };
        Slots { origin: Coord::new(columns.start, rows.start), by_columns, lines, pitch }
    }

    pub fn count(&self) -> usize {
        self.lines * self.pitch
    }

    pub fn of(&self, at: Coord) -> usize {
        let (x, y) = (usize::from(at.x - self.origin.x), usize::from(at.y - self.origin.y));
        if self.by_columns { x * self.pitch + y } else { y * self.pitch + x }
    }
}
