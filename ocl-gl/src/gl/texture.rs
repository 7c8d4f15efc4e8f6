//! The pixels of textures and renderbuffers, lent to the host.

use std::fmt;
use std::ptr::{null, null_mut};

use ocl_hl::extend::{Memory, refuse};
use ocl_hl::{Queue, Result};

use super::constants::*;
use super::state::Changes;
use super::{Current, Store};

/// One level of a texture, or a renderbuffer.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Surface {
    pub(crate) name: u32,
    /// A texture target, a cube's face, or `RENDERBUFFER`.
    pub(crate) target: u32,
    pub(crate) level: i32,
}

/// A surface's storage, as it was found.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Shape {
    /// Layers count along the axis after the last.
    pub(crate) size: [i32; 3],
    pub(crate) internal_format: u32,
}

/// How pixels lie in host memory, in OpenGL's words.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Layout {
    pub(crate) format: u32,
    pub(crate) data_type: u32,
    pub(crate) pixel_size: usize,
}

impl Shape {
    fn bytes(self, layout: Layout) -> usize {
        self.size.iter().fold(layout.pixel_size, |bytes, &side| bytes.saturating_mul(side as usize))
    }
}

impl fmt::Display for Shape {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let [width, height, depth] = self.size;
        write!(f, "{width}×{height}×{depth} pixels of the format {:#x}", self.internal_format)
    }
}

impl fmt::Display for Surface {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match (self.target, self.level) {
            (RENDERBUFFER, _) => write!(f, "OpenGL renderbuffer {}", self.name),
            (_, 0) => write!(f, "OpenGL texture {}", self.name),
            (_, level) => write!(f, "level {level} of OpenGL texture {}", self.name),
        }
    }
}

impl<'a> Current<'a> {
    pub(crate) fn shape(self, surface: Surface) -> Result<Shape> {
        let _bound = self.bind(surface)?;
        let ask = |of_texture, of_renderbuffer| match surface.target {
            RENDERBUFFER => self.renderbuffer_parameter(of_renderbuffer),
            _ => self.level_parameter(surface, of_texture),
        };
        let width = ask(TEXTURE_WIDTH, RENDERBUFFER_WIDTH);
        let size = match surface.target {
            _ if width == 0 => [0; 3],
            TEXTURE_BUFFER => [width, 1, 1],
            RENDERBUFFER => [width, self.renderbuffer_parameter(RENDERBUFFER_HEIGHT), 1],
            _ => [TEXTURE_WIDTH, TEXTURE_HEIGHT, TEXTURE_DEPTH]
                .map(|side| self.level_parameter(surface, side)),
        };
        if size.contains(&0) {
            refuse!(InvalidInput, "{surface} has no storage: give it a size and a format first");
        }
        if surface.target == RENDERBUFFER && self.renderbuffer_parameter(RENDERBUFFER_SAMPLES) > 0 {
            refuse!(Unsupported, "{surface} is multisampled: blit it to a plain one first");
        }
        let stated = ask(TEXTURE_INTERNAL_FORMAT, RENDERBUFFER_INTERNAL_FORMAT).cast_unsigned();
        let has_bytes = || ask(TEXTURE_RED_SIZE, RENDERBUFFER_RED_SIZE) == 8;
        // These leave the precision to the driver.
        let internal_format = match stated {
            RED if has_bytes() => R8,
            RG if has_bytes() => RG8,
            RGBA | BGRA if has_bytes() => RGBA8,
            SRGB_ALPHA if has_bytes() => SRGB8_ALPHA8,
            sized => sized,
        };
        Ok(Shape { size, internal_format })
    }

