//! Dropped buffers, kept for the next one of a similar size.

use std::collections::VecDeque;
use std::sync::{Arc, Weak};

use ocl_core as cl;

use super::tracker::Uses;
use crate::lock::Lock;
use crate::owned::log_failure;
use crate::queue::{Stamp, Timeline};
use crate::{Event, Owned};

const MOST_BUFFERS: usize = 256;

static ALL: Lock<Vec<Weak<Pool>>> = Lock::new(Vec::new());

pub(crate) struct Spare {
    pub(super) handle: Owned<cl::Mem>,
    pub(super) capacity: usize,
    /// Commands of its last owner that may still be pending.
    pub(super) uses: Uses,
}

#[derive(Default)]
struct Spares {
    oldest_first: VecDeque<Spare>,
    bytes: usize,
}

pub(crate) struct Pool {
    limit: usize,
    spares: Lock<Spares>,
}

impl Pool {
    pub(crate) fn new(limit: usize) -> Arc<Self> {
        let pool = Arc::new(Self { limit, spares: Lock::default() });
        let mut all = ALL.lock();
        all.retain(|other| other.strong_count() > 0);
        all.push(Arc::downgrade(&pool));
        pool
    }

    /// Empties every context's pool, since they may share a device. Tells whether that freed anything.
    #[cold]
    pub(crate) fn empty_all() -> bool {
        let pools: Vec<_> = ALL.lock().iter().filter_map(Weak::upgrade).collect();
        let spares: Vec<_> = pools.iter().flat_map(|pool| pool.take_all().oldest_first).collect();
        // A driver frees a buffer only after its last command.
        let uses = spares.iter().flat_map(|spare| &spare.uses);
        let pending = Stamp::events(uses.map(|old| &old.stamp)).unwrap_or_default();
        log_failure(Event::wait_all(&pending));
        !spares.is_empty()
    }

    /// A buffer of `size` bytes or up to a quarter more, that `timeline` can use without waiting
    /// for another queue.
    pub(super) fn take(&self, size: usize, timeline: &Arc<Timeline>) -> Option<Spare> {
        let mut spares = self.spares.lock();
        let at = spares.oldest_first.iter().rposition(|spare| {
            spare.capacity.checked_sub(size).is_some_and(|waste| waste <= size / 4)
                && spare.uses.iter().all(|old| {
                    (timeline.in_order && old.stamp.is_on(timeline)) || old.stamp.has_succeeded()
                })
        })?;
        let spare = spares.oldest_first.remove(at)?;
        spares.bytes -= spare.capacity;
        Some(spare)
    }

    pub(super) fn put(&self, spare: Spare) {
        // Its commands might wait for a user event, which the next owner knows nothing of.
        let is_pending = || !spare.uses.iter().all(|old| old.stamp.has_succeeded());
        if spare.capacity > self.limit || (spare.handle.root().has_gates() && is_pending()) {
            return;
        }
        let mut evicted = Vec::new();
        let mut spares = self.spares.lock();
        while spares.bytes > self.limit - spare.capacity
            || spares.oldest_first.len() >= MOST_BUFFERS
        {
            let Some(oldest) = spares.oldest_first.pop_front() else { break };
            spares.bytes -= oldest.capacity;
            evicted.push(oldest);
        }
        spares.bytes += spare.capacity;
        spares.oldest_first.push_back(spare);
    }

    pub(crate) fn bytes(&self) -> usize {
        self.spares.lock().bytes
    }

    /// Releases every buffer, and tells how many bytes they held.
    pub(crate) fn trim(&self) -> usize {
        self.take_all().bytes
    }

    fn take_all(&self) -> Spares {
        std::mem::take(&mut *self.spares.lock())
    }
}
