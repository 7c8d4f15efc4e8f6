//! The owned buffer.

use std::marker::PhantomData;
use std::sync::Arc;

use bytemuck::Pod;
use ocl_core::{self as cl, HostData, MemFlags, MemType, info};

use super::{BufferBuilder, allocation_size};
use crate::error::refuse;
use crate::memory::Memory;
use crate::{Context, Owned, PageAligned, Queue, Result};

/// An array in device memory with one owner, like a `Vec`. Its methods are those of
/// [`Slice`](crate::Slice), which it derefs to.
///
/// It may be dropped while commands still use it. Its memory then goes to the context's pool.
///
/// ```
/// use ocl_hl::{Buffer, Queue};
///
/// let queue = Queue::auto()?;
/// let mut buffer = Buffer::<i32>::zeroed(&queue, 5)?;
/// buffer.write(&queue, 1..3, &[10, 20])?;
/// buffer.fill(&queue, 3.., -1)?;
/// assert_eq!(buffer.to_vec(&queue)?, [0, 10, 20, -1, -1]);
/// # Ok::<(), ocl_hl::Error>(())
/// ```
pub struct Buffer<T> {
    memory: Memory,
    element: PhantomData<T>,
}

super::derefs_to_slice!(mut Buffer);

impl<T: Pod> Buffer<T> {
    /// `len` zeros. They cost nothing if a write, a fill or a copy first replaces them all.
    ///
    /// # Errors
    /// The size is past the device's limit, or the device is out of memory.
    #[doc(alias("clCreateBuffer", "clCreateBufferWithProperties"))]
    pub fn zeroed(queue: &Queue, len: usize) -> Result<Self> {
        Self::builder(queue).zeroed(len)
    }

    /// A copy of `data`.
    ///
    /// # Errors
    /// As for [`zeroed`](Self::zeroed).
    pub fn from_slice(queue: &Queue, data: &[T]) -> Result<Self> {
        Self::builder(queue).from_slice(data)
    }

    /// Like [`from_slice`](Self::from_slice), but never waits for the queue's earlier commands.
    ///
    /// # Errors
    /// As for [`zeroed`](Self::zeroed).
    pub fn from_vec(queue: &Queue, data: Vec<T>) -> Result<Self>
    where
        T: Send,
    {
        let mut buffer = Self::zeroed(queue, data.len())?;
        buffer.write_async(queue, .., data)?;
        Ok(buffer)
    }

    /// `len` elements that hold whatever the memory held before.
    ///
    /// # Errors
    /// As for [`zeroed`](Self::zeroed).
    ///
    /// # Safety
    /// No element is read, by a kernel or by the host, before it has been written.
    pub unsafe fn uninit(queue: &Queue, len: usize) -> Result<Self> {
        Self::builder(queue).allocate(len)
    }

    /// For a buffer with access flags.
    pub fn builder(queue: &Queue) -> BufferBuilder<'_, T> {
        BufferBuilder::new(queue)
    }

    /// A buffer whose storage is `host`. A device that shares the host's memory works on it in
    /// place, and a map costs no copy. It is freed when the driver is done with it.
    ///
    /// # Errors
    /// The size is past the device's limit, or the driver is older than OpenCL 1.1.
    #[doc(alias = "CL_MEM_USE_HOST_PTR")]
    pub fn over(context: &Context, host: PageAligned<T>) -> Result<Self> {
        let (size, flags) = (allocation_size::<T>(context, host.len())?, MemFlags::READ_WRITE);
        if size == 0 {
            return Ok(Self::of(Memory::empty(context, flags)));
        }
        let host = Arc::new(host.into_bytes());
        // SAFETY: the pages are not touched again, and are kept until the buffer is destroyed: by
        // the callback. If that is refused, no command ever uses the buffer.
        let handle = unsafe {
            let create = || {
                cl::create_buffer(
                    context.as_raw(),
                    flags,
                    size,
                    HostData::adopt(host.as_bytes_ptr()),
                )
            };
            let handle = Owned::adopt(context, context.making_room(create)?);
            let kept = host.clone();
            cl::set_mem_object_destructor_callback(handle.get(), move || drop(kept))?;
            handle
        };
        // SAFETY: the object has just been made with these.
        unsafe { Memory::of_host_data(context, handle, size, flags) }.map(Self::of)
    }

    /// The same buffer with elements of another type.
    ///
    /// # Errors
    /// Its bytes are not a whole number of `U`. The error hands the buffer back.
    pub fn into_cast<U: Pod>(self) -> Result<Buffer<U>, crate::TransferError<Self>> {
        match self.check_cast::<U>() {
            Ok(()) => Ok(Buffer::of(self.memory)),
            Err(error) => Err(crate::TransferError { error, memory: Some(self) }),
        }
    }

    /// Calls `callback` on a thread of this library when the driver has destroyed the buffer, which
    /// then bypasses the pool.
    ///
    /// # Errors
    /// The buffer is empty, or the driver is older than OpenCL 1.1.
    #[doc(alias = "clSetMemObjectDestructorCallback")]
    pub fn on_destroy(&self, callback: impl FnOnce() + Send + 'static) -> Result<()> {
        self.memory.on_destroy(callback)
    }

    /// The driver's handle to exactly these elements, with a reference that the caller must release.
    /// Raw commands that are enqueued next on `queue` come after this library's.
    ///
    /// # Errors
    /// The buffer is empty.
    pub fn into_raw(mut self, queue: &Queue) -> Result<cl::Mem> {
        if !self.memory.is_exact() {
            let mut exact = Self::builder(queue).unpooled().allocate(self.len())?;
            exact.copy_from(queue, .., &self, ..)?;
            self = exact;
        }
        let object = self.as_raw_mut(queue)?;
        // SAFETY: `self` keeps the object live.
        unsafe { cl::retain(object) }?;
        Ok(object)
    }

    /// Takes over the caller's reference to a buffer, whose contents count as initialised.
    ///
    /// # Errors
    /// It is no buffer, is of another context, or is not a whole number of elements. The reference
    /// is released all the same.
    ///
    /// # Safety
    /// `buffer` is live, and the caller gives up one reference. No command that writes it is
    /// pending. From now on it is written through the result alone, or while that is not in use.
    pub unsafe fn adopt_raw(context: &Context, buffer: cl::Mem) -> Result<Self> {
        // SAFETY: passed on to the caller.
        let bytes = Buffer::<u8>::of(unsafe { Memory::adopt(context, buffer) }?);
        match bytes.info(info::mem::TYPE)? {
            MemType::BUFFER => Ok(bytes.into_cast()?),
            other => refuse!(InvalidInput, "the memory object is no buffer, but {other:?}"),
        }
    }

    /// Takes a reference of its own, and is otherwise like [`adopt_raw`](Self::adopt_raw).
    ///
    /// # Errors
    /// As for `adopt_raw`.
    ///
    /// # Safety
    /// As for `adopt_raw`, except that the caller keeps its reference.
    pub unsafe fn retain_raw(context: &Context, buffer: cl::Mem) -> Result<Self> {
        // SAFETY: passed on to the caller, and the new reference is ours.
        unsafe {
            cl::retain(buffer)?;
            Self::adopt_raw(context, buffer)
        }
    }

    pub(super) fn of(memory: Memory) -> Self {
        Self { memory, element: PhantomData }
    }
}
