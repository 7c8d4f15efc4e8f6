//! Shared virtual memory. Ranges are raw slices, because the host may not touch them unmapped.

use std::ffi::c_void;
use std::ptr::{self, NonNull};
use std::sync::atomic::AtomicPtr;

use crate::gate::needs;
use crate::*;

/// Allocates `size` bytes. An `alignment` of 0 suits every OpenCL C type.
///
/// The driver gives no reason for a refusal, so any is `MEM_OBJECT_ALLOCATION_FAILURE`.
#[doc = contract!()]
#[doc(alias = "clSVMAlloc")]
pub unsafe fn svm_alloc(
    context: Context,
    flags: MemFlags,
    size: usize,
    alignment: u32,
) -> Result<NonNull<[u8]>> {
    const F: &str = "clSVMAlloc";
    check::mem_flags(F, flags)?;
    check::allocation(F, size, alignment)?;
    let need = if flags.contains(MemFlags::SVM_ATOMICS) {
        Need::SvmAtomics
    } else if flags.contains(MemFlags::SVM_FINE_GRAIN_BUFFER) {
        Need::SvmFineGrain
    } else {
        Need::Svm
    };
    // SAFETY: the context is live.
    let start = unsafe {
        let allocate = function!(needs(context, need) => clSVMAlloc);
        let alone = nvidia::alone_with_svm(context);
        let attempt = |_| NonNull::new(allocate(context.as_raw(), flags.bits(), size, alignment));
        (0..if alone.is_some() { nvidia::SVM_ATTEMPTS } else { 1 }).find_map(attempt)
    };
    let refused = Error::Driver { function: F, code: ErrorCode::MEM_OBJECT_ALLOCATION_FAILURE };
    Ok(NonNull::slice_from_raw_parts(start.ok_or(refused)?.cast(), size))
}

/// Frees an allocation at once, without waiting for commands.
#[doc = contract!("`start` came from [`svm_alloc`] on this context, and nothing uses it any more.")]
#[doc(alias = "clSVMFree")]
pub unsafe fn svm_free(context: Context, start: NonNull<u8>) -> Result<()> {
    // SAFETY: the context is live, and the caller gives up the allocation.
    unsafe {
        let _alone = nvidia::alone_with_svm(context);
        function!(needs(context, Need::Svm) => clSVMFree)(context.as_raw(), start.as_ptr().cast())
    };
    Ok(())
}

/// Frees, in the driver's place, the pointers that were given to [`enqueue_svm_free`].
pub type SvmFree = Box<dyn FnOnce(&[NonNull<u8>]) + Send>;

/// Frees allocations in their turn on the queue, or has `free` do it.
#[doc = contract!("No later command uses them. Without `free`, each came from [`svm_alloc`].")]
#[doc(alias = "clEnqueueSVMFree")]
pub unsafe fn enqueue_svm_free(
    queue: Queue,
    starts: &[NonNull<u8>],
    free: Option<SvmFree>,
    order: Order<'_>,
) -> Result<()> {
    extern "system" fn run(
        queue: sys::cl_command_queue,
        _: u32,
        _: *mut *mut c_void,
        ticket: *mut c_void,
    ) {
        callback::with_object(queue, ticket);
    }
    let (count, list) =
        check::filled_array::<_, *mut c_void>("clEnqueueSVMFree", "list of pointers", starts)?;
    // SAFETY: the handles are live, the driver only reads the list, and the caller gives it up.
    let submit = |run, ticket| unsafe {
        enqueue!(order, clEnqueueSVMFree(queue.as_raw(), count, list.cast_mut(), run, ticket)
            if needs(queue, Need::Svm))
    };
    let Some(free) = free else { return submit(None, ptr::null_mut()) };
    // `AtomicPtr` is the pointer that may go to another thread.
    let starts: Vec<_> = starts.iter().map(|start| AtomicPtr::new(start.as_ptr())).collect();
    let call = move |_, _| {
        let starts = starts.into_iter().filter_map(|start| NonNull::new(start.into_inner()));
        free(&starts.collect::<Vec<_>>());
    };
    callback::once(call, |ticket| submit(Some(run), ticket))
}

/// Copies between two equally long ranges of shared or host memory, which do not overlap.
#[doc = contract!("Both ranges are valid.")]
#[doc(alias = "clEnqueueSVMMemcpy")]
pub unsafe fn enqueue_svm_memcpy<T: Copy>(
    queue: Queue,
    blocking: Blocking,
    to: *mut [T],
    from: *const [T],
    order: Order<'_>,
) -> Result<()> {
    let size = check::copy_len("clEnqueueSVMMemcpy", to, from)?;
    // SAFETY: the handles are live, and both ranges hold `size` bytes.
    unsafe {
        if size == 0 {
            return order.without_command(queue, blocking);
        }
        enqueue!(order, clEnqueueSVMMemcpy(queue.as_raw(), blocking as _, to.cast(), from.cast(), size)
            if needs(queue, Need::Svm))
    }
}

