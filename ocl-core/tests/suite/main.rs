//! What each function does on a real driver, and through the fault driver where none obliges.

#[macro_use]
mod rig;

mod buffers;
mod callbacks;
mod checks;
mod command_buffers;
mod coverage;
mod devices;
mod events;
mod examples;
mod faults;
#[cfg(feature = "gl")]
mod gl;
mod images;
mod kernels;
mod nvidia;
mod programs;
mod queries;
mod shared_memory;
mod versions;
