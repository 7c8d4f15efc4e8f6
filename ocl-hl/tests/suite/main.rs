//! The tests of `ocl-hl`, on a real driver.

mod buffers;
mod devices;
mod events;
mod examples;
mod fault_sweep;
mod kernels;
mod limits;
mod model;
mod program;
mod queues;
mod raw;
mod recorded;
mod rig;
mod shared_memory;
mod soak;
mod strain;
#[cfg(feature = "timeline")]
mod timeline;
mod transfers;
mod views;
mod waits;
