//! What the model leaves out: casts, queries, flags, raw handles, and copies between kinds.

use ocl_hl::ocl_core::{self as cl, MemFlags};
use ocl_hl::{Buffer, HostAccess, KernelAccess, Queue, info};
use ocl_image::format::*;
use ocl_image::*;

use crate::rig::*;

type Counted<K> = Image<K, R<u32>>;

fn counting<K: Kind>(queue: &Queue, size: [usize; 3]) -> Result<(Counted<K>, Vec<u32>)> {
    let pixels: Vec<_> = (1..=extent::<K>(size).iter().product::<usize>() as u32).collect();
    Ok((Image::from_slice(queue, coords::<K>(size), &pixels)?, pixels))
}

#[test]
fn every_type_can_be_shared_between_threads() {
    fn shared<T: Send + Sync + ?Sized>() {}
    shared::<(Image2d, Sampler, ImageView<'_, Dim2>, ImageViewMut<'_, Dim2>)>();
    shared::<(ImageMap<'_, Dim2>, ImageMapMut<'_, Dim2>, Pixels<Dim3, R<f32>>)>();
}

test_each_kind!(a_raw_handle_goes_out_and_comes_back);
fn a_raw_handle_goes_out_and_comes_back<K: Kind>() -> Result {
    let (queue, stranger) = (Queue::auto()?, Queue::auto()?);
    let (image, mut pixels) = counting::<K>(&queue, [4, 3, 2])?;
    let (context, raw) = (queue.context(), image.into_raw(&queue)?);
    queue.finish()?;
    // SAFETY: the handle is live until it is adopted, and nothing else uses the image.
    let mut image = unsafe {
        assert_refused!(
            Image::<K, R<f32>>::retain_raw(context, raw),
            InvalidInput,
            "UNSIGNED_INT32",
            "FLOAT"
        );
        assert_refused!(Image::<K>::retain_raw(stranger.context(), raw), WrongContext);
        assert_refused!(Buffer::<u8>::retain_raw(context, raw), InvalidInput);
        Image::<K, R<u32>>::adopt_raw(context, raw)?
    };
    assert_eq!(image.size(), coords::<K>([4, 3, 2]));
    let second = Window { origin: coords::<K>([1, 0, 0]), size: coords::<K>([1; 3]) };
    image.fill(&queue, second, [77; 4])?;
    pixels[1] = 77;
    assert_eq!(image.to_image(&queue)?.to_vec(&queue)?, pixels);
    assert_eq!(image.map(&queue, second)?.row(0, 0)?, [77]);
    Ok(())
}

#[test]
fn another_kind_of_object_is_not_adopted() -> Result {
    let queue = Queue::auto()?;
    let (buffer, (image, _)) =
        (Buffer::<u8>::zeroed(&queue, 4)?, counting::<Dim3>(&queue, [2; 3])?);
    for (raw, name) in [(buffer.as_raw(&queue)?, "BUFFER"), (image.as_raw(&queue)?, "IMAGE3D")] {
        // SAFETY: the handle is live.
        let adopted = unsafe { Image2d::<Dyn>::retain_raw(queue.context(), raw) };
        assert_refused!(adopted, InvalidInput, "IMAGE2D", name);
    }
    Ok(())
}

#[test]
fn queries_describe_the_image() -> Result {
    let queue = Queue::auto()?;
    let mut image = Image2dArray::<Rgba<f16>>::zeroed(&queue, [5, 4, 3])?;
    let lengths = [info::image::WIDTH, info::image::HEIGHT, info::image::ARRAY_SIZE];
    assert_eq!(lengths.map(|query| image.info(query).unwrap()), [5, 4, 3]);
    assert_eq!(
        (image.info(info::image::ELEMENT_SIZE)?, image.pixel_size(), image.len()),
        (8, 8, 60)
    );
    assert_eq!(image.info(info::mem::TYPE)?, cl::MemType::IMAGE2D_ARRAY);
    assert_eq!(format!("{image:?}"), "image2d_array_t [5, 4, 3] of RGBA HALF_FLOAT");
    image.migrate(&queue)?;
    assert_eq!(image.to_vec(&queue)?, [[f16::ZERO; 4]; 60]);
    Ok(())
}

