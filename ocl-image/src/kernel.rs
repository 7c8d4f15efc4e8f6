//! Images and samplers as a kernel's parameters and arguments.

use std::marker::PhantomData;

use ocl_hl::extend::{Access, Binding};
use ocl_hl::ocl_core::{AccessQualifier, MemType};
use ocl_hl::{Arg, ArgFor, KernelAccess, Param, ParamKind};

use crate::{ChannelOrder, Dyn, FixedFormat, Format, ImageFormat, Kind};
use crate::{Image, ImageView, ImageViewMut, Pixels, Sampler};

fn param_kind<K: Kind>(format: Option<ImageFormat>, access: AccessQualifier) -> ParamKind {
    let order = format.map(|format| format.order);
    let is_depth = matches!(order, Some(ChannelOrder::DEPTH | ChannelOrder::DEPTH_STENCIL));
    let type_name = match K::MEM_TYPE {
        MemType::IMAGE2D if is_depth => "image2d_depth_t",
        MemType::IMAGE2D_ARRAY if is_depth => "image2d_array_depth_t",
        _ => K::TYPE_NAME,
    };
    ParamKind::Image { type_name, access }
}

macro_rules! params {
    ($($(#[$doc:meta])* $name:ident: $access:ident;)*) => {$(
        $(#[$doc])*
        #[derive(Debug)]
        pub struct $name<K, F = Dyn>(PhantomData<(K, F)>);

        impl<K: Kind, F: Format> Param for $name<K, F> {
            fn kind() -> ParamKind {
                param_kind::<K>(F::FIXED, AccessQualifier::$access)
            }
        }
    )*};
}

params! {
    /// A `read_only` image parameter of kind `K`, whose argument is `&image`.
    ///
    /// With a format `F` it takes only images of that format. Without, it takes any but a depth.
    ///
    /// ```
    /// use ocl_hl::{Program, Queue};
    /// use ocl_image::format::R;
    /// use ocl_image::{Dim2, Image2d, ReadImage, WriteImage};
    ///
    /// let queue = Queue::auto()?;
    /// let source = "kernel void halve(read_only image2d_t from, write_only image2d_t to) {
    ///     int2 at = (int2)(get_global_id(0), get_global_id(1));
    ///     write_imagef(to, at, read_imagef(from, at) / 2);
    /// }";
    /// let program = Program::build(queue.context(), source)?;
    /// let halve = program.kernel::<(ReadImage<Dim2>, WriteImage<Dim2>)>("halve")?;
    ///
    /// let from = Image2d::<R<f32>>::from_slice(&queue, [2, 1], &[1.0, 3.0])?;
    /// let mut to = Image2d::<R<f32>>::zeroed(&queue, from.size())?;
    /// // SAFETY: each work-item touches its own pixel, which both images have.
    /// unsafe { halve.launch(&queue, from.size(), (&from, &mut to)) }?;
    /// assert_eq!(to.to_vec(&queue)?, [0.5, 1.5]);
    /// # Ok::<(), ocl_hl::Error>(())
    /// ```
    ReadImage: READ_ONLY;
    /// A `write_only` image parameter, whose argument is `&mut image`. Pixels that the kernel does
    /// not write keep their values. `K` and `F` are as for [`ReadImage`].
    WriteImage: WRITE_ONLY;
    /// A `read_write` image parameter, whose argument is `&mut image` of one of the
    /// [`read_write_formats`](crate::read_write_formats). `K` and `F` are as for [`ReadImage`].
    ///
    /// ```
    /// use ocl_hl::{Program, Queue, Version};
    /// use ocl_image::format::{FixedFormat, R};
    /// use ocl_image::{Dim1, Image1d, ReadWriteImage, read_write_formats};
    ///
    /// let queue = Queue::auto()?;
    /// if read_write_formats::<Dim1>(queue.context())?.contains(&R::<i32>::FORMAT) {
    ///     let source = "kernel void negate(read_write image1d_t row) {
    ///         int x = get_global_id(0);
    ///         write_imagei(row, x, -read_imagei(row, x));
    ///     }";
    ///     let language = queue.device().version().min(Version::V3_0);
    ///     let program = Program::builder(queue.context()).source(source).language(language).build()?;
    ///     let negate = program.kernel::<(ReadWriteImage<Dim1>,)>("negate")?;
    ///
    ///     let mut row = Image1d::<R<i32>>::from_slice(&queue, [2], &[1, -2])?;
    ///     // SAFETY: each work-item touches its own pixel.
    ///     unsafe { negate.launch(&queue, row.size(), (&mut row,)) }?;
    ///     assert_eq!(row.to_vec(&queue)?, [-1, 2]);
    /// }
    /// # Ok::<(), ocl_hl::Error>(())
    /// ```
    ReadWriteImage: READ_WRITE;
}

#[inline]
fn binding<K: Kind, F: Format>(image: &Pixels<K, F>, access: Access) -> Binding<'_> {
    let offered = match (access, image.kernel_access()) {
        (Access::Read, _) => AccessQualifier::READ_ONLY,
        (_, KernelAccess::WriteOnly) => AccessQualifier::WRITE_ONLY,
        _ => AccessQualifier::NONE,
    };
    Binding::memory(param_kind::<K>(Some(image.format()), offered), image.memory(), access)
}

macro_rules! arguments {
    ($access:ident for $params:tt: $($arg:ty),*) => {$(
        // SAFETY: the binding names the image's own type, and writes only through `&mut`.
        unsafe impl<K: Kind, F: Format> Arg for $arg {
            #[inline]
            fn binding(&self) -> Binding<'_> {
                binding(self, Access::$access)
            }
        }
        arguments!($arg: $params);
    )*};
    ($arg:ty: [$($param:ident),*]) => {$(
        // SAFETY: it is an image of that kind. A launch checks what depends on its flags and format.
        unsafe impl<K: Kind, F: Format> ArgFor<$param<K>> for $arg {}
        // SAFETY: the same.
        unsafe impl<K: Kind, F: FixedFormat> ArgFor<$param<K, F>> for $arg {}
    )*};
}

arguments!(Read for [ReadImage]:
    &Pixels<K, F>, &Image<K, F>, &ImageView<'_, K, F>, &ImageViewMut<'_, K, F>);
arguments!(Write for [WriteImage, ReadWriteImage]:
    &mut Pixels<K, F>, &mut Image<K, F>, &mut ImageViewMut<'_, K, F>);

impl Param for Sampler {
    fn kind() -> ParamKind {
        ParamKind::Sampler
    }
}

// SAFETY: it is a sampler.
unsafe impl Arg for &Sampler {
    fn binding(&self) -> Binding<'_> {
        Binding::sampler(&self.handle, &self.keeper)
    }
}

// SAFETY: the kinds are the same.
unsafe impl ArgFor<Sampler> for &Sampler {}
