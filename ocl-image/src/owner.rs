//! The owned image.

use std::marker::PhantomData;

use ocl_hl::extend::{Memory, refuse};
use ocl_hl::ocl_core::{self as cl, MemType};
use ocl_hl::{Context, ErrorCode, Need, Queue, Result, TransferError, info};

use crate::pixels::{Parent, Untyped, derefs_to_pixels};
use crate::support::all_support;
use crate::{Dim1, Dim1Array, Dim1Buffer, Dim2, Dim2Array, Dim3};
use crate::{Dyn, FixedFormat, Format, ImageBuilder, ImageFormat, Kind};

/// An image of kind `K` and format `F` with one owner. Its methods are those of
/// [`Pixels`](crate::Pixels), which it derefs to.
///
/// It may be dropped while commands still use it. It may be empty; a kernel or a query then sees
/// the smallest image that the driver can make.
///
/// ```
/// use ocl_hl::Queue;
/// use ocl_image::Image3d;
/// use ocl_image::format::R;
///
/// let queue = Queue::auto()?;
/// let mut volume = Image3d::<R<f32>>::zeroed(&queue, [2, 1, 2])?;
/// volume.write(&queue, [0..2, 0..1, 1..2], &[0.5, 1.5])?;
/// assert_eq!(volume.to_vec(&queue)?, [0.0, 0.0, 0.5, 1.5]);
/// # Ok::<(), ocl_hl::Error>(())
/// ```
#[doc(alias("cl_mem", "clReleaseMemObject"))]
pub struct Image<K, F = Dyn> {
    pub(crate) image: Untyped,
    types: PhantomData<(K, F)>,
}

derefs_to_pixels!(mut Image);

/// An [`Image`] of one row.
pub type Image1d<F = Dyn> = Image<Dim1, F>;
/// An [`Image`] of one row, in a buffer of its own. [`Image::over`] uses a buffer of yours.
pub type Image1dBuffer<F = Dyn> = Image<Dim1Buffer, F>;
/// An [`Image`] whose layers are rows.
pub type Image1dArray<F = Dyn> = Image<Dim1Array, F>;
/// An [`Image`] with a width and a height.
pub type Image2d<F = Dyn> = Image<Dim2, F>;
/// An [`Image`] whose layers have a width and a height.
pub type Image2dArray<F = Dyn> = Image<Dim2Array, F>;
/// An [`Image`] with a width, a height and a depth.
pub type Image3d<F = Dyn> = Image<Dim3, F>;

impl<K: Kind, F: FixedFormat> Image<K, F> {
    /// An image whose bytes are all zero. They cost nothing if the first use overwrites them all.
    ///
    /// # Errors
    /// The device lacks the kind or the format, the size is past its limit, or it is out of memory.
    #[doc(alias("clCreateImage", "clCreateImage2D", "clCreateImage3D"))]
    pub fn zeroed(queue: &Queue, size: K::Coords) -> Result<Self> {
        Self::builder(queue).zeroed(size)
    }

    /// A copy of `pixels`, which go row by row.
    ///
    /// # Errors
    /// `pixels` has the wrong length, or as for [`zeroed`](Self::zeroed).
    pub fn from_slice(queue: &Queue, size: K::Coords, pixels: &[F::Element]) -> Result<Self> {
        Self::builder(queue).from_slice(size, pixels)
    }

    /// For an image with access flags, or from padded data.
    pub fn builder(queue: &Queue) -> ImageBuilder<'_, K, F> {
        ImageBuilder::new(queue, F::FORMAT)
    }
}

impl<K: Kind> Image<K, Dyn> {
    /// For an image whose format is known only at run time.
    ///
    /// ```
    /// use ocl_hl::{KernelAccess, Queue};
    /// use ocl_image::{Dim2, Image2d, supported_formats};
    ///
    /// let queue = Queue::auto()?;
    /// let format = supported_formats::<Dim2>(queue.context(), KernelAccess::ReadWrite)?[0];
    /// let image = Image2d::with_format(&queue, format).zeroed([3, 2])?;
    /// assert_eq!(image.to_vec(&queue)?, vec![0u8; 6 * image.pixel_size()]);
    /// # Ok::<(), ocl_hl::Error>(())
    /// ```
    pub fn with_format(queue: &Queue, format: ImageFormat) -> ImageBuilder<'_, K, Dyn> {
        ImageBuilder::new(queue, format)
    }
}

impl<K: Kind, F: Format> Image<K, F> {
    /// The same image as [`Dyn`], or a dynamic one as its fixed format.
    ///
    /// # Errors
    /// The image has another format than `G`. The error hands it back.
    #[expect(clippy::result_large_err, reason = "the image is as large on success")]
    pub fn into_cast<G: Format>(self) -> Result<Image<K, G>, TransferError<Self>> {
        match self.image.check_cast::<G>() {
            Ok(()) => Ok(Image::of(self.image)),
            Err(error) => Err(TransferError::new(error, self)),
        }
    }

