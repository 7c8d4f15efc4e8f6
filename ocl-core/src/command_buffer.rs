//! `cl_khr_command_buffer`: commands that are recorded once and enqueued many times.

use std::ffi::c_void;
use std::ptr::{self, NonNull, null, null_mut};

use crate::buffer_rect::ON_DEVICE;
use crate::gate::{Subject, extension, needs};
use crate::handle::Counter;
use crate::*;

/// Recorded commands for one queue.
///
/// Like every handle it owns nothing. It also remembers its device, since an extension's functions
/// belong to a platform and the C handle does not lead there.
#[derive(Clone, Copy, Debug)]
pub struct CommandBuffer {
    raw: NonNull<c_void>,
    device: &'static Capabilities,
}

// SAFETY: the handle is only an address, and every use of it is `unsafe`.
unsafe impl Send for CommandBuffer {}
// SAFETY: as for `Send`.
unsafe impl Sync for CommandBuffer {}

impl CommandBuffer {
    /// Wraps a C handle without retaining it. Null gives `None`.
    ///
    /// # Safety
    ///
    /// `raw` is null, or was created for a queue of `device`.
    pub unsafe fn from_raw(
        raw: sys::cl_command_buffer_khr,
        device: &'static Capabilities,
    ) -> Option<Self> {
        NonNull::new(raw.cast()).map(|raw| Self { raw, device })
    }

    /// The C handle.
    pub fn as_raw(self) -> sys::cl_command_buffer_khr {
        self.raw.as_ptr().cast()
    }
}

impl PartialEq for CommandBuffer {
    fn eq(&self, other: &Self) -> bool {
        self.raw == other.raw
    }
}

impl Eq for CommandBuffer {}

impl std::hash::Hash for CommandBuffer {
    fn hash<H: std::hash::Hasher>(&self, state: &mut H) {
        self.raw.hash(state);
    }
}

impl Subject for CommandBuffer {
    unsafe fn candidate(self, _: Need) -> Result<&'static Capabilities> {
        Ok(self.device)
    }
}

impl Counter for CommandBuffer {
    unsafe fn retain(self) -> Result<()> {
        // SAFETY: the caller keeps the handle live.
        unsafe {
            call!(clRetainCommandBufferKHR(self.as_raw()) if extension(self, Need::CommandBuffers))
        }
    }
    unsafe fn release(self) -> Result<()> {
        // SAFETY: the caller owns a reference.
        unsafe {
            call!(clReleaseCommandBufferKHR(self.as_raw()) if extension(self, Need::CommandBuffers))
        }
    }
}

/// A recorded command, for later ones in the same command buffer to wait for.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[repr(transparent)]
pub struct SyncPoint(pub u32);

/// Starts recording commands for a queue. Revisions of the extension before 0.9.5 are refused,
/// because their functions take other parameters.
#[doc = contract!()]
#[doc(alias = "clCreateCommandBufferKHR")]
pub unsafe fn create_command_buffer_khr(
    queue: Queue,
    flags: CommandBufferFlags,
) -> Result<CommandBuffer> {
    let list = [sys::CL_COMMAND_BUFFER_FLAGS_KHR as _, flags.bits(), 0];
    // SAFETY: the queue is live, and the list is terminated.
    unsafe {
        let device = queue.candidate(Need::CommandBuffers)?;
        let create = function!(extension(queue, Need::CommandBuffers) => clCreateCommandBufferKHR);
        let raw: NonNull<u8> = error::created("clCreateCommandBufferKHR", |code| {
            create(1, &queue.as_raw(), list.as_ptr(), code).cast()
        })?;
        Ok(CommandBuffer { raw: raw.cast(), device })
    }
}

/// Ends the recording.
#[doc = contract!()]
#[doc(alias = "clFinalizeCommandBufferKHR")]
pub unsafe fn finalize_command_buffer_khr(commands: CommandBuffer) -> Result<()> {
    // SAFETY: the handle is live.
    unsafe {
        call!(clFinalizeCommandBufferKHR(commands.as_raw()) if extension(commands, Need::CommandBuffers))
    }
}

/// Runs the recorded commands on `queue`, or on the one they were recorded for if `None`.
#[doc = contract!("Each recorded command's contract holds for this run.")]
#[doc(alias = "clEnqueueCommandBufferKHR")]
#[inline]
pub unsafe fn enqueue_command_buffer_khr(
    queue: Option<Queue>,
    commands: CommandBuffer,
    order: Order<'_>,
) -> Result<()> {
    let (count, queues) =
        check::array::<_, sys::cl_command_queue>("clEnqueueCommandBufferKHR", queue.as_slice())?;
    // SAFETY: the handles are live, and the driver only reads `queues`.
    unsafe {
        enqueue!(order, clEnqueueCommandBufferKHR(count, queues.cast_mut(), commands.as_raw())
            if extension(commands, Need::CommandBuffers))
    }
}

