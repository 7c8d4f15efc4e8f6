//! Transfers that borrow their host memory.

use std::fmt;
use std::marker::PhantomData;
use std::time::{Duration, Instant};

use bytemuck::Pod;
use ocl_core::{self as cl, ErrorCode};

use super::host::Direction;
use super::pending::{Holder, Pending};
use super::{Endpoint, Route};
use crate::event::End;
use crate::lock::Lock;
use crate::{Event, Queue, Result};

/// How long a driver may refuse to say whether it still uses borrowed memory.
const PATIENCE: Duration = Duration::from_secs(10);

/// Runs `body`, in which transfers may borrow host memory without blocking, and then waits for them.
/// It waits when `body` fails or panics too.
///
/// ```
/// use ocl_hl::{Buffer, Queue};
///
/// let queue = Queue::auto()?;
/// let mut buffer = Buffer::<u8>::zeroed(&queue, 4)?;
/// let (data, mut front, mut back) = ([1, 2, 3, 4], [0; 2], [0; 2]);
/// ocl_hl::scope(|scope| {
///     buffer.write_scoped(scope, &queue, .., &data)?;
///     buffer.read_scoped(scope, &queue, ..2, &mut front)?;
///     buffer.read_scoped(scope, &queue, 2.., &mut back)
/// })?;
/// assert_eq!((front, back), ([1, 2], [3, 4]));
/// # Ok::<(), ocl_hl::Error>(())
/// ```
///
/// # Errors
/// That of `body`, or else of the first transfer that failed.
pub fn scope<'env, T>(body: impl FnOnce(&Scope<'env>) -> Result<T>) -> Result<T> {
    let mut scope = Scope { pending: Lock::default(), borrows: PhantomData };
    let result = body(&scope);
    let transfers = scope.wait();
    result.and_then(|value| transfers.map(|()| value))
}

/// The transfers of one call to [`scope`], which may borrow memory that lives for `'env`.
pub struct Scope<'env> {
    pending: Lock<Vec<Pending>>,
    /// Invariant, so that `'env` cannot shrink to something that ends inside the scope.
    borrows: PhantomData<&'env mut &'env ()>,
}

impl<'env> Scope<'env> {
    /// Starts to read along `route` into `host`. For use by memory types.
    ///
    /// # Errors
    /// As for [`Route::read`].
    pub fn read<T: Pod>(
        &self,
        queue: &Queue,
        route: Route<'_, impl Endpoint>,
        host: &'env mut [T],
    ) -> Result<Event> {
        // SAFETY: `host` is lent for `'env`, and the scope waits before that ends.
        Ok(self.keep(unsafe { route.start(queue, host, Direction::Down) }?))
    }

    /// Starts to write `host` along `route`. For use by memory types.
    ///
    /// # Errors
    /// As for [`Route::write`].
    pub fn write<T: Pod>(
        &self,
        queue: &Queue,
        route: Route<'_, impl Endpoint>,
        host: &'env [T],
    ) -> Result<Event> {
        let host = std::ptr::from_ref(host).cast_mut();
        // SAFETY: `host` is lent for `'env`, and the scope waits before that ends.
        Ok(self.keep(unsafe { route.start(queue, host, Direction::Up) }?))
    }

    fn keep(&self, pending: Pending) -> Event {
        let event = pending.event.clone();
        self.pending.lock().push(pending);
        event
    }

    fn wait(&mut self) -> Result<()> {
        self.pending.get_mut().drain(..).map(outlast).fold(Ok(()), Result::and)
    }
}

/// Returns only when nothing uses the transfer's host memory. Borrowed memory cannot be leaked.
fn outlast(mut pending: Pending) -> Result<()> {
    let start = Instant::now();
    loop {
        let end = pending.event.end();
        // SAFETY: the scope has not returned, so the memory is still lent.
        let error = match unsafe { pending.conclude(end) } {
            End::Unknown(error) => error,
            end => return end.result(),
        };
        if let (Holder::Driver, Some(timeline)) = (&pending.holder, pending.event.timeline()) {
            // SAFETY: the timeline keeps the queue live.
            match unsafe { cl::finish(timeline.raw()) }.map_err(|error| error.code()) {
                // A driver disowns a live queue only when it has lost the device.
                Ok(()) | Err(Some(ErrorCode::INVALID_COMMAND_QUEUE)) => return Err(error),
                Err(_) if start.elapsed() < PATIENCE => {}
                Err(_) => {
                    eprintln!(
                        "ocl-hl: aborting, as the driver may still use borrowed memory: {error}"
                    );
                    std::process::abort();
                }
            }
        }
        std::thread::sleep(Duration::from_millis(10));
    }
}

impl Drop for Scope<'_> {
    fn drop(&mut self) {
        // Anything is left only when the body has panicked, which says more than these errors.
        let _ = self.wait();
    }
}

impl fmt::Debug for Scope<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Scope").field("transfers", &self.pending.lock().len()).finish()
    }
}
