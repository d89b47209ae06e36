//! A route picture for a terminal: one grid for each color, and one for each bank.

use std::collections::BTreeSet;
use std::fmt::{self, Formatter};

use tungsten_findings::tile_name;
use tungsten_ir::fabric::{Bank, Color, Colors, Coord, Port, Ports};

use super::Picture;
use super::excerpt::{Excerpt, axis};
use crate::escape::{printable, shortened};

/// The most characters of a PE's name.
const NAME: usize = 12;

/// What one grid shows.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Subject {
    Color(Color),
    Bank(Bank),
    Names,
}

/// The text in a PE's box, and the links that it sends on.
#[derive(Default)]
struct Cell {
    lines: Vec<String>,
    outputs: Ports,
}

pub(super) fn write(picture: &Picture, f: &mut Formatter) -> fmt::Result {
    let mut subjects = BTreeSet::new();
    for class in picture.program.classes.values() {
        subjects.extend(picture.routes(class).map(|painted| Subject::Color(painted.color)));
        subjects.extend(picture.banks(class).map(Subject::Bank));
    }
    if subjects.is_empty() {
        subjects.insert(Subject::Names);
    }
    for (index, &subject) in subjects.iter().enumerate() {
        let (heading, chosen) = match subject {
            Subject::Color(color) => {
                let name = picture.program.color_name(color).map(|name| format!(": {}", printable(name)));
                (format!("color {}{}", color.0, name.unwrap_or_default()), [color].into_iter().collect())
            }
            Subject::Bank(bank) => (format!("bank {}", bank.0), bank.colors()),
            Subject::Names => ("no routes".into(), Colors::NONE),
        };
        writeln!(f, "{}{heading}", if index > 0 { "\n" } else { "" })?;
        let picture = Picture { chosen: Some(chosen), ..picture.clone() };
        let excerpt = Excerpt::of(&picture);
        grid(&picture, &excerpt).iter().try_for_each(|line| writeln!(f, "{}", line.trim_end()))?;
        excerpt.note().into_iter().try_for_each(|note| writeln!(f, "{note}"))?;
    }
    Ok(())
}

fn cell(picture: &Picture, at: Coord) -> Cell {
    let mut cell = Cell::default();
    let Some(class) = picture.program.class(at) else { return cell };
    cell.lines.extend(tile_name(&picture.program, at).map(|name| shortened(name, NAME)));
    for painted in picture.routes(class) {
        let rule = painted.route.to_string();
        let positions = painted.route.positions.len();
        let parts = rule.trim_matches(['[', ']']).split(" ; ").enumerate();
        cell.lines.extend(parts.map(|(index, part)| match positions > 1 && index < positions {
            true => format!("{index} {part}"),
            false => part.into(),
        }));
        cell.outputs = painted.route.positions.iter().flat_map(|position| position.outputs.iter()).collect();
    }
    for bank in picture.banks(class) {
        let beyond = |port| picture.program.class(at.step(port)?);
        let goes_on =
            |&port: &Port| beyond(port).is_some_and(|next| picture.banks(next).any(|its| its == bank));
        cell.lines.push("mp".into());
        cell.outputs = Port::LINKS.into_iter().filter(goes_on).collect();
    }
    cell
}

fn grid(picture: &Picture, excerpt: &Excerpt) -> Vec<String> {
    let columns = &excerpt.columns;
    let cell = |x: Option<u16>, y| x.zip(y).map(|(x, y)| cell(picture, Coord { x, y })).unwrap_or_default();
    let row = |&y| (y, columns.iter().map(|&x| cell(x, y)).collect::<Vec<Cell>>());
    let rows: Vec<_> = excerpt.rows.iter().rev().map(row).collect();
    let width = |(index, &x): (usize, &Option<u16>)| {
        let lines = rows.iter().flat_map(|(_, cells)| &cells[index].lines);
        x.map_or(1, |_| lines.map(|line| line.chars().count()).fold(3, usize::max) + 4)
    };
    let widths: Vec<usize> = columns.iter().enumerate().map(width).collect();
    let margin = rows.iter().map(|(y, _)| axis('y', *y, "⋮").chars().count()).max().unwrap_or(0);
    let sends =
        |cells: &[Cell], index: usize, port| cells.get(index).is_some_and(|cell| cell.outputs.contains(port));

    // One line of text: what stands in each column, and what stands before each and after the last.
    let line = |label: &str, within: &dyn Fn(usize) -> String, between: &dyn Fn(usize) -> &'static str| {
        let part = |(index, &width)| format!("{}{:^width$}", between(index), within(index));
        let parts: String = widths.iter().enumerate().map(part).collect();
        format!("{label:>margin$}{parts}{}", between(widths.len()))
    };
    let vertical = |above: &[Cell], below: &[Cell]| {
        let arrows = |index| {
            arrow(["", "▲", "▼", "▲ ▼"], sends(below, index, Port::Up), sends(above, index, Port::Down))
        };
        Some(line("", &|index| arrows(index).into(), &|_| "   ")).filter(|line| !line.trim().is_empty())
    };

    let mut lines = Vec::new();
    let mut above: &[Cell] = &[];
    for (y, cells) in &rows {
        lines.extend(vertical(above, cells));
        let height = cells.iter().map(|cell| cell.lines.len()).max().unwrap_or(0);
        let middle = height.div_ceil(2);
        for level in 0..if height == 0 { 1 } else { height + 2 } {
            let within = |index: usize| match columns[index] {
                None if level == middle => "⋯".into(),
                _ => boxed(&cells[index], level, height, widths[index]),
            };
            let between = |index: usize| {
                let (right, left) =
                    (sends(cells, index.wrapping_sub(1), Port::Right), sends(cells, index, Port::Left));
                arrow(["   ", "──▶", "◀──", "◀─▶"], right && level == middle, left && level == middle)
            };
            let label = if level == middle { axis('y', *y, "⋮") } else { String::new() };
            lines.push(line(&label, &within, &between));
        }
        above = cells;
    }
    lines.extend(vertical(above, &[]));
    lines.push(line("", &|index| axis('x', columns[index], "⋯"), &|_| "   "));
    lines
}

fn arrow(shapes: [&'static str; 4], forward: bool, backward: bool) -> &'static str {
    shapes[usize::from(forward) + 2 * usize::from(backward)]
}

/// One line of a box that has room for `height` lines of text.
fn boxed(cell: &Cell, level: usize, height: usize, width: usize) -> String {
    match level {
        _ if cell.lines.is_empty() => String::new(),
        0 => format!("┌{}┐", "─".repeat(width - 2)),
        _ if level > height => format!("└{}┘", "─".repeat(width - 2)),
        _ => format!("│ {:1$} │", cell.lines.get(level - 1).map_or("", String::as_str), width - 4),
    }
}
