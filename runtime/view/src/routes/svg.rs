//! A route picture as SVG.

use std::fmt::{self, Formatter};

use tungsten_compile::program::TileClass;
use tungsten_findings::{tile_name, who};
use tungsten_ir::fabric::{Color, Coord, Port, Route};

use super::excerpt::{Excerpt, axis};
use super::strokes::{CORE, Lanes, Point, Stroke};
use super::{Picture, label};
use crate::escape::{markup, shortened};

const STYLE: &str = include_str!("picture.css");
/// The side of a PE, and of the mark for some that are left out.
const TILE: usize = 100;
const GAP: usize = 24;
/// The room for the axes, and for one line of the legend.
const MARGIN: usize = 30;
const LINE: usize = 13;
/// Screen pixels for every two units.
const ZOOM: usize = 3;

pub(super) struct Drawing<'a> {
    picture: &'a Picture<'a>,
    excerpt: Excerpt,
    lanes: Lanes,
    has_switches: bool,
}

impl<'a> Drawing<'a> {
    pub fn new(picture: &'a Picture<'a>) -> Self {
        let (mut lanes, mut has_switches) = (Lanes::default(), false);
        for class in picture.program.classes.values() {
            for painted in picture.routes(class) {
                lanes.add(painted.color, &painted.route);
                has_switches |= painted.route.positions.len() > 1;
            }
            picture.banks(class).for_each(|bank| lanes.add_bank(bank));
        }
        Self { picture, excerpt: Excerpt::of(picture), lanes, has_switches }
    }