/// Repeats `pattern` over a range, which is aligned to the pattern's size.
#[doc = contract!("The range is inside a live allocation.")]
#[doc(alias = "clEnqueueSVMMemFill")]
pub unsafe fn enqueue_svm_mem_fill<T, P: Copy>(
    queue: Queue,
    range: *mut [T],
    pattern: &P,
    mut order: Order<'_>,
) -> Result<()> {
    let size = check::fill_slice::<T, P>("clEnqueueSVMMemFill", range)?;
    // SAFETY: the handles are live, and the range holds `size` bytes.
    unsafe {
        if size == 0 {
            return order.without_command(queue, Blocking::No);
        }
        let mut fill = |pattern: &P| {
            let order = Order { wait: order.wait, event: order.event.as_deref_mut() };
            enqueue!(order, clEnqueueSVMMemFill(queue.as_raw(), range.cast(), ptr::from_ref(pattern).cast(), size_of::<P>(), size)
                if needs(queue, Need::Svm))
        };
        match fill(pattern) {
            Err(error)
                if error.code() == Some(ErrorCode::INVALID_VALUE) && nvidia::drives(queue)? =>
            {
                nvidia::with_static_copy(pattern, fill)
            }
            result => result,
        }
    }
}

/// Lets the host use a coarse-grained range, from the command's completion until the unmap.
#[doc = contract!("The range is inside a live allocation.")]
#[doc(alias = "clEnqueueSVMMap")]
pub unsafe fn enqueue_svm_map<T>(
    queue: Queue,
    blocking: Blocking,
    flags: MapFlags,
    range: *mut [T],
    order: Order<'_>,
) -> Result<()> {
    const F: &str = "clEnqueueSVMMap";
    check::map_flags(F, flags)?;
    let size = check::byte_len(F, range)?;
    check::not_empty(F, "range", size == 0)?;
    // SAFETY: the handles are live, and the range holds `size` bytes.
    unsafe {
        order.enforce(queue, blocking, |order| {
            enqueue!(order, clEnqueueSVMMap(queue.as_raw(), blocking as _, flags.bits(), range.cast(), size)
                if needs(queue, Need::Svm))
        })
    }
}

/// Ends the map of a range.
#[doc = contract!("The range is mapped, and the host leaves it alone from here on.")]
#[doc(alias = "clEnqueueSVMUnmap")]
pub unsafe fn enqueue_svm_unmap<T>(queue: Queue, range: *mut [T], order: Order<'_>) -> Result<()> {
    // SAFETY: the handles are live, and the caller gives up the map.
    unsafe {
        order.enforce(queue, Blocking::No, |order| {
            enqueue!(order, clEnqueueSVMUnmap(queue.as_raw(), range.cast()) if needs(queue, Need::Svm))
        })
    }
}

/// Moves ranges to the queue's device, or to the host. An empty range means its whole allocation.
#[doc = contract!("Each range is inside a live allocation.")]
#[doc(alias = "clEnqueueSVMMigrateMem")]
pub unsafe fn enqueue_svm_migrate_mem(
    queue: Queue,
    ranges: &[*const [u8]],
    flags: MigrationFlags,
    order: Order<'_>,
) -> Result<()> {
    const F: &str = "clEnqueueSVMMigrateMem";
    let (mut starts, sizes): (Vec<_>, Vec<_>) = ranges.iter().map(|r| (r.cast(), r.len())).unzip();
    let (count, sizes) = check::filled_array(F, "list of ranges", &sizes)?;
    // SAFETY: the handles are live, and both arrays have `count` entries.
    unsafe {
        needs(queue, Need::Svm, F)?;
        if nvidia::drives(queue)? {
            return order.without_command(queue, Blocking::No);
        }
        enqueue!(order, clEnqueueSVMMigrateMem(queue.as_raw(), count, starts.as_mut_ptr(), sizes, flags.bits())
            if needs(queue, Need::V2_1))
    }
}

/// Sets a pointer argument to an address in shared virtual memory, or to null.
#[doc = contract!()]
#[doc(alias = "clSetKernelArgSVMPointer")]
#[inline]
pub unsafe fn set_kernel_arg_svm_pointer<T>(
    kernel: Kernel,
    index: u32,
    address: *const T,
) -> Result<()> {
    // SAFETY: the kernel is live.
    unsafe {
        call!(clSetKernelArgSVMPointer(kernel.as_raw(), index, address.cast()) if needs(kernel, Need::Svm))
    }
}
