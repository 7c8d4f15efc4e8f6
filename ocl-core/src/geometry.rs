//! Rectangles, image regions and launch sizes, with arithmetic that cannot overflow.

use crate::{MemType, Problem, Result, check};

const OVERFLOW: Problem = Problem::Overflow("end of the region");

/// The bytes from one row to the next, and from one slice to the next. Zero means tightly packed.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Pitch {
    /// From row to row.
    pub row: usize,
    /// From slice to slice, or from layer to layer.
    pub slice: usize,
}

impl Pitch {
    /// No gaps between rows or slices.
    pub const TIGHT: Self = Self { row: 0, slice: 0 };

    /// Replaces each zero with the tight pitch for `size`: bytes in a row, rows, and slices.
    ///
    /// # Errors
    ///
    /// If `size` has a zero, a pitch is too small for it, or a pitch overflows.
    pub fn resolve(self, size: [usize; 3]) -> Result<Self, Problem> {
        let at_least = |what, pitch, needed| match pitch {
            0 => Ok(needed),
            _ if pitch < needed => Err(Problem::PitchTooSmall { what, pitch, needed }),
            _ => Ok(pitch),
        };
        if size.contains(&0) {
            return Err(Problem::Empty("size of the region"));
        }
        let row = at_least("row", self.row, size[0])?;
        let slice = at_least("slice", self.slice, row.checked_mul(size[1]).ok_or(OVERFLOW)?)?;
        Ok(Self { row, slice })
    }

    fn offset(self, [byte, row, slice]: [usize; 3]) -> Option<usize> {
        slice.checked_mul(self.slice)?.checked_add(row.checked_mul(self.row)?)?.checked_add(byte)
    }
}

/// Where a rectangle lies in a buffer or a host slice. Its size is given apart, because both ends of
/// a copy share it. Origins and sizes are bytes, rows and slices.
///
/// ```
/// use ocl_core::{Pitch, Rect};
///
/// // Two rows of 3 bytes, from byte 1 of row 2, in memory with 10 bytes to a row.
/// let rect = Rect { origin: [1, 2, 0], pitch: Pitch { row: 10, slice: 0 } };
/// assert_eq!(rect.span([3, 2, 1]), Ok(21..34));
/// ```
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Rect {
    /// The first byte, row and slice.
    pub origin: [usize; 3],
    /// The layout of the memory around the rectangle.
    pub pitch: Pitch,
}

impl Rect {
    /// The offsets from the rectangle's first byte to just past its last.
    ///
    /// # Errors
    ///
    /// As [`Pitch::resolve`], or if an offset overflows.
    pub fn span(self, size: [usize; 3]) -> Result<std::ops::Range<usize>, Problem> {
        let pitch = self.pitch.resolve(size)?;
        let start = pitch.offset(self.origin).ok_or(OVERFLOW)?;
        let len = pitch.offset([size[0], size[1] - 1, size[2] - 1]).ok_or(OVERFLOW)?;
        Ok(start..start.checked_add(len).ok_or(OVERFLOW)?)
    }

    /// The resolved pitches, and the bytes that the memory must hold.
    pub(crate) fn check(self, function: &'static str, size: [usize; 3]) -> Result<(Pitch, usize)> {
        let checked = || Ok((self.pitch.resolve(size)?, self.span(size)?.end));
        checked().map_err(|problem: Problem| problem.at(function))
    }
}

/// A part of an image, in pixels. An array's layer is the coordinate after its last dimension.
/// Unused coordinates have origin 0 and size 1.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct ImageRegion {
    /// The first pixel.
    pub origin: [usize; 3],
    /// The pixels along each coordinate.
    pub size: [usize; 3],
}

impl ImageRegion {
    /// The region of this size that starts at the first pixel.
    pub const fn whole(size: [usize; 3]) -> Self {
        Self { origin: [0; 3], size }
    }

    /// The coordinates just past the region.
    ///
    /// # Errors
    ///
    /// If the size has a zero, or a coordinate overflows.
    pub fn end(self) -> Result<[usize; 3], Problem> {
        let end = |axis: usize| match self.size[axis] {
            0 => Err(Problem::Empty("size of the region")),
            size => self.origin[axis].checked_add(size).ok_or(OVERFLOW),
        };
        Ok([end(0)?, end(1)?, end(2)?])
    }

