//! The kinds of texture.

use std::fmt;
use std::marker::PhantomData;

use ocl_image::{Dim1, Dim1Array, Dim1Buffer, Dim2, Dim2Array, Dim3};

use crate::gl::constants;

/// The target of a texture that OpenCL sees as an image of kind `K`.
///
/// ```
/// # mod headless { include!(concat!(env!("CARGO_MANIFEST_DIR"), "/examples/headless/mod.rs")); }
/// # let window = headless::Headless::new()?;
/// # let name = unsafe {
/// #     use glow::*;
/// #     let name = window.gl.create_texture().unwrap();
/// #     window.gl.bind_texture(TEXTURE_3D, Some(name));
/// #     window.gl.tex_storage_3d(TEXTURE_3D, 1, RGBA32F, 16, 8, 4);
/// #     name.0.get()
/// # };
/// use ocl_gl::{GlImage, Interop, Target};
/// use ocl_image::{Dim3, format::Rgba};
///
/// // SAFETY: the window and the texture outlive everything below.
/// let interop = unsafe { Interop::current() }?;
/// let smoke: GlImage<Dim3, Rgba<f32>> = unsafe { interop.texture(Target::TEXTURE_3D, name, 0) }?;
/// assert_eq!(smoke.size(), [16, 8, 4]);
/// # Ok::<(), anyhow::Error>(())
/// ```
pub struct Target<K> {
    number: u32,
    kind: PhantomData<K>,
}

macro_rules! targets {
    ($($kind:ident: $($name:ident),+;)*) => {$(
        impl Target<$kind> {$(
            #[doc = concat!("`GL_", stringify!($name), "`")]
            pub const $name: Self = Self { number: constants::$name, kind: PhantomData };
        )+}
    )*};
}

targets! {
    Dim1: TEXTURE_1D;
    Dim1Array: TEXTURE_1D_ARRAY;
    Dim1Buffer: TEXTURE_BUFFER;
    Dim2: TEXTURE_2D, TEXTURE_RECTANGLE,
        TEXTURE_CUBE_MAP_POSITIVE_X, TEXTURE_CUBE_MAP_NEGATIVE_X,
        TEXTURE_CUBE_MAP_POSITIVE_Y, TEXTURE_CUBE_MAP_NEGATIVE_Y,
        TEXTURE_CUBE_MAP_POSITIVE_Z, TEXTURE_CUBE_MAP_NEGATIVE_Z;
    Dim2Array: TEXTURE_2D_ARRAY;
    Dim3: TEXTURE_3D;
}

impl<K> Target<K> {
    /// OpenGL's number for it.
    pub const fn number(self) -> u32 {
        self.number
    }
}

impl<K> Clone for Target<K> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<K> Copy for Target<K> {}

impl<K> fmt::Debug for Target<K> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Target({:#x})", self.number)
    }
}
