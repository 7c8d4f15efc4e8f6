//! How a buffer is allocated.

use std::marker::PhantomData;

use bytemuck::Pod;
use ocl_core::{self as cl, HostData, MemFlags, Need};

use super::{Buffer, allocation_size};
use crate::memory::Memory;
use crate::{Owned, Queue, Result};

/// What kernels may do with memory. Passing it for another use is an error.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub enum KernelAccess {
    /// Read and write.
    #[default]
    ReadWrite,
    /// Only read.
    ReadOnly,
    /// Only write.
    WriteOnly,
}

/// What the host may do with memory after it is made. Fills and copies on the device stay possible.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub enum HostAccess {
    /// Read, write and map.
    #[default]
    ReadWrite,
    /// Only read, and map for reading.
    ReadOnly,
    /// Only write.
    WriteOnly,
    /// Nothing.
    None,
}

impl From<KernelAccess> for MemFlags {
    fn from(access: KernelAccess) -> Self {
        match access {
            KernelAccess::ReadWrite => Self::READ_WRITE,
            KernelAccess::ReadOnly => Self::READ_ONLY,
            KernelAccess::WriteOnly => Self::WRITE_ONLY,
        }
    }
}

impl From<HostAccess> for MemFlags {
    fn from(access: HostAccess) -> Self {
        match access {
            HostAccess::ReadWrite => Self::empty(),
            HostAccess::ReadOnly => Self::HOST_READ_ONLY,
            HostAccess::WriteOnly => Self::HOST_WRITE_ONLY,
            HostAccess::None => Self::HOST_NO_ACCESS,
        }
    }
}

/// A [`Buffer`] with access flags, which a driver may use to place it. Such buffers bypass the pool.
///
/// ```
/// use ocl_hl::{Buffer, HostAccess, KernelAccess, Queue};
///
/// let queue = Queue::auto()?;
/// let table = Buffer::builder(&queue)
///     .kernel_access(KernelAccess::ReadOnly)
///     .host_access(HostAccess::None)
///     .from_slice(&[1.0f32, 0.5, 0.25])?;
/// assert!(table.to_vec(&queue).is_err());
/// # Ok::<(), ocl_hl::Error>(())
/// ```
#[derive(Clone, Debug)]
#[must_use]
pub struct BufferBuilder<'a, T> {
    queue: &'a Queue,
    kernel: KernelAccess,
    host: HostAccess,
    may_be_pooled: bool,
    element: PhantomData<T>,
}

impl<'a, T: Pod> BufferBuilder<'a, T> {
    pub(super) fn new(queue: &'a Queue) -> Self {
        let (kernel, host) = Default::default();
        Self { queue, kernel, host, may_be_pooled: true, element: PhantomData }
    }

    /// Limits what kernels may do.
    pub fn kernel_access(self, kernel: KernelAccess) -> Self {
        Self { kernel, ..self }
    }

    /// Limits what the host may do.
    pub fn host_access(self, host: HostAccess) -> Self {
        Self { host, ..self }
    }

    /// Makes a buffer of `len` zeros.
    ///
    /// # Errors
    /// The size is past the device's limit, or the device is out of memory.
    pub fn zeroed(&self, len: usize) -> Result<Buffer<T>> {
        let mut buffer = self.allocate(len)?;
        buffer.zero_new(self.queue)?;
        Ok(buffer)
    }

    /// Makes a buffer with a copy of `data`.
    ///
    /// # Errors
    /// As for [`zeroed`](Self::zeroed).
    pub fn from_slice(&self, data: &[T]) -> Result<Buffer<T>> {
        let paths = self.queue.context().paths();
        if matches!(self.host, HostAccess::ReadOnly | HostAccess::None)
            || paths.copies_at_creation(self.queue.device(), size_of_val(data))
        {
            return self.copy_of(data);
        }
        let mut buffer = self.allocate(data.len())?;
        buffer.write(self.queue, .., data)?;
        Ok(buffer)
    }

    pub(super) fn unpooled(self) -> Self {
        Self { may_be_pooled: false, ..self }
    }

    /// Has the driver copy `data` as it makes the buffer, which needs no command.
    pub(super) fn copy_of(&self, data: &[T]) -> Result<Buffer<T>> {
        self.make(data.len(), Some(data))
    }

    /// The contents are undefined.
    pub(super) fn allocate(&self, len: usize) -> Result<Buffer<T>> {
        self.make(len, None)
    }

    fn make(&self, len: usize, data: Option<&[T]>) -> Result<Buffer<T>> {
        let context = self.queue.context();
        let size = allocation_size::<T>(context, len)?;
        let flags = MemFlags::from(self.kernel) | self.host.into();
        let create = || {
            // Older drivers lack the host's flags, which this library enforces by itself.
            let knows_all = context.devices().iter().all(|device| device.supports(Need::V1_2));
            let flags = if knows_all { flags } else { self.kernel.into() };
            let host = || data.map_or(HostData::NONE, HostData::copy);
            // SAFETY: the context is live, and the new reference is ours.
            unsafe {
                let object = context
                    .making_room(|| cl::create_buffer(context.as_raw(), flags, size, host()))?;
                Ok(Owned::adopt(context, object))
            }
        };
        Ok(Buffer::of(match size {
            0 => Memory::empty(context, flags),
            _ if self.may_be_pooled && data.is_none() && flags == MemFlags::READ_WRITE => {
                Memory::pooled(self.queue, size, create)?
            }
            // SAFETY: `create` makes a new object with these.
            _ => unsafe {
                match data {
                    Some(_) => Memory::of_host_data(context, create()?, size, flags)?,
                    None => Memory::of_object(context, create()?, size, flags),
                }
            },
        }))
    }
}
