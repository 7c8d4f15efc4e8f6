//! What is known about how far a queue has got.

use std::collections::VecDeque;
use std::ops::RangeInclusive;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, AtomicUsize, Ordering::*};
use std::time::Instant;

use ocl_core::{self as cl, ErrorCode, Order, QueueFlags, Version};

use super::Stamp;
use super::last_finish::LastFinish;
use super::losses::Losses;
use super::waits::Waits;
use crate::context::{INTEL, NVIDIA, POCL, Root};
use crate::event::{End, Event, Fence, Origin, Outcomes, insist, no_event};
use crate::lock::Lock;
use crate::trace::{Label, Track};
use crate::{Device, Error, Owned, Result};

/// A queue's commands fall into numbered epochs. Anything that will prove all earlier commands
/// complete (a marker, a finish, a blocking read) closes the current epoch before it is enqueued,
/// and a command reads the number after it is enqueued. So a command's epoch is never too early.
pub(crate) type Epoch = u64;

/// A backlog that takes a device a millisecond at most, and what each command adds to it by itself.
const BRIEF_BACKLOG: usize = 32 << 20;
const BACKLOG_OF_A_COMMAND: usize = 256 << 10;

/// The part of a queue that memory and events remember.
pub(crate) struct Timeline {
    handle: Arc<Owned<cl::Queue>>,
    is_cpu: bool,
    pub(crate) is_intel_cpu: bool,
    pub(crate) in_order: bool,
    /// Whether commands are known to start without a flush, which there holds other threads up.
    /// A wait must still flush in the end.
    pub(crate) starts_unasked: bool,
    /// Whether the user asked for profiles. Some drivers answer without that, with zeros.
    pub(crate) is_profiled: bool,
    /// Whether the device is older than OpenCL 1.2, whose markers take no wait list.
    legacy: bool,
    pub(crate) track: Option<Track>,
    epoch: AtomicU64,
    /// Every epoch up to this one is complete.
    done: AtomicU64,
    /// The latest epoch with a command that has no event.
    last_without_event: AtomicU64,
    /// The epoch whose end proves every command so far complete. Raw calls go unnoticed.
    last_used: AtomicU64,
    /// Roughly how much the commands since the queue was last idle have to move. Also a hint.
    backlog: AtomicUsize,
    pub(super) losses: Losses,
    pub(super) waits: Waits,
    /// Markers that stand in for the events that commands were not given, oldest first.
    checkpoints: Lock<VecDeque<(Epoch, Arc<Fence>)>>,
}

/// How much an enqueued command tells about its end.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Signal {
    Nothing,
    Event,
}

/// What [`Timeline::enqueue`] did.
pub(crate) struct Enqueued {
    pub(crate) epoch: Epoch,
    pub(crate) fence: Option<Arc<Fence>>,
    /// The epoch that the command's end proves complete.
    pub(crate) closed: Option<Epoch>,
}

impl Enqueued {
    /// A command whose place in the queue is not known: no epoch proves it complete, and it proves none.
    pub(crate) fn at_some_time(fence: Arc<Fence>) -> Self {
        Self { epoch: Epoch::MAX, fence: Some(fence), closed: Some(0) }
    }

    /// A command that is known to be complete.
    pub(crate) const ENDED: Self = Self { epoch: 0, fence: None, closed: Some(0) };
}

impl Timeline {
    pub(crate) fn new(
        handle: Owned<cl::Queue>,
        device: &Device,
        flags: QueueFlags,
        track: Option<Track>,
    ) -> Arc<Self> {
        let in_order = !flags.contains(QueueFlags::OUT_OF_ORDER);
        let driver = device.platform().name().ok();
        let may_be_intel = driver.as_ref().is_none_or(|name| name == INTEL);
        Arc::new(Self {
            handle: Arc::new(handle),
            is_cpu: device.is_cpu(),
            is_intel_cpu: device.is_cpu() && may_be_intel,
            in_order,
            starts_unasked: cfg!(target_os = "linux")
                && in_order
                && driver.as_deref() == Some(NVIDIA),
            is_profiled: flags.contains(QueueFlags::PROFILING),
            legacy: device.version() < Version::V1_2,
            track,
            epoch: AtomicU64::new(1),
            done: AtomicU64::new(0),
            last_without_event: AtomicU64::new(0),
            last_used: AtomicU64::new(0),
            backlog: AtomicUsize::new(0),
            losses: Losses::default(),
            waits: Waits::new(driver.as_ref().is_none_or(|name| name == POCL)),
            checkpoints: Lock::default(),
        })
    }

    #[inline]
    pub(crate) fn handle(&self) -> &Owned<cl::Queue> {
        &self.handle
    }

    #[inline]
    pub(crate) fn raw(&self) -> cl::Queue {
        self.handle.get()
    }

    #[inline]
    pub(crate) fn root(&self) -> &Arc<Root> {
        self.handle.root()
    }

