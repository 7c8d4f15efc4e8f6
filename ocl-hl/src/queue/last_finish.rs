//! The end of a CPU device's queue.

use std::sync::Arc;
use std::time::Duration;

use ocl_core as cl;

use super::seat::{self, Counted};
use crate::Owned;
use crate::event::{Fence, insist, poll_for};
use crate::owned::log_failure;

/// Finishes a queue before its release, or else leaks it.
///
/// A worker of Intel's CPU runtime holds an out-of-order queue past the end of a command's event,
/// and waits for itself if that reference is the last. A finish makes it let go. It is short, since
/// a dropped queue keeps its timeline until its commands have ended.
pub(super) struct LastFinish {
    pub(super) queue: Arc<Owned<cl::Queue>>,
    pub(super) is_intel_cpu: bool,
    pub(super) in_order: bool,
}

impl LastFinish {
    /// Another thread may keep its seat for ever. So this gives up once the queue has been empty for
    /// long enough to have no task that a wait could be stacked on.
    fn seat(&self) -> Option<Counted<'static>> {
        const PATIENCE: Duration = Duration::from_millis(20);
        let (take, queue) = (|| seat::take(self.in_order), self.queue.get());
        take().or_else(|| {
            // SAFETY: `self` keeps the queue live.
            let marker =
                Fence::of(&[], |order| unsafe { cl::enqueue_marker_with_wait_list(queue, order) });
            // SAFETY: as above.
            let flush = || Ok(unsafe { cl::flush(queue) }?);
            _ = marker.map(|marker| marker.wait_by_polling(false, flush));
            poll_for(PATIENCE, take)
        })
    }
}

impl Drop for LastFinish {
    fn drop(&mut self) {
        let _seat = self.is_intel_cpu.then(|| self.seat());
        // SAFETY: `self` keeps the queue live.
        if log_failure(insist(|| unsafe { cl::finish(self.queue.get()) })).is_none() {
            std::mem::forget(self.queue.clone());
        }
    }
}
