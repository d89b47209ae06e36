//! Writes out what our reference only assumes: that variables start as zeros, and when globals get their values.
//!
//! Conversions and the types of receives are explicit in the IR already, and the printer shows them as casts.

use std::collections::HashSet;

use tungsten_compile::Program;
use tungsten_ir::effects::Effect;
use tungsten_ir::eval::Constants;
use tungsten_ir::kernel::*;
use tungsten_ir::visit::{self, Node};
use tungsten_ir::{Code, error_at};

use super::generated::{self, expr, local, stmt, whole};
use super::{Printed, expand_statements};

pub fn make_explicit(kernel: &mut Kernel, program: &Program) -> Printed {
    choose_output_queues_by_id(kernel)?;
    zero_globals(kernel, program);
    let (constants, read) = (Constants::unbound(kernel), read_variables(kernel));
    expand_statements(kernel, |kernel, stmt, rest| match stmt.kind {
        StmtKind::Declare(var, Some(init)) if kernel.vars[var].storage == Storage::Global => {
            vec![assign_global(kernel, var, init)]
        }
        StmtKind::Declare(var, None)
            if has_own_memory(&kernel.vars[var])
                && !kernel.vars[var].name.span.in_library()
                && read.contains(&var)
                && !(FirstUse { kernel, constants: &constants, var }).overwrites_in(rest) =>
        {
            zero_local(kernel, var, stmt)
        }
        _ => vec![stmt],
    });
    Ok(())
}

/// `[[oq=1]]` becomes `[[dir=out, id=1]]`, which a socket that also receives cannot have.
fn choose_output_queues_by_id(kernel: &mut Kernel) -> Printed {
    let received = Node::all(kernel).flat_map(Node::effects).filter_map(|effect| match effect {
        Effect::Receive(Endpoint::Socket(id))
        | Effect::Describe(Endpoint::Socket(id))
        | Effect::Dispatch(id) => Some(id),
        _ => None,
    });
    let received: HashSet<SocketId> = received.collect();
    for id in kernel.sockets.ids() {
        let socket = &mut kernel.sockets[id];
        let Some(queue) = &socket.output_queue else { continue };
        if received.contains(&id) {
            let message = format!("`{}` chooses its output queue, and also receives", socket.name);
            let error = error_at(Code::Extension, &queue.span, message);
            return Err(error.help("use one socket for each direction, and bind both to the color").into());
        }
        socket.direction = Some(Direction::Out);
    }
    Ok(())
}

fn has_own_memory(var: &Var) -> bool {
    matches!(var.placement, Placement::Free | Placement::Bank(_))
}

/// A zero for the first scalar of `ty`, in all of its braces. The rest is padded.
fn zero(kernel: &Kernel, ty: &Type) -> Init {
    let first = match ty {
        &Type::Scalar(ty) => return Init::Value(zero_of(ty)),
        Type::Array(array) => Some(&array.element),
        &Type::Record(id) => kernel.records[id].fields.first().map(|field| &field.ty),
    };
    Init::List(first.map(|first| zero(kernel, first)).into_iter().collect(), generated::span())
}

fn zero_of(ty: Scalar) -> Expr {
    expr(if ty.is_float() { ExprKind::Float(0.0) } else { ExprKind::Int(0) }, ty)
}

/// An initialiser costs no cycles. An array without elements can have none, and one that shares its memory
/// must not undo the other's.
fn zero_globals(kernel: &mut Kernel, program: &Program) {
    let images = program.images.values().filter(|image| image.kernel.text == kernel.name.text);
    let empty = images.flat_map(|image| &image.symbols).filter(|symbol| symbol.shape.words() == 0);
    let empty: Vec<&Name> = empty.map(|symbol| &symbol.name).collect();
    let preset: HashSet<VarId> =
        kernel.vars.values().filter(|var| var.init.is_some()).filter_map(Var::alias_of).collect();
    for id in kernel.vars.ids() {
        let var = &kernel.vars[id];
        if var.storage == Storage::Global
            && has_own_memory(var)
            && !empty.contains(&&var.name)
            && !preset.contains(&id)
        {
            kernel.vars[id].init = Some(var.init.clone().unwrap_or_else(|| zero(kernel, &var.ty)));
        }
    }
}

/// All globals are declared before any code, so an initialiser that has to run becomes an assignment.
fn assign_global(kernel: &mut Kernel, var: VarId, init: Init) -> Stmt {
    match init {
        Init::Value(value) => Stmt { span: value.span.clone(), kind: StmtKind::Assign(whole(var), value) },
        Init::List(..) => {
            let Var { name, ty, .. } = &kernel.vars[var];
            let filled = kernel.vars.push(local(&format!("{name}_initial"), ty.clone()));
            let steps = [StmtKind::Declare(filled, Some(init)), StmtKind::Copy(whole(var), whole(filled))];
            stmt(StmtKind::Block(steps.map(stmt).into()))
        }
    }
}

