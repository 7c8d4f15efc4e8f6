//! `cl_intel_unified_shared_memory`. An `alignment` of 0 suits every OpenCL C type.

use std::ptr::{self, NonNull};

use crate::gate::extension;
use crate::*;

/// Has `allocate` make `size` bytes, given a property list.
fn allocation(
    function: &'static str,
    flags: UsmFlags,
    size: usize,
    alignment: u32,
    allocate: impl FnOnce(*const u64) -> Result<NonNull<u8>>,
) -> Result<NonNull<[u8]>> {
    check::allocation(function, size, alignment)?;
    let both =
        flags.contains(UsmFlags::INITIAL_PLACEMENT_DEVICE | UsmFlags::INITIAL_PLACEMENT_HOST);
    check::agree(function, !both, "give only one initial placement")?;
    let list = [sys::CL_MEM_ALLOC_FLAGS_INTEL as _, flags.bits(), 0];
    let start = allocate(if flags.is_empty() { ptr::null() } else { list.as_ptr() })?;
    Ok(NonNull::slice_from_raw_parts(start, size))
}

/// Allocates host memory that devices can use too.
#[doc = contract!()]
#[doc(alias = "clHostMemAllocINTEL")]
pub unsafe fn host_mem_alloc_intel(
    context: Context,
    flags: UsmFlags,
    size: usize,
    alignment: u32,
) -> Result<NonNull<[u8]>> {
    // SAFETY: the context is live, and the list is null or terminated.
    allocation("clHostMemAllocINTEL", flags, size, alignment, |list| unsafe {
        create!(clHostMemAllocINTEL(context.as_raw(), list, size, alignment) if extension(context, Need::Usm))
    })
}

/// Allocates memory that only the device may touch.
#[doc = contract!()]
#[doc(alias = "clDeviceMemAllocINTEL")]
pub unsafe fn device_mem_alloc_intel(
    context: Context,
    device: Device,
    flags: UsmFlags,
    size: usize,
    alignment: u32,
) -> Result<NonNull<[u8]>> {
    // SAFETY: the handles are live, and the list is null or terminated.
    allocation("clDeviceMemAllocINTEL", flags, size, alignment, |list| unsafe {
        create!(clDeviceMemAllocINTEL(context.as_raw(), device.as_raw(), list, size, alignment)
            if extension(device, Need::Usm))
    })
}

/// Allocates memory that migrates between the host and `device`, or every device if `None`.
#[doc = contract!()]
#[doc(alias = "clSharedMemAllocINTEL")]
pub unsafe fn shared_mem_alloc_intel(
    context: Context,
    device: Option<Device>,
    flags: UsmFlags,
    size: usize,
    alignment: u32,
) -> Result<NonNull<[u8]>> {
    let device = device.map_or(ptr::null_mut(), Device::as_raw);
    // SAFETY: the handles are live, and the list is null or terminated.
    allocation("clSharedMemAllocINTEL", flags, size, alignment, |list| unsafe {
        create!(clSharedMemAllocINTEL(context.as_raw(), device, list, size, alignment)
            if extension(context, Need::Usm))
    })
}

/// Frees an allocation at once, without waiting for commands.
#[doc = contract!("`start` is an allocation of this context, and nothing uses it any more.")]
#[doc(alias = "clMemFreeINTEL")]
pub unsafe fn mem_free_intel(context: Context, start: NonNull<u8>) -> Result<()> {
    // SAFETY: the context is live, and the caller gives up the allocation.
    unsafe {
        call!(clMemFreeINTEL(context.as_raw(), start.as_ptr().cast()) if extension(context, Need::Usm))
    }
}

/// Waits for the commands that use an allocation, then frees it.
#[doc = contract!("`start` is an allocation of this context, and is not used again.")]
#[doc(alias = "clMemBlockingFreeINTEL")]
pub unsafe fn mem_blocking_free_intel(context: Context, start: NonNull<u8>) -> Result<()> {
    // SAFETY: the context is live, and the caller gives up the allocation.
    unsafe {
        call!(clMemBlockingFreeINTEL(context.as_raw(), start.as_ptr().cast()) if extension(context, Need::Usm))
    }
}

