//! Decides whether a nest is one vector instruction, and which.

use tungsten_ir::Span;
use tungsten_ir::affine::{is_affine, mentions};
use tungsten_ir::kernel::{
    BinaryOp, Endpoint, Expr, ExprKind, IndexId, Place, Range, Scalar, UnaryOp, Until,
};
use tungsten_ir::machine::registers::Register;
use tungsten_ir::visit::{self, Node};

use super::{Nest, ScalarReason, Target};
use crate::bytecode::VectorOp;
use crate::lower::environment::VarBinding;
use crate::lower::memory::location::AliasClass;
use crate::lower::pass::Lowering;
use crate::lower::scalar::expr::uncast;

/// A source of a vector instruction.
#[derive(Clone, Copy)]
pub enum Source<'a> {
    Endpoint(Endpoint, &'a Span),
    /// Memory, read for each element.
    Place(&'a Place),
    /// A value that is computed once.
    Hoisted(&'a Expr),
    /// The same, negated.
    Negated(&'a Expr),
    /// The same, as the count of a shift.
    Count(&'a Expr),
    /// What the target holds.
    Target,
}

pub struct Plan<'a> {
    pub op: VectorOp,
    pub ty: Scalar,
    pub sources: Vec<Source<'a>>,
    pub endless: bool,
    /// Whether the outermost loop may be too long for one instruction, which then runs several times.
    pub repeats: bool,
    /// Whether the core has the instruction but the bytecode does not. Then `op` is only one of the same speed.
    pub is_unrolled: bool,
}

type Planned<T> = Result<T, ScalarReason>;

/// What each element computes, in which type, and from what.
type Operation<'a> = (VectorOp, Scalar, Vec<Source<'a>>);

struct Planner<'p, 'k> {
    pass: &'p Lowering<'k>,
    counters: Vec<IndexId>,
    /// The memory that the nest stores to, and whether only that variable's own name reaches it.
    stored: Option<(AliasClass, bool)>,
    endless: bool,
    ends_early: bool,
}

impl Lowering<'_> {
    pub fn plan<'a>(&mut self, nest: &Nest<'a>) -> Planned<Plan<'a>> {
        for range in &nest.ranges {
            self.env.counters[range.index].interval = self.range_interval(range);
        }
        let stored = match nest.body.target {
            Target::Place(place) => {
                let alias_class = self.path(place).map_err(|_| ScalarReason::Type)?.origin.alias_class;
                Some((alias_class, self.unit.analysis.is_private(self.unit.kernel, place.var)))
            }
            Target::Endpoint(endpoint) => {
                self.storage(endpoint).ok().flatten().map(|alias_class| (alias_class, false))
            }
            Target::Slot(_) | Target::Nowhere => None,
        };
        let planner = Planner {
            pass: self,
            counters: nest.ranges.iter().map(|range| range.index).collect(),
            stored,
            endless: nest.ranges.iter().any(|range| range.end.is_none()),
            ends_early: nest.until.is_some(),
        };
        planner.check_ranges(nest)?;
        let repeats = planner.repeats(nest)?;
        let plan = match planner.operation(nest, repeats) {
            Err(why) if nest.ranges.len() == 1 && !(repeats || planner.endless || planner.ends_early) => {
                planner.unrolled(nest).ok_or(why)?
            }
            plan => plan?,
        };
        planner.check_target(nest, &plan)?;
        planner.check_endpoints(nest, &plan)?;
        Ok(plan)
    }
}

impl Planner<'_, '_> {
    fn check_ranges(&self, nest: &Nest) -> Planned<()> {
        if self.endless && nest.ranges.len() > 1 {
            return Err(ScalarReason::Endless);
        }
        // The outermost bounds are read once in any case.
        for bound in nest.ranges.iter().skip(1).flat_map(|range| visit::bounds(range)) {
            self.invariant(bound)
                .map_err(|why| if why == ScalarReason::Dependence { why } else { ScalarReason::Bounds })?;
        }
        let most = |&id: &IndexId| {
            self.pass.env.counters[id].interval.map_or(i16::MAX.into(), |(least, most)| most - least + 1)
        };
        let lengths = self.counters.iter().map(most);
        if lengths.clone().any(|len| len > i16::MAX.into()) || lengths.product::<i64>() > u32::MAX.into() {
            return Err(ScalarReason::Depth);
        }
        Ok(())
    }