    /// How the region lies in host memory with these pitches: the pitches to give a driver, and
    /// the bytes from its first pixel to just past its last.
    ///
    /// # Errors
    ///
    /// As [`Rect::span`].
    pub fn host_layout(
        self,
        kind: MemType,
        pixel_size: usize,
        pitch: Pitch,
    ) -> Result<(Pitch, usize), Problem> {
        let [width, rows, slices] = self.size;
        let row_bytes = width.checked_mul(pixel_size).ok_or(OVERFLOW)?;
        let size = [row_bytes, rows, slices];
        let pitch = if kind == MemType::IMAGE1D_ARRAY {
            // Drivers disagree on which pitch separates these layers, so both get the same value.
            Pitch { row: pitch.resolve([row_bytes, 1, 1])?.slice, slice: 0 }
        } else {
            pitch
        };
        let len = Rect { origin: [0; 3], pitch }.span(size)?.end;
        let Pitch { row, slice } = pitch.resolve(size)?;
        let slice = match kind {
            MemType::IMAGE1D_ARRAY => row,
            MemType::IMAGE2D_ARRAY | MemType::IMAGE3D => slice,
            _ => 0,
        };
        Ok((Pitch { row, slice }, len))
    }

    /// The origin as a driver reads it: for a mipmapped array it takes a fourth value, the level.
    pub(crate) fn check(self, function: &'static str) -> Result<[usize; 4]> {
        self.end().map_err(|problem| problem.at(function))?;
        let [x, y, z] = self.origin;
        Ok([x, y, z, 0])
    }

    /// Checks a copy of this region to `to` in another image, and gives both origins.
    pub(crate) fn check_copy(
        self,
        function: &'static str,
        to: [usize; 3],
    ) -> Result<[[usize; 4]; 2]> {
        Ok([self.check(function)?, Self { origin: to, ..self }.check(function)?])
    }
}

/// The work-items of a launch. All three lists have one entry for each dimension.
///
/// ```
/// let range = ocl_core::NdRange::new(&[640, 480]).local(&[16, 16]);
/// assert_eq!(range.offset, None);
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct NdRange<'a> {
    /// The number of work-items.
    pub global: &'a [usize],
    /// The size of a work-group. `None` lets the driver choose.
    pub local: Option<&'a [usize]>,
    /// The first work-item's id. `None` means zero.
    pub offset: Option<&'a [usize]>,
}

impl<'a> NdRange<'a> {
    /// This many work-items, from id 0, in groups of the driver's choice.
    #[inline]
    pub const fn new(global: &'a [usize]) -> Self {
        Self { global, local: None, offset: None }
    }

    /// Sets the size of a work-group.
    #[inline]
    #[must_use]
    pub const fn local(self, local: &'a [usize]) -> Self {
        Self { local: Some(local), ..self }
    }

    /// Sets the first work-item's id.
    #[inline]
    #[must_use]
    pub const fn offset(self, offset: &'a [usize]) -> Self {
        Self { offset: Some(offset), ..self }
    }

    /// The dimensions, then the offset, global size and local size as C takes them.
    #[inline]
    pub(crate) fn check(self, function: &'static str) -> Result<(u32, [*const usize; 3])> {
        let sizes = |what, sizes: &[usize]| {
            check::same_len(function, what, sizes.len(), self.global.len())?;
            let items = sizes.iter().try_fold(1, |items: usize, &size| items.checked_mul(size));
            let items = items.ok_or_else(|| Problem::Overflow(what).at(function))?;
            check::not_empty(function, what, items == 0 || sizes.is_empty())
        };
        sizes("global size", self.global)?;
        if let Some(local) = self.local {
            sizes("local size", local)?;
        }
        if let Some(offset) = self.offset {
            check::same_len(function, "global offset", offset.len(), self.global.len())?;
            std::iter::zip(offset, self.global)
                .try_for_each(|(&o, &g)| check::range(function, o, g))?;
        }
        let (dimensions, global) = check::array(function, self.global)?;
        let pointer = |list: Option<&[usize]>| list.map_or(std::ptr::null(), <[_]>::as_ptr);
        Ok((dimensions, [pointer(self.offset), global, pointer(self.local)]))
    }
}
