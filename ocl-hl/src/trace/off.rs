//! The recorder of a build without the `timeline` feature.

use std::ops::Range;
use std::sync::Arc;
use std::time::Instant;

use super::Label;
use crate::event::Fence;
use crate::{Device, Result};

pub(crate) enum Track {}

impl Track {
    pub(crate) fn open(_: &Device, _in_order: bool) -> Option<Self> {
        None
    }

    pub(crate) fn note(&self, _: Label<'_>, _: &Arc<Fence>, _enqueued: Instant) {
        match *self {}
    }
}

pub(crate) fn start() -> Result<()> {
    Ok(())
}

pub(crate) fn is_on() -> bool {
    false
}

pub(super) fn note_on_this_thread(_category: &str, _name: &str, _: Range<Instant>) {}
