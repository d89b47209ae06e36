//! Reads and writes of slots, addresses and registers.

use std::rc::Rc;

use tungsten_compile::bytecode::{Element, Pc, Slot};
use tungsten_compile::image::WholeIndex;
use tungsten_ir::arithmetic::{self, Rounding};
use tungsten_ir::fabric::Coord;
use tungsten_ir::kernel::{BinaryOp, Scalar};
use tungsten_ir::machine::registers::Register;
use tungsten_ir::machine::wse2;
use tungsten_sim::state::{Buffer, Event, EventKind, Fault, OutOfBounds};

use super::terms::{Origin, Question, Source};
use super::value::{Bits, Function, Value, Word, known_bits};
use super::{Context, Model, Obstacle, Stall};
use crate::slice::{Home, Mode, Resource, Resources, Step, UNCHECKED, Words};

/// The most entries of a table among which an unknown index is tried.
const LONGEST_TABLE: i128 = 16;

/// The stored words that one instruction has read and written.
#[derive(Default)]
pub(super) struct Journal {
    pub reads: Vec<u32>,
    pub writes: Vec<u32>,
    /// Whether the instruction steers nothing. It then reads only unknowns, and so cannot depend on an order.
    pub is_blind: bool,
}

/// Where an access goes.
#[derive(Clone)]
pub(super) enum Address {
    Known(u16),
    /// To some of these stored words, or to words that are not stored.
    Among(Vec<Words>),
}

