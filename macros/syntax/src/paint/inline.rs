//! Runs the tree symbolically: resolves names, inlines `define`s and includes, and records the graph.

use std::collections::HashMap;
use std::rc::Rc;
use std::sync::Arc;

use tungsten_ir::diagnostic::count;
use tungsten_ir::layout::{
    Binding, Bound, ColorOp, Layout, Name, Node, Number, NumberId, NumberOp, Operator, Param, ParamId,
};
use tungsten_ir::{Code, Diagnostic, Source, Span, error_at};

use super::ast::{Define, Expr, ExprKind, Statement};
use super::compose::{Composer, Composition};
use super::scope::{Scope, ScopeId, Scopes};
use super::value::{Operand, Value};
use super::{Checked, Errors, MAX_INLINED_DEPTH, MAX_INLINED_SIZE, Reported, builtins, parser};
use crate::loader::standard;
use crate::rust::{self, GenericArgument};
use crate::{Loader, Text};

#[derive(PartialEq, Eq)]
pub(super) enum FreeNames {
    Parameters,
    Errors,
    /// An include failed, and may have been meant to define them.
    Excused,
}

pub(super) struct Inliner<'a> {
    pub layout: Layout,
    pub errors: Errors,
    pub free_names: FreeNames,
    pub params: HashMap<String, ParamId>,
    pub loader: &'a mut dyn Loader,
    pub scopes: Scopes,
    pub composer: Composer,
    /// The colors and banks that modules and the standard library declare at their top level, by where.
    /// All the layouts that use them share them, since a machine has so few.
    shared: HashMap<Span, Value>,
    /// The modules that have been imported.
    modules: Vec<Arc<Source>>,
    including: Vec<Arc<Source>>,
    parsed: HashMap<*const Source, (Arc<Source>, Rc<[Statement]>)>,
    depth: usize,
    size: usize,
}

impl<'a> Inliner<'a> {
    pub fn new(layout: Layout, free_names: FreeNames, loader: &'a mut dyn Loader) -> Self {
        Self {
            params: layout.params.iter().map(|(id, param)| (param.name.text.clone(), id)).collect(),
            layout,
            errors: Errors::default(),
            free_names,
            loader,
            scopes: Scopes::new(),
            composer: Composer::default(),
            shared: HashMap::new(),
            modules: Vec::new(),
            including: Vec::new(),
            parsed: HashMap::new(),
            depth: 0,
            size: 0,
        }
    }

    pub fn run(mut self, text: &Text) -> (Layout, Composition, Vec<Diagnostic>) {
        let last = self.text(text);
        // After a syntax error, the last statement may be a fragment of the one that was meant.
        let well_formed = self.errors.0.iter().all(|error| !matches!(error.code, Code::Syntax | Code::Limit));
        match last {
            Some(Operand { value: Ok(Value::Region(root)), .. }) => self.layout.root = Some(root),
            Some(Operand { value: Ok(value), span }) if well_formed => {
                self.mismatch(&value, &span, "a region", "the last statement is the layout");
            }
            None if well_formed => {
                let error = error_at(Code::Type, &self.layout.name.span, "this layout has no region")
                    .help("a layout ends with the region to place, such as `union(left right)`");
                self.report(error);
            }
            _ => {}
        }
        self.compose()
    }

    pub fn report(&mut self, error: Diagnostic) -> Reported {
        let error = match self.scopes.outermost_call() {
            Some(call) if error.code != Code::Limit => error.label(&call, "in this call"),
            _ => error,
        };
        self.errors.report(error);
        Reported
    }

    pub fn node<Op>(&self, op: Op, span: &Span) -> Node<Op> {
        Node { op, span: span.clone(), called_at: self.scopes.outermost_call() }
    }

    pub fn number(&mut self, op: NumberOp, span: &Span) -> NumberId {
        let node = self.node(op, span);
        self.layout.numbers.push(node)
    }

