//! Kernels, their arguments, and launches.

use std::ffi::c_void;
use std::ptr;

use crate::gate::needs;
use crate::info::list;
use crate::*;

/// Creates the kernel of this name from a built program.
#[doc = contract!()]
#[doc(alias = "clCreateKernel")]
pub unsafe fn create_kernel(program: Program, name: &str) -> Result<Kernel> {
    let name = check::c_string("clCreateKernel", "name", name)?;
    // SAFETY: the program is live, and the name is a C string.
    unsafe { create!(clCreateKernel(program.as_raw(), name.as_ptr())) }
}

/// Creates every kernel of a built program. The caller releases each.
#[doc = contract!()]
#[doc(alias = "clCreateKernelsInProgram")]
pub unsafe fn create_kernels_in_program(program: Program) -> Result<Vec<Kernel>> {
    // SAFETY: the program is live, and `list` passes an array of `len` entries.
    list("clCreateKernelsInProgram", |len, kernels, count| unsafe {
        call!(clCreateKernelsInProgram(program.as_raw(), len, kernels, count))
    })
}

/// Copies a kernel, with the arguments that it has now.
#[doc = contract!()]
#[doc(alias = "clCloneKernel")]
pub unsafe fn clone_kernel(kernel: Kernel) -> Result<Kernel> {
    // SAFETY: the kernel is live.
    unsafe { create!(clCloneKernel(kernel.as_raw()) if needs(kernel, Need::V2_1)) }
}

/// Sets an argument to a scalar, a struct, a [`Mem`] (or `None::<Mem>`), a [`Sampler`] or a [`Queue`].
#[doc = contract!("`T` is the parameter's type: a driver takes any pointer-sized value for a handle.")]
#[doc(alias = "clSetKernelArg")]
#[inline]
pub unsafe fn set_kernel_arg<T: Copy>(kernel: Kernel, index: u32, value: &T) -> Result<()> {
    // SAFETY: the caller's contract is the same.
    unsafe { set_kernel_arg_slice(kernel, index, std::slice::from_ref(value)) }
}

/// Like [`set_kernel_arg`], for a value whose size is known only at run time.
#[doc = contract!("The slice's bytes are a value of the parameter's type.")]
#[doc(alias = "clSetKernelArg")]
#[inline]
pub unsafe fn set_kernel_arg_slice<T: Copy>(kernel: Kernel, index: u32, value: &[T]) -> Result<()> {
    check::not_empty("clSetKernelArg", "size of the value", size_of_val(value) == 0)?;
    // SAFETY: the kernel is live, and the pointer is to that many bytes.
    unsafe {
        call!(clSetKernelArg(kernel.as_raw(), index, size_of_val(value), value.as_ptr().cast()))
    }
}

/// Gives a `local` pointer parameter this many bytes in each work-group.
#[doc = contract!()]
#[doc(alias = "clSetKernelArg")]
#[inline]
pub unsafe fn set_kernel_arg_local(kernel: Kernel, index: u32, bytes: usize) -> Result<()> {
    // SAFETY: the kernel is live.
    unsafe { call!(clSetKernelArg(kernel.as_raw(), index, bytes, ptr::null())) }
}

