//! Sub-buffers that outlive their views.

use std::collections::HashMap;
use std::ops::Range;
use std::sync::Arc;

use ocl_core::{self as cl, info};

use crate::{Owned, Result};

const FEWEST_TO_TIDY: usize = 32;

type View = Arc<Owned<cl::Mem>>;

/// The sub-buffers of one allocation on PoCL. Each command there walks through all of them, and
/// crashes if another thread frees one meanwhile. So the last reference must not be a command's, and
/// goes only while no command is being enqueued.
#[derive(Default)]
pub(super) struct KeptViews {
    /// Made first, and never used. PoCL 7 covers what no sub-buffer covers with ones of its own,
    /// which a command then releases after the buffer has freed them.
    cover: Option<View>,
    by_bytes: HashMap<(usize, usize), View>,
    tidy_at: usize,
}

impl KeptViews {
    pub(super) fn get_or_create(
        &mut self,
        bytes: Range<usize>,
        capacity: usize,
        create: impl Fn(Range<usize>) -> Result<View>,
    ) -> Result<View> {
        let cover = match &self.cover {
            Some(cover) => cover,
            None => self.cover.insert(create(0..capacity)?),
        };
        if let Some(view) = self.by_bytes.get(&(bytes.start, bytes.end)) {
            return Ok(view.clone());
        }
        if self.by_bytes.len() >= self.tidy_at.max(FEWEST_TO_TIDY) {
            cover.root().between_enqueues(|| self.by_bytes.retain(|_, view| is_in_use(view)));
            self.tidy_at = 2 * self.by_bytes.len();
        }
        Ok(self.by_bytes.entry((bytes.start, bytes.end)).or_insert(create(bytes)?).clone())
    }
}

fn is_in_use(view: &View) -> bool {
    // SAFETY: `view` keeps the object live.
    let references = || unsafe { cl::get_info(view.get(), info::mem::REFERENCE_COUNT) };
    // Behind a user event, the release would happen later and on any thread.
    Arc::strong_count(view) > 1 || view.root().has_gates() || !matches!(references(), Ok(1))
}
