//! The `clGet*Info` functions, in one shape.

use std::ffi::c_void;
use std::ptr::null;

#[cfg(feature = "gl")]
use crate::gate::needs;
use crate::gate::{Subject, extension};
use crate::*;

/// Takes a live object, a parameter, a buffer's size, the buffer, and where the reply's size goes.
pub(super) type Source<O> = unsafe fn(O, u32, usize, *mut c_void, *mut usize) -> Result<()>;

macro_rules! sources {
    ($($source:ident($object:pat, $type:ty) =
        $name:ident[$($before:expr),*][$($after:expr),*] $(if $gate:ident $subject:tt)?;
    )*) => {$(
        #[inline]
        pub(crate) unsafe fn $source(
            $object: $type,
            id: u32,
            size: usize,
            value: *mut c_void,
            size_ret: *mut usize,
        ) -> Result<()> {
            // SAFETY: the caller passes a live object, and a buffer of `size` bytes.
            unsafe {
                call!($name($($before,)* id, $($after,)* size, value, size_ret) $(if $gate $subject)?)
            }
        }
    )*};
}

sources! {
    platform(p, Platform) = clGetPlatformInfo[p.as_raw()][];
    device(d, Device) = clGetDeviceInfo[d.as_raw()][];
    context(c, Context) = clGetContextInfo[c.as_raw()][];
    queue(q, Queue) = clGetCommandQueueInfo[q.as_raw()][];
    mem(m, Mem) = clGetMemObjectInfo[m.as_raw()][];
    image(m, Mem) = clGetImageInfo[m.as_raw()][] if of_kind(m, is_image);
    pipe(m, Mem) = clGetPipeInfo[m.as_raw()][] if of_kind(m, |kind| kind == MemType::PIPE);
    sampler(s, Sampler) = clGetSamplerInfo[s.as_raw()][];
    program(p, Program) = clGetProgramInfo[p.as_raw()][];
    build((p, d), (Program, Device)) = clGetProgramBuildInfo[p.as_raw(), d.as_raw()][]
        if on_device(p, d, &[]);
    kernel(k, Kernel) = clGetKernelInfo[k.as_raw()][];
    kernel_arg((k, index), (Kernel, u32)) = clGetKernelArgInfo[k.as_raw(), index][];
    work_group((k, d), (Kernel, Device)) = clGetKernelWorkGroupInfo[k.as_raw(), d.as_raw()][]
        if on_device(k, d, &[]);
    sub_group((k, d), (Kernel, Device)) = clGetKernelSubGroupInfo[k.as_raw(), d.as_raw()][0, null()]
        if on_device(k, d, &[]);
    sub_group_for_size((k, d, local), (Kernel, Device, [usize; 3])) =
        clGetKernelSubGroupInfo[k.as_raw(), d.as_raw()][size_of_val(&local), local.as_ptr().cast()]
        if on_device(k, d, &local);
    sub_group_for_count((k, d, count), (Kernel, Device, usize)) =
        clGetKernelSubGroupInfo[k.as_raw(), d.as_raw()][size_of::<usize>(), (&raw const count).cast()]
        if on_device(k, d, &[count]);
    event(e, Event) = clGetEventInfo[e.as_raw()][];
    profiling(e, Event) = clGetEventProfilingInfo[e.as_raw()][];
    command_buffer(b, CommandBuffer) = clGetCommandBufferInfoKHR[b.as_raw()][]
        if extension(b, Need::CommandBuffers);
    usm((c, address), (Context, *const c_void)) = clGetMemAllocInfoINTEL[c.as_raw(), address][]
        if extension(c, Need::Usm);
}

#[cfg(feature = "gl")]
sources! {
    gl_texture(m, Mem) = clGetGLTextureInfo[m.as_raw()][] if needs(m, Need::GlSharing);
}

fn is_image(kind: MemType) -> bool {
    kind != MemType::BUFFER && kind != MemType::PIPE
}

/// Refuses the wrong kind of memory object, which some drivers read as if it were the right kind.
unsafe fn of_kind(
    mem: Mem,
    accepts: fn(MemType) -> bool,
    function: &'static str,
) -> Result<&'static sys::Api> {
    // SAFETY: the caller keeps `mem` live.
    let kind = unsafe { get_info(mem, info::mem::TYPE) }?;
    check::agree(function, accepts(kind), "the memory object is of another kind")?;
    Ok(sys::api()?)
}

/// Refuses another platform's device, which a driver would read as one of its own, and an input of
/// zero, which it might divide by.
unsafe fn on_device(
    object: impl Subject,
    device: Device,
    input: &[usize],
    function: &'static str,
) -> Result<&'static sys::Api> {
    check::not_empty(function, "size or count", input.contains(&0))?;
    // SAFETY: the caller keeps both live.
    let (own, given) = unsafe { (object.candidate(Need::V1_0)?, capabilities(device)?) };
    check::agree(
        function,
        own.platform() == given.platform(),
        "the device is of another platform",
    )?;
    Ok(sys::api()?)
}
