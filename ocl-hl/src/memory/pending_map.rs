//! Waiting for a map.

use std::pin::Pin;
use std::task::{self, Poll, ready};

use crate::{Error, ErrorKind, Event, Queue, Result};

/// A map that is on its way. Wait for it or `.await` it to get its guard `G`.
#[must_use = "dropping a pending map unmaps it"]
pub struct PendingMap<G> {
    guard: Option<G>,
    event: Event,
}

impl<G> PendingMap<G> {
    /// Holds `guard` back until `event` has succeeded. Without one, as for an empty map, it waits
    /// for the wait list of `queue`. For use by memory types.
    ///
    /// # Errors
    /// As for [`Queue::marker`].
    pub fn new(queue: &Queue, event: Option<Event>, guard: G) -> Result<Self> {
        Ok(Self { guard: Some(guard), event: event.map_or_else(|| queue.join(), Ok)? })
    }

    /// Ends when the memory is mapped.
    pub fn event(&self) -> &Event {
        &self.event
    }

    /// Blocks until the memory is mapped.
    ///
    /// # Errors
    /// The map failed, or something that it depends on did.
    pub fn wait(mut self) -> Result<G> {
        self.event.wait()?;
        self.take()
    }

    fn take(&mut self) -> Result<G> {
        let taken = || Error::new(ErrorKind::InvalidInput, "the map has already been awaited");
        self.guard.take().ok_or_else(taken)
    }
}

// The guard stays out of it: its memory may not be read yet.
impl<G> std::fmt::Debug for PendingMap<G> {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_tuple("PendingMap").field(&self.event).finish()
    }
}

impl<G> Unpin for PendingMap<G> {}

impl<G> Future for PendingMap<G> {
    type Output = Result<G>;

    fn poll(self: Pin<&mut Self>, task: &mut task::Context<'_>) -> Poll<Result<G>> {
        let this = self.get_mut();
        ready!(this.event.poll_task(task)).result()?;
        Poll::Ready(this.take())
    }
}
