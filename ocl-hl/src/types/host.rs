//! What a signature check knows about a Rust type.

use std::any::{TypeId, type_name};
use std::fmt;

use super::vector::built_in_of;

/// A Rust type, as far as it matters to a kernel's parameter.
///
/// ```
/// use ocl_hl::types::{Float3, HostType};
///
/// let float3 = HostType::of::<Float3>();
/// assert_eq!(float3.size(), Some(16));
/// assert_eq!(float3.opencl_name().as_deref(), Some("float3"));
/// ```
#[derive(Clone, Copy)]
pub struct HostType(&'static Facts);

/// Behind a reference, since every argument of a launch carries its type.
struct Facts {
    id: fn() -> Option<TypeId>,
    name: fn() -> &'static str,
    size: usize,
}

impl HostType {
    /// Untyped memory, which fits a pointer to anything.
    pub const ANY: Self = Self(&Facts { id: || None, name: || "any type", size: 0 });

    /// Describes `T`.
    #[inline]
    pub fn of<T: 'static>() -> Self {
        Self(
            &const {
                Facts { id: || Some(TypeId::of::<T>()), name: type_name::<T>, size: size_of::<T>() }
            },
        )
    }

    /// The size in bytes, or `None` for [`ANY`](Self::ANY).
    pub fn size(self) -> Option<usize> {
        (self.0.id)().map(|_| self.0.size)
    }

    /// The OpenCL C scalar or vector that this type stands for, if there is one.
    pub fn opencl_name(self) -> Option<String> {
        self.built_in().filter(|found| found.size() == self.0.size).map(|found| found.to_string())
    }

    /// The lanes of a scalar, a vector, or an array as long as a vector.
    pub(crate) fn built_in(self) -> Option<BuiltIn> {
        built_in_of((self.0.id)()?)
    }
}

impl PartialEq for HostType {
    #[inline]
    fn eq(&self, other: &Self) -> bool {
        std::ptr::eq(self.0, other.0) || (self.0.id)() == (other.0.id)()
    }
}

impl Eq for HostType {}

impl fmt::Display for HostType {
    /// The type's name, without module paths.
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut paths = (self.0.name)().split_inclusive(['<', '[', '(', ' ']);
        paths.try_for_each(|path| f.write_str(path.rsplit("::").next().unwrap_or(path)))
    }
}

impl fmt::Debug for HostType {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

/// One of OpenCL C's numeric types.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Scalar {
    pub(crate) name: &'static str,
    size: usize,
}

impl Scalar {
    pub(crate) const ALL: [Self; 11] = [
        Self { name: "char", size: 1 },
        Self { name: "uchar", size: 1 },
        Self { name: "short", size: 2 },
        Self { name: "ushort", size: 2 },
        Self { name: "int", size: 4 },
        Self { name: "uint", size: 4 },
        Self { name: "long", size: 8 },
        Self { name: "ulong", size: 8 },
        Self { name: "half", size: 2 },
        Self { name: "float", size: 4 },
        Self { name: "double", size: 8 },
    ];

    pub(crate) fn is_integer(self) -> bool {
        !matches!(self.name, "half" | "float" | "double")
    }
}

/// A scalar or a vector of OpenCL C.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct BuiltIn {
    pub(crate) scalar: Scalar,
    pub(crate) lanes: usize,
}

impl BuiltIn {
    pub(crate) fn all() -> impl Iterator<Item = Self> {
        let widths = |scalar| [1, 2, 3, 4, 8, 16].map(|lanes| Self { scalar, lanes });
        Scalar::ALL.into_iter().flat_map(widths)
    }

    pub(crate) fn new(scalar: &str, lanes: usize) -> Option<Self> {
        Some(Self { scalar: Scalar::ALL.into_iter().find(|known| known.name == scalar)?, lanes })
    }

    pub(crate) fn named(name: &str) -> Option<Self> {
        let scalar = name.trim_end_matches(|c: char| c.is_ascii_digit());
        match &name[scalar.len()..] {
            "" => Self::new(scalar, 1),
            lanes @ ("2" | "3" | "4" | "8" | "16") => Self::new(scalar, lanes.parse().ok()?),
            _ => None,
        }
    }

    pub(crate) fn size(self) -> usize {
        self.scalar.size * self.lanes.next_power_of_two()
    }
}

impl fmt::Display for BuiltIn {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.scalar.name)?;
        if self.lanes == 1 { Ok(()) } else { write!(f, "{}", self.lanes) }
    }
}
