//! `target = ∑ term`, which is computed in the wider of its two sides' types.

use tungsten_ir::kernel::*;

use super::expr::{Context, Operand};
use super::stmt::after;
use super::{TypeChecker, unsupported};
use crate::tungsten::ast::{self, ExprKind as Ast, Number};

impl<'a> TypeChecker<'a> {
    /// The loops around the statement fill in its ranges, through [`sum_parts`].
    pub(super) fn sum(&mut self, assignment: &'a ast::Assignment, term: &'a ast::Expr) -> Option<StmtKind> {
        let (target, op) = (&assignment.target, assignment.op);
        if matches!(target.kind, Ast::Transfer(_) | Ast::Cast(..)) {
            return self.fail(
                unsupported(&target.span, "sending a sum").help("sum into a variable, then send that"),
            );
        }
        if let Some(op) = op.filter(|op| !matches!(op, BinaryOp::Add | BinaryOp::Subtract)) {
            return self.fail(unsupported(&target.span, &format!("`{}=` with a sum", op.symbol())));
        }
        let (place, ty) = self.place(target)?;
        let Type::Scalar(ty) = ty else { return self.not_scalar(&place, &ty) };
        let term = match self.value(term, Context::Wants(ty))? {
            Operand::Literal(number, span) if ty.is_float() || !number.is_float() => {
                self.literal(number, ty, &span)?
            }
            term => term.into_expr(),
        };
        // Integers wrap alike whether each term is cut to the target's type or only the total.
        if term.ty.is_float() && ty.common(term.ty) != ty {
            return self.narrowed_sum(place, ty, op, term);
        }
        let term = widen(term, ty);
        match op {
            None => Some(self.accumulated(place, term)),
            Some(op) => self.update_by(place, ty, op, term.into()),
        }
    }

    fn accumulated(&self, target: Place, term: Expr) -> StmtKind {
        let (continues, stores) = (self.frame.accumulator.continues, !self.frame.accumulator.keeps);
        StmtKind::Sum(Box::new(Sum { ranges: Vec::new(), target, term, continues, stores }))
    }

    /// Sums floats in a temporary of their own type, so that only the total is rounded to the target's `ty`.
    fn narrowed_sum(
        &mut self,
        target: Place,
        ty: Scalar,
        op: Option<BinaryOp>,
        term: Expr,
    ) -> Option<StmtKind> {
        let (wide, span) = (term.ty, term.span.clone());
        if self.frame.accumulator.continues || self.frame.accumulator.keeps {
            let error =
                unsupported(&span, &format!("keeping a sum of `{wide}` terms in an `{ty}` accumulator"));
            return self.fail(error.help(format!("sum into an `{wide}`, and convert the total")));
        }
        let (zero, mut before) = (Init::Value(Number::Int(0).uncut(wide, &span)), Block::new());
        let total = self.temporary(Type::Scalar(wide), zero, &span, &mut before);
        before.push(Stmt { kind: self.accumulated(total.clone(), term), span: span.clone() });
        let total = Expr { kind: ExprKind::Load(total), ty: wide, span: span.clone() };
        let store = match op {
            None => StmtKind::Assign(target, total.converted(ty)),
            Some(op) => StmtKind::Update(target, op, total),
        };
        Some(after(before, store, &span))
    }
}

/// The ranges and the final target of a statement that [`TypeChecker::sum`] made.
pub fn sum_parts(kind: &mut StmtKind) -> Option<(&mut Vec<Range>, &Place)> {
    match kind {
        StmtKind::Sum(sum) => Some((&mut sum.ranges, &sum.target)),
        StmtKind::Block(block) => match block.as_mut_slice() {
            [
                _,
                Stmt { kind: StmtKind::Sum(sum), .. },
                Stmt { kind: StmtKind::Assign(target, _) | StmtKind::Update(target, ..), .. },
            ] => Some((&mut sum.ranges, target)),
            _ => None,
        },
        _ => None,
    }
}

/// `expr` as a `ty`. If that is wider, its outermost additions, subtractions and products are done in `ty`,
/// so that they neither overflow nor round in the narrower type.
pub fn widen(expr: Expr, ty: Scalar) -> Expr {
    use BinaryOp::{Add, Multiply, Subtract};
    if ty.bits() <= expr.ty.bits() {
        return expr.converted(ty);
    }
    let wider = |part: Box<Expr>| Box::new(widen(*part, ty));
    let kind = match expr.kind {
        ExprKind::Binary(op @ (Add | Subtract | Multiply), a, b) => ExprKind::Binary(op, wider(a), wider(b)),
        ExprKind::Unary(UnaryOp::Negate, a) => ExprKind::Unary(UnaryOp::Negate, wider(a)),
        _ => return expr.converted(ty),
    };
    Expr { kind, ty, span: expr.span }
}
