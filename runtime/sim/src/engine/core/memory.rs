//! A PE's memory, as little-endian bytes addressed by word.

use tungsten_compile::arithmetic::Rounding;
use tungsten_compile::bytecode::{Element, Slot};
use tungsten_ir::fabric::Coord;

/// The bytes that any slot number could reach. A core sees this many, though its code names only its own,
/// so that no access to a slot needs a check.
pub const REACH: usize = 2 * (1 << 16) + 8;

/// A PE's slots, and the little else that pure instructions depend on.
pub struct Memory<'a> {
    pub bytes: &'a mut [u8; REACH],
    /// How many words the program can address.
    pub addressable: u16,
    pub rounding: Rounding,
    /// The PE, which two registers give away.
    pub at: Coord,
}

/// The value of one, two or four words from word `at` of `bytes`.
#[inline(always)]
pub fn read(bytes: &[u8], at: usize, words: u32) -> u64 {
    #[inline(always)]
    fn array<const N: usize>(bytes: &[u8], at: usize) -> [u8; N] {
        bytes[2 * at..2 * at + N].try_into().expect("the range is N long")
    }
    match words {
        1 => u16::from_le_bytes(array(bytes, at)).into(),
        2 => u32::from_le_bytes(array(bytes, at)).into(),
        _ => u64::from_le_bytes(array(bytes, at)),
    }
}

/// Stores one, two or four words from word `at` of `bytes`.
#[inline(always)]
pub fn write(bytes: &mut [u8], at: usize, words: u32, value: u64) {
    match words {
        1 => bytes[2 * at..2 * at + 2].copy_from_slice(&(value as u16).to_le_bytes()),
        2 => bytes[2 * at..2 * at + 4].copy_from_slice(&(value as u32).to_le_bytes()),
        _ => bytes[2 * at..2 * at + 8].copy_from_slice(&value.to_le_bytes()),
    }
}

impl Memory<'_> {
    #[inline(always)]
    pub fn get(&self, slot: Slot, words: u32) -> u64 {
        read(self.bytes, slot.0.into(), words)
    }

    #[inline(always)]
    pub fn set(&mut self, slot: Slot, words: u32, value: u64) {
        write(self.bytes, slot.0.into(), words, value);
    }

    #[inline(always)]
    pub fn word(&self, slot: Slot) -> u16 {
        self.get(slot, 1) as u16
    }

    #[inline(always)]
    pub fn signed(&self, slot: Slot) -> i32 {
        (self.word(slot) as i16).into()
    }

    #[inline(always)]
    pub fn set_word(&mut self, slot: Slot, value: u16) {
        self.set(slot, 1, value.into());
    }

    /// An element's address, and its index if that is out of bounds.
    #[inline(always)]
    pub fn locate(&self, element: Element) -> (u16, Option<i16>) {
        let index = self.word(element.index);
        let address = self.word(element.base).wrapping_add(index.wrapping_mul(element.stride));
        (address, (index >= element.len).then_some(index as i16))
    }

    /// The slot at `address`, if that many words from there are addressable memory.
    #[inline(always)]
    pub fn slot_at(&self, address: u16, words: u32) -> Option<Slot> {
        (u32::from(address) + words <= self.addressable.into()).then_some(Slot(address))
    }
}
