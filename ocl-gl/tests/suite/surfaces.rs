//! Textures and renderbuffers, made and read with OpenGL alone.

use glow::*;
use ocl_gl::{GlImage, Target};
use ocl_image::{Dim2, Format, Kind};

use crate::rig::{Rig, handle};

/// An internal format, and the format and type of its bytes.
pub(crate) type GlFormat = (u32, u32, u32);

pub(crate) const COLOUR: GlFormat = (RGBA8, RGBA, UNSIGNED_BYTE);
pub(crate) const INTEGERS: GlFormat = (RGBA8UI, RGBA_INTEGER, UNSIGNED_BYTE);

pub(crate) const FACES: [Target<Dim2>; 6] = [
    Target::TEXTURE_CUBE_MAP_POSITIVE_X,
    Target::TEXTURE_CUBE_MAP_NEGATIVE_X,
    Target::TEXTURE_CUBE_MAP_POSITIVE_Y,
    Target::TEXTURE_CUBE_MAP_NEGATIVE_Y,
    Target::TEXTURE_CUBE_MAP_POSITIVE_Z,
    Target::TEXTURE_CUBE_MAP_NEGATIVE_Z,
];

/// Bytes that differ from their neighbours, and make a normal number of any type.
pub(crate) fn pattern(len: usize, seed: usize) -> Vec<u8> {
    (0..len).map(|index| ((index * 7 + seed) % 53 + 8) as u8).collect()
}

#[derive(Clone, Copy)]
pub(crate) struct Surface<'a> {
    gl: &'a Context,
    pub(crate) name: u32,
    target: u32,
    format: GlFormat,
    size: [i32; 3],
    level: i32,
    /// The buffer behind a buffer texture.
    buffer: u32,
    len: usize,
}

impl<'a> Surface<'a> {
    /// A complete texture whose last level holds `data`, or a renderbuffer that does.
    pub(crate) fn new(
        gl: &'a Context,
        (target, level): (u32, i32),
        format: GlFormat,
        size: &[usize],
        data: &[u8],
    ) -> Self {
        let size = std::array::from_fn(|axis| size.get(axis).map_or(1, |&side| side as i32));
        let mut new = Self { gl, name: 0, target, format, size, level, buffer: 0, len: data.len() };
        if target == RENDERBUFFER {
            return Self::new(gl, (TEXTURE_2D, 0), format, &size.map(|s| s as usize), data)
                .blitted();
        }
        // SAFETY: `data` has the length of the level that it is given for.
        unsafe {
            new.name = gl.create_texture().unwrap().0.get();
            let bound = new.bind();
            if target == TEXTURE_BUFFER {
                new.buffer = crate::headless::buffer(gl, data).unwrap();
                gl.tex_buffer(target, format.0, handle(new.buffer));
                return new;
            }
            gl.tex_parameter_i32(bound, TEXTURE_MIN_FILTER, NEAREST as i32);
            gl.tex_parameter_i32(bound, TEXTURE_MAG_FILTER, NEAREST as i32);
            if level > 0 {
                gl.tex_parameter_i32(bound, TEXTURE_MIN_FILTER, NEAREST_MIPMAP_NEAREST as i32);
                gl.tex_parameter_i32(bound, TEXTURE_MAX_LEVEL, level);
            }
            gl.pixel_store_i32(UNPACK_ALIGNMENT, 1);
            let faces = FACES.map(Target::number);
            let targets = if bound == TEXTURE_CUBE_MAP { &faces[..] } else { &[target] };
            for (&face, at) in targets.iter().flat_map(|face| (0..=level).map(move |at| (face, at)))
            {
                let pixels =
                    PixelUnpackData::Slice((face == target && at == level).then_some(data));
                let ([w, h, d], (internal, format, kind)) =
                    (size.map(|s| s << (level - at)), format);
                let internal = internal as i32;
                match target {
                    TEXTURE_1D => gl.tex_image_1d(face, at, internal, w, 0, format, kind, pixels),
                    TEXTURE_3D | TEXTURE_2D_ARRAY => {
                        gl.tex_image_3d(face, at, internal, w, h, d, 0, format, kind, pixels);
                    }
                    _ => gl.tex_image_2d(face, at, internal, w, h, 0, format, kind, pixels),
                }
            }
        }
        new
    }