    /// Shows `take` the pixels, in tight rows. `shape` is what [`shape`](Self::shape) has just said.
    pub(crate) fn read_surface(
        self,
        surface: Surface,
        shape: Shape,
        layout: Layout,
        queue: &Queue,
        take: impl FnOnce(&[u8]) -> Result<()>,
    ) -> Result<()> {
        let len = shape.bytes(layout);
        if surface.target == TEXTURE_BUFFER {
            return self.read_store(&self.store_behind(surface, len)?, queue, take);
        }
        if let Some(mut host) = self.staging.host.take(queue, len) {
            // SAFETY: `host` has room for the surface, as it has just been found.
            unsafe { self.pack(surface, shape, layout, 0, host.as_mut_ptr()) }?;
            return take(&host);
        }
        // SAFETY: the address is an offset in a buffer.
        let fill = |staging| unsafe { self.pack(surface, shape, layout, staging, null_mut()) };
        self.read_staged(len, fill, take)
    }

    /// Reads the pixels into `buffer` at the offset `start`, or with no buffer to that address.
    ///
    /// # Safety
    /// If `buffer` is 0, `start` has room for them in tight rows. OpenGL checks a buffer's size.
    unsafe fn pack(
        self,
        surface: Surface,
        shape: Shape,
        layout: Layout,
        buffer: u32,
        start: *mut u8,
    ) -> Result<()> {
        let mut changes = self.bind(surface)?;
        changes.pack_into(buffer);
        let (Surface { target, level, .. }, Layout { format, data_type, .. }) = (surface, layout);
        // SAFETY: the context is current, the rows are tight, and the rest is passed on to the caller.
        unsafe {
            match &self.api.desktop {
                Some(desktop) if target != RENDERBUFFER => {
                    (desktop.GetTexImage)(target, level, format, data_type, start.cast());
                    Ok(())
                }
                _ => self.read_as_attachment(surface, shape, layout, start),
            }
        }
    }

    /// Has `give` write all of the pixels, and is otherwise like [`read_surface`](Self::read_surface).
    pub(crate) fn write_surface(
        self,
        surface: Surface,
        shape: Shape,
        layout: Layout,
        queue: &Queue,
        source: &Memory,
        give: impl FnOnce(&mut [u8]) -> Result<()>,
    ) -> Result<()> {
        if surface.target == TEXTURE_BUFFER {
            return self.write_store(
                &self.store_behind(surface, shape.bytes(layout))?,
                queue,
                source,
                give,
            );
        }
        let staging = self.write_staged(shape.bytes(layout), give)?;
        let mut changes = self.bind(surface)?;
        changes.unpack_from(staging);
        let (Surface { target, level, .. }, [width, height, depth]) = (surface, shape.size);
        let (api, Layout { format, data_type, .. }) = (self.api, layout);
        // SAFETY: the context is current, and the address is an offset in a buffer, whose size
        // OpenGL checks.
        unsafe {
            match (target, &api.desktop) {
                (RENDERBUFFER, _) => return self.write_renderbuffer(surface, shape, layout),
                (TEXTURE_1D, Some(desktop)) => {
                    (desktop.TexSubImage1D)(target, level, 0, width, format, data_type, null());
                }
                (TEXTURE_2D_ARRAY | TEXTURE_3D, _) => (api.TexSubImage3D)(
                    target,
                    level,
                    0,
                    0,
                    0,
                    width,
                    height,
                    depth,
                    format,
                    data_type,
                    null(),
                ),
                _ => (api.TexSubImage2D)(
                    target,
                    level,
                    0,
                    0,
                    width,
                    height,
                    format,
                    data_type,
                    null(),
                ),
            }
        }
        Ok(())
    }

    /// The only way to read a renderbuffer, and on OpenGL ES a texture.
    ///
    /// # Safety
    /// As for [`pack`](Self::pack), which has set the state up.
    unsafe fn read_as_attachment(
        self,
        surface: Surface,
        shape: Shape,
        layout: Layout,
        start: *mut u8,
    ) -> Result<()> {
        let ([width, height, layers], Layout { format, data_type, .. }) = (shape.size, layout);
        let mut changes = self.changes();
        self.without_conversion(&mut changes);
        for layer in 0..layers {
            let _attached = self.attach(READ_FRAMEBUFFER, surface, layer, layout)?;
            if self.is_es() && !self.es_reads(layout) {
                refuse!(Unsupported, "OpenGL ES cannot read {surface} back in its own format");
            }
            let at = start.wrapping_add(shape.bytes(layout) / layers as usize * layer as usize);
            // SAFETY: the context is current, and the caller has room for each layer.
            unsafe { (self.api.ReadPixels)(0, 0, width, height, format, data_type, at.cast()) };
        }
        Ok(())
    }

