//! Keeps a call from a driver that does not offer it: some exit or crash instead of refusing.

use std::sync::LazyLock;

use crate::capabilities::{Offer, platform_capabilities};
use crate::*;

/// What holds for every device in the process. A need that is met here takes no driver call.
struct Everywhere {
    offer: Offer,
    /// Any device, if all are on one platform and so share their extension functions.
    sole_platform: Option<&'static Capabilities>,
}

/// If the survey fails, nothing is known to hold, and every gate asks its own object.
static EVERYWHERE: LazyLock<Everywhere> = LazyLock::new(|| {
    let devices = survey().unwrap_or_default();
    let offer = devices.iter().map(|device| device.offer).reduce(Offer::shared_with);
    let alone = |first: &&Capabilities| devices.iter().all(|d| d.platform() == first.platform());
    Everywhere {
        offer: offer.unwrap_or(Offer::NOTHING),
        sole_platform: devices.first().copied().filter(alone),
    }
});

fn survey() -> Result<Vec<&'static Capabilities>> {
    let mut all = Vec::new();
    for platform in get_platform_ids()? {
        // SAFETY: platforms and root devices are always live.
        unsafe {
            let mut devices = get_device_ids(platform, DeviceType::ALL)?;
            // `ALL` leaves out custom devices, and drivers before 1.2 do not know them.
            let custom = get_device_ids(platform, DeviceType::CUSTOM);
            devices.extend(error::or_absent(custom, ErrorCode::INVALID_DEVICE_TYPE)?);
            for device in devices {
                all.push(capabilities(device)?);
            }
        }
    }
    Ok(all)
}

/// An object that leads to a device.
pub(crate) trait Subject: Copy {
    /// Whether [`EVERYWHERE`] speaks for this object.
    const IS_ON_A_DEVICE: bool = true;

    /// One of the object's devices: one that meets the need, if any does.
    unsafe fn candidate(self, need: Need) -> Result<&'static Capabilities>;
}

/// The core functions, if the live object `subject` offers what `function` needs.
#[inline]
pub(crate) unsafe fn needs<S: Subject>(
    subject: S,
    need: Need,
    function: &'static str,
) -> Result<&'static sys::Api> {
    let universal =
        matches!(need, Need::V1_0) || (S::IS_ON_A_DEVICE && EVERYWHERE.offer.meets(need));
    if !universal {
        // SAFETY: the caller keeps the object live.
        unsafe { subject.candidate(need) }?.require(need, function)?;
    }
    Ok(sys::api()?)
}

/// Its platform's extension functions, if the live object `subject` offers what `function` needs.
#[inline]
pub(crate) unsafe fn extension(
    subject: impl Subject,
    need: Need,
    function: &'static str,
) -> Result<&'static sys::Extensions> {
    let device = match EVERYWHERE.sole_platform {
        Some(device) if EVERYWHERE.offer.meets(need) => device,
        // SAFETY: the caller keeps the object live.
        _ => unsafe { subject.candidate(need) }?,
    };
    device.require(need, function)?;
    device.functions()
}

/// The name of a live object's platform, for working around one driver's bug.
pub(crate) unsafe fn platform_name(subject: impl Subject) -> Result<&'static str> {
    // SAFETY: the caller keeps the object live, and a platform always is.
    unsafe { Ok(platform_capabilities(subject.candidate(Need::V1_0)?.platform())?.name()) }
}

impl Subject for Platform {
    const IS_ON_A_DEVICE: bool = false;

    unsafe fn candidate(self, _: Need) -> Result<&'static Capabilities> {
        // SAFETY: the caller passes a valid platform.
        unsafe { platform_capabilities(self) }
    }
}

impl Subject for Device {
    unsafe fn candidate(self, _: Need) -> Result<&'static Capabilities> {
        // SAFETY: the caller keeps the device live.
        unsafe { capabilities(self) }
    }
}

impl Subject for &[Device] {
    unsafe fn candidate(self, need: Need) -> Result<&'static Capabilities> {
        let mut candidate = Err(Error::BadReply { function: "the query of an object's devices" });
        for &device in self {
            // SAFETY: the caller keeps the devices live.
            let offers = unsafe { capabilities(device) }?;
            candidate = Ok(offers);
            if offers.supports(need) {
                break;
            }
        }
        candidate
    }
}

macro_rules! subjects {
    ($($type:ty: $object:pat => $next:expr;)*) => {$(
        impl Subject for $type {
            unsafe fn candidate(self, need: Need) -> Result<&'static Capabilities> {
                let $object = self;
                // SAFETY: the caller keeps the object live, and it keeps what it was made from live.
                unsafe { $next.candidate(need) }
            }
        }
    )*};
}

subjects! {
    Context: context => get_info(context, info::context::DEVICES)?.as_slice();
    Queue: queue => get_info(queue, info::queue::DEVICE)?;
    Mem: mem => get_info(mem, info::mem::CONTEXT)?;
    Sampler: sampler => get_info(sampler, info::sampler::CONTEXT)?;
    Program: program => get_info(program, info::program::CONTEXT)?;
    Kernel: kernel => get_info(kernel, info::kernel::CONTEXT)?;
    (Program, Device): (_, device) => device;
    (Kernel, u32): (kernel, _) => kernel;
    (Kernel, Device): (_, device) => device;
    (Kernel, Device, usize): (_, device, _) => device;
    (Kernel, Device, [usize; 3]): (_, device, _) => device;
    (Context, *const std::ffi::c_void): (context, _) => context;
}

impl Subject for Event {
    unsafe fn candidate(self, need: Need) -> Result<&'static Capabilities> {
        // SAFETY: the caller keeps the event live. Its context comes first because its queue may
        // be gone; only OpenCL 1.0 lacks that query.
        unsafe {
            match get_info(self, info::event::CONTEXT.ungated()) {
                Ok(context) => context.candidate(need),
                Err(error) => {
                    get_info(self, info::event::COMMAND_QUEUE)?.ok_or(error)?.candidate(need)
                }
            }
        }
    }
}
