//! Where each operand stands, and how far it can go on in a straight line.

use tungsten_compile::bytecode::{Descriptor, FifoId, Queue, Slot, Vector, Walk, WalkId};
use tungsten_ir::Id;

use super::{Access, OPERANDS, Plan, length};
use crate::engine::core::Cpu;
use crate::engine::time::Tick;
use crate::state::Stray;

/// How far a vector instruction has come through its loops.
pub struct Position {
    pub done: u32,
    /// Innermost first.
    indices: [u32; Vector::MAX_LOOPS],
    /// The elements left in the innermost loop.
    pub row: u32,
    /// How many whole rows of that length start here, in the next loop; at least 1.
    pub rows: u32,
}

impl Position {
    #[inline(always)]
    pub fn new(plan: &Plan, bytes: &[u8], done: u32, total: u32) -> Position {
        let mut indices = [done, 0, 0, 0];
        if plan.depth <= 1 {
            return Position { done, indices, row: (total - done).min(u16::MAX.into()), rows: 1 };
        }
        if done > 0 {
            for depth in 1..plan.depth {
                let inner = length(bytes, plan.lengths[depth - 1]);
                (indices[depth], indices[depth - 1]) =
                    (indices[depth - 1] / inner, indices[depth - 1] % inner);
            }
        }
        let left = |depth: usize| length(bytes, plan.lengths[depth]) - indices[depth];
        Position { done, indices, row: left(0), rows: if indices[0] == 0 { left(1) } else { 1 } }
    }
}

/// Rows of elements in which every operand is plain slots or a queue.
pub struct Strip {
    pub lanes: [Lane; OPERANDS],
    pub len: u32,
    pub rows: u32,
    /// One bit for each operand that is a queue, and their numbers.
    pub queues: u8,
    pub numbers: [Queue; OPERANDS],
    /// No element may start at or after this.
    pub stop: Tick,
}

impl Strip {
    #[inline(always)]
    pub fn new(plan: &Plan, stop: Tick) -> Strip {
        Strip {
            lanes: [Lane::NONE; OPERANDS],
            len: 0,
            rows: 0,
            queues: plan.queues,
            numbers: plan.numbers,
            stop,
        }
    }
}

/// Evenly spaced elements, in words.
#[derive(Clone, Copy, Debug)]
pub struct Lane {
    pub at: i32,
    pub stride: i32,
    /// From one row's first element to the next's.
    pub pitch: i32,
}

impl Lane {
    const NONE: Lane = Lane { at: 0, stride: 0, pitch: 0 };
    /// The word at which element `index` of the first row starts.
    #[inline(always)]
    pub fn element(self, index: u32) -> usize {
        (self.at + self.stride * index as i32) as u32 as usize
    }

    /// The lowest and the highest word at which an element starts.
    #[inline(always)]
    pub fn extent(self, len: u32, rows: u32) -> (i64, i64) {
        let along = i64::from(self.stride) * (i64::from(len) - 1);
        let across = i64::from(self.pitch) * (i64::from(rows) - 1);
        let at = i64::from(self.at);
        (at + along.min(0) + across.min(0), at + along.max(0) + across.max(0))
    }
}

/// What an operand is, streams resolved.
#[derive(Clone, Copy, Debug)]
pub enum Behind {
    Memory,
    Queue(Queue),
    Fifo(FifoId),
    Walk(WalkId),
}

/// An operand's next elements.
#[derive(Clone, Copy, Debug)]
pub struct Window {
    pub behind: Behind,
    pub lane: Lane,
    /// How many of them are plain slots along the lane. With none, the next is a register, out of
    /// bounds, or not there yet.
    pub len: u32,
}

impl Window {
    pub const NONE: Window = Window { behind: Behind::Memory, lane: Lane::NONE, len: u32::MAX };
}

