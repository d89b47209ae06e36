//! Cuts a kernel down to the parts that are kept.

use std::collections::HashMap;
use std::mem;

use tungsten_ir::kernel::{
    BinaryOp, Block, Endpoint, Expr, ExprKind, Kernel, Lock, LockId, Name, Scalar, Stmt, StmtKind, VarId,
};
use tungsten_ir::{Span, Table};

use super::Unknown;
use super::graph::Kept;
use super::needs::Mark;
use crate::parts::{Key, PartMut};
use crate::placed::Placed;
use crate::storage::{Home, Nature};

pub(super) struct Cutter<'a> {
    pub kept: &'a Kept,
    pub marks: &'a HashMap<Key, Mark>,
    pub unknown_reads: &'a HashMap<Key, VarId>,
    pub unknown_walks: &'a HashMap<Key, VarId>,
    pub placed: &'a Placed<'a>,
    pub homes: &'a Table<VarId, Home>,
    /// Every read at which a thread is parked.
    pub unknowns: &'a mut Vec<Unknown>,
}

struct Cutting<'a> {
    with: Cutter<'a>,
    names: Table<VarId, Name>,
    /// A lock that nothing signals.
    parking: LockId,
    /// The first read in the statement at hand whose value is needed and not known.
    unknown: Option<Span>,
    /// Whether the statement at hand is in a loop that starts threads, which depends on the loop's form.
    is_forked: bool,
}

impl Cutter<'_> {
    /// Cuts `kernel`, whose functions from `first_called` on are those that are called.
    pub fn cut(self, kernel: &mut Kernel, first_called: usize) {
        let parking =
            kernel.locks.push(Lock { name: Name { text: "parking".into(), ..kernel.name.clone() } });
        let names = kernel.vars.values().map(|var| var.name.clone()).collect();
        let mut cutting = Cutting { with: self, names, parking, unknown: None, is_forked: false };
        let called = kernel.functions.values_mut().skip(first_called).map(|function| &mut function.body);
        called.chain([&mut kernel.body]).for_each(|block| cutting.block(block));
        kernel.teardown.iter_mut().for_each(|stmt| cutting.part(PartMut::Stmt(stmt)));
    }
}

fn zero(ty: Scalar, span: &Span) -> Expr {
    Expr { kind: if ty.is_float() { ExprKind::Float(0.0) } else { ExprKind::Int(0) }, ty, span: span.clone() }
}

/// A statement that does nothing. It holds a place, so that no loop around it becomes a vector
/// instruction, which would pack its values differently.
fn nothing(span: &Span) -> Stmt {
    Stmt { kind: StmtKind::Discard(zero(Scalar::Xp, span)), span: span.clone() }
}

/// Puts `first` before `stmt`, in one block.
fn prefix(stmt: &mut Stmt, first: Stmt) {
    let second = mem::replace(stmt, nothing(&first.span));
    *stmt = Stmt { span: second.span.clone(), kind: StmtKind::Block(vec![first, second]) };
}

/// Keeps an operator on made-up values from dividing by zero.
fn make_harmless(op: &mut BinaryOp) {
    if matches!(op, BinaryOp::Divide | BinaryOp::Remainder) {
        *op = BinaryOp::Add;
    }
}

