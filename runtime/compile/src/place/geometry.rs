//! The geometry of every region: how it is made from others, and the box around it.

use std::ops::Range;

use tungsten_ir::layout::{Axis, Layout, Node, NumberId, NumberOp, RegionId, RegionOp};
use tungsten_ir::{Code, Diagnostic, Table};

use super::numbers::Numbers;
use super::{Errors, Fallible, MAX_COORDINATE, Placed};

/// An x and a y, indexed by [`Axis`].
pub(super) type Vector = [i64; 2];

/// A box that holds at least one PE.
#[derive(Clone, Copy)]
pub(super) struct BoundingBox {
    pub start: Vector,
    pub end: Vector,
}

impl BoundingBox {
    pub fn size(self) -> Vector {
        [0, 1].map(|axis| self.end[axis] - self.start[axis])
    }

    fn shifted(self, by: Vector) -> BoundingBox {
        let shift = |corner: Vector| [corner[0] + by[0], corner[1] + by[1]];
        BoundingBox { start: shift(self.start), end: shift(self.end) }
    }

    fn around(self, other: BoundingBox) -> BoundingBox {
        BoundingBox {
            start: [0, 1].map(|axis| self.start[axis].min(other.start[axis])),
            end: [0, 1].map(|axis| self.end[axis].max(other.end[axis])),
        }
    }
}

/// A region's operation, with numbers in place of expressions.
pub(super) enum Arrangement {
    /// The region's whole box, if it has one.
    Solid,
    /// Other regions, each moved.
    Parts(Vec<(RegionId, Vector)>),
    Repeat {
        region: RegionId,
        count: i64,
        step: Vector,
    },
    Flip {
        region: RegionId,
        axis: Axis,
    },
    /// Copy `(i, j)` is moved by `i` widths and `j` heights.
    Array {
        region: RegionId,
        indices: [Range<i64>; 2],
    },
}

impl Arrangement {
    /// The regions that it uses: of a `setif`, only the chosen side.
    pub fn operands(&self) -> Vec<RegionId> {
        match self {
            Arrangement::Solid => Vec::new(),
            Arrangement::Parts(parts) => parts.iter().map(|&(region, _)| region).collect(),
            Arrangement::Repeat { region, .. }
            | Arrangement::Flip { region, .. }
            | Arrangement::Array { region, .. } => {
                vec![*region]
            }
        }
    }
}

pub(super) struct Geometry {
    geometry: Table<RegionId, (Arrangement, Option<BoundingBox>)>,
}

impl Geometry {
    pub fn evaluate(layout: &Layout, numbers: &Numbers<'_>) -> Placed<Self> {
        let mut errors = Errors::default();
        let mut this = Self { geometry: Table::default() };
        for node in layout.regions.values() {
            let evaluated = Evaluation { layout, numbers, geometry: &this }.region(node);
            this.geometry.push(evaluated.unwrap_or_else(|error| {
                errors.report(error);
                (Arrangement::Solid, None)
            }));
        }
        errors.or(this)
    }

    pub fn arrangement(&self, region: RegionId) -> &Arrangement {
        &self.geometry[region].0
    }

    /// The box around `region`, unless it is empty.
    pub fn area(&self, region: RegionId) -> Option<BoundingBox> {
        self.geometry[region].1
    }

    pub fn size(&self, region: RegionId) -> Vector {
        self.area(region).map_or([0, 0], BoundingBox::size)
    }

    fn area_of(&self, arrangement: &Arrangement) -> Option<BoundingBox> {
        match *arrangement {
            Arrangement::Solid => None,
            Arrangement::Parts(ref parts) => parts
                .iter()
                .filter_map(|&(part, by)| Some(self.area(part)?.shifted(by)))
                .reduce(BoundingBox::around),
            Arrangement::Repeat { region, count, step } => {
                let first = self.area(region).filter(|_| count > 0)?;
                Some(first.around(first.shifted(step.map(|step| step * (count - 1)))))
            }
            Arrangement::Flip { region, .. } => self.area(region),
            Arrangement::Array { region, indices: [ref x, ref y] } => {
                let one = self.area(region).filter(|_| !x.is_empty() && !y.is_empty())?;
                let copy = |i, j| one.shifted([i * one.size()[0], j * one.size()[1]]);
                Some(copy(x.start, y.start).around(copy(x.end - 1, y.end - 1)))
            }
        }
    }
}

struct Evaluation<'a> {
    layout: &'a Layout,
    numbers: &'a Numbers<'a>,
    geometry: &'a Geometry,
}

