//! OpenGL's buffers, textures and renderbuffers in OpenCL kernels, on every driver.
//!
//! Make an [`Interop`] for the current OpenGL context, import objects through it once, and use them
//! inside [`acquire`]. Where the driver has no `cl_khr_gl_sharing`, the same code runs on copies.
//! Nothing here links to an OpenGL library.
//!
//! ```
//! # mod headless { include!(concat!(env!("CARGO_MANIFEST_DIR"), "/examples/headless/mod.rs")); }
//! # let window = headless::Headless::new()?;
//! # let vertices = headless::buffer(&window.gl, &[1.0f32, 2.0, 3.0])?;
//! use ocl_gl::{Interop, acquire};
//! use ocl_hl::{InOut, Program};
//!
//! // SAFETY: the window and its buffer `vertices` outlive everything below.
//! let interop = unsafe { Interop::current() }?;
//! let mut heights = unsafe { interop.buffer::<f32>(vertices) }?;
//! let queue = interop.queue();
//! let source = "kernel void lift(global float* y) { y[get_global_id(0)] += 1; }";
//! let lift = Program::build(queue.context(), source)?.kernel::<(InOut<f32>,)>("lift")?;
//!
//! // SAFETY: work-item i touches only y[i].
//! acquire(queue, &mut heights, |y| unsafe { lift.launch(queue, y.len(), (y,)) })?;
//! // OpenGL now draws from the new values.
//! # assert_eq!(acquire(queue, &heights, |y| y.to_vec(queue))?, [2.0, 3.0, 4.0]);
//! # Ok::<(), anyhow::Error>(())
//! ```
//!
//! | Feature | Adds |
//! |---|---|
//! | `glow` | glow's buffers, textures and renderbuffers can be given in place of their numbers |

#![cfg_attr(docsrs, feature(doc_cfg))]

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
