//! Which elements an operation touches.

use std::ops::{Bound, Range, RangeBounds};

use ocl_core::{self as cl, Pitch};

use crate::Result;
use crate::error::refuse;

/// Some of an array's elements: any range of `usize`, such as `..` or `4..8`, or a [`Rect`].
pub trait Region: Sealed {}

impl<R: Sealed> Region for R {}

mod private {
    use super::*;

    pub trait Sealed {
        /// The region's bytes in an array of `len` elements of `element` bytes.
        fn locate(self, len: usize, element: usize) -> Result<Area>;
    }

    /// A checked region, in bytes.
    #[derive(Clone, Debug)]
    pub struct Area {
        /// From its first byte to its last.
        pub(crate) span: Range<usize>,
        pub(crate) size: [usize; 3],
        pub(crate) rect: cl::Rect,
        pub(crate) host: Option<cl::Rect>,
    }
}
pub(crate) use private::Area;
use private::Sealed;

impl Area {
    pub(crate) fn run(span: Range<usize>) -> Self {
        let rect = cl::Rect { origin: [span.start, 0, 0], pitch: Pitch::TIGHT };
        Self { size: [span.len(), 1, 1], span, rect, host: None }
    }

    pub(crate) fn bytes(&self) -> usize {
        self.size.iter().product()
    }

    pub(crate) fn has_gaps(&self) -> bool {
        self.span.len() != self.bytes()
    }

    /// The same area in an array that holds just its span.
    pub(super) fn alone(&self) -> Self {
        let mut pitch = self.rect.pitch;
        if self.size[2] == 1 {
            pitch.slice = pitch.row * self.size[1];
        }
        Self { span: 0..self.span.len(), rect: cl::Rect { origin: [0; 3], pitch }, ..self.clone() }
    }

    /// Where the byte at `origin`, counted from the area's own start, lies in the array.
    pub(crate) fn offset_of(&self, [byte, row, slice]: [usize; 3]) -> usize {
        self.span.start + byte + row * self.rect.pitch.row + slice * self.rect.pitch.slice
    }
}

/// The elements that `range` names among `len`.
pub(super) fn resolve(range: impl RangeBounds<usize>, len: usize) -> Result<Range<usize>> {
    let start = match range.start_bound() {
        Bound::Included(&start) => start as u128,
        Bound::Excluded(&start) => start as u128 + 1,
        Bound::Unbounded => 0,
    };
    let end = match range.end_bound() {
        Bound::Included(&end) => end as u128 + 1,
        Bound::Excluded(&end) => end as u128,
        Bound::Unbounded => len as u128,
    };
    if start > end || end > len as u128 {
        refuse!(OutOfRange, "the range {start}..{end} does not lie within 0..{len}");
    }
    Ok(start as usize..end as usize)
}

impl<R: RangeBounds<usize>> Sealed for R {
    #[inline]
    fn locate(self, len: usize, element: usize) -> Result<Area> {
        let range = resolve(self, len)?;
        Ok(Area::run(range.start * element..range.end * element))
    }
}

/// A box of elements in an array that is seen as rows, or as slices of rows. `x` comes first.
///
/// ```
/// use ocl_hl::{Buffer, Queue, Rect};
///
/// let queue = Queue::auto()?;
/// let grid = Buffer::from_slice(&queue, &[
///     0u8, 1, 2, 3,
///     4, 5, 6, 7,
///     8, 9, 10, 11,
/// ])?;
/// let corner = Rect::new([4, 3], [2..4, 1..3]);
/// assert_eq!(grid.read_vec(&queue, &corner)?, [6, 7, 10, 11]);
///
/// let mut host = [0; 6];
/// grid.read(&queue, corner.in_host([3, 2], [1, 0]), &mut host)?;
/// assert_eq!(host, [0, 6, 7, 0, 10, 11]);
/// # Ok::<(), ocl_hl::Error>(())
/// ```
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Rect<const N: usize> {
    shape: [usize; N],
    ranges: [Range<usize>; N],
    host: Option<([usize; N], [usize; N])>,
}

impl<const N: usize> Rect<N> {
    /// A range along each axis of an array of this `shape`, which has 2 or 3 axes.
    ///
    /// For padded rows, give the pitch as the shape's width.
    pub fn new(shape: [usize; N], ranges: [Range<usize>; N]) -> Self {
        const { assert!(N == 2 || N == 3, "a Rect has 2 or 3 axes") };
        Self { shape, ranges, host: None }
    }

    /// For a read or write: the host slice is an array of this `shape`, with the box at `origin`.
    /// Without this, the slice holds just the box.
    #[must_use]
    pub fn in_host(self, shape: [usize; N], origin: [usize; N]) -> Self {
        Self { host: Some((shape, origin)), ..self }
    }
}

/// A box of `size` at `origin` in `shape`, in bytes.
fn place<const N: usize>(
    shape: [usize; N],
    origin: [usize; N],
    size: [usize; N],
    element: usize,
) -> Result<cl::Rect> {
    if (0..N).any(|axis| origin[axis].checked_add(size[axis]).is_none_or(|end| end > shape[axis])) {
        refuse!(
            OutOfRange,
            "a box of {size:?} at {origin:?} does not lie within the shape {shape:?}"
        );
    }
    let row = shape[0].checked_mul(element);
    let (Some(row), Some(slice)) = (row, row.and_then(|row| row.checked_mul(shape[1]))) else {
        refuse!(OutOfRange, "the shape {shape:?} has more bytes than a usize can count");
    };
    let origin = [origin[0] * element, origin[1], origin.get(2).copied().unwrap_or(0)];
    Ok(cl::Rect { origin, pitch: Pitch { row, slice } })
}

impl<const N: usize> Sealed for &Rect<N> {
    fn locate(self, len: usize, element: usize) -> Result<Area> {
        let Rect { shape, ranges, host } = self;
        if ranges.iter().any(|range| range.start > range.end) {
            refuse!(OutOfRange, "one of the ranges {ranges:?} ends before it starts");
        }
        let counts = ranges.clone().map(|range| range.len());
        let rect = place(*shape, ranges.clone().map(|range| range.start), counts, element)?;
        let host = host.map(|(shape, origin)| place(shape, origin, counts, element)).transpose()?;
        if counts.contains(&0) {
            return Ok(Area { host, ..Area::run(0..0) });
        }
        let size = [counts[0] * element, counts[1], counts.get(2).copied().unwrap_or(1)];
        match rect.span(size) {
            Ok(span) if span.end <= len * element => Ok(Area { span, size, rect, host }),
            _ => refuse!(
                OutOfRange,
                "{ranges:?} in the shape {shape:?} reaches past the {len} elements that there are"
            ),
        }
    }
}

impl<const N: usize> Sealed for Rect<N> {
    fn locate(self, len: usize, element: usize) -> Result<Area> {
        (&self).locate(len, element)
    }
}
