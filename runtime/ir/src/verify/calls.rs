//! Calls match their functions, results match their types, and no function reaches itself.

use crate::diagnostic::count;
use crate::eval::Constants;
use crate::kernel::{Argument, Call, Formal, Function, FunctionId, Kernel, Name, Stmt, StmtKind, Type};
use crate::visit::Node;
use crate::{Code, Diagnostic, Span, Table, error_at};

/// The error for a call, at `span`, of a function that is already running.
pub fn recursion(function: &str, span: &Span) -> Diagnostic {
    error_at(Code::Type, span, format!("`{function}` calls itself, directly or through other functions"))
        .note("a PE has no stack, so there is no recursion")
        .help("use a loop")
}

/// The error for a call that passes `given` arguments to a function that takes `wanted`.
pub fn wrong_argument_count(called: &Name, wanted: usize, given: usize) -> Diagnostic {
    let message = format!("`{called}` takes {}, not {given}", count(wanted as u64, "argument"));
    error_at(Code::Type, &called.span, message)
}

/// Every function, each after those that it calls. A rule can then summarise them without recursing.
pub fn callees_first(kernel: &Kernel) -> Result<Vec<FunctionId>, Box<Diagnostic>> {
    #[derive(Clone, Copy, PartialEq)]
    enum State {
        New,
        Open,
        Done,
    }

    let calls = |id: FunctionId| {
        Node::within(&kernel.functions[id].body).filter_map(|node| Some((node.call()?, node)))
    };
    let mut states: Table<FunctionId, State> = vec![State::New; kernel.functions.len()].into();
    let mut order = Vec::new();
    for root in kernel.functions.ids() {
        let mut path = Vec::from_iter((states[root] == State::New).then(|| (root, calls(root))));
        while let Some((caller, rest)) = path.last_mut() {
            states[*caller] = State::Open;
            match rest.next() {
                None => {
                    states[*caller] = State::Done;
                    order.extend(path.pop().map(|(done, _)| done));
                }
                Some((&Call { function, .. }, node)) => match states[function] {
                    State::New => path.push((function, calls(function))),
                    State::Open => {
                        return Err(recursion(&kernel.functions[function].name.text, node.span()).into());
                    }
                    State::Done => {}
                },
            }
        }
    }
    Ok(order)
}

pub(super) fn check(kernel: &Kernel, constants: &Constants, is_whole: bool) -> Vec<Diagnostic> {
    let mut found = Vec::new();
    for node in Node::all(kernel) {
        let Some(call) = node.call() else { continue };
        let Function { name, formals, .. } = &kernel.functions[call.function];
        if formals.len() == call.arguments.len() {
            let check = |(formal, passed)| argument(kernel, constants, formal, passed, node);
            found.extend(kernel.passed(call).filter_map(check));
        } else if is_whole {
            let called = Name { text: name.text.clone(), span: node.span().clone() };
            let error = wrong_argument_count(&called, formals.len(), call.arguments.len());
            found.push(error.label(&name.span, "declared here"));
        }
    }
    if is_whole {
        found.extend(results(&kernel.body, None));
        found.extend(kernel.functions.values().flat_map(|function| results(&function.body, Some(function))));
    }
    found
}

fn argument(
    kernel: &Kernel,
    constants: &Constants,
    formal: Formal,
    passed: &Argument,
    call: Node<'_>,
) -> Option<Diagnostic> {
    let (formal, found, span) = match (formal, passed) {
        (Formal::Socket(_), Argument::Socket(_)) => return None,
        (Formal::Var(var), Argument::Value(value)) => {
            (&kernel.vars[var], &Type::Scalar(value.ty), &value.span)
        }
        (Formal::Var(var), Argument::Reference(place)) => {
            (&kernel.vars[var], kernel.type_of(place)?, &place.span)
        }
        (Formal::Var(var), Argument::Slice(first, len)) => {
            (&kernel.vars[var], &Type::array(Some(len.clone()), kernel.type_of(first)?.clone()), &first.span)
        }
        _ => return Some(error_at(Code::Type, call.span(), "this call mixes up a socket and a variable")),
    };
    (!constants.can_stand_for(&formal.ty, found)).then(|| {
        let is_slice = matches!(passed, Argument::Slice(..));
        let found = if is_slice { "a slice".to_owned() } else { format!("`{}`", kernel.describe(found)) };
        let message = format!("expected `{}`, found {found}", kernel.describe(&formal.ty));
        error_at(Code::Type, span, message).label(&formal.name.span, "the argument is declared here")
    })
}

fn results<'k>(body: &'k [Stmt], function: Option<&'k Function>) -> impl Iterator<Item = Diagnostic> {
    Node::within(body).filter_map(move |node| {
        let StmtKind::Return(value) = node.stmt()? else { return None };
        let wanted = function.and_then(|function| function.returns);
        (value.as_ref().map(|value| value.ty) != wanted).then(|| {
            let wanted = wanted.map_or("no value".to_owned(), |ty| format!("a value of the type `{ty}`"));
            error_at(Code::Type, node.span(), format!("this `return` must give {wanted}"))
        })
    })
}
