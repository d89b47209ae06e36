//! The front ends, from text to IR.

mod format;
mod loaders;
mod paint;
mod tungsten;
