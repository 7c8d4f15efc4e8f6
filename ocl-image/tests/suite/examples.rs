//! The examples, run as a user would.

use std::fs;
use std::path::Path;
use std::process::Output;

use image::{ColorType, DynamicImage, ImageFormat};
use ocl_hl::{Queue, info};
use ocl_testkit::{Rng, example, output_of};

use crate::rig::*;

fn blur(input: &Path, output: &Path) -> Output {
    output_of(example("blur").args([input, output]))
}

/// A PNG of random pixels, with a random palette if it needs one.
fn png(size: [u32; 2], color: png::ColorType, depth: png::BitDepth) -> Result<Vec<u8>> {
    let (mut file, mut rng) = (Vec::new(), Rng::with_seed(1));
    let mut random = |len| (0..len).map(|_| rng.u8(..)).collect::<Vec<_>>();
    let mut encoder = png::Encoder::new(&mut file, size[0], size[1]);
    encoder.set_color(color);
    encoder.set_depth(depth);
    if color == png::ColorType::Indexed {
        encoder.set_palette(random(3 << depth as usize));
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

fn assert_blurs(file: &[u8], color: ColorType) -> Result {
    let folder = tempfile::tempdir()?;
    // The name says nothing, as the contents decide.
    let (input, output) = (folder.path().join("my picture.jpg"), folder.path().join("out.PNG"));
    fs::write(&input, file)?;
    let run = blur(&input, &output);
    assert!(run.status.success(), "{}", String::from_utf8_lossy(&run.stderr));

    let (before, after) = (image::load_from_memory(file)?, image::open(&output)?);
    assert_eq!(
        (after.width(), after.height(), after.color()),
        (before.width(), before.height(), color)
    );
    let (width, height) = (i64::from(before.width()), i64::from(before.height()));
    let (count, source) = (i64::from(color.channel_count()), channels(&before));
    for (index, seen) in (0..).zip(channels(&after)) {
        let (x, y) = (index / count % width, index / count / width);
        let near = |n: i64| {
            let (x, y) =
                ((x + n % 3 - 1).clamp(0, width - 1), (y + n / 3 - 1).clamp(0, height - 1));
            source[((y * width + x) * count + index % count) as usize]
        };
        let mean = (0..9).map(near).sum::<f64>() / 9.0;
        assert!((seen - mean.round()).abs() <= 1.0, "{color:?} at {x}, {y}: {seen}, not {mean}");
    }
    Ok(())
}

#[test]
fn blur_keeps_each_kind_of_png_and_agrees_with_the_host() -> Result {
    use png::{BitDepth::*, ColorType::*};
    for (color, depth, kept) in [
        (Indexed, Four, ColorType::Rgb8),
        (Grayscale, Eight, ColorType::L8),
        (GrayscaleAlpha, Eight, ColorType::La8),
        (Rgba, Eight, ColorType::Rgba8),
        (Grayscale, Sixteen, ColorType::L16),
        (GrayscaleAlpha, Sixteen, ColorType::La16),
        (Rgb, Sixteen, ColorType::Rgb16),
        (Rgba, Sixteen, ColorType::Rgba16),
    ] {
        assert_blurs(&png([13, 7], color, depth)?, kept)?;
    }
    Ok(())
}

#[test]
fn blur_takes_and_writes_jpeg() -> Result {
    assert_blurs(&jpeg([13, 7], png::ColorType::Rgb)?, ColorType::Rgb8)?;
    let folder = tempfile::tempdir()?;
    let path = folder.path().join("grey.jpg");
    fs::write(&path, jpeg([13, 7], png::ColorType::Grayscale)?)?;
    assert!(blur(&path, &path).status.success());
    assert_eq!(image::open(path)?.color(), ColorType::L8);
    Ok(())
}

#[test]
fn blur_takes_any_size_that_the_device_allows() -> Result {
    let widest = Queue::auto()?.device().info(info::device::IMAGE2D_MAX_WIDTH)? as u32;
    for size in [[1, 1], [1, 5], [widest, 1]] {
        assert_blurs(&png(size, png::ColorType::Rgb, png::BitDepth::Eight)?, ColorType::Rgb8)?;
    }
    Ok(())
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
