//! Pixel formats.

use ocl_sys::*;

// The headers define these two beside the OpenGL functions only.
const CL_DEPTH_STENCIL: u32 = 0x10BE;
const CL_UNORM_INT24: u32 = 0x10DF;

open_enums! {
    /// A pixel's channels, in memory order.
    ChannelOrder: u32 {
        R = CL_R,
        A = CL_A,
        RG = CL_RG,
        RA = CL_RA,
        RGB = CL_RGB,
        RGBA = CL_RGBA,
        BGRA = CL_BGRA,
        ARGB = CL_ARGB,
        ABGR = CL_ABGR,
        INTENSITY = CL_INTENSITY,
        LUMINANCE = CL_LUMINANCE,
        RX = CL_Rx,
        RGX = CL_RGx,
        RGBX = CL_RGBx,
        DEPTH = CL_DEPTH,
        DEPTH_STENCIL = CL_DEPTH_STENCIL,
        SRGB = CL_sRGB,
        SRGBX = CL_sRGBx,
        SRGBA = CL_sRGBA,
        SBGRA = CL_sBGRA,
    }

    /// How a channel is stored.
    ChannelType: u32 {
        SNORM_INT8 = CL_SNORM_INT8,
        SNORM_INT16 = CL_SNORM_INT16,
        UNORM_INT8 = CL_UNORM_INT8,
        UNORM_INT16 = CL_UNORM_INT16,
        UNORM_INT24 = CL_UNORM_INT24,
        UNORM_SHORT_565 = CL_UNORM_SHORT_565,
        UNORM_SHORT_555 = CL_UNORM_SHORT_555,
        UNORM_INT_101010 = CL_UNORM_INT_101010,
        UNORM_INT_101010_2 = CL_UNORM_INT_101010_2,
        SIGNED_INT8 = CL_SIGNED_INT8,
        SIGNED_INT16 = CL_SIGNED_INT16,
        SIGNED_INT32 = CL_SIGNED_INT32,
        UNSIGNED_INT8 = CL_UNSIGNED_INT8,
        UNSIGNED_INT16 = CL_UNSIGNED_INT16,
        UNSIGNED_INT32 = CL_UNSIGNED_INT32,
        HALF_FLOAT = CL_HALF_FLOAT,
        FLOAT = CL_FLOAT,
    }
}

impl ChannelOrder {
    /// The channels that a pixel stores, padding included. `None` for an unknown order.
    pub const fn channels(self) -> Option<usize> {
        match self {
            Self::R | Self::A | Self::INTENSITY | Self::LUMINANCE | Self::DEPTH => Some(1),
            Self::RG | Self::RA | Self::RX | Self::DEPTH_STENCIL => Some(2),
            Self::RGB | Self::RGX | Self::SRGB => Some(3),
            Self::RGBA | Self::BGRA | Self::ARGB | Self::ABGR | Self::RGBX => Some(4),
            Self::SRGBX | Self::SRGBA | Self::SBGRA => Some(4),
            _ => None,
        }
    }
}

impl ChannelType {
    /// The bytes in one channel. `None` for a packed or unknown type.
    pub const fn channel_size(self) -> Option<usize> {
        match self {
            Self::SNORM_INT8 | Self::UNORM_INT8 | Self::SIGNED_INT8 | Self::UNSIGNED_INT8 => {
                Some(1)
            }
            Self::SNORM_INT16 | Self::UNORM_INT16 | Self::HALF_FLOAT => Some(2),
            Self::SIGNED_INT16 | Self::UNSIGNED_INT16 => Some(2),
            Self::SIGNED_INT32 | Self::UNSIGNED_INT32 | Self::FLOAT => Some(4),
            _ => None,
        }
    }
}

/// The layout of an image's pixels.
///
/// ```
/// use ocl_core::{ChannelOrder, ChannelType, ImageFormat};
///
/// assert_eq!(ImageFormat::new(ChannelOrder::RGBA, ChannelType::FLOAT).pixel_size(), Some(16));
/// assert!(!ImageFormat::new(ChannelOrder::R, ChannelType::UNORM_SHORT_565).is_valid());
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[doc(alias = "cl_image_format")]
#[repr(C)]
pub struct ImageFormat {
    /// The channels.
    pub order: ChannelOrder,
    /// How each is stored.
    pub data_type: ChannelType,
}

impl ImageFormat {
    /// A format, valid or not.
    pub const fn new(order: ChannelOrder, data_type: ChannelType) -> Self {
        Self { order, data_type }
    }

    /// The bytes in one pixel. `None` if a part is unknown, or the two do not go together.
    pub const fn pixel_size(self) -> Option<usize> {
        use {ChannelOrder as O, ChannelType as T};
        match (self.order, self.data_type) {
            (O::RGB | O::RGBX, T::UNORM_SHORT_565 | T::UNORM_SHORT_555) => Some(2),
            (O::RGB | O::RGBX, T::UNORM_INT_101010) | (O::RGBA, T::UNORM_INT_101010_2) => Some(4),
            (O::DEPTH | O::DEPTH_STENCIL, T::UNORM_INT24) => Some(4),
            (order, data_type) => match (order.channels(), data_type.channel_size()) {
                (Some(channels), Some(size)) => Some(channels * size),
                _ => None,
            },
        }
    }

    /// Whether the order and type are known and describe a pixel. Which formats a device can use is
    /// for [`get_supported_image_formats`](crate::get_supported_image_formats) to say.
    pub const fn is_valid(self) -> bool {
        self.pixel_size().is_some()
    }
}
