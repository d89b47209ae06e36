//! Vector instructions in lanes: one element at a time, for a whole row.
//!
//! Lanes may be at different elements, since turns and windows cut them at different times. Each element is run for
//! the lanes that have reached it and have not stopped.

use fearless_simd::Simd;
use tungsten_compile::bytecode::{Queue, Vector, VectorOp};

use super::code::{Access, LaneStep, LaneVector, Word};
use super::cost::Cost;
use super::kernels;
use super::rings::{End, Ring};
use super::row::{Aligned, Mask, Row};
use super::visit::{Issuer, Visit};
use crate::wavelet::Kind;

const LOOPS: usize = Vector::MAX_LOOPS;
const OPERANDS: usize = 4;

/// The loops and the addresses of an instruction in some lanes, and one of its elements.
struct Cursor {
    lanes: Mask,
    total: u32,
    /// Innermost first.
    lengths: [u32; LOOPS],
    indices: [u32; LOOPS],
    addresses: [i32; OPERANDS],
    strides: [[i32; OPERANDS]; LOOPS],
}

impl Cursor {
    /// Moves from the first element to element `done`.
    #[inline(always)]
    fn seek(&mut self, mut done: u32) {
        for depth in 0..LOOPS {
            if done == 0 {
                break;
            }
            (self.indices[depth], done) = (done % self.lengths[depth], done / self.lengths[depth]);
            self.step(depth, self.indices[depth] as i32);
        }
    }

    #[inline(always)]
    fn step(&mut self, depth: usize, count: i32) {
        for (address, stride) in self.addresses.iter_mut().zip(self.strides[depth]) {
            *address += stride * count;
        }
    }

    #[inline(always)]
    fn next(&mut self) {
        for depth in 0..LOOPS {
            self.indices[depth] += 1;
            if self.indices[depth] < self.lengths[depth] {
                return self.step(depth, 1);
            }
            self.indices[depth] = 0;
            self.step(depth, 1 - self.lengths[depth] as i32);
        }
    }
}

/// One end of a transfer: its ring, and the place of the instruction's first wavelet.
#[derive(Clone, Copy)]
struct Port {
    ring: Ring,
    first: u32,
}

/// The elements, or for a transfer the wavelets, that each lane runs: from `first` up to `end`.
#[derive(Clone, Copy)]
struct Share<S: Simd> {
    first: Row<S>,
    end: Row<S>,
    /// Those that any lane runs, if all run the same.
    common: Option<(u32, u32)>,
}

impl<S: Simd> Visit<'_, '_, S> {
    /// Runs the instruction as far as it goes in each of `lanes`. Returns those in which it ended, and those in which
    /// it reaches beyond memory.
    #[inline(never)]
    pub(super) fn vector(
        &mut self,
        issuer: Issuer,
        step: &LaneStep,
        vector: &LaneVector,
        lanes: Mask,
    ) -> (Mask, Mask) {
        self.simd.vectorize(
            #[inline(always)]
            || {
                let kinds = if vector.formula.is_narrow() { Kind::PAIRS } else { Kind::WORDS };
                if step.queues[End::Receiver as usize]
                    .is_some_and(|queue| !self.carries_only(queue, kinds, lanes))
                {
                    return (Mask::NONE, Mask::NONE);
                }
                let transfers = step.queues != [None; 2];
                let (mut rest, mut ended, mut unusual) = (lanes, Mask::NONE, Mask::NONE);
                while rest.any() {
                    let (mut cursor, is_plain) = self.cursor(vector, rest);
                    if transfers && (!is_plain || !cursor.total.is_multiple_of(vector.group)) {
                        self.must_leave = true;
                    } else if !is_plain {
                        unusual |= cursor.lanes;
                    } else if cursor.total == 0 {
                        ended |= cursor.lanes;
                    } else {
                        ended |= self.run_elements(issuer, step, vector, &mut cursor);
                    }
                    rest -= cursor.lanes;
                }
                let state = &mut self.group.threads[issuer.thread];
                if (state.begun & ended).any() {
                    Row::splat(self.simd, 0).store_in(ended, &mut state.done.0);
                    state.begun -= ended;
                }
                self.effort.add(Cost::VECTOR, 1, ended);
                (ended, unusual)
            },
        )
    }

