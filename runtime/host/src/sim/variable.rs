//! From a symbol's name to the PEs that hold it.

use tungsten_compile::image::{Image, Shape};
use tungsten_compile::program::{ClassId, ImageId, Program, RegionId, TileClass};
use tungsten_ir::fabric::Coord;
use tungsten_ir::{Diagnostic, Span, Table};

use super::names::{ambiguous, names, unknown};
use super::place::{Axis, Place};

/// The PEs that the first part of a symbol's name selects.
#[derive(Clone, Copy)]
enum Scope<'a> {
    Region(RegionId),
    Kernel(&'a str),
    Everywhere,
}

impl Scope<'_> {
    fn holds(self, class: &TileClass, image: &Image) -> bool {
        match self {
            Scope::Region(region) => class.regions.contains(&region),
            Scope::Kernel(name) => image.kernel.text == name,
            Scope::Everywhere => true,
        }
    }
}

/// A variable on all the PEs of a region, as the host sees it: one dense array over the rows and the
/// columns that the region occupies. A PE of that grid which lacks the variable reads as zeros.
#[derive(Clone, Debug)]
pub struct Variable {
    name: String,
    rows: Vec<u16>,
    columns: Vec<u16>,
    /// Each distinct place, all of one type.
    pub(super) places: Vec<Place>,
    /// The position in `places` for each class of PE.
    holders: Table<ClassId, Option<usize>>,
    /// Whether every PE of its grid holds it.
    pub(super) is_full: bool,
}

impl Variable {
    /// Looks up `region.variable`, `kernel.variable`, or a `variable` that only one kernel declares.
    /// Members of structs and unions may follow.
    pub fn find(program: &Program, name: &str) -> Result<Variable, Diagnostic> {
        let parts: Vec<&str> = name.split('.').collect();
        // A region's own name may hold dots.
        let regions = program.regions.iter().filter_map(|(id, region)| {
            let rest = name.strip_prefix(&region.name.text)?.strip_prefix('.')?;
            Some((Scope::Region(id), rest.split('.').collect()))
        });
        let others = [(Scope::Kernel(parts[0]), parts[1..].to_vec()), (Scope::Everywhere, parts.clone())];
        for (scope, path) in regions.chain(others) {
            if let Some(variable) = Self::within(program, name, scope, &path)? {
                return Ok(variable);
            }
        }
        Err(unknown(program, name))
    }

    fn within(
        program: &Program,
        name: &str,
        scope: Scope,
        path: &[&str],
    ) -> Result<Option<Self>, Diagnostic> {
        let mut places: Vec<Place> = Vec::new();
        let mut of_image: Table<ImageId, Option<usize>> = program.images.ids().map(|_| None).collect();
        let mut first_kernel = None;
        let mut holders = Table::default();
        for class in program.classes.values() {
            let Some(id) = class.image().filter(|&id| scope.holds(class, &program.images[id])) else {
                holders.push(None);
                continue;
            };
            let image = &program.images[id];
            if of_image[id].is_none()
                && let Some(place) = Place::find(image, path).transpose()?
            {
                let kernel = &image.kernel.text;
                if *first_kernel.get_or_insert(kernel) != kernel && matches!(scope, Scope::Everywhere) {
                    return Err(ambiguous(program, name, &places[0], &place));
                }
                places.first().map_or(Ok(()), |first| same_type(name, first, &place))?;
                of_image[id] = Some(places.len());
                places.push(place);
            }
            holders.push(of_image[id]);
        }
        let (rows, columns, count) = occupied(program, &holders);
        let is_full = count == rows.len() * columns.len();
        Ok((count > 0).then(|| Variable { name: name.into(), rows, columns, places, holders, is_full }))
    }

    /// The full name of every variable, sorted.
    pub fn names(program: &Program) -> Vec<String> {
        names(program).into_iter().collect()
    }

    /// The name that found it.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// The fabric's y for each index along `y`.
    pub fn rows(&self) -> &[u16] {
        &self.rows
    }

    /// The fabric's x for each index along `x`.
    pub fn columns(&self) -> &[u16] {
        &self.columns
    }

