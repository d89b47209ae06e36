//! Calls, of functions and of what is built in.

use tungsten_ir::Span;
use tungsten_ir::kernel::*;

use super::expr::{Context, Value};
use super::scope::{Space, Symbol, misused};
use super::types::innermost;
use super::{Checker, all, count, type_error};
use crate::tungsten::ast;

impl<'a> Checker<'a> {
    /// The name, unless the program has a function called so. A variable called `max` hides nothing.
    fn built_in(&mut self, name: &'a Name) -> Option<&'a str> {
        let text = name.text.as_str();
        let is_built_in =
            matches!(text, "min" | "max" | "bitcast" | "sizeof" | "control" | "wavelet" | "print" | "assert");
        let mut is_function = || {
            self.find(Space::Ordinary, name)
                .is_some_and(|it| matches!(it.symbol, Symbol::Function(_) | Symbol::Template(_)))
        };
        (is_built_in && !is_function()).then_some(text)
    }

    pub(super) fn exactly<const N: usize>(
        &mut self,
        name: &Name,
        arguments: &'a [ast::Expr],
    ) -> Option<&'a [ast::Expr; N]> {
        arguments.try_into().ok().or_else(|| self.fail(wrong_count(name, N, arguments.len())))
    }

    pub(super) fn call_value(
        &mut self,
        name: &'a Name,
        arguments: &'a [ast::Expr],
        span: &Span,
        context: Context,
    ) -> Option<Value> {
        match self.built_in(name) {
            Some(which @ ("min" | "max")) => {
                let [left, right] = self.exactly(name, arguments)?;
                self.binary(
                    if which == "min" { BinaryOp::Min } else { BinaryOp::Max },
                    left,
                    right,
                    span,
                    context,
                )
            }
            Some("bitcast") => self.bitcast(name, arguments, span),
            Some("sizeof") => self.size_of(name, arguments, span),
            Some(which) => self.misplaced_built_in(which, span),
            None => self.call(name, arguments).and_then(|call| self.result(call, span)),
        }
    }

    fn misplaced_built_in(&mut self, name: &str, span: &Span) -> Option<Value> {
        self.fail(match name {
            "print" | "assert" => type_error(span, format!("`{name}` gives no value")),
            _ => type_error(span, format!("`{name}(...)` can only be sent on a socket"))
                .help(format!("write `tx[] <- {name}(...);`")),
        })
    }

    fn result(&mut self, call: Call, span: &Span) -> Option<Value> {
        let Function { name, returns, .. } = &self.kernel.functions[call.function];
        match *returns {
            Some(ty) => Some(Value::new(ExprKind::Call(call), ty, span)),
            None if self.signatures[call.function].has_errors => None,
            None => self.fail(
                type_error(span, format!("`{}` returns no value", name.text))
                    .label(&name.span, "declared here"),
            ),
        }
    }

    /// A call as a statement.
    pub(super) fn call_statement(
        &mut self,
        name: &'a Name,
        arguments: &'a [ast::Expr],
        whole: &'a ast::Expr,
    ) -> Option<StmtKind> {
        match self.built_in(name) {
            Some("print") => self.print(arguments, &whole.span),
            Some("assert") => self.assertion(name, arguments, &whole.span),
            Some(_) => self.discard(whole),
            None => self.deeper(|this| this.call(name, arguments)).map(StmtKind::Call),
        }
    }

    fn bitcast(&mut self, name: &Name, arguments: &'a [ast::Expr], span: &Span) -> Option<Value> {
        let [ty, operand] = self.exactly(name, arguments)?;
        let ty =
            ty.name().or_else(|| self.fail(type_error(&ty.span, "`bitcast` takes a type, then a value")))?;
        let ty = self.scalar_type(ty)?;
        let receives = matches!(operand.unparenthesized().kind, ast::ExprKind::Transfer(_));
        let operand = match self.value(operand, if receives { Context::Wants(ty) } else { Context::Free })? {
            Value::Literal(number, span) => {
                let source = match (number.is_float(), ty.words()) {
                    (true, 1) => Scalar::Hp,
                    (true, _) => Scalar::Sp,
                    (false, 1) => Scalar::U16,
                    (false, 2) => Scalar::U32,
                    (false, _) => Scalar::U64,
                };
                self.literal(number, source, &span)?
            }
            Value::Typed(operand) => *operand,
        };
        if operand.ty.words() != ty.words() {
            let message =
                format!("`{}` has {} bits, and `{ty}` has {}", operand.ty, operand.ty.bits(), ty.bits());
            return self
                .fail(type_error(span, message).note("`bitcast` keeps the bits, so the sizes must agree"));
        }
        Some(Value::new(ExprKind::Bitcast(Box::new(operand)), ty, span))
    }

