//! What a kernel's statements touch: the reads that may see host data, and what threads share.

mod conflicts;
mod extent;
mod linear;
mod written;

use std::collections::HashMap;
use std::mem;

use conflicts::Condition;
pub(crate) use conflicts::{Conflict, Shared, Use};
use extent::{Extent, Loop, Reach};
pub(crate) use linear::Arithmetic;
use tungsten_ir::kernel::{
    Argument, Call, Direction, Dispatch, Endpoint, Expr, ExprKind, For, Formal, Kernel, LockId, Place, Range,
    SocketId, Step, Stmt, StmtKind, Storage, Type, Until, VarId, Walk,
};
use tungsten_ir::{Span, Table};
use written::Written;

use crate::parts::{Key, Part};
use crate::placed::Placed;
use crate::storage::{Home, Nature};

#[derive(Default)]
pub(crate) struct Footprint<'k> {
    /// The places that may read what the host or the clock put there, each with its variable.
    pub unknown_reads: HashMap<Key, VarId>,
    /// The uses of walks whose course such a read decides.
    pub unknown_walks: HashMap<Key, VarId>,
    pub conflicts: Vec<Conflict<'k>>,
    /// A loop that ends `until empty`.
    pub until_empty: Option<&'k Span>,
}

/// What a name stands for here: a part of a variable, and the type of that part.
#[derive(Clone)]
struct Binding<'k> {
    var: VarId,
    instance: usize,
    extent: Extent,
    ty: &'k Type,
}

struct Walker<'k> {
    kernel: &'k Kernel,
    placed: &'k Placed<'k>,
    homes: &'k Table<VarId, Home>,
    arithmetic: &'k Arithmetic,
    found: Footprint<'k>,
    vars: Table<VarId, Binding<'k>>,
    sockets: Table<SocketId, SocketId>,
    instances: usize,
    uses: Vec<Use<'k>>,
    /// The uses of threads that go on beside the statements after them.
    detached: Vec<std::ops::Range<usize>>,
    written: Written,
    at_signal: HashMap<LockId, Written>,
    at_return: Option<Written>,
    /// How many `break`, `continue` and `return` have been met.
    jumps: usize,
    loops: Vec<Loop>,
    conditions: Vec<Condition<'k>>,
    in_handler: bool,
    /// Whether the statement at hand was lowered to anything.
    is_live: bool,
}

/// Walks a kernel in which each function has one call.
pub(crate) fn of<'k>(
    kernel: &'k Kernel,
    placed: &'k Placed<'k>,
    homes: &'k Table<VarId, Home>,
    arithmetic: &'k Arithmetic,
) -> Footprint<'k> {
    let whole = |(var, declared): (VarId, &'k tungsten_ir::kernel::Var)| Binding {
        var,
        instance: 0,
        extent: Extent::default(),
        ty: &declared.ty,
    };
    let mut walker = Walker {
        kernel,
        placed,
        homes,
        arithmetic,
        found: Footprint::default(),
        vars: kernel.vars.iter().map(whole).collect(),
        sockets: kernel.sockets.ids().collect(),
        instances: 0,
        uses: Vec::new(),
        detached: Vec::new(),
        written: Written::default(),
        at_signal: HashMap::new(),
        at_return: None,
        jumps: 0,
        loops: Vec::new(),
        conditions: Vec::new(),
        in_handler: false,
        is_live: true,
    };
    kernel.body.iter().for_each(|stmt| walker.stmt(stmt));
    walker.written = Written::default();
    kernel.teardown.iter().for_each(|stmt| walker.stmt(stmt));
    for thread in mem::take(&mut walker.detached) {
        let threads = [thread.clone(), thread.end..walker.uses.len()];
        walker.found.conflicts.extend(conflicts::between(&walker.uses, &threads, None));
    }
    walker.found
}

impl<'k> Walker<'k> {
    fn visit(&mut self, part: Part<'k>) {
        match part {
            Part::Stmt(stmt) => self.stmt(stmt),
            Part::Call(call) => self.call(call),
            Part::Expr(Expr { kind: ExprKind::Load(place), .. }) => self.read(place),
            Part::Expr(expr @ Expr { kind: ExprKind::Receive(from), .. }) => {
                self.transfer(part, &expr.span, *from, Direction::In);
            }
            _ => self.inside(part),
        }
    }

