//! Expressions, and how their types are found.

use tungsten_ir::Span;
use tungsten_ir::kernel::*;

use super::scope::{Symbol, misused};
use super::{TypeChecker, type_error};
use crate::tungsten::ast::{self, Number};

/// What the surroundings of an expression say about its type. Receives and Rust constants take it as their
/// own. Other expressions ignore it, and are converted afterwards.
#[derive(Clone, Copy, PartialEq)]
pub enum Context {
    Free,
    /// The value ends up in this type.
    Wants(Scalar),
    /// This type will do, unless a socket has one of its own.
    Suggests(Scalar),
}

impl Context {
    pub fn ty(self) -> Option<Scalar> {
        match self {
            Context::Free => None,
            Context::Wants(ty) | Context::Suggests(ty) => Some(ty),
        }
    }
}

/// A checked expression. Arithmetic on untyped literals alone is still an untyped literal.
pub enum Operand {
    Literal(Number, Span),
    Typed(Box<Expr>),
}

impl Operand {
    pub fn new(kind: ExprKind, ty: Scalar, span: &Span) -> Self {
        Operand::Typed(Box::new(Expr { kind, ty, span: span.clone() }))
    }

    pub fn ty(&self) -> Scalar {
        match self {
            Operand::Literal(number, _) => number.default_type(),
            Operand::Typed(expr) => expr.ty,
        }
    }

    pub fn span(&self) -> &Span {
        match self {
            Operand::Literal(_, span) => span,
            Operand::Typed(expr) => &expr.span,
        }
    }

    /// The expression, with a literal in its default type.
    pub fn into_expr(self) -> Expr {
        match self {
            Operand::Literal(number, span) => number.uncut(number.default_type(), &span),
            Operand::Typed(expr) => *expr,
        }
    }
}

impl From<Expr> for Operand {
    fn from(expr: Expr) -> Self {
        Operand::Typed(Box::new(expr))
    }
}

pub fn wrap(kind: fn(Box<Expr>) -> ExprKind, expr: Expr, ty: Scalar) -> Expr {
    Expr { span: expr.span.clone(), kind: kind(Box::new(expr)), ty }
}

impl<'a> TypeChecker<'a> {
    pub(super) fn value(&mut self, expr: &'a ast::Expr, context: Context) -> Option<Operand> {
        use ast::ExprKind as Ast;
        let span = &expr.span;
        self.deeper(|this| match &expr.kind {
            &Ast::Number(number) => Some(Operand::Literal(number, span.clone())),
            Ast::TypedNumber(number, ty) => this.typed_number(*number, ty, span),
            Ast::Name(name) => this.named_value(name, expr, context),
            Ast::Parenthesized(inner) => this.value(inner, context),
            Ast::Rust => Some(this.rust_value(span, context)),
            Ast::Transfer(name) => this.receive(name, span, context),
            Ast::Index(..) | Ast::Member(..) => this.load(expr),
            Ast::Call(call) => this.call_value(call, context),
            Ast::Unary(op, operand) => this.unary(*op, operand, span, context),
            Ast::Binary(op, left, right) => this.binary(*op, left, right, span, context),
            Ast::Select(condition, then, otherwise) => this.select(condition, then, otherwise, span, context),
            Ast::Cast(ty, operand) => this.cast(ty, operand, span),
            Ast::List(items) if items.len() == 2 => this.halves(&items[0], &items[1], span),
            Ast::Slice(..)
            | Ast::List(_)
            | Ast::Setting(..)
            | Ast::String(_)
            | Ast::AddressOf(_)
            | Ast::Sum(_) => this.misplaced(expr),
        })
    }

    fn misplaced(&mut self, expr: &ast::Expr) -> Option<Operand> {
        let (message, help) = match expr.kind {
            ast::ExprKind::String(_) => ("a string is not a value", "only `print` and `assert` take text"),
            ast::ExprKind::AddressOf(_) => (
                "`&` is only for `address(&x)`",
                "arrays and structs are passed by reference as they are, and `a.base` is an array's address",
            ),
            ast::ExprKind::Slice(..) => {
                ("a slice can only be passed to a function", "loop over its elements with `forall`")
            }
            ast::ExprKind::Sum(_) => (
                "a sum must be all that is assigned, directly under its loop",
                "write `forall i total = sumof a[i] * b[i];`",
            ),
            _ => ("a list can only initialise a declaration", "as a value, `{low, high}` is a `wv`"),
        };
        self.fail(type_error(&expr.span, message).help(help))
    }

    /// An expression in its own type.
    pub(super) fn expr(&mut self, expr: &'a ast::Expr) -> Option<Expr> {
        self.value(expr, Context::Free).map(Operand::into_expr)
    }

    /// An expression converted to `ty`, as by assignment.
    pub(super) fn expr_as(&mut self, expr: &'a ast::Expr, ty: Scalar) -> Option<Expr> {
        let value = self.value(expr, Context::Wants(ty))?;
        self.coerce(value, ty)
    }

    pub(super) fn coerce(&mut self, value: Operand, ty: Scalar) -> Option<Expr> {
        match value {
            Operand::Literal(number, span) if ty.is_float() || !number.is_float() => {
                self.literal(number, ty, &span)
            }
            Operand::Literal(number, span)
                if !ty.range().contains(&number.whole()) && !self.program.is_from_image =>
            {
                self.fail(number.out_of_range(ty, &span))
            }
            value => Some(value.into_expr().converted(ty)),
        }
    }

