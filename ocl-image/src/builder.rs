//! How an image is allocated.

use std::marker::PhantomData;

use ocl_hl::extend::{Memory, Owned};
use ocl_hl::ocl_core::{self as cl, HostData, ImageDesc, MemFlags, MemType, Pitch};
use ocl_hl::{Buffer, HostAccess, KernelAccess, Need, Queue, Result};

use crate::kind::three_axes;
use crate::limits::check_size;
use crate::pixels::Untyped;
use crate::region::Padding;
use crate::support::{all_support, check_format};
use crate::{Dyn, Format, Image, ImageFormat, Kind, Pitched};

/// What is assumed of a vendor's format until the driver has made the image: four floats.
const USUAL_LARGEST_PIXEL: usize = 16;

/// An [`Image`] with access flags, from padded data, or of a format chosen at run time.
///
/// ```
/// use ocl_hl::{KernelAccess, Queue};
/// use ocl_image::Image2d;
/// use ocl_image::format::R;
///
/// let queue = Queue::auto()?;
/// let image = Image2d::<R<u8>>::builder(&queue)
///     .kernel_access(KernelAccess::ReadOnly)
///     .row_pitch(4)
///     .from_slice([2, 2], &[1, 2, 0, 0, 3, 4])?;
/// assert_eq!(image.to_vec(&queue)?, [1, 2, 3, 4]);
/// # Ok::<(), ocl_hl::Error>(())
/// ```
#[derive(Clone, Debug)]
#[must_use]
pub struct ImageBuilder<'a, K, F = Dyn> {
    pub(crate) queue: &'a Queue,
    pub(crate) format: ImageFormat,
    pub(crate) padding: Padding,
    kernel: KernelAccess,
    host: HostAccess,
    types: PhantomData<(K, F)>,
}

impl<'a, K: Kind, F: Format> ImageBuilder<'a, K, F> {
    pub(crate) fn new(queue: &'a Queue, format: ImageFormat) -> Self {
        let (padding, kernel, host) = Default::default();
        Self { queue, format, padding, kernel, host, types: PhantomData }
    }

    /// Limits what kernels may do. A device may have more formats for one way than for both.
    pub fn kernel_access(self, kernel: KernelAccess) -> Self {
        Self { kernel, ..self }
    }

    /// Limits what the host may do.
    pub fn host_access(self, host: HostAccess) -> Self {
        Self { host, ..self }
    }

    /// The pixels from one row to the next, in the slice or the buffer that the image is made from.
    pub fn row_pitch(mut self, pixels: usize) -> Self {
        self.padding.row = Some(pixels);
        self
    }

    /// The pixels from one slice to the next, in the slice that the image is made from.
    pub fn slice_pitch(mut self, pixels: usize) -> Self {
        self.padding.slice = Some(pixels);
        self
    }

    /// Makes an image whose bytes are all zero.
    ///
    /// # Errors
    /// The device lacks the kind or the format, the size is past its limit, or it is out of memory.
    pub fn zeroed(&self, size: K::Coords) -> Result<Image<K, F>> {
        let size = three_axes(size.as_ref(), 1);
        if size.contains(&0) {
            // The other sides of an empty image are counted with too.
            check_size::<K>(self.queue.context(), size, 0)?;
        }
        let mut image = self.allocate(object_size::<K>(size))?;
        image.zero_new(self.queue)?;
        image.image.size = size;
        image.image.fills_memory &= !size.contains(&0);
        Ok(image)
    }

    /// Makes an image with a copy of `pixels`.
    ///
    /// # Errors
    /// `pixels` has the wrong length for the size and pitches, or as for [`zeroed`](Self::zeroed).
    pub fn from_slice(&self, size: K::Coords, pixels: &[F::Element]) -> Result<Image<K, F>> {
        let mut image = self.for_overwriting(size)?;
        let all = Pitched { region: .., padding: self.padding };
        if matches!(self.host, HostAccess::ReadOnly | HostAccess::None) {
            let writable = Self { host: HostAccess::ReadWrite, types: PhantomData, ..*self };
            image.copy_from(self.queue, .., &writable.from_slice(size, pixels)?, ..)?;
        } else {
            image.write(self.queue, all, pixels)?;
        }
        Ok(image)
    }

    /// The contents are undefined, unless it is empty.
    pub(crate) fn for_overwriting(&self, size: K::Coords) -> Result<Image<K, F>> {
        match three_axes(size.as_ref(), 1) {
            all if all.contains(&0) => self.zeroed(size),
            all => self.allocate(all),
        }
    }

    /// Checks what the devices allow, for an image with this `access`.
    pub(crate) fn check(&self, size: [usize; 3], access: KernelAccess) -> Result<()> {
        let context = self.queue.context();
        check_size::<K>(context, size, self.format.pixel_size().unwrap_or(1))?;
        check_format::<K>(context, self.format, access)
    }

    /// `size` is not empty. The contents are undefined.
    fn allocate(&self, size: [usize; 3]) -> Result<Image<K, F>> {
        self.check(size, self.kernel)?;
        let pixel_size = self.format.pixel_size().unwrap_or(USUAL_LARGEST_PIXEL);
        let bytes = size.iter().fold(pixel_size, |all, &length| all.saturating_mul(length));
        if K::MEM_TYPE == MemType::IMAGE1D_BUFFER {
            let builder = Buffer::builder(self.queue).kernel_access(self.kernel);
            let buffer = builder.host_access(self.host).zeroed(bytes)?;
            return self.alias::<u8>(&buffer, size, Pitch::TIGHT, self.kernel).map(Image::of);
        }
        let context = self.queue.context();
        let flags = MemFlags::from(self.kernel) | self.host.into();
        let (raw, format, none) = (context.as_raw(), self.format, HostData::NONE);
        // SAFETY: the context is live, and the new reference is ours.
        let handle = unsafe {
            // Older drivers lack the host's flags, which this library enforces by itself.
            let (kind, old_flags, [width, height, _]) = (K::MEM_TYPE, self.kernel.into(), size);
            let create = || match kind {
                _ if all_support(context, Need::V1_2) => {
                    cl::create_image(raw, flags, format, ImageDesc::new(kind, size), none)
                }
                MemType::IMAGE2D => {
                    cl::create_image_2d(raw, old_flags, format, [width, height], 0, none)
                }
                _ => cl::create_image_3d(raw, old_flags, format, size, Pitch::TIGHT, none),
            };
            Owned::adopt(context, context.making_room(create)?)
        };
        // SAFETY: the image has just been made with these.
        let memory = unsafe { Memory::of_object(context, handle, bytes, flags) };
        Untyped::new::<K, F>(memory, size, format).map(Image::of)
    }
}

/// OpenCL has no empty image, so the smallest that every version allows stands in for one.
fn object_size<K: Kind>(size: [usize; 3]) -> [usize; 3] {
    match K::MEM_TYPE {
        _ if !size.contains(&0) => size,
        MemType::IMAGE3D => [1, 1, 2],
        _ => [1; 3],
    }
}
