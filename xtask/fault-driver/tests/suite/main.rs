//! Tests of the fault driver, and of the parts of `ocl-sys` that only it can reach.
#![allow(clippy::undocumented_unsafe_blocks, reason = "raw calls on a fixture's live handles")]

#[macro_use]
mod fixture;

mod counting;
mod failing;
mod pretending;
