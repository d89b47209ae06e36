//! Operators, and the type in which two operands meet.

use tungsten_ir::kernel::*;
use tungsten_ir::visit::Node;
use tungsten_ir::{Diagnostic, Span};

use super::expr::{Context, Operand};
use super::scope::Symbol;
use super::{TypeChecker, literal, signs, type_error};
use crate::tungsten::ast::{self, Number};

fn needs_integers(op: BinaryOp) -> bool {
    op.is_bitwise() || op == BinaryOp::Remainder
}

fn float_operand(symbol: &str, operand: &Operand) -> Diagnostic {
    type_error(operand.span(), format!("`{symbol}` needs integers, and this is `{}`", operand.ty()))
        .help("a cast such as `(xp)x` gives a float's value, and `bitcast(u32, x)` its bits")
}

/// How much an operand's type depends on its context. The less dependent one is checked first, and gives the
/// other its type.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Dependence {
    Nothing,
    Literal,
    /// A receive or a Rust constant, which has no type of its own.
    Context,
}

/// The context for one operand of an operator, given the `other` operand and the operator's own context.
fn operand_context(other: &Operand, outer: Context) -> Context {
    let is_data =
        |kind: &ExprKind| matches!(kind, ExprKind::Load(_) | ExprKind::Receive(_) | ExprKind::Call(_));
    let ty = other.ty();
    match (other, outer) {
        (Operand::Typed(expr), _) if ty != Scalar::Xp || Node::Expr(expr).find(is_data).is_some() => {
            Context::Wants(ty)
        }
        (Operand::Literal(Number::Int(_), _), _) => outer,
        (Operand::Literal(..), _) if outer.ty().is_some_and(Scalar::is_float) => outer,
        // Loop indices and sizes are `xp` whatever the data is, so this type is only a hint for the other
        // operand.
        (Operand::Literal(..), _) | (_, Context::Free) => Context::Suggests(ty),
        _ => outer,
    }
}

impl<'a> TypeChecker<'a> {
    fn dependence(&mut self, expr: &'a ast::Expr) -> Dependence {
        use ast::ExprKind as Ast;
        let (left, right) = match &expr.kind {
            Ast::Number(_) => return Dependence::Literal,
            Ast::Rust => return Dependence::Context,
            Ast::Transfer(name) => {
                let symbol = self.symbol(name);
                let is_untyped =
                    matches!(symbol, Some(Symbol::Endpoint(Endpoint::Socket(_) | Endpoint::Stream(_))));
                return if is_untyped { Dependence::Context } else { Dependence::Nothing };
            }
            Ast::Parenthesized(inner) | Ast::Unary(UnaryOp::Negate | UnaryOp::Complement, inner) => {
                return self.deeper(|this| this.dependence(inner));
            }
            Ast::Binary(op, left, _) if op.is_shift() => return self.deeper(|this| this.dependence(left)),
            Ast::Binary(op, left, right) if !op.is_comparison() && !op.is_logical() => (&**left, &**right),
            Ast::Select(_, then, otherwise) => (&**then, &**otherwise),
            Ast::Call(call) if let ("min" | "max", [a, b]) = (&*call.name.text, &*call.arguments) => (a, b),
            _ => return Dependence::Nothing,
        };
        self.deeper(|this| match this.dependence(right) {
            Dependence::Nothing => Dependence::Nothing,
            right => match this.dependence(left) {
                Dependence::Nothing => Dependence::Nothing,
                left => left.max(right),
            },
        })
    }

    /// Checks two operands, so that each can give the other its type.
    fn operands(
        &mut self,
        left: &'a ast::Expr,
        right: &'a ast::Expr,
        context: Context,
    ) -> Option<(Operand, Operand)> {
        let swap = self.dependence(left) > self.dependence(right);
        let (first, second) = if swap { (right, left) } else { (left, right) };
        let first = self.value(first, context);
        let context =
            first.as_ref().map_or(Context::Suggests(Scalar::Xp), |first| operand_context(first, context));
        let second = self.value(second, context);
        if swap { second.zip(first) } else { first.zip(second) }
    }

