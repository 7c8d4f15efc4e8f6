//! The one way that a command reaches a queue.

use std::fmt;
use std::sync::Arc;

use ocl_core::{self as cl, Order};
use smallvec::SmallVec;

use super::tracker::Dependencies;
use super::{Access, Memory};
use crate::error::refuse;
use crate::event::{Event, Origin, Outcome, Outcomes, no_event};
use crate::queue::{Enqueued, Stamp};
use crate::trace::Label;
use crate::{Error, Queue, Result};

/// A command about to be enqueued, with the memory that it uses.
///
/// Submitting it zeroes fresh memory, waits for conflicting commands of other queues, refuses
/// mapped and foreign memory, and passes failures on. On one in-order queue it allocates nothing
/// and asks for no event.
pub struct Command<'a> {
    queue: &'a Queue,
    pub(crate) label: Label<'a>,
    uses: SmallVec<[(&'a Memory, Access); 32]>,
    outcomes: Outcomes,
    blocks: bool,
}

/// What is known of a command once it has been enqueued.
pub(crate) struct Submitted<'a> {
    queue: &'a Queue,
    enqueued: Enqueued,
    pub(crate) outcomes: Outcomes,
}

impl Submitted<'_> {
    pub(crate) fn event(&self) -> Result<Event> {
        let fence = self.enqueued.fence.clone().ok_or_else(no_event)?;
        let origin = Origin::Queue(self.queue.timeline().clone(), self.enqueued.closed);
        Ok(Event::new(fence, origin, self.outcomes.clone()))
    }

    pub(crate) fn stamp(&self) -> Stamp {
        Stamp::new(self.queue.timeline(), &self.enqueued)
    }
}

impl<'a> Command<'a> {
    /// A command for `queue`, shown as `name` on the timeline.
    #[inline]
    pub fn new(queue: &'a Queue, name: &'a str) -> Self {
        let (uses, outcomes) = (SmallVec::new(), Outcomes::default());
        Self { queue, label: Label::new(name, 0), uses, outcomes, blocks: false }
    }

    /// Declares that the command uses `memory`.
    #[inline]
    pub fn uses(&mut self, memory: &'a Memory, access: Access) -> &mut Self {
        self.uses.push((memory, access));
        self
    }

    /// Says how many bytes the command moves, for the timeline.
    pub fn moves(&mut self, bytes: usize) -> &mut Self {
        self.label.bytes = bytes;
        self
    }

    /// Promises that the enqueue call returns only when the command is complete.
    pub(crate) fn blocks(&mut self) -> &mut Self {
        self.blocks = true;
        self
    }

    pub(crate) fn rests_on(&mut self, outcomes: &Outcomes) -> &mut Self {
        self.outcomes.extend(outcomes);
        self
    }

