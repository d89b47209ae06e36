//! Which words of memory an instruction can touch, as far as that is known at load.

use std::ops::Range;

use tungsten_compile::bytecode::{Element, Op, Operand, Pc, Piece, Slot, Trap, Vector, VectorOp, Walk};
use tungsten_compile::image::Image;
use tungsten_ir::Id;
use tungsten_ir::machine::registers;

use super::flow;

/// A set of a PE's words, with one more that stands for all the registers.
#[derive(Clone)]
pub struct Words(Vec<bool>);

impl Words {
    pub fn none(image: &Image) -> Words {
        Words(vec![false; image.memory.len() + 1])
    }

    fn insert(&mut self, words: Range<usize>) {
        let end = words.end.min(self.0.len());
        self.0[words.start.min(end)..end].fill(true);
    }

    fn insert_slot(&mut self, slot: Slot, words: u32) {
        self.insert(usize::from(slot.0)..usize::from(slot.0) + words as usize);
    }

    /// Adds everything that an address could name.
    fn insert_addressable(&mut self, image: &Image) {
        self.insert(0..image.addressable.into());
        self.insert(image.memory.len()..image.memory.len() + 1);
    }

    pub fn contains(&self, word: Slot) -> bool {
        self.0[usize::from(word.0)]
    }

    pub fn meets(&self, other: &Words) -> bool {
        self.0.iter().zip(&other.0).any(|(&one, &other)| one & other)
    }
}

/// The slots that `op` reads by name, each with its words.
pub fn read_slots(image: &Image, op: Op) -> Vec<(Slot, u32)> {
    let element = |element: Element| vec![(element.base, 1), (element.index, 1)];
    match op {
        Op::Move { words, from, .. } => vec![(from, words.into())],
        Op::Unary { ty, a, .. } | Op::Convert { from: ty, a, .. } | Op::Send { ty, from: a, .. } => {
            vec![(a, ty.words())]
        }
        Op::Binary { ty, a, b, .. } | Op::Branch { ty, a, b, .. } => vec![(a, ty.words()), (b, ty.words())],
        Op::MultiplyAdd { ty, a, b, c, .. } => [a, b, c].map(|slot| (slot, ty.words())).into(),
        Op::Locate { element: at, .. } | Op::Load { element: at, .. } => element(at),
        Op::Store { words, from, element: at } => [element(at), vec![(from, words.into())]].concat(),
        Op::Loop { index, end, .. } => vec![(index, 1), (end, 1)],
        Op::SendControl { from, .. } | Op::Trap(Trap::NoHandler(from)) => vec![(from, 2)],
        Op::Wait { flag } => vec![(flag, 1)],
        Op::Print(message) | Op::Trap(Trap::Assertion(message)) => {
            let value = |piece: &Piece| {
                if let Piece::Value(ty, slot) = *piece { Some((slot, ty.words())) } else { None }
            };
            image.messages[message].pieces.iter().filter_map(value).collect()
        }
        Op::Vector(id) => {
            let vector = &image.vectors[id];
            let mut slots: Vec<_> = vector.lengths.iter().map(|&slot| (slot, 1)).collect();
            for operand in vector.sources.iter().chain([&vector.to]) {
                match operand {
                    Operand::Scalar(slot) => slots.push((*slot, source_words(vector))),
                    Operand::Memory { base, strides } => {
                        slots.extend(strides.iter().chain([base]).map(|&slot| (slot, 1)))
                    }
                    Operand::Stream(slot) => slots.push((*slot, 1)),
                    Operand::Queue(_) | Operand::Fifo(_) | Operand::Walk(_) => {}
                }
            }
            slots
        }
        Op::Nop
        | Op::Clear { .. }
        | Op::Jump { .. }
        | Op::Receive { .. }
        | Op::Flip { .. }
        | Op::IfControl { .. }
        | Op::IfEmpty { .. }
        | Op::Fork(_)
        | Op::Join(_)
        | Op::Exit
        | Op::Acquire
        | Op::Release
        | Op::AwaitMessage { .. }
        | Op::AwaitTeardown
        | Op::Trap(Trap::HalfWavelet) => Vec::new(),
    }
}

fn source_words(vector: &Vector) -> u32 {
    if let VectorOp::Convert(from) = vector.op { from } else { vector.ty }.words()
}

/// The address of an element, if it is in bounds and `word` knows its slots.
fn address(Element { base, index, stride, len }: Element, word: impl Fn(Slot) -> Option<u16>) -> Option<u16> {
    let index = word(index).filter(|&index| index < len)?;
    Some(word(base)?.wrapping_add(index.wrapping_mul(stride)))
}

/// The slots of an image that keep their value from load.
pub struct Constants<'a> {
    image: &'a Image,
    changing: Words,
}

