//! Command queues.

mod builder;
mod last_finish;
mod losses;
mod on_device;
mod seat;
mod stamp;
mod timeline;
mod waits;

use std::fmt;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Once};
use std::time::Duration;

use ocl_core::{self as cl, Query, QueueFlags, info};

pub use self::builder::QueueBuilder;
pub(crate) use self::builder::create_queue;
pub use self::on_device::DeviceQueue;
pub(crate) use self::stamp::Stamp;
pub(crate) use self::timeline::{Enqueued, Epoch, Signal, Timeline};
use crate::error::refuse;
use crate::event::{Outcomes, drop_after};
use crate::lock::Lock;
use crate::memory::Command;
use crate::owned::log_failure;
use crate::{Context, Device, Event, Owned, Result, exit, trace};

/// Where commands for one device go. Clones are the same queue.
///
/// Commands that touch the same memory run in the order of the calls, on any mix of queues,
/// out-of-order ones included. No event has to be named for that.
///
/// ```
/// use ocl_hl::{Buffer, Queue};
///
/// let first = Queue::auto()?;
/// let second = first.sibling()?;
/// let mut buffer = Buffer::<u32>::zeroed(&first, 3)?;
/// buffer.fill(&first, .., 9)?;
/// assert_eq!(buffer.to_vec(&second)?, [9; 3]);
/// # Ok::<(), ocl_hl::Error>(())
/// ```
#[derive(Clone)]
pub struct Queue {
    shared: Arc<Shared>,
    extras: Option<Arc<Extras>>,
}

struct Shared {
    timeline: Arc<Timeline>,
    context: Context,
    device: Device,
    /// What commands since the last finish rest on.
    unreported: Lock<Outcomes>,
    /// What every later command rests on.
    barrier: Lock<Outcomes>,
    has_barrier: AtomicBool,
}

/// What [`Queue::after`] and [`Queue::event_of`] add to each command.
#[derive(Clone, Default)]
pub(crate) struct Extras {
    pub(crate) wait: Vec<Event>,
    pub(crate) captures: Vec<std::sync::Weak<Lock<Vec<Event>>>>,
}

impl Queue {
    /// An in-order queue on [`Device::auto`], in a context of its own.
    ///
    /// # Errors
    /// [`ErrorKind::NoDevice`](crate::ErrorKind::NoDevice) says what to install, or what
    /// `OCL_DEVICE` could have matched.
    pub fn auto() -> Result<Self> {
        let device = Device::auto()?;
        Self::new(&Context::new(&device)?, &device)
    }

    /// An in-order queue.
    ///
    /// # Errors
    /// The device is not one of the context's.
    pub fn new(context: &Context, device: &Device) -> Result<Self> {
        Self::builder(context, device).build()
    }

    /// Another in-order queue with the same context and device, such as for another thread.
    /// A second [`auto`](Self::auto) would make a context of its own, which shares nothing.
    ///
    /// # Errors
    /// The driver refuses.
    pub fn sibling(&self) -> Result<Self> {
        Self::new(self.context(), self.device())
    }

    /// For a queue that is out of order, or that times its commands.
    pub fn builder<'a>(context: &'a Context, device: &'a Device) -> QueueBuilder<'a> {
        QueueBuilder::new(context, device)
    }

    /// The queue's context.
    #[inline]
    pub fn context(&self) -> &Context {
        &self.shared.context
    }

    /// The device that runs the commands.
    #[inline]
    pub fn device(&self) -> &Device {
        &self.shared.device
    }

    /// Whether unrelated commands may overtake each other.
    pub fn is_out_of_order(&self) -> bool {
        !self.timeline().in_order
    }

