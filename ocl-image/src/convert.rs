//! Conversions from and to the `image` crate's buffers.

use std::ops::Deref;

use image::{ColorType, DynamicImage, ImageBuffer, Luma, LumaA, Pixel, Primitive, Rgb, Rgba};
use ocl_hl::bytemuck::cast_slice;
use ocl_hl::extend::refuse;
use ocl_hl::{KernelAccess, Pod, Queue, Result};

use crate::format::{channel_names, describe};
use crate::private::Sealed;
use crate::{ChannelOrder, ChannelType, Dim2, Format, Image, ImageBuilder, ImageFormat, Pixels};

/// A pixel of the `image` crate: `Luma`, `LumaA`, `Rgb` or `Rgba`, of `u8`, `u16` or `f32`.
///
/// Needs the `image` feature.
pub trait HostPixel: Pixel<Subpixel: Pod> + Sealed {
    /// The format with the same bytes, which a device may lack.
    const FORMAT: ImageFormat;
}

macro_rules! host_pixels {
    ($($pixel:ident: $order:ident),*) => {$(
        impl<T> Sealed for $pixel<T> {}
        host_pixels!($pixel, $order: u8 UNORM_INT8, u16 UNORM_INT16, f32 FLOAT);
    )*};
    ($pixel:ident, $order:ident: $($channel:ident $type:ident),*) => {$(
        impl HostPixel for $pixel<$channel> {
            const FORMAT: ImageFormat = ImageFormat::new(ChannelOrder::$order, ChannelType::$type);
        }
    )*};
}

host_pixels!(Luma: R, LumaA: RA, Rgb: RGB, Rgba: RGBA);

/// Expands `$body` for each variant of `DynamicImage` that `$color` can name, with `$pixel` its pixel.
macro_rules! for_color {
    ($color:expr, $pixel:ident => $body:expr) => {
        for_color!($color, $pixel, $body;
            L8 Luma<u8>, La8 LumaA<u8>, Rgb8 Rgb<u8>, Rgba8 Rgba<u8>,
            L16 Luma<u16>, La16 LumaA<u16>, Rgb16 Rgb<u16>, Rgba16 Rgba<u16>,
            Rgb32F Rgb<f32>, Rgba32F Rgba<f32>)
    };
    ($color:expr, $pixel:ident, $body:expr; $($name:ident $type:ty),*) => {
        match $color {
            $(ColorType::$name => {
                type $pixel = $type;
                $body
            })*
            other => refuse!(Unsupported, "images of {other:?} cannot be converted"),
        }
    };
}

/// With the `image` feature.
impl<F: Format> Image<Dim2, F> {
    /// A copy of `picture`. A kernel reads grey as red, an absent colour as 0 and absent alpha as 1.
    ///
    /// A [`Dyn`](crate::Dyn) image gets the picture's own channels if the device has such a
    /// format, and otherwise RGBA. The channel type stays, so nothing is lost.
    ///
    /// ```
    /// use ocl_hl::Queue;
    /// use ocl_image::image::{Rgb, RgbImage};
    /// use ocl_image::{Dyn, Image2d};
    ///
    /// let queue = Queue::auto()?;
    /// let picture = RgbImage::from_pixel(3, 2, Rgb([10, 20, 30]));
    /// let image = Image2d::<Dyn>::from_image_buffer(&queue, &picture)?;
    /// assert_eq!(image.to_image_buffer::<Rgb<u8>>(&queue)?, picture);
    /// # Ok::<(), ocl_hl::Error>(())
    /// ```
    ///
    /// # Errors
    /// `F` lacks one of the picture's channels or has another channel type, or as for
    /// [`zeroed`](Self::zeroed).
    pub fn from_image_buffer<P: HostPixel>(
        queue: &Queue,
        picture: &ImageBuffer<P, impl Deref<Target = [P::Subpixel]>>,
    ) -> Result<Self> {
        let size = [picture.width(), picture.height()].map(|length| length as usize);
        Self::from_channels::<P>(queue, size, picture)
    }

