//! FIFOs, walks and streams: the operands that keep their place between instructions.

use tungsten_ir::kernel::{
    self, BinaryOp, Direction, Endpoint, Expr, ExprKind, Function, IndexId, Scalar, Storage, StreamId,
};
use tungsten_ir::visit::{self, Node};
use tungsten_ir::{Code, Span, affine, error_at};

use crate::bytecode::{Descriptor, Fifo, FifoId, Op, Operand, Slot, Vector, VectorOp, Walk, WalkId};
use crate::lower::environment::{Counter, Value};
use crate::lower::memory::location::{AliasClass, Base, Path, mistyped};
use crate::lower::pass::Lowering;
use crate::lower::{Lowered, RemarkKind, cost};

impl Lowering<'_> {
    /// An endpoint as the source or the destination of an instruction.
    pub fn operand(&mut self, endpoint: Endpoint, direction: Direction, span: &Span) -> Lowered<Operand> {
        if let (Direction::Out, Some(alias_class)) = (direction, self.storage(endpoint)?) {
            self.note_store(&alias_class);
        }
        Ok(match endpoint {
            Endpoint::Socket(socket) => Operand::Queue(self.queue(socket, direction, span)?),
            Endpoint::Fifo(fifo) => Operand::Fifo(self.fifo(fifo)?),
            Endpoint::Walk(walk) => Operand::Walk(self.walk(walk)?),
            Endpoint::Stream(stream) => Operand::Stream(self.stream(stream)),
        })
    }

    /// The memory that writing to an endpoint changes.
    pub fn storage(&self, endpoint: Endpoint) -> Lowered<Option<AliasClass>> {
        let var = match endpoint {
            Endpoint::Fifo(fifo) => self.unit.kernel.fifos[fifo].memory,
            Endpoint::Walk(walk) => self.unit.kernel.walks[walk].element.var,
            Endpoint::Socket(_) | Endpoint::Stream(_) => return Ok(None),
        };
        Ok(Some(self.variable(var, &self.span)?.alias_class.clone()))
    }

    /// Moves one value from or to a FIFO, a walk or a stream.
    pub fn move_one(&mut self, ty: Scalar, to: Operand, from: Operand, span: &Span) {
        let (op, sources, rate) = (VectorOp::Move, vec![from], cost::rates::SERIAL);
        self.model.meter.add_instructions(1);
        self.emit_vector(
            Vector { op, ty, lengths: Vec::new(), endless: false, until: None, to, sources, rate },
            span,
        );
    }

    /// Delays a vector instruction that walks an array which the last one stored to by a walk.
    pub fn stall_for_walks(&mut self, vector: &Vector) {
        let array = |operand: &Operand| {
            if let Operand::Walk(walk) = operand { self.cursors.walked.get(walk) } else { None }
        };
        let stored = array(&vector.to).cloned();
        if let Some((alias_class, since)) = &self.cursors.walk_store
            && vector.sources.iter().filter_map(array).any(|read| read.overlaps(alias_class))
        {
            let waits = u64::from(cost::WALK_HAZARD).saturating_sub(self.model.cycles - since) as u32;
            if waits > 0 {
                self.remark(&self.span.clone(), RemarkKind::WalkHazard(waits));
            }
            self.charge(cost::Cost::stalls(waits));
        }
        self.cursors.walk_store = stored.map(|alias_class| (alias_class, self.model.cycles));
    }

    pub fn fifo(&mut self, id: kernel::FifoId) -> Lowered<FifoId> {
        let fifo = &self.unit.kernel.fifos[id];
        let array = self.variable(fifo.memory, &fifo.name.span)?;
        let (Base::Memory(address), capacity @ 1..) = (array.base, array.shape.words() / fifo.ty.words())
        else {
            let message = "a FIFO needs room for a value, in memory that never moves";
            return Err(mistyped(&fifo.name.span, message));
        };
        if let Some(&known) = self.cursors.fifo_ids.get(&id) {
            return Ok(known);
        }
        let lowered = self.cursors.fifos.push(Fifo {
            name: fifo.name.text.clone(),
            memory: Slot(address),
            capacity: (capacity * fifo.ty.words().div_ceil(2)) as u16,
            state: self.frames.fixed([0; 2]),
        });
        self.cursors.fifo_ids.insert(id, lowered);
        Ok(lowered)
    }

    /// Makes new, empty FIFOs over an array that has just been declared or bound.
    pub fn renew_fifos_over(&mut self, var: kernel::VarId) {
        for (id, _) in self.unit.kernel.fifos.iter().filter(|(_, fifo)| fifo.memory == var) {
            self.cursors.fifo_ids.remove(&id);
            // A FIFO whose storage is unsuitable is reported where the code uses it, so that error is dropped
            // here.
            if let Ok(fifo) = self.fifo(id) {
                self.emit(Op::Clear { to: self.cursors.fifos[fifo].state, words: 2 });
            }
        }
    }

    /// Gives a call its own copies of the walks and streams that its function declares, since another arm
    /// may run that function at the same time.
    pub fn renew_endpoints_in(&mut self, function: &Function) {
        let kernel = self.unit.kernel;
        self.cursors.walk_ids.retain(|&walk, _| !function.encloses(&kernel.walks[walk].name));
        self.cursors.streams.retain(|&stream, _| !function.encloses(&kernel.streams[stream].name));
    }

    fn stream(&mut self, stream: StreamId) -> Slot {
        *self.cursors.streams.entry(stream).or_insert_with(|| self.frames.fixed([0]))
    }

    pub fn bind_stream(&mut self, stream: StreamId, descriptor: &Expr) -> Lowered {
        let (to, value) = (self.stream(stream), self.value_as(descriptor, Scalar::U16, None)?);
        self.copy(to, value, Scalar::U16);
        self.charge(cost::DESCRIPTOR);
        Ok(())
    }

    pub fn descriptor(&mut self, endpoint: Endpoint, span: &Span) -> Lowered<Value> {
        let descriptor = match self.operand(endpoint, Direction::In, span)? {
            Operand::Queue(queue) => Descriptor::Queue(queue),
            Operand::Walk(walk) => Descriptor::Walk(walk),
            Operand::Stream(slot) => {
                return Ok(self.convert(Scalar::U64, Scalar::U16, Value::Variable(slot), None));
            }
            _ => return Err(mistyped(span, "only a socket or a walk can be bound to a stream")),
        };
        Ok(Value::Stable(self.frames.constant(descriptor.encode().into(), Scalar::U64.words())))
    }

    pub fn reset_walk(&mut self, walk: kernel::WalkId) -> Lowered {
        let id = self.walk(walk)?;
        let Walk { state, ref loops, .. } = self.cursors.walks[id];
        let words = loops.len() as u16 + 1;
        self.charge(cost::DESCRIPTOR);
        self.emit(Op::Clear { to: state, words });
        Ok(())
    }

    /// Lowers `walk.len = n`, which only takes time: in the bytecode, the loop around each use decides the
    /// count.
    pub fn set_length(&mut self, length: &Expr) -> Lowered {
        self.value(length)?;
        self.charge(cost::DESCRIPTOR);
        Ok(())
    }

    /// A walk, ready for use. One that depends on run-time values reads them again.
    fn walk(&mut self, id: kernel::WalkId) -> Lowered<WalkId> {
        let (kernel, walk) = (self.unit.kernel, &self.unit.kernel.walks[id]);
        let parts = walk.ranges.iter().flat_map(visit::bounds).chain(visit::indices(&walk.element));
        let varies = |node: Node| match node.expr() {
            Some(ExprKind::Index(index)) => walk.ranges.iter().all(|range| range.index != *index),
            Some(ExprKind::Load(_) | ExprKind::Base(_) | ExprKind::Call(_) | ExprKind::Receive(_)) => true,
            _ => false,
        };
        let array = walk.element.var;
        let is_fixed = kernel.vars[array].storage == Storage::Global
            && !self.unit.analysis.variables.views.contains(&array)
            && !parts.flat_map(|part| Node::Expr(part).descendants()).any(varies);
        let known = self.cursors.walk_ids.get(&id).copied();
        if let (Some(known), true) = (known, is_fixed) {
            return Ok(known);
        }

        let mark = self.mark();
        let (values, endless) = self.at_no_cost(|pass| pass.describe_walk(walk))?;
        let lowered = known.unwrap_or_else(|| {
            let at_load =
                values.iter().map(|value| if let Value::Known(bits) = value { *bits as u16 } else { 0 });
            let (base, loops) = (self.frames.fixed(at_load), values.len() as u32 / 2 - 1);
            self.cursors.walks.push(Walk {
                base,
                array: base.after(1),
                loops: (1..=loops).map(|n| (base.after(2 * n), base.after(2 * n + 1))).collect(),
                endless,
                array_words: 0,
                state: self.frames.fixed((0..=loops).map(|_| 0)),
            })
        });
        self.cursors.walk_ids.insert(id, lowered);
        let array = self.variable(array, &walk.name.span)?;
        self.cursors.walked.insert(lowered, array.alias_class.clone());
        let words = array.shape.words() as u16;
        self.cursors.walks[lowered].array_words = self.cursors.walks[lowered].array_words.max(words);
        for (offset, value) in (0..).zip(values) {
            if !is_fixed || !matches!(value, Value::Known(_)) {
                self.copy(self.cursors.walks[lowered].base.after(offset), value, Scalar::U16);
            }
        }
        self.frames.release(mark);
        Ok(lowered)
    }

    /// The first address, the array's address, then each loop's length and stride; and whether it repeats.
    fn describe_walk(&mut self, walk: &kernel::Walk) -> Lowered<(Vec<Value>, bool)> {
        let Path { origin, dimensions } = self.path(&walk.element)?;
        let counters: Vec<IndexId> = walk.ranges.iter().map(|range| range.index).collect();
        let mut bounds = walk.ranges.iter().flat_map(visit::bounds);
        let irregular = bounds.find(|bound| affine::mentions(bound, &counters));
        let irregular = irregular
            .or(dimensions.iter().map(|d| d.index).find(|index| !affine::is_affine(index, &counters)));
        if let Some(part) =
            irregular.or(dimensions.first().map(|d| d.index).filter(|_| origin.shape.words() > 2))
        {
            let message = format!("`{}` cannot be walked in equal steps", walk.name);
            let note =
                "a walk needs independent ranges, affine 16-bit subscripts and elements of at most 32 bits";
            return Err(error_at(Code::Unsupported, &part.span, message).note(note).into());
        }

        let mut lengths = Vec::new();
        for range in &walk.ranges {
            let start = self.bound(&range.start)?;
            self.env.counters[range.index] = Counter { value: start, interval: None, live_range: None };
            let end = range.end.as_ref().map(|end| self.bound(end)).transpose()?;
            lengths.push(end.map(|end| self.binary(BinaryOp::Subtract, Scalar::Xp, end, start, None)));
        }
        let array = match origin.base {
            Base::Memory(address) | Base::Registers(address) => Value::Known(address.into()),
            Base::Pointer(pointer) => Value::Variable(pointer),
        };
        let mut first =
            self.binary(BinaryOp::Add, Scalar::U16, array, Value::Known(origin.offset.into()), None);
        for dimension in &dimensions {
            let index = self.value_as(dimension.index, Scalar::Xp, None)?;
            first = self.add_product(first, index, Value::Known(dimension.stride.into()), Scalar::Xp);
        }

        let (mut values, mut endless) = (vec![first, array], false);
        for (position, (counter, length)) in counters.into_iter().zip(lengths).enumerate() {
            let repeats = !dimensions.iter().any(|dimension| affine::mentions(dimension.index, &[counter]));
            if position == 0 && length.is_none() && repeats {
                endless = true;
            } else {
                values.push(length.unwrap_or(Value::Known(i16::MAX as u64)));
                values.push(self.stride(&dimensions, counter)?);
            }
        }
        if values.len() == 2 {
            values.extend([Value::Known(1), Value::Known(0)]);
        }
        Ok((values, endless))
    }
}