#[test]
fn a_cast_keeps_the_pixels_and_checks_the_format() -> Result {
    let queue = Queue::auto()?;
    let mut image = Image2d::<Rgba<u8>>::zeroed(&queue, [2, 1])?.into_cast::<Dyn>()?;
    image.write(&queue, [1..2, 0..1], &[1, 2, 3, 4])?;
    assert_eq!(image.map(&queue, ..)?[[1, 0]], [1, 2, 3, 4]);
    assert_refused!(image.fill(&queue, .., FillColor::Float([1.0; 4])), InvalidInput, "Uint");
    assert_refused!(image.cast::<Rgba<Unorm8>>(), InvalidInput, "UNSIGNED_INT8", "UNORM_INT8");
    let mut other = Image2d::with_format(&queue, R::<u32>::FORMAT).zeroed([2, 1])?;
    assert_refused!(
        other.copy_from(&queue, .., &image, ..),
        InvalidInput,
        "RGBA",
        "R UNSIGNED_INT32"
    );

    let image = image.into_cast::<R<u32>>().unwrap_err().memory.unwrap();
    assert_eq!(image.into_cast::<Rgba<u8>>()?.to_vec(&queue)?, [[0; 4], [1, 2, 3, 4]]);
    Ok(())
}

#[test]
fn a_map_counts_from_its_own_first_pixel() -> Result {
    let queue = Queue::auto()?;
    let (mut image, _) = counting::<Dim3>(&queue, [4, 3, 2])?;
    let mut map = image.map_mut_async(&queue, [1..3, 1..3, 0..2])?.wait()?;
    assert_eq!((map.size(), map[[0, 0, 0]], map.row(1, 1)?), ([2, 2, 2], 6, &[22, 23][..]));
    assert_refused!(map.row(2, 0), OutOfRange, "[2, 2, 2]");
    assert_refused!(map.row_mut(0, 2), OutOfRange);
    assert!(std::panic::catch_unwind(std::panic::AssertUnwindSafe(|| map[[2, 0, 0]])).is_err());
    map[[1, 0, 1]] = 99;
    map.unmap()?;
    assert_eq!(image.read_vec(&queue, [0..4, 1..2, 1..2])?, [17, 18, 99, 20]);
    Ok(())
}

test_each_kind!(a_row_is_copied_to_every_kind);
fn a_row_is_copied_to_every_kind<K: Kind>() -> Result {
    fn to<K: Kind, L: Kind>(queue: &Queue, source: &Pixels<K, R<u32>>) -> Result {
        let from = Window { origin: coords::<K>([1, 2, 1]), size: coords::<K>([2, 1, 1]) };
        let to = Window { origin: coords::<L>([2, 1, 2]), size: coords::<L>([2, 1, 1]) };
        let mut target = Image::<L, R<u32>>::zeroed(queue, coords::<L>([4, 2, 3]))?;
        target.copy_from(queue, to, source, from)?;
        let mut expected = vec![0; target.len() - 2];
        expected.extend(source.read_vec(queue, from)?);
        same(&target.to_vec(queue)?, &expected)
    }
    let queue = Queue::auto()?;
    let (source, _) = counting::<K>(&queue, [4, 3, 2])?;
    all_pass([
        ("to 1D", to::<K, Dim1>(&queue, &source)),
        ("to 1D in a buffer", to::<K, Dim1Buffer>(&queue, &source)),
        ("to a 1D array", to::<K, Dim1Array>(&queue, &source)),
        ("to 2D", to::<K, Dim2>(&queue, &source)),
        ("to a 2D array", to::<K, Dim2Array>(&queue, &source)),
        ("to 3D", to::<K, Dim3>(&queue, &source)),
    ])
}

