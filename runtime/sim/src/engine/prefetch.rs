//! Asking the host's cache for memory ahead of time.

/// The bytes at the end of a PE's memory that are fetched before a visit. Its temporaries and constants lie there.
pub const PREFETCHED: usize = 768;

/// Starts to fetch the item `index` places after `first`, which need not exist.
#[inline(always)]
#[cfg_attr(
    target_arch = "x86_64",
    expect(unsafe_code, reason = "a large mesh otherwise waits on memory half the time")
)]
pub fn prefetch<T>(first: *const T, index: usize) {
    let _address = first.wrapping_add(index);
    #[cfg(target_arch = "x86_64")]
    // SAFETY: a prefetch reads nothing and cannot fault, and every x86-64 processor has SSE.
    unsafe {
        std::arch::x86_64::_mm_prefetch::<{ std::arch::x86_64::_MM_HINT_T0 }>(_address.cast());
    }
}

/// Starts to fetch all of `items`.
#[inline(always)]
pub fn prefetch_all<T>(items: &[T]) {
    let (first, len) = (items.as_ptr().cast::<u8>(), size_of_val(items));
    (0..len).step_by(64).chain([len.saturating_sub(1)]).for_each(|offset| prefetch(first, offset));
}

/// The cache lines of some items, up to 63 of them: the first one's address, with their count in its low bits.
#[derive(Clone, Copy, Default)]
pub struct Extent(usize);

impl Extent {
    const LINE: usize = 64;

    pub fn of<T>(items: &[T]) -> Extent {
        let (address, offset) = (items.as_ptr().addr(), items.as_ptr().addr() % Self::LINE);
        Extent(address - offset + (offset + size_of_val(items)).div_ceil(Self::LINE).min(Self::LINE - 1))
    }

    /// Starts to fetch them. That is harmless if the items have moved since.
    #[inline(always)]
    pub fn prefetch(self) {
        let first = std::ptr::without_provenance::<u8>(self.0);
        (0..self.0 % Self::LINE).for_each(|line| prefetch(first, Self::LINE * line));
    }
}
