//! Queues that kernels enqueue to.

use std::sync::Arc;

use ocl_core::{self as cl, Need, Property, Query, QueueFlags, info};

use crate::error::refuse;
use crate::memory::Memory;
use crate::{Context, Device, Owned, Result};

/// A queue for `enqueue_kernel`: a `queue_t` argument, or what `get_default_queue()` returns.
///
/// A launch ends only when the kernels that it enqueued have.
#[derive(Debug)]
pub struct DeviceQueue {
    pub(crate) handle: Arc<Owned<cl::Queue>>,
    /// Holds the handle until the launches that name it have ended.
    pub(crate) keeper: Memory,
    device: Device,
}

impl DeviceQueue {
    /// A queue of `bytes`, or of the size that the device prefers.
    ///
    /// # Errors
    /// The device has no such queues, or none so large.
    pub fn new(context: &Context, device: &Device, bytes: Option<u32>) -> Result<Self> {
        Self::create(context, device, bytes, QueueFlags::empty())
    }

    /// The device's default queue, which is made as by [`new`](Self::new) if there is none yet.
    ///
    /// # Errors
    /// As for `new`.
    pub fn default_of(context: &Context, device: &Device, bytes: Option<u32>) -> Result<Self> {
        Self::create(context, device, bytes, QueueFlags::ON_DEVICE_DEFAULT).inspect(Self::keep)
    }

    /// Makes this the device's default queue.
    ///
    /// # Errors
    /// The device cannot replace its default queue.
    #[doc(alias = "clSetDefaultDeviceCommandQueue")]
    pub fn make_default(&self) -> Result<()> {
        let context = self.handle.root().handle.get();
        // SAFETY: `self` keeps the handles live.
        unsafe {
            cl::set_default_device_command_queue(context, self.device.as_raw(), self.as_raw())
        }?;
        self.keep();
        Ok(())
    }

    /// No launch names a default queue, so the context keeps it.
    fn keep(&self) {
        let mut kept = self.keeper.context().default_queues().lock();
        if kept.iter().all(|known| known.get() != self.as_raw()) {
            kept.push(self.handle.clone());
        }
    }

    /// Asks the driver one of [`info::queue`].
    ///
    /// # Errors
    /// The driver does not know the query.
    pub fn info<T>(&self, query: Query<cl::Queue, T>) -> Result<T> {
        // SAFETY: `self` keeps the queue live.
        Ok(unsafe { cl::get_info(self.as_raw(), query) }?)
    }

    /// The driver's handle, valid while `self` lives.
    pub fn as_raw(&self) -> cl::Queue {
        self.handle.get()
    }

    fn create(
        context: &Context,
        device: &Device,
        bytes: Option<u32>,
        flags: QueueFlags,
    ) -> Result<Self> {
        context.root().index_of(device)?;
        device.require(Need::DeviceQueues, "a DeviceQueue")?;
        let largest = device.info(info::device::QUEUE_ON_DEVICE_MAX_SIZE)?;
        if let Some(bytes) = bytes.filter(|bytes| !(1..=largest).contains(bytes)) {
            refuse!(
                OutOfRange,
                "a device-side queue of {bytes} bytes: {device} allows 1 to {largest}"
            );
        }
        let flags = flags | QueueFlags::ON_DEVICE | QueueFlags::OUT_OF_ORDER;
        let (size, raw) = (bytes.map(Property::queue_size), device.as_raw());
        // SAFETY: the handles are live, and the new reference is ours.
        let handle = unsafe {
            let queue = cl::create_command_queue_with_properties(
                context.as_raw(),
                raw,
                flags,
                size.as_slice(),
            )?;
            Owned::adopt(context, queue)
        };
        let handle = Arc::new(handle);
        Ok(Self {
            keeper: Memory::keeping(context, handle.clone()),
            handle,
            device: device.clone(),
        })
    }
}
