//! Asking the host for huge pages.

use bytemuck::Zeroable;

/// Zeros, of which most will be used. The host provides a huge page whole as soon as any of it is touched.
pub fn dense_zeros<T: Zeroable>(len: usize) -> Vec<T> {
    let items = bytemuck::zeroed_vec(len);
    #[cfg(target_os = "linux")]
    advise_huge_pages(&items);
    items
}

#[cfg(target_os = "linux")]
#[expect(unsafe_code, reason = "with small pages a whole wafer takes a fifth longer")]
fn advise_huge_pages<T>(items: &[T]) {
    const HUGE_PAGE: usize = 2 << 20;
    let first = items.as_ptr().cast::<u8>();
    let skipped = first.addr().wrapping_neg() % HUGE_PAGE;
    let len = size_of_val(items).saturating_sub(skipped) / HUGE_PAGE * HUGE_PAGE;
    if len > 0 {
        // SAFETY: the range lies within `items`, and this advice changes neither its contents nor its protection.
        unsafe { libc::madvise(first.wrapping_add(skipped).cast_mut().cast(), len, libc::MADV_HUGEPAGE) };
    }
}
