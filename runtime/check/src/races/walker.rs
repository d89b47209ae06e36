//! Lists what a kernel's statements touch, in order, following calls.

use std::collections::HashSet;
use std::mem;

use tungsten_ir::affine::{Affine, AffineForms};
use tungsten_ir::effects::Effect;
use tungsten_ir::kernel::{
    Argument, Call, Endpoint, Expr, ExprKind, For, Formal, Kernel, Place, Range, Step, Stmt, StmtKind,
    Storage, Type, VarId,
};
use tungsten_ir::variables::Variables;
use tungsten_ir::visit::Node;
use tungsten_ir::{Span, Table};

use super::conflicts::{self, Access, Event, Guard, Signal};
use super::contents::Survey;
use super::lowered::Lowered;
use super::section::{Loop, Part, Section};

/// The most nodes that are visited. Calls within calls can make a short text very long.
const MOST_NODES: usize = 1 << 20;

/// What a name stands for here: a part of a variable, and the type of that part.
#[derive(Clone)]
struct Binding<'k> {
    variable: (VarId, usize),
    section: Section,
    /// None once the part is not known any more closely than `section` says.
    ty: Option<&'k Type>,
    /// Whether the section's last part counts the words of a union.
    is_in_union: bool,
}

pub(super) struct Race<'k> {
    pub accesses: [Access<'k>; 2],
    pub is_in_background: bool,
}

struct Walker<'k> {
    kernel: &'k Kernel,
    lowered: &'k Lowered<'k>,
    forms: &'k AffineForms,
    /// The arrays whose `.base` is assigned, which may lie anywhere.
    views: HashSet<VarId>,
    bindings: Table<VarId, Binding<'k>>,
    declarations: usize,
    nodes: usize,
    events: Vec<Event<'k>>,
    /// The events of threads that go on beside the statements after them.
    background: Vec<std::ops::Range<usize>>,
    /// How many `break`, `continue` and `return` have been met.
    jumps: usize,
    guards: Vec<Guard<'k>>,
    in_handler: bool,
    /// Whether another thread may run here. Elsewhere only the statements that lead to arms are visited.
    is_concurrent: bool,
    contents: Survey<'k>,
    races: Vec<Race<'k>>,
}

pub(super) fn races<'k>(
    kernel: &'k Kernel,
    lowered: &'k Lowered<'k>,
    forms: &'k AffineForms,
) -> Vec<Race<'k>> {
    let is_serial_loop = |node: &Node| matches!(node.stmt(), Some(StmtKind::For(each)) if !each.parallel);
    let mut walker = Walker {
        kernel,
        lowered,
        forms,
        views: Variables::of(kernel).views,
        bindings: kernel.vars.ids().map(|var| Binding::whole(kernel, var, 0)).collect(),
        declarations: 0,
        nodes: 0,
        events: Vec::new(),
        background: Vec::new(),
        jumps: 0,
        guards: Vec::new(),
        in_handler: false,
        is_concurrent: Node::all(kernel).filter(is_serial_loop).any(|node| lowered.forks(node.span())),
        contents: Survey::new(kernel),
        races: Vec::new(),
    };
    kernel.body.iter().for_each(|stmt| walker.visit(Node::Stmt(stmt)));
    for thread in mem::take(&mut walker.background) {
        let found = conflicts::between(&walker.events, &[thread.clone(), thread.end..walker.events.len()], 0);
        walker.races.extend(found.into_iter().map(|accesses| Race { accesses, is_in_background: true }));
    }
    kernel.teardown.iter().for_each(|stmt| walker.visit(Node::Stmt(stmt)));
    walker.races
}

impl<'k> Binding<'k> {
    fn whole(kernel: &'k Kernel, var: VarId, instance: usize) -> Self {
        let ty = Some(&kernel.vars[var].ty);
        Binding { variable: (var, instance), section: Section::default(), ty, is_in_union: false }
    }
}

fn signal_of(endpoint: Endpoint) -> Option<Signal> {
    match endpoint {
        Endpoint::Socket(_) | Endpoint::Stream(_) => Some(Signal::Fabric),
        Endpoint::Fifo(fifo) => Some(Signal::Fifo(fifo)),
        Endpoint::Walk(_) => None,
    }
}

