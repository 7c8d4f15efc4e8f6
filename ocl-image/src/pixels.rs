//! What every image can do, whoever owns it.

use std::fmt;
use std::marker::PhantomData;
use std::{ptr, slice};

use ocl_hl::extend::{Access, Command, Memory, refuse};
use ocl_hl::ocl_core::{self as cl, ImageRegion, MemFlags, MemType, MigrationFlags};
use ocl_hl::{Context, KernelAccess, Query, Queue, Result, info};

use crate::format::describe;
use crate::kind::own_axes;
use crate::{Dyn, Format, HostRegion, ImageFormat, Kind};

/// The most that a transfer keeps in one piece.
const LARGEST_PIXEL: usize = 64;

/// The buffer that an image lies in, as the same memory.
pub(crate) struct Parent {
    pub(crate) memory: Memory,
    pub(crate) object: cl::Mem,
    /// In bytes. A 1D image has none.
    pub(crate) row_pitch: usize,
}

/// An image without its types.
pub(crate) struct Untyped {
    pub(crate) memory: Memory,
    pub(crate) object: cl::Mem,
    pub(crate) kind: MemType,
    pub(crate) parent: Option<Parent>,
    /// An empty image has an object of its own all the same, so that a kernel can take it.
    pub(crate) size: [usize; 3],
    pub(crate) format: ImageFormat,
    /// The driver's own figure, which every length on the host rests on.
    pub(crate) pixel_size: usize,
    /// False over a buffer that has other bytes too.
    pub(crate) fills_memory: bool,
}

impl Untyped {
    /// `memory` is an image of kind `K`, and of this size and format. It is checked against `F`.
    pub(crate) fn new<K: Kind, F: Format>(
        memory: Memory,
        size: [usize; 3],
        format: ImageFormat,
    ) -> Result<Self> {
        let Some(object) = memory.object() else { refuse!(InvalidInput, "the memory is no image") };
        // SAFETY: `memory` keeps the object live.
        let pixel_size = unsafe { cl::get_info(object, info::image::ELEMENT_SIZE) }?;
        if !(1..=LARGEST_PIXEL).contains(&pixel_size) {
            refuse!(
                Unsupported,
                "the driver gives a pixel of {} {pixel_size} bytes, but 1 to {LARGEST_PIXEL} can be used",
                describe(format)
            );
        }
        let image = Self {
            memory,
            object,
            kind: K::MEM_TYPE,
            parent: None,
            size,
            format,
            pixel_size,
            fills_memory: true,
        };
        image.check_cast::<F>().map(|()| image)
    }

    pub(crate) fn check_cast<F: Format>(&self) -> Result<()> {
        let Some(wanted) = F::FIXED else { return Ok(()) };
        if wanted != self.format {
            let (actual, wanted) = (describe(self.format), describe(wanted));
            refuse!(InvalidInput, "the image's format is {actual}, not {wanted}");
        }
        if self.pixel_size != size_of::<F::Element>() {
            refuse!(
                Unsupported,
                "the driver gives a pixel of {} {} bytes, not {}; use the Dyn format",
                describe(wanted),
                self.pixel_size,
                size_of::<F::Element>()
            );
        }
        Ok(())
    }

    /// The buffer of a 1D image over one, which transfers, copies and maps use in its place. On
    /// such images PoCL 3 crashes in copies, and Rusticl moves the wrong bytes.
    #[inline]
    pub(crate) fn linear(&self) -> Option<&Parent> {
        self.parent.as_ref().filter(|_| self.kind == MemType::IMAGE1D_BUFFER)
    }

    /// Whether writing `region` leaves no byte of the memory as it was.
    #[inline]
    pub(crate) fn is_all(&self, region: ImageRegion) -> bool {
        self.fills_memory && region.size == self.size
    }

    #[inline]
    pub(crate) fn bytes_of(&self, region: ImageRegion) -> usize {
        region.size.iter().product::<usize>() * self.pixel_size
    }
}

