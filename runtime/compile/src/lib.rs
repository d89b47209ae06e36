//! Places a Paint layout and lowers its Tungsten kernels to bytecode.
pub mod arithmetic;
pub mod bytecode;
pub mod image;
pub mod lower;
pub mod program;
