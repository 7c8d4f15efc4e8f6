//! Events: waiting, awaiting and timing.

mod callbacks;
mod fence;
mod future;
mod outcome;
mod pace;
mod reactor;
mod user;

use std::fmt;
use std::sync::Arc;
use std::time::Duration;

use ocl_core::{self as cl, Query, info};

pub(crate) use self::callbacks::{Callbacks, catch};
pub(crate) use self::fence::{End, Fence, insist, no_event};
pub(crate) use self::outcome::{Outcome, Outcomes};
pub(crate) use self::pace::poll_for;
pub(crate) use self::reactor::{Reactor, drop_after, drop_after_holding};
pub use self::user::UserEvent;
use crate::context::Root;
use crate::error::refuse;
use crate::queue::{Epoch, Timeline};
use crate::{Queue, Result, trace};

/// The end of one command: wait for it, `.await` it, or make other commands wait for it.
///
/// Commands that share memory are ordered without events. Ask for one with
/// [`Kernel::launch_async`](crate::Kernel::launch_async), [`Queue::event_of`] or [`Queue::marker`].
/// Dropping it neither waits nor cancels.
///
/// ```
/// use ocl_hl::{Buffer, Queue};
///
/// let queue = Queue::auto()?;
/// let mut buffer = Buffer::<f32>::zeroed(&queue, 1024)?;
/// let filled = queue.event_of(|queue| buffer.fill(queue, .., 1.0))?;
/// filled.wait()?;
/// assert!(filled.is_complete()?);
/// # Ok::<(), ocl_hl::Error>(())
/// ```
pub struct Event {
    fence: Arc<Fence>,
    origin: Origin,
    outcomes: Outcomes,
    progress: future::Progress,
}

#[derive(Clone)]
pub(crate) enum Origin {
    Host(Arc<Root>),
    /// A command of this queue. Its end proves the end of everything up to the epoch, if given.
    Queue(Arc<Timeline>, Option<Epoch>),
}

/// Where a command's time went, on the device's clock.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Profile {
    /// From the call until the driver handed the command to the device.
    pub queued: Duration,
    /// From then until it started.
    pub submitted: Duration,
    /// From its start to its end.
    pub running: Duration,
    /// When it started, counted from an arbitrary moment that is the same for the whole device.
    pub started_at: Duration,
}

impl Event {
    pub(crate) fn new(fence: Arc<Fence>, origin: Origin, outcomes: Outcomes) -> Self {
        Self { fence, origin, outcomes, progress: future::Progress::Unpolled }
    }

    /// Blocks until the command has ended, without keeping a core busy.
    ///
    /// # Errors
    /// The command failed, or something that it depends on did.
    #[doc(alias = "clWaitForEvents")]
    pub fn wait(&self) -> Result<()> {
        self.end().result()
    }

