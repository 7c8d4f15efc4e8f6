//! `blur IN OUT` replaces each channel of each pixel by the mean of the 3×3 pixels around it.
//!
//! The files are PNG or JPEG. OUT has the channels and the bit depth of IN, and may be the same file.
//! A palette, or grey of under 8 bits, cannot hold the means and becomes 8 bits a channel.

use std::io::Write;
use std::path::{Path, PathBuf};
use std::{env, fs, io};

use anyhow::{Context as _, Result, bail, ensure};
use image::codecs::{jpeg::JpegEncoder, png::PngEncoder};
use image::{DynamicImage, ImageDecoder, ImageEncoder, ImageFormat, ImageReader};
use ocl_hl::{Device, Program, Queue, info};
use ocl_image::{
    AddressingMode, Coordinates, Dim2, Dyn, FilterMode, Image2d, ReadImage, Sampler, WriteImage,
};
use zune_jpeg::zune_core::options::DecoderOptions;

const SOURCE: &str = "
kernel void blur(read_only image2d_t from, sampler_t clamped, write_only image2d_t to) {
    int2 at = (int2)(get_global_id(0), get_global_id(1));
    float4 sum = 0;
    for (int y = -1; y <= 1; y++)
        for (int x = -1; x <= 1; x++)
            sum += read_imagef(from, clamped, at + (int2)(x, y));
    write_imagef(to, at, sum / 9);
}";

fn main() -> Result<()> {
    let paths: Vec<PathBuf> = env::args_os().skip(1).map(Into::into).collect();
    let [input, output] = &paths[..] else { bail!("usage: blur IN OUT") };
    let queue = Queue::auto()?;
    let (picture, profile) =
        load(input, queue.device()).with_context(|| format!("cannot read {}", input.display()))?;
    let blurred = blur(&queue, &picture)?;
    save(&blurred, profile, output)
        .with_context(|| format!("cannot write {}", output.display()))?;
    let (width, height, color) = (picture.width(), picture.height(), picture.color());
    println!("blurred {width}×{height} pixels of {color:?} on {}", queue.device());
    Ok(())
}

fn blur(queue: &Queue, picture: &DynamicImage) -> Result<DynamicImage> {
    let context = queue.context();
    let kernel = Program::build(context, SOURCE)?
        .kernel::<(ReadImage<Dim2>, Sampler, WriteImage<Dim2>)>("blur")?;
    let edges = AddressingMode::CLAMP_TO_EDGE;
    let clamped = Sampler::new(context, Coordinates::Pixels, edges, FilterMode::NEAREST)?;

    let from = Image2d::<Dyn>::from_dynamic_image(queue, picture)?;
    let mut to = Image2d::with_format(queue, from.format()).zeroed(from.size())?;
    // SAFETY: the sampler keeps reads inside `from`, and each work-item writes its own pixel of `to`.
    unsafe { kernel.launch(queue, from.size(), (&from, &clamped, &mut to)) }?;
    Ok(to.to_dynamic_image(queue, picture.color())?)
}

/// The picture, the right way up, and its colour profile.
fn load(path: &Path, device: &Device) -> Result<(DynamicImage, Option<Vec<u8>>)> {
    let bytes = fs::read(path)?;
    let mut reader = ImageReader::new(io::Cursor::new(&bytes)).with_guessed_format()?;
    let format = reader.format().context("it is no PNG or JPEG file")?;
    reader.no_limits();
    let mut decoder = reader.into_decoder().context("the file is damaged")?;

    let (width, height) = decoder.dimensions();
    let widest = device.info(info::device::IMAGE2D_MAX_WIDTH)?;
    let highest = device.info(info::device::IMAGE2D_MAX_HEIGHT)?;
    let largest = device.info(info::device::MAX_MEM_ALLOC_SIZE)?;
    ensure!(
        width as usize <= widest && height as usize <= highest && decoder.total_bytes() <= largest,
        "it is {width}×{height}, but {device} allows {widest}×{highest} in {largest} bytes"
    );
    if format == ImageFormat::Jpeg {
        // The `image` crate would fill in what a damaged JPEG lacks.
        let strict = DecoderOptions::default().set_strict_mode(true);
        let options = strict.set_max_width(widest).set_max_height(highest);
        let mut check = zune_jpeg::JpegDecoder::new_with_options(io::Cursor::new(&bytes), options);
        check.decode().context("the JPEG data is damaged")?;
    }
    let (orientation, profile) = (decoder.orientation()?, decoder.icc_profile()?);
    let mut picture = DynamicImage::from_decoder(decoder).context("the file is damaged")?;
    picture.apply_orientation(orientation);
    // A CMYK picture has been decoded to RGB, which its profile does not describe.
    Ok((picture, profile.filter(|profile| profile.get(16..20) != Some(b"CMYK"))))
}

fn save(picture: &DynamicImage, profile: Option<Vec<u8>>, path: &Path) -> Result<()> {
    let mut bytes = Vec::new();
    match ImageFormat::from_path(path) {
        Ok(ImageFormat::Png) => encode(picture, profile, PngEncoder::new(&mut bytes))?,
        Ok(ImageFormat::Jpeg) => {
            encode(picture, profile, JpegEncoder::new_with_quality(&mut bytes, 95))
                .context("JPEG holds 8-bit grey or RGB; use .png")?
        }
        _ => bail!("its name must end in .png, .jpg or .jpeg"),
    }
    replace(path, &bytes)
}

/// Writes beside the file and then renames, so that even a full disk leaves it as it was.
fn replace(path: &Path, bytes: &[u8]) -> Result<()> {
    // A link stays, and its target is replaced.
    let path = fs::canonicalize(path).or_else(|_| std::path::absolute(path))?;
    let folder = path.parent().context("it names no file")?;
    let mut file = tempfile::Builder::new().make_in(folder, |name| fs::File::create_new(name))?;
    if let Ok(old) = fs::metadata(&path) {
        ensure!(!old.permissions().readonly(), "it is read-only");
        file.as_file().set_permissions(old.permissions())?;
    }
    file.write_all(bytes)?;
    file.as_file().sync_all()?;
    file.persist(&path).map_err(|failure| failure.error)?;
    Ok(())
}

fn encode(
    picture: &DynamicImage,
    profile: Option<Vec<u8>>,
    mut encoder: impl ImageEncoder,
) -> Result<()> {
    if let Some(profile) = profile {
        encoder.set_icc_profile(profile)?;
    }
    let color = picture.color().into();
    Ok(encoder.write_image(picture.as_bytes(), picture.width(), picture.height(), color)?)
}
