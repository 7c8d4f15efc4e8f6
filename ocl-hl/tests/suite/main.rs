//! The tests of `ocl-hl`, on a real driver.

mod buffers;
mod devices;
mod events;
mod examples;
mod kernels;
mod program;
mod queues;
mod raw;
mod recorded;
mod rig;
mod shared_memory;
mod transfers;
mod views;