    /// A range that starts below zero may be longer than an `xp` can say. If it moves a subscript, that is
    /// out of bounds in any case; if not, the outermost loop can be run in parts.
    fn repeats(&self, nest: &Nest) -> Planned<bool> {
        let may_overflow = |range: &&Range| {
            let moves = |place| visit::indices(place).any(|index| mentions(index, &[range.index]));
            range.end.is_some()
                && self.pass.env.counters[range.index].interval.is_none()
                && self.pass.interval(&range.start).is_none_or(|(least, _)| least < 0)
                && !mentions(nest.body.value, &[range.index])
                && !matches!(nest.body.target, Target::Place(place) if moves(place))
        };
        match nest.ranges.iter().rposition(may_overflow) {
            Some(1..) => Err(ScalarReason::Depth),
            outermost => Ok(outermost.is_some()),
        }
    }

    /// Whether `expr` can be computed once, before the nest.
    fn invariant(&self, expr: &Expr) -> Planned<()> {
        for kind in Node::Expr(expr).exprs() {
            match kind {
                ExprKind::Index(id) if self.counters.contains(id) => return Err(ScalarReason::Counter),
                ExprKind::Receive(_) => return Err(ScalarReason::Operators),
                ExprKind::Call(_) => return Err(ScalarReason::Call),
                ExprKind::Load(place) if !self.counters.is_empty() => self.stays(place)?,
                ExprKind::Binary(BinaryOp::Divide | BinaryOp::Remainder, _, b)
                    if self.ends_early
                        && !b.ty.is_float()
                        && self.pass.unit.constants.truth(b) != Some(true) =>
                {
                    return Err(ScalarReason::EarlyEnd);
                }
                _ => {}
            }
        }
        Ok(())
    }

    /// Whether the value in `place` is the same in every round.
    fn stays(&self, place: &Place) -> Planned<()> {
        let unit = self.pass.unit;
        let Some(VarBinding::Memory(location)) = &self.pass.env.vars[place.var] else { return Ok(()) };
        let is_private = unit.analysis.is_private(unit.kernel, place.var);
        let is_stored = self.stored.as_ref().is_some_and(|(alias_class, alone)| match is_private || *alone {
            true => *alias_class == location.alias_class,
            false => alias_class.overlaps(&location.alias_class),
        });
        // Nothing is hoisted out of an endless loop, during which another thread may write it. Nor is a read
        // of the timer, or of a view, which may point at the timer.
        let ticks =
            location.alias_class.holds(unit.machine.arch, |register| matches!(register, Register::Timer(_)));
        if is_stored || ticks || self.endless || matches!(location.alias_class, AliasClass::View(_)) {
            return Err(ScalarReason::Dependence);
        }
        self.is_safe(place)
    }

    /// Whether a place may be checked before the nest runs, without a fault that the nest would not reach.
    fn is_safe(&self, place: &Place) -> Planned<()> {
        let path = self.pass.path(place).map_err(|_| ScalarReason::Type)?;
        let proved =
            path.dimensions.iter().all(|dimension| self.pass.is_below(dimension.index, dimension.len));
        if self.ends_early && !proved { Err(ScalarReason::EarlyEnd) } else { Ok(()) }
    }

    /// Whether a descriptor can follow `place`.
    fn regular(&self, place: &Place) -> Planned<()> {
        for index in visit::indices(place) {
            if !is_affine(index, &self.counters) {
                return Err(ScalarReason::Subscript);
            }
            if self.endless && mentions(index, &self.counters) {
                return Err(ScalarReason::Endless);
            }
            // The parts without a counter are computed once.
            let moves = |node| matches!(node, Node::Expr(part) if mentions(part, &self.counters));
            Node::Expr(index)
                .down_through(moves)
                .try_for_each(|node| match node {
                    Node::Expr(part) if !moves(node) => self.invariant(part),
                    _ => Ok(()),
                })
                .map_err(|why| if why == ScalarReason::Operators { ScalarReason::Subscript } else { why })?;
        }
        self.is_safe(place)
    }

