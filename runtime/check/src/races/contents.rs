//! What lies at or below each statement, found once however often its function is called.

use std::collections::HashMap;

use tungsten_ir::kernel::{Kernel, Stmt, StmtKind};
use tungsten_ir::visit::Node;

#[derive(Clone, Copy)]
pub(super) struct Contents {
    pub calls: bool,
    /// Whether there is a `parallel` block or loop, in the functions that it calls too.
    pub has_arms: bool,
}

pub(super) struct Survey<'k> {
    kernel: &'k Kernel,
    known: HashMap<*const Stmt, Contents>,
}

impl<'k> Survey<'k> {
    pub fn new(kernel: &'k Kernel) -> Self {
        Survey { kernel, known: HashMap::new() }
    }

    pub fn of(&mut self, node: Node<'k>) -> Contents {
        let key = if let Node::Stmt(stmt) = node { Some(&raw const *stmt) } else { None };
        if let Some(&known) = key.and_then(|key| self.known.get(&key)) {
            return known;
        }
        let has_arms = match node.stmt() {
            Some(StmtKind::For(each)) => each.parallel,
            kind => matches!(kind, Some(StmtKind::Parallel(_))),
        };
        let (call, mut below) = (node.call(), node.children());
        if let Some(call) = call {
            below.extend(self.kernel.functions[call.function].body.iter().map(Node::Stmt));
        }
        let mut contents = Contents { calls: call.is_some(), has_arms };
        for child in below {
            let inner = self.of(child);
            contents.calls |= inner.calls;
            contents.has_arms |= inner.has_arms;
        }
        self.known.extend(key.map(|key| (key, contents)));
        contents
    }
}
