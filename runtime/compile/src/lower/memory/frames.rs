//! Slots for locals, temporaries and constants.
//!
//! Each thread has a frame of two stacks: locals, which the program can address, and temporaries. So
//! scopes overlay each other, and threads that run together never do.

use std::collections::HashMap;

use tungsten_ir::kernel::{Kernel, Name};
use tungsten_ir::{Code, Diagnostic};

use crate::bytecode::{Slot, ThreadId};
use crate::lower::Lowered;
use crate::lower::memory::globals::{AddressSpace, split};

const THREADS: usize = ThreadId::LIMIT as usize;

/// Where frames and statics start. Until they have been measured, that is anywhere.
#[derive(Clone, Default)]
pub struct FramePlan {
    locals: [u32; THREADS],
    temporaries: [u32; THREADS],
    addressable: u32,
    statics: u32,
}

/// The simulator reads a wide value faster at an even word.
fn alignment(words: u32) -> u32 {
    words.clamp(1, 2)
}

#[derive(Clone, Copy, Default)]
struct Stack {
    top: u32,
    /// What lies below this outlives its scope, since a thread that is never joined may use it.
    pinned: u32,
    peak: u32,
}

impl Stack {
    fn push(&mut self, words: u32, align: u32) -> u32 {
        let start = self.top.next_multiple_of(align);
        self.top = start + words;
        self.peak = self.peak.max(self.top);
        start
    }
}

#[derive(Clone, Default)]
struct Frame {
    locals: Stack,
    temporaries: Stack,
    /// The locals on the stack, each with its end and its size.
    live: Vec<(Name, u32, u32)>,
    /// The locals at the peak.
    deepest: Vec<(Name, u32, u32)>,
}

/// The height of a frame, to go back to.
#[derive(Clone, Copy)]
pub struct Mark {
    thread: ThreadId,
    locals: u32,
    temporaries: u32,
}

#[derive(Default)]
pub struct Frames {
    plan: FramePlan,
    frames: [Frame; THREADS],
    /// Constants, and state that lasts for the whole run.
    statics: Vec<u16>,
    constants: HashMap<(u64, u32), Slot>,
    /// The addresses of every local so far.
    pub extents: Vec<std::ops::Range<u32>>,
}

impl Frames {
    pub fn new(plan: FramePlan) -> Frames {
        Frames { plan, ..Frames::default() }
    }

    pub fn mark(&self, thread: ThreadId) -> Mark {
        let frame = &self.frames[usize::from(thread.0)];
        Mark { thread, locals: frame.locals.top, temporaries: frame.temporaries.top }
    }

    /// Frees what was allocated since `mark`.
    pub fn release(&mut self, mark: Mark) {
        let frame = &mut self.frames[usize::from(mark.thread.0)];
        frame.temporaries.top = mark.temporaries.max(frame.temporaries.pinned);
        if frame.locals.top == frame.locals.peak
            && frame.live.last().is_some_and(|local| local.1 > mark.locals)
        {
            frame.deepest.clone_from(&frame.live);
        }
        frame.locals.top = mark.locals.max(frame.locals.pinned);
        while frame.live.pop_if(|local| local.1 > frame.locals.top).is_some() {}
    }

    /// Keeps all that is allocated now for the rest of the run.
    pub fn pin(&mut self) {
        for frame in &mut self.frames {
            frame.locals.pinned = frame.locals.top;
            frame.temporaries.pinned = frame.temporaries.top;
        }
    }

    /// The address of a new local, and the words of locals that its thread then holds.
    pub fn local(&mut self, thread: ThreadId, name: &Name, words: u32, align: u32) -> (u16, u32) {
        let frame = &mut self.frames[usize::from(thread.0)];
        let start = frame.locals.push(words.min(i32::MAX as u32), align);
        frame.live.push((name.clone(), frame.locals.top, words));
        let address = self.plan.locals[usize::from(thread.0)] + start;
        self.extents.push(address..address.saturating_add(words));
        (address as u16, frame.locals.top)
    }

    pub fn temporary(&mut self, thread: ThreadId, words: u32) -> Slot {
        let start = self.frames[usize::from(thread.0)].temporaries.push(words, alignment(words));
        Slot((self.plan.temporaries[usize::from(thread.0)] + start) as u16)
    }

    /// A slot that lasts for the whole run, and holds `contents` at load.
    pub fn fixed(&mut self, contents: impl IntoIterator<Item = u16>) -> Slot {
        let slot = Slot((self.plan.statics as usize + self.statics.len()) as u16);
        self.statics.extend(contents);
        slot
    }

    /// A slot that always holds `bits`.
    pub fn constant(&mut self, bits: u64, words: u32) -> Slot {
        if let Some(&slot) = self.constants.get(&(bits, words)) {
            return slot;
        }
        self.statics.resize(self.statics.len().next_multiple_of(alignment(words) as usize), 0);
        let slot = self.fixed(split(bits, words));
        self.constants.insert((bits, words), slot);
        for (offset, word) in (0..).zip(split(bits, words)) {
            self.constants.entry((word.into(), 1)).or_insert(slot.after(offset));
        }
        slot
    }

    /// Every slot's contents at load, but for the globals', and how many are addressable.
    pub fn memory(&self, kernel: &Kernel) -> Lowered<(Vec<u16>, u16)> {
        let mut memory = vec![0; self.plan.statics as usize];
        memory.extend(&self.statics);
        if memory.len() > usize::from(u16::MAX) {
            let message = format!("`{}` has too many constants and temporaries", kernel.name);
            let label =
                format!("with its variables they take {} words; the limit is {}", memory.len(), u16::MAX);
            return Err(Diagnostic::error(Code::Limit, message).label(&kernel.name.span, label).into());
        }
        Ok((memory, self.plan.addressable as u16))
    }

    /// Lays out frames as large as these have been, in what the globals left of `space`.
    pub fn plan(&self, kernel: &Kernel, mut space: AddressSpace) -> Lowered<(FramePlan, AddressSpace)> {
        for frame in &self.frames {
            let locals = if frame.locals.top == frame.locals.peak { &frame.live } else { &frame.deepest };
            space.holders.extend(locals.iter().map(|(name, _, words)| (name.clone(), *words)));
        }
        let mut plan = FramePlan::default();
        for (start, frame) in plan.locals.iter_mut().zip(&self.frames) {
            *start = space.allocate(frame.locals.peak, 2, 0).ok_or_else(|| space.overflow(kernel))?;
        }
        plan.addressable = space.end;
        plan.statics = space.end.next_multiple_of(2);
        for (start, frame) in plan.temporaries.iter_mut().zip(&self.frames) {
            *start = plan.statics;
            plan.statics += frame.temporaries.peak.next_multiple_of(2);
        }
        Ok((plan, space))
    }
}

impl Slot {
    /// The slot `words` further on.
    pub(crate) fn after(self, words: u32) -> Slot {
        Slot(self.0.wrapping_add(words as u16))
    }
}
