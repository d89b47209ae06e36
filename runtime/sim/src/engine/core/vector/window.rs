//! Where each operand stands, and how far it can go on in a straight line.

use tungsten_compile::bytecode::{Descriptor, FifoId, Queue, Slot, Vector, WalkId};
use tungsten_ir::Id;

use super::{Access, OPERANDS, Plan, length};
use crate::engine::channel::ChannelId;
use crate::engine::core::{Constants, Cpu, QUEUES};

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
#[derive(Clone, Copy)]
pub struct Strip {
    pub operands: [Strided; OPERANDS],
    pub len: u32,
    pub rows: u32,
    /// One bit for each operand that is a queue, and their numbers.
    pub queues: u8,
    pub numbers: [Queue; OPERANDS],
}

impl Strip {
    #[inline(always)]
    pub fn new(plan: &Plan) -> Strip {
        Strip {
            operands: [Strided::NONE; OPERANDS],
            len: 0,
            rows: 0,
            queues: plan.queues,
            numbers: plan.numbers,
        }
    }

    /// Leaves out the first `count` elements of its one row.
    #[inline(always)]
    pub fn skip(&mut self, count: u32) {
        self.operands.iter_mut().for_each(|strided| strided.at += strided.stride * count as i32);
        self.len -= count;
    }
}

impl Plan {
    /// This plan with as much of its first strip as is known at load.
    pub(super) fn with_opening(mut self, constants: &Constants<'_>, addressable: u16) -> Plan {
        let along = |slots: &[Slot; Vector::MAX_LOOPS], depth: usize, default: i32| match depth < self.depth {
            true => constants.get(slots[depth]).map(|word| i32::from(word as i16)),
            false => Some(default),
        };
        let (mut strip, mut unplaced) = (Strip::new(&self), 0);
        let (Some(len @ 1..), Some(rows @ 1..)) = (along(&self.lengths, 0, 1), along(&self.lengths, 1, 1))
        else {
            return self;
        };
        (strip.len, strip.rows) = (len as u32, rows as u32);
        for index in 0..self.arity {
            let is_placed = match &self.operands[index] {
                Access::Queue(_) => {
                    strip.operands[index].stride = self.words[index].into();
                    true
                }
                Access::Scalar(slot) => {
                    strip.operands[index].at = slot.0.into();
                    true
                }
                Access::Destination => {
                    strip.operands[index] = strip.operands[0];
                    unplaced & 1 == 0
                }
                Access::Memory { base, strides } => {
                    let (Some(stride), Some(pitch)) = (along(strides, 0, 0), along(strides, 1, 0)) else {
                        return self;
                    };
                    let (at, words) = (constants.get(*base), self.words[index].into());
                    strip.operands[index] = Strided { at: at.unwrap_or(0).into(), stride, pitch };
                    at.is_some() && strip.operands[index].is_within(strip.len, strip.rows, words, addressable)
                }
                Access::Fifo(_) | Access::Walk(_) | Access::Stream(_) => false,
            };
            unplaced |= u8::from(!is_placed) << index;
        }
        self.unplaced = unplaced;
        self.opening = (self.depth <= 2 && !self.endless).then_some((strip, strip.len * strip.rows));
        self
    }
}

/// Evenly spaced elements, in words.
#[derive(Clone, Copy, Debug)]
pub struct Strided {
    pub at: i32,
    pub stride: i32,
    /// From one row's first element to the next's.
    pub pitch: i32,
}

impl Strided {
    const NONE: Strided = Strided { at: 0, stride: 0, pitch: 0 };
    /// The word at which element `index` of the first row starts.
    #[inline(always)]
    pub fn element(self, index: u32) -> usize {
        (self.at + self.stride * index as i32) as u32 as usize
    }

    /// Whether all of `len` by `rows` elements of `words` each are among the first `addressable` words.
    #[inline(always)]
    pub fn is_within(self, len: u32, rows: u32, words: u32, addressable: u16) -> bool {
        let (low, high) = self.extent(len, rows);
        low >= 0 && high + i64::from(words) <= addressable.into()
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
    pub strided: Strided,
    /// How many of them are plain slots in a row. With none, the next is a register, out of
    /// bounds, or not there yet.
    pub len: u32,
}

impl Window {
    pub const NONE: Window = Window { behind: Behind::Memory, strided: Strided::NONE, len: u32::MAX };
}

impl Cpu<'_> {
    /// Whether all of `len` by `rows` elements of `words` each are addressable memory.
    #[inline(always)]
    fn is_plain(&self, strided: Strided, len: u32, rows: u32, words: u32) -> bool {
        strided.is_within(len, rows, words, self.memory.addressable)
    }

