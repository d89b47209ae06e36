//! How each operation on plural values expands into instructions. Types are only [`Format`]s here.

use super::checks::Check;
use super::codes::{Conversion, Function, Kind, Operator, Side};
use super::controller::{Cells, Controller};
use super::grid::Owner;
use super::instruction::{Address, Instruction};
use super::value::{Format, Stored};
use tungsten_host::Result;

impl Controller {
    pub fn fill(&self, value: u32) -> Result<Cells> {
        self.produce(|to| Instruction::Fill { to, value })
    }

    pub fn coordinates(&self, per_x: usize, per_y: usize) -> Result<Cells> {
        self.produce(|to| Instruction::Coordinates { to, per_x: per_x as u32, per_y: per_y as u32 })
    }

    pub fn iproc(&self) -> Result<Cells> {
        self.coordinates(1, self.layout.grid.nx)
    }

    /// A copy of a variable, which may be written.
    pub fn duplicate(&self, from: &Cells) -> Result<Cells> {
        self.produce(|to| Instruction::Copy { to, from: from.at(), count: self.layout.lanes() })
    }

    pub fn apply(&self, format: Format, operator: Operator, a: &Cells, b: &Cells) -> Result<Cells> {
        use Operator::*;
        let kind = format.kind();
        if matches!(operator, Divide | Remainder) && kind != Kind::Real {
            self.check(Check::Divisor, &self.apply(format, Equal, b, &self.fill(0)?)?);
        }
        let result = self.produce(|to| Instruction::Apply { kind, operator, to, a: a.at(), b: b.at() })?;
        let may_grow = matches!(operator, Add | Subtract | Multiply | Divide | ShiftLeft);
        Ok(if may_grow { self.trim(format, result) } else { result })
    }

    pub fn negate(&self, format: Format, a: &Cells) -> Result<Cells> {
        match format.kind() {
            Kind::Real => self.apply(u32::FORMAT, Operator::Xor, a, &self.fill((-0f32).to_bits())?),
            _ => self.apply(format, Operator::Subtract, &self.fill(0)?, a),
        }
    }

    pub fn magnitude(&self, format: Format, a: &Cells) -> Result<Cells> {
        match format.kind() {
            Kind::Real => self.apply(u32::FORMAT, Operator::And, a, &self.fill(!(-0f32).to_bits())?),
            _ => self.apply(format, Operator::Max, a, &self.negate(format, a)?),
        }
    }

    pub fn evaluate(&self, format: Format, function: Function, a: &Cells) -> Result<Cells> {
        Ok(self.trim(format, self.produce(|to| Instruction::Evaluate { function, to, from: a.at() })?))
    }

    pub fn select(&self, condition: &Cells, a: &Cells, b: &Cells) -> Result<Cells> {
        self.produce(|to| Instruction::Select { to, condition: condition.at(), a: a.at(), b: b.at() })
    }

    /// Brings a 32-bit result that nobody else holds yet back to the values of a narrower type.
    pub fn trim(&self, format: Format, cells: Cells) -> Cells {
        let to = cells.at();
        self.issue(match format {
            Format::Unsigned { bits: ..32 } => Instruction::Narrow { to, bits: format.ones(), sign: 0 },
            Format::Signed { bits: bits @ ..32 } => {
                Instruction::Narrow { to, bits: !(u32::MAX << bits), sign: 1 << (bits - 1) }
            }
            Format::Half => Instruction::Convert { how: Conversion::ThroughHalf, to, from: to },
            _ => return cells,
        });
        cells
    }

    pub fn convert(&self, source: Format, target: Format, a: &Cells) -> Result<Cells> {
        let converted = |how| self.produce(|to| Instruction::Convert { how, to, from: a.at() });
        let result = match (source.kind(), target.kind()) {
            (Kind::Unsigned, Kind::Real) => converted(Conversion::FromUnsigned)?,
            (Kind::Signed, Kind::Real) => converted(Conversion::FromSigned)?,
            (Kind::Real, Kind::Unsigned) => return self.saturate(target, converted(Conversion::ToUnsigned)?),
            (Kind::Real, Kind::Signed) => return self.saturate(target, converted(Conversion::ToSigned)?),
            _ => self.duplicate(a)?,
        };
        Ok(self.trim(target, result))
    }