    /// OpenGL ES reads an attachment in one standard layout, and in one of the driver's choice.
    fn es_reads(self, layout: Layout) -> bool {
        let wanted = (layout.format, layout.data_type);
        // SAFETY: the context is current, and each has one value.
        let ask = |name| unsafe { self.api.integer(name) }.cast_unsigned();
        matches!(wanted, (RGBA, UNSIGNED_BYTE | FLOAT) | (RGBA_INTEGER, INT | UNSIGNED_INT))
            || wanted
                == (ask(IMPLEMENTATION_COLOR_READ_FORMAT), ask(IMPLEMENTATION_COLOR_READ_TYPE))
    }

    /// A renderbuffer takes no pixels from the host, so they come by way of a texture.
    ///
    /// # Safety
    /// A buffer is bound to `PIXEL_UNPACK_BUFFER`.
    unsafe fn write_renderbuffer(
        self,
        surface: Surface,
        shape: Shape,
        layout: Layout,
    ) -> Result<()> {
        let (api, [width, height, _]) = (self.api, shape.size);
        let mut changes = self.changes();
        let name = changes.temporary(api.GenTextures, api.DeleteTextures);
        changes.set(api.BindTexture, TEXTURE_2D, TEXTURE_BINDING_2D, name);
        let (internal, Layout { format, data_type, .. }) = (shape.internal_format as i32, layout);
        // SAFETY: the context is current, and the address is an offset in the caller's buffer,
        // whose size OpenGL checks.
        unsafe {
            (api.TexImage2D)(TEXTURE_2D, 0, internal, width, height, 0, format, data_type, null());
        }
        let source = Surface { name, target: TEXTURE_2D, level: 0 };
        let _from = self.attach(READ_FRAMEBUFFER, source, 0, layout)?;
        let _to = self.attach(DRAW_FRAMEBUFFER, surface, 0, layout)?;
        changes.disable_scissor();
        changes.disable(RASTERIZER_DISCARD);
        self.without_conversion(&mut changes);
        let mask = if format == DEPTH_COMPONENT { DEPTH_BUFFER_BIT } else { COLOR_BUFFER_BIT };
        // SAFETY: the context is current, and it takes no pointer.
        unsafe { (api.BlitFramebuffer)(0, 0, width, height, 0, 0, width, height, mask, NEAREST) };
        Ok(())
    }

    fn without_conversion(self, changes: &mut Changes<'_>) {
        if !self.is_es() {
            changes.disable(FRAMEBUFFER_SRGB);
        }
    }