/// Calls a recording function, and adds the parameters that all of them start and end with.
macro_rules! record {
    ($commands:ident, $wait:ident, $name:ident($($arg:expr),* $(,)?)) => {{
        let (count, wait) = check::array(stringify!($name), $wait)?;
        let mut point = 0;
        call!($name($commands.as_raw(), null_mut(), null(), $($arg,)* count, wait, &mut point, null_mut())
            if extension($commands, Need::CommandBuffers))?;
        Ok(SyncPoint(point))
    }};
}

/// Records [`enqueue_barrier_with_wait_list`].
#[doc = contract!()]
#[doc(alias = "clCommandBarrierWithWaitListKHR")]
pub unsafe fn command_barrier_with_wait_list_khr(
    commands: CommandBuffer,
    wait: &[SyncPoint],
) -> Result<SyncPoint> {
    // SAFETY: the handle is live.
    unsafe { record!(commands, wait, clCommandBarrierWithWaitListKHR()) }
}

/// Records [`enqueue_copy_buffer`].
#[doc = contract!()]
#[doc(alias = "clCommandCopyBufferKHR")]
pub unsafe fn command_copy_buffer_khr(
    commands: CommandBuffer,
    from: Mem,
    to: Mem,
    from_offset: usize,
    to_offset: usize,
    size: usize,
    wait: &[SyncPoint],
) -> Result<SyncPoint> {
    check::copy_ranges("clCommandCopyBufferKHR", from_offset, to_offset, size)?;
    // SAFETY: the handles are live.
    unsafe {
        record!(
            commands,
            wait,
            clCommandCopyBufferKHR(from.as_raw(), to.as_raw(), from_offset, to_offset, size)
        )
    }
}

/// Records [`enqueue_copy_buffer_rect`].
#[doc = contract!()]
#[doc(alias = "clCommandCopyBufferRectKHR")]
pub unsafe fn command_copy_buffer_rect_khr(
    commands: CommandBuffer,
    from: Mem,
    to: Mem,
    copy: RectCopy,
    wait: &[SyncPoint],
) -> Result<SyncPoint> {
    let [read, written] = copy.check("clCommandCopyBufferRectKHR", [ON_DEVICE; 2])?;
    // SAFETY: the handles are live.
    unsafe {
        record!(
            commands,
            wait,
            clCommandCopyBufferRectKHR(
                from.as_raw(),
                to.as_raw(),
                copy.from.origin.as_ptr(),
                copy.to.origin.as_ptr(),
                copy.size.as_ptr(),
                read.row,
                read.slice,
                written.row,
                written.slice,
            )
        )
    }
}

/// Records [`enqueue_copy_buffer_to_image`].
#[doc = contract!()]
#[doc(alias = "clCommandCopyBufferToImageKHR")]
pub unsafe fn command_copy_buffer_to_image_khr(
    commands: CommandBuffer,
    buffer: Mem,
    image: Mem,
    offset: usize,
    region: ImageRegion,
    wait: &[SyncPoint],
) -> Result<SyncPoint> {
    // SAFETY: the handles are live.
    unsafe {
        let (origin, _) =
            region.check_with_buffer("clCommandCopyBufferToImageKHR", image, offset)?;
        record!(
            commands,
            wait,
            clCommandCopyBufferToImageKHR(
                buffer.as_raw(),
                image.as_raw(),
                offset,
                origin.as_ptr(),
                region.size.as_ptr(),
            )
        )
    }
}

/// Records [`enqueue_copy_image`].
#[doc = contract!()]
#[doc(alias = "clCommandCopyImageKHR")]
pub unsafe fn command_copy_image_khr(
    commands: CommandBuffer,
    from: Mem,
    to: Mem,
    region: ImageRegion,
    to_origin: [usize; 3],
    wait: &[SyncPoint],
) -> Result<SyncPoint> {
    let [read, written] = region.check_copy("clCommandCopyImageKHR", to_origin)?;
    // SAFETY: the handles are live.
    unsafe {
        record!(
            commands,
            wait,
            clCommandCopyImageKHR(
                from.as_raw(),
                to.as_raw(),
                read.as_ptr(),
                written.as_ptr(),
                region.size.as_ptr(),
            )
        )
    }
}

