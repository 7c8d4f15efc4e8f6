//! Contexts.

use crate::callback::Listener;
use crate::gate::needs;
use crate::property::context_property_list;
use crate::*;

/// Receives a context's error reports: a message, and data in the vendor's own format.
///
/// It is dropped when [`release`] has balanced the context's creation and every [`retain`].
pub type ContextNotify = Box<dyn Fn(&str, &[u8]) + Send + Sync>;

/// Creates a context of devices from one platform. `CL_CONTEXT_PLATFORM` is filled in.
#[doc = contract!("An address in a property is valid for that property.")]
#[doc(alias = "clCreateContext")]
pub unsafe fn create_context(
    devices: &[Device],
    properties: &[Property],
    notify: Option<ContextNotify>,
) -> Result<Context> {
    const F: &str = "clCreateContext";
    let (count, ids) = check::filled_array(F, "list of devices", devices)?;
    // SAFETY: the devices are live, and the list is terminated.
    unsafe {
        let platform = get_info(devices[0], info::device::PLATFORM)?;
        let list = checked_properties(F, platform, devices, properties)?;
        Listener::attach(notify, |notify, ticket| {
            create!(clCreateContext(list.as_ptr(), count, ids, notify, ticket))
        })
    }
}

/// Creates a context of a platform's devices of the given types.
#[doc = contract!("An address in a property is valid for that property.")]
#[doc(alias = "clCreateContextFromType")]
pub unsafe fn create_context_from_type(
    platform: Platform,
    types: DeviceType,
    properties: &[Property],
    notify: Option<ContextNotify>,
) -> Result<Context> {
    const F: &str = "clCreateContextFromType";
    // SAFETY: the platform is valid, and the list is terminated.
    unsafe {
        // This also starts the driver up under the listing's lock.
        let devices = get_device_ids(platform, types)?;
        if devices.is_empty() {
            return Err(Error::Driver { function: F, code: ErrorCode::DEVICE_NOT_FOUND });
        }
        let list = checked_properties(F, platform, &devices, properties)?;
        Listener::attach(notify, |notify, ticket| {
            create!(clCreateContextFromType(list.as_ptr(), types.bits(), notify, ticket))
        })
    }
}

unsafe fn checked_properties(
    function: &'static str,
    platform: Platform,
    devices: &[Device],
    properties: &[Property],
) -> Result<Vec<isize>> {
    for &device in devices {
        // SAFETY: the caller keeps the devices live.
        let same = unsafe { get_info(device, info::device::PLATFORM) }? == platform;
        // The loader would hand one vendor's device to another's driver.
        check::agree(function, same, "the devices belong to different platforms")?;
        #[cfg(feature = "gl")]
        if properties.iter().any(|property| property.is_gl()) {
            // SAFETY: as above.
            unsafe { needs(device, Need::GlSharing, function) }?;
        }
    }
    context_property_list(function, platform, properties)
}

/// Runs a closure when the context is destroyed. The last one registered runs first.
#[doc = contract!()]
#[doc(alias = "clSetContextDestructorCallback")]
pub unsafe fn set_context_destructor_callback(
    context: Context,
    destroyed: impl FnOnce() + Send + 'static,
) -> Result<()> {
    // SAFETY: the context is live.
    let register = |ticket| unsafe {
        call!(clSetContextDestructorCallback(context.as_raw(), Some(callback::with_object), ticket)
            if needs(context, Need::V3_0))
    };
    callback::once(|_, _| destroyed(), register)
}
