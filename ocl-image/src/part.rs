//! One copy on the device, between images and buffers in any mix.

use std::ops::RangeBounds;

use ocl_hl::extend::{Access, Command, Memory, refuse};
use ocl_hl::ocl_core::{self as cl, ImageRegion, MemType};
use ocl_hl::{Buffer, Pod, Queue, Rect, Result, Slice};

use crate::pixels::Untyped;
use crate::support::is_rusticl;

/// One end of a copy, which lies inside its memory.
pub(crate) struct Part<'a> {
    memory: &'a Memory,
    place: Place<'a>,
    pub(crate) bytes: usize,
    is_all: bool,
}

#[derive(Clone, Copy)]
enum Place<'a> {
    Buffer { offset: usize },
    Image(&'a Untyped, ImageRegion),
}

impl Untyped {
    /// `region` lies inside the image.
    pub(crate) fn part(&self, region: ImageRegion) -> Part<'_> {
        let offset = region.origin[0] * self.pixel_size;
        let (memory, place) = match self.linear() {
            Some(buffer) => (&buffer.memory, Place::Buffer { offset }),
            None => (&self.memory, Place::Image(self, region)),
        };
        Part { memory, place, bytes: self.bytes_of(region), is_all: self.is_all(region) }
    }
}

impl<'a> Part<'a> {
    /// `range` of `buffer`, if it holds exactly `bytes`.
    pub(crate) fn of_buffer<T: Pod>(
        buffer: &'a Slice<T>,
        range: impl RangeBounds<usize>,
        bytes: usize,
    ) -> Result<Self> {
        let (span, needed) = (buffer.byte_range(range)?, bytes / size_of::<T>());
        if span.len() != bytes {
            let given = span.len() / size_of::<T>();
            refuse!(
                LengthMismatch,
                "the buffer's range has {given} elements, but the region needs {needed}"
            );
        }
        let place = Place::Buffer { offset: span.start };
        Ok(Self { memory: buffer.memory(), place, bytes, is_all: needed == buffer.len() })
    }

    /// # Safety
    /// The two have one size and do not overlap, and the caller may write `self`.
    pub(crate) unsafe fn copy_from(&self, queue: &Queue, source: &Part<'_>) -> Result<()> {
        if self.bytes == 0 {
            let context = queue.context();
            return source.memory.check_context(context).and(self.memory.check_context(context));
        }
        // SAFETY: passed on to the caller.
        unsafe {
            match trips_the_driver(queue, source, self)? {
                true => self.copy_by_way_of_a_buffer(queue, source),
                false => self.copy_directly(queue, source),
            }
        }
    }

    /// # Safety
    /// The two have one size and are not empty, and the caller may write `self`.
    pub(crate) unsafe fn copy_by_way_of_a_buffer(
        &self,
        queue: &Queue,
        source: &Part<'_>,
    ) -> Result<()> {
        let (mut spare, bytes) = (Buffer::<u8>::zeroed(queue, self.bytes)?, self.bytes);
        // SAFETY: the spare buffer is ours, and a parent is borrowed as its image is.
        unsafe {
            match source.in_parent() {
                Some((parent, rect)) => {
                    spare.copy_from(queue, .., Slice::from_memory(parent), rect)?
                }
                None => Part::of_buffer(&spare, .., bytes)?.copy_directly(queue, source)?,
            }
            match self.in_parent() {
                Some((parent, rect)) => {
                    Slice::from_memory_mut(&mut parent.clone()).copy_from(queue, rect, &spare, ..)
                }
                None => self.copy_directly(queue, &Part::of_buffer(&spare, .., bytes)?),
            }
        }
    }

    /// The buffer and its bytes, if this is part of a 2D image over one.
    fn in_parent(&self) -> Option<(&'a Memory, Rect<2>)> {
        let Place::Image(image, ImageRegion { origin: [x, y, _], size: [width, rows, _] }) =
            self.place
        else {
            return None;
        };
        let (parent, pixel) = (image.parent.as_ref()?, image.pixel_size);
        let ranges = [x * pixel..(x + width) * pixel, y..y + rows];
        Some((&parent.memory, Rect::new([parent.row_pitch, image.size[1]], ranges)))
    }

    /// # Safety
    /// As for [`copy_from`](Self::copy_from), and they are not empty.
    unsafe fn copy_directly(&self, queue: &Queue, source: &Part<'_>) -> Result<()> {
        let (from, read_at) = source.memory.require_buffer("a copy of pixels")?;
        let (to, written_at) = self.memory.require_buffer("a copy of pixels")?;
        let mut command = Command::new(queue, "copy");
        command.uses(source.memory, Access::Read).uses(self.memory, Access::writing(self.is_all));
        // SAFETY: it is one command between the two parts, and the rest is passed on to the caller.
        unsafe {
            command.moves(self.bytes).submit(|raw, order| match (source.place, self.place) {
                (Place::Image(_, read), Place::Image(_, written)) => {
                    cl::enqueue_copy_image(raw, from, to, read, written.origin, order)
                }
                (Place::Image(_, region), Place::Buffer { offset }) => {
                    cl::enqueue_copy_image_to_buffer(
                        raw,
                        from,
                        to,
                        region,
                        written_at + offset,
                        order,
                    )
                }
                (Place::Buffer { offset }, Place::Image(_, region)) => {
                    cl::enqueue_copy_buffer_to_image(raw, from, to, read_at + offset, region, order)
                }
                (Place::Buffer { offset: read }, Place::Buffer { offset: written }) => {
                    cl::enqueue_copy_buffer(
                        raw,
                        from,
                        to,
                        read_at + read,
                        written_at + written,
                        self.bytes,
                        order,
                    )
                }
            })
        }
    }
}

/// Whether the driver's own call for this copy would crash, or move the wrong bytes.
fn trips_the_driver(queue: &Queue, a: &Part<'_>, b: &Part<'_>) -> Result<bool> {
    if (a.in_parent().is_some() || b.in_parent().is_some()) && is_rusticl(queue)? {
        return Ok(true);
    }
    let is_array = |image: &Untyped| image.kind == MemType::IMAGE1D_ARRAY;
    match (a.place, b.place) {
        // Rusticl and NVIDIA do not take a 1D array's layers for rows.
        (Place::Image(a, _), Place::Image(b, _)) => Ok(is_array(a) != is_array(b)),
        (Place::Image(..), Place::Buffer { .. }) => b.memory.misplaces_rects(),
        (Place::Buffer { .. }, Place::Image(..)) => a.memory.misplaces_rects(),
        (Place::Buffer { .. }, Place::Buffer { .. }) => Ok(false),
    }
}
