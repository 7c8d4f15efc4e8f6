//! When a command runs, and how the host learns of it.

use std::ops::Range;
use std::ptr;

use ocl_sys::cl_event;

use crate::gate::{NVIDIA, platform_name};
use crate::info::Item;
use crate::{Error, Event, Queue, Result, check, enqueue_marker_with_wait_list, wait_for_events};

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

    /// Has `enqueue` make a command for each of two parts, which together keep this order.
    #[cold]
    pub(crate) unsafe fn split<P>(
        self,
        [first, second]: [P; 2],
        mut enqueue: impl FnMut(P, Order<'_>) -> Result<()>,
    ) -> Result<()> {
        let mut between = None;
        enqueue(first, Order::after(self.wait).signal(&mut between))?;
        let result = enqueue(second, Order { wait: between.as_slice(), ..self });
        // SAFETY: the first command's event is ours.
        unsafe {
            // After an error, the caller is free to reuse its host memory.
            let ended = if result.is_err() { wait_for_events(between.as_slice()) } else { Ok(()) };
            result.and(ended).and(between.map_or(Ok(()), |event| crate::release(event)))
        }
    }

    /// Has `enqueue` make a command that may have nothing to move. NVIDIA completes such a one at
    /// once, ahead of its wait list and its queue, so there a marker behind it keeps the order.
    #[inline]
    pub(crate) unsafe fn enforce<T>(
        self,
        queue: Queue,
        blocking: Blocking,
        enqueue: impl FnOnce(Order<'_>) -> Result<T>,
    ) -> Result<T> {
        let is_observed =
            !self.wait.is_empty() || self.event.is_some() || blocking == Blocking::Yes;
        // SAFETY: the caller keeps the handles live, and the command's event is ours.
        unsafe {
            if !is_observed || platform_name(queue)? != NVIDIA {
                return enqueue(self);
            }
            let flags = crate::get_info(queue, crate::info::queue::PROPERTIES)?;
            let mut own = None;
            let event = flags.contains(crate::QueueFlags::OUT_OF_ORDER).then_some(&mut own);
            let result = enqueue(Order { wait: self.wait, event })?;
            let wait = &[self.wait, own.as_slice()].concat();
            let mut marker = None;
            let mut ordered =
                enqueue_marker_with_wait_list(queue, Order::after(wait).signal(&mut marker));
            if blocking == Blocking::Yes {
                ordered = ordered.and_then(|()| wait_for_events(marker.as_slice()));
            }
            if let (Ok(()), Some(slot)) = (&ordered, self.event) {
                *slot = marker.take();
            }
            let released =
                own.into_iter().chain(marker).try_for_each(|event| crate::release(event));
            ordered.and(released).map(|()| result)
        }
    }

    /// Like [`enforce`](Self::enforce), for a map, which moves nothing if it discards the contents.
    #[inline]
    pub(crate) unsafe fn enforce_map<T>(
        self,
        queue: Queue,
        blocking: Blocking,
        flags: crate::MapFlags,
        enqueue: impl FnOnce(Order<'_>) -> Result<T>,
    ) -> Result<T> {
        match flags.contains(crate::MapFlags::WRITE_INVALIDATE_REGION) {
            // SAFETY: passed on to the caller.
            true => unsafe { self.enforce(queue, blocking, enqueue) },
            false => enqueue(self),
        }
    }

    /// Has `enqueue` fill `bytes`. NVIDIA reports success for a fill of 4 GiB that does nothing, so
    /// there each gibibyte of a long one gets a command of its own.
    #[inline]
    pub(crate) unsafe fn fill_in_parts(
        self,
        queue: Queue,
        bytes: Range<usize>,
        enqueue: &mut impl FnMut(Range<usize>, Order<'_>) -> Result<()>,
    ) -> Result<()> {
        const PART: usize = 1 << 30;
        // SAFETY: the caller keeps the queue live.
        unsafe {
            if bytes.is_empty() {
                return self.without_command(queue, Blocking::No);
            }
            if bytes.len() <= PART || platform_name(queue)? != NVIDIA {
                return enqueue(bytes, self);
            }
            let cut = bytes.start + PART;
            self.split([bytes.start..cut, cut..bytes.end], |part, order| {
                order.fill_in_parts(queue, part, enqueue)
            })
        }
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
