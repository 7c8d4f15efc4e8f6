//! The whole OpenCL API, 1.0 to 3.0, as checked functions that own nothing.
//!
//! A function has its C name in snake case: `clEnqueueReadBuffer` is [`enqueue_read_buffer`]. It
//! takes typed handles, slices and flags, and returns a [`Result`]. Before it calls the driver it
//! checks what the driver cannot, and that the device offers the call at all.
//!
//! ```
//! use ocl_core::*;
//!
//! let platform = get_platform_ids()?[0];
//! // SAFETY: each handle is used before its release, and the read blocks.
//! unsafe {
//!     let device = get_device_ids(platform, DeviceType::ALL)?[0];
//!     println!("{}", get_info(device, info::device::NAME)?);
//!
//!     let context = create_context(&[device], &[], None)?;
//!     let queue = create_command_queue(context, device, QueueFlags::empty())?;
//!     let buffer = create_buffer(context, MemFlags::READ_WRITE, 12, HostData::copy(&[1, 2, 3]))?;
//!
//!     let mut tail = [0i32; 2];
//!     enqueue_read_buffer(queue, buffer, Blocking::Yes, 4, &mut tail, Order::default())?;
//!     assert_eq!(tail, [2, 3]);
//!
//!     release(buffer)?;
//!     release(queue)?;
//!     release(context)?;
//! }
//! # Ok::<(), Error>(())
//! ```
//!
//! # Safety
//!
//! Every `unsafe fn` here shares one contract, and its own page adds to it:
//!
//! - Each handle is live: the driver returned it, and its last reference has not been released.
//! - The handles in one call come from one platform: a driver reads another's object as its own.
//! - Host memory that a command uses stays valid until the command is complete. Until then nothing
//!   writes to it, and nothing reads it if the command writes.
//! - Whatever bytes a command writes to a `[T]` are valid values of `T`.
//! - The specification's rules on concurrent use are kept: no two commands race on a memory object,
//!   and no two threads set one kernel's arguments.
//!
//! # Callbacks
//!
//! A callback is a closure. It may run on a driver's thread, or inside the call that registers it,
//! and must not block on OpenCL. A panic in it is reported by the panic hook and goes no further.
//! It is dropped after it has run, or when its registration fails.

#![cfg_attr(docsrs, feature(doc_cfg))]

#[macro_use]
mod macros;

mod buffer;
mod buffer_rect;
mod callback;
mod capabilities;
mod check;
mod command_buffer;
mod context;
mod enums;
mod error;
mod error_code;
mod event;
mod flags;
mod format;
mod gate;
mod geometry;
#[cfg(feature = "gl")]
mod gl;
mod handle;
mod image;
mod image_copy;
pub mod info;
mod kernel;
mod memory;
mod nvidia;
mod order;
mod platform;
mod program;
mod property;
mod queue;
mod sampler;
mod svm;
mod usm;
mod version;

#[cfg(feature = "gl")]
pub use gl::*;
pub use info::{Query, get_info};
/// The raw bindings, for `as_raw` types and for extensions that have no checked function.
pub use ocl_sys as sys;
pub use {
    buffer::*, buffer_rect::*, capabilities::*, command_buffer::*, context::*, enums::*, error::*,
    error_code::*, event::*, flags::*, format::*, geometry::*, handle::*, image::*, image_copy::*,
    kernel::*, memory::*, order::*, platform::*, program::*, property::*, queue::*, sampler::*,
    svm::*, usm::*, version::*,
};
