//! What a kernel's code does to its variables, and what may make a statement wait.

use std::collections::HashSet;
use std::ops::BitOr;

use tungsten_ir::Table;
use tungsten_ir::kernel::{
    Argument, Endpoint, ExprKind, FunctionId, Kernel, Placement, Stmt, StmtKind, Storage, Type, VarId,
};

use super::constants::Constants;
use super::visit::Node;

/// Facts about a whole kernel.
pub(super) struct Facts {
    /// Variables that can be reached by another name.
    exposed: HashSet<VarId>,
    /// Variables that a statement stores to by name.
    assigned: HashSet<VarId>,
    /// Arrays whose `.base` is written.
    pub views: HashSet<VarId>,
    /// Whether any sum carries on from an earlier one.
    pub continues_sums: bool,
    functions: Table<FunctionId, Effects>,
}

/// The ways in which code meets other threads.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(super) struct Effects {
    /// It uses a socket, a FIFO or a stream.
    pub transfers: bool,
    pub dispatches: bool,
    pub waits: bool,
    pub signals: bool,
}

impl Effects {
    /// Whether the code may have to wait, and so needs a thread as an arm of a `parallel` block.
    pub fn blocks(self) -> bool {
        self.transfers || self.dispatches || self.waits
    }

    fn of(node: Node) -> Effects {
        let mut effects = Effects::default();
        match (node.expr(), node.stmt()) {
            (Some(ExprKind::Receive(endpoint)), _) | (_, Some(StmtKind::Send(endpoint, _))) => {
                effects.transfers = !matches!(endpoint, Endpoint::Walk(_));
            }
            (
                _,
                Some(
                    StmtKind::Control(..) | StmtKind::Packed(..) | StmtKind::Message(..) | StmtKind::Flip(_),
                ),
            ) => {
                effects.transfers = true;
            }
            (_, Some(StmtKind::Dispatch(_))) => effects.dispatches = true,
            (_, Some(StmtKind::Wait(_))) => effects.waits = true,
            (_, Some(StmtKind::Signal(_))) => effects.signals = true,
            _ => {}
        }
        effects
    }
}

impl BitOr for Effects {
    type Output = Effects;

    fn bitor(self, other: Effects) -> Effects {
        Effects {
            transfers: self.transfers || other.transfers,
            dispatches: self.dispatches || other.dispatches,
            waits: self.waits || other.waits,
            signals: self.signals || other.signals,
        }
    }
}

impl Facts {
    pub fn new(kernel: &Kernel, constants: &Constants) -> Facts {
        let mut facts = Facts {
            exposed: kernel.walks.values().map(|walk| walk.element.var).collect(),
            assigned: HashSet::new(),
            views: HashSet::new(),
            continues_sums: false,
            functions: vec![Effects::default(); kernel.functions.len()].into(),
        };
        facts.exposed.extend(kernel.fifos.values().map(|fifo| fifo.memory));
        for (id, var) in kernel.vars.iter() {
            match var.placement {
                Placement::Alias(target) => facts.exposed.extend([id, target]),
                Placement::Address(_) => facts.exposed.extend([id]),
                Placement::Free | Placement::Bank(_) => {}
            }
        }
        Node::all(kernel).for_each(|node| facts.note(node));
        facts.spread_effects(kernel, constants);
        facts
    }

    fn note(&mut self, node: Node) {
        self.assigned.extend(node.stored().map(|place| place.var));
        for argument in node.call().iter().flat_map(|call| &call.arguments) {
            if let Argument::Reference(place) = argument {
                self.exposed.insert(place.var);
            }
        }
        match (node.expr(), node.stmt()) {
            (Some(ExprKind::Base(place)), _) => self.exposed.extend([place.var]),
            (_, Some(StmtKind::SetBase(var, _))) => self.views.extend([*var]),
            (_, Some(StmtKind::Sum(sum))) => self.continues_sums |= sum.continues,
            _ => {}
        }
    }

