//! Where a command stands in its queue.

use std::sync::Arc;

use super::{Enqueued, Epoch, Timeline};
use crate::Result;
use crate::event::{End, Event, Fence, Origin, Outcomes};

/// A place in a queue's order, by which to find out later whether a command has ended.
#[derive(Clone)]
pub(crate) struct Stamp {
    pub(crate) timeline: Arc<Timeline>,
    pub(crate) epoch: Epoch,
    pub(crate) fence: Option<Arc<Fence>>,
}

impl Stamp {
    pub(crate) fn new(timeline: &Arc<Timeline>, enqueued: &Enqueued) -> Self {
        Self { timeline: timeline.clone(), epoch: enqueued.epoch, fence: enqueued.fence.clone() }
    }

    #[inline]
    pub(crate) fn is_on(&self, timeline: &Arc<Timeline>) -> bool {
        Arc::ptr_eq(&self.timeline, timeline)
    }

    pub(crate) fn note_done(&mut self) {
        (self.epoch, self.fence) = (0, None);
    }

    /// Whether the queue's progress proves the command complete. Out of order, a finish succeeds
    /// over a failed command, so only its own event can tell.
    #[inline]
    pub(crate) fn is_passed(&self) -> bool {
        self.timeline.is_done(self.epoch) && (self.timeline.in_order || self.fence.is_none())
    }

    /// Refuses a command that an in-order queue has lost.
    #[inline]
    pub(crate) fn check_not_lost(&self) -> Result<()> {
        if !self.timeline.has_losses() {
            return Ok(());
        }
        match self.fence.as_ref().and_then(|fence| fence.poll()) {
            Some(end) => end.result(),
            None => self.timeline.losses.at(self.epoch).map_or(Ok(()), Err),
        }
    }

    /// Whether the command is known to be complete. It enqueues nothing.
    pub(crate) fn has_succeeded(&self) -> bool {
        self.is_passed()
            || matches!(self.fence.as_ref().and_then(|fence| fence.poll()), Some(End::Done))
    }

    /// An event that ends with the command or after it. `None` if it is known to be complete.
    pub(crate) fn event(&self) -> Result<Option<Event>> {
        let (fence, closed) = match &self.fence {
            Some(fence) => (fence.clone(), None),
            None => match self.timeline.checkpoint(self.epoch)? {
                Some((closed, fence)) => (fence, Some(closed)),
                None => return Ok(None),
            },
        };
        let origin = Origin::Queue(self.timeline.clone(), closed);
        Ok(Some(Event::new(fence, origin, Outcomes::default())))
    }

    /// Blocks until the command has ended.
    pub(crate) fn wait(&self) -> Result<()> {
        if self.is_passed() {
            return Ok(());
        }
        let finish = || crate::trace::wait("wait", || self.timeline.finish_if_cheap());
        match self.fence.is_none().then(finish).flatten() {
            Some(finished) => finished,
            None => self.event()?.map_or(Ok(()), |event| event.wait()),
        }
    }

    pub(crate) fn events<'a>(stamps: impl IntoIterator<Item = &'a Self>) -> Result<Vec<Event>> {
        stamps.into_iter().filter_map(|stamp| stamp.event().transpose()).collect()
    }
}
