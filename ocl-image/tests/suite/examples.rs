//! The examples, run as a user would.

use std::fs;
use std::path::Path;
use std::process::Output;

use anyhow::ensure;
use image::codecs::jpeg::JpegEncoder;
use image::{ColorType, DynamicImage, ImageEncoder, ImageFormat, metadata::Orientation};
use ocl_hl::{Queue, info};
use ocl_testkit::{Rng, example, output_of};

use crate::rig::*;

fn blur(input: &Path, output: &Path) -> Output {
    output_of(example("blur").args([input, output]))
}

/// A PNG of random pixels, with a random palette if it needs one. One of 8 bits has alpha too.
fn png(size: [u32; 2], color: png::ColorType, depth: png::BitDepth) -> Result<Vec<u8>> {
    let (mut file, mut rng) = (Vec::new(), Rng::with_seed(1));
    let mut random = |len| (0..len).map(|_| rng.u8(..)).collect::<Vec<_>>();
    let mut encoder = png::Encoder::new(&mut file, size[0], size[1]);
    encoder.set_color(color);
    encoder.set_depth(depth);
    if color == png::ColorType::Indexed {
        encoder.set_palette(random(3 << depth as usize));
        if depth == png::BitDepth::Eight {
            encoder.set_trns(random(200));
        }
    }
    let row = (size[0] as usize * color.samples() * depth as usize).div_ceil(8);
    encoder.write_header()?.write_image_data(&random(row * size[1] as usize))?;
    Ok(file)
}

fn jpeg(size: [u32; 2], color: png::ColorType) -> Result<Vec<u8>> {
    let mut file = std::io::Cursor::new(Vec::new());
    let picture = image::load_from_memory(&png(size, color, png::BitDepth::Eight)?)?;
    picture.write_to(&mut file, ImageFormat::Jpeg)?;
    Ok(file.into_inner())
}

fn channels(picture: &DynamicImage) -> Vec<f64> {
    let width = picture.color().bytes_per_pixel() / picture.color().channel_count();
    let value = |bytes: &[u8]| match *bytes {
        [first, second] => u16::from_ne_bytes([first, second]).into(),
        _ => bytes[0].into(),
    };
    picture.as_bytes().chunks(width.into()).map(value).collect()
}

fn check_blur(file: &[u8], color: ColorType) -> Result {
    let after = blurred(file, "out.PNG")?;
    check_means(&image::load_from_memory(file)?, &after, color)
}

/// What `blur` makes of a file called `my picture.png`, whatever its contents are.
fn blurred(file: &[u8], output: &str) -> Result<DynamicImage> {
    let folder = tempfile::tempdir()?;
    let (input, output) = (folder.path().join("my picture.png"), folder.path().join(output));
    fs::write(&input, file)?;
    let run = blur(&input, &output);
    ensure!(run.status.success(), "{}: {}", run.status, String::from_utf8_lossy(&run.stderr));
    let files = fs::read_dir(&folder)?.count();
    ensure!(files == 1 + usize::from(input != output), "{files} files are left");
    Ok(image::open(&output)?)
}

fn check_means(before: &DynamicImage, after: &DynamicImage, color: ColorType) -> Result {
    let seen = (after.width(), after.height(), after.color());
    same(&[seen], &[(before.width(), before.height(), color)])?;
    let (width, height) = (i64::from(before.width()), i64::from(before.height()));
    let (count, source) = (i64::from(color.channel_count()), channels(before));
    for (index, seen) in (0..).zip(channels(after)) {
        let (x, y) = (index / count % width, index / count / width);
        let near = |n: i64| {
            let (x, y) =
                ((x + n % 3 - 1).clamp(0, width - 1), (y + n / 3 - 1).clamp(0, height - 1));
            source[((y * width + x) * count + index % count) as usize]
        };
        let mean = (0..9).map(near).sum::<f64>() / 9.0;
        ensure!((seen - mean.round()).abs() <= 1.0, "{color:?} at {x}, {y}: {seen}, not {mean}");
    }
    Ok(())
}

#[test]
fn blur_keeps_each_kind_of_png_and_agrees_with_the_host() -> Result {
    use png::{BitDepth::*, ColorType::*};
    let cases = [
        (Indexed, Four, ColorType::Rgb8),
        (Indexed, Eight, ColorType::Rgba8),
        (Grayscale, One, ColorType::L8),
        (Grayscale, Eight, ColorType::L8),
        (GrayscaleAlpha, Eight, ColorType::La8),
        (Grayscale, Sixteen, ColorType::L16),
        (GrayscaleAlpha, Sixteen, ColorType::La16),
        (Rgb, Sixteen, ColorType::Rgb16),
        (Rgba, Sixteen, ColorType::Rgba16),
    ];
    all_pass(cases.map(|(color, depth, kept)| {
        let result = png([13, 7], color, depth).and_then(|file| check_blur(&file, kept));
        (format!("{color:?} {depth:?}"), result)
    }))
}

