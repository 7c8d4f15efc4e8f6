//! The numbers by which OpenGL knows its objects.

macro_rules! names {
    ($($name:ident, $kind:literal, $glow:ident;)*) => {$(
        #[doc = concat!("The number of an OpenGL ", $kind, ". It is made from a `u32`, or with the")]
        /// `glow` feature from glow's handle.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
        pub struct $name(pub u32);

        impl From<u32> for $name {
            fn from(number: u32) -> Self {
                Self(number)
            }
        }

        /// With the `glow` feature.
        #[cfg(feature = "glow")]
        impl From<glow::$glow> for $name {
            fn from(handle: glow::$glow) -> Self {
                Self(handle.0.get())
            }
        }
    )*};
}

names! {
    BufferName, "buffer", NativeBuffer;
    TextureName, "texture", NativeTexture;
    RenderbufferName, "renderbuffer", NativeRenderbuffer;
}
