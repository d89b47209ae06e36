//! Statements.

use tungsten_ir::kernel::*;
use tungsten_ir::{Code, Diagnostic, Span, error_at};

use super::expr::Context;
use super::scope::Symbol;
use super::{TypeChecker, type_error};
use crate::tungsten::ast::{self, StmtKind as Ast};

impl<'a> TypeChecker<'a> {
    /// Adds to `out` what `stmt` runs, which for many declarations is nothing.
    pub(super) fn statement(&mut self, stmt: &'a ast::Stmt, out: &mut Block) {
        if stmt.hints.is_empty() { self.unhinted(stmt, out) } else { self.hinted(stmt, out) }
    }

    pub(super) fn unhinted(&mut self, stmt: &'a ast::Stmt, out: &mut Block) {
        self.deeper(|this| match &stmt.kind {
            Ast::Empty => {}
            Ast::Broken => this.reporter.errors += 1,
            Ast::Declaration(declaration) => this.declaration(declaration, out),
            Ast::Function(function) => this.function(function, None),
            Ast::Ranges(ranges) => ranges.iter().for_each(|(name, bounds)| this.name_range(name, bounds)),
            _ => out.extend(this.action(stmt).map(|kind| Stmt { kind, span: stmt.span.clone() })),
        });
    }

    fn action(&mut self, stmt: &'a ast::Stmt) -> Option<StmtKind> {
        match &stmt.kind {
            Ast::Assign(assignment) => self.assignment(assignment),
            Ast::Expr(expr) => match &expr.kind {
                ast::ExprKind::Call(call) => self.call_statement(call, expr),
                _ => self.discard(expr),
            },
            Ast::Block(block) => Some(StmtKind::Block(self.scoped(|this| this.sequence(block)))),
            Ast::Parallel(arms) => Some(self.scoped(|this| this.parallel(arms, &stmt.span))),
            Ast::If(condition, then, otherwise) => self.conditional(condition, then, otherwise.as_deref()),
            Ast::While(condition, body) => self.while_loop(condition.as_deref(), body),
            Ast::For(it) => self.for_loop(it, None),
            Ast::Until(until, span, body) => self.until(*until, span, body),
            Ast::Dispatch(dispatch) => self.dispatch(dispatch),
            Ast::Walk(walk) => self.walk(walk),
            Ast::Return(value) => self.return_statement(value.as_deref(), &stmt.span),
            _ => self.command(stmt),
        }
    }

    /// A statement with nothing inside it.
    fn command(&mut self, stmt: &'a ast::Stmt) -> Option<StmtKind> {
        let lock = |symbol: &Symbol| if let Symbol::Lock(id) = *symbol { Some(id) } else { None };
        let walk = |symbol: &Symbol| {
            if let Symbol::Endpoint(Endpoint::Walk(id)) = *symbol { Some(id) } else { None }
        };
        match &stmt.kind {
            Ast::Break => Some(StmtKind::Break),
            Ast::Continue => Some(StmtKind::Continue),
            Ast::Signal(name) => self.resolve(name, "a lock", lock).map(StmtKind::Signal),
            Ast::Wait(name) => self.resolve(name, "a lock", lock).map(StmtKind::Wait),
            Ast::Reset(name) => self.resolve(name, "an iterator", walk).map(StmtKind::Reset),
            Ast::Flip(name) => self.socket_named(name).map(StmtKind::Flip),
            Ast::Import(name) => {
                self.fail(error_at(Code::Syntax, &name.span, "an `import` belongs at the top level"))
            }
            _ => None,
        }
    }

    /// Statements that run one after another.
    pub(super) fn sequence(&mut self, statements: &'a [ast::Stmt]) -> Block {
        let mut block = self.statements(statements);
        self.detach_endless_transfers(&mut block);
        block
    }

    fn statements(&mut self, statements: &'a [ast::Stmt]) -> Block {
        let mut block = Block::new();
        statements.iter().for_each(|stmt| self.statement(stmt, &mut block));
        block
    }

    /// The one statement under an `if` or a loop.
    pub(super) fn body(&mut self, stmt: &'a ast::Stmt) -> Box<Stmt> {
        one(self.scoped(|this| this.statements(std::slice::from_ref(stmt))), &stmt.span)
    }

