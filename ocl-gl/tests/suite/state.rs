//! The application's OpenGL state neither changes a copy nor is changed by it.

use std::ffi::c_void;
use std::mem::transmute;

use anyhow::Result;
use glow::*;
use ocl_gl::{GlImage, Target, acquire};
use ocl_hl::ErrorKind;
use ocl_image::format::{Rgba, Unorm16};
use ocl_image::{Dim2, Dim3};

use crate::headless::address_of;
use crate::images::exchange;
use crate::rig::*;
use crate::surfaces::{GlFormat, Surface, pattern};

const WIDE: GlFormat = (RGBA16, RGBA, UNSIGNED_SHORT);
const RED_SCALE: u32 = 0x0D14;

const PIXEL_STORE: [(u32, i32); 14] = [
    (PACK_ALIGNMENT, 8),
    (PACK_ROW_LENGTH, 11),
    (PACK_IMAGE_HEIGHT, 12),
    (PACK_SKIP_PIXELS, 1),
    (PACK_SKIP_ROWS, 2),
    (PACK_SKIP_IMAGES, 3),
    (PACK_SWAP_BYTES, 1),
    (UNPACK_ALIGNMENT, 2),
    (UNPACK_ROW_LENGTH, 13),
    (UNPACK_IMAGE_HEIGHT, 14),
    (UNPACK_SKIP_PIXELS, 3),
    (UNPACK_SKIP_ROWS, 1),
    (UNPACK_SKIP_IMAGES, 2),
    (UNPACK_SWAP_BYTES, 1),
];
const BUFFERS: [u32; 4] =
    [COPY_READ_BUFFER, COPY_WRITE_BUFFER, PIXEL_PACK_BUFFER, PIXEL_UNPACK_BUFFER];
const SWITCHES: [u32; 3] = [SCISSOR_TEST, RASTERIZER_DISCARD, FRAMEBUFFER_SRGB];
const OTHERS: [u32; 12] = [
    ARRAY_BUFFER_BINDING,
    COPY_READ_BUFFER_BINDING,
    COPY_WRITE_BUFFER_BINDING,
    PIXEL_PACK_BUFFER_BINDING,
    PIXEL_UNPACK_BUFFER_BINDING,
    ACTIVE_TEXTURE,
    TEXTURE_BINDING_2D,
    TEXTURE_BINDING_3D,
    RENDERBUFFER_BINDING,
    READ_FRAMEBUFFER_BINDING,
    DRAW_FRAMEBUFFER_BINDING,
    CLAMP_READ_COLOR,
];

fn snapshot(gl: &Context) -> Vec<i32> {
    let names = PIXEL_STORE.map(|(name, _)| name).into_iter().chain(SWITCHES).chain(OTHERS);
    // SAFETY: each has one value.
    names.map(|name| unsafe { gl.get_parameter_i32(name) }).collect()
}

/// Sets all that could get in a copy's way, or puts back what the tests' own reads rely on.
fn set_awkward_state(gl: &Context, is_on: bool) {
    // SAFETY: these take no pointer.
    unsafe {
        for (name, value) in PIXEL_STORE {
            let plain = i32::from([PACK_ALIGNMENT, UNPACK_ALIGNMENT].contains(&name));
            gl.pixel_store_i32(name, if is_on { value } else { plain });
        }
        for target in BUFFERS {
            gl.bind_buffer(target, gl.create_buffer().ok().filter(|_| is_on));
        }
        for switch in SWITCHES {
            if is_on { gl.enable(switch) } else { gl.disable(switch) }
        }
        gl.scissor(0, 0, 1, 1);
        gl.color_mask(false, true, false, true);
        gl.active_texture(TEXTURE3);
        gl.bind_texture(TEXTURE_2D, gl.create_texture().ok());
        gl.bind_texture(TEXTURE_3D, gl.create_texture().ok());
        gl.bind_renderbuffer(RENDERBUFFER, gl.create_renderbuffer().ok());
        gl.bind_framebuffer(READ_FRAMEBUFFER, gl.create_framebuffer().ok());
        gl.bind_framebuffer(DRAW_FRAMEBUFFER, gl.create_framebuffer().ok());
    }
}

