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
mod transfers;
mod views;
