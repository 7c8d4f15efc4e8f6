//! Copying on the device.

use std::ops::RangeBounds;

use ocl_hl::extend::{Access, Command, Memory, refuse};
use ocl_hl::ocl_core::{self as cl, ImageRegion, Order};
use ocl_hl::{Buffer, Pod, Queue, Result, Slice};

use crate::format::describe;
use crate::kind::own_axes;
use crate::{Format, Image, ImageBuilder, Kind, Pixels, Region};

impl<K: Kind, F: Format> Pixels<K, F> {
    /// Copies the region `from` of `source` to the region `to`, without waiting.
    ///
    /// The two may be of different kinds, such as a picture and one slice of a volume. An axis that
    /// one of them lacks counts as one pixel long.
    ///
    /// # Errors
    /// A region is out of range, or the two differ in size or format.
    #[doc(alias = "clEnqueueCopyImage")]
    pub fn copy_from<L: Kind>(
        &mut self,
        queue: &Queue,
        to: impl Region<K::Coords>,
        source: &Pixels<L, F>,
        from: impl Region<L::Coords>,
    ) -> Result<()> {
        let (to, from) = (self.locate(&to)?, source.locate(&from)?);
        check_sizes::<L, K>(from, to)?;
        if source.format() != self.format() {
            let (from, to) = (describe(source.format()), describe(self.format()));
            refuse!(InvalidInput, "cannot copy pixels of {from} to an image of {to}");
        }
        // SAFETY: both regions have been located, and the borrow of `self` is mutable.
        unsafe { self.copy_region(queue, to, source, from) }
    }

    /// Copies the region `from` to the region `to`, which may overlap it.
    ///
    /// # Errors
    /// As for [`copy_from`](Self::copy_from).
    pub fn copy_within(
        &mut self,
        queue: &Queue,
        from: impl Region<K::Coords>,
        to: impl Region<K::Coords>,
    ) -> Result<()> {
        let (from, to) = (self.locate(&from)?, self.locate(&to)?);
        check_sizes::<K, K>(from, to)?;
        if (0..3).any(|axis| from.origin[axis].abs_diff(to.origin[axis]) >= to.size[axis]) {
            // SAFETY: both regions have been located and do not overlap, and the borrow is mutable.
            return unsafe { self.copy_region(queue, to, self, from) };
        }
        let mut spare = Buffer::<u8>::zeroed(queue, self.untyped().bytes_of(from))?;
        self.unload(queue, from, &mut spare, ..)?;
        self.load(queue, to, &spare, ..)
    }

    /// Copies the range `from` of `buffer`, row by row, to the region `to`, without waiting.
    ///
    /// # Errors
    /// One of the two is out of range, they differ in size, or the buffer is SVM or USM.
    #[doc(alias = "clEnqueueCopyBufferToImage")]
    pub fn copy_from_buffer(
        &mut self,
        queue: &Queue,
        to: impl Region<K::Coords>,
        buffer: &Slice<F::Element>,
        from: impl RangeBounds<usize>,
    ) -> Result<()> {
        self.load(queue, self.locate(&to)?, buffer, from)
    }

    /// Copies the region `from`, row by row, to the range `to` of `buffer`, without waiting.
    ///
    /// # Errors
    /// As for [`copy_from_buffer`](Self::copy_from_buffer).
    #[doc(alias = "clEnqueueCopyImageToBuffer")]
    pub fn copy_to_buffer(
        &self,
        queue: &Queue,
        from: impl Region<K::Coords>,
        buffer: &mut Slice<F::Element>,
        to: impl RangeBounds<usize>,
    ) -> Result<()> {
        self.unload(queue, self.locate(&from)?, buffer, to)
    }

    /// A new image with the same pixels and kernel access.
    ///
    /// # Errors
    /// The device is out of memory.
    pub fn to_image(&self, queue: &Queue) -> Result<Image<K, F>> {
        let builder = ImageBuilder::new(queue, self.format()).kernel_access(self.kernel_access());
        let mut copy = builder.for_overwriting(self.size())?;
        copy.copy_from(queue, .., self, ..)?;
        Ok(copy)
    }

