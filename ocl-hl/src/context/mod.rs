//! Contexts.

mod builder;
mod releases;
mod root;

use std::fmt;
use std::sync::Arc;

use ocl_core::{self as cl, Query, info};

pub use self::builder::ContextBuilder;
use self::releases::Releases;
pub(crate) use self::root::Root;
use crate::event::Callbacks;
use crate::lock::Lock;
use crate::memory::Pool;
use crate::owned::Reference;
use crate::transfer::Paths;
use crate::{Device, Error, ErrorKind, Owned, Result};

pub(crate) const INTEL: &str = "Intel(R) OpenCL";
pub(crate) const NVIDIA: &str = "NVIDIA CUDA";
pub(crate) const POCL: &str = "Portable Computing Language";

/// Devices of one platform that share memory, programs and events. Clones are the same context.
///
/// Everything made in a context keeps it alive. The driver's notifications go to the `log` crate.
///
/// ```
/// use ocl_hl::{Context, Device, Queue};
///
/// let devices = Device::auto()?.platform().devices()?;
/// let context = Context::builder(&devices).build()?;
/// let queues = context.queues()?;
/// assert_eq!(queues.len(), devices.len());
/// # Ok::<(), ocl_hl::Error>(())
/// ```
#[derive(Clone)]
pub struct Context(Arc<Shared>);

type DefaultQueues = Lock<Vec<Arc<Owned<cl::Queue>>>>;

struct Shared {
    pool: Arc<Pool>,
    paths: Paths,
    default_queues: DefaultQueues,
    root: Arc<Root>,
}

impl Context {
    /// A context of one device.
    ///
    /// # Errors
    /// The device is not available.
    #[doc(alias("clCreateContext", "clCreateContextFromType"))]
    pub fn new(device: &Device) -> Result<Self> {
        Self::builder(std::slice::from_ref(device)).build()
    }