    /// Binds a new framebuffer, with one layer of the surface in it, until the result is dropped.
    fn attach(self, to: u32, surface: Surface, layer: i32, layout: Layout) -> Result<Changes<'a>> {
        let (api, Surface { name, target, level }) = (self.api, surface);
        let mut changes = self.changes();
        let framebuffer = changes.temporary(api.GenFramebuffers, api.DeleteFramebuffers);
        let query = if to == READ_FRAMEBUFFER {
            READ_FRAMEBUFFER_BINDING
        } else {
            DRAW_FRAMEBUFFER_BINDING
        };
        changes.set(api.BindFramebuffer, to, query, framebuffer);
        let at =
            if layout.format == DEPTH_COMPONENT { DEPTH_ATTACHMENT } else { COLOR_ATTACHMENT0 };
        // SAFETY: the context is current, and these take no pointer.
        let status = unsafe {
            match target {
                RENDERBUFFER => (api.FramebufferRenderbuffer)(to, at, target, name),
                TEXTURE_2D_ARRAY | TEXTURE_3D => {
                    (api.FramebufferTextureLayer)(to, at, name, level, layer);
                }
                _ => (api.FramebufferTexture2D)(to, at, target, name, level),
            }
            (api.CheckFramebufferStatus)(to)
        };
        if status != FRAMEBUFFER_COMPLETE {
            refuse!(
                Unsupported,
                "{surface} is copied through a framebuffer, but OpenGL refuses it there ({status:#x})"
            );
        }
        Ok(changes)
    }

    /// The `len` bytes that a buffer texture shows.
    fn store_behind(self, surface: Surface, len: usize) -> Result<Store> {
        let _bound = self.bind(surface)?;
        let ask = |parameter| self.level_parameter(surface, parameter).cast_unsigned();
        let mut store = self.store(ask(TEXTURE_BUFFER_DATA_STORE_BINDING))?;
        let start = if self.api.has_texture_buffer_ranges { ask(TEXTURE_BUFFER_OFFSET) } else { 0 };
        let bytes = start as usize..(start as usize).saturating_add(len);
        if bytes.end > store.bytes.end {
            refuse!(
                OutOfRange,
                "{surface} shows bytes {bytes:?} of a buffer of {}",
                store.bytes.end
            );
        }
        store.bytes = bytes;
        Ok(store)
    }

    /// Binds the surface until the result is dropped, if it exists and is of its target's kind.
    fn bind(self, surface: Surface) -> Result<Changes<'a>> {
        let (api, name) = (self.api, surface.name);
        let (target, query) = match surface.target {
            RENDERBUFFER => (RENDERBUFFER, RENDERBUFFER_BINDING),
            TEXTURE_1D => (TEXTURE_1D, TEXTURE_BINDING_1D),
            TEXTURE_1D_ARRAY => (TEXTURE_1D_ARRAY, TEXTURE_BINDING_1D_ARRAY),
            TEXTURE_BUFFER => (TEXTURE_BUFFER, TEXTURE_BINDING_BUFFER),
            TEXTURE_2D => (TEXTURE_2D, TEXTURE_BINDING_2D),
            TEXTURE_RECTANGLE => (TEXTURE_RECTANGLE, TEXTURE_BINDING_RECTANGLE),
            TEXTURE_2D_ARRAY => (TEXTURE_2D_ARRAY, TEXTURE_BINDING_2D_ARRAY),
            TEXTURE_3D => (TEXTURE_3D, TEXTURE_BINDING_3D),
            _ => (TEXTURE_CUBE_MAP, TEXTURE_BINDING_CUBE_MAP),
        };
        let (exists, bind) = match target {
            RENDERBUFFER => (api.IsRenderbuffer, api.BindRenderbuffer),
            _ => (api.IsTexture, api.BindTexture),
        };
        // SAFETY: the context is current.
        if unsafe { exists(name) } == 0 {
            refuse!(
                InvalidInput,
                "{surface} is not of this context: it was deleted, or never bound"
            );
        }
        let mut changes = self.changes();
        changes.set(bind, target, query, name);
        // SAFETY: the context is current, and a binding has one value.
        if unsafe { api.integer(query) }.cast_unsigned() != name {
            drop(changes);
            self.clear_own_error();
            refuse!(InvalidInput, "{surface} is not of the target that was given ({target:#x})");
        }
        Ok(changes)
    }

    /// Zero for a level that the target cannot have, as for one without storage.
    fn level_parameter(self, surface: Surface, parameter: u32) -> i32 {
        let mut value = -1;
        // SAFETY: the context is current, and each of a level's parameters has one value.
        unsafe {
            (self.api.GetTexLevelParameteriv)(surface.target, surface.level, parameter, &mut value);
        }
        if value == -1 {
            self.clear_own_error();
        }
        value.max(0)
    }

    fn renderbuffer_parameter(self, parameter: u32) -> i32 {
        let mut value = 0;
        // SAFETY: the context is current, and each of a renderbuffer's parameters has one value.
        unsafe { (self.api.GetRenderbufferParameteriv)(RENDERBUFFER, parameter, &mut value) };
        value
    }
}
