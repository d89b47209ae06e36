//! From a symbol's name to the PEs that hold it and its place in their memories.

use std::collections::BTreeSet;
use std::ops::Range;

use tungsten_compile::image::{Image, Shape};
use tungsten_compile::program::{ClassId, ImageId, Program, RegionId, TileClass};
use tungsten_ir::diagnostic::closest;
use tungsten_ir::fabric::Coord;
use tungsten_ir::{Code, Diagnostic, Span, Table};
use tungsten_sim::findings::listed;

use crate::element::{self, describe};

/// One dimension of a symbol or of an array of data.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Axis {
    /// `y`, `x`, or the name that the kernel gave it.
    pub name: String,
    /// Its length.
    pub len: usize,
}

impl Axis {
    /// A shape as messages show it: `[y=2, x=1, n=8]`.
    pub fn list(axes: &[Axis]) -> String {
        let axes: Vec<String> = axes.iter().map(|axis| format!("{}={}", axis.name, axis.len)).collect();
        format!("[{}]", axes.join(", "))
    }
}

/// Where a variable, or a member of one, lies in one kernel's memory.
#[derive(Clone, Debug)]
pub(super) struct Place {
    /// The byte address of the first element.
    pub start: usize,
    pub axes: Vec<Axis>,
    /// The bytes between neighbours along each axis.
    pub strides: Vec<usize>,
    pub element: Shape,
    pub declared: Span,
}

impl Place {
    fn find(image: &Image, path: &[&str]) -> Option<Result<Place, Diagnostic>> {
        let (variable, members) = path.split_first()?;
        let symbol = image.symbols.iter().find(|symbol| symbol.name.text == *variable)?;
        let whole = Place {
            start: 2 * usize::from(symbol.address.0),
            axes: Vec::new(),
            strides: Vec::new(),
            element: symbol.shape.clone(),
            declared: symbol.name.span.clone(),
        };
        Some(members.iter().try_fold(whole.unwrapped(), |place, name| place.member(name)))
    }

    /// Moves the element's array dimensions to the axes.
    fn unwrapped(mut self) -> Place {
        while let Shape::Array { dimension, len, element } = self.element {
            self.axes.push(Axis { name: dimension, len: len as usize });
            self.strides.push(element::size(&element));
            self.element = *element;
        }
        self
    }

    fn member(self, name: &str) -> Result<Place, Diagnostic> {
        let Some((offset, shape)) = element::member(&self.element, name) else {
            let error = refusal(format!("`{}` has no member `{name}`", describe(&self.element)));
            return Err(error.label(&self.declared, ""));
        };
        Ok(Place { start: self.start + offset, element: shape.clone(), ..self }.unwrapped())
    }

    /// The number of elements.
    pub fn len(&self) -> usize {
        self.axes.iter().map(|axis| axis.len).product()
    }

    /// The bytes of all its elements.
    pub fn size(&self) -> usize {
        self.len() * element::size(&self.element)
    }

    /// The bytes from its first to its last.
    pub fn extent(&self) -> Range<usize> {
        let steps =
            self.axes.iter().zip(&self.strides).map(|(axis, stride)| axis.len.saturating_sub(1) * stride);
        self.start..self.start + steps.sum::<usize>() + element::size(&self.element)
    }

    /// Whether its elements lie side by side.
    pub fn is_dense(&self) -> bool {
        self.axes.first().is_none_or(|outer| outer.len * self.strides[0] == self.size())
    }

    /// The byte address of each of its words, in order.
    pub fn words(&self) -> impl Iterator<Item = usize> {
        (0..self.len()).flat_map(|mut index| {
            let mut start = self.start;
            for (axis, stride) in self.axes.iter().zip(&self.strides).rev() {
                start += index % axis.len * stride;
                index /= axis.len;
            }
            (start..start + element::size(&self.element)).step_by(2)
        })
    }

    fn type_name(&self) -> String {
        let lengths: String = self.axes.iter().map(|axis| format!("[{}]", axis.len)).collect();
        describe(&self.element) + &lengths
    }

