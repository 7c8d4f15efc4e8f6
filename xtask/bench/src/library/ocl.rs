//! The `ocl` crate.

use std::ops::DerefMut;

use anyhow::{Context as _, Result};
use futures::Future;
use ocl::{Buffer, Context, Device, Event, Kernel, MemFlags, Platform, Program, Queue};

use super::{Awaits, Element, Library, Mix, Name};

pub struct Ocl {
    queue: Queue,
    context: Context,
}

impl Ocl {
    pub fn new(wanted: &ocl_hl::Device) -> Result<Self> {
        let devices = |platform| {
            let devices = Device::list_all(platform).unwrap_or_default();
            devices.into_iter().map(move |device| (platform, device))
        };
        let (platform, device) = (Platform::list().into_iter().flat_map(devices))
            .find(|(_, device)| device.as_raw() == wanted.as_raw().as_raw().cast())
            .with_context(|| format!("ocl does not see {wanted}: it cannot follow OCL_LIBRARY"))?;
        let context = Context::builder().platform(platform).devices(device).build()?;
        Ok(Self { queue: Queue::new(&context, device, None)?, context })
    }

    /// A kernel that takes buffers and then values, which each launch sets.
    fn declare(&self, program: &Program, name: &str, buffers: u32, values: u32) -> Result<Kernel> {
        let mut builder = Kernel::builder();
        builder.program(program).name(name).queue(self.queue.clone()).global_work_size(1);
        for _ in 0..buffers {
            builder.arg(None::<&Buffer<u32>>);
        }
        for _ in 0..values {
            builder.arg(0u32);
        }
        Ok(builder.build()?)
    }
}

impl Library for Ocl {
    const NAME: Name = Name::Ocl;
    type Buffer<T: Element> = Buffer<T>;
    type Program = Program;
    type Kernel = Kernel;
    type Mixer = Kernel;

    unsafe fn uninit<T: Element>(&self, len: usize) -> Result<Buffer<T>> {
        Ok(Buffer::builder().queue(self.queue.clone()).len(len).build()?)
    }

    fn zeroed<T: Element>(&self, len: usize) -> Result<Buffer<T>> {
        // SAFETY: the fill comes first.
        let buffer = unsafe { self.uninit(len) }?;
        // The builder's `fill_val` would also wait, which the others do not.
        buffer.cmd().fill(T::zeroed(), None).enq()?;
        Ok(buffer)
    }

    fn pinned(&self, bytes: usize) -> Result<impl DerefMut<Target = [u8]>> {
        let flags = MemFlags::new().read_write().alloc_host_ptr();
        let buffer = Buffer::<u8>::builder().queue(self.queue.clone()).flags(flags).len(bytes);
        let flags = ocl::MapFlags::new().read().write();
        // SAFETY: this is the buffer's only map.
        Ok(unsafe { buffer.fill_val(0).build()?.map().flags(flags).enq() }?)
    }

    fn write<T: Element>(&self, to: &mut Buffer<T>, offset: usize, data: &[T]) -> Result<()> {
        Ok(to.write(data).offset(offset).enq()?)
    }

    fn read<T: Element>(&self, from: &Buffer<T>, offset: usize, into: &mut [T]) -> Result<()> {
        Ok(from.read(into).offset(offset).enq()?)
    }

    fn build(&self, source: &str) -> Result<Program> {
        Ok(Program::builder().devices(self.queue.device()).src(source).build(&self.context)?)
    }

    fn kernel(&self, program: &Program, name: &str) -> Result<Kernel> {
        self.declare(program, name, 1, 1)
    }

    fn mixer(&self, program: &Program) -> Result<Kernel> {
        self.declare(program, "mix8", 4, 4)
    }

    unsafe fn launch(
        &self,
        kernel: &Kernel,
        items: usize,
        data: &mut Buffer<u32>,
        value: u32,
    ) -> Result<()> {
        kernel.set_arg(0, &*data)?;
        kernel.set_arg(1, value)?;
        // SAFETY: passed on to the caller.
        Ok(unsafe { kernel.cmd().global_work_size(items).enq() }?)
    }

    unsafe fn mix(&self, mixer: &Kernel, args: Mix<'_, Buffer<u32>>) -> Result<()> {
        mixer.set_arg(0, &*args.total)?;
        for (index, input) in (1u32..).zip(args.inputs) {
            mixer.set_arg(index, input)?;
        }
        for (index, value) in (4u32..).zip(args.values) {
            mixer.set_arg(index, value)?;
        }
        // SAFETY: passed on to the caller.
        Ok(unsafe { mixer.enq() }?)
    }

    fn finish(&self) -> Result<()> {
        Ok(self.queue.finish()?)
    }
}

impl Awaits for Ocl {
    unsafe fn launch_and_await(
        &self,
        kernel: &Kernel,
        data: &mut Buffer<u32>,
        value: u32,
    ) -> Result<()> {
        let mut event = Event::empty();
        kernel.set_arg(0, &*data)?;
        kernel.set_arg(1, value)?;
        // SAFETY: passed on to the caller.
        unsafe { kernel.cmd().enew(&mut event).enq() }?;
        // The future waits for a callback, which some drivers never make without this.
        self.queue.flush()?;
        Ok(event.wait()?)
    }
}