impl<'k> Walker<'k> {
    fn visit(&mut self, node: Node<'k>) {
        self.nodes += 1;
        let Node::Stmt(stmt) = node else { return self.operands_and_effects(node) };
        let contents = self.contents.of(node);
        // The code of a call lies in the function's text.
        let is_dead = || !contents.calls && !self.lowered.is_live(&stmt.span);
        if self.nodes > MOST_NODES || !self.is_concurrent && !contents.has_arms || is_dead() {
            return;
        }
        match &stmt.kind {
            StmtKind::If(condition, then, otherwise) => self.branch(condition, then, otherwise.as_deref()),
            StmtKind::For(each) => self.each(each, &stmt.span),
            StmtKind::Sum(sum) => {
                self.over(&sum.ranges, false, &mut |walker| walker.visit(Node::Expr(&sum.term)));
                node.effects().for_each(|effect| self.effect(effect));
            }
            StmtKind::Parallel(arms) => self.parallel(arms),
            StmtKind::Dispatch(dispatch) => {
                self.events.push(Event::Wait(Signal::Fabric));
                let arguments = dispatch.handlers.iter().flat_map(|handler| &handler.arguments);
                arguments.for_each(|&var| self.declare(var));
                let was_in_handler = mem::replace(&mut self.in_handler, true);
                node.children().into_iter().for_each(|child| self.visit(child));
                self.in_handler = was_in_handler;
            }
            StmtKind::Block(_) | StmtKind::While(..) | StmtKind::Microthread(..) => {
                self.operands_and_effects(node)
            }
            StmtKind::Declare(..)
            | StmtKind::Assign(..)
            | StmtKind::Update(..)
            | StmtKind::Copy(..)
            | StmtKind::SetBase(..)
            | StmtKind::Send(..)
            | StmtKind::Control(..)
            | StmtKind::Packed(..)
            | StmtKind::Message(..)
            | StmtKind::Flip(_)
            | StmtKind::Call(_)
            | StmtKind::Discard(_)
            | StmtKind::Break
            | StmtKind::Continue
            | StmtKind::Return(_)
            | StmtKind::Signal(_)
            | StmtKind::Wait(_)
            | StmtKind::Reset(_)
            | StmtKind::SetLength(..)
            | StmtKind::Bind(..)
            | StmtKind::Print(_)
            | StmtKind::Assert(..) => self.operands_and_effects(node),
        }
    }

    fn operands_and_effects(&mut self, node: Node<'k>) {
        node.children().into_iter().for_each(|child| self.visit(child));
        node.effects().for_each(|effect| self.effect(effect));
    }

    fn effect(&mut self, effect: Effect<'k>) {
        match effect {
            Effect::Declare(var) => self.declare(var),
            Effect::Read(place) => self.access(place, false),
            Effect::Write(place) => self.access(place, true),
            Effect::Send(to) => self.events.extend(signal_of(to).map(Event::Signal)),
            Effect::Receive(from) => self.events.extend(signal_of(from).map(Event::Wait)),
            Effect::Signal(lock) => self.events.push(Event::Signal(Signal::Lock(lock))),
            Effect::Wait(lock) => self.events.push(Event::Wait(Signal::Lock(lock))),
            Effect::Call(call) => self.call(call),
            Effect::Jump => self.jumps += 1,
            Effect::Address(_)
            | Effect::Rebase(_)
            | Effect::Dispatch(_)
            | Effect::Describe(_)
            | Effect::Bind(_)
            | Effect::Seek(_)
            | Effect::Branch
            | Effect::Fork
            | Effect::Accumulate
            | Effect::Print
            | Effect::Assert => {}
        }
    }

    fn declare(&mut self, var: VarId) {
        if self.kernel.vars[var].storage != Storage::Global {
            self.declarations += 1;
            self.bindings[var] = Binding::whole(self.kernel, var, self.declarations);
        }
    }

    fn access(&mut self, place: &'k Place, writes: bool) {
        let Binding { variable, section, .. } = self.resolve(place);
        if !self.views.contains(&place.var) && !self.views.contains(&variable.0) {
            let (span, guards, in_handler) = (&place.span, self.guards.clone(), self.in_handler);
            self.events.push(Event::Access(Access { variable, writes, span, section, guards, in_handler }));
        }
    }

    /// The words of a scalar or of an array of scalars, if its lengths are numbers.
    fn words(&self, ty: &Type) -> Option<i64> {
        match ty {
            Type::Scalar(scalar) => Some(scalar.words().into()),
            Type::Array(array) => {
                self.forms.of(array.len.as_ref()?).as_literal()?.checked_mul(self.words(&array.element)?)
            }
            Type::Record(_) => None,
        }
    }

    /// The form of an array's length or of a range's end. One that is left out is unknown.
    fn limit(&self, expr: &Option<Expr>) -> Affine {
        expr.as_ref().map_or_else(|| self.forms.unknown(), |expr| self.forms.of(expr))
    }

