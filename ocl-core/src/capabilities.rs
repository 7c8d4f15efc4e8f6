//! What each device offers, asked once.

use std::fmt;
use std::sync::{OnceLock, PoisonError, RwLock};

use crate::error::or_absent;
use crate::info::{device, platform};
use crate::*;

const COMMAND_BUFFER: &str = "cl_khr_command_buffer";
/// Revision 0.9.5 added a parameter to every recording function. A new major version may too.
const COMMAND_BUFFER_REVISIONS: std::ops::Range<Version> =
    Version::new(0, 9, 5)..Version::new(2, 0, 0);

macro_rules! needs {
    ($($feature:ident: $text:literal,)*) => {
        /// Something that a call needs of a device.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
        #[non_exhaustive]
        pub enum Need {
            /// This version of OpenCL, or a later one.
            Version(Version),
            /// The extension of this name.
            Extension(&'static str),
            $(#[doc = concat!("Needs ", $text, ".")] $feature,)*
        }

        impl Need {
            /// This need's place in [`Offer::features`], or 0 if it has none.
            #[inline]
            const fn bit(self) -> u32 {
                enum Index { $($feature,)* }
                match self {
                    Self::Version(_) | Self::Extension(_) => 0,
                    $(Self::$feature => 1 << Index::$feature as u32,)*
                }
            }
        }

        impl fmt::Display for Need {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                match self {
                    Self::Version(version) => write!(f, "OpenCL {version}"),
                    Self::Extension(name) => write!(f, "the extension {name}"),
                    $(Self::$feature => f.write_str($text),)*
                }
            }
        }
    };
}

needs! {
    Images: "image support",
    NativeKernels: "native kernels",
    MutableQueues: "queues whose properties can change (OpenCL 1.0 only)",
    SubDevices: "sub-devices (OpenCL 1.2)",
    Svm: "shared virtual memory (OpenCL 2.0)",
    SvmFineGrain: "fine-grained shared virtual memory (OpenCL 2.0)",
    SvmSystem: "fine-grained system shared virtual memory (OpenCL 2.0)",
    SvmAtomics: "atomics on shared virtual memory (OpenCL 2.0)",
    Pipes: "pipes (OpenCL 2.0)",
    DeviceQueues: "device-side queues (OpenCL 2.0)",
    ReplaceableDeviceQueue: "a replaceable default device-side queue (OpenCL 2.1)",
    Il: "an intermediate language such as SPIR-V (OpenCL 2.1)",
    SubGroups: "sub-groups (OpenCL 2.1)",
    HostTimer: "a host timer (OpenCL 2.1)",
    Usm: "the extension cl_intel_unified_shared_memory",
    CommandBuffers: "the extension cl_khr_command_buffer, revision 0.9.5 to 1.x",
    GlSharing: "the extension cl_khr_gl_sharing",
}

/// The part of [`Capabilities`] that takes one comparison to test.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) struct Offer {
    version: Version,
    features: u32,
}

impl Offer {
    pub(crate) const NOTHING: Self = Self { version: Version::V1_0, features: 0 };

    #[inline]
    pub(crate) fn meets(self, need: Need) -> bool {
        match need {
            Need::Version(version) => self.version >= version,
            feature => self.features & feature.bit() != 0,
        }
    }

    pub(crate) fn shared_with(self, other: Self) -> Self {
        Self { version: self.version.min(other.version), features: self.features & other.features }
    }
}

/// What a device offers. A sub-device shares the record of its root device.
///
/// ```
/// use ocl_core::*;
///
/// // SAFETY: platforms and root devices are always live.
/// let offers = unsafe { capabilities(get_device_ids(get_platform_ids()?[0], DeviceType::ALL)?[0]) }?;
/// assert!(offers.supports(Need::V1_0));
///
/// let error = offers.require(Need::Extension("cl_acme_warp"), "warp").unwrap_err();
/// assert!(error.to_string().starts_with("warp needs the extension cl_acme_warp, which"));
/// # Ok::<(), Error>(())
/// ```
pub struct Capabilities {
    /// The address of the root device or of the platform.
    key: usize,
    name: String,
    platform: Platform,
    extensions: Vec<NameVersion>,
    pub(crate) offer: Offer,
    functions: OnceLock<Box<sys::Extensions>>,
}