/// The pixels of an image of kind `K` and format `F`. This is to [`Image`](crate::Image) as `[T]` is
/// to `Vec<T>`.
///
/// Images and [views](crate::ImageView) deref to it, so a function that takes `&Pixels<K, F>` or
/// `&mut Pixels<K, F>` works with each. Reading takes `&`, and writing takes `&mut`.
///
/// ```
/// use ocl_hl::{Queue, Result};
/// use ocl_image::format::R;
/// use ocl_image::{Image3d, Kind, Pixels};
///
/// fn sum<K: Kind>(queue: &Queue, image: &Pixels<K, R<u32>>) -> Result<u32> {
///     Ok(image.map(queue, ..)?.rows().flatten().sum())
/// }
///
/// let queue = Queue::auto()?;
/// let volume = Image3d::from_slice(&queue, [2, 1, 2], &[1, 2, 3, 4])?;
/// assert_eq!(sum(&queue, &volume)?, 10);
/// # Ok::<(), ocl_hl::Error>(())
/// ```
///
/// It is unsized, so an image that is lent this way cannot be moved out of the loan:
///
/// ```compile_fail,E0277
/// use ocl_image::{Dim2, Pixels};
///
/// fn steal(lent: &mut Pixels<Dim2>, other: &mut Pixels<Dim2>) {
///     std::mem::swap(lent, other);
/// }
/// ```
///
/// # Errors
/// Besides those that it lists, any method that takes a queue fails if the queue is of another
/// context, the image is still mapped, its flags forbid the use, or its contents come from a
/// command that failed.
#[repr(transparent)]
pub struct Pixels<K, F = Dyn> {
    types: PhantomData<(K, F)>,
    /// Always one.
    image: [Untyped],
}

impl<K: Kind, F: Format> Pixels<K, F> {
    /// `image` is of kind `K`, and has passed [`Untyped::check_cast`] for `F`.
    #[inline]
    pub(crate) fn of(image: &Untyped) -> &Self {
        // SAFETY: `Self` is a transparent wrapper.
        unsafe { &*(ptr::from_ref(slice::from_ref(image)) as *const Self) }
    }

    /// As for [`of`](Self::of), and the image may be written.
    #[inline]
    pub(crate) fn of_mut(image: &mut Untyped) -> &mut Self {
        // SAFETY: `Self` is a transparent wrapper.
        unsafe { &mut *(ptr::from_mut(slice::from_mut(image)) as *mut Self) }
    }

    #[inline]
    pub(crate) fn untyped(&self) -> &Untyped {
        &self.image[0]
    }

    #[inline]
    pub(crate) fn locate(&self, region: &impl HostRegion<K::Coords>) -> Result<ImageRegion> {
        region.locate(self.size())
    }

    /// The memory, to name in a [`Command`]. For use by memory types.
    #[inline]
    pub fn memory(&self) -> &Memory {
        &self.untyped().memory
    }

    /// The pixels along each axis.
    #[inline]
    pub fn size(&self) -> K::Coords {
        own_axes::<K>(self.untyped().size)
    }

    /// The number of pixels.
    pub fn len(&self) -> usize {
        self.untyped().size.iter().product()
    }

    /// Whether there are no pixels.
    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    /// The format of the pixels.
    pub fn format(&self) -> ImageFormat {
        self.untyped().format
    }

    /// The bytes in one pixel.
    pub fn pixel_size(&self) -> usize {
        self.untyped().pixel_size
    }

    /// The image's context.
    pub fn context(&self) -> &Context {
        self.memory().context()
    }

    /// What kernels may do with the image.
    pub fn kernel_access(&self) -> KernelAccess {
        kernel_access_of(self.memory())
    }

    /// The same image as [`Dyn`], or a dynamic one as its fixed format.
    ///
    /// # Errors
    /// The image has another format than `G`.
    pub fn cast<G: Format>(&self) -> Result<&Pixels<K, G>> {
        self.untyped().check_cast::<G>()?;
        Ok(Pixels::of(self.untyped()))
    }

