//! What each instruction reads and writes.

use tungsten_compile::bytecode::{Element, Op, Operand, Pc, Queue, Slot, Trap, Vector, VectorOp, Walk};
use tungsten_compile::image::Image;
use tungsten_ir::kernel::{BinaryOp, Scalar, Until};
use tungsten_ir::machine::Arch;
use tungsten_ir::machine::registers::{self, Register};

use tungsten_sim::{Command, Kind, Wavelet};

use super::conflicts::{Resource, Resources};
use super::pointers::{Pointers, destination};
use super::{Words, words};

/// The footprint of one instruction. Every list may name more than it touches, but never less.
#[derive(Default)]
pub(super) struct Access {
    /// What decides whether it transfers, how much, or whether a transfer faults.
    pub steering: Vec<Words>,
    /// What its result is computed from.
    pub reads: Vec<Words>,
    pub writes: Vec<Words>,
    /// What it certainly overwrites.
    pub kills: Vec<Words>,
    /// The positions of the walks that it advances.
    pub cursors: Vec<Words>,
    /// What decides where those walks end up.
    pub course: Vec<Words>,
    /// The memory of the FIFOs that it reads.
    pub dequeues: Vec<Words>,
    /// The memory of the FIFO that it writes.
    pub enqueues: Option<Words>,
    pub receives: Vec<Queue>,
    /// The queue on which it sends its result as data.
    pub sends: Option<Queue>,
    pub resources: Resources,
    /// Whether it transfers, synchronises or configures a router, and so can never be skipped.
    pub communicates: bool,
    pub may_wait: bool,
    /// Whether it checks a subscript, a divisor, a bound or a walk for a statement that transfers, and may fail.
    pub guards_transfer: bool,
    /// Whether its values matter whatever becomes of them: a router acts on them, or a transfer divides by them.
    pub needs_values: bool,
    /// Whether it goes through a moved array, which may lie anywhere.
    pub may_be_moved: bool,
    pub sets_rounding: bool,
    /// The queue on which it sends a control wavelet that may hold a teardown.
    pub tears_down: Option<Queue>,
    pub has_float_arithmetic: bool,
}

pub(super) struct Finder<'a> {
    pub image: &'a Image,
    pub arch: Arch,
    pub pointers: &'a Pointers<'a>,
}

/// The slots that hold a walk's counters and its end flag.
pub(crate) fn cursor(walk: &Walk) -> Words {
    words(walk.state, walk.loops.len() as u32 + 1)
}

/// The type of a vector instruction's sources.
#[inline(always)]
pub(crate) fn source_type(vector: &Vector) -> Scalar {
    if let VectorOp::Convert(from) = vector.op { from } else { vector.ty }
}

/// Whether any of a wavelet's eight commands is a teardown.
pub(crate) fn may_tear_down(wavelet: Wavelet) -> bool {
    let popped = std::iter::successors(Some(wavelet), |wavelet| Some(wavelet.popped()));
    wavelet.kind == Kind::Control && popped.take(8).any(|wavelet| wavelet.command() == Command::Teardown)
}

/// Whether `op` only checks an index. Its base and its result are then a scratch word.
pub(crate) fn is_bounds_check(op: Op) -> bool {
    matches!(op, Op::Locate { to, element } if element.stride == 0 && element.base == to)
}

/// Whether the instruction at `pc` fails an assertion that the compiler added, such as that a loop's bound fits.
pub(super) fn is_added_check(image: &Image, pc: Pc) -> bool {
    matches!(image.code[pc].op, Op::Trap(Trap::Assertion(message)) if image.messages[message].code.is_some())
}

fn divides(op: BinaryOp, ty: Scalar) -> bool {
    matches!(op, BinaryOp::Divide | BinaryOp::Remainder) && !ty.is_float()
}

