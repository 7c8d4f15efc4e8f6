//! Memory that is mapped for the host.

use std::ops::Range;
use std::pin::Pin;
use std::ptr::NonNull;
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use std::task::{self, Poll, ready};

use ocl_core::{self as cl, MapFlags, Order, Version};

use super::tracker::{Dependencies, Tracker};
use super::{Access, Address, Command, Memory, Place, new_id};
use crate::event::{End, Outcome, drop_after, insist};
use crate::owned::log_failure;
use crate::queue::{Enqueued, Signal, Timeline};
use crate::trace::Label;
use crate::{Error, ErrorKind, Event, Owned, Queue, Result};

/// The allocation keeps this, not the guard, so that a forgotten guard is noticed.
pub(super) struct MapRecord {
    id: u64,
    pub(super) bytes: Range<usize>,
    pub(super) writes: bool,
    place: Place,
    _view: Option<Arc<Owned<cl::Mem>>>,
    address: Address,
    timeline: Arc<Timeline>,
    mapped: Event,
    /// Why the host never wrote what it was to overwrite.
    unwritten: Option<Error>,
}

impl MapRecord {
    pub(super) fn unmap(self, tracker: &mut Tracker) -> Result<()> {
        let mut outcomes = self.mapped.outcomes().clone();
        if self.writes && !matches!(self.mapped.poll_end(), Some(End::Done)) {
            outcomes.insert(Outcome::Device(self.mapped.fence().clone()));
        }
        let result = self.enqueue_unmap();
        let refusal = result.as_ref().err().map(|error| error.clone().during("an unmap failed"));
        if let Some(error) = refusal.or(self.unwritten) {
            // What the host wrote may be lost, and must not be read as if it were not.
            let lost = Outcome::undecided();
            lost.decide(Err(error));
            outcomes.insert(lost);
        }
        let the_map = Enqueued::at_some_time(self.mapped.fence().clone());
        let last = result.as_ref().ok().and_then(Option::as_ref).unwrap_or(&the_map);
        tracker.record(&self.bytes, self.writes, &self.timeline, last, &outcomes);
        result.map(drop)
    }

    fn enqueue_unmap(&self) -> Result<Option<Enqueued>> {
        if !self.place.needs_unmap() {
            return Ok(None);
        }
        let mut needs = Dependencies::default();
        if !self.timeline.in_order {
            needs.wait_for(&self.mapped, &self.timeline)?;
        }
        let enqueued = self.timeline.enqueue(
            Label::new("unmap", 0),
            &needs.wait,
            Signal::Nothing,
            false,
            |queue, mut order| {
                Ok(insist(|| {
                    let order = Order { wait: order.wait, event: order.event.as_deref_mut() };
                    // SAFETY: the address came from mapping this place, and its guard is gone.
                    unsafe { self.place.enqueue_unmap(queue, self.address, order) }
                })?)
            },
        )?;
        Ok(Some(enqueued))
    }
}

/// One map of some [`Memory`], which a guard type holds. Dropping it unmaps.
///
/// Until then, commands that conflict with it are refused, even if it has been forgotten.
#[derive(Debug)]
pub struct Mapping<'a> {
    memory: &'a Memory,
    id: u64,
    address: Address,
}

