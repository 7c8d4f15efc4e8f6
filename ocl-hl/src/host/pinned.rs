//! Pinned memory for the user's own data.

use std::ptr::NonNull;

use bytemuck::Pod;

use crate::buffer::{aligned, allocation_size};
use crate::transfer::PinnedBlock;
use crate::{Context, Queue, Result};

/// Host memory that the context's devices reach directly. It derefs to a slice.
///
/// A transfer from or to any part of it runs at the speed of the bus, and keeps no thread busy
/// copying. It is slow to make, so keep it and reuse it.
///
/// ```
/// use ocl_hl::{Buffer, Pinned, Queue};
///
/// let queue = Queue::auto()?;
/// let mut samples = Pinned::<f32>::zeroed(&queue, 1 << 16)?;
/// samples[7] = 0.5;
/// let buffer = Buffer::from_slice(&queue, &samples)?;
/// assert_eq!(buffer.read_vec(&queue, 6..8)?, [0.0, 0.5]);
/// # Ok::<(), ocl_hl::Error>(())
/// ```
#[doc(alias = "CL_MEM_ALLOC_HOST_PTR")]
pub struct Pinned<T> {
    start: NonNull<T>,
    len: usize,
    /// `None` if it is empty.
    block: Option<PinnedBlock>,
    context: Context,
}

impl<T: Pod> Pinned<T> {
    /// `len` zeros.
    ///
    /// # Errors
    /// The size is past the device's limit, or the host cannot pin so much.
    pub fn zeroed(queue: &Queue, len: usize) -> Result<Self> {
        let context = queue.context().clone();
        let bytes = allocation_size::<T>(&context, len)?;
        if bytes == 0 {
            return Ok(Self { start: NonNull::dangling(), len, block: None, context });
        }
        let service = context.paths().service(queue.device())?;
        let block = context.making_room(|| PinnedBlock::new(service, bytes))?;
        let start = aligned::<T>(block.start())?;
        // SAFETY: the block has room for `len` elements.
        unsafe { start.write_bytes(0, len) };
        context.paths().pinned.lock().insert(start.addr().get(), start.addr().get() + bytes);
        Ok(Self { start, len, block: Some(block), context })
    }

    /// A copy of `data`.
    ///
    /// # Errors
    /// As for [`zeroed`](Self::zeroed).
    pub fn from_slice(queue: &Queue, data: &[T]) -> Result<Self> {
        let mut pinned = Self::zeroed(queue, data.len())?;
        pinned.copy_from_slice(data);
        Ok(pinned)
    }
}

impl<T> Drop for Pinned<T> {
    fn drop(&mut self) {
        if let Some(block) = &self.block {
            self.context.paths().pinned.lock().remove(&block.start().addr());
        }
    }
}

super::owns_slice!(Pinned);
