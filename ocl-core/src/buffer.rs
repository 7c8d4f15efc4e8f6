//! Buffers. Offsets and sizes are bytes.

use std::ptr::{self, NonNull};

use crate::gate::needs;
use crate::property::property_list;
use crate::*;

/// Creates a buffer of `size` bytes.
#[doc = contract!("Adopted memory is kept as [`HostData::adopt`] says.")]
#[doc(alias = "clCreateBuffer")]
pub unsafe fn create_buffer(
    context: Context,
    flags: MemFlags,
    size: usize,
    host: HostData<'_>,
) -> Result<Mem> {
    let (flags, host) = host.check("clCreateBuffer", flags, || Ok(size))?;
    // SAFETY: the context is live, and `host` is null or holds `size` bytes.
    unsafe { create!(clCreateBuffer(context.as_raw(), flags, size, host)) }
}

/// Like [`create_buffer`], with the properties that extensions define.
#[doc = contract!("Adopted memory is kept as [`HostData::adopt`] says.")]
#[doc(alias = "clCreateBufferWithProperties")]
pub unsafe fn create_buffer_with_properties(
    context: Context,
    properties: &[Property],
    flags: MemFlags,
    size: usize,
    host: HostData<'_>,
) -> Result<Mem> {
    const F: &str = "clCreateBufferWithProperties";
    let list = property_list(F, &[], properties)?;
    let (flags, host) = host.check(F, flags, || Ok(size))?;
    // SAFETY: the context is live, the list is terminated, and `host` is null or holds `size` bytes.
    unsafe {
        create!(clCreateBufferWithProperties(context.as_raw(), list.as_ptr(), flags, size, host)
            if needs(context, Need::V3_0))
    }
}

/// Creates a view of a part of a buffer. Flags that are left out are inherited.
#[doc = contract!()]
#[doc(alias = "clCreateSubBuffer")]
pub unsafe fn create_sub_buffer(
    buffer: Mem,
    flags: MemFlags,
    offset: usize,
    size: usize,
) -> Result<Mem> {
    const F: &str = "clCreateSubBuffer";
    check::mem_flags(F, flags)?;
    check::range(F, offset, size)?;
    let kind = sys::CL_BUFFER_CREATE_TYPE_REGION;
    let region = sys::cl_buffer_region { origin: offset, size };
    // SAFETY: the buffer is live, and `region` is the record that `kind` calls for.
    unsafe {
        create!(clCreateSubBuffer(buffer.as_raw(), flags.bits(), kind, (&raw const region).cast())
            if needs(buffer, Need::V1_1))
    }
}

/// Fills `into` from the buffer, starting at `offset`.
#[doc = contract!()]
#[doc(alias = "clEnqueueReadBuffer")]
#[inline]
pub unsafe fn enqueue_read_buffer<T: Copy>(
    queue: Queue,
    buffer: Mem,
    blocking: Blocking,
    offset: usize,
    into: &mut [T],
    order: Order<'_>,
) -> Result<()> {
    let (size, host) = (size_of_val(into), into.as_mut_ptr().cast());
    check::range("clEnqueueReadBuffer", offset, size)?;
    // SAFETY: the handles are live, and `host` holds `size` bytes for as long as the command runs.
    unsafe {
        if size == 0 {
            return order.without_command(queue, blocking);
        }
        enqueue!(
            order,
            clEnqueueReadBuffer(queue.as_raw(), buffer.as_raw(), blocking as _, offset, size, host)
        )
    }
}