    pub fn literal(&mut self, value: i64, span: &Span) -> NumberId {
        self.number(NumberOp::Literal(Number::Int(value)), span)
    }

    /// Does one step of inlining, within the limits.
    pub fn step<T>(&mut self, span: &Span, step: impl FnOnce(&mut Self) -> Checked<T>) -> Checked<T> {
        if self.size > MAX_INLINED_SIZE || self.errors.0.len() == Errors::LIMIT {
            return Err(Reported);
        }
        self.size += 1;
        let message = if self.size > MAX_INLINED_SIZE {
            format!("the layout has more than {MAX_INLINED_SIZE} operations once its `define`s are inlined")
        } else if self.depth == MAX_INLINED_DEPTH {
            self.size = usize::MAX;
            format!("calls, includes and expressions are nested more than {MAX_INLINED_DEPTH} deep")
        } else {
            self.depth += 1;
            let result = step(self);
            self.depth -= 1;
            return result;
        };
        let help =
            "`hstackrep`, `vstackrep`, `rep` and `arrayplace` make any number of copies in one operation";
        Err(self.report(error_at(Code::Limit, span, message).help(help)))
    }

    pub fn parse(&mut self, text: &Text) -> Rc<[Statement]> {
        let entry = self.parsed.entry(Arc::as_ptr(&text.source));
        entry.or_insert_with(|| (text.source.clone(), parser::parse(text, &mut self.errors).into())).1.clone()
    }

    /// Runs a module.
    pub fn shared_text(&mut self, text: &Text) {
        self.modules.push(text.source.clone());
        self.text(text);
    }

    pub fn text(&mut self, text: &Text) -> Option<Operand> {
        let statements = self.parse(text);
        self.including.push(text.source.clone());
        let last = self.statements(&statements);
        self.including.pop();
        last
    }

    /// The value of the last statement that has one.
    fn statements(&mut self, statements: &[Statement]) -> Option<Operand> {
        let mut last = None;
        for statement in statements {
            match statement {
                Statement::Let(name, expr) => {
                    let mut operand = self.operand(expr);
                    operand.value = operand.value.map(|value| self.share(value, expr));
                    self.bind(name, operand.value.clone());
                    last = Some(operand);
                }
                Statement::Define(name, define) => {
                    _ = self.step(&name.span, |this| {
                        Ok(this.scopes.innermost().functions.insert(name.text.clone(), define.clone()))
                    });
                }
                Statement::Include(name) | Statement::Import(name) => {
                    let read = self.step(&name.span, |this| match statement {
                        Statement::Include(_) => this.include(name),
                        _ => this.import(name).map(|()| None),
                    });
                    last = read
                        .unwrap_or_else(|reported| {
                            self.free_names = FreeNames::Excused;
                            Some(Operand { value: Err(reported), span: name.span.clone() })
                        })
                        .or(last);
                }
                Statement::Expr(expr) => last = Some(self.operand(expr)),
            }
        }
        last
    }

    fn include(&mut self, path: &Name) -> Checked<Option<Operand>> {
        let text = self.loader.load(&path.text, &path.span).map_err(|error| self.report(error))?;
        if let Some(first) = self.including.iter().position(|source| Arc::ptr_eq(source, &text.source)) {
            let cycle: Vec<&str> =
                self.including[first..].iter().map(|source| source.name.as_str()).collect();
            let error = error_at(Code::Limit, &path.span, format!("`{}` includes itself", text.source.name))
                .note(format!("{} -> {}", cycle.join(" -> "), text.source.name));
            return Err(self.report(error));
        }
        Ok(self.text(&text))
    }

