//! A profile as tables and as JSON.

use std::cmp::Reverse;
use std::fmt::{self, Formatter};

use serde_json::{Value, json};
use tungsten_findings::count;
use tungsten_ir::kernel::Direction;

use super::{CriticalPath, Leg, Profile, SourceLine};
use crate::escape::shortened;
use crate::lines::file_name;

/// The most rows of each table, and the most characters of a cell.
const LINES: usize = 15;
const LINKS: usize = 5;
const LEGS: usize = 12;
const CELL: usize = 56;

impl Profile {
    /// Everything in the profile, as `tungsten run --profile --json` reports it.
    pub fn to_json(&self) -> Value {
        self.json_with(&self.path.legs.iter().collect::<Vec<_>>())
    }

    pub(crate) fn json_with(&self, legs: &[&Leg]) -> Value {
        let lines = self.lines.iter().map(|line| {
            let (source, spent) = (&line.source, line.spent);
            json!({"file": source.file, "line": source.line, "text": source.text,
                "pes": line.pes, "x": line.first_pe.x, "y": line.first_pe.y, "remarks": line.remarks,
                "computing": spent.computing, "sending": spent.sending, "receiving": spent.receiving})
        });
        let links = self.links.iter().map(|link| {
            json!({"x": link.from.x, "y": link.from.y, "port": link.port.letter().to_string(),
                "wavelets": link.wavelets, "colors": link.colors})
        });
        let legs = legs.iter().map(|leg| {
            let source = leg.source.as_ref();
            json!({"ordinal": leg.ordinal, "x": leg.at.x, "y": leg.at.y, "name": leg.name,
                "start": leg.cycles.start, "end": leg.cycles.end, "after": leg.wait(),
                "file": source.map(|source| &source.file), "line": source.map(|source| source.line),
                "text": source.map(|source| &source.text)})
        });
        json!({
            "cycles": self.cycles,
            "cores": self.cores,
            "computing": self.spent.computing,
            "sending": self.spent.sending,
            "receiving": self.spent.receiving,
            "idle": self.idle,
            "lines": Value::from_iter(lines),
            "links": Value::from_iter(links),
            "path": {"computing": self.path.computing, "in_fabric": self.path.in_fabric, "legs": Value::from_iter(legs)},
        })
    }

    fn causes(&self, f: &mut Formatter) -> fmt::Result {
        writeln!(f, "Cycles by cause, over {} of {}", count(self.cycles, "cycle"), count(self.cores, "PE"))?;
        let causes = [
            ("computing", self.spent.computing),
            ("waiting to send", self.spent.sending),
            ("waiting to receive", self.spent.receiving),
            ("idle", self.idle),
        ];
        let row = |(cause, cycles): (&str, u64)| {
            [share(cycles, self.cycles * self.cores), cycles.to_string(), cause.into()]
        };
        table(f, 2, causes.map(row).into())
    }

    fn by_line(&self, f: &mut Formatter) -> fmt::Result {
        writeln!(f, "\nCycles by line{}", of(self.lines.len(), LINES, "costliest"))?;
        let rows = self.lines.iter().take(LINES).map(|line| {
            let spent = line.spent;
            let [computing, sending, receiving] =
                [spent.computing, spent.sending, spent.receiving].map(|n| n.to_string());
            let share = share(spent.total(), self.cycles * self.cores);
            [share, computing, sending, receiving, line.source.place(), line.source.text.clone()]
        });
        table(f, 4, headed(["share", "computing", "to send", "to receive", "line", ""], rows))?;
        let slow: Vec<_> = self.lines.iter().take(LINES).filter(|line| !line.remarks.is_empty()).collect();
        if !slow.is_empty() {
            writeln!(f, "\nWhy lines are slow")?;
        }
        slow.iter().try_for_each(|line| {
            line.remarks.iter().try_for_each(|remark| writeln!(f, "  {}: {remark}", line.source.place()))
        })
    }

