//! `parallel` blocks, locks, and threads that are never joined.

use std::mem;

use tungsten_ir::effects::Effect;
use tungsten_ir::kernel::{For, LockId, Scalar, Stmt, StmtKind};
use tungsten_ir::visit::{self, Node};
use tungsten_ir::{Span, flow};

use crate::bytecode::{ForkId, Op, Slot, ThreadId, Threads};
use crate::lower::Lowered;
use crate::lower::assembler::Label;
use crate::lower::context::Context;
use crate::lower::cost::{self, Cost};
use crate::lower::environment::Value;
use crate::lower::pass::Lowering;
use crate::lower::threads::allocator::ThreadAllocator;

impl Lowering<'_> {
    /// Starts the given threads.
    pub fn fork(&mut self, arms: Vec<(ThreadId, Label)>, cost: Cost) -> ForkId {
        for &(_, entry) in &arms {
            self.code.target(entry);
        }
        let id = self.threads.forks.push(arms);
        self.model.outline.record_branch();
        self.emit_timed(Op::Fork(id), if self.context.free { cost::FREE } else { cost }, &self.span.clone());
        id
    }

    /// Lowers code that starts at `entry`, out of the line of the code around it.
    pub fn out_of_line<T>(
        &mut self,
        entry: Label,
        context: Context,
        lower: impl FnOnce(&mut Self) -> T,
    ) -> T {
        let left = self.code.open(entry);
        let result = self.within(context, |pass| pass.scoped(lower));
        self.code.resume(left);
        result
    }

    /// Frees the pipeline around `lower`, if `yields`.
    pub fn without_pipeline(&mut self, yields: bool, lower: impl FnOnce(&mut Self)) {
        if yields {
            self.emit(Op::Release);
        }
        lower(self);
        if yields {
            self.emit(Op::Acquire);
        }
    }

    /// Arms that may wait get threads. The others run here, in order, while those threads do.
    pub fn parallel(&mut self, arms: &[Stmt]) -> Lowered {
        let (unit, block) = (self.unit, self.code.label());
        let effects: Vec<_> = arms.iter().map(|arm| unit.analysis.effects(&unit.constants, arm)).collect();
        // A thread releases the pipeline while it waits for the block, so that handlers can run. A handler
        // does so only if one of the arms is a dispatch.
        let yields = self.context.holds_pipeline
            && (!self.context.in_handler || effects.iter().any(|arm| arm.dispatches));
        let starts = arms.iter().zip(&effects).filter(|(_, effects)| effects.blocks());
        let starts = starts.map(|(arm, _)| self.arm_overhead(arm)).reduce(|a, b| a + b);
        let fork = starts.map(|cost| self.fork(Vec::new(), cost));
        let first_transfer = self.sockets.transfers.len();
        let (busy, mut joined, mut microthreads) = (self.threads.allocator.busy, Threads(0), Vec::new());
        let inside = Context { block: Some(block), exits: None, returns: None, until: None, ..self.context };

        for (arm, effects) in arms.iter().zip(effects) {
            let (Some(fork), true) = (fork, effects.blocks()) else {
                self.within(inside, |pass| pass.statement_before(arm, &[]))?;
                continue;
            };
            let (thread, entry) = (self.new_thread(self.context.detached, &arm.span)?, self.code.label());
            self.threads.forks[fork].push((thread, entry));
            joined.0 |= 1 << thread.0;
            let holds_pipeline = yields && !effects.transfers && !effects.dispatches;
            let context = Context { holds_pipeline, in_handler: false, ..inside.on(thread) };
            microthreads.extend(self.out_of_line(entry, context, |pass| pass.arm(arm))?);
        }
        self.check_microthreads(&microthreads)?;
        self.check_queue_numbers(first_transfer)?;
        if microthreads.len() > self.threads.allocator.peak.len() {
            self.threads.allocator.peak = microthreads;
        }
        self.threads.allocator.busy = busy;

        if fork.is_some() {
            self.without_pipeline(yields, |pass| pass.emit(Op::Join(joined)));
            self.charge(cost::TASK_START + cost::FURTHER_ARM * joined.0.count_ones().saturating_sub(2));
        }
        // A signal that no arm took must not release a wait of the block's next run.
        let flags = self.threads.locks.iter().filter(|((owner, _), _)| *owner == block);
        for to in Vec::from_iter(flags.map(|(_, flag)| *flag)) {
            self.emit(Op::Clear { to, words: 1 });
        }
        Ok(())
    }

    /// What the main thread spends on an arm besides the arm's own code. One transfer is just a microthread.
    /// Any code around it runs as a task, and so does the code that follows when the transfer has ended.
    fn arm_overhead(&self, arm: &Stmt) -> Cost {
        if is_one_statement(self.innermost_body(arm)) { cost::MICROTHREAD } else { cost::ARM_WITH_CODE }
    }

    /// The statement inside a nest of loops.
    fn innermost_body<'a>(&self, stmt: &'a Stmt) -> &'a Stmt {
        let mut body = flow::sole(&self.unit.constants, stmt);
        while let StmtKind::For(inner) = &body.kind {
            body = flow::sole(&self.unit.constants, &inner.body);
        }
        body
    }

    /// Lowers an arm on its thread, and returns the microthreads that it needs at once.
    fn arm(&mut self, arm: &Stmt) -> Lowered<Vec<Span>> {
        let ThreadAllocator { touched, peak, transferred, .. } = &mut self.threads.allocator;
        let (touched, peak, transferred) = (mem::take(touched), mem::take(peak), mem::take(transferred));
        let outer = mem::replace(&mut self.span, arm.span.clone());
        if self.context.holds_pipeline {
            self.emit(Op::Acquire);
        }
        match &flow::sole(&self.unit.constants, arm).kind {
            // The arm has a thread of its own, so a background loop in it needs no further one.
            StmtKind::For(each) if self.runs_in_background(each) => self.for_in_place(each)?,
            _ => self.statement(arm)?,
        }
        self.exit();
        self.span = outer;

        // The threads that this arm used may still be running when later arms start, so those must not reuse
        // them.
        self.threads.allocator.busy |= self.threads.allocator.touched;
        self.threads.allocator.touched |= touched;
        let nested = mem::replace(&mut self.threads.allocator.peak, peak);
        let own = mem::replace(&mut self.threads.allocator.transferred, transferred);
        Ok(if own && nested.is_empty() { vec![arm.span.clone()] } else { nested })
    }

    /// Ends the current thread.
    pub fn exit(&mut self) {
        if self.context.holds_pipeline {
            self.emit(Op::Release);
        }
        self.emit(Op::Exit);
    }

    /// Whether a loop is endless and repeats one transfer.
    pub fn runs_in_background(&self, each: &For) -> bool {
        let (constants, body) = (&self.unit.constants, self.innermost_body(&each.body));
        each.range.end.is_none()
            && each.until.is_none()
            && self.context.microthread != Some(false)
            && is_one_statement(body)
            && self.unit.analysis.effects(constants, body).transfers
    }

    /// Starts a microthread that the code after it does not wait for.
    pub fn background(&mut self, lower: impl FnOnce(&mut Self) -> Lowered) -> Lowered {
        let span = self.span.clone();
        let (thread, entry) = (self.new_thread(true, &span)?, self.code.label());
        self.threads.allocator.background.push(span);
        self.check_microthreads(&[])?;
        self.frames.pin();
        self.fork(vec![(thread, entry)], cost::MICROTHREAD);
        let transferred = self.threads.allocator.transferred;
        let context = Context { detached: true, in_handler: false, ..self.context.on(thread) };
        self.out_of_line(entry, context, |pass| lower(pass).map(|()| pass.exit()))?;
        self.threads.allocator.transferred = transferred;
        Ok(())
    }

    /// The statements of a parallel iterator as arms that each loop over the range, if any of them may wait.
    /// Statements that share a variable stay in step instead, which is one of the orders that they may take.
    pub fn distribute(&self, each: &For) -> Option<Vec<Stmt>> {
        let (StmtKind::Block(body) | StmtKind::Parallel(body)) = &each.body.kind else { return None };
        let nodes = |stmt| Node::Stmt(stmt).descendants();
        let changed = |effect| match effect {
            Effect::Declare(var) => Some(var),
            Effect::Write(place) => Some(place.var),
            _ => None,
        };
        let is_shared = |(position, stmt): (usize, _)| {
            let stored = Vec::from_iter(Node::Stmt(stmt).all_effects().filter_map(changed));
            let others = body.iter().enumerate().filter(|&(other, _)| other != position);
            others
                .flat_map(|(_, other)| nodes(other))
                .any(|node| matches!(node, Node::Place(place) if stored.contains(&place.var)))
        };
        let effects = self.unit.analysis.effects(&self.unit.constants, &each.body);
        let reads_once = visit::bounds(&each.range).any(|bound| bound.side_effect().is_some());
        let is_plain = effects.transfers
            && !effects.waits
            && !reads_once
            && each.until.is_none()
            && !Node::Stmt(&each.body).calls();
        let transfers =
            body.iter().filter(|stmt| self.unit.analysis.effects(&self.unit.constants, stmt).transfers);
        let fits = transfers.count() + self.threads.allocator.background.len()
            <= self.unit.machine.microthreads.into();
        if body.len() < 2 || !is_plain || !fits || body.iter().enumerate().any(is_shared) {
            return None;
        }
        let arm = |stmt: &Stmt| {
            let own = For { range: each.range.clone(), parallel: false, until: None, body: stmt.clone() };
            Stmt { kind: StmtKind::For(Box::new(own)), span: stmt.span.clone() }
        };
        Some(body.iter().map(arm).collect())
    }

    /// A lock's flag. Outside a `parallel` block there is none, since statements run in order.
    fn flag(&mut self, lock: LockId) -> Option<Slot> {
        Some(*self.threads.locks.entry((self.context.block?, lock)).or_insert_with(|| self.frames.fixed([0])))
    }

    pub fn signal(&mut self, lock: LockId) -> Lowered {
        if let Some(flag) = self.flag(lock) {
            self.copy(flag, Value::Known(1), Scalar::U16);
            self.charge(cost::OPERATION);
        }
        Ok(())
    }

    pub fn wait(&mut self, lock: LockId) -> Lowered {
        if let Some(flag) = self.flag(lock) {
            self.without_pipeline(self.context.holds_pipeline, |pass| pass.emit(Op::Wait { flag }));
            self.charge(cost::TASK_START);
        }
        Ok(())
    }
}

/// Whether `stmt` is one assignment, send or receive.
fn is_one_statement(stmt: &Stmt) -> bool {
    use StmtKind::{Assign, Discard, Send, Update};
    matches!(stmt.kind, Assign(..) | Update(..) | Send(..) | Discard(_))
}
