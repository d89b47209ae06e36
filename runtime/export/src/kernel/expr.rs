//! Prints expressions, so that reading them back gives every part the type that it has in the IR.

use tungsten_ir::kernel::*;

use super::printer::{Item, Local, Printer};

/// What the code around an expression says about its type. A literal or a receive relies on that where it
/// can, and otherwise states its own.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Position {
    /// It is assigned or passed to something of its type.
    Coerced,
    /// It is the operand beside a variable of its type, or beside anything else that is known at run time.
    Beside { variable: bool },
    /// It is the operand beside a constant, with which a literal keeps all of its 64 bits.
    BesideConstant,
    /// A literal has its default type there.
    Natural,
    /// Nothing can be relied on.
    Typed,
}

/// How tightly the outermost operator of a text binds, as in C.
type Precedence = u8;
const SELECT: Precedence = 0;
const PREFIX: Precedence = 11;
const PRIMARY: Precedence = 12;

fn precedence(op: BinaryOp) -> Precedence {
    BinaryOp::infix().find(|&(infix, _)| infix == op).map_or(PRIMARY, |(_, level)| level)
}

impl Printer<'_> {
    pub fn expr(&mut self, expr: &Expr, position: Position) -> String {
        self.term(expr, position).0
    }

    /// `expr`, in parentheses if it binds less tightly than `least`.
    fn operand(&mut self, expr: &Expr, position: Position, least: Precedence) -> String {
        match self.term(expr, position) {
            (text, precedence) if precedence < least => format!("({text})"),
            (text, _) => text,
        }
    }

    fn term(&mut self, expr: &Expr, position: Position) -> (String, Precedence) {
        let ty = expr.ty;
        let primary = match &expr.kind {
            ExprKind::Int(_) | ExprKind::Float(_) => return literal(expr, position),
            ExprKind::Binary(op, left, right) => return self.binary(*op, left, right, position),
            ExprKind::Select(condition, then, otherwise) => {
                return (self.select(condition, then, otherwise, position), SELECT);
            }
            ExprKind::Unary(op, operand) => {
                return (op.symbol().to_owned() + &self.operand(operand, Position::Typed, PRIMARY), PREFIX);
            }
            ExprKind::Convert(operand) => {
                let is_cast = matches!(operand.kind, ExprKind::Convert(_) | ExprKind::Receive(_));
                let operand = self.operand(operand, Position::Typed, if is_cast { PREFIX } else { PRIMARY });
                return (format!("({ty}){operand}"), PREFIX);
            }
            &ExprKind::Receive(from) => {
                let is_typed = matches!(from, Endpoint::Fifo(_) | Endpoint::Walk(_))
                    || matches!(position, Position::Coerced | Position::Beside { variable: true });
                if !is_typed {
                    return (format!("({ty}){}[]", self.refer(from)), PREFIX);
                }
                format!("{}[]", self.refer(from))
            }
            &ExprKind::Descriptor(of) if position == Position::Coerced => self.refer(of),
            &ExprKind::Descriptor(of) => return (format!("({ty}){}", self.refer(of)), PREFIX),
            &ExprKind::Param(id) => self.refer(Item::Param(id)),
            &ExprKind::Const(id) => self.refer(Item::Const(id)),
            &ExprKind::Index(id) => self.local(Local::Index(id)),
            ExprKind::Load(place) => self.place(place),
            ExprKind::Base(place) => self.place(place) + ".base",
            ExprKind::Call(call) => self.call(call),
            ExprKind::Bitcast(operand) => format!("bitcast({ty}, {})", self.expr(operand, Position::Typed)),
            ExprKind::Halves(low, high) => {
                let [low, high] = [low, high].map(|half| {
                    self.expr(half, if half.ty == Scalar::U16 { Position::Coerced } else { Position::Typed })
                });
                format!("{{{low}, {high}}}")
            }
        };
        (primary, PRIMARY)
    }

    fn binary(&mut self, op: BinaryOp, left: &Expr, right: &Expr, outer: Position) -> (String, Precedence) {
        use BinaryOp::*;
        let positions = match op {
            And | Or => {
                [if is_literal(right) { Position::Typed } else { Position::Natural }, Position::Natural]
            }
            // A literal that is shifted takes the widest of its own type, the count's and the destination's.
            ShiftLeft | ShiftRight => {
                let is_inferred =
                    outer == Position::Coerced && left.ty == Scalar::Xp && right.ty == Scalar::Xp;
                let is_bare = is_inferred && is_literal(left) && !is_literal(right);
                [if is_bare { Position::Natural } else { Position::Typed }, Position::Natural]
            }
            _ => pair(left, right),
        };
        if matches!(op, Min | Max) {
            let (left, right) = (self.expr(left, positions[0]), self.expr(right, positions[1]));
            return (format!("{}({left}, {right})", op.symbol()), PRIMARY);
        }
        // Few readers know how C ranks these against other operators, so they get parentheses.
        let least = |operand: &Expr, usual| match (op, &operand.kind) {
            (_, &ExprKind::Binary(inner, ..)) if inner == op => usual,
            (BitAnd | BitOr | BitXor | ShiftLeft | ShiftRight, _) | (Or, ExprKind::Binary(And, ..)) => PREFIX,
            _ => usual,
        };
        let left = self.operand(left, positions[0], least(left, precedence(op)));
        let right = self.operand(right, positions[1], least(right, precedence(op) + 1));
        (format!("{left} {} {right}", op.symbol()), precedence(op))
    }

    fn select(&mut self, condition: &Expr, then: &Expr, otherwise: &Expr, outer: Position) -> String {
        let are_plain = [then, otherwise].iter().all(|side| is_literal(side) && has_default_type(side));
        let positions = match outer {
            Position::Coerced | Position::Natural if are_plain => [Position::Natural; 2],
            // In `c ? 1 : d ? x : y`, the type checker passes the outer context on to the inner `?:`.
            Position::Coerced | Position::Natural
                if matches!((&then.kind, &otherwise.kind), (ExprKind::Int(_), ExprKind::Select(..))) =>
            {
                [pair(then, otherwise)[0], outer]
            }
            _ => pair(then, otherwise),
        };
        let condition = self.operand(condition, Position::Natural, SELECT + 1);
        let [then, otherwise] = [(then, positions[0]), (otherwise, positions[1])].map(|(side, position)| {
            // The `:` of a typed literal or of another choice must not be taken for this one's.
            match self.expr(side, position) {
                text if text.contains(':') => format!("({text})"),
                text => text,
            }
        });
        format!("{condition} ? {then} : {otherwise}")
    }

    pub fn call(&mut self, call: &Call) -> String {
        let arguments = call.arguments.iter().map(|argument| match argument {
            Argument::Value(value) => self.expr(value, Position::Coerced),
            Argument::Reference(place) => self.place(place),
            Argument::Slice(..) | Argument::Socket(_) => unreachable!("views and copies have replaced these"),
        });
        let arguments = arguments.collect::<Vec<_>>().join(", ");
        format!("{}({arguments})", self.refer(Item::Function(call.function)))
    }

    pub fn place(&mut self, place: &Place) -> String {
        let (mut text, mut ty) = (self.var(place.var), &self.kernel.vars[place.var].ty);
        for step in &place.path {
            match (step, ty) {
                (Step::Index(index), Type::Array(array)) => {
                    text += &format!("[{}]", self.expr(index, Position::Natural));
                    ty = &array.element;
                }
                (&Step::Field(position), &Type::Record(record)) => {
                    let field = &self.kernel.records[record].fields[position];
                    text.extend(field.name.iter().map(|name| format!(".{name}")));
                    ty = &field.ty;
                }
                _ => unreachable!("the kernel has been compiled, so its places fit their types"),
            }
        }
        text
    }
}