impl<'a> Constants<'a> {
    pub fn new(image: &'a Image) -> Self {
        let mut changing = Words::none(image);
        changing.insert_addressable(image);
        let slots = image.code.values().filter_map(|instr| image.destination(instr.op));
        let walks = image.walks.values().map(|walk| (walk.state, walk.loops.len() as u32 + 1));
        let fifos = image.fifos.values().map(|fifo| (fifo.state, 2));
        slots.chain(walks).chain(fifos).for_each(|(slot, words)| changing.insert_slot(slot, words));
        Constants { image, changing }
    }

    /// The word in `slot`, if it never changes.
    pub fn get(&self, slot: Slot) -> Option<u16> {
        let word = usize::from(slot.0);
        self.image.memory.get(word).copied().filter(|_| !self.changing.0[word])
    }

    /// The address of an element, if it never changes and is in bounds.
    pub fn address(&self, element: Element) -> Option<u16> {
        address(element, |slot| self.get(slot))
    }

    /// Whether an element is the register of the PE's row or of its column.
    fn is_coordinate(&self, element: Element) -> bool {
        matches!(self.address(element), Some(registers::ROW | registers::COLUMN))
    }
}

/// The words that keep their value once a PE has run its *prologue*: the first instructions, which start no thread and
/// are never come back to. A kernel finds its place in the mesh there, and then tests that in every round.
pub struct Invariants<'a> {
    image: &'a Image,
    prologue: usize,
    changing: Words,
}

impl<'a> Invariants<'a> {
    pub fn new(constants: &Constants<'a>, flat_addressing: bool) -> Self {
        let (image, prologue) = (constants.image, flow::prologue(constants.image));
        let rest = image.code.ids().skip(prologue);
        Invariants { image, prologue, changing: Footprint::of(constants, rest, flat_addressing).writes }
    }

    /// Whether the instruction at `pc` is a branch that reads only such words.
    pub fn is_invariant_branch(&self, pc: Pc) -> bool {
        let Op::Branch { ty, a, b, .. } = self.image.code[pc].op else { return false };
        let is_kept = |slot: Slot| !self.changing.0[slot.0.into()..][..ty.words() as usize].contains(&true);
        pc.index() >= self.prologue && is_kept(a) && is_kept(b)
    }
}

/// What some instructions may read and write.
pub struct Footprint {
    pub reads: Words,
    pub writes: Words,
}

impl Footprint {
    pub fn none(image: &Image) -> Footprint {
        Footprint { reads: Words::none(image), writes: Words::none(image) }
    }

    /// The footprint of the instructions at `pcs`. With `flat_addressing`, an index may leave its array.
    pub fn of(constants: &Constants<'_>, pcs: impl Iterator<Item = Pc>, flat_addressing: bool) -> Footprint {
        let mut footprint = Footprint::none(constants.image);
        pcs.for_each(|pc| footprint.add(constants, pc, &|_| None, flat_addressing));
        footprint
    }

    /// Adds the instruction at `pc`, at which some words are `known` besides the constants.
    pub fn add(
        &mut self,
        constants: &Constants<'_>,
        pc: Pc,
        known: &dyn Fn(Slot) -> Option<u16>,
        flat_addressing: bool,
    ) {
        let (image, Footprint { reads, writes }) = (constants.image, self);
        let (op, reach) = (image.code[pc].op, Reach { constants, known, pc, flat_addressing });
        read_slots(image, op).into_iter().for_each(|(slot, words)| reads.insert_slot(slot, words));
        image.destination(op).into_iter().for_each(|(slot, words)| writes.insert_slot(slot, words));
        let is_known = match op {
            Op::Load { element, words: 1, .. } if constants.is_coordinate(element) => true,
            Op::Load { element, words, .. } => reach.element(element, words.into(), reads),
            Op::Store { element, words, .. } => reach.element(element, words.into(), writes),
            Op::Vector(id) => {
                let vector = &image.vectors[id];
                for operand in vector.sources.iter().chain([&vector.to]) {
                    let &Operand::Walk(id) = operand else { continue };
                    let Walk { base, ref loops, state, .. } = image.walks[id];
                    let shape = loops.iter().flat_map(|&(length, stride)| [length, stride]);
                    shape.chain([base]).for_each(|slot| reads.insert_slot(slot, 1));
                    writes.insert_slot(state, loops.len() as u32 + 1);
                }
                let read = |source| reach.operand(vector, source, source_words(vector), reads);
                vector.sources.iter().all(read)
                    && reach.operand(vector, &vector.to, vector.ty.words(), writes)
            }
            // What it prints must come in order with everything else.
            Op::Print(_) => false,
            _ => true,
        };
        if !is_known {
            reads.insert(0..usize::MAX);
            writes.insert(0..usize::MAX);
        }
    }