    /// Places the operands of the opening strip that are not known at load, and says whether it has any elements.
    #[inline(always)]
    pub(super) fn place_opening(&self, plan: &Plan, strip: &mut Strip) -> bool {
        let mut unplaced = plan.unplaced;
        while unplaced != 0 {
            let index = unplaced.trailing_zeros() as usize % OPERANDS;
            unplaced &= unplaced - 1;
            match plan.operands[index] {
                Access::Destination => strip.operands[index] = strip.operands[0],
                Access::Memory { base, .. } => {
                    strip.operands[index].at = self.memory.word(base).into();
                    strip.len *= u32::from(self.is_plain(
                        strip.operands[index],
                        strip.len,
                        strip.rows,
                        plan.words[index].into(),
                    ));
                }
                _ => self.place_cursor(plan, index, strip),
            }
        }
        strip.len > 0
    }

    /// Places an operand that keeps its own place, and cuts the strip to what it can give.
    #[inline(always)]
    fn place_cursor(&self, plan: &Plan, index: usize, strip: &mut Strip) {
        let words = plan.words[index].into();
        let window = match self.behind(plan, index) {
            Some(Behind::Queue(queue)) => return strip.numbers[index] = queue,
            Some(Behind::Fifo(fifo)) => self.fifo_window(fifo, index == 0, words),
            Some(Behind::Walk(walk)) => self.walk_window(walk, words),
            Some(Behind::Memory) | None => return strip.len = 0,
        };
        (strip.operands[index], strip.len, strip.rows) = (window.strided, strip.len.min(window.len), 1);
        strip.queues &= !(1 << index);
    }

    /// Fills in the longest strip that starts here, and says whether it has any elements.
    #[inline(always)]
    pub(super) fn survey(&self, plan: &Plan, position: &Position, strip: &mut Strip) -> bool {
        (strip.len, strip.rows) = (position.row, position.rows);
        for index in 0..plan.arity.min(OPERANDS) {
            match plan.operands[index] {
                Access::Queue(_) => {}
                Access::Destination => strip.operands[index] = strip.operands[0],
                Access::Scalar(slot) => strip.operands[index].at = slot.0.into(),
                Access::Memory { base, ref strides } => {
                    let (strided, words) =
                        (self.strided(plan, base, strides, position), plan.words[index].into());
                    strip.operands[index] = strided;
                    if !self.is_plain(strided, position.row, 1, words) {
                        return false;
                    }
                    if strip.rows > 1 && !self.is_plain(strided, position.row, strip.rows, words) {
                        strip.rows = 1;
                    }
                }
                Access::Fifo(_) | Access::Walk(_) | Access::Stream(_) => {
                    self.place_cursor(plan, index, strip)
                }
            }
        }
        strip.len > 0
    }

    #[inline(always)]
    fn strided(
        &self,
        plan: &Plan,
        base: Slot,
        strides: &[Slot; Vector::MAX_LOOPS],
        position: &Position,
    ) -> Strided {
        let stride = |depth: usize| if depth < plan.depth { self.memory.signed(strides[depth]) } else { 0 };
        let step = |stride: i32, depth: usize| stride.wrapping_mul(position.indices[depth] as i32);
        let mut strided = Strided { at: self.memory.word(base).into(), stride: stride(0), pitch: 0 };
        strided.at = strided.at.wrapping_add(step(strided.stride, 0));
        if plan.depth > 1 {
            strided.pitch = stride(1);
            strided.at =
                (1..plan.depth).fold(strided.at, |at, depth| at.wrapping_add(step(stride(depth), depth)));
        }
        Strided { at: strided.at & 0xffff, ..strided }
    }

    /// What the operand at `index` is, unless it is a stream that is not bound.
    #[inline(always)]
    pub(super) fn behind(&self, plan: &Plan, index: usize) -> Option<Behind> {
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
                    let is_bound =
                        usize::from(queue.0) < QUEUES && self.core.input(queue) != ChannelId::unbound();
                    is_bound.then_some(Behind::Queue(queue))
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
                Window { strided: Strided { at: slot.0.into(), ..Strided::NONE }, ..Window::NONE }
            }
            (behind, Access::Memory { base, ref strides }) => {
                let strided = self.strided(plan, base, strides, position);
                Window { behind, strided, len: self.is_plain(strided, 1, 1, words).into() }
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
        let strided =
            Strided { at: (u32::from(fifo.memory.0) + next * words) as i32, stride: words as i32, pitch: 0 };
        Window { behind: Behind::Fifo(id), strided, len: len.min(capacity - next) }
    }

    #[inline(always)]
    fn walk_window(&self, id: WalkId, words: u32) -> Window {
        let walk = &self.code.walks[id];
        let (strided, len) = walk.place(&self.memory);
        let is_plain = |len| walk.is_plain(&self.memory, strided, len, words);
        let len = if is_plain(len) { len } else { is_plain(1).into() };
        Window { behind: Behind::Walk(id), strided, len }
    }

    /// Moves the operands that keep their own place past `count` elements of their windows.
    #[inline(never)]
    pub(super) fn advance(&mut self, plan: &Plan, count: u32) {
        let mut cursors = plan.cursors;
        while cursors != 0 {
            let index = cursors.trailing_zeros() as usize % OPERANDS;
            cursors &= cursors - 1;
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
            Behind::Walk(id) => self.code.walks[id].advance(&mut self.memory, count),
        }
    }
}
