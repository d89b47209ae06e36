//! Runs the tutorial's Rust programs, and checks the book's pages and the README.

mod pages;
mod programs;