    fn body(&self, f: &mut Formatter, at: Coord, class: &TileClass) -> fmt::Result {
        let program = &self.picture.program;
        let mut title = markup(&who(program, at));
        for painted in self.picture.routes(class) {
            title +=
                &format!("\n{}", markup(&format!("{} {}", label(program, painted.color), painted.route)));
        }
        let kind = if class.code.is_some() { "pe" } else { "pe bare" };
        write!(
            f,
            r#"<title>{title}</title><rect class="{kind}" x="-44" y="-44" width="88" height="88" rx="7"/>"#
        )?;
        class.code.iter().try_for_each(|_| write!(f, r#"<circle class="core" r="{CORE}"/>"#))
    }

    fn routes(&self, f: &mut Formatter, at: Coord, class: &TileClass) -> fmt::Result {
        for bank in self.picture.banks(class) {
            let (strokes, color) = (self.lanes.bank_strokes(bank), bank.color(Port::Core));
            strokes.iter().try_for_each(|stroke| self.stroke(f, color, stroke, "way bank"))?;
        }
        let mut labels = String::new();
        for painted in self.picture.routes(class) {
            for stroke in self.lanes.strokes(painted.color, &painted.route) {
                let is_open = stroke.positions >> painted.route.start & 1 != 0;
                self.stroke(f, painted.color, &stroke, if is_open { "way" } else { "way later" })?;
                labels += &self.labels(painted.color, &painted.route, &stroke);
            }
        }
        let name = markup(&shortened(tile_name(&self.picture.program, at).unwrap_or_default(), 18));
        write!(f, r#"{labels}<text class="name" x="-39" y="-34">{name}</text>"#)
    }

    fn stroke(&self, f: &mut Formatter, color: Color, stroke: &Stroke, kind: &str) -> fmt::Result {
        let (hue, Stroke { line, head, .. }) = (self.lanes.hue(color), stroke);
        write!(f, r#"<path class="{kind}" stroke="{hue}" d="{line}"/><path fill="{hue}" d="{head}"/>"#)
    }

    /// The positions that take a stroke, and the number of its color.
    fn labels(&self, color: Color, route: &Route, stroke: &Stroke) -> String {
        let (hue, mut labels) = (self.lanes.hue(color), String::new());
        if let Some(at) = stroke.tag.filter(|_| self.lanes.colors().iter().nth(1).is_some()) {
            labels += &tag(at, color, hue);
        }
        if route.positions.len() > 1 {
            let taken = (0..route.positions.len()).filter(|index| stroke.positions >> index & 1 != 0);
            let text = taken.map(|index| index.to_string()).collect::<Vec<_>>().join(",");
            let width = 5 + 4 * text.len();
            labels += &format!(
                r#"<g transform="translate({})"><rect class="position" stroke="{hue}" x="-{}" y="-4.5" width="{width}" height="9" rx="4.5"/><text class="number">{text}</text></g>"#,
                stroke.middle,
                width as f32 / 2.0,
            );
        }
        labels
    }

    /// The lines under the picture, each with the color that it explains.
    fn legend(&self) -> Vec<(Option<Color>, String)> {
        let colors = self.lanes.colors().iter().map(|color| match self.lanes.bank(color) {
            Some(bank) => (Some(color), format!("bank {}: messages routed by address", bank.0)),
            None => (Some(color), shortened(self.picture.program.color_name(color).unwrap_or("unnamed"), 40)),
        });
        let switches = self.has_switches.then_some("Ovals: switch positions. Solid: open at load.");
        let notes = switches.into_iter().chain(self.excerpt.note());
        colors.chain(notes.map(|note| (None, note.into()))).collect()
    }
}

impl fmt::Display for Drawing<'_> {
    fn fmt(&self, f: &mut Formatter) -> fmt::Result {
        let (columns, right) = centers(self.excerpt.columns.iter().copied(), MARGIN);
        let (rows, bottom) = centers(self.excerpt.rows.iter().copied().rev(), 6);
        let legend = self.legend();
        let longest = legend.iter().map(|(_, text)| MARGIN + 24 + 4 * text.chars().count()).max();
        let (width, height) = (longest.unwrap_or(0).max(right + 8), bottom + 22 + LINE * legend.len());
        let (wide, high) = (width * ZOOM / 2, height * ZOOM / 2);
        writeln!(
            f,
            r#"<svg xmlns="http://www.w3.org/2000/svg" class="tungsten-routes" role="img" aria-label="Routes" viewBox="0 0 {width} {height}" width="{wide}" height="{high}" stroke-width="{}">"#,
            self.lanes.width()
        )?;
        writeln!(f, "<style>\n{STYLE}</style>")?;
        writeln!(f, r#"<rect class="paper" width="{width}" height="{height}" rx="6"/>"#)?;

        for &(x, column) in &columns {
            let y = bottom + 7;
            writeln!(f, r#"<text class="axis" x="{x}" y="{y}">{}</text>"#, axis('x', column, "⋯"))?;
        }
        for &(y, row) in &rows {
            writeln!(f, r#"<text class="axis" x="{}" y="{y}">{}</text>"#, MARGIN / 2, axis('y', row, "⋮"))?;
        }
        // Arrowheads reach into the next PE, so all bodies come first.
        for layer in [Self::body, Self::routes] {
            for (&(y, row), &(x, column)) in
                rows.iter().flat_map(|row| columns.iter().map(move |one| (row, one)))
            {
                let Some(at) = column.zip(row).map(|(x, y)| Coord { x, y }) else { continue };
                let Some(class) = self.picture.program.class(at).filter(|class| !is_gap(class)) else {
                    continue;
                };
                write!(f, r#"<g transform="translate({x} {y})">"#)?;
                layer(self, f, at, class)?;
                writeln!(f, "</g>")?;
            }
        }
        for (index, (color, text)) in legend.iter().enumerate() {
            let (mut x, y) = (MARGIN + 6, bottom + 22 + LINE * index);
            if let Some(color) = *color {
                write!(f, "{}", tag(Point(x as f32 + 4.0, y as f32), color, self.lanes.hue(color)))?;
                x += 13;
            }
            writeln!(f, r#"<text class="legend" x="{x}" y="{y}">{}</text>"#, markup(text))?;
        }
        writeln!(f, "</svg>")
    }
}

fn is_gap(class: &TileClass) -> bool {
    class.code.is_none() && class.routes.is_empty() && class.banks.is_empty() && class.regions.is_empty()
}

/// A color's number on a square of its hue.
fn tag(at: Point, color: Color, hue: &str) -> String {
    format!(
        r#"<g transform="translate({at})"><rect fill="{hue}" x="-4" y="-3.6" width="8" height="7.2" rx="1.5"/><text class="tag">{}</text></g>"#,
        color.0
    )
}

/// The middle of each row or column, and where the last one ends.
fn centers(lines: impl Iterator<Item = Option<u16>>, mut end: usize) -> (Vec<(usize, Option<u16>)>, usize) {
    let center = |line: Option<u16>| {
        let size = if line.is_some() { TILE } else { GAP };
        end += size;
        (end - size / 2, line)
    };
    (lines.map(center).collect(), end)
}
