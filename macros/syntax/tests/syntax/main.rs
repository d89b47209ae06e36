//! The front ends, from text to IR.

mod loaders;
mod paint;