    /// The same queue, except that each command given to it also waits for `events`.
    #[doc(alias = "event_wait_list")]
    #[must_use]
    pub fn after<'a>(&self, events: impl IntoIterator<Item = &'a Event>) -> Self {
        self.with_extras(|extras| extras.wait.extend(events.into_iter().cloned()))
    }

    /// The event of whatever `commands` enqueues on the queue that it is handed.
    ///
    /// That is the command's own event if there is just one, so it can be profiled.
    ///
    /// # Errors
    /// Those of `commands`.
    pub fn event_of(&self, commands: impl FnOnce(&Self) -> Result<()>) -> Result<Event> {
        let captured = Arc::new(Lock::new(Vec::new()));
        commands(&self.with_extras(|extras| extras.captures.push(Arc::downgrade(&captured))))?;
        let mut events = std::mem::take(&mut *captured.lock());
        if events.len() == 1 { Ok(events.remove(0)) } else { self.after(&events).join() }
    }

    /// An event that ends after every earlier command of this queue.
    ///
    /// # Errors
    /// An earlier command is known to have failed, and no [`finish`](Self::finish) has reported it.
    #[doc(alias("clEnqueueMarker", "clEnqueueMarkerWithWaitList"))]
    pub fn marker(&self) -> Result<Event> {
        let earlier = self.shared.unreported.lock().clone();
        let mut command = Command::new(self, "marker");
        command.rests_on(&earlier);
        // SAFETY: the command keeps its wait list live, and a marker touches no memory.
        unsafe { command.submit_with_event(|_, order| self.after_all(order, false)) }
    }

    /// Like [`marker`](Self::marker), but later commands of this queue wait for it too.
    ///
    /// # Errors
    /// As for a marker.
    #[doc(alias("clEnqueueBarrier", "clEnqueueBarrierWithWaitList", "clEnqueueWaitForEvents"))]
    pub fn barrier(&self) -> Result<Event> {
        let earlier = self.shared.unreported.lock().clone();
        let mut command = Command::new(self, "barrier");
        command.rests_on(&earlier);
        // SAFETY: the command keeps its wait list live, and a barrier touches no memory.
        let event = unsafe { command.submit_with_event(|_, order| self.after_all(order, true)) }?;
        if !event.outcomes().is_empty() {
            let mut barrier = self.shared.barrier.lock();
            barrier.extend(event.outcomes());
            self.shared.has_barrier.store(true, Ordering::Release);
        }
        Ok(event)
    }

    /// Sends the commands so far to the device, without waiting. Every wait does this by itself.
    ///
    /// # Errors
    /// The driver refuses.
    #[doc(alias = "clFlush")]
    pub fn flush(&self) -> Result<()> {
        self.timeline().flush()
    }

    /// Blocks until every command so far has ended, without keeping a core busy.
    ///
    /// # Errors
    /// A command since the last finish failed, or depended on something that did.
    #[doc(alias = "clFinish")]
    pub fn finish(&self) -> Result<()> {
        trace::wait("finish", || self.timeline().finish())?;
        self.report()
    }

    /// Like [`finish`](Self::finish), but for at most `limit`.
    ///
    /// # Errors
    /// [`ErrorKind::Timeout`](crate::ErrorKind::Timeout) if commands are still pending, or as for
    /// `finish`.
    pub fn finish_timeout(&self, limit: Duration) -> Result<()> {
        self.timeline().now().event()?.map_or(Ok(()), |event| event.wait_timeout(limit))?;
        self.report()
    }

    /// Asks the driver one of [`info::queue`].
    ///
    /// # Errors
    /// The driver does not know the query.
    #[doc(alias = "clGetCommandQueueInfo")]
    pub fn info<T>(&self, query: Query<cl::Queue, T>) -> Result<T> {
        // SAFETY: `self` keeps the queue live.
        Ok(unsafe { cl::get_info(self.as_raw(), query) }?)
    }

    /// The driver's handle, valid while `self` lives.
    #[inline]
    pub fn as_raw(&self) -> cl::Queue {
        self.timeline().raw()
    }

    /// The driver's handle, with a reference that the caller must release.
    ///
    /// # Errors
    /// The driver refuses.
    pub fn into_raw(self) -> Result<cl::Queue> {
        self.timeline().handle().retained()
    }

    /// Takes over the caller's reference to a queue on the host.
    ///
    /// # Errors
    /// The queue belongs to another context. The reference is released all the same.
    ///
    /// # Safety
    /// `queue` is live and is not a device-side queue. The caller gives up one reference.
    pub unsafe fn adopt_raw(context: &Context, queue: cl::Queue) -> Result<Self> {
        // SAFETY: passed on to the caller, but for the context, which is checked next.
        let handle = unsafe { Owned::adopt(context, queue) };
        // SAFETY: `handle` keeps the queue live.
        let (owner, device, flags) = unsafe {
            (
                cl::get_info(queue, info::queue::CONTEXT)?,
                cl::get_info(queue, info::queue::DEVICE)?,
                cl::get_info(queue, info::queue::PROPERTIES)?,
            )
        };
        match context.devices().iter().find(|known| known.as_raw() == device) {
            Some(device) if owner == context.as_raw() => {
                Ok(Self::wrap(context, device, handle, flags))
            }
            _ => refuse!(WrongContext, "the queue belongs to another context"),
        }
    }

    /// Takes a reference of its own to a queue on the host.
    ///
    /// # Errors
    /// The queue belongs to another context.
    ///
    /// # Safety
    /// `queue` is live and is not a device-side queue.
    pub unsafe fn retain_raw(context: &Context, queue: cl::Queue) -> Result<Self> {
        // SAFETY: passed on to the caller, and the new reference is ours.
        unsafe {
            cl::retain(queue)?;
            Self::adopt_raw(context, queue)
        }
    }

    fn wrap(
        context: &Context,
        device: &Device,
        handle: Owned<cl::Queue>,
        flags: QueueFlags,
    ) -> Self {
        static FIRST_QUEUE: Once = Once::new();
        exit::come_first(&FIRST_QUEUE);
        let track = trace::Track::open(device, !flags.contains(QueueFlags::OUT_OF_ORDER));
        let timeline = Timeline::new(handle, device, flags, track);
        context.root().releases.add_queue(&timeline);
        if device.is_cpu() {
            exit::wait_for(&timeline);
        }
        Self::on(context, device, timeline)
    }

    /// The context's own queue for this device, which no user event may be allowed to hold up.
    pub(crate) fn service(&self) -> Result<Self> {
        let timeline = self.context().paths().service(self.device())?;
        Ok(Self::on(self.context(), self.device(), timeline.clone()))
    }

    fn on(context: &Context, device: &Device, timeline: Arc<Timeline>) -> Self {
        let shared = Shared {
            timeline,
            context: context.clone(),
            device: device.clone(),
            unreported: Lock::default(),
            barrier: Lock::default(),
            has_barrier: AtomicBool::new(false),
        };
        Self { shared: Arc::new(shared), extras: None }
    }

    fn with_extras(&self, change: impl FnOnce(&mut Extras)) -> Self {
        let mut extras = self.extras().cloned().unwrap_or_default();
        change(&mut extras);
        Self { shared: self.shared.clone(), extras: Some(Arc::new(extras)) }
    }

    /// An event that ends after this queue's wait list, to stand for a command with nothing to do.
    pub(crate) fn join(&self) -> Result<Event> {
        // SAFETY: the command keeps its wait list live, and a marker touches no memory.
        unsafe {
            Command::new(self, "marker")
                .submit_with_event(|_, order| self.timeline().enqueue_turn(order))
        }
    }

    /// A marker or barrier behind both `order.wait` and every earlier command.
    ///
    /// # Safety
    /// The events are live.
    unsafe fn after_all(&self, mut order: cl::Order<'_>, is_barrier: bool) -> cl::Result<()> {
        let timeline = self.timeline();
        // SAFETY: passed on to the caller.
        unsafe {
            if !timeline.in_order && !order.wait.is_empty() {
                timeline.enqueue_marker(cl::Order::after(std::mem::take(&mut order.wait)))?;
            }
            if is_barrier {
                timeline.enqueue_barrier(order)
            } else {
                timeline.enqueue_marker(order)
            }
        }
    }

    /// Gives the first failure since the last report, and lets the queue start afresh.
    fn report(&self) -> Result<()> {
        if self.shared.has_barrier.load(Ordering::Acquire) {
            let mut barrier = self.shared.barrier.lock();
            _ = barrier.take_decided();
            self.shared.has_barrier.store(!barrier.is_empty(), Ordering::Release);
        }
        self.shared.unreported.lock().take_decided()
    }

    #[inline]
    pub(crate) fn timeline(&self) -> &Arc<Timeline> {
        &self.shared.timeline
    }

    #[inline]
    pub(crate) fn extras(&self) -> Option<&Extras> {
        self.extras.as_deref()
    }

    #[inline]
    pub(crate) fn add_barrier_to(&self, outcomes: &mut Outcomes) {
        if self.shared.has_barrier.load(Ordering::Acquire) {
            outcomes.extend(&self.shared.barrier.lock());
        }
    }

    pub(crate) fn report_later(&self, outcomes: &Outcomes) {
        let mut unreported = self.shared.unreported.lock();
        unreported.prune();
        unreported.extend(outcomes);
    }
}

impl Drop for Shared {
    // Memory may keep the driver's queue alive for long, so its release cannot be the flush.
    fn drop(&mut self) {
        if self.timeline.seems_idle() {
            return;
        }
        log_failure(self.timeline.flush());
        // The event keeps the queue, so that an exit or a release finds its commands.
        if self.device.is_cpu() || self.context.root().releases.wait_for_commands() {
            drop_after(Stamp::events([&self.timeline.now()]), ());
        }
    }
}

impl fmt::Debug for Queue {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Queue")
            .field("device", &self.device().name())
            .field("out_of_order", &self.is_out_of_order())
            .finish()
    }
}
