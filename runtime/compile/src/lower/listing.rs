//! A readable listing of an [`Image`]: what each source line became, and what that costs.

use std::collections::{BTreeMap, HashSet};
use std::fmt::Write;

use tungsten_ir::kernel::{BinaryOp, Scalar, Until};
use tungsten_ir::{Id, Span};

use super::Remark;
use crate::arithmetic;
use crate::bytecode::{Element, Instr, Op, Operand, Pc, Piece, Slot, Trap, Vector, VectorOp};
use crate::image::{Image, Shape};

/// Lists `image`: each run of instructions under its source line, with their cycles.
pub fn listing(image: &Image) -> String {
    let names = Names::new(image);
    let mut text = String::from("   pc cycles\n");
    // The remarks still to print, by file and line, so that each instruction looks only at those up to its
    // line.
    let place = |span: &Span| (span.source.name.clone(), span.line());
    let mut remarks: BTreeMap<_, &Remark> =
        image.remarks.iter().zip(0..).map(|(remark, order)| ((place(&remark.span), order), remark)).collect();
    let arms = image.forks.values().flat_map(|fork| &fork.arms).chain(&image.teardown);
    let entries: BTreeMap<Pc, u8> = arms.map(|&(thread, entry)| (entry, thread.0)).collect();
    let mut shown: Option<&Span> = None;
    for (pc, instr) in image.code.iter().filter(|(pc, _)| !names.taken_edges.contains(pc)) {
        if let Some(thread) = entries.get(&pc) {
            let _ = writeln!(text, "thread {thread}:");
            shown = None;
        }
        let span = &image.sites[pc].span;
        let is_on_line = |other: &Span| other.source == span.source && line(other) == line(span);
        if *span != image.kernel.span && !shown.is_some_and(is_on_line) {
            let written = span.source.text[line(span)].trim();
            let _ = writeln!(text, "{}:{}: {written}", span.source.name, span.line());
            shown = Some(span);
        }
        let applies = |_: &_, it: &mut &Remark| it.span.contains(span) || is_on_line(&it.span);
        let so_far = ((span.source.name.clone(), 0), 0)..=(place(span), usize::MAX);
        for (_, remark) in remarks.extract_if(so_far, applies) {
            let _ = writeln!(text, "{:13}; {remark}", "");
        }
        let _ = writeln!(text, "{:5} {:6} {}", pc.index(), instr.cost, names.op(instr.op));
    }
    for remark in remarks.values() {
        let _ = writeln!(text, "{}:{}: {remark}", remark.span.source.name, remark.span.line());
    }
    text
}

/// The jumps that only charge a branch for being taken: nothing but branches leads to them.
fn taken_edges(image: &Image) -> HashSet<Pc> {
    let is_edge = |&pc: &Pc| {
        let before = pc.index().checked_sub(1).map(|before| image.code[Pc::new(before)].op);
        matches!(
            (before, image.code[pc].op),
            (Some(Op::Jump { .. } | Op::Exit | Op::Trap(_)), Op::Jump { .. })
        )
    };
    let branches = image.code.values().filter_map(|instr| match instr.op {
        Op::Branch { target, .. } => Some(target),
        _ => None,
    });
    branches.filter(is_edge).collect()
}

/// The bytes of the line on which `span` starts.
fn line(span: &Span) -> std::ops::Range<usize> {
    let text = &span.source.text;
    let at = text.floor_char_boundary(span.start as usize);
    text[..at].rfind('\n').map_or(0, |newline| newline + 1)
        ..text[at..].find('\n').map_or(text.len(), |rest| at + rest)
}

/// Names for slots: a global's own, `@address` for a local, `%n` for a temporary, and a constant's value.
struct Names<'a> {
    image: &'a Image,
    /// Whether anything writes each slot.
    written: Vec<bool>,
    /// Jumps that are shown as part of the branches that lead to them.
    taken_edges: HashSet<Pc>,
}