    /// The value that the `let` of `expr` had the first time, if it declares something that is shared.
    fn share(&mut self, value: Value, expr: &Expr) -> Value {
        let source = &expr.span.source;
        let is_shared = expr.span.in_library() || self.modules.iter().any(|it| Arc::ptr_eq(it, source));
        match value {
            Value::Color(_) | Value::Bank(_) if is_shared && self.scopes.at_top_level() => {
                self.shared.entry(expr.span.clone()).or_insert(value).clone()
            }
            _ => value,
        }
    }

    fn bind(&mut self, name: &Name, value: Checked<Value>) {
        if let Ok(Value::Color(color)) = value
            && let ColorOp::New { name: unnamed @ None, .. } = &mut self.layout.colors[color].op
        {
            *unnamed = Some(name.text.clone());
        }
        self.scopes.innermost().values.insert(name.text.clone(), value);
    }

    fn operand(&mut self, expr: &Expr) -> Operand {
        Operand { value: self.step(&expr.span, |this| this.value(expr)), span: expr.span.clone() }
    }

    fn number_operand(&mut self, expr: &Expr, operator: &str) -> Checked<NumberId> {
        match self.operand(expr).value? {
            Value::Number(number) => Ok(number),
            _ if operator == "//" => {
                let error =
                    Diagnostic::error(Code::Syntax, "in a Paint file `//` divides, and this is not a number");
                Err(self.report(error.label(&expr.span, "").help("comments are written `(* like this *)`")))
            }
            other => {
                Err(self.mismatch(&other, &expr.span, "a number", &format!("`{operator}` works on numbers")))
            }
        }
    }

    fn value(&mut self, expr: &Expr) -> Checked<Value> {
        let op = match &expr.kind {
            ExprKind::Number(value) => NumberOp::Literal(*value),
            ExprKind::Placed(name) => NumberOp::Placed(name.clone()),
            ExprKind::Negate(operand) => NumberOp::Negate(self.number_operand(operand, "-")?),
            ExprKind::Not(operand) => {
                let operand = self.number_operand(operand, "!")?;
                NumberOp::Binary(Operator::Equal, operand, self.literal(0, &expr.span))
            }
            ExprKind::Chain(first, rest) => return self.chain(first, rest).map(Value::Number),
            ExprKind::Rust => return Ok(Value::Number(self.rust_number(&expr.span))),
            ExprKind::Name(name) => return self.look_up(name),
            ExprKind::Symbol(name) => return Ok(Value::Symbol(name.clone())),
            ExprKind::Rule(rule) => return Ok(Value::Rule(Rc::new(rule.clone()))),
            ExprKind::Call(function, arguments) => return self.call(function, arguments, &expr.span),
            ExprKind::Bindings(bindings) => return self.bindings(bindings),
            ExprKind::List(items) => {
                items.iter().try_for_each(|item| self.operand(item).value.map(drop))?;
                return Ok(Value::Detail);
            }
            ExprKind::Invalid => return Err(Reported),
        };
        Ok(Value::Number(self.number(op, &expr.span)))
    }

    fn chain(&mut self, first: &Expr, rest: &[(Operator, Expr)]) -> Checked<NumberId> {
        let mut left = self.number_operand(first, rest[0].0.symbol())?;
        for (operator, expr) in rest {
            let right = self.number_operand(expr, operator.symbol())?;
            left = self.number(NumberOp::Binary(*operator, left, right), &first.span.to(&expr.span));
        }
        Ok(left)
    }

    fn bindings(&mut self, bindings: &[(Name, Expr)]) -> Checked<Value> {
        let mut bound = Vec::new();
        for (name, expr) in bindings {
            let value = self.operand(expr).value.and_then(|value| match value {
                Value::Number(number) => Ok(Bound::Number(number)),
                Value::Color(color) => Ok(Bound::Color(color)),
                Value::Type(ty) => {
                    let dummy = self.literal(0, &expr.span);
                    self.composer.types.insert(dummy, ty);
                    Ok(Bound::Number(dummy))
                }
                Value::Bank(_) => {
                    Err(self.mismatch(&value, &expr.span, "a color", "bind a socket to `color(bank)`"))
                }
                _ => {
                    let why = "a binding gives a parameter a number, or a socket a color";
                    Err(self.mismatch(&value, &expr.span, "a number or a color", why))
                }
            });
            bound.push(value.map(|value| Binding { name: name.clone(), value }));
        }
        bound.into_iter().collect::<Checked<_>>().map(Value::Bindings)
    }

