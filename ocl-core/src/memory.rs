//! What buffers, images and pipes have in common.

use std::ffi::c_void;
use std::marker::PhantomData;
use std::ptr::{self, NonNull};

use crate::gate::needs;
use crate::*;

/// The host memory that a new buffer or image starts from. It brings its own flag.
#[derive(Clone, Copy, Debug)]
pub struct HostData<'a> {
    start: *mut c_void,
    bytes: usize,
    flag: MemFlags,
    borrow: PhantomData<&'a [u8]>,
}

impl<'a> HostData<'a> {
    /// No data: the contents are undefined.
    pub const NONE: Self =
        Self { start: ptr::null_mut(), bytes: 0, flag: MemFlags::empty(), borrow: PhantomData };

    /// `COPY_HOST_PTR`: the data is copied during the call.
    pub fn copy<T: Copy>(data: &'a [T]) -> Self {
        Self { flag: MemFlags::COPY_HOST_PTR, ..Self::adopt(ptr::from_ref(data).cast_mut()) }
    }

    /// `USE_HOST_PTR`: the memory becomes the object's storage. It must stay valid, and be touched
    /// only through the object, until the object's destructor callback.
    pub fn adopt<T: Copy>(memory: *mut [T]) -> Self {
        let bytes = memory.len().saturating_mul(size_of::<T>());
        Self { start: memory.cast(), bytes, flag: MemFlags::USE_HOST_PTR, borrow: PhantomData }
    }

    /// The flags and pointer for an object that reads `needed()` bytes from the host.
    pub(crate) fn check(
        self,
        function: &'static str,
        flags: MemFlags,
        needed: impl FnOnce() -> Result<usize>,
    ) -> Result<(u64, *mut c_void)> {
        let stated = flags & (MemFlags::USE_HOST_PTR | MemFlags::COPY_HOST_PTR);
        let conflict = "COPY_HOST_PTR needs HostData::copy, and USE_HOST_PTR needs HostData::adopt";
        check::mem_flags(function, flags | self.flag)?;
        check::agree(function, self.flag.contains(stated), conflict)?;
        if !self.flag.is_empty() {
            check::host_len(function, needed()?, self.bytes)?;
        }
        Ok(((flags | self.flag).bits(), self.start))
    }
}

/// Creates a pipe that holds up to `max_packets` packets of `packet_size` bytes.
#[doc = contract!()]
#[doc(alias = "clCreatePipe")]
pub unsafe fn create_pipe(
    context: Context,
    flags: MemFlags,
    packet_size: u32,
    max_packets: u32,
) -> Result<Mem> {
    check::mem_flags("clCreatePipe", flags)?;
    // SAFETY: the context is live.
    unsafe {
        create!(clCreatePipe(context.as_raw(), flags.bits(), packet_size, max_packets, ptr::null())
            if needs(context, Need::Pipes))
    }
}

/// Runs a closure when the memory object is destroyed. The last one registered runs first.
#[doc = contract!()]
#[doc(alias = "clSetMemObjectDestructorCallback")]
pub unsafe fn set_mem_object_destructor_callback(
    mem: Mem,
    destroyed: impl FnOnce() + Send + 'static,
) -> Result<()> {
    // SAFETY: the object is live.
    let register = |ticket| unsafe {
        call!(clSetMemObjectDestructorCallback(mem.as_raw(), Some(callback::with_object), ticket)
            if needs(mem, Need::V1_1))
    };
    callback::once(|_, _| destroyed(), register)
}

/// Ends a map of a buffer or an image.
#[doc = contract!("`mapped` came from a map of `mem`, and is not used again.")]
#[doc(alias = "clEnqueueUnmapMemObject")]
#[inline]
pub unsafe fn enqueue_unmap_mem_object(
    queue: Queue,
    mem: Mem,
    mapped: NonNull<u8>,
    order: Order<'_>,
) -> Result<()> {
    let mapped = mapped.as_ptr().cast();
    // SAFETY: the handles are live, and the caller gives up the map.
    unsafe { enqueue!(order, clEnqueueUnmapMemObject(queue.as_raw(), mem.as_raw(), mapped)) }
}

/// Moves memory objects to the queue's device, or to the host, ahead of their use.
///
/// On NVIDIA it only keeps the order: there a migration crashes for a sub-buffer or behind a user
/// event, and memory moves when it is used.
#[doc = contract!()]
#[doc(alias = "clEnqueueMigrateMemObjects")]
pub unsafe fn enqueue_migrate_mem_objects(
    queue: Queue,
    mems: &[Mem],
    flags: MigrationFlags,
    order: Order<'_>,
) -> Result<()> {
    let (count, mems) = check::filled_array("clEnqueueMigrateMemObjects", "list of objects", mems)?;
    // SAFETY: the handles are live.
    unsafe {
        if nvidia::drives(queue)? {
            return order.without_command(queue, Blocking::No);
        }
        enqueue!(order, clEnqueueMigrateMemObjects(queue.as_raw(), count, mems, flags.bits())
            if needs(queue, Need::V1_2))
    }
}