    fn inside(&mut self, part: Part<'k>) {
        part.children().into_iter().for_each(|child| self.visit(child));
    }

    fn stmt(&mut self, stmt: &'k Stmt) {
        let (part, was_live) = (Part::Stmt(stmt), self.is_live);
        self.is_live &= self.placed.is_live(&stmt.span) || self.calls(stmt);
        match &stmt.kind {
            StmtKind::Declare(var, init) => {
                self.inside(part);
                self.declare(*var);
                if init.is_some() && self.kernel.vars[*var].storage == Storage::Global {
                    self.written.add(*var, Extent::default());
                }
            }
            StmtKind::Assign(place, value) | StmtKind::Update(place, _, value) => {
                self.visit(Part::Expr(value));
                self.write(place, matches!(stmt.kind, StmtKind::Update(..)));
            }
            StmtKind::Copy(to, from) => {
                self.read(from);
                self.write(to, false);
            }
            StmtKind::Send(to, _) => self.transfer(part, &stmt.span, *to, Direction::Out),
            StmtKind::Control(socket, _)
            | StmtKind::Packed(socket, _)
            | StmtKind::Message(socket, ..)
            | StmtKind::Flip(socket) => {
                self.transfer(part, &stmt.span, Endpoint::Socket(*socket), Direction::Out);
            }
            StmtKind::If(condition, then, otherwise) => self.branch(condition, then, otherwise.as_deref()),
            StmtKind::While(..) => _ = self.discarding_writes(|walker| walker.inside(part)),
            StmtKind::For(each) => self.each(each, &stmt.span),
            StmtKind::Sum(sum) => {
                self.over(&sum.ranges, &mut |walker| walker.visit(Part::Expr(&sum.term)));
                sum.stores.then(|| self.write(&sum.target, false));
            }
            StmtKind::Break | StmtKind::Continue => self.jumps += 1,
            StmtKind::Return(_) => {
                self.inside(part);
                self.jumps += 1;
                self.at_return =
                    self.at_return.take().into_iter().chain([self.written.clone()]).reduce(Written::common);
            }
            StmtKind::Parallel(arms) => self.parallel(arms),
            StmtKind::Dispatch(dispatch) => self.dispatch(dispatch, stmt),
            StmtKind::Signal(lock) => {
                self.at_signal.insert(*lock, self.written.clone());
                self.order(Shared::Signal(*lock), stmt);
            }
            StmtKind::Wait(lock) => {
                self.written.unite(self.at_signal.get(lock).cloned().unwrap_or_default());
                self.order(Shared::Wait(*lock), stmt);
            }
            _ => self.inside(part),
        }
        self.is_live = was_live;
    }

    /// Whether `stmt` has a call, whose code all lies in the function's text.
    fn calls(&self, stmt: &'k Stmt) -> bool {
        Part::Stmt(stmt).any(self.kernel, &mut |part| matches!(part, Part::Call(_)))
    }

    fn declare(&mut self, var: VarId) {
        let declared = &self.kernel.vars[var];
        if declared.storage != Storage::Global && !self.homes[var].is_overlaid {
            self.instances += 1;
            self.vars[var] =
                Binding { var, instance: self.instances, extent: Extent::default(), ty: &declared.ty };
        }
    }

    /// Runs `body`, and returns what is written by its end, which does not count afterwards.
    fn discarding_writes(&mut self, body: impl FnOnce(&mut Self)) -> Written {
        let before = self.written.clone();
        body(self);
        mem::replace(&mut self.written, before)
    }

    fn branch(&mut self, condition: &'k Expr, then: &'k Stmt, otherwise: Option<&'k Stmt>) {
        self.visit(Part::Expr(condition));
        let varies = Part::Expr(condition).any(self.kernel, &mut |part| {
            matches!(
                part,
                Part::Place(_)
                    | Part::Call(_)
                    | Part::Expr(Expr { kind: ExprKind::Receive(_) | ExprKind::Index(_), .. })
            )
        });
        let [taken, not_taken] = [(Some(then), true), (otherwise, false)].map(|(side, way)| {
            let (depth, may_be_dead) =
                (self.conditions.len(), !varies && side.is_some_and(|side| self.calls(side)));
            self.conditions.extend((varies || may_be_dead).then(|| Condition {
                text: condition.span.text(),
                way,
                may_be_dead,
            }));
            let written =
                self.discarding_writes(|walker| side.into_iter().for_each(|side| walker.stmt(side)));
            self.conditions.truncate(depth);
            written
        });
        self.written = taken.common(not_taken);
    }

