//! Finds and opens the OpenCL library.

use crate::error::{Advice, LoadError, MissingFunction};
use crate::generated::functions::LibraryTable;
use libloading::Library;
use std::error::Error;
use std::ffi::{CStr, c_void};
use std::mem::ManuallyDrop;
use std::path::{Path, PathBuf};
use std::sync::LazyLock;
use std::{env, fmt, ptr};

pub(crate) const LIBRARY_VARIABLE: &str = "OCL_LIBRARY";

const USUAL_NAMES: &[&str] = if cfg!(windows) {
    &["OpenCL.dll"]
} else if cfg!(target_vendor = "apple") {
    &["/System/Library/Frameworks/OpenCL.framework/OpenCL", "libOpenCL.dylib"]
} else if cfg!(all(target_os = "android", target_pointer_width = "64")) {
    &["libOpenCL.so", "/vendor/lib64/libOpenCL.so", "/vendor/lib64/egl/libGLES_mali.so"]
} else if cfg!(target_os = "android") {
    &["libOpenCL.so", "/vendor/lib/libOpenCL.so", "/vendor/lib/egl/libGLES_mali.so"]
} else {
    &["libOpenCL.so.1", "libOpenCL.so"]
};

/// The functions of the process's OpenCL library, which the first call opens.
///
/// That is the library in `OCL_LIBRARY` and no other if the variable is set and not empty, and
/// otherwise the first of the system's usual names that opens.
///
/// # Errors
/// No library could be opened. Later calls return the same error.
#[inline]
pub fn api() -> Result<&'static Api, &'static LoadError> {
    static API: LazyLock<Result<Api, LoadError>> = LazyLock::new(|| {
        match env::var_os(LIBRARY_VARIABLE).filter(|path| !path.is_empty()) {
            // SAFETY: whoever sets the variable vouches for the library, as with `LD_PRELOAD`.
            Some(path) => unsafe { Api::open_first(&[path], Advice::FixVariable) },
            // SAFETY: this is the library that the system would give a program linked to OpenCL.
            None => unsafe { Api::open_first(USUAL_NAMES, Advice::Install) },
        }
    });
    API.as_ref()
}

/// The functions that an OpenCL library exports, each behind an accessor with its C name.
///
/// These are the core functions and, with the `gl` feature, the sharing functions that loaders
/// export: not every driver offers those through [`Extensions`](crate::Extensions).
///
/// ```
/// let api = ocl_sys::api()?;
/// assert!(api.clFinish().is_ok(), "{} is no OpenCL library", api.library().display());
/// # Ok::<(), &ocl_sys::LoadError>(())
/// ```
pub struct Api {
    pub(crate) table: LibraryTable,
    pub(crate) library: &'static PathBuf,
    // Never unloaded: drivers keep threads running, and the function pointers have no lifetime.
    _handle: ManuallyDrop<Library>,
}

impl Api {
    /// Opens a library of the caller's choice, for good. Most programs want [`api`].
    ///
    /// # Errors
    /// The library could not be opened.
    ///
    /// # Safety
    /// The library's initialisers run, and its `cl*` symbols must be the OpenCL functions.
    pub unsafe fn open(path: impl AsRef<Path>) -> Result<Self, LoadError> {
        // SAFETY: the caller vouches for the library.
        unsafe { Self::open_first(&[path], Advice::None) }
    }

    /// # Safety
    /// As [`Api::open`], for each of `paths`.
    unsafe fn open_first(paths: &[impl AsRef<Path>], advice: Advice) -> Result<Self, LoadError> {
        let mut attempts = Vec::new();
        for path in paths.iter().map(|path| path.as_ref().to_owned()) {
            // This opens with `RTLD_LOCAL`. Otherwise a driver's calls to its own `cl*` functions
            // can land in the loader, which sends them back for ever.
            // SAFETY: the caller vouches for the library.
            match unsafe { Library::new(&path) } {
                Ok(handle) => {
                    // SAFETY: these symbols are the OpenCL functions, and are never unloaded.
                    let table = unsafe { LibraryTable::load(|name| address(&handle, name)) };
                    let library = Box::leak(Box::new(path));
                    return Ok(Self { table, library, _handle: ManuallyDrop::new(handle) });
                }
                Err(error) => attempts.push((path, error.source().unwrap_or(&error).to_string())),
            }
        }
        Err(LoadError { attempts, advice })
    }

    /// The name or path that the library was opened by.
    pub fn library(&self) -> &'static Path {
        self.library
    }

    /// Each function's C name, and whether the library has it.
    pub fn functions(&self) -> impl Iterator<Item = (&'static str, bool)> + use<> {
        self.table.presence().into_iter()
    }

    #[cold]
    pub(crate) fn missing(&self, name: &'static &'static str) -> MissingFunction {
        MissingFunction { name, library: self.library, per_platform: false }
    }
}

fn address(library: &Library, name: &CStr) -> *mut c_void {
    // SAFETY: any symbol's address can be read as a raw pointer.
    unsafe { library.get::<*mut c_void>(name) }.map_or(ptr::null_mut(), |symbol| *symbol)
}

impl fmt::Debug for Api {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Api").field("library", self.library).finish_non_exhaustive()
    }
}