impl Capabilities {
    /// The device's name.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// The device's platform.
    pub fn platform(&self) -> Platform {
        self.platform
    }

    /// The device's OpenCL version, which may be below its platform's.
    #[inline]
    pub fn version(&self) -> Version {
        self.offer.version
    }

    /// The device's extensions. A version is 0.0 where the device does not report one.
    pub fn extensions(&self) -> &[NameVersion] {
        &self.extensions
    }

    /// The version of an extension, if the device has it.
    pub fn extension_version(&self, name: &str) -> Option<Version> {
        self.extensions.iter().find(|found| found.name == name).map(|found| found.version)
    }

    /// Whether the device offers this.
    #[inline]
    pub fn supports(&self, need: Need) -> bool {
        match need {
            Need::Extension(name) => self.extension_version(name).is_some(),
            other => self.offer.meets(other),
        }
    }

    /// Like [`supports`](Self::supports), on behalf of `function`.
    ///
    /// # Errors
    ///
    /// [`Error::Unsupported`], which names the need, the device and its version.
    #[inline]
    pub fn require(&'static self, need: Need, function: &'static str) -> Result<()> {
        if self.supports(need) {
            Ok(())
        } else {
            Err(Error::Unsupported { function, need, subject: self })
        }
    }

    /// The platform's table of extension functions. An entry proves nothing about this device, so
    /// [`require`](Self::require) the extension first.
    ///
    /// # Errors
    ///
    /// None in practice: the library that this needs was loaded to make `self`.
    pub fn functions(&self) -> Result<&sys::Extensions> {
        let api = sys::api()?;
        // SAFETY: a platform is always live.
        let load = || Box::new(unsafe { sys::Extensions::load(api, self.platform.as_raw()) });
        Ok(self.functions.get_or_init(load))
    }

    fn new(
        key: usize,
        platform: Platform,
        [name, version, extensions]: [String; 3],
    ) -> Result<Self> {
        let bad_version = |_| Error::BadReply { function: "the query of the OpenCL version" };
        let offer = Offer { version: version.parse().map_err(bad_version)?, features: 0 };
        let unversioned =
            |name: &str| NameVersion { name: name.into(), version: Version::new(0, 0, 0) };
        let extensions = extensions.split_whitespace().map(unversioned).collect();
        Ok(Self { key, name, platform, extensions, offer, functions: OnceLock::new() })
    }

    /// The reply to an optional query, or the empty value if the device does not know it.
    unsafe fn ask<O, T: Default>(&self, object: O, query: Query<O, T>) -> Result<T> {
        if !self.supports(query.need()) {
            return Ok(T::default());
        }
        // SAFETY: the caller keeps the object live.
        or_absent(unsafe { get_info(object, query.ungated()) }, ErrorCode::INVALID_VALUE)
    }

