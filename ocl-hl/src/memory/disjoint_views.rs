//! Sub-buffers of which no two overlap.

use std::collections::BTreeMap;
use std::ops::Range;
use std::sync::Arc;

use ocl_core as cl;

use crate::error::refuse;
use crate::{Owned, Result};

type View = Arc<Owned<cl::Mem>>;

/// The sub-buffers of one allocation on NVIDIA, which can crash when it destroys one while the
/// buffer is in use, and does if two overlap. So they last as long as the allocation and its commands.
#[derive(Default)]
pub(super) struct DisjointViews {
    /// By start, with their ends.
    kept: BTreeMap<usize, (usize, View)>,
}

impl DisjointViews {
    pub(super) fn is_empty(&self) -> bool {
        self.kept.is_empty()
    }

    pub(super) fn get_or_create(
        &mut self,
        bytes: Range<usize>,
        create: impl FnOnce(Range<usize>) -> Result<View>,
    ) -> Result<View> {
        let Range { start, end } = bytes;
        match self.kept.range(..end).next_back() {
            Some((&from, (to, view))) if (from, *to) == (start, end) => Ok(view.clone()),
            Some((from, (to, _))) if *to > start => refuse!(
                Unsupported,
                "on NVIDIA the sub-buffer for bytes {bytes:?} cannot be made, since it overlaps an earlier one for {from}..{to}"
            ),
            _ => Ok(self.kept.entry(start).or_insert((end, create(bytes)?)).1.clone()),
        }
    }
}