    /// As [`coerce`](Self::coerce), where only an integer literal's bits matter.
    pub(super) fn coerce_bits(&mut self, value: Operand, ty: Scalar) -> Option<Expr> {
        match value {
            Operand::Literal(number, span) if !number.is_float() => self.literal_bits(number, ty, &span),
            value => self.coerce(value, ty),
        }
    }

    pub(super) fn literal_bits(&mut self, number: Number, ty: Scalar, span: &Span) -> Option<Expr> {
        number.bits(ty, span).map_err(|error| self.report(error)).ok()
    }

    pub(super) fn literal(&mut self, number: Number, ty: Scalar, span: &Span) -> Option<Expr> {
        if self.program.is_from_image {
            // Of the floats that could be built, `bits` refuses only those that round to 0.
            return Some(number.bits(ty, span).unwrap_or_else(|_| number.uncut(ty, span)));
        }
        number.typed(ty, span).map_err(|error| self.report(error)).ok()
    }

    /// An expression of any integer type. `role` starts the error for a float.
    pub(super) fn integer(&mut self, expr: &'a ast::Expr, role: &str) -> Option<Expr> {
        let value = self.value(expr, Context::Suggests(Scalar::Xp))?;
        if value.ty().is_float() {
            let error =
                type_error(&expr.span, format!("{role} must be an integer, and this is `{}`", value.ty()));
            return self.fail(error.help("convert it with `(xp)`"));
        }
        Some(value.into_expr())
    }

    pub(super) fn constant_integer(&mut self, expr: &'a ast::Expr, role: &str) -> Option<Expr> {
        let expr = self.integer(expr, role)?;
        self.must_be_constant(expr, role)
    }

    pub(super) fn must_be_constant(&mut self, expr: Expr, role: &str) -> Option<Expr> {
        let Some(part) = expr.run_time_part() else { return Some(expr) };
        let message =
            format!("{role} must be a constant, and `{}` is known only at run time", part.span.text());
        self.fail(
            type_error(&part.span, message).note("a constant is made of literals, `param`s and `const`s"),
        )
    }

    fn typed_number(&mut self, number: Number, ty: &'a Name, span: &Span) -> Option<Operand> {
        let ty = self.scalar_type(ty)?;
        self.literal(number, ty, span).map(Operand::from)
    }

    fn named_value(&mut self, name: &'a Name, expr: &'a ast::Expr, context: Context) -> Option<Operand> {
        let definition = self.lookup(name, "a name")?;
        let (kind, ty) = match definition.symbol {
            Symbol::Var(_) => return self.load(expr),
            Symbol::Param(id) => (ExprKind::Param(id), self.kernel.params[id].ty),
            Symbol::Const(id) => (ExprKind::Const(id), self.kernel.consts[id].value.ty),
            Symbol::Index(id) => (ExprKind::Index(id), Scalar::Xp),
            Symbol::Range(range) => (ExprKind::Index(self.counter_of(range, name)?), Scalar::Xp),
            Symbol::Endpoint(source @ (Endpoint::Socket(_) | Endpoint::Walk(_)))
                if context == Context::Wants(Scalar::U64) =>
            {
                (ExprKind::Descriptor(source), Scalar::U64)
            }
            ref other => {
                let mut error = misused(name, &definition, "a value");
                error.help = match other {
                    Symbol::Endpoint(_) => Some(format!("`{name}[]` reads its next value")),
                    Symbol::Function(_) | Symbol::GenericFunction(_) => {
                        Some(format!("call it: `{name}(...)`"))
                    }
                    _ => None,
                };
                return self.fail(error);
            }
        };
        Some(Operand::new(kind, ty, &name.span))
    }

    fn cast(&mut self, ty: &'a Name, operand: &'a ast::Expr, span: &Span) -> Option<Operand> {
        let ty = self.scalar_type(ty)?;
        let expr = match self.value(operand, Context::Wants(ty))? {
            Operand::Literal(number, _) => number
                .bits(ty, span)
                .unwrap_or_else(|_| wrap(ExprKind::Convert, number.uncut(number.default_type(), span), ty)),
            // A constant keeps 64 bits until something converts it, so even a cast to its own type counts.
            Operand::Typed(expr) if matches!(expr.kind, ExprKind::Binary(..)) && expr.is_constant() => {
                wrap(ExprKind::Convert, *expr, ty)
            }
            Operand::Typed(expr) => expr.converted(ty),
        };
        Some(Operand::new(expr.kind, ty, span))
    }

    /// `{low, high}`
    pub(super) fn halves(&mut self, low: &'a ast::Expr, high: &'a ast::Expr, span: &Span) -> Option<Operand> {
        let (low, high) = (self.half(low), self.half(high));
        Some(Operand::new(ExprKind::Halves(Box::new(low?), Box::new(high?)), Scalar::Wv, span))
    }

    fn half(&mut self, expr: &'a ast::Expr) -> Option<Expr> {
        match self.value(expr, Context::Wants(Scalar::U16))? {
            Operand::Literal(number, span) => {
                self.literal_bits(number, if number.is_float() { Scalar::Hp } else { Scalar::U16 }, &span)
            }
            Operand::Typed(half) if half.ty.words() == 1 => Some(*half),
            Operand::Typed(wide) => {
                let message =
                    format!("half of a wavelet has 16 bits, and `{}` has {}", wide.ty, wide.ty.bits());
                self.refuse(&wide.span, message)
            }
        }
    }
}
