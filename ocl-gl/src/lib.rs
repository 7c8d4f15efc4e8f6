//! OpenGL's buffers, textures and renderbuffers in OpenCL kernels, on every driver.
//!
//! Make an [`Interop`] for the current OpenGL context, import objects through it once, and use them
//! inside [`acquire`]. Where the driver has no `cl_khr_gl_sharing`, the same code runs on copies.
//! Nothing here links to an OpenGL library.

mod acquire;
mod buffer;
mod format;
mod gl;
mod image;
mod import;
mod interop;
mod name;
mod objects;
mod target;
mod window_system;

pub use ocl_core::GlContext;

pub use self::acquire::acquire;
pub use self::buffer::GlBuffer;
pub use self::image::{GlImage, ImageSource};
pub use self::interop::{Interop, InteropBuilder, Mode};
pub use self::name::{BufferName, RenderbufferName, TextureName};
pub use self::objects::{Cleared, Objects};
pub use self::target::Target;

#[cfg(doctest)]
#[doc = include_str!("../../docs/gl.md")]
struct Manual;
