//! Rectangles of buffers.

use crate::gate::{needs, platform_name};
use crate::*;

/// The two ends of a rectangular copy. At the host's end, the rectangle lies in the slice.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct RectCopy {
    /// Where it is read.
    pub from: Rect,
    /// Where it is written.
    pub to: Rect,
    /// The bytes in a row, the rows, and the slices.
    pub size: [usize; 3],
}

impl RectCopy {
    /// The resolved pitches of the source and of the destination, which hold this many bytes.
    pub(crate) fn check(&self, function: &'static str, lens: [usize; 2]) -> Result<[Pitch; 2]> {
        let end = |rect: Rect, len| {
            let (pitch, needed) = rect.check(function, self.size)?;
            check::host_len(function, needed, len).map(|()| pitch)
        };
        Ok([end(self.from, lens[0])?, end(self.to, lens[1])?])
    }

    /// Has `enqueue` make the command, or several where a driver would get one wrong. It is given
    /// resolved pitches. `buffers` has the source and the destination, unless they are the host.
    unsafe fn submit(
        mut self,
        queue: Queue,
        buffers: [Option<Mem>; 2],
        pitches: [Pitch; 2],
        order: Order<'_>,
        mut enqueue: impl FnMut(Self, Order<'_>) -> Result<()>,
    ) -> Result<()> {
        [self.from.pitch, self.to.pitch] = pitches;
        let [bytes, rows, slices] = self.size;
        // SAFETY: the caller keeps the handles live.
        unsafe {
            // Within one buffer, parts would hide an overlap from the driver.
            for (buffer, rect) in buffers.into_iter().zip([self.from, self.to]) {
                if let Some(buffer) = buffer.filter(|_| buffers[0] != buffers[1])
                    && nvidia::refuses_rect(buffer, rect, self.size)?
                {
                    return order.split(nvidia::without_last_gaps(self), enqueue);
                }
            }
            // Rusticl overlooks the gaps in a box that has as many rows as both pitches have bytes.
            let is_mistaken = pitches.iter().all(|pitch| pitch.row == rows) && bytes != rows;
            if !is_mistaken || platform_name(queue)? != "rusticl" {
                return enqueue(self, order);
            }
            let mut rest = Self { size: [bytes, rows - 1, slices], ..self };
            rest.from.origin[1] += 1;
            rest.to.origin[1] += 1;
            order.split([Self { size: [bytes, 1, slices], ..self }, rest], enqueue)
        }
    }
}

/// Stands for a buffer's length in [`RectCopy::check`]: the driver checks that end.
pub(crate) const ON_DEVICE: usize = usize::MAX;

/// Reads a rectangle of the buffer into a rectangle of `into`.
#[doc = contract!()]
#[doc(alias = "clEnqueueReadBufferRect")]
pub unsafe fn enqueue_read_buffer_rect<T: Copy>(
    queue: Queue,
    buffer: Mem,
    blocking: Blocking,
    copy: RectCopy,
    into: &mut [T],
    order: Order<'_>,
) -> Result<()> {
    let pitches = copy.check("clEnqueueReadBufferRect", [ON_DEVICE, size_of_val(into)])?;
    // SAFETY: the handles are live, and the rectangle lies inside `into`.
    unsafe {
        copy.submit(queue, [Some(buffer), None], pitches, order, |part, order| {
            let RectCopy { from, to, size } = part;
            enqueue!(order, clEnqueueReadBufferRect(
                queue.as_raw(), buffer.as_raw(), blocking as _,
                from.origin.as_ptr(), to.origin.as_ptr(), size.as_ptr(),
                from.pitch.row, from.pitch.slice, to.pitch.row, to.pitch.slice, into.as_mut_ptr().cast(),
            ) if needs(queue, Need::V1_1))
        })
    }
}

/// Writes a rectangle of `data` to a rectangle of the buffer.
#[doc = contract!()]
#[doc(alias = "clEnqueueWriteBufferRect")]
pub unsafe fn enqueue_write_buffer_rect<T: Copy>(
    queue: Queue,
    buffer: Mem,
    blocking: Blocking,
    copy: RectCopy,
    data: &[T],
    order: Order<'_>,
) -> Result<()> {
    let pitches = copy.check("clEnqueueWriteBufferRect", [size_of_val(data), ON_DEVICE])?;
    // SAFETY: the handles are live, and the rectangle lies inside `data`.
    unsafe {
        copy.submit(queue, [None, Some(buffer)], pitches, order, |part, order| {
            let RectCopy { from, to, size } = part;
            enqueue!(order, clEnqueueWriteBufferRect(
                queue.as_raw(), buffer.as_raw(), blocking as _,
                to.origin.as_ptr(), from.origin.as_ptr(), size.as_ptr(),
                to.pitch.row, to.pitch.slice, from.pitch.row, from.pitch.slice, data.as_ptr().cast(),
            ) if needs(queue, Need::V1_1))
            },
        )
    }
}

/// Copies a rectangle between buffers.
#[doc = contract!()]
#[doc(alias = "clEnqueueCopyBufferRect")]
pub unsafe fn enqueue_copy_buffer_rect(
    queue: Queue,
    from: Mem,
    to: Mem,
    copy: RectCopy,
    order: Order<'_>,
) -> Result<()> {
    let pitches = copy.check("clEnqueueCopyBufferRect", [ON_DEVICE; 2])?;
    // SAFETY: the handles are live.
    unsafe {
        copy.submit(queue, [Some(from), Some(to)], pitches, order, |copy, order| {
            enqueue!(order, clEnqueueCopyBufferRect(
                queue.as_raw(), from.as_raw(), to.as_raw(),
                copy.from.origin.as_ptr(), copy.to.origin.as_ptr(), copy.size.as_ptr(),
                copy.from.pitch.row, copy.from.pitch.slice, copy.to.pitch.row, copy.to.pitch.slice,
            ) if needs(queue, Need::V1_1))
        })
    }
}
