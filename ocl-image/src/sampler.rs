//! Samplers.

use std::sync::Arc;

use ocl_hl::extend::{Memory, Owned, refuse};
use ocl_hl::ocl_core as cl;
use ocl_hl::{Context, Need, Query, Result, info};

use crate::{AddressingMode, FilterMode};

/// What a kernel's coordinates count.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Coordinates {
    /// Pixels. The centre of the first is at 0.5.
    Pixels,
    /// Shares of the image, from 0 to 1.
    Normalized,
}

/// How a kernel reads between and outside an image's pixels. Clones are the same sampler.
///
/// It is a kernel's parameter type, whose argument is `&sampler`. `LINEAR` is for images that are
/// read as floats, at float coordinates.
///
/// ```
/// use ocl_hl::{Queue, info};
/// use ocl_image::{AddressingMode, Coordinates, FilterMode, Sampler};
///
/// let queue = Queue::auto()?;
/// let (repeat, linear) = (AddressingMode::REPEAT, FilterMode::LINEAR);
/// let tiled = Sampler::new(queue.context(), Coordinates::Normalized, repeat, linear)?;
/// assert_eq!(tiled.info(info::sampler::FILTER_MODE)?, linear);
/// assert!(Sampler::new(queue.context(), Coordinates::Pixels, repeat, linear).is_err());
/// # Ok::<(), ocl_hl::Error>(())
/// ```
#[derive(Clone, Debug)]
#[doc(alias("cl_sampler", "sampler_t", "clReleaseSampler"))]
pub struct Sampler {
    pub(crate) handle: Arc<Owned<cl::Sampler>>,
    /// Holds the handle until the launches that use it have ended.
    pub(crate) keeper: Memory,
}

impl Sampler {
    /// A sampler for any image of `context`.
    ///
    /// # Errors
    /// A mode is unknown, the addressing repeats and the coordinates count pixels, or the device has
    /// no images.
    #[doc(alias("clCreateSampler", "clCreateSamplerWithProperties"))]
    pub fn new(
        context: &Context,
        coordinates: Coordinates,
        addressing: AddressingMode,
        filter: FilterMode,
    ) -> Result<Self> {
        use AddressingMode as A;
        let is_normalized = coordinates == Coordinates::Normalized;
        match addressing {
            A::REPEAT | A::MIRRORED_REPEAT if !is_normalized => {
                refuse!(InvalidInput, "{addressing:?} addressing needs Coordinates::Normalized")
            }
            A::MIRRORED_REPEAT => context.devices().iter().try_for_each(|device| {
                device.capabilities().require(Need::V1_1, "MIRRORED_REPEAT addressing")
            })?,
            A::NONE | A::CLAMP_TO_EDGE | A::CLAMP | A::REPEAT => {}
            _ => refuse!(InvalidInput, "OpenCL has no {addressing:?}"),
        }
        if !matches!(filter, FilterMode::NEAREST | FilterMode::LINEAR) {
            refuse!(InvalidInput, "OpenCL has no {filter:?}");
        }
        // SAFETY: the context is live, and the new reference is ours.
        let handle = unsafe {
            let create = || cl::create_sampler(context.as_raw(), is_normalized, addressing, filter);
            Owned::adopt(context, context.making_room(create)?)
        };
        Ok(Self::of(context, handle))
    }

    /// Asks the driver one of [`info::sampler`].
    ///
    /// # Errors
    /// The driver does not know the query.
    #[doc(alias = "clGetSamplerInfo")]
    pub fn info<T>(&self, query: Query<cl::Sampler, T>) -> Result<T> {
        // SAFETY: `self` keeps the sampler live.
        Ok(unsafe { cl::get_info(self.as_raw(), query) }?)
    }

    /// The driver's handle, valid while `self` lives.
    pub fn as_raw(&self) -> cl::Sampler {
        self.handle.get()
    }

    /// The driver's handle, with a reference that the caller must release.
    ///
    /// # Errors
    /// The driver refuses.
    pub fn into_raw(self) -> Result<cl::Sampler> {
        self.handle.retained()
    }

    /// Takes over the caller's reference to `sampler`.
    ///
    /// # Errors
    /// It belongs to another context. The reference is released all the same.
    ///
    /// # Safety
    /// `sampler` is live, and the caller gives up one reference.
    pub unsafe fn adopt_raw(context: &Context, sampler: cl::Sampler) -> Result<Self> {
        // SAFETY: passed on to the caller, but for the context, which is checked next.
        let adopted = Self::of(context, unsafe { Owned::adopt(context, sampler) });
        if adopted.info(info::sampler::CONTEXT)? != context.as_raw() {
            refuse!(WrongContext, "the sampler belongs to another context");
        }
        Ok(adopted)
    }

    /// Takes a reference of its own, and is otherwise like [`adopt_raw`](Self::adopt_raw).
    ///
    /// # Errors
    /// As for `adopt_raw`.
    ///
    /// # Safety
    /// `sampler` is live.
    #[doc(alias = "clRetainSampler")]
    pub unsafe fn retain_raw(context: &Context, sampler: cl::Sampler) -> Result<Self> {
        // SAFETY: passed on to the caller, and the new reference is ours.
        unsafe {
            cl::retain(sampler)?;
            Self::adopt_raw(context, sampler)
        }
    }

    fn of(context: &Context, handle: Owned<cl::Sampler>) -> Self {
        let handle = Arc::new(handle);
        Self { keeper: Memory::keeping(context, handle.clone()), handle }
    }
}
