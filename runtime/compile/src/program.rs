//! A placed and lowered program: everything that the simulator needs, and nothing per PE but a class.

use tungsten_ir::fabric::{Bank, Color, Coord, Route};
use tungsten_ir::kernel::Name;
use tungsten_ir::machine::Machine;
use tungsten_ir::{Span, Table, id, layout};

use crate::image::Image;
use crate::lower::Bindings;

id! {
    /// A [`TileClass`].
    pub ClassId;
    /// An [`Image`].
    pub ImageId;
    /// A [`Region`].
    pub RegionId;
}

/// A layout with its parameters bound and its kernels lowered.
#[derive(Clone, Debug)]
pub struct Program {
    /// The machine that it was built for.
    pub machine: &'static Machine,
    /// The rectangle that holds every PE. A route across its edge is a host port.
    pub bounds: Bounds,
    /// The class of each PE in `bounds`, row by row. Gaps have a class with nothing in it.
    pub tiles: Vec<ClassId>,
    /// The distinct kinds of PE.
    pub classes: Table<ClassId, TileClass>,
    /// The distinct lowered kernels.
    pub images: Table<ImageId, Image>,
    /// The parameters and colors that each image was lowered with.
    pub bindings: Table<ImageId, Bindings>,
    /// The names that the layout gave to regions.
    pub regions: Table<RegionId, Region>,
    /// What the layout calls each color that it uses.
    pub color_names: [Option<Name>; Color::COUNT],
}

impl Program {
    /// The class of the PE at `at`, if it is in bounds.
    #[inline]
    pub fn class(&self, at: Coord) -> Option<&TileClass> {
        Some(&self.classes[self.tiles[self.bounds.index(at)?]])
    }

    /// The ID of the image that the PE at `at` runs.
    #[inline]
    pub fn image_id(&self, at: Coord) -> Option<ImageId> {
        self.class(at)?.image()
    }

    /// The image that the PE at `at` runs.
    #[inline]
    pub fn image(&self, at: Coord) -> Option<&Image> {
        Some(&self.images[self.image_id(at)?])
    }

    /// What the layout calls `color`.
    pub fn color_name(&self, color: Color) -> Option<&str> {
        Some(&self.color_names.get(usize::from(color.0))?.as_ref()?.text)
    }
}

/// A rectangle of PEs.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Bounds {
    /// The corner with the least x and y.
    pub origin: Coord,
    /// Its columns.
    pub width: u16,
    /// Its rows.
    pub height: u16,
}

impl Bounds {
    /// The number of PEs.
    #[inline]
    pub fn area(self) -> usize {
        usize::from(self.width) * usize::from(self.height)
    }

    /// The position of `at` when the PEs are counted row by row.
    #[inline]
    pub fn index(self, at: Coord) -> Option<usize> {
        let (x, y) = (at.x.wrapping_sub(self.origin.x), at.y.wrapping_sub(self.origin.y));
        (x < self.width && y < self.height).then(|| usize::from(y) * usize::from(self.width) + usize::from(x))
    }

    /// Every PE, row by row.
    pub fn coords(self) -> impl Iterator<Item = Coord> {
        let Coord { x, y } = self.origin;
        (y..y + self.height).flat_map(move |y| (x..x + self.width).map(move |x| Coord { x, y }))
    }
}

/// What PEs that are programmed alike have in common.
#[derive(Clone, Debug, Default)]
pub struct TileClass {
    /// What the core runs.
    pub code: Option<PlacedCode>,
    /// The painted colors, in order. No port's wavelets are accepted by both a color and its partner.
    pub routes: Vec<PaintedRoute>,
    /// The banks that route by address here. Their colors are not in `routes`.
    pub banks: Vec<(Bank, Span)>,
    /// The named regions that hold these PEs.
    pub regions: Vec<RegionId>,
}

impl TileClass {
    /// What the core runs.
    #[inline]
    pub fn image(&self) -> Option<ImageId> {
        self.code.as_ref().map(|code| code.image)
    }

    /// The route of `color`, if it is painted.
    pub fn route(&self, color: Color) -> Option<&PaintedRoute> {
        self.routes.iter().find(|painted| painted.color == color)
    }
}

/// A `code(...)` of the layout.
#[derive(Clone, Debug)]
pub struct PlacedCode {
    /// The lowered kernel.
    pub image: ImageId,
    /// The node of the layout that placed it.
    pub node: layout::RegionId,
    /// The call that placed it.
    pub span: Span,
}

/// A `paint(...)` of the layout, after trimming and mirroring.
#[derive(Clone, Debug)]
pub struct PaintedRoute {
    /// The color.
    pub color: Color,
    /// Its route.
    pub route: Route,
    /// The rule that painted it.
    pub span: Span,
}

/// A named set of PEs: those whose class lists it.
#[derive(Clone, Debug)]
pub struct Region {
    /// Its name.
    pub name: Name,
}