    fn each(&mut self, each: &'k For, span: &'k Span) {
        if each.until == Some(Until::Empty) && self.is_live {
            self.found.until_empty.get_or_insert(span);
        }
        let first = self.uses.len();
        let (jumps, before) = (self.jumps, self.written.clone());
        let forks = self.placed.forks(span);
        self.over(std::slice::from_ref(&each.range), &mut |walker| match &each.body.kind {
            StmtKind::Block(arms) if each.parallel && forks => walker.parallel(arms),
            _ => walker.stmt(&each.body),
        });
        if self.jumps != jumps || each.until.is_some() {
            self.written = before;
        }
        if forks && !each.parallel {
            self.detached.push(first..self.uses.len());
        }
    }

    /// Runs `body` inside loops over `ranges`.
    fn over(&mut self, ranges: &'k [Range], body: &mut dyn FnMut(&mut Self)) {
        let Some((range, inner)) = ranges.split_first() else { return body(self) };
        Part::bounds(range).for_each(|bound| self.visit(bound));
        let end =
            range.end.as_ref().map_or_else(|| self.arithmetic.unknown(), |end| self.arithmetic.linear(end));
        let over = Loop { index: range.index, start: self.arithmetic.linear(&range.start), end };
        let first = self.uses.len();
        self.loops.push(over.clone());
        let round = self.discarding_writes(|walker| walker.over(inner, body));
        self.loops.pop();
        self.written.after_loop(&over, round);
        self.uses[first..].iter_mut().for_each(|one| _ = one.extent.sweep(&over));
    }

    fn parallel(&mut self, arms: &'k [Stmt]) {
        let (mut threads, mut all) = (Vec::new(), self.written.clone());
        for arm in arms {
            let first = self.uses.len();
            all.unite(self.discarding_writes(|walker| walker.stmt(arm)));
            threads.push(first..self.uses.len());
        }
        self.written = all;
        self.found.conflicts.extend(conflicts::between(&self.uses, &threads, Some(self.conditions.len())));
    }

    fn dispatch(&mut self, dispatch: &'k Dispatch, stmt: &'k Stmt) {
        let (first, jumps, was_in_handler) =
            (self.uses.len(), self.jumps, mem::replace(&mut self.in_handler, true));
        let socket = self.placed.queue_mate(self.kernel, self.sockets[dispatch.socket], Direction::In);
        self.record(Shared::Input(socket), true, Part::Stmt(stmt), &stmt.span, Extent::default());
        let ends = dispatch.handlers.iter().map(|handler| {
            handler.arguments.iter().for_each(|&argument| self.declare(argument));
            self.discarding_writes(|walker| handler.body.iter().for_each(|stmt| walker.stmt(stmt)))
        });
        if let Some(written) = ends.reduce(Written::common).filter(|_| self.jumps == jumps) {
            self.written = written;
        }
        self.in_handler = was_in_handler;
        if dispatch.forever {
            self.detached.push(first..self.uses.len());
        }
    }

    fn call(&mut self, call: &'k Call) {
        self.inside(Part::Call(call));
        let function = &self.kernel.functions[call.function];
        for (formal, argument) in function.formals.iter().zip(&call.arguments) {
            match (*formal, argument) {
                (Formal::Var(var), Argument::Reference(place)) => self.vars[var] = self.resolve(place),
                (Formal::Var(var), _) => self.declare(var),
                (Formal::Socket(formal), Argument::Socket(actual)) => {
                    self.sockets[formal] = self.sockets[*actual]
                }
                (Formal::Socket(_), _) => {}
            }
        }
        let (outer, jumps) = (self.at_return.take(), self.jumps);
        function.body.iter().for_each(|stmt| self.stmt(stmt));
        if let Some(early) = mem::replace(&mut self.at_return, outer) {
            self.written = mem::take(&mut self.written).common(early);
        }
        self.jumps = jumps;
    }