impl Finder<'_> {
    /// `in_transfer` says whether the instruction is part of a statement that transfers.
    pub fn access(&self, pc: Pc, in_transfer: bool) -> Access {
        let written = Vec::from_iter(destination(self.image, pc));
        let mut access = Access { writes: written.clone(), kills: written, ..Access::default() };
        let slots = |slots: &[Slot], ty: Scalar| slots.iter().map(|&slot| words(slot, ty.words())).collect();
        match self.image.code[pc].op {
            Op::Nop | Op::Clear { .. } | Op::Jump { .. } | Op::Print(_) => {}
            Op::Trap(Trap::Assertion(_)) => {
                access.guards_transfer = in_transfer && is_added_check(self.image, pc)
            }
            Op::Move { words: count, from, .. } => access.reads.push(words(from, count.into())),
            Op::Unary { ty, a, .. } | Op::Convert { from: ty, a, .. } => access.reads = slots(&[a], ty),
            Op::Binary { op, ty, a, b, .. } => {
                access.reads = slots(&[a, b], ty);
                access.has_float_arithmetic = ty.is_float() && !op.is_comparison();
                if in_transfer && divides(op, ty) {
                    (access.guards_transfer, access.steering) = (true, slots(&[b], ty));
                }
            }
            Op::MultiplyAdd { ty, a, b, c, .. } => {
                (access.reads, access.has_float_arithmetic) = (slots(&[a, b, c], ty), ty.is_float());
            }
            Op::Locate { element, .. } => self.subscript(&mut access, element, pc, in_transfer),
            Op::Load { words, element, .. } => {
                self.subscript(&mut access, element, pc, in_transfer);
                self.load(&mut access, self.pointers.element(element, words.into(), pc));
            }
            Op::Store { words: count, from, element } => {
                self.subscript(&mut access, element, pc, in_transfer);
                access.reads.push(words(from, count.into()));
                self.store(&mut access, self.pointers.element(element, count.into(), pc));
            }
            Op::Branch { ty, a, b, .. } => access.reads = slots(&[a, b], ty),
            Op::Loop { index, end, .. } => access.reads = slots(&[index, end], Scalar::Xp),
            Op::Receive { queue, .. } => access.receive(queue),
            Op::IfControl { queue, .. } | Op::AwaitMessage { queue } => {
                access.wait_on(Resource::Input(queue))
            }
            Op::Send { queue, ty, from } => {
                access.wait_on(Resource::Output(queue));
                (access.reads, access.sends) = (slots(&[from], ty), Some(queue));
            }
            Op::SendControl { queue, from } => {
                access.wait_on(Resource::Output(queue));
                (access.reads, access.needs_values) = (slots(&[from], Scalar::Wv), true);
                let [low, high] = [from, Slot(from.0 + 1)].map(|slot| self.pointers.constant(slot));
                let word =
                    low.zip(high).map(|(low, high)| u32::from(low as u16) | u32::from(high as u16) << 16);
                access.tears_down =
                    word.is_none_or(|word| may_tear_down(Wavelet::control(word))).then_some(queue);
            }
            Op::Flip { queue } => access.wait_on(Resource::Output(queue)),
            Op::IfEmpty { fifo, .. } => {
                access.communicates = true;
                access.resources.read(Resource::FifoFront(fifo));
                access.resources.read(Resource::FifoBack(fifo));
            }
            Op::Vector(vector) => self.vector(&mut access, &self.image.vectors[vector], pc, in_transfer),
            Op::Join(_) | Op::Wait { .. } | Op::Acquire | Op::AwaitTeardown => {
                (access.communicates, access.may_wait) = (true, true);
            }
            Op::Fork(_) | Op::Exit | Op::Release | Op::Trap(Trap::HalfWavelet) => access.communicates = true,
            Op::Trap(Trap::NoHandler(_)) => access.communicates = true,
        }
        access
    }

    fn subscript(&self, access: &mut Access, element: Element, pc: Pc, in_transfer: bool) {
        let [base, index] = [element.base, element.index].map(|slot| words(slot, 1));
        let has_base = !is_bounds_check(self.image.code[pc].op);
        access.reads.extend([index.clone()].into_iter().chain(has_base.then(|| base.clone())));
        let is_moved = in_transfer && has_base && self.pointers.may_be_moved(element.base, pc);
        access.may_be_moved = is_moved;
        if is_moved || in_transfer && !self.pointers.is_in_bounds(element, pc) {
            access.guards_transfer = true;
            access.steering.extend([index].into_iter().chain(is_moved.then_some(base)));
        }
    }

    /// The part of `addresses` that is memory, and the registers among the rest.
    fn split(&self, addresses: Words) -> (Words, impl Iterator<Item = Register>) {
        let addressable = u32::from(self.image.addressable);
        let above = addresses.start.max(registers::FIRST.into())..addresses.end.min(0x8000);
        let registers = above.filter_map(|address| Register::at(self.arch, address as u16));
        (addresses.start.min(addressable)..addresses.end.min(addressable), registers)
    }

    fn load(&self, access: &mut Access, addresses: Words) {
        let (memory, registers) = self.split(addresses);
        access.reads.push(memory);
        for resource in registers.filter_map(Resource::of).filter(|_| self.image.reconfigures) {
            // A passing teardown shows in a route register, so a read conflicts with wavelets as a write does.
            match resource {
                Resource::Route(_) => access.resources.write(resource),
                _ => access.resources.read(resource),
            }
        }
    }

    fn store(&self, access: &mut Access, addresses: Words) {
        let (memory, registers) = self.split(addresses);
        access.writes.push(memory);
        for register in registers {
            access.sets_rounding |= register == Register::FloatControl;
            if let Some(resource) = Resource::of(register).filter(|_| self.image.reconfigures) {
                (access.communicates, access.needs_values) = (true, true);
                access.resources.write(resource);
            }
        }
    }

    fn vector(&self, access: &mut Access, vector: &Vector, pc: Pc, in_transfer: bool) {
        let from = source_type(vector);
        let mut shape: Vec<Words> = vector.lengths.iter().map(|&length| words(length, 1)).collect();
        access.course.clone_from(&shape);
        let mut is_moved = false;
        let sources = vector.sources.iter().map(|source| (source, from, false));
        for (operand, ty, is_written) in sources.chain([(&vector.to, vector.ty, true)]) {
            let touch = if is_written { Self::store } else { Self::load };
            match *operand {
                Operand::Scalar(_) if is_written => {}
                Operand::Scalar(slot) => access.reads.push(words(slot, ty.words())),
                Operand::Memory { base, ref strides } => {
                    shape.extend(strides.iter().chain([&base]).map(|&slot| words(slot, 1)));
                    let loops = vector.lengths.iter().copied().zip(strides.iter().copied());
                    let (runs, is_exact) = self.pointers.strided(base, loops, ty.words(), pc);
                    runs.into_iter().for_each(|addresses| touch(self, access, addresses));
                    is_moved |= self.pointers.may_be_moved(base, pc);
                    if is_written && is_exact && vector.until.is_none() {
                        access.kills.clone_from(&access.writes);
                    }
                }
                Operand::Queue(queue) if is_written => {
                    access.wait_on(Resource::Output(queue));
                    access.sends = Some(queue);
                }
                Operand::Queue(queue) => access.receive(queue),
                Operand::Fifo(id) => {
                    let fifo = &self.image.fifos[id];
                    let memory = words(fifo.memory, u32::from(fifo.capacity) * ty.words());
                    if is_written {
                        access.wait_on(Resource::FifoBack(id));
                        access.enqueues = Some(memory);
                    } else {
                        access.wait_on(Resource::FifoFront(id));
                        access.dequeues.push(memory);
                    }
                    if vector.until == Some(Until::Empty) {
                        access.resources.read(Resource::FifoBack(id));
                    }
                }
                Operand::Walk(walk) => {
                    let walk = &self.image.walks[walk];
                    touch(self, access, self.pointers.walk(walk));
                    access.advance(walk);
                }
                Operand::Stream(descriptor) => {
                    shape.push(words(descriptor, 1));
                    access.communicates = true;
                    self.image.inputs.iter().for_each(|input| access.receive(input.queue));
                    for walk in self.image.walks.values() {
                        self.load(access, self.pointers.walk(walk));
                        access.advance(walk);
                    }
                }
            }
        }
        access.may_be_moved = is_moved;
        access.communicates |= vector.endless;
        access.has_float_arithmetic =
            vector.ty.is_float() && !matches!(vector.op, VectorOp::Move | VectorOp::Convert(_));
        let divides = matches!(vector.op, VectorOp::Binary(op) if divides(op, vector.ty));
        access.guards_transfer =
            (in_transfer || access.communicates) && (divides || is_moved || !access.cursors.is_empty());
        if access.communicates || access.guards_transfer {
            access.steering.extend(shape.iter().chain(&access.course).cloned());
        }
        access.needs_values |= access.guards_transfer && divides;
        access.reads.extend(shape.into_iter().chain(access.course.iter().cloned()));
    }
}

impl Access {
    fn wait_on(&mut self, resource: Resource) {
        (self.communicates, self.may_wait) = (true, true);
        self.resources.write(resource);
    }

    fn receive(&mut self, queue: Queue) {
        self.wait_on(Resource::Input(queue));
        self.receives.push(queue);
    }

    fn advance(&mut self, walk: &Walk) {
        self.cursors.push(cursor(walk));
        let loops = walk.loops.iter().flat_map(|&(length, stride)| [length, stride]);
        self.course
            .extend(loops.chain([walk.base, walk.array]).map(|slot| words(slot, 1)).chain([cursor(walk)]));
    }

    /// All that it may read, apart from FIFOs.
    pub fn all_reads(&self) -> impl Iterator<Item = &Words> {
        self.reads.iter().chain(&self.steering)
    }

    /// All that it may write, apart from FIFOs.
    pub fn all_writes(&self) -> impl Iterator<Item = &Words> {
        self.writes.iter().chain(&self.cursors)
    }
}
