//! Makes a copy of a function for each way in which it is called that the vendor's language cannot express.
//!
//! The front end has already made one function for each type argument. The copies here also fix socket
//! arguments and the lengths that a view needs. In the standard library they fix arguments that name its
//! constants, such as `SUM` and `ROW`, and leave out the branches that those rule out.

use std::collections::{HashMap, HashSet};
use std::mem;

use tungsten_ir::Table;
use tungsten_ir::effects::Effect;
use tungsten_ir::eval::Constants;
use tungsten_ir::kernel::*;
use tungsten_ir::visit::{Node, NodeMut};

use super::generated::expr;
use super::views::{product, view_type};
use crate::names::identifier;

/// What a copy has in place of one formal argument.
#[derive(Clone, PartialEq)]
enum Fixed {
    Socket(SocketId),
    Constant(ConstId),
    /// The argument stays, with the lengths that its declaration left out.
    Type(Type),
}

/// One entry for each formal argument.
type Signature = Vec<Option<Fixed>>;

struct Specialiser<'k> {
    original: &'k Kernel,
    constants: Constants,
    need_lengths: HashSet<VarId>,
    kernel: Kernel,
    copies: HashMap<FunctionId, Vec<(Signature, FunctionId)>>,
}

pub fn specialise(original: &Kernel) -> Kernel {
    let kernel = Kernel { functions: Table::default(), ..original.clone() };
    let mut this = Specialiser {
        original,
        constants: Constants::unbound(original),
        need_lengths: need_lengths(original),
        kernel,
        copies: HashMap::new(),
    };
    let (mut body, mut teardown) = (mem::take(&mut this.kernel.body), this.kernel.teardown.take());
    body.iter_mut().chain(&mut teardown).for_each(|stmt| this.redirect_calls(stmt));
    // Keep the functions that nothing calls, for whoever goes on working in the exported files.
    for (id, function) in original.functions.iter() {
        let is_plain = function.formals.iter().all(|&formal| match formal {
            Formal::Var(var) => !this.need_lengths.contains(&var),
            Formal::Socket(_) => false,
        });
        if is_plain && !function.name.span.in_library() {
            this.copy(id, vec![None; function.formals.len()]);
        }
    }
    Kernel { body, teardown, ..this.kernel }
}

impl Specialiser<'_> {
    fn redirect_calls(&mut self, stmt: &mut Stmt) {
        NodeMut::Stmt(stmt).rewrite(&mut |node| match node {
            NodeMut::Expr(Expr { kind: ExprKind::Call(call), .. }) => self.redirect(call),
            NodeMut::Stmt(stmt) => {
                let has_effects =
                    Node::Stmt(stmt).exprs().any(|it| matches!(it, ExprKind::Receive(_) | ExprKind::Call(_)));
                if let StmtKind::Call(call) = &mut stmt.kind {
                    self.redirect(call);
                    if !has_effects && only_asserts(&self.kernel.functions[call.function]) {
                        stmt.kind = StmtKind::Block(Block::new());
                    }
                }
            }
            _ => {}
        });
    }

    fn redirect(&mut self, call: &mut Call) {
        let function = &self.original.functions[call.function];
        let signature: Signature =
            self.original.passed(call).map(|(formal, given)| self.fixed(function, formal, given)).collect();
        let mut kept = signature.iter().map(|fixed| matches!(fixed, None | Some(Fixed::Type(_))));
        call.arguments.retain(|_| kept.next().unwrap_or(true));
        // The front end passes the size of an array as the product of its lengths.
        for argument in &mut call.arguments {
            if let Argument::Value(value) = argument
                && let ExprKind::Binary(BinaryOp::Multiply, left, right) = &value.kind
            {
                *value = product(Expr::clone(left), Expr::clone(right));
            }
        }
        call.function = self.copy(call.function, signature);
    }

    fn fixed(&self, function: &Function, formal: Formal, given: &Argument) -> Option<Fixed> {
        match (formal, given) {
            (_, Argument::Socket(socket)) => Some(Fixed::Socket(*socket)),
            (Formal::Var(var), &Argument::Value(Expr { kind: ExprKind::Const(id), .. })) => {
                let constant = &self.original.consts[id];
                let is_option = function.name.span.in_library()
                    && constant.name.span.in_library()
                    && matches!(constant.value.kind, ExprKind::Int(_));
                let changes = |effect| match effect {
                    Effect::Write(to) => to.var == var,
                    Effect::Call(call) => {
                        call.arguments.iter().filter_map(Argument::place).any(|it| it.var == var)
                    }
                    _ => false,
                };
                let mut effects = Node::within(&function.body).flat_map(Node::effects);
                (is_option && !effects.any(changes)).then_some(Fixed::Constant(id))
            }
            (Formal::Var(var), _) if self.need_lengths.contains(&var) => {
                let passed = view_type(&self.kernel, formal, given);
                let passed = passed.as_ref().or_else(|| self.kernel.type_of(given.place()?))?;
                Some(Fixed::Type(with_lengths(&self.original.vars[var].ty, passed)))
            }
            _ => None,
        }
    }

    fn copy(&mut self, id: FunctionId, signature: Signature) -> FunctionId {
        let mut known = self.copies.get(&id).into_iter().flatten();
        if let Some(&(_, copy)) = known.find(|(other, _)| *other == signature) {
            return copy;
        }
        let mut function = self.original.functions[id].clone();
        function.name.text = identifier(&function.name.text);
        for (formal, fixed) in mem::take(&mut function.formals).into_iter().zip(&signature) {
            self.fix(&mut function, formal, fixed.as_ref());
        }
        if function.name.span.in_library() {
            for stmt in &mut function.body {
                NodeMut::Stmt(stmt).rewrite(&mut |node| fold(&self.constants, node));
            }
        }
        function.body.iter_mut().for_each(|stmt| self.redirect_calls(stmt));
        let copy = self.kernel.functions.push(function);
        self.copies.entry(id).or_default().push((signature, copy));
        copy
    }

    /// Puts `fixed` in the place of `formal`, or else gives the function that argument back.
    fn fix(&mut self, function: &mut Function, formal: Formal, fixed: Option<&Fixed>) {
        let mut rewrite = |mut change: &mut dyn FnMut(NodeMut<'_>)| {
            function.body.iter_mut().for_each(|stmt| NodeMut::Stmt(stmt).rewrite(&mut change));
        };
        match (formal, fixed) {
            (Formal::Socket(formal), Some(&Fixed::Socket(actual))) => {
                rewrite(&mut |node| {
                    node.sockets().into_iter().filter(|it| **it == formal).for_each(|it| *it = actual)
                });
                function.name.text += &format!("_{}", self.kernel.sockets[actual].name);
            }
            (Formal::Var(formal), Some(&Fixed::Constant(id))) => {
                rewrite(&mut |node| {
                    if let NodeMut::Expr(expr) = node
                        && matches!(&expr.kind, ExprKind::Load(place) if place.var == formal)
                    {
                        expr.kind = ExprKind::Const(id);
                    }
                });
                function.name.text += &format!("_{}", self.kernel.consts[id].name);
            }
            (Formal::Var(formal), Some(Fixed::Type(ty))) => {
                let sized =
                    self.kernel.vars.push(Var { ty: ty.clone(), ..self.original.vars[formal].clone() });
                rewrite(&mut |node| match node {
                    NodeMut::Place(Place { var, .. })
                    | NodeMut::Stmt(Stmt { kind: StmtKind::SetBase(var, _), .. })
                        if *var == formal =>
                    {
                        *var = sized
                    }
                    _ => {}
                });
                function.formals.push(Formal::Var(sized));
            }
            _ => function.formals.push(formal),
        }
    }
}

