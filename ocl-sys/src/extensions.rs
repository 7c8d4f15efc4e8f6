//! Looks up one platform's extension functions.

use crate::generated::functions::PlatformTable;
use crate::{Api, CL_PLATFORM_VERSION, CL_SUCCESS, MissingFunction, cl_platform_id};
use std::ffi::CStr;
use std::path::PathBuf;
use std::{fmt, ptr};

/// One platform's extension functions, each behind an accessor with its C name.
///
/// Call them with that platform's objects only, and only if the device lists the extension:
/// drivers hand out functions that they do not implement.
///
/// ```
/// let api = ocl_sys::api()?;
/// let mut platform = std::ptr::null_mut();
/// // SAFETY: `platform` has room for the one entry asked for.
/// let status = unsafe { api.clGetPlatformIDs()?(1, &mut platform, std::ptr::null_mut()) };
/// assert_eq!(status, ocl_sys::CL_SUCCESS);
///
/// // SAFETY: `platform` came from `api`.
/// let extensions = unsafe { ocl_sys::Extensions::load(api, platform) };
/// if let Err(missing) = extensions.clImportMemoryARM() {
///     println!("{missing}");
/// }
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Clone)]
pub struct Extensions {
    pub(crate) table: PlatformTable,
    library: &'static PathBuf,
}

impl Extensions {
    /// Looks up every extension function.
    ///
    /// # Safety
    /// `platform` must be a platform that `api` listed.
    #[doc(alias = "clGetExtensionFunctionAddressForPlatform")]
    #[doc(alias = "clGetExtensionFunctionAddress")]
    pub unsafe fn load(api: &Api, platform: cl_platform_id) -> Self {
        // A loader has the newer lookup whatever its drivers have, and calls into them unchecked.
        // SAFETY: the caller vouches for `platform`.
        let is_1_2 = unsafe { is_at_least_1_2(api, platform) };
        let per_platform = api.clGetExtensionFunctionAddressForPlatform().ok().filter(|_| is_1_2);
        let find = |name: &CStr| match (per_platform, api.clGetExtensionFunctionAddress()) {
            // SAFETY: the platform is valid and has this function, and `name` is a C string.
            (Some(find), _) => unsafe { find(platform, name.as_ptr()) },
            // SAFETY: `name` is a C string.
            (None, Ok(find)) => unsafe { find(name.as_ptr()) },
            (None, Err(_)) => ptr::null_mut(),
        };
        // SAFETY: both lookups give null or the function asked for, and no driver is unloaded.
        Self { table: unsafe { PlatformTable::load(find) }, library: api.library }
    }

    /// Each function's C name, and whether the platform has it.
    pub fn functions(&self) -> impl Iterator<Item = (&'static str, bool)> + use<> {
        self.table.presence().into_iter()
    }

    #[cold]
    pub(crate) fn missing(&self, name: &'static &'static str) -> MissingFunction {
        MissingFunction { name, library: self.library, per_platform: true }
    }
}

/// # Safety
/// `platform` must be a platform that `api` listed.
unsafe fn is_at_least_1_2(api: &Api, platform: cl_platform_id) -> bool {
    let Ok(get_info) = api.clGetPlatformInfo() else { return false };
    let mut size = 0;
    // SAFETY: the platform is valid, and only the size is asked for.
    if unsafe { get_info(platform, CL_PLATFORM_VERSION, 0, ptr::null_mut(), &mut size) }
        != CL_SUCCESS
    {
        return false;
    }
    let mut version = vec![0_u8; size];
    let reply = version.as_mut_ptr().cast();
    // SAFETY: the platform is valid, and `reply` has room for `size` bytes.
    let status = unsafe { get_info(platform, CL_PLATFORM_VERSION, size, reply, ptr::null_mut()) };
    status == CL_SUCCESS
        && !version.starts_with(b"OpenCL 1.0")
        && !version.starts_with(b"OpenCL 1.1")
}

impl fmt::Debug for Extensions {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let found = self.functions().filter_map(|(name, found)| found.then_some(name));
        f.write_str("Extensions ")?;
        f.debug_set().entries(found).finish()
    }
}