/// Records [`enqueue_copy_image_to_buffer`].
#[doc = contract!()]
#[doc(alias = "clCommandCopyImageToBufferKHR")]
pub unsafe fn command_copy_image_to_buffer_khr(
    commands: CommandBuffer,
    image: Mem,
    buffer: Mem,
    region: ImageRegion,
    offset: usize,
    wait: &[SyncPoint],
) -> Result<SyncPoint> {
    // SAFETY: the handles are live.
    unsafe {
        let (origin, _) =
            region.check_with_buffer("clCommandCopyImageToBufferKHR", image, offset)?;
        record!(
            commands,
            wait,
            clCommandCopyImageToBufferKHR(
                image.as_raw(),
                buffer.as_raw(),
                origin.as_ptr(),
                region.size.as_ptr(),
                offset,
            )
        )
    }
}

/// Records [`enqueue_fill_buffer`].
#[doc = contract!()]
#[doc(alias = "clCommandFillBufferKHR")]
pub unsafe fn command_fill_buffer_khr<T: Copy>(
    commands: CommandBuffer,
    buffer: Mem,
    pattern: &T,
    offset: usize,
    size: usize,
    wait: &[SyncPoint],
) -> Result<SyncPoint> {
    check::fill::<T>("clCommandFillBufferKHR", offset, size)?;
    let pattern = ptr::from_ref(pattern).cast();
    // SAFETY: the handles are live, and `pattern` points to a `T`.
    unsafe {
        record!(
            commands,
            wait,
            clCommandFillBufferKHR(buffer.as_raw(), pattern, size_of::<T>(), offset, size)
        )
    }
}

/// Records [`enqueue_fill_image`].
#[doc = contract!()]
#[doc(alias = "clCommandFillImageKHR")]
pub unsafe fn command_fill_image_khr(
    commands: CommandBuffer,
    image: Mem,
    color: FillColor,
    region: ImageRegion,
    wait: &[SyncPoint],
) -> Result<SyncPoint> {
    const F: &str = "clCommandFillImageKHR";
    let origin = region.check(F)?;
    // SAFETY: the handles are live, and the colour has four values.
    unsafe {
        let color = color.check(F, image)?;
        record!(
            commands,
            wait,
            clCommandFillImageKHR(image.as_raw(), color, origin.as_ptr(), region.size.as_ptr())
        )
    }
}

/// Records [`enqueue_nd_range_kernel`], with the arguments that the kernel has now.
#[doc = contract!()]
#[doc(alias = "clCommandNDRangeKernelKHR")]
pub unsafe fn command_nd_range_kernel_khr(
    commands: CommandBuffer,
    kernel: Kernel,
    range: NdRange<'_>,
    wait: &[SyncPoint],
) -> Result<SyncPoint> {
    let (dimensions, [offset, global, local]) = range.check("clCommandNDRangeKernelKHR")?;
    // SAFETY: the handles are live, and each list is null or has `dimensions` entries.
    unsafe {
        record!(
            commands,
            wait,
            clCommandNDRangeKernelKHR(kernel.as_raw(), dimensions, offset, global, local)
        )
    }
}

/// Records [`enqueue_svm_memcpy`].
#[doc = contract!("Both ranges are valid whenever the command runs.")]
#[doc(alias = "clCommandSVMMemcpyKHR")]
pub unsafe fn command_svm_memcpy_khr<T: Copy>(
    commands: CommandBuffer,
    to: *mut [T],
    from: *const [T],
    wait: &[SyncPoint],
) -> Result<SyncPoint> {
    const F: &str = "clCommandSVMMemcpyKHR";
    let size = check::copy_len(F, to, from)?;
    // SAFETY: the handle is live, and both ranges hold `size` bytes.
    unsafe {
        needs(commands, Need::Svm, F)?;
        record!(commands, wait, clCommandSVMMemcpyKHR(to.cast(), from.cast(), size))
    }
}

/// Records [`enqueue_svm_mem_fill`].
#[doc = contract!("The range is inside a live allocation whenever the command runs.")]
#[doc(alias = "clCommandSVMMemFillKHR")]
pub unsafe fn command_svm_mem_fill_khr<T, P: Copy>(
    commands: CommandBuffer,
    range: *mut [T],
    pattern: &P,
    wait: &[SyncPoint],
) -> Result<SyncPoint> {
    const F: &str = "clCommandSVMMemFillKHR";
    let size = check::fill_slice::<T, P>(F, range)?;
    let pattern = ptr::from_ref(pattern).cast();
    // SAFETY: the handle is live, the range holds `size` bytes, and `pattern` points to a `P`.
    unsafe {
        needs(commands, Need::Svm, F)?;
        record!(commands, wait, clCommandSVMMemFillKHR(range.cast(), pattern, size_of::<P>(), size))
    }
}