    /// Its dimensions: y, x, and then the variable's own.
    pub fn axes(&self) -> Vec<Axis> {
        let grid = [("y", &self.rows), ("x", &self.columns)];
        let grid = grid.map(|(name, at)| Axis { name: name.to_owned(), len: at.len() });
        grid.into_iter().chain(self.place().axes.iter().cloned()).collect()
    }

    /// The lengths of its [`axes`](Self::axes).
    pub fn shape(&self) -> Vec<usize> {
        self.axes().iter().map(|axis| axis.len).collect()
    }

    /// The type of its elements: a scalar, a struct or a union.
    pub fn element(&self) -> &Shape {
        &self.place().element
    }

    /// The word address of its first element at load, on the first kind of PE that holds it.
    pub fn address(&self) -> u16 {
        ((self.place().address + self.place().offset) / 2) as u16
    }

    /// Where it was declared.
    pub fn declaration(&self) -> &Span {
        &self.place().declared
    }

    pub(super) fn place(&self) -> &Place {
        &self.places[0]
    }

    /// Leaves out `width` elements at both ends of one of its own dimensions.
    pub(super) fn trim(&mut self, dimension: usize, width: usize) {
        self.places.iter_mut().for_each(|place| place.trim(dimension, width));
    }

    /// Narrows its grid to one row, one column or both, as `rows` and `columns` say. The choices are counted
    /// row by row; if `index` is not among them, the error is their number.
    pub(super) fn keep_copy(&mut self, index: usize, [rows, columns]: [bool; 2]) -> Result<(), usize> {
        let across = if columns { self.columns.len() } else { 1 };
        let choices = if rows { self.rows.len() } else { 1 } * across;
        if index >= choices {
            return Err(choices);
        }
        if rows {
            self.rows = vec![self.rows[index / across]];
        }
        if columns {
            self.columns = vec![self.columns[index % across]];
        }
        Ok(())
    }

    /// The number of PEs in its grid.
    pub(super) fn area(&self) -> usize {
        self.rows.len() * self.columns.len()
    }

    /// Each PE of its grid, row by row, with the place there.
    pub(super) fn tiles(&self, program: &Program) -> impl Iterator<Item = (Coord, Option<&Place>)> {
        let grid = self.rows.iter().flat_map(|&y| self.columns.iter().map(move |&x| Coord { x, y }));
        grid.map(|at| {
            let holder = program.bounds.index(at).and_then(|index| self.holders[program.tiles[index]]);
            (at, holder.map(|holder| &self.places[holder]))
        })
    }
}

/// The rows and the columns that have a PE of a class with a place, and the number of such PEs.
fn occupied(program: &Program, holders: &Table<ClassId, Option<usize>>) -> (Vec<u16>, Vec<u16>, usize) {
    let bounds = program.bounds;
    let mut columns = vec![false; bounds.width.into()];
    let (mut rows, mut count) = (Vec::new(), 0);
    if holders.values().any(Option::is_some) {
        for (y, row) in (bounds.origin.y..).zip(program.tiles.chunks(bounds.width.max(1).into())) {
            let held = row.iter().zip(&mut columns).filter(|(class, _)| holders[**class].is_some());
            if let in_row @ 1.. = held.map(|(_, column)| *column = true).count() {
                rows.push(y);
                count += in_row;
            }
        }
    }
    let columns = columns.into_iter().zip(bounds.origin.x..).filter_map(|(held, x)| held.then_some(x));
    (rows, columns.collect(), count)
}

fn same_type(name: &str, first: &Place, other: &Place) -> Result<(), Diagnostic> {
    let lengths = |place: &Place| place.axes.iter().map(|axis| axis.len).collect::<Vec<_>>();
    if first.element == other.element && lengths(first) == lengths(other) {
        return Ok(());
    }
    let (one, two) = (first.type_name(), other.type_name());
    let message = format!("`{name}` is not one array: it is `{one}` on some PEs and `{two}` on others");
    Err(first.refusal(message).help("give each size a region name of its own, or read and write single PEs"))
}
