//! Events, markers and barriers.

use crate::gate::needs;
use crate::*;

/// Waits until all the events have completed. An empty list returns at once.
#[doc = contract!()]
#[doc(alias = "clWaitForEvents")]
#[inline]
pub unsafe fn wait_for_events(events: &[Event]) -> Result<()> {
    let (count, events) = check::array("clWaitForEvents", events)?;
    // SAFETY: the events are live.
    if count == 0 { Ok(()) } else { unsafe { call!(clWaitForEvents(count, events)) } }
}

/// Creates an event that the host completes. Set its status before releasing it: otherwise whatever
/// waits for it hangs.
#[doc = contract!()]
#[doc(alias = "clCreateUserEvent")]
pub unsafe fn create_user_event(context: Context) -> Result<Event> {
    // SAFETY: the context is live.
    unsafe { create!(clCreateUserEvent(context.as_raw()) if needs(context, Need::V1_1)) }
}

/// Ends a user event, with [`ExecutionStatus::COMPLETE`] or an error.
#[doc = contract!()]
#[doc(alias = "clSetUserEventStatus")]
pub unsafe fn set_user_event_status(event: Event, status: ExecutionStatus) -> Result<()> {
    let conflict = "a user event can only be set to COMPLETE or to a negative code";
    check::agree("clSetUserEventStatus", status.is_finished(), conflict)?;
    // SAFETY: the event is live.
    unsafe { call!(clSetUserEventStatus(event.as_raw(), status.0) if needs(event, Need::V1_1)) }
}

/// Runs a closure when the event reaches the status `when`, or fails.
///
/// Flush the queue, or some drivers never call back. Some also lose the call behind a failed event
/// or on one that is already complete; the closure is then kept.
#[doc = contract!()]
#[doc(alias = "clSetEventCallback")]
pub unsafe fn set_event_callback(
    event: Event,
    when: ExecutionStatus,
    reached: impl FnOnce(Event, ExecutionStatus) + Send + 'static,
) -> Result<()> {
    // SAFETY: the event is live.
    let register = |ticket| unsafe {
        call!(clSetEventCallback(event.as_raw(), when.0, Some(callback::with_status), ticket)
            if needs(event, Need::V1_1))
    };
    callback::once(move |_, status| reached(event, ExecutionStatus(status)), register)
}

/// Enqueues a command that completes after its wait list, or after all earlier commands if that is
/// empty.
#[doc = contract!()]
#[doc(alias = "clEnqueueMarkerWithWaitList")]
#[inline]
pub unsafe fn enqueue_marker_with_wait_list(queue: Queue, order: Order<'_>) -> Result<()> {
    // SAFETY: the handles are live.
    unsafe {
        enqueue!(order, clEnqueueMarkerWithWaitList(queue.as_raw()) if needs(queue, Need::V1_2))
    }
}

/// Like [`enqueue_marker_with_wait_list`], and later commands wait for it.
#[doc = contract!()]
#[doc(alias = "clEnqueueBarrierWithWaitList")]
#[inline]
pub unsafe fn enqueue_barrier_with_wait_list(queue: Queue, order: Order<'_>) -> Result<()> {
    // SAFETY: the handles are live.
    unsafe {
        enqueue!(order, clEnqueueBarrierWithWaitList(queue.as_raw()) if needs(queue, Need::V1_2))
    }
}

/// The OpenCL 1.0 marker: an event that completes after all earlier commands.
#[doc = contract!()]
#[doc(alias = "clEnqueueMarker")]
pub unsafe fn enqueue_marker(queue: Queue) -> Result<Event> {
    let mut event = std::ptr::null_mut();
    // SAFETY: the queue is live, and the event comes from the driver.
    unsafe {
        call!(clEnqueueMarker(queue.as_raw(), &mut event))?;
        Event::from_raw(event).ok_or(Error::BadReply { function: "clEnqueueMarker" })
    }
}

/// The OpenCL 1.0 barrier: later commands wait for all earlier ones.
#[doc = contract!()]
#[doc(alias = "clEnqueueBarrier")]
pub unsafe fn enqueue_barrier(queue: Queue) -> Result<()> {
    // SAFETY: the queue is live.
    unsafe { call!(clEnqueueBarrier(queue.as_raw())) }
}

/// Makes later commands wait for these events. From OpenCL 1.2 on this enqueues the equivalent
/// barrier, because PoCL ends the process on the old call.
#[doc = contract!()]
#[doc(alias = "clEnqueueWaitForEvents")]
pub unsafe fn enqueue_wait_for_events(queue: Queue, events: &[Event]) -> Result<()> {
    let (count, list) = check::array("clEnqueueWaitForEvents", events)?;
    if count == 0 {
        return Ok(());
    }
    // SAFETY: the handles are live.
    unsafe {
        match enqueue_barrier_with_wait_list(queue, Order::after(events)) {
            Err(Error::Unsupported { .. }) => {
                call!(clEnqueueWaitForEvents(queue.as_raw(), count, list))
            }
            other => other,
        }
    }
}