    /// Checks the inside of a `while`, an arm or a handler, where an `until` cannot end a loop further out.
    pub(super) fn outside_loops<T>(&mut self, check: impl FnOnce(&mut Self) -> T) -> T {
        let outer = self.frame.loop_until.take();
        let result = check(self);
        self.frame.loop_until = outer;
        result
    }

    pub(super) fn discard(&mut self, expr: &'a ast::Expr) -> Option<StmtKind> {
        let value = self.value(expr, Context::Free)?.into_expr();
        let compares = matches!(value.kind, ExprKind::Binary(op, ..) if op.is_comparison());
        if value.side_effect().is_some() && !compares {
            return Some(StmtKind::Discard(value));
        }
        let error = type_error(&expr.span, "this value is computed and never used");
        self.fail(if compares { error.help("to assign, write `=` or `<-`") } else { error })
    }

    fn condition(&mut self, condition: &'a ast::Expr) -> Option<Box<Expr>> {
        self.expr(condition).map(Box::new)
    }

    fn conditional(
        &mut self,
        condition: &'a ast::Expr,
        then: &'a ast::Stmt,
        otherwise: Option<&'a ast::Stmt>,
    ) -> Option<StmtKind> {
        if matches!(then.kind, Ast::Empty) && otherwise.is_none() {
            let warning = Diagnostic::warning(Code::Syntax, "this `;` is all that the `if` guards");
            self.report(warning.label(&then.span, "").help("remove it"));
        }
        let (condition, then) = (self.condition(condition), self.body(then));
        let otherwise = otherwise.map(|otherwise| self.body(otherwise));
        Some(StmtKind::If(*condition?, then, otherwise))
    }

    fn while_loop(&mut self, condition: Option<&'a ast::Expr>, body: &'a ast::Stmt) -> Option<StmtKind> {
        let condition = condition.map(|condition| self.condition(condition).ok_or(())).transpose();
        let body = self.outside_loops(|this| this.body(body));
        Some(StmtKind::While(condition.ok()?.map(|condition| *condition), body))
    }

    fn parallel(&mut self, arms: &'a [ast::Stmt], span: &Span) -> StmtKind {
        let arms = self.outside_loops(|this| this.statements(arms));
        self.share_declarations(arms, span)
    }

    /// Variables declared among the arms are made before any arm starts. An initialiser that receives or
    /// calls is an arm of its own.
    fn share_declarations(&self, statements: Block, span: &Span) -> StmtKind {
        let (mut before, mut arms) = (Block::new(), Block::new());
        for Stmt { kind, span } in statements {
            match kind {
                StmtKind::Declare(var, Some(Init::Value(value))) if value.side_effect().is_some() => {
                    let place = Place::whole(var, &self.kernel.vars[var].name.span);
                    before.push(Stmt { kind: StmtKind::Declare(var, None), span: span.clone() });
                    arms.push(Stmt { kind: StmtKind::Assign(place, value), span });
                }
                StmtKind::Declare(..) => before.push(Stmt { kind, span }),
                // The declaration of a walk may be the `Reset` that starts it.
                StmtKind::Reset(walk) if span.contains(&self.kernel.walks[walk].name.span) => {
                    before.push(Stmt { kind, span })
                }
                _ => arms.push(Stmt { kind, span }),
            }
        }
        after(before, StmtKind::Parallel(arms), span)
    }
}

/// The statements `before` and then `last`, as one statement.
pub fn after(mut before: Block, last: StmtKind, span: &Span) -> StmtKind {
    if before.is_empty() {
        return last;
    }
    before.push(Stmt { kind: last, span: span.clone() });
    StmtKind::Block(before)
}

/// Statements as one, in a block unless there is only one and it declares nothing.
fn one(mut block: Block, span: &Span) -> Box<Stmt> {
    let is_single = matches!(block.as_slice(), [only] if !matches!(only.kind, StmtKind::Declare(..)));
    let only = block.pop_if(|_| is_single);
    Box::new(only.unwrap_or_else(|| Stmt { kind: StmtKind::Block(block), span: span.clone() }))
}