#[test]
fn several_rows_and_slices_are_copied_between_kinds() -> Result {
    fn copy<K: Kind, L: Kind>(queue: &Queue, size: [usize; 3]) -> Result {
        let (source, pixels) = counting::<K>(queue, size)?;
        let mut target = Image::<L, R<u32>>::zeroed(queue, coords::<L>(size))?;
        target.copy_from(queue, .., &source, ..)?;
        same(&target.to_vec(queue)?, &pixels)
    }
    let queue = Queue::auto()?;
    all_pass([
        ("2D to 3D", copy::<Dim2, Dim3>(&queue, [4, 3, 1])),
        ("a 2D array to 2D", copy::<Dim2Array, Dim2>(&queue, [4, 3, 1])),
        ("3D to a 2D array", copy::<Dim3, Dim2Array>(&queue, [4, 3, 2])),
        ("a 2D array to 3D", copy::<Dim2Array, Dim3>(&queue, [4, 3, 2])),
        ("a 1D array to 2D", copy::<Dim1Array, Dim2>(&queue, [4, 3, 1])),
        ("2D to a 1D array", copy::<Dim2, Dim1Array>(&queue, [4, 3, 1])),
    ])
}

test_each_kind!(pixels_are_copied_through_a_view);
fn pixels_are_copied_through_a_view<K: Kind>() -> Result {
    let queue = Queue::auto()?;
    let (mut image, pixels) = counting::<K>(&queue, [4, 3, 2])?;
    let (mut buffer, len) = (Buffer::from_slice(&queue, &[0; 1024])?, pixels.len());
    image.copy_to_buffer(&queue, .., &mut *buffer.view_mut(512..)?, 1..=len)?;
    let mut expected = vec![0; 1024];
    expected[513..][..len].copy_from_slice(&pixels);
    same(&buffer.to_vec(&queue)?, &expected)?;
    image.copy_from_buffer(&queue, .., &*buffer.view(512..)?, 2..len + 2)?;
    assert_eq!(image.to_vec(&queue)?, expected[514..][..len]);
    Ok(())
}

#[test]
fn a_long_row_in_a_buffer_is_filled() -> Result {
    let queue = Queue::auto()?;
    let mut image = Image1dBuffer::<R<i16>>::zeroed(&queue, [10_000])?;
    image.fill(&queue, 3..9_999, [-5; 4])?;
    same(&image.to_vec(&queue)?, &[&[0; 3][..], &[-5; 9_996], &[0]].concat())
}

test_each_kind!(access_flags_hold);
fn access_flags_hold<K: Kind>() -> Result {
    let queue = Queue::auto()?;
    let builder = || Image::<K, R<u8>>::builder(&queue).kernel_access(KernelAccess::ReadOnly);
    let make = |host| builder().host_access(host).from_slice(coords::<K>([2, 1, 1]), &[1, 2]);
    let (mut readable, mut writable) = (make(HostAccess::ReadOnly)?, make(HostAccess::WriteOnly)?);
    assert!(readable.info(info::mem::FLAGS)?.contains(MemFlags::READ_ONLY));
    assert_eq!(readable.to_vec(&queue)?, [1, 2]);
    assert_refused!(readable.write(&queue, .., &[3, 4]), AccessDenied);
    assert_refused!(readable.map_mut(&queue, ..), AccessDenied);
    assert_refused!(writable.to_vec(&queue), AccessDenied);
    assert_refused!(writable.map_mut(&queue, ..), AccessDenied);
    assert_eq!(make(HostAccess::None)?.to_image(&queue)?.to_vec(&queue)?, [1, 2]);
    Ok(())
}