/// The arguments that are declared without a length which a view needs, here or in a function that they go on to.
fn need_lengths(kernel: &Kernel) -> HashSet<VarId> {
    let is_open = |ty: &Type| ty.dimensions().any(|array| array.len.is_none());
    let mut found = HashSet::new();
    loop {
        let known = found.len();
        for (formal, argument) in
            Node::all(kernel).filter_map(Node::call).flat_map(|call| kernel.passed(call))
        {
            let Some(place) = argument.place().filter(|place| is_open(&kernel.vars[place.var].ty)) else {
                continue;
            };
            let is_needed = match view_type(kernel, formal, argument) {
                Some(view) => is_open(&view),
                None => matches!(formal, Formal::Var(var) if found.contains(&var)),
            };
            found.extend(is_needed.then_some(place.var));
        }
        if found.len() == known {
            return found;
        }
    }
}

/// Whether a function of the library only checks its arguments, so that nothing of it would be left.
fn only_asserts(function: &Function) -> bool {
    let is_idle = |stmt: &Stmt| match &stmt.kind {
        StmtKind::Block(block) => block.is_empty(),
        kind => matches!(kind, StmtKind::Assert(..)),
    };
    function.name.span.in_library() && function.body.iter().all(is_idle)
}

/// `declared`, with the lengths of `actual` where it has none.
fn with_lengths(declared: &Type, actual: &Type) -> Type {
    let Type::Array(wanted) = declared else { return declared.clone() };
    match actual {
        Type::Array(given) if actual.dimensions().count() >= declared.dimensions().count() => Type::array(
            wanted.len.clone().or_else(|| given.len.clone()),
            with_lengths(&wanted.element, &given.element),
        ),
        // A single element was passed, which the function sees as an array of length 1.
        _ => Type::array(Some(expr(ExprKind::Int(1), Scalar::Xp)), with_lengths(&wanted.element, actual)),
    }
}

/// Replaces a choice that no parameter affects with the side that it chooses.
fn fold(constants: &Constants, node: NodeMut<'_>) {
    match node {
        NodeMut::Expr(expr) => {
            if let Some(chosen) = chosen_operand(constants, expr) {
                *expr = chosen;
            }
        }
        NodeMut::Stmt(stmt) => {
            // A condition need not be 0 or 1, so there any right operand can stand alone.
            if let StmtKind::If(condition, ..) = &mut stmt.kind
                && let ExprKind::Binary(BinaryOp::And | BinaryOp::Or, left, right) = &condition.kind
                && constants.truth(left).is_some()
            {
                *condition = Expr::clone(right);
            }
            if let StmtKind::If(condition, then, otherwise) = &stmt.kind
                && let Some(holds) = constants.truth(condition)
            {
                let chosen = if holds { Some(then) } else { otherwise.as_ref() };
                stmt.kind = chosen.map_or(StmtKind::Block(Block::new()), |chosen| chosen.kind.clone());
            }
        }
        NodeMut::Place(_) => {}
    }
}

fn chosen_operand(constants: &Constants, expr: &Expr) -> Option<Expr> {
    match &expr.kind {
        ExprKind::Select(condition, then, otherwise) => {
            Some(Expr::clone(if constants.truth(condition)? { then } else { otherwise }))
        }
        ExprKind::Binary(op @ (BinaryOp::And | BinaryOp::Or), left, right) => {
            let is_truth = matches!(right.kind, ExprKind::Binary(op, ..)
                if op.is_comparison() || op.is_logical());
            let holds = constants.truth(left)?;
            if holds == (*op == BinaryOp::Or) {
                return Some(Expr { kind: ExprKind::Int(holds.into()), ..expr.clone() });
            }
            is_truth.then(|| Expr::clone(right))
        }
        _ => None,
    }
}
