//! The rows and columns that show everything a layout has to show.

use std::collections::HashSet;
use std::hash::{DefaultHasher, Hash, Hasher};

use indexmap::IndexSet;
use tungsten_compile::program::{ClassId, TileClass};
use tungsten_ir::Table;
use tungsten_ir::fabric::Coord;

use super::Picture;

/// A side of up to this many PEs is shown whole.
const WHOLE: usize = 10;
/// The most rows, and the most columns, that are shown.
const MOST: usize = 32;

/// The coordinates shown along each axis, in order. `None` stands for some that are left out.
pub(super) struct Excerpt {
    pub columns: Vec<Option<u16>>,
    pub rows: Vec<Option<u16>>,
    is_cut: bool,
}

impl Excerpt {
    pub fn of(picture: &Picture) -> Self {
        let (program, area) = (&picture.program, picture.area);
        let mut seen = IndexSet::new();
        let look = |class: &TileClass| {
            let routes: Vec<_> = picture.routes(class).map(|one| (one.color, one.route.clone())).collect();
            let kernel = class.image().map(|image| &program.images[image].kernel.text);
            let banks: Vec<_> = picture.banks(class).collect();
            seen.insert_full((routes, banks, kernel, class.regions.clone())).0
        };
        let looks: Table<ClassId, usize> = program.classes.values().map(look).collect();

        let mut columns = vec![DefaultHasher::new(); area.width.into()];
        let mut rows = vec![DefaultHasher::new(); area.height.into()];
        for at @ Coord { x, y } in area.coords() {
            let look = program.bounds.index(at).map(|index| looks[program.tiles[index]]);
            look.hash(&mut columns[usize::from(x - area.origin.x)]);
            look.hash(&mut rows[usize::from(y - area.origin.y)]);
        }
        let (columns, columns_cut) = choose(area.origin.x, &columns);
        let (rows, rows_cut) = choose(area.origin.y, &rows);
        Self { columns, rows, is_cut: columns_cut || rows_cut }
    }

    /// What the reader must know about the PEs that are missing.
    pub fn note(&self) -> Option<&'static str> {
        if self.is_cut {
            return Some("Only a corner is shown; choose an area to see the rest.");
        }
        let has_gaps = self.columns.iter().chain(&self.rows).any(Option::is_none);
        has_gaps.then_some("Rows and columns that repeat earlier ones are left out.")
    }
}

/// Keeps each line that differs, in itself or in a neighbour, from all before it. Says if that is too many.
fn choose(first: u16, lines: &[DefaultHasher]) -> (Vec<Option<u16>>, bool) {
    let look = |index: usize| lines.get(index).map(Hasher::finish);
    let mut seen = HashSet::new();
    let is_new = |index: usize| seen.insert([look(index.wrapping_sub(1)), look(index), look(index + 1)]);
    let new: Vec<bool> = (0..lines.len()).map(is_new).collect();
    // A mark for one missing line would take as much room as the line.
    let is_kept = |index: usize| lines.len() <= WHOLE || new[index] || new[index - 1] && new[index + 1];
    let mut shown: Vec<_> =
        (0..lines.len()).map(|index| is_kept(index).then_some(first + index as u16)).collect();
    shown.dedup();
    let is_cut = shown.len() > MOST;
    if is_cut {
        shown.truncate(MOST);
        shown.push(None);
        shown.dedup();
    }
    (shown, is_cut)
}

/// A coordinate on an axis, or `gap` for some that are left out.
pub(super) fn axis(letter: char, line: Option<u16>, gap: &str) -> String {
    line.map_or(gap.into(), |line| format!("{letter}={line}"))
}
