//! When a command runs, and how the host learns of it.

use std::ptr;

use ocl_sys::cl_event;

use crate::info::Item;
use crate::{
    Error, Event, Queue, RefCounted, Result, check, enqueue_marker_with_wait_list, release,
    wait_for_events,
};

/// Whether a call waits for its command.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Blocking {
    /// The call returns at once, and the command goes on using its host memory.
    No = 0,
    /// The call returns when the command is done with its host memory.
    Yes = 1,
}

/// What a command waits for, and where its own event goes. The default has neither.
///
/// ```
/// use ocl_core::*;
///
/// unsafe fn copy_after(queue: Queue, from: Mem, to: Mem, ready: Event) -> Result<Option<Event>> {
///     let mut copied = None;
///     let wait = [ready];
///     unsafe { enqueue_copy_buffer(queue, from, to, 0, 0, 64, Order::after(&wait).signal(&mut copied)) }?;
///     Ok(copied)
/// }
/// assert!(Order::default().event.is_none());
/// ```
#[derive(Debug, Default)]
pub struct Order<'a> {
    /// The events that must complete first.
    pub wait: &'a [Event],
    /// Set to the command's event if the call succeeds; the caller releases it. Without a slot the
    /// driver makes no event.
    pub event: Option<&'a mut Option<Event>>,
}

impl<'a> Order<'a> {
    /// Runs the command after these events.
    #[inline]
    pub fn after(wait: &'a [Event]) -> Self {
        Self { wait, event: None }
    }

    /// Also asks for the command's event. One that is already in `slot` is not released.
    #[inline]
    #[must_use]
    pub fn signal(self, slot: &'a mut Option<Event>) -> Self {
        Self { event: Some(slot), ..self }
    }

    /// Gives `call` the three parameters that end every enqueue.
    #[inline]
    pub(crate) fn submit<T>(
        self,
        function: &'static str,
        call: impl FnOnce(u32, *const cl_event, *mut cl_event) -> Result<T>,
    ) -> Result<T> {
        let (count, wait) = check::array(function, self.wait)?;
        let mut event = ptr::null_mut();
        let wanted = if self.event.is_some() { &raw mut event } else { ptr::null_mut() };
        let result = call(count, wait, wanted)?;
        if let Some(slot) = self.event {
            *slot = Some(Event::decode(event).ok_or(Error::BadReply { function })?);
        }
        Ok(result)
    }

    /// Has `enqueue` make a command for each part, one after another, which together keep this order.
    /// After an error none is pending, as the caller of a single command would expect.
    #[cold]
    pub(crate) unsafe fn split<P>(
        mut self,
        parts: impl IntoIterator<Item = P>,
        mut enqueue: impl FnMut(P, Order<'_>) -> Result<()>,
    ) -> Result<()> {
        let (mut parts, mut last) = (parts.into_iter().peekable(), None::<Event>);
        while let Some(part) = parts.next() {
            let mut next = None;
            let wait = if last.is_some() { last.as_slice() } else { self.wait };
            let event = if parts.peek().is_some() { Some(&mut next) } else { self.event.take() };
            let result = enqueue(part, Order { wait, event });
            if let Some(earlier) = std::mem::replace(&mut last, next) {
                // SAFETY: the event is ours.
                unsafe {
                    if result.is_err() {
                        // The wait can fail for the same passing reason.
                        _ = (0..3).any(|_| wait_for_events(&[earlier]).is_ok());
                    }
                    release_spare(earlier);
                }
            }
            result?;
        }
        Ok(())
    }

    /// Stands in for a command on zero bytes, which some drivers refuse: it only keeps the order.
    #[cold]
    pub(crate) unsafe fn without_command(self, queue: Queue, blocking: Blocking) -> Result<()> {
        // SAFETY: the caller keeps the queue and the events live.
        unsafe {
            if blocking == Blocking::Yes {
                wait_for_events(self.wait)?;
            }
            if self.wait.is_empty() && self.event.is_none() {
                return Ok(());
            }
            enqueue_marker_with_wait_list(queue, self)
        }
    }
}

/// Releases what a command needed on its way. An error would say that the command was not enqueued.
pub(crate) unsafe fn release_spare(spare: impl RefCounted) {
    // SAFETY: the caller gives up its reference.
    _ = unsafe { release(spare) };
}