    /// Converts both to the type in which they meet, as operands of `op` or else as the sides of a `?:`.
    fn unify(
        &mut self,
        op: Option<BinaryOp>,
        left: Operand,
        right: Operand,
        context: Context,
    ) -> Option<(Expr, Expr)> {
        let exact = op.is_some_and(|op| is_exact(op, &left, &right) || is_exact(op, &right, &left));
        let float = context.ty().filter(|ty| ty.is_float()).unwrap_or(Scalar::Sp);
        let ty = match (&left, &right) {
            (Operand::Typed(left), Operand::Typed(right)) => left.ty.common(right.ty),
            (Operand::Literal(number, _), Operand::Typed(other))
            | (Operand::Typed(other), Operand::Literal(number, _)) => {
                if number.is_float() && !other.ty.is_float() { Scalar::Sp } else { other.ty }
            }
            _ if left.ty().is_float() || right.ty().is_float() => float,
            _ => context.ty().filter(|ty| !ty.is_float()).unwrap_or(left.ty().common(right.ty())),
        };
        let mut settle = |value| match value {
            Operand::Literal(number, span) if exact => Some(number.uncut(ty, &span)),
            Operand::Literal(number @ Number::Int(0x8000..), span)
                if ty == Scalar::Xp && op.is_some_and(literal::needs_sign) && !self.program.is_from_image =>
            {
                self.fail(number.out_of_range(ty, &span))
            }
            value if op.is_some_and(|op| literal::takes_bits(op, ty)) => self.coerce_bits(value, ty),
            value => self.coerce(value, ty),
        };
        let (left, right) = (settle(left), settle(right));
        left.zip(right)
    }

    pub(super) fn unary(
        &mut self,
        op: UnaryOp,
        operand: &'a ast::Expr,
        span: &Span,
        context: Context,
    ) -> Option<Operand> {
        let operand = self.value(operand, if op == UnaryOp::Not { Context::Free } else { context })?;
        self.apply_unary(op, operand, span)
    }

    fn apply_unary(&mut self, op: UnaryOp, operand: Operand, span: &Span) -> Option<Operand> {
        if op == UnaryOp::Complement && operand.ty().is_float() {
            return self.fail(float_operand("~", &operand));
        }
        if let Operand::Literal(number, _) = operand {
            let folded = literal::fold_unary(op, number).or_else(|| self.fail(overflows(span)))?;
            return Some(Operand::Literal(folded, span.clone()));
        }
        let ty = if op == UnaryOp::Not { Scalar::Xp } else { operand.ty() };
        Some(Operand::new(ExprKind::Unary(op, Box::new(operand.into_expr())), ty, span))
    }

    pub(super) fn binary(
        &mut self,
        op: BinaryOp,
        left: &'a ast::Expr,
        right: &'a ast::Expr,
        span: &Span,
        context: Context,
    ) -> Option<Operand> {
        let is_float = context.ty().is_some_and(Scalar::is_float);
        let context = match op {
            _ if op.is_comparison() || op.is_logical() => Context::Free,
            _ if needs_integers(op) && is_float => Context::Suggests(Scalar::Xp),
            _ => context,
        };
        let (left, right) = if op.is_logical() || op.is_shift() {
            let second = if op.is_shift() { Context::Suggests(Scalar::Xp) } else { context };
            self.value(left, context).zip(self.value(right, second))
        } else {
            self.operands(left, right, context)
        }?;
        self.apply_binary(op, left, right, span, context)
    }

