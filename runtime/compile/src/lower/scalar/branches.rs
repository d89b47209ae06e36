//! Conditions, and the statements and expressions that choose by them.
//!
//! The bytecode stops evaluating `&&` and `||` as soon as it can, as the language requires. The machine's
//! code turns each comparison into a 0 or 1 and branches once, so a condition has one price, which its
//! first bytecode branch carries.

use tungsten_ir::flow;
use tungsten_ir::kernel::{BinaryOp, Expr, ExprKind, Scalar, Stmt, StmtKind, UnaryOp};
use tungsten_ir::visit::Node;

use crate::bytecode::Slot;
use crate::lower::Lowered;
use crate::lower::assembler::Label;
use crate::lower::context::Context;
use crate::lower::cost::{self, Cost};
use crate::lower::environment::{Value, VarBinding};
use crate::lower::pass::Lowering;
use crate::lower::scalar::expr::uncast;

impl Lowering<'_> {
    pub fn conditional(&mut self, condition: &Expr, then: &Stmt, otherwise: Option<&Stmt>) -> Lowered {
        match (&flow::sole(&self.unit.constants, then).kind, otherwise, self.context.exits) {
            (StmtKind::Break, None, Some([exit, _])) | (StmtKind::Continue, None, Some([_, exit])) => {
                // The machine's code branches over a jump to the exit.
                if self.test(condition, true, exit)? {
                    self.charge(cost::TAKEN);
                }
                Ok(())
            }
            (StmtKind::Assign(place, value), None, _)
                if place.path.is_empty() && self.is_plain(value) && !self.is_known(condition) =>
            {
                let other = self.code.label();
                self.predicate(condition, other, 1)?;
                let (then, otherwise) =
                    (|pass: &mut Self| pass.statement(then), None::<fn(&mut Self) -> Lowered>);
                self.at_no_cost(|pass| pass.sides(other, false, then, otherwise))?;
                let target = self.use_range(self.env.live_ranges[place.var]);
                let source = self.use_range(self.live_range_of(value));
                self.charge(target.load() + source.load());
                Ok(())
            }
            _ => {
                let otherwise = otherwise.map(|stmt| move |pass: &mut Self| pass.statement(stmt));
                let other = self.code.label();
                let branches = self.test(condition, false, other)?;
                self.sides(other, branches, |pass| pass.statement(then), otherwise)
            }
        }
    }

    pub fn select(&mut self, condition: &Expr, a: &Expr, b: &Expr, hint: Option<Slot>) -> Lowered<Value> {
        let (other, is_predicated) = (self.code.label(), self.is_plain(a) && self.is_plain(b));
        let branches = if is_predicated {
            self.predicate(condition, other, 2)?;
            false
        } else {
            self.test(condition, false, other)?
        };
        if let Some(holds) = self.outcome(other) {
            return self.compute(if holds { a } else { b }, hint);
        }
        let to = self.destination(hint, a.ty);
        let [then, otherwise] = [a, b].map(|side| move |pass: &mut Self| pass.assign_slot(to, side));
        let context = Context { free: self.context.free || is_predicated, ..self.context };
        self.within(context, |pass| pass.sides(other, branches, then, Some(otherwise)))?;
        if is_predicated {
            let [a, b] = [a, b].map(|side| self.use_range(self.live_range_of(side)).load());
            self.charge(a + b);
        }
        Ok(Value::Stable(to))
    }

    /// `a && b` or `a || b` as a 0 or 1.
    pub fn truth_value(&mut self, condition: &Expr, hint: Option<Slot>) -> Lowered<Value> {
        let other = self.code.label();
        self.predicate(condition, other, 0)?;
        if let Some(holds) = self.outcome(other) {
            return Ok(Value::Known(holds.into()));
        }
        let to = self.destination(hint, Scalar::Xp);
        let [then, otherwise] = [1, 0].map(|bits| {
            move |pass: &mut Self| {
                pass.copy(to, Value::Known(bits), Scalar::Xp);
                Ok(())
            }
        });
        self.sides(other, false, then, Some(otherwise))?;
        Ok(Value::Stable(to))
    }

    /// Whether a condition that goes to `other` when it fails always holds or always fails, as it may once the
    /// arguments of inlined calls are known. If so, the code continues on that one path.
    fn outcome(&mut self, other: Label) -> Option<bool> {
        if !self.code.is_targeted(other) {
            return Some(true);
        }
        (!self.code.is_reachable()).then(|| self.code.bind(other)).map(|()| false)
    }

    /// Whether lowering will find the value of `expr`, from constants and the known arguments of inlined calls.
    pub fn is_known(&self, expr: &Expr) -> bool {
        let is_unknown = |kind: &ExprKind| match kind {
            ExprKind::Load(place) => {
                !matches!(self.env.vars[place.var], Some(VarBinding::Value(_, Value::Known(_))))
            }
            ExprKind::Index(_) | ExprKind::Receive(_) | ExprKind::Call(_) => true,
            _ => false,
        };
        Node::Expr(expr).find(is_unknown).is_none()
    }

    /// Whether `expr` is a constant, a counter or a whole variable.
    fn is_plain(&self, expr: &Expr) -> bool {
        match &uncast(expr).kind {
            ExprKind::Load(place) => place.path.is_empty(),
            ExprKind::Index(_) => true,
            _ => self.unit.constants.get(expr).is_some(),
        }
    }

    /// The run-time tests in a condition.
    fn comparisons(&self, condition: &Expr) -> u32 {
        let connective = |node: Node| {
            use {BinaryOp::And, BinaryOp::Or, UnaryOp::Not};
            matches!(node.expr(), Some(ExprKind::Unary(Not, _) | ExprKind::Binary(And | Or, ..)))
        };
        let is_test =
            |&node: &Node| !connective(node) && matches!(node, Node::Expr(it) if !self.is_known(it));
        Node::Expr(condition).down_through(connective).filter(is_test).count() as u32
    }

    /// Setting a predicate from a condition, once its operands are in registers.
    fn predicate_cost(&self, condition: &Expr) -> Cost {
        match self.comparisons(condition) {
            0 | 1 => cost::COMPARE,
            count => (cost::TRUTH_VALUE + cost::OPERATION) * count,
        }
    }

    /// Goes to `other` if `condition` fails, for a choice that the machine makes with `moves` and no branch.
    fn predicate(&mut self, condition: &Expr, other: Label, moves: u32) -> Lowered {
        let price = self.predicate_cost(condition) + cost::OPERATION * moves;
        self.jump_on(condition, false, other, &mut Some(price))
    }

    /// Lowers those sides of a conditional that can be reached. Its test has gone to `other` if it failed,
    /// by a taken branch if it `branches`.
    fn sides(
        &mut self,
        other: Label,
        branches: bool,
        then: impl FnOnce(&mut Self) -> Lowered,
        otherwise: Option<impl FnOnce(&mut Self) -> Lowered>,
    ) -> Lowered {
        let (end, taken) = (self.code.label(), if branches { cost::TAKEN } else { cost::FREE });
        if self.code.is_reachable() {
            then(self)?;
        }
        match otherwise {
            _ if !self.code.is_targeted(other) => {}
            Some(otherwise) => {
                self.charge(if branches { cost::JUMP } else { cost::FREE });
                self.jump(end);
                self.code.bind(other);
                self.charge(taken);
                otherwise(self)?;
            }
            // Only the edge that skips `then` is charged, so it gets an instruction of its own.
            None if branches && self.code.is_reachable() => self.out_of_line(other, self.context, |pass| {
                pass.charge(taken);
                pass.jump(end);
            }),
            None => {
                self.code.bind(other);
                self.charge(taken);
            }
        }
        self.code.bind(end);
        Ok(())
    }

    /// Goes to `label` if the truth of `condition` is `when`. Returns whether the machine needs a branch for
    /// that. If so it has been charged as not taken, and the caller charges the edge on which it is.
    pub fn test(&mut self, condition: &Expr, when: bool, label: Label) -> Lowered<bool> {
        let mut price = Some(self.predicate_cost(condition) + cost::BRANCH);
        self.jump_on(condition, when, label, &mut price)?;
        let branches = price.is_none() && !self.context.free;
        if branches {
            self.model.outline.record_branch();
        }
        Ok(branches)
    }

    /// The first branch that this emits takes `price`.
    fn jump_on(&mut self, condition: &Expr, when: bool, label: Label, price: &mut Option<Cost>) -> Lowered {
        if !self.code.is_reachable() {
            return Ok(());
        }
        if let Some(holds) = self.unit.constants.truth(condition) {
            if holds == when {
                self.jump(label);
            }
            return Ok(());
        }
        self.descend(&condition.span)?;
        let mark = self.mark();
        match &condition.kind {
            ExprKind::Unary(UnaryOp::Not, a) => self.jump_on(a, !when, label, price)?,
            ExprKind::Binary(op @ (BinaryOp::And | BinaryOp::Or), a, b) => {
                let (decides, skip) = (*op == BinaryOp::Or, self.code.label());
                self.jump_on(a, decides, if decides == when { label } else { skip }, price)?;
                self.jump_on(b, when, label, price)?;
                self.code.bind(skip);
            }
            kind => {
                let (op, ty, sides) = match kind {
                    ExprKind::Binary(op, a, b) if op.is_comparison() => (*op, a.ty, self.operands([a, b])?),
                    _ => (BinaryOp::NotEqual, condition.ty, [self.value(condition)?, Value::Known(0)]),
                };
                if !matches!(sides, [Value::Known(_), Value::Known(_)]) {
                    self.charge(price.take().unwrap_or(cost::FREE));
                    self.charge_immediates(sides);
                }
                self.branch(op, ty, sides, when, label);
            }
        }
        self.frames.release(mark);
        self.ascend();
        Ok(())
    }

    /// Goes to `empty` unless `start < end`, and charges for a branch if that is decided at run time.
    pub fn skip_if_empty(&mut self, bounds: [Value; 2], empty: Label) -> bool {
        let branches = !matches!(bounds, [Value::Known(_), Value::Known(_)]);
        if branches && !self.context.free {
            self.charge(cost::COMPARE + cost::BRANCH);
            self.model.outline.record_branch();
        }
        self.branch(BinaryOp::Less, Scalar::Xp, bounds, false, empty);
        branches
    }
}
