//! Filling and zeroing.

use ocl_hl::extend::{Access, Command, is_pocl_before_7};
use ocl_hl::ocl_core::{self as cl, ImageRegion, MemType};
use ocl_hl::{Buffer, Need, Queue, Result};

use crate::format::{Color, channel_names};
use crate::support::{all_support, is_rusticl, zero_color};
use crate::{Dyn, FillColor, Format, Image1d, Kind, Pixels, Region};

/// Every device allows a 1D image this wide.
const SEED_PIXELS: usize = 2048;

/// In a 1D image over a buffer, PoCL 3 crashes and Rusticl fills the wrong bytes.
fn cannot_fill_in_a_buffer(queue: &Queue) -> Result<bool> {
    Ok(is_rusticl(queue)? || is_pocl_before_7(queue.device().platform())?)
}

impl<K: Kind, F: Format> Pixels<K, F> {
    /// Sets every pixel of `region` as if a kernel had written `color` to it, without waiting.
    ///
    /// The colour is `[u32; 4]` or `[i32; 4]` for an integer format, `f32` for a depth, a
    /// [`FillColor`](crate::FillColor) for a dynamic format, and otherwise `[f32; 4]`.
    ///
    /// # Errors
    /// The region is out of range, a dynamic format takes another type of colour, or the driver is
    /// older than OpenCL 1.2.
    #[doc(alias = "clEnqueueFillImage")]
    pub fn fill(
        &mut self,
        queue: &Queue,
        region: impl Region<K::Coords>,
        color: F::Color,
    ) -> Result<()> {
        let (image, region, color) = (self.untyped(), self.locate(&region)?, color.to_fill());
        let bytes = image.bytes_of(region);
        if bytes == 0 {
            return image.memory.check_context(queue.context());
        }
        if image.linear().is_some() && cannot_fill_in_a_buffer(queue)? {
            return self.fill_by_doubling(queue, region, color);
        }
        let mut command = Command::new(queue, "fill");
        command.uses(
            &image.memory,
            Access::writing(image.is_all(region) && self.fill_sets_every_bit()),
        );
        // SAFETY: the region lies inside the image, whose borrow is mutable.
        unsafe {
            command.moves(bytes).submit(|raw, order| {
                cl::enqueue_fill_image(raw, image.object, color, region, order)
            })
        }
    }

    /// Fills a short image of its own, and copies that along `region` of a 1D image.
    fn fill_by_doubling(
        &mut self,
        queue: &Queue,
        region: ImageRegion,
        color: FillColor,
    ) -> Result<()> {
        let (image, [start, ..], [len, ..]) = (self.untyped(), region.origin, region.size);
        let run = |at, len| image.part(ImageRegion { origin: [at, 0, 0], size: [len, 1, 1] });
        let mut done = len.min(SEED_PIXELS);
        let builder = Image1d::with_format(queue, image.format).kernel_access(self.kernel_access());
        let mut seed = builder.zeroed([done])?;
        seed.fill(queue, .., color)?;
        let seed = seed.untyped().part(ImageRegion::whole([done, 1, 1]));
        // SAFETY: the runs of each copy lie inside the region and apart, and the borrow is mutable.
        unsafe {
            run(start, done).copy_from(queue, &seed)?;
            while done < len {
                let step = done.min(len - done);
                run(start + done, step).copy_from(queue, &run(start, step))?;
                done += step;
            }
        }
        Ok(())
    }

    /// A fill need not touch padding, and nothing is known of a vendor's format.
    fn fill_sets_every_bit(&self) -> bool {
        let (format, names) = (self.format(), channel_names(self.format().order));
        format.data_type.channel_size().is_some() && !names.is_empty() && !names.contains('x')
    }

    /// Clears an image that has just been allocated: at its first use, if the driver can fill.
    pub(crate) fn zero_new(&mut self, queue: &Queue) -> Result<()> {
        let image = self.untyped();
        let (object, all) = (image.object, ImageRegion::whole(image.size));
        if K::MEM_TYPE == MemType::IMAGE1D_BUFFER {
            // Its buffer sees to that.
            return Ok(());
        }
        if !self.fill_sets_every_bit() || !all_support(self.context(), Need::V1_2) {
            let zeros = Buffer::<u8>::zeroed(queue, image.bytes_of(all))?;
            return self.cast_mut::<Dyn>()?.copy_from_buffer(queue, .., &zeros, ..);
        }
        let zero = zero_color(image.format.data_type);
        // SAFETY: the memory is new, and keeps its object live for as long as it has the closure.
        unsafe {
            image.memory.zero_before_use(move |raw, order| {
                cl::enqueue_fill_image(raw, object, zero, all, order)
            });
        }
        Ok(())
    }
}
