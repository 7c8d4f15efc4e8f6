//! Images that keep their pixels in a buffer.

use std::marker::PhantomData;

use ocl_hl::extend::refuse;
use ocl_hl::ocl_core::{self as cl, HostData, ImageDesc, MemType, Pitch};
use ocl_hl::{
    Context, Error, ErrorCode, ErrorKind, KernelAccess, Need, Pod, Queue, Result, Slice, Version,
    info,
};

use crate::kind::three_axes;
use crate::pixels::{Parent, Untyped, derefs_to_pixels, kernel_access_of};
use crate::{Dyn, FixedFormat, Format, Image, ImageBuilder, Kind, OverBuffer, Pixels};

/// A borrowed buffer seen as an image, for reading. It derefs to [`Pixels`].
///
/// ```
/// use ocl_hl::{Buffer, Queue};
/// use ocl_image::Image1dBuffer;
/// use ocl_image::format::R;
///
/// let queue = Queue::auto()?;
/// let buffer = Buffer::from_slice(&queue, &[0.5, 1.5, 2.5])?;
/// let image = Image1dBuffer::<R<f32>>::over(&queue, [2], &buffer)?;
/// assert_eq!(image.to_vec(&queue)?, [0.5, 1.5]);
/// # Ok::<(), ocl_hl::Error>(())
/// ```
pub struct ImageView<'a, K, F = Dyn> {
    image: Untyped,
    borrow: PhantomData<&'a Pixels<K, F>>,
}

/// A borrowed buffer seen as an image, for writing. It derefs to [`Pixels`].
///
/// ```
/// use ocl_hl::{Buffer, Queue};
/// use ocl_image::Image1dBuffer;
/// use ocl_image::format::R;
///
/// let queue = Queue::auto()?;
/// let mut buffer = Buffer::<u32>::zeroed(&queue, 4)?;
/// let mut image = Image1dBuffer::<R<u32>>::over_mut(&queue, [4], &mut buffer)?;
/// image.write(&queue, 1..3, &[7, 8])?;
/// assert_eq!(buffer.to_vec(&queue)?, [0, 7, 8, 0]);
/// # Ok::<(), ocl_hl::Error>(())
/// ```
pub struct ImageViewMut<'a, K, F = Dyn> {
    image: Untyped,
    borrow: PhantomData<&'a mut Pixels<K, F>>,
}

derefs_to_pixels!(ImageView<'_>);
derefs_to_pixels!(mut ImageViewMut<'_>);

impl<K: OverBuffer, F: FixedFormat> Image<K, F> {
    /// Sees the start of `buffer` as an image, with no copy.
    ///
    /// # Errors
    /// As for [`ImageBuilder::over`].
    pub fn over<'b>(
        queue: &Queue,
        size: K::Coords,
        buffer: &'b Slice<F::Element>,
    ) -> Result<ImageView<'b, K, F>> {
        Self::builder(queue).over(size, buffer)
    }

    /// Like [`over`](Self::over), for writing.
    ///
    /// # Errors
    /// As for `over`.
    pub fn over_mut<'b>(
        queue: &Queue,
        size: K::Coords,
        buffer: &'b mut Slice<F::Element>,
    ) -> Result<ImageViewMut<'b, K, F>> {
        Self::builder(queue).over_mut(size, buffer)
    }
}