    pub(super) fn apply_binary(
        &mut self,
        op: BinaryOp,
        left: Operand,
        right: Operand,
        span: &Span,
        context: Context,
    ) -> Option<Operand> {
        self.integer_operands(op, &left, &right)?;
        if let (&Operand::Literal(a, _), &Operand::Literal(b, _)) = (&left, &right) {
            match literal::fold(op, a, b) {
                Some(folded) => return Some(Operand::Literal(folded, span.clone())),
                // What a division by zero gives is up to the machine.
                None if matches!(op, BinaryOp::Divide | BinaryOp::Remainder) => {}
                None => return self.fail(overflows(span)),
            }
        }
        let (left, right) = match (left, right) {
            (Operand::Typed(left), Operand::Typed(right)) if signs::is_mixed_order(op, &left, &right) => {
                return Some(signs::order_by_value(op, *left, *right, span).into());
            }
            operands => operands,
        };
        let (left, right) = if op.is_logical() {
            (left.into_expr(), right.into_expr())
        } else if op.is_shift() {
            let ty = match left {
                // Only an `xp` keeps its sign in a right shift.
                Operand::Literal(Number::Int(..0), ref span)
                    if op == BinaryOp::ShiftRight && !literal::is_pattern(span) =>
                {
                    Scalar::Xp
                }
                Operand::Literal(..) => {
                    left.ty().common(right.ty()).common(context.ty().unwrap_or(Scalar::Xp))
                }
                Operand::Typed(_) => left.ty(),
            };
            (self.coerce_bits(left, ty)?, right.into_expr())
        } else {
            self.unify(Some(op), left, right, context)?
        };
        let ty = if op.is_comparison() || op.is_logical() { Scalar::Xp } else { left.ty };
        Some(Operand::new(ExprKind::Binary(op, Box::new(left), Box::new(right)), ty, span))
    }

    pub(super) fn integer_operands(&mut self, op: BinaryOp, left: &Operand, right: &Operand) -> Option<()> {
        match [left, right].into_iter().find(|operand| operand.ty().is_float()) {
            Some(float) if needs_integers(op) => self.fail(float_operand(op.symbol(), float)),
            _ => Some(()),
        }
    }

    pub(super) fn select(
        &mut self,
        condition: &'a ast::Expr,
        then: &'a ast::Expr,
        otherwise: &'a ast::Expr,
        span: &Span,
        context: Context,
    ) -> Option<Operand> {
        let (condition, (then, otherwise)) =
            self.value(condition, Context::Free).zip(self.operands(then, otherwise, context))?;
        self.apply_select(condition, then, otherwise, span, context)
    }

    fn apply_select(
        &mut self,
        condition: Operand,
        then: Operand,
        otherwise: Operand,
        span: &Span,
        context: Context,
    ) -> Option<Operand> {
        // Where a float is wanted, convert each literal directly. A common integer type might not hold both.
        let exact = context.ty().is_some_and(Scalar::is_float) && then.ty() != otherwise.ty();
        let (then, otherwise) = match (then, otherwise, context.ty()) {
            (Operand::Literal(a, left), Operand::Literal(b, right), Some(ty)) if exact => {
                self.literal(a, ty, &left).zip(self.literal(b, ty, &right))
            }
            (then, otherwise, _) => self.unify(None, then, otherwise, context),
        }?;
        let ty = then.ty;
        let [condition, then, otherwise] =
            [condition.into_expr(), then, otherwise.converted(ty)].map(Box::new);
        Some(Operand::new(ExprKind::Select(condition, then, otherwise), ty, span))
    }
}

/// Whether `number` is a literal in constant arithmetic, which has 64 bits whatever its type. A bare name
/// has been cut to its type, so a test for equality cuts the literal too: `MASK == 0x8000`.
fn is_exact(op: BinaryOp, number: &Operand, other: &Operand) -> bool {
    let (Operand::Literal(number, span), Operand::Typed(other)) = (number, other) else { return false };
    let tests_name = matches!(op, BinaryOp::Equal | BinaryOp::NotEqual)
        && matches!(other.kind, ExprKind::Const(_) | ExprKind::Param(_))
        && number.typed(other.ty, span).is_ok();
    !tests_name && other.is_constant()
}

fn overflows(span: &Span) -> Diagnostic {
    type_error(span, "this arithmetic on literals does not fit in 64 bits")
}
