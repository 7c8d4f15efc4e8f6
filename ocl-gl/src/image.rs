//! OpenGL textures and renderbuffers.

use std::fmt;

use ocl_core::{self as cl, MemType};
use ocl_hl::extend::refuse;
use ocl_hl::{Context, KernelAccess, Need, Queue, Result};
use ocl_image::{Dim2, Dyn, Format, Image, ImageFormat, Kind, Pixels, supported_formats};

use crate::gl::constants::*;
use crate::gl::{Current, Layout, Shape, Surface};
use crate::import::{Import, Pair};
use crate::objects::lends;
use crate::{Interop, Mode, RenderbufferName, Target, TextureName, format};

/// A level of an OpenGL texture, or a renderbuffer. [`acquire`](crate::acquire) lends it as
/// [`Pixels`] of kind `K` and format `F`, whose row 0 is OpenGL's row 0.
///
/// ```
/// # mod headless { include!(concat!(env!("CARGO_MANIFEST_DIR"), "/examples/headless/mod.rs")); }
/// # let window = headless::Headless::new()?;
/// # let name = unsafe {
/// #     use glow::*;
/// #     let name = window.gl.create_renderbuffer().unwrap();
/// #     window.gl.bind_renderbuffer(RENDERBUFFER, Some(name));
/// #     window.gl.renderbuffer_storage(RENDERBUFFER, RGBA8, 640, 480);
/// #     name.0.get()
/// # };
/// use ocl_gl::{Cleared, Interop, acquire};
/// use ocl_image::format::{Rgba, Unorm8};
///
/// // SAFETY: the window and the renderbuffer outlive everything below.
/// let interop = unsafe { Interop::current() }?;
/// let mut canvas = unsafe { interop.renderbuffer::<Rgba<Unorm8>>(name) }?;
/// assert_eq!(canvas.size(), [640, 480]);
/// let (queue, red) = (interop.queue(), [1.0, 0.0, 0.0, 1.0]);
/// acquire(queue, Cleared(&mut canvas), |canvas| canvas.fill(queue, [0..64, 0..48], red))?;
/// # Ok::<(), anyhow::Error>(())
/// ```
pub struct GlImage<K: Kind, F = Dyn> {
    source: ImageSource,
    size: K::Coords,
    format: ImageFormat,
    import: Import<ImagePair<K, F>>,
}

/// The OpenGL object behind a [`GlImage`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum ImageSource {
    /// One level of a texture, or of a cube's face.
    Texture {
        /// The texture.
        name: TextureName,
        /// The [number](Target::number) of its target.
        target: u32,
        /// The mip level.
        level: u32,
    },
    /// A renderbuffer.
    Renderbuffer(RenderbufferName),
}

struct ImagePair<K, F> {
    surface: Surface,
    shape: Shape,
    layout: Layout,
    image: Image<K, F>,
}

impl Interop {
    /// Imports one mip level of a texture, as an image of format `F`.
    ///
    /// # Errors
    /// The OpenGL context is not current. The name is not that of a texture of this target, the
    /// level has no storage, its format is not `F`, or the device has no such images.
    ///
    /// # Safety
    /// Until the result is dropped, OpenGL neither deletes the texture, gives it new storage, nor
    /// changes its base or maximum level. While it is acquired, neither OpenGL nor another import
    /// uses that level's storage.
    #[doc(alias("clCreateFromGLTexture", "clCreateFromGLTexture2D", "clCreateFromGLTexture3D"))]
    pub unsafe fn texture<K: Kind, F: Format>(
        &self,
        target: Target<K>,
        name: impl Into<TextureName>,
        level: u32,
    ) -> Result<GlImage<K, F>> {
        let (name, target) = (name.into(), target.number());
        let Ok(signed) = i32::try_from(level) else {
            refuse!(InvalidInput, "no texture has a level {level}");
        };
        let surface = Surface { name: name.0, target, level: signed };
        // SAFETY: passed on to the caller.
        unsafe { self.image(surface, ImageSource::Texture { name, target, level }) }
    }

    /// Imports a renderbuffer, as a 2D image of format `F`.
    ///
    /// # Errors
    /// As for [`texture`](Self::texture), or it is multisampled.
    ///
    /// # Safety
    /// As for `texture`.
    #[doc(alias = "clCreateFromGLRenderbuffer")]
    pub unsafe fn renderbuffer<F: Format>(
        &self,
        name: impl Into<RenderbufferName>,
    ) -> Result<GlImage<Dim2, F>> {
        let name = name.into();
        let surface = Surface { name: name.0, target: RENDERBUFFER, level: 0 };
        // SAFETY: passed on to the caller.
        unsafe { self.image(surface, ImageSource::Renderbuffer(name)) }
    }

