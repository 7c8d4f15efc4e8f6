//! OpenGL's internal formats, and the image format that holds each bit for bit.

use ocl_hl::Result;
use ocl_hl::extend::refuse;
use ocl_image::{ChannelOrder, ChannelType, FillColor, ImageFormat};

use crate::gl::constants::*;
use crate::gl::{Layout, Surface};

/// Each channel type with OpenGL's name for it, and its formats of one, two and four channels.
const COLOURS: [(ChannelType, u32, [u32; 3]); 12] = [
    (ChannelType::UNORM_INT8, UNSIGNED_BYTE, [R8, RG8, RGBA8]),
    (ChannelType::UNORM_INT16, UNSIGNED_SHORT, [R16, RG16, RGBA16]),
    (ChannelType::SNORM_INT8, BYTE, [R8_SNORM, RG8_SNORM, RGBA8_SNORM]),
    (ChannelType::SNORM_INT16, SHORT, [R16_SNORM, RG16_SNORM, RGBA16_SNORM]),
    (ChannelType::HALF_FLOAT, HALF_FLOAT, [R16F, RG16F, RGBA16F]),
    (ChannelType::FLOAT, FLOAT, [R32F, RG32F, RGBA32F]),
    (ChannelType::UNSIGNED_INT8, UNSIGNED_BYTE, [R8UI, RG8UI, RGBA8UI]),
    (ChannelType::UNSIGNED_INT16, UNSIGNED_SHORT, [R16UI, RG16UI, RGBA16UI]),
    (ChannelType::UNSIGNED_INT32, UNSIGNED_INT, [R32UI, RG32UI, RGBA32UI]),
    (ChannelType::SIGNED_INT8, BYTE, [R8I, RG8I, RGBA8I]),
    (ChannelType::SIGNED_INT16, SHORT, [R16I, RG16I, RGBA16I]),
    (ChannelType::SIGNED_INT32, INT, [R32I, RG32I, RGBA32I]),
];

/// The orders of those three columns, with OpenGL's names for plain and for integer channels.
const ORDERS: [(ChannelOrder, u32, u32); 3] = [
    (ChannelOrder::R, RED, RED_INTEGER),
    (ChannelOrder::RG, RG, RG_INTEGER),
    (ChannelOrder::RGBA, RGBA, RGBA_INTEGER),
];

/// An internal format, an image format that holds it, and OpenGL's format and type for those bytes.
type Match = (u32, ImageFormat, u32, u32);

const OTHERS: [Match; 4] = {
    use {ChannelOrder as O, ChannelType as T};
    [
        (RGBA8, ImageFormat::new(O::BGRA, T::UNORM_INT8), BGRA, UNSIGNED_BYTE),
        (SRGB8_ALPHA8, ImageFormat::new(O::SRGBA, T::UNORM_INT8), RGBA, UNSIGNED_BYTE),
        (
            DEPTH_COMPONENT16,
            ImageFormat::new(O::DEPTH, T::UNORM_INT16),
            DEPTH_COMPONENT,
            UNSIGNED_SHORT,
        ),
        (DEPTH_COMPONENT32F, ImageFormat::new(O::DEPTH, T::FLOAT), DEPTH_COMPONENT, FLOAT),
    ]
};

fn matches() -> impl Iterator<Item = Match> {
    let colours = COLOURS.into_iter().flat_map(|(channel, data_type, internal_formats)| {
        let is_integer = !matches!(zero(channel), FillColor::Float(_));
        internal_formats.into_iter().zip(ORDERS).map(move |(internal, (order, plain, integer))| {
            let format = if is_integer { integer } else { plain };
            (internal, ImageFormat::new(order, channel), format, data_type)
        })
    });
    colours.chain(OTHERS)
}

/// The image format for a surface's `internal` format, which is `wanted` if that is given.
pub(crate) fn choose(
    surface: Surface,
    internal: u32,
    wanted: Option<ImageFormat>,
    may_swizzle: bool,
) -> Result<(ImageFormat, Layout)> {
    let mut fitting =
        matches().filter(|it| it.0 == internal && (may_swizzle || it.2 != BGRA)).peekable();
    let Some(&(_, usual, ..)) = fitting.peek() else {
        refuse!(
            Unsupported,
            "{surface} has the internal format {internal:#x}, which no OpenCL image holds: use one \
             with 1, 2 or 4 channels of 8, 16 or 32 bits, such as GL_RGBA8"
        );
    };
    let wanted = wanted.unwrap_or(usual);
    match (fitting.find(|it| it.1 == wanted), wanted.pixel_size()) {
        (Some((.., format, data_type)), Some(pixel_size)) => {
            Ok((wanted, Layout { format, data_type, pixel_size }))
        }
        _ => refuse!(
            InvalidInput,
            "the pixels of {surface} are {:?} {:?}, not {:?} {:?}",
            usual.order,
            usual.data_type,
            wanted.order,
            wanted.data_type
        ),
    }
}

/// The colour whose bytes are all zero.
pub(crate) fn zero(channel: ChannelType) -> FillColor {
    use ChannelType as T;
    match channel {
        T::UNSIGNED_INT8 | T::UNSIGNED_INT16 | T::UNSIGNED_INT32 => FillColor::Uint([0; 4]),
        T::SIGNED_INT8 | T::SIGNED_INT16 | T::SIGNED_INT32 => FillColor::Int([0; 4]),
        _ => FillColor::Float([0.0; 4]),
    }
}
