use anyhow::Result;
use glow::{HasContext as _, RENDERBUFFER, TEXTURE_2D};
use ocl_core::{self as cl, GlObjectType, info};
use ocl_fault_driver::Setup;
use ocl_gl::{Cleared, GlImage, ImageSource, Mode, Target, acquire};
use ocl_hl::{ErrorKind, KernelAccess, Need, Program, WorkSize};
use ocl_image::format::{Bgra, Depth, R, Rg, Rgba, Snorm8, Snorm16, Srgba, Unorm8, Unorm16, f16};
use ocl_image::{Dim2, Dyn, FixedFormat, Kind, ReadImage, WriteImage, supported_formats};
use ocl_testkit::{
    Driver, LEAKS_ON_PURPOSE, exclude_driver_bug, exclude_unsupported, in_own_process, require,
};

use crate::rig::*;
use crate::surfaces::*;

type Bytes = Rgba<u8>;

/// One program for every kind, so that drivers compile it once.
const SOURCE: &str = "
#define ID get_global_id
#define ADD(kind, at) \\
    kernel void add_##kind(read_only kind from, write_only kind to) { \\
        if (ID(0) > 0) write_imageui(to, at, read_imageui(from, at) + (uint4)(1, 2, 3, 4)); \\
    }
ADD(image1d_t, (int)ID(0))
ADD(image1d_buffer_t, (int)ID(0))
ADD(image1d_array_t, (int2)(ID(0), ID(1)))
ADD(image2d_t, (int2)(ID(0), ID(1)))
ADD(image2d_array_t, (int4)(ID(0), ID(1), ID(2), 0))
#ifdef cl_khr_3d_image_writes
#pragma OPENCL EXTENSION cl_khr_3d_image_writes : enable
ADD(image3d_t, (int4)(ID(0), ID(1), ID(2), 0))
#endif";

