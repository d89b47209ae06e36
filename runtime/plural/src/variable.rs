//! Plural variables: storing to them, and reaching them from the host.

use std::any::type_name;
use std::cell::RefCell;
use std::fmt;
use std::marker::PhantomData;
use std::rc::Rc;

use super::controller::{Cells, Controller};
use super::instruction::{Address, Instruction};
use super::{Machine, Proc, Value};
use tungsten_host::Result;

/// One value of type `T` on every processor of a [`Machine`].
///
/// Operators take a `Plural`, a reference to one, or a scalar on either side. They cannot return a
/// `Result`, so one that fails gives a variable that holds the error, as does anything computed from that.
/// The error comes out when the host asks for a value.
///
/// Stores take `&self`, as a [`Cell`](std::cell::Cell)'s do, so that a loop's condition and its body can
/// share a variable. A clone is a variable of its own, and takes no memory until either is changed.
#[derive(Clone)]
#[must_use]
pub struct Plural<T> {
    machine: Machine,
    cells: RefCell<Result<Cells>>,
    value: PhantomData<T>,
}

/// What can stand where a plural `T` is wanted: a [`Plural`], a reference to one, or a scalar, which is
/// broadcast.
pub trait Operand<T> {
    /// The value as a variable of `machine`.
    #[track_caller]
    fn into_plural(self, machine: &Machine) -> Plural<T>;
}

impl<T: Value> Operand<T> for T {
    fn into_plural(self, machine: &Machine) -> Plural<T> {
        machine.splat(self)
    }
}

impl<T: Value> Operand<T> for Plural<T> {
    fn into_plural(self, machine: &Machine) -> Plural<T> {
        (&self).into_plural(machine)
    }
}

impl<T: Value> Operand<T> for &Plural<T> {
    fn into_plural(self, machine: &Machine) -> Plural<T> {
        machine.compute(|controller| controller.expect_own(&self.machine).and(self.cells()))
    }
}

impl Machine {
    #[track_caller]
    pub(super) fn cells<T: Value>(&self, operand: impl Operand<T>) -> Result<Cells> {
        operand.into_plural(self).cells.into_inner()
    }
}

impl<T: Value> Plural<T> {
    pub(super) fn new(machine: &Machine, cells: Result<Cells>) -> Self {
        Self { machine: machine.clone(), cells: cells.into(), value: PhantomData }
    }

    pub(super) fn cells(&self) -> Result<Cells> {
        self.cells.borrow().clone()
    }

    /// A variable computed from this one.
    #[track_caller]
    pub(super) fn derive<U: Value>(
        &self,
        work: impl FnOnce(&Controller, Cells) -> Result<Cells>,
    ) -> Plural<U> {
        self.machine.compute(|machine| work(machine, self.cells()?))
    }

    /// Replaces this variable by one computed from it.
    #[track_caller]
    pub(super) fn update(&self, work: impl FnOnce(&Controller, Cells) -> Result<Cells>) {
        *self.cells.borrow_mut() = self.derive::<T>(work).cells.into_inner();
    }

    /// The machine that holds it.
    pub fn machine(&self) -> &Machine {
        &self.machine
    }

    /// Stores `value` on the active processors. The others keep theirs.
    #[track_caller]
    pub fn assign(&self, value: impl Operand<T>) {
        let value = self.machine.cells(value);
        if self.machine.0.is_everyone_active() {
            *self.cells.borrow_mut() = value;
        } else {
            self.update(|machine, old| machine.select(&machine.active(), &value?, &old));
        }
    }

    /// Reads one processor's value, active or not.
    #[track_caller]
    pub fn proc(&self, processor: impl Into<Proc>) -> Result<T> {
        let machine = self.machine.controller();
        Ok(T::from_cell(machine.peek(machine.locate(processor.into())?, self.cells()?.at(), 1)?[0]))
    }

    /// Writes one processor's value, active or not.
    #[track_caller]
    pub fn set_proc(&self, processor: impl Into<Proc>, value: T) -> Result<()> {
        let machine = self.machine.controller();
        let to = (machine.locate(processor.into())?, self.unshared(machine)?);
        machine.issue(Instruction::Poke { to, value: value.to_cell() });
        Ok(())
    }

    /// Sends the value of processor `from` to processor `to`, where it is stored in `target`. Only the PEs
    /// on its path take part, so messages with separate paths travel at once.
    #[track_caller]
    pub fn send(&self, from: impl Into<Proc>, to: impl Into<Proc>, target: &Self) -> Result<()> {
        let machine = self.machine.controller();
        machine.expect_own(&target.machine)?;
        let (from, to) = (machine.locate(from.into())?, machine.locate(to.into())?);
        let (source, target) = (self.cells()?.at(), target.unshared(machine)?);
        machine.issue(Instruction::Message { from: (from, source), to: (to, target), count: 1 });
        Ok(())
    }

    /// Every processor's value, active or not, in the order of `iproc`.
    pub fn to_vec(&self) -> Result<Vec<T>> {
        Ok(self.machine.0.unload(self.cells()?.at(), 1)?.into_iter().map(T::from_cell).collect())
    }

    /// Where this variable can be written without changing a clone or an active set.
    fn unshared(&self, machine: &Controller) -> Result<Address> {
        let mut cells = self.cells.borrow_mut();
        let cells = cells.as_mut().map_err(|error| error.clone())?;
        if Rc::strong_count(cells) > 1 {
            *cells = machine.duplicate(cells)?;
        }
        Ok(cells.at())
    }
}

/// It shows no values, since reading them would cost cycles.
impl<T> fmt::Debug for Plural<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Plural<{}> on {:?}", type_name::<T>(), self.machine)?;
        self.cells.borrow().as_ref().err().map_or(Ok(()), |error| write!(f, ": {error}"))
    }
}
