//! `ocl-core`.

use std::ops::DerefMut;

use anyhow::{Context as _, Result};
use ocl_core::{self as cl, Blocking, HostData, MapFlags, MemFlags, NdRange, Order, QueueFlags};

use super::{Awaits, Element, Library, Mapped, Mix, Name};

/// One reference to a handle, which is therefore live.
pub struct Held<H: cl::RefCounted>(pub H);

impl<H: cl::RefCounted> Drop for Held<H> {
    fn drop(&mut self) {
        // SAFETY: the reference is ours.
        let _ = unsafe { cl::release(self.0) };
    }
}

pub struct Core {
    pub queue: Held<cl::Queue>,
    pub context: Held<cl::Context>,
    pub device: cl::Device,
}

impl Core {
    /// # Safety
    /// The device outlives the result.
    pub unsafe fn new(device: cl::Device) -> Result<Self> {
        // SAFETY: the device is live.
        unsafe { Self::in_context(Held(cl::create_context(&[device], &[], None)?), device) }
    }

    /// # Safety
    /// The device is the context's.
    pub unsafe fn in_context(context: Held<cl::Context>, device: cl::Device) -> Result<Self> {
        // SAFETY: both are live.
        let queue =
            Held(unsafe { cl::create_command_queue(context.0, device, QueueFlags::empty()) }?);
        Ok(Self { queue, context, device })
    }

    /// # Safety
    /// As for [`Library::launch`].
    pub unsafe fn launch_in_order(
        &self,
        kernel: &Held<cl::Kernel>,
        items: usize,
        (data, value): (&Held<cl::Mem>, u32),
        order: Order<'_>,
    ) -> Result<()> {
        // SAFETY: the handles are held, and the rest is passed on to the caller.
        unsafe {
            cl::set_kernel_arg(kernel.0, 0, &data.0)?;
            cl::set_kernel_arg(kernel.0, 1, &value)?;
            Ok(cl::enqueue_nd_range_kernel(self.queue.0, kernel.0, NdRange::new(&[items]), order)?)
        }
    }

    fn allocate(&self, flags: MemFlags, bytes: usize) -> Result<Held<cl::Mem>> {
        // SAFETY: the context is held.
        Ok(Held(unsafe { cl::create_buffer(self.context.0, flags, bytes, HostData::NONE) }?))
    }
}

impl Library for Core {
    const NAME: Name = Name::OclCore;
    type Buffer<T: Element> = Held<cl::Mem>;
    type Program = Held<cl::Program>;
    type Kernel = Held<cl::Kernel>;
    type Mixer = Held<cl::Kernel>;

    unsafe fn uninit<T: Element>(&self, len: usize) -> Result<Held<cl::Mem>> {
        self.allocate(MemFlags::READ_WRITE, len * size_of::<T>())
    }

    fn zeroed<T: Element>(&self, len: usize) -> Result<Held<cl::Mem>> {
        let bytes = len * size_of::<T>();
        let buffer = self.allocate(MemFlags::READ_WRITE, bytes)?;
        // SAFETY: the handles are held.
        unsafe {
            cl::enqueue_fill_buffer(
                self.queue.0,
                buffer.0,
                &T::zeroed(),
                0,
                bytes,
                Order::default(),
            )
        }?;
        Ok(buffer)
    }

    fn pinned(&self, bytes: usize) -> Result<impl DerefMut<Target = [u8]>> {
        let buffer = self.allocate(MemFlags::READ_WRITE | MemFlags::ALLOC_HOST_PTR, bytes)?;
        let flags = MapFlags::READ | MapFlags::WRITE;
        // SAFETY: the map blocks, and the closure holds the buffer until it is unmapped.
        unsafe {
            let start = cl::enqueue_map_buffer(
                self.queue.0,
                buffer.0,
                Blocking::Yes,
                flags,
                0,
                bytes,
                Order::default(),
            )?
            .cast();
            Mapped::new(start.as_ptr(), bytes, move || {
                let buffer = &buffer;
                let _ =
                    cl::enqueue_unmap_mem_object(self.queue.0, buffer.0, start, Order::default());
                let _ = self.finish();
            })
        }
    }

