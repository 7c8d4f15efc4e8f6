//! Pixel formats as types: a channel order around a channel type, such as `Rgba<Unorm8>`.
//!
//! On the host a pixel is a plain number, or an array of them in the order's own sequence.
//!
//! | Channel type | On the host | A kernel reads |
//! |---|---|---|
//! | [`Unorm8`], [`Unorm16`] | `u8`, `u16` | `float`, 0 to 1 |
//! | [`Snorm8`], [`Snorm16`] | `i8`, `i16` | `float`, -1 to 1 |
//! | [`f16`](struct@f16), `f32` | the same | `float` |
//! | `u8`, `u16`, `u32` | the same | `uint` |
//! | `i8`, `i16`, `i32` | the same | `int` |
//! | [`Unorm565`], [`Unorm555`] | one `u16` a pixel | `float`, 0 to 1 |
//! | [`Unorm101010`], [`Unorm1010102`] | one `u32` a pixel | `float`, 0 to 1 |
//!
//! A pair that OpenCL does not define is no [`Format`]:
//!
//! ```compile_fail,E0277
//! use ocl_image::format::{R, Unorm565};
//!
//! fn take(_: impl ocl_image::Format) {}
//! fn give(format: R<Unorm565>) { take(format) }
//! ```

use std::fmt::Debug;
use std::marker::PhantomData;

pub use half::f16;
pub use ocl_hl::Dyn;
use ocl_hl::Pod;

use crate::private::Sealed;
use crate::{ChannelOrder, ChannelType, FillColor, ImageFormat};

/// The format of an image: a [`FixedFormat`], or [`Dyn`].
#[diagnostic::on_unimplemented(
    message = "`{Self}` is no image format",
    note = "put a channel order around a channel type that goes with it, such as `Rgba<Unorm8>`"
)]
#[doc(alias = "cl_image_format")]
pub trait Format: Sealed + Send + Sync + 'static {
    /// What host slices and buffers hold: a pixel, or for [`Dyn`] a byte.
    type Element: Pod + Debug + Send + Sync;
    /// What a fill takes.
    type Color: Color;
    /// The format, unless it is known only at run time.
    const FIXED: Option<ImageFormat>;
}

/// A format that is known at compile time. Its [`Element`](Format::Element) is one pixel.
pub trait FixedFormat: Format {
    /// The driver's name for it.
    const FORMAT: ImageFormat;
}

impl Sealed for Dyn {}

/// A format that is known only at run time, such as a vendor's own. Host data is bytes, while
/// regions and pitches still count pixels.
impl Format for Dyn {
    type Element = u8;
    type Color = FillColor;
    const FIXED: Option<ImageFormat> = None;
}

/// A colour as a kernel would write it: red, green, blue and alpha in any format, or one depth.
pub trait Color: Copy + Debug {
    /// The colour as the driver takes it.
    fn to_fill(self) -> FillColor;
}

macro_rules! colors {
    ($($color:ty: $to_fill:expr;)*) => {$(
        impl Color for $color {
            fn to_fill(self) -> FillColor {
                $to_fill(self)
            }
        }
    )*};
}

colors! {
    [f32; 4]: FillColor::Float;
    [i32; 4]: FillColor::Int;
    [u32; 4]: FillColor::Uint;
    f32: |depth| FillColor::Float([depth; 4]);
    FillColor: std::convert::identity;
}

/// A channel type that gives each channel a number of its own.
pub trait Channel: Sealed + Send + Sync + 'static {
    /// One channel on the host.
    type Stored: Pod + Debug + Send + Sync;
    /// What a fill takes.
    type Color: Color;
    /// The driver's name for it.
    const TYPE: ChannelType;
}

macro_rules! channel_markers {
    ($($name:ident: $doc:literal;)*) => {$(
        #[doc = $doc]
        #[derive(Clone, Copy, Debug)]
        pub enum $name {}
    )*};
}