    fn source<'a>(&self, expr: &'a Expr) -> Planned<Source<'a>> {
        let plain = uncast(expr);
        match &plain.kind {
            ExprKind::Receive(_) if matches!(plain.ty, Scalar::Bits(_)) => Err(ScalarReason::Type),
            ExprKind::Receive(endpoint) => Ok(Source::Endpoint(*endpoint, &plain.span)),
            ExprKind::Load(place) if matches!(self.pass.env.vars[place.var], Some(VarBinding::Memory(_))) => {
                self.regular(place).map(|()| Source::Place(place))
            }
            ExprKind::Index(_) | ExprKind::Call(_) => self.invariant(expr).map(|()| Source::Hoisted(expr)),
            _ => self.invariant(expr).map(|()| Source::Hoisted(expr)).map_err(|why| match why {
                ScalarReason::Counter if !self.uses_counter_as_value(expr) => ScalarReason::Operators,
                ScalarReason::Dependence if mentions(expr, &self.counters) => ScalarReason::Operators,
                _ => why,
            }),
        }
    }

    fn uses_counter_as_value(&self, expr: &Expr) -> bool {
        let mut values = Node::Expr(expr).down_through(|node| node.expr().is_some());
        values.any(|node| matches!(node.expr(), Some(ExprKind::Index(id)) if self.counters.contains(id)))
    }

    /// The right side of `op`.
    fn right<'a>(&self, op: BinaryOp, ty: Scalar, b: &'a Expr) -> Planned<Source<'a>> {
        match op {
            _ if op.is_shift() && self.invariant(b).is_ok() => Ok(Source::Count(b)),
            _ if b.ty.words() != ty.words() => Err(ScalarReason::Type),
            _ => self.source(b),
        }
    }

    fn operation<'a>(&self, nest: &Nest<'a>, repeats: bool) -> Planned<Plan<'a>> {
        let value = nest.body.value;
        let (op, ty, sources) = match nest.body.update {
            Some(op) => self.update(op, nest.body.target, value)?,
            None => match self.source(value) {
                // A receive keeps its declared type, which the check for mismatched widths compares with the
                // sender's.
                Ok(source @ Source::Endpoint(..)) => (VectorOp::Move, uncast(value).ty, vec![source]),
                // With one element, computing the value first would only take another instruction.
                Ok(Source::Hoisted(_))
                    if nest.ranges.is_empty()
                        && !self.pass.is_known(value)
                        && let Ok(operation) = self.operator(uncast(value), ScalarReason::Operators) =>
                {
                    operation
                }
                Ok(source) => (VectorOp::Move, value.ty, vec![source]),
                Err(why) => self.operator(uncast(value), why)?,
            },
        };
        let widest = if let VectorOp::Convert(from) = op { from.words().max(ty.words()) } else { ty.words() };
        let plan = Plan { op, ty, sources, endless: self.endless, repeats, is_unrolled: false };
        if widest > 2 { Err(ScalarReason::Type) } else { Ok(plan) }
    }

    fn operator<'a>(&self, value: &'a Expr, otherwise: ScalarReason) -> Planned<Operation<'a>> {
        let (op, sources) = match &value.kind {
            ExprKind::Convert(a) => (VectorOp::Convert(a.ty), vec![self.source(a)?]),
            ExprKind::Unary(op @ (UnaryOp::Negate | UnaryOp::Complement), a) => {
                (VectorOp::Unary(*op), vec![self.source(a)?])
            }
            ExprKind::Binary(op, ..) if op.is_comparison() || op.is_logical() => return Err(otherwise),
            ExprKind::Binary(op, a, b) => match (self.source(a), self.right(*op, a.ty, b)) {
                (Ok(a), Ok(b)) => (VectorOp::Binary(*op), vec![a, b]),
                (Ok(addend), Err(why)) => self.multiply_then_add(*op, addend, b).map_err(|_| why)?,
                (Err(why), Ok(addend)) if *op == BinaryOp::Add => {
                    self.multiply_then_add(*op, addend, a).map_err(|_| why)?
                }
                (Err(why), Ok(_)) if *op == BinaryOp::Subtract && self.invariant(b).is_ok() => {
                    self.multiply_then_add(BinaryOp::Add, Source::Negated(b), a).map_err(|_| why)?
                }
                (Err(why), _) => return Err(why),
            },
            _ => return Err(otherwise),
        };
        Ok((op, value.ty, sources))
    }

    /// `addend op product`, rounded twice. To subtract, one factor must be negated beforehand.
    fn multiply_then_add<'a>(
        &self,
        op: BinaryOp,
        addend: Source<'a>,
        product: &'a Expr,
    ) -> Planned<(VectorOp, Vec<Source<'a>>)> {
        let ExprKind::Binary(BinaryOp::Multiply, a, b) = &product.kind else {
            return Err(ScalarReason::Operators);
        };
        let [a, b] = match op {
            BinaryOp::Add => [self.source(a)?, self.source(b)?],
            BinaryOp::Subtract if self.invariant(a).is_ok() => [Source::Negated(a), self.source(b)?],
            BinaryOp::Subtract if self.invariant(b).is_ok() => [self.source(a)?, Source::Negated(b)],
            _ => return Err(ScalarReason::Operators),
        };
        Ok((VectorOp::MultiplyThenAdd, vec![a, b, addend]))
    }

    fn update<'a>(&self, op: BinaryOp, target: Target, value: &'a Expr) -> Planned<Operation<'a>> {
        let stored = match target {
            Target::Place(place) => {
                self.pass.path(place).and_then(|path| path.origin.scalar()).map_err(|_| ScalarReason::Type)?
            }
            _ => value.ty,
        };
        let ty = if op.is_shift() { stored } else { value.ty };
        let same_bits = !ty.is_float() && !stored.is_float() && ty.bits() == stored.bits();
        if ty != stored && !same_bits {
            return Err(ScalarReason::Type);
        }
        let (op, sources) = match (self.pass.product(op, value), self.right(op, ty, value)) {
            // Only floats need the fused form. An invariant product of integers is hoisted, with the same
            // result.
            (Some([a, b]), whole) if ty.is_float() || whole.is_err() => {
                (VectorOp::MultiplyAdd, vec![self.source(a)?, self.source(b)?, Source::Target])
            }
            (_, Ok(source)) => (VectorOp::Binary(op), vec![Source::Target, source]),
            (_, Err(why)) => self.multiply_then_add(op, Source::Target, value).map_err(|_| why)?,
        };
        Ok((op, ty, sources))
    }

    /// A multiply-subtract, or an `sp` sum of `hp` values or of their products.
    fn unrolled<'a>(&self, nest: &Nest<'a>) -> Option<Plan<'a>> {
        let (body, ty) = (nest.body, nest.body.value.ty);
        let operand = |expr: &'a Expr| self.source(narrow(expr)).ok();
        let term = |expr: &'a Expr| match (operand(expr), &narrow(expr).kind) {
            (Some(source), _) => Some(vec![source]),
            (None, ExprKind::Binary(BinaryOp::Multiply, a, b)) => Some(vec![operand(a)?, operand(b)?]),
            _ => None,
        };
        let stores_its_type = match body.target {
            Target::Place(place) => self.pass.path(place).ok()?.origin.scalar().ok()? == ty,
            _ => true,
        };
        let sources = match (body.update, &body.value.kind) {
            (Some(BinaryOp::Add | BinaryOp::Subtract), _) => {
                [term(body.value)?, vec![Source::Target]].concat()
            }
            (None, ExprKind::Binary(BinaryOp::Add | BinaryOp::Subtract, a, b)) => {
                let mut terms = [term(a)?, term(b)?];
                terms.sort_by_key(|factors| std::cmp::Reverse(factors.len()));
                terms.concat()
            }
            _ => return None,
        };
        let op = match sources.len() {
            2 => VectorOp::Binary(BinaryOp::Add),
            3 => VectorOp::MultiplyThenAdd,
            _ => return None,
        };
        let plan = Plan { op, ty, sources, endless: false, repeats: false, is_unrolled: true };
        (ty.is_float() && stores_its_type).then_some(plan)
    }

    fn check_target(&self, nest: &Nest, plan: &Plan) -> Planned<()> {
        match nest.body.target {
            Target::Place(place) => self.regular(place),
            Target::Endpoint(Endpoint::Socket(socket))
                if plan.ty.words() == 1
                    && self.pass.bound_socket(socket).is_some_and(|bound| bound.message_passing) =>
            {
                Err(ScalarReason::HalfMessage)
            }
            _ => Ok(()),
        }
    }

    fn check_endpoints(&self, nest: &Nest, plan: &Plan) -> Planned<()> {
        let color = |socket| self.pass.bound_socket(socket).map(|bound| bound.color);
        let mut used = match nest.body.target {
            Target::Endpoint(endpoint @ (Endpoint::Fifo(_) | Endpoint::Walk(_))) => vec![endpoint],
            _ => Vec::new(),
        };
        for source in &plan.sources {
            let Source::Endpoint(endpoint, _) = *source else { continue };
            let clashes = |other: &Endpoint| match (*other, endpoint) {
                (Endpoint::Socket(a), Endpoint::Socket(b)) => color(a) == color(b),
                (a, b) => a == b,
            };
            if used.iter().any(clashes) {
                return Err(ScalarReason::SameSource);
            }
            // An enclosing loop's `until` must be tested before each read.
            if let (Some((Until::Control, _)), Endpoint::Socket(_))
            | (Some((Until::Empty, _)), Endpoint::Fifo(_)) = (self.pass.context.until, endpoint)
            {
                return Err(ScalarReason::EarlyEnd);
            }
            used.push(endpoint);
        }
        // A stream may be bound to a socket.
        let inputs =
            used.iter().filter(|endpoint| matches!(endpoint, Endpoint::Socket(_) | Endpoint::Stream(_)));
        if inputs.count() > 1 { Err(ScalarReason::FabricInputs) } else { Ok(()) }
    }
}

/// `expr` without a conversion from `hp` to `sp`.
fn narrow(expr: &Expr) -> &Expr {
    match &expr.kind {
        ExprKind::Convert(half) if (half.ty, expr.ty) == (Scalar::Hp, Scalar::Sp) => half,
        _ => expr,
    }
}
