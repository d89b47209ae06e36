//! Functions, their arguments and their results.

use std::collections::HashMap;

use tungsten_ir::kernel::*;
use tungsten_ir::visit::{Node, NodeMut};
use tungsten_ir::{Code, Diagnostic, Span, Table, flow, verify};

use super::expr::{Context, Operand};
use super::generic::{Element, GenericFunction};
use super::scope::Symbol;
use super::sizes::Length;
use super::types::Unsized;
use super::{TypeChecker, all, type_error, unsupported};
use crate::tungsten::ast::{self, Class, Number};

/// What the type checker knows of the functions, beyond the IR.
#[derive(Default)]
pub struct Functions<'a> {
    pub signatures: Table<FunctionId, Signature>,
    /// The generic functions, by the position of their items.
    pub generic: HashMap<usize, GenericFunction<'a>>,
    /// Their instances so far. One whose arguments had errors is none.
    pub instances: HashMap<(usize, Element), Option<FunctionId>>,
}

/// What callers need to know beyond the IR.
#[derive(Default)]
pub struct Signature {
    /// How deeply its body nests, calls included; none while that is being checked.
    height: Option<usize>,
    pub has_errors: bool,
    is_called: bool,
    /// Its last formals, which a call fills in by itself.
    pub lengths: Vec<Length>,
}

/// The `return` statements of the function being checked.
#[derive(Default)]
pub struct Returns {
    declared: Option<Scalar>,
    /// Whether the declared type has had an error, so that no value could fit it.
    is_refused: bool,
    /// The common type of the typed values returned so far, and that of the untyped literals.
    typed: Option<Scalar>,
    literal: Option<Scalar>,
    bare: Option<Span>,
}

impl Returns {
    fn ty(&self) -> Option<Scalar> {
        let float = self.literal.filter(|ty| ty.is_float() && !self.typed.is_some_and(Scalar::is_float));
        self.declared.or(float).or(self.typed).or(self.literal)
    }
}

impl<'a> TypeChecker<'a> {
    pub(super) fn function(&mut self, function: &'a ast::Function, microthread: Option<bool>) {
        let name = &function.name;
        if !self.at_top_level() {
            self.bind(name, Symbol::Broken);
            return self.report(
                unsupported(&name.span, "a function inside a block").help("move it to the top level"),
            );
        }
        if let Some(parameter) = &function.type_parameter {
            let symbol = self.template(function, parameter, microthread);
            return self.bind(name, symbol.unwrap_or(Symbol::Broken));
        }
        let id = self.reserve_function(name.clone());
        self.bind(name, Symbol::Function(id));
        if !self.define_function(id, function, microthread) {
            self.poison(name);
        }
    }

    pub(super) fn reserve_function(&mut self, name: Name) -> FunctionId {
        self.functions.signatures.push(Signature::default());
        let (formals, body) = Default::default();
        self.kernel.functions.push(Function { name, formals, returns: None, inline: false, body })
    }

    /// Checks the function, and says whether its arguments are sound enough to check its calls.
    pub(super) fn define_function(
        &mut self,
        id: FunctionId,
        function: &'a ast::Function,
        microthread: Option<bool>,
    ) -> bool {
        let (name, inline, errors) = (&function.name, function.inline, self.reporter.errors);
        let declared = function.returns.as_ref().and_then(|ty| self.result_type(ty, name));
        let is_refused = function.returns.is_some() && declared.is_none();
        self.frame.returns = Some(Returns { declared, is_refused, ..Returns::default() });
        let (formals, mut body) = self.scoped(|this| {
            (all(function.formals.iter().map(|formal| this.formal(formal))), this.sequence(&function.body))
        });
        let has_errors = self.reporter.errors > errors;
        let returns = self.frame.returns.take();
        let returns = returns.and_then(|returns| self.settle_result(&returns, name, &mut body, has_errors));
        if let Some(on) = microthread {
            let block = Stmt { kind: StmtKind::Block(body), span: name.span.clone() };
            body = vec![Stmt { kind: StmtKind::Microthread(on, Box::new(block)), span: name.span.clone() }];
        }
        let height = Some(self.frame.deepest.saturating_sub(self.depth) + 1);
        let lengths = std::mem::take(&mut self.frame.lengths);
        self.functions.signatures[id] = Signature { height, has_errors, is_called: false, lengths };
        let Some(mut formals) = formals.filter(|_| !is_refused) else { return false };
        formals.extend(self.functions.signatures[id].lengths.iter().map(|length| Formal::Var(length.var)));
        let name = self.kernel.functions[id].name.clone();
        self.kernel.functions[id] = Function { name, formals, returns, inline, body };
        true
    }

    /// The IR has `return` only in functions, so top-level code that holds one is wrapped in an inline function.
    pub(super) fn wrap_if_it_returns(&mut self, body: Block) -> Block {
        let Some(span) = body.iter().find(|stmt| has_return(stmt)).map(|stmt| stmt.span.clone()) else {
            return body;
        };
        let function = self.reserve_function(Name { text: "main".to_owned(), span: span.clone() });
        (self.kernel.functions[function].inline, self.kernel.functions[function].body) = (true, body);
        vec![Stmt { kind: StmtKind::Call(Call { function, arguments: Vec::new() }), span }]
    }

