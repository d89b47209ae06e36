//! The numbering of a partition's PEs from which groups are cut.

use std::ops::Range;

use tungsten_compile::program::ImageId;
use tungsten_ir::Table;
use tungsten_ir::fabric::Coord;

use super::code::Exchange;
use super::rings::End;
use super::row::LANES;
use crate::engine::channel::Channel;
use crate::engine::core::{Code, Core, CoreId};
use crate::engine::net::Net;

/// About this many cores are asked how their code would best be grouped.
const SAMPLE: usize = 1024;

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
    /// The numbering of some `rows` of a layout. Unless they `are_all`, other partitions have the rest.
    pub fn new(
        [columns, rows]: [Range<u16>; 2],
        are_all: bool,
        cores: &Table<CoreId, Core>,
        codes: &Table<ImageId, Code>,
        net: &Net,
    ) -> Slots {
        let way = |channel: &Channel| {
            let [from, to] = [channel.producer, channel.consumer].map(|end| Some(cores[end.core()?].at));
            from.zip(to).filter(|_| channel.is_plain())
        };
        let is_in_one_row = |channel: &Channel| way(channel).is_some_and(|(from, to)| from.y == to.y);
        // If wavelets only travel along rows, PEs in a column are in step, and those in a row wait for each other.
        let has_only_rows = net.channels.values().filter(|channel| channel.is_plain()).all(is_in_one_row);

        let (mut sampled, mut inner, mut start_along_rows, mut may_be_packed) = (0, 0, 0, 0);
        for core in cores.values().step_by((cores.len() / SAMPLE) | 1) {
            sampled += 1;
            let exchange = codes[core.image].lanes.as_ref().and_then(|code| code.exchange);
            let Some(Exchange { first: (end, queue), longest }) = exchange else { continue };
            let channel =
                &net.channels[if end == End::Receiver { core.input(queue) } else { core.output(queue) }];
            let inputs = core.inputs.iter().filter_map(|&id| way(&net.channels[id]));
            let sides = inputs.fold(0u8, |sides, (from, to)| {
                [from.x < to.x, from.x > to.x, from.y < to.y, from.y > to.y]
                    .into_iter()
                    .fold(0, |bits, is_side| bits << 1 | u8::from(is_side))
                    | sides
            });
            // Only PEs that hear from all sides keep in step with those that are far away.
            if sides == 0b1111 {
                inner += 1;
                start_along_rows += usize::from(is_in_one_row(channel));
                may_be_packed += usize::from(longest <= channel.capacity);
            }
        }
        let is_usual = |count: usize| 2 * count > inner.max(sampled / 4);
        // A PE at the end of a line skips the transfers along it, and is out of step with its group from then on. So those
        // had better come last. But every column would cross a border with another partition.
        let by_columns = rows.len() > 1 && has_only_rows || are_all && is_usual(start_along_rows);
        let (lines, len) = if by_columns { (columns.len(), rows.len()) } else { (rows.len(), columns.len()) };
        // With padding, no group holds the end of one line and the start of the next. Those are out of step if a transfer has
        // to wait for its receiver.
        let padded = if len < LANES { len.next_power_of_two() } else { len.next_multiple_of(LANES) };
        let is_packed = is_usual(may_be_packed) && 8 * padded > 9 * len;
        let (origin, pitch) = (Coord::new(columns.start, rows.start), if is_packed { len } else { padded });
        Slots { origin, by_columns, lines, pitch }
    }

    pub fn count(&self) -> usize {
        self.lines * self.pitch
    }

    pub fn of(&self, at: Coord) -> usize {
        let (x, y) = (usize::from(at.x - self.origin.x), usize::from(at.y - self.origin.y));
        if self.by_columns { x * self.pitch + y } else { y * self.pitch + x }
    }
}