impl<'a> Mapping<'a> {
    /// Enqueues a map that does not block. The address is valid once the event has succeeded.
    ///
    /// # Errors
    /// The memory's flags forbid it, or as for [`Command::submit`].
    ///
    /// # Safety
    /// `enqueue` maps `memory` with the flags and order that it is given, without blocking, and
    /// returns the address. If `access` writes, the caller holds the owner's mutable borrow for `'a`.
    /// After an `Overwrite`, it writes every byte.
    pub unsafe fn start(
        queue: &Queue,
        memory: &'a Memory,
        access: Access,
        mut enqueue: impl FnMut(cl::Queue, MapFlags, Order<'_>) -> cl::Result<NonNull<u8>>,
    ) -> Result<(Self, Event)> {
        memory.check_host_access(access)?;
        let flags = match access {
            Access::Read => MapFlags::READ,
            Access::Overwrite if queue.device().version() >= Version::V1_2 => {
                MapFlags::WRITE_INVALIDATE_REGION
            }
            _ if memory.check_host_access(Access::Read).is_err() => MapFlags::WRITE,
            _ => MapFlags::READ | MapFlags::WRITE,
        };
        let mut address = Address(NonNull::dangling());
        let mut command = Command::new(queue, "map");
        command.uses(memory, access);
        // SAFETY: passed on to the caller.
        let mapped = unsafe {
            command.submit_with_event(|queue, order| {
                enqueue(queue, flags, order).map(|at| address.0 = at)
            })
        }?;
        let id = new_id();
        memory.tracker().maps.push(MapRecord {
            id,
            bytes: memory.bytes.clone(),
            writes: access.writes(),
            place: memory.place,
            _view: memory.view.clone(),
            address,
            timeline: queue.timeline().clone(),
            mapped: mapped.clone(),
            unwritten: None,
        });
        Ok((Self { memory, id, address }, mapped))
    }

    /// Maps `bytes`, counted from the start of `memory`.
    ///
    /// # Safety
    /// They lie inside it, and are not empty. The borrow is as for [`start`](Self::start).
    pub(crate) unsafe fn of_bytes(
        queue: &Queue,
        memory: &'a Memory,
        bytes: Range<usize>,
        access: Access,
    ) -> Result<(Self, Event)> {
        // SAFETY: passed on to the caller.
        unsafe {
            Self::start(queue, memory, access, |_, flags, order| {
                memory.place.enqueue_map(queue.timeline(), flags, bytes.clone(), order)
            })
        }
    }

    /// Where the mapped bytes start.
    pub fn address(&self) -> NonNull<u8> {
        self.address.0
    }

    /// Unmaps, and unlike dropping, reports a failure.
    ///
    /// # Errors
    /// The driver refuses. What was written is then lost, and reading it is an error.
    pub fn unmap(self) -> Result<()> {
        self.end()
    }

    /// Unmaps behind `user`, a command of the map's queue that waits for the map and uses it.
    pub(crate) fn unmap_after(self, user: &Event) -> Result<()> {
        self.amend(|map| map.mapped = user.clone());
        // With no unmap behind it, nothing else keeps the memory for that command.
        self.end().inspect_err(|_| drop_after(Ok(vec![user.clone()]), self.memory.clone()))
    }

    /// Notes that `error` kept the host from overwriting the memory, which so holds no data.
    pub(crate) fn leave_unwritten(&self, error: &Error) {
        self.amend(|map| map.unwritten = Some(error.clone()));
    }

    fn amend(&self, change: impl FnOnce(&mut MapRecord)) {
        self.memory.tracker().maps.iter_mut().find(|map| map.id == self.id).map(change);
    }

    fn end(&self) -> Result<()> {
        let mut tracker = self.memory.tracker();
        let Some(at) = tracker.maps.iter().position(|map| map.id == self.id) else { return Ok(()) };
        let result = tracker.maps.swap_remove(at).unmap(&mut tracker);
        result.inspect_err(|_| self.memory.allocation.reusable.store(false, Relaxed))
    }
}

impl Drop for Mapping<'_> {
    fn drop(&mut self) {
        log_failure(self.end());
    }
}

/// A map that is on its way. Wait for it or `.await` it to get its guard `G`.
#[must_use = "dropping a pending map unmaps it"]
pub struct PendingMap<G> {
    guard: Option<G>,
    event: Event,
}

impl<G> PendingMap<G> {
    /// Holds `guard` back until `event` has succeeded.
    pub fn new(guard: G, event: Event) -> Self {
        Self { guard: Some(guard), event }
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
