//! Loops over ranges, sums, and `until`.

use std::mem;

use tungsten_ir::affine::mentions;
use tungsten_ir::effects::Effect;
use tungsten_ir::kernel::*;
use tungsten_ir::verify::until_has_a_source;
use tungsten_ir::visit::{Node, indices};
use tungsten_ir::{Code, Diagnostic, Id, Span, Table, error_at, id};

use super::scope::{Environment, Space, Symbol, misused};
use super::sizes::integer;
use super::sums::sum_parts;
use super::{TypeChecker, type_error};
use crate::tungsten::ast::{self, StmtKind as Ast};
use crate::tungsten::limits;

id! {
    /// A [`NamedRange`].
    pub RangeId;
}

/// `let i in [a, b);`. The bounds are checked again at each use, with names meaning what they did here.
#[derive(Clone, Copy)]
pub struct NamedRange<'a> {
    bounds: &'a ast::Bounds,
    environment: Environment,
}

#[derive(Default)]
pub struct NamedRanges<'a> {
    all: Table<RangeId, NamedRange<'a>>,
    /// The total length of the bounds that loops have copied from them.
    copied_bytes: usize,
}

/// An `until`, and its keywords.
type Ending<'a> = (Until, &'a Span);

impl<'a> TypeChecker<'a> {
    pub(super) fn name_range(&mut self, name: &'a Name, bounds: &'a ast::Bounds) {
        self.frame.in_let = true;
        let is_valid = self.bounds(bounds).is_some();
        self.frame.in_let = false;
        let range = NamedRange { bounds, environment: self.current_environment() };
        let symbol = if is_valid { Symbol::Range(self.ranges.all.push(range)) } else { Symbol::Broken };
        self.bind(name, symbol);
    }

    /// The counter of the loop that is running over a named range.
    pub(super) fn counter_of(&mut self, range: RangeId, name: &Name) -> Option<IndexId> {
        let counter =
            self.frame.looping.iter().rfind(|(looped, _)| *looped == range).map(|&(_, index)| index);
        // The bounds of a `let` are checked only for errors and the result is dropped, so any counter can
        // stand in.
        counter.or(self.frame.in_let.then(|| IndexId::new(0))).or_else(|| {
            let message = format!("`{name}` is a range, and no loop over it is running here");
            let error = type_error(&name.span, message);
            self.fail(error.help(format!("put `forall {name}` before the statement")))
        })
    }

    fn bounds(&mut self, bounds: &'a ast::Bounds) -> Option<(Expr, Option<Expr>)> {
        let start = self.bound(&bounds.start);
        let end = bounds.end.as_ref().map(|end| self.bound(end).ok_or(())).transpose();
        start.zip(end.ok())
    }

    fn bound(&mut self, bound: &'a ast::Expr) -> Option<Expr> {
        let bound = self.integer(bound, "a range's bound")?;
        match self.constants.integer(&bound) {
            Some(value) if !Scalar::Xp.range().contains(&value) => {
                let error =
                    type_error(&bound.span, format!("the bound {value} does not fit in a loop index"));
                let error = error.note("a loop index is an `xp`, which ends at 32767");
                self.fail(error.help("nest two loops, or count a `u32` in a `while`"))
            }
            _ => Some(bound),
        }
    }

    /// Starts a loop. The caller provides the scope, and ends the loop by truncating `looping`.
    pub(super) fn enter_loop(&mut self, quantifier: &'a ast::Quantifier) -> Option<Range> {
        let name = &quantifier.index;
        let index = self.kernel.indices.push(LoopIndex { name: name.clone() });
        let range = if let Some(bounds) = &quantifier.bounds {
            let bounds = self.bounds(bounds);
            // If this index hides a named range, other ranges whose bounds use that name now mean this counter.
            if let Some(Symbol::Range(hidden)) = self.peek(name) {
                self.frame.looping.push((hidden, index));
            }
            self.bind(name, Symbol::Index(index));
            bounds
        } else if let Some(range) = self.range_named(name) {
            let NamedRange { bounds, environment } = self.ranges.all[range];
            let here = mem::replace(&mut self.frame.environment, environment);
            let bounds = self.count_copy(bounds, name).and_then(|()| self.bounds(bounds));
            self.frame.environment = here;
            self.frame.looping.push((range, index));
            bounds
        } else {
            self.bind(name, Symbol::Index(index));
            None
        };
        range.map(|(start, end)| Range { index, start, end })
    }