    /// The first element for those of `lanes` in which the instruction has the same shape as in the first, and
    /// whether all its elements are plain memory.
    #[inline(always)]
    fn cursor(&self, vector: &LaneVector, lanes: Mask) -> (Cursor, bool) {
        let mut cursor = Cursor {
            lanes,
            total: 1,
            lengths: [1; LOOPS],
            indices: [0; LOOPS],
            addresses: [0; OPERANDS],
            strides: [[0; OPERANDS]; LOOPS],
        };
        for (depth, &length) in vector.lengths.iter().enumerate().take(LOOPS) {
            cursor.lengths[depth] = (self.word(length, &mut cursor.lanes) as i16).max(0) as u32;
            cursor.total = cursor.total.saturating_mul(cursor.lengths[depth]);
        }
        let mut is_plain = true;
        for (index, operand) in vector.operands.iter().enumerate().take(OPERANDS) {
            let Access::Memory { base, strides, is_slot } = operand else { continue };
            cursor.addresses[index] = self.word(*base, &mut cursor.lanes).into();
            let (mut low, mut high) =
                (i64::from(cursor.addresses[index]), i64::from(cursor.addresses[index]));
            for (depth, &stride) in strides.iter().enumerate().take(vector.lengths.len()) {
                cursor.strides[depth][index] = (self.word(stride, &mut cursor.lanes) as i16).into();
                let reach = i64::from(cursor.strides[depth][index]) * (i64::from(cursor.lengths[depth]) - 1);
                (low, high) = (low + reach.min(0), high + reach.max(0));
            }
            is_plain &= *is_slot
                || low >= 0 && high + i64::from(vector.formula.words(index)) <= self.image.addressable.into();
        }
        let is_plain = is_plain || cursor.total == 0;
        (cursor, is_plain)
    }

    #[inline(always)]
    fn word(&self, word: Word, lanes: &mut Mask) -> u16 {
        match word {
            Word::Constant(value) => value,
            Word::Variable(slot) => self.memory.uniform(slot.0.into(), lanes),
        }
    }

    /// Works out how far each of the cursor's lanes gets and then computes that. Returns those in which it ended.
    #[inline(always)]
    fn run_elements(
        &mut self,
        issuer: Issuer,
        step: &LaneStep,
        vector: &LaneVector,
        cursor: &mut Cursor,
    ) -> Mask {
        let in_pairs = if step.queues == [None; 2] { 0 } else { vector.group - 1 };
        let first = self.load(&self.group.threads[issuer.thread].done).shr(in_pairs);
        let input = self.port(End::Receiver, step.queues[End::Receiver as usize], first, &mut cursor.lanes);
        let output = self.port(End::Sender, step.queues[End::Sender as usize], first, &mut cursor.lanes);
        let (lanes, total) = (cursor.lanes, cursor.total >> in_pairs);
        let end = match (&input, &output) {
            (None, None) => self.time_sweep(issuer, vector, total, lanes),
            _ => self.time_transfer(issuer, vector, [&input, &output], first, total, lanes),
        };
        let (moving, ended) = (lanes & first.lt(end), lanes & end.eq(total));
        if !moving.any() {
            return ended;
        }
        if ended != lanes {
            let state = &mut self.group.threads[issuer.thread];
            end.shl(in_pairs).store_in(moving, &mut state.done.0);
            state.begun |= moving;
        }
        let mut alike = moving;
        let range = (first.uniform(&mut alike), end.uniform(&mut alike));
        let share = Share { first, end, common: (alike == moving).then_some(range) };
        self.compute_share(vector, cursor, [&input, &output], &share, moving);
        ended
    }

