//! The memory of a group: for each pair of words, a row with that pair from every lane.

use fearless_simd::Simd;

use super::row::{Aligned, Cells, LANES, Mask, Row};

pub struct LaneMemory<'a, S: Simd> {
    pub simd: S,
    pub rows: &'a mut [Cells],
}

impl<S: Simd> LaneMemory<'_, S> {
    #[inline(always)]
    fn row(&self, index: usize) -> Row<S> {
        Row::load(self.simd, &self.rows[index])
    }

    /// The value of one or two words at `word`.
    #[inline(always)]
    pub fn get(&self, word: usize, words: u32) -> Row<S> {
        let row = self.row(word / 2);
        match (words, word % 2) {
            (1, 0) => row.and(0xffff),
            (1, _) => row.shr(16),
            (_, 0) => row,
            _ => row.shr(16).or(self.row(word / 2 + 1).shl(16)),
        }
    }

    /// The same where it lies, or else copied to `spare`.
    #[inline(always)]
    pub fn cells<'b>(&'b self, word: usize, words: u32, spare: &'b mut Aligned) -> &'b Cells {
        if words == 2 && word.is_multiple_of(2) {
            return &self.rows[word / 2];
        }
        self.get(word, words).store(&mut spare.0);
        &spare.0
    }

    /// Stores one or two words at `word` in `lanes`.
    #[inline(always)]
    pub fn set(&mut self, word: usize, words: u32, value: Row<S>, lanes: Mask) {
        let index = word / 2;
        let row = match (words, word % 2) {
            (1, 0) => self.row(index).and(0xffff_0000).or(value.and(0xffff)),
            (2, 0) => value,
            _ => self.row(index).and(0xffff).or(value.shl(16)),
        };
        row.store_in(lanes, &mut self.rows[index]);
        if words == 2 && word % 2 == 1 {
            self.row(index + 1).and(0xffff_0000).or(value.shr(16)).store_in(lanes, &mut self.rows[index + 1]);
        }
    }

    /// Sets `words` from `word` to 0 in `lanes`.
    #[inline(always)]
    pub fn clear(&mut self, word: usize, words: usize, lanes: Mask) {
        let (zeros, end) = (Row::splat(self.simd, 0), word + words);
        for row in &mut self.rows[word.div_ceil(2).min(end / 2)..end / 2] {
            zeros.store_in(lanes, row);
        }
        if word % 2 == 1 && words > 0 {
            self.set(word, 1, zeros, lanes);
        }
        if end % 2 == 1 && words > 0 {
            self.set(end - 1, 1, zeros, lanes);
        }
    }

    #[inline(always)]
    pub fn word(&self, word: usize, lane: usize) -> u16 {
        (self.rows[word / 2][lane % LANES] >> (16 * (word % 2))) as u16
    }

    #[inline(always)]
    pub fn set_word(&mut self, word: usize, lane: usize, value: u16) {
        let (cell, shift) = (&mut self.rows[word / 2][lane % LANES], 16 * (word % 2));
        *cell = *cell & !(0xffff << shift) | u32::from(value) << shift;
    }

    /// The word at `word` in the first of `lanes`, which are narrowed to those that have the same.
    #[inline(always)]
    pub fn uniform(&self, word: usize, lanes: &mut Mask) -> u16 {
        let value = self.word(word, lanes.first());
        *lanes &= self.get(word, 1).eq(u32::from(value));
        value
    }
}

/// The bytes of a partition's memory that a group needs if each PE has `bytes`. Its rows start on a cache line.
pub fn reserved(bytes: usize) -> usize {
    LANES * bytes + size_of::<Aligned>()
}

/// The rows within the bytes that are reserved for a group.
#[inline(always)]
pub fn rows(reserved: &mut [u8]) -> &mut [Cells] {
    let skipped = reserved.as_ptr().addr().wrapping_neg() % align_of::<Aligned>();
    let len = reserved.len() - size_of::<Aligned>();
    bytemuck::cast_slice_mut(&mut reserved[skipped..][..len])
}

/// Copies one lane out of `rows`.
pub fn read_lane(rows: &[Cells], lane: usize, bytes: &mut [u8]) {
    bytes
        .as_chunks_mut()
        .0
        .iter_mut()
        .zip(rows)
        .for_each(|(pair, row)| *pair = row[lane % LANES].to_le_bytes());
}

/// Copies one lane into `rows`.
pub fn write_lane(rows: &mut [Cells], lane: usize, bytes: &[u8]) {
    rows.iter_mut()
        .zip(bytes.as_chunks().0)
        .for_each(|(row, pair)| row[lane % LANES] = u32::from_le_bytes(*pair));
}

/// Rows are transposed this many at a time, so that they stay in the cache for all the lanes.
const STRIPE: usize = 64;

/// Turns the memories of `members`, which lie one after the other in `reserved`, into rows.
pub fn interleave(reserved: &mut [u8], members: Mask, spare: &mut Vec<u8>) {
    let bytes = 4 * rows(reserved).len();
    spare.clear();
    spare.extend_from_slice(&reserved[..bytes * members.count() as usize]);
    for (index, stripe) in rows(reserved).chunks_mut(STRIPE).enumerate() {
        for (lane, memory) in members.iter().zip(spare.chunks(bytes)) {
            write_lane(stripe, lane, &memory[4 * STRIPE * index..]);
        }
    }
}

/// Undoes [`interleave`].
pub fn deinterleave(reserved: &mut [u8], members: Mask, spare: &mut Vec<u8>) {
    let bytes = 4 * rows(reserved).len();
    spare.resize(bytes * members.count() as usize, 0);
    for (index, stripe) in rows(reserved).chunks(STRIPE).enumerate() {
        for (lane, memory) in members.iter().zip(spare.chunks_mut(bytes)) {
            read_lane(stripe, lane, &mut memory[4 * STRIPE * index..]);
        }
    }
    reserved[..spare.len()].copy_from_slice(spare);
}
