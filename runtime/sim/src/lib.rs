//! A cycle-level simulator of a wafer-scale mesh.
