//! The `opencl3` crate.

use std::ops::DerefMut;
use std::ptr::null_mut;

use anyhow::{Result, anyhow, ensure};
use opencl3::command_queue::CommandQueue;
use opencl3::context::Context;
use opencl3::device::{CL_DEVICE_TYPE_ALL, Device, get_all_devices};
use opencl3::kernel::{ExecuteKernel, Kernel};
use opencl3::memory::{
    Buffer, CL_MAP_READ, CL_MAP_WRITE, CL_MEM_ALLOC_HOST_PTR, CL_MEM_READ_WRITE, ClMem,
};
use opencl3::program::Program;
use opencl3::types::CL_BLOCKING;

use super::{Element, Library, Mapped, Mix, Name};

pub struct Opencl3 {
    queue: CommandQueue,
    context: Context,
}

impl Opencl3 {
    pub fn new(wanted: &ocl_hl::Device) -> Result<Self> {
        let id = wanted.as_raw().as_raw().cast();
        ensure!(
            get_all_devices(CL_DEVICE_TYPE_ALL)?.contains(&id),
            "opencl3 does not see {wanted}: it cannot follow OCL_LIBRARY"
        );
        let context = Context::from_device(&Device::new(id))?;
        Ok(Self { queue: CommandQueue::create_default(&context, 0)?, context })
    }
}

impl Library for Opencl3 {
    const NAME: Name = Name::Opencl3;
    type Buffer<T: Element> = Buffer<T>;
    type Program = Program;
    type Kernel = Kernel;
    type Mixer = Kernel;

    unsafe fn uninit<T: Element>(&self, len: usize) -> Result<Buffer<T>> {
        // SAFETY: there is no host pointer.
        Ok(unsafe { Buffer::create(&self.context, CL_MEM_READ_WRITE, len, null_mut()) }?)
    }

    fn zeroed<T: Element>(&self, len: usize) -> Result<Buffer<T>> {
        // SAFETY: the fill comes first, and covers exactly the buffer.
        unsafe {
            let mut buffer = self.uninit(len)?;
            self.queue.enqueue_fill_buffer(
                &mut buffer,
                &[T::zeroed()],
                0,
                len * size_of::<T>(),
                &[],
            )?;
            Ok(buffer)
        }
    }

    fn pinned(&self, bytes: usize) -> Result<impl DerefMut<Target = [u8]>> {
        let (flags, mut start) = (CL_MEM_READ_WRITE | CL_MEM_ALLOC_HOST_PTR, null_mut());
        // SAFETY: the map blocks, and the closure holds the buffer until it is unmapped.
        unsafe {
            let buffer = Buffer::<u8>::create(&self.context, flags, bytes, null_mut())?;
            let flags = CL_MAP_READ | CL_MAP_WRITE;
            self.queue.enqueue_map_buffer(
                &buffer,
                CL_BLOCKING,
                flags,
                0,
                bytes,
                &mut start,
                &[],
            )?;
            Mapped::new(start.cast(), bytes, move || {
                let _ = self.queue.enqueue_unmap_mem_object(buffer.get(), start, &[]);
                let _ = self.finish();
            })
        }
    }

    fn write<T: Element>(&self, to: &mut Buffer<T>, offset: usize, data: &[T]) -> Result<()> {
        // SAFETY: the call blocks.
        unsafe {
            self.queue.enqueue_write_buffer(to, CL_BLOCKING, offset * size_of::<T>(), data, &[])
        }?;
        Ok(())
    }

    fn read<T: Element>(&self, from: &Buffer<T>, offset: usize, into: &mut [T]) -> Result<()> {
        // SAFETY: the call blocks.
        unsafe {
            self.queue.enqueue_read_buffer(from, CL_BLOCKING, offset * size_of::<T>(), into, &[])
        }?;
        Ok(())
    }

    fn build(&self, source: &str) -> Result<Program> {
        Program::create_and_build_from_source(&self.context, source, "").map_err(|log| anyhow!(log))
    }

    fn kernel(&self, program: &Program, name: &str) -> Result<Kernel> {
        Ok(Kernel::create(program, name)?)
    }

    fn mixer(&self, program: &Program) -> Result<Kernel> {
        self.kernel(program, "mix8")
    }

    unsafe fn launch(
        &self,
        kernel: &Kernel,
        items: usize,
        data: &mut Buffer<u32>,
        value: u32,
    ) -> Result<()> {
        // SAFETY: passed on to the caller.
        unsafe {
            ExecuteKernel::new(kernel)
                .set_arg(&data.get())
                .set_arg(&value)
                .set_global_work_size(items)
                .enqueue_nd_range(&self.queue)
        }?;
        Ok(())
    }

    unsafe fn mix(&self, mixer: &Kernel, args: Mix<'_, Buffer<u32>>) -> Result<()> {
        let mut launch = ExecuteKernel::new(mixer);
        // SAFETY: the arguments have the kernel's types, and the rest is passed on to the caller.
        unsafe {
            launch.set_arg(&args.total.get());
            for input in args.inputs {
                launch.set_arg(&input.get());
            }
            for value in args.values {
                launch.set_arg(&value);
            }
            launch.set_global_work_size(1).enqueue_nd_range(&self.queue)?;
        }
        Ok(())
    }

    fn finish(&self) -> Result<()> {
        Ok(self.queue.finish()?)
    }
}