    /// Like [`cast`](Self::cast), for writing.
    ///
    /// # Errors
    /// As for `cast`.
    pub fn cast_mut<G: Format>(&mut self) -> Result<&mut Pixels<K, G>> {
        self.untyped().check_cast::<G>()?;
        Ok(Pixels::of_mut(&mut self.image[0]))
    }

    /// Starts moving the image to the queue's device, ahead of its use there.
    ///
    /// # Errors
    /// The driver is older than OpenCL 1.2.
    #[doc(alias = "clEnqueueMigrateMemObjects")]
    pub fn migrate(&mut self, queue: &Queue) -> Result<()> {
        let (objects, flags) = ([self.untyped().object], MigrationFlags::empty());
        let mut command = Command::new(queue, "migrate");
        command.uses(self.memory(), Access::Write).moves(self.len() * self.pixel_size());
        // SAFETY: it is one command, on this image alone, whose borrow is mutable.
        unsafe {
            command
                .submit(|raw, order| cl::enqueue_migrate_mem_objects(raw, &objects, flags, order))
        }
    }

    /// Asks the driver one of [`info::image`] or [`info::mem`].
    ///
    /// # Errors
    /// The driver does not know the query.
    #[doc(alias("clGetImageInfo", "clGetMemObjectInfo"))]
    pub fn info<R>(&self, query: Query<cl::Mem, R>) -> Result<R> {
        // SAFETY: `self` keeps the object live.
        Ok(unsafe { cl::get_info(self.untyped().object, query) }?)
    }

    /// The driver's handle, valid while `self` lives, for raw commands on `queue` that read it.
    /// Those that are enqueued next come after this library's writes.
    ///
    /// # Errors
    /// Only those of every method that takes a queue.
    pub fn as_raw(&self, queue: &Queue) -> Result<cl::Mem> {
        // SAFETY: it only reads.
        unsafe { self.memory().expose(queue, Access::Read) }
    }

    /// Like [`as_raw`](Self::as_raw), for raw commands that write it. This library's later commands
    /// come after them only on that queue, and only if it is in order.
    ///
    /// # Errors
    /// As for `as_raw`.
    pub fn as_raw_mut(&mut self, queue: &Queue) -> Result<cl::Mem> {
        // SAFETY: the borrow is mutable.
        unsafe { self.memory().expose(queue, Access::Write) }
    }
}

pub(crate) fn kernel_access_of(memory: &Memory) -> KernelAccess {
    match memory.flags() {
        flags if flags.contains(MemFlags::READ_ONLY) => KernelAccess::ReadOnly,
        flags if flags.contains(MemFlags::WRITE_ONLY) => KernelAccess::WriteOnly,
        _ => KernelAccess::ReadWrite,
    }
}

impl<K: Kind, F: Format> fmt::Debug for Pixels<K, F> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} {:?} of {}", K::TYPE_NAME, self.size(), describe(self.format()))
    }
}

/// Lets a type with a field `image` stand for [`Pixels`], mutably too after `mut`.
macro_rules! derefs_to_pixels {
    ($name:ident $(<$life:lifetime>)?) => {
        impl<K: Kind, F: Format> std::ops::Deref for $name<$($life,)? K, F> {
            type Target = $crate::Pixels<K, F>;

            #[inline]
            fn deref(&self) -> &Self::Target {
                $crate::Pixels::of(&self.image)
            }
        }

        impl<K: Kind, F: Format> std::fmt::Debug for $name<$($life,)? K, F> {
            fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
                (**self).fmt(f)
            }
        }
    };
    (mut $name:ident $(<$life:lifetime>)?) => {
        $crate::pixels::derefs_to_pixels!($name $(<$life>)?);

        impl<K: Kind, F: Format> std::ops::DerefMut for $name<$($life,)? K, F> {
            #[inline]
            fn deref_mut(&mut self) -> &mut Self::Target {
                $crate::Pixels::of_mut(&mut self.image)
            }
        }
    };
}
pub(crate) use derefs_to_pixels;
