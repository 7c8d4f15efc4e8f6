//! The stretches of an in-order queue in which a command has failed.

use std::ops::RangeInclusive;
use std::sync::atomic::{AtomicBool, Ordering::SeqCst};

use super::Epoch;
use crate::Error;
use crate::lock::Lock;

/// A driver tells of a failure once. What the command was to write stays unreadable after that.
#[derive(Default)]
pub(super) struct Losses {
    any: AtomicBool,
    stretches: Lock<Vec<(RangeInclusive<Epoch>, Error)>>,
}

impl Losses {
    #[inline]
    pub(super) fn any(&self) -> bool {
        self.any.load(SeqCst)
    }

    pub(super) fn add(&self, epochs: RangeInclusive<Epoch>, error: &Error) {
        let mut stretches = self.stretches.lock();
        match stretches.last_mut() {
            // A queue that fails for good keeps one stretch.
            Some((last, _)) if last.contains(epochs.start()) => {
                *last = *last.start()..=*last.end().max(epochs.end());
            }
            _ => stretches.push((epochs, error.clone().during("an earlier command failed"))),
        }
        self.any.store(true, SeqCst);
    }

    pub(super) fn at(&self, epoch: Epoch) -> Option<Error> {
        let stretches = self.stretches.lock();
        stretches.iter().find(|(epochs, _)| epochs.contains(&epoch)).map(|(_, error)| error.clone())
    }
}
