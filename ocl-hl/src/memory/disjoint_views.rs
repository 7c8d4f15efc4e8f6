//! Sub-buffers of which no two overlap.

use std::collections::BTreeMap;
use std::ops::Range;
use std::sync::Arc;

use ocl_core as cl;

use crate::lock::Lock;
use crate::{Owned, Result};

const FEWEST_TO_TIDY: usize = 32;

type View = Arc<Owned<cl::Mem>>;

/// The sub-buffers of one allocation on NVIDIA, which crashes when it destroys one that overlaps
/// another. One that nobody here holds may still be a pending command's.
#[derive(Default)]
pub(super) struct DisjointViews {
    /// By start, the end of each that the driver has not destroyed.
    undestroyed: Arc<Lock<BTreeMap<usize, usize>>>,
    /// Kept so that a loop gets the same one again, whether or not its last command has ended.
    kept: BTreeMap<usize, (usize, View)>,
    tidy_at: usize,
}

impl DisjointViews {
    /// `None` if another sub-buffer is in the way.
    pub(super) fn get_or_create(
        &mut self,
        bytes: Range<usize>,
        create: impl FnOnce(Range<usize>) -> Result<View>,
    ) -> Result<Option<View>> {
        let Range { start, end } = bytes;
        if let Some((_, view)) = self.kept.get(&start).filter(|(own_end, _)| *own_end == end) {
            return Ok(Some(view.clone()));
        }
        while let Some((&other, _)) =
            self.kept.range(..end).next_back().filter(|(_, (other_end, _))| *other_end > start)
        {
            self.kept.remove(&other);
        }
        if self.kept.len() >= self.tidy_at.max(FEWEST_TO_TIDY) {
            self.kept.retain(|_, (_, view)| Arc::strong_count(view) > 1);
            self.tidy_at = 2 * self.kept.len();
        }
        let last_before = self.undestroyed.lock().range(..end).next_back().map(|(_, &end)| end);
        if last_before.is_some_and(|other_end| other_end > start) {
            return Ok(None);
        }
        let (view, undestroyed) = (create(bytes)?, self.undestroyed.clone());
        self.undestroyed.lock().insert(start, end);
        let forget = move || _ = undestroyed.lock().remove(&start);
        // SAFETY: the object is live, and nobody holds the lock across a driver's call.
        unsafe { cl::set_mem_object_destructor_callback(view.get(), forget) }?;
        self.kept.insert(start, (end, view.clone()));
        Ok(Some(view))
    }
}
