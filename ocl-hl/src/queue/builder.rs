//! The settings of a queue.

use std::sync::Arc;

use ocl_core::{self as cl, QueueFlags, info};

use super::Queue;
use crate::context::Root;
use crate::error::refuse;
use crate::{Context, Device, Owned, Result, trace};

/// A [`Queue`] with settings of its own.
#[derive(Clone, Debug)]
#[must_use]
pub struct QueueBuilder<'a> {
    context: &'a Context,
    device: &'a Device,
    flags: QueueFlags,
}

impl<'a> QueueBuilder<'a> {
    pub(super) fn new(context: &'a Context, device: &'a Device) -> Self {
        Self { context, device, flags: QueueFlags::empty() }
    }

    /// Lets commands that share no memory overtake each other.
    pub fn out_of_order(self) -> Self {
        Self { flags: self.flags | QueueFlags::OUT_OF_ORDER, ..self }
    }

    /// Times each command, for [`Event::profile`](crate::Event::profile).
    pub fn profiling(self) -> Self {
        Self { flags: self.flags | QueueFlags::PROFILING, ..self }
    }

    /// Makes the queue.
    ///
    /// # Errors
    /// The device is not one of the context's, or has no out-of-order queues.
    #[doc(alias("clCreateCommandQueue", "clCreateCommandQueueWithProperties"))]
    pub fn build(self) -> Result<Queue> {
        let Self { context, device, flags } = self;
        if !flags.is_empty() {
            let lacking = flags - device.info(info::device::QUEUE_PROPERTIES)?;
            if !lacking.is_empty() {
                refuse!(Unsupported, "{device} has no queues with {lacking:?}");
            }
        }
        let for_timeline = if trace::is_on() { QueueFlags::PROFILING } else { QueueFlags::empty() };
        let handle = create_queue(context.root(), device, flags | for_timeline)?;
        Ok(Queue::wrap(context, device, handle, flags))
    }
}

pub(crate) fn create_queue(
    root: &Arc<Root>,
    device: &Device,
    flags: QueueFlags,
) -> Result<Owned<cl::Queue>> {
    root.index_of(device)?;
    // SAFETY: the handles are live, and the new reference is ours.
    unsafe {
        Ok(Owned::adopt_in(
            root,
            cl::create_command_queue(root.handle.get(), device.as_raw(), flags)?,
        ))
    }
}
