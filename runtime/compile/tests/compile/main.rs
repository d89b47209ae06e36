//! Placement and lowering, from text to a program.

mod placement;
