//! Whole 2D images of four bytes a pixel.

use std::ops::Range;
use std::ptr::NonNull;

use anyhow::Result;
use bytemuck::{cast_slice, cast_slice_mut};
use ocl_core::{
    self as cl, Blocking, FillColor, HostData, ImageDesc, ImageRegion, MapFlags, MemFlags, MemType,
    Need, Order, Pitch, info,
};
use ocl_hl::Queue;
use ocl_image::Image2d;
use ocl_image::format::{FixedFormat, Rgba};

use super::{Copies, Fills, Maps, Wide, compare, copy, fill};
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
        compare!(wide, case("mapped write"), |library, _| up(
            library.image(size)?,
            Maps::write_mapped
        ));
        compare!(wide, case("mapped read"), |library, host| down(
            library.image(size)?,
            host,
            Maps::read_mapped
        ));
        compare!(wide, case("fill"), |library, _| fill(library.image(size)?));
        compare!(wide, case("copy"), |library, host| copy(host, || library.image(size)));
    }
    Ok(())
}

fn span([width, height]: [usize; 2]) -> Span {
    Span::of(4 * width * height)
}

impl Hl {
    fn image(&self, size: [usize; 2]) -> Result<impl Fills + Copies + Maps> {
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

impl Maps for HlImage<'_> {
    fn write_mapped(&mut self, data: &[u8]) -> Result<()> {
        let rows = data.chunks(4 * self.image.size()[0]);
        let mut map = self.image.map_mut(self.queue, ..)?;
        map.rows_mut().zip(rows).for_each(|(to, from)| to.as_flattened_mut().copy_from_slice(from));
        Ok(map.unmap()?)
    }

    fn read_mapped(&self, into: &mut [u8]) -> Result<()> {
        let (map, rows) =
            (self.image.map(self.queue, ..)?, into.chunks_mut(4 * self.image.size()[0]));
        rows.zip(map.rows()).for_each(|(to, from)| to.copy_from_slice(from.as_flattened()));
        Ok(())
    }
}

impl Core {
    pub(super) fn image(&self, [width, height]: [usize; 2]) -> Result<impl Fills + Copies + Maps> {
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

impl PlainImage<'_> {
    /// Gives `visit` each row, and where it lies in tightly packed pixels.
    fn mapped(
        &self,
        flags: MapFlags,
        mut visit: impl FnMut(NonNull<[u8]>, Range<usize>),
    ) -> Result<()> {
        let (queue, image, len) = (self.core.queue.0, self.image.0, 4 * self.region.size[0]);
        // SAFETY: the handles are held, and each row lies inside the map.
        unsafe {
            let (start, pitch) = cl::enqueue_map_image(
                queue,
                image,
                Blocking::Yes,
                flags,
                self.region,
                Order::default(),
            )?;
            for y in 0..self.region.size[1] {
                visit(
                    NonNull::slice_from_raw_parts(start.add(y * pitch.row), len),
                    y * len..(y + 1) * len,
                );
            }
            Ok(cl::enqueue_unmap_mem_object(queue, image, start, Order::default())?)
        }
    }
}

impl Maps for PlainImage<'_> {
    fn write_mapped(&mut self, data: &[u8]) -> Result<()> {
        // SAFETY: the row is mapped for writing.
        self.mapped(MapFlags::WRITE, |row, at| unsafe {
            row.cast().copy_from_nonoverlapping(NonNull::from(&data[at]).cast::<u8>(), row.len());
        })
    }

    fn read_mapped(&self, into: &mut [u8]) -> Result<()> {
        // SAFETY: the row is mapped for reading, and has been written.
        self.mapped(MapFlags::READ, |row, at| into[at].copy_from_slice(unsafe { row.as_ref() }))
    }
}
