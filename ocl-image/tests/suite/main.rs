//! Tests of `ocl-image`, on the device that `Queue::auto` picks.

#[macro_use]
mod rig;

mod codec;
mod convert;
mod examples;
mod faults;
mod formats;
mod kernels;
mod misuse;
mod model;
mod operations;
mod sweep;
