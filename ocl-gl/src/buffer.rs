//! OpenGL buffers.

use std::fmt;

use ocl_core::{self as cl, MemFlags};
use ocl_hl::extend::refuse;
use ocl_hl::{Buffer, Pod, Queue, Result, Slice};

use crate::gl::{Current, Store};
use crate::import::{Import, Pair};
use crate::objects::lends;
use crate::{BufferName, Interop, Mode};

/// An OpenGL buffer of `T`. [`acquire`](crate::acquire) lends it as a [`Slice`].
///
/// ```
/// # mod headless { include!(concat!(env!("CARGO_MANIFEST_DIR"), "/examples/headless/mod.rs")); }
/// # let window = headless::Headless::new()?;
/// # let name = headless::buffer(&window.gl, &[1.0f32, 2.0, 3.0])?;
/// use ocl_gl::{Interop, acquire};
///
/// // SAFETY: the window and the buffer outlive everything below.
/// let interop = unsafe { Interop::current() }?;
/// let heights = unsafe { interop.buffer::<f32>(name) }?;
/// let queue = interop.queue();
/// assert_eq!(acquire(queue, &heights, |heights| heights.to_vec(queue))?, [1.0, 2.0, 3.0]);
/// # Ok::<(), anyhow::Error>(())
/// ```
///
/// A kernel checks its elements like those of any other buffer:
///
/// ```compile_fail,E0277
/// use ocl_hl::{In, Kernel, Queue};
///
/// unsafe fn run(queue: &Queue, floats: &Kernel<(In<f32>,)>, integers: &ocl_gl::GlBuffer<u32>) {
///     let _ = ocl_gl::acquire(queue, (integers,), |lent| unsafe { floats.launch(queue, 1, lent) });
/// }
/// ```
pub struct GlBuffer<T> {
    name: BufferName,
    len: usize,
    import: Import<BufferPair<T>>,
}

struct BufferPair<T> {
    name: u32,
    buffer: Buffer<T>,
}

impl Interop {
    /// Imports an OpenGL buffer, as elements of `T`.
    ///
    /// # Errors
    /// The OpenGL context is not current. The name is not a buffer's, the buffer is mapped, or its
    /// bytes are not a whole number of `T`.
    ///
    /// # Safety
    /// Until the result is dropped, OpenGL neither deletes the buffer nor gives it new storage.
    /// While it is acquired, neither OpenGL nor another import uses that storage.
    ///
    /// ```compile_fail,E0133
    /// fn import(interop: &ocl_gl::Interop) {
    ///     let _ = interop.buffer::<u8>(1);
    /// }
    /// ```
    #[doc(alias = "clCreateFromGLBuffer")]
    pub unsafe fn buffer<T: Pod>(&self, name: impl Into<BufferName>) -> Result<GlBuffer<T>> {
        let BufferName(name) = name.into();
        let (size, element) = (self.gl().current()?.store(name)?.bytes.len(), size_of::<T>());
        if size.checked_rem(element) != Some(0) {
            refuse!(
                LengthMismatch,
                "the {size} bytes of OpenGL buffer {name} are not a whole number of {}, which \
                 takes {element}",
                std::any::type_name::<T>()
            );
        }
        let (context, len) = (self.context(), size / element);
        let share = || {
            // SAFETY: the caller keeps the storage and leaves it alone while it is acquired, and
            // the new reference is ours.
            let buffer = unsafe {
                let create =
                    || cl::create_from_gl_buffer(context.as_raw(), MemFlags::READ_WRITE, name);
                Buffer::<u8>::adopt_raw(context, context.making_room(create)?)
            }?;
            if buffer.len() != size {
                refuse!(Driver, "the driver shares {} bytes of the buffer's {size}", buffer.len());
            }
            Ok(buffer.into_cast()?)
        };
        let copy = || Buffer::zeroed(self.queue(), len);
        // OpenCL has no object for an empty buffer, and there is nothing to copy.
        let (buffer, mode) =
            if len == 0 { (copy()?, Mode::Copied) } else { self.share_or_copy(share, copy)? };
        let import = Import::new(self, mode, buffer.memory().clone(), BufferPair { name, buffer });
        Ok(GlBuffer { name: BufferName(name), len, import })
    }
}

impl<T: Pod> GlBuffer<T> {
    /// The number of elements.
    pub fn len(&self) -> usize {
        self.len
    }

    /// Whether there are no elements.
    pub fn is_empty(&self) -> bool {
        self.len == 0
    }

    /// The OpenGL buffer.
    #[doc(alias = "clGetGLObjectInfo")]
    pub fn name(&self) -> BufferName {
        self.name
    }

    /// Whether this buffer is shared or copied.
    pub fn mode(&self) -> Mode {
        self.import.mode
    }
}

impl<T: Pod> fmt::Debug for GlBuffer<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("GlBuffer")
            .field("name", &self.name.0)
            .field("len", &self.len)
            .field("mode", &self.mode())
            .finish()
    }
}

impl<T: Pod> BufferPair<T> {
    fn store(&self, gl: Current<'_>) -> Result<Store> {
        let store = gl.store(self.name)?;
        let (now, before) = (store.bytes.len(), self.buffer.len() * size_of::<T>());
        if now != before {
            refuse!(
                LengthMismatch,
                "OpenGL buffer {} has {now} bytes, but was imported with {before}: import it again",
                self.name
            );
        }
        Ok(store)
    }
}

impl<T: Pod> Pair for BufferPair<T> {
    fn check(&self, gl: Current<'_>) -> Result<()> {
        self.store(gl).map(drop)
    }

    fn copy_in(&mut self, gl: Current<'_>, queue: &Queue) -> Result<()> {
        gl.checking(|| {
            gl.read_store(&self.store(gl)?, queue, |bytes| {
                self.buffer.cast_mut()?.write(queue, .., bytes)
            })
        })
    }

    fn copy_out(&mut self, gl: Current<'_>, queue: &Queue) -> Result<()> {
        let buffer = self.buffer.cast()?;
        gl.checking(|| {
            gl.write_store(&self.store(gl)?, queue, buffer.memory(), |bytes| {
                buffer.read(queue, .., bytes)
            })
        })
    }

    fn zero(&mut self, queue: &Queue) -> Result<()> {
        self.buffer.cast_mut()?.fill(queue, .., 0u8)
    }
}

lends!([T: Pod] GlBuffer<T> => Slice<T>, buffer);