    pub(crate) fn flush(&self) -> Result<()> {
        // SAFETY: `self` keeps the queue live.
        Ok(insist(|| unsafe { cl::flush(self.raw()) })?)
    }

    pub(crate) fn close_epoch(&self) -> Epoch {
        self.epoch.fetch_add(1, SeqCst)
    }

    pub(crate) fn note_done(&self, epoch: Epoch) {
        self.done.fetch_max(epoch, SeqCst);
    }

    #[inline]
    pub(crate) fn is_done(&self, epoch: Epoch) -> bool {
        self.done.load(SeqCst) >= epoch
    }

    pub(crate) fn seems_idle(&self) -> bool {
        self.is_done(self.last_used.load(SeqCst))
    }

    /// Whether the commands so far are too short to be worth a marker, which a wait that does not
    /// spin needs.
    pub(crate) fn ends_soon(&self) -> bool {
        self.seems_idle() || self.backlog.load(Relaxed) <= BRIEF_BACKLOG
    }

    /// Notes that the last command takes longer than its bytes suggest.
    pub(crate) fn note_busy(&self) {
        self.backlog.store(usize::MAX, Relaxed);
    }

    /// Notes that some command up to `epoch` has failed. Which one is not known, so all that are
    /// not proved complete count as failed, and so do those that were enqueued behind them.
    #[cold]
    pub(crate) fn note_failure(&self, epoch: Epoch, error: &Error) {
        let done = self.done.load(SeqCst);
        if self.in_order && done < epoch && self.losses.at(epoch).is_none() {
            self.losses.add(done + 1..=self.close_epoch(), error);
        }
    }

    /// Notes the error of a call that was to wait for `epoch`, if an earlier command may be its cause.
    pub(super) fn note_failed_wait(&self, epoch: Option<Epoch>, error: &Error) {
        let is_the_calls_own = |code: ErrorCode| {
            const INVALID_ARGUMENTS: RangeInclusive<i32> = -72..=-30;
            INVALID_ARGUMENTS.contains(&code.0)
                || matches!(code, ErrorCode::MEM_OBJECT_ALLOCATION_FAILURE | ErrorCode::MAP_FAILURE)
        };
        if let Some(epoch) = epoch.filter(|_| !error.code().is_none_or(is_the_calls_own)) {
            self.note_failure(epoch, error);
        }
    }

    #[inline]
    pub(crate) fn has_losses(&self) -> bool {
        self.losses.any()
    }

