//! Vector instructions, element by element. [`bursts`](super::bursts) runs many at once where their values do not matter.

use tungsten_compile::bytecode::{Descriptor, FifoId, Operand, Queue, Slot, Vector, VectorOp, Walk};
use tungsten_ir::Id;
use tungsten_ir::kernel::{BinaryOp, Scalar, Until};
use tungsten_sim::Kind;
use tungsten_sim::state::{Fault, Need, OutOfBounds};

use super::channel::Token;
use super::memory::Address;
use super::terms::NO_OPERAND;
use super::value::{Bits, Function, Value, Word};
use super::{Context, Model, Stall};
use crate::slice::{Mode, Resources, Step, cursor, source_type};

/// The longest instruction whose unknown elements become terms. Longer ones carry data, not decisions.
const MOST_NAMED: u32 = 64;

/// An instruction's loops. Only the outermost may have a length that is not known.
pub(super) struct Extent {
    outer: Value,
    /// The lengths of the others, innermost first, and their product.
    inner: [u32; Vector::MAX_LOOPS],
    row: u32,
    /// The elements that there certainly are.
    pub certain: u32,
}

/// Where an operand's next element is.
enum Place<'a> {
    Slot(Slot),
    Memory(Address),
    Walk(&'a Walk, Address, Option<OutOfBounds>),
    Queue(Queue),
    Fifo(FifoId),
}

/// Whether the 16-bit results travel two to a wavelet.
pub(super) fn packs(vector: &Vector) -> bool {
    matches!(vector.to, Operand::Queue(_))
        && vector.ty.words() == 1
        && !vector.endless
        && vector.until.is_none()
}

impl<'a> Model<'a> {
    pub(super) fn vector(&mut self, cx: &Context<'a>, step: &Step, vector: &'a Vector) -> Result<(), Stall> {
        let is_needed = step.communicates || step.guards_transfer;
        if is_needed || step.mode == Mode::Symbolic || step.moves_cursors {
            match self.elements(cx, step, vector) {
                Err(Stall::Ask(_) | Stall::Suspend(_)) if !is_needed && !self.has_rival(cx, step.claim) => {}
                result => return result,
            }
        } else {
            self.claim(cx, step)?;
        }
        self.fill(cx, &step.clobbers, Word::UNKNOWN);
        for operand in vector.sources.iter().chain([&vector.to]) {
            if let &Operand::Walk(walk) = operand {
                self.fill(cx, &[cx.slice.positions_of(&cursor(&cx.image.walks[walk]))], Word::UNKNOWN);
            }
        }
        Ok(())
    }

    fn elements(&mut self, cx: &Context<'a>, step: &Step, vector: &'a Vector) -> Result<(), Stall> {
        let extent = self.extent(cx, vector)?;
        let is_bulk = self.is_bulk(cx, step, vector);
        loop {
            let done = self.state.threads[cx.thread].done;
            if !self.has_element(&extent, done)? {
                return Ok(());
            }
            let mut count =
                if is_bulk { self.burst(cx, step, vector, extent.certain.saturating_sub(done))? } else { 0 };
            if count == 0 {
                if !self.element(cx, step, vector, &extent, done)? {
                    return Ok(());
                }
                count = 1;
            }
            self.count(cx, 2);
            if vector.endless {
                return Err(Stall::Round);
            }
            self.state.threads[cx.thread].done += count;
            if self.is_exhausted() {
                return Err(Stall::Interrupt);
            }
        }
    }

    pub(super) fn extent(&mut self, cx: &Context, vector: &Vector) -> Result<Extent, Stall> {
        let mut extent = Extent { outer: Value::Known(1), inner: [1; Vector::MAX_LOOPS], row: 1, certain: 1 };
        let Some((&outer, inner)) = vector.lengths.split_first() else { return Ok(extent) };
        for (depth, &length) in inner.iter().rev().enumerate() {
            extent.inner[depth] =
                (self.number_in(cx, length, "the length of an inner loop")? as i16).max(0) as u32;
            extent.row = extent.row.saturating_mul(extent.inner[depth]);
        }
        extent.outer = self.read(cx, outer, Scalar::Xp, Mode::Symbolic);
        extent.certain =
            extent.row.saturating_mul(self.state.terms.range(extent.outer, Scalar::Xp).least.max(0) as u32);
        Ok(extent)
    }

