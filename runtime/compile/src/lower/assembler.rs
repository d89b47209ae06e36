//! Collects instructions, resolves jumps, and folds costs into as few instructions as it can.

use tungsten_ir::{Id, Table, id};

use crate::bytecode::{Instr, Message, MessageId, Op, Pc, Vector, VectorId};
use crate::image::Site;

id! {
    /// A place in the code, which may not be known yet.
    pub Label;
}

/// A run of instructions that nothing falls into or out of.
#[derive(Default)]
struct Section {
    code: Vec<(Instr, Site)>,
    /// The last position that a jump leads to. Nothing before it may be merged with anything after.
    fence: usize,
    unreachable: bool,
    /// Cycles that have been charged but are not yet the cost of an instruction, and the code that took them.
    pending: Option<(u32, Site)>,
}

#[derive(Default)]
struct Target {
    /// Its section, and its position there.
    at: (usize, usize),
    /// The jumps that lead here.
    uses: u32,
    /// Whether control ever came here by a jump, even one that was then dropped.
    targeted: bool,
}

/// Code under construction. Until [`Assembler::finish`], a jump's [`Pc`] is the number of a [`Label`].
pub struct Assembler {
    sections: Vec<Section>,
    current: usize,
    labels: Table<Label, Target>,
    len: usize,
    pub vectors: Table<VectorId, Vector>,
    pub messages: Table<MessageId, Message>,
}

/// The finished code.
pub struct Assembled {
    pub code: Table<Pc, Instr>,
    pub sites: Table<Pc, Site>,
    pub labels: Table<Label, Pc>,
}

impl Assembler {
    pub fn new() -> Assembler {
        let (labels, vectors, messages) = Default::default();
        Assembler { sections: vec![Section::default()], current: 0, labels, len: 0, vectors, messages }
    }

    /// The number of instructions so far.
    pub fn len(&self) -> usize {
        self.len
    }

    pub fn is_reachable(&self) -> bool {
        !self.sections[self.current].unreachable
    }

    pub fn label(&mut self) -> Label {
        self.labels.push(Target::default())
    }

    /// The operand of an instruction that goes to `label`.
    pub fn target(&mut self, label: Label) -> Pc {
        if self.is_reachable() {
            self.labels[label].uses += 1;
            self.labels[label].targeted = true;
        }
        Pc::new(label.index())
    }

    /// Whether any reachable instruction has asked to go to `label`.
    pub fn is_targeted(&self, label: Label) -> bool {
        self.labels[label].targeted
    }

    /// Makes the instruction at `label`, in this section, take at least `cycles`.
    pub fn delay(&mut self, label: Label, cycles: u32) {
        let code = &mut self.sections[self.current].code;
        if let Some((instr, _)) = code.get_mut(self.labels[label].at.1) {
            instr.cost = instr.cost.max(cycles as u8);
        }
    }

    /// Puts here a label to which all jumps have been emitted.
    pub fn bind(&mut self, label: Label) {
        self.flush();
        let section = &mut self.sections[self.current];
        let to_here = Instr { op: Op::Jump { target: Pc::new(label.index()) }, cost: 0 };
        if section.code.len() > section.fence && section.code.pop_if(|(last, _)| *last == to_here).is_some() {
            self.labels[label].uses -= 1;
            section.unreachable = false;
        }
        if self.labels[label].uses > 0 {
            self.bind_entry(label);
        }
    }

    /// Puts here a label that later instructions may go to.
    pub fn bind_entry(&mut self, label: Label) {
        self.flush();
        let section = &mut self.sections[self.current];
        section.fence = section.code.len();
        section.unreachable = false;
        self.labels[label].at = (self.current, section.fence);
    }

    /// Continues in a new section that starts at `entry`, and returns the section left.
    pub fn open(&mut self, entry: Label) -> usize {
        self.sections.push(Section::default());
        let left = std::mem::replace(&mut self.current, self.sections.len() - 1);
        self.bind_entry(entry);
        left
    }

    pub fn resume(&mut self, section: usize) {
        self.flush();
        self.current = section;
    }

    /// Adds an instruction that takes `cost` cycles after its effect, unless nothing can reach it.
    pub fn emit(&mut self, op: Op, cost: u8, site: &Site) {
        if !self.is_reachable() {
            return;
        }
        // No other thread or PE can tell whether a delay comes before a local instruction or after it.
        let pending = &mut self.sections[self.current].pending;
        let fits =
            |(cycles, _): &mut (u32, Site)| is_local(op) && *cycles + u32::from(cost) <= u8::MAX.into();
        let cost = cost + pending.take_if(fits).map_or(0, |(cycles, _)| cycles as u8);
        self.flush();
        let section = &mut self.sections[self.current];
        section.code.push((Instr { op, cost }, site.clone()));
        section.unreachable = matches!(op, Op::Jump { .. } | Op::Exit | Op::Trap(_));
        self.len += 1;
    }

    /// Lets `cycles` pass here.
    pub fn charge(&mut self, cycles: u32, site: &Site) {
        if cycles > 0 && self.is_reachable() {
            self.sections[self.current].pending.get_or_insert_with(|| (0, site.clone())).0 += cycles;
        }
    }

    /// Gives pending cycles to the last instruction if it is of the same statement, so that profiles show
    /// them on the right line, and otherwise to instructions of their own.
    pub fn flush(&mut self) {
        let section = &mut self.sections[self.current];
        let Some((mut cycles, site)) = section.pending.take() else { return };
        if let Some((last, Site { span, .. })) = section.code[section.fence..].last_mut()
            && site.span.contains(span)
            && jump_target(&mut last.op).is_none()
        {
            let added = cycles.min((u8::MAX - last.cost).into());
            last.cost += added as u8;
            cycles -= added;
        }
        while cycles > 0 {
            let cost = cycles.min(u8::MAX.into());
            section.code.push((Instr { op: Op::Nop, cost: cost as u8 }, site.clone()));
            self.len += 1;
            cycles -= cost;
        }
    }

    pub fn finish(&mut self) -> Assembled {
        let mut starts = vec![0];
        for section in &self.sections {
            starts.push(starts[starts.len() - 1] + section.code.len());
        }
        let labels: Table<Label, Pc> =
            self.labels.values().map(|target| Pc::new(starts[target.at.0] + target.at.1)).collect();
        let (mut code, sites): (Vec<Instr>, Vec<Site>) =
            self.sections.drain(..).flat_map(|section| section.code).unzip();
        for target in code.iter_mut().filter_map(|instr| jump_target(&mut instr.op)) {
            *target = labels[Label::new(target.index())];
        }
        Assembled { code: code.into(), sites: sites.into(), labels }
    }
}

/// Whether an instruction only computes, loads, stores or jumps.
fn is_local(op: Op) -> bool {
    use Op::{Binary, Branch, Clear, Convert, Jump, Load, Locate, Loop, Move, MultiplyAdd, Store, Unary};
    matches!(
        op,
        Move { .. } | Clear { .. } | Unary { .. } | Binary { .. } | MultiplyAdd { .. } | Convert { .. }
    ) || matches!(op, Locate { .. } | Load { .. } | Store { .. } | Jump { .. } | Branch { .. } | Loop { .. })
}

fn jump_target(op: &mut Op) -> Option<&mut Pc> {
    match op {
        Op::Jump { target }
        | Op::Branch { target, .. }
        | Op::Loop { target, .. }
        | Op::IfControl { target, .. }
        | Op::IfEmpty { target, .. } => Some(target),
        _ => None,
    }
}