    /// Calls `callback` on a thread of this library when the driver has destroyed the image.
    ///
    /// # Errors
    /// The driver is older than OpenCL 1.1.
    #[doc(alias = "clSetMemObjectDestructorCallback")]
    pub fn on_destroy(&self, callback: impl FnOnce() + Send + 'static) -> Result<()> {
        self.memory().on_destroy(callback)
    }

    /// The driver's handle, with a reference that the caller must release. Raw commands that are
    /// enqueued next on `queue` come after this library's.
    ///
    /// # Errors
    /// As for [`as_raw`](crate::Pixels::as_raw).
    pub fn into_raw(mut self, queue: &Queue) -> Result<cl::Mem> {
        let object = self.as_raw_mut(queue)?;
        // SAFETY: `self` keeps the object live.
        unsafe { cl::retain(object) }?;
        Ok(object)
    }

    /// Takes over the caller's reference to an image, whose contents count as initialised. Its size
    /// and format are the driver's.
    ///
    /// # Errors
    /// It is of another kind, format or context. The reference is released all the same.
    ///
    /// # Safety
    /// `image` is live, and the caller gives up one reference. No command that writes it is
    /// pending. From now on it is written through the result alone, or while that is not in use.
    pub unsafe fn adopt_raw(context: &Context, image: cl::Mem) -> Result<Self> {
        // SAFETY: passed on to the caller.
        let memory = unsafe { Memory::adopt(context, image) }?;
        // SAFETY: `memory` keeps the object live.
        let kind = unsafe { cl::get_info(image, info::mem::TYPE) }?;
        if kind != K::MEM_TYPE {
            refuse!(InvalidInput, "the memory object is no {:?}, but {kind:?}", K::MEM_TYPE);
        }
        let (height, layers) = (info::image::HEIGHT, info::image::ARRAY_SIZE);
        let further: &[_] = match kind {
            MemType::IMAGE1D_ARRAY => &[layers],
            MemType::IMAGE2D => &[height],
            MemType::IMAGE2D_ARRAY => &[height, layers],
            MemType::IMAGE3D => &[height, info::image::DEPTH],
            _ => &[],
        };
        let mut size = [1; 3];
        // SAFETY: the same.
        let format = unsafe {
            for (length, &query) in
                size.iter_mut().zip([&info::image::WIDTH].into_iter().chain(further))
            {
                *length = cl::get_info(image, query)?;
            }
            cl::get_info(image, info::image::FORMAT)?
        };
        let mut adopted = Self::of(Untyped::new::<K, F>(memory, size, format)?);
        if matches!(kind, MemType::IMAGE1D_BUFFER | MemType::IMAGE2D)
            && all_support(context, Need::V1_2)
        {
            adopted.image.parent = adopted.find_parent()?;
        }
        Ok(adopted)
    }

    /// Takes a reference of its own, and is otherwise like [`adopt_raw`](Self::adopt_raw).
    ///
    /// # Errors
    /// As for `adopt_raw`.
    ///
    /// # Safety
    /// As for `adopt_raw`, except that the caller keeps its reference.
    #[doc(alias = "clRetainMemObject")]
    pub unsafe fn retain_raw(context: &Context, image: cl::Mem) -> Result<Self> {
        // SAFETY: passed on to the caller, and the new reference is ours.
        unsafe {
            cl::retain(image)?;
            Self::adopt_raw(context, image)
        }
    }

    fn find_parent(&self) -> Result<Option<Parent>> {
        let Some(object) = self.info(info::image::BUFFER)? else { return Ok(None) };
        let row_pitch = self.info(info::image::ROW_PITCH)?;
        // SAFETY: the image keeps its parent live, and the new reference is ours.
        unsafe {
            let memory = match cl::retain(object) {
                // Intel's runtime disowns the handle once its maker has released it.
                Err(error) if error.code() == Some(ErrorCode::INVALID_MEM_OBJECT) => {
                    return Ok(None);
                }
                retained => retained.map(|()| self.memory().alias(object))?,
            };
            let is_buffer = cl::get_info(object, info::mem::TYPE)? == MemType::BUFFER;
            Ok(is_buffer.then_some(Parent { memory, object, row_pitch }))
        }
    }

    /// `image` is of kind `K`, and has passed [`Untyped::check_cast`] for `F`.
    pub(crate) fn of(image: Untyped) -> Self {
        Self { image, types: PhantomData }
    }
}