    /// # Safety
    /// The surface is left alone while it is acquired.
    pub(crate) unsafe fn import<K: Kind, F: Format>(
        self,
        rig: &Rig<'_>,
        target: Target<K>,
    ) -> ocl_hl::Result<GlImage<K, F>> {
        // SAFETY: it lasts as long as its context.
        unsafe { rig.interop.texture(target, self.name, self.level as u32) }
    }

    /// What OpenGL finds in it.
    pub(crate) fn contents(self) -> Vec<u8> {
        let (gl, (_, format, kind), mut found) = (self.gl, self.format, vec![0; self.len]);
        // SAFETY: `found` has the surface's length.
        unsafe {
            gl.pixel_store_i32(PACK_ALIGNMENT, 1);
            if self.target == TEXTURE_BUFFER {
                gl.bind_buffer(ARRAY_BUFFER, handle(self.buffer));
                gl.get_buffer_sub_data(ARRAY_BUFFER, 0, &mut found);
            } else if self.target == RENDERBUFFER || gl.version().is_embedded {
                let [width, height, layers] = self.size;
                for (part, layer) in found.chunks_mut(self.len / layers as usize).zip(0..) {
                    self.attach(READ_FRAMEBUFFER, layer);
                    gl.read_pixels(
                        0,
                        0,
                        width,
                        height,
                        format,
                        kind,
                        PixelPackData::Slice(Some(part)),
                    );
                }
            } else {
                self.bind();
                let into = PixelPackData::Slice(Some(&mut found));
                gl.get_tex_image(self.target, self.level, format, kind, into);
            }
        }
        found
    }

    /// Binds a new framebuffer with one layer of the surface in it.
    pub(crate) fn attach(self, to: u32, layer: i32) {
        let (gl, name) = (self.gl, self.name.try_into().ok());
        let at =
            if self.format.1 == DEPTH_COMPONENT { DEPTH_ATTACHMENT } else { COLOR_ATTACHMENT0 };
        // SAFETY: these take no pointer.
        unsafe {
            gl.bind_framebuffer(to, gl.create_framebuffer().ok());
            let (texture, level) = (name.map(NativeTexture), self.level);
            match self.target {
                RENDERBUFFER => {
                    gl.framebuffer_renderbuffer(to, at, RENDERBUFFER, name.map(NativeRenderbuffer));
                }
                TEXTURE_3D | TEXTURE_2D_ARRAY => {
                    gl.framebuffer_texture_layer(to, at, texture, level, layer);
                }
                target => gl.framebuffer_texture_2d(to, at, target, texture, level),
            }
        }
    }

    fn blitted(self) -> Self {
        let (gl, [w, h, _]) = (self.gl, self.size);
        // SAFETY: these take no pointer.
        unsafe {
            let name = gl.create_renderbuffer().unwrap();
            gl.bind_renderbuffer(RENDERBUFFER, Some(name));
            gl.renderbuffer_storage(RENDERBUFFER, self.format.0, w, h);
            let copy = Self { name: name.0.get(), target: RENDERBUFFER, ..self };
            self.attach(READ_FRAMEBUFFER, 0);
            copy.attach(DRAW_FRAMEBUFFER, 0);
            gl.blit_framebuffer(
                0,
                0,
                w,
                h,
                0,
                0,
                w,
                h,
                COLOR_BUFFER_BIT | DEPTH_BUFFER_BIT,
                NEAREST,
            );
            copy
        }
    }

    /// Gives the target that it is bound to.
    fn bind(self) -> u32 {
        let is_face = FACES.map(Target::number).contains(&self.target);
        let target = if is_face { TEXTURE_CUBE_MAP } else { self.target };
        // SAFETY: it takes no pointer.
        unsafe { self.gl.bind_texture(target, self.name.try_into().ok().map(NativeTexture)) };
        target
    }
}
