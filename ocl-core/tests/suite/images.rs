use ocl_core::*;
use ocl_testkit::Driver;

use crate::rig::*;

const KINDS: [(MemType, [usize; 3]); 5] = [
    (MemType::IMAGE1D, [4, 1, 1]),
    (MemType::IMAGE1D_ARRAY, [4, 3, 1]),
    (MemType::IMAGE2D, [4, 3, 1]),
    (MemType::IMAGE2D_ARRAY, [4, 3, 2]),
    (MemType::IMAGE3D, [4, 3, 2]),
];

/// The right half of the last two rows of a 4×3 image.
pub(crate) const PATCH: ImageRegion = ImageRegion { origin: [2, 1, 0], size: [2, 2, 1] };

#[test]
fn every_kind_of_image_starts_from_host_data() {
    // SAFETY: the rig keeps its handles live, and host memory outlasts its commands.
    on_device(|rig| unsafe {
        need!(rig, Need::Images);
        for (kind, size) in KINDS {
            let pixels = counting(size.iter().product());
            let desc = ImageDesc::new(kind, size);
            let image = rig.image_of(desc, HostData::copy(&pixels))?;
            assert_eq!(get_info(image, info::mem::TYPE)?, kind);
            assert_eq!(get_info(image, info::image::FORMAT)?, RGBA8);
            assert_eq!(rig.pixels(image, size)?, pixels, "{kind:?}");
        }
        Ok(())
    });
}

/// Pitches by which rows of 4 pixels take 5, and slices of 3 rows take 4, and each pixel's place.
fn padded(kind: MemType, size: [usize; 3]) -> (Pitch, Vec<u32>) {
    let (slice, row) = if kind == MemType::IMAGE1D_ARRAY { (40, 10) } else { (80, 5) };
    let place = |i: u32| i % 4 + i / 4 % 3 * row + i / 12 * 20;
    (Pitch { row: 20, slice }, counting(size.iter().product()).into_iter().map(place).collect())
}

#[test]
fn every_kind_of_image_starts_from_padded_data() {
    // SAFETY: the rig keeps its handles live, and host memory outlasts its commands.
    on_device(|rig| unsafe {
        need!(rig, Need::Images);
        for (kind, size) in KINDS {
            let (pitch, places) = padded(kind, size);
            let desc = ImageDesc { pitch, ..ImageDesc::new(kind, size) };
            let image = rig.image_of(desc, HostData::copy(&counting(40)))?;
            assert_eq!(rig.pixels(image, size)?, places, "{kind:?}");
        }
        Ok(())
    });
}

#[test]
fn padded_memory_is_adopted_or_refused() {
    let mut memory = counting(15);
    // SAFETY: the rig releases the image before the memory is freed.
    on_device(|rig| unsafe {
        need!(rig, Need::Images);
        let (kind, size) = (MemType::IMAGE2D, [4, 3, 1]);
        let (pitch, places) = padded(kind, size);
        let desc = ImageDesc { pitch, ..ImageDesc::new(kind, size) };
        let image = rig.image_of(desc, HostData::adopt(&raw mut memory[..]));
        match rig.driver {
            Driver::Oclgrind => assert_refused!(image, Problem::Conflict(_)),
            _ => assert_eq!(rig.pixels(image?, size)?, places),
        }
        Ok(())
    });
}

#[test]
fn every_kind_of_image_is_written_and_read_with_pitches() {
    // SAFETY: the rig keeps its handles live, and host memory outlasts its commands.
    on_device(|rig| unsafe {
        need!(rig, Need::Images);
        for (kind, size) in KINDS {
            let (pitch, places) = padded(kind, size);
            let region = ImageRegion::whole(size);
            let len = region.host_layout(kind, 4, pitch).unwrap().1 / 4;
            assert_eq!(len, *places.last().unwrap() as usize + 1);

            let image = rig.image_of(ImageDesc::new(kind, size), HostData::NONE)?;
            let (written, mut read) = (counting(len), vec![0u32; len]);
            rig.ordered(CommandType::WRITE_IMAGE, |order| {
                enqueue_write_image(rig.queue, image, Blocking::No, region, pitch, &written, order)
            })?;
            assert_eq!(rig.pixels(image, size)?, places, "{kind:?}");
            rig.ordered(CommandType::READ_IMAGE, |order| {
                enqueue_read_image(rig.queue, image, Blocking::No, region, pitch, &mut read, order)
            })?;
            let expected: Vec<_> =
                written.iter().map(|&i| if places.contains(&i) { i } else { 0 }).collect();
            assert_eq!(read, expected, "{kind:?}");
        }
        Ok(())
    });
}

