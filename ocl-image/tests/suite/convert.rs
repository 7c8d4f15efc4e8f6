//! The `image` feature.

use image::{ColorType, DynamicImage, GrayImage, ImageBuffer, Luma, LumaA, Rgb, Rgba};
use ocl_hl::Queue;
use ocl_image::format::{self, FixedFormat, Unorm8, Unorm16};
use ocl_image::{Dyn, HostPixel, Image2d};
use ocl_testkit::Rng;

use crate::rig::*;

/// Through the device's own choice of format, and through `Wide`.
fn survives<P: HostPixel, Wide: FixedFormat>(
    queue: &Queue,
    mut channel: impl FnMut() -> P::Subpixel,
) -> Result {
    let data: Vec<_> = (0..15 * P::CHANNEL_COUNT).map(|_| channel()).collect();
    let picture = ImageBuffer::<P, _>::from_raw(5, 3, &data[..]).unwrap();
    let (own, wide) = (
        Image2d::<Dyn>::from_image_buffer(queue, &picture)?,
        Image2d::<Wide>::from_image_buffer(queue, &picture)?,
    );
    assert_eq!(own.size(), [5, 3]);
    assert!(*own.to_image_buffer::<P>(queue)?.as_raw() == data, "{own:?}");
    assert!(*wide.to_image_buffer::<P>(queue)?.as_raw() == data, "{:?}", P::FORMAT);
    Ok(())
}

#[test]
fn all_twelve_kinds_of_pixel_survive() -> Result {
    let (queue, mut rng) = (Queue::auto()?, Rng::with_seed(1));
    macro_rules! each {
        ($($pixel:ident),*) => {$(
            survives::<$pixel<u8>, format::Bgra<Unorm8>>(&queue, || rng.u8(..))?;
            survives::<$pixel<u16>, format::Rgba<Unorm16>>(&queue, || rng.u16(..))?;
            survives::<$pixel<f32>, format::Rgba<f32>>(&queue, || rng.f32() * 9.0 - 3.0)?;
        )*};
    }
    each!(Luma, LumaA, Rgb, Rgba);
    Ok(())
}

#[test]
fn every_colour_type_survives() -> Result {
    use ColorType::*;
    let queue = Queue::auto()?;
    for color in [L8, La8, Rgb8, Rgba8, L16, La16, Rgb16, Rgba16, Rgb32F, Rgba32F] {
        for width in [0, 3] {
            let mut picture = DynamicImage::new(width, 2, color);
            image::imageops::invert(&mut picture);
            let image = Image2d::<Dyn>::from_dynamic_image(&queue, &picture)?;
            assert_eq!(image.to_dynamic_image(&queue, color)?, picture);
        }
    }
    Ok(())
}

#[test]
fn widened_pixels_read_as_the_narrow_ones_would() -> Result {
    type Wide = Image2d<format::Rgba<Unorm8>>;
    let queue = Queue::auto()?;
    let longer_than_its_pixels = GrayImage::from_raw(1, 1, vec![7, 8]).unwrap();
    assert_eq!(
        Wide::from_image_buffer(&queue, &longer_than_its_pixels)?.to_vec(&queue)?,
        [[7, 0, 0, 255]]
    );
    let with_alpha = ImageBuffer::from_pixel(1, 1, LumaA([7u8, 9]));
    assert_eq!(Wide::from_image_buffer(&queue, &with_alpha)?.to_vec(&queue)?, [[7, 0, 0, 9]]);
    Ok(())
}

#[test]
fn a_format_that_would_lose_something_is_refused() -> Result {
    let (queue, picture) = (Queue::auto()?, ImageBuffer::from_pixel(1, 1, Rgb([1u16, 2, 3])));
    assert_refused!(
        Image2d::<format::R<Unorm16>>::from_image_buffer(&queue, &picture),
        InvalidInput,
        "RGBA UNORM_INT16"
    );
    assert_refused!(
        Image2d::<format::Rgba<Unorm8>>::from_image_buffer(&queue, &picture),
        InvalidInput,
        "u16"
    );
    let grey = Image2d::<format::R<Unorm8>>::zeroed(&queue, [1, 1])?;
    assert_refused!(grey.to_dynamic_image(&queue, ColorType::Rgb8), InvalidInput, "RGB");
    Ok(())
}
