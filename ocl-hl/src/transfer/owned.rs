//! Transfers that own their host memory.

use std::fmt;
use std::mem::ManuallyDrop;
use std::pin::Pin;
use std::ptr::NonNull;
use std::task::{self, Poll, ready};

use bytemuck::Pod;

use super::host::Direction;
use super::pending::Pending;
use super::{Endpoint, Route};
use crate::event::{Callbacks, End, Reactor};
use crate::owned::log_failure;
use crate::{Error, ErrorKind, Event, Queue, Result};

/// A transfer in progress, which owns its host memory `H` and hands it back at the end.
///
/// Wait for it or `.await` it. Dropping it lets the transfer go on, and frees the memory afterwards.
///
/// ```
/// use ocl_hl::{Buffer, Queue};
///
/// let queue = Queue::auto()?;
/// let mut buffer = Buffer::<u8>::zeroed(&queue, 3)?;
/// let upload = buffer.write_async(&queue, .., vec![1, 2, 3])?;
/// let download = buffer.read_async(&queue, .., [0; 3])?;
/// assert_eq!(download.wait()?, [1, 2, 3]);
/// let reusable: Vec<u8> = upload.wait()?;
/// # Ok::<(), ocl_hl::Error>(())
/// ```
pub struct Transfer<H: Send + 'static> {
    event: Event,
    running: Option<(Pending, Lent<H>)>,
}

/// A failed [`Transfer`], with its host memory. `?` turns it into an [`Error`].
#[non_exhaustive]
pub struct TransferError<H> {
    /// What went wrong.
    pub error: Error,
    /// `None` only if the driver would not say whether it still uses the memory, which is then leaked.
    pub memory: Option<H>,
}

impl<H> TransferError<H> {
    /// An error that hands `memory` back. For use by memory types.
    pub fn new(error: Error, memory: H) -> Self {
        Self { error, memory: Some(memory) }
    }
}

/// A box that may be moved while pointers into it are in use.
struct Lent<H>(NonNull<H>);

// SAFETY: it owns its `H`.
unsafe impl<H: Send> Send for Lent<H> {}
// SAFETY: `&Lent` gives no access to the `H`.
unsafe impl<H> Sync for Lent<H> {}

impl<H> Lent<H> {
    fn new(memory: H) -> Self {
        Self(NonNull::from(Box::leak(Box::new(memory))))
    }

    fn into_inner(self) -> H {
        // SAFETY: the pointer came from a box, and `Drop` will not run.
        *unsafe { Box::from_raw(ManuallyDrop::new(self).0.as_ptr()) }
    }
}

impl<H> Drop for Lent<H> {
    fn drop(&mut self) {
        // SAFETY: the pointer came from a box.
        drop(unsafe { Box::from_raw(self.0.as_ptr()) });
    }
}

impl<H: Send + 'static> Transfer<H> {
    /// Starts to read along `route` into `memory`. For use by memory types.
    ///
    /// # Errors
    /// That of `route`, or as for [`Route::read`].
    pub fn read<T: Pod>(
        queue: &Queue,
        route: Result<Route<'_, impl Endpoint>>,
        memory: H,
    ) -> Result<Self, TransferError<H>>
    where
        H: AsMut<[T]>,
    {
        let mut lent = Lent::new(memory);
        // SAFETY: nothing else touches the `H` until the transfer has ended.
        let host = std::ptr::from_mut(unsafe { lent.0.as_mut() }.as_mut());
        // SAFETY: the same.
        Self::new(
            route.and_then(|route| unsafe { route.start(queue, host, Direction::Down) }),
            lent,
        )
    }

    /// Starts to write `memory` along `route`. For use by memory types.
    ///
    /// # Errors
    /// That of `route`, or as for [`Route::write`].
    pub fn write<T: Pod>(
        queue: &Queue,
        route: Result<Route<'_, impl Endpoint>>,
        memory: H,
    ) -> Result<Self, TransferError<H>>
    where
        H: AsRef<[T]>,
    {
        let lent = Lent::new(memory);
        // SAFETY: nothing else touches the `H` until the transfer has ended.
        let host = std::ptr::from_ref(unsafe { lent.0.as_ref() }.as_ref()).cast_mut();
        // SAFETY: the same.
        Self::new(route.and_then(|route| unsafe { route.start(queue, host, Direction::Up) }), lent)
    }

    fn new(started: Result<Pending>, lent: Lent<H>) -> Result<Self, TransferError<H>> {
        match started {
            Ok(pending) => {
                Ok(Self { event: pending.event.clone(), running: Some((pending, lent)) })
            }
            Err(error) => Err(TransferError { error, memory: Some(lent.into_inner()) }),
        }
    }

    /// Ends when the device is done with the transfer.
    pub fn event(&self) -> &Event {
        &self.event
    }

    /// Blocks until the transfer has ended, and hands the memory back.
    ///
    /// # Errors
    /// The transfer failed, or something that it depends on did.
    pub fn wait(mut self) -> Result<H, TransferError<H>> {
        let end = self.event.end();
        self.conclude(end)
    }

    fn conclude(&mut self, end: End) -> Result<H, TransferError<H>> {
        let Some((mut pending, lent)) = self.running.take() else {
            let error =
                Error::new(ErrorKind::InvalidInput, "the transfer has already been awaited");
            return Err(TransferError { error, memory: None });
        };
        // SAFETY: `lent` keeps the memory.
        match unsafe { pending.conclude(end) } {
            End::Done => Ok(lent.into_inner()),
            End::Failed(error) => Err(TransferError { error, memory: Some(lent.into_inner()) }),
            End::Unknown(error) => {
                std::mem::forget(lent);
                Err(TransferError { error, memory: None })
            }
        }
    }
}

impl<H: Send> Unpin for Transfer<H> {}

impl<H: Send> Future for Transfer<H> {
    type Output = Result<H, TransferError<H>>;

    fn poll(self: Pin<&mut Self>, task: &mut task::Context<'_>) -> Poll<Self::Output> {
        let this = self.get_mut();
        let end = ready!(this.event.poll_task(task));
        Poll::Ready(this.conclude(end))
    }
}

impl<H: Send> Drop for Transfer<H> {
    fn drop(&mut self) {
        let Some((mut pending, lent)) = self.running.take() else { return };
        if pending.can_be_abandoned() || matches!(self.event.poll_end(), Some(End::Done)) {
            return;
        }
        let lent = ManuallyDrop::new(lent);
        let (Some(reactor), Some(callbacks)) =
            (log_failure(Reactor::get()), log_failure(Callbacks::get()))
        else {
            return;
        };
        // The memory's destructor is the user's code, so it runs where closures do.
        reactor.watch(self.event.clone(), move |end| {
            // SAFETY: `lent` keeps the memory.
            callbacks.run(move || match unsafe { pending.conclude(end) } {
                End::Unknown(error) => log::error!("leaking memory that may be in use: {error}"),
                _ => drop(ManuallyDrop::into_inner(lent)),
            });
        });
    }
}

impl<H: Send> fmt::Debug for Transfer<H> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Transfer").field(&self.event).finish()
    }
}

impl<H> From<TransferError<H>> for Error {
    fn from(failed: TransferError<H>) -> Self {
        failed.error
    }
}

impl<H> fmt::Display for TransferError<H> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.error.fmt(f)
    }
}

impl<H> fmt::Debug for TransferError<H> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

impl<H> std::error::Error for TransferError<H> {}