    /// An unknown length is decided one row at a time, so the cases share the work on their common part.
    fn has_element(&mut self, extent: &Extent, index: u32) -> Result<bool, Stall> {
        if index < extent.certain || extent.row == 0 {
            return Ok(index < extent.certain);
        }
        self.holds(BinaryOp::Less, Scalar::Xp, Value::Known((index / extent.row).into()), extent.outer)
    }

    /// Runs one element, unless the instruction's `until` holds. Returns whether it did.
    fn element(
        &mut self,
        cx: &Context<'a>,
        step: &Step,
        vector: &'a Vector,
        extent: &Extent,
        done: u32,
    ) -> Result<bool, Stall> {
        let (from, ty, mut mode) = (source_type(vector), vector.ty, self.mode(step));
        let mut sources = [const { None }; 3];
        for (place, operand) in sources.iter_mut().zip(&vector.sources) {
            *place = Some(self.place(cx, step, operand, from, extent, done)?);
        }
        let to = self.place(cx, step, &vector.to, ty, extent, done)?;

        for source in sources.iter().flatten() {
            let has_ended = match (source, vector.until) {
                (&Place::Queue(queue), Some(Until::Control)) => {
                    self.require_input(cx, queue, 1)?;
                    self.is_control_next(cx, queue)
                }
                (&Place::Fifo(fifo), Some(Until::Empty)) => self.fifo_state(cx, fifo)?.1 == 0,
                _ => false,
            };
            if has_ended {
                return self.claim(cx, step).map(|()| false);
            }
        }
        let mut registers = Resources::default();
        for source in sources.iter().flatten() {
            match *source {
                Place::Queue(queue) => self.require_input(cx, queue, from.words())?,
                Place::Fifo(fifo) if self.fifo_state(cx, fifo)?.1 == 0 => {
                    return Err(Stall::Wait(Need::FifoValue(fifo)));
                }
                Place::Memory(ref address) | Place::Walk(_, ref address, _) if mode == Mode::Symbolic => {
                    self.claim_registers(cx, &mut registers, address, from.words())
                }
                _ => {}
            }
        }
        match to {
            Place::Queue(queue) => _ = self.require_room(cx, queue)?,
            Place::Fifo(fifo) if self.fifo_state(cx, fifo)?.1 == cx.image.fifos[fifo].capacity => {
                return Err(Stall::Wait(Need::FifoRoom(fifo)));
            }
            Place::Memory(ref address) | Place::Walk(_, ref address, _) => {
                self.claim_registers(cx, &mut registers, address, ty.words())
            }
            Place::Slot(_) | Place::Fifo(_) => {}
        }
        let is_held = packs(vector) && done.is_multiple_of(2) && self.has_element(extent, done + 1)?;
        self.claim_with(cx, step, registers)?;

        // From here on the element has effects, so it cannot ask and be run again.
        if mode == Mode::Symbolic && extent.certain > MOST_NAMED && registers.is_empty() {
            mode = Mode::Concrete;
        }
        let result = self.transfer(cx, step, vector, (&sources, &to), mode, (is_held, done));
        result.map(|()| true).map_err(|stall| match stall {
            Stall::Ask(question) => {
                self.obstacle("a part of a vector instruction", Value::Term(question.term))
            }
            other => other,
        })
    }

