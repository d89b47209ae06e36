//! Emits a planned vector instruction: its descriptors, the checks of its bounds, and its start-up.

use tungsten_ir::Span;
use tungsten_ir::kernel::{BinaryOp, Direction, Endpoint, Expr, IndexId, Place, Scalar, UnaryOp};

use super::plan::{Plan, Source};
use super::{Nest, Target};
use crate::arithmetic;
use crate::bytecode::{Op, Operand, Rate, Slot, Vector, VectorOp};
use crate::lower::assembler::Label;
use crate::lower::lowering::{Lowering, Value};
use crate::lower::place::{Base, Dimension, Subscript};
use crate::lower::{Lowered, costs};

/// One loop of the nest.
#[derive(Clone, Copy)]
struct Axis {
    counter: IndexId,
    len: Value,
}

/// How an operand moves from one element to the next.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Pace {
    Still,
    Contiguous,
    Queue,
    Other,
}

impl Lowering<'_> {
    pub(super) fn emit_plan(&mut self, nest: &Nest, plan: &Plan) -> Lowered {
        let skip = self.code.label();
        let axes = self.axes(nest, skip)?;
        if self.code.is_reachable() {
            self.emit_elements(nest, plan, &axes)?;
        }
        self.code.bind(skip);
        Ok(())
    }

    /// Reads the bounds, sets each counter to its start, and goes to `skip` if the nest is empty.
    fn axes(&mut self, nest: &Nest, skip: Label) -> Lowered<Vec<Axis>> {
        let mut axes = Vec::new();
        for range in &nest.ranges {
            let start = self.bound(&range.start)?;
            let start = self.keep(start, Scalar::Xp, &range.end);
            self.counters[range.index].value = start;
            let Some(end) = &range.end else { continue };
            let end = self.bound(end)?;
            self.freely(|pass| pass.branch(BinaryOp::Less, Scalar::Xp, [start, end], false, skip));
            let len = self.binary(BinaryOp::Subtract, Scalar::Xp, end, start, None);
            axes.push(Axis { counter: range.index, len: self.stable(len, Scalar::Xp) });
        }
        Ok(axes)
    }

    fn emit_elements(&mut self, nest: &Nest, plan: &Plan, axes: &[Axis]) -> Lowered {
        let (body, costs) = (nest.body, self.unit.costs);
        let (to, target_pace) = match body.target {
            Target::Place(place) => self.memory_operand(place, axes, true)?,
            Target::Endpoint(endpoint) => self.endpoint_operand(endpoint, Direction::Out, body.span)?,
            Target::Slot(slot) => (Operand::Scalar(slot), Pace::Still),
            Target::Nowhere => (Operand::Scalar(self.temporary(plan.ty.words())), Pace::Contiguous),
        };
        let (mut sources, mut paces) = (Vec::new(), vec![target_pace]);
        for source in &plan.sources {
            let (operand, pace) = match *source {
                Source::Endpoint(endpoint, span) => self.endpoint_operand(endpoint, Direction::In, span)?,
                Source::Place(place) => self.memory_operand(place, axes, false)?,
                Source::Target => (to.clone(), target_pace),
                Source::Hoisted(expr) | Source::Negated(expr) | Source::Count(expr) => {
                    (Operand::Scalar(self.hoist(*source, expr, plan.ty)?), Pace::Still)
                }
            };
            sources.push(operand);
            paces.push(pace);
        }

        let packs = !plan.endless && nest.until.is_none();
        if let (Target::Endpoint(Endpoint::Socket(socket)), 1) = (body.target, plan.ty.words()) {
            self.note_traffic(socket, |traffic| &mut traffic.narrow_values);
            if !packs || !axes.iter().any(|axis| matches!(axis.len, Value::Known(len) if len % 2 == 0)) {
                self.note_traffic(socket, |traffic| &mut traffic.lone_halves);
            }
        }
        if !axes.is_empty() {
            let descriptors =
                sources.iter().chain([&to]).filter(|operand| matches!(operand, Operand::Memory { .. }));
            self.charge(costs.vector_start(descriptors.count() as u32));
        }
        let rate = rate(costs.rate(plan.op, plan.ty), plan, &paces, packs && !axes.is_empty());
        let lengths = axes.iter().map(|axis| self.word(axis.len)).collect();
        let (op, ty, endless, until) = (plan.op, plan.ty, plan.endless, nest.until);
        let vector = Vector { op, ty, lengths, endless, until, to, sources, rate };
        if plan.repeats {
            self.emit_in_parts(vector, body.span)
        } else {
            self.emit_vector(vector, body.span)
        }
        Ok(())
    }

    /// Emits a vector instruction whose outermost length is unsigned.
    fn emit_in_parts(&mut self, mut vector: Vector, span: &Span) {
        // An even limit keeps 16-bit values in the same pairs.
        const LONGEST: Value = Value::Known(i16::MAX as u64 - 1);
        let (left, again) =
            (self.duplicate(Value::Stable(vector.lengths[0]), Scalar::U16), self.code.label());
        self.code.bind_entry(again);
        let part =
            self.freely(|pass| pass.binary(BinaryOp::Min, Scalar::U16, Value::Stable(left), LONGEST, None));
        vector.lengths[0] = self.word(part);
        self.emit_vector(vector, span);
        self.freely(|pass| {
            let left = pass.binary(BinaryOp::Subtract, Scalar::U16, Value::Stable(left), part, Some(left));
            pass.branch(BinaryOp::NotEqual, Scalar::U16, [left, Value::Known(0)], true, again);
        });
    }

    pub(in crate::lower) fn emit_vector(&mut self, vector: Vector, span: &Span) {
        let may_wait =
            |operand: &Operand| matches!(operand, Operand::Queue(_) | Operand::Fifo(_) | Operand::Stream(_));
        let transfers = vector.sources.iter().chain([&vector.to]).any(may_wait);
        self.stall_for_walks(&vector);
        let op = Op::Vector(self.vectors.push(vector));
        if transfers { self.transfer(op, 0, span) } else { self.emit_at(op, 0, span) }
    }

    fn hoist(&mut self, source: Source, expr: &Expr, ty: Scalar) -> Lowered<Slot> {
        if let Source::Count(_) = source {
            let count = self.right_operand(BinaryOp::ShiftLeft, ty, expr)?;
            return Ok(self.slot(count, ty));
        }
        let value = self.value(expr)?;
        Ok(match (source, value) {
            (Source::Negated(_), Value::Known(bits)) => {
                self.slot(Value::Known(arithmetic::unary(UnaryOp::Negate, expr.ty, bits)), expr.ty)
            }
            (Source::Negated(_), _) => {
                let (a, to) = (self.slot(value, expr.ty), self.temporary(expr.ty.words()));
                self.emit(Op::Unary { op: UnaryOp::Negate, ty: expr.ty, to, a }, self.unit.costs.operation);
                to
            }
            _ => self.slot(value, expr.ty),
        })
    }

    fn endpoint_operand(
        &mut self,
        endpoint: Endpoint,
        direction: Direction,
        span: &Span,
    ) -> Lowered<(Operand, Pace)> {
        let pace = if let Endpoint::Socket(_) = endpoint { Pace::Queue } else { Pace::Other };
        Ok((self.operand(endpoint, direction, span)?, pace))
    }

    fn memory_operand(&mut self, place: &Place, axes: &[Axis], stores: bool) -> Lowered<(Operand, Pace)> {
        let first = self.locate(place, false)?;
        if stores {
            self.note_store(&first.owner);
        }
        let (base, dimensions) = (self.settle(&first), self.path(place)?.dimensions);
        let mut strides = Vec::new();
        self.freely(|pass| {
            for axis in axes {
                let stride = pass.stride(&dimensions, axis.counter)?;
                strides.push(pass.stable(stride, Scalar::Xp));
            }
            let mut checked = dimensions.iter().zip(&first.subscripts);
            checked.try_for_each(|(dimension, start)| {
                pass.check_extremes(dimension, start.index, axes, &place.span)
            })
        })?;
        if let (Base::Memory(address), true) = (base, strides.iter().all(|stride| *stride == Value::Known(0)))
        {
            return Ok((Operand::Scalar(Slot(address)), Pace::Still));
        }
        let pace = match strides.last() {
            Some(Value::Known(0)) | None => Pace::Still,
            Some(Value::Known(stride)) if *stride == first.shape.words().into() => Pace::Contiguous,
            _ => Pace::Other,
        };
        let strides = strides.into_iter().map(|stride| self.word(stride)).collect();
        Ok((Operand::Memory { base: self.pointer(base), strides }, pace))
    }

    /// Checks the least and greatest values of a subscript that starts at `start`, unless they are proved.
    fn check_extremes(&mut self, dimension: &Dimension, start: Value, axes: &[Axis], span: &Span) -> Lowered {
        if self.is_below(dimension.index, dimension.len) {
            return Ok(());
        }
        let mark = self.mark();
        let mut moves = Vec::new();
        for axis in axes {
            let slope = self.slope(dimension.index, axis.counter)?;
            moves.extend((slope != Value::Known(0)).then_some((slope, axis.len)));
        }
        // From a start that is in bounds, a move below 2¹⁵ cannot wrap back into them.
        let most = |value, unknown| {
            if let Value::Known(bits) = value { i64::from(bits as i16).abs() } else { unknown }
        };
        let reach: i64 =
            moves.iter().map(|&(slope, len)| most(slope, 1 << 15) * most(len, i16::MAX.into())).sum();
        let ty = if reach <= i16::MAX.into() { Scalar::Xp } else { Scalar::U64 };

        // Each corner is the start plus the whole moves of some loops. Slopes of one sign go together.
        let (mut rising, mut falling, mut unknown) = (Value::Known(0), Value::Known(0), Vec::new());
        for (slope, len) in moves {
            let steps = self.binary(BinaryOp::Subtract, Scalar::Xp, len, Value::Known(1), None);
            let (wide_slope, steps) =
                (self.convert(ty, Scalar::Xp, slope, None), self.convert(ty, Scalar::U16, steps, None));
            match slope {
                Value::Known(bits) if (bits as i16) < 0 => {
                    falling = self.add_product(falling, wide_slope, steps, ty)
                }
                Value::Known(_) => rising = self.add_product(rising, wide_slope, steps, ty),
                _ => unknown.push(self.binary(BinaryOp::Multiply, ty, wide_slope, steps, None)),
            }
        }
        let mut corners = if rising == falling { vec![rising] } else { vec![rising, falling] };
        for whole in unknown {
            let moved: Vec<Value> =
                corners.iter().map(|&corner| self.binary(BinaryOp::Add, ty, corner, whole, None)).collect();
            corners.extend(moved);
        }
        for corner in corners.into_iter().filter(|corner| *corner != Value::Known(0)) {
            let start = self.convert(ty, Scalar::Xp, start, None);
            let index = self.binary(BinaryOp::Add, ty, start, corner, None);
            let subscript = Subscript { index: self.saturate(index, ty), stride: 0, len: dimension.len };
            let to = self.temporary(1);
            let element = self.element(to, subscript);
            self.emit_at(Op::Locate { to, element }, 0, span);
        }
        self.frames.release(mark);
        Ok(())
    }
}

/// Several elements go at once only between contiguous arrays, or as the two halves of a wavelet.
fn rate(best: Rate, plan: &Plan, paces: &[Pace], packs: bool) -> Rate {
    let one_by_one = Rate { elements: 1, cycles: best.cycles.div_ceil(best.elements) };
    if !packs
        || paces[0] == Pace::Still
        || paces.contains(&Pace::Other)
        || matches!(plan.op, VectorOp::Convert(_))
    {
        one_by_one
    } else if !paces.contains(&Pace::Queue) {
        best
    } else if plan.ty.words() == 1 && best.elements / best.cycles >= 2 {
        Rate { elements: 2, ..costs::SERIAL }
    } else {
        one_by_one
    }
}
