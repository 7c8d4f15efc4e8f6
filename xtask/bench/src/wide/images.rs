//! Whole 2D images of four bytes a pixel.

use anyhow::Result;
use bytemuck::{cast_slice, cast_slice_mut};
use ocl_core::{
    self as cl, Blocking, FillColor, HostData, ImageDesc, ImageRegion, MemFlags, MemType, Need,
    Order, Pitch, info,
};
use ocl_hl::Queue;
use ocl_image::Image2d;
use ocl_image::format::{FixedFormat, Rgba};

use super::{Copies, Fills, Wide, compare, copy, fill};
use crate::library::core::Held;
use crate::library::{Core, Hl, Library};
use crate::runner::Case;
use crate::size::Span;
use crate::trials::transfers::{Store, down, up};

type Format = Rgba<u8>;

const SIZES: [[usize; 2]; 5] = [[1, 1], [61, 47], [640, 480], [1921, 1081], [8192, 4096]];

pub(super) fn run(wide: &mut Wide<'_>) -> Result<()> {
    if !wide.offers(Need::Images) {
        return Ok(());
    }
    let device = wide.hl.queue.device();
    let widest = device.info(info::device::IMAGE2D_MAX_WIDTH)?;
    let highest = device.info(info::device::IMAGE2D_MAX_HEIGHT)?;
    for [width, height] in SIZES {
        let width = width.min(widest);
        let height = height.min(highest).min(wide.largest.div_ceil(span([width, 1]).bytes));
        let size = [width, height];
        let case =
            |what| Case::new(format!("image {what} {width}×{height} RGBA8")).moving(span(size));
        compare!(wide, case("write"), |library, _| up(library.image(size)?, Store::write));
        compare!(wide, case("read"), |library, host| down(library.image(size)?, host, Store::read));
        compare!(wide, case("fill"), |library, _| fill(library.image(size)?));
        compare!(wide, case("copy"), |library, host| copy(host, || library.image(size)));
    }
    Ok(())
}

fn span([width, height]: [usize; 2]) -> Span {
    Span::of(4 * width * height)
}

impl Hl {
    fn image(&self, size: [usize; 2]) -> Result<impl Fills + Copies> {
        Ok(HlImage { queue: &self.queue, image: Image2d::zeroed(&self.queue, size)? })
    }
}

struct HlImage<'a> {
    queue: &'a Queue,
    image: Image2d<Format>,
}

impl Store for HlImage<'_> {
    fn span(&self) -> Span {
        span(self.image.size())
    }

    fn write(&mut self, data: &[u8]) -> Result<()> {
        Ok(self.image.write(self.queue, .., cast_slice(data))?)
    }

    fn read(&self, into: &mut [u8]) -> Result<()> {
        Ok(self.image.read(self.queue, .., cast_slice_mut(into))?)
    }

    fn finish(&self) -> Result<()> {
        Ok(self.queue.finish()?)
    }
}

impl Fills for HlImage<'_> {
    fn fill(&mut self, byte: u8) -> Result<()> {
        Ok(self.image.fill(self.queue, .., [byte.into(); 4])?)
    }
}

impl Copies for HlImage<'_> {
    fn copy_from(&mut self, other: &Self) -> Result<()> {
        Ok(self.image.copy_from(self.queue, .., &other.image, ..)?)
    }
}

impl Core {
    pub(super) fn image(&self, [width, height]: [usize; 2]) -> Result<impl Fills + Copies> {
        let size = [width, height, 1];
        let (flags, desc) = (MemFlags::READ_WRITE, ImageDesc::new(MemType::IMAGE2D, size));
        // SAFETY: the context is held.
        let image = unsafe {
            cl::create_image(self.context.0, flags, Format::FORMAT, desc, HostData::NONE)
        }?;
        Ok(PlainImage { core: self, image: Held(image), region: ImageRegion::whole(size) })
    }
}

struct PlainImage<'a> {
    core: &'a Core,
    image: Held<cl::Mem>,
    region: ImageRegion,
}

impl Store for PlainImage<'_> {
    fn span(&self) -> Span {
        span([self.region.size[0], self.region.size[1]])
    }

    fn write(&mut self, data: &[u8]) -> Result<()> {
        let (queue, image, order) = (self.core.queue.0, self.image.0, Order::default());
        // SAFETY: the handles are held, and the call blocks.
        Ok(unsafe {
            cl::enqueue_write_image(
                queue,
                image,
                Blocking::Yes,
                self.region,
                Pitch::TIGHT,
                data,
                order,
            )
        }?)
    }

    fn read(&self, into: &mut [u8]) -> Result<()> {
        let (queue, image, order) = (self.core.queue.0, self.image.0, Order::default());
        // SAFETY: the handles are held, and the call blocks.
        Ok(unsafe {
            cl::enqueue_read_image(
                queue,
                image,
                Blocking::Yes,
                self.region,
                Pitch::TIGHT,
                into,
                order,
            )
        }?)
    }

    fn finish(&self) -> Result<()> {
        self.core.finish()
    }
}

impl Fills for PlainImage<'_> {
    fn fill(&mut self, byte: u8) -> Result<()> {
        let (queue, color) = (self.core.queue.0, FillColor::Uint([byte.into(); 4]));
        // SAFETY: the handles are held.
        Ok(unsafe {
            cl::enqueue_fill_image(queue, self.image.0, color, self.region, Order::default())
        }?)
    }
}

impl Copies for PlainImage<'_> {
    fn copy_from(&mut self, other: &Self) -> Result<()> {
        let (queue, from, to) = (self.core.queue.0, other.image.0, self.image.0);
        // SAFETY: the handles are held.
        Ok(unsafe {
            cl::enqueue_copy_image(queue, from, to, self.region, [0; 3], Order::default())
        }?)
    }
}