impl Evaluation<'_> {
    fn region(&self, node: &Node<RegionOp>) -> Fallible<(Arrangement, Option<BoundingBox>)> {
        let arrangement = self.arrangement(&node.op)?;
        let area = match node.op {
            RegionOp::Rect { x, y, width, height, .. } => {
                let start = [self.offset(x)?, self.offset(y)?];
                let size = [self.count(width, "width")?, self.count(height, "height")?];
                (!size.contains(&0)).then_some(BoundingBox { start: [0, 0], end: size }.shifted(start))
            }
            _ => self.geometry.area_of(&arrangement),
        };
        let mut edges = area.iter().flat_map(|area| [area.start, area.end]).flatten();
        match edges.find(|edge| edge.abs() > MAX_COORDINATE) {
            Some(edge) => {
                let message =
                    format!("this region reaches coordinate {edge}, past the limit of {MAX_COORDINATE}");
                Err(node.error(Code::Limit, message))
            }
            None => Ok((arrangement, area)),
        }
    }

    fn arrangement(&self, op: &RegionOp) -> Fallible<Arrangement> {
        Ok(match *op {
            RegionOp::Rect { .. } | RegionOp::Transport { .. } => Arrangement::Solid,
            RegionOp::Select(select) => Arrangement::Parts(vec![(self.numbers.choose(select)?, [0, 0])]),
            RegionOp::Place { region, dx, dy } => {
                Arrangement::Parts(vec![(region, [self.offset(dx)?, self.offset(dy)?])])
            }
            RegionOp::Stack { axis, ref parts } => self.stack(axis as usize, parts),
            RegionOp::StackRep { axis, region, count, gap, .. } => {
                let mut step = [0, 0];
                step[axis as usize] =
                    self.geometry.size(region)[axis as usize] + gap.map_or(Ok(0), |gap| self.offset(gap))?;
                Arrangement::Repeat { region, count: self.count(count, "count of copies")?, step }
            }
            RegionOp::Rep { region, count, dx, dy, .. } => {
                let count = self.count(count, "count of copies")?;
                Arrangement::Repeat { region, count, step: [self.offset(dx)?, self.offset(dy)?] }
            }
            RegionOp::Flip { axis, region } => Arrangement::Flip { region, axis },
            RegionOp::ArrayPlace { region, x, y, .. } => Arrangement::Array {
                region,
                indices: [x.map_or(Ok(0..1), |x| self.range(x))?, self.range(y)?],
            },
            RegionOp::Union(_)
            | RegionOp::Code { .. }
            | RegionOp::Name { .. }
            | RegionOp::Paint { .. }
            | RegionOp::Mp { .. }
            | RegionOp::ColorPair { .. }
            | RegionOp::Connect { .. }
            | RegionOp::Terminal { .. } => {
                Arrangement::Parts(op.operands().into_iter().map(|part| (part, [0, 0])).collect())
            }
        })
    }

    /// The first part stays where it is, and each of the others starts where the last one ended.
    fn stack(&self, axis: usize, parts: &[RegionId]) -> Arrangement {
        let mut end = None;
        let moved = parts.iter().map(|&part| {
            let mut by = [0, 0];
            if let Some(area) = self.geometry.area(part) {
                by[axis] = end.map_or(0, |end| end - area.start[axis]);
                end = Some(area.end[axis] + by[axis]);
            }
            (part, by)
        });
        Arrangement::Parts(moved.collect())
    }

    fn offset(&self, id: NumberId) -> Fallible<i64> {
        match self.numbers.integer(id)? {
            value if (-MAX_COORDINATE..=MAX_COORDINATE).contains(&value) => Ok(value),
            value => {
                let message = format!(
                    "{value} is past the limit of {MAX_COORDINATE} for coordinates, sizes and counts"
                );
                Err(self.layout.numbers[id].error(Code::Limit, message))
            }
        }
    }

    fn count(&self, id: NumberId, what: &str) -> Fallible<i64> {
        match self.offset(id)? {
            value @ 0.. => Ok(value),
            value => Err(Diagnostic::error(Code::Geometry, format!("a {what} cannot be negative"))
                .at(&self.layout.numbers[id], format!("this is {value}"))
                .help("`max(0 n)` gives an empty region instead; `setif` builds both of its sides")),
        }
    }

    fn range(&self, id: NumberId) -> Fallible<Range<i64>> {
        match self.layout.numbers[id].op {
            NumberOp::Range(low, high) => Ok(self.offset(low)?..self.offset(high)?),
            _ => Err(self.layout.numbers[id]
                .error(Code::Type, "expected a range, found a number")
                .help("`arrayplace` makes one copy for each index of a `range(low high)`")),
        }
    }
}
