//! Tungsten, the language of kernels.