/// Memory that a kernel reaches through pointers that are not its arguments.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub enum ExecInfo<'a> {
    /// It uses these allocations of shared virtual memory.
    SvmPointers(&'a [*const c_void]),
    /// Whether it uses ordinary host memory.
    SvmFineGrainSystem(bool),
    /// It uses these allocations of unified shared memory.
    UsmPointers(&'a [*const c_void]),
    /// Whether it uses any host allocation of unified shared memory.
    UsmHostAccess(bool),
    /// Whether it uses any device allocation of unified shared memory.
    UsmDeviceAccess(bool),
    /// Whether it uses any shared allocation of unified shared memory.
    UsmSharedAccess(bool),
}

/// Tells the driver of memory that the kernel reaches indirectly.
#[doc = contract!("Each pointer is into a live allocation.")]
#[doc(alias = "clSetKernelExecInfo")]
pub unsafe fn set_kernel_exec_info(kernel: Kernel, info: ExecInfo<'_>) -> Result<()> {
    use sys::*;
    fn bytes<T>(value: &[T]) -> (usize, *const c_void) {
        (size_of_val(value), if value.is_empty() { ptr::null() } else { value.as_ptr().cast() })
    }
    let flag = |on| bytes::<cl_bool>(if on { &[1] } else { &[0] });
    let (need, name, (size, value)) = match info {
        ExecInfo::SvmPointers(list) => (Need::Svm, CL_KERNEL_EXEC_INFO_SVM_PTRS, bytes(list)),
        ExecInfo::SvmFineGrainSystem(on) => {
            let need = if on { Need::SvmSystem } else { Need::Svm };
            (need, CL_KERNEL_EXEC_INFO_SVM_FINE_GRAIN_SYSTEM, flag(on))
        }
        ExecInfo::UsmPointers(list) => (Need::Usm, CL_KERNEL_EXEC_INFO_USM_PTRS_INTEL, bytes(list)),
        ExecInfo::UsmHostAccess(on) => {
            (Need::Usm, CL_KERNEL_EXEC_INFO_INDIRECT_HOST_ACCESS_INTEL, flag(on))
        }
        ExecInfo::UsmDeviceAccess(on) => {
            (Need::Usm, CL_KERNEL_EXEC_INFO_INDIRECT_DEVICE_ACCESS_INTEL, flag(on))
        }
        ExecInfo::UsmSharedAccess(on) => {
            (Need::Usm, CL_KERNEL_EXEC_INFO_INDIRECT_SHARED_ACCESS_INTEL, flag(on))
        }
    };
    // SAFETY: the kernel is live, and `value` points to `size` bytes.
    unsafe { call!(clSetKernelExecInfo(kernel.as_raw(), name, size, value) if needs(kernel, need)) }
}

/// Launches a kernel, with the arguments that it has now.
#[doc = contract!("The arguments are live, and the kernel's code stays in bounds and does not race.")]
#[doc(alias = "clEnqueueNDRangeKernel")]
#[inline]
pub unsafe fn enqueue_nd_range_kernel(
    queue: Queue,
    kernel: Kernel,
    range: NdRange<'_>,
    order: Order<'_>,
) -> Result<()> {
    let (dimensions, [offset, global, local]) = range.check("clEnqueueNDRangeKernel")?;
    // SAFETY: the handles are live, each list is null or has `dimensions` entries, and the caller
    // answers for the kernel's code.
    unsafe {
        enqueue!(
            order,
            clEnqueueNDRangeKernel(
                queue.as_raw(),
                kernel.as_raw(),
                dimensions,
                offset,
                global,
                local
            )
        )
    }
}

/// Launches a kernel as one work-item.
#[doc = contract!("As for [`enqueue_nd_range_kernel`].")]
#[doc(alias = "clEnqueueTask")]
pub unsafe fn enqueue_task(queue: Queue, kernel: Kernel, order: Order<'_>) -> Result<()> {
    // SAFETY: the handles are live, and the caller answers for the kernel's code.
    unsafe { enqueue!(order, clEnqueueTask(queue.as_raw(), kernel.as_raw())) }
}

/// Runs a closure as a command. It gets the address of each buffer's contents, valid while it runs.
/// If the command never runs, because an event before it failed, the closure is kept.
#[doc = contract!("On PoCL the buffers differ. On PoCL 3 they are also listed in the order of their creation, and none is a sub-buffer.")]
#[doc(alias = "clEnqueueNativeKernel")]
pub unsafe fn enqueue_native_kernel(
    queue: Queue,
    buffers: &[Mem],
    work: impl FnOnce(&[*mut c_void]) + Send + 'static,
    order: Order<'_>,
) -> Result<()> {
    const F: &str = "clEnqueueNativeKernel";
    type Word = *mut c_void;

    // The driver copies a block of words, the ticket and then the buffers, and in its copy replaces
    // each buffer with the address of its contents.
    unsafe extern "system" fn run(block: *mut c_void) {
        // SAFETY: `block` is that copy.
        callback::with_object(block, unsafe { block.cast::<Word>().read_unaligned() });
    }
    let (count, mems) = check::array(F, buffers)?;
    let unpack = move |block: *mut c_void, _| {
        // SAFETY: the block has a word for each buffer, after the ticket.
        let address = |index| unsafe { block.cast::<Word>().add(index).read_unaligned() };
        work(&(1..=count as usize).map(address).collect::<Vec<_>>());
    };
    callback::once(unpack, |ticket| {
        let handles = buffers.iter().map(|buffer| buffer.as_raw().cast());
        let mut block: Vec<Word> = std::iter::once(ticket).chain(handles).collect();
        let (size, block) = (size_of_val(&block[..]), block.as_mut_ptr());
        let places: Vec<_> = (1..=buffers.len()).map(|index| block.wrapping_add(index)).collect();
        let places = check::array::<_, *const c_void>(F, &places)?.1.cast_mut();
        // SAFETY: the handles are live, and each place is a buffer's word in the block.
        unsafe {
            enqueue!(order, clEnqueueNativeKernel(queue.as_raw(), Some(run), block.cast(), size, count, mems, places)
                if needs(queue, Need::NativeKernels))
        }
    })
}
