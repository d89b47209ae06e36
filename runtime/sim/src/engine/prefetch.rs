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
