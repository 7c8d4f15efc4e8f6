//! Device memory as a slice on the host.

use std::fmt;
use std::marker::PhantomData;
use std::ops::{Deref, DerefMut, Range, RangeBounds};
use std::ptr::NonNull;

use bytemuck::Pod;
use ocl_core::Blocking;

use super::{Slice, aligned};
use crate::error::refuse;
use crate::memory::{Access, Mapping, Memory};
use crate::{PendingMap, Queue, Result};

impl<T: Pod> Slice<T> {
    /// Waits for pending writes, and shows `range` to the host until the guard is dropped.
    ///
    /// ```
    /// use ocl_hl::{Buffer, Queue};
    ///
    /// let queue = Queue::auto()?;
    /// let mut buffer = Buffer::<u32>::zeroed(&queue, 4)?;
    /// buffer.map_mut(&queue, 2..)?.copy_from_slice(&[7, 8]);
    /// assert_eq!(*buffer.map(&queue, ..)?, [0, 0, 7, 8]);
    /// # Ok::<(), ocl_hl::Error>(())
    /// ```
    ///
    /// # Errors
    /// The range is out of range, or the memory is USM on a device.
    #[doc(alias("clEnqueueMapBuffer", "clEnqueueSVMMap"))]
    pub fn map(&self, queue: &Queue, range: impl RangeBounds<usize>) -> Result<Map<'_, T>> {
        self.map_now(queue, range, Access::Read)
    }

    /// Like [`map`](Self::map), for writing too. It waits for pending reads as well.
    ///
    /// # Errors
    /// As for `map`.
    pub fn map_mut(
        &mut self,
        queue: &Queue,
        range: impl RangeBounds<usize>,
    ) -> Result<MapMut<'_, T>> {
        self.map_now(queue, range, Access::Write).map(MapMut::of)
    }

    /// Starts a [`map`](Self::map), to wait for or `.await`.
    ///
    /// # Errors
    /// As for `map`.
    pub fn map_async(
        &self,
        queue: &Queue,
        range: impl RangeBounds<usize>,
    ) -> Result<PendingMap<'_, Map<'_, T>>> {
        self.map_later(queue, range, Access::Read, |map| map)
    }

    /// Starts a [`map_mut`](Self::map_mut), to wait for or `.await`.
    ///
    /// # Errors
    /// As for [`map`](Self::map).
    pub fn map_mut_async(
        &mut self,
        queue: &Queue,
        range: impl RangeBounds<usize>,
    ) -> Result<PendingMap<'_, MapMut<'_, T>>> {
        self.map_later(queue, range, Access::Write, MapMut::of)
    }

    /// The bytes of `range`, if the host can map them so.
    fn mappable(&self, range: impl RangeBounds<usize>, access: Access) -> Result<Range<usize>> {
        if access.writes() {
            // The guard can be read, which a map for writing alone does not allow.
            self.memory().check_host_access(Access::Read)?;
        }
        let bytes = self.locate(range)?.span;
        if !bytes.is_empty() && !self.memory().place().can_be_mapped() {
            refuse!(
                Unsupported,
                "the host cannot map USM that is on a device; read and write it instead"
            );
        }
        Ok(bytes)
    }

    /// Only a method that takes `&mut self` asks for more than reading.
    fn map_now(
        &self,
        queue: &Queue,
        range: impl RangeBounds<usize>,
        access: Access,
    ) -> Result<Map<'_, T>> {
        // SAFETY: the bytes lie inside the memory, and the guard holds the borrow.
        unsafe {
            Map::start(queue, self.memory(), self.mappable(range, access)?, access, Blocking::Yes)
        }
    }

    /// As for [`map_now`](Self::map_now).
    fn map_later<'a, G: 'a>(
        &'a self,
        queue: &Queue,
        range: impl RangeBounds<usize>,
        access: Access,
        guard: fn(Map<'a, T>) -> G,
    ) -> Result<PendingMap<'a, G>> {
        let (bytes, memory) = (self.mappable(range, access)?, self.memory());
        // SAFETY: the bytes lie inside the memory, and the result holds the borrow and the guard back.
        unsafe {
            PendingMap::start(queue, (!bytes.is_empty()).then_some(memory), access, move |queue| {
                let map = Map::start(queue, memory, bytes, access, Blocking::No)?;
                let event = map.mapping.as_ref().and_then(Mapping::event).cloned();
                Ok((guard(map), event))
            })
        }
    }
}

/// Mapped elements, which deref to `[T]`. Dropping it unmaps them.
#[doc(alias("clEnqueueUnmapMemObject", "clEnqueueSVMUnmap"))]
pub struct Map<'a, T> {
    /// `None` if it is empty.
    mapping: Option<Mapping<'a>>,
    start: NonNull<T>,
    len: usize,
}

/// Mapped elements that may be written. The device sees the changes once it is dropped.
pub struct MapMut<'a, T>(Map<'a, T>, PhantomData<&'a mut [T]>);

// SAFETY: it stands for a shared slice, and any thread may unmap.
unsafe impl<T: Sync> Send for Map<'_, T> {}
// SAFETY: as for `Send`.
unsafe impl<T: Sync> Sync for Map<'_, T> {}

impl<'a, T: Pod> Map<'a, T> {
    /// # Safety
    /// As for [`Mapping::of_bytes`], but `bytes` may be empty. The guard is not read before the map has ended.
    unsafe fn start(
        queue: &Queue,
        memory: &'a Memory,
        bytes: Range<usize>,
        access: Access,
        blocking: Blocking,
    ) -> Result<Self> {
        let len = bytes.len() / size_of::<T>();
        if len == 0 {
            memory.check_context(queue.context())?;
            return Ok(Self { mapping: None, start: NonNull::dangling(), len });
        }
        // SAFETY: passed on to the caller.
        let mapping = unsafe { Mapping::of_bytes(queue, memory, bytes, access, blocking) }?;
        Ok(Self { start: aligned(mapping.address().as_ptr())?, mapping: Some(mapping), len })
    }
}

impl<'a, T> MapMut<'a, T> {
    fn of(map: Map<'a, T>) -> Self {
        Self(map, PhantomData)
    }

    /// Unmaps, and unlike dropping, reports a failure at once.
    ///
    /// # Errors
    /// The driver refuses. What was written is then lost, and reading it is an error.
    pub fn unmap(self) -> Result<()> {
        self.0.mapping.map_or(Ok(()), Mapping::unmap)
    }
}

impl<T> Deref for Map<'_, T> {
    type Target = [T];

    fn deref(&self) -> &[T] {
        // SAFETY: a guard is handed out only when its map is complete, and writes are refused until
        // it is unmapped.
        unsafe { std::slice::from_raw_parts(self.start.as_ptr(), self.len) }
    }
}

impl<T> Deref for MapMut<'_, T> {
    type Target = [T];

    fn deref(&self) -> &[T] {
        &self.0
    }
}

impl<T> DerefMut for MapMut<'_, T> {
    fn deref_mut(&mut self) -> &mut [T] {
        // SAFETY: as for `Map`, and every other use is refused too.
        unsafe { std::slice::from_raw_parts_mut(self.0.start.as_ptr(), self.0.len) }
    }
}

impl<T: fmt::Debug> fmt::Debug for Map<'_, T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        (**self).fmt(f)
    }
}

impl<T: fmt::Debug> fmt::Debug for MapMut<'_, T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)
    }
}