    /// Like [`from_image_buffer`](Self::from_image_buffer), for a picture of any colour type.
    ///
    /// # Errors
    /// As for `from_image_buffer`.
    pub fn from_dynamic_image(queue: &Queue, picture: &DynamicImage) -> Result<Self> {
        let size = [picture.width(), picture.height()].map(|length| length as usize);
        for_color!(picture.color(), P => {
            Self::from_channels::<P>(queue, size, cast_slice(picture.as_bytes()))
        })
    }

    fn from_channels<P: HostPixel>(
        queue: &Queue,
        size: [usize; 2],
        data: &[P::Subpixel],
    ) -> Result<Self> {
        let format = match F::FIXED {
            Some(format) => format,
            None if crate::supported_formats::<Dim2>(queue.context(), KernelAccess::ReadWrite)?
                .contains(&P::FORMAT) =>
            {
                P::FORMAT
            }
            None => ImageFormat { order: ChannelOrder::RGBA, ..P::FORMAT },
        };
        let (narrow, wide) = layouts::<P>(format)?;
        let image = ImageBuilder::new(queue, format).for_overwriting(size)?;
        // The picture's container may be longer than its pixels.
        let (data, route) = (&data[..image.len() * narrow.len()], image.route(&..)?);
        match narrow == wide {
            true => route.write(queue, data)?,
            false => route.write(queue, &rearranged(data, narrow, wide)?)?,
        }
        Ok(image)
    }
}

/// With the `image` feature.
impl<F: Format> Pixels<Dim2, F> {
    /// Reads the channels that `P` has, taking red for grey, and leaves out the others.
    ///
    /// # Errors
    /// The image lacks one of those channels or has another channel type, or the host is out of
    /// memory.
    pub fn to_image_buffer<P: HostPixel>(
        &self,
        queue: &Queue,
    ) -> Result<ImageBuffer<P, Vec<P::Subpixel>>> {
        let (narrow, wide) = layouts::<P>(self.format())?;
        let mut data = self.route(&..)?.into_vec(queue)?;
        if narrow != wide {
            data = rearranged(&data, wide, narrow)?;
        }
        let [width, height] = self.size().map(|length| u32::try_from(length).ok());
        match width.zip(height).and_then(|(w, h)| ImageBuffer::from_raw(w, h, data)) {
            Some(picture) => Ok(picture),
            None => refuse!(OutOfRange, "an ImageBuffer cannot hold {self:?}"),
        }
    }

    /// Like [`to_image_buffer`](Self::to_image_buffer), for a colour type chosen at run time.
    ///
    /// # Errors
    /// As for `to_image_buffer`.
    pub fn to_dynamic_image(&self, queue: &Queue, color: ColorType) -> Result<DynamicImage> {
        for_color!(color, P => self.to_image_buffer::<P>(queue).map(DynamicImage::from))
    }
}

/// The channels of `P`, and those of `format`, which holds them all without loss.
fn layouts<P: HostPixel>(format: ImageFormat) -> Result<(&'static str, &'static str)> {
    let (narrow, wide) = (channel_names(P::FORMAT.order), channel_names(format.order));
    if format.data_type != P::FORMAT.data_type || !narrow.chars().all(|name| wide.contains(name)) {
        let (pixel, channel) = (P::COLOR_MODEL, std::any::type_name::<P::Subpixel>());
        refuse!(
            InvalidInput,
            "an image of {} does not hold {pixel} pixels of {channel}; one of RGBA {:?} does",
            describe(format),
            P::FORMAT.data_type
        );
    }
    Ok((narrow, wide))
}

/// Pixels with the channels `from`, as pixels with the channels `to`.
fn rearranged<T: Primitive>(data: &[T], from: &str, to: &str) -> Result<Vec<T>> {
    let absent = |name| if name == 'a' { T::DEFAULT_MAX_VALUE } else { T::DEFAULT_MIN_VALUE };
    let sources: Vec<_> = to.chars().map(|name| from.find(name).ok_or(absent(name))).collect();
    let (mut result, len) = (Vec::new(), data.len() / from.len() * to.len());
    if result.try_reserve_exact(len).is_err() {
        refuse!(OutOfMemory, "the host cannot allocate {len} channels of {} bytes", size_of::<T>());
    }
    for pixel in data.chunks_exact(from.len()) {
        result.extend(
            sources.iter().map(|source| source.map_or_else(|absent| absent, |at| pixel[at])),
        );
    }
    Ok(result)
}
