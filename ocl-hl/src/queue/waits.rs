//! Blocking on a queue, without spinning a core or waiting for somebody else's user event.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};
use std::time::Duration;

use ocl_core::{self as cl, Order};

use super::Timeline;
use super::seat::{self, Counted};
use crate::event::{End, Fence, poll_for};
use crate::lock::Lock;
use crate::{Error, Result};

const PATIENCE: Duration = Duration::from_secs(2);

#[derive(Default)]
pub(super) struct Waits {
    /// Whether the driver's finish, and each call that blocks, lasts until the queue is empty. That
    /// takes in unrelated commands, and those that other threads add meanwhile.
    drains: bool,
    /// How many threads are in a call that needs no command to wait for a user event.
    ungated: AtomicUsize,
    /// The marker of the last finish. Its release takes no time during the next one's wait.
    spent: Lock<Option<Arc<Fence>>>,
}

impl Waits {
    pub(super) fn new(drains: bool) -> Self {
        Self { drains, ..Self::default() }
    }

    /// Comes before each command that may wait for a user event. Calls that start from now on see
    /// that event. One under way may be behind a native kernel that waits for this thread, so this
    /// gives up in the end.
    pub(super) fn let_ungated_calls_end(&self) {
        if self.ungated.load(SeqCst) != 0 {
            poll_for(PATIENCE, || (self.ungated.load(SeqCst) == 0).then_some(()));
        }
    }
}

impl Timeline {
    /// While the result lives, no command of the queue waits for a user event.
    fn ungated(&self) -> Option<Counted<'_>> {
        Some(Counted::among(&self.waits.ungated)).filter(|_| !self.root().has_gates())
    }

    /// Hold the result over a driver's call that blocks. `None` if that could
    /// [deadlock](seat) with another thread's.
    pub(crate) fn seat(&self) -> Option<Counted<'static>> {
        if self.is_intel_cpu { seat::take(self.in_order) } else { Some(Counted::default()) }
    }

    /// Like [`seat`](Self::seat), and start no other command meanwhile. It is also `None` if the call
    /// might wait for a user event that it has nothing to do with.
    pub(crate) fn may_block(&self) -> Option<[Counted<'_>; 2]> {
        let ungated = if self.waits.drains { self.ungated()? } else { Counted::default() };
        Some([ungated, self.seat()?])
    }

    /// Call this before a driver's call that blocks. NVIDIA's spins a core for as long as it waits,
    /// and can deadlock.
    ///
    /// # Safety
    /// The events are live.
    pub(crate) unsafe fn sleep_until_near(self: &Arc<Self>, wait: &[cl::Event]) -> Result<()> {
        if !(self.root().polls || self.root().is_nvidia) || (self.ends_soon() && wait.is_empty()) {
            return Ok(());
        }
        // SAFETY: passed on to the caller.
        unsafe { self.wait_for_turn(wait) }
    }

    /// Blocks until a command with this wait list could start.
    ///
    /// # Safety
    /// The events are live.
    pub(crate) unsafe fn wait_for_turn(self: &Arc<Self>, wait: &[cl::Event]) -> Result<()> {
        match wait.is_empty().then(|| self.finish_if_cheap()).flatten() {
            Some(finished) => finished,
            // SAFETY: passed on to the caller.
            None => unsafe { self.turn(wait) }?.wait(),
        }
    }

    /// Does `work` on this thread in place of a command with this order.
    ///
    /// # Safety
    /// The events are live.
    pub(crate) unsafe fn in_its_turn(
        self: &Arc<Self>,
        order: Order<'_>,
        work: impl FnOnce() -> Result<()>,
    ) -> Result<()> {
        // SAFETY: passed on to the caller.
        unsafe {
            self.wait_for_turn(order.wait)?;
            work()?;
            if order.event.is_some() {
                self.enqueue_turn(order)?;
            }
        }
        Ok(())
    }

    /// A finish in place of a marker, if the commands are short. On an idle queue it takes a tenth
    /// of the time.
    pub(super) fn finish_if_cheap(&self) -> Option<Result<()>> {
        let _ungated = (self.in_order && self.ends_soon()).then(|| self.ungated())??;
        let _seat = self.seat()?;
        Some(self.finish_in_driver())
    }

    /// Blocks until every earlier command has ended.
    pub(crate) fn finish(&self) -> Result<()> {
        let would_spin = self.root().polls && !self.ends_soon();
        if !would_spin && let Some(_blocking) = self.may_block() {
            return self.finish_in_driver();
        }
        let closed = self.close_epoch();
        // SAFETY: the wait list is empty.
        let fence = Fence::of(&[], |order| unsafe { self.enqueue_marker(order) })?;
        *self.waits.spent.lock() = Some(fence.clone());
        let end = self.end_of(&fence);
        if let End::Failed(error) = &end {
            self.note_failure(closed, error);
        }
        end.result().map(|()| self.note_done(closed))
    }

    fn finish_in_driver(&self) -> Result<()> {
        let closed = self.close_epoch();
        // SAFETY: `self` keeps the queue live.
        let finished = unsafe { cl::finish(self.raw()) }.map_err(Error::from);
        finished.inspect_err(|error| self.note_failed_wait(Some(closed), error))?;
        self.note_done(closed);
        Ok(())
    }

    /// Blocks until a command of this queue has ended.
    pub(crate) fn end_of(&self, fence: &Fence) -> End {
        match self.root().polls {
            true => fence.wait_by_polling(self.starts_unasked, || self.flush()),
            false => self.flush().map_or_else(End::Unknown, |()| self.end_of_flushed(fence)),
        }
    }

    /// Blocks until a command that has been flushed has ended: in the driver, if that is safe.
    pub(crate) fn end_of_flushed(&self, fence: &Fence) -> End {
        match self.seat() {
            Some(_seat) => fence.wait(),
            None => fence.wait_by_polling(false, || self.flush()),
        }
    }

    /// Has `enqueue` make a command that does not block, and waits for that one alone.
    pub(crate) fn enqueue_and_wait(
        &self,
        order: Order<'_>,
        enqueue: impl FnOnce(Order<'_>) -> Result<()>,
    ) -> Result<()> {
        let fence = Fence::of(order.wait, enqueue)?;
        if let Some(slot) = order.event {
            // SAFETY: `fence` keeps the event live.
            unsafe { cl::retain(fence.get()) }?;
            *slot = Some(fence.get());
        }
        self.end_of(&fence).result()
    }
}
