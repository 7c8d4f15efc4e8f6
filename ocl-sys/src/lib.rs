//! Raw OpenCL bindings, generated from the Khronos headers and loaded at run time.
//!
//! Building needs no headers, libclang or OpenCL library. Types and constants keep their C names,
//! and each constant has the type that it is used as. [`api`] opens the library and gives the core
//! functions; [`Extensions`] holds one platform's extension functions.
//!
//! ```
//! use ocl_sys::CL_SUCCESS;
//!
//! let get_platform_ids = ocl_sys::api()?.clGetPlatformIDs()?;
//! let mut count = 0;
//! // SAFETY: no list is asked for, and `count` is writable.
//! let status = unsafe { get_platform_ids(0, std::ptr::null_mut(), &mut count) };
//! assert_eq!(status, CL_SUCCESS);
//! println!("{count} platforms");
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```
//!
//! A function that resolves may still be one that a device lacks, and some drivers crash on such a
//! call. Ask the device for its version and extensions first.
//!
//! | Feature | Adds |
//! |---|---|
//! | `gl` | the OpenGL and EGL sharing extensions |
//! | `beta` | extensions that Khronos may still change, such as `cl_khr_command_buffer` |
//!
//! Left out are the vector unions such as `cl_float4`, whose layout depends on the target, and the
//! Direct3D, VA-API and loader-layer headers, which need other SDKs.
#![cfg_attr(docsrs, feature(doc_cfg))]

mod error;
mod extensions;
mod library;
mod table;
mod version;

#[rustfmt::skip]
#[allow(missing_docs, missing_debug_implementations, nonstandard_style)]
#[allow(clippy::type_complexity, clippy::undocumented_unsafe_blocks)]
mod generated {
    pub(crate) mod constants;
    pub(crate) mod errors;
    pub(crate) mod functions;
    pub(crate) mod types;
}

pub use error::{LoadError, MissingFunction};
pub use extensions::Extensions;
pub use generated::{constants::*, errors::error_name, types::*};
pub use library::{Api, api};
pub use version::{CL_MAKE_VERSION, CL_VERSION_MAJOR, CL_VERSION_MINOR, CL_VERSION_PATCH};