impl<K: OverBuffer, F: Format> ImageBuilder<'_, K, F> {
    /// Sees the start of `buffer` as an image, with no copy. It has the buffer's access flags.
    ///
    /// The buffer holds the padding of the last row too.
    ///
    /// # Errors
    /// The buffer is too short, is SVM or USM, or on PoCL is a view. The device lacks 2D images over
    /// buffers, or needs another row pitch. Or as for [`zeroed`](Self::zeroed).
    #[doc(alias = "cl_khr_image2d_from_buffer")]
    pub fn over<'b>(
        &self,
        size: K::Coords,
        buffer: &'b Slice<F::Element>,
    ) -> Result<ImageView<'b, K, F>> {
        let access = match kernel_access_of(buffer.memory()) {
            KernelAccess::WriteOnly => KernelAccess::WriteOnly,
            _ => KernelAccess::ReadOnly,
        };
        Ok(ImageView { image: self.view(size, buffer, access)?, borrow: PhantomData })
    }

    /// Like [`over`](Self::over), for writing.
    ///
    /// # Errors
    /// As for `over`.
    pub fn over_mut<'b>(
        &self,
        size: K::Coords,
        buffer: &'b mut Slice<F::Element>,
    ) -> Result<ImageViewMut<'b, K, F>> {
        let image = self.view(size, buffer, kernel_access_of(buffer.memory()))?;
        Ok(ImageViewMut { image, borrow: PhantomData })
    }

    fn view(
        &self,
        size: K::Coords,
        buffer: &Slice<F::Element>,
        access: KernelAccess,
    ) -> Result<Untyped> {
        let context = self.queue.context();
        buffer.memory().check_context(context)?;
        if size.as_ref().contains(&0) {
            return Ok(Self::new(self.queue, self.format)
                .kernel_access(access)
                .zeroed(size)?
                .image);
        }
        let size = three_axes(size.as_ref(), 1);
        self.check(size, access)?;
        // The buffer's length is checked before a driver sees it, with the driver's own pixel size.
        let pixel_size = match F::FIXED {
            Some(_) => size_of::<F::Element>(),
            None => {
                let one = crate::kind::own_axes::<K>([1; 3]);
                Self::new(self.queue, self.format)
                    .kernel_access(access)
                    .for_overwriting(one)?
                    .pixel_size()
            }
        };
        let mut pitch = Pitch::TIGHT;
        let mut row = size[0] * pixel_size;
        if K::MEM_TYPE == MemType::IMAGE2D {
            row = self.padding.in_bytes(size, pixel_size)?.map_or(row, |pitch| pitch.row);
            check_rows(context, row / pixel_size)?;
            pitch.row = row;
        }
        let (needed, given) = (row * size[1], buffer.len() * size_of::<F::Element>());
        if given < needed {
            refuse!(LengthMismatch, "the buffer has {given} bytes, but the image needs {needed}");
        }
        self.alias(buffer, size, pitch, access)
    }
}

impl<K: Kind, F: Format> ImageBuilder<'_, K, F> {
    /// An image in `buffer`, which is long enough.
    pub(crate) fn alias<T: Pod>(
        &self,
        buffer: &Slice<T>,
        size: [usize; 3],
        pitch: Pitch,
        access: KernelAccess,
    ) -> Result<Untyped> {
        let (context, memory) = (buffer.context(), buffer.memory());
        let parent = memory.require_object("an image over memory")?;
        let explain = |error: Error| match error.code() {
            Some(ErrorCode::INVALID_MEM_OBJECT) => {
                let message = format!(
                    "this driver, like PoCL, needs a whole buffer under an image and not a view ({error})"
                );
                error.explained(ErrorKind::Unsupported, message)
            }
            _ => error,
        };
        let desc = ImageDesc { pitch, parent: Some(parent), ..ImageDesc::new(K::MEM_TYPE, size) };
        // SAFETY: the handles are live, and the new reference is ours.
        let memory = unsafe {
            memory.alias(
                context
                    .making_room(|| {
                        cl::create_image(
                            context.as_raw(),
                            access.into(),
                            self.format,
                            desc,
                            HostData::NONE,
                        )
                    })
                    .map_err(explain)?,
            )
        };
        let mut image = Untyped::new::<K, F>(memory, size, self.format)?;
        let (needed, given) = (size[0] * size[1] * image.pixel_size, buffer.len() * size_of::<T>());
        if given < needed {
            refuse!(
                Unsupported,
                "the driver's pixels need {needed} bytes, but the buffer has {given}"
            );
        }
        image.fills_memory = needed == given;
        let memory = match buffer.memory() {
            memory if memory.object().is_some() => memory.clone(),
            // A map of the sub-buffer has to be ended on the sub-buffer.
            // SAFETY: it is live, it has the memory's storage, and the new reference is ours.
            memory => unsafe { cl::retain(parent).map(|()| memory.alias(parent)) }?,
        };
        image.parent = Some(Parent { memory, object: parent, row_pitch: pitch.row });
        Ok(image)
    }
}

/// Refuses a 2D image over a buffer with rows of `pitch` pixels, unless every device allows it.
fn check_rows(context: &Context, pitch: usize) -> Result<()> {
    for device in context.devices() {
        // OpenCL 2 requires it, and need not list the extension.
        if !(Version::V2_0..Version::V3_0).contains(&device.version()) {
            let extension = Need::Extension("cl_khr_image2d_from_buffer");
            device.capabilities().require(extension, "a 2D image over a buffer")?;
        }
        if !device.supports(Need::V2_0) {
            continue;
        }
        let step = device.info(info::device::IMAGE_PITCH_ALIGNMENT)?.max(1) as usize;
        if !pitch.is_multiple_of(step) {
            refuse!(
                Misaligned,
                "the row pitch is {pitch} pixels, but {device} needs a multiple of {step} in a buffer"
            );
        }
    }
    Ok(())
}
