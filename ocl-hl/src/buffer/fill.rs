//! Filling and zeroing.

use std::ops::Range;

use bytemuck::Pod;
use ocl_core::{DeviceType, Version};

use super::copy::DeviceCopy;
use super::{Area, Buffer, Region, Slice};
use crate::memory::{Access, Command, Pattern};
use crate::{Queue, Result};

/// How much of a fill that the driver cannot do comes from the host. The device doubles the rest.
const SEED_BYTES: usize = 64 << 10;

impl<T: Pod> Slice<T> {
    /// Sets every element of `region` to `value`, without waiting.
    ///
    /// # Errors
    /// The region is out of range.
    #[doc(alias("clEnqueueFillBuffer", "clEnqueueSVMMemFill"))]
    pub fn fill(&mut self, queue: &Queue, region: impl Region, value: T) -> Result<()> {
        let (area, memory) = (self.locate(region)?, self.memory());
        if area.bytes() == 0 {
            return memory.check_context(queue.context());
        }
        if area.has_gaps() {
            // SAFETY: the fill overwrites all of it.
            let mut spare = unsafe { Buffer::uninit(queue, area.bytes() / size_of::<T>()) }?;
            spare.fill(queue, .., value)?;
            let whole = Area::run(0..area.bytes());
            return self.copy_area(queue, area, &spare, whole);
        }
        let Some(pattern) = self.pattern(queue, &value, &area.span) else {
            return self.fill_by_doubling(queue, area.span, value);
        };
        let mut command = Command::new(queue, "fill");
        command.uses(memory, Access::writing(self.is_all(&area))).moves(area.bytes());
        // SAFETY: the span lies inside the memory, whose borrow is mutable.
        unsafe {
            command.submit(|raw, order| {
                pattern.enqueue_fill(raw, memory.place(), area.span.clone(), order)
            })
        }
    }

    /// Clears memory that has just been allocated: at its first use, if the driver can fill.
    pub(super) fn zero_new(&mut self, queue: &Queue) -> Result<()> {
        let (place, all) = (self.memory().place(), 0..self.memory().bytes().len());
        match self.pattern(queue, &0u8, &all) {
            Some(zeros) if !all.is_empty() => {
                // SAFETY: the memory is new, and keeps its place live for as long as it has the closure.
                unsafe {
                    self.memory().zero_before_use(move |raw, order| {
                        zeros.enqueue_fill(raw, place, all.clone(), order)
                    });
                }
                Ok(())
            }
            _ => self.cast_mut()?.fill(queue, .., 0u8),
        }
    }

    fn pattern(&self, queue: &Queue, value: &impl Pod, span: &Range<usize>) -> Option<Pattern> {
        let memory = self.memory();
        if memory.context().devices().iter().any(|device| device.version() < Version::V1_2) {
            return None;
        }
        // SVM and USM need the address itself aligned, and their views start anywhere.
        let shift = memory.place().address().map_or(0, |_| memory.bytes().start);
        let on_a_cpu = queue.device().kind().contains(DeviceType::CPU);
        let bytes = span.start + shift..span.end + shift;
        // NVIDIA counts patterns in 32 bits, and `ocl-core` gets round that only for a buffer.
        let may_overflow =
            memory.context().root().is_nvidia && memory.place().in_buffer().is_none();
        Pattern::of(bytemuck::bytes_of(value), &bytes, on_a_cpu)
            .filter(|pattern| !may_overflow || bytes.end / pattern.len() <= 1 << 30)
    }

    /// For drivers before OpenCL 1.2, and for elements whose size is no power of two.
    fn fill_by_doubling(&mut self, queue: &Queue, span: Range<usize>, value: T) -> Result<()> {
        let seed = vec![value; span.len().min(SEED_BYTES).div_ceil(size_of::<T>())];
        let mut done = size_of_val(&seed[..]);
        let front = Area::run(span.start..span.start + done);
        if self.memory().place().in_buffer().is_some() {
            // The host may have no right to write this buffer itself.
            let seed = Buffer::builder(queue).copy_of(&seed)?;
            self.copy_area(queue, front, &seed, Area::run(0..done))?;
        } else {
            self.route_to(front)?.write(queue, &seed)?;
        }
        while done < span.len() {
            let step = done.min(span.len() - done);
            let copy =
                DeviceCopy::Run { from: span.start..span.start + step, to: span.start + done };
            // SAFETY: both runs lie inside the span and do not overlap, and the borrow is mutable.
            unsafe { copy.submit(queue, self.memory(), self.memory(), Access::Write) }?;
            done += step;
        }
        Ok(())
    }
}