#[test]
fn an_image_lies_in_a_view_of_a_buffer_that_is_still_to_be_zeroed() -> Result {
    let queue = Queue::auto()?;
    drop(Buffer::from_slice(&queue, &[9u32; 1024])?);
    let mut buffer = Buffer::<u32>::zeroed(&queue, 1024)?;
    if driver(&queue).is_pocl() {
        assert_refused!(
            Image1dBuffer::<R<u32>>::over(&queue, [2], &*buffer.view(512..)?),
            Unsupported,
            "not a view"
        );
    }
    ocl_testkit::driver_bug!(driver(&queue).is_pocl(), "PoCL makes no image over a sub-buffer");
    Image1dBuffer::<R<u32>>::over_mut(&queue, [2], &mut buffer.view_mut(512..)?)?.write(
        &queue,
        ..,
        &[1, 2],
    )?;
    assert_eq!(buffer.read_vec(&queue, 511..515)?, [0, 1, 2, 0]);
    let (view, builder) =
        (buffer.view(512..)?, Image1dBuffer::with_format(&queue, R::<u8>::FORMAT));
    assert_eq!(builder.over([4], view.cast()?)?.to_vec(&queue)?, 1u32.to_ne_bytes());
    assert_refused!(
        Image1dBuffer::<R<u32>>::over(&queue, [513], &view),
        LengthMismatch,
        2048,
        2052
    );
    Ok(())
}

#[test]
fn a_picture_over_a_buffer_says_what_the_device_needs() -> Result {
    let queue = Queue::auto()?;
    let buffer = Buffer::<u32>::zeroed(&queue, 1024)?;
    let over = |row| Image2d::<R<u32>>::builder(&queue).row_pitch(row).over([3, 2], &buffer);
    let Some(step) = row_step_in_a_buffer(&queue)? else {
        assert_refused!(over(512), Unsupported, "cl_khr_image2d_from_buffer");
        return Ok(());
    };
    assert_eq!(over(512)?.to_vec(&queue)?, [0; 6]);
    assert_refused!(over(1024), LengthMismatch, 4096, 8192);
    assert_refused!(over(2), OutOfRange, "row pitch is 2");
    if step > 1 {
        assert_refused!(over(2 * step + 1), Misaligned, step);
    }
    Ok(())
}

/// Large enough for the device's own choice of path to split it.
#[test]
fn a_large_padded_picture_goes_there_and_back() -> Result {
    let (queue, [width, height], pitch) = (Queue::auto()?, [1021, 600], 1030);
    let mut image = Image2d::<Rgba<u32>>::zeroed(&queue, [width + 2, height + 1])?;
    let region = Pitched::new([1..width + 1, 1..height + 1], pitch);
    let pixel = |at| if at % pitch < width { [at as u32; 4] } else { [u32::MAX; 4] };
    let (host, mut back) =
        (Vec::from_iter((0..pitch * height).map(pixel)), vec![[u32::MAX; 4]; pitch * height]);
    image.write(&queue, region.clone(), &host)?;
    image.read(&queue, region, &mut back)?;
    same(&back, &host)?;
    let corner = image.read_vec(&queue, [width..width + 2, height..height + 1])?;
    same(&corner, &[pixel(pitch * (height - 1) + width - 1), [0; 4]])
}

test_each_kind!(a_strip_of_a_square_leaves_the_rest_alone);
/// Rusticl takes rows for tight when there are as many of them as the pitch has pixels.
fn a_strip_of_a_square_leaves_the_rest_alone<K: Kind>() -> Result {
    let queue = Queue::auto()?;
    let (source, pixels) = counting::<K>(&queue, [16, 16, 2])?;
    let strip = Window { origin: coords::<K>([1, 0, 0]), size: coords::<K>([2, 16, 2]) };
    let keep = |(at, &pixel): (usize, &u32)| if matches!(at % 16, 1 | 2) { pixel } else { 0 };
    let expected: Vec<_> = pixels.iter().enumerate().map(keep).collect();
    let changed = |change: &dyn Fn(&mut Counted<K>) -> ocl_hl::Result<()>| {
        let mut image = Image::zeroed(&queue, source.size())?;
        change(&mut image)?;
        same(&image.to_vec(&queue)?, &expected)
    };
    let mut read = vec![0; pixels.len()];
    source.read(&queue, Pitched::new(strip, 16), &mut read[1..])?;
    all_pass([
        ("a read", same(&read, &expected)),
        ("a write", changed(&|image| image.write(&queue, Pitched::new(strip, 16), &pixels[1..]))),
        ("a copy", changed(&|image| image.copy_from(&queue, strip, &source, strip))),
    ])
}