/// Writes all of `from` to the buffer, starting at `offset`.
#[doc = contract!()]
#[doc(alias = "clEnqueueWriteBuffer")]
#[inline]
pub unsafe fn enqueue_write_buffer<T: Copy>(
    queue: Queue,
    buffer: Mem,
    blocking: Blocking,
    offset: usize,
    from: &[T],
    order: Order<'_>,
) -> Result<()> {
    let (size, host) = (size_of_val(from), from.as_ptr().cast());
    check::range("clEnqueueWriteBuffer", offset, size)?;
    // SAFETY: the handles are live, and `host` holds `size` bytes for as long as the command runs.
    unsafe {
        if size == 0 {
            return order.without_command(queue, blocking);
        }
        enqueue!(
            order,
            clEnqueueWriteBuffer(
                queue.as_raw(),
                buffer.as_raw(),
                blocking as _,
                offset,
                size,
                host
            )
        )
    }
}

/// Copies `size` bytes between buffers, or between parts of one that do not overlap.
#[doc = contract!()]
#[doc(alias = "clEnqueueCopyBuffer")]
#[inline]
pub unsafe fn enqueue_copy_buffer(
    queue: Queue,
    from: Mem,
    to: Mem,
    from_offset: usize,
    to_offset: usize,
    size: usize,
    order: Order<'_>,
) -> Result<()> {
    check::copy_ranges("clEnqueueCopyBuffer", from_offset, to_offset, size)?;
    // SAFETY: the handles are live.
    unsafe {
        if size == 0 {
            return order.without_command(queue, Blocking::No);
        }
        enqueue!(
            order,
            clEnqueueCopyBuffer(
                queue.as_raw(),
                from.as_raw(),
                to.as_raw(),
                from_offset,
                to_offset,
                size
            )
        )
    }
}

/// Repeats `pattern` over `size` bytes of the buffer. The pattern is copied during the call.
#[doc = contract!()]
#[doc(alias = "clEnqueueFillBuffer")]
#[inline]
pub unsafe fn enqueue_fill_buffer<T: Copy>(
    queue: Queue,
    buffer: Mem,
    pattern: &T,
    offset: usize,
    size: usize,
    order: Order<'_>,
) -> Result<()> {
    check::fill::<T>("clEnqueueFillBuffer", offset, size)?;
    let pattern = ptr::from_ref(pattern).cast();
    // SAFETY: the handles are live, and `pattern` points to a `T`.
    unsafe {
        if size == 0 {
            return order.without_command(queue, Blocking::No);
        }
        let fill = |buffer: Mem, bytes: std::ops::Range<usize>, order: Order<'_>| {
            enqueue!(order, clEnqueueFillBuffer(queue.as_raw(), buffer.as_raw(), pattern, size_of::<T>(), bytes.start, bytes.len())
                if needs(queue, Need::V1_2))
        };
        let bytes = offset..offset + size;
        if bytes.end / size_of::<T>() > nvidia::MOST_PATTERNS && nvidia::drives(queue)? {
            return nvidia::fill_by_copies(queue, buffer, bytes, order, fill);
        }
        fill(buffer, bytes, order)
    }
}

/// Maps `size` bytes of the buffer, usable from the command's completion until
/// [`enqueue_unmap_mem_object`].
#[doc = contract!()]
#[doc(alias = "clEnqueueMapBuffer")]
#[inline]
pub unsafe fn enqueue_map_buffer(
    queue: Queue,
    buffer: Mem,
    blocking: Blocking,
    flags: MapFlags,
    offset: usize,
    size: usize,
    order: Order<'_>,
) -> Result<NonNull<[u8]>> {
    const F: &str = "clEnqueueMapBuffer";
    check::range(F, offset, size)?;
    check::not_empty(F, "size", size == 0)?;
    // SAFETY: the handles are live.
    let start = unsafe {
        order.enforce_map(queue, blocking, flags, |order| order.submit(F, |count, wait, event| {
                create!(clEnqueueMapBuffer(
                    queue.as_raw(), buffer.as_raw(), blocking as _, flags.bits(), offset, size, count, wait, event,
                ) if needs(queue, check::map_flags(F, flags)?))
}))
    }?;
    Ok(NonNull::slice_from_raw_parts(start, size))
}