    /// Whether the order of its instructions among `other`'s could matter.
    pub fn conflicts_with(&self, other: &Footprint) -> bool {
        self.writes.meets(&other.reads) || self.writes.meets(&other.writes) || self.reads.meets(&other.writes)
    }
}

/// Finds where the addresses of the instruction at `pc` lead. Each method says whether it could tell.
struct Reach<'a> {
    constants: &'a Constants<'a>,
    known: &'a dyn Fn(Slot) -> Option<u16>,
    pc: Pc,
    flat_addressing: bool,
}

impl Reach<'_> {
    fn word(&self, slot: Slot) -> Option<u16> {
        (self.known)(slot).or_else(|| self.constants.get(slot))
    }

    fn element(&self, element: Element, words: u32, into: &mut Words) -> bool {
        let is_memory = |&at: &u16| u32::from(at) + words <= self.constants.image.addressable.into();
        let exact = address(element, |slot| self.word(slot)).filter(is_memory);
        exact.map(|at| into.insert_slot(Slot(at), words)).is_some() || self.array(element.base, into)
    }

    fn operand(&self, vector: &Vector, operand: &Operand, words: u32, into: &mut Words) -> bool {
        match operand {
            Operand::Scalar(_) | Operand::Queue(_) => true,
            Operand::Memory { base, strides } => {
                self.elements(vector, *base, strides, words, into).is_some() || self.array(*base, into)
            }
            &Operand::Walk(id) => self.walked(&self.constants.image.walks[id], into).is_some(),
            Operand::Fifo(_) | Operand::Stream(_) => false,
        }
    }

    /// Adds the array of a walk, which faults rather than leave it.
    fn walked(&self, walk: &Walk, into: &mut Words) -> Option<()> {
        let first = self.constants.get(walk.array).filter(|_| !self.flat_addressing)?;
        let is_memory =
            u32::from(first) + u32::from(walk.array_words) <= self.constants.image.addressable.into();
        is_memory.then(|| into.insert_slot(Slot(first), walk.array_words.into()))
    }

    /// Adds exactly the elements of an operand whose shape is known.
    fn elements(
        &self,
        vector: &Vector,
        base: Slot,
        strides: &[Slot],
        words: u32,
        into: &mut Words,
    ) -> Option<()> {
        let (constant, addressable) = (|slot| self.word(slot), self.constants.image.addressable);
        let mut addresses = vec![constant(base)?];
        for (&length, &stride) in vector.lengths.iter().zip(strides) {
            let (length, stride) = ((constant(length)? as i16).max(0) as u16, constant(stride)?);
            let length = if stride == 0 { length.min(1) } else { length };
            (addresses.len() * usize::from(length) <= addressable.into()).then_some(())?;
            let row =
                |first: u16| (0..length).map(move |index| first.wrapping_add(index.wrapping_mul(stride)));
            addresses = addresses.into_iter().flat_map(row).collect();
        }
        addresses.iter().all(|&address| u32::from(address) + words <= addressable.into()).then_some(())?;
        addresses.into_iter().for_each(|address| into.insert_slot(Slot(address), words));
        Some(())
    }

    /// Adds the whole of the variables into which the address in `base` points.
    fn array(&self, base: Slot, into: &mut Words) -> bool {
        let image = self.constants.image;
        let Some(address) = self.origin(base).filter(|&at| at < image.addressable && !self.flat_addressing)
        else {
            return false;
        };
        let globals = image.symbols.iter().map(|symbol| {
            let first = u32::from(symbol.address.0);
            first..first + symbol.shape.words()
        });
        let mut found = false;
        for words in
            globals.chain(image.locals.iter().cloned()).filter(|words| words.contains(&address.into()))
        {
            into.insert(words.start as usize..words.end as usize);
            found = true;
        }
        found
    }

    /// The constant address from which the one in `slot` was derived by the straight code before the instruction.
    fn origin(&self, mut slot: Slot) -> Option<u16> {
        let image = self.constants.image;
        let mut earlier = image.code.as_slice()[..self.pc.index()].iter().rev();
        while self.constants.get(slot).is_none() {
            match earlier.next()?.op {
                Op::Locate { to, element } if to == slot => slot = element.base,
                op @ (Op::Nop | Op::Locate { .. } | Op::Binary { .. } | Op::Move { .. }) => {
                    let covers =
                        |(first, words): (Slot, u32)| u32::from(slot.0.wrapping_sub(first.0)) < words;
                    (!image.destination(op).is_some_and(covers)).then_some(())?;
                }
                _ => return None,
            }
        }
        self.constants.get(slot)
    }
}