    /// Fills in the extensions' versions and the features.
    unsafe fn probe(mut self, id: Device) -> Result<Self> {
        // SAFETY: the caller keeps the device live.
        let features = unsafe {
            for NameVersion { name, version } in self.ask(id, device::EXTENSIONS_WITH_VERSION)? {
                let listed = self.extensions.iter_mut().filter(|listed| listed.name == name);
                listed.for_each(|listed| listed.version = version);
            }
            let has = |name| self.supports(Need::Extension(name));
            // OpenCL 3.0 made these optional, and added the queries for them.
            let required_from = |first| (first..Version::V3_0).contains(&self.version());
            let svm = self.ask(id, device::SVM_CAPABILITIES)?;
            let queues = self.ask(id, device::DEVICE_ENQUEUE_CAPABILITIES)?;
            let kernels = self.ask(id, device::EXECUTION_CAPABILITIES)?;
            let splits = self.ask(id, device::PARTITION_PROPERTIES)?;
            let revision = self.extension_version(COMMAND_BUFFER);
            [
                (Need::Images, self.ask(id, device::IMAGE_SUPPORT)?),
                (Need::NativeKernels, kernels.contains(ExecCapabilities::NATIVE_KERNEL)),
                (Need::MutableQueues, self.version() < Version::V1_1),
                (Need::SubDevices, splits.iter().any(|&kind| kind != PartitionKind::NONE)),
                (Need::Svm, !svm.is_empty()),
                (Need::SvmFineGrain, svm.contains(SvmCapabilities::FINE_GRAIN_BUFFER)),
                (Need::SvmSystem, svm.contains(SvmCapabilities::FINE_GRAIN_SYSTEM)),
                (Need::SvmAtomics, svm.contains(SvmCapabilities::ATOMICS)),
                (Need::Pipes, required_from(Version::V2_0) || self.ask(id, device::PIPE_SUPPORT)?),
                (Need::DeviceQueues, required_from(Version::V2_0) || !queues.is_empty()),
                (
                    Need::ReplaceableDeviceQueue,
                    required_from(Version::V2_1)
                        || queues.contains(DeviceEnqueueCapabilities::REPLACEABLE_DEFAULT),
                ),
                (Need::Il, !self.ask(id, device::IL_VERSION)?.trim().is_empty()),
                (Need::SubGroups, self.ask(id, device::MAX_NUM_SUB_GROUPS)? > 0),
                (Need::HostTimer, self.ask(self.platform, platform::HOST_TIMER_RESOLUTION)? > 0),
                (Need::Usm, has("cl_intel_unified_shared_memory")),
                (
                    Need::CommandBuffers,
                    revision.is_some_and(|r| COMMAND_BUFFER_REVISIONS.contains(&r)),
                ),
                (Need::GlSharing, has("cl_khr_gl_sharing") || has("cl_APPLE_gl_sharing")),
            ]
        };
        self.offer.features = features.iter().filter(|row| row.1).map(|row| row.0.bit()).sum();
        Ok(self)
    }
}

impl fmt::Display for Capabilities {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} (OpenCL {})", self.name, self.version())
    }
}

impl fmt::Debug for Capabilities {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

/// Platforms and root devices only: they last as long as the process, whereas the address of a
/// released sub-device is given out again.
static KNOWN: RwLock<Vec<&'static Capabilities>> = RwLock::new(Vec::new());

fn find(known: &[&'static Capabilities], key: usize) -> Option<&'static Capabilities> {
    known.iter().copied().find(|record| record.key == key)
}

fn recall(key: usize) -> Option<&'static Capabilities> {
    find(&KNOWN.read().unwrap_or_else(PoisonError::into_inner), key)
}

fn remember(record: Capabilities) -> &'static Capabilities {
    let mut known = KNOWN.write().unwrap_or_else(PoisonError::into_inner);
    find(&known, record.key).unwrap_or_else(|| {
        let record = &*Box::leak(Box::new(record));
        known.push(record);
        record
    })
}

/// What a device offers. The driver is asked on first use only.
#[doc = contract!()]
pub unsafe fn capabilities(id: Device) -> Result<&'static Capabilities> {
    let key = id.as_raw().addr();
    if let Some(known) = recall(key) {
        return Ok(known);
    }
    // SAFETY: the caller keeps the device live, and a sub-device keeps its parent live.
    unsafe {
        let parent = get_info(id, device::PARENT_DEVICE.ungated());
        if let Some(parent) = or_absent(parent, ErrorCode::INVALID_VALUE)?.filter(|&p| p != id) {
            return capabilities(parent);
        }
        let text = |query| get_info(id, query);
        let texts = [text(device::NAME)?, text(device::VERSION)?, text(device::EXTENSIONS)?];
        Ok(remember(Capabilities::new(key, get_info(id, device::PLATFORM)?, texts)?.probe(id)?))
    }
}

/// The version and extensions of a platform itself. It has no features.
pub(crate) unsafe fn platform_capabilities(id: Platform) -> Result<&'static Capabilities> {
    let key = id.as_raw().addr();
    if let Some(known) = recall(key) {
        return Ok(known);
    }
    // SAFETY: the caller passes a valid platform.
    let text = |query| unsafe { get_info(id, query) };
    let texts = [text(platform::NAME)?, text(platform::VERSION)?, text(platform::EXTENSIONS)?];
    Ok(remember(Capabilities::new(key, id, texts)?))
}
