//! Rectangles inside a buffer, packed tightly on the host.

use anyhow::Result;
use ocl_core::{self as cl, Blocking, Order, Pitch, RectCopy};
use ocl_hl::Rect;

use super::part::Part;
use super::{Copies, Wide, compare, copy};
use crate::library::core::Held;
use crate::library::{Core, Hl, Library};
use crate::runner::Case;
use crate::size::Span;
use crate::trials::transfers::{Store, down, up};

/// Width and height in bytes: tiny, a thin column, odd, round and large.
const SIZES: [[usize; 2]; 6] =
    [[2, 2], [12, 5000], [301, 217], [1024, 1024], [4099, 2053], [16_001, 6007]];
/// Between the rectangle and each edge of the buffer.
const MARGIN: usize = 3;

pub(super) fn run(wide: &mut Wide<'_>) -> Result<()> {
    for [width, height] in SIZES {
        let size = [width, height.min((wide.largest / 2 / width).max(1))];
        let case =
            |what| Case::new(format!("rect {what} {width}×{} B", size[1])).moving(span(size));
        compare!(wide, case("write"), |library, _| up(library.rect(size)?, Store::write));
        compare!(wide, case("read"), |library, host| down(library.rect(size)?, host, Store::read));
        compare!(wide, case("copy"), |library, host| copy(host, || library.rect(size)));
    }
    Ok(())
}

fn span([width, height]: [usize; 2]) -> Span {
    Span::of(width * height)
}

fn with_margins(size: [usize; 2]) -> [usize; 2] {
    size.map(|side| side + 2 * MARGIN)
}

impl Hl {
    fn rect(&self, size: [usize; 2]) -> Result<impl Copies> {
        let region = Rect::new(with_margins(size), size.map(|side| MARGIN..MARGIN + side));
        let array = self.zeroed(span(with_margins(size)).bytes)?;
        Ok(Part { queue: &self.queue, array, region, span: span(size) })
    }
}

impl Core {
    fn rect(&self, size: [usize; 2]) -> Result<impl Copies> {
        let shape = with_margins(size);
        let rect =
            cl::Rect { origin: [MARGIN, MARGIN, 0], pitch: Pitch { row: shape[0], slice: 0 } };
        let buffer = self.zeroed::<u8>(span(shape).bytes)?;
        Ok(PlainRect { core: self, buffer, rect, size: [size[0], size[1], 1] })
    }
}

const ON_HOST: cl::Rect = cl::Rect { origin: [0; 3], pitch: Pitch::TIGHT };

struct PlainRect<'a> {
    core: &'a Core,
    buffer: Held<cl::Mem>,
    rect: cl::Rect,
    size: [usize; 3],
}

impl Store for PlainRect<'_> {
    fn span(&self) -> Span {
        Span::of(self.size.iter().product())
    }

    fn write(&mut self, data: &[u8]) -> Result<()> {
        let (queue, copy) =
            (self.core.queue.0, RectCopy { from: ON_HOST, to: self.rect, size: self.size });
        // SAFETY: the handles are held, and the call blocks.
        Ok(unsafe {
            cl::enqueue_write_buffer_rect(
                queue,
                self.buffer.0,
                Blocking::Yes,
                copy,
                data,
                Order::default(),
            )
        }?)
    }

    fn read(&self, into: &mut [u8]) -> Result<()> {
        let (queue, copy) =
            (self.core.queue.0, RectCopy { from: self.rect, to: ON_HOST, size: self.size });
        // SAFETY: the handles are held, and the call blocks.
        Ok(unsafe {
            cl::enqueue_read_buffer_rect(
                queue,
                self.buffer.0,
                Blocking::Yes,
                copy,
                into,
                Order::default(),
            )
        }?)
    }

    fn finish(&self) -> Result<()> {
        self.core.finish()
    }
}

impl Copies for PlainRect<'_> {
    fn copy_from(&mut self, other: &Self) -> Result<()> {
        let (queue, copy) =
            (self.core.queue.0, RectCopy { from: other.rect, to: self.rect, size: self.size });
        // SAFETY: the handles are held.
        Ok(unsafe {
            cl::enqueue_copy_buffer_rect(
                queue,
                other.buffer.0,
                self.buffer.0,
                copy,
                Order::default(),
            )
        }?)
    }
}
