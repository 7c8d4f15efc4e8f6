//! Formats as types, the lists of them, and sizes.

use ocl_hl::{KernelAccess, Queue, info};
use ocl_image::format::*;
use ocl_image::{
    ChannelOrder, ChannelType, Dim2, Image, Image2d, ImageFormat, Kind, supported_formats,
};
use ocl_testkit::{Driver, exclude_driver_bug};

use crate::rig::*;

/// Checks one format's type against the device, and gives its name.
fn typed<F: FixedFormat>(queue: &Queue, listed: &[ImageFormat]) -> Result<ImageFormat> {
    assert_eq!(F::FORMAT.pixel_size(), Some(size_of::<F::Element>()), "{:?}", F::FORMAT);
    let builder = Image2d::<F>::builder(queue).kernel_access(KernelAccess::ReadOnly);
    let image = builder.zeroed([2, 2]);
    if !listed.contains(&F::FORMAT) {
        assert_refused!(image, Unsupported, "the nearest that it has is");
    } else if driver(queue) == Driver::Oclgrind
        && matches!(F::FORMAT.order, ChannelOrder::RX | ChannelOrder::RGX)
    {
        assert_refused!(image, Unsupported, "use the Dyn format");
    } else {
        assert_eq!(image?.info(info::image::FORMAT)?, F::FORMAT);
    }
    Ok(F::FORMAT)
}

#[test]
fn every_order_and_channel_type_has_a_type() -> Result {
    let queue = Queue::auto()?;
    let listed = supported_formats::<Dim2>(queue.context(), KernelAccess::ReadOnly)?;
    macro_rules! all {
        ($($format:ty),*) => { [$(typed::<$format>(&queue, &listed)?),*] };
    }
    let formats = all!(
        R<Unorm8>,
        A<Unorm16>,
        Intensity<f32>,
        Luminance<f16>,
        Rg<Snorm8>,
        Ra<Snorm16>,
        Rx<u8>,
        Rgb<u32>,
        Rgx<u16>,
        Rgbx<i16>,
        Rgba<i32>,
        Bgra<i8>,
        Argb<Unorm8>,
        Abgr<Unorm8>,
        Rgb<Unorm565>,
        Rgb<Unorm555>,
        Rgb<Unorm101010>,
        Rgbx<Unorm565>,
        Rgbx<Unorm555>,
        Rgbx<Unorm101010>,
        Rgba<Unorm1010102>,
        Srgb<Unorm8>,
        Srgbx<Unorm8>,
        Srgba<Unorm8>,
        Sbgra<Unorm8>,
        Depth<Unorm16>,
        Depth<f32>
    );
    // These are the numbers of OpenCL 3.0, less the two that only OpenGL's depth textures have.
    for order in (0x10B0..=0x10C3).filter(|&order| order != 0x10BE).map(ChannelOrder) {
        assert!(formats.iter().any(|format| format.order == order), "{order:?}");
    }
    for data_type in (0x10D0..=0x10E0).filter(|&code| code != 0x10DF).map(ChannelType) {
        assert!(formats.iter().any(|format| format.data_type == data_type), "{data_type:?}");
    }
    if driver(&queue) == Driver::Oclgrind {
        exclude_driver_bug("Oclgrind stores no ignored channel, so Rx and RGx work only as Dyn");
    }
    Ok(())
}

#[test]
fn an_invalid_pair_is_refused() -> Result {
    use {ChannelOrder as O, ChannelType as T};
    let queue = Queue::auto()?;
    for (order, data_type) in [
        (O::R, T::UNORM_SHORT_565),
        (O::RGBA, T::UNORM_INT_101010),
        (O::RGB, T::UNORM_INT_101010_2),
        (O::SRGBA, T::FLOAT),
        (O::DEPTH, T::SIGNED_INT8),
    ] {
        let image = Image2d::with_format(&queue, ImageFormat::new(order, data_type)).zeroed([1, 1]);
        assert_refused!(image, InvalidInput, format!("{order:?}"), format!("{data_type:?}"));
    }
    Ok(())
}

#[test]
fn a_missing_format_names_the_nearest() -> Result {
    let queue = Queue::auto()?;
    assert_refused!(
        Image2d::<Rgb<Unorm16>>::zeroed(&queue, [1, 1]),
        Unsupported,
        "RGB UNORM_INT16",
        "is RGBA UNORM_INT16"
    );
    assert_refused!(
        Image2d::<Rgbx<i16>>::zeroed(&queue, [1, 1]),
        Unsupported,
        "is RGBA SIGNED_INT16"
    );
    assert_refused!(
        Image2d::<Rgb<Unorm565>>::zeroed(&queue, [1, 1]),
        Unsupported,
        "is RGBA UNORM_INT8"
    );
    Ok(())
}

#[test]
fn a_format_that_kernels_can_only_read_says_so() -> Result {
    let queue = Queue::auto()?;
    let list = |access| supported_formats::<Dim2>(queue.context(), access);
    let (both, readable) = (list(KernelAccess::ReadWrite)?, list(KernelAccess::ReadOnly)?);
    let format = readable.into_iter().find(|format| !both.contains(format));
    ocl_testkit::require!(format.is_some(), "a format that kernels can only read");
    let image = Image2d::with_format(&queue, format.unwrap()).zeroed([1, 1]);
    assert_refused!(image, Unsupported, "has this one for KernelAccess::ReadOnly");
    Ok(())
}

test_each_kind!(a_size_past_a_limit_names_it);
fn a_size_past_a_limit_names_it<K: Kind>() -> Result {
    use info::device::*;
    let queue = Queue::auto()?;
    let queries: &[_] = match K::TYPE_NAME {
        "image1d_t" => &[IMAGE2D_MAX_WIDTH],
        "image1d_buffer_t" => &[IMAGE_MAX_BUFFER_SIZE],
        "image1d_array_t" => &[IMAGE2D_MAX_WIDTH, IMAGE_MAX_ARRAY_SIZE],
        "image2d_t" => &[IMAGE2D_MAX_WIDTH, IMAGE2D_MAX_HEIGHT],
        "image2d_array_t" => &[IMAGE2D_MAX_WIDTH, IMAGE2D_MAX_HEIGHT, IMAGE_MAX_ARRAY_SIZE],
        _ => &[IMAGE3D_MAX_WIDTH, IMAGE3D_MAX_HEIGHT, IMAGE3D_MAX_DEPTH],
    };
    for (axis, &query) in queries.iter().enumerate() {
        let most = queue.device().info(query)?;
        let image = |length| {
            let mut size = [1; 3];
            size[axis] = length;
            Image::<K, R<u8>>::zeroed(&queue, coords::<K>(size))
        };
        assert_refused!(image(most + 1), OutOfRange, most + 1, most, query.name());
        assert_refused!(image(usize::MAX), OutOfRange, most);
        let allowed = most.min(1 << 20);
        assert!(image(allowed)?.to_vec(&queue)? == vec![0; allowed]);
    }
    Ok(())
}

#[test]
fn an_image_of_too_many_bytes_names_the_limit() -> Result {
    use info::device::*;
    let queue = Queue::auto()?;
    let size = [IMAGE2D_MAX_WIDTH, IMAGE2D_MAX_HEIGHT, IMAGE_MAX_ARRAY_SIZE];
    let image = ocl_image::Image2dArray::<Rgba<f32>>::zeroed(
        &queue,
        size.map(|query| queue.device().info(query).unwrap()),
    );
    assert_refused!(image, OutOfRange, queue.device().info(MAX_MEM_ALLOC_SIZE)?);
    Ok(())
}
