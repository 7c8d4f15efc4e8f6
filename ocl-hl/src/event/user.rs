//! Events that the host completes.

use std::collections::HashMap;
use std::fmt;
use std::sync::LazyLock;
use std::time::Duration;

use ocl_core::{self as cl, ExecutionStatus};

use super::callbacks::spawn;
use super::{End, Event, Fence, Origin, Outcome, Outcomes, insist, poll_for};
use crate::context::INTEL;
use crate::exit::Busy;
use crate::lock::Lock;
use crate::owned::log_failure;
use crate::{Context, Error, ErrorKind, Result};

/// How long a driver that refuses to set an event is asked again.
const PATIENCE: Duration = Duration::from_secs(60);

/// A second completer for each unset user event that an exit has to drop, by its handle's address.
/// Intel's CPU runtime corrupts its heap if it shuts down with markers behind one.
static UNSET: LazyLock<Lock<HashMap<usize, UserEvent>>> = LazyLock::new(Lock::default);

/// The one completer of an event that commands can wait for.
///
/// Failing or dropping it fails everything that depends on it: waits, futures, and reads of what
/// the dependent commands write, until that memory is overwritten whole. The commands themselves
/// still run. Drivers cancel some dependents and run others, and a kernel that ran without the
/// commands before it would see memory that it was never meant to.
///
/// ```
/// use ocl_hl::{Buffer, Queue, UserEvent};
///
/// let queue = Queue::auto()?;
/// let mut buffer = Buffer::<u32>::zeroed(&queue, 4)?;
/// let go = UserEvent::new(queue.context())?;
/// buffer.fill(&queue.after([go.event()]), .., 7)?;
/// go.complete()?;
/// assert_eq!(buffer.to_vec(&queue)?, [7; 4]);
/// # Ok::<(), ocl_hl::Error>(())
/// ```
pub struct UserEvent {
    event: Event,
    outcome: Outcome,
}

impl UserEvent {
    /// An event that stays pending until it is completed, failed or dropped.
    ///
    /// # Errors
    /// The driver is older than OpenCL 1.1.
    #[doc(alias = "clCreateUserEvent")]
    pub fn new(context: &Context) -> Result<Self> {
        let needs_drop = context.devices()[0].is_cpu() && context.is_of(INTEL)?;
        let new = Self::for_library(context)?;
        if needs_drop {
            let twin = Self { event: new.event.clone(), outcome: new.outcome.clone() };
            UNSET.lock().insert(new.address(), twin);
        }
        Ok(new)
    }

    /// Drops the user's unset events where an exit needs that, and tells whether there were any.
    pub(crate) fn drop_unset() -> bool {
        let unset = std::mem::take(&mut *UNSET.lock());
        !unset.is_empty()
    }

    fn address(&self) -> usize {
        self.event.as_raw().as_raw().addr()
    }

    /// One that the library sets by itself, which an exit leaves alone.
    pub(crate) fn for_library(context: &Context) -> Result<Self> {
        // SAFETY: the context is live, and the new reference is ours.
        let fence = unsafe { Fence::adopt(cl::create_user_event(context.as_raw())?) };
        let outcome = Outcome::undecided();
        let mut outcomes = Outcomes::default();
        outcomes.insert(outcome.clone());
        let event = Event::new(fence, Origin::Host(context.root().clone()), outcomes);
        Ok(Self { event, outcome })
    }

    /// The event to wait for. Clone it to keep it past completion.
    pub fn event(&self) -> &Event {
        &self.event
    }

    /// Lets the commands that wait for the event run.
    ///
    /// # Errors
    /// The driver refuses.
    #[doc(alias = "clSetUserEventStatus")]
    pub fn complete(self) -> Result<()> {
        self.end(Ok(()))
    }

    /// Fails everything that depends on the event, with [`ErrorKind::Cancelled`] and `reason`.
    ///
    /// # Errors
    /// The driver refuses.
    pub fn fail(self, reason: impl fmt::Display) -> Result<()> {
        self.end(Err(cancelled(format_args!("failed: {reason}"))))
    }

    pub(crate) fn outcome(&self) -> &Outcome {
        &self.outcome
    }

    pub(crate) fn end(&self, result: Result<()>) -> Result<()> {
        self.outcome.decide(result);
        let twin = UNSET.lock().remove(&self.address());
        drop(twin);
        if let Err(error) = insist(|| set(&self.event)) {
            // Whatever waits for the event hangs until the driver takes the call.
            let (event, outcome) = (self.event.clone(), self.outcome.clone());
            log_failure(spawn("ocl-user-event", move || {
                poll_for(PATIENCE, || {
                    let _busy = Busy::start();
                    (set(&event).is_ok()
                        || matches!(event.poll_end(), Some(End::Done | End::Failed(_))))
                    .then_some(())
                });
                let _busy = Busy::start();
                event.root().releases.remove_gate(&outcome);
                drop(event);
            }));
            return Err(error.into());
        }
        self.event.root().releases.remove_gate(&self.outcome);
        Ok(())
    }
}

fn set(event: &Event) -> cl::Result<()> {
    // SAFETY: `event` keeps the handle live.
    unsafe { cl::set_user_event_status(event.as_raw(), ExecutionStatus::COMPLETE) }
}

fn cancelled(what: impl fmt::Display) -> Error {
    Error::new(ErrorKind::Cancelled, format_args!("this depends on a user event that {what}"))
}

impl Drop for UserEvent {
    fn drop(&mut self) {
        if self.outcome.get().is_none() {
            log_failure(self.end(Err(cancelled("was dropped without being completed"))));
        }
    }
}

impl fmt::Debug for UserEvent {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("UserEvent").field(&self.event).finish()
    }
}
