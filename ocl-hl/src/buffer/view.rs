//! Borrowed parts of an array.

use std::marker::PhantomData;
use std::num::NonZeroUsize;
use std::ops::RangeBounds;

use bytemuck::Pod;

use super::Slice;
use crate::error::refuse;
use crate::memory::Memory;
use crate::{ErrorKind, Result};

/// A borrowed part of an array, for reading. It derefs to a [`Slice`], so a kernel can take it.
pub struct View<'a, T> {
    memory: Memory,
    borrow: PhantomData<&'a Slice<T>>,
}

/// A borrowed part of an array, for writing. Commands on disjoint parts do not wait for each other.
///
/// ```
/// use ocl_hl::{Buffer, Queue};
///
/// let queue = Queue::auto()?;
/// let mut buffer = Buffer::<u32>::zeroed(&queue, 8192)?;
/// let (mut front, mut back) = buffer.split_at_mut(4096)?;
/// front.fill(&queue, .., 1)?;
/// back.fill(&queue, .., 2)?;
/// assert_eq!(buffer.read_vec(&queue, 4095..4097)?, [1, 2]);
/// # Ok::<(), ocl_hl::Error>(())
/// ```
pub struct ViewMut<'a, T> {
    memory: Memory,
    borrow: PhantomData<&'a mut Slice<T>>,
}

super::derefs_to_slice!(View<'_>);
super::derefs_to_slice!(mut ViewMut<'_>);

impl<T: Pod> Slice<T> {
    /// Borrows `range`. In a buffer it starts at a multiple of [`view_step`](Self::view_step).
    ///
    /// # Errors
    /// The range is out of range, or its start is not aligned.
    #[doc(alias = "clCreateSubBuffer")]
    pub fn view(&self, range: impl RangeBounds<usize>) -> Result<View<'_, T>> {
        Ok(View { memory: self.part(range)?, borrow: PhantomData })
    }

    /// Like [`view`](Self::view), for writing.
    ///
    /// # Errors
    /// As for `view`.
    pub fn view_mut(&mut self, range: impl RangeBounds<usize>) -> Result<ViewMut<'_, T>> {
        self.part_mut(range)
    }

    /// Borrows the elements before `middle`, and those from there on.
    ///
    /// # Errors
    /// As for [`view`](Self::view).
    pub fn split_at_mut(&mut self, middle: usize) -> Result<(ViewMut<'_, T>, ViewMut<'_, T>)> {
        Ok((self.part_mut(..middle)?, self.part_mut(middle..)?))
    }

    /// Borrows `count` parts in order, as equal as alignment allows. The last ones may be empty.
    /// Give one to each device, and they work at the same time.
    ///
    /// # Errors
    /// `count` is zero or over 65,536.
    pub fn split_mut(&mut self, count: usize) -> Result<Vec<ViewMut<'_, T>>> {
        const MOST: usize = 1 << 16;
        if !(1..=MOST).contains(&count) {
            refuse!(OutOfRange, "cannot split into {count} parts: give 1 to {MOST}");
        }
        let each = self.len().div_ceil(count).next_multiple_of(self.view_step().get());
        let edge = |index: usize| index.saturating_mul(each).min(self.len());
        (0..count).map(|index| self.part_mut(edge(index)..edge(index + 1))).collect()
    }

    /// The number of elements whose multiples a view can start at, on every device of the context.
    pub fn view_step(&self) -> NonZeroUsize {
        let devices =
            self.memory().place().in_buffer().map_or(&[][..], |_| self.context().devices());
        let bytes = devices.iter().map(|device| device.limits().base_alignment).max().unwrap_or(1);
        NonZeroUsize::new(bytes >> size_of::<T>().trailing_zeros()).unwrap_or(NonZeroUsize::MIN)
    }

    fn part(&self, range: impl RangeBounds<usize>) -> Result<Memory> {
        self.memory().part(self.locate(range)?.span).map_err(|error| match error.kind() {
            ErrorKind::Misaligned => {
                let message = format!("{error}; `view_step()` is {} elements", self.view_step());
                error.explained(ErrorKind::Misaligned, message)
            }
            _ => error,
        })
    }

    /// Its callers take `&mut self`, and ask for disjoint ranges.
    fn part_mut(&self, range: impl RangeBounds<usize>) -> Result<ViewMut<'_, T>> {
        Ok(ViewMut { memory: self.part(range)?, borrow: PhantomData })
    }
}
