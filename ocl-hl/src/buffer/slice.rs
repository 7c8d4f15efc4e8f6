//! What every kind of typed array can do.

use std::fmt;
use std::marker::PhantomData;
use std::ops::{Range, RangeBounds};
use std::{ptr, slice};

use bytemuck::Pod;
use ocl_core::{self as cl, MigrationFlags, Query};

use super::element_size;
use crate::context::POCL;
use crate::error::refuse;
use crate::memory::{Access, Command, Memory};
use crate::{Context, Queue, Result};

/// Elements in device memory. This is to [`Buffer`](crate::Buffer) as `[T]` is to `Vec<T>`.
///
/// Buffers, [views](crate::View), [`Svm`](crate::Svm) and [`Usm`](crate::Usm) all deref to it, so a
/// function that takes `&Slice<T>` or `&mut Slice<T>` works with each. Reading takes `&`, and
/// writing takes `&mut`. Offsets and lengths count elements.
///
/// ```
/// use ocl_hl::{Buffer, Queue, Slice};
///
/// fn last(queue: &Queue, values: &Slice<u32>) -> ocl_hl::Result<Vec<u32>> {
///     values.read_vec(queue, values.len().saturating_sub(1)..)
/// }
///
/// let queue = Queue::auto()?;
/// assert_eq!(last(&queue, &Buffer::from_slice(&queue, &[1, 2, 3])?)?, [3]);
/// # Ok::<(), ocl_hl::Error>(())
/// ```
///
/// # Errors
/// Besides those that it lists, any method that takes a queue fails if the queue is of another
/// context, the memory is still mapped, its flags forbid the use, or its contents come from a
/// command that failed.
#[repr(transparent)]
pub struct Slice<T> {
    element: PhantomData<T>,
    /// Always one. Being unsized keeps `mem::swap` from moving a view out of its borrow.
    memory: [Memory],
}

impl<T: Pod> Slice<T> {
    /// Sees `memory` as elements. For use by memory types.
    ///
    /// # Safety
    /// It is a buffer, SVM or USM of a whole number of `T`. Nothing writes it during the borrow.
    #[inline]
    pub unsafe fn from_memory(memory: &Memory) -> &Self {
        // SAFETY: `Self` is a transparent wrapper.
        unsafe { &*(ptr::from_ref(slice::from_ref(memory)) as *const Self) }
    }

    /// Sees `memory` as elements that may be written. For use by memory types.
    ///
    /// # Safety
    /// It is a buffer, SVM or USM of a whole number of `T`. Nothing else uses it during the borrow.
    #[inline]
    pub unsafe fn from_memory_mut(memory: &mut Memory) -> &mut Self {
        // SAFETY: `Self` is a transparent wrapper.
        unsafe { &mut *(ptr::from_mut(slice::from_mut(memory)) as *mut Self) }
    }

    /// The memory, to name in a [`Command`]. For use by memory types.
    #[inline]
    pub fn memory(&self) -> &Memory {
        &self.memory[0]
    }

    /// The bytes that `range` covers. For use by memory types.
    ///
    /// # Errors
    /// The range is out of range.
    pub fn byte_range(&self, range: impl RangeBounds<usize>) -> Result<Range<usize>> {
        Ok(self.locate(range)?.span)
    }

    /// The number of elements.
    #[inline]
    pub fn len(&self) -> usize {
        self.memory().bytes().len() / element_size::<T>()
    }

    /// Whether there are no elements.
    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    /// The memory's context.
    pub fn context(&self) -> &Context {
        self.memory().context()
    }

    /// The same bytes as elements of another type.
    ///
    /// # Errors
    /// They are not a whole number of `U`, or not aligned for it.
    pub fn cast<U: Pod>(&self) -> Result<&Slice<U>> {
        self.check_cast::<U>()?;
        // SAFETY: the length was checked, and the borrow carries over.
        Ok(unsafe { Slice::from_memory(self.memory()) })
    }

    /// Like [`cast`](Self::cast), for writing.
    ///
    /// # Errors
    /// As for `cast`.
    pub fn cast_mut<U: Pod>(&mut self) -> Result<&mut Slice<U>> {
        self.check_cast::<U>()?;
        // SAFETY: the length was checked, and the borrow carries over.
        Ok(unsafe { Slice::from_memory_mut(&mut self.memory[0]) })
    }