impl Cutting<'_> {
    /// Whether a part is present, and whether it is exact.
    fn fate(&self, key: Key) -> (bool, bool) {
        let (kept, mark) = (self.with.kept, self.with.marks.get(&key));
        mark.map_or((false, false), |mark| (kept.has(mark.present), kept.has(mark.exact)))
    }

    fn part(&mut self, part: PartMut) {
        match part {
            PartMut::Stmt(stmt) => self.stmt(stmt).into_iter().for_each(|park| prefix(stmt, park)),
            PartMut::Expr(expr) => self.expr(expr),
            PartMut::Place(place) => {
                let span = place.span.clone();
                let part = PartMut::Place(place);
                self.note_if_unknown(part.key(), &span);
                self.inside(part);
            }
            call => self.inside(call),
        }
    }

    fn inside(&mut self, part: PartMut) {
        part.children().into_iter().for_each(|child| self.part(child));
    }

    fn block(&mut self, block: &mut Block) {
        let parks: Vec<Option<Stmt>> = block.iter_mut().map(|stmt| self.stmt(stmt)).collect();
        *block = parks
            .into_iter()
            .zip(mem::take(block))
            .flat_map(|(park, stmt)| park.into_iter().chain([stmt]))
            .collect();
    }

    /// Cuts `stmt`, and returns any statement that must go before it in its block.
    fn stmt(&mut self, stmt: &mut Stmt) -> Option<Stmt> {
        let key = PartMut::Stmt(stmt).key();
        let (is_present, is_exact) = self.fate(key);
        match &mut stmt.kind {
            StmtKind::Declare(_, init) if !is_present => *init = None,
            _ if !is_present => {
                *stmt = nothing(&stmt.span);
                return None;
            }
            StmtKind::Update(_, op, _) if !is_exact => make_harmless(op),
            _ => {}
        }
        let (outer, was_forked) = (self.unknown.take(), self.is_forked);
        self.note_if_unknown(key, &stmt.span);
        self.is_forked |= matches!(stmt.kind, StmtKind::For(_)) && self.with.placed.forks(&stmt.span);
        match &mut stmt.kind {
            StmtKind::Block(block) => self.block(block),
            StmtKind::Dispatch(dispatch) => {
                dispatch.handlers.iter_mut().for_each(|handler| self.block(&mut handler.body))
            }
            _ => self.inside(PartMut::Stmt(stmt)),
        }
        if let (StmtKind::Assert(condition, _), false) = (&stmt.kind, is_exact) {
            stmt.kind = StmtKind::Discard(condition.clone());
        }
        // A simpler body must not gain threads or become a vector instruction.
        if let (StmtKind::For(each), false) = (&mut stmt.kind, mem::replace(&mut self.is_forked, was_forked))
        {
            each.parallel = false;
            if self.with.placed.has_scalar_transfer(&each.body.span) {
                let first = nothing(&each.body.span);
                prefix(&mut each.body, first);
            }
        }
        if let Some(span) = mem::replace(&mut self.unknown, outer) {
            // Only an arm really waits for a lock.
            let wait = Stmt { kind: StmtKind::Wait(self.parking), span: span.clone() };
            let park = Stmt { kind: StmtKind::Parallel(vec![wait]), span };
            match stmt.kind {
                // A block around a declaration would end the variable's scope.
                StmtKind::Declare(..) => return Some(park),
                _ => prefix(stmt, park),
            }
        }
        None
    }

    fn expr(&mut self, expr: &mut Expr) {
        let key = PartMut::Expr(expr).key();
        let (is_present, is_exact) = self.fate(key);
        match &mut expr.kind {
            _ if !is_present => return *expr = zero(expr.ty, &expr.span),
            ExprKind::Binary(op, ..) if !is_exact => make_harmless(op),
            ExprKind::Receive(Endpoint::Stream(_)) if is_exact => self.park(key, &expr.span, None),
            _ => self.note_if_unknown(key, &expr.span),
        }
        self.inside(PartMut::Expr(expr));
    }

    fn note_if_unknown(&mut self, key: Key, span: &Span) {
        let read = self.with.unknown_reads.get(&key).filter(|_| self.fate(key).1);
        if let Some(&var) = read.or(self.with.unknown_walks.get(&key)) {
            self.park(key, span, Some(var));
        }
    }

    fn park(&mut self, key: Key, read: &Span, var: Option<VarId>) {
        if self.unknown.is_none() {
            self.unknown = Some(read.clone());
            self.with.unknowns.push(Unknown {
                read: read.clone(),
                variable: var.map(|var| self.names[var].clone()),
                is_timer: var.is_some_and(|var| self.with.homes[var].nature == Nature::Timer),
                steers: self.with.kept.reason(self.with.marks[&key].exact).cloned(),
            });
        }
    }
}
