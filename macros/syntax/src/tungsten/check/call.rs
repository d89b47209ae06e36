//! Calls, of functions and of what is built in.

use tungsten_ir::Span;
use tungsten_ir::kernel::*;
use tungsten_ir::verify::wrong_argument_count;

use super::expr::{Context, Operand};
use super::reference::Reference;
use super::scope::{Symbol, misused};
use super::{TypeChecker, all, type_error};
use crate::tungsten::ast;

/// A checked argument.
pub enum Given {
    Plain(Argument),
    Reference(Reference),
}

impl<'a> TypeChecker<'a> {
    /// The name, unless the program has a function called so. A variable called `max` hides nothing.
    fn built_in(&mut self, name: &'a Name) -> Option<&'a str> {
        let text = name.text.as_str();
        let is_built_in = matches!(
            text,
            "min" | "max" | "bitcast" | "sizeof" | "lengthof" | "control" | "wavelet" | "print" | "assert"
        );
        let is_hidden = is_built_in
            && matches!(self.symbol(name), Some(Symbol::Function(_) | Symbol::GenericFunction(_)));
        (is_built_in && !is_hidden).then_some(text)
    }

    pub(super) fn exactly<const N: usize>(&mut self, call: &'a ast::Call) -> Option<&'a [ast::Expr; N]> {
        let (name, arguments) = (&call.name, call.arguments.as_slice());
        arguments.try_into().ok().or_else(|| self.fail(wrong_argument_count(name, N, arguments.len())))
    }

    pub(super) fn call_value(&mut self, call: &'a ast::Call, context: Context) -> Option<Operand> {
        let span = &call.span;
        match self.built_in(&call.name) {
            Some(which @ ("min" | "max")) => {
                let [left, right] = self.exactly(call)?;
                let op = if which == "min" { BinaryOp::Min } else { BinaryOp::Max };
                self.binary(op, left, right, span, context)
            }
            Some("bitcast") => self.bitcast(call),
            Some("sizeof") => self.size_of(call),
            Some("lengthof") => self.length_of(call),
            Some(which) => self.misplaced_built_in(which, span),
            None => self.call(call).and_then(|call| self.result(call, span)),
        }
    }

    fn misplaced_built_in(&mut self, name: &str, span: &Span) -> Option<Operand> {
        self.fail(match name {
            "print" | "assert" => type_error(span, format!("`{name}` gives no value")),
            _ => type_error(span, format!("`{name}(...)` can only be sent on a socket"))
                .help(format!("write `tx[] <- {name}(...);`")),
        })
    }

    fn result(&mut self, call: Call, span: &Span) -> Option<Operand> {
        let Function { name, returns, .. } = &self.kernel.functions[call.function];
        match *returns {
            Some(ty) => Some(Operand::new(ExprKind::Call(call), ty, span)),
            None if self.functions.signatures[call.function].has_errors => None,
            None => self.fail(
                type_error(span, format!("`{name}` returns no value")).label(&name.span, "declared here"),
            ),
        }
    }

    /// A call as a statement.
    pub(super) fn call_statement(&mut self, call: &'a ast::Call, whole: &'a ast::Expr) -> Option<StmtKind> {
        match self.built_in(&call.name) {
            Some("print") => self.print(call),
            Some("assert") => self.assertion(call),
            Some(_) => self.discard(whole),
            None => self.deeper(|this| this.call(call)).map(StmtKind::Call),
        }
    }

    fn bitcast(&mut self, call @ ast::Call { span, .. }: &'a ast::Call) -> Option<Operand> {
        let [ty, operand] = self.exactly(call)?;
        let ty = ty.name().or_else(|| self.refuse(&ty.span, "`bitcast` takes a type, then a value"))?;
        let ty = self.scalar_type(ty)?;
        let receives = matches!(operand.unparenthesized().kind, ast::ExprKind::Transfer(_));
        let operand = match self.value(operand, if receives { Context::Wants(ty) } else { Context::Free })? {
            Operand::Literal(number, span) => {
                let source = match (number.is_float(), ty.words()) {
                    (true, 1) => Scalar::Hp,
                    (true, _) => Scalar::Sp,
                    (false, 1) => Scalar::U16,
                    (false, 2) => Scalar::U32,
                    (false, _) => Scalar::U64,
                };
                self.literal_bits(number, source, &span)?
            }
            Operand::Typed(operand) => *operand,
        };
        if operand.ty.words() != ty.words() {
            let message =
                format!("`{}` has {} bits, and `{ty}` has {}", operand.ty, operand.ty.bits(), ty.bits());
            return self
                .fail(type_error(span, message).note("`bitcast` keeps the bits, so the sizes must agree"));
        }
        Some(Operand::new(ExprKind::Bitcast(Box::new(operand)), ty, span))
    }

    fn call(&mut self, call @ ast::Call { name, arguments, .. }: &'a ast::Call) -> Option<Call> {
        let definition = self.lookup(name, "a function")?;
        let function = match definition.symbol {
            Symbol::Function(function) => function,
            Symbol::GenericFunction(item) => return self.generic_call(item, call),
            _ => return self.fail(misused(name, &definition, "a function")),
        };
        self.may_call(function, name)?;
        let Function { formals, name: declared, .. } = &self.kernel.functions[function];
        let (written, declared) =
            (formals.len() - self.functions.signatures[function].lengths.len(), declared.clone());
        self.argument_count(call, &declared, written)?;
        self.pass_arguments(function, arguments, None)
    }

    /// Builds a call. `checked` is an argument that has been looked at already, with its position.
    pub(super) fn pass_arguments(
        &mut self,
        function: FunctionId,
        arguments: &'a [ast::Expr],
        mut checked: Option<(usize, Given)>,
    ) -> Option<Call> {
        let formals = self.kernel.functions[function].formals.clone();
        let given = all(formals.iter().zip(arguments).enumerate().map(|(position, (&formal, argument))| {
            let checked = checked.take_if(|(at, _)| *at == position);
            checked.map(|(_, given)| given).or_else(|| self.argument(formal, argument))
        }))?;
        let mut lengths = Vec::new();
        for length in self.functions.signatures[function].lengths.clone() {
            let position = formals.iter().position(|formal| *formal == Formal::Var(length.array))?;
            if let Given::Reference(reference) = &given[position] {
                lengths.push(Argument::Value(self.passed_length(length, reference)));
            }
        }
        let given = given.into_iter().map(|given| match given {
            Given::Plain(argument) => argument,
            Given::Reference(reference) => reference.argument(),
        });
        Some(Call { function, arguments: given.chain(lengths).collect() })
    }

    pub(super) fn argument_count(&mut self, call: &ast::Call, declared: &Name, wanted: usize) -> Option<()> {
        let given = call.arguments.len();
        if wanted == given {
            return Some(());
        }
        self.fail(wrong_argument_count(&call.name, wanted, given).label(&declared.span, "declared here"))
    }

    fn argument(&mut self, formal: Formal, argument: &'a ast::Expr) -> Option<Given> {
        match formal {
            Formal::Socket(_) => {
                let name = argument
                    .name()
                    .or_else(|| self.refuse(&argument.span, "expected the name of a socket"))?;
                self.socket_named(name).map(Argument::Socket).map(Given::Plain)
            }
            Formal::Var(var) => match self.kernel.vars[var].ty {
                Type::Scalar(ty) => self.expr_as(argument, ty).map(Argument::Value).map(Given::Plain),
                _ => self.reference(argument).map(Given::Reference),
            },
        }
    }
}
