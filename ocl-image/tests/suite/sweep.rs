//! Every format that the driver lists, in every kind of image. All failures are reported together.

use std::cell::RefCell;
use std::collections::BTreeSet;

use anyhow::{Context, ensure};
use ocl_hl::ocl_core::MemType;
use ocl_hl::{Buffer, Dyn, DynArgs, Kernel, KernelAccess, Program, Queue, Version};
use ocl_image::{ChannelOrder, ChannelType, Image, ImageFormat, Kind, Window};
use ocl_image::{Dim2, ImageBuilder, Pixels, supported_formats};
use ocl_testkit::{Driver, Rng, exclude_driver_bug, exclude_unsupported, require};

use crate::codec::{self, Class};
use crate::rig::*;

const SIZE: [usize; 3] = [5, 3, 2];

const SOURCE: &str = "
kernel void look(read_only IMAGE image, int width, int height, int class, global uint* out) {
    int i = get_global_id(0), x = i % width, y = i / width % height, z = i / width / height;
#if DEPTH
    uint4 bits = as_uint4((float4)(read_imagef(image, AT), 0, 0, 1));
#else
    uint4 bits = class == 0 ? as_uint4(read_imagef(image, AT))
               : class == 1 ? as_uint4(read_imagei(image, AT)) : read_imageui(image, AT);
#endif
    vstore4(bits, i, out);
}";

/// One format in one kind of image.
struct Case<'a, K> {
    queue: &'a Queue,
    format: ImageFormat,
    builder: ImageBuilder<'a, K>,
    /// Holds `data`.
    image: Image<K>,
    data: Vec<u8>,
    /// The driver's bugs that the sweep has met.
    bugs: &'a RefCell<BTreeSet<&'static str>>,
}

impl<'a, K: Kind> Case<'a, K> {
    fn new(
        queue: &'a Queue,
        format: ImageFormat,
        access: KernelAccess,
        bugs: &'a RefCell<BTreeSet<&'static str>>,
    ) -> Result<Self> {
        let builder = Image::with_format(queue, format).kernel_access(access);
        let mut image = builder.zeroed(coords::<K>(SIZE))?;
        let len = image.len() * image.pixel_size();
        let data = codec::random_bytes(&mut Rng::with_seed(1), format, len);
        image.write(queue, .., &data)?;
        Ok(Self { queue, format, builder, image, data, bugs })
    }

    fn pixels<'b>(&self, bytes: &'b [u8]) -> impl Iterator<Item = &'b [u8]> {
        bytes.chunks(self.image.pixel_size())
    }

    fn survives(&self) -> Result {
        let Self { queue, image, data, builder, .. } = self;
        let holds = |bytes: &dyn Fn() -> ocl_hl::Result<Vec<u8>>| same(&bytes()?, data);
        let to_a_buffer = || {
            let mut buffer = Buffer::zeroed(queue, data.len())?;
            image.copy_to_buffer(queue, .., &mut buffer, ..)?;
            buffer.to_vec(queue)
        };
        let from_a_buffer = || {
            let mut copy = builder.zeroed(image.size())?;
            copy.copy_from_buffer(queue, .., &Buffer::from_slice(queue, data)?, ..)?;
            copy.to_vec(queue)
        };
        let is_zero = || same(&builder.zeroed(image.size())?.to_vec(queue)?, &vec![0; data.len()]);
        all_pass([
            ("  a read", holds(&|| image.to_vec(queue))),
            ("  a map", holds(&|| Ok(image.map(queue, ..)?.rows().flatten().copied().collect()))),
            ("  a copy to a buffer", holds(&to_a_buffer)),
            ("  a copy from a buffer", holds(&from_a_buffer)),
            ("  a copy", holds(&|| image.to_image(queue)?.to_vec(queue))),
            // The copy's memory has just been freed, and is likely to be handed out again.
            ("  a new image", is_zero()),
        ])
    }

    /// `image` holds the same pixels as the case's own.
    fn is_read_by(&self, look: &Kernel<Dyn>, image: &Pixels<K>) -> Result {
        let (driver, ImageFormat { order, data_type }) = (driver(self.queue), self.format);
        let is_one_half = data_type == ChannelType::HALF_FLOAT && order.channels() == Some(1);
        if driver == Driver::Pocl3 && is_one_half {
            self.bugs.borrow_mut().insert("PoCL 3 misreads a half in a one-channel format");
            return Ok(());
        }
        let ([width, height, _], class) = (extent::<K>(SIZE), Class::of(self.format));
        let mut out = Buffer::<u32>::zeroed(self.queue, 4 * self.image.len())?;
        let args = DynArgs::new().then(image).then(width as i32).then(height as i32);
        // SAFETY: work-item i reads pixel i, and writes its own four values.
        unsafe {
            look.launch(self.queue, self.image.len(), &args.then(class as i32).then(&mut out))
        }?;
        for (pixel, bits) in self.pixels(&self.data).zip(out.to_vec(self.queue)?.chunks(4)) {
            let Some(mut expected) = codec::decode(self.format, pixel) else {
                return self.unknown();
            };
            let seen = std::array::from_fn(|lane| class.value(bits[lane]));
            if driver.is_pocl()
                && class != Class::Float
                && matches!(order, ChannelOrder::R | ChannelOrder::RG)
            {
                self.bugs.borrow_mut().insert("PoCL reads absent alpha as 0 in an integer format");
                expected[3] = class.value(bits[3]);
            }
            agree(seen, expected, codec::read_tolerance(self.format))
                .with_context(|| format!("the bytes {pixel:02x?}"))?;
        }
        Ok(())
    }

    fn is_filled(&mut self) -> Result {
        let (color, values) = Class::of(self.format).color();
        let all_but_a_column = coords::<K>([SIZE[0] - 1, SIZE[1], SIZE[2]]);
        let window = Window { origin: coords::<K>([1, 0, 0]), size: all_but_a_column };
        self.image.fill(self.queue, window, color)?;
        let filled = self.image.to_vec(self.queue)?;
        for (index, (now, before)) in self.pixels(&filled).zip(self.pixels(&self.data)).enumerate()
        {
            if index % SIZE[0] == 0 {
                ensure!(now == before, "pixel {index}, outside the region, changed");
                continue;
            }
            let both = codec::decode(self.format, now).zip(codec::stored(self.format, values));
            let Some((seen, expected)) = both else { return self.unknown() };
            agree(seen, expected, codec::step(self.format))
                .with_context(|| format!("pixel {index} is {now:02x?}"))?;
        }
        Ok(())
    }

    fn unknown(&self) -> Result {
        exclude_unsupported(format_args!("a published meaning for {:?}", self.format));
        Ok(())
    }
}

