//! Which commands last used an allocation, and so what the next one must wait for.

use std::ops::Range;
use std::sync::Arc;

use ocl_core::{self as cl, Order};
use smallvec::SmallVec;

use super::Access;
use super::mapping::MapRecord;
use crate::error::refuse;
use crate::event::{End, Event, Fence, Outcomes};
use crate::queue::{Enqueued, Epoch, Signal, Stamp, Timeline};
use crate::trace::Label;
use crate::{Context, Result};

/// After memory changes queue, this many of its commands get an event. The next change then waits
/// for exactly those commands, where a marker would wait for all that the old queue was given since.
const EVENTS_AFTER_HANDOVER: u16 = 256;
const FEWEST_USES_TO_TIDY: usize = 16;

/// Enqueues a command that clears a whole allocation.
pub(crate) type Zero = Box<dyn Fn(cl::Queue, Order<'_>) -> cl::Result<()> + Send>;

/// What a command must wait for, and what its result rests on.
#[derive(Default)]
pub(crate) struct Dependencies {
    fences: SmallVec<[Arc<Fence>; 4]>,
    pub(crate) wait: SmallVec<[cl::Event; 4]>,
    pub(crate) outcomes: Outcomes,
    pub(crate) wants_event: bool,
    /// The earliest epoch in which one of its uses is on record already, or 0 if one is not at all.
    pub(super) repeats_since: Option<Epoch>,
}

impl Dependencies {
    /// Makes a command of `timeline` wait for `event`, unless that is known to have ended, and tells how.
    /// An ended event stays out of the list: some drivers hang behind one that has failed.
    pub(crate) fn wait_for(
        &mut self,
        event: &Event,
        timeline: &Arc<Timeline>,
    ) -> Result<Option<End>> {
        let end = event.poll_end();
        if !end.as_ref().is_some_and(End::is_known) && !self.wait.contains(&event.as_raw()) {
            if !event.timeline().is_some_and(|other| Arc::ptr_eq(other, timeline)) {
                event.flush()?;
            }
            event.note_awaited();
            self.wait.push(event.as_raw());
            self.fences.push(event.fence().clone());
        }
        Ok(end)
    }

    /// Some drivers let a blocking call succeed behind an event that has failed.
    pub(super) fn check_awaited(&self) -> Result<()> {
        self.fences.iter().try_for_each(|fence| fence.poll().map_or(Ok(()), End::result))
    }

    pub(crate) fn signal(&self) -> Signal {
        if self.wants_event { Signal::Event } else { Signal::Nothing }
    }
}

pub(crate) struct Use {
    bytes: Range<usize>,
    writes: bool,
    pub(crate) stamp: Stamp,
    /// What the written data rests on.
    outcomes: Outcomes,
}

pub(crate) type Uses = SmallVec<[Use; 2]>;

/// The state of one allocation.
///
/// It is not locked while a command is enqueued. That is sound because a write borrows its memory
/// mutably, so only commands that cannot conflict are ever prepared at the same time.
#[derive(Default)]
pub(crate) struct Tracker {
    uses: Uses,
    pub(super) maps: Vec<MapRecord>,
    /// Set while the memory still holds whatever the driver left in it.
    pub(super) zero: Option<Zero>,
    events_left: u16,
    tidy_at: usize,
}

impl Tracker {
    /// For memory that an earlier owner's commands may still be using.
    pub(super) fn inheriting(mut uses: Uses, size: usize) -> Self {
        for old in &mut uses {
            // Its data is of no interest, so only a write has to wait for it.
            (old.bytes, old.writes, old.outcomes) = (0..size, false, Outcomes::default());
        }
        Self { uses, ..Self::default() }
    }

    pub(super) fn take_uses(&mut self) -> Uses {
        std::mem::take(&mut self.uses)
    }

    /// The commands that may still be using the memory, and what its contents rest on.
    pub(super) fn outstanding(&self) -> (Vec<Stamp>, Outcomes) {
        let mut outcomes = Outcomes::default();
        self.uses.iter().for_each(|earlier| outcomes.extend(&earlier.outcomes));
        (self.uses.iter().map(|earlier| earlier.stamp.clone()).collect(), outcomes)
    }

    pub(super) fn check_not_lost(&self) -> Result<()> {
        self.uses.iter().filter(|old| old.writes).try_for_each(|old| old.stamp.check_not_lost())
    }

    /// Ends every map, even after one has failed to end.
    pub(super) fn unmap_all(&mut self) -> Result<()> {
        let maps = std::mem::take(&mut self.maps);
        maps.into_iter().map(|map| map.unmap(self)).fold(Ok(()), Result::and)
    }

    /// The epoch of the last use, if this one repeats it and has nothing to wait for or inherit.
    #[inline]
    pub(super) fn repeats(
        &mut self,
        bytes: &Range<usize>,
        access: Access,
        timeline: &Arc<Timeline>,
    ) -> Option<Epoch> {
        let is_settled = |old: &Use| {
            old.outcomes.is_empty()
                && (old.stamp.is_on(timeline)
                    || (old.stamp.is_passed() && !old.stamp.timeline.has_losses()))
        };
        let is_quiet = (self.maps.is_empty() && self.zero.is_none() && self.events_left == 0)
            && (timeline.in_order && !timeline.has_losses() && access != Access::Overwrite);
        if !(is_quiet && self.uses.iter().all(is_settled)) {
            return None;
        }
        Some(self.same_as_last(bytes, access.writes(), timeline)?.stamp.epoch)
    }

    /// Adds to `needs` what a command of `timeline` needs before it can use `bytes`.
    #[inline(never)]
    pub(super) fn prepare(
        &mut self,
        bytes: &Range<usize>,
        access: Access,
        timeline: &Arc<Timeline>,
        needs: &mut Dependencies,
    ) -> Result<()> {
        let conflicts = |other: &Range<usize>, writes: bool| {
            (writes || access.writes()) && other.start < bytes.end && bytes.start < other.end
        };
        if self.maps.iter().any(|map| conflicts(&map.bytes, map.writes)) {
            refuse!(Mapped, "the memory is still mapped: a map's guard was forgotten or leaked");
        }
        for earlier in
            self.uses.iter_mut().filter(|earlier| conflicts(&earlier.bytes, earlier.writes))
        {
            let needs_its_data = earlier.writes && access != Access::Overwrite;
            if needs_its_data {
                needs.outcomes.extend(&earlier.outcomes);
                earlier.stamp.check_not_lost()?;
            }
            let stamp = &mut earlier.stamp;
            let same_queue = stamp.is_on(timeline);
            if (same_queue && timeline.in_order) || stamp.is_passed() {
                continue;
            }
            if !same_queue {
                self.events_left = EVENTS_AFTER_HANDOVER;
            }
            let event = stamp.event()?;
            if needs_its_data {
                // Looking for the event may have brought a failure to light.
                stamp.check_not_lost()?;
            }
            let Some(event) = event else { continue };
            match needs.wait_for(&event, timeline)? {
                Some(End::Unknown(error)) => return Err(error),
                Some(End::Failed(error)) if needs_its_data => return Err(error),
                Some(End::Done) if stamp.check_not_lost().is_ok() => stamp.note_done(),
                _ => {}
            }
        }
        if self.events_left > 0 {
            self.events_left -= 1;
            needs.wants_event = true;
        }
        Ok(())
    }

    /// Clears the whole allocation, if that is still owed.
    #[cold]
    pub(super) fn pay_zero(
        &mut self,
        whole: &Range<usize>,
        context: &Context,
        timeline: &Arc<Timeline>,
    ) -> Result<()> {
        let mut needs = Dependencies::default();
        self.prepare(whole, Access::Overwrite, timeline, &mut needs)?;
        let Some(zero) = &self.zero else { return Ok(()) };
        let enqueued = context.making_room(|| {
            timeline.enqueue(
                Label::new("zero", whole.len()),
                &needs.wait,
                needs.signal(),
                false,
                |queue, order| Ok(zero(queue, order)?),
            )
        })?;
        self.zero = None;
        self.record(whole, true, timeline, &enqueued, &Outcomes::default());
        Ok(())
    }

    /// Remembers a command, and forgets those that it is ordered after and stands in for.
    #[inline]
    pub(super) fn record(
        &mut self,
        bytes: &Range<usize>,
        writes: bool,
        timeline: &Arc<Timeline>,
        enqueued: &Enqueued,
        outcomes: &Outcomes,
    ) {
        if let Some(last) = self.same_as_last(bytes, writes, timeline)
            && (enqueued.fence.is_none() && outcomes.is_empty())
        {
            last.stamp.epoch = last.stamp.epoch.max(enqueued.epoch);
            return;
        }
        self.replace(bytes, writes, timeline, enqueued, outcomes);
    }

    /// The usual case: the same use as last time, on the same queue, with no event.
    #[inline]
    fn same_as_last(
        &mut self,
        bytes: &Range<usize>,
        writes: bool,
        timeline: &Arc<Timeline>,
    ) -> Option<&mut Use> {
        self.uses.last_mut().filter(|last| {
            (last.writes == writes && last.bytes == *bytes && last.stamp.is_on(timeline))
                && (last.stamp.fence.is_none() && last.outcomes.is_empty())
        })
    }

    fn replace(
        &mut self,
        bytes: &Range<usize>,
        writes: bool,
        timeline: &Arc<Timeline>,
        enqueued: &Enqueued,
        outcomes: &Outcomes,
    ) {
        // Readers on several threads may get here in another order than they were enqueued in.
        let proves = enqueued.closed.unwrap_or(enqueued.epoch);
        let is_earlier =
            |old: &Stamp| timeline.in_order && old.is_on(timeline) && old.epoch <= proves;
        self.uses.retain(|old| {
            let covered = bytes.start <= old.bytes.start && old.bytes.end <= bytes.end;
            !(covered && (writes || (!old.writes && is_earlier(&old.stamp))))
        });
        let outcomes = if writes { outcomes.clone() } else { Outcomes::default() };
        let stamp = Stamp::new(timeline, enqueued);
        self.uses.push(Use { bytes: bytes.clone(), writes, stamp, outcomes });
        if self.uses.len() > self.tidy_at.max(FEWEST_USES_TO_TIDY) {
            self.tidy();
        }
    }

    /// Keeps the list short under many readers or views.
    #[cold]
    fn tidy(&mut self) {
        let mut kept = Uses::new();
        for mut old in self.take_uses() {
            old.outcomes.prune();
            let plain =
                old.outcomes.is_empty() && !(old.writes && old.stamp.check_not_lost().is_err());
            if plain && old.stamp.has_succeeded() {
                continue;
            }
            let alike = |other: &&mut Use| {
                other.stamp.is_on(&old.stamp.timeline)
                    && other.writes == old.writes
                    && other.stamp.fence.is_none()
                    && other.outcomes.is_empty()
                    && other.stamp.check_not_lost().is_ok()
            };
            let mergeable = plain && old.stamp.fence.is_none();
            match mergeable.then(|| kept.iter_mut().find(alike)).flatten() {
                Some(other) => {
                    other.bytes.start = other.bytes.start.min(old.bytes.start);
                    other.bytes.end = other.bytes.end.max(old.bytes.end);
                    other.stamp.epoch = other.stamp.epoch.max(old.stamp.epoch);
                }
                None => kept.push(old),
            }
        }
        self.tidy_at = 2 * kept.len();
        self.uses = kept;
    }
}
