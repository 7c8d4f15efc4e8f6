//! Devices.

mod platform;
mod select;

use std::fmt;
use std::hash::{Hash, Hasher};
use std::sync::Arc;
use std::time::Duration;

use ocl_core::{self as cl, Capabilities, DeviceType, Need, Partition, Query, Version, info};

pub use self::platform::{Platform, is_pocl_before_7};
use crate::Result;
use crate::owned::Reference;

/// A GPU, a CPU or a part of one. Clones are the same device.
///
/// ```
/// use ocl_hl::{Device, Need, info};
///
/// let device = Device::auto()?;
/// let units = device.info(info::device::MAX_COMPUTE_UNITS)?;
/// println!("{device}: {units} compute units, SVM: {}", device.supports(Need::Svm));
/// # Ok::<(), ocl_hl::Error>(())
/// ```
#[derive(Clone)]
pub struct Device(Arc<Description>);

struct Description {
    handle: cl::Device,
    _reference: Option<Reference<cl::Device>>,
    parent: Option<Device>,
    capabilities: &'static Capabilities,
    kind: DeviceType,
    shares_host_memory: bool,
    limits: Limits,
}

/// The limits that are checked on every use, and so are asked for once.
pub(crate) struct Limits {
    pub(crate) largest_allocation: usize,
    pub(crate) base_alignment: usize,
    pub(crate) local_memory: usize,
    pub(crate) group_sides: [usize; 3],
    pub(crate) non_uniform_groups: bool,
}

impl Device {
    /// Every device of every platform. The list is empty if there is no driver.
    ///
    /// # Errors
    /// No platform could list its devices, and one of them said why.
    pub fn all() -> Result<Vec<Self>> {
        let (mut devices, mut failure) = (Vec::new(), None);
        for platform in Platform::all()? {
            match platform.devices() {
                Ok(listed) => devices.extend(listed),
                // One broken driver must not hide the others.
                Err(error) => {
                    log::warn!("{platform:?}: {error}");
                    failure = Some(error);
                }
            }
        }
        failure.filter(|_| devices.is_empty()).map_or(Ok(devices), Err)
    }

    /// The device's name.
    pub fn name(&self) -> &str {
        self.0.capabilities.name()
    }

    /// Whether it is a GPU, a CPU or something else.
    pub fn kind(&self) -> DeviceType {
        self.0.kind
    }

    /// The device's own OpenCL version, which may be older than its platform's.
    #[inline]
    pub fn version(&self) -> Version {
        self.0.capabilities.version()
    }

    /// Whether the device offers a version, an extension or an optional feature.
    pub fn supports(&self, need: Need) -> bool {
        self.0.capabilities.supports(need)
    }