/// OpenGL writes two objects, a kernel reads one and changes the other, and OpenGL reads both.
fn round_trip<K: Kind<Coords: Into<WorkSize>>>(
    rig: &Rig<'_>,
    place: (u32, i32),
    size: K::Coords,
    import: impl Fn(Surface<'_>) -> ocl_hl::Result<GlImage<K, Bytes>>,
) -> Result<()> {
    let (queue, len) = (rig.queue, 4 * size.as_ref().iter().product::<usize>());
    let [input, old] = [1, 2].map(|seed| pattern(len, seed));
    let surfaces =
        [&input, &old].map(|data| Surface::new(rig.gl, place, INTEGERS, size.as_ref(), data));
    let (from, mut to) = (import(surfaces[0])?, import(surfaces[1])?);
    assert_eq!((to.size(), to.format()), (size, Bytes::FORMAT));
    let add = Program::build(queue.context(), SOURCE)?
        .kernel::<(ReadImage<K>, WriteImage<K>)>(&format!("add_{}", K::TYPE_NAME))?;
    // SAFETY: each work-item touches its own pixel, which both images have.
    acquire(queue, (&from, &mut to), |images| unsafe { add.launch(queue, size, images) })?;

    let expected = |at: usize| match at / 4 % size.as_ref()[0] {
        0 => old[at],
        _ => input[at] + 1 + at as u8 % 4,
    };
    assert_eq!(surfaces[1].contents(), Vec::from_iter((0..len).map(expected)), "{place:x?}");
    assert_eq!(surfaces[0].contents(), input);
    acquire(queue, Cleared(&mut to), |_| Ok(()))?;
    assert_eq!(surfaces[1].contents(), vec![0; len], "{place:x?}");
    Ok(())
}

fn texture<K: Kind<Coords: Into<WorkSize>>>(
    rig: &Rig<'_>,
    target: Target<K>,
    size: K::Coords,
) -> Result<()> {
    // SAFETY: OpenGL reads them between the acquires.
    let import = |surface: Surface<'_>| unsafe { surface.import(rig, target) };
    round_trip(rig, (target.number(), 0), size, import)
}

#[test]
fn a_1d_texture() -> Result<()> {
    on_gl(|rig| texture(rig, Target::TEXTURE_1D, [9]))
}

#[test]
fn a_1d_array_texture() -> Result<()> {
    on_gl(|rig| texture(rig, Target::TEXTURE_1D_ARRAY, [9, 3]))
}

#[test]
fn a_buffer_texture() -> Result<()> {
    shared_or_copied(|rig| {
        if rig.interop.mode() == Mode::Shared && rig.driver() == Driver::Rusticl {
            exclude_driver_bug("a shared buffer texture has a wrong width, so it is copied");
        }
        texture(rig, Target::TEXTURE_BUFFER, [33])
    })
}

#[test]
fn a_buffer_texture_over_a_range_leaves_the_rest_alone() -> Result<()> {
    type TexBufferRange = unsafe extern "system" fn(u32, u32, u32, isize, isize);
    // SAFETY: that is the function's type, and OpenGL reads the buffer after the acquire.
    copying_on(&COMPATIBILITY, |rig| unsafe {
        let offered = rig.gl.supported_extensions();
        require!(offered.contains("GL_ARB_texture_buffer_range"), "ranges of buffer textures");
        let mut bytes = pattern(1024, 1);
        let buffer = rig.buffer(&bytes)?;
        let surface = Surface::new(rig.gl, (glow::TEXTURE_BUFFER, 0), INTEGERS, &[1], &[0; 4]);
        let address = crate::headless::address_of(c"glTexBufferRange".as_ptr())?;
        let attach = std::mem::transmute::<*mut std::ffi::c_void, TexBufferRange>(address);
        attach(glow::TEXTURE_BUFFER, INTEGERS.0, buffer.name().0, 512, 12);
        let mut image = surface.import::<_, Bytes>(rig, Target::TEXTURE_BUFFER)?;
        exchange(rig, &mut image, &bytes[512..524], &[0; 12])?;
        bytes[512..524].fill(0);
        assert_eq!(rig.contents(&buffer), bytes);
        Ok(())
    })
}

#[test]
fn layers_of_an_odd_height_line_up() -> Result<()> {
    shared_or_copied(|rig| {
        texture(rig, Target::TEXTURE_2D_ARRAY, [5, 3, 4])?;
        texture(rig, FACES[3], [6, 6])
    })
}

#[test]
fn a_2d_texture() -> Result<()> {
    on_gl(|rig| texture(rig, Target::TEXTURE_2D, [7, 5]))
}

/// These go through a buffer of OpenGL's, where small ones go through host memory.
#[test]
fn images_of_over_4_mib_are_copied() -> Result<()> {
    [COMPATIBILITY, ES].iter().try_for_each(|flavour| {
        copying_on(flavour, |rig| {
            let (size, place) = ([601, 590, 3], (glow::TEXTURE_2D_ARRAY, 0));
            let [old, new] = [1, 2].map(|seed| pattern(4 * 601 * 590 * 3, seed));
            let surface = Surface::new(rig.gl, place, INTEGERS, &size, &old);
            // SAFETY: OpenGL uses it only between the acquires.
            let mut image = unsafe { surface.import::<_, Bytes>(rig, Target::TEXTURE_2D_ARRAY) }?;
            exchange(rig, &mut image, &old, &new)?;
            exchange(rig, &mut image, &new, &old)
        })
    })
}

#[test]
fn a_rectangle_texture() -> Result<()> {
    on_gl(|rig| texture(rig, Target::TEXTURE_RECTANGLE, [3, 5]))
}

#[test]
fn each_face_of_a_cube() -> Result<()> {
    on_gl(|rig| FACES.into_iter().try_for_each(|face| texture(rig, face, [4, 4])))
}

#[test]
fn a_2d_array_texture() -> Result<()> {
    on_gl(|rig| texture(rig, Target::TEXTURE_2D_ARRAY, [5, 4, 3]))
}

#[test]
fn a_3d_texture() -> Result<()> {
    on_gl(|rig| {
        let writes = Need::Extension("cl_khr_3d_image_writes");
        require!(rig.queue.device().supports(writes), "{writes}");
        texture(rig, Target::TEXTURE_3D, [5, 4, 2])
    })
}

#[test]
fn a_renderbuffer() -> Result<()> {
    on_gl(|rig| {
        // SAFETY: OpenGL reads them between the acquires.
        let import = |surface: Surface<'_>| unsafe { rig.interop.renderbuffer(surface.name) };
        round_trip::<Dim2>(rig, (RENDERBUFFER, 0), [7, 3], import)
    })
}

/// Rusticl shares only level 0.
#[test]
fn a_mip_level_is_shared_or_else_copied() -> Result<()> {
    shared_or_copied(|rig| {
        // SAFETY: OpenGL reads them between the acquires.
        let import = |surface: Surface<'_>| unsafe { surface.import(rig, Target::TEXTURE_2D) };
        round_trip(rig, (TEXTURE_2D, 2), [4, 2], import)
    })
}

#[test]
fn opengl_es_images_are_copied() -> Result<()> {
    fn check<K: Kind>(rig: &Rig<'_>, target: Target<K>, size: K::Coords) -> Result<()> {
        let len = 4 * size.as_ref().iter().product::<usize>();
        let (old, new) = (pattern(len, 1), pattern(len, 2));
        let surface = Surface::new(rig.gl, (target.number(), 0), COLOUR, size.as_ref(), &old);
        // SAFETY: OpenGL reads it after the acquire.
        exchange(rig, &mut unsafe { surface.import::<K, Dyn>(rig, target) }?, &old, &new)?;
        assert_eq!(surface.contents(), new);
        Ok(())
    }
    copying_on(&ES, |rig| {
        check(rig, Target::TEXTURE_2D, [3, 2])?;
        check(rig, FACES[3], [3, 3])?;
        check(rig, Target::TEXTURE_2D_ARRAY, [3, 2, 4])?;
        check(rig, Target::TEXTURE_3D, [3, 2, 4])?;
        format::<Rgba<Unorm8>>(rig, COLOUR, &[RENDERBUFFER])
    })
}

/// Finds `old` in the image, and leaves `new`.
pub(crate) fn exchange<K: Kind, F: ocl_image::Format>(
    rig: &Rig<'_>,
    image: &mut GlImage<K, F>,
    old: &[u8],
    new: &[u8],
) -> Result<()> {
    let described = format!("{image:?}");
    Ok(acquire(rig.queue, image, |image| {
        let image = image.cast_mut::<Dyn>()?;
        assert_eq!(image.to_vec(rig.queue)?, old, "{described}");
        image.write(rig.queue, .., new)
    })?)
}

fn format<F: FixedFormat>(rig: &Rig<'_>, format: GlFormat, targets: &[u32]) -> Result<()> {
    let offered = supported_formats::<Dim2>(rig.queue.context(), KernelAccess::ReadOnly)?;
    let [old, new] = [1, 2].map(|seed| pattern(3 * 5 * size_of::<F::Element>(), seed));
    for &target in targets {
        let surface = Surface::new(rig.gl, (target, 0), format, &[3, 5], &old);
        // SAFETY: OpenGL reads it after the acquire.
        let image = unsafe {
            match target {
                RENDERBUFFER => rig.interop.renderbuffer::<F>(surface.name),
                _ => surface.import(rig, Target::TEXTURE_2D),
            }
        };
        if !offered.contains(&F::FORMAT) {
            assert_refused(image, ErrorKind::Unsupported, &[&format!("{:?}", F::FORMAT.order)]);
            exclude_unsupported(format_args!("{:?} images", F::FORMAT.order));
            continue;
        }
        exchange(rig, &mut image?, &old, &new)?;
        assert_eq!(surface.contents(), new, "{:?} in {target:#x}", F::FORMAT);
    }
    Ok(())
}

#[test]
fn every_format_keeps_its_bits() -> Result<()> {
    use glow::*;
    const BOTH: &[u32] = &[TEXTURE_2D, RENDERBUFFER];
    shared_or_copied(|rig| {
        macro_rules! channels {
            ($($channel:ty, $kind:ident, $targets:expr, $formats:expr, $internal:expr;)*) => {$(
                format::<R<$channel>>(rig, ($internal[0], $formats[0], $kind), $targets)?;
                format::<Rg<$channel>>(rig, ($internal[1], $formats[1], $kind), $targets)?;
                format::<Rgba<$channel>>(rig, ($internal[2], $formats[2], $kind), $targets)?;
            )*};
        }
        let (plain, integer) = ([RED, RG, RGBA], [RED_INTEGER, RG_INTEGER, RGBA_INTEGER]);
        channels! {
            Unorm8, UNSIGNED_BYTE, BOTH, plain, [R8, RG8, RGBA8];
            Unorm8, UNSIGNED_BYTE, &[TEXTURE_2D], plain, [RED, RG, RGBA];
            Unorm16, UNSIGNED_SHORT, BOTH, plain, [R16, RG16, RGBA16];
            Snorm8, BYTE, &[TEXTURE_2D], plain, [R8_SNORM, RG8_SNORM, RGBA8_SNORM];
            Snorm16, SHORT, &[TEXTURE_2D], plain, [R16_SNORM, RG16_SNORM, RGBA16_SNORM];
            f16, HALF_FLOAT, BOTH, plain, [R16F, RG16F, RGBA16F];
            f32, FLOAT, BOTH, plain, [R32F, RG32F, RGBA32F];
            u8, UNSIGNED_BYTE, BOTH, integer, [R8UI, RG8UI, RGBA8UI];
            u16, UNSIGNED_SHORT, BOTH, integer, [R16UI, RG16UI, RGBA16UI];
            u32, UNSIGNED_INT, BOTH, integer, [R32UI, RG32UI, RGBA32UI];
            i8, BYTE, BOTH, integer, [R8I, RG8I, RGBA8I];
            i16, SHORT, BOTH, integer, [R16I, RG16I, RGBA16I];
            i32, INT, BOTH, integer, [R32I, RG32I, RGBA32I];
        }
        format::<Bgra<Unorm8>>(rig, (RGBA8, BGRA, UNSIGNED_BYTE), BOTH)?;
        format::<Srgba<Unorm8>>(rig, (SRGB8_ALPHA8, RGBA, UNSIGNED_BYTE), BOTH)?;
        format::<Depth<Unorm16>>(rig, (DEPTH_COMPONENT16, DEPTH_COMPONENT, UNSIGNED_SHORT), BOTH)?;
        format::<Depth<f32>>(rig, (DEPTH_COMPONENT32F, DEPTH_COMPONENT, FLOAT), BOTH)
    })
}

#[test]
fn what_opengl_has_only_begun_to_draw_is_seen() -> Result<()> {
    on_gl(|rig| {
        let surface = Surface::new(rig.gl, (RENDERBUFFER, 0), COLOUR, &[64, 64], &[0; 4 * 64 * 64]);
        // SAFETY: OpenGL draws between the acquires, and these calls take no pointer.
        unsafe {
            let canvas = rig.interop.renderbuffer::<Rgba<Unorm8>>(surface.name)?;
            for green in [255, 0, 255] {
                rig.gl.clear_color(1.0, f32::from(green), 0.0, 1.0);
                rig.gl.clear(glow::COLOR_BUFFER_BIT);
                let found = acquire(rig.queue, &canvas, |canvas| canvas.to_vec(rig.queue))?;
                assert!(found == [[255, green, 0, 255]; 64 * 64]);
            }
        }
        Ok(())
    })
}

#[test]
fn the_queries_name_the_object() -> Result<()> {
    on_gl(|rig| {
        let (face, queue) = (FACES[4], rig.queue);
        let surface = Surface::new(rig.gl, (face.number(), 0), INTEGERS, &[4, 4], &[0; 64]);
        // SAFETY: OpenGL does not use it again.
        let image = unsafe { surface.import::<_, Dyn>(rig, face) }?;
        let (name, target) = (surface.name, glow::TEXTURE_CUBE_MAP_POSITIVE_Z);
        assert_eq!(image.source(), ImageSource::Texture { name: name.into(), target, level: 0 });
        assert_eq!(image.format(), Bytes::FORMAT);
        if image.mode() == Mode::Copied {
            exclude_unsupported("true OpenGL sharing");
            return Ok(());
        }
        let found = acquire(queue, &image, |image| {
            // SAFETY: the object is live.
            let object = unsafe { cl::get_gl_object_info(image.as_raw(queue)?) }?;
            use info::gl_texture::{MIPMAP_LEVEL, TEXTURE_TARGET};
            Ok((object, image.info(TEXTURE_TARGET)?, image.info(MIPMAP_LEVEL)?))
        })?;
        assert_eq!(found, ((GlObjectType::TEXTURE2D, name), target, 0));
        Ok(())
    })
}

#[test]
fn an_opencl_1_1_driver_gets_its_own_calls() -> Result<()> {
    let old = Some((1, 1));
    let setup = Setup { platform_version: old, device_version: old, ..Setup::default() };
    ocl_fault_driver::run(setup, |faults| {
        on_gl(|rig| {
            let (old, new) = (pattern(32, 1), pattern(32, 2));
            let flat = Surface::new(rig.gl, (TEXTURE_2D, 0), INTEGERS, &[4, 2], &old);
            let deep = Surface::new(rig.gl, (glow::TEXTURE_3D, 0), INTEGERS, &[1, 4, 2], &old);
            let row = Surface::new(rig.gl, (glow::TEXTURE_1D, 0), INTEGERS, &[8], &old);
            // SAFETY: OpenGL reads them after the acquires.
            unsafe {
                let mut image = flat.import::<_, Bytes>(rig, Target::TEXTURE_2D)?;
                exchange(rig, &mut image, &old, &new)?;
                exchange(rig, &mut deep.import::<_, Bytes>(rig, Target::TEXTURE_3D)?, &old, &new)?;
                assert!(flat.contents() == new && deep.contents() == new);
                acquire(rig.queue, Cleared(&mut image), |_| Ok(()))?;
                assert_eq!(flat.contents(), [0; 32]);
                let too_new = row.import::<_, Bytes>(rig, Target::TEXTURE_1D);
                assert_refused(too_new, ErrorKind::Unsupported, &["1.2", "1.1"]);
            }
            let shared = usize::from(rig.interop.mode() == Mode::Shared);
            let calls =
                ["2D", "3D", ""].map(|end| faults.calls(&format!("clCreateFromGLTexture{end}")));
            assert_eq!(calls, [shared, shared, 0]);
            Ok(())
        })
    })
}

#[test]
fn a_wrong_name_target_level_or_format_is_refused() -> Result<()> {
    // SAFETY: each import is refused, and the calls of OpenGL take no pointer.
    on_gl(|rig| unsafe {
        use ErrorKind::{InvalidInput, Unsupported};
        let (gl, interop) = (rig.gl, rig.interop);
        let flat = |name: u32, level| interop.texture::<_, Dyn>(Target::TEXTURE_2D, name, level);
        let name = Surface::new(gl, (TEXTURE_2D, 0), COLOUR, &[2, 2], &[0; 16]).name;
        assert_refused(flat(12_345, 0), InvalidInput, &["texture 12345", "deleted"]);
        assert_refused(interop.renderbuffer::<Dyn>(0), InvalidInput, &["renderbuffer 0"]);
        for level in [1, 99, u32::MAX] {
            assert_refused(flat(name, level), InvalidInput, &[&format!("level {level}")]);
        }
        let deep = interop.texture::<_, Dyn>(Target::TEXTURE_3D, name, 0);
        assert_refused(deep, InvalidInput, &["not of the target"]);
        let floats = interop.texture::<_, R<f32>>(Target::TEXTURE_2D, name, 0);
        assert_refused(floats, InvalidInput, &["RGBA UNORM_INT8", "R FLOAT"]);
        let three = (glow::RGB8, glow::RGB, glow::UNSIGNED_BYTE);
        let three = Surface::new(gl, (TEXTURE_2D, 0), three, &[1, 1], &[0; 3]);
        assert_refused(flat(three.name, 0), Unsupported, &["0x8051", "GL_RGBA8"]);

        let renderbuffer = gl.create_renderbuffer().unwrap();
        gl.bind_renderbuffer(RENDERBUFFER, Some(renderbuffer));
        let import = || interop.renderbuffer::<Dyn>(renderbuffer.0.get());
        assert_refused(import(), InvalidInput, &["no storage"]);
        let samples = gl.get_parameter_i32(glow::MAX_SAMPLES);
        if samples < 2 {
            exclude_unsupported("multisampling in OpenGL");
            return Ok(());
        }
        gl.renderbuffer_storage_multisample(RENDERBUFFER, samples, glow::RGBA8, 2, 2);
        assert_refused(import(), Unsupported, &["multisampled"]);
        Ok(())
    })
}

#[test]
fn a_texture_with_new_storage_is_refused() -> Result<()> {
    // SAFETY: the acquire after the change is refused before it touches the storage.
    on_gl(|rig| unsafe {
        let surface = Surface::new(rig.gl, (TEXTURE_2D, 0), INTEGERS, &[2, 2], &[0; 16]);
        let image = surface.import::<_, Bytes>(rig, Target::TEXTURE_2D)?;
        let ((internal, format, kind), none) = (INTEGERS, glow::PixelUnpackData::Slice(None));
        rig.gl.tex_image_2d(TEXTURE_2D, 0, internal as i32, 9, 8, 0, format, kind, none);
        let acquired = acquire(rig.queue, &image, |_| Ok(()));
        assert_refused(acquired, ErrorKind::LengthMismatch, &["9×8", "2×2"]);
        Ok(())
    })
}

#[test]
fn a_short_slice_and_a_forgotten_map_spoil_nothing() -> Result<()> {
    in_own_process(&[LEAKS_ON_PURPOSE], || {
        on_gl(|rig| {
            let surface = Surface::new(rig.gl, (TEXTURE_2D, 0), INTEGERS, &[2, 1], &[1; 8]);
            // SAFETY: OpenGL reads it after the acquire.
            let mut image = unsafe { surface.import::<_, Bytes>(rig, Target::TEXTURE_2D) }?;
            acquire(rig.queue, &mut image, |image| {
                let short = image.write(rig.queue, .., &[[9; 4]]);
                assert_refused(short, ErrorKind::LengthMismatch, &["4 bytes", "8 bytes"]);
                image.fill(rig.queue, [1..2, 0..1], [2; 4])?;
                image.map_mut(rig.queue, ..).map(std::mem::forget)
            })?;
            assert_eq!(surface.contents(), [1, 1, 1, 1, 2, 2, 2, 2]);
            exchange(rig, &mut image, &surface.contents(), &[3; 8])
        })
    })
}