#[test]
fn the_old_calls_create_images_from_padded_rows() {
    // SAFETY: the rig keeps its handles live, and host memory outlasts its commands.
    on_device(|rig| unsafe {
        need!(rig, Need::Images);
        let pixels = counting(12);
        let data = HostData::copy(&pixels);
        let flat = rig.keep(create_image_2d(rig.context, RW, RGBA8, [2, 3], 16, data)?);
        assert_eq!(rig.pixels(flat, [2, 3, 1])?, [0, 1, 4, 5, 8, 9]);
        let pitch = Pitch { row: 8, slice: 24 };
        let deep = rig.keep(create_image_3d(rig.context, RW, RGBA8, [1, 2, 2], pitch, data)?);
        assert_eq!(rig.pixels(deep, [1, 2, 2])?, [0, 2, 6, 8]);
        Ok(())
    });
}

#[test]
fn an_image_is_created_with_properties_over_a_buffer() {
    // SAFETY: the rig keeps its handles live, and host memory outlasts its commands.
    on_device(|rig| unsafe {
        need!(rig, Need::Images);
        need!(rig, Need::V3_0);
        let parent = Some(rig.buffer(&[3u32, 4, 5])?);
        let desc = ImageDesc { parent, ..ImageDesc::new(MemType::IMAGE1D_BUFFER, [3, 1, 1]) };
        let image = rig.keep(create_image_with_properties(
            rig.context,
            &[],
            RW,
            RGBA8,
            desc,
            HostData::NONE,
        )?);
        assert_eq!(get_info(image, info::image::BUFFER)?, parent);
        assert_eq!(rig.pixels(image, [3, 1, 1])?, [3, 4, 5]);
        Ok(())
    });
}

#[test]
fn fill_and_copy_change_only_their_regions() {
    // SAFETY: the rig keeps its handles live, and host memory outlasts its commands.
    on_device(|rig| unsafe {
        need!(rig, Need::Images);
        let (from, to) = (rig.image([4, 3], &counting(12))?, rig.image([4, 3], &[0; 12])?);
        rig.ordered(CommandType::COPY_IMAGE, |order| {
            enqueue_copy_image(rig.queue, from, to, PATCH, [0; 3], order)
        })?;
        let (color, filled) = (FillColor::Uint([1, 2, 3, 4]), u32::from_ne_bytes([1, 2, 3, 4]));
        rig.ordered(CommandType::FILL_IMAGE, |order| {
            enqueue_fill_image(rig.queue, to, color, PATCH, order)
        })?;
        assert_eq!(
            rig.pixels(to, [4, 3, 1])?,
            [6, 7, 0, 0, 10, 11, filled, filled, 0, 0, filled, filled]
        );
        Ok(())
    });
}

#[test]
fn pixels_go_to_a_buffer_and_back() {
    // SAFETY: the rig keeps its handles live, and host memory outlasts its commands.
    on_device(|rig| unsafe {
        need!(rig, Need::Images);
        let (image, buffer) = (rig.image([4, 3], &counting(12))?, rig.buffer(&[99u32; 6])?);
        rig.ordered(CommandType::COPY_IMAGE_TO_BUFFER, |order| {
            enqueue_copy_image_to_buffer(rig.queue, image, buffer, PATCH, 8, order)
        })?;
        assert_eq!(rig.read(buffer)?, [99, 99, 6, 7, 10, 11]);
        rig.ordered(CommandType::COPY_BUFFER_TO_IMAGE, |order| {
            enqueue_copy_buffer_to_image(rig.queue, buffer, image, 4, PATCH, order)
        })?;
        assert_eq!(rig.pixels(image, [4, 3, 1])?, [0, 1, 2, 3, 4, 5, 99, 6, 8, 9, 7, 10]);
        Ok(())
    });
}

