//! The tungsten! and paint! macros of Tungsten for Rust.
