//! What the host offers for a parameter.

use std::fmt;

use ocl_core::AccessQualifier;

use super::Role;
use crate::types::HostType;

/// What the host offers for one parameter of a kernel.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ParamKind {
    /// A scalar, vector or struct, passed by value.
    Value(HostType),
    /// Memory with these elements. It fits a `global` or `constant` pointer, `const` or not.
    Pointer(HostType),
    /// `local` memory with these elements.
    Local(HostType),
    /// An image.
    Image {
        /// Its OpenCL C type, such as `"image2d_t"`.
        type_name: &'static str,
        /// What the kernel may do with it. `NONE` fits any access.
        access: AccessQualifier,
    },
    /// A sampler.
    Sampler,
    /// A pipe.
    Pipe {
        /// The type of its packets.
        packet: HostType,
        /// What the kernel may do with it. `NONE` fits any access.
        access: AccessQualifier,
    },
    /// A device-side queue.
    DeviceQueue,
}

impl ParamKind {
    pub(super) fn role(self) -> Role {
        match self {
            Self::Value(_) => Role::Value,
            Self::Pointer(_) => Role::Pointer,
            Self::Local(_) => Role::Local,
            Self::Image { .. } => Role::Image,
            Self::Sampler => Role::Sampler,
            Self::Pipe { .. } => Role::Pipe,
            Self::DeviceQueue => Role::DeviceQueue,
        }
    }
}

impl fmt::Display for ParamKind {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let access = match *self {
            Self::Value(value) => return write!(f, "a value of type `{value}`"),
            Self::Pointer(element) => return write!(f, "a buffer of `{element}`"),
            Self::Local(element) => return write!(f, "local memory of `{element}`"),
            Self::Sampler | Self::DeviceQueue => return self.role().fmt(f),
            Self::Image { type_name, access } => write!(f, "an `{type_name}`").map(|()| access),
            Self::Pipe { packet, access } => write!(f, "a pipe of `{packet}`").map(|()| access),
        };
        match access_name(access?) {
            "" => Ok(()),
            access => write!(f, " for `{access}` use"),
        }
    }
}

pub(super) fn access_name(access: AccessQualifier) -> &'static str {
    match access {
        AccessQualifier::READ_ONLY => "read_only",
        AccessQualifier::WRITE_ONLY => "write_only",
        AccessQualifier::READ_WRITE => "read_write",
        _ => "",
    }
}
