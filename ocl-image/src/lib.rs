//! Typed OpenCL images and samplers for [`ocl_hl`].
//!
//! An [`Image`] has its [kind](Kind) and its [format](mod@format) in its type, so coordinates have
//! the right number of axes and host data is a slice of pixels. It has a buffer's ownership,
//! ordering and transfer speed. Its methods are those of [`Pixels`].
//!
//! ```
//! use ocl_hl::Queue;
//! use ocl_image::Image2d;
//! use ocl_image::format::{Rgba, Unorm8};
//!
//! let queue = Queue::auto()?;
//! let mut image = Image2d::<Rgba<Unorm8>>::zeroed(&queue, [640, 480])?;
//! image.fill(&queue, [10..20, 0..480], [1.0, 0.0, 0.0, 1.0])?;
//! assert_eq!(image.read_vec(&queue, [9..11, 0..1])?, [[0, 0, 0, 0], [255, 0, 0, 255]]);
//! # Ok::<(), ocl_hl::Error>(())
//! ```
//!
//! The `image` feature adds conversions from and to the `image` crate's buffers.
#![cfg_attr(docsrs, feature(doc_cfg))]

mod builder;
#[cfg(doctest)]
mod compile_fail;
#[cfg(feature = "image")]
mod convert;
mod copy;
mod fill;
pub mod format;
mod kernel;
mod kind;
mod limits;
mod map;
mod owner;
mod part;
mod pixels;
mod region;
mod sampler;
mod support;
mod transfers;
mod view;

#[cfg(feature = "image")]
pub use image;
pub use ocl_hl;
pub use ocl_hl::ocl_core::{
    AddressingMode, ChannelOrder, ChannelType, FillColor, FilterMode, ImageFormat,
};

pub use self::builder::ImageBuilder;
#[cfg(feature = "image")]
pub use self::convert::HostPixel;
pub use self::format::{Dyn, FixedFormat, Format};
pub use self::kernel::{ReadImage, ReadWriteImage, WriteImage};
pub use self::kind::{Dim1, Dim1Array, Dim1Buffer, Dim2, Dim2Array, Dim3, Kind, OverBuffer};
pub use self::map::{ImageMap, ImageMapMut};
pub use self::owner::{
    Image, Image1d, Image1dArray, Image1dBuffer, Image2d, Image2dArray, Image3d,
};
pub use self::pixels::Pixels;
pub use self::region::{HostRegion, Pitched, Region, Window};
pub use self::sampler::{Coordinates, Sampler};
pub use self::support::{read_write_formats, supported_formats};
pub use self::view::{ImageView, ImageViewMut};

#[cfg(doctest)]
#[doc = include_str!("../../docs/images.md")]
struct Manual;

/// Keeps other crates from adding kinds and formats, whose constants unsafe code relies on.
mod private {
    pub trait Sealed {}
}