    /// Reads an element's sources, and delivers its result.
    fn transfer(
        &mut self,
        cx: &Context,
        step: &Step,
        vector: &Vector,
        (sources, to): (&[Option<Place>; 3], &Place),
        mode: Mode,
        (is_held, done): (bool, u32),
    ) -> Result<(), Stall> {
        let (from, ty) = (source_type(vector), vector.ty);
        let mut operands = [[Word::ZERO; 4]; 3];
        for (bits, source) in operands.iter_mut().zip(sources.iter().flatten()) {
            *bits = match *source {
                Place::Slot(slot) => self.fetch(cx, slot.0 as u32, from, mode),
                Place::Memory(ref address) => self.load(cx, address, from, mode)?,
                Place::Walk(walk, ref address, stray) => {
                    self.advance(cx, walk, stray)?;
                    self.load(cx, address, from, mode)?
                }
                Place::Queue(queue) => self.take(cx, queue, from, mode),
                Place::Fifo(fifo) => self.dequeue(cx, fifo, from, mode)?,
            };
        }
        let bits = self.formula(cx, step, vector, operands)?;
        match *to {
            Place::Slot(slot) => self.put(cx, slot.0 as u32, ty.words(), &bits),
            Place::Memory(ref address) | Place::Walk(_, ref address, _) => {
                if let Place::Walk(walk, _, stray) = *to {
                    self.advance(cx, walk, stray)?;
                }
                self.require_configuration(cx, address, ty.words(), &bits)?;
                self.store(cx, address, ty.words(), &bits)?;
            }
            Place::Fifo(fifo) => self.enqueue(cx, fifo, ty, &bits)?,
            Place::Queue(queue) => {
                let unknown = || self.state.terms.bits(Value::Unknown, ty);
                let [low, high, ..] = if step.mode == Mode::Symbolic { bits } else { unknown() };
                let thread = &mut self.state.threads[cx.thread];
                let held = std::mem::replace(&mut thread.held, if is_held { low } else { Word::ZERO });
                if packs(vector) && !done.is_multiple_of(2) {
                    self.send(cx, queue, Token::new(held, low, Kind::Pair))?;
                } else if !is_held {
                    self.send(cx, queue, Token::new(low, high, Kind::of(ty)))?;
                }
            }
        }
        Ok(())
    }

    fn formula(
        &mut self,
        cx: &Context,
        step: &Step,
        vector: &Vector,
        operands: [Bits; 3],
    ) -> Result<Bits, Stall> {
        let (from, ty) = (source_type(vector), vector.ty);
        let function = match vector.op {
            VectorOp::Move => return Ok(self.wrapped(operands[0], ty)),
            VectorOp::Convert(from) => Function::Convert(from),
            VectorOp::Unary(op) => Function::Unary(op, ty),
            VectorOp::Binary(op) => Function::Binary(op, ty),
            VectorOp::MultiplyAdd => Function::MultiplyAdd(ty),
            VectorOp::MultiplyThenAdd => Function::Binary(BinaryOp::Multiply, ty),
        };
        let [a, b, c] = operands.map(|bits| self.state.terms.value(&bits, from));
        if matches!(vector.op, VectorOp::Binary(BinaryOp::Divide | BinaryOp::Remainder)) && !ty.is_float() {
            match self.holds(BinaryOp::Equal, ty, b, Value::Known(0)) {
                Ok(true) => return Err(self.fault(cx, Fault::DivideByZero)),
                Err(_) if step.guards_transfer => return Err(self.obstacle("a divisor", b)),
                Ok(false) | Err(_) => {}
            }
        }
        let value = if vector.op == VectorOp::MultiplyThenAdd {
            let product = self.compute(cx, function, ty, [a, b, NO_OPERAND]);
            self.compute(cx, Function::Binary(BinaryOp::Add, ty), ty, [product, c, NO_OPERAND])
        } else {
            self.compute(cx, function, ty, [a, b, c])
        };
        Ok(self.state.terms.bits(value, ty))
    }

