//! A transfer that has been started.

use std::time::Duration;

use super::copy::Stores;
use super::host::Host;
use super::slots::Slot;
use crate::event::{End, Outcome, poll_for};
use crate::{Error, ErrorKind, Event};

pub(super) struct Pending {
    pub(super) event: Event,
    pub(super) holder: Holder,
}

/// Who uses the caller's host memory after the call has returned.
pub(super) enum Holder {
    Nobody,
    Driver,
    /// This library's threads, until the outcome is decided.
    Workers(Outcome),
    /// Whoever concludes the transfer, to copy the data out of the slot.
    Concluder(Slot, Host),
}

impl Pending {
    /// Whether the host memory may be freed at once, if the data is not wanted.
    pub(super) fn can_be_abandoned(&self) -> bool {
        matches!(self.holder, Holder::Nobody | Holder::Concluder(..))
    }

    /// Takes the end of the event, and gives that of the transfer. That is `Unknown` only if the
    /// host memory may still be in use.
    ///
    /// # Safety
    /// The host memory is still valid, and still lent to the transfer.
    pub(super) unsafe fn conclude(&mut self, end: End) -> End {
        match (&mut self.holder, end) {
            (Holder::Concluder(slot, host), End::Done) => {
                // SAFETY: the device has filled the slot, and the caller vouches for `host`.
                unsafe { host.exchange(slot.start(), Stores::Cached) };
                slot.last_use = None;
                End::Done
            }
            (Holder::Workers(outcome), End::Done) if outcome.get().is_none() => {
                End::Unknown(Error::new(ErrorKind::Driver, "the driver ended a transfer too early"))
            }
            (Holder::Driver, end) | (_, end @ End::Done) => end,
            // The driver can fail the event, or lose track of it, while the workers go on.
            (Holder::Workers(outcome), End::Failed(error) | End::Unknown(error))
                if poll_for(Duration::from_secs(1), || outcome.get()).is_none() =>
            {
                End::Unknown(error)
            }
            (_, End::Failed(error) | End::Unknown(error)) => End::Failed(error),
        }
    }
}