    /// Gives each function its own effects and those of all that it calls.
    fn spread_effects(&mut self, kernel: &Kernel, constants: &Constants) {
        let mut callers: Table<FunctionId, Vec<FunctionId>> = vec![Vec::new(); kernel.functions.len()].into();
        for (id, function) in kernel.functions.iter() {
            for node in function.body.iter().flat_map(|stmt| live(constants, stmt)) {
                self.functions[id] = self.functions[id] | Effects::of(node);
                node.call().inspect(|call| callers[call.function].push(id));
            }
        }
        let mut changed: Vec<FunctionId> = kernel.functions.ids().collect();
        while let Some(callee) = changed.pop() {
            for &caller in &callers[callee] {
                let merged = self.functions[caller] | self.functions[callee];
                if merged != self.functions[caller] {
                    self.functions[caller] = merged;
                    changed.push(caller);
                }
            }
        }
    }

    /// The effects of a statement and of what it calls.
    pub fn effects(&self, constants: &Constants, stmt: &Stmt) -> Effects {
        let called = |node: Node| node.call().map(|call| self.functions[call.function]).unwrap_or_default();
        live(constants, stmt).fold(Effects::default(), |all, node| all | Effects::of(node) | called(node))
    }

    pub fn function(&self, id: FunctionId) -> Effects {
        self.functions[id]
    }

    /// Whether the kernel's code can never change `var` after its initialiser.
    pub fn is_read_only(&self, var: VarId) -> bool {
        !self.assigned.contains(&var) && !self.exposed.contains(&var)
    }

    /// Whether `var` is a scalar that only statements in its own scope can reach.
    pub fn is_private(&self, kernel: &Kernel, var: VarId) -> bool {
        let declared = &kernel.vars[var];
        declared.storage != Storage::Global
            && matches!(declared.ty, Type::Scalar(_))
            && !self.exposed.contains(&var)
    }
}

/// The nodes of `stmt` outside the branches that parameters rule out.
pub(super) fn live<'a>(constants: &Constants, stmt: &'a Stmt) -> impl Iterator<Item = Node<'a>> {
    Node::Stmt(stmt).pruned(|node, below| push_live(constants, node, below))
}

fn push_live<'a>(constants: &Constants, node: Node<'a>, below: &mut Vec<Node<'a>>) {
    match node.stmt() {
        Some(StmtKind::If(condition, then, otherwise)) if let Some(holds) = constants.truth(condition) => {
            below.extend(if holds { Some(then) } else { otherwise.as_ref() }.map(|stmt| Node::Stmt(stmt)));
        }
        _ => node.push_children(below),
    }
}

/// Whether `body` holds a `break` that leaves it.
pub(super) fn breaks(constants: &Constants, body: &Stmt) -> bool {
    let mut nodes = Node::Stmt(body).pruned(|node, below| {
        if !matches!(node.stmt(), Some(StmtKind::For(_) | StmtKind::While(..) | StmtKind::Dispatch(_))) {
            push_live(constants, node, below);
        }
    });
    nodes.any(|node| matches!(node.stmt(), Some(StmtKind::Break)))
}

/// Whether a `break` or a `return` can end a loop over `body`.
pub(super) fn leaves_loop(constants: &Constants, body: &Stmt) -> bool {
    breaks(constants, body)
        || live(constants, body).any(|node| matches!(node.stmt(), Some(StmtKind::Return(_))))
}

/// The one statement that `stmt` comes to, without braces and settled conditions.
pub(super) fn sole<'a>(constants: &Constants, mut stmt: &'a Stmt) -> &'a Stmt {
    loop {
        stmt = match &stmt.kind {
            StmtKind::Block(body) if body.len() == 1 && !matches!(body[0].kind, StmtKind::Declare(..)) => {
                &body[0]
            }
            StmtKind::If(condition, then, otherwise) => match (constants.truth(condition), otherwise) {
                (Some(true), _) => then,
                (Some(false), Some(otherwise)) => otherwise,
                _ => return stmt,
            },
            _ => return stmt,
        };
    }
}