    /// # Safety
    /// As for [`texture`](Self::texture).
    unsafe fn image<K: Kind, F: Format>(
        &self,
        surface: Surface,
        source: ImageSource,
    ) -> Result<GlImage<K, F>> {
        let (context, gl) = (self.context(), self.gl().current()?);
        let shape = gl.shape(surface)?;
        let may_swizzle = !gl.is_es() && surface.target != TEXTURE_BUFFER;
        let (format, layout) =
            format::choose(surface, shape.internal_format, F::FIXED, may_swizzle)?;
        let mut size = K::Coords::default();
        size.as_mut().iter_mut().zip(shape.size).for_each(|(own, side)| *own = side as usize);
        // Many devices can only read sRGB.
        let is_writable =
            supported_formats::<K>(context, KernelAccess::ReadWrite)?.contains(&format);
        let access = if is_writable { KernelAccess::ReadWrite } else { KernelAccess::ReadOnly };

        let share = || {
            refuse_what_drivers_get_wrong(self.queue(), surface, shape)?;
            // SAFETY: the caller keeps the storage and leaves it alone while it is acquired, and
            // the new reference is ours.
            let image = unsafe {
                let object =
                    context.making_room(|| create_shared::<K>(context, access, surface))?;
                Image::<K, F>::adopt_raw(context, object)
            }?;
            if image.size() != size {
                refuse!(Driver, "the driver shares {:?} pixels in place of {size:?}", image.size());
            }
            Ok(image)
        };
        let copy = || {
            let builder = Image::<K>::with_format(self.queue(), format).kernel_access(access);
            Ok(builder.zeroed(size)?.into_cast()?)
        };
        let (image, mode) =
            self.share_or_copy(share, copy).map_err(|error| error.during(surface))?;
        let (format, memory) = (image.format(), image.memory().clone());
        let import = Import::new(self, mode, memory, ImagePair { surface, shape, layout, image });
        Ok(GlImage { source, size, format, import })
    }
}

/// Rusticl accepts these, and then crashes or gives other pixels than OpenGL's.
fn refuse_what_drivers_get_wrong(queue: &Queue, surface: Surface, shape: Shape) -> Result<()> {
    if queue.device().platform().name()? != "rusticl" {
        return Ok(());
    }
    if surface.target == TEXTURE_BUFFER {
        refuse!(Unsupported, "Rusticl shares buffer textures wrongly");
    }
    // OpenGL may pad each layer, and Rusticl is not told by how much.
    let [_, height, layers] = shape.size;
    let is_face =
        (TEXTURE_CUBE_MAP_POSITIVE_X..=TEXTURE_CUBE_MAP_NEGATIVE_Z).contains(&surface.target);
    if (layers > 1 || is_face) && height % 4 != 0 {
        refuse!(Unsupported, "Rusticl shares layers of {height} rows wrongly: use a multiple of 4");
    }
    Ok(())
}

/// # Safety
/// The surface keeps its storage until the result is released.
unsafe fn create_shared<K: Kind>(
    context: &Context,
    access: KernelAccess,
    Surface { name, target, level }: Surface,
) -> cl::Result<cl::Mem> {
    let (raw, flags) = (context.as_raw(), access.into());
    // SAFETY: passed on to the caller.
    unsafe {
        match (K::MEM_TYPE, has_1_2(context)) {
            _ if target == RENDERBUFFER => cl::create_from_gl_renderbuffer(raw, flags, name),
            (MemType::IMAGE2D, false) => {
                cl::create_from_gl_texture_2d(raw, flags, target, level, name)
            }
            (MemType::IMAGE3D, false) => {
                cl::create_from_gl_texture_3d(raw, flags, target, level, name)
            }
            _ => cl::create_from_gl_texture(raw, flags, target, level, name),
        }
    }
}

fn has_1_2(context: &Context) -> bool {
    context.devices().iter().all(|device| device.supports(Need::V1_2))
}

impl<K: Kind, F: Format> GlImage<K, F> {
    /// The pixels along each axis.
    pub fn size(&self) -> K::Coords {
        self.size
    }

    /// The format of the pixels. Where `F` is [`Dyn`], a driver may share `GL_RGBA8` as BGRA.
    pub fn format(&self) -> ImageFormat {
        self.format
    }

    /// The OpenGL object.
    #[doc(alias("clGetGLObjectInfo", "clGetGLTextureInfo"))]
    pub fn source(&self) -> ImageSource {
        self.source
    }

    /// Whether this image is shared or copied.
    pub fn mode(&self) -> Mode {
        self.import.mode
    }
}

impl<K: Kind, F: Format> fmt::Debug for GlImage<K, F> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("GlImage")
            .field("source", &self.source)
            .field("size", &self.size)
            .field("format", &self.format)
            .field("mode", &self.mode())
            .finish()
    }
}

impl<K: Kind, F: Format> Pair for ImagePair<K, F> {
    fn check(&self, gl: Current<'_>) -> Result<()> {
        let (surface, now, before) = (self.surface, gl.shape(self.surface)?, self.shape);
        if now != before {
            refuse!(
                LengthMismatch,
                "{surface} has {now}, but was imported with {before}: import it again"
            );
        }
        Ok(())
    }

    fn copy_in(&mut self, gl: Current<'_>, queue: &Queue) -> Result<()> {
        self.check(gl)?;
        let image = self.image.cast_mut::<Dyn>()?;
        gl.checking(|| {
            gl.read_surface(self.surface, self.shape, self.layout, queue, |bytes| {
                image.write(queue, .., bytes)
            })
        })
    }

    fn copy_out(&mut self, gl: Current<'_>, queue: &Queue) -> Result<()> {
        self.check(gl)?;
        let image = self.image.cast::<Dyn>()?;
        gl.checking(|| {
            gl.write_surface(
                self.surface,
                self.shape,
                self.layout,
                queue,
                image.memory(),
                |bytes| image.read(queue, .., bytes),
            )
        })
    }

    fn zero(&mut self, queue: &Queue) -> Result<()> {
        let image = self.image.cast_mut::<Dyn>()?;
        if has_1_2(queue.context()) {
            image.fill(queue, .., format::zero(image.format().data_type))
        } else {
            image.write(queue, .., &vec![0; image.len() * image.pixel_size()])
        }
    }
}

lends!([K: Kind, F: Format] GlImage<K, F> => Pixels<K, F>, image);
