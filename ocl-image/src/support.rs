//! Which formats a context has.

use ocl_hl::extend::refuse;
use ocl_hl::ocl_core::{self as cl, MemFlags, MemType};
use ocl_hl::{Context, KernelAccess, Need, Queue, Result, info};

use crate::format::{channel_names, describe, is_invalid_pair, is_srgb};
use crate::{ChannelOrder, ChannelType, FillColor, ImageFormat, Kind};

/// The formats that images of kind `K` can have with this access, vendors' own included. The list is
/// empty if the devices lack the kind, or images altogether.
///
/// ```
/// use ocl_hl::{KernelAccess, Queue};
/// use ocl_image::format::{FixedFormat, Rgba};
/// use ocl_image::{Dim2, supported_formats};
///
/// let queue = Queue::auto()?;
/// let formats = supported_formats::<Dim2>(queue.context(), KernelAccess::ReadOnly)?;
/// assert!(formats.contains(&Rgba::<f32>::FORMAT));
/// # Ok::<(), ocl_hl::Error>(())
/// ```
///
/// # Errors
/// The driver does not answer.
#[doc(alias = "clGetSupportedImageFormats")]
pub fn supported_formats<K: Kind>(
    context: &Context,
    access: KernelAccess,
) -> Result<Vec<ImageFormat>> {
    listed(context, K::MEM_TYPE, access.into())
}

/// The formats that one kernel can both read and write, through a `read_write` parameter.
///
/// # Errors
/// The driver does not answer.
#[doc(alias = "CL_MEM_KERNEL_READ_AND_WRITE")]
pub fn read_write_formats<K: Kind>(context: &Context) -> Result<Vec<ImageFormat>> {
    for device in context.devices() {
        if !device.supports(Need::V2_0)
            || device.info(info::device::MAX_READ_WRITE_IMAGE_ARGS)? == 0
        {
            return Ok(Vec::new());
        }
    }
    listed(context, K::MEM_TYPE, MemFlags::KERNEL_READ_AND_WRITE)
}

/// The version of OpenCL that added this kind of image.
pub(crate) fn first_version(kind: MemType) -> Need {
    if matches!(kind, MemType::IMAGE2D | MemType::IMAGE3D) { Need::V1_0 } else { Need::V1_2 }
}

pub(crate) fn all_support(context: &Context, need: Need) -> bool {
    context.devices().iter().all(|device| device.supports(need))
}

pub(crate) fn is_rusticl(queue: &Queue) -> Result<bool> {
    Ok(queue.device().platform().name()? == "rusticl")
}

fn listed(context: &Context, kind: MemType, flags: MemFlags) -> Result<Vec<ImageFormat>> {
    if !all_support(context, first_version(kind)) {
        return Ok(Vec::new());
    }
    // SAFETY: the context is live.
    Ok(unsafe { cl::get_supported_image_formats(context.as_raw(), flags, kind) }?)
}

/// Some drivers make an image of a format that they do not list, and fail later.
pub(crate) fn check_format<K: Kind>(
    context: &Context,
    format: ImageFormat,
    access: KernelAccess,
) -> Result<()> {
    let formats = supported_formats::<K>(context, access)?;
    if formats.contains(&format) {
        return Ok(());
    }
    if is_invalid_pair(format) {
        let ImageFormat { order, data_type } = format;
        refuse!(
            InvalidInput,
            "the channel order {order:?} does not go with the type {data_type:?}"
        );
    }
    let nearest = formats.into_iter().min_by_key(|&other| distance(format, other));
    let mut advice = match nearest {
        Some(nearest) => format!("the nearest that it has is {}", describe(nearest)),
        None => "it has no format for that at all".to_owned(),
    };
    for other in [KernelAccess::ReadOnly, KernelAccess::WriteOnly] {
        if supported_formats::<K>(context, other)?.contains(&format) {
            advice += &format!(", and it has this one for KernelAccess::{other:?}");
        }
    }
    let names: Vec<_> = context.devices().iter().map(|device| device.name()).collect();
    let (names, format, kind) = (names.join(" with "), describe(format), K::TYPE_NAME);
    refuse!(Unsupported, "{names} has no {kind} of {format} for KernelAccess::{access:?}; {advice}")
}

/// Zero, in the type of colour that a kernel reads from this type of channel.
pub(crate) fn zero_color(data_type: ChannelType) -> FillColor {
    use ChannelType as T;
    match data_type {
        T::SIGNED_INT8 | T::SIGNED_INT16 | T::SIGNED_INT32 => FillColor::Int([0; 4]),
        T::UNSIGNED_INT8 | T::UNSIGNED_INT16 | T::UNSIGNED_INT32 => FillColor::Uint([0; 4]),
        _ => FillColor::Float([0.0; 4]),
    }
}

/// Least for a format that the same kernel can read, that loses nothing, and that wastes least.
fn distance(wanted: ImageFormat, other: ImageFormat) -> impl Ord {
    let has = channel_names(other.order);
    let missing = channel_names(wanted.order).chars().filter(|&c| c != 'x' && !has.contains(c));
    let bytes = |format: ImageFormat| format.data_type.channel_size().unwrap_or(1);
    let meaning = |order| {
        use ChannelOrder as O;
        (is_srgb(order), order == O::DEPTH, matches!(order, O::INTENSITY | O::LUMINANCE))
    };
    (
        !other.is_valid(),
        zero_color(wanted.data_type) != zero_color(other.data_type),
        missing.count(),
        bytes(wanted).saturating_sub(bytes(other)),
        wanted.data_type != other.data_type,
        meaning(wanted.order) != meaning(other.order),
        other.pixel_size(),
        !matches!(other.data_type, ChannelType::UNORM_INT8 | ChannelType::FLOAT),
        other.order,
    )
}
