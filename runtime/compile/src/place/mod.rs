//! Placement: a layout's graph and its parameters become a [`Program`].
//!
//! The passes, in order:
//!
//! 1. `numbers` evaluates the arithmetic, and `geometry` the bounding box of each region.
//! 2. `lattices` flattens the root into strided rectangles of PEs. Each carries a list of `annotations`,
//!    which records the operations that were applied to it. `transport` adds lattices for its paths.
//! 3. `colors` allocates the colors that the layout declares.
//! 4. `class_map` groups PEs with equal annotations into classes.
//! 5. `connections` routes each `connect`, allocates its colors, and splits the classes to match.
//! 6. `classes` resolves the `routes` and the `code` of each class.
//!
//! Only passes 4 and 5 take a time that grows with the number of PEs.

mod annotations;
mod bindings;
mod class_map;
mod classes;
mod code;
mod colors;
mod connections;
mod geometry;
mod lattices;
mod numbers;
mod routes;
mod strided;
mod transport;

pub use bindings::check_bindings;
use tungsten_ir::diagnostic::Errors;
use tungsten_ir::fabric::Coord;
use tungsten_ir::kernel::Kernel;
use tungsten_ir::layout::{Layout, Node, Number, NumberId, Parameters, RegionId};
use tungsten_ir::machine::Machine;
use tungsten_ir::{Code, Diagnostic, Table};

use self::class_map::ClassMap;
use self::colors::ColorAllocation;
use self::geometry::Geometry;
use self::lattices::Lattices;
use self::numbers::Numbers;
use crate::program::{Bounds, Program};

/// The most PEs in the rectangle around a layout: about 18 wafers.
pub const MAX_PES: usize = 1 << 24;
/// The largest coordinate, size or count of copies.
pub const MAX_COORDINATE: i64 = u16::MAX as i64;
/// The most steps of work on regions. A rectangle, or a regular repeat of one, is one step at any size.
pub const MAX_STEPS: usize = 1 << 23;
/// The most times that regions may cover PEs, summed over all PEs.
pub const MAX_COVERED: u64 = 1 << 28;
/// The most kinds of PE, where kinds differ in their code, routes or names.
pub const MAX_CLASSES: usize = 1 << 16;
/// The most distinct pairs of a kernel and its bindings.
pub const MAX_IMAGES: usize = 1 << 13;

/// A value, or the errors that prevented it.
type Placed<T> = Result<T, Vec<Diagnostic>>;
/// The same for a step that stops at its first error.
type Fallible<T = ()> = Result<T, Diagnostic>;

/// The rectangle that `layout` fills, found in a time that does not depend on its size.
pub fn extent(layout: &Layout, parameters: &Parameters) -> Result<Bounds, Vec<Diagnostic>> {
    let numbers = Numbers::evaluate(layout, parameters)?;
    bounds(layout, &Geometry::evaluate(layout, &numbers)?).map(|(_, bounds)| bounds)
}

/// The value of each of the layout's numbers, except those that differ between the copies of a region.
pub fn numbers(
    layout: &Layout,
    parameters: &Parameters,
) -> Result<Table<NumberId, Option<Number>>, Vec<Diagnostic>> {
    let numbers = Numbers::evaluate(layout, parameters)?;
    Ok(layout.numbers.ids().map(|id| numbers.known(id).ok()).collect())
}

/// Builds the program, adding to `warnings` as it goes.
pub(crate) fn place(
    layout: &Layout,
    kernels: &[&Kernel],
    parameters: &Parameters,
    machine: &'static Machine,
    warnings: &mut Vec<Diagnostic>,
) -> Placed<Program> {
    let found = check_bindings(layout, kernels);
    if found.iter().any(Diagnostic::is_error) {
        return Err(found);
    }
    warnings.extend(found);
    let numbers = Numbers::evaluate(layout, parameters)?;
    let geometry = Geometry::evaluate(layout, &numbers)?;
    let (root, bounds) = bounds(layout, &geometry)?;
    warnings.extend(check_fabric(&layout.regions[root], bounds, machine));
    let mut lattices = Lattices::evaluate(layout, &numbers, &geometry, root)?;
    let partners = transport::route(layout, &numbers, &mut lattices)?;
    let allocation = ColorAllocation::assign(layout, &numbers, &lattices, &partners, machine)?;
    let at_root = |error: Diagnostic| vec![error.at(&layout.regions[root], "")];
    let mut class_map = ClassMap::cover(&lattices, bounds).map_err(at_root)?;
    let (numbers, geometry, allocation) = (&numbers, &geometry, &allocation);
    let context = classes::Context { layout, kernels, numbers, geometry, allocation, machine };
    let connected = connections::route(&context, &mut lattices.annotations, &class_map)?;
    class_map.refine(&connected).map_err(at_root)?;
    classes::program(&context, &lattices.annotations, class_map, warnings)
}

fn bounds(layout: &Layout, geometry: &Geometry) -> Placed<(RegionId, Bounds)> {
    let empty = || Diagnostic::error(Code::Geometry, "the layout has no PEs");
    let root = layout.root.ok_or_else(|| vec![empty().label(&layout.name.span, "")])?;
    let fail = |error: Diagnostic| vec![error.at(&layout.regions[root], "")];
    let area = geometry.area(root).ok_or_else(|| fail(empty().help("some size or count of copies is 0")))?;
    let [x, y] = area.start;
    if x < 0 || y < 0 {
        let error =
            Diagnostic::error(Code::Geometry, format!("the layout starts at ({x}, {y}), off the fabric"));
        return Err(fail(error.help(format!("move it with `place(region {} {})`", 0.max(-x), 0.max(-y)))));
    }
    let [width, height] = area.size();
    if width * height > MAX_PES as i64 {
        let message = format!("the layout spans {width} x {height} PEs, more than the limit of {MAX_PES}");
        return Err(fail(Diagnostic::error(Code::Limit, message)));
    }
    Ok((root, Bounds { origin: Coord::new(x as u16, y as u16), width: width as u16, height: height as u16 }))
}

fn check_fabric<Op>(root: &Node<Op>, bounds: Bounds, machine: &Machine) -> Option<Diagnostic> {
    let (width, height) = (bounds.origin.x + bounds.width, bounds.origin.y + bounds.height);
    let Machine { arch, width: columns, height: rows, .. } = *machine;
    (width > columns || height > rows).then(|| {
        let message = format!("the layout needs {width} x {height} PEs, and {arch} has {columns} x {rows}");
        Diagnostic::warning(Code::FabricSize, message)
            .at(root, "")
            .help("it is simulated as if the fabric were larger")
    })
}
