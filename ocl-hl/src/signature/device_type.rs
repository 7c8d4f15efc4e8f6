//! The device's side of a parameter, and which host types fit it.

use std::fmt;

use ocl_core::{AccessQualifier, AddressQualifier, TypeQualifier};

use crate::types::{BuiltIn, HostType};

/// The sort of argument that a parameter takes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Role {
    Value,
    Pointer,
    Local,
    Image,
    Sampler,
    Pipe,
    DeviceQueue,
}

impl Role {
    pub(super) fn of(
        type_name: &str,
        space: AddressQualifier,
        access: AccessQualifier,
        qualifiers: TypeQualifier,
    ) -> Self {
        let pointer = type_name.ends_with('*');
        match space {
            _ if qualifiers.contains(TypeQualifier::PIPE) => Self::Pipe,
            _ if type_name == "sampler_t" => Self::Sampler,
            _ if type_name == "queue_t" => Self::DeviceQueue,
            _ if !pointer && image_type(type_name).is_some() => Self::Image,
            AddressQualifier::LOCAL => Self::Local,
            AddressQualifier::PRIVATE if !pointer => Self::Value,
            _ if !pointer && access != AccessQualifier::NONE => Self::Image,
            _ => Self::Pointer,
        }
    }

    /// From a parameter's type as the compiler spells it, typedefs resolved.
    pub(super) fn of_spelling(spelling: &str) -> Self {
        let has = |name| words(spelling).any(|word| word.trim_start_matches("__") == name);
        match spelling.contains('*') {
            true if has("local") && !has("global") => Self::Local,
            true => Self::Pointer,
            false if has("pipe") => Self::Pipe,
            false if has("sampler_t") => Self::Sampler,
            false if has("queue_t") => Self::DeviceQueue,
            false if image_type(spelling).is_some() => Self::Image,
            false => Self::Value,
        }
    }
}

impl fmt::Display for Role {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Value => "a value",
            Self::Pointer => "a buffer",
            Self::Local => "local memory",
            Self::Image => "an image",
            Self::Sampler => "a sampler",
            Self::Pipe => "a pipe",
            Self::DeviceQueue => "a device queue",
        })
    }
}

pub(super) fn words(text: &str) -> impl DoubleEndedIterator<Item = &str> {
    text.split(|c: char| !c.is_alphanumeric() && c != '_').filter(|word| !word.is_empty())
}

/// The image type that `spelling` ends with.
pub(super) fn image_type(spelling: &str) -> Option<&str> {
    let name = words(spelling).next_back()?;
    let mut parts = name.strip_suffix("_t")?.split('_');
    let known = matches!(parts.next()?, "image1d" | "image2d" | "image3d")
        && parts.all(|part| matches!(part, "array" | "buffer" | "depth" | "msaa"));
    known.then_some(name)
}

/// Drivers leave qualifiers in the names of arrays and of pointers to pointers.
pub(super) fn unqualified(mut name: &str) -> &str {
    while let Some((first, rest)) = name.split_once(' ') {
        match first.trim_start_matches("__") {
            "global" | "constant" | "local" | "private" | "const" | "volatile" => name = rest,
            _ => break,
        }
    }
    name
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) enum DeviceType {
    Known(Layout),
    /// A typedef, struct, union or enum, which only the compiler can explain.
    Named(String),
    /// A type without a name, which cannot be asked about.
    Anonymous,
}

impl DeviceType {
    pub(super) fn parse(name: &str) -> Self {
        if name.contains("(unnamed") || name.contains("(anonymous") {
            return Self::Anonymous;
        }
        if name.contains('*') {
            return Self::Known(Layout::Composite(size_of::<usize>()));
        }
        // A pointer to arrays takes the arrays' elements.
        let name = unqualified(name.split('[').next().unwrap_or(name).trim());
        let atomic = name.strip_prefix("_Atomic(").and_then(|inner| inner.strip_suffix(')'));
        match BuiltIn::named(atomic.or(name.strip_prefix("atomic_")).unwrap_or(name)) {
            Some(built_in) => Self::Known(Layout::BuiltIn(built_in)),
            None if name == "void" => Self::Known(Layout::Void),
            None => Self::Named(name.into()),
        }
    }
}

/// What a type is, behind any typedefs. Sizes are bytes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Layout {
    BuiltIn(BuiltIn),
    Enum(usize),
    Composite(usize),
    Void,
    Sampler,
    DeviceQueue,
}

impl Layout {
    /// Whether `host` is this type. With `in_memory`, whether an array of it is an array of this.
    pub(super) fn takes(self, host: HostType, in_memory: bool) -> bool {
        let Some(size) = host.size() else { return self.role() == Role::Value };
        match (self, host.built_in()) {
            (Self::Void, _) => true,
            (Self::Sampler | Self::DeviceQueue, _) => false,
            (Self::Composite(own), _) => own == size,
            (Self::Enum(own), lanes) => own == size && lanes.is_none_or(|l| l.scalar.is_integer()),
            (Self::BuiltIn(own), Some(lanes)) if own.scalar != lanes.scalar => false,
            (Self::BuiltIn(own), _) if !in_memory || size == 0 => own.size() == size,
            (Self::BuiltIn(own), Some(_)) => size % own.size() == 0 || own.size() % size == 0,
            (Self::BuiltIn(own), None) => size % own.size() == 0,
        }
    }

    /// The most that it can need: an alignment divides the size, and none is above `long16`'s.
    pub(super) fn alignment(self) -> usize {
        let size = match self {
            Self::BuiltIn(own) => own.size(),
            Self::Enum(size) | Self::Composite(size) => size,
            _ => 1,
        };
        1 << (size | 128).trailing_zeros()
    }

    /// The role of a parameter that has this type, and is no pointer.
    pub(super) fn role(self) -> Role {
        match self {
            Self::Sampler => Role::Sampler,
            Self::DeviceQueue => Role::DeviceQueue,
            _ => Role::Value,
        }
    }
}

impl fmt::Display for Layout {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::BuiltIn(own) => write!(f, "`{own}` ({} bytes)", own.size()),
            Self::Enum(size) => write!(f, "an enum of {size} bytes"),
            Self::Composite(size) => write!(f, "a type of {size} bytes"),
            Self::Void => f.write_str("`void`"),
            Self::Sampler | Self::DeviceQueue => self.role().fmt(f),
        }
    }
}