fn agree(seen: [f64; 4], expected: [f64; 4], tolerance: f64) -> Result {
    let close = std::iter::zip(seen, expected).all(|(a, b)| (a - b).abs() <= tolerance);
    ensure!(close, "{seen:.7?}, not {expected:.7?}");
    Ok(())
}

/// Runs `check` on each listed format, once, with the first of `accesses` that has it.
fn sweep<K: Kind>(
    queue: &Queue,
    accesses: &[KernelAccess],
    mut check: impl FnMut(Case<'_, K>) -> Result,
) -> Result {
    let (mut seen, mut results, bugs) = (Vec::new(), Vec::new(), RefCell::default());
    for &access in accesses {
        for format in supported_formats::<K>(queue.context(), access)? {
            if seen.contains(&format) {
                continue;
            }
            seen.push(format);
            let result = Case::new(queue, format, access, &bugs).and_then(&mut check);
            results
                .push((format!("{:?} {:?}, {access:?}", format.order, format.data_type), result));
        }
    }
    bugs.take().into_iter().for_each(exclude_driver_bug);
    assert!(seen.len() >= 10, "OpenCL requires at least 10 formats, not {seen:?}");
    all_pass(results).with_context(|| format!("{} on {}", K::TYPE_NAME, queue.device()))
}

const ANY_ACCESS: &[KernelAccess] =
    &[KernelAccess::ReadWrite, KernelAccess::ReadOnly, KernelAccess::WriteOnly];

test_each_kind!(every_format_survives);
fn every_format_survives<K: Kind>() -> Result {
    sweep::<K>(&Queue::auto()?, ANY_ACCESS, |case| case.survives())
}

test_each_kind!(every_format_is_filled);
fn every_format_is_filled<K: Kind>() -> Result {
    sweep::<K>(&Queue::auto()?, ANY_ACCESS, |mut case| case.is_filled())
}

/// The kernel of [`SOURCE`] for kind `K`, whose type in OpenCL C is `image`.
fn look<K: Kind>(queue: &Queue, image: &str) -> Result<Kernel<Dyn>> {
    let at = ["x", "(int2)(x, y)", "(int4)(x, y, z, 0)"][K::Coords::default().as_ref().len() - 1];
    let is_depth = image.contains("depth");
    let defines =
        format!("#define AT {at}\n#define IMAGE {image}\n#define DEPTH {}", u8::from(is_depth));
    let mut builder = Program::builder(queue.context()).source(defines + SOURCE);
    if is_depth {
        builder = builder.language(queue.device().version().min(Version::V3_0));
    }
    Ok(builder.build()?.dyn_kernel("look")?)
}

test_each_kind!(a_kernel_reads_every_format);
fn a_kernel_reads_every_format<K: Kind>() -> Result {
    let queue = Queue::auto()?;
    let color_look = look::<K>(&queue, K::TYPE_NAME)?;
    let depth_type = match K::MEM_TYPE {
        MemType::IMAGE2D_ARRAY => "image2d_array_depth_t",
        _ => "image2d_depth_t",
    };
    let mut depth_look = None;
    let check = |case: Case<'_, K>| {
        if case.format.order != ChannelOrder::DEPTH {
            return case.is_read_by(&color_look, &case.image);
        }
        if depth_look.is_none() {
            depth_look = Some(look::<K>(&queue, depth_type)?);
        }
        case.is_read_by(depth_look.as_ref().unwrap(), &case.image)
    };
    sweep::<K>(&queue, &[KernelAccess::ReadOnly], check)
}

#[test]
fn every_format_lies_in_a_buffer_as_a_picture() -> Result {
    let queue = Queue::auto()?;
    let step = row_step_in_a_buffer(&queue)?;
    require!(step.is_some(), "cl_khr_image2d_from_buffer");
    let (look, pitch) =
        (look::<Dim2>(&queue, "image2d_t")?, SIZE[0].next_multiple_of(step.unwrap()));
    sweep::<Dim2>(&queue, &[KernelAccess::ReadOnly], |case| {
        let pixel = case.image.pixel_size();
        let mut padded = vec![0xEE; pitch * SIZE[1] * pixel];
        for (to, row) in padded.chunks_mut(pitch * pixel).zip(case.data.chunks(SIZE[0] * pixel)) {
            to[..row.len()].copy_from_slice(row);
        }
        let buffer = Buffer::from_slice(&queue, &padded)?;
        let image = case.builder.clone().row_pitch(pitch).over(case.image.size(), &buffer)?;
        same(&image.to_vec(&queue)?, &case.data).context("a read")?;
        match case.format.order {
            ChannelOrder::DEPTH => Ok(()),
            _ => case.is_read_by(&look, &image),
        }
    })
}
