//! The root region as lattices of PEs, which may overlap. A wafer is usually a few dozen of them.

use tungsten_ir::fabric::{Port, Ports};
use tungsten_ir::layout::{Layout, RegionId, RegionOp, Rule};
use tungsten_ir::{Code, Diagnostic, Table};

use super::lattice::Runs;
use super::marks::{Mark, Marks, MarksId};
use super::numbers::Numbers;
use super::shapes::{Area, Shape, Shapes, Vector};
use super::{At, MAX_STEPS, Placed};

/// The PEs at every crossing of some columns and some rows, all marked alike.
#[derive(Clone, Copy)]
pub(super) struct Piece {
    pub runs: [Runs; 2],
    pub marks: Option<MarksId>,
    /// Whether some binding depends on where it ends up, so that its marks must record every move.
    located: bool,
}

impl Piece {
    pub fn solid(area: Area, marks: Option<MarksId>) -> Self {
        Self { runs: [0, 1].map(|axis| Runs::of(area.start[axis]..area.end[axis])), marks, located: false }
    }

    pub fn count(&self) -> u64 {
        self.runs[0].total() * self.runs[1].total()
    }

    fn shifted(self, by: Vector, marks: &mut Marks) -> Self {
        let marks = if self.located { marks.add(self.marks, Mark::Shift(by)) } else { self.marks };
        Self { runs: [0, 1].map(|axis| self.runs[axis].shifted(by[axis])), marks, ..self }
    }
}

#[derive(Default)]
pub(super) struct Pieces {
    pub pieces: Vec<Piece>,
    pub marks: Marks,
    /// The regions that the root uses, in order.
    pub used: Vec<RegionId>,
    steps: usize,
}

impl Pieces {
    pub fn evaluate(layout: &Layout, numbers: &Numbers<'_>, shapes: &Shapes, root: RegionId) -> Placed<Self> {
        let mut uses: Table<RegionId, usize> =
            layout.regions.ids().map(|id| usize::from(id == root)).collect();
        for id in layout.regions.ids().rev() {
            if uses[id] > 0 {
                shapes.shape(id).operands().into_iter().for_each(|operand| uses[operand] += 1);
            }
        }
        let mut this =
            Self { used: layout.regions.ids().filter(|&id| uses[id] > 0).collect(), ..Self::default() };
        let mut values: Table<RegionId, Vec<Piece>> = layout.regions.ids().map(|_| Vec::new()).collect();
        for id in this.used.clone() {
            let node = &layout.regions[id];
            // A region's last use takes its pieces, so that a long run of `all : union(one)` is linear.
            let operands = shapes.shape(id).operands().into_iter().map(|operand| {
                uses[operand] -= 1;
                if uses[operand] == 0 {
                    return Ok(std::mem::take(&mut values[operand]));
                }
                this.spend(values[operand].len()).map(|()| values[operand].clone())
            });
            let operands: Result<Vec<_>, _> = operands.collect();
            values[id] = operands
                .and_then(|operands| this.arrange(id, shapes, operands))
                .and_then(|pieces| this.mark(id, &node.op, shapes, pieces))
                .map_err(|error| vec![error.at(node, "")])?;
            if numbers.locate(&node.op) {
                values[id].iter_mut().for_each(|piece| piece.located = true);
            }
        }
        this.pieces = std::mem::take(&mut values[root]);
        Ok(this)
    }

