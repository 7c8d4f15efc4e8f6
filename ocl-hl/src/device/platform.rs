//! Platforms.

use std::fmt;

use ocl_core::{self as cl, DeviceType, Query, info};

use crate::{Device, Result};

/// One vendor's driver, with its devices.
///
/// ```
/// for platform in ocl_hl::Platform::all()? {
///     println!("{}: {:?}", platform.name()?, platform.devices()?);
/// }
/// # Ok::<(), ocl_hl::Error>(())
/// ```
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Platform(pub(super) cl::Platform);

impl Platform {
    /// Every platform. The list is empty if there is no driver, or no OpenCL library at all.
    ///
    /// # Errors
    /// The library fails.
    #[doc(alias = "clGetPlatformIDs")]
    pub fn all() -> Result<Vec<Self>> {
        match cl::get_platform_ids() {
            Err(cl::Error::Library(_)) => Ok(Vec::new()),
            listed => Ok(listed?.into_iter().map(Self).collect()),
        }
    }

    /// The platform's devices.
    ///
    /// # Errors
    /// The driver fails.
    #[doc(alias = "clGetDeviceIDs")]
    pub fn devices(&self) -> Result<Vec<Device>> {
        // SAFETY: platforms and root devices live as long as the process.
        unsafe {
            let listed = cl::get_device_ids(self.0, DeviceType::ALL)?;
            listed.into_iter().map(|device| Device::describe(device, None, None)).collect()
        }
    }

    /// The platform's name.
    ///
    /// # Errors
    /// The driver fails.
    pub fn name(&self) -> Result<String> {
        self.info(info::platform::NAME)
    }

    /// Asks the driver one of [`info::platform`].
    ///
    /// # Errors
    /// The platform does not know the query.
    #[doc(alias = "clGetPlatformInfo")]
    pub fn info<T>(&self, query: Query<cl::Platform, T>) -> Result<T> {
        // SAFETY: a platform lives as long as the process.
        Ok(unsafe { cl::get_info(self.0, query) }?)
    }

    /// Lets the driver free its compiler until the next build.
    ///
    /// # Errors
    /// The platform is older than OpenCL 1.2.
    #[doc(alias = "clUnloadPlatformCompiler")]
    pub fn unload_compiler(&self) -> Result<()> {
        // SAFETY: a platform lives as long as the process.
        Ok(unsafe { cl::unload_platform_compiler(self.0) }?)
    }

    /// The driver's handle.
    pub fn as_raw(&self) -> cl::Platform {
        self.0
    }

    /// Wraps a handle. Platforms have no reference count.
    ///
    /// # Safety
    /// `platform` came from the OpenCL library that this process loaded.
    pub unsafe fn from_raw(platform: cl::Platform) -> Self {
        Self(platform)
    }
}

/// Whether `platform` is a PoCL that mishandles 1D images over buffers.
///
/// # Errors
/// The driver does not answer.
pub fn is_pocl_before_7(platform: Platform) -> Result<bool> {
    let version = platform.info(info::platform::VERSION)?.to_lowercase();
    let major = version.split_once(" pocl ").and_then(|(_, rest)| rest.split_once('.'));
    Ok(major.is_some_and(|(major, _)| major.parse().is_ok_and(|major: u32| major < 7)))
}

impl fmt::Debug for Platform {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Platform").field(&self.name().unwrap_or_default()).finish()
    }
}