#[test]
fn blur_takes_and_writes_jpeg() -> Result {
    check_blur(&jpeg([13, 7], png::ColorType::Rgb)?, ColorType::Rgb8)?;
    let grey = blurred(&jpeg([13, 7], png::ColorType::Grayscale)?, "out.jpg")?;
    assert_eq!((grey.width(), grey.height(), grey.color()), (13, 7, ColorType::L8));
    Ok(())
}

#[test]
fn blur_turns_a_photo_as_its_camera_said() -> Result {
    // A big-endian TIFF header and one entry: tag 0x112, a short, is 6 for a quarter turn right.
    let exif = b"MM\0\x2a\0\0\0\x08\0\x01\x01\x12\0\x03\0\0\0\x01\0\x06\0\0\0\0\0\0";
    let noise = image::load_from_memory(&jpeg([13, 7], png::ColorType::Rgb)?)?;
    let mut file = Vec::new();
    let mut encoder = JpegEncoder::new(&mut file);
    encoder.set_exif_metadata(exif.to_vec())?;
    noise.write_with_encoder(encoder)?;

    let mut upright = image::load_from_memory(&file)?;
    upright.apply_orientation(Orientation::Rotate90);
    assert_eq!((upright.width(), upright.height()), (7, 13));
    check_means(&upright, &blurred(&file, "out.png")?, ColorType::Rgb8)
}

#[test]
fn blur_can_replace_its_input() -> Result {
    let file = png([13, 7], png::ColorType::Rgba, png::BitDepth::Eight)?;
    let after = blurred(&file, "my picture.png")?;
    check_means(&image::load_from_memory(&file)?, &after, ColorType::Rgba8)
}

#[test]
fn blur_takes_any_size_that_the_device_allows() -> Result {
    let limit =
        |query| -> Result<u32> { Ok(Queue::auto()?.device().info(query).map(u32::try_from)??) };
    let (widest, highest) =
        (limit(info::device::IMAGE2D_MAX_WIDTH)?, limit(info::device::IMAGE2D_MAX_HEIGHT)?);
    all_pass([[1, 1], [widest, 1], [1, highest]].map(|size| {
        let file = png(size, png::ColorType::Rgb, png::BitDepth::Eight);
        (format!("{size:?}"), file.and_then(|file| check_blur(&file, ColorType::Rgb8)))
    }))
}

#[test]
fn blur_explains_a_bad_file_and_leaves_the_output_alone() -> Result {
    let widest = Queue::auto()?.device().info(info::device::IMAGE2D_MAX_WIDTH)? as u32;
    let rgba = |size| png(size, png::ColorType::Rgba, png::BitDepth::Eight);
    let (good, photo) = (rgba([64, 64])?, jpeg([64, 64], png::ColorType::Rgb)?);
    let mut flipped = good.clone();
    flipped[good.len() / 2] ^= 1;
    let folder = tempfile::tempdir()?;
    for (file, output, cause) in [
        (&good[..good.len() / 2], "out.png", "damaged"),
        (&flipped, "out.png", "damaged"),
        (&photo[..photo.len() * 3 / 4], "out.png", "damaged"),
        (&photo[..photo.len() - 20], "out.png", "damaged"),
        (&photo[..40], "out.png", "damaged"),
        (b"", "out.png", "no PNG or JPEG"),
        (&rgba([widest + 1, 1])?, "out.png", &widest.to_string()),
        (&good, "out.jpg", "use .png"),
        (&good, "out.gif", "must end in"),
    ] {
        let (input, output) = (folder.path().join("in.png"), folder.path().join(output));
        fs::write(&input, file)?;
        fs::write(&output, "precious")?;
        let run = blur(&input, &output);
        let message = String::from_utf8_lossy(&run.stderr);
        assert!(
            run.status.code() == Some(1) && message.contains(cause),
            "{} bytes, {cause}: {message}",
            file.len()
        );
        assert_eq!(fs::read(output)?, b"precious");
    }
    Ok(())
}

#[test]
fn volume_is_smoother_with_linear_filtering() {
    let run = output_of(&mut example("volume"));
    let text = String::from_utf8_lossy(&run.stdout);
    assert!(run.status.success(), "{text}{}", String::from_utf8_lossy(&run.stderr));
    assert!(text.contains("###") && text.contains("linear 0.00"), "{text}");
}