    fn transfer(&mut self, part: Part<'k>, span: &'k Span, endpoint: Endpoint, direction: Direction) {
        self.inside(part);
        if let Endpoint::Walk(walk) = endpoint {
            self.course(part, &self.kernel.walks[walk]);
        }
        let queue = |socket| self.placed.queue_mate(self.kernel, self.sockets[socket], direction);
        let what = match (endpoint, direction) {
            (Endpoint::Socket(socket), Direction::In) => Shared::Input(queue(socket)),
            (Endpoint::Socket(socket), Direction::Out) => Shared::Output(queue(socket)),
            (Endpoint::Fifo(fifo), _) => Shared::Fifo(fifo, direction == Direction::Out),
            (Endpoint::Walk(walk), Direction::In) => {
                let Binding { var, .. } = self.vars[self.kernel.walks[walk].element.var];
                return self.note_if_unknown(part, var, Extent::default());
            }
            (Endpoint::Walk(_) | Endpoint::Stream(_), _) => return,
        };
        self.record(what, true, part, span, Extent::default());
    }

    /// Reads the bounds and the indices that define a walk, for its `user`.
    fn course(&mut self, user: Part<'k>, walk: &'k Walk) {
        let outer = mem::take(&mut self.found.unknown_reads);
        walk.ranges
            .iter()
            .flat_map(Part::bounds)
            .chain([Part::Place(&walk.element)])
            .for_each(|part| self.visit(part));
        let unknown = mem::replace(&mut self.found.unknown_reads, outer).into_values().min();
        self.found.unknown_walks.extend(unknown.map(|var| (user.key(), var)));
    }

    fn resolve(&self, place: &Place) -> Binding<'k> {
        let mut binding = self.vars[place.var].clone();
        for step in &place.path {
            let (reach, ty) = match (step, binding.ty) {
                (Step::Index(index), Type::Array(array)) => {
                    let len = array
                        .len
                        .as_ref()
                        .map_or_else(|| self.arithmetic.unknown(), |len| self.arithmetic.linear(len));
                    (Reach::element(self.arithmetic.linear(index), len), &array.element)
                }
                (&Step::Field(position), &Type::Record(record)) => {
                    let record = &self.kernel.records[record];
                    (Reach::Member { position, of_union: record.is_union }, &record.fields[position].ty)
                }
                // One element that stands for an array.
                _ => continue,
            };
            binding.extent.0.push(reach);
            binding.ty = ty;
        }
        binding
    }

    fn read(&mut self, place: &'k Place) {
        let Binding { var, extent, .. } = self.touch(place, false);
        self.note_if_unknown(Part::Place(place), var, extent);
    }

    fn write(&mut self, place: &'k Place, also_reads: bool) {
        let Binding { var, extent, .. } = self.touch(place, true);
        if also_reads {
            self.note_if_unknown(Part::Place(place), var, extent.clone());
        }
        if self.homes[var].nature == Nature::Host {
            self.written.add(var, extent);
        }
    }

    fn touch(&mut self, place: &'k Place, changes: bool) -> Binding<'k> {
        self.inside(Part::Place(place));
        let binding = self.resolve(place);
        let home = self.homes[binding.var];
        let extent = match home.is_overlaid {
            true => Extent(vec![Reach::element(self.arithmetic.unknown(), self.arithmetic.unknown())]),
            false => binding.extent.clone(),
        };
        self.record(
            Shared::Variable(home.owner, binding.instance),
            changes,
            Part::Place(place),
            &place.span,
            extent,
        );
        binding
    }

    fn note_if_unknown(&mut self, read: Part<'k>, var: VarId, mut extent: Extent) {
        let is_unknown = match self.homes[var].nature {
            Nature::Private | Nature::Configuration => false,
            Nature::Timer => true,
            Nature::Host if self.written.covers(var, &extent) => false,
            Nature::Host => {
                !self.loops.iter().rev().any(|over| extent.sweep(over) && self.written.covers(var, &extent))
            }
        };
        if is_unknown {
            self.found.unknown_reads.insert(read.key(), var);
        }
    }

    fn order(&mut self, what: Shared, stmt: &'k Stmt) {
        self.record(what, false, Part::Stmt(stmt), &stmt.span, Extent::default());
    }

    fn record(&mut self, what: Shared, changes: bool, part: Part<'k>, span: &'k Span, extent: Extent) {
        if self.is_live {
            let (conditions, in_handler) = (self.conditions.clone(), self.in_handler);
            self.uses.push(Use { what, changes, key: part.key(), span, extent, conditions, in_handler });
        }
    }
}
