//! Memory that is mapped for the host.

use std::ops::Range;
use std::ptr::NonNull;
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;

use ocl_core::{self as cl, Blocking, ErrorCode, MapFlags, Order, Version};

use super::tracker::{Dependencies, Tracker};
use super::{Access, Address, Command, Memory, Place, new_id};
use crate::error::refuse;
use crate::event::{End, Outcome, Outcomes, drop_after, insist, no_event, poll_for};
use crate::owned::log_failure;
use crate::queue::{Enqueued, Signal, Timeline};
use crate::trace::{self, Label};
use crate::{Error, Event, Owned, Queue, Result};

/// The allocation keeps this, not the guard, so that a forgotten guard is noticed.
pub(super) struct MapRecord {
    id: u64,
    pub(super) bytes: Range<usize>,
    pub(super) writes: bool,
    place: Place,
    _view: Option<Arc<Owned<cl::Mem>>>,
    address: Address,
    timeline: Arc<Timeline>,
    /// `None` if the map blocked.
    mapped: Option<Event>,
    /// Whether it was [put off](super::PendingMap::start), and so is on the service queue.
    was_put_off: bool,
    outcomes: Outcomes,
    /// How many bytes the unmap may have to move.
    unmap_bytes: usize,
    /// Why the host never wrote what it was to overwrite.
    unwritten: Option<Error>,
}

impl MapRecord {
    pub(super) fn unmap(self, tracker: &mut Tracker) -> Result<()> {
        let result = self.enqueue_unmap();
        let mut outcomes = self.outcomes;
        if let Some(mapped) = &self.mapped
            && (self.writes && !matches!(mapped.poll_end(), Some(End::Done)))
        {
            outcomes.insert(Outcome::Device(mapped.fence().clone()));
        }
        let the_map = match &self.mapped {
            Some(mapped) => Enqueued::at_some_time(mapped.fence().clone()),
            // Its wait failed, so the commands that it stands in for may still be running.
            None if self.unwritten.is_some() => {
                Enqueued { epoch: self.timeline.now().epoch, ..Enqueued::ENDED }
            }
            None => Enqueued::ENDED,
        };
        let refusal = result.as_ref().err().map(|error| error.clone().during("an unmap failed"));
        if let Some(error) = refusal.or(self.unwritten) {
            // What the host wrote may be lost, and must not be read as if it were not.
            let lost = Outcome::undecided();
            lost.decide(Err(error));
            outcomes.insert(lost);
        }
        let last = result.as_ref().ok().and_then(Option::as_ref).unwrap_or(&the_map);
        tracker.record(&self.bytes, self.writes, &self.timeline, last, &outcomes);
        result.map(drop)
    }

    /// Whether `code` may be due to another map at the same address, which only readers can share.
    fn may_blame_a_twin(&self, code: Option<ErrorCode>) -> bool {
        !self.writes && code == Some(ErrorCode::INVALID_VALUE)
    }

    fn ask_to_unmap(&self, queue: cl::Queue, mut order: Order<'_>) -> cl::Result<()> {
        const PATIENCE: Duration = Duration::from_secs(1);
        let mut ask = || {
            let order = Order { wait: order.wait, event: order.event.as_deref_mut() };
            // SAFETY: the address came from mapping this place, and its guard is gone.
            unsafe { self.place.enqueue_unmap(queue, self.address, order) }
        };
        match insist(&mut ask) {
            // Intel's runtime refuses while it is amid the twin's unmap.
            Err(error) if self.timeline.is_intel_cpu && self.may_blame_a_twin(error.code()) => {
                poll_for(PATIENCE, || ask().ok()).ok_or(error)
            }
            result => result,
        }
    }