    /// The ring of `queue` in the first of `lanes`, which are narrowed to those that move the same wavelet through
    /// the same place. `done` counts the wavelets that the instruction has moved.
    #[inline(always)]
    fn port(&self, end: End, queue: Option<Queue>, done: Row<S>, lanes: &mut Mask) -> Option<Port> {
        let link = self.group.links(end, queue?).iter().find(|link| link.lanes.contains(lanes.first()))?;
        *lanes &= link.lanes;
        let first =
            self.rings.row(self.simd, link.ring.moved(end)).sub(done).and(link.ring.mask).uniform(lanes);
        Some(Port { ring: link.ring, first })
    }

    /// Moves the clocks past the elements, of `total` without a queue, that start in time. Returns where they end.
    #[inline(always)]
    fn time_sweep(&mut self, issuer: Issuer, vector: &LaneVector, total: u32, lanes: Mask) -> Row<S> {
        let (group, cycles) = (vector.group, vector.cycles);
        let (clock, stop, state) =
            (self.clock(issuer.unit), self.stop(issuer), &self.group.threads[issuer.thread]);
        let time = total.div_ceil(group).saturating_mul(cycles).min(1 << 30);
        if !(state.begun & lanes).any() && lanes & clock.add(time - cycles).lt(stop) == lanes {
            self.spend(issuer.unit, time, lanes);
            return Row::splat(self.simd, total);
        }
        let (mut stops, mut ends) = (Aligned::default(), state.done);
        stop.store(&mut stops.0);
        let clocks = &mut self.unit(issuer.unit).clock.0;
        for lane in lanes.iter() {
            let groups =
                (stops.0[lane] - clocks[lane]).div_ceil(cycles).min((total - ends.0[lane]).div_ceil(group));
            clocks[lane] += groups * cycles;
            ends.0[lane] = total.min(ends.0[lane].saturating_add(groups * group));
        }
        self.effort.add(Cost::GATHER, lanes.count(), Mask::NONE);
        self.load(&ends)
    }

    /// Stamps and counts the wavelets from `first`, of `total`, that are known to move in time, and moves the clocks
    /// past them. Returns where they end.
    #[inline(always)]
    fn time_transfer(
        &mut self,
        issuer: Issuer,
        vector: &LaneVector,
        [input, output]: [&Option<Port>; 2],
        first: Row<S>,
        total: u32,
        lanes: Mask,
    ) -> Row<S> {
        let (simd, mut end) = (self.simd, Row::splat(self.simd, total));
        for (port, side) in [(input, End::Receiver), (output, End::Sender)] {
            if let Some(Port { ring, .. }) = port {
                end = end.min(first.add(self.rings.known(simd, ring, side)));
            }
        }
        let (mut clock, stop) = (self.clock(issuer.unit), self.stop(issuer));
        let (mut unstarted, mut going, mut wavelet) = (lanes & first.lt(end), Mask::NONE, 0);
        // Each pass runs the wavelets up to the next at which a lane starts or runs out of what is known.
        while (unstarted | going).any() {
            if !going.any() {
                wavelet = first.least(unstarted);
            }
            let starting = unstarted & first.eq(wavelet);
            (unstarted, going) = (unstarted - starting, going | starting);
            let until = first.select(unstarted, end).least(unstarted | going);
            while wavelet < until && going.any() {
                let mut ticks = clock;
                if let Some(Port { ring, first }) = input {
                    ticks = ticks.max(self.rings.ticks(simd, ring, first + wavelet));
                }
                if let Some(Port { ring, first }) = output {
                    ticks = ticks.max(self.rings.ticks(simd, ring, first + wavelet));
                }
                // Only the main thread has no rival that could use the cycles for which it waits.
                let deadline = if issuer.thread == 0 { stop } else { stop.min(clock.add(1)) };
                let late = going - ticks.lt(deadline);
                if late.any() {
                    std::hint::cold_path();
                    (end, going) = (Row::splat(simd, wavelet).select(late, end), going - late);
                }
                if let Some(Port { ring, first }) = input {
                    self.rings.stamp(ring, End::Receiver, first + wavelet, Kind::Raw, ticks, going);
                }
                if let Some(Port { ring, first }) = output {
                    self.rings.stamp(ring, End::Sender, first + wavelet, vector.sends, ticks, going);
                }
                (clock, wavelet) = (ticks.add(vector.cycles).select(going, clock), wavelet + 1);
            }
            going -= end.le(wavelet);
        }
        clock.store_in(lanes, &mut self.unit(issuer.unit).clock.0);
        for (port, side) in [(input, End::Receiver), (output, End::Sender)] {
            if let Some(Port { ring, .. }) = port {
                self.rings.advance(simd, ring, side, end.sub(first), lanes);
            }
        }
        end
    }