    fn resolve(&self, place: &Place) -> Binding<'k> {
        let mut binding = self.bindings[place.var].clone();
        for step in &place.path {
            let parts = &mut binding.section.0;
            binding.ty = Some(match (step, binding.ty) {
                (Step::Index(index), Some(Type::Array(array))) => {
                    let index = self.forms.of(index);
                    match (parts.last_mut(), self.words(&array.element).filter(|_| binding.is_in_union)) {
                        (Some(Part::Indices { start, end, .. }), Some(words)) => {
                            *start = mem::take(start).plus(words, &index);
                            *end = start.clone().plus(words, &Affine::literal(1));
                        }
                        _ => parts.push(Part::element(index, self.limit(&array.len))),
                    }
                    &array.element
                }
                (&Step::Field(position), Some(&Type::Record(record))) => {
                    let record = &self.kernel.records[record];
                    let member = &record.fields[position].ty;
                    let words = self.words(member).filter(|&words| record.is_union && words > 0);
                    binding.is_in_union = words.is_some();
                    let all = |words| Part::Indices {
                        start: Affine::literal(0),
                        end: Affine::literal(words),
                        len: self.forms.unknown(),
                    };
                    parts.push(words.map_or(Part::Member(position), all));
                    member
                }
                // One element stands for an array, or the part is not followed any further.
                _ => continue,
            });
        }
        binding
    }

    fn branch(&mut self, condition: &'k Expr, then: &'k Stmt, otherwise: Option<&'k Stmt>) {
        self.visit(Node::Expr(condition));
        let picks_rounds = Node::Expr(condition).find(|kind| matches!(kind, ExprKind::Index(_))).is_some();
        for (side, way) in [(then, true)].into_iter().chain(otherwise.map(|side| (side, false))) {
            let (depth, may_be_dead) =
                (self.guards.len(), condition.is_constant() && self.contents.of(Node::Stmt(side)).calls);
            let guard = Guard { text: condition.span.text(), way, may_be_dead, picks_rounds };
            self.guards.extend((!condition.is_constant() || may_be_dead).then_some(guard));
            self.visit(Node::Stmt(side));
            self.guards.truncate(depth);
        }
    }

    fn each(&mut self, each: &'k For, span: &'k Span) {
        let (first, forks) = (self.events.len(), self.lowered.forks(span));
        let mut round = |walker: &mut Self| match &each.body.kind {
            StmtKind::Block(arms) if each.parallel && forks => walker.parallel(arms),
            _ => walker.visit(Node::Stmt(&each.body)),
        };
        self.over(std::slice::from_ref(&each.range), each.until.is_some(), &mut round);
        // Another PE is not taken to answer a loop of sends or receives element by element.
        let is_simple =
            |node: &Node| node.stmt().is_some() && node.children().iter().all(|child| child.stmt().is_none());
        let body = Node::Stmt(&each.body);
        if self.is_concurrent
            && !self.contents.of(body).calls
            && body.descendants().filter(is_simple).count() == 1
        {
            self.events[first..].sort_by_key(|event| match event {
                Event::Signal(Signal::Fabric) => 0,
                Event::Wait(Signal::Fabric) => 2,
                Event::Access(_) | Event::Signal(_) | Event::Wait(_) => 1,
            });
        }
        if forks && !each.parallel {
            self.background.push(first..self.events.len());
        }
    }

    /// Runs `body` inside loops over `ranges`, which `may_end_early`.
    fn over(&mut self, ranges: &'k [Range], may_end_early: bool, body: &mut dyn FnMut(&mut Self)) {
        let Some((range, inner)) = ranges.split_first() else { return body(self) };
        Node::bounds(range).for_each(|bound| self.visit(bound));
        let end = self.limit(&range.end);
        let over = Loop { index: range.index, start: self.forms.of(&range.start), end };
        let (first, jumps, depth) = (self.events.len(), self.jumps, self.guards.len());
        self.over(inner, may_end_early, body);
        for event in &mut self.events[first..] {
            let Event::Access(Access { section, guards, .. }) = event else { continue };
            let is_partial =
                may_end_early || self.jumps > jumps || guards[depth..].iter().any(|guard| guard.picks_rounds);
            section.sweep(&over, is_partial.then(|| self.forms.unknown()).as_ref());
        }
    }

    fn parallel(&mut self, arms: &'k [Stmt]) {
        let was_concurrent = mem::replace(&mut self.is_concurrent, true);
        let thread = |arm| {
            let first = self.events.len();
            self.visit(Node::Stmt(arm));
            first..self.events.len()
        };
        let threads: Vec<_> = arms.iter().map(thread).collect();
        self.is_concurrent = was_concurrent;
        let found = conflicts::between(&self.events, &threads, self.guards.len());
        self.races.extend(found.into_iter().map(|accesses| Race { accesses, is_in_background: false }));
    }

    fn call(&mut self, call: &'k Call) {
        for (formal, argument) in self.kernel.passed(call) {
            let Formal::Var(var) = formal else { continue };
            let Some(place) = argument.place() else {
                self.declare(var);
                continue;
            };
            let mut binding = self.resolve(place);
            // The function's subscripts say nothing of the caller's if it sees a slice, or many rows as one.
            let rank = self.kernel.vars[var].ty.dimensions().count();
            let is_reshaped = binding.ty.is_some_and(|ty| ty.dimensions().count() > rank);
            if is_reshaped || matches!(argument, Argument::Slice(..)) {
                binding.section.0.pop_if(|_| !is_reshaped);
                binding.section.0.push(Part::element(self.forms.unknown(), self.forms.unknown()));
                binding.ty = None;
            }
            self.bindings[var] = binding;
        }
        let jumps = self.jumps;
        self.kernel.functions[call.function].body.iter().for_each(|stmt| self.visit(Node::Stmt(stmt)));
        self.jumps = jumps;
    }
}
