//! Versions, and the other small records that describe a device.

use std::fmt;
use std::str::FromStr;

/// A version of OpenCL, of its language or of an extension.
///
/// ```
/// use ocl_core::Version;
///
/// let version: Version = "OpenCL 3.1 (Build 0)".parse()?;
/// assert!(version > Version::V3_0);
/// assert_eq!("OpenCL C 1.2 PoCL".parse(), Ok(Version::V1_2));
/// # Ok::<(), ocl_core::ParseVersionError>(())
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Version {
    /// The 3 of 3.1.
    pub major: u16,
    /// The 1 of 3.1.
    pub minor: u16,
    /// The third number, or 0.
    pub patch: u16,
}

macro_rules! releases {
    ($($name:ident = $major:literal, $minor:literal;)*) => {
        impl Version {$(
            #[doc = concat!("OpenCL ", $major, ".", $minor, ".")]
            pub const $name: Self = Self::new($major, $minor, 0);
        )*}

        impl crate::Need {$(
            #[doc = concat!("OpenCL ", $major, ".", $minor, " or later.")]
            pub const $name: Self = Self::Version(Version::$name);
        )*}
    };
}

releases! {
    V1_0 = 1, 0;
    V1_1 = 1, 1;
    V1_2 = 1, 2;
    V2_0 = 2, 0;
    V2_1 = 2, 1;
    V2_2 = 2, 2;
    V3_0 = 3, 0;
    V3_1 = 3, 1;
}

impl Version {
    /// The version `major.minor.patch`.
    pub const fn new(major: u16, minor: u16, patch: u16) -> Self {
        Self { major, minor, patch }
    }

    /// Unpacks a `cl_version`.
    pub const fn from_packed(bits: u32) -> Self {
        Self::new((bits >> 22) as u16, (bits >> 12) as u16 & 0x3FF, bits as u16 & 0xFFF)
    }
}

/// The text that was not a [`Version`].
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{0:?} is not a version such as \"1.2\" or \"OpenCL 3.0\"")]
pub struct ParseVersionError(String);

impl FromStr for Version {
    type Err = ParseVersionError;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let number = text.trim_start().trim_start_matches("OpenCL ").trim_start_matches("C ");
        let number = number.split(|c: char| !c.is_ascii_digit() && c != '.').next();
        let mut parts = number.unwrap_or_default().split('.').map(|part| part.parse().ok());
        match (parts.next().flatten(), parts.next().flatten(), parts.next().unwrap_or(Some(0))) {
            (Some(major), Some(minor), Some(patch)) => Ok(Self::new(major, minor, patch)),
            _ => Err(ParseVersionError(text.to_owned())),
        }
    }
}

impl fmt::Display for Version {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}.{}", self.major, self.minor)?;
        if self.patch == 0 { Ok(()) } else { write!(f, ".{}", self.patch) }
    }
}

/// An extension, language, feature or built-in kernel, with its version.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct NameVersion {
    /// Its name.
    pub name: String,
    /// Its version.
    pub version: Version,
}

impl fmt::Display for NameVersion {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} {}", self.name, self.version)
    }
}

/// Identifies a device or a driver across processes and APIs. Displays in the 8-4-4-4-12 form.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Uuid(pub [u8; 16]);

impl fmt::Display for Uuid {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let hex = format!("{:032x}", u128::from_be_bytes(self.0));
        write!(f, "{}-{}-{}-{}-{}", &hex[..8], &hex[8..12], &hex[12..16], &hex[16..20], &hex[20..])
    }
}

/// Where a device sits on the PCI bus. Displays as `0000:3b:00.0`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct PciAddress {
    /// The PCI domain.
    pub domain: u32,
    /// The bus in the domain.
    pub bus: u32,
    /// The device on the bus.
    pub device: u32,
    /// The function of the device.
    pub function: u32,
}

impl fmt::Display for PciAddress {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:04x}:{:02x}:{:02x}.{:x}", self.domain, self.bus, self.device, self.function)
    }
}
