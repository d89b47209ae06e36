//! What attributes and pragmas do to the statement after them.

use tungsten_ir::kernel::*;
use tungsten_ir::{Code, Diagnostic};

use super::{TypeChecker, type_error};
use crate::tungsten::ast;

const KNOWN: [&str; 4] = ["uthread.enable", "dot.state", "dot.load", "teardown"];

/// How sums use the accumulator.
#[derive(Clone, Copy, Default)]
pub struct Accumulator {
    /// `dot.state(on)`
    pub continues: bool,
    /// `dot.load(off)`
    pub keeps: bool,
}

impl<'a> TypeChecker<'a> {
    pub(super) fn hinted(&mut self, stmt: &'a ast::Stmt, out: &mut Block) {
        let outer = self.frame.accumulator;
        let (mut microthread, mut is_teardown) = (None, false);
        for hint in &stmt.hints {
            match (hint.name.text.as_str(), self.switch(hint)) {
                (_, None) => {}
                ("uthread.enable", on) => microthread = on,
                ("dot.state", Some(on)) => self.frame.accumulator.continues = on,
                ("dot.load", Some(on)) => self.frame.accumulator.keeps = !on,
                (_, Some(on)) => is_teardown = on,
            }
        }
        let mut block = Block::new();
        match &stmt.kind {
            _ if is_teardown => self.teardown(stmt, microthread),
            ast::StmtKind::Function(function) => self.function(function, microthread),
            _ => self.unhinted(stmt, &mut block),
        }
        out.extend(block.into_iter().map(|stmt| on_thread(stmt, microthread)));
        self.frame.accumulator = outer;
    }

    /// Whether a known hint is `on`.
    fn switch(&mut self, hint: &ast::Hint) -> Option<bool> {
        if !KNOWN.contains(&hint.name.text.as_str()) {
            self.ignore_hint(hint);
            return None;
        }
        match hint.value.as_ref().map(|value| value.span.text()) {
            Some("on") => Some(true),
            Some("off") => Some(false),
            _ => self.refuse(&hint.name.span, format!("`{}` is either `on` or `off`", hint.name)),
        }
    }

    pub(super) fn ignore_hint(&mut self, ast::Hint { name, .. }: &ast::Hint) {
        let message = format!("the hint `{name}` has no effect here");
        let warning = Diagnostic::warning(Code::IgnoredHint, message).label(&name.span, "");
        self.report(if KNOWN.contains(&&*name.text) { warning } else { warning.suggest(&name.text, KNOWN) });
    }

    /// The handler is installed at load, so it sees only top-level names.
    fn teardown(&mut self, stmt: &'a ast::Stmt, microthread: Option<bool>) {
        if !matches!(stmt.kind, ast::StmtKind::Block(_) | ast::StmtKind::Broken) {
            return self.report(type_error(&stmt.span, "`#pragma teardown on` must be followed by a block"));
        }
        let mut block = Block::new();
        self.in_new_frame(self.frame.environment.item, |this| this.unhinted(stmt, &mut block));
        let handler = block.pop().map(|handler| on_thread(handler, microthread));
        if let Some(first) = std::mem::replace(&mut self.kernel.teardown, handler) {
            let error = type_error(&stmt.span, "a kernel has one teardown handler");
            self.report(error.label(&first.span, "the first is here"));
        }
    }
}

/// Applies a `uthread` hint. A declaration is not wrapped, since that would end its variable's scope.
fn on_thread(stmt: Stmt, microthread: Option<bool>) -> Stmt {
    match microthread {
        Some(on) if !matches!(stmt.kind, StmtKind::Declare(..)) => {
            Stmt { span: stmt.span.clone(), kind: StmtKind::Microthread(on, Box::new(stmt)) }
        }
        _ => stmt,
    }
}
