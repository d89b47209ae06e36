//! Scalar expressions and conditions.
//!
//! A `hint` is where the caller wants a result. Only the last instruction of an expression writes it, so
//! it may be one of the expression's own operands.

use tungsten_ir::kernel::{BinaryOp, Expr, ExprKind, Place, Scalar, UnaryOp};
use tungsten_ir::visit::Node;
use tungsten_ir::{Span, eval};

use crate::arithmetic::{self, Rounding};
use crate::bytecode::{Op, Slot};
use crate::lower::Lowered;
use crate::lower::cost::{self, LiveRangeId};
use crate::lower::environment::{Value, VarBinding};
use crate::lower::pass::Lowering;

/// The unsigned type that fills the words of `ty`.
pub fn raw(ty: Scalar) -> Scalar {
    match ty.words() {
        1 => Scalar::U16,
        2 => Scalar::U32,
        _ => Scalar::U64,
    }
}

/// Whether a conversion leaves the low words as they are.
fn keeps_bits(ty: Scalar, from: Scalar) -> bool {
    let truncates = matches!(ty, Scalar::Bits(_)) && ty.bits() < from.bits();
    ty == from || !ty.is_float() && !from.is_float() && !truncates && ty.words() <= from.words()
}

/// `expr` without the casts around it that change no bit.
pub fn uncast(mut expr: &Expr) -> &Expr {
    loop {
        expr = match &expr.kind {
            ExprKind::Convert(a) if keeps_bits(expr.ty, a.ty) && expr.ty.words() == a.ty.words() => a,
            ExprKind::Bitcast(a) if !matches!(expr.ty, Scalar::Bits(_)) => a,
            _ => return expr,
        };
    }
}

/// Whether `expr` is read from an endpoint, which an operator can take as a direct operand.
pub fn is_receive(expr: &Expr) -> bool {
    matches!(uncast(expr).kind, ExprKind::Receive(_))
}