    /// # Safety
    /// The regions lie inside their images, have one size and do not overlap. `self` may be written.
    unsafe fn copy_region<L: Kind>(
        &self,
        queue: &Queue,
        to: ImageRegion,
        source: &Pixels<L, F>,
        from: ImageRegion,
    ) -> Result<()> {
        let (source, target) = (source.untyped(), self.untyped());
        let ends = Ends { from: &source.memory, to: &target.memory, is_all: target.is_all(to) };
        // SAFETY: passed on to the caller.
        unsafe {
            ends.copy(queue, target.bytes_of(to), |raw, source, target, order| {
                cl::enqueue_copy_image(raw, source, target, from, to.origin, order)
            })
        }
    }

    /// `to` has been located.
    pub(crate) fn load<T: Pod>(
        &mut self,
        queue: &Queue,
        to: ImageRegion,
        buffer: &Slice<T>,
        from: impl RangeBounds<usize>,
    ) -> Result<()> {
        let (image, bytes) = (self.untyped(), self.untyped().bytes_of(to));
        let offset = offset_in(buffer, from, bytes)?;
        let ends = Ends { from: buffer.memory(), to: &image.memory, is_all: image.is_all(to) };
        // SAFETY: both parts lie inside their memory, and the borrow of `self` is mutable.
        unsafe {
            ends.copy(queue, bytes, |raw, buffer, image, order| {
                cl::enqueue_copy_buffer_to_image(raw, buffer, image, offset, to, order)
            })
        }
    }

    /// `from` has been located.
    fn unload<T: Pod>(
        &self,
        queue: &Queue,
        from: ImageRegion,
        buffer: &mut Slice<T>,
        to: impl RangeBounds<usize>,
    ) -> Result<()> {
        let bytes = self.untyped().bytes_of(from);
        let offset = offset_in(buffer, to, bytes)?;
        let is_all = bytes == buffer.len() * size_of::<T>();
        let ends = Ends { from: self.memory(), to: buffer.memory(), is_all };
        // SAFETY: both parts lie inside their memory, and the borrow of `buffer` is mutable.
        unsafe {
            ends.copy(queue, bytes, |raw, image, buffer, order| {
                cl::enqueue_copy_image_to_buffer(raw, image, buffer, from, offset, order)
            })
        }
    }
}

fn check_sizes<L: Kind, K: Kind>(from: ImageRegion, to: ImageRegion) -> Result<()> {
    if from.size != to.size {
        let (from, to) = (own_axes::<L>(from.size), own_axes::<K>(to.size));
        refuse!(LengthMismatch, "cannot copy {from:?} pixels to {to:?}");
    }
    Ok(())
}

/// The byte at which `range` starts in `buffer`, if it holds exactly `bytes`.
fn offset_in<T: Pod>(
    buffer: &Slice<T>,
    range: impl RangeBounds<usize>,
    bytes: usize,
) -> Result<usize> {
    let span = buffer.byte_range(range)?;
    if span.len() != bytes {
        let (given, needed) = (span.len() / size_of::<T>(), bytes / size_of::<T>());
        refuse!(
            LengthMismatch,
            "the buffer's range has {given} elements, but the region needs {needed}"
        );
    }
    Ok(span.start)
}

struct Ends<'a> {
    from: &'a Memory,
    to: &'a Memory,
    /// Whether the copy writes all of `to`.
    is_all: bool,
}

impl Ends<'_> {
    /// # Safety
    /// `enqueue` enqueues one copy from its first object to its second, which the caller may write.
    unsafe fn copy(
        &self,
        queue: &Queue,
        bytes: usize,
        enqueue: impl Fn(cl::Queue, cl::Mem, cl::Mem, Order<'_>) -> cl::Result<()>,
    ) -> Result<()> {
        if bytes == 0 {
            return self
                .from
                .check_context(queue.context())
                .and(self.to.check_context(queue.context()));
        }
        let (Some(from), Some(to)) = (self.from.object(), self.to.object()) else {
            refuse!(Unsupported, "pixels can be copied to and from a buffer, but not SVM or USM");
        };
        let mut command = Command::new(queue, "copy");
        command
            .uses(self.from, Access::Read)
            .uses(self.to, Access::writing(self.is_all))
            .moves(bytes);
        // SAFETY: passed on to the caller.
        unsafe { command.submit(|raw, order| enqueue(raw, from, to, order)) }
    }
}
