//! Subscripts and bounds as sums of multiples of loop counters.
//!
//! Addresses and counters have 16 bits. Arithmetic in that width or a greater one agrees with exact
//! arithmetic modulo 2¹⁶, so it may be rearranged. Arithmetic in a narrower type wraps sooner, and nothing
//! here looks inside it.

use std::cell::Cell;
use std::collections::BTreeMap;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::mem;

use crate::eval::Constants;
use crate::kernel::{BinaryOp, ConstId, Expr, ExprKind, IndexId, Kernel, ParamId, Scalar, UnaryOp};
use crate::layout::Number;
use crate::visit::Node;
use crate::{Table, arithmetic};

/// Whether `expr` uses any of `counters`.
pub fn mentions(expr: &Expr, counters: &[IndexId]) -> bool {
    Node::Expr(expr).find(|kind| matches!(kind, ExprKind::Index(id) if counters.contains(id))).is_some()
}

/// The part of `expr`, if any, that keeps it from being a sum of multiples of `counters` and of a term
/// without them. The factors may be run-time values.
pub fn irregular_part<'e>(expr: &'e Expr, counters: &[IndexId]) -> Option<&'e Expr> {
    let check = |part| irregular_part(part, counters);
    match &expr.kind {
        _ if !mentions(expr, counters) => None,
        _ if !holds_addresses(expr.ty) => Some(expr),
        ExprKind::Index(_) => None,
        ExprKind::Convert(a) | ExprKind::Unary(UnaryOp::Negate, a) => check(a),
        ExprKind::Binary(BinaryOp::Add | BinaryOp::Subtract, a, b) => check(a).or_else(|| check(b)),
        ExprKind::Binary(BinaryOp::Multiply | BinaryOp::ShiftLeft, a, b) if !mentions(b, counters) => {
            check(a)
        }
        ExprKind::Binary(BinaryOp::Multiply, a, b) if !mentions(a, counters) => check(b),
        _ => Some(expr),
    }
}

/// Whether `expr` has no [`irregular_part`], and all that moves with `counters` has exactly 16 bits, as
/// the core's address generators do.
pub fn is_affine(expr: &Expr, counters: &[IndexId]) -> bool {
    let is_wide = |node| matches!(node, Node::Expr(part) if part.ty.bits() > 16 && mentions(part, counters));
    irregular_part(expr, counters).is_none() && !Node::Expr(expr).descendants().any(is_wide)
}

/// Whether arithmetic in `ty` agrees with exact arithmetic modulo 2¹⁶.
pub fn holds_addresses(ty: Scalar) -> bool {
    !ty.is_float() && ty.bits() >= 16
}