    fn by_link(&self, f: &mut Formatter) -> fmt::Result {
        writeln!(f, "\nBusiest links")?;
        let rows = self.links.iter().take(LINKS).map(|link| {
            let way = format!("{} {}", link.from, link.port.letter());
            [share(link.wavelets, self.cycles), link.wavelets.to_string(), way, link.colors.join(", ")]
        });
        table(f, 2, headed(["load", "wavelets", "from", "colors"], rows))
    }
}

impl fmt::Display for Profile {
    fn fmt(&self, f: &mut Formatter) -> fmt::Result {
        self.causes(f)?;
        if !self.lines.is_empty() {
            self.by_line(f)?;
        }
        if !self.links.is_empty() {
            self.by_link(f)?;
        }
        self.path.write(f)
    }
}

impl CriticalPath {
    /// The `most` longest legs, in the order of the path.
    pub(crate) fn longest(&self, most: usize) -> Vec<&Leg> {
        let mut legs: Vec<&Leg> = self.legs.iter().collect();
        legs.sort_by_key(|leg| Reverse(leg.cycles.end - leg.cycles.start));
        legs.truncate(most);
        legs.sort_by_key(|leg| leg.ordinal);
        legs
    }

    fn write(&self, f: &mut Formatter) -> fmt::Result {
        let Some(last) = self.legs.last() else { return Ok(()) };
        let (cores, fabric) = (count(self.computing, "cycle"), self.in_fabric);
        let some = of(last.ordinal as usize, LEGS, "longest legs");
        writeln!(f, "\nCritical path: {cores} in cores and {fabric} in the fabric{some}")?;
        let rows = self.longest(LEGS).into_iter().map(|leg| {
            let [ordinal, start, cycles] =
                [leg.ordinal, leg.cycles.start, leg.cycles.end - leg.cycles.start].map(|n| n.to_string());
            let place = leg.source.as_ref().map(SourceLine::place).unwrap_or_default();
            let pe = format!("{} {}", leg.name, leg.at);
            [ordinal, start, cycles, pe, place, leg.wait().unwrap_or_default()]
        });
        table(f, 3, headed(["leg", "from", "cycles", "PE", "starts at", "after waiting"], rows))
    }
}

impl Leg {
    fn wait(&self) -> Option<String> {
        let (direction, socket) = self.after.as_ref()?;
        Some(format!("to {} on {socket}", if *direction == Direction::In { "receive" } else { "send" }))
    }
}

impl SourceLine {
    fn place(&self) -> String {
        format!("{}:{}", file_name(&self.file), self.line)
    }
}

fn of(all: usize, shown: usize, which: &str) -> String {
    if all > shown { format!(" (the {shown} {which} of {all})") } else { String::new() }
}

fn share(part: u64, whole: u64) -> String {
    format!("{:.1}%", 100.0 * part as f64 / whole.max(1) as f64)
}

fn headed<const N: usize>(headings: [&str; N], rows: impl Iterator<Item = [String; N]>) -> Vec<[String; N]> {
    [headings.map(String::from)].into_iter().chain(rows).collect()
}

/// Aligns the first `numbers` columns to the right, and the others to the left.
fn table<const N: usize>(f: &mut Formatter, numbers: usize, rows: Vec<[String; N]>) -> fmt::Result {
    let rows: Vec<_> = rows.into_iter().map(|row| row.map(|cell| shortened(&cell, CELL))).collect();
    let widths: [usize; N] =
        std::array::from_fn(|column| rows.iter().map(|row| row[column].chars().count()).max().unwrap_or(0));
    rows.iter().try_for_each(|row| {
        let cells =
            row.iter().zip(widths).enumerate().map(|(column, (cell, width))| match column < numbers {
                true => format!("  {cell:>width$}"),
                false => format!("  {cell:width$}"),
            });
        writeln!(f, "{}", cells.collect::<String>().trim_end())
    })
}
