//! Where `break`, `continue` and `return` may stand. None of them can leave its thread.

use crate::kernel::{FunctionId, Kernel, Stmt, StmtKind};
use crate::visit::Node;
use crate::{Code, Diagnostic, Span, Table, error_at};

/// A construct around the statement being checked.
#[derive(Clone, Copy, PartialEq)]
enum Enclosing {
    Loop,
    ParallelLoop,
    /// An arm of a `parallel` block.
    Arm,
    Handler,
}

impl Enclosing {
    fn of(kind: &StmtKind) -> Option<Self> {
        match kind {
            StmtKind::For(each) if each.parallel => Some(Self::ParallelLoop),
            StmtKind::For(_) | StmtKind::While(..) => Some(Self::Loop),
            StmtKind::Parallel(_) => Some(Self::Arm),
            StmtKind::Dispatch(_) => Some(Self::Handler),
            _ => None,
        }
    }

    fn is_parallel(self) -> bool {
        matches!(self, Self::Arm | Self::ParallelLoop)
    }
}

struct Jumps<'k> {
    enclosing: Vec<Enclosing>,
    /// For each function, a `break` or `continue` that ends a handler, in it or in what it calls.
    handler_exits: Table<FunctionId, Option<&'k Span>>,
    /// The same for the body at hand.
    handler_exit: Option<&'k Span>,
    found: Vec<Diagnostic>,
}

pub fn check(kernel: &Kernel, callees_first: &[FunctionId]) -> Vec<Diagnostic> {
    let handler_exits = vec![None; kernel.functions.len()].into();
    let mut jumps = Jumps { enclosing: Vec::new(), handler_exits, handler_exit: None, found: Vec::new() };
    for &id in callees_first {
        jumps.handler_exits[id] = jumps.body(&kernel.functions[id].body);
    }
    jumps.body(&kernel.body);
    jumps.body(kernel.teardown.as_slice());
    jumps.found
}

impl<'k> Jumps<'k> {
    fn body(&mut self, body: &'k [Stmt]) -> Option<&'k Span> {
        body.iter().for_each(|stmt| self.visit(Node::Stmt(stmt)));
        self.handler_exit.take()
    }

    fn visit(&mut self, node: Node<'k>) {
        match node.stmt() {
            Some(StmtKind::Break) => self.loop_control("break", node.span()),
            Some(StmtKind::Continue) => self.loop_control("continue", node.span()),
            Some(StmtKind::Return(_)) => self.leave_function(node.span()),
            _ => {}
        }
        if let Some(exit) = node.call().and_then(|call| self.handler_exits[call.function]) {
            self.leave_handler(exit);
        }
        let depth = self.enclosing.len();
        for child in node.children() {
            // A loop's bounds are evaluated outside it.
            self.enclosing.extend(child.stmt().and(node.stmt()).and_then(Enclosing::of));
            self.visit(child);
            self.enclosing.truncate(depth);
        }
    }

    fn refuse(&mut self, span: &Span, message: &str, help: &str) {
        self.found.push(error_at(Code::LoopControl, span, message).help(help));
    }

    fn loop_control(&mut self, keyword: &str, span: &'k Span) {
        let (message, help) = match self.enclosing.last() {
            Some(Enclosing::Loop) => return,
            Some(Enclosing::Handler) => return self.leave_handler(span),
            Some(Enclosing::ParallelLoop) => {
                ("cannot bind to a parallel iterator", "use a serial iterator or a `while` loop")
            }
            Some(Enclosing::Arm) => {
                ("cannot leave an arm of a `parallel` block", "set a flag, and test it after the block")
            }
            None => ("is outside any loop or handler", "use `if` to skip the statements that follow"),
        };
        self.refuse(span, &format!("`{keyword}` {message}"), help);
    }

    fn leave_handler(&mut self, exit: &'k Span) {
        if self.enclosing.iter().any(|it| it.is_parallel()) {
            let message = "a handler inside a `parallel` block can only end by reaching its end";
            self.refuse(exit, message, "use `if` to skip the rest of the handler");
        } else {
            self.handler_exit.get_or_insert(exit);
        }
    }

    fn leave_function(&mut self, span: &Span) {
        let (message, help) = match self.enclosing.iter().rfind(|&&it| it != Enclosing::Loop) {
            None => return,
            Some(Enclosing::Handler) => {
                ("`return` cannot leave a handler", "`continue` ends the handler, and `break` the dispatch")
            }
            Some(_) => (
                "`return` cannot leave a `parallel` block",
                "store the result, and return it after the block",
            ),
        };
        self.refuse(span, message, help);
    }
}
