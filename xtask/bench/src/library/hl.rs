//! `ocl-hl`.

use std::ops::DerefMut;

use anyhow::Result;
use ocl_hl::{Buffer, Context, Device, In, InOut, Kernel, Pinned, Program, Queue};

use super::{Awaits, Element, Library, Mix, Name};

pub struct Hl {
    pub queue: Queue,
}

impl Hl {
    pub fn new(device: &Device) -> Result<Self> {
        Ok(Self { queue: Queue::new(&Context::new(device)?, device)? })
    }
}

impl Library for Hl {
    const NAME: Name = Name::OclHl;
    type Buffer<T: Element> = Buffer<T>;
    type Program = Program;
    type Kernel = Kernel<(InOut<u32>, u32)>;
    type Mixer = Kernel<(InOut<u32>, In<u32>, In<u32>, In<u32>, u32, u32, u32, u32)>;

    unsafe fn uninit<T: Element>(&self, len: usize) -> Result<Buffer<T>> {
        // SAFETY: passed on to the caller.
        Ok(unsafe { Buffer::uninit(&self.queue, len) }?)
    }

    fn zeroed<T: Element>(&self, len: usize) -> Result<Buffer<T>> {
        Ok(Buffer::zeroed(&self.queue, len)?)
    }

    fn pinned(&self, bytes: usize) -> Result<impl DerefMut<Target = [u8]>> {
        Ok(Pinned::zeroed(&self.queue, bytes)?)
    }

    fn write<T: Element>(&self, to: &mut Buffer<T>, offset: usize, data: &[T]) -> Result<()> {
        Ok(to.write(&self.queue, offset..offset + data.len(), data)?)
    }

    fn read<T: Element>(&self, from: &Buffer<T>, offset: usize, into: &mut [T]) -> Result<()> {
        Ok(from.read(&self.queue, offset..offset + into.len(), into)?)
    }

    fn to_vec<T: Element>(&self, from: &Buffer<T>, len: usize) -> Result<Vec<T>> {
        Ok(from.read_vec(&self.queue, ..len)?)
    }

    fn build(&self, source: &str) -> Result<Program> {
        Ok(Program::build(self.queue.context(), source)?)
    }

    fn kernel(&self, program: &Program, name: &str) -> Result<Self::Kernel> {
        Ok(program.kernel(name)?)
    }

    fn mixer(&self, program: &Program) -> Result<Self::Mixer> {
        Ok(program.kernel("mix8")?)
    }

    unsafe fn launch(
        &self,
        kernel: &Self::Kernel,
        items: usize,
        data: &mut Buffer<u32>,
        value: u32,
    ) -> Result<()> {
        // SAFETY: passed on to the caller.
        Ok(unsafe { kernel.launch(&self.queue, items, (data, value)) }?)
    }

    unsafe fn mix(&self, mixer: &Self::Mixer, args: Mix<'_, Buffer<u32>>) -> Result<()> {
        let Mix { total, inputs: [a, b, c], values: [i, j, k, l] } = args;
        // SAFETY: the kernel touches the first element of each buffer, and none is empty.
        Ok(unsafe { mixer.launch(&self.queue, 1, (total, a, b, c, i, j, k, l)) }?)
    }

    fn finish(&self) -> Result<()> {
        Ok(self.queue.finish()?)
    }
}

impl Awaits for Hl {
    unsafe fn launch_and_await(
        &self,
        kernel: &Self::Kernel,
        data: &mut Buffer<u32>,
        value: u32,
    ) -> Result<()> {
        // SAFETY: passed on to the caller.
        let event = unsafe { kernel.launch_async(&self.queue, 1, (data, value)) }?;
        Ok(pollster::block_on(event)?)
    }
}