    /// Enqueues one command. If `blocks`, `enqueue` returns only when the command is complete.
    #[inline]
    pub(crate) fn enqueue(
        &self,
        label: Label<'_>,
        wait: &[cl::Event],
        signal: Signal,
        blocks: bool,
        enqueue: impl FnOnce(cl::Queue, Order<'_>) -> Result<()>,
    ) -> Result<Enqueued> {
        let gated = self.root().has_gates();
        if gated {
            self.waits.let_ungated_calls_end();
            // Earlier commands must stay reachable without waiting for this one's user event.
            self.checkpoint(self.last_without_event.load(SeqCst))?;
        }
        let traced = self.track.as_ref().map(|track| (track, Instant::now()));
        let wants_event = signal == Signal::Event || gated || !self.in_order || traced.is_some();
        let closed = (self.in_order && (wants_event || blocks)).then(|| self.close_epoch());
        let mut event = None;
        let enqueuing = self.root().enqueuing();
        let result = enqueue(self.raw(), Order { wait, event: wants_event.then_some(&mut event) });
        drop(enqueuing);
        // SAFETY: the driver has just handed this reference to us.
        let fence = event.map(|event| unsafe { Fence::adopt(event) });
        result.inspect_err(|error| self.note_failed_wait(closed.filter(|_| blocks), error))?;
        if wants_event && fence.is_none() {
            return Err(no_event());
        }
        if let (Some((track, since)), Some(fence)) = (traced, &fence) {
            track.note(label, fence, since);
        }
        let backlog = match label.bytes.max(label.hidden_bytes) {
            bytes @ 1.. if wait.is_empty() => {
                let earlier = if self.seems_idle() { 0 } else { self.backlog.load(Relaxed) };
                earlier.saturating_add(bytes).saturating_add(BACKLOG_OF_A_COMMAND)
            }
            _ => usize::MAX,
        };
        self.backlog.store(backlog, Relaxed);
        let epoch = match closed {
            Some(closed) if blocks => {
                self.note_done(closed);
                closed
            }
            _ => self.epoch.load(SeqCst),
        };
        // Unless another was closed meanwhile, the epoch that the command closed ends with it.
        let used = closed.filter(|closed| closed + 1 == epoch).unwrap_or(epoch);
        if self.last_used.load(SeqCst) < used {
            self.last_used.fetch_max(used, SeqCst);
        }
        if closed.is_none() && fence.is_none() && self.last_without_event.load(SeqCst) < epoch {
            self.last_without_event.fetch_max(epoch, SeqCst);
        }
        Ok(Enqueued { epoch, fence, closed })
    }

    /// A marker that ends after `order.wait`, or after all earlier commands if that is empty.
    ///
    /// # Safety
    /// The events are live.
    pub(crate) unsafe fn enqueue_marker(&self, order: Order<'_>) -> cl::Result<()> {
        // SAFETY: `self` keeps the queue live, and the caller the events.
        unsafe {
            if !self.legacy {
                return cl::enqueue_marker_with_wait_list(self.raw(), order);
            }
            if !order.wait.is_empty() {
                cl::enqueue_wait_for_events(self.raw(), order.wait)?;
            }
            if let Some(slot) = order.event {
                *slot = Some(cl::enqueue_marker(self.raw())?);
            }
            Ok(())
        }
    }

    /// Like [`enqueue_marker`](Self::enqueue_marker), but later commands wait for it.
    ///
    /// # Safety
    /// The events are live.
    pub(crate) unsafe fn enqueue_barrier(&self, order: Order<'_>) -> cl::Result<()> {
        // SAFETY: `self` keeps the queue live, and the caller the events.
        unsafe {
            if !self.legacy {
                return cl::enqueue_barrier_with_wait_list(self.raw(), order);
            }
            cl::enqueue_barrier(self.raw())?;
            self.enqueue_marker(order)
        }
    }

    /// A marker that ends when any other command with this order could start.
    ///
    /// # Safety
    /// The events are live.
    pub(crate) unsafe fn enqueue_turn(&self, order: Order<'_>) -> cl::Result<()> {
        // SAFETY: `self` keeps the context live, the caller the events, and `ended` is ours.
        unsafe {
            if self.in_order || !order.wait.is_empty() {
                return self.enqueue_marker(order);
            }
            // Out of order, an empty list would mean every earlier command, related or not.
            let ended = Fence::adopt(cl::create_user_event(self.root().handle.get())?);
            cl::set_user_event_status(ended.get(), cl::ExecutionStatus::COMPLETE)?;
            self.enqueue_marker(Order { wait: &[ended.get()], event: order.event })
        }
    }

    /// The event of an [`enqueue_turn`](Self::enqueue_turn).
    ///
    /// # Safety
    /// The events are live.
    pub(crate) unsafe fn turn(self: &Arc<Self>, wait: &[cl::Event]) -> Result<Event> {
        let closed = self.in_order.then(|| self.close_epoch());
        // SAFETY: passed on to the caller.
        let fence = Fence::of(wait, |order| unsafe { self.enqueue_turn(order) })?;
        Ok(Event::new(fence, Origin::Queue(self.clone(), closed), Outcomes::default()))
    }

    /// The earliest marker that proves `epoch` complete, made now if there is none. `None` if the
    /// epoch is known to be complete.
    pub(crate) fn checkpoint(&self, epoch: Epoch) -> Result<Option<(Epoch, Arc<Fence>)>> {
        if self.is_done(epoch) {
            return Ok(None);
        }
        let mut checkpoints = self.checkpoints.lock();
        while let Some((oldest, fence)) = checkpoints.front() {
            if !self.is_done(*oldest) {
                match fence.poll() {
                    None => break,
                    Some(End::Done) => self.note_done(*oldest),
                    Some(End::Failed(error)) => self.note_failure(*oldest, &error),
                    Some(End::Unknown(_)) => {}
                }
            }
            checkpoints.pop_front();
        }
        if self.is_done(epoch) {
            return Ok(None);
        }
        let first = checkpoints.partition_point(|(closed, _)| *closed < epoch);
        if first == checkpoints.len() {
            let closed = self.close_epoch();
            // SAFETY: the wait list is empty.
            let marker = || Fence::of(&[], |order| unsafe { self.enqueue_marker(order) });
            // A destructor that cannot have this marker has to leak.
            let fence = insist(marker)?;
            checkpoints.push_back((closed, fence));
        }
        Ok(Some(checkpoints[first].clone()))
    }

    /// The place behind every command so far.
    pub(crate) fn now(self: &Arc<Self>) -> Stamp {
        Stamp { timeline: self.clone(), epoch: self.close_epoch() + 1, fence: None }
    }

    /// Like [`now`](Self::now), if there is a command to wait for. It shares a marker where it can.
    pub(crate) fn end_so_far(self: &Arc<Self>) -> Option<Stamp> {
        let epoch = self.last_used.load(SeqCst);
        (!self.is_done(epoch)).then(|| Stamp { timeline: self.clone(), epoch, fence: None })
    }
}

impl Drop for Timeline {
    fn drop(&mut self) {
        let may_be_held = self.is_intel_cpu && !self.in_order;
        // A map can be ended after its queue was dropped, and an exit would not find that command.
        if may_be_held || (self.is_cpu && !self.seems_idle()) {
            let (queue, is_intel_cpu, in_order) =
                (self.handle.clone(), self.is_intel_cpu, self.in_order);
            self.root().releases.drop_in_time(LastFinish { queue, is_intel_cpu, in_order });
        }
    }
}
