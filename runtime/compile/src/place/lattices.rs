//! Flattens the root region into lattices: strided rectangles of PEs, which may overlap.
//!
//! A regular repeat of a lattice is again one lattice, so a whole wafer is usually a few dozen of them.

use tungsten_ir::fabric::{Port, Ports};
use tungsten_ir::layout::{Layout, RegionId, RegionOp, Rule};
use tungsten_ir::{Code, Diagnostic, Table};

use super::annotations::{Annotation, Annotations, ListId};
use super::geometry::{Arrangement, BoundingBox, Geometry, Vector};
use super::numbers::Numbers;
use super::strided::StridedRange;
use super::{Fallible, MAX_STEPS, Placed};

/// The PEs at every crossing of some columns and some rows, all annotated alike.
#[derive(Clone, Copy)]
pub(super) struct Lattice {
    pub axes: [StridedRange; 2],
    pub annotations: Option<ListId>,
    /// Whether a binding or a connection depends on where it ends up, so that its annotations must record every move.
    needs_position: bool,
}

impl Lattice {
    pub fn solid(area: BoundingBox, annotations: Option<ListId>) -> Self {
        let axes = [0, 1].map(|axis| StridedRange::of(area.start[axis]..area.end[axis]));
        Self { axes, annotations, needs_position: false }
    }

    pub fn count(&self) -> u64 {
        self.axes[0].total() * self.axes[1].total()
    }

    fn shifted(self, by: Vector, annotations: &mut Annotations) -> Self {
        let annotations = if self.needs_position {
            annotations.add(self.annotations, Annotation::Shift(by))
        } else {
            self.annotations
        };
        Self { axes: [0, 1].map(|axis| self.axes[axis].shifted(by[axis])), annotations, ..self }
    }
}

#[derive(Default)]
pub(super) struct Lattices {
    pub all: Vec<Lattice>,
    pub annotations: Annotations,
    /// The regions that the root uses, in order.
    pub used: Vec<RegionId>,
    steps: usize,
}

impl Lattices {
    pub fn evaluate(
        layout: &Layout,
        numbers: &Numbers<'_>,
        geometry: &Geometry,
        root: RegionId,
    ) -> Placed<Self> {
        let mut uses: Table<RegionId, usize> =
            layout.regions.ids().map(|id| usize::from(id == root)).collect();
        for id in layout.regions.ids().rev() {
            if uses[id] > 0 {
                geometry.arrangement(id).operands().into_iter().for_each(|operand| uses[operand] += 1);
            }
        }
        let mut this =
            Self { used: layout.regions.ids().filter(|&id| uses[id] > 0).collect(), ..Self::default() };
        let mut values: Table<RegionId, Vec<Lattice>> = layout.regions.ids().map(|_| Vec::new()).collect();
        for id in this.used.clone() {
            let node = &layout.regions[id];
            // A region's last use takes its lattices, so that a long run of `all : union(one)` is linear.
            let operands = geometry.arrangement(id).operands().into_iter().map(|operand| {
                uses[operand] -= 1;
                if uses[operand] == 0 {
                    return Ok(std::mem::take(&mut values[operand]));
                }
                this.count_steps(values[operand].len()).map(|()| values[operand].clone())
            });
            let operands: Result<Vec<_>, _> = operands.collect();
            values[id] = operands
                .and_then(|operands| this.arrange(id, geometry, operands))
                .and_then(|lattices| this.annotate(id, &node.op, geometry, lattices))
                .map_err(|error| vec![error.at(node, "")])?;
            if numbers.depends_on_position(&node.op) {
                values[id].iter_mut().for_each(|lattice| lattice.needs_position = true);
            }
        }
        this.all = std::mem::take(&mut values[root]);
        Ok(this)
    }

    /// Counts work against [`MAX_STEPS`].
    pub fn count_steps(&mut self, steps: usize) -> Fallible {
        self.steps = self.steps.saturating_add(steps);
        if self.steps <= MAX_STEPS {
            return Ok(());
        }
        Err(Diagnostic::error(Code::Limit, format!("placing the layout takes more than {MAX_STEPS} steps"))
            .help("a rectangle, or a regular repeat of one, is one step at any size; `arrayplace` pays for each copy"))
    }

