/// The variable that makes PoCL offer two devices, for [`in_own_process`](crate::in_own_process).
///
/// Other drivers ignore it, so follow it with a [`require!`](crate::require) on the count.
pub const TWO_DEVICES: (&str, &str) = ("POCL_DEVICES", "pthread pthread");

/// A driver whose bugs a test may have to name.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Driver {
    /// PoCL 3 or older.
    Pocl3,
    /// Any later PoCL. The tests run on 7.
    Pocl7,
    /// Intel's CPU runtime.
    Intel,
    /// Mesa's Rusticl.
    Rusticl,
    /// The Oclgrind simulator.
    Oclgrind,
    /// NVIDIA's driver.
    Nvidia,
    /// Anything else.
    Other,
}

impl Driver {
    /// Identifies a platform from its `CL_PLATFORM_NAME` and `CL_PLATFORM_VERSION`.
    pub fn identify(name: &str, version: &str) -> Self {
        match name {
            "Portable Computing Language" if pocl_major(version).is_some_and(|n| n <= 3) => {
                Self::Pocl3
            }
            "Portable Computing Language" => Self::Pocl7,
            "Intel(R) OpenCL" => Self::Intel,
            "rusticl" => Self::Rusticl,
            "Oclgrind" => Self::Oclgrind,
            "NVIDIA CUDA" => Self::Nvidia,
            _ => Self::Other,
        }
    }

    /// Whether this is any version of PoCL.
    pub fn is_pocl(self) -> bool {
        matches!(self, Self::Pocl3 | Self::Pocl7)
    }
}

/// The 7 of "OpenCL 3.0 PoCL 7.1 ...".
fn pocl_major(version: &str) -> Option<u32> {
    let release = version.split_whitespace().nth(3)?;
    release.split('.').next()?.parse().ok()
}