    fn look_up(&mut self, name: &Name) -> Checked<Value> {
        if let Some(value) = self.scopes.variable(&name.text) {
            return value;
        }
        let param = self.params.get(&name.text).filter(|_| self.scopes.sees_outermost());
        let param = match (param, &self.free_names) {
            (Some(&param), _) => param,
            (None, FreeNames::Errors | FreeNames::Excused) if let Some(ty) = rust::scalar(&name.text) => {
                return Ok(Value::Type(GenericArgument::Type(ty)));
            }
            (None, FreeNames::Excused) => return Err(Reported),
            (None, FreeNames::Errors) => return Err(self.unknown_value(&name.text, &name.span)),
            (None, FreeNames::Parameters) => {
                let param = self.layout.params.push(Param { name: name.clone(), ty: None });
                self.params.insert(name.text.clone(), param);
                param
            }
        };
        Ok(Value::Number(self.number(NumberOp::Param(param), &name.span)))
    }

    fn unknown_value(&mut self, name: &str, span: &Span) -> Reported {
        let variables = self.scopes.visible().flat_map(|(_, scope)| scope.values.keys());
        let known =
            Vec::from_iter(variables.chain(self.params.keys()).map(String::as_str).filter(|it| *it != name));
        let error = error_at(Code::UnknownName, span, format!("nothing is called `{name}` here"));
        let error = if self.scopes.function(name).is_some() || builtins::find(name).is_some() {
            error.help(format!("`{name}` is a function; a call's `(` touches its name, as in `{name}(...)`"))
        } else if self.free_names == FreeNames::Errors {
            error.help("define it with `let`, or add it to the layout's parameters").suggest(name, known)
        } else {
            error.help("define it with `let`; only numbers can be parameters").suggest(name, known)
        };
        self.report(error)
    }

    /// Reports `value`, written at `span`, where `wanted` is needed because of `why`.
    pub fn mismatch(&mut self, value: &Value, span: &Span, wanted: &str, why: &str) -> Reported {
        // A free name was taken for a parameter, but no number can be meant here.
        if let Value::Number(number) = value
            && let Node { op: NumberOp::Param(param), span: written, .. } = &self.layout.numbers[*number]
            && self.layout.params[*param].ty.is_none()
            && wanted != "a symbol"
        {
            let written = written.clone();
            return self.unknown_value(written.text(), &written);
        }
        let error = Diagnostic::error(Code::Type, format!("expected {wanted}, found {}", value.kind()));
        self.report(error.label(span, "").help(why))
    }

    fn call(&mut self, function: &Name, arguments: &[Expr], span: &Span) -> Checked<Value> {
        let define = self.scopes.function(&function.text);
        let mut operands = Vec::new();
        for (index, argument) in arguments.iter().enumerate() {
            let is_free = |name: &Name| define.is_none() && self.scopes.variable(&name.text).is_none();
            let span = argument.span.clone();
            operands.push(match &argument.kind {
                ExprKind::Name(name)
                    if builtins::is_anchor(&function.text, index, arguments.len()) && is_free(name) =>
                {
                    Operand { value: Ok(Value::Detail), span }
                }
                ExprKind::Name(name)
                    if index == 1 && matches!(&*function.text, "code" | "name") && is_free(name) =>
                {
                    Operand { value: Err(self.unquoted(name)), span }
                }
                _ => self.operand(argument),
            });
        }
        match (define, builtins::find(&function.text)) {
            (Some((parent, define)), _) => self.inline(function, &define, parent, operands, span),
            (None, Some(builtin)) => {
                if function.text == "name" {
                    self.qualify(&mut operands, span)?;
                }
                builtin.apply(self, operands, span)
            }
            (None, None) => {
                self.nested(function, &operands, span).unwrap_or_else(|| Err(self.unknown_function(function)))
            }
        }
    }

