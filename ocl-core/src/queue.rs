//! Command queues.

use crate::gate::needs;
use crate::property::property_list;
use crate::*;

const ON_DEVICE: QueueFlags = QueueFlags::ON_DEVICE.union(QueueFlags::ON_DEVICE_DEFAULT);

/// Creates a queue on the host, with the call that every OpenCL version has.
#[doc = contract!()]
#[doc(alias = "clCreateCommandQueue")]
pub unsafe fn create_command_queue(
    context: Context,
    device: Device,
    flags: QueueFlags,
) -> Result<Queue> {
    let conflict = "a device-side queue needs create_command_queue_with_properties";
    check::agree("clCreateCommandQueue", !flags.intersects(ON_DEVICE), conflict)?;
    // SAFETY: the handles are live.
    unsafe { create!(clCreateCommandQueue(context.as_raw(), device.as_raw(), flags.bits())) }
}

/// Creates a queue on the host or on the device, with properties besides its flags.
#[doc = contract!()]
#[doc(alias = "clCreateCommandQueueWithProperties")]
pub unsafe fn create_command_queue_with_properties(
    context: Context,
    device: Device,
    flags: QueueFlags,
    properties: &[Property],
) -> Result<Queue> {
    const F: &str = "clCreateCommandQueueWithProperties";
    let on_device = flags.intersects(ON_DEVICE);
    let complete = !on_device || flags.contains(QueueFlags::ON_DEVICE | QueueFlags::OUT_OF_ORDER);
    check::agree(F, complete, "a device-side queue needs both ON_DEVICE and OUT_OF_ORDER")?;
    let own = Property::new(sys::CL_QUEUE_PROPERTIES as _, flags.bits());
    let list = property_list(F, &[own], properties)?;
    let need = if on_device { Need::DeviceQueues } else { Need::V2_0 };
    // SAFETY: the handles are live, and the list is terminated.
    unsafe {
        create!(clCreateCommandQueueWithProperties(context.as_raw(), device.as_raw(), list.as_ptr())
            if needs(device, need))
    }
}

/// Makes a device-side queue the one that kernels get from `get_default_queue()`.
#[doc = contract!()]
#[doc(alias = "clSetDefaultDeviceCommandQueue")]
pub unsafe fn set_default_device_command_queue(
    context: Context,
    device: Device,
    queue: Queue,
) -> Result<()> {
    // SAFETY: the handles are live.
    unsafe {
        call!(clSetDefaultDeviceCommandQueue(context.as_raw(), device.as_raw(), queue.as_raw())
            if needs(device, Need::ReplaceableDeviceQueue))
    }
}

/// Turns a queue's flags on or off, and returns the flags it had. OpenCL 1.1 withdrew this call.
#[doc = contract!("No other thread is using the queue.")]
#[doc(alias = "clSetCommandQueueProperty")]
pub unsafe fn set_command_queue_property(
    queue: Queue,
    flags: QueueFlags,
    enable: bool,
) -> Result<QueueFlags> {
    let mut old = 0;
    // SAFETY: the queue is live, and the caller has it to itself.
    unsafe {
        call!(clSetCommandQueueProperty(queue.as_raw(), flags.bits(), enable.into(), &mut old)
            if needs(queue, Need::MutableQueues))
    }?;
    Ok(QueueFlags::from_bits_retain(old))
}

/// Sends a queue's commands to the device, without waiting for them.
#[doc = contract!()]
#[doc(alias = "clFlush")]
#[inline]
pub unsafe fn flush(queue: Queue) -> Result<()> {
    // SAFETY: the queue is live.
    unsafe { call!(clFlush(queue.as_raw())) }
}

/// Waits for all of a queue's commands. It succeeds even if some of them failed.
#[doc = contract!()]
#[doc(alias = "clFinish")]
#[inline]
pub unsafe fn finish(queue: Queue) -> Result<()> {
    // SAFETY: the queue is live.
    unsafe { call!(clFinish(queue.as_raw())) }
}