    /// Calls `enqueue` with the queue, and the wait list and event slot to give the driver. If the
    /// device is out of memory, it empties the pool and calls it again.
    ///
    /// # Errors
    /// Those of `enqueue`. Or the memory is mapped or of another context, or the command depends on
    /// something that has failed.
    ///
    /// # Safety
    /// `enqueue` enqueues one command with that order, which touches only the declared memory, as
    /// declared. For memory that it writes, the caller holds the owner's mutable borrow.
    #[inline]
    pub unsafe fn submit<E: Into<Error>>(
        &self,
        enqueue: impl FnMut(cl::Queue, Order<'_>) -> Result<(), E>,
    ) -> Result<()> {
        // SAFETY: passed on to the caller.
        unsafe { self.run(false, enqueue) }.map(drop)
    }

    /// Like [`submit`](Self::submit), and returns the command's event.
    ///
    /// # Errors
    /// As for `submit`.
    ///
    /// # Safety
    /// As for `submit`.
    pub unsafe fn submit_with_event<E: Into<Error>>(
        &self,
        enqueue: impl FnMut(cl::Queue, Order<'_>) -> Result<(), E>,
    ) -> Result<Event> {
        // SAFETY: passed on to the caller.
        unsafe { self.run(true, enqueue) }?.event()
    }

    /// # Safety
    /// As for [`submit`](Self::submit).
    #[inline]
    pub(crate) unsafe fn run<E: Into<Error>>(
        &self,
        wants_event: bool,
        mut enqueue: impl FnMut(cl::Queue, Order<'_>) -> Result<(), E>,
    ) -> Result<Submitted<'a>> {
        let mut needs = Dependencies::default();
        needs.wants_event = wants_event;
        self.prepare(&mut needs)?;
        let enqueued = self.queue.context().making_room(|| {
            self.queue.timeline().enqueue(
                self.label,
                &needs.wait,
                needs.signal(),
                self.blocks,
                |queue, order| enqueue(queue, order).map_err(Into::into),
            )
        })?;
        let awaited = if self.blocks { self.check_after_waiting(&needs) } else { Ok(()) };
        // In a run of like commands, the record of the first stands for the rest.
        let is_on_record = needs.repeats_since >= Some(enqueued.epoch)
            && (enqueued.fence.is_none() && needs.outcomes.is_empty());
        let mut submitted = Submitted { queue: self.queue, enqueued, outcomes: needs.outcomes };
        if !is_on_record {
            self.record(&mut submitted, wants_event)?;
        }
        awaited.map(|()| submitted)
    }

    fn check_after_waiting(&self, needs: &Dependencies) -> Result<()> {
        if self.queue.timeline().has_losses() {
            // The call may have met the failure, and then have been repeated.
            self.prepare(&mut Dependencies::default())?;
        }
        needs.check_awaited()
    }

    fn prepare(&self, needs: &mut Dependencies) -> Result<()> {
        let (context, timeline) = (self.queue.context(), self.queue.timeline());
        needs.outcomes.extend(&self.outcomes);
        self.queue.add_barrier_to(&mut needs.outcomes);
        if let Some(extras) = self.queue.extras() {
            needs.wants_event |= !extras.captures.is_empty();
            for event in &extras.wait {
                if !Arc::ptr_eq(event.root(), context.root()) {
                    refuse!(
                        WrongContext,
                        "{}: an event to wait for is of another context",
                        self.label.name
                    );
                }
                needs.outcomes.extend(event.outcomes());
                needs.wait_for(event, timeline)?.map_or(Ok(()), |end| end.result())?;
            }
        }
        for &(memory, access) in &self.uses {
            memory.prepare(access, self.queue, needs).map_err(|e| e.during(self.label.name))?;
        }
        if needs.outcomes.is_empty() {
            return Ok(());
        }
        needs.outcomes.prune();
        needs.outcomes.check()
    }

    fn record(&self, submitted: &mut Submitted<'_>, awaited: bool) -> Result<()> {
        let Submitted { queue, enqueued, outcomes } = submitted;
        if !outcomes.is_empty() {
            queue.report_later(outcomes);
        }
        for &(memory, access) in &self.uses {
            let mut tracker = memory.tracker();
            let mut written = None;
            if access == Access::Overwrite {
                tracker.zero = None;
                // If it fails in the background, what is left must not pass for data.
                if let Some(fence) = enqueued.fence.as_ref().filter(|_| awaited) {
                    written.insert(outcomes.clone()).insert(Outcome::Device(fence.clone()));
                }
            }
            let rests_on = written.as_ref().unwrap_or(outcomes);
            tracker.record(memory.bytes(), access.writes(), queue.timeline(), enqueued, rests_on);
        }
        if let Some(extras) = self.queue.extras() {
            for capture in extras.captures.iter().filter_map(std::sync::Weak::upgrade) {
                capture.lock().push(submitted.event()?);
            }
        }
        Ok(())
    }
}

impl fmt::Debug for Command<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Command")
            .field("name", &self.label.name)
            .field("bytes", &self.label.bytes)
            .field("uses", &self.uses)
            .finish()
    }
}
