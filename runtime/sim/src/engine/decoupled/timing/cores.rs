//! The cores of a block, each playing one [step](Step) of its tape.

use fearless_simd::prelude::*;
use fearless_simd::{mask8x64, u8x64, u64x8};

use super::shape::FifoIndex;
use crate::engine::decoupled::Step;
use crate::engine::decoupled::tape::Tape;
use crate::engine::decoupled::wires::Wires;
use crate::engine::mask::Mask;
use crate::engine::planes::{Fifo, Plane, SLOTS, WORDS};
use crate::engine::time::Tick;

/// Why a core's transfer has not gone on.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Obstacle {
    Wavelet,
    Room,
    /// Its wavelet has come after a wait, and it starts in this many cycles.
    Late(Tick),
}

/// A byte for each PE of a block.
#[derive(Clone, Copy)]
#[repr(align(64))]
struct Bytes([u8; SLOTS]);

impl Default for Bytes {
    fn default() -> Self {
        Bytes([0; SLOTS])
    }
}

impl Bytes {
    /// The bytes of the PEs in one word of a plane.
    #[inline(always)]
    fn load<S: Simd>(&self, simd: S, word: usize) -> u8x64<S> {
        u8x64::load_array_ref(simd, &self.0.as_chunks().0[word])
    }

    #[inline(always)]
    fn store<S: Simd>(&mut self, word: usize, bytes: u8x64<S>) {
        bytes.store_array(&mut self.0.as_chunks_mut().0[word]);
    }

    /// The PEs whose byte is `value`.
    #[inline(always)]
    fn find<S: Simd>(&self, simd: S, value: u8, found: &mut Plane) {
        for word in 0..WORDS {
            found.0[word] = self.load(simd, word).simd_eq(value).to_bitmask();
        }
    }
}

#[derive(Default)]
pub struct Cores {
    /// The cycles until each can move its next wavelet, or start its next step.
    wait: Bytes,
    /// The rest of its [`Step`].
    wavelets: Bytes,
    cycles: Bytes,
    late: Bytes,
    input: Bytes,
    output: Bytes,
    noted: Plane,
    /// The cores that play a tape, those whose tape may have more, and those that have finished their step.
    playing: Plane,
    announced: Plane,
    finished: Plane,
    /// Those that met each [`Obstacle`] in the last cycle.
    lack_wavelet: Plane,
    lack_room: Plane,
    are_late: Plane,
}

impl Cores {
    pub fn admit(&mut self, bit: usize, is_starved: bool) {
        self.playing.set(bit, true);
        self.finished.set(bit, true);
        self.lack_wavelet.set(bit, is_starved);
    }

    pub fn dismiss(&mut self, bit: usize) {
        self.playing.set(bit, false);
    }

    #[inline]
    pub fn announce(&mut self, bit: usize) {
        self.announced.set(bit, true);
    }

    #[inline]
    pub fn remaining(&self, bit: usize) -> Tick {
        let wait = if self.are_late.get(bit) { 0 } else { self.wait.0[bit] };
        Tick::from(wait) + Tick::from(self.wavelets.0[bit]) * Tick::from(self.cycles.0[bit])
    }

    pub fn obstacle(&self, bit: usize) -> Option<Obstacle> {
        let late = Obstacle::Late(self.wait.0[bit].into());
        let found = [
            (&self.lack_wavelet, Obstacle::Wavelet),
            (&self.lack_room, Obstacle::Room),
            (&self.are_late, late),
        ];
        found.into_iter().find_map(|(plane, obstacle)| plane.get(bit).then_some(obstacle))
    }