    fn arrange(
        &mut self,
        id: RegionId,
        geometry: &Geometry,
        operands: Vec<Vec<Lattice>>,
    ) -> Fallible<Vec<Lattice>> {
        let Some(area) = geometry.area(id) else { return Ok(Vec::new()) };
        let mut all = Vec::new();
        match *geometry.arrangement(id) {
            Arrangement::Solid => all.push(Lattice::solid(area, None)),
            Arrangement::Parts(ref parts) => {
                for (mut part, &(_, by)) in operands.into_iter().zip(parts) {
                    if by != [0, 0] {
                        self.count_steps(part.len())?;
                        part.iter_mut()
                            .for_each(|lattice| *lattice = lattice.shifted(by, &mut self.annotations));
                    }
                    if part.len() > all.len() {
                        std::mem::swap(&mut all, &mut part);
                    }
                    all.append(&mut part);
                }
            }
            Arrangement::Repeat { count, step, .. } => {
                for lattice in operands.into_iter().flatten() {
                    let regular = [0, 1].map(|axis| lattice.axes[axis].repeated(count, step[axis]));
                    if let ([Some(x), Some(y)], true) =
                        (regular, step.contains(&0) && !lattice.needs_position)
                    {
                        self.count_steps(1)?;
                        all.push(Lattice { axes: [x, y], ..lattice });
                    } else {
                        self.count_steps(count as usize)?;
                        all.extend((0..count).map(|copy| {
                            lattice.shifted(step.map(|step| step * copy), &mut self.annotations)
                        }));
                    }
                }
            }
            Arrangement::Flip { axis, .. } => {
                all = operands.concat();
                self.count_steps(all.len())?;
                let (index, mut back) = (axis as usize, [0, 0]);
                back[index] = area.start[index] + area.end[index];
                for lattice in &mut all {
                    lattice.axes[index] = lattice.axes[index].mirrored();
                    lattice.annotations = self.annotations.add(lattice.annotations, Annotation::Flip(axis));
                    *lattice = lattice.shifted(back, &mut self.annotations);
                }
            }
            Arrangement::Array { region, indices: [ref columns, ref rows] } => {
                let (one, [width, height]) = (operands.concat(), geometry.size(region));
                // Each copy has annotations of its own, which costs more than moving a lattice.
                let copies = (columns.end - columns.start) * (rows.end - rows.start);
                self.count_steps((copies as usize).saturating_mul(16 * one.len()))?;
                for (i, j) in rows.clone().flat_map(|j| columns.clone().map(move |i| (i, j))) {
                    all.extend(one.iter().map(|lattice| {
                        let annotations = self
                            .annotations
                            .add(lattice.annotations, Annotation::Copy { op: id, indices: [i, j] });
                        let copy = Lattice { annotations, needs_position: true, ..*lattice }
                            .shifted([i * width, j * height], &mut self.annotations);
                        Lattice { needs_position: lattice.needs_position, ..copy }
                    }));
                }
            }
        }
        Ok(all)
    }

    fn annotate(
        &mut self,
        id: RegionId,
        op: &RegionOp,
        geometry: &Geometry,
        mut lattices: Vec<Lattice>,
    ) -> Fallible<Vec<Lattice>> {
        match (op, geometry.area(id)) {
            (RegionOp::Paint { rule, .. }, Some(area)) => {
                self.count_steps(lattices.len())?;
                Ok(lattices.into_iter().flat_map(|lattice| self.paint(id, rule, area, lattice)).collect())
            }
            (
                RegionOp::Code { .. }
                | RegionOp::Name { .. }
                | RegionOp::Mp { .. }
                | RegionOp::Connect { .. }
                | RegionOp::Terminal { .. },
                _,
            ) => {
                self.count_steps(lattices.len())?;
                lattices.iter_mut().for_each(|lattice| {
                    lattice.annotations = self.annotations.add(lattice.annotations, Annotation::Op(id))
                });
                Ok(lattices)
            }
            _ => Ok(lattices),
        }
    }

    /// Paints `lattice`, splitting off the PEs on the edges of `area` that `rule` trims.
    fn paint(&mut self, op: RegionId, rule: &Rule, area: BoundingBox, lattice: Lattice) -> Vec<Lattice> {
        let trimmed: Ports =
            rule.trims.iter().flat_map(|trim| trim.input.iter().chain(trim.outputs.iter())).collect();
        let [columns, rows] =
            [(0, Port::Left, Port::Right), (1, Port::Down, Port::Up)].map(|(axis, low, high)| {
                match trimmed.contains(low) || trimmed.contains(high) {
                    true => lattice.axes[axis].split(area.start[axis]..area.end[axis]),
                    false => vec![(lattice.axes[axis], false, false)],
                }
            });
        let mut parts = Vec::new();
        for (y, down, up) in rows {
            for &(x, left, right) in &columns {
                let on = Port::LINKS.into_iter().zip([left, right, up, down]);
                let edges =
                    on.filter_map(|(port, on)| (on && trimmed.contains(port)).then_some(port)).collect();
                let annotations = self.annotations.add(lattice.annotations, Annotation::Paint { op, edges });
                parts.push(Lattice { axes: [x, y], annotations, ..lattice });
            }
        }
        parts
    }
}
