//! Assignments, to whatever can stand on their left.

use tungsten_ir::kernel::*;

use super::expr::{Context, Operand};
use super::literal::takes_bits;
use super::place::Located;
use super::scope::Symbol;
use super::stmt::after;
use super::sums::widen;
use super::{TypeChecker, type_error, unsupported};
use crate::tungsten::ast::{self, Assignment, ExprKind as Ast};

impl<'a> TypeChecker<'a> {
    pub(super) fn assignment(&mut self, assignment: &'a Assignment) -> Option<StmtKind> {
        let Assignment { target, op, value } = assignment;
        let summing = std::mem::take(&mut self.frame.summing);
        if let (true, Ast::Sum(term)) = (summing, &value.kind) {
            return self.sum(assignment, term);
        }
        let special = match &target.kind {
            Ast::Transfer(name) => self.send(name, None, value),
            Ast::Cast(ty, inner) if let Ast::Transfer(name) = &inner.kind => {
                let ty = self.scalar_type(ty)?;
                self.send(name, Some(ty), value)
            }
            Ast::Member(walk, member)
                if member.text == "len"
                    && let Some(Endpoint::Walk(walk)) = self.endpoint_named(walk) =>
            {
                self.expr_as(value, Scalar::Xp).map(|len| StmtKind::SetLength(walk, len))
            }
            _ if let Some(Endpoint::Stream(stream)) = self.endpoint_named(target) => {
                self.bind_stream(stream, value)
            }
            _ => return self.store(assignment),
        }?;
        if op.is_some() {
            let error =
                type_error(&target.span, format!("`{}` can be written, but not updated", target.span.text()));
            return self.fail(error.help("write `<-` or `=`"));
        }
        Some(special)
    }

    fn endpoint_named(&mut self, expr: &'a ast::Expr) -> Option<Endpoint> {
        if let Symbol::Endpoint(endpoint) = self.symbol(expr.name()?)? { Some(endpoint) } else { None }
    }

    fn bind_stream(&mut self, stream: StreamId, value: &'a ast::Expr) -> Option<StmtKind> {
        match self.value(value, Context::Wants(Scalar::U64))? {
            Operand::Typed(descriptor) if descriptor.ty == Scalar::U64 => {
                Some(StmtKind::Bind(stream, *descriptor))
            }
            _ => self
                .refuse(&value.span, "a stream is bound to a socket, an iterator, or a `u64` that holds one"),
        }
    }

    fn store(&mut self, assignment @ Assignment { target, op, value }: &'a Assignment) -> Option<StmtKind> {
        let Some(located) = self.locate(target) else {
            // The right side may have mistakes of its own, unless it is a whole aggregate.
            if matches!(value.kind, Ast::Binary(..)) {
                self.value(value, Context::Suggests(Scalar::U32));
            }
            return None;
        };
        let (place, ty) = match located {
            Located::Base(array) => return self.set_base(array, assignment),
            Located::Place(place, ty) => (place, ty),
        };
        match (&ty, *op) {
            (&Type::Scalar(ty), None) => Some(StmtKind::Assign(place, self.expr_as(value, ty)?)),
            (&Type::Scalar(ty), Some(op)) => self.update(place, ty, op, value),
            (_, None) if matches!(value.kind, Ast::List(_)) => self.assign_list(place, ty, value),
            (_, None) => Some(StmtKind::Copy(place, self.aggregate_source(value, &ty)?)),
            (_, Some(_)) => self.not_scalar(&place, &ty),
        }
    }

    /// The list may read the target, so it fills a variable of its own first.
    fn assign_list(&mut self, place: Place, mut ty: Type, list: &'a ast::Expr) -> Option<StmtKind> {
        if ty.dimensions().any(|array| array.len.is_none()) {
            return self.refuse(&place.span, "a list cannot fill an array of unknown length");
        }
        let (init, mut before) = (self.initialiser(&mut ty, list)?, Block::new());
        let filled = self.temporary(ty, init, &list.span, &mut before);
        Some(after(before, StmtKind::Copy(place, filled), &list.span))
    }

    fn update(&mut self, place: Place, ty: Scalar, op: BinaryOp, value: &'a ast::Expr) -> Option<StmtKind> {
        let value = self
            .value(value, if op.is_shift() { Context::Suggests(Scalar::Xp) } else { Context::Wants(ty) })?;
        self.update_by(place, ty, op, value)
    }

    pub(super) fn update_by(
        &mut self,
        place: Place,
        ty: Scalar,
        op: BinaryOp,
        value: Operand,
    ) -> Option<StmtKind> {
        self.integer_operands(op, &Operand::new(ExprKind::Load(place.clone()), ty, &place.span), &value)?;
        let computed = match value {
            _ if op.is_shift() => return Some(StmtKind::Update(place, op, value.into_expr())),
            Operand::Literal(number, _) if ty.is_float() || !number.is_float() => ty,
            _ => ty.common(value.ty()),
        };
        let value = match value {
            // `x += a * b` is fused, so a product of `hp`s is not rounded on its way into an `sp`.
            Operand::Typed(product) if op == BinaryOp::Add && is_half_product(&product) => {
                widen(*product, computed)
            }
            _ if takes_bits(op, computed) => self.coerce_bits(value, computed)?,
            _ => self.coerce(value, computed)?,
        };
        Some(StmtKind::Update(place, op, value))
    }

    fn set_base(
        &mut self,
        array: Place,
        Assignment { target, op, value }: &'a Assignment,
    ) -> Option<StmtKind> {
        let (var, span) = (array.var, &target.span);
        if !array.path.is_empty() {
            return self.fail(unsupported(span, "moving a part of a variable"));
        }
        let mut address = Operand::from(self.integer(value, "an address")?);
        if let Some(op) = *op {
            let base = Operand::new(ExprKind::Base(array), Scalar::Xp, span);
            address = self.apply_binary(op, base, address, span, Context::Free)?;
        }
        Some(StmtKind::SetBase(var, self.coerce(address, Scalar::Xp)?))
    }
}

fn is_half_product(expr: &Expr) -> bool {
    expr.ty == Scalar::Hp && matches!(expr.kind, ExprKind::Binary(BinaryOp::Multiply, ..))
}