    /// For a context of several devices, or with other settings.
    pub fn builder(devices: &[Device]) -> ContextBuilder<'_> {
        ContextBuilder::new(devices)
    }

    /// The context's devices, of which there is at least one.
    #[inline]
    pub fn devices(&self) -> &[Device] {
        &self.root().devices
    }

    /// A new in-order queue for each device.
    ///
    /// # Errors
    /// The driver refuses.
    pub fn queues(&self) -> Result<Vec<crate::Queue>> {
        self.devices().iter().map(|device| crate::Queue::new(self, device)).collect()
    }

    /// The bytes of dropped buffers that are kept for reuse.
    pub fn pooled_bytes(&self) -> usize {
        self.pool().bytes()
    }

    /// Gives those buffers back to the driver, and tells how many bytes they held.
    ///
    /// This happens by itself before the device is reported to be out of memory.
    pub fn trim_pool(&self) -> usize {
        self.pool().trim()
    }

    /// Calls `callback` on a thread of this library when the driver has destroyed the context.
    ///
    /// # Errors
    /// The driver is older than OpenCL 3.0.
    #[doc(alias = "clSetContextDestructorCallback")]
    pub fn on_destroy(&self, callback: impl FnOnce() + Send + 'static) -> Result<()> {
        let callbacks = Callbacks::get()?;
        let forward = move || callbacks.run(callback);
        // SAFETY: the context is live, and the closure does not block.
        Ok(unsafe { cl::set_context_destructor_callback(self.as_raw(), forward) }?)
    }

    /// Asks the driver one of [`info::context`].
    ///
    /// # Errors
    /// The driver does not know the query.
    #[doc(alias = "clGetContextInfo")]
    pub fn info<T>(&self, query: Query<cl::Context, T>) -> Result<T> {
        // SAFETY: `self` keeps the context live.
        Ok(unsafe { cl::get_info(self.as_raw(), query) }?)
    }

    /// The driver's handle, valid while `self` lives.
    #[inline]
    pub fn as_raw(&self) -> cl::Context {
        self.root().handle.get()
    }

    /// The driver's handle, with a reference that the caller must release.
    ///
    /// # Errors
    /// The driver refuses.
    pub fn into_raw(self) -> Result<cl::Context> {
        // SAFETY: `self` keeps the context live.
        unsafe { cl::retain(self.as_raw()) }?;
        Ok(self.as_raw())
    }

    /// Takes over the caller's reference to `context`. The result equals no other `Context`, even
    /// one with the same handle.
    ///
    /// # Errors
    /// The driver does not answer. The reference is released all the same.
    ///
    /// # Safety
    /// `context` is live, and the caller gives up one reference.
    pub unsafe fn adopt_raw(context: cl::Context) -> Result<Self> {
        // SAFETY: passed on to the caller, and a context keeps its devices live.
        let (handle, devices) = unsafe {
            let handle = Reference::adopt(context);
            let listed = cl::get_info(context, info::context::DEVICES)?.into_iter();
            (handle, listed.map(|device| Device::retain_raw(device)).collect::<Result<Vec<_>>>()?)
        };
        Self::builder(&devices).wrap(handle, devices.clone())
    }

    /// Takes a reference of its own to `context`, and is otherwise like [`adopt_raw`](Self::adopt_raw).
    ///
    /// # Errors
    /// The driver does not answer.
    ///
    /// # Safety
    /// `context` is live.
    pub unsafe fn retain_raw(context: cl::Context) -> Result<Self> {
        // SAFETY: passed on to the caller, and the new reference is ours.
        unsafe {
            cl::retain(context)?;
            Self::adopt_raw(context)
        }
    }

    /// Calls `allocate`, and once more if it ran out of memory and emptying the pools freed some.
    /// For use by memory types.
    ///
    /// # Errors
    /// Those of `allocate`.
    #[inline]
    pub fn making_room<T, E: Into<Error>>(
        &self,
        mut allocate: impl FnMut() -> Result<T, E>,
    ) -> Result<T> {
        let mut has_retried = false;
        loop {
            let error = match allocate() {
                Ok(value) => return Ok(value),
                Err(error) => error.into(),
            };
            if std::mem::replace(&mut has_retried, true)
                || !may_be_full(&error)
                || !(Pool::empty_all() | self.root().releases.catch_up())
            {
                return Err(self.with_advice(error));
            }
        }
    }

    #[cold]
    fn with_advice(&self, error: Error) -> Error {
        if error.code() != Some(cl::ErrorCode::MEM_OBJECT_ALLOCATION_FAILURE) {
            return error;
        }
        let names: Vec<_> = self.devices().iter().map(Device::name).collect();
        let names = names.join(" or ");
        let advice = match self.root().has_gates() {
            true => "nothing is freed while commands wait for a user event, so complete it",
            false => "drop some buffers",
        };
        let message = format!("{names} is out of memory; {advice} and try again ({error})");
        error.explained(ErrorKind::OutOfMemory, message)
    }

    #[inline]
    pub(crate) fn root(&self) -> &Arc<Root> {
        &self.0.root
    }

    /// For getting round one driver's bug.
    pub(crate) fn default_queues(&self) -> &DefaultQueues {
        &self.0.default_queues
    }

    pub(crate) fn is_of(&self, platform: &str) -> Result<bool> {
        Ok(self.devices()[0].platform().name()? == platform)
    }

    pub(crate) fn pool(&self) -> &Pool {
        &self.0.pool
    }

    pub(crate) fn paths(&self) -> &Paths {
        &self.0.paths
    }
}

fn may_be_full(error: &Error) -> bool {
    error.kind() == ErrorKind::OutOfMemory || error.code() == Some(cl::ErrorCode::OUT_OF_RESOURCES)
}

impl PartialEq for Context {
    #[inline]
    fn eq(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.0, &other.0)
    }
}

impl Eq for Context {}

impl fmt::Debug for Context {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let names: Vec<_> = self.devices().iter().map(Device::name).collect();
        f.debug_struct("Context").field("devices", &names).finish()
    }
}