    fn saturate(&self, format: Format, wide: Cells) -> Result<Cells> {
        if format == u32::FORMAT || format == i32::FORMAT {
            return Ok(wide);
        }
        let (least, greatest) = format.range();
        let raised = self.apply(format, Operator::Max, &wide, &self.fill(least)?)?;
        self.apply(format, Operator::Min, &raised, &self.fill(greatest)?)
    }

    /// The active processors where `condition` holds.
    pub fn active_where(&self, condition: Cells) -> Result<Cells> {
        if self.is_everyone_active() {
            return Ok(condition);
        }
        self.apply(bool::FORMAT, Operator::And, &self.active(), &condition)
    }

    /// Moves every value `distance` processors east, or south if not `is_horizontal`. Without a `border` to
    /// bring in at the edge, values go round the torus by the shorter way.
    pub fn travel(
        &self,
        is_horizontal: bool,
        distance: i128,
        border: Option<u32>,
        a: Cells,
    ) -> Result<Cells> {
        let grid = self.layout.grid;
        let (length, block, forward, back) = match is_horizontal {
            true => (grid.nx as i128, grid.block.0, Side::East, Side::West),
            false => (grid.ny as i128, grid.block.1, Side::South, Side::North),
        };
        let distance = match border {
            Some(border) if distance.abs() >= length => return self.fill(border),
            Some(_) => distance,
            None => (distance + length / 2).rem_euclid(length) - length / 2,
        };
        let (side, distance) = (if distance > 0 { forward } else { back }, distance.unsigned_abs() as usize);
        (0..distance).step_by(block).try_fold(a, |from, done| {
            let by = block.min(distance - done);
            self.produce(|to| Instruction::Slide { side, border, to, from: from.at(), by })
        })
    }

    /// Combines the values of the processors in `among`, and brings the result to the host.
    pub fn reduce(&self, format: Format, operator: Operator, a: &Cells, among: &Cells) -> Result<u32> {
        let monoid = format.monoid(operator);
        self.issue(Instruction::Reduce { monoid, to: None, from: a.at(), active: among.at() });
        Ok(self.answers()?[0][0])
    }

    /// Combines the values of the processors in `among`, and gives all processors the result.
    pub fn all_reduce(&self, format: Format, operator: Operator, a: &Cells, among: &Cells) -> Result<Cells> {
        let (monoid, from, active) = (format.monoid(operator), a.at(), among.at());
        Ok(self.trim(format, self.produce(|to| Instruction::Reduce { monoid, to: Some(to), from, active })?))
    }

    /// Whether `set` holds any processor.
    pub fn is_inhabited(&self, set: &Cells) -> Result<bool> {
        Ok(self.reduce(bool::FORMAT, Operator::Or, set, &self.everyone)? != 0)
    }

    /// The first `count` values from `variable` on, of one processor.
    pub fn peek(&self, owner: Owner, variable: Address, count: usize) -> Result<Vec<u32>> {
        self.issue(Instruction::Peek { from: (owner, variable), count });
        Ok(self.answers()?.swap_remove(owner.column))
    }

    /// The first `count` values from `variable` on, of one processor after another.
    pub fn unload(&self, variable: Address, count: usize) -> Result<Vec<u32>> {
        let (lanes, height) = (self.layout.lanes(), self.layout.height);
        (0..count)
            .for_each(|index| self.issue(Instruction::Unload { from: Address(variable.0 + index * lanes) }));
        let columns = &self.answers()?;
        let values = |owner: Owner| {
            (0..count)
                .map(move |index| columns[owner.column][(index * height + owner.row) * lanes + owner.lane])
        };
        Ok((0..self.layout.nproc()).flat_map(|iproc| values(self.layout.owner(iproc))).collect())
    }
}
