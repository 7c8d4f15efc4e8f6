//! Which pixels an operation touches, and how they lie in host memory.

use std::fmt::Debug;
use std::ops::{Range, RangeFull};

use ocl_hl::Result;
use ocl_hl::extend::refuse;
use ocl_hl::ocl_core::{ImageRegion, Pitch};

use crate::kind::three_axes;

/// Some of the pixels of an image whose coordinates are `C`.
///
/// It is `..` for all of them, a range for each axis, such as `[0..64, 8..16]`, or a [`Window`].
/// With one axis, a plain range does too. It may be empty.
#[diagnostic::on_unimplemented(
    message = "`{Self}` is no region of an image whose coordinates are `{C}`",
    note = "give `..`, or an array with one `start..end` for each axis"
)]
pub trait Region<C>: HostRegion<C> {}

/// What a read or a write takes: a [`Region`], whose host slice holds exactly its pixels, or a
/// [`Pitched`] one.
#[diagnostic::on_unimplemented(
    message = "`{Self}` is no region of an image whose coordinates are `{C}`",
    note = "give `..`, or an array with one `start..end` for each axis"
)]
pub trait HostRegion<C>: Locate<C> {}

mod private {
    use super::*;

    pub trait Locate<C> {
        /// The region, if it lies inside an image of this `size`.
        fn locate(&self, size: C) -> Result<ImageRegion>;

        fn padding(&self) -> Padding {
            Padding::default()
        }
    }

    /// The pitches that were given, in pixels.
    #[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
    pub struct Padding {
        pub(crate) row: Option<usize>,
        pub(crate) slice: Option<usize>,
    }
}
use private::Locate;
pub(crate) use private::Padding;

impl Padding {
    /// The pitches in bytes for a region of `size`, if any was given.
    #[inline]
    pub(crate) fn in_bytes(self, size: [usize; 3], pixel_size: usize) -> Result<Option<Pitch>> {
        if self == Self::default() {
            return Ok(None);
        }
        let row = self.row.unwrap_or(size[0]);
        if row < size[0] {
            refuse!(OutOfRange, "the row pitch is {row} pixels, but one row takes {}", size[0]);
        }
        let least = row as u128 * size[1] as u128;
        let slice = self.slice.map_or(least, |slice| slice as u128);
        if slice < least {
            refuse!(OutOfRange, "the slice pitch is {slice} pixels, but one slice takes {least}");
        }
        let bytes = |pixels| usize::try_from(pixels).ok()?.checked_mul(pixel_size);
        match (bytes(row as u128), bytes(slice)) {
            (Some(row), Some(slice)) => Ok(Some(Pitch { row, slice })),
            _ => refuse!(
                OutOfRange,
                "pitches of {row} and {slice} pixels are more bytes than a usize can count"
            ),
        }
    }
}

impl<C: AsRef<[usize]>> Locate<C> for RangeFull {
    #[inline]
    fn locate(&self, size: C) -> Result<ImageRegion> {
        Ok(ImageRegion::whole(three_axes(size.as_ref(), 1)))
    }
}

impl<const N: usize> Locate<[usize; N]> for [Range<usize>; N] {
    #[inline]
    fn locate(&self, size: [usize; N]) -> Result<ImageRegion> {
        if self.iter().zip(size).any(|(range, most)| range.start > range.end || range.end > most) {
            refuse!(OutOfRange, "the region {self:?} does not lie within an image of {size:?}");
        }
        Ok(ImageRegion {
            origin: three_axes(&self.each_ref().map(|range| range.start), 0),
            size: three_axes(&self.each_ref().map(|range| range.len()), 1),
        })
    }
}

impl Locate<[usize; 1]> for Range<usize> {
    fn locate(&self, size: [usize; 1]) -> Result<ImageRegion> {
        std::array::from_ref(self).locate(size)
    }
}

impl<C: AsRef<[usize]>> HostRegion<C> for RangeFull {}
impl<C: AsRef<[usize]>> Region<C> for RangeFull {}
impl<const N: usize> HostRegion<[usize; N]> for [Range<usize>; N] {}
impl<const N: usize> Region<[usize; N]> for [Range<usize>; N] {}
impl HostRegion<[usize; 1]> for Range<usize> {}
impl Region<[usize; 1]> for Range<usize> {}

/// A [`Region`] given by its first pixel and its size. It suits code that is generic over the kind.
///
/// ```
/// use ocl_hl::Queue;
/// use ocl_image::format::R;
/// use ocl_image::{Image2d, Window};
///
/// let queue = Queue::auto()?;
/// let image = Image2d::<R<u8>>::from_slice(&queue, [2, 2], &[1, 2, 3, 4])?;
/// assert_eq!(image.read_vec(&queue, Window { origin: [1, 0], size: [1, 2] })?, [2, 4]);
/// # Ok::<(), ocl_hl::Error>(())
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Window<C> {
    /// The first pixel.
    pub origin: C,
    /// The pixels along each axis.
    pub size: C,
}

impl<C: AsRef<[usize]> + Debug> Locate<C> for Window<C> {
    #[inline]
    fn locate(&self, most: C) -> Result<ImageRegion> {
        let (origin, size) =
            (three_axes(self.origin.as_ref(), 0), three_axes(self.size.as_ref(), 1));
        let ends = std::iter::zip(origin, size).map(|(start, length)| start.checked_add(length));
        if ends.zip(most.as_ref()).any(|(end, &most)| end.is_none_or(|end| end > most)) {
            refuse!(OutOfRange, "{self:?} does not lie within an image of {most:?}");
        }
        Ok(ImageRegion { origin, size })
    }
}

impl<C: AsRef<[usize]> + Debug> HostRegion<C> for Window<C> {}
impl<C: AsRef<[usize]> + Debug> Region<C> for Window<C> {}

/// A [`Region`] whose rows or slices are padded in the host slice. A read leaves the padding alone.
///
/// The slice starts at the region's first pixel, and reaches at least to its last. Pitches count
/// pixels. The layers of a 1D array are rows, and those of a 2D array are slices.
///
/// ```
/// use ocl_hl::Queue;
/// use ocl_image::format::R;
/// use ocl_image::{Image2d, Pitched};
///
/// let queue = Queue::auto()?;
/// let image = Image2d::<R<u8>>::from_slice(&queue, [2, 2], &[1, 2, 3, 4])?;
/// let mut host = [9; 6];
/// image.read(&queue, Pitched::new(.., 3), &mut host)?;
/// assert_eq!(host, [1, 2, 9, 3, 4, 9]);
/// # Ok::<(), ocl_hl::Error>(())
/// ```
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Pitched<R> {
    pub(crate) region: R,
    pub(crate) padding: Padding,
}

impl<R> Pitched<R> {
    /// Each row starts `row_pitch` pixels after the one before.
    pub fn new(region: R, row_pitch: usize) -> Self {
        Self { region, padding: Padding { row: Some(row_pitch), slice: None } }
    }

    /// Each slice starts this many pixels after the one before, and not right after its last row.
    #[must_use]
    pub fn slice_pitch(mut self, pixels: usize) -> Self {
        self.padding.slice = Some(pixels);
        self
    }
}

impl<C, R: Region<C>> Locate<C> for Pitched<R> {
    fn locate(&self, size: C) -> Result<ImageRegion> {
        self.region.locate(size)
    }

    fn padding(&self) -> Padding {
        self.padding
    }
}

impl<C, R: Region<C>> HostRegion<C> for Pitched<R> {}