    pub(super) fn check_cast<U>(&self) -> Result<()> {
        let (bytes, name) = (self.memory().bytes(), std::any::type_name::<U>());
        let (size, alignment) = (element_size::<U>(), align_of::<U>());
        if bytes.len() % size != 0 {
            refuse!(
                LengthMismatch,
                "{} bytes are not a whole number of {name}, which takes {size}",
                bytes.len()
            );
        }
        if bytes.start % alignment != 0 {
            refuse!(
                Misaligned,
                "the view starts at byte {}, but {name} needs a multiple of {alignment}",
                bytes.start
            );
        }
        Ok(())
    }

    /// Starts moving the memory to the queue's device, ahead of its use there.
    ///
    /// # Errors
    /// The driver is older than OpenCL 1.2, or than 2.1 for SVM.
    #[doc(alias("clEnqueueMigrateMemObjects", "clEnqueueSVMMigrateMem"))]
    pub fn migrate(&mut self, queue: &Queue) -> Result<()> {
        self.migrate_with(queue, MigrationFlags::empty())
    }

    /// Starts moving the memory to the host, ahead of a map.
    ///
    /// # Errors
    /// As for [`migrate`](Self::migrate).
    pub fn migrate_to_host(&mut self, queue: &Queue) -> Result<()> {
        self.migrate_with(queue, MigrationFlags::HOST)
    }

    fn migrate_with(&mut self, queue: &Queue, flags: MigrationFlags) -> Result<()> {
        let memory = self.memory();
        if self.is_empty() {
            return memory.check_context(queue.context());
        }
        queue.device().require(ocl_core::Need::V1_2, "a migration")?;
        let (place, bytes) = (memory.place(), memory.bytes().len());
        let mut command = Command::new(queue, "migrate");
        command.uses(memory, Access::Write).moves(bytes);
        // There the memory is the host's anyway. PoCL 3 would free an event twice if another thread
        // used the buffer meanwhile.
        let is_on_pocls_host = flags == MigrationFlags::HOST
            && queue.device().is_cpu()
            && queue.context().is_of(POCL)?;
        // On NVIDIA `ocl-core` enqueues a marker, which out of order would wait for every command.
        let is_moot = is_on_pocls_host || queue.context().root().is_nvidia;
        // SAFETY: it is one command, on this memory alone.
        unsafe {
            command.submit(|raw, order| match is_moot {
                true => queue.timeline().enqueue_turn(order),
                false => place.enqueue_migrate(raw, bytes, flags, order),
            })
        }
    }

    /// Asks the driver one of [`info::mem`](crate::info::mem). A buffer from the pool may be
    /// larger than its elements.
    ///
    /// # Errors
    /// The memory is empty, SVM or USM, which have no object to ask.
    #[doc(alias = "clGetMemObjectInfo")]
    pub fn info<R>(&self, query: Query<cl::Mem, R>) -> Result<R> {
        // SAFETY: `self` keeps the object live.
        Ok(unsafe { cl::get_info(self.memory().require_object("a query")?, query) }?)
    }

    /// The driver's handle, valid while `self` lives, for raw commands on `queue` that read it.
    ///
    /// Those that are enqueued next come after this library's writes. The object may be larger than
    /// the elements.
    ///
    /// # Errors
    /// The memory is empty, SVM or USM.
    pub fn as_raw(&self, queue: &Queue) -> Result<cl::Mem> {
        // SAFETY: it only reads.
        unsafe { self.memory().expose(queue, Access::Read) }
    }

    /// Like [`as_raw`](Self::as_raw), for raw commands that write it. This library's later commands
    /// come after them only on that queue, and only if it is in order.
    ///
    /// # Errors
    /// As for `as_raw`.
    pub fn as_raw_mut(&mut self, queue: &Queue) -> Result<cl::Mem> {
        // SAFETY: the borrow is mutable.
        unsafe { self.memory().expose(queue, Access::Write) }
    }
}

impl<T: Pod> fmt::Debug for Slice<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        super::describe::<T>(f, "Slice", self.len())
    }
}
