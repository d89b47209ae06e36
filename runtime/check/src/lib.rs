//! Finds protocol errors in Tungsten and Paint programs before they run.
