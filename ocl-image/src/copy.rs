//! Copying on the device.

use std::ops::RangeBounds;

use ocl_hl::extend::refuse;
use ocl_hl::ocl_core::ImageRegion;
use ocl_hl::{ErrorCode, Queue, Result, Slice};

use crate::format::describe;
use crate::kind::own_axes;
use crate::part::Part;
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
        // SAFETY: they are different images, and the borrow of `self` is mutable.
        unsafe { self.untyped().part(to).copy_from(queue, &source.untyped().part(from)) }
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
        let are_apart =
            (0..3).any(|axis| from.origin[axis].abs_diff(to.origin[axis]) >= to.size[axis]);
        let (from, to) = (self.untyped().part(from), self.untyped().part(to));
        if are_apart {
            // SAFETY: they do not overlap, and the borrow is mutable.
            match unsafe { to.copy_from(queue, &from) } {
                // Intel's runtime takes different layers of an array to overlap.
                Err(error) if error.code() == Some(ErrorCode::MEM_COPY_OVERLAP) => {}
                result => return result,
            }
        }
        // SAFETY: the borrow is mutable.
        unsafe { to.copy_by_way_of_a_buffer(queue, &from) }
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
        let to = self.untyped().part(self.locate(&to)?);
        // SAFETY: the borrow of `self` is mutable, so it does not lie in `buffer`.
        unsafe { to.copy_from(queue, &Part::of_buffer(buffer, from, to.bytes)?) }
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
        let from = self.untyped().part(self.locate(&from)?);
        // SAFETY: the borrow of `buffer` is mutable, so `self` does not lie in it.
        unsafe { Part::of_buffer(buffer, to, from.bytes)?.copy_from(queue, &from) }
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
}

fn check_sizes<L: Kind, K: Kind>(from: ImageRegion, to: ImageRegion) -> Result<()> {
    if from.size != to.size {
        let (from, to) = (own_axes::<L>(from.size), own_axes::<K>(to.size));
        refuse!(LengthMismatch, "cannot copy {from:?} pixels to {to:?}");
    }
    Ok(())
}