impl Cpu<'_> {
    #[inline(always)]
    fn signed(&self, slot: Slot) -> i32 {
        (self.memory.word(slot) as i16).into()
    }

    /// Whether all of `len` by `rows` elements of `words` each are addressable memory.
    #[inline(always)]
    fn is_plain(&self, lane: Lane, len: u32, rows: u32, words: u32) -> bool {
        let (low, high) = lane.extent(len, rows);
        low >= 0 && high + i64::from(words) <= self.memory.addressable.into()
    }

    /// Fills in the longest strip that starts here, and says whether it has any elements.
    #[inline(always)]
    pub(super) fn survey(&self, plan: &Plan, position: &Position, strip: &mut Strip) -> bool {
        (strip.len, strip.rows) = (position.row, position.rows);
        for index in 0..plan.arity.min(OPERANDS) {
            match plan.operands[index] {
                Access::Queue(_) => {}
                Access::Destination => strip.lanes[index] = strip.lanes[0],
                Access::Scalar(slot) => strip.lanes[index].at = slot.0.into(),
                Access::Memory { base, ref strides } => {
                    let (lane, words) = (self.lane(plan, base, strides, position), plan.words[index].into());
                    strip.lanes[index] = lane;
                    if !self.is_plain(lane, position.row, 1, words) {
                        return false;
                    }
                    if strip.rows > 1 && !self.is_plain(lane, position.row, strip.rows, words) {
                        strip.rows = 1;
                    }
                }
                Access::Fifo(_) | Access::Walk(_) | Access::Stream(_) => {
                    let Some(window) = self.window(plan, index, position) else { return false };
                    (strip.lanes[index], strip.len, strip.rows) = (window.lane, strip.len.min(window.len), 1);
                    match window.behind {
                        Behind::Queue(queue) => strip.numbers[index] = queue,
                        _ => strip.queues &= !(1 << index),
                    }
                }
            }
        }
        strip.len > 0
    }

    #[inline(always)]
    fn lane(
        &self,
        plan: &Plan,
        base: Slot,
        strides: &[Slot; Vector::MAX_LOOPS],
        position: &Position,
    ) -> Lane {
        let stride = |depth: usize| if depth < plan.depth { self.signed(strides[depth]) } else { 0 };
        let step = |stride: i32, depth: usize| stride.wrapping_mul(position.indices[depth] as i32);
        let mut lane = Lane { at: self.memory.word(base).into(), stride: stride(0), pitch: 0 };
        lane.at = lane.at.wrapping_add(step(lane.stride, 0));
        if plan.depth > 1 {
            lane.pitch = stride(1);
            lane.at = (1..plan.depth).fold(lane.at, |at, depth| at.wrapping_add(step(stride(depth), depth)));
        }
        Lane { at: lane.at & 0xffff, ..lane }
    }

    /// What the operand at `index` is, unless it is a stream that is not bound.
    #[inline(always)]
    fn behind(&self, plan: &Plan, index: usize) -> Option<Behind> {
        match plan.operands[index] {
            Access::Scalar(_) | Access::Memory { .. } | Access::Destination => Some(Behind::Memory),
            Access::Queue(queue) => Some(Behind::Queue(queue)),
            Access::Fifo(fifo) => Some(Behind::Fifo(fifo)),
            Access::Walk(walk) => Some(Behind::Walk(walk)),
            Access::Stream(slot) => match Descriptor::decode(self.memory.word(slot))? {
                Descriptor::Walk(walk) => {
                    (walk.index() < self.image.walks.len()).then_some(Behind::Walk(walk))
                }
                Descriptor::Queue(queue) => {
                    self.image.inputs.iter().any(|input| input.queue == queue).then_some(Behind::Queue(queue))
                }
            },
        }
    }

    /// The window of the operand at `index`, unless it is a stream that is not bound.
    #[inline(never)]
    pub(super) fn window(&self, plan: &Plan, index: usize, position: &Position) -> Option<Window> {
        let words = plan.formula.words(index);
        Some(match (self.behind(plan, index)?, plan.operands[index]) {
            (Behind::Fifo(fifo), _) => self.fifo_window(fifo, index == 0, words),
            (Behind::Walk(walk), _) => self.walk_window(walk, words),
            (_, Access::Destination) => self.window(plan, 0, position)?,
            (_, Access::Scalar(slot)) => {
                Window { lane: Lane { at: slot.0.into(), ..Lane::NONE }, ..Window::NONE }
            }
            (behind, Access::Memory { base, ref strides }) => {
                let lane = self.lane(plan, base, strides, position);
                Window { behind, lane, len: self.is_plain(lane, 1, 1, words).into() }
            }
            (behind, _) => Window { behind, ..Window::NONE },
        })
    }

    fn fifo_window(&self, id: FifoId, is_written: bool, words: u32) -> Window {
        let fifo = &self.image.fifos[id];
        let (oldest, held) = (u32::from(self.memory.word(fifo.state)), u32::from(self.fifo_len(id)));
        let capacity = u32::from(fifo.capacity);
        let (next, len) = match oldest + held {
            end if is_written => (if end >= capacity { end - capacity } else { end }, capacity - held),
            _ => (oldest, held),
        };
        let lane =
            Lane { at: (u32::from(fifo.memory.0) + next * words) as i32, stride: words as i32, pitch: 0 };
        Window { behind: Behind::Fifo(id), lane, len: len.min(capacity - next) }
    }

    fn walk_window(&self, id: WalkId, words: u32) -> Window {
        let walk = &self.image.walks[id];
        let mut lane = Lane { at: self.memory.word(walk.base).into(), stride: 0, pitch: 0 };
        let mut len = i32::from(u16::MAX);
        for (counter, &(length, stride)) in (walk.state.0..).zip(&walk.loops) {
            let index = self.signed(Slot(counter));
            lane.stride = self.signed(stride);
            lane.at = (lane.at + index * lane.stride) & 0xffff;
            len = self.signed(length) - index;
        }
        let len = if walk.loops.is_empty() && !walk.endless { 1 } else { len.max(1) as u32 };
        let is_plain =
            |len| self.walk_stray(walk, lane, len, words).is_none() && self.is_plain(lane, len, 1, words);
        let len = if is_plain(len) { len } else { is_plain(1).into() };
        Window { behind: Behind::Walk(id), lane, len }
    }

    /// What is wrong with taking the next `len` elements of a walk.
    #[inline(always)]
    pub(super) fn walk_stray(&self, walk: &Walk, lane: Lane, len: u32, words: u32) -> Option<Stray> {
        if self.memory.word(ended(walk)) != 0 {
            return Some(Stray::WalkEnd);
        }
        let ((low, high), first) = (lane.extent(len, 1), i64::from(self.memory.word(walk.array)));
        let is_inside = low >= first && high + i64::from(words) <= first + i64::from(walk.array_words);
        (!is_inside).then_some(Stray::Address(lane.at as u16))
    }

    /// Moves the operands that keep their own place past `count` elements of their windows.
    #[inline(never)]
    pub(super) fn advance(&mut self, plan: &Plan, count: u32) {
        for index in 0..plan.arity {
            if let Some(behind) = self.behind(plan, index) {
                self.advance_one(behind, index == 0, count);
            }
        }
    }

    #[inline(always)]
    fn advance_one(&mut self, behind: Behind, is_written: bool, count: u32) {
        match behind {
            Behind::Memory | Behind::Queue(_) => {}
            Behind::Fifo(id) => {
                let (fifo, held, count) = (&self.image.fifos[id], self.fifo_len(id), count as u16);
                self.memory
                    .set_word(Slot(fifo.state.0 + 1), if is_written { held + count } else { held - count });
                if !is_written {
                    let oldest = self.memory.word(fifo.state) + count;
                    self.memory.set_word(fifo.state, if oldest == fifo.capacity { 0 } else { oldest });
                }
            }
            Behind::Walk(id) => {
                let walk = &self.image.walks[id];
                let mut step = count as i32;
                for (depth, &(length, _)) in walk.loops.iter().enumerate().rev() {
                    let counter = Slot(walk.state.0 + depth as u16);
                    let index = self.signed(counter) + step;
                    step = (index >= self.signed(length)).into();
                    self.memory.set_word(counter, if step == 0 { index as u16 } else { 0 });
                    if step == 0 {
                        break;
                    }
                }
                self.memory.set_word(ended(walk), (step != 0 && !walk.endless).into());
            }
        }
    }
}

/// The word that is set when a walk has ended.
#[inline(always)]
fn ended(walk: &Walk) -> Slot {
    Slot(walk.state.0 + walk.loops.len() as u16)
}
