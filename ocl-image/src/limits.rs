//! How large an image can be.

use ocl_hl::extend::refuse;
use ocl_hl::info::device;
use ocl_hl::ocl_core::MemType;
use ocl_hl::{Context, Need, Result};

use crate::Kind;
use crate::kind::own_axes;
use crate::support::first_version;

/// Refuses an image that a device of `context` cannot hold.
pub(crate) fn check_size<K: Kind>(
    context: &Context,
    size: [usize; 3],
    pixel_size: usize,
) -> Result<()> {
    let (width, height) = (device::IMAGE2D_MAX_WIDTH, device::IMAGE2D_MAX_HEIGHT);
    let (wide, high, layers) =
        (("wide", width), ("high", height), ("layers deep", device::IMAGE_MAX_ARRAY_SIZE));
    let limits: &[_] = match K::MEM_TYPE {
        MemType::IMAGE1D => &[wide],
        MemType::IMAGE1D_BUFFER => &[("wide", device::IMAGE_MAX_BUFFER_SIZE)],
        MemType::IMAGE1D_ARRAY => &[wide, layers],
        MemType::IMAGE2D => &[wide, high],
        MemType::IMAGE2D_ARRAY => &[wide, high, layers],
        _ => &[
            ("wide", device::IMAGE3D_MAX_WIDTH),
            ("high", device::IMAGE3D_MAX_HEIGHT),
            ("deep", device::IMAGE3D_MAX_DEPTH),
        ],
    };
    let (kind, asked) = (K::TYPE_NAME, own_axes::<K>(size));
    for device in context.devices() {
        device.capabilities().require(Need::Images, kind)?;
        device.capabilities().require(first_version(K::MEM_TYPE), kind)?;
        if K::MEM_TYPE == MemType::IMAGE3D && size[2] == 1 {
            device.capabilities().require(Need::V1_2, "an image3d_t of one slice")?;
        }
        for (&(axis, query), length) in limits.iter().zip(size) {
            let most = device.info(query)?;
            if length > most {
                refuse!(
                    OutOfRange,
                    "an {kind} of {asked:?} is {length} {axis}, but {device} allows at most {most} ({})",
                    query.name()
                );
            }
        }
        let most = device.info(device::MAX_MEM_ALLOC_SIZE)?.min(isize::MAX as u64);
        let bytes = size.iter().fold(pixel_size as u128, |all, &n| all.saturating_mul(n as u128));
        if bytes > most.into() {
            refuse!(
                OutOfRange,
                "an {kind} of {asked:?} takes {bytes} bytes, but {device} allocates at most {most} at once"
            );
        }
    }
    Ok(())
}