/// Tries each way by itself, at several offsets, in a buffer that fits exactly and in a longer one.
#[test]
fn every_kind_of_image_is_copied_at_a_buffers_offset() {
    // SAFETY: the rig keeps its handles live, and host memory outlasts its commands.
    on_device(|rig| unsafe {
        need!(rig, Need::Images);
        let mut failures = Vec::new();
        for (kind, size) in KINDS {
            let (region, len) = (ImageRegion::whole(size), size.iter().product::<usize>());
            let (desc, pixels) = (ImageDesc::new(kind, size), counting(len));
            for (before, after) in [0, 1, 2, 4, 128].into_iter().flat_map(|n| [(n, 0), (n, 256)]) {
                let placed = [vec![99; before], pixels.clone(), vec![99; after]].concat();
                let (offset, blank) = (4 * before, vec![99; placed.len()]);
                let mut judge = |way, seen: Result<Vec<u32>>, expected: &[u32]| {
                    let problem = match seen {
                        Ok(seen) if seen == expected => return,
                        Ok(seen) => {
                            let pairs = (0..).zip(seen.into_iter().zip(expected));
                            let mut wrong = pairs.filter(|(_, (seen, right))| seen != *right);
                            format!("(place, (seen, expected)) is {:?}", wrong.next())
                        }
                        Err(error) => error.to_string(),
                    };
                    let bytes = 4 * placed.len();
                    failures.push(format!(
                        "{way} {kind:?} {size:?} of RGBA8, at byte {offset} of {bytes}: {problem}"
                    ));
                };

                let (buffer, image) = (rig.buffer(&placed)?, rig.image_of(desc, HostData::NONE)?);
                let copy =
                    enqueue_copy_buffer_to_image(rig.queue, buffer, image, offset, region, now());
                judge("to", copy.and_then(|()| rig.pixels(image, size)), &pixels);

                let (buffer, image) =
                    (rig.buffer(&blank)?, rig.image_of(desc, HostData::copy(&pixels))?);
                let copy =
                    enqueue_copy_image_to_buffer(rig.queue, image, buffer, region, offset, now());
                judge("from", copy.and_then(|()| rig.read(buffer)), &placed);
            }
        }
        assert_none_failed(&failures);
        Ok(())
    });
}

#[track_caller]
fn assert_none_failed(failures: &[String]) {
    assert!(failures.is_empty(), "{} cases fail:\n{}", failures.len(), failures.join("\n"));
}

/// Rusticl takes rows for tight when the pitch is its own, 16 pixels here, and there are as many rows.
#[test]
fn a_pitch_equal_to_another_length_keeps_its_gaps() {
    // SAFETY: the rig keeps its handles live, and every transfer blocks.
    on_device(|rig| unsafe {
        need!(rig, Need::Images);
        let mut failures = Vec::new();
        for (kind, [_, _, slices]) in KINDS.into_iter().skip(1) {
            for [width, rows, row] in (0..27).map(|n| [n, n / 3, n / 9].map(|n| [2, 3, 16][n % 3]))
            {
                if row < width {
                    continue;
                }
                let size = [width, rows, slices];
                let slice = if kind == MemType::IMAGE1D_ARRAY { row } else { row * rows };
                let pitch = Pitch {
                    row: 4 * row,
                    slice: if kind == MemType::IMAGE2D { 0 } else { 4 * slice },
                };
                let written = counting(row * rows * slices);
                let is_pixel = |place: &u32| *place as usize % row < width;
                let pixels: Vec<_> = written.iter().copied().filter(is_pixel).collect();
                let expected: Vec<_> =
                    written.iter().map(|i| if is_pixel(i) { *i } else { 99 }).collect();

                let (region, mut read) = (ImageRegion::whole(size), vec![99; written.len()]);
                let image = rig.image_of(ImageDesc::new(kind, size), HostData::NONE)?;
                enqueue_write_image(
                    rig.queue,
                    image,
                    Blocking::Yes,
                    region,
                    pitch,
                    &written,
                    now(),
                )?;
                enqueue_read_image(
                    rig.queue,
                    image,
                    Blocking::Yes,
                    region,
                    pitch,
                    &mut read,
                    now(),
                )?;
                for (way, is_right) in
                    [("write", rig.pixels(image, size)? == pixels), ("read", read == expected)]
                {
                    failures
                        .extend((!is_right).then(|| format!("{way} {kind:?} {size:?}, {pitch:?}")));
                }
            }
        }
        assert_none_failed(&failures);
        Ok(())
    });
}

