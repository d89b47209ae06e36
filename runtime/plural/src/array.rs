//! Arrays that every processor indexes on its own.

use std::any::type_name;
use std::fmt;
use std::marker::PhantomData;

use tungsten_ir::{Code, Diagnostic};

use super::checks::Check;
use super::controller::Cells;
use super::instruction::{Address, Instruction};
use super::{Machine, Operand, Plural, Proc, Value};
use tungsten_host::Result;

/// An array of `T` on every processor. A plural index into it is MPL's plural pointer to plural data.
pub struct PluralArray<T> {
    machine: Machine,
    cells: Cells,
    length: usize,
    value: PhantomData<T>,
}

impl Machine {
    /// An array of `length` zeros on every processor.
    #[track_caller]
    pub fn array<T: Value>(&self, length: usize) -> Result<PluralArray<T>> {
        let machine = self.controller();
        let cells = machine.allocate(length)?;
        machine.issue(Instruction::Clear { to: cells.at(), count: length * machine.layout.lanes() });
        Ok(PluralArray { machine: self.clone(), cells, length, value: PhantomData })
    }

    /// Deals out one row to each processor, in the order of `iproc`. The array is as long as the longest,
    /// and the others end in zeros.
    #[track_caller]
    pub fn load_array<T: Value>(&self, rows: &[impl AsRef<[T]>]) -> Result<PluralArray<T>> {
        let machine = self.controller();
        machine.expect_one_each(rows.len(), "rows")?;
        let length = rows.iter().map(|row| row.as_ref().len()).max().unwrap_or(0);
        let cells = machine.allocate(length)?;
        let array = PluralArray { machine: self.clone(), cells, length, value: PhantomData };
        for index in 0..length {
            machine.load(array.element(index), |iproc| {
                rows[iproc].as_ref().get(index).map_or(0, |value| value.to_cell())
            });
        }
        Ok(array)
    }
}

impl<T: Value> PluralArray<T> {
    /// The number of elements on each processor.
    pub fn len(&self) -> usize {
        self.length
    }

    /// Whether it has no elements.
    pub fn is_empty(&self) -> bool {
        self.length == 0
    }

    fn element(&self, index: usize) -> Address {
        Address(self.cells.at().0 + index * self.machine.0.layout.lanes())
    }

    /// Each processor's element `index`. Only an active processor's index must be in range.
    #[track_caller]
    pub fn get(&self, index: impl Operand<i32>) -> Plural<T> {
        let index = self.machine.cells(index);
        self.machine.compute(|machine| {
            let (array, length, index) = (self.cells.at(), self.length, index?);
            machine.check(Check::Element(length), &index);
            machine.produce(|to| Instruction::ReadElement { to, array, length, index: index.at() })
        })
    }

    /// Each active processor stores `value` in its element `index`.
    #[track_caller]
    pub fn set(&self, index: impl Operand<i32>, value: impl Operand<T>) -> Result<()> {
        let (index, value) = (self.machine.cells(index)?, self.machine.cells(value)?);
        let machine = self.machine.controller();
        machine.check(Check::Element(self.length), &index);
        machine.issue(Instruction::WriteElement {
            array: self.cells.at(),
            length: self.length,
            index: index.at(),
            from: value.at(),
            active: machine.active().at(),
        });
        Ok(())
    }

    /// Reads one processor's array, active or not.
    #[track_caller]
    pub fn proc(&self, processor: impl Into<Proc>) -> Result<Vec<T>> {
        let machine = self.machine.controller();
        let cells = machine.peek(machine.locate(processor.into())?, self.cells.at(), self.length)?;
        Ok(cells.into_iter().map(T::from_cell).collect())
    }

    /// Sends the whole array of processor `from` to processor `to`, where it fills the start of `target`.
    /// See [`Plural::send`].
    #[track_caller]
    pub fn send(&self, from: impl Into<Proc>, to: impl Into<Proc>, target: &Self) -> Result<()> {
        let machine = self.machine.controller();
        machine.expect_own(&target.machine)?;
        if self.length > target.length {
            let message =
                format!("a message of {} values does not fit an array of {}", self.length, target.length);
            return Err(machine.refuse(Diagnostic::error(Code::OutOfBounds, message)));
        }
        let from = (machine.locate(from.into())?, self.cells.at());
        let to = (machine.locate(to.into())?, target.cells.at());
        machine.issue(Instruction::Message { from, to, count: self.length });
        Ok(())
    }

    /// Every processor's array, active or not, in the order of `iproc`.
    pub fn to_vec(&self) -> Result<Vec<Vec<T>>> {
        let mut values = self.machine.0.unload(self.cells.at(), self.length)?.into_iter().map(T::from_cell);
        Ok((0..self.machine.nproc()).map(|_| values.by_ref().take(self.length).collect()).collect())
    }
}

impl<T> fmt::Debug for PluralArray<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "PluralArray<{}> of {} on {:?}", type_name::<T>(), self.length, self.machine)
    }
}
