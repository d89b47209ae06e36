//! Takes a builtin's arguments one by one, checking their types.

use std::rc::Rc;

use tungsten_ir::Span;
use tungsten_ir::layout::{BankId, Binding, ColorId, Name, NumberId, RegionId, Rule};

use super::inline::Inliner;
use super::value::{Operand, Value};
use super::{Checked, Reported};

/// One call of a builtin.
pub(super) struct Arguments<'a, 'b> {
    pub inliner: &'a mut Inliner<'b>,
    pub span: &'a Span,
    pub usage: &'static str,
    pub operands: &'a [Operand],
    pub taken: usize,
}

/// A type that an argument can have.
pub(super) trait Argument: Sized {
    const KIND: &'static str;

    fn from_value(value: &Value) -> Option<Self>;
}

macro_rules! argument_types {
    ($($variant:ident($ty:ty) = $kind:literal,)*) => {$(
        impl Argument for $ty {
            const KIND: &'static str = $kind;

            fn from_value(value: &Value) -> Option<Self> {
                if let Value::$variant(inner) = value { Some(Clone::clone(inner)) } else { None }
            }
        }
    )*};
}

argument_types! {
    Number(NumberId) = "a number",
    Bank(BankId) = "a bank",
    Color(ColorId) = "a color",
    Region(RegionId) = "a region",
    Symbol(Name) = "a symbol",
    Rule(Rc<Rule>) = "a route rule",
    Bindings(Rc<[Binding]>) = "a list of bindings",
}

impl Argument for Value {
    const KIND: &'static str = "a value";

    fn from_value(value: &Value) -> Option<Self> {
        Some(value.clone())
    }
}

impl Arguments<'_, '_> {
    /// The next argument, which must be a `T`.
    pub fn next<T: Argument>(&mut self) -> Checked<T> {
        let Some(operand) = self.operands.get(self.taken) else { return Err(self.wrong_count()) };
        self.taken += 1;
        let value = operand.value.as_ref().map_err(|reported| *reported)?;
        T::from_value(value).ok_or_else(|| {
            self.inliner.mismatch(value, &operand.span, T::KIND, &format!("write `{}`", self.usage))
        })
    }

    /// The next argument, if there is one and it is a `T`.
    pub fn optional<T: Argument>(&mut self) -> Option<T> {
        let found = T::from_value(self.operands.get(self.taken)?.value.as_ref().ok()?)?;
        self.taken += 1;
        Some(found)
    }

    /// The next argument, which must be a `T` if there is one.
    pub fn last<T: Argument>(&mut self) -> Checked<Option<T>> {
        (!self.is_done()).then(|| self.next()).transpose()
    }

    /// All remaining arguments, which must be `T`s.
    pub fn rest<T: Argument>(&mut self) -> Checked<Vec<T>> {
        let each: Vec<Checked<T>> = (self.taken..self.operands.len()).map(|_| self.next()).collect();
        each.into_iter().collect()
    }

    pub fn is_done(&self) -> bool {
        self.taken == self.operands.len()
    }

    pub fn wrong_count(&mut self) -> Reported {
        self.inliner.wrong_count(self.usage, self.operands, self.span)
    }
}
