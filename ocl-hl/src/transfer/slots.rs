//! Small transfers: one copy through pinned memory, so that a write need not wait for the device.

use std::mem::ManuallyDrop;
use std::sync::Arc;

use super::pinned::PinnedBlock;
use crate::Result;
use crate::event::drop_after;
use crate::lock::Lock;
use crate::queue::{Stamp, Timeline};

/// One pinned block, cut into slots of one size.
pub(super) struct Slots {
    block: ManuallyDrop<PinnedBlock>,
    size: usize,
    /// Each slot that no one holds, with the last command that used it.
    free: Lock<Vec<(usize, Option<Stamp>)>>,
}

/// Dropping it frees it for reuse once its `last_use` has ended.
pub(super) struct Slot {
    slots: Arc<Slots>,
    index: usize,
    pub(super) last_use: Option<Stamp>,
}

impl Slots {
    pub(super) fn new(service: &Arc<Timeline>, size: usize, count: usize) -> Result<Arc<Self>> {
        let block = ManuallyDrop::new(PinnedBlock::new(service, size * count)?);
        let free = Lock::new((0..count).map(|index| (index, None)).collect());
        Ok(Arc::new(Self { block, size, free }))
    }

    /// `None` if the device may still be using every slot.
    pub(super) fn take(self: &Arc<Self>) -> Option<Slot> {
        let mut free = self.free.lock();
        let known = |last: &Option<Stamp>| last.as_ref().is_none_or(Stamp::has_succeeded);
        // A queue that nobody waits on would otherwise hold its slots for ever.
        let asked = |last: &Option<Stamp>| match last.as_ref().map(Stamp::event) {
            Some(Ok(Some(event))) => {
                event.flush().is_ok() && event.poll_end().is_some_and(|end| end.is_known())
            }
            Some(Err(_)) => false,
            _ => true,
        };
        let at = free.iter().rposition(|(_, last)| known(last));
        let at = at.or_else(|| free.iter().position(|(_, last)| asked(last)))?;
        Some(Slot { slots: self.clone(), index: free.remove(at).0, last_use: None })
    }
}

impl Slot {
    pub(super) fn start(&self) -> *mut u8 {
        self.slots.block.start().wrapping_add(self.index * self.slots.size)
    }
}

impl Drop for Slot {
    fn drop(&mut self) {
        self.slots.free.lock().push((self.index, self.last_use.take()));
    }
}

impl Drop for Slots {
    fn drop(&mut self) {
        let pending =
            Stamp::events(self.free.get_mut().iter().filter_map(|(_, last)| last.as_ref()));
        // SAFETY: the field is not used again.
        drop_after(pending, unsafe { ManuallyDrop::take(&mut self.block) });
    }
}