impl Model<'_> {
    fn word(&mut self, cx: &Context, slot: u32) -> Word {
        let position = match cx.slice.homes[slot as usize] {
            Home::Stored(position) => position,
            Home::Constant => return Word::of(cx.image.memory[slot as usize]),
            Home::Nowhere => return Word::UNKNOWN,
        };
        match &mut self.journal {
            Some(journal) if journal.is_blind => return Word::UNKNOWN,
            Some(journal) => journal.reads.push(position.into()),
            None => {}
        }
        self.state.words[cx.words + position as usize]
    }

    pub(super) fn set_word(&mut self, cx: &Context, slot: u32, word: Word) {
        if let Home::Stored(position) = cx.slice.homes[slot as usize] {
            self.state.words[cx.words + position as usize] = word;
            if let Some(journal) = &mut self.journal {
                journal.writes.push(position.into());
            }
        }
    }

    /// Sets stored words, by their positions.
    pub(super) fn fill(&mut self, cx: &Context, positions: &[Words], word: Word) {
        for run in positions {
            self.state.words[cx.words..][run.start as usize..run.end as usize].fill(word);
            self.steps += run.len() as u64 / 32;
            self.journal.iter_mut().for_each(|journal| journal.writes.extend(run.clone()));
        }
    }

    /// The words of the `ty` in `slot`, to be copied. Symbolically, an unknown value becomes a term first, in
    /// the slot too, so that the copies are known to be equal.
    pub(super) fn fetch(&mut self, cx: &Context, slot: u32, ty: Scalar, mode: Mode) -> Bits {
        let (mut bits, words) = ([Word::ZERO; 4], ty.words());
        let mut index = 0;
        while index < words {
            bits[index as usize] =
                if let Mode::Opaque = mode { Word::UNKNOWN } else { self.word(cx, slot + index) };
            index += 1;
        }
        if known_bits(&bits).is_some() {
            return bits;
        }
        let bits = bits.map(|word| self.state.terms.refined(word));
        if mode != Mode::Symbolic {
            return bits.map(|word| if word.known().is_some() { word } else { Word::UNKNOWN });
        }
        if bits[..words as usize].iter().all(|word| word.is_anonymous()) {
            return self.name(cx, slot, ty, bits[0]);
        }
        let named = |index: usize| match bits[index].is_anonymous() {
            true => self.name(cx, slot + index as u32, Scalar::U16, bits[index])[0],
            false => bits[index],
        };
        std::array::from_fn(named)
    }

    fn name(&mut self, cx: &Context, slot: u32, ty: Scalar, word: Word) -> Bits {
        let source = if word == Word::HOST { Source::Host(Slot(slot as u16)) } else { Source::Computed };
        let bits = self.new_input(cx, ty, source);
        for (slot, word) in (slot..slot + ty.words()).zip(bits) {
            if let Home::Stored(position) = cx.slice.homes[slot as usize] {
                self.state.words[cx.words + usize::from(position)] = word;
            }
        }
        bits
    }

    fn new_input(&mut self, cx: &Context, ty: Scalar, source: Source) -> Bits {
        let (at, pc) = self.whereabouts(cx);
        // Memory may hold more bits than a narrow type has.
        let ty = if let Scalar::Bits(_) = ty { unsigned(ty.words()) } else { ty };
        let term = self.state.terms.input(Origin { at, pc, ty, source });
        self.state.terms.bits(Value::Term(term), ty)
    }

    pub(super) fn whereabouts(&self, cx: &Context) -> (Coord, Pc) {
        (self.wiring.coord(cx.pe), self.state.threads[cx.thread].pc)
    }

    pub(super) fn put(&mut self, cx: &Context, slot: u32, words: u32, bits: &Bits) {
        let mut index = 0;
        while index < words {
            self.set_word(cx, slot + index, bits[index as usize]);
            index += 1;
        }
    }

    pub(super) fn read(&mut self, cx: &Context, slot: Slot, ty: Scalar, mode: Mode) -> Value {
        let bits = self.fetch(cx, slot.0 as u32, ty, mode);
        self.state.terms.value(&bits, ty)
    }

    pub(super) fn write(&mut self, cx: &Context, slot: Slot, ty: Scalar, value: Value) {
        let bits = self.state.terms.bits(value, ty);
        self.put(cx, slot.0 as u32, ty.words(), &bits);
    }

    /// The result of `function`, as far as the rounding mode cannot change it.
    pub(super) fn compute(
        &mut self,
        cx: &Context,
        function: Function,
        ty: Scalar,
        operands: [Value; 3],
    ) -> Value {
        match (function, operands[0]) {
            (Function::Convert(from), a) if cx.slice.sets_rounding && from.is_float() && !ty.is_float() => {
                let Value::Known(bits) = a else { return Value::Unknown };
                let [up, down] =
                    [Rounding::Up, Rounding::Down].map(|way| arithmetic::convert(ty, from, bits, way));
                if up == down { Value::Known(up) } else { Value::Unknown }
            }
            _ => self.state.terms.apply(function, ty, operands),
        }
    }

    /// Whether `a op b` holds. If the path has not decided that, the thread asks.
    pub(super) fn holds(&mut self, op: BinaryOp, ty: Scalar, a: Value, b: Value) -> Result<bool, Stall> {
        match self.state.terms.comparison(op, ty, a, b) {
            (Value::Known(outcome), is_negated) => Ok((outcome != 0) != is_negated),
            (Value::Term(term), _) => Err(Stall::Ask(Question { term, threshold: 0 })),
            (Value::Unknown, _) => Err(self.obstacle("a condition", Value::Unknown)),
        }
    }

    /// The bits of a value that serves as `role`. If it has few cases the thread asks, and otherwise it gives up.
    pub(super) fn number(&self, value: Value, role: &'static str) -> Result<u64, Stall> {
        match value {
            Value::Known(bits) => Ok(bits),
            Value::Term(term) if let Some(question) = self.state.terms.case_split(term) => {
                Err(Stall::Ask(question))
            }
            Value::Term(_) | Value::Unknown => Err(self.obstacle(role, value)),
        }
    }

    pub(super) fn number_in(&mut self, cx: &Context, slot: Slot, role: &'static str) -> Result<u16, Stall> {
        let value = self.read(cx, slot, Scalar::Xp, Mode::Symbolic);
        Ok(self.number(value, role)? as u16)
    }

    pub(super) fn obstacle(&self, role: &'static str, value: Value) -> Stall {
        let term = if let Value::Term(term) = value { Some(term) } else { None };
        let history = term.map(|term| Rc::clone(self.state.terms.history(term)));
        Stall::Suspend(Obstacle { role, history })
    }

    /// Checks the subscript of an access. Returns its value, and whether that lies outside the array, where flat
    /// addressing goes on.
    pub(super) fn subscript(
        &mut self,
        cx: &Context,
        step: &Step,
        element: Element,
    ) -> Result<(Value, bool), Stall> {
        let mode = step.address_mode();
        let (index, len) =
            (self.read(cx, element.index, Scalar::U16, mode), Value::Known(element.len.into()));
        let is_checked = matches!(index, Value::Known(_)) || step.guards_transfer && element.len != UNCHECKED;
        let strays = is_checked && !self.holds(BinaryOp::Less, Scalar::U16, index, len)?;
        if strays {
            let least = self.state.terms.range(index, Scalar::U16).least;
            let index = match cx.image.sites[self.whereabouts(cx).1].index {
                None => (least as i16).into(),
                Some(WholeIndex::Unsigned) => least as i64,
                Some(WholeIndex::Known(index)) => index,
                Some(WholeIndex::Wide(ty, slot)) => {
                    let whole = self.read(cx, slot, ty, mode);
                    self.state.terms.range(whole, ty).least.max(least) as i64
                }
            };
            self.stray(cx, OutOfBounds::Index { index, len: element.len })?;
        }
        Ok((index, strays))
    }

    /// Checks the subscript of an access of `words`, and finds its address.
    pub(super) fn locate(
        &mut self,
        cx: &Context,
        step: &Step,
        element: Element,
        words: u32,
    ) -> Result<Address, Stall> {
        let base = self.read(cx, element.base, Scalar::U16, step.address_mode());
        let (index, strays) = self.subscript(cx, step, element)?;
        let indices = self.state.terms.range(index, Scalar::U16);
        let address =
            |base: u64, index: u64| (base as u16).wrapping_add((index as u16).wrapping_mul(element.stride));
        let stays_inside =
            element.len != UNCHECKED && (!self.flat_addressing || indices.most < element.len.into());
        let first = match (base, index) {
            (Value::Known(base), Value::Known(index)) => return Ok(Address::Known(address(base, index))),
            (Value::Known(base), _) if stays_inside && !step.claim.writes_router() => base as u32,
            _ if strays
                || step.claim.writes_router() && step.communicates
                || step.may_be_moved && step.guards_transfer =>
            {
                let base = self.number(base, "an address")?;
                return Ok(Address::Known(address(base, self.number(index, "a subscript")?)));
            }
            _ => return Ok(Address::Among(step.clobbers.clone())),
        };
        let last = indices.most.min(i128::from(element.len) - 1) as u32;
        let stride = u32::from(element.stride);
        let slots = first + indices.least as u32 * stride..first + last * stride + words;
        if step.guards_transfer && step.may_be_moved && slots.end > cx.image.addressable.into() {
            return Ok(Address::Known(address(first.into(), self.number(index, "a subscript")?)));
        }
        let is_table = indices.most - indices.least < LONGEST_TABLE
            && step.mode == Mode::Symbolic
            && slots.end <= cx.image.addressable.into()
            && cx.slice.is_table(&slots);
        if is_table && self.word(cx, slots.start).known().is_some() {
            self.number(index, "a subscript")?;
        }
        Ok(Address::Among(vec![cx.slice.positions_of(&slots)]))
    }

    fn register(&self, address: u16) -> Option<Register> {
        Register::at(self.wiring.program.machine.arch, address)
    }

    /// Adds to `claim` the router's registers among the `words` at `address`.
    pub(super) fn claim_registers(&self, cx: &Context, claim: &mut Resources, address: &Address, words: u32) {
        let (&Address::Known(first), true) = (address, cx.image.reconfigures) else { return };
        let registers = (0..words as u16).filter_map(|word| self.register(first.wrapping_add(word)));
        registers.filter_map(Resource::of).for_each(|resource| claim.write(resource));
    }

    /// Whether writing `word` to a router's register changes nothing, now or after any wavelet has passed.
    pub(super) fn is_redundant(&self, cx: &Context, address: &Address, word: Word) -> bool {
        let (&Address::Known(address), Some(value)) = (address, word.known()) else { return false };
        let Some(register) = self.register(address) else { return false };
        match self.configured(cx.pe, register) {
            Some((Buffer::Router(color), id)) => {
                // A WSE-2's switch register also sets the position, which wavelets move.
                let is_moved = register.teardown_bit().is_some() && self.wiring.torn_colors.contains(color)
                    || matches!(register, Register::Wse2Switch(_));
                !is_moved && self.route(id).rewritten(register, value).switch == *self.switch(id)
            }
            Some((_, id)) => self.state.channels[id].register == value,
            None => true,
        }
    }

    pub(super) fn load(
        &mut self,
        cx: &Context,
        address: &Address,
        ty: Scalar,
        mode: Mode,
    ) -> Result<Bits, Stall> {
        let mut bits = self.state.terms.bits(Value::Unknown, ty);
        let &Address::Known(first) = address else { return Ok(bits) };
        if first as u32 + ty.words() <= cx.image.addressable as u32 {
            return Ok(self.fetch(cx, first as u32, ty, mode));
        }
        for (word, offset) in bits.iter_mut().zip(0..ty.words() as u16) {
            let address = first.wrapping_add(offset);
            *word = match self.register(address) {
                _ if address < cx.image.addressable => self.fetch(cx, address.into(), Scalar::U16, mode)[0],
                Some(register) => self.read_register(cx, register, mode),
                None => self.stray(cx, OutOfBounds::Address(address)).map(|()| Word::ZERO)?,
            };
        }
        Ok(bits)
    }

    fn read_register(&mut self, cx: &Context, register: Register, mode: Mode) -> Word {
        let is_claimed = mode == Mode::Symbolic && cx.image.reconfigures;
        let known = match register {
            _ if mode == Mode::Opaque => None,
            Register::Row => Some(self.wiring.coord(cx.pe).y),
            Register::Column => Some(self.wiring.coord(cx.pe).x),
            Register::Timer(_) if mode == Mode::Symbolic => {
                return self.new_input(cx, Scalar::U16, Source::Timer)[0];
            }
            _ => self.configured(cx.pe, register).filter(|_| is_claimed).map(|(buffer, id)| match buffer {
                Buffer::Router(_) => self.route_register(cx.pe, id, register),
                _ => self.state.channels[id].register,
            }),
        };
        known.map_or(Word::UNKNOWN, Word::of)
    }

    /// Makes sure that what goes into a router's registers is known, before any of it does.
    pub(super) fn require_configuration(
        &mut self,
        cx: &Context,
        address: &Address,
        words: u32,
        bits: &Bits,
    ) -> Result<(), Stall> {
        let (&Address::Known(first), true) = (address, cx.image.reconfigures) else { return Ok(()) };
        for (&word, offset) in bits.iter().zip(0..words as u16) {
            let register = self.register(first.wrapping_add(offset));
            if register.is_some_and(|one| self.configured(cx.pe, one).is_some()) {
                let value = self.state.terms.value(&[word, Word::ZERO, Word::ZERO, Word::ZERO], Scalar::U16);
                self.number(value, "a route or a queue's color")?;
            }
        }
        Ok(())
    }

    pub(super) fn store(
        &mut self,
        cx: &Context,
        address: &Address,
        words: u32,
        bits: &Bits,
    ) -> Result<(), Stall> {
        let first = match address {
            Address::Known(first) => *first,
            Address::Among(positions) => {
                self.fill(cx, positions, Word::UNKNOWN);
                return Ok(());
            }
        };
        for (&word, offset) in bits.iter().zip(0..words as u16) {
            let address = first.wrapping_add(offset);
            if address < cx.image.addressable {
                self.set_word(cx, address.into(), word);
                continue;
            }
            match self.register(address) {
                None => self.stray(cx, OutOfBounds::Address(address))?,
                Some(register) if !register.is_routing() => {}
                Some(_) if !cx.image.reconfigures => return Err(self.fault(cx, Fault::Reconfigured(address))),
                Some(register) => match self.state.terms.refined(word).known() {
                    Some(value)
                        if matches!(register, Register::Wse2Route(_))
                            && wse2::inputs(value).iter().count() > 1 =>
                    {
                        return Err(self.fault(cx, Fault::SeveralInputs(address)));
                    }
                    Some(value) => self.configure(cx.pe, register, value),
                    None => {}
                },
            }
        }
        Ok(())
    }

    pub(super) fn stray(&mut self, cx: &Context, stray: OutOfBounds) -> Result<(), Stall> {
        if !self.flat_addressing {
            return Err(self.fault(cx, Fault::OutOfBounds(stray)));
        }
        self.note(cx, EventKind::OutOfBounds(stray), false);
        Ok(())
    }

    /// Halts the running thread. The PE's others go on, since in another order they could have.
    pub(super) fn fault(&mut self, cx: &Context, fault: Fault) -> Stall {
        self.note(cx, EventKind::Fault(fault), true);
        Stall::Fault
    }

    pub(super) fn note(&mut self, cx: &Context, what: EventKind, is_error: bool) {
        let (at, pc) = self.whereabouts(cx);
        let events = if is_error { &mut self.state.errors } else { &mut self.warnings };
        events.entry((at, Some(pc))).or_insert(Event { cycle: 0, at, pc: Some(pc), what });
    }
}

/// The type that fills so many words.
pub(super) fn unsigned(words: u32) -> Scalar {
    match words {
        1 => Scalar::U16,
        2 => Scalar::U32,
        _ => Scalar::U64,
    }
}