    /// The variable `name` of the PE at `at`.
    pub fn on(program: &Program, name: &str, at: Coord) -> Result<Place, Diagnostic> {
        let (Some(class), Some(image)) = (program.class(at), program.image(at)) else {
            return Err(refusal(format!("no kernel runs at {at}")));
        };
        let parts: Vec<&str> = name.split('.').collect();
        let in_region = class.regions.iter().any(|&region| program.regions[region].name.text == parts[0]);
        let scoped = (in_region || image.kernel.text == parts[0]).then(|| Place::find(image, &parts[1..]));
        scoped.flatten().or_else(|| Place::find(image, &parts)).unwrap_or_else(|| {
            Variable::find(program, name)?;
            let kernel = &image.kernel.text;
            Err(refusal(format!("the PE at {at}, which runs `{kernel}`, does not hold `{name}`"))
                .note("a single PE is named by its column and its row in the whole layout"))
        })
    }
}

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
    places: Vec<Place>,
    /// The position in `places` for each class of PE.
    holders: Table<ClassId, Option<usize>>,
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
            let id = class.code.as_ref().map(|code| code.image);
            let Some(id) = id.filter(|&id| scope.holds(class, &program.images[id])) else {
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
        let (rows, columns) = occupied(program, &holders);
        Ok((!rows.is_empty()).then(|| Variable { name: name.to_owned(), rows, columns, places, holders }))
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

    /// The word address of its first element, on the first kind of PE that holds it.
    pub fn address(&self) -> u16 {
        (self.place().start / 2) as u16
    }

    /// Where it was declared.
    pub fn declaration(&self) -> &Span {
        &self.place().declared
    }

    pub(super) fn place(&self) -> &Place {
        &self.places[0]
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

/// The rows and the columns that have a PE of a class with a place.
fn occupied(program: &Program, holders: &Table<ClassId, Option<usize>>) -> (Vec<u16>, Vec<u16>) {
    let bounds = program.bounds;
    let mut columns = vec![false; bounds.width.into()];
    let mut rows = Vec::new();
    if holders.values().any(Option::is_some) {
        for (y, row) in (bounds.origin.y..).zip(program.tiles.chunks(bounds.width.max(1).into())) {
            let held = row.iter().zip(&mut columns).filter(|(class, _)| holders[**class].is_some());
            if held.map(|(_, column)| *column = true).count() > 0 {
                rows.push(y);
            }
        }
    }
    (rows, columns.into_iter().zip(bounds.origin.x..).filter_map(|(held, x)| held.then_some(x)).collect())
}

/// The full name of every variable: by region, or by kernel on PEs that are in no named region.
fn names(program: &Program) -> BTreeSet<String> {
    let mut scopes = BTreeSet::new();
    for class in program.classes.values() {
        let Some(code) = &class.code else { continue };
        let regions = class.regions.iter().map(|&region| &program.regions[region].name.text);
        let kernel = class.regions.is_empty().then_some(&program.images[code.image].kernel.text);
        scopes.extend(regions.chain(kernel).map(|scope| (scope, code.image)));
    }
    let names = scopes.into_iter().flat_map(|(scope, image)| {
        program.images[image].symbols.iter().map(move |symbol| format!("{scope}.{}", symbol.name.text))
    });
    names.collect()
}

pub(crate) fn refusal(message: String) -> Diagnostic {
    Diagnostic::error(Code::HostAccess, message)
}

fn same_type(name: &str, first: &Place, other: &Place) -> Result<(), Diagnostic> {
    let lengths = |place: &Place| place.axes.iter().map(|axis| axis.len).collect::<Vec<_>>();
    if first.element == other.element && lengths(first) == lengths(other) {
        return Ok(());
    }
    let (one, two) = (first.type_name(), other.type_name());
    Err(refusal(format!("`{name}` is not one array: it is `{one}` on some PEs and `{two}` on others"))
        .label(&first.declared, "")
        .help("give each size a region name of its own, or read and write single PEs"))
}

fn ambiguous(program: &Program, name: &str, first: &Place, second: &Place) -> Diagnostic {
    let variable = name.split('.').next().unwrap_or(name);
    let meant = names(program).into_iter().filter(|full| full.rsplit('.').next() == Some(variable));
    refusal(format!("more than one kernel declares `{variable}`"))
        .label(&first.declared, "")
        .label(&second.declared, "")
        .help(format!("name its region too: {}", listed(meant.map(|full| format!("`{full}`")), "or")))
}

fn unknown(program: &Program, name: &str) -> Diagnostic {
    let names = names(program);
    let error = refusal(format!("the program has no variable `{name}`"));
    let (scope, variable) = name.rsplit_once('.').unwrap_or(("", name));
    let parts = || names.iter().filter_map(|full| full.rsplit_once('.'));
    let quoted = |full: (&str, &str)| format!("`{}.{}`", full.0, full.1);
    let siblings = || parts().filter(|(other, _)| scope.is_empty() || *other == scope);
    if let Some(near) = closest(variable, siblings().map(|(_, variable)| variable)) {
        let meant = siblings().filter(|(_, variable)| *variable == near);
        return error.help(format!("did you mean {}?", listed(meant.map(quoted), "or")));
    }
    let elsewhere: Vec<_> = parts().filter(|(_, other)| *other == variable).map(quoted).collect();
    match () {
        () if !elsewhere.is_empty() => error.help(format!("did you mean {}?", listed(elsewhere, "or"))),
        () if siblings().next().is_some() => {
            error.help(format!("it has {}", listed(siblings().map(quoted), "and")))
        }
        () if names.is_empty() => error.note("no kernel declares a variable outside a block"),
        () => error.help(format!("it has {}", listed(parts().map(quoted), "and"))),
    }
}