    /// Limits the size of the IR: each loop gets its own copy of a named range's bounds, so a short text could
    /// otherwise make a huge kernel.
    fn count_copy(&mut self, bounds: &ast::Bounds, name: &Name) -> Option<()> {
        let had_room = self.ranges.copied_bytes <= limits::RANGE_BYTES;
        self.ranges.copied_bytes +=
            [&bounds.start].into_iter().chain(&bounds.end).map(|it| it.span.text().len()).sum::<usize>();
        if self.ranges.copied_bytes <= limits::RANGE_BYTES {
            return Some(());
        }
        let message = format!("loops repeat more than {} MiB of named bounds", limits::RANGE_BYTES >> 20);
        had_room.then(|| {
            self.fail(error_at(Code::Limit, &name.span, message).help("keep a long bound in a `const`"))
        })?
    }

    fn range_named(&mut self, name: &'a Name) -> Option<RangeId> {
        let help = format!(
            "give its bounds, as in `forall {name} in [0..N]`, or name them first: `let {name} in [0..N];`"
        );
        if self.find(Space::Ordinary, name).is_none() {
            let before = self.reporter.diagnostics.len();
            self.lookup(name, "a range");
            self.reporter.diagnostics.get_mut(before)?.help.get_or_insert(help);
            return None;
        }
        let definition = self.lookup(name, "a range")?;
        match definition.symbol {
            Symbol::Range(range) => Some(range),
            _ => self.fail(misused(name, &definition, "a named range").help(help)),
        }
    }

    /// `ending` is an `until` written before the loop.
    pub(super) fn for_loop(&mut self, it: &'a ast::For, ending: Option<Ending<'a>>) -> Option<StmtKind> {
        let (body, ending) = match &it.body.kind {
            Ast::Until(until, span, body) if ending.is_none() && it.body.hints.is_empty() => {
                (&**body, Some((*until, span)))
            }
            _ => (&it.body, ending),
        };
        let (looping, errors) = (self.frame.looping.len(), self.reporter.errors);
        let (range, body, until) = self.scoped(|this| {
            let range = this.enter_loop(&it.quantifier).map(Box::new);
            let outer = this.frame.loop_until.replace(ending.map(|(until, _)| until));
            this.frame.summing = is_sum(body);
            let body = this.body(body);
            let until = mem::replace(&mut this.frame.loop_until, outer).flatten();
            (range, body, until)
        });
        self.frame.looping.truncate(looping);
        if let Some((until, span)) = ending.filter(|_| self.reporter.errors == errors) {
            self.require(until_has_a_source(until, span, &body))?;
        }
        self.finish_loop(it, *range?, until, *body)
    }

    /// A `forever` over one transfer becomes a loop over `[0, ∞)` where statements follow it. That runs in the
    /// background, so they are reached.
    pub(super) fn detach_endless_transfers(&mut self, block: &mut Block) {
        for Stmt { kind, span } in block.iter_mut().rev().skip(1) {
            if let StmtKind::While(None, body) = kind
                && is_one_transfer(body)
            {
                *kind = self.endless_loop("round", span, None, (**body).clone());
            }
        }
    }

