//! Waiting for a map.

use std::fmt;
use std::pin::Pin;
use std::task::{self, Poll, ready};

use super::{Access, Command, Memory};
use crate::{Error, ErrorKind, Event, Queue, Result};

/// A guard, and the event of its map unless that is empty.
type Started<G> = Result<(G, Option<Event>)>;

/// A map that is on its way. Wait for it or `.await` it to get its guard `G`.
#[must_use = "dropping a pending map unmaps it"]
pub struct PendingMap<'a, G> {
    event: Event,
    stage: Stage<'a, G>,
}

enum Stage<'a, G> {
    InLine(Box<dyn FnOnce() -> Started<G> + Send + Sync + 'a>),
    Mapping(G),
    Over,
}

impl<'a, G> PendingMap<'a, G> {
    /// Has `start` make the guard of a map of `memory` that does not block, on the queue that it is
    /// given, now or later. `memory` is `None` if the map is empty. For use by memory types.
    ///
    /// # Errors
    /// Those of `start`, or as for [`Command::submit`].
    ///
    /// # Safety
    /// If `access` writes, the caller holds the owner's mutable borrow for `'a`. It is not `Overwrite`.
    pub unsafe fn start(
        queue: &Queue,
        memory: Option<&Memory>,
        access: Access,
        start: impl FnOnce(&Queue) -> Result<(G, Option<Event>)> + Send + Sync + 'a,
    ) -> Result<Self> {
        let Some(memory) = memory.filter(|_| queue.context().root().is_nvidia) else {
            let (guard, event) = start(queue)?;
            let event = event.map_or_else(|| queue.join(), Ok)?;
            return Ok(Self { event, stage: Stage::Mapping(guard) });
        };
        // NVIDIA corrupts memory if a map is ended before it has run. So it gets the map only when
        // its turn has come, on a queue where it cannot be held up.
        memory.check_host_access(access)?;
        let (service, mut command) = (queue.service()?, Command::new(queue, "map"));
        command.uses(memory, access);
        // SAFETY: the command keeps its wait list live, and a marker touches no memory.
        let event =
            unsafe { command.submit_with_event(|_, order| queue.timeline().enqueue_turn(order)) }?;
        Ok(Self { event, stage: Stage::InLine(Box::new(move || start(&service))) })
    }

    /// Ends when the map no longer waits for other commands.
    pub fn event(&self) -> &Event {
        &self.event
    }

    /// Blocks until the memory is mapped.
    ///
    /// # Errors
    /// The map failed, or something that it depends on did.
    pub fn wait(mut self) -> Result<G> {
        loop {
            self.event.wait()?;
            if let Some(guard) = self.advance()? {
                return Ok(guard);
            }
        }
    }

    /// Goes on from an event that has succeeded. `None` if there is another to wait for.
    fn advance(&mut self) -> Result<Option<G>> {
        match std::mem::replace(&mut self.stage, Stage::Over) {
            Stage::InLine(start) => match start()? {
                (guard, None) => Ok(Some(guard)),
                (guard, Some(event)) => {
                    (self.stage, self.event) = (Stage::Mapping(guard), event);
                    Ok(None)
                }
            },
            Stage::Mapping(guard) => Ok(Some(guard)),
            Stage::Over => {
                Err(Error::new(ErrorKind::InvalidInput, "the map has already been awaited"))
            }
        }
    }
}

// The guard stays out of it: its memory may not be read yet.
impl<G> fmt::Debug for PendingMap<'_, G> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("PendingMap").field(&self.event).finish()
    }
}

impl<G> Unpin for PendingMap<'_, G> {}

impl<G> Future for PendingMap<'_, G> {
    type Output = Result<G>;

    fn poll(self: Pin<&mut Self>, task: &mut task::Context<'_>) -> Poll<Result<G>> {
        let this = self.get_mut();
        loop {
            ready!(this.event.poll_task(task)).result()?;
            if let Some(guard) = this.advance()? {
                return Poll::Ready(Ok(guard));
            }
        }
    }
}