/// Arrays of scalars are cleared by loops, which also serve when a parameter makes them empty.
fn zero_local(kernel: &mut Kernel, var: VarId, declaration: Stmt) -> Block {
    let ty = kernel.vars[var].ty.clone();
    let (Type::Array(_), &Type::Scalar(element)) = (&ty, ty.innermost()) else {
        return vec![Stmt { kind: StmtKind::Declare(var, Some(zero(kernel, &ty))), ..declaration }];
    };
    let ranges: Vec<Range> = (ty.dimensions())
        .map(|array| {
            let index = kernel.indices.push(LoopIndex { name: generated::name("i") });
            Range { index, start: zero_of(Scalar::Xp), end: array.len.clone() }
        })
        .collect();
    let counter = |range: &Range| Step::Index(expr(ExprKind::Index(range.index), Scalar::Xp));
    let place = Place { path: ranges.iter().map(counter).collect(), ..whole(var) };
    let store = stmt(StmtKind::Assign(place, zero_of(element)));
    let repeated =
        |body, range| stmt(StmtKind::For(Box::new(For { range, parallel: false, until: None, body })));
    let clear = ranges.into_iter().rfold(store, repeated);
    vec![declaration, clear]
}

/// The variables that are named other than as the target of an assignment.
fn read_variables(kernel: &Kernel) -> HashSet<VarId> {
    let mut read: HashSet<VarId> = indirectly_used(kernel).collect();
    for root in Node::roots(kernel) {
        let nodes = root.pruned(|node, below| match node.stmt() {
            Some(StmtKind::Assign(place, value)) => {
                below.extend(visit::indices(place).chain([value]).map(Node::Expr))
            }
            _ => node.push_children(below),
        });
        read.extend(
            nodes.filter_map(|node| if let Node::Place(place) = node { Some(place.var) } else { None }),
        );
    }
    read
}

/// The variables that code can read without naming them.
fn indirectly_used(kernel: &Kernel) -> impl Iterator<Item = VarId> {
    let aliased = kernel.vars.values().filter_map(Var::alias_of);
    aliased.chain(kernel.walks.values().map(|walk| walk.element.var))
}

/// Finds out whether a local is written in full before anything reads it.
struct FirstUse<'k> {
    kernel: &'k Kernel,
    constants: &'k Constants,
    var: VarId,
}

impl FirstUse<'_> {
    fn overwrites_in(&self, block: &[Stmt]) -> bool {
        indirectly_used(self.kernel).all(|var| var != self.var)
            && block.iter().find(|it| Node::Stmt(it).names(self.var)).is_some_and(|it| self.overwrites(it))
    }

    fn overwrites(&self, stmt: &Stmt) -> bool {
        match &stmt.kind {
            StmtKind::SetBase(var, address) => *var == self.var && !Node::Expr(address).names(self.var),
            StmtKind::Block(block) => self.overwrites_in(block),
            StmtKind::Microthread(_, body) => self.overwrites(body),
            StmtKind::If(condition, then, Some(otherwise)) => {
                !Node::Expr(condition).names(self.var) && self.overwrites(then) && self.overwrites(otherwise)
            }
            StmtKind::Parallel(arms) => {
                let mut users = arms.iter().filter(|arm| Node::Stmt(arm).names(self.var));
                users.next().is_some_and(|only| users.next().is_none() && self.overwrites(only))
            }
            _ => self.fills(stmt, &mut Vec::new()),
        }
    }

    /// Whether `stmt` stores to every element, by one loop for each dimension. `loops` are those around it.
    fn fills<'s>(&self, stmt: &'s Stmt, loops: &mut Vec<&'s Range>) -> bool {
        let (target, source) = match &tungsten_ir::flow::sole(self.constants, stmt).kind {
            StmtKind::For(each) if each.until.is_none() => {
                loops.push(&each.range);
                return self.fills(&each.body, loops);
            }
            StmtKind::Assign(target, value) => (target, Node::Expr(value)),
            StmtKind::Copy(target, source) => (target, Node::Place(source)),
            StmtKind::Sum(sum) if sum.stores => (&sum.target, Node::Expr(&sum.term)),
            _ => return false,
        };
        let covers = |((step, range), array): ((&Step, &&Range), &Array)| {
            matches!(step, Step::Index(Expr { kind: ExprKind::Index(index), .. }) if *index == range.index)
                && self.constants.integer(&range.start) == Some(0)
                && range.end.as_ref().zip(array.len.as_ref()).is_some_and(|(end, len)| end.kind == len.kind)
        };
        let dimensions = self.kernel.vars[self.var].ty.dimensions();
        let covered = target.path.iter().zip(loops.iter()).zip(dimensions).filter(|&it| covers(it)).count();
        target.var == self.var
            && !source.names(self.var)
            && covered == target.path.len()
            && covered == loops.len()
    }
}
