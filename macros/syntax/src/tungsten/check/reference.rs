//! Arguments that are passed by reference: variables, their parts, and slices of arrays.

use std::collections::BTreeMap;

use tungsten_ir::Span;
use tungsten_ir::affine::holds_addresses;
use tungsten_ir::kernel::*;

use super::sizes::{integer, operation};
use super::{TypeChecker, type_error};
use crate::tungsten::ast;

/// What a caller passes by reference.
pub struct Reference {
    /// Of a slice, its first element.
    pub place: Place,
    /// Of a slice, an array of its length, which need not be a constant expression.
    pub ty: Type,
    pub is_slice: bool,
}

impl Reference {
    pub fn argument(self) -> Argument {
        match &self.ty {
            Type::Array(array)
                if self.is_slice
                    && let Some(len) = &array.len =>
            {
                Argument::Slice(self.place, len.clone())
            }
            _ => Argument::Reference(self.place),
        }
    }
}

impl<'a> TypeChecker<'a> {
    pub(super) fn reference(&mut self, argument: &'a ast::Expr) -> Option<Reference> {
        match &argument.kind {
            ast::ExprKind::AddressOf(_) => self.expr(argument).and(None),
            ast::ExprKind::Slice(array, start, end) => {
                self.deeper(|this| this.slice(array, start.as_deref(), end.as_deref(), &argument.span))
            }
            _ => self.place(argument).map(|(place, ty)| Reference { place, ty, is_slice: false }),
        }
    }

    fn slice(
        &mut self,
        array: &'a ast::Expr,
        start: Option<&'a ast::Expr>,
        end: Option<&'a ast::Expr>,
        span: &Span,
    ) -> Option<Reference> {
        let (mut place, ty) = self.place(array)?;
        let Type::Array(whole) = &ty else { return self.not_an_array(&place, &ty, span) };
        let start = start.map_or(Some(integer(0, span)), |start| self.slice_bound(start))?;
        let end = match end {
            Some(end) => self.slice_bound(end)?,
            None => self.first_length(&place, whole, span),
        };
        let len = difference(&end, &start, span);
        if let Some(len @ ..0) = self.constants.integer(&len) {
            return self.refuse(span, format!("a slice cannot have {len} elements"));
        }
        place.path.push(Step::Index(start));
        place.span = span.clone();
        Some(Reference { place, ty: Type::array(Some(len), whole.element.clone()), is_slice: true })
    }

    fn slice_bound(&mut self, bound: &'a ast::Expr) -> Option<Expr> {
        let bound = self.integer(bound, "a bound of a slice")?;
        let Some(part) = bound.side_effect() else { return Some(bound) };
        let error = type_error(&part.span, "a bound of a slice cannot receive or call a function");
        self.fail(error.help("put the value in a variable first"))
    }
}

/// `end - start` as an `xp`, without the terms that cancel: `(i + 1) * N - i * N` is `N`.
fn difference(end: &Expr, start: &Expr, span: &Span) -> Expr {
    let mut atoms = Vec::new();
    let (end, start) = (Polynomial::of(end, &mut atoms), Polynomial::of(start, &mut atoms));
    let terms = end.plus(-1, start).0.into_iter().map(|(factors, times)| {
        let factors = factors.into_iter().map(|atom| atoms[atom].clone().converted(Scalar::Xp));
        factors.fold(integer(times, span), |product, factor| operation(BinaryOp::Multiply, product, factor))
    });
    terms.reduce(|sum, term| operation(BinaryOp::Add, sum, term)).unwrap_or_else(|| integer(0, span))
}

/// The coefficient of each product of *atoms*, which are the parts of an expression that are not taken
/// apart. An atom is named by its position in a list, in which equal texts are one entry.
struct Polynomial(BTreeMap<Vec<usize>, i64>);

impl Polynomial {
    /// Beyond this many terms, a product stays an atom.
    const MAX_TERMS: usize = 16;

    fn of<'e>(expr: &'e Expr, atoms: &mut Vec<&'e Expr>) -> Self {
        let is_exact = |expr: &Expr| holds_addresses(expr.ty);
        match &expr.kind {
            &ExprKind::Int(value) => return Self([(Vec::new(), value)].into()),
            ExprKind::Convert(inner) if is_exact(expr) && is_exact(inner) => return Self::of(inner, atoms),
            ExprKind::Binary(op @ (BinaryOp::Add | BinaryOp::Subtract | BinaryOp::Multiply), a, b)
                if is_exact(expr) =>
            {
                let (a, b) = (Self::of(a, atoms), Self::of(b, atoms));
                if a.0.len() * b.0.len() <= Self::MAX_TERMS {
                    return match op {
                        BinaryOp::Add => a.plus(1, b),
                        BinaryOp::Subtract => a.plus(-1, b),
                        _ => a.times(&b),
                    };
                }
            }
            _ => {}
        }
        let is_same = |atom: &&Expr| atom.ty == expr.ty && atom.span.text() == expr.span.text();
        let atom = atoms.iter().position(is_same).unwrap_or_else(|| {
            atoms.push(expr);
            atoms.len() - 1
        });
        Self([(vec![atom], 1)].into())
    }

    fn plus(mut self, factor: i64, other: Self) -> Self {
        for (term, times) in other.0 {
            let sum = self.0.entry(term).or_default();
            *sum = sum.wrapping_add(factor.wrapping_mul(times));
        }
        self.0.retain(|_, times| *times != 0);
        self
    }

    fn times(&self, other: &Self) -> Self {
        let pairs = self.0.iter().flat_map(|left| other.0.iter().map(move |right| (left, right)));
        pairs.fold(Self(BTreeMap::new()), |sum, ((left, &a), (right, &b))| {
            let mut term = [&left[..], right].concat();
            term.sort_unstable();
            sum.plus(a, Self([(term, b)].into()))
        })
    }
}