    /// Reports a bare name where a kernel's or a region's symbol belongs.
    fn unquoted(&mut self, Name { text, span }: &Name) -> Reported {
        let mut error = error_at(Code::Type, span, format!("expected a symbol, found the name `{text}`"))
            .help(format!("write `'{text}` or `\"{text}\"`"));
        if self.free_names != FreeNames::Parameters {
            error = error
                .note("a `macro_rules!` passes a symbol as a `lifetime` or a `literal`, not as an `ident`");
        }
        self.report(error)
    }

    fn unknown_function(&mut self, Name { text, span }: &Name) -> Reported {
        if self.free_names == FreeNames::Excused {
            return Reported;
        }
        let error = error_at(Code::UnknownName, span, format!("no function is called `{text}`"));
        let error = if self.scopes.variable(text).is_some() || self.params.contains_key(text) {
            error.help(format!("`{text}` is a value; put a space before the `(` of the next one"))
        } else if let Some(module) = standard::module_defining(text) {
            error.help(format!("the standard library has it; add `include \"std/{module}.paint\"`"))
        } else {
            let defined = self.scopes.visible().flat_map(|(_, scope)| scope.functions.keys());
            error.suggest(
                text,
                defined.map(String::as_str).chain(builtins::names().map(|name| -> &str { name })),
            )
        };
        self.report(error)
    }

    fn inline(
        &mut self,
        function: &Name,
        define: &Rc<Define>,
        parent: ScopeId,
        operands: Vec<Operand>,
        span: &Span,
    ) -> Checked<Value> {
        let (name, formals) = (&function.text, define.formals.as_ref().ok_or(Reported)?);
        if formals.len() != operands.len() {
            let names: Vec<&str> = formals.iter().map(|formal| formal.text.as_str()).collect();
            let usage = format!("{name}({})", names.join(" "));
            return Err(self.wrong_count(&usage, &operands, span));
        }
        if self.scopes.is_running(define) {
            let error = error_at(Code::Limit, span, format!("`{name}` calls itself"))
                .note("every `define` is inlined, and `setif` builds both of its sides")
                .help("repeat a region with `hstackrep`, `vstackrep`, `rep` or `arrayplace`");
            return Err(self.report(error));
        }
        self.scopes.enter(Scope {
            parent: Some(parent),
            define: Some(define.clone()),
            entered_at: Some(span.clone()),
            ..Scope::default()
        });
        formals.iter().zip(operands).for_each(|(formal, operand)| self.bind(formal, operand.value));
        let last = self.statements(&define.body);
        self.scopes.leave();
        last.map(|last| last.value).unwrap_or_else(|| {
            let error = error_at(Code::Type, span, format!("`{name}` has no value"));
            Err(self.report(error.help("the last statement of a `define` is its value")))
        })
    }

    /// Reports a call that does not have the arguments of `usage`.
    pub fn wrong_count(&mut self, usage: &str, operands: &[Operand], span: &Span) -> Reported {
        let message = format!("expected `{usage}`, found {}", count(operands.len() as u64, "argument"));
        let mut error = error_at(Code::Type, span, message);
        if operands.first().is_some_and(|first| first.span.start < span.start) {
            error = error.note("the name before the `:` is the first argument");
        }
        if let Some(joined) = operands.iter().find(|operand| operand.span.text().contains(" -")) {
            error = error.label(&joined.span, "this is one argument");
            error = error
                .help("after a value `-` subtracts; write a negative argument in parentheses, as `(-1)`");
        }
        self.report(error)
    }
}
