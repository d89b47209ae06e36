//! Reductions, scans and broadcasts, and the operators that they combine with.

use super::codes::Operator;
use super::instruction::Instruction;
use super::value::{Format, Stored};
use super::{Bits, Machine, Number, Operand, Plural, Proc, Value};
use tungsten_host::Result;

/// An associative operator on `T`: [`Sum`], [`Product`], [`Min`], [`Max`], [`And`], [`Or`] or [`Xor`].
///
/// Where there is nothing to combine the result is the operator's identity. Floats are combined as `f32`,
/// in an order that depends on the grid and is the same on every run.
pub trait Combiner<T>: Named {}

/// It cannot be named outside the crate, which seals [`Combiner`].
pub trait Named: Copy {
    const OPERATOR: Operator;
}

macro_rules! combiners {
    ($($(#[$doc:meta])* $name:ident: $class:ident, $operator:ident;)*) => {$(
        $(#[$doc])*
        #[derive(Clone, Copy, Debug)]
        pub struct $name;

        impl Named for $name {
            const OPERATOR: Operator = Operator::$operator;
        }

        impl<T: $class> Combiner<T> for $name {}
    )*};
}

combiners! {
    /// `+`, whose identity is 0.
    Sum: Number, Add;
    /// `*`, whose identity is 1.
    Product: Number, Multiply;
    /// The lesser, whose identity is the type's greatest value.
    Min: Value, Min;
    /// The greater, whose identity is the type's least value.
    Max: Value, Max;
    /// `&`, whose identity has every bit set.
    And: Bits, And;
    /// `|`, whose identity is 0.
    Or: Bits, Or;
    /// `^`, whose identity is 0.
    Xor: Bits, Xor;
}

impl<T: Value> Plural<T> {
    /// Combines the values of the active processors, for the host.
    #[track_caller]
    pub fn reduce<C: Combiner<T>>(&self, combiner: C) -> Result<T> {
        // The fabric has to round an `f16`, and that takes a variable.
        if T::FORMAT == Format::Half {
            return self.all_reduce(combiner).proc(0);
        }
        let machine = &self.machine().0;
        machine.reduce(T::FORMAT, C::OPERATOR, &self.cells()?, &machine.active()).map(T::from_cell)
    }

    /// Combines the values of the active processors, and gives every processor the result.
    #[track_caller]
    pub fn all_reduce<C: Combiner<T>>(&self, _: C) -> Self {
        self.derive(|machine, own| machine.all_reduce(T::FORMAT, C::OPERATOR, &own, &machine.active()))
    }

    /// Gives every processor the value of one, active or not, without passing through the host.
    #[track_caller]
    pub fn broadcast_from(&self, processor: impl Into<Proc>) -> Self {
        self.derive(|machine, own| {
            let (owner, sender) = (machine.locate(processor.into())?, machine.fill(0)?);
            machine.issue(Instruction::Poke { to: (owner, sender.at()), value: 1 });
            machine.all_reduce(u32::FORMAT, Operator::Or, &own, &sender)
        })
    }

    /// On each processor, the combined values of the active processors up to and including it, in the order
    /// of `iproc`.
    #[track_caller]
    pub fn scan<C: Combiner<T>>(&self, combiner: C) -> Self {
        self.scan_segments(combiner, false)
    }

    /// As [`scan`](Self::scan), without the processor's own value.
    #[track_caller]
    pub fn exclusive_scan<C: Combiner<T>>(&self, combiner: C) -> Self {
        self.exclusive_scan_segments(combiner, false)
    }

    /// As [`scan`](Self::scan), but it starts afresh on every processor, active or not, where `starts` holds.
    #[track_caller]
    pub fn scan_segments<C: Combiner<T>>(&self, _: C, starts: impl Operand<bool>) -> Self {
        self.prefix(C::OPERATOR, starts, true)
    }

    /// As [`scan_segments`](Self::scan_segments), without the processor's own value.
    #[track_caller]
    pub fn exclusive_scan_segments<C: Combiner<T>>(&self, _: C, starts: impl Operand<bool>) -> Self {
        self.prefix(C::OPERATOR, starts, false)
    }

    #[track_caller]
    fn prefix(&self, operator: Operator, starts: impl Operand<bool>, is_inclusive: bool) -> Self {
        let starts = self.machine().cells(starts);
        self.derive(|machine, own| {
            let (monoid, starts) = (T::FORMAT.monoid(operator), starts?);
            let (from, starts, active) = (own.at(), starts.at(), machine.active().at());
            let scan = |to| Instruction::Scan { monoid, to, from, starts, active, is_inclusive };
            Ok(machine.trim(T::FORMAT, machine.produce(scan)?))
        })
    }
}

impl<T: Number> Plural<T> {
    /// The sum over the active processors.
    #[track_caller]
    pub fn sum(&self) -> Result<T> {
        self.reduce(Sum)
    }
}

impl Plural<bool> {
    /// Whether it holds on any active processor.
    pub fn any(&self) -> Result<bool> {
        self.reduce(Or)
    }

    /// Whether it holds on all active processors.
    pub fn all(&self) -> Result<bool> {
        self.reduce(And)
    }

    /// On how many active processors it holds.
    pub fn count(&self) -> Result<usize> {
        let machine = &self.machine().0;
        Ok(machine.reduce(u32::FORMAT, Operator::Add, &self.cells()?, &machine.active())? as usize)
    }

    /// The number of the first active processor where it holds.
    #[track_caller]
    pub fn first(&self) -> Result<Option<usize>> {
        let machine = self.machine().controller();
        let among = machine.active_where(self.cells()?)?;
        let least = machine.reduce(u32::FORMAT, Operator::Min, &machine.iproc()?, &among)? as usize;
        Ok((least < machine.layout.nproc()).then_some(least))
    }
}

impl Machine {
    /// Counts the active processors from 0: on each, the number of active ones before it.
    #[track_caller]
    pub fn enumerate(&self) -> Plural<i32> {
        self.splat(1).exclusive_scan(Sum)
    }
}