    fn call(&mut self, name: &'a Name, arguments: &'a [ast::Expr]) -> Option<Call> {
        let binding = self.lookup(name, "a function")?;
        let function = match binding.symbol {
            Symbol::Function(function) => function,
            Symbol::Template(item) => return self.generic_call(item, name, arguments),
            _ => return self.fail(misused(name, &binding, "a function")),
        };
        self.may_call(function, name)?;
        let Function { formals, name: declared, .. } = &self.kernel.functions[function];
        let (formals, declared) = (formals.clone(), declared.clone());
        self.argument_count(name, &declared, formals.len(), arguments)?;
        let pairs = formals.into_iter().zip(arguments);
        Some(Call {
            function,
            arguments: all(pairs.map(|(formal, argument)| self.argument(formal, argument)))?,
        })
    }

    pub(super) fn argument_count(
        &mut self,
        name: &Name,
        declared: &Name,
        wanted: usize,
        given: &[ast::Expr],
    ) -> Option<()> {
        if wanted == given.len() {
            return Some(());
        }
        self.fail(wrong_count(name, wanted, given.len()).label(&declared.span, "declared here"))
    }

    /// The words of a scalar type, as a literal.
    fn size_of(&mut self, name: &Name, arguments: &'a [ast::Expr], span: &Span) -> Option<Value> {
        let [operand] = self.exactly(name, arguments)?;
        let is_type = |ty: &&'a Name| {
            Scalar::from_name(&ty.text).is_some()
                || self
                    .find(Space::Ordinary, ty)
                    .is_none_or(|it| matches!(it.symbol, Symbol::Type(_) | Symbol::Broken))
        };
        let Some(ty) = operand.name().filter(is_type) else {
            let error = type_error(&operand.span, "`sizeof` takes a scalar type, and gives its 16-bit words");
            return self
                .fail(error.help("keep an array's length in a constant, as in `xp const N = 8; sp a[N];`"));
        };
        Some(Value::Literal(ast::Number::Int(self.scalar_type(ty)?.words().into()), span.clone()))
    }

    pub(super) fn argument(&mut self, formal: Formal, argument: &'a ast::Expr) -> Option<Argument> {
        match formal {
            Formal::Socket(_) => {
                let name = argument
                    .name()
                    .or_else(|| self.fail(type_error(&argument.span, "expected the name of a socket")))?;
                self.socket_named(name).map(Argument::Socket)
            }
            Formal::Var(var) => match self.kernel.vars[var].ty {
                Type::Scalar(ty) => self.expr_as(argument, ty).map(Argument::Value),
                _ => self.reference(var, argument).map(Argument::Reference),
            },
        }
    }

    fn reference(&mut self, formal: VarId, argument: &'a ast::Expr) -> Option<Place> {
        if let ast::ExprKind::AddressOf(_) = argument.kind {
            return self.expr(argument).and(None);
        }
        let (place, found) = self.place(argument)?;
        self.pass_place(formal, place, &found)
    }

    pub(super) fn pass_place(&mut self, formal: VarId, place: Place, found: &Type) -> Option<Place> {
        let Var { name, ty: wanted, .. } = &self.kernel.vars[formal];
        if !self.can_stand_for(wanted, found) {
            let message = format!("expected `{}`, found `{}`", self.describe(wanted), self.describe(found));
            return self
                .fail(type_error(&place.span, message).label(&name.span, "the argument is declared here"));
        }
        if self.written.contains(&formal) {
            self.write_to(&place)?;
        }
        Some(place)
    }

    /// An array may be longer than the function asks, and one element is an array of length 1. An unsized
    /// array of scalars sees any array of them as one row.
    fn can_stand_for(&self, wanted: &Type, found: &Type) -> bool {
        let Type::Array(wanted) = wanted else { return wanted == found };
        let is_enough =
            |len: Option<i128>| self.known_length(wanted).zip(len).is_none_or(|(least, len)| len >= least);
        matches!(found, Type::Array(found) if self.same_type(&wanted.element, &found.element) && is_enough(self.known_length(found)))
            || self.same_type(&wanted.element, found) && is_enough(Some(1))
            || wanted.len.is_none()
                && matches!(wanted.element, Type::Scalar(_))
                && wanted.element == *innermost(found)
    }
}

fn wrong_count(name: &Name, wanted: usize, given: usize) -> tungsten_ir::Diagnostic {
    type_error(&name.span, format!("`{}` takes {}, not {given}", name.text, count(wanted as u64, "argument")))
}
