//! A driver's event, and how its end is established.

use std::sync::Arc;
use std::time::Duration;

use ocl_core::{self as cl, ErrorCode, info};

use super::pace;
use crate::owned::Reference;
use crate::{Error, Result};

/// How a command ended.
#[derive(Clone, Debug)]
pub(crate) enum End {
    Done,
    /// It failed, and touches no memory any more.
    Failed(Error),
    /// The driver will not say. It may still be running, so its memory must not be freed.
    Unknown(Error),
}

impl End {
    pub(crate) fn result(self) -> Result<()> {
        match self {
            Self::Done => Ok(()),
            Self::Failed(error) | Self::Unknown(error) => Err(error),
        }
    }

    pub(crate) fn is_known(&self) -> bool {
        !matches!(self, Self::Unknown(_))
    }
}

/// Repeats a call whose failure would otherwise cost a leak or a hang.
pub(crate) fn insist<T, E>(mut call: impl FnMut() -> Result<T, E>) -> Result<T, E> {
    call().or_else(|_| call()).or_else(|_| call())
}

/// An event with no knowledge of queues. Whoever waits on it flushes first.
#[derive(Debug)]
pub(crate) struct Fence(Reference<cl::Event>);

impl Fence {
    /// # Safety
    /// The caller gives up one reference to `event`.
    pub(crate) unsafe fn adopt(event: cl::Event) -> Arc<Self> {
        // SAFETY: passed on to the caller.
        Arc::new(Self(unsafe { Reference::adopt(event) }))
    }

    /// The event of the command that `enqueue` makes with the order it is given.
    pub(crate) fn of<E: Into<Error>>(
        wait: &[cl::Event],
        enqueue: impl FnOnce(cl::Order<'_>) -> Result<(), E>,
    ) -> Result<Arc<Self>> {
        let mut event = None;
        enqueue(cl::Order::after(wait).signal(&mut event)).map_err(Into::into)?;
        // SAFETY: the driver has just handed this reference to us.
        event.map(|event| unsafe { Self::adopt(event) }).ok_or_else(no_event)
    }

    #[inline]
    pub(crate) fn get(&self) -> cl::Event {
        self.0.get()
    }

    /// `None` while the command is pending.
    pub(crate) fn poll(&self) -> Option<End> {
        match self.status() {
            // A status alone does not make the command's writes visible.
            Ok(0) => Some(self.wait_in_driver().map_or_else(unknown, |()| End::Done)),
            Ok(1..) => None,
            Ok(code) => Some(failed(code)),
            Err(error) => Some(unknown(error)),
        }
    }

    /// Blocks until the command ends, by polling. It calls `flush` at once, or before its first
    /// sleep if the queue `starts_unasked`.
    pub(crate) fn wait_by_polling(
        &self,
        starts_unasked: bool,
        flush: impl Fn() -> Result<()>,
    ) -> End {
        let mut flush_at = Some(if starts_unasked { pace::SPIN } else { Duration::ZERO });
        pace::poll_until(|waited| match flush_at.take_if(|at| *at <= waited).map(|_| flush()) {
            Some(Err(error)) => Some(End::Unknown(error)),
            _ => self.poll(),
        })
    }

    /// Blocks until the command ends, in the driver.
    pub(crate) fn wait(&self) -> End {
        // Some drivers report a successful wait for a command that failed.
        match (self.wait_in_driver(), self.status()) {
            (_, Ok(code @ ..0)) => failed(code),
            (Ok(()), Ok(_)) => End::Done,
            (Ok(()), Err(error)) => End::Failed(error.into()),
            (Err(error), _) => unknown(error),
        }
    }

    /// When the command was queued, submitted, started and ended, in the device's nanoseconds.
    pub(crate) fn times(&self) -> cl::Result<[u64; 4]> {
        use info::profiling::{END, QUEUED, START, SUBMIT};
        // SAFETY: `self` keeps the event live.
        let time = |query| unsafe { cl::get_info(self.get(), query) };
        Ok([time(QUEUED)?, time(SUBMIT)?, time(START)?, time(END)?])
    }

    fn status(&self) -> cl::Result<i32> {
        // SAFETY: `self` keeps the event live.
        insist(|| unsafe { cl::get_info(self.get(), info::event::COMMAND_EXECUTION_STATUS) })
            .map(|status| status.0)
    }

    fn wait_in_driver(&self) -> cl::Result<()> {
        // SAFETY: `self` keeps the event live.
        insist(|| unsafe { cl::wait_for_events(&[self.get()]) })
    }
}

#[cold]
pub(crate) fn no_event() -> Error {
    Error::new(crate::ErrorKind::Driver, "the driver accepted a command but gave no event for it")
}

fn failed(code: i32) -> End {
    End::Failed(Error::from_status(ErrorCode(code)))
}

fn unknown(error: cl::Error) -> End {
    End::Unknown(error.into())
}