impl Lowering<'_> {
    pub fn value(&mut self, expr: &Expr) -> Lowered<Value> {
        self.compute(expr, None)
    }

    /// The value of `expr` converted to `ty`.
    pub fn value_as(&mut self, expr: &Expr, ty: Scalar, hint: Option<Slot>) -> Lowered<Value> {
        if let Some(value) = self.unit.constants.get(expr) {
            return Ok(Value::Known(eval::to_bits(ty, eval::convert(ty, expr.ty, value))));
        }
        let passes_hint = keeps_bits(ty, expr.ty) && ty.words() == expr.ty.words();
        let value = self.compute(expr, hint.filter(|_| passes_hint))?;
        Ok(self.convert(ty, expr.ty, value, hint))
    }

    /// The values of expressions from left to right, each kept from what later ones store.
    pub fn operands<const N: usize>(&mut self, exprs: [&Expr; N]) -> Lowered<[Value; N]> {
        let mut values = [Value::Known(0); N];
        for (position, expr) in exprs.iter().enumerate() {
            let value = self.value(expr)?;
            values[position] = self.keep(value, expr.ty, exprs[position + 1..].iter().copied());
        }
        Ok(values)
    }

    /// `value`, where no function that `later` calls can change it.
    pub fn keep<'a>(&mut self, value: Value, ty: Scalar, later: impl IntoIterator<Item = &'a Expr>) -> Value {
        match value {
            Value::Variable(_) if later.into_iter().any(|expr| Node::Expr(expr).calls()) => {
                self.stable(value, ty)
            }
            _ => value,
        }
    }

    pub fn destination(&mut self, hint: Option<Slot>, ty: Scalar) -> Slot {
        hint.unwrap_or_else(|| self.temporary(ty.words()))
    }

    pub fn compute(&mut self, expr: &Expr, hint: Option<Slot>) -> Lowered<Value> {
        if let Some(bits) = self.unit.constants.bits(expr) {
            return Ok(Value::Known(bits));
        }
        self.descend(&expr.span)?;
        let value = match &expr.kind {
            ExprKind::Int(_) | ExprKind::Float(_) | ExprKind::Param(_) | ExprKind::Const(_) => {
                self.constant(expr)
            }
            ExprKind::Index(index) => Ok(self.read_named(self.env.counters[*index].value, expr)),
            ExprKind::Load(place) => self.load(place, expr, hint),
            ExprKind::Receive(endpoint) => self.receive(*endpoint, expr.ty, hint, &expr.span),
            ExprKind::Unary(op, a) => self.unary(*op, a, expr.ty, hint),
            ExprKind::Binary(BinaryOp::And | BinaryOp::Or, ..) => self.truth_value(expr, hint),
            ExprKind::Binary(op, a, b) => self.operator(*op, [a, b], &expr.span, hint),
            ExprKind::Select(condition, a, b) => self.select(condition, a, b, hint),
            ExprKind::Convert(a) => self.value_as(a, expr.ty, hint),
            ExprKind::Bitcast(a) => self.bitcast(a, expr.ty, hint),
            ExprKind::Halves(low, high) => self.halves(low, high),
            ExprKind::Call(call) => self.call(call, hint),
            ExprKind::Base(place) => self.address(place),
            ExprKind::Descriptor(endpoint) => self.descriptor(*endpoint, &expr.span),
        };
        self.ascend();
        value
    }

    fn constant(&self, expr: &Expr) -> Lowered<Value> {
        Ok(Value::Known(eval::to_bits(expr.ty, self.unit.constants.require(expr)?)))
    }

    /// The live range of a variable or a counter that `expr` reads.
    pub fn live_range_of(&self, expr: &Expr) -> Option<LiveRangeId> {
        match &uncast(expr).kind {
            ExprKind::Index(index) => self.env.counters[*index].live_range,
            ExprKind::Load(place) => self.env.live_ranges[place.var],
            _ => None,
        }
    }

    /// Charges for reading the counter or the unchanging local that `name` stands for.
    fn read_named(&mut self, value: Value, name: &Expr) -> Value {
        let addressing = self.use_range(self.live_range_of(name));
        self.charge(addressing.load());
        value
    }

    fn load(&mut self, place: &Place, whole: &Expr, hint: Option<Slot>) -> Lowered<Value> {
        if let VarBinding::Value(_, value) = *self.binding(place.var, &place.span)? {
            return Ok(self.read_named(value, whole));
        }
        let mark = self.mark();
        let (location, addressing) = self.locate_scalar(place, false)?;
        let access = self.access(&location);
        self.frames.release(mark);
        self.charge(addressing.load());
        Ok(self.read(access, whole.ty, hint, &place.span))
    }

    fn address(&mut self, place: &Place) -> Lowered<Value> {
        let location = self.locate(place, false)?;
        let base = self.resolve_address(&location);
        Ok(Value::Stable(self.pointer(base)))
    }

    pub fn unary(&mut self, op: UnaryOp, a: &Expr, ty: Scalar, hint: Option<Slot>) -> Lowered<Value> {
        let mark = self.mark();
        let value = self.value(a)?;
        self.frames.release(mark);
        if let Value::Known(bits) = value {
            return Ok(Value::Known(arithmetic::unary(op, a.ty, bits)));
        }
        let (from, to) = (self.slot(value, a.ty), self.destination(hint, ty));
        self.charge(if op == UnaryOp::Not { cost::TRUTH_VALUE } else { cost::OPERATION });
        self.emit(Op::Unary { op, ty: a.ty, to, a: from });
        Ok(Value::Stable(to))
    }

    fn operator(
        &mut self,
        op: BinaryOp,
        [a, b]: [&Expr; 2],
        span: &Span,
        hint: Option<Slot>,
    ) -> Lowered<Value> {
        let mark = self.mark();
        let left = self.value(a)?;
        let left = self.keep(left, a.ty, [b]);
        let right = self.right_operand(op, a.ty, b)?;
        if let Some(value) = fold(op, a.ty, left, right) {
            return Ok(value);
        }
        self.frames.release(mark);
        let statement = std::mem::replace(&mut self.span, span.clone());
        let is_multiply_add = matches!(op, BinaryOp::Add | BinaryOp::Subtract)
            && (self.is_plain_product(a) && self.is_operand(b)
                || self.is_operand(a) && self.is_plain_product(b));
        let is_fused = is_multiply_add || is_receive(a) || is_receive(b);
        let value = self.binary_fused(is_fused, op, a.ty, [left, right], hint);
        self.span = statement;
        Ok(value)
    }

    /// Whether `expr` needs no operator of its own.
    fn is_operand(&self, expr: &Expr) -> bool {
        matches!(uncast(expr).kind, ExprKind::Load(_) | ExprKind::Receive(_)) || self.is_known(expr)
    }

    /// Whether `expr` is a product of two floats that are at hand. Only such a product fuses with an addition
    /// or a subtraction that is written out.
    pub fn is_plain_product(&self, expr: &Expr) -> bool {
        let ExprKind::Binary(BinaryOp::Multiply, a, b) = &expr.kind else { return false };
        expr.ty.is_float() && self.is_operand(a) && self.is_operand(b) && !self.is_known(expr)
    }

    /// The right side of an operator on `ty`. A shift's count stays too large if it is.
    pub fn right_operand(&mut self, op: BinaryOp, ty: Scalar, b: &Expr) -> Lowered<Value> {
        if !op.is_shift() {
            return self.value(b);
        }
        if let Some(count) = self.unit.constants.get(b) {
            return Ok(Value::Known(eval::to_bits(Scalar::U64, count).min(64)));
        }
        let count = self.value(b)?;
        let count = if b.ty.words() > ty.words() { self.saturate(count, b.ty) } else { count };
        Ok(self.at_no_cost(|pass| pass.convert(raw(ty), raw(b.ty), count, None)))
    }

    /// `a op b`, computed now if it can be.
    pub fn binary(&mut self, op: BinaryOp, ty: Scalar, a: Value, b: Value, hint: Option<Slot>) -> Value {
        self.binary_fused(false, op, ty, [a, b], hint)
    }

    /// The same. If it `is_fused` with an instruction that has been charged, it adds no instruction of its own.
    pub fn binary_fused(
        &mut self,
        is_fused: bool,
        op: BinaryOp,
        ty: Scalar,
        [a, b]: [Value; 2],
        hint: Option<Slot>,
    ) -> Value {
        if let Some(value) = fold(op, ty, a, b) {
            return value;
        }
        let price = cost::binary(op, ty, if let Value::Known(bits) = b { Some(bits) } else { None });
        self.charge(cost::Cost::instructions(price.instructions - u32::from(is_fused)));
        self.charge_immediates([a, b]);
        let (a, b) = (self.slot(a, ty), self.slot(b, ty));
        let to = self.destination(hint, if op.is_comparison() { Scalar::Xp } else { ty });
        self.emit(Op::Binary { op, ty, to, a, b });
        Value::Stable(to)
    }

    /// `value`, of type `from`, as a `ty`.
    pub fn convert(&mut self, ty: Scalar, from: Scalar, value: Value, hint: Option<Slot>) -> Value {
        match value {
            // A conversion from float to integer cannot be folded, since a register sets its rounding at run
            // time.
            Value::Known(bits) if ty.is_float() || !from.is_float() => {
                Value::Known(arithmetic::convert(ty, from, bits, Rounding::default()))
            }
            _ if keeps_bits(ty, from) => {
                // The low word moves out of its register pair.
                self.charge(if ty.words() < from.words() { cost::OPERATION } else { cost::FREE });
                value
            }
            _ => {
                let (a, to) = (self.slot(value, from), self.destination(hint, ty));
                self.charge(cost::OPERATION);
                self.emit(Op::Convert { ty, from, to, a });
                Value::Stable(to)
            }
        }
    }

    fn bitcast(&mut self, a: &Expr, ty: Scalar, hint: Option<Slot>) -> Lowered<Value> {
        let Scalar::Bits(_) = ty else { return self.compute(a, hint) };
        let value = self.value(a)?;
        Ok(self.convert(ty, raw(ty), value, hint))
    }

    fn halves(&mut self, low: &Expr, high: &Expr) -> Lowered<Value> {
        let to = self.temporary(2);
        self.assign_slot(to, low)?;
        self.assign_slot(to.after(1), high)?;
        Ok(Value::Stable(to))
    }
}

/// The result of an operator that needs no instruction.
fn fold(op: BinaryOp, ty: Scalar, a: Value, b: Value) -> Option<Value> {
    use BinaryOp::*;
    use Value::Known;
    match (op, a, b) {
        (_, Known(a), Known(b)) => arithmetic::binary(op, ty, a, b).map(Known),
        _ if ty.is_float() => None,
        (Add | Subtract | BitOr | BitXor | ShiftLeft | ShiftRight, kept, Known(0))
        | (Add | BitOr | BitXor, Known(0), kept)
        | (Multiply | Divide, kept, Known(1))
        | (Multiply, Known(1), kept) => Some(kept),
        (Multiply | BitAnd, _, Known(0)) | (Multiply | BitAnd, Known(0), _) => Some(Known(0)),
        _ => None,
    }
}
