//! What may make a statement wait.

use crate::lower::Lowered;

use tungsten_ir::Table;
use tungsten_ir::effects::Effect;
use tungsten_ir::eval::Constants;
use tungsten_ir::flow::live;
use tungsten_ir::kernel::{FunctionId, Kernel, Stmt, StmtKind, Storage, Type, VarId};
use tungsten_ir::variables::Variables;
use tungsten_ir::verify::callees_first;
use tungsten_ir::visit::Node;

/// Facts about a whole kernel.
pub struct Analysis {
    pub variables: Variables,
    /// Whether any sum carries on from an earlier one.
    pub continues_sums: bool,
    functions: Table<FunctionId, Effects>,
}

/// The ways in which code synchronises with other threads and PEs.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Effects {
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

    fn with(self, other: Effects) -> Effects {
        Effects {
            transfers: self.transfers || other.transfers,
            dispatches: self.dispatches || other.dispatches,
            waits: self.waits || other.waits,
            signals: self.signals || other.signals,
        }
    }
}

impl Analysis {
    pub fn new(kernel: &Kernel, constants: &Constants) -> Lowered<Analysis> {
        let continues = |node: Node| matches!(node.stmt(), Some(StmtKind::Sum(sum)) if sum.continues);
        let mut analysis = Analysis {
            variables: Variables::of(kernel),
            continues_sums: Node::all(kernel).any(continues),
            functions: vec![Effects::default(); kernel.functions.len()].into(),
        };
        for id in callees_first(kernel)? {
            let each = kernel.functions[id].body.iter().map(|stmt| analysis.effects(constants, stmt));
            analysis.functions[id] = each.fold(Effects::default(), Effects::with);
        }
        Ok(analysis)
    }

    /// The effects of a statement and of what it calls.
    pub fn effects(&self, constants: &Constants, stmt: &Stmt) -> Effects {
        let mut all = Effects::default();
        for effect in live(constants, stmt).flat_map(Node::effects) {
            match effect {
                Effect::Call(call) => all = all.with(self.functions[call.function]),
                Effect::Dispatch(_) => all.dispatches = true,
                Effect::Wait(_) => all.waits = true,
                Effect::Signal(_) => all.signals = true,
                _ => all.transfers |= effect.is_transfer(),
            }
        }
        all
    }

    pub fn function(&self, id: FunctionId) -> Effects {
        self.functions[id]
    }

    /// Whether `var` is a scalar that only statements in its own scope can reach.
    pub fn is_private(&self, kernel: &Kernel, var: VarId) -> bool {
        let declared = &kernel.vars[var];
        declared.storage != Storage::Global
            && matches!(declared.ty, Type::Scalar(_))
            && !self.variables.exposed.contains(&var)
    }
}
