//! Emits a planned vector instruction: its descriptors, the checks of its bounds, and its start-up.

use tungsten_ir::Span;
use tungsten_ir::kernel::{BinaryOp, Direction, Endpoint, Expr, IndexId, Place, Scalar, UnaryOp};
use tungsten_ir::visit::{self, Node};

use super::plan::{Plan, Source};
use super::timing::{Array, Pattern, Timing, Workload};
use super::{Nest, Target};

use crate::bytecode::{Op, Operand, Rate, Slot, Vector};
use crate::lower::Lowered;
use crate::lower::assembler::Label;
use crate::lower::context::Context;
use crate::lower::cost::{self, Addressing, rates};
use crate::lower::environment::Value;
use crate::lower::memory::location::{Base, Dimension};
use crate::lower::pass::Lowering;

/// One loop of the nest.
#[derive(Clone, Copy)]
struct Axis {
    counter: IndexId,
    len: Value,
}

/// The operands of one instruction, as they are set up.
struct Setup<'a> {
    axes: &'a [Axis],
    /// The subscripts of those that start at a run-time offset. Operands with the same ones share it.
    offsets: Vec<Vec<&'a str>>,
}

impl Lowering<'_> {
    pub fn emit_plan(&mut self, nest: &Nest, plan: &Plan) -> Lowered {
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
            (self.env.counters[range.index].value, self.env.counters[range.index].live_range) = (start, None);
            let Some(end) = &range.end else { continue };
            let end = self.bound(end)?;
            if self.skip_if_empty([start, end], skip) {
                self.charge(cost::DESCRIPTOR);
            }
            let len = self.binary(BinaryOp::Subtract, Scalar::Xp, end, start, None);
            axes.push(Axis { counter: range.index, len: self.stable(len, Scalar::Xp) });
        }
        Ok(axes)
    }

    fn emit_elements<'a>(&mut self, nest: &Nest<'a>, plan: &Plan<'a>, axes: &'a [Axis]) -> Lowered {
        let (body, mut setup) = (nest.body, Setup { axes, offsets: Vec::new() });
        let (to, target) = match body.target {
            Target::Place(place) => self.memory_operand(place, &mut setup, true)?,
            Target::Endpoint(endpoint) => self.endpoint_operand(endpoint, Direction::Out, body.span)?,
            Target::Slot(slot) => (Operand::Scalar(slot), Pattern::Scalar(Addressing::Register)),
            Target::Nowhere => (Operand::Scalar(self.temporary(plan.ty.words())), Pattern::Constant(0)),
        };
        let (mut sources, mut patterns) = (Vec::new(), Vec::new());
        for source in &plan.sources {
            let (operand, pattern) = match *source {
                Source::Endpoint(endpoint, span) => self.endpoint_operand(endpoint, Direction::In, span)?,
                Source::Place(place) => self.memory_operand(place, &mut setup, false)?,
                Source::Target => (to.clone(), target.clone()),
                Source::Hoisted(expr) | Source::Negated(expr) | Source::Count(expr) => {
                    self.hoist(*source, expr, plan.ty)?
                }
            };
            sources.push(operand);
            patterns.push(pattern);
        }

        let packs = !plan.endless && nest.until.is_none();
        let lengths: Vec<Value> = axes.iter().map(|axis| axis.len).collect();

        let timing = self.timing(&Workload {
            op: plan.op,
            ty: plan.ty,
            widens: plan.is_unrolled
                && plan.ty == Scalar::Sp
                && Node::Expr(body.value).descendants().any(is_half),
            packs: packs && !axes.is_empty(),
            lengths: &lengths,
            to: &target,
            sources: &patterns,
        });
        let changed = !setup.offsets.is_empty() || lengths.iter().any(|len| !matches!(len, Value::Known(_)));
        let lengths = lengths.into_iter().map(|len| self.word(len)).collect();
        let (op, ty, endless, until) = (plan.op, plan.ty, plan.endless, nest.until);
        let vector = Vector { op, ty, lengths, endless, until, to, sources, rate: rates::SERIAL };
        if axes.is_empty() {
            self.model.meter.add_instructions(1);
        } else {
            self.charge_start(&vector, changed);
        }

        if let (Target::Endpoint(Endpoint::Socket(socket)), 1) = (body.target, plan.ty.words()) {
            self.note_traffic(socket, |traffic| &mut traffic.narrow_values);
            if !packs || !axes.iter().any(|axis| matches!(axis.len, Value::Known(len) if len % 2 == 0)) {
                self.note_traffic(socket, |traffic| &mut traffic.lone_halves);
            }
        }
        self.at_rate(timing, |pass, rate| {
            let vector = Vector { rate, ..vector.clone() };
            match (plan.is_unrolled, plan.repeats) {
                (true, _) => return pass.emit_unrolled(nest, &vector),
                (_, true) => pass.emit_in_parts(vector, body.span),
                _ => pass.emit_vector(vector, body.span),
            }
            Ok(())
        })
    }

    /// Emits an instruction at its rate. Where that depends on the banks of run-time addresses, it emits one
    /// copy for each rate and a free test between them, so that the simulator needs to know nothing of banks.
    fn at_rate(&mut self, timing: Timing, emit: impl Fn(&mut Self, Rate) -> Lowered) -> Lowered {
        let (bases, distance, then, otherwise) = match timing {
            Timing::Fixed(rate) => return emit(self, rate),
            Timing::ByBanks { bases, distance, then, otherwise } => (bases, distance, then, otherwise),
        };
        let (other, end) = (self.code.label(), self.code.label());
        self.at_no_cost(|pass| {
            let [a, b] = bases.map(|base| Value::Stable(pass.pointer(base)));
            let apart = pass.binary(BinaryOp::Subtract, Scalar::U16, a, b, None);
            let mask = Value::Known((rates::MEMORY_BANKS - 1).into());
            let banks = pass.binary(BinaryOp::BitAnd, Scalar::U16, apart, mask, None);
            pass.branch_if_equal([banks, Value::Known(distance.into())], false, other);
        });
        self.scoped(|pass| emit(pass, then))?;
        self.jump(end);
        self.code.bind(other);
        self.scoped(|pass| emit(pass, otherwise))?;
        self.code.bind(end);
        Ok(())
    }

    /// Emits a vector instruction whose outermost length is unsigned.
    fn emit_in_parts(&mut self, mut vector: Vector, span: &Span) {
        // An even limit keeps 16-bit values in the same pairs.
        const LONGEST: Value = Value::Known(i16::MAX as u64 - 1);
        let (left, again) =
            (self.duplicate(Value::Stable(vector.lengths[0]), Scalar::U16), self.code.label());
        self.code.bind_entry(again);
        let part = self
            .at_no_cost(|pass| pass.binary(BinaryOp::Min, Scalar::U16, Value::Stable(left), LONGEST, None));
        vector.lengths[0] = self.word(part);
        self.emit_vector(vector, span);
        self.at_no_cost(|pass| {
            let left = pass.binary(BinaryOp::Subtract, Scalar::U16, Value::Stable(left), part, Some(left));
            pass.branch(BinaryOp::NotEqual, Scalar::U16, [left, Value::Known(0)], true, again);
        });
    }

    pub fn emit_vector(&mut self, vector: Vector, span: &Span) {
        let may_wait =
            |operand: &Operand| matches!(operand, Operand::Queue(_) | Operand::Fifo(_) | Operand::Stream(_));
        let transfers = vector.sources.iter().chain([&vector.to]).any(may_wait);
        self.stall_for_walks(&vector);
        let op = Op::Vector(self.code.vectors.push(vector));
        if transfers { self.transfer(op, cost::FREE, span) } else { self.emit_at(op, span) }
    }

    /// Computes a source that is the same for every element.
    fn hoist(&mut self, source: Source, expr: &Expr, ty: Scalar) -> Lowered<(Operand, Pattern)> {
        let (value, ty) = match source {
            Source::Count(_) => (self.right_operand(BinaryOp::ShiftLeft, ty, expr)?, ty),
            Source::Negated(_) => (self.unary(UnaryOp::Negate, expr, expr.ty, None)?, expr.ty),
            _ => (self.value(expr)?, expr.ty),
        };
        self.charge_immediates([value]);
        let pattern = match value {
            Value::Known(bits) => Pattern::Constant(bits),
            _ => Pattern::Scalar(Addressing::Register),
        };
        Ok((Operand::Scalar(self.slot(value, ty)), pattern))
    }

    fn endpoint_operand(
        &mut self,
        endpoint: Endpoint,
        direction: Direction,
        span: &Span,
    ) -> Lowered<(Operand, Pattern)> {
        let pattern = if let Endpoint::Socket(_) = endpoint { Pattern::Queue } else { Pattern::Cursor };
        Ok((self.operand(endpoint, direction, span)?, pattern))
    }

    fn memory_operand<'a>(
        &mut self,
        place: &'a Place,
        setup: &mut Setup<'a>,
        stores: bool,
    ) -> Lowered<(Operand, Pattern)> {
        let (axes, subscripts) = (setup.axes, visit::indices(place).map(|index| index.span.text()).collect());
        let is_shared = setup.offsets.contains(&subscripts);
        let context = Context { free: self.context.free || is_shared, ..self.context };
        let first = self.within(context, |pass| pass.locate(place, false))?;
        if let (Some(offset), false) = (first.offset_cost(), is_shared) {
            self.charge(offset + cost::DESCRIPTOR);
            setup.offsets.push(subscripts);
        }
        if stores {
            self.note_store(&first.alias_class);
        }
        let (base, dimensions) = (self.resolve_address(&first), self.path(place)?.dimensions);
        let mut strides = Vec::new();
        self.at_no_cost(|pass| {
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
            // A scalar source is loaded into a register once. An instruction with one element reads an
            // array through a descriptor instead.
            let addressing = self.addressing(&first);
            let is_loaded = !stores && (!axes.is_empty() || place.path.is_empty());
            self.charge(if is_loaded { addressing.load() } else { cost::FREE });
            return Ok((Operand::Scalar(Slot(address)), Pattern::Scalar(addressing)));
        }
        let slots = strides.iter().map(|&stride| self.word(stride)).collect();
        let (words, alias_class) = (first.shape.words(), first.alias_class);
        let array = Array { base, words, strides, var: place.var, alias_class };
        Ok((Operand::Memory { base: self.pointer(base), strides: slots }, Pattern::Array(array)))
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

        // The extremes are at corners of the iteration space. Adding up the rising loops and the falling
        // loops leaves two corners, and each slope of unknown sign doubles them.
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
            let subscript = self.subscript_of(index, ty, 0, dimension.len);
            self.check_subscript(subscript, span);
        }
        self.frames.release(mark);
        Ok(())
    }
}

fn is_half(node: Node) -> bool {
    matches!(node, Node::Expr(Expr { ty: Scalar::Hp, .. }))
}
