//! Host memory that a buffer can be laid over.

use std::alloc::{self, Layout};
use std::ptr::NonNull;

use bytemuck::Pod;

use crate::Result;
use crate::error::refuse;

/// Drivers work in place only on whole pages, and kernels crash on vectors that are less aligned
/// than a `Vec` may be.
const PAGE: usize = 4096;

/// Elements in pages of their own, for [`Buffer::over`](crate::Buffer::over). It derefs to a slice.
pub struct PageAligned<T> {
    start: NonNull<T>,
    len: usize,
    layout: Layout,
}

impl<T: Pod> PageAligned<T> {
    /// `len` zeros.
    ///
    /// # Errors
    /// The host cannot allocate so much.
    pub fn zeroed(len: usize) -> Result<Self> {
        let pages = Layout::array::<T>(len).and_then(|exact| {
            Layout::from_size_align(exact.size().max(1), exact.align().max(PAGE))
        });
        let allocated = pages.ok().map(|pages| pages.pad_to_align()).and_then(|layout| {
            // SAFETY: the size is not zero.
            Some((NonNull::new(unsafe { alloc::alloc_zeroed(layout) })?, layout))
        });
        let Some((start, layout)) = allocated else {
            refuse!(
                OutOfMemory,
                "the host cannot allocate {len} elements of {} bytes",
                size_of::<T>()
            );
        };
        Ok(Self { start: start.cast(), len, layout })
    }

    /// A copy of `data`.
    ///
    /// # Errors
    /// The host cannot allocate so much.
    pub fn from_slice(data: &[T]) -> Result<Self> {
        let mut memory = Self::zeroed(data.len())?;
        memory.copy_from_slice(data);
        Ok(memory)
    }

    pub(crate) fn as_bytes_ptr(&self) -> *mut [u8] {
        std::ptr::slice_from_raw_parts_mut(self.start.as_ptr().cast(), self.len * size_of::<T>())
    }

    /// The same pages as bytes, which any thread may free.
    pub(crate) fn into_bytes(self) -> PageAligned<u8> {
        let this = std::mem::ManuallyDrop::new(self);
        PageAligned {
            start: this.start.cast(),
            len: this.len * size_of::<T>(),
            layout: this.layout,
        }
    }
}

impl<T> Drop for PageAligned<T> {
    fn drop(&mut self) {
        // SAFETY: the pages were allocated with this layout.
        unsafe { alloc::dealloc(self.start.as_ptr().cast(), self.layout) }
    }
}

super::owns_slice!(PageAligned);
