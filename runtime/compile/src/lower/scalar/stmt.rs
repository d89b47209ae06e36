//! Statements: sequence, assignment, conditionals and jumps.

use tungsten_ir::kernel::{self, BinaryOp, Expr, ExprKind, Place, Scalar, Stmt, StmtKind};
use tungsten_ir::visit::Node;
use tungsten_ir::{Code, Diagnostic, Span};

use crate::bytecode::{Message, MessageId, Op, Piece, Slot, Trap};
use crate::lower::Lowered;
use crate::lower::assembler::Label;
use crate::lower::context::Context;
use crate::lower::cost::{self, Addressing};
use crate::lower::environment::Value;
use crate::lower::memory::location::{Access, Location};
use crate::lower::pass::Lowering;
use crate::lower::scalar::expr::{is_receive, uncast};

impl Lowering<'_> {
    /// Lowers statements in a scope of their own.
    pub fn statements(&mut self, block: &[Stmt]) -> Lowered {
        let mark = self.mark();
        for (position, stmt) in block.iter().enumerate() {
            self.statement_before(stmt, &block[position + 1..])?;
        }
        self.frames.release(mark);
        Ok(())
    }

    /// Lowers a statement that is a scope of its own.
    pub fn statement(&mut self, stmt: &Stmt) -> Lowered {
        self.statements(std::slice::from_ref(stmt))
    }

    /// Lowers one statement. If it declares a local, `rest` is that local's scope.
    pub fn statement_before(&mut self, stmt: &Stmt, rest: &[Stmt]) -> Lowered {
        if !self.code.is_reachable() {
            return Ok(());
        }
        self.descend(&stmt.span)?;
        if !matches!(stmt.kind, StmtKind::Block(_)) {
            self.model.outline.record_statement();
        }
        let outer = std::mem::replace(&mut self.span, stmt.span.clone());
        if let StmtKind::Declare(var, init) = &stmt.kind {
            self.declare(*var, init.as_ref(), rest)?;
        } else {
            let mark = self.mark();
            self.recovering(|pass| pass.effect(stmt))?;
            self.frames.release(mark);
        }
        self.code.flush();
        self.span = outer;
        self.ascend();
        Ok(())
    }

    fn effect(&mut self, stmt: &Stmt) -> Lowered {
        if self.one_element_vector(stmt)? {
            return Ok(());
        }
        match &stmt.kind {
            StmtKind::Declare(..) => Ok(()),
            StmtKind::Assign(place, value) => self.assign_place(place, value),
            StmtKind::Update(place, op, value) => self.update_place(place, *op, value),
            StmtKind::Copy(to, from) => self.copy_aggregate(to, from),
            StmtKind::SetBase(var, address) => self.set_base(*var, address),
            StmtKind::Send(endpoint, value) => self.send(*endpoint, value),
            StmtKind::Control(socket, word) => self.send_control(*socket, word),
            StmtKind::Packed(socket, fields) => self.send_packed(*socket, fields),
            StmtKind::Message(socket, name, arguments) => self.send_message(*socket, name, arguments),
            StmtKind::Flip(socket) => self.flip(*socket),
            StmtKind::Call(call) => self.call(call, None).map(drop),
            StmtKind::Discard(value) => self.value(value).map(drop),
            StmtKind::Block(block) => self.statements(block),
            StmtKind::If(condition, then, otherwise) => {
                self.conditional(condition, then, otherwise.as_deref())
            }
            StmtKind::While(condition, body) => self.while_loop(condition.as_ref(), body),
            StmtKind::For(each) => self.for_loop(each),
            StmtKind::Sum(sum) => self.sum(sum),
            StmtKind::Break => self.leave(|[exit, _]| exit),
            StmtKind::Continue => self.leave(|[_, next]| next),
            StmtKind::Return(value) => self.return_from(value.as_ref()),
            StmtKind::Parallel(arms) => self.parallel(arms),
            StmtKind::Dispatch(dispatch) => self.dispatch(dispatch),
            StmtKind::Signal(lock) => self.signal(*lock),
            StmtKind::Wait(lock) => self.wait(*lock),
            StmtKind::Reset(walk) => self.reset_walk(*walk),
            StmtKind::SetLength(_, length) => self.set_length(length),
            StmtKind::Bind(stream, descriptor) => self.bind_stream(*stream, descriptor),
            StmtKind::Microthread(on, body) => {
                self.within(Context { microthread: Some(*on), ..self.context }, |pass| pass.statement(body))
            }
            StmtKind::Print(pieces) => self.print(pieces),
            StmtKind::Assert(condition, pieces) => self.assert(condition, pieces),
        }
    }

    pub fn assign_place(&mut self, place: &Place, value: &Expr) -> Lowered {
        let (location, addressing) = self.locate_scalar(place, Node::Expr(value).calls())?;
        self.assign(&location, addressing, value)
    }

    /// Stores a value, converted to the location's type.
    pub fn assign(&mut self, location: &Location, addressing: Addressing, value: &Expr) -> Lowered {
        self.note_store(&location.alias_class);
        let access = self.access(location);
        self.store(access, addressing, location.scalar()?, value, &location.span)
    }

    /// Stores a value in a slot that stands for a register.
    pub fn assign_slot(&mut self, to: Slot, value: &Expr) -> Lowered {
        self.store(Access::Direct(to), Addressing::Register, value.ty, value, &value.span)
    }

    fn store(
        &mut self,
        access: Access,
        addressing: Addressing,
        ty: Scalar,
        expr: &Expr,
        span: &Span,
    ) -> Lowered {
        let (mark, before) = (self.mark(), self.model.cycles);
        let hint = if let Access::Direct(slot) = access { Some(slot) } else { None };
        let value = self.value_as(expr, ty, hint)?;
        // An element that a hardware loop streams is free only as an operator's operand. A copy loads it first.
        let is_element = matches!(&uncast(expr).kind, ExprKind::Load(place) if !place.path.is_empty());
        if is_element && self.model.cycles == before {
            self.charge(cost::MEMORY);
        }
        let is_in_place = self.model.cycles > before && !(is_element && addressing == Addressing::Streamed);
        self.charge(addressing.store(value, is_in_place));
        self.write(access, value, ty, span);
        self.frames.release(mark);
        Ok(())
    }

    /// The value of `expr` as a `ty`: known, or else left at `to`, which stands for a register.
    pub fn result(&mut self, to: Slot, ty: Scalar, expr: &Expr) -> Lowered<Value> {
        let (mark, before) = (self.mark(), self.model.cycles);
        let mut value = self.value_as(expr, ty, Some(to))?;
        if !matches!(value, Value::Known(_)) {
            self.charge(Addressing::Register.store(value, self.model.cycles > before));
            self.copy(to, value, ty);
            value = Value::Stable(to);
        }
        self.frames.release(mark);
        Ok(value)
    }

    pub fn update_place(&mut self, place: &Place, op: BinaryOp, value: &Expr) -> Lowered {
        let (location, addressing) = self.locate_scalar(place, Node::Expr(value).calls())?;
        self.note_store(&location.alias_class);
        let access = self.access(&location);
        self.charge(addressing.load());
        let result = self.update(access, location.scalar()?, op, value, &place.span)?;
        self.charge(addressing.store(result, true));
        Ok(())
    }

    /// `target op= value`, where the target has type `ty` and is read after the value is computed.
    pub fn update(
        &mut self,
        access: Access,
        ty: Scalar,
        op: BinaryOp,
        value: &Expr,
        span: &Span,
    ) -> Lowered<Value> {
        let working = if op.is_shift() { ty } else { value.ty };
        let target = if let Access::Direct(slot) = access { Some(slot) } else { None };
        let hint = target.filter(|_| working == ty);
        let current = |pass: &mut Self| {
            let current = pass.read(access, ty, None, span);
            pass.convert(working, ty, current, None)
        };
        let result = if let Some(factors) = self.product(op, value) {
            let values = self.operands(factors)?;
            let [a, b] = values.map(|factor| self.slot(factor, working));
            let c = current(self);
            let (c, to) = (self.slot(c, working), self.destination(hint, working));
            // Only floats have a multiply-add instruction.
            self.charge(cost::binary(op, working, None) * if working.is_float() { 1 } else { 2 });
            self.charge_immediates(values);
            self.emit(Op::MultiplyAdd { ty: working, to, a, b, c });
            Value::Stable(to)
        } else {
            let operand = self.right_operand(op, working, value)?;
            let current = current(self);
            let is_fused = is_receive(value) || op == BinaryOp::Subtract && self.is_plain_product(value);
            self.binary_fused(is_fused, op, working, [current, operand], hint)
        };
        let result = self.convert(ty, working, result, target);
        self.write(access, result, ty, span);
        Ok(result)
    }

    /// The factors, if updating by `op` and `value` is a multiply-add.
    pub fn product<'a>(&self, op: BinaryOp, value: &'a Expr) -> Option<[&'a Expr; 2]> {
        let ExprKind::Binary(BinaryOp::Multiply, a, b) = &value.kind else { return None };
        (op == BinaryOp::Add && self.unit.constants.get(value).is_none()).then_some([a, b])
    }

    /// Takes one of the context's exits.
    fn leave(&mut self, choose: fn([Label; 2]) -> Label) -> Lowered {
        let exits = self.context.exits.ok_or_else(|| self.stranded("loop or handler"))?;
        self.charge(cost::JUMP);
        self.jump(choose(exits));
        Ok(())
    }

    fn return_from(&mut self, value: Option<&Expr>) -> Lowered {
        let (end, result) = self.context.returns.ok_or_else(|| self.stranded("function"))?;
        match (value, result) {
            (Some(value), Some(to)) => self.assign_slot(to, value)?,
            (Some(value), None) => drop(self.value(value)?),
            (None, _) => {}
        }
        self.jump(end);
        Ok(())
    }

    fn stranded(&self, what: &str) -> Box<Diagnostic> {
        Diagnostic::error(Code::LoopControl, format!("this cannot leave its {what}"))
            .label(&self.span, "it runs on another thread than the code that it would go to")
            .into()
    }

    fn print(&mut self, pieces: &[kernel::Piece]) -> Lowered {
        let message = self.message(pieces)?;
        self.emit(Op::Print(message));
        Ok(())
    }

    fn assert(&mut self, condition: &Expr, pieces: &[kernel::Piece]) -> Lowered {
        let holds = self.code.label();
        self.at_no_cost(|pass| pass.test(condition, true, holds))?;
        if self.code.is_reachable() {
            let message = self.message(pieces)?;
            self.emit(Op::Trap(Trap::Assertion(message)));
        }
        self.code.bind(holds);
        Ok(())
    }

    fn message(&mut self, pieces: &[kernel::Piece]) -> Lowered<MessageId> {
        let lower = |piece: &kernel::Piece| match piece {
            kernel::Piece::Text(text) => Ok(Piece::Text(text.clone())),
            kernel::Piece::Value(expr) => {
                let value = self.at_no_cost(|pass| pass.value(expr))?;
                Ok(Piece::Value(expr.ty, self.slot(value, expr.ty)))
            }
        };
        let pieces = pieces.iter().map(lower).collect::<Lowered<_>>()?;
        Ok(self.code.messages.push(Message { pieces, code: None }))
    }
}
