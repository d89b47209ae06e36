//! The host's vector instructions.

/// Evaluates `$body` with `$simd` bound to the best instruction set of the host. It gives an `Option`, which is
/// `None` on a host without any.
macro_rules! with_simd {
    ($simd:ident => $body:expr) => {{
        let level = fearless_simd::Level::new();
        #[cfg(any(target_arch = "x86", target_arch = "x86_64"))]
        let result = if let Some($simd) = level.as_avx512() {
            $body
        } else {
            // Without AVX2, vector code would not pay.
            level.as_avx2().and_then(|$simd| $body)
        };
        #[cfg(target_arch = "aarch64")]
        let result = level.as_neon().and_then(|$simd| $body);
        #[cfg(not(any(target_arch = "x86", target_arch = "x86_64", target_arch = "aarch64")))]
        let result = None;
        result
    }};
}
pub(super) use with_simd;

/// Runs `$body`, compiled for that instruction set. Only code that has found one may get here.
macro_rules! vectorized {
    ($simd:ident => $body:expr) => {
        $crate::engine::simd::with_simd!($simd => {
            fearless_simd::Simd::vectorize($simd, #[inline(always)] || $body);
            Some(())
        })
    };
}
pub(super) use vectorized;