#[test]
fn a_transfer_of_a_column_keeps_its_order() {
    // SAFETY: the rig keeps its handles live, and host memory outlasts its commands.
    on_device(|rig| unsafe {
        need!(rig, Need::Images);
        let (image, mut read) = (rig.image([4, 3], &counting(12))?, [99u32; 7]);
        // On Rusticl, this shape takes two commands.
        let column = ImageRegion { origin: [1, 0, 0], size: [1, 3, 1] };
        let pitch = Pitch { row: 12, slice: 0 };
        rig.ordered(CommandType::READ_IMAGE, |order| {
            enqueue_read_image(rig.queue, image, Blocking::No, column, pitch, &mut read, order)
        })?;
        assert_eq!(read, [1, 99, 99, 5, 99, 99, 9]);
        Ok(())
    });
}

#[test]
fn a_mapped_region_has_the_drivers_pitch() {
    // SAFETY: the rig keeps its handles live, and the map is used only while it lasts.
    on_device(|rig| unsafe {
        need!(rig, Need::Images);
        let image = rig.image([4, 3], &counting(12))?;
        let flags = MapFlags::READ | MapFlags::WRITE;
        let (first, pitch) = rig.ordered(CommandType::MAP_IMAGE, |order| {
            enqueue_map_image(rig.queue, image, Blocking::No, flags, PATCH, order)
        })?;
        assert_eq!(first.cast::<[u32; 2]>().read(), [6, 7]);
        assert_eq!(first.add(pitch.row).cast::<u32>().replace(99), 10);
        enqueue_unmap_mem_object(rig.queue, image, first, now())?;
        assert_eq!(rig.pixels(image, [4, 3, 1])?[9..], [9, 99, 11]);
        Ok(())
    });
}

#[test]
fn no_listed_format_has_larger_pixels_than_we_check_for() {
    // SAFETY: the rig keeps its handles live, and host memory outlasts its commands.
    on_device(|rig| unsafe {
        need!(rig, Need::Images);
        let formats =
            get_supported_image_formats(rig.context, MemFlags::READ_ONLY, MemType::IMAGE2D)?;
        assert!(formats.contains(&RGBA8));
        for format in formats.into_iter().filter(|format| format.is_valid()) {
            let image = create_image_2d(
                rig.context,
                MemFlags::READ_ONLY,
                format,
                [4, 4],
                0,
                HostData::NONE,
            )?;
            let size = get_info(rig.keep(image), info::image::ELEMENT_SIZE)?;
            assert!(format.pixel_size() >= Some(size), "{format:?} takes {size} bytes");
        }
        Ok(())
    });
}

#[test]
fn a_sampler_decides_what_lies_outside_the_image() {
    // SAFETY: the rig keeps its handles live, and each work-item touches its own value.
    on_device(|rig| unsafe {
        need!(rig, Need::Images);
        let source =
            "kernel void look(global uint *out, read_only image2d_t image, sampler_t sampler) {
            *out = read_imageui(image, sampler, (int2)(9, 0)).x;
        }";
        let kernel = rig.kernel(source, "look")?;
        set_kernel_arg(kernel, 1, &rig.image([2, 1], &[1u32.to_le(), 2u32.to_le()])?)?;
        for (mode, expected) in [(AddressingMode::CLAMP, 0), (AddressingMode::CLAMP_TO_EDGE, 2)] {
            let mut samplers = vec![create_sampler(rig.context, false, mode, FilterMode::NEAREST)?];
            if rig.offers.supports(Need::V2_0) {
                samplers.push(create_sampler_with_properties(
                    rig.context,
                    false,
                    mode,
                    FilterMode::NEAREST,
                    &[],
                )?);
            }
            for sampler in samplers {
                set_kernel_arg(kernel, 2, &rig.keep(sampler))?;
                assert_eq!(rig.apply(kernel, &[99])?, [expected]);
                assert_eq!(get_info(sampler, info::sampler::ADDRESSING_MODE)?, mode);
                assert!(!get_info(sampler, info::sampler::NORMALIZED_COORDS)?);
            }
        }
        Ok(())
    });
}