impl Names<'_> {
    fn new(image: &Image) -> Names<'_> {
        let mut written = vec![false; image.memory.len()];
        written[..image.addressable.into()].fill(true);
        for (to, words) in image.code.values().filter_map(|instr| image.destination(instr.op)) {
            written.iter_mut().skip(to.0.into()).take(words as usize).for_each(|slot| *slot = true);
        }
        Names { image, written, taken_edges: taken_edges(image) }
    }

    fn constant(&self, slot: Slot, words: u32) -> Option<u64> {
        let range = usize::from(slot.0)..usize::from(slot.0) + words as usize;
        let contents =
            self.image.memory.get(range.clone()).filter(|_| !self.written[range].contains(&true))?;
        Some(contents.iter().rev().fold(0, |bits, &word| bits << 16 | u64::from(word)))
    }

    fn address(&self, address: u16) -> String {
        let holder = self.image.symbols.iter().find_map(|symbol| {
            let offset = u32::from(address.checked_sub(symbol.address.0)?);
            (offset < symbol.shape.words()).then(|| part(symbol.name.text.clone(), &symbol.shape, offset))
        });
        holder.unwrap_or_else(|| format!("@{}", address as i16))
    }

    fn place(&self, slot: Slot) -> String {
        let temporary = slot.0.checked_sub(self.image.addressable);
        temporary.map_or_else(|| self.address(slot.0), |number| format!("%{number}"))
    }

    fn value(&self, slot: Slot, ty: Scalar) -> String {
        self.constant(slot, ty.words()).map_or_else(|| self.place(slot), |bits| arithmetic::show(ty, bits))
    }

    fn bits(&self, slot: Slot, words: u8) -> String {
        self.constant(slot, words.into()).map_or_else(|| self.place(slot), |bits| format!("{bits:#x}"))
    }

    fn pointer(&self, slot: Slot) -> String {
        self.constant(slot, 1)
            .map_or_else(|| self.place(slot), |address| format!("&{}", self.address(address as u16)))
    }

    fn element(&self, Element { base, index, stride, len }: Element) -> String {
        let check = if len == u16::MAX { String::new() } else { format!(" below {len}") };
        match (self.constant(index, 1), len) {
            (Some(1), u16::MAX) if stride == 0 => self.pointer(base),
            _ => format!("{} + {stride} * ({}{check})", self.pointer(base), self.value(index, Scalar::Xp)),
        }
    }

    fn op(&self, op: Op) -> String {
        let at = |pc: Pc| pc.index();
        match op {
            Op::Nop => "pause".into(),
            Op::Move { words, to, from } => {
                format!("{} = {} : {} bits", self.place(to), self.bits(from, words), 16 * words)
            }
            Op::Clear { to, words } => format!("clear {words} words at {}", self.place(to)),
            Op::Unary { op, ty, to, a } => {
                format!("{} = {}{} : {ty}", self.place(to), op.symbol(), self.value(a, ty))
            }
            Op::Binary { op, ty, to, a, b } => {
                format!("{} = {} : {ty}", self.place(to), infix(op, &self.value(a, ty), &self.value(b, ty)))
            }
            Op::MultiplyAdd { ty, to, a, b, c } => {
                let operands = [a, b, c].map(|slot| self.value(slot, ty)).join(", ");
                format!("{} = fma({operands}) : {ty}", self.place(to))
            }
            Op::Convert { ty, from, to, a } => {
                format!("{} = ({ty}) {} : {from}", self.place(to), self.value(a, from))
            }
            Op::Locate { element: Element { index, stride: 0, len, .. }, .. } if len != u16::MAX => {
                format!("check {} below {len}", self.value(index, Scalar::Xp))
            }
            Op::Locate { to, element } => format!("{} = {}", self.place(to), self.element(element)),
            Op::Load { words, to, element } => {
                format!("{} = [{}] : {} bits", self.place(to), self.element(element), 16 * words)
            }
            Op::Store { words, from, element } => {
                format!("[{}] = {} : {} bits", self.element(element), self.bits(from, words), 16 * words)
            }
            Op::Jump { target } => format!("go to {}", at(target)),
            Op::Branch { op, ty, when, a, b, target } => {
                let test = infix(op, &self.value(a, ty), &self.value(b, ty));
                let (target, extra) = match self.image.code[target] {
                    Instr { op: Op::Jump { target: end }, cost } if self.taken_edges.contains(&target) => {
                        (end, format!(", in {cost} more cycles"))
                    }
                    _ => (target, String::new()),
                };
                format!("go to {} {} {test} : {ty}{extra}", at(target), if when { "if" } else { "unless" })
            }
            Op::Loop { index, end, target } => {
                let (index, end) = (self.place(index), self.value(end, Scalar::Xp));
                format!("go to {} while ++{index} < {end}", at(target))
            }
            Op::Receive { queue, ty, to, .. } => format!("{} = in{} : {ty}", self.place(to), queue.0),
            Op::Send { queue, ty, from } => format!("out{} = {} : {ty}", queue.0, self.value(from, ty)),
            Op::SendControl { queue, from } => {
                format!("out{} = control({})", queue.0, self.value(from, Scalar::Wv))
            }
            Op::Flip { queue } => format!("flip out{}", queue.0),
            Op::IfControl { queue, target } => {
                format!("go to {} if in{} holds a control wavelet", at(target), queue.0)
            }
            Op::IfEmpty { fifo, target } => {
                format!("go to {} if {} is empty", at(target), self.image.fifos[fifo].name)
            }
            Op::Vector(id) => self.vector(&self.image.vectors[id]),
            Op::Fork(id) => {
                let arms = self.image.forks[id].arms.iter();
                let arms = arms.map(|(thread, pc)| format!("thread {} at {}", thread.0, at(*pc)));
                format!("start {}", arms.collect::<Vec<_>>().join(", "))
            }
            Op::Join(threads) => {
                let numbers = (0..u32::BITS).filter(|number| threads.0 >> number & 1 == 1);
                format!("join {}", Vec::from_iter(numbers.map(|number| number.to_string())).join(", "))
            }
            Op::Exit => "end".into(),
            Op::Wait { flag } => format!("wait for {}", self.place(flag)),
            Op::Acquire => "keep handlers out".into(),
            Op::Release => "let handlers in".into(),
            Op::AwaitMessage { queue } => format!("wait for a message on in{}", queue.0),
            Op::AwaitTeardown => "wait for a teardown".into(),
            Op::Print(id) => format!("print {}", self.pieces(&self.image.messages[id].pieces)),
            Op::Trap(Trap::Assertion(id)) => {
                format!("fault: assertion {}", self.pieces(&self.image.messages[id].pieces))
            }
            Op::Trap(Trap::HalfWavelet) => "fault: half a wavelet on a message-passing color".into(),
            Op::Trap(Trap::NoHandler(_)) => "fault: no handler".into(),
        }
    }

    fn pieces(&self, pieces: &[Piece]) -> String {
        let show = |piece: &Piece| match piece {
            Piece::Text(text) => format!("{text:?}"),
            Piece::Value(ty, slot) => self.value(*slot, *ty),
        };
        pieces.iter().map(show).collect::<Vec<_>>().join(" ")
    }

    fn operand(&self, operand: &Operand, ty: Scalar, side: &str) -> String {
        match operand {
            Operand::Scalar(slot) => self.value(*slot, ty),
            Operand::Memory { base, strides } if strides.is_empty() => format!("[{}]", self.pointer(*base)),
            Operand::Memory { base, strides } => {
                format!("[{} by {}]", self.pointer(*base), self.numbers(strides, ", "))
            }
            Operand::Queue(queue) => format!("{side}{}", queue.0),
            Operand::Fifo(fifo) => format!("{}[]", self.image.fifos[*fifo].name),
            Operand::Walk(walk) => format!("walk{}[]", walk.index()),
            Operand::Stream(slot) => format!("stream({})[]", self.place(*slot)),
        }
    }

    fn numbers(&self, slots: &[Slot], separator: &str) -> String {
        slots.iter().map(|slot| self.value(*slot, Scalar::Xp)).collect::<Vec<_>>().join(separator)
    }

    fn vector(&self, vector: &Vector) -> String {
        let Vector { op, ty, rate, .. } = *vector;
        let from = if let VectorOp::Convert(from) = op { from } else { ty };
        let sources: Vec<String> =
            vector.sources.iter().map(|source| self.operand(source, from, "in")).collect();
        let value = match (op, sources.as_slice()) {
            (VectorOp::Convert(_), [a]) => format!("({ty}) {a}"),
            (VectorOp::Unary(op), [a]) => format!("{}{a}", op.symbol()),
            (VectorOp::Binary(op), [a, b]) => infix(op, a, b),
            (VectorOp::MultiplyThenAdd, [a, b, c]) => format!("{a} * {b} + {c}"),
            (VectorOp::MultiplyAdd, _) => format!("fma({})", sources.join(", ")),
            _ => sources.join(", "),
        };
        let count = match (vector.endless, vector.lengths.as_slice()) {
            (true, _) => "endless".into(),
            (false, []) => "1".into(),
            (false, lengths) => self.numbers(lengths, " x "),
        };
        let until = match vector.until {
            Some(Until::Control) => " until control",
            Some(Until::Empty) => " until empty",
            None => "",
        };
        let pace = if rate.cycles == 1 { "a cycle".into() } else { format!("in {} cycles", rate.cycles) };
        let to = self.operand(&vector.to, ty, "out");
        format!("vector({count}{until}; {} {pace}) {to} = {value} : {from}", rate.elements)
    }
}

/// The name of the scalar that holds the word at `offset` of `shape`.
fn part(name: String, shape: &Shape, offset: u32) -> String {
    match shape {
        Shape::Array { element, .. } => {
            part(format!("{name}[{}]", offset / element.words()), element, offset % element.words())
        }
        Shape::Record { members, .. }
            if let Some(member) = members
                .iter()
                .find(|member| (member.offset..member.offset + member.shape.words()).contains(&offset)) =>
        {
            let name = member.name.as_ref().map_or(name.clone(), |field| format!("{name}.{field}"));
            part(name, &member.shape, offset - member.offset)
        }
        _ if offset > 0 => format!("{name}+{offset}"),
        _ => name,
    }
}

fn infix(op: BinaryOp, a: &str, b: &str) -> String {
    match op {
        BinaryOp::Min | BinaryOp::Max => format!("{}({a}, {b})", op.symbol()),
        _ => format!("{a} {} {b}", op.symbol()),
    }
}
