//! Write Tungsten kernels and Paint layouts in Rust, and run them on a simulated wafer.
