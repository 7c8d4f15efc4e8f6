//! Platforms, devices and their clocks.

use std::ffi::c_void;
use std::ptr::NonNull;
use std::sync::Mutex;

use crate::callback::lock;
use crate::error::or_absent;
use crate::gate::needs;
use crate::info::list;
use crate::*;

/// Drivers start up in their first listing. PoCL shows a second thread its devices half built.
static LISTING: Mutex<()> = Mutex::new(());

/// Every platform. The list is empty if no driver is installed.
///
/// # Errors
///
/// [`Error::Library`] if there is no OpenCL library.
#[doc(alias = "clGetPlatformIDs")]
pub fn get_platform_ids() -> Result<Vec<Platform>> {
    let _alone = lock(&LISTING);
    // SAFETY: `list` passes an array of `len` entries.
    let all = list("clGetPlatformIDs", |len, ids, count| unsafe {
        call!(clGetPlatformIDs(len, ids, count))
    });
    or_absent(all, ErrorCode::PLATFORM_NOT_FOUND_KHR)
}

/// A platform's devices of the given types, which may be none.
#[doc = contract!()]
#[doc(alias = "clGetDeviceIDs")]
pub unsafe fn get_device_ids(platform: Platform, types: DeviceType) -> Result<Vec<Device>> {
    let _alone = lock(&LISTING);
    // SAFETY: the platform is valid, and `list` passes an array of `len` entries.
    let all = list("clGetDeviceIDs", |len, ids, count| unsafe {
        call!(clGetDeviceIDs(platform.as_raw(), types.bits(), len, ids, count))
    });
    or_absent(all, ErrorCode::DEVICE_NOT_FOUND)
}

/// How to split a device.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Partition<'a> {
    /// Into as many sub-devices as fit, each with this many compute units.
    Equally(u32),
    /// Into one sub-device for each entry, with that many compute units.
    ByCounts(&'a [u32]),
    /// Along one level of the memory hierarchy.
    ByAffinityDomain(AffinityDomain),
}

/// Splits a device. The caller releases each sub-device.
#[doc = contract!()]
#[doc(alias = "clCreateSubDevices")]
pub unsafe fn create_sub_devices(device: Device, partition: Partition<'_>) -> Result<Vec<Device>> {
    const F: &str = "clCreateSubDevices";
    let (kind, values) = match partition {
        Partition::Equally(units) => (PartitionKind::EQUALLY, vec![units as isize]),
        Partition::ByCounts(counts) => {
            (PartitionKind::BY_COUNTS, counts.iter().map(|&units| units as isize).collect())
        }
        Partition::ByAffinityDomain(domain) => {
            (PartitionKind::BY_AFFINITY_DOMAIN, vec![domain.bits() as isize])
        }
    };
    // A zero would end the list early.
    check::not_empty(F, "size of a sub-device", values.is_empty() || values.contains(&0))?;
    // The first zero ends a list of counts, and the second the properties.
    let properties = [&[kind.0], &values[..], &[0, 0]].concat();
    // SAFETY: the device is live, the properties are terminated, and `ids` has `len` entries.
    list(F, |len, ids, count| unsafe {
        call!(clCreateSubDevices(device.as_raw(), properties.as_ptr(), len, ids, count)
            if needs(device, Need::SubDevices))
    })
}

/// The device's clock and the host's, read together, in nanoseconds.
#[doc = contract!()]
#[doc(alias = "clGetDeviceAndHostTimer")]
pub unsafe fn get_device_and_host_timer(device: Device) -> Result<(u64, u64)> {
    let (mut on_device, mut on_host) = (0, 0);
    // SAFETY: the device is live.
    unsafe {
        call!(clGetDeviceAndHostTimer(device.as_raw(), &mut on_device, &mut on_host)
            if needs(device, Need::HostTimer))
    }?;
    Ok((on_device, on_host))
}

/// The host's clock as the device sees it, in nanoseconds.
#[doc = contract!()]
#[doc(alias = "clGetHostTimer")]
pub unsafe fn get_host_timer(device: Device) -> Result<u64> {
    let mut now = 0;
    // SAFETY: the device is live.
    unsafe { call!(clGetHostTimer(device.as_raw(), &mut now) if needs(device, Need::HostTimer)) }?;
    Ok(now)
}

/// Lets a platform free its compiler. The next build loads it again.
#[doc = contract!()]
#[doc(alias = "clUnloadPlatformCompiler")]
pub unsafe fn unload_platform_compiler(platform: Platform) -> Result<()> {
    // SAFETY: the platform is valid.
    unsafe { call!(clUnloadPlatformCompiler(platform.as_raw()) if needs(platform, Need::V1_2)) }
}

/// The OpenCL 1.0 form of [`unload_platform_compiler`].
///
/// # Errors
///
/// If there is no OpenCL library, or it lacks the function.
#[doc(alias = "clUnloadCompiler")]
pub fn unload_compiler() -> Result<()> {
    // SAFETY: the call takes nothing, and is only a hint.
    unsafe { call!(clUnloadCompiler()) }
}

/// The address of a platform's extension function. An address does not prove that a device has the
/// extension. [`Capabilities::functions`] has the known ones with their types.
#[doc = contract!()]
#[doc(alias = "clGetExtensionFunctionAddressForPlatform")]
pub unsafe fn get_extension_function_address_for_platform(
    platform: Platform,
    name: &str,
) -> Result<Option<NonNull<c_void>>> {
    let name = check::c_string("clGetExtensionFunctionAddressForPlatform", "name", name)?;
    // SAFETY: the platform is valid, and the name is a C string.
    Ok(NonNull::new(unsafe {
        function!(needs(platform, Need::V1_2) => clGetExtensionFunctionAddressForPlatform)(
            platform.as_raw(),
            name.as_ptr(),
        )
    }))
}

/// The OpenCL 1.0 form of [`get_extension_function_address_for_platform`].
///
/// # Errors
///
/// If the name holds a NUL, there is no OpenCL library, or it lacks the function.
#[doc(alias = "clGetExtensionFunctionAddress")]
pub fn get_extension_function_address(name: &str) -> Result<Option<NonNull<c_void>>> {
    let name = check::c_string("clGetExtensionFunctionAddress", "name", name)?;
    // SAFETY: the name is a C string.
    Ok(NonNull::new(unsafe { function!(clGetExtensionFunctionAddress)(name.as_ptr()) }))
}
