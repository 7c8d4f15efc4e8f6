//! The C API, through `ocl-sys`.

use std::ffi::CString;
use std::ops::DerefMut;
use std::ptr::{from_ref, null, null_mut};

use anyhow::{Result, ensure};
use ocl_sys::*;

use super::{Awaits, Element, Library, Mapped, Mix, Name};

/// Calls a function that returns a status.
macro_rules! call {
    ($cl:expr, $name:ident($($argument:expr),*)) => {
        check(stringify!($name), $cl.$name()?($($argument),*))
    };
}

/// Calls a function that takes the status as its last argument.
macro_rules! create {
    ($cl:expr, $name:ident($($argument:expr),*)) => {{
        let mut status = CL_SUCCESS;
        let created = $cl.$name()?($($argument),*, &mut status);
        check(stringify!($name), status)?;
        created
    }};
}

#[inline]
fn check(function: &str, status: cl_int) -> Result<()> {
    ensure!(status == CL_SUCCESS, "{function} returned {status}");
    Ok(())
}

/// One reference to a handle, which is therefore live.
pub struct Handle<H: Copy> {
    raw: H,
    release: unsafe extern "system" fn(H) -> cl_int,
}

impl<H: Copy> Drop for Handle<H> {
    fn drop(&mut self) {
        // SAFETY: the reference is ours.
        unsafe { (self.release)(self.raw) };
    }
}

pub struct Raw {
    cl: &'static Api,
    queue: Handle<cl_command_queue>,
    context: Handle<cl_context>,
}

impl Raw {
    pub fn new(device: &ocl_hl::Device) -> Result<Self> {
        let (cl, device) = (api()?, device.as_raw().as_raw());
        // SAFETY: the device is borrowed.
        unsafe {
            let raw = create!(cl, clCreateContext(null(), 1, &device, None, null_mut()));
            let context = Handle { raw, release: cl.clReleaseContext()? };
            let raw = create!(cl, clCreateCommandQueue(context.raw, device, 0));
            Ok(Self { cl, queue: Handle { raw, release: cl.clReleaseCommandQueue()? }, context })
        }
    }

    fn allocate(&self, flags: cl_mem_flags, bytes: usize) -> Result<Handle<cl_mem>> {
        // SAFETY: the context is held.
        let raw =
            unsafe { create!(self.cl, clCreateBuffer(self.context.raw, flags, bytes, null_mut())) };
        Ok(Handle { raw, release: self.cl.clReleaseMemObject()? })
    }

    /// Sets the buffers and then the values as arguments, and enqueues.
    ///
    /// # Safety
    /// Those are the kernel's parameters, `event` is null or writable, and as for `launch`.
    #[inline]
    unsafe fn enqueue(
        &self,
        kernel: &Handle<cl_kernel>,
        items: usize,
        (buffers, values): (&[cl_mem], &[u32]),
        event: *mut cl_event,
    ) -> Result<()> {
        let (cl, queue, kernel) = (self.cl, self.queue.raw, kernel.raw);
        // SAFETY: passed on to the caller.
        unsafe {
            for (index, buffer) in (0..).zip(buffers) {
                call!(
                    cl,
                    clSetKernelArg(kernel, index, size_of_val(buffer), from_ref(buffer).cast())
                )?;
            }
            for (index, value) in (buffers.len() as u32..).zip(values) {
                call!(
                    cl,
                    clSetKernelArg(kernel, index, size_of_val(value), from_ref(value).cast())
                )?;
            }
            call!(
                cl,
                clEnqueueNDRangeKernel(queue, kernel, 1, null(), &items, null(), 0, null(), event)
            )
        }
    }
}

impl Library for Raw {
    const NAME: Name = Name::Raw;
    type Buffer<T: Element> = Handle<cl_mem>;
    type Program = Handle<cl_program>;
    type Kernel = Handle<cl_kernel>;
    type Mixer = Handle<cl_kernel>;

    unsafe fn uninit<T: Element>(&self, len: usize) -> Result<Handle<cl_mem>> {
        self.allocate(CL_MEM_READ_WRITE, len * size_of::<T>())
    }

    fn zeroed<T: Element>(&self, len: usize) -> Result<Handle<cl_mem>> {
        let (zero, size, queue) = (T::zeroed(), size_of::<T>(), self.queue.raw);
        let buffer = self.allocate(CL_MEM_READ_WRITE, len * size)?;
        let (mem, zero, bytes) = (buffer.raw, from_ref(&zero).cast(), len * size);
        // SAFETY: the handles are held, and the call copies the pattern.
        unsafe {
            call!(
                self.cl,
                clEnqueueFillBuffer(queue, mem, zero, size, 0, bytes, 0, null(), null_mut())
            )
        }?;
        Ok(buffer)
    }