    /// C programmers expect a function called `main` to run by itself.
    pub(super) fn main_is_called(&mut self) {
        let mut functions = self.kernel.functions.values().zip(self.functions.signatures.values());
        if let Some((main, _)) = functions.find(|(it, known)| it.name.text == "main" && !known.is_called) {
            let warning = Diagnostic::warning(Code::Syntax, "the function `main` is never called")
                .label(&main.name.span, "");
            self.report(warning.help("a kernel runs its top-level statements: write `main { ... }`"));
        }
    }

    fn result_type(&mut self, ty: &'a ast::Type, function: &Name) -> Option<Scalar> {
        match self.ty(ty)? {
            Type::Scalar(scalar) => Some(scalar),
            _ => self.fail(
                unsupported(&function.span, "returning an array, a struct or a union")
                    .help("take it as an argument and fill it in: it is passed by reference"),
            ),
        }
    }

    pub(super) fn formal(&mut self, formal: &'a ast::Declaration) -> Option<Formal> {
        let checked = self.declare_formal(formal);
        let symbol = checked.map_or(Symbol::Broken, |formal| match formal {
            Formal::Var(var) => Symbol::Var(var),
            Formal::Socket(socket) => Symbol::Endpoint(Endpoint::Socket(socket)),
        });
        self.bind(&formal.declarators[0].name, symbol);
        checked
    }

    fn declare_formal(&mut self, formal: &'a ast::Declaration) -> Option<Formal> {
        let it = &formal.declarators[0];
        if !it.is_plain() {
            return self.refuse(&it.name.span, "an argument has only a type, a name and dimensions");
        }
        self.refuse_extras(formal.class, it)?;
        let base = formal.ty.as_ref().map(|ty| self.ty(ty).ok_or(())).transpose().ok()?;
        match formal.class {
            Class::Socket => self.socket(base.as_ref(), it, true).map(Formal::Socket),
            Class::Variable | Class::Const => {
                let ty = self.with_dimensions(&base?, it, Unsized::Any)?;
                let var = Var::new(it.name.clone(), ty, Storage::Argument);
                Some(Formal::Var(
                    self.kernel.vars.push(Var { read_only: formal.class == Class::Const, ..var }),
                ))
            }
            _ => self.fail(unsupported(&it.name.span, "an argument that is neither a variable nor a socket")),
        }
    }

    /// Refuses a call that recurses, or that nests too deeply once it is inlined.
    pub(super) fn may_call(&mut self, function: FunctionId, name: &Name) -> Option<()> {
        self.functions.signatures[function].is_called = true;
        match self.functions.signatures[function].height {
            Some(height) => self.check_height(height, &name.span),
            None => self.fail(verify::recursion(&name.text, &name.span)),
        }
    }

    pub(super) fn return_statement(&mut self, value: Option<&'a ast::Expr>, span: &Span) -> Option<StmtKind> {
        let Some(returns) = &mut self.frame.returns else {
            let Some(value) = value else { return Some(StmtKind::Return(None)) };
            let error = type_error(&value.span, "only a function returns a value");
            return self.fail(error.help("`return;` ends the kernel"));
        };
        let value = match (value, returns.declared) {
            _ if returns.is_refused => return None,
            (None, _) => {
                returns.bare.get_or_insert_with(|| span.clone());
                return Some(StmtKind::Return(None));
            }
            (Some(value), Some(ty)) => return Some(StmtKind::Return(Some(self.expr_as(value, ty)?))),
            (Some(value), None) => self.value(value, Context::Free)?,
        };
        let returns = self.frame.returns.as_mut()?;
        let seen =
            if matches!(value, Operand::Literal(..)) { &mut returns.literal } else { &mut returns.typed };
        *seen = Some(seen.map_or(value.ty(), |ty| ty.common(value.ty())));
        Some(StmtKind::Return(Some(value.into_expr())))
    }

    fn settle_result(
        &mut self,
        returns: &Returns,
        name: &Name,
        body: &mut Block,
        has_errors: bool,
    ) -> Option<Scalar> {
        let ty = returns.ty()?;
        if let Some(bare) = &returns.bare {
            let message = format!("`{name}` returns `{ty}`, so this `return` needs a value");
            self.report(type_error(bare, message));
        } else if !has_errors && !body.iter().any(|stmt| flow::diverges(&self.constants, stmt)) {
            let message = format!("`{name}` returns `{ty}`, but can reach its end without a `return`");
            let found = if body.iter().any(has_return) { Diagnostic::warning } else { Diagnostic::error };
            self.report(found(Code::Type, message).label(&name.span, ""));
        }
        for stmt in body {
            NodeMut::Stmt(stmt).rewrite(&mut |node| self.convert_result(node, ty));
        }
        Some(ty)
    }

    fn convert_result(&mut self, node: NodeMut<'_>, ty: Scalar) {
        if let NodeMut::Stmt(Stmt { kind: StmtKind::Return(result), .. }) = node
            && let Some(value) = result.take_if(|value| value.ty != ty)
        {
            *result = match value.kind {
                ExprKind::Int(number) => self.literal(Number::Int(number.into()), ty, &value.span),
                ExprKind::Float(number) => self.literal(Number::Float(number), ty, &value.span),
                _ => Some(value.converted(ty)),
            };
        }
    }
}

fn has_return(stmt: &Stmt) -> bool {
    Node::Stmt(stmt).descendants().any(|node| matches!(node.stmt(), Some(StmtKind::Return(_))))
}