    /// Gives each core that has finished a step its next, or tells `catch_up` if its tape needs the time.
    #[inline(always)]
    pub fn load(&mut self, tapes: &mut [Tape; SLOTS], mut catch_up: impl FnMut(usize)) {
        for word in 0..WORDS {
            let wanting = Mask(self.finished.0[word] & self.announced.0[word]);
            wanting.iter().for_each(|lane| tapes[64 * word + lane].prefetch_next());
        }
        for word in 0..WORDS {
            let (wanting, mut at_end) = (Mask(self.finished.0[word] & self.announced.0[word]), Mask::NONE);
            for lane in wanting.iter() {
                let (bit, own) = (64 * word + lane, Mask::one(lane));
                let Some(Step { work, wavelets, cycles, late, input, output, notes }) = tapes[bit].load()
                else {
                    at_end |= own;
                    if tapes[bit].needs_time {
                        catch_up(bit);
                    }
                    continue;
                };
                (self.wait.0[bit], self.wavelets.0[bit]) = (work, wavelets);
                (self.cycles.0[bit], self.late.0[bit]) = (cycles, late);
                (self.input.0[bit], self.output.0[bit]) = (input.into(), output.into());
                if notes > 0 {
                    self.noted.0[word] |= own.0;
                }
            }
            self.finished.0[word] &= !(wanting - at_end).0;
            self.announced.0[word] &= !at_end.0;
        }
    }

    /// Runs a cycle. Returns the cores that work or move a wavelet in it, and those whose wavelet has a warning.
    #[inline(always)]
    pub fn step<S: Simd>(
        &mut self,
        simd: S,
        fifos: &mut [Fifo],
        inputs: &[FifoIndex],
        outputs: &[FifoIndex],
        full: &mut Wires,
        block: usize,
    ) -> (u64x8<S>, Plane) {
        // A plane that is stored by the word and loaded at once stalls the host, so all are stored before any is loaded.
        let [mut is_free, mut is_done, mut is_prompt] = [Plane::default(); 3];
        self.wait.find(simd, 0, &mut is_free);
        self.wavelets.find(simd, 0, &mut is_done);
        self.late.find(simd, 0, &mut is_prompt);
        for (queues, in_use) in [(inputs, &self.input), (outputs, &self.output)] {
            for &queue in queues {
                in_use.find(simd, queue.into(), &mut fifos[queue.index()].in_use);
            }
        }
        let (is_free, is_done, is_prompt) = (is_free.load(simd), is_done.load(simd), is_prompt.load(simd));
        // A core without a step waits for a value that has not been sent.
        let (mut lack_wavelet, mut lack_room) = (is_done, u64x8::splat(simd, 0));
        for input in inputs {
            let fifo = &fifos[input.index()];
            lack_wavelet |= fifo.in_use.load(simd) & !fifo.ready.load(simd);
        }
        for output in outputs {
            lack_room |= fifos[output.index()].in_use.load(simd) & full.at(output.index(), block).load(simd);
        }
        let trying = is_free & self.playing.load(simd);
        let has_wavelet = trying & !lack_wavelet;
        let delayed = has_wavelet & self.lack_wavelet.load(simd) & !is_prompt;
        let moving = has_wavelet & !lack_room & !delayed;
        self.lack_wavelet.store(trying & lack_wavelet);
        self.lack_room.store(has_wavelet & lack_room);
        self.are_late.store((self.are_late.load(simd) | delayed) & !moving);
        let noted = Plane::of(self.noted.load(simd) & moving);
        self.noted.store(self.noted.load(simd) & !moving);

        let (moved, is_delayed) = (Plane::of(moving), Plane::of(delayed));
        for word in 0..WORDS {
            let moved = mask8x64::from_bitmask(simd, moved.0[word]);
            let wait = mask8x64::from_bitmask(simd, is_delayed.0[word])
                .select(self.late.load(simd, word), self.wait.load(simd, word));
            let wait = moved.select(self.cycles.load(simd, word), wait).saturating_sub(u8x64::splat(simd, 1));
            let wavelets = self.wavelets.load(simd, word);
            let wavelets = moved.select(wavelets - 1, wavelets);
            self.wait.store(word, wait);
            self.wavelets.store(word, wavelets);
            self.finished.0[word] = (wait | wavelets).simd_eq(0).to_bitmask();
        }
        for (queues, is_input) in [(inputs, true), (outputs, false)] {
            for queue in queues {
                let fifo = &mut fifos[queue.index()];
                let in_use = fifo.in_use.load(simd);
                if is_input {
                    fifo.held.store(!(in_use & moving))
                } else {
                    fifo.pushed.store(in_use & moving)
                }
            }
        }
        (!is_free | moving | delayed, noted)
    }
}