/// Sets a pointer argument to an address in unified shared memory, or to null.
#[doc = contract!()]
#[doc(alias = "clSetKernelArgMemPointerINTEL")]
#[inline]
pub unsafe fn set_kernel_arg_mem_pointer_intel<T>(
    kernel: Kernel,
    index: u32,
    address: *const T,
) -> Result<()> {
    // SAFETY: the kernel is live.
    unsafe {
        call!(clSetKernelArgMemPointerINTEL(kernel.as_raw(), index, address.cast()) if extension(kernel, Need::Usm))
    }
}

/// Repeats `pattern` over a range, which is aligned to the pattern's size.
#[doc = contract!("The range is inside a live allocation.")]
#[doc(alias = "clEnqueueMemFillINTEL")]
pub unsafe fn enqueue_mem_fill_intel<T, P: Copy>(
    queue: Queue,
    range: *mut [T],
    pattern: &P,
    order: Order<'_>,
) -> Result<()> {
    let size = check::fill_slice::<T, P>("clEnqueueMemFillINTEL", range)?;
    let pattern = ptr::from_ref(pattern).cast();
    // SAFETY: the handles are live, the range holds `size` bytes, and `pattern` points to a `P`.
    unsafe {
        if size == 0 {
            return order.without_command(queue, Blocking::No);
        }
        enqueue!(order, clEnqueueMemFillINTEL(queue.as_raw(), range.cast(), pattern, size_of::<P>(), size)
            if extension(queue, Need::Usm))
    }
}

/// Copies between two equally long ranges of unified or host memory, which do not overlap.
#[doc = contract!("Both ranges are valid.")]
#[doc(alias = "clEnqueueMemcpyINTEL")]
pub unsafe fn enqueue_memcpy_intel<T: Copy>(
    queue: Queue,
    blocking: Blocking,
    to: *mut [T],
    from: *const [T],
    order: Order<'_>,
) -> Result<()> {
    let size = check::copy_len("clEnqueueMemcpyINTEL", to, from)?;
    // SAFETY: the handles are live, and both ranges hold `size` bytes.
    unsafe {
        if size == 0 {
            return order.without_command(queue, blocking);
        }
        enqueue!(order, clEnqueueMemcpyINTEL(queue.as_raw(), blocking as _, to.cast(), from.cast(), size)
            if extension(queue, Need::Usm))
    }
}

/// Moves a range of a shared allocation to the queue's device, or to the host.
#[doc = contract!("The range is inside a live allocation.")]
#[doc(alias = "clEnqueueMigrateMemINTEL")]
pub unsafe fn enqueue_migrate_mem_intel(
    queue: Queue,
    range: *const [u8],
    flags: MigrationFlags,
    order: Order<'_>,
) -> Result<()> {
    // SAFETY: the handles are live, and the range is valid.
    unsafe {
        enqueue!(order, clEnqueueMigrateMemINTEL(queue.as_raw(), range.cast(), range.len(), flags.bits())
            if extension(queue, Need::Usm))
    }
}

/// Gives the driver a vendor's hint about a range of a shared allocation.
#[doc = contract!("The range is inside a live allocation.")]
#[doc(alias = "clEnqueueMemAdviseINTEL")]
pub unsafe fn enqueue_mem_advise_intel(
    queue: Queue,
    range: *const [u8],
    advice: u32,
    order: Order<'_>,
) -> Result<()> {
    // SAFETY: the handles are live, and the range is valid.
    unsafe {
        enqueue!(order, clEnqueueMemAdviseINTEL(queue.as_raw(), range.cast(), range.len(), advice)
            if extension(queue, Need::Usm))
    }
}