fn is_literal(expr: &Expr) -> bool {
    matches!(expr.kind, ExprKind::Int(_) | ExprKind::Float(_))
}

/// The positions of two operands of one type. Of two literals, the first states it.
fn pair(left: &Expr, right: &Expr) -> [Position; 2] {
    let beside = |other: &Expr| match other.is_constant() {
        true => Position::BesideConstant,
        false => Position::Beside { variable: matches!(other.kind, ExprKind::Load(_)) },
    };
    [if is_literal(right) { Position::Typed } else { beside(right) }, beside(left)]
}

fn has_default_type(literal: &Expr) -> bool {
    match (&literal.kind, literal.ty) {
        (ExprKind::Float(_), ty) => ty == Scalar::Sp,
        (ExprKind::Int(..=0x7fff), Scalar::Xp) | (ExprKind::Int(0x8000..=0xffff_ffff), Scalar::U32) => true,
        (ExprKind::Int(value), Scalar::U64) => *value as u64 > 0xffff_ffff,
        _ => false,
    }
}

fn literal(expr: &Expr, position: Position) -> (String, Precedence) {
    let (ty, is_hex) = (expr.ty, expr.span.text().starts_with("0x"));
    let is_cut = matches!(position, Position::Coerced | Position::Beside { .. });
    let digits = match expr.kind {
        // A number that only an `sp` will hold needs only the digits of one.
        ExprKind::Float(value) if is_cut && ty == Scalar::Sp && f64::from(value as f32) == value => {
            format!("{:?}", value as f32)
        }
        ExprKind::Float(value) => format!("{value:?}"),
        ExprKind::Int(value @ -0x8000..0) if is_hex && is_cut && ty == Scalar::Xp => {
            format!("{:#x}", value as u16)
        }
        ExprKind::Int(value) if is_hex && (value >= 0 || ty == Scalar::U64) => format!("{value:#x}"),
        ExprKind::Int(value) if ty == Scalar::U64 => (value as u64).to_string(),
        ExprKind::Int(value @ ..0) if ty != Scalar::Xp => format!("~{}", !value),
        ExprKind::Int(value) => value.to_string(),
        _ => unreachable!("the caller has matched a literal"),
    };
    let is_bare = match position {
        Position::Coerced | Position::Beside { .. } | Position::BesideConstant => true,
        Position::Natural => has_default_type(expr),
        Position::Typed => false,
    };
    match (is_bare, digits.starts_with(['-', '~'])) {
        (true, true) => (digits, PREFIX),
        (true, false) => (digits, PRIMARY),
        (false, true) => (format!("({ty})({digits})"), PREFIX),
        (false, false) => (format!("{digits}:{ty}"), PRIMARY),
    }
}