channel_markers! {
    Unorm8: "A `u8` that stands for 0 to 1.";
    Unorm16: "A `u16` that stands for 0 to 1.";
    Snorm8: "An `i8` that stands for -1 to 1.";
    Snorm16: "An `i16` that stands for -1 to 1.";
    Unorm565: "Red, green and blue in 5, 6 and 5 bits of a `u16`, red highest.";
    Unorm555: "Red, green and blue in the low 15 bits of a `u16`, red highest.";
    Unorm101010: "Red, green and blue in the low 30 bits of a `u32`, red highest.";
    Unorm1010102: "Red, green, blue and alpha in 10, 10, 10 and 2 bits of a `u32`, red highest.";
}

macro_rules! channels {
    ($($name:ty: $stored:ty, $color:ty, $type:ident;)*) => {$(
        impl Sealed for $name {}

        impl Channel for $name {
            type Stored = $stored;
            type Color = [$color; 4];
            const TYPE: ChannelType = ChannelType::$type;
        }
    )*};
}

channels! {
    Unorm8: u8, f32, UNORM_INT8;
    Unorm16: u16, f32, UNORM_INT16;
    Snorm8: i8, f32, SNORM_INT8;
    Snorm16: i16, f32, SNORM_INT16;
    f16: f16, f32, HALF_FLOAT;
    f32: f32, f32, FLOAT;
    u8: u8, u32, UNSIGNED_INT8;
    u16: u16, u32, UNSIGNED_INT16;
    u32: u32, u32, UNSIGNED_INT32;
    i8: i8, i32, SIGNED_INT8;
    i16: i16, i32, SIGNED_INT16;
    i32: i32, i32, SIGNED_INT32;
}

macro_rules! fixed_format {
    ([$($generics:tt)*] $format:ty: $order:ident, $type:expr, $pixel:ty, $color:ty) => {
        impl<$($generics)*> Format for $format {
            type Element = $pixel;
            type Color = $color;
            const FIXED: Option<ImageFormat> = Some(Self::FORMAT);
        }

        impl<$($generics)*> FixedFormat for $format {
            const FORMAT: ImageFormat = ImageFormat::new(ChannelOrder::$order, $type);
        }
    };
}

/// An order with a pixel type goes with every [`Channel`].
macro_rules! orders {
    ($($name:ident $(($order:ident, $pixel:ty))?: $doc:literal;)*) => {$(
        #[doc = $doc]
        #[derive(Clone, Copy, Debug)]
        pub struct $name<C>(PhantomData<C>);

        impl<C> Sealed for $name<C> {}

        $(fixed_format!([C: Channel] $name<C>: $order, C::TYPE, $pixel, C::Color);)?
    )*};
}

orders! {
    R(R, C::Stored): "Red. A kernel reads `(r, 0, 0, 1)`.";
    A(A, C::Stored): "Alpha. A kernel reads `(0, 0, 0, a)`.";
    Intensity(INTENSITY, C::Stored): "One value. A kernel reads `(i, i, i, i)`.";
    Luminance(LUMINANCE, C::Stored): "One value. A kernel reads `(l, l, l, 1)`.";
    Rg(RG, [C::Stored; 2]): "Red and green.";
    Ra(RA, [C::Stored; 2]): "Red and alpha.";
    Rx(RX, [C::Stored; 2]): "Red, and a channel that is ignored.";
    Rgb(RGB, [C::Stored; 3]): "Red, green and blue. Few devices have it.";
    Rgx(RGX, [C::Stored; 3]): "Red, green, and a channel that is ignored.";
    Rgbx(RGBX, [C::Stored; 4]): "Red, green, blue, and a channel that is ignored.";
    Rgba(RGBA, [C::Stored; 4]): "Red, green, blue and alpha. Every device with images has it.";
    Bgra(BGRA, [C::Stored; 4]): "Blue, green, red and alpha.";
    Argb(ARGB, [C::Stored; 4]): "Alpha, red, green and blue.";
    Abgr(ABGR, [C::Stored; 4]): "Alpha, blue, green and red.";
    Srgb: "[`Rgb`] of [`Unorm8`] in the sRGB colour space. Kernels and fills use linear values.";
    Srgbx: "[`Rgbx`] of [`Unorm8`] in the sRGB colour space.";
    Srgba: "[`Rgba`] of [`Unorm8`] in the sRGB colour space.";
    Sbgra: "[`Bgra`] of [`Unorm8`] in the sRGB colour space.";
    Depth: "A depth of [`Unorm16`] or `f32`, for an `image2d_depth_t` or `image2d_array_depth_t`.";
}