    /// Counts work against [`MAX_STEPS`].
    pub fn spend(&mut self, steps: usize) -> Result<(), Diagnostic> {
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
        shapes: &Shapes,
        operands: Vec<Vec<Piece>>,
    ) -> Result<Vec<Piece>, Diagnostic> {
        let Some(area) = shapes.area(id) else { return Ok(Vec::new()) };
        let mut all = Vec::new();
        match *shapes.shape(id) {
            Shape::Solid => all.push(Piece::solid(area, None)),
            Shape::Parts(ref parts) => {
                for (mut part, &(_, by)) in operands.into_iter().zip(parts) {
                    if by != [0, 0] {
                        self.spend(part.len())?;
                        part.iter_mut().for_each(|piece| *piece = piece.shifted(by, &mut self.marks));
                    }
                    if part.len() > all.len() {
                        std::mem::swap(&mut all, &mut part);
                    }
                    all.append(&mut part);
                }
            }
            Shape::Repeat { count, step, .. } => {
                for piece in operands.into_iter().flatten() {
                    let regular = [0, 1].map(|axis| piece.runs[axis].repeated(count, step[axis]));
                    if let ([Some(x), Some(y)], true) = (regular, step.contains(&0) && !piece.located) {
                        self.spend(1)?;
                        all.push(Piece { runs: [x, y], ..piece });
                    } else {
                        self.spend(count as usize)?;
                        all.extend(
                            (0..count)
                                .map(|copy| piece.shifted(step.map(|step| step * copy), &mut self.marks)),
                        );
                    }
                }
            }
            Shape::Flip { axis, .. } => {
                all = operands.concat();
                self.spend(all.len())?;
                let (index, mut back) = (axis as usize, [0, 0]);
                back[index] = area.start[index] + area.end[index];
                for piece in &mut all {
                    piece.runs[index] = piece.runs[index].mirrored();
                    piece.marks = self.marks.add(piece.marks, Mark::Flip(axis));
                    *piece = piece.shifted(back, &mut self.marks);
                }
            }
            Shape::Array { region, indices: [ref columns, ref rows] } => {
                let (one, [width, height]) = (operands.concat(), shapes.size(region));
                // Each copy has marks of its own, which costs more than moving a piece.
                let copies = (columns.end - columns.start) * (rows.end - rows.start);
                self.spend((copies as usize).saturating_mul(16 * one.len()))?;
                for (i, j) in rows.clone().flat_map(|j| columns.clone().map(move |i| (i, j))) {
                    all.extend(one.iter().map(|piece| {
                        let marks = self.marks.add(piece.marks, Mark::Copy { op: id, indices: [i, j] });
                        let copy = Piece { marks, located: true, ..*piece }
                            .shifted([i * width, j * height], &mut self.marks);
                        Piece { located: piece.located, ..copy }
                    }));
                }
            }
        }
        Ok(all)
    }

    fn mark(
        &mut self,
        id: RegionId,
        op: &RegionOp,
        shapes: &Shapes,
        mut pieces: Vec<Piece>,
    ) -> Result<Vec<Piece>, Diagnostic> {
        match (op, shapes.area(id)) {
            (RegionOp::Paint { rule, .. }, Some(area)) => {
                self.spend(pieces.len())?;
                Ok(pieces.into_iter().flat_map(|piece| self.paint(id, rule, area, piece)).collect())
            }
            (
                RegionOp::Code { .. }
                | RegionOp::Name { .. }
                | RegionOp::Mp { .. }
                | RegionOp::Terminal { .. },
                _,
            ) => {
                self.spend(pieces.len())?;
                pieces.iter_mut().for_each(|piece| piece.marks = self.marks.add(piece.marks, Mark::Op(id)));
                Ok(pieces)
            }
            _ => Ok(pieces),
        }
    }

    /// Paints `piece`, splitting off the PEs on the edges of `area` that `rule` trims.
    fn paint(&mut self, op: RegionId, rule: &Rule, area: Area, piece: Piece) -> Vec<Piece> {
        let trimmed: Ports =
            rule.trims.iter().flat_map(|trim| trim.input.iter().chain(trim.outputs.iter())).collect();
        let [columns, rows] =
            [(0, Port::Left, Port::Right), (1, Port::Down, Port::Up)].map(|(axis, low, high)| {
                match trimmed.contains(low) || trimmed.contains(high) {
                    true => piece.runs[axis].split(area.start[axis]..area.end[axis]),
                    false => vec![(piece.runs[axis], false, false)],
                }
            });
        let mut parts = Vec::new();
        for (y, down, up) in rows {
            for &(x, left, right) in &columns {
                let on = Port::LINKS.into_iter().zip([left, right, up, down]);
                let edges =
                    on.filter_map(|(port, on)| (on && trimmed.contains(port)).then_some(port)).collect();
                parts.push(Piece {
                    runs: [x, y],
                    marks: self.marks.add(piece.marks, Mark::Paint { op, edges }),
                    ..piece
                });
            }
        }
        parts
    }
}