/// The least and greatest values of an integer expression, if they are known and nothing in it wraps.
/// `leaf` gives those of loop counters and variables.
pub fn interval(
    expr: &Expr,
    constants: &Constants,
    leaf: &impl Fn(&ExprKind) -> Option<(i64, i64)>,
) -> Option<(i64, i64)> {
    let of = |part| interval(part, constants, leaf);
    let (least, most) = match (constants.get(expr), &expr.kind) {
        (Some(Number::Int(value)), _) => (value, value),
        _ if expr.ty.is_float() => return None,
        (_, ExprKind::Convert(a)) => of(a)?,
        (_, ExprKind::Unary(UnaryOp::Negate, a)) => of(a).map(|(least, most)| (-most, -least))?,
        (_, ExprKind::Binary(op, a, b)) => {
            let ((a, b), (c, d)) = (of(a)?, of(b)?);
            match op {
                BinaryOp::Add => (a + c, b + d),
                BinaryOp::Subtract => (a - d, b - c),
                BinaryOp::Multiply => {
                    let corners = [a * c, a * d, b * c, b * d];
                    (corners.into_iter().min()?, corners.into_iter().max()?)
                }
                _ => return None,
            }
        }
        (_, other) => leaf(other)?,
    };
    let floor = if expr.ty == Scalar::Xp { i16::MIN.into() } else { 0 };
    let ceiling = arithmetic::wrap(expr.ty, i16::MAX as u64) as i64;
    (floor <= least && most <= ceiling).then_some((least, most))
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
enum Term {
    One,
    Param(ParamId),
    Index(IndexId),
    /// A value that is equal to itself and is otherwise not understood.
    Opaque(u64),
}

/// A sum of multiples of parameters, loop counters and opaque values. No factor is 0.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Affine(BTreeMap<Term, i64>);

impl Affine {
    fn term(term: Term) -> Self {
        Self([(term, 1)].into())
    }

    /// A number.
    pub fn literal(value: i64) -> Self {
        Self::default().plus(value, &Self::term(Term::One))
    }

    /// A value that is equal only to those with the same `recipe`.
    pub fn opaque(recipe: impl Hash) -> Self {
        let mut hasher = DefaultHasher::new();
        recipe.hash(&mut hasher);
        Self::term(Term::Opaque(hasher.finish()))
    }

    /// `self + factor * other`
    #[must_use]
    pub fn plus(mut self, factor: i64, other: &Affine) -> Self {
        for (&term, times) in &other.0 {
            let sum = self.0.entry(term).or_default();
            *sum = sum.wrapping_add(factor.wrapping_mul(*times));
        }
        self.0.retain(|_, times| *times != 0);
        self
    }

    /// Its value, if it is only a number.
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
    pub fn is_at_least(&self, other: &Affine) -> bool {
        self.literal_part() >= other.literal_part() && self.variable_part().eq(other.variable_part())
    }

    /// The factor of a loop's counter, and the rest. An opaque term in the rest may still depend on the
    /// counter; [`irregular_part`] tells.
    pub fn split(&self, index: IndexId) -> (i64, Affine) {
        let mut rest = self.clone();
        (rest.0.remove(&Term::Index(index)).unwrap_or(0), rest)
    }

    /// The same value modulo 2¹⁶, with every factor in the range of an `xp`.
    fn reduced(mut self) -> Self {
        self.0.values_mut().for_each(|factor| *factor = (*factor as i16).into());
        self.0.retain(|_, factor| *factor != 0);
        self
    }
}

/// Turns one kernel's expressions into [`Affine`] forms that equal them modulo 2¹⁶.
#[derive(Debug)]
pub struct AffineForms {
    constants: Constants,
    consts: Table<ConstId, Affine>,
    /// How many run-time values have been met. No two of them count as equal.
    unknowns: Cell<u64>,
}

impl AffineForms {
    /// Parameters that `constants` knows become numbers, and the others stay symbolic.
    pub fn new(kernel: &Kernel, constants: Constants) -> Self {
        let mut forms = Self { constants, consts: Table::default(), unknowns: Cell::new(0) };
        for (id, constant) in kernel.consts.iter() {
            // A constant is truncated to its type, so its expression describes it only if that type has at
            // least 16 bits.
            let is_exact = holds_addresses(constant.value.ty);
            let form = if is_exact { forms.of(&constant.value) } else { Affine::opaque(("const", id)) };
            forms.consts.push(form);
        }
        forms
    }

    /// A value that is equal to no other.
    pub fn unknown(&self) -> Affine {
        Affine::opaque(self.unknowns.replace(self.unknowns.get() + 1))
    }

    /// The form of an integer expression.
    pub fn of(&self, expr: &Expr) -> Affine {
        let scaled = |factor, form: &Affine| Affine::default().plus(factor, form);
        let form = match (self.constants.get(expr), &expr.kind) {
            (Some(Number::Int(value)), _) => Affine::literal(value),
            _ if expr.ty.is_float() => self.opaque(expr),
            (_, ExprKind::Param(param)) => Affine::term(Term::Param(*param)),
            (_, ExprKind::Const(constant)) => self.consts[*constant].clone(),
            _ if !holds_addresses(expr.ty) => self.opaque(expr),
            (_, ExprKind::Index(index)) => Affine::term(Term::Index(*index)),
            (_, ExprKind::Convert(a)) if !a.ty.is_float() => self.of(a),
            (_, ExprKind::Unary(UnaryOp::Negate, a)) => scaled(-1, &self.of(a)),
            (_, ExprKind::Binary(BinaryOp::Add, a, b)) => self.of(a).plus(1, &self.of(b)),
            (_, ExprKind::Binary(BinaryOp::Subtract, a, b)) => self.of(a).plus(-1, &self.of(b)),
            (_, ExprKind::Binary(BinaryOp::Multiply, a, b)) => {
                let (a, b) = (self.of(a), self.of(b));
                match (a.as_literal(), b.as_literal()) {
                    (Some(factor), _) => scaled(factor, &b),
                    (_, Some(factor)) => scaled(factor, &a),
                    (None, None) => Affine::opaque((BinaryOp::Multiply, a, b)),
                }
            }
            (_, ExprKind::Binary(BinaryOp::ShiftLeft, a, b))
                if let Some(Number::Int(count @ 0..16)) = self.constants.get(b) =>
            {
                scaled(1 << count, &self.of(a))
            }
            _ => self.opaque(expr),
        };
        form.reduced()
    }

    /// A term that is equal for expressions of the same structure and types, unless they read anything.
    fn opaque(&self, expr: &Expr) -> Affine {
        if Node::Expr(expr).all_effects().next().is_some() {
            return self.unknown();
        }
        let mut hasher = DefaultHasher::new();
        for node in Node::Expr(expr).descendants() {
            let Node::Expr(Expr { kind, ty, .. }) = node else { continue };
            (mem::discriminant(kind), ty).hash(&mut hasher);
            match kind {
                ExprKind::Int(value) => value.hash(&mut hasher),
                ExprKind::Float(value) => value.to_bits().hash(&mut hasher),
                ExprKind::Param(id) => id.hash(&mut hasher),
                ExprKind::Const(id) => id.hash(&mut hasher),
                ExprKind::Index(id) => id.hash(&mut hasher),
                ExprKind::Unary(op, _) => op.hash(&mut hasher),
                ExprKind::Binary(op, ..) => op.hash(&mut hasher),
                ExprKind::Select(..) | ExprKind::Convert(_) | ExprKind::Bitcast(_) | ExprKind::Halves(..) => {
                }
                ExprKind::Load(_)
                | ExprKind::Receive(_)
                | ExprKind::Call(_)
                | ExprKind::Base(_)
                | ExprKind::Descriptor(_) => unreachable!("these have effects"),
            }
        }
        Affine::term(Term::Opaque(hasher.finish()))
    }
}