macro_rules! special_formats {
    ($($format:ty: $order:ident, $type:ident, $pixel:ty, $color:ty;)*) => {
        $(fixed_format!([] $format: $order, ChannelType::$type, $pixel, $color);)*

        /// The formats whose order or channel type does not go with every other.
        const SPECIAL: &[ImageFormat] = &[$(<$format>::FORMAT),*];
    };
}

special_formats! {
    Rgb<Unorm565>: RGB, UNORM_SHORT_565, u16, [f32; 4];
    Rgb<Unorm555>: RGB, UNORM_SHORT_555, u16, [f32; 4];
    Rgb<Unorm101010>: RGB, UNORM_INT_101010, u32, [f32; 4];
    Rgbx<Unorm565>: RGBX, UNORM_SHORT_565, u16, [f32; 4];
    Rgbx<Unorm555>: RGBX, UNORM_SHORT_555, u16, [f32; 4];
    Rgbx<Unorm101010>: RGBX, UNORM_INT_101010, u32, [f32; 4];
    Rgba<Unorm1010102>: RGBA, UNORM_INT_101010_2, u32, [f32; 4];
    Srgb<Unorm8>: SRGB, UNORM_INT8, [u8; 3], [f32; 4];
    Srgbx<Unorm8>: SRGBX, UNORM_INT8, [u8; 4], [f32; 4];
    Srgba<Unorm8>: SRGBA, UNORM_INT8, [u8; 4], [f32; 4];
    Sbgra<Unorm8>: SBGRA, UNORM_INT8, [u8; 4], [f32; 4];
    Depth<Unorm16>: DEPTH, UNORM_INT16, u16, f32;
    Depth<f32>: DEPTH, FLOAT, f32, f32;
}

/// What each of an order's channels holds, in the order of memory: `r`, `g`, `b`, `a`, or `x` for
/// nothing. One that stands for several is its first. Empty for an order without colours.
pub(crate) fn channel_names(order: ChannelOrder) -> &'static str {
    use ChannelOrder as O;
    match order {
        O::R | O::INTENSITY | O::LUMINANCE | O::DEPTH => "r",
        O::A => "a",
        O::RG => "rg",
        O::RA => "ra",
        O::RX => "rx",
        O::RGX => "rgx",
        O::RGB | O::SRGB => "rgb",
        O::RGBX | O::SRGBX => "rgbx",
        O::RGBA | O::SRGBA => "rgba",
        O::BGRA | O::SBGRA => "bgra",
        O::ARGB => "argb",
        O::ABGR => "abgr",
        _ => "",
    }
}

pub(crate) fn is_srgb(order: ChannelOrder) -> bool {
    use ChannelOrder as O;
    matches!(order, O::SRGB | O::SRGBX | O::SRGBA | O::SBGRA)
}

/// Whether OpenCL defines both parts, and says that they do not go together.
pub(crate) fn is_invalid_pair(format: ImageFormat) -> bool {
    let ImageFormat { order, data_type } = format;
    let is_plain = data_type.channel_size().is_some();
    let is_known = is_plain || SPECIAL.iter().any(|special| special.data_type == data_type);
    let is_special = !is_plain || is_srgb(order) || order == ChannelOrder::DEPTH;
    is_known && !channel_names(order).is_empty() && is_special && !SPECIAL.contains(&format)
}

/// A format in a message.
pub(crate) fn describe(format: ImageFormat) -> String {
    format!("{:?} {:?}", format.order, format.data_type)
}