/// Moves every sort of object both ways, while `set(true)` is in force.
fn check(rig: &Rig<'_>, set: impl Fn(bool)) -> Result<()> {
    let (gl, [old, new]) = (rig.gl, [1, 2].map(|seed| pattern(8 * 24, seed)));
    let surfaces = [(TEXTURE_2D, [3, 8, 1]), (TEXTURE_3D, [3, 4, 2]), (RENDERBUFFER, [1, 24, 1])]
        .map(|(target, size)| Surface::new(gl, (target, 0), WIDE, &size, &old));
    let name = crate::headless::buffer(gl, &old)?;
    set(true);
    let before = snapshot(gl);
    // SAFETY: OpenGL reads them after the acquires, and `glEnable` takes no pointer.
    let buffer = unsafe {
        // An error that the application has not asked for yet.
        gl.enable(0);
        let mut buffer = rig.interop.buffer::<u8>(name)?;
        acquire(rig.queue, &mut buffer, |buffer| {
            assert_eq!(snapshot(gl), before);
            buffer.write(rig.queue, .., &new)
        })?;
        let mut flat: GlImage<Dim2, Rgba<Unorm16>> = surfaces[0].import(rig, Target::TEXTURE_2D)?;
        let mut deep: GlImage<Dim3, Rgba<Unorm16>> = surfaces[1].import(rig, Target::TEXTURE_3D)?;
        let mut canvas = rig.interop.renderbuffer::<Rgba<Unorm16>>(surfaces[2].name)?;
        exchange(rig, &mut flat, &old, &new)?;
        exchange(rig, &mut deep, &old, &new)?;
        exchange(rig, &mut canvas, &old, &new)?;
        assert_eq!([gl.get_error(), gl.get_error()], [INVALID_ENUM, NO_ERROR]);
        let refused = surfaces[0].import::<_, Rgba<Unorm16>>(rig, Target::TEXTURE_3D);
        assert_refused(refused, ErrorKind::InvalidInput, &["target"]);
        buffer
    };
    assert_eq!(snapshot(gl), before);
    set(false);
    assert_eq!(rig.contents(&buffer), new);
    surfaces.iter().for_each(|surface| assert_eq!(surface.contents(), new));
    Ok(())
}

#[test]
fn bindings_pixel_store_and_pending_errors_are_left_as_they_were() -> Result<()> {
    on_gl(|rig| check(rig, |is_on| set_awkward_state(rig.gl, is_on)))
}

#[test]
fn the_compatibility_profiles_pixel_transfer_is_passed_by() -> Result<()> {
    copying_on(&COMPATIBILITY, |rig| {
        // SAFETY: that is the function's type, and the scale has one value.
        check(rig, |is_on| unsafe {
            let transfer = transmute::<*mut c_void, unsafe extern "system" fn(u32, f32)>(
                address_of(c"glPixelTransferf".as_ptr()).unwrap(),
            );
            assert_eq!(rig.gl.get_parameter_f32(RED_SCALE), if is_on { 1.0 } else { 0.5 });
            transfer(RED_SCALE, if is_on { 0.5 } else { 1.0 });
        })
    })
}

#[test]
fn each_usual_error_stays_pending() -> Result<()> {
    // SAFETY: the mistakes take no pointer.
    on_gl(|rig| unsafe {
        let (gl, mut buffer) = (rig.gl, rig.buffer(&[1u8])?);
        let mistakes: [(u32, &dyn Fn()); 2] = [
            (INVALID_VALUE, &|| gl.line_width(-1.0)),
            (INVALID_OPERATION, &|| gl.end_query(SAMPLES_PASSED)),
        ];
        for (code, mistake) in mistakes {
            mistake();
            acquire(rig.queue, &mut buffer, |buffer| buffer.fill(rig.queue, .., 2))?;
            assert_eq!([gl.get_error(), gl.get_error()], [code, NO_ERROR]);
        }
        Ok(())
    })
}