    fn finish_loop(
        &mut self,
        it: &ast::For,
        range: Range,
        until: Option<Until>,
        mut body: Stmt,
    ) -> Option<StmtKind> {
        if let StmtKind::Block(block) = &mut body.kind
            && is_sum(&it.body)
            && block.len() == 1
            && let Some(only) = block.pop()
        {
            body = only;
        }
        let is_direct = is_sum(&it.body) || matches!(it.body.kind, Ast::For(_)) && it.body.hints.is_empty();
        if let Some((ranges, target)) = sum_parts(&mut body.kind).filter(|_| is_direct)
            && (ranges.is_empty() || until.is_none())
        {
            let picks_target = indices(target).any(|index| mentions(index, &[range.index]));
            if ranges.is_empty() && (picks_target || until.is_some()) {
                return self.fail(nothing_to_sum(&it.quantifier.index, target));
            }
            if !picks_target {
                ranges.insert(0, range);
                return Some(body.kind);
            }
        }
        // The inner loop must stop too, or it would wait in the middle of a round.
        let mut inner = &mut body;
        while is_direct && let StmtKind::For(nested) = &mut inner.kind {
            nested.until = nested.until.or(until);
            inner = &mut nested.body;
        }
        Some(StmtKind::For(Box::new(For { range, parallel: it.parallel, until, body })))
    }

    /// An `until` that is not directly under a loop.
    pub(super) fn until(&mut self, until: Until, span: &'a Span, body: &'a ast::Stmt) -> Option<StmtKind> {
        if let (Ast::For(it), true) = (&body.kind, body.hints.is_empty()) {
            return self.for_loop(it, Some((until, span)));
        }
        if until == Until::Control {
            self.until_control_is_in_a_loop(span)?;
        }
        let errors = self.reporter.errors;
        let body = self.outside_loops(|this| this.body(body));
        if self.reporter.errors == errors {
            self.require(until_has_a_source(until, span, &body))?;
        }
        if until == Until::Control {
            return Some(body.kind);
        }
        Some(self.endless_loop("_", span, Some(until), *body))
    }

    /// `body` over `[0, ∞)`, with a counter called `name` that the source does not have.
    fn endless_loop(&mut self, name: &str, span: &Span, until: Option<Until>, body: Stmt) -> StmtKind {
        let name = Name { text: name.to_owned(), span: span.clone() };
        let range =
            Range { index: self.kernel.indices.push(LoopIndex { name }), start: integer(0, span), end: None };
        StmtKind::For(Box::new(For { range, parallel: false, until, body }))
    }

    fn until_control_is_in_a_loop(&mut self, span: &Span) -> Option<()> {
        if let Some(until @ (None | Some(Until::Control))) = &mut self.frame.loop_until {
            *until = Some(Until::Control);
            return Some(());
        }
        let error = error_at(Code::UntilRule, span, "`until control` needs a loop over a range to end");
        self.fail(error.help("write `i in [0..N] until control a[i] <- rx[];`"))
    }
}

/// Whether `stmt` is `x = ∑ term`, perhaps alone in braces.
fn is_sum(stmt: &ast::Stmt) -> bool {
    let assigns = |stmt: &ast::Stmt| {
        stmt.hints.is_empty()
            && matches!(&stmt.kind, Ast::Assign(it) if matches!(it.value.kind, ast::ExprKind::Sum(_)))
    };
    assigns(stmt)
        || stmt.hints.is_empty()
            && matches!(&stmt.kind, Ast::Block(block) if matches!(block.as_slice(), [only] if assigns(only)))
}

fn nothing_to_sum(index: &Name, target: &Place) -> Diagnostic {
    type_error(&index.span, format!("the sum cannot run over `{index}`"))
        .label(&target.span, "the result goes here")
        .note("a sum runs over the innermost loops, which cannot pick its target or have an `until`")
}

fn is_one_transfer(stmt: &Stmt) -> bool {
    match &stmt.kind {
        StmtKind::Block(block) => matches!(block.as_slice(), [only] if is_one_transfer(only)),
        StmtKind::Send(..) | StmtKind::Assign(..) | StmtKind::Update(..) | StmtKind::Discard(_) => {
            Node::Stmt(stmt).all_effects().any(Effect::is_transfer)
        }
        _ => false,
    }
}
