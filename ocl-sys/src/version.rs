//! The headers' function-like macros, which bindgen cannot translate.
#![allow(non_snake_case)]

use crate::*;

/// Packs a version number.
pub const fn CL_MAKE_VERSION(major: cl_uint, minor: cl_uint, patch: cl_uint) -> cl_version {
    let release =
        (major & CL_VERSION_MAJOR_MASK) << CL_VERSION_MINOR_BITS | minor & CL_VERSION_MINOR_MASK;
    release << CL_VERSION_PATCH_BITS | patch & CL_VERSION_PATCH_MASK
}

/// The first part of a packed version number.
pub const fn CL_VERSION_MAJOR(version: cl_version) -> cl_uint {
    version >> (CL_VERSION_MINOR_BITS + CL_VERSION_PATCH_BITS)
}

/// The second part of a packed version number.
pub const fn CL_VERSION_MINOR(version: cl_version) -> cl_uint {
    (version >> CL_VERSION_PATCH_BITS) & CL_VERSION_MINOR_MASK
}

/// The third part of a packed version number.
pub const fn CL_VERSION_PATCH(version: cl_version) -> cl_uint {
    version & CL_VERSION_PATCH_MASK
}