    /// Everything that the device offers.
    pub fn capabilities(&self) -> &'static Capabilities {
        self.0.capabilities
    }

    /// Whether the device works in the host's memory, as CPUs and integrated GPUs do.
    pub fn shares_host_memory(&self) -> bool {
        self.0.shares_host_memory
    }

    /// The device's platform.
    pub fn platform(&self) -> Platform {
        Platform(self.0.capabilities.platform())
    }

    /// The device that [`partition`](Self::partition) made this one from.
    pub fn parent(&self) -> Option<&Self> {
        self.0.parent.as_ref()
    }

    /// Asks the driver one of [`info::device`].
    ///
    /// # Errors
    /// The query needs a version or an extension that the device lacks.
    #[doc(alias = "clGetDeviceInfo")]
    pub fn info<T>(&self, query: Query<cl::Device, T>) -> Result<T> {
        // SAFETY: `self` keeps the device live.
        Ok(unsafe { cl::get_info(self.as_raw(), query) }?)
    }

    /// Divides the device's compute units among new devices.
    ///
    /// # Errors
    /// The device cannot be divided, or not in this way.
    #[doc(alias = "clCreateSubDevices")]
    pub fn partition(&self, partition: Partition<'_>) -> Result<Vec<Self>> {
        // SAFETY: `self` keeps the device live, and each new reference is ours.
        unsafe {
            let parts = cl::create_sub_devices(self.as_raw(), partition)?;
            let parts: Vec<_> = parts.into_iter().map(|part| Reference::adopt(part)).collect();
            let describe = |part: Reference<_>| Self::describe(part.get(), Some(part), Some(self));
            parts.into_iter().map(describe).collect()
        }
    }

    /// The device's clock, which profiles use, and the driver's host clock, at the same moment.
    ///
    /// # Errors
    /// The platform has no host timer.
    #[doc(alias("clGetDeviceAndHostTimer", "clGetHostTimer"))]
    pub fn clocks(&self) -> Result<(Duration, Duration)> {
        // SAFETY: `self` keeps the device live.
        let (device, host) = unsafe { cl::get_device_and_host_timer(self.as_raw()) }?;
        Ok((Duration::from_nanos(device), Duration::from_nanos(host)))
    }

    /// The driver's handle, valid while `self` lives.
    #[inline]
    pub fn as_raw(&self) -> cl::Device {
        self.0.handle
    }

    /// The driver's handle, with a reference that the caller must release.
    ///
    /// # Errors
    /// The driver refuses.
    pub fn into_raw(self) -> Result<cl::Device> {
        // SAFETY: `self` keeps the device live.
        unsafe { cl::retain(self.as_raw()) }?;
        Ok(self.as_raw())
    }

    /// Takes over the caller's reference to `device`.
    ///
    /// # Errors
    /// The driver does not answer. The reference is released all the same.
    ///
    /// # Safety
    /// `device` is live, and the caller gives up one reference.
    pub unsafe fn adopt_raw(device: cl::Device) -> Result<Self> {
        // SAFETY: passed on to the caller.
        unsafe { Self::describe(device, Some(Reference::adopt(device)), None) }
    }

    /// Takes a reference of its own to `device`.
    ///
    /// # Errors
    /// The driver does not answer.
    ///
    /// # Safety
    /// `device` is live.
    pub unsafe fn retain_raw(device: cl::Device) -> Result<Self> {
        // SAFETY: passed on to the caller, and the new reference is ours.
        unsafe {
            cl::retain(device)?;
            Self::adopt_raw(device)
        }
    }

    /// # Safety
    /// `handle` is a root device, or `reference` keeps it live.
    unsafe fn describe(
        handle: cl::Device,
        reference: Option<Reference<cl::Device>>,
        parent: Option<&Self>,
    ) -> Result<Self> {
        use info::device::*;
        let bytes = |bytes: u64| usize::try_from(bytes).unwrap_or(usize::MAX);
        // SAFETY: passed on to the caller.
        let description = unsafe {
            let (capabilities, kind) = (cl::capabilities(handle)?, cl::get_info(handle, TYPE)?);
            let version = capabilities.version();
            let sides = cl::get_info(handle, MAX_WORK_ITEM_SIZES)?;
            let limits = Limits {
                largest_allocation: bytes(cl::get_info(handle, MAX_MEM_ALLOC_SIZE)?),
                base_alignment: (cl::get_info(handle, MEM_BASE_ADDR_ALIGN)? as usize / 8).max(1),
                local_memory: bytes(cl::get_info(handle, LOCAL_MEM_SIZE)?),
                group_sides: std::array::from_fn(|axis| sides.get(axis).copied().unwrap_or(1)),
                non_uniform_groups: match version >= Version::V3_0 {
                    true => cl::get_info(handle, NON_UNIFORM_WORK_GROUP_SUPPORT)?,
                    false => version >= Version::V2_0,
                },
            };
            // The query is deprecated, and a driver may have dropped it.
            let unified = cl::get_info(handle, HOST_UNIFIED_MEMORY);
            let shares_host_memory = unified.unwrap_or(kind.contains(DeviceType::CPU));
            let (_reference, parent) = (reference, parent.cloned());
            Description {
                handle,
                _reference,
                parent,
                capabilities,
                kind,
                shares_host_memory,
                limits,
            }
        };
        Ok(Self(Arc::new(description)))
    }

    /// Whether it is the host's processor. A simulator claims to be that and every other kind too.
    pub(crate) fn is_cpu(&self) -> bool {
        self.kind() - DeviceType::DEFAULT == DeviceType::CPU
    }

    #[inline]
    pub(crate) fn limits(&self) -> &Limits {
        &self.0.limits
    }

    /// Refuses `what` unless the device offers `need`.
    pub(crate) fn require(&self, need: Need, what: &'static str) -> Result<()> {
        Ok(self.0.capabilities.require(need, what)?)
    }
}

impl PartialEq for Device {
    #[inline]
    fn eq(&self, other: &Self) -> bool {
        self.as_raw() == other.as_raw()
    }
}

impl Eq for Device {}

impl Hash for Device {
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.as_raw().hash(state);
    }
}

impl fmt::Display for Device {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.name())
    }
}

impl fmt::Debug for Device {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Device")
            .field("name", &self.name())
            .field("kind", &self.kind())
            .field("version", &format_args!("{}", self.version()))
            .finish()
    }
}