    /// Computes the values of each lane's share.
    #[inline(always)]
    fn compute_share(
        &mut self,
        vector: &LaneVector,
        cursor: &mut Cursor,
        [input, output]: [&Option<Port>; 2],
        share: &Share<S>,
        lanes: Mask,
    ) {
        let (simd, transfers) = (self.simd, input.is_some() || output.is_some());
        let (first, end) = match share.common {
            Some(range) => range,
            None => (share.first.least(lanes), !share.end.xor(!0).least(lanes)),
        };
        let (in_pairs, words) = (if transfers { vector.group - 1 } else { 0 }, vector.formula.ty.words());
        let (rows, shares) = (u64::from(end - first), u64::from(share.end.sub(share.first).sum(lanes)));
        match transfers {
            true => self.effort.add_uneven(Cost::VECTOR_WAVELET, rows, shares),
            false => self.effort.add_uneven(Cost::FOUR_ELEMENTS, rows.div_ceil(4), shares.div_ceil(4)),
        }
        if let Some(Port { ring, .. }) = output {
            self.rings.kinds[ring.number] |= 1 << vector.sends as u8;
        }
        cursor.seek(first << in_pairs);
        for index in first..end {
            let now = if share.common.is_some() {
                lanes
            } else {
                (lanes & share.first.le(index)) - share.end.le(index)
            };
            let mut sent = Row::splat(simd, 0);
            for half in 0..in_pairs + 1 {
                let value =
                    self.element(vector, cursor, input.map(|it| it.ring.data(it.first + index)), half);
                match output {
                    Some(_) => sent = sent.or(value.shl(16 * half)),
                    None => self.memory.set(cursor.addresses[0] as usize, words, value, now),
                }
                cursor.next();
            }
            if let Some(Port { ring, first }) = output {
                sent.store_in(now, self.rings.cells_mut(ring.data(first + index)));
            }
        }
    }

    /// Computes the cursor's element. A source that is a queue is this `half` of the row at cell `received`.
    #[inline(always)]
    fn element(
        &mut self,
        vector: &LaneVector,
        cursor: &Cursor,
        received: Option<usize>,
        half: u32,
    ) -> Row<S> {
        let ([a, b, c, result], words) = (&mut *self.spare, vector.formula.source().words());
        macro_rules! source {
            ($index:literal, $spare:ident) => {
                match (&vector.operands[$index], received) {
                    (Access::Queue, Some(cell)) if words == 2 => self.rings.cells(cell),
                    (Access::Queue, Some(cell)) => {
                        self.rings.row(self.simd, cell).shr(16 * half).and(0xffff).store(&mut $spare.0);
                        &$spare.0
                    }
                    _ => self.memory.cells(cursor.addresses[$index] as usize, words, $spare),
                }
            };
        }
        let a = source!(1, a);
        if vector.formula.op == VectorOp::Move && vector.formula.ty.bits() == 16 * words {
            return Row::load(self.simd, a);
        }
        let b = if vector.operands.len() > 2 { source!(2, b) } else { a };
        let c = if vector.operands.len() > 3 { source!(3, c) } else { a };
        kernels::run(self.simd, vector.formula, &vector.kernel, [a, b, c], result)
    }
}