    fn enqueue_unmap(&self) -> Result<Option<Enqueued>> {
        if !self.place.needs_unmap() {
            return Ok(None);
        }
        if let Some(mapped) = self.mapped.as_ref().filter(|_| self.was_put_off) {
            // It waits for nothing but the device, and the caller notices a failure.
            _ = mapped.wait();
        }
        let mut needs = Dependencies::default();
        if let Some(mapped) = self.mapped.as_ref().filter(|_| !self.timeline.in_order) {
            needs.wait_for(mapped, &self.timeline)?;
        }
        let enqueued = self.timeline.enqueue(
            Label { hidden_bytes: self.unmap_bytes, ..Label::new("unmap", 0) },
            &needs.wait,
            Signal::Nothing,
            false,
            |queue, order| Ok(self.ask_to_unmap(queue, order)?),
        );
        let enqueued = match enqueued {
            // NVIDIA ends twins as one, in memory that the host has anyway.
            Err(error) if self.timeline.root().is_nvidia && self.may_blame_a_twin(error.code()) => {
                return Ok(None);
            }
            other => other?,
        };
        if self.was_put_off && self.writes {
            // A finish of the user's queue would not cover it.
            self.timeline.finish()?;
        }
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
    event: Option<Event>,
}

impl<'a> Mapping<'a> {
    /// Maps `len` bytes of `memory`. The address is valid on return if the call is `blocking`, and
    /// otherwise once the map's [`event`](Self::event) has succeeded.
    ///
    /// # Errors
    /// The memory's flags forbid it, or as for [`Command::submit`].
    ///
    /// # Safety
    /// `enqueue` maps `memory` with the blocking mode, flags and order that it is given, and
    /// returns the address. If `access` writes, the caller holds the owner's mutable borrow for `'a`.
    /// After an `Overwrite`, it writes every byte.
    pub unsafe fn start(
        queue: &Queue,
        memory: &'a Memory,
        len: usize,
        access: Access,
        blocking: Blocking,
        mut enqueue: impl FnMut(cl::Queue, Blocking, MapFlags, Order<'_>) -> Result<NonNull<u8>>,
    ) -> Result<Self> {
        memory.check_host_access(access)?;
        let flags = match access {
            Access::Read => MapFlags::READ,
            Access::Overwrite if queue.device().version() >= Version::V1_2 => {
                MapFlags::WRITE_INVALIDATE_REGION
            }
            _ if memory.check_host_access(Access::Read).is_err() => MapFlags::WRITE,
            _ => MapFlags::READ | MapFlags::WRITE,
        };
        let timeline = queue.timeline();
        // NVIDIA's SVM map needs a marker to keep its order, and to block is then to wait twice.
        let waits_twice = timeline.root().is_nvidia && memory.place.address().is_some();
        // Out of order, every command has an event anyway.
        let blocks = blocking == Blocking::Yes && timeline.in_order && !waits_twice;
        let mut command = Command::new(queue, "map");
        command.uses(memory, access).label.hidden_bytes = len;
        if blocks {
            command.blocks();
        }
        let mut address = None;
        // SAFETY: passed on to the caller, and the command keeps its wait list live.
        let mut run = || unsafe {
            command.run(!blocks, |raw, order| {
                if address.is_some() {
                    refuse!(OutOfMemory, "the wait for a map failed for lack of memory");
                }
                let mut map = |blocking, order: Order<'_>| {
                    enqueue(raw, blocking, flags, order).map(|at| address = Some(Address(at)))
                };
                if !blocks {
                    return map(Blocking::No, order);
                }
                timeline.sleep_until_near(order.wait)?;
                match timeline.may_block() {
                    Some(_blocking) => map(Blocking::Yes, order),
                    None => timeline.enqueue_and_wait(order, |order| map(Blocking::No, order)),
                }
            })
        };
        let submitted = if blocks { trace::wait("wait for map", run) } else { run() };
        let Some(address) = address else { return Err(submitted.err().unwrap_or_else(no_event)) };
        // The driver has a map from here on, which must be ended whatever else has failed.
        let event = submitted.as_ref().ok().filter(|_| !blocks).and_then(|it| it.event().ok());
        let (id, outcomes) = (new_id(), submitted.map(|it| it.outcomes));
        memory.tracker().maps.push(MapRecord {
            id,
            bytes: memory.bytes.clone(),
            writes: access.writes(),
            place: memory.place,
            _view: memory.view.clone(),
            address,
            timeline: timeline.clone(),
            mapped: event.clone(),
            was_put_off: queue.context().paths().is_service(timeline),
            outcomes: outcomes.clone().unwrap_or_default(),
            unmap_bytes: if access.writes() { len } else { 1 },
            unwritten: None,
        });
        let mapping = Self { memory, id, address, event };
        let ended = outcomes.and_then(|outcomes| match (blocking, &mapping.event) {
            (Blocking::No, _) => Ok(()),
            (Blocking::Yes, Some(event)) => event.wait(),
            (Blocking::Yes, None) => outcomes.check(),
        });
        ended.inspect_err(|error| mapping.leave_unwritten(error))?;
        Ok(mapping)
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
        blocking: Blocking,
    ) -> Result<Self> {
        // SAFETY: passed on to the caller.
        unsafe {
            Self::start(
                queue,
                memory,
                bytes.len(),
                access,
                blocking,
                |_, blocking, flags, order| {
                    memory.place.enqueue_map(
                        queue.timeline(),
                        blocking,
                        flags,
                        bytes.clone(),
                        order,
                    )
                },
            )
        }
    }

    /// The end of the map, unless it is known to have ended.
    pub fn event(&self) -> Option<&Event> {
        self.event.as_ref()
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
        self.amend(|map| {
            (map.mapped, map.outcomes) = (Some(user.clone()), user.outcomes().clone())
        });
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