    fn pinned(&self, bytes: usize) -> Result<impl DerefMut<Target = [u8]>> {
        let buffer = self.allocate(CL_MEM_READ_WRITE | CL_MEM_ALLOC_HOST_PTR, bytes)?;
        let (queue, mem, flags) = (self.queue.raw, buffer.raw, CL_MAP_READ | CL_MAP_WRITE);
        let unmap = self.cl.clEnqueueUnmapMemObject()?;
        // SAFETY: the map blocks, and the closure holds the buffer until it is unmapped.
        unsafe {
            let start = create!(
                self.cl,
                clEnqueueMapBuffer(queue, mem, CL_BLOCKING, flags, 0, bytes, 0, null(), null_mut())
            );
            Mapped::new(start.cast(), bytes, move || {
                let buffer = &buffer;
                unmap(queue, buffer.raw, start, 0, null(), null_mut());
                let _ = self.finish();
            })
        }
    }

    fn write<T: Element>(&self, to: &mut Handle<cl_mem>, offset: usize, data: &[T]) -> Result<()> {
        let (queue, at, bytes, host) =
            (self.queue.raw, offset * size_of::<T>(), size_of_val(data), data.as_ptr().cast());
        // SAFETY: the handles are held, and the call blocks.
        unsafe {
            call!(
                self.cl,
                clEnqueueWriteBuffer(
                    queue,
                    to.raw,
                    CL_BLOCKING,
                    at,
                    bytes,
                    host,
                    0,
                    null(),
                    null_mut()
                )
            )
        }
    }

    fn read<T: Element>(&self, from: &Handle<cl_mem>, offset: usize, into: &mut [T]) -> Result<()> {
        let (queue, at, bytes, host) =
            (self.queue.raw, offset * size_of::<T>(), size_of_val(into), into.as_mut_ptr().cast());
        // SAFETY: the handles are held, and the call blocks.
        unsafe {
            call!(
                self.cl,
                clEnqueueReadBuffer(
                    queue,
                    from.raw,
                    CL_BLOCKING,
                    at,
                    bytes,
                    host,
                    0,
                    null(),
                    null_mut()
                )
            )
        }
    }

    fn build(&self, source: &str) -> Result<Self::Program> {
        let (cl, context, mut text, len) =
            (self.cl, self.context.raw, source.as_ptr().cast(), source.len());
        // SAFETY: the context is held, and `text` has `len` bytes.
        unsafe {
            let raw = create!(cl, clCreateProgramWithSource(context, 1, &mut text, &len));
            let program = Handle { raw, release: cl.clReleaseProgram()? };
            call!(cl, clBuildProgram(raw, 0, null(), null(), None, null_mut()))?;
            Ok(program)
        }
    }

    fn kernel(&self, program: &Self::Program, name: &str) -> Result<Self::Kernel> {
        let name = CString::new(name)?;
        // SAFETY: the program is held.
        let raw = unsafe { create!(self.cl, clCreateKernel(program.raw, name.as_ptr())) };
        Ok(Handle { raw, release: self.cl.clReleaseKernel()? })
    }

    fn mixer(&self, program: &Self::Program) -> Result<Self::Mixer> {
        self.kernel(program, "mix8")
    }

    unsafe fn launch(
        &self,
        kernel: &Self::Kernel,
        items: usize,
        data: &mut Handle<cl_mem>,
        value: u32,
    ) -> Result<()> {
        // SAFETY: passed on to the caller.
        unsafe { self.enqueue(kernel, items, (&[data.raw], &[value]), null_mut()) }
    }

    unsafe fn mix(&self, mixer: &Self::Mixer, args: Mix<'_, Handle<cl_mem>>) -> Result<()> {
        let [a, b, c] = args.inputs.map(|input| input.raw);
        // SAFETY: passed on to the caller.
        unsafe { self.enqueue(mixer, 1, (&[args.total.raw, a, b, c], &args.values), null_mut()) }
    }

    fn finish(&self) -> Result<()> {
        // SAFETY: the queue is held.
        unsafe { call!(self.cl, clFinish(self.queue.raw)) }
    }
}

impl Awaits for Raw {
    unsafe fn launch_and_await(
        &self,
        kernel: &Self::Kernel,
        data: &mut Handle<cl_mem>,
        value: u32,
    ) -> Result<()> {
        let mut raw = null_mut();
        // SAFETY: the event is held during the wait, and the rest is passed on to the caller.
        unsafe {
            self.enqueue(kernel, 1, (&[data.raw], &[value]), &mut raw)?;
            let event = Handle { raw, release: self.cl.clReleaseEvent()? };
            call!(self.cl, clWaitForEvents(1, &event.raw))
        }
    }
}
