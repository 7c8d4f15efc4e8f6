//! What the bytes of a pixel mean, worked out on the host.

use ocl_image::format::f16;
use ocl_image::{ChannelOrder as O, ChannelType as T, FillColor, ImageFormat};
use ocl_testkit::Rng;

/// `CL_UNORM_INT_2_101010_EXT`
const UNORM_2_101010: T = T(0x10E5);

/// Which of `read_imagef`, `read_imagei` and `read_imageui` reads a format.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Class {
    Float,
    Int,
    Uint,
}

impl Class {
    pub(crate) fn of(format: ImageFormat) -> Self {
        match format.data_type {
            T::SIGNED_INT8 | T::SIGNED_INT16 | T::SIGNED_INT32 => Self::Int,
            T::UNSIGNED_INT8 | T::UNSIGNED_INT16 | T::UNSIGNED_INT32 => Self::Uint,
            _ => Self::Float,
        }
    }

    pub(crate) fn value(self, bits: u32) -> f64 {
        match self {
            Self::Float => f32::from_bits(bits).into(),
            Self::Int => (bits as i32).into(),
            Self::Uint => bits.into(),
        }
    }

    /// A colour that every format of the class can hold, and its values.
    pub(crate) fn color(self) -> (FillColor, [f64; 4]) {
        let (floats, ints, uints) =
            ([0.2, 0.4, 0.8, 2.0 / 3.0], [-3, 50, -100, 7], [3, 50, 200, 7]);
        match self {
            Self::Float => (FillColor::Float(floats), floats.map(f64::from)),
            Self::Int => (FillColor::Int(ints), ints.map(f64::from)),
            Self::Uint => (FillColor::Uint(uints), uints.map(f64::from)),
        }
    }
}

/// Random pixels, whose floats are ordinary numbers.
pub(crate) fn random_bytes(rng: &mut Rng, format: ImageFormat, len: usize) -> Vec<u8> {
    let mut bytes = Vec::new();
    while bytes.len() < len {
        let number = rng.i16(-1000..1000) as f32 / 64.0;
        match format.data_type {
            T::FLOAT => bytes.extend(number.to_ne_bytes()),
            T::HALF_FLOAT => bytes.extend(f16::from_f32(number).to_ne_bytes()),
            _ => bytes.push(rng.u8(..)),
        }
    }
    bytes
}

/// The stored channels, in the order's own sequence.
fn channels(data_type: T, pixel: &[u8]) -> Option<Vec<f64>> {
    let number = |bytes: &[u8]| bytes.iter().rev().fold(0, |all, &byte| all << 8 | u32::from(byte));
    let packed = |fields: &[(u32, u32)]| {
        let field = |&(shift, bits): &(u32, u32)| {
            let most = (1 << bits) - 1;
            f64::from(number(pixel) >> shift & most) / f64::from(most)
        };
        Some(fields.iter().map(field).collect())
    };
    let value: fn(u32) -> f64 = match data_type {
        T::UNORM_SHORT_565 => return packed(&[(11, 5), (5, 6), (0, 5)]),
        T::UNORM_SHORT_555 => return packed(&[(10, 5), (5, 5), (0, 5)]),
        T::UNORM_INT_101010 => return packed(&[(20, 10), (10, 10), (0, 10)]),
        T::UNORM_INT_101010_2 => return packed(&[(22, 10), (12, 10), (2, 10), (0, 2)]),
        UNORM_2_101010 => return packed(&[(30, 2), (20, 10), (10, 10), (0, 10)]),
        T::UNORM_INT8 => |bits| f64::from(bits) / 255.0,
        T::UNORM_INT16 => |bits| f64::from(bits) / 65535.0,
        T::SNORM_INT8 => |bits| (f64::from(bits as i8) / 127.0).max(-1.0),
        T::SNORM_INT16 => |bits| (f64::from(bits as i16) / 32767.0).max(-1.0),
        T::SIGNED_INT8 => |bits| (bits as i8).into(),
        T::SIGNED_INT16 => |bits| (bits as i16).into(),
        T::SIGNED_INT32 => |bits| (bits as i32).into(),
        T::HALF_FLOAT => |bits| f16::from_bits(bits as u16).into(),
        T::FLOAT => |bits| f32::from_bits(bits).into(),
        _ => f64::from,
    };
    Some(pixel.chunks(data_type.channel_size()?).map(number).map(value).collect())
}

/// For red, green, blue and alpha: the stored channel that a kernel reads, or `.` for none.
fn sources(order: O) -> Option<&'static [u8; 4]> {
    Some(match order {
        O::R | O::RX | O::DEPTH => b"0...",
        O::A => b"...0",
        O::INTENSITY => b"0000",
        O::LUMINANCE => b"000.",
        O::RG | O::RGX => b"01..",
        O::RA => b"0..1",
        O::RGB | O::RGBX | O::SRGB | O::SRGBX => b"012.",
        O::RGBA | O::SRGBA => b"0123",
        O::BGRA | O::SBGRA => b"2103",
        O::ARGB => b"1230",
        O::ABGR => b"3210",
        _ => return None,
    })
}

fn is_srgb(format: ImageFormat) -> bool {
    matches!(format.order, O::SRGB | O::SRGBX | O::SRGBA | O::SBGRA)
}

/// What a kernel reads from `pixel`. `None` for a vendor's own format.
pub(crate) fn decode(format: ImageFormat, pixel: &[u8]) -> Option<[f64; 4]> {
    let (stored, sources) = (channels(format.data_type, pixel)?, sources(format.order)?);
    let linear = |c: f64| if c <= 0.04045 { c / 12.92 } else { ((c + 0.055) / 1.055).powf(2.4) };
    Some(std::array::from_fn(|lane| match sources[lane] {
        b'.' => f64::from(lane == 3),
        source if is_srgb(format) && lane < 3 => linear(stored[usize::from(source - b'0')]),
        source => stored[usize::from(source - b'0')],
    }))
}

/// What a kernel reads after `color` was written, if nothing were rounded.
pub(crate) fn stored(format: ImageFormat, color: [f64; 4]) -> Option<[f64; 4]> {
    let sources = sources(format.order)?;
    Some(std::array::from_fn(|lane| match sources[lane] {
        b'.' => f64::from(lane == 3),
        source => color[sources.iter().position(|&first| first == source).unwrap()],
    }))
}

/// How far a kernel's reading may be from [`decode`].
pub(crate) fn read_tolerance(format: ImageFormat) -> f64 {
    if is_srgb(format) { 0.005 } else { 1e-6 }
}

/// One step of the format, for the values of [`Class::color`].
pub(crate) fn step(format: ImageFormat) -> f64 {
    match format.data_type {
        _ if is_srgb(format) => 0.01,
        T::UNORM_SHORT_565 | T::UNORM_SHORT_555 => 1.0 / 31.0,
        T::UNORM_INT8 | T::SNORM_INT8 => 1.0 / 127.0,
        T::UNORM_INT16 | T::SNORM_INT16 => 1.0 / 32767.0,
        T::FLOAT => 0.0,
        _ => 1.0 / 1023.0,
    }
}