    fn place(
        &mut self,
        cx: &Context<'a>,
        step: &Step,
        operand: &Operand,
        ty: Scalar,
        extent: &Extent,
        done: u32,
    ) -> Result<Place<'a>, Stall> {
        Ok(match *operand {
            Operand::Scalar(slot) => Place::Slot(slot),
            Operand::Queue(queue) => Place::Queue(queue),
            Operand::Fifo(fifo) => Place::Fifo(fifo),
            Operand::Memory { base, ref strides } => match self.strided(cx, base, strides, extent, done) {
                Ok(address) => Place::Memory(Address::Known(address)),
                Err(stall) if step.may_be_moved || step.claim.writes_router() || self.flat_addressing => {
                    return Err(stall);
                }
                Err(_) => Place::Memory(Address::Among(step.clobbers.clone())),
            },
            Operand::Walk(walk) => self.walk(cx, &cx.image.walks[walk], ty)?,
            Operand::Stream(slot) => {
                match Descriptor::decode(self.number_in(cx, slot, "the source of a stream")?) {
                    Some(Descriptor::Walk(walk)) if walk.index() < cx.image.walks.len() => {
                        self.walk(cx, &cx.image.walks[walk], ty)?
                    }
                    Some(Descriptor::Queue(queue))
                        if cx.image.inputs.iter().any(|one| one.queue == queue) =>
                    {
                        Place::Queue(queue)
                    }
                    _ => return Err(self.fault(cx, Fault::UnboundStream)),
                }
            }
        })
    }

    fn strided(
        &mut self,
        cx: &Context,
        base: Slot,
        strides: &[Slot],
        extent: &Extent,
        done: u32,
    ) -> Result<u16, Stall> {
        let (mut address, mut rest) = (self.number_in(cx, base, "an address")?, done);
        for (depth, &stride) in strides.iter().rev().enumerate() {
            let index = if depth + 1 == strides.len() { rest } else { rest % extent.inner[depth] };
            rest /= extent.inner[depth];
            address =
                address.wrapping_add(self.number_in(cx, stride, "a stride")?.wrapping_mul(index as u16));
        }
        Ok(address)
    }

    fn walk(&mut self, cx: &Context, walk: &'a Walk, ty: Scalar) -> Result<Place<'a>, Stall> {
        const ROLE: &str = "the course of an iterator";
        let mut address = self.number_in(cx, walk.base, ROLE)?;
        for (counter, &(length, stride)) in (walk.state.0..).zip(&walk.loops) {
            self.number_in(cx, length, ROLE)?;
            let index = self.number_in(cx, Slot(counter), ROLE)?;
            address = address.wrapping_add(index.wrapping_mul(self.number_in(cx, stride, ROLE)?));
        }
        let (first, has_ended) =
            (self.number_in(cx, walk.array, ROLE)?, self.number_in(cx, end_flag(walk), ROLE)? != 0);
        let is_inside =
            address >= first && u32::from(address - first) + ty.words() <= walk.array_words.into();
        let outside = (!is_inside).then_some(OutOfBounds::Address(address));
        let stray = has_ended.then_some(OutOfBounds::WalkEnd).or(outside);
        Ok(Place::Walk(walk, Address::Known(address), stray))
    }

    fn advance(&mut self, cx: &Context, walk: &Walk, stray: Option<OutOfBounds>) -> Result<(), Stall> {
        stray.map_or(Ok(()), |stray| self.stray(cx, stray))?;
        let mut carries = true;
        for (depth, &(length, _)) in walk.loops.iter().enumerate().rev() {
            let counter = Slot(walk.state.0 + depth as u16);
            let index = self.number_in(cx, counter, "an iterator")?.wrapping_add(1);
            carries = index as i16 >= self.number_in(cx, length, "an iterator")? as i16;
            self.set_word(cx, counter.0.into(), Word::of(if carries { 0 } else { index }));
            if !carries {
                break;
            }
        }
        self.set_word(cx, end_flag(walk).0.into(), Word::of((carries && !walk.endless).into()));
        Ok(())
    }
}

fn end_flag(walk: &Walk) -> Slot {
    Slot(walk.state.0 + walk.loops.len() as u16)
}
