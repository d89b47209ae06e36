//! Indices and bounds as sums over parameters and loop counters, so that they can be compared.

use std::cell::Cell;
use std::collections::BTreeMap;
use std::hash::{DefaultHasher, Hash, Hasher};

use tungsten_ir::Table;
use tungsten_ir::kernel::{BinaryOp, ConstId, Expr, ExprKind, IndexId, Kernel, ParamId, UnaryOp};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
enum Term {
    One,
    Param(ParamId),
    Index(IndexId),
    /// A value that is equal to itself and is otherwise not understood.
    Opaque(u64),
}

/// A sum of terms, each with a factor that is not 0.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub(crate) struct Linear(BTreeMap<Term, i64>);

impl Linear {
    fn term(term: Term) -> Self {
        Self([(term, 1)].into())
    }

    pub fn literal(value: i64) -> Self {
        Self::default().plus(value, &Self::term(Term::One))
    }

    /// A value of which only `recipe` is known.
    pub fn opaque(recipe: impl Hash) -> Self {
        let mut hasher = DefaultHasher::new();
        recipe.hash(&mut hasher);
        Self::term(Term::Opaque(hasher.finish()))
    }

    /// `self + factor * other`
    pub fn plus(mut self, factor: i64, other: &Linear) -> Self {
        for (&term, times) in &other.0 {
            let sum = self.0.entry(term).or_default();
            *sum = sum.wrapping_add(factor.wrapping_mul(*times));
        }
        self.0.retain(|_, times| *times != 0);
        self
    }

    pub fn as_literal(&self) -> Option<i64> {
        self.variable_part().next().is_none().then(|| self.literal_part())
    }

    fn literal_part(&self) -> i64 {
        self.0.get(&Term::One).copied().unwrap_or(0)
    }

    fn variable_part(&self) -> impl Iterator<Item = (&Term, &i64)> {
        self.0.iter().filter(|(term, _)| **term != Term::One)
    }

    /// Whether it is at least `other` by a literal margin.
    pub fn is_at_least(&self, other: &Linear) -> bool {
        self.literal_part() >= other.literal_part() && self.variable_part().eq(other.variable_part())
    }

    /// The factor of a loop's counter, and the rest.
    pub fn split(&self, index: IndexId) -> (i64, Linear) {
        let mut rest = self.clone();
        (rest.0.remove(&Term::Index(index)).unwrap_or(0), rest)
    }
}

/// Turns one kernel's expressions into sums.
pub(crate) struct Arithmetic {
    consts: Table<ConstId, Linear>,
    /// The values met so far that are known only at run time, of which no two count as equal.
    unknowns: Cell<u64>,
}

impl Arithmetic {
    pub fn new(kernel: &Kernel) -> Self {
        let mut arithmetic = Self { consts: Table::default(), unknowns: Cell::new(0) };
        for constant in kernel.consts.values() {
            let value = arithmetic.linear(&constant.value);
            arithmetic.consts.push(value);
        }
        arithmetic
    }

    pub fn unknown(&self) -> Linear {
        Linear::opaque(self.unknowns.replace(self.unknowns.get() + 1))
    }

    pub fn linear(&self, expr: &Expr) -> Linear {
        match &expr.kind {
            ExprKind::Int(value) => Linear::literal(*value),
            ExprKind::Param(param) => Linear::term(Term::Param(*param)),
            ExprKind::Const(constant) => self.consts[*constant].clone(),
            ExprKind::Index(index) => Linear::term(Term::Index(*index)),
            ExprKind::Convert(inner) if !expr.ty.is_float() && !inner.ty.is_float() => self.linear(inner),
            ExprKind::Unary(UnaryOp::Negate, inner) => Linear::default().plus(-1, &self.linear(inner)),
            ExprKind::Binary(op, a, b) => {
                let (a, b) = (self.linear(a), self.linear(b));
                match (op, a.as_literal(), b.as_literal()) {
                    (BinaryOp::Add, ..) => a.plus(1, &b),
                    (BinaryOp::Subtract, ..) => a.plus(-1, &b),
                    (BinaryOp::Multiply, Some(factor), _) => Linear::default().plus(factor, &b),
                    (BinaryOp::Multiply, _, Some(factor)) => Linear::default().plus(factor, &a),
                    _ => Linear::opaque((op, a, b)),
                }
            }
            _ => self.unknown(),
        }
    }
}
