//! Nothing writes to a `const` variable: not by name, through a walk or a FIFO, or in a function that gets it.

use std::collections::HashSet;

use crate::effects::Effect;
use crate::kernel::{Endpoint, Formal, FunctionId, Kernel, StmtKind, VarId};
use crate::visit::Node;
use crate::{Code, Diagnostic, Span, error_at};

pub fn check(kernel: &Kernel, callees_first: &[FunctionId]) -> Vec<Diagnostic> {
    let mut writes = Writes { kernel, written: HashSet::new(), found: Vec::new() };
    kernel.fifos.values().for_each(|fifo| writes.add(fifo.memory, &fifo.name.span));
    let functions = callees_first.iter().map(|&id| kernel.functions[id].body.as_slice());
    let bodies = functions.chain([&kernel.body, kernel.teardown.as_slice()]);
    bodies.flat_map(Node::within).for_each(|node| writes.visit(node));
    writes.found
}

struct Writes<'k> {
    kernel: &'k Kernel,
    /// The variables written so far. Callees come first, so a call finds its function's arguments here.
    written: HashSet<VarId>,
    found: Vec<Diagnostic>,
}

impl Writes<'_> {
    fn visit(&mut self, node: Node<'_>) {
        for effect in node.effects() {
            match effect {
                Effect::Write(place) if !self.initialises(node) => self.add(place.var, &place.span),
                Effect::Send(Endpoint::Walk(walk)) => {
                    self.add(self.kernel.walks[walk].element.var, node.span())
                }
                Effect::Call(call) => {
                    for (formal, argument) in self.kernel.passed(call) {
                        if let (Formal::Var(formal), Some(place)) = (formal, argument.place())
                            && self.written.contains(&formal)
                        {
                            self.add(place.var, &place.span);
                        }
                    }
                }
                _ => {}
            }
        }
    }

    /// Whether `node` is the initialiser of a declaration, so that its target is the declared name itself.
    fn initialises(&self, node: Node<'_>) -> bool {
        matches!(node.stmt(), Some(StmtKind::Copy(to, _) | StmtKind::Assign(to, _))
            if to.span == self.kernel.vars[to.var].name.span)
    }

    fn add(&mut self, var: VarId, span: &Span) {
        self.written.insert(var);
        let declared = &self.kernel.vars[var];
        if declared.read_only {
            let message = format!("`{}` is `const`, and cannot be changed", declared.name);
            self.found.push(error_at(Code::Type, span, message).label(&declared.name.span, "declared here"));
        }
    }
}