    /// Waits for every event, even after one has failed.
    ///
    /// # Errors
    /// The first failure.
    pub fn wait_all<'a>(events: impl IntoIterator<Item = &'a Self>) -> Result<()> {
        events.into_iter().map(Self::wait).fold(Ok(()), Result::and)
    }

    /// Like [`wait`](Self::wait), but for at most `limit`.
    ///
    /// # Errors
    /// [`ErrorKind::Timeout`](crate::ErrorKind::Timeout) if the command is still pending, or the command's failure.
    pub fn wait_timeout(&self, limit: Duration) -> Result<()> {
        match trace::wait("wait", || self.end_within(limit)) {
            Some(end) => end.result(),
            None => refuse!(Timeout, "the command has not ended after {limit:?}"),
        }
    }

    /// Whether the command has ended. It flushes the queue, so asking in a loop ends too.
    ///
    /// # Errors
    /// The command failed, or something that it depends on did.
    pub fn is_complete(&self) -> Result<bool> {
        self.flush()?;
        self.poll_end().map_or(Ok(false), |end| end.result().map(|()| true))
    }

    /// Calls `callback` with the command's result, once, on a thread of this library.
    ///
    /// Callbacks run one at a time. One may block and use OpenCL, and its panic is logged.
    ///
    /// # Errors
    /// The thread cannot be started.
    #[doc(alias = "clSetEventCallback")]
    pub fn on_complete(&self, callback: impl FnOnce(Result<()>) + Send + 'static) -> Result<()> {
        let callbacks = Callbacks::get()?;
        Reactor::get()?
            .watch(self.clone(), move |end: End| callbacks.run(|| callback(end.result())));
        Ok(())
    }

    /// Waits for the command, and tells where its time went.
    ///
    /// # Errors
    /// The queue was not built with [`profiling`](crate::QueueBuilder::profiling), or the command
    /// failed.
    #[doc(alias = "clGetEventProfilingInfo")]
    pub fn profile(&self) -> Result<Profile> {
        if !self.timeline().is_some_and(|timeline| timeline.is_profiled) {
            refuse!(
                Unsupported,
                "only commands of a queue built with `.profiling()` have a profile"
            );
        }
        self.wait()?;
        let [queued, submit, start, end] = self.fence.times()?.map(Duration::from_nanos);
        Ok(Profile {
            queued: submit.saturating_sub(queued),
            submitted: start.saturating_sub(submit),
            running: end.saturating_sub(start),
            started_at: start,
        })
    }

    /// Asks the driver one of [`info::event`] or [`info::profiling`].
    ///
    /// # Errors
    /// The driver does not know the query.
    #[doc(alias = "clGetEventInfo")]
    pub fn info<T>(&self, query: Query<cl::Event, T>) -> Result<T> {
        // SAFETY: `self` keeps the event live.
        Ok(unsafe { cl::get_info(self.as_raw(), query) }?)
    }

    /// The driver's handle, valid while `self` lives.
    pub fn as_raw(&self) -> cl::Event {
        self.fence.get()
    }

    /// The driver's handle, with a reference that the caller must release.
    ///
    /// # Errors
    /// The driver refuses.
    pub fn into_raw(self) -> Result<cl::Event> {
        // SAFETY: `self` keeps the event live.
        unsafe { cl::retain(self.as_raw()) }?;
        Ok(self.as_raw())
    }

    /// Takes over the caller's reference to `event`.
    ///
    /// # Safety
    /// `event` is live and belongs to `queue`, or to its context if it has no queue. The caller
    /// gives up one reference.
    pub unsafe fn adopt_raw(queue: &Queue, event: cl::Event) -> Self {
        // SAFETY: passed on to the caller.
        let fence = unsafe { Fence::adopt(event) };
        Self::new(fence, Origin::Queue(queue.timeline().clone(), None), Outcomes::default())
    }

    /// Takes a reference of its own to `event`.
    ///
    /// # Errors
    /// The driver refuses.
    ///
    /// # Safety
    /// `event` is live and belongs to `queue`, or to its context if it has no queue.
    pub unsafe fn retain_raw(queue: &Queue, event: cl::Event) -> Result<Self> {
        // SAFETY: passed on to the caller, and the new reference is ours.
        unsafe {
            cl::retain(event)?;
            Ok(Self::adopt_raw(queue, event))
        }
    }

    pub(crate) fn root(&self) -> &Arc<Root> {
        match &self.origin {
            Origin::Host(root) => root,
            Origin::Queue(timeline, _) => timeline.root(),
        }
    }

    pub(crate) fn timeline(&self) -> Option<&Arc<Timeline>> {
        match &self.origin {
            Origin::Host(_) => None,
            Origin::Queue(timeline, _) => Some(timeline),
        }
    }

    pub(crate) fn fence(&self) -> &Arc<Fence> {
        &self.fence
    }

    pub(crate) fn outcomes(&self) -> &Outcomes {
        &self.outcomes
    }

    /// Notes that a command is about to wait for the event, which matters if the host completes it.
    pub(crate) fn note_awaited(&self) {
        if let Origin::Host(root) = &self.origin {
            self.outcomes.iter().for_each(|gate| root.releases.add_gate(gate));
        }
    }

    pub(crate) fn flush(&self) -> Result<()> {
        self.timeline().map_or(Ok(()), |timeline| timeline.flush())
    }

    pub(crate) fn end(&self) -> End {
        self.conclude(trace::wait("wait", || match &self.origin {
            Origin::Queue(timeline, _) => timeline.end_of(&self.fence),
            Origin::Host(root) if root.polls => self.fence.wait_by_polling(false, || Ok(())),
            Origin::Host(_) => self.fence.wait(),
        }))
    }

    /// `None` while the command is pending. It does not flush.
    pub(crate) fn poll_end(&self) -> Option<End> {
        self.fence.poll().map(|end| self.conclude(end))
    }

    fn conclude(&self, end: End) -> End {
        match (&self.origin, &end) {
            (Origin::Queue(timeline, Some(epoch)), End::Done) => timeline.note_done(*epoch),
            (Origin::Queue(timeline, Some(epoch)), End::Failed(error)) => {
                timeline.note_failure(*epoch, error);
            }
            _ => {}
        }
        let End::Done = end else { return end };
        self.outcomes.check().map_or_else(End::Failed, |()| End::Done)
    }
}

impl Clone for Event {
    fn clone(&self) -> Self {
        Self::new(self.fence.clone(), self.origin.clone(), self.outcomes.clone())
    }
}

impl fmt::Debug for Event {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut out = f.debug_struct("Event");
        if let Ok(command) = self.info(info::event::COMMAND_TYPE) {
            out.field("command", &command);
        }
        out.field("result", &self.poll_end().map(End::result)).finish()
    }
}
