//! Places a Paint layout and lowers its Tungsten kernels to bytecode.
