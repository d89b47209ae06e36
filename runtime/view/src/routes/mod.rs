//! Pictures of a layout's routes, as SVG and as text.

mod excerpt;
pub(super) mod strokes;
mod svg;
mod text;

use std::borrow::Cow;
use std::collections::BTreeSet;
use std::fmt;

use tungsten_compile::program::{Bounds, PaintedRoute, Program, TileClass};
use tungsten_findings::{Result, it_has};
use tungsten_ir::fabric::{Bank, Color, Colors};
use tungsten_ir::{Code, Diagnostic};

use super::area;

/// A picture of a layout's routes, with y growing upward. It prints as text, one grid for each color.
///
/// In a large layout, rows and columns that repeat earlier ones are left out.
///
/// ```
/// use tungsten::Design;
///
/// let layout = "let c = color() hstack(paint(tile() c [C>R]) paint(tile() c [L>C]))";
/// let sim = Design::from_sources(layout, [])?.load()?;
/// let picture = sim.picture().color("c")?;
/// assert!(picture.to_string().contains("│ C>R │──▶│ L>C │"));
/// assert!(picture.svg().starts_with("<svg"));
/// # Ok::<(), tungsten::Error>(())
/// ```
#[derive(Clone, Debug)]
#[must_use]
pub struct Picture<'a> {
    program: Cow<'a, Program>,
    area: Bounds,
    chosen: Option<Colors>,
}

impl<'a> Picture<'a> {
    /// Every color, over the whole layout.
    pub fn of(program: &'a Program) -> Self {
        Self { program: Cow::Borrowed(program), area: program.bounds, chosen: None }
    }

    /// Shows only the PEs of Paint's `rect(x y width height)`.
    pub fn area(self, x: u16, y: u16, width: u16, height: u16) -> Result<Self> {
        Ok(Self { area: area::within(&self.program, area::rect(x, y, width, height))?, ..self })
    }

    /// Shows only the color with this name or number, and others chosen in the same way.
    pub fn color(self, wanted: &str) -> Result<Self> {
        let used = Picture::of(&self.program).colors();
        let is_meant =
            |&color: &Color| self.program.color_name(color) == Some(wanted) || wanted.parse() == Ok(color.0);
        let meant: Colors = used.iter().filter(is_meant).collect();
        if meant != Colors::NONE {
            return Ok(Self { chosen: Some(Colors(self.chosen.unwrap_or_default().0 | meant.0)), ..self });
        }
        let known = |color| self.program.color_name(color).map_or_else(|| color.0.to_string(), String::from);
        let names: BTreeSet<String> = used.iter().map(known).collect();
        let error = Diagnostic::error(Code::HostAccess, format!("the layout paints no color `{wanted}`"));
        let help = it_has(&names).unwrap_or_else(|| "it paints no color at all".into());
        Err(error.help(help).suggest(wanted, names.iter().map(String::as_str)).into())
    }

    /// The picture as an SVG document.
    pub fn svg(&self) -> String {
        svg::Drawing::new(self).to_string()
    }

    /// The colors shown: those that are chosen, and that a route or a bank uses.
    fn colors(&self) -> Colors {
        let used = self.program.classes.values().flat_map(|class| {
            let banks = self.banks(class).flat_map(|bank| bank.colors().iter());
            self.routes(class).map(|painted| painted.color).chain(banks)
        });
        used.collect()
    }

    fn routes<'c>(&self, class: &'c TileClass) -> impl Iterator<Item = &'c PaintedRoute> + use<'c> {
        let chosen = self.chosen.unwrap_or(Colors::ALL);
        class.routes.iter().filter(move |painted| chosen.contains(painted.color))
    }

    fn banks<'c>(&self, class: &'c TileClass) -> impl Iterator<Item = Bank> + use<'c> {
        let chosen = self.chosen.unwrap_or(Colors::ALL);
        class.banks.iter().map(|(bank, _)| *bank).filter(move |bank| bank.colors().0 & chosen.0 != 0)
    }
}

impl From<Program> for Picture<'static> {
    fn from(program: Program) -> Self {
        Self { area: program.bounds, program: Cow::Owned(program), chosen: None }
    }
}

impl fmt::Display for Picture<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        text::write(self, f)
    }
}

/// What tells a color from the others: `east`, or `near (3)` if they share a name, or else `color 7`.
pub fn label(program: &Program, color: Color) -> String {
    match program.color_name(color) {
        Some(own) if Color::all().any(|other| other != color && program.color_name(other) == Some(own)) => {
            format!("{own} ({})", color.0)
        }
        Some(own) => own.into(),
        None => format!("color {}", color.0),
    }
}