    fn write<T: Element>(&self, to: &mut Held<cl::Mem>, offset: usize, data: &[T]) -> Result<()> {
        let offset = offset * size_of::<T>();
        // SAFETY: the handles are held, and the call blocks.
        Ok(unsafe {
            cl::enqueue_write_buffer(
                self.queue.0,
                to.0,
                Blocking::Yes,
                offset,
                data,
                Order::default(),
            )
        }?)
    }

    fn read<T: Element>(&self, from: &Held<cl::Mem>, offset: usize, into: &mut [T]) -> Result<()> {
        let offset = offset * size_of::<T>();
        // SAFETY: the handles are held, and the call blocks.
        Ok(unsafe {
            cl::enqueue_read_buffer(
                self.queue.0,
                from.0,
                Blocking::Yes,
                offset,
                into,
                Order::default(),
            )
        }?)
    }

    fn build(&self, source: &str) -> Result<Self::Program> {
        // SAFETY: the handles are held.
        unsafe {
            let program = Held(cl::create_program_with_source(self.context.0, &[source])?);
            cl::build_program(program.0, &[], "", None)?;
            Ok(program)
        }
    }

    fn kernel(&self, program: &Self::Program, name: &str) -> Result<Self::Kernel> {
        // SAFETY: the program is held.
        Ok(Held(unsafe { cl::create_kernel(program.0, name) }?))
    }

    fn mixer(&self, program: &Self::Program) -> Result<Self::Mixer> {
        self.kernel(program, "mix8")
    }

    unsafe fn launch(
        &self,
        kernel: &Self::Kernel,
        items: usize,
        data: &mut Held<cl::Mem>,
        value: u32,
    ) -> Result<()> {
        // SAFETY: passed on to the caller.
        unsafe { self.launch_in_order(kernel, items, (data, value), Order::default()) }
    }

    unsafe fn mix(&self, mixer: &Self::Mixer, args: Mix<'_, Held<cl::Mem>>) -> Result<()> {
        // SAFETY: the handles are held, and the arguments have the kernel's types.
        unsafe {
            cl::set_kernel_arg(mixer.0, 0, &args.total.0)?;
            for (index, input) in (1..).zip(args.inputs) {
                cl::set_kernel_arg(mixer.0, index, &input.0)?;
            }
            for (index, value) in (4..).zip(args.values) {
                cl::set_kernel_arg(mixer.0, index, &value)?;
            }
            Ok(cl::enqueue_nd_range_kernel(
                self.queue.0,
                mixer.0,
                NdRange::new(&[1]),
                Order::default(),
            )?)
        }
    }

    fn finish(&self) -> Result<()> {
        // SAFETY: the queue is held.
        Ok(unsafe { cl::finish(self.queue.0) }?)
    }
}

impl Awaits for Core {
    unsafe fn launch_and_await(
        &self,
        kernel: &Self::Kernel,
        data: &mut Held<cl::Mem>,
        value: u32,
    ) -> Result<()> {
        // SAFETY: passed on to the caller.
        wait(event_of(|order| unsafe { self.launch_in_order(kernel, 1, (data, value), order) })?)
    }
}

/// The event of the command that `enqueue` makes with the given order.
pub fn event_of(enqueue: impl FnOnce(Order<'_>) -> Result<()>) -> Result<Held<cl::Event>> {
    let mut event = None;
    enqueue(Order::default().signal(&mut event))?;
    event.map(Held).context("the command has no event")
}

pub fn wait(event: Held<cl::Event>) -> Result<()> {
    // SAFETY: the event is held.
    Ok(unsafe { cl::wait_for_events(&[event.0]) }?)
}
