//! Copying on the device.

use bytemuck::Pod;
use ocl_core::{self as cl, Order, RectCopy};

use super::{Area, Buffer, Region, Slice};
use crate::error::refuse;
use crate::memory::{Access, Command, Memory, Place};
use crate::{Queue, Result};

impl<T: Pod> Slice<T> {
    /// Copies the region `from` of `source` to the region `to`, without waiting.
    ///
    /// A range can be copied to a [`Rect`](crate::Rect) of as many elements, and the other way round.
    /// Between a buffer, SVM and USM the data passes through the host, and the call waits for it.
    ///
    /// # Errors
    /// A region is out of range, or the two differ in size.
    #[doc(alias("clEnqueueCopyBuffer", "clEnqueueCopyBufferRect"))]
    pub fn copy_from(
        &mut self,
        queue: &Queue,
        to: impl Region,
        source: &Self,
        from: impl Region,
    ) -> Result<()> {
        self.copy_area(queue, self.locate(to)?, source, source.locate(from)?)
    }

    /// Copies the region `from` to the region `to`, which may overlap it.
    ///
    /// # Errors
    /// As for [`copy_from`](Self::copy_from).
    pub fn copy_within(&mut self, queue: &Queue, from: impl Region, to: impl Region) -> Result<()> {
        let (from, to) = (self.locate(from)?, self.locate(to)?);
        let copy = DeviceCopy::new::<T>(&from, &to)?;
        let overlaps = from.span.start < to.span.end && to.span.start < from.span.end;
        // Within one buffer, drivers copy only between rectangles of the same pitches.
        if !overlaps && !copy.has_gaps() {
            // SAFETY: the areas lie inside the memory, whose borrow is mutable.
            return unsafe { copy.submit(queue, self.memory(), self.memory(), Access::Write) };
        }
        // SAFETY: the first copy overwrites all of it.
        let mut spare = unsafe { Buffer::<T>::uninit(queue, from.bytes() / size_of::<T>()) }?;
        let whole = Area::run(0..from.bytes());
        spare.copy_area(queue, whole.clone(), self, from)?;
        self.copy_area(queue, to, &spare, whole)
    }

    /// A new buffer with the same elements.
    ///
    /// # Errors
    /// The device is out of memory.
    pub fn to_buffer(&self, queue: &Queue) -> Result<Buffer<T>> {
        let mut copy = Buffer::zeroed(queue, self.len())?;
        copy.copy_from(queue, .., self, ..)?;
        Ok(copy)
    }

    pub(super) fn copy_area(
        &mut self,
        queue: &Queue,
        to: Area,
        source: &Self,
        from: Area,
    ) -> Result<()> {
        let copy = DeviceCopy::new::<T>(&from, &to)?;
        if to.bytes() > 0 && !self.memory().place().is_like(source.memory().place()) {
            let data: Vec<T> = source.route_to(from)?.into_vec(queue)?;
            return self.route_to(to)?.write(queue, &data);
        }
        if copy.has_gaps() && source.memory().misplaces_rects()? {
            return self.copy_area(
                queue,
                to,
                &*source.spare_for(queue, &from, true)?,
                from.alone(),
            );
        }
        if copy.has_gaps() && self.memory().misplaces_rects()? {
            let mut spare = self.spare_for(queue, &to, to.has_gaps())?;
            spare.copy_area(queue, to.alone(), source, from)?;
            return self.copy_area(
                queue,
                Area::run(to.span.clone()),
                &spare,
                Area::run(to.alone().span),
            );
        }
        // SAFETY: the areas lie inside their memory, and the borrow of `self` is mutable.
        unsafe {
            copy.submit(queue, source.memory(), self.memory(), Access::writing(self.is_all(&to)))
        }
    }

    /// A buffer with room for the span of `area`, with a copy of it if that `is_needed`.
    fn spare_for(&self, queue: &Queue, area: &Area, is_needed: bool) -> Result<Buffer<T>> {
        let mut spare = Buffer::zeroed(queue, area.span.len() / size_of::<T>())?;
        if is_needed {
            spare.copy_area(
                queue,
                Area::run(area.alone().span),
                self,
                Area::run(area.span.clone()),
            )?;
        }
        Ok(spare)
    }
}

/// Two areas of the same size.
pub(crate) enum DeviceCopy {
    Run { from: std::ops::Range<usize>, to: usize },
    Rect(RectCopy),
}

impl DeviceCopy {
    pub(crate) fn new<T>(from: &Area, to: &Area) -> Result<Self> {
        if from.host.is_some() || to.host.is_some() {
            refuse!(InvalidInput, "a copy has no host memory, so its Rect cannot be `in_host`");
        }
        let elements = |area: &Area| [area.size[0] / size_of::<T>(), area.size[1], area.size[2]];
        let size = if from.has_gaps() { from.size } else { to.size };
        if from.bytes() != to.bytes() || (to.has_gaps() && to.size != size) {
            refuse!(
                LengthMismatch,
                "cannot copy {:?} elements to {:?}",
                elements(from),
                elements(to)
            );
        }
        let rect = |area: &Area| {
            if area.has_gaps() { area.rect } else { Area::run(area.span.clone()).rect }
        };
        Ok(match from.has_gaps() || to.has_gaps() {
            true => Self::Rect(RectCopy { from: rect(from), to: rect(to), size }),
            false => Self::Run { from: from.span.clone(), to: to.span.start },
        })
    }

    pub(crate) fn has_gaps(&self) -> bool {
        matches!(self, Self::Rect(_))
    }

    pub(crate) fn bytes(&self) -> usize {
        match self {
            Self::Run { from, .. } => from.len(),
            Self::Rect(copy) => copy.size.iter().product(),
        }
    }

    /// # Safety
    /// The areas lie inside `from` and `to`, which are alike, and the caller may write `to`.
    pub(super) unsafe fn submit(
        &self,
        queue: &Queue,
        from: &Memory,
        to: &Memory,
        access: Access,
    ) -> Result<()> {
        if self.bytes() == 0 {
            return from.check_context(queue.context()).and(to.check_context(queue.context()));
        }
        if self.has_gaps() {
            from.require_buffer("a copy of a Rect")?;
        }
        let mut command = Command::new(queue, "copy");
        command.uses(from, Access::Read).uses(to, access).moves(self.bytes());
        // SAFETY: passed on to the caller.
        unsafe { command.submit(|raw, order| self.enqueue(raw, from.place(), to.place(), order)) }
    }

    unsafe fn enqueue(
        &self,
        queue: cl::Queue,
        source: Place,
        target: Place,
        order: Order<'_>,
    ) -> cl::Result<()> {
        // SAFETY: passed on to the caller.
        unsafe {
            match (self, source, target) {
                (Self::Rect(copy), Place::Object(from), Place::Object(to)) => {
                    cl::enqueue_copy_buffer_rect(queue, from, to, *copy, order)
                }
                (Self::Run { from, to }, ..) => {
                    source.enqueue_copy(queue, from.clone(), target, *to, order)
                }
                _ => Err(cl::Problem::Conflict("only buffers have rectangles")
                    .at("clEnqueueCopyBufferRect")),
            }
        }
    }
}
