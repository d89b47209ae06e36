//! The addresses of a vector instruction's elements, in lanes where those are the same.

use tungsten_compile::bytecode::{Operand, Slot, Vector};
use tungsten_compile::image::Image;

use crate::engine::core::Formula;

const LOOPS: usize = Vector::MAX_LOOPS;
pub const OPERANDS: usize = 4;

/// The loops and the addresses of an instruction, and one of its elements.
#[derive(Clone, Copy)]
#[repr(align(64))]
pub struct Cursor {
    pub total: u32,
    /// Whether all its elements are plain memory.
    pub is_plain: bool,
    /// Whether all its addresses are even.
    pub is_aligned: bool,
    /// Innermost first.
    lengths: [u32; LOOPS],
    indices: [u32; LOOPS],
    /// The destination's, then the sources'.
    pub addresses: [i32; OPERANDS],
    strides: [[i32; OPERANDS]; LOOPS],
}

impl Cursor {
    /// The first element of `vector`, whose shape is in the slots that `word` reads.
    #[inline(always)]
    pub fn new(vector: &Vector, image: &Image, mut word: impl FnMut(Slot) -> u16) -> Cursor {
        let mut cursor = Cursor {
            total: 1,
            is_plain: true,
            is_aligned: true,
            lengths: [1; LOOPS],
            indices: [0; LOOPS],
            addresses: [0; OPERANDS],
            strides: [[0; OPERANDS]; LOOPS],
        };
        for (depth, &length) in vector.lengths.iter().rev().enumerate().take(LOOPS) {
            cursor.lengths[depth] = (word(length) as i16).max(0) as u32;
            cursor.total = cursor.total.saturating_mul(cursor.lengths[depth]);
        }
        let formula = Formula { op: vector.op, ty: vector.ty };
        for (index, operand) in [&vector.to].into_iter().chain(&vector.sources).enumerate().take(OPERANDS) {
            match operand {
                Operand::Scalar(slot) => cursor.addresses[index] = slot.0.into(),
                Operand::Memory { base, strides } => {
                    cursor.addresses[index] = word(*base).into();
                    let (mut low, mut high) =
                        (i64::from(cursor.addresses[index]), i64::from(cursor.addresses[index]));
                    for (depth, &stride) in strides.iter().rev().enumerate().take(LOOPS) {
                        cursor.strides[depth][index] = (word(stride) as i16).into();
                        let reach =
                            i64::from(cursor.strides[depth][index]) * (i64::from(cursor.lengths[depth]) - 1);
                        (low, high) = (low + reach.min(0), high + reach.max(0));
                    }
                    cursor.is_plain &=
                        low >= 0 && high + i64::from(formula.words(index)) <= image.addressable.into();
                }
                _ => {}
            }
        }
        let offsets = cursor.strides.as_flattened().iter().chain(&cursor.addresses);
        cursor.is_aligned = offsets.fold(0, |all, offset| all | offset) % 2 == 0;
        cursor.is_plain |= cursor.total == 0;
        cursor
    }

    /// Moves from the first element, or a later one, to element `done`.
    #[inline(always)]
    pub fn seek(&mut self, mut done: u32) {
        for depth in 0..LOOPS {
            let (index, len) = (self.indices[depth], self.lengths[depth]);
            let is_last = done < len;
            (self.indices[depth], done) = if is_last { (done, 0) } else { (done % len, done / len) };
            self.step(depth, self.indices[depth] as i32 - index as i32);
            if is_last && self.indices[depth + 1..].iter().all(|&index| index == 0) {
                break;
            }
        }
    }

    #[inline(always)]
    fn step(&mut self, depth: usize, count: i32) {
        for (address, stride) in self.addresses.iter_mut().zip(self.strides[depth]) {
            *address += stride * count;
        }
    }

    /// The elements that are left of the innermost loop.
    #[inline(always)]
    pub fn left_in_loop(&self) -> u32 {
        self.lengths[0] - self.indices[0]
    }

    /// The words from one of those to the next in an operand.
    #[inline(always)]
    pub fn stride(&self, operand: usize) -> i32 {
        self.strides[0][operand]
    }

    /// Moves past `count` of them, which is at least one.
    #[inline(always)]
    pub fn skip(&mut self, count: u32) {
        self.indices[0] += count - 1;
        self.step(0, count as i32 - 1);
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
