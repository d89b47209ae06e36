//! Loops and sums, as vector instructions where they can be and as scalar code otherwise.

use tungsten_ir::kernel::{BinaryOp, Expr, ExprKind, For, Range, Scalar, Stmt, StmtKind, Sum, Until};
use tungsten_ir::layout::Number;
use tungsten_ir::visit::Node;
use tungsten_ir::{Code, Span, eval, flow};

use crate::bytecode::{Message, Op, Piece, Slot, Trap};
use crate::lower::assembler::Label;
use crate::lower::context::Context;
use crate::lower::cost::{self, Addressing, Cost, OpenLoop, RegionKind};
use crate::lower::environment::{Counter, Value};
use crate::lower::memory::location::Access;
use crate::lower::pass::Lowering;
use crate::lower::vector::{Body, Nest, ScalarReason, Target};
use crate::lower::{Lowered, RemarkKind};

/// What a scalar loop needs to know besides how to lower its body.
struct Header<'a> {
    range: &'a Range,
    /// What ends it early, and the body whose reads are tested for that.
    until: Option<(Until, &'a Stmt)>,
    /// The code that it repeats.
    code: Node<'a>,
}

impl Lowering<'_> {
    pub fn while_loop(&mut self, condition: Option<&Expr>, body: &Stmt) -> Lowered {
        let constants = &self.unit.constants;
        let condition = match condition.and_then(|condition| constants.truth(condition)) {
            Some(false) => return Ok(()),
            Some(true) => None,
            None => condition,
        };
        let [top, next, end] = [(); 3].map(|()| self.code.label());
        let region = self.model.outline.enter(RegionKind::Loop);
        // The machine's code tests at the top and jumps back. The bytecode tests at the bottom, and charges
        // for that jump.
        if condition.is_some() {
            self.jump(next);
        }
        self.code.bind_entry(top);
        let endless = self.context.endless || condition.is_none() && !flow::leaves_loop(constants, body);
        self.within(Context { exits: Some([end, next]), endless, ..self.context }, |pass| {
            pass.statement(body)
        })?;
        self.charge(if condition.is_some() { cost::JUMP } else { cost::FREE });
        self.code.bind(next);
        match condition {
            Some(condition) => self.repeat_while(condition, top)?,
            None => self.repeat(top),
        }
        self.model.outline.record_branch();
        self.model.outline.leave(region);
        self.code.bind(end);
        Ok(())
    }

    fn repeat_while(&mut self, condition: &Expr, top: Label) -> Lowered {
        if self.test(condition, true, top)? {
            self.charge(cost::TAKEN);
        } else {
            // The test cost nothing or was folded away. A round must still take a cycle, or simulated time
            // would stand still.
            self.code.delay(top, cost::JUMP.cycles());
        }
        Ok(())
    }

    /// Jumps back.
    pub fn repeat(&mut self, top: Label) {
        let target = self.code.target(top);
        self.emit_timed(Op::Jump { target }, cost::JUMP, &self.span.clone());
    }

    pub fn for_loop(&mut self, each: &For) -> Lowered {
        if each.parallel
            && let Some(arms) = self.distribute(each)
        {
            return self.parallel(&arms);
        }
        if self.runs_in_background(each) {
            return self.background(|pass| pass.for_in_place(each));
        }
        self.for_in_place(each)
    }

    /// Lowers a loop on the current thread.
    pub fn for_in_place(&mut self, each: &For) -> Lowered {
        let constants = &self.unit.constants;
        let never_ends =
            each.range.end.is_none() && each.until.is_none() && !flow::leaves_loop(constants, &each.body);
        let context = Context { endless: self.context.endless || never_ends, ..self.context };
        let until = each.until.map(|until| (until, &each.body));
        let header = Header { range: &each.range, until, code: Node::Stmt(&each.body) };
        self.within(context, |pass| {
            pass.counted_loop(Nest::of(constants, each), header, |pass| pass.statement(&each.body))
        })
    }

    /// Lowers a nest as one instruction if it can, and otherwise its outermost loop as scalar code.
    fn counted_loop(
        &mut self,
        nest: Result<Nest, ScalarReason>,
        header: Header,
        body: impl FnOnce(&mut Self) -> Lowered,
    ) -> Lowered {
        self.model.counted_loops += 1;
        let vectorised = match nest {
            Ok(nest) => self.vectorise(&nest)?,
            Err(reason) => Err(reason),
        };
        let (Err(reason), loops) = (vectorised, self.model.counted_loops) else { return Ok(()) };
        let Some(hardware) = self.scalar_loop(header, body)? else { return Ok(()) };
        let innermost = self.model.counted_loops == loops;
        self.remark(&self.span.clone(), RemarkKind::ScalarLoop { reason, hardware, innermost });
        Ok(())
    }

    /// A bound of a range, as an `xp`. One that does not fit is an error, or a fault.
    pub fn bound(&mut self, bound: &Expr) -> Lowered<Value> {
        match self.unit.constants.get(bound) {
            Some(value @ Number::Int(number)) if i16::try_from(number).is_err() => {
                Err(eval::does_not_fit("the bound of this loop", Scalar::Xp, value, &bound.span))
            }
            None if !bound.ty.is_float() && bound.ty != Scalar::Xp && bound.ty.bits() >= 16 => {
                let (value, fits) = (self.value(bound)?, self.code.label());
                let sides = [value, Value::Known(i16::MAX as u64)];
                self.at_no_cost(|pass| pass.branch(BinaryOp::LessEqual, bound.ty, sides, true, fits));
                let pieces = vec![
                    Piece::Text("the bound of a loop must fit in `xp`, but is ".into()),
                    Piece::Value(bound.ty, self.slot(value, bound.ty)),
                ];
                let message = self.code.messages.push(Message { pieces, code: Some(Code::Type) });
                self.emit_at(Op::Trap(Trap::Assertion(message)), &bound.span);
                self.code.bind(fits);
                Ok(self.convert(Scalar::Xp, bound.ty, value, None))
            }
            _ => self.value_as(bound, Scalar::Xp, None),
        }
    }

    /// Returns whether it is a hardware loop, unless its range is known to be empty.
    fn scalar_loop(
        &mut self,
        header: Header,
        body: impl FnOnce(&mut Self) -> Lowered,
    ) -> Lowered<Option<bool>> {
        let (range, span) = (header.range, self.span.clone());
        let [top, next, done] = [(); 3].map(|()| self.code.label());
        let start = self.bound(&range.start)?;
        let start = self.keep(start, Scalar::Xp, &range.end);
        let end = range.end.as_ref().map(|end| self.bound(end)).transpose()?;
        let is_tested = end.is_some_and(|end| self.skip_if_empty([start, end], done));
        if !self.code.is_reachable() {
            self.code.bind(done);
            return Ok(None);
        }

        // A bound that is not constant needs a register beside the counter's.
        let counter =
            self.model.outline.define(1 + u32::from(!matches!(end, None | Some(Value::Known(_)))), false);
        let region = self.model.outline.enter(RegionKind::Loop);
        let addressing = self.use_range(Some(counter));
        if addressing != Addressing::Register {
            let name = &self.unit.kernel.indices[range.index].name;
            self.remark(&span, RemarkKind::Spill(name.text.clone()));
        }
        let hardware = self.model.allocation.hardware_loop(region);
        let test = if end.is_some() { addressing.load() + cost::COMPARE + cost::BRANCH } else { cost::FREE };
        let (entry, round, exit) = match hardware {
            Some(hardware) => {
                let lengths = if is_tested { 1 + hardware.streams } else { 0 };
                let changes = hardware.streams + 2 * hardware.offsets + lengths;
                self.model.meter.add_descriptors(1 + hardware.streams);
                let entry = cost::HARDWARE_LOOP_ENTRY + cost::DESCRIPTOR * changes;
                (entry, cost::HARDWARE_LOOP_ROUND, cost::HARDWARE_LOOP_EXIT)
            }
            None => {
                let first_test = if is_tested { cost::FREE } else { test.time_only() };
                let step =
                    addressing.load() + cost::OPERATION + addressing.store(Value::Stable(Slot(0)), true);
                (addressing.store(start, false) + first_test, step + cost::JUMP + test, cost::TAKEN)
            }
        };

        let end = end.map(|end| self.stable(end, Scalar::Xp)).map(|end| self.word(end));
        self.charge(entry);
        let index = self.duplicate(start, Scalar::Xp);
        let (value, interval) = (Value::Stable(index), self.range_interval(range));
        self.env.counters[range.index] = Counter { value, interval, live_range: Some(counter) };
        self.code.bind_entry(top);
        let mut context = Context { exits: Some([done, next]), ..self.context };
        if let Some((until, body)) = header.until {
            context.until = Some((until, done));
            self.within(context, |pass| pass.test_first_reads(body))?;
        }
        self.model.loops.push(OpenLoop::new(region, range.index, header.code));
        let lowered = self.within(context, body);
        self.model.loops.pop();
        lowered?;
        self.code.bind(next);
        self.close_loop(index, end, top, round, &span);
        self.model.outline.leave(region);
        self.charge(exit);
        self.code.bind(done);
        Ok(Some(hardware.is_some()))
    }

    /// Counts a round, and goes to `top` unless the counter has reached `end`.
    pub fn close_loop(&mut self, index: Slot, end: Option<Slot>, top: Label, round: Cost, span: &Span) {
        let target = self.code.target(top);
        if let Some(end) = end {
            return self.emit_timed(Op::Loop { index, end, target }, round, span);
        }
        self.at_no_cost(|pass| {
            pass.binary(BinaryOp::Add, Scalar::Xp, Value::Stable(index), Value::Known(1), Some(index))
        });
        self.emit_timed(Op::Jump { target }, round, span);
    }

    /// Tests `until` on all that a round reads before it sends or branches, so that it ends between rounds.
    fn test_first_reads(&mut self, body: &Stmt) -> Lowered {
        let statements =
            if let StmtKind::Block(block) = &body.kind { block } else { std::slice::from_ref(body) };
        for stmt in statements {
            use StmtKind::{Assign, Declare, Discard, Send, Update};
            let is_conditional = |kind: &ExprKind| match kind {
                ExprKind::Binary(op, ..) => op.is_logical(),
                _ => matches!(kind, ExprKind::Select(..) | ExprKind::Call(_)),
            };
            if !matches!(stmt.kind, Assign(..) | Update(..) | Declare(..) | Discard(_) | Send(..))
                || Node::Stmt(stmt).exprs().any(is_conditional)
            {
                break;
            }
            for node in Node::Stmt(stmt).descendants() {
                if let Node::Expr(Expr { kind: ExprKind::Receive(endpoint), span, .. }) = node {
                    self.test_until(*endpoint, span)?;
                }
            }
            if matches!(stmt.kind, Send(..)) {
                break;
            }
        }
        Ok(())
    }

    pub fn sum(&mut self, sum: &Sum) -> Lowered {
        let ty = sum.term.ty;
        let accumulator = self.unit.analysis.continues_sums.then(|| {
            *self.threads.accumulators.entry(self.context.thread).or_insert_with(|| self.frames.fixed([0; 4]))
        });
        // A function in the term may need the accumulator for a sum of its own.
        let total = self.destination(accumulator.filter(|_| !Node::Expr(&sum.term).calls()), ty);
        self.copy(total, accumulator.filter(|_| sum.continues).map_or(Value::Known(0), Value::Variable), ty);
        self.accumulate(&sum.ranges, total, &sum.term)?;
        if let Some(accumulator) = accumulator {
            self.copy(accumulator, Value::Stable(total), ty);
        }
        if sum.stores {
            let (location, addressing) = self.locate_scalar(&sum.target, false)?;
            self.note_store(&location.alias_class);
            let access = self.access(&location);
            self.charge(addressing.store(Value::Stable(total), false));
            self.write(access, Value::Stable(total), ty, &sum.target.span);
        }
        Ok(())
    }

    fn accumulate(&mut self, ranges: &[Range], total: Slot, term: &Expr) -> Lowered {
        let span = self.span.clone();
        let Some((outer, inner)) = ranges.split_first() else {
            return self.scoped(|pass| {
                pass.update(Access::Direct(total), term.ty, BinaryOp::Add, term, &span).map(drop)
            });
        };
        let body =
            Body { target: Target::Slot(total), update: Some(BinaryOp::Add), value: term, span: &span };
        let nest = Nest { ranges: ranges.iter().collect(), until: None, body };
        let header = Header { range: outer, until: None, code: Node::Expr(term) };
        self.counted_loop(Ok(nest), header, |pass| pass.accumulate(inner, total, term))
    }
}
