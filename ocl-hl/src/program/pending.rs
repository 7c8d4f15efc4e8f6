//! A build that goes on in the background.

use std::cell::RefCell;
use std::panic::{self, AssertUnwindSafe};
use std::pin::Pin;
use std::sync::{Arc, Condvar, Once, PoisonError};
use std::task::{Context, Poll, Waker};
use std::thread::{self, JoinHandle};

use super::{Program, ProgramBuilder};
use crate::exit::{self, Busy};
use crate::lock::Lock;
use crate::{Error, ErrorKind, Result};

/// A build in progress: await it on any executor, or [`wait`](Self::wait).
///
/// Dropping it does not block. The build runs to its end, and its result is released. The thread
/// that started it waits for that when it exits, because drivers crash if the process ends under them.
///
/// ```
/// use ocl_hl::{Context, Device, Program};
///
/// let context = Context::new(&Device::auto()?)?;
/// let pending = Program::builder(&context).source("kernel void f() {}").build_async();
/// assert_eq!(pending.wait()?.kernel_names(), ["f"]);
/// # Ok::<(), ocl_hl::Error>(())
/// ```
#[derive(Debug)]
#[must_use = "the program is lost unless this is awaited or waited for"]
pub struct PendingProgram(Arc<Shared>);

#[derive(Debug, Default)]
struct Shared {
    state: Lock<State>,
    ended: Condvar,
}

#[derive(Debug, Default)]
struct State {
    result: Option<Result<Program>>,
    waker: Option<Waker>,
}

/// The builds that one thread has started. `exit` destroys a thread's locals before a driver's globals.
struct Started(Vec<JoinHandle<()>>);

thread_local!(static STARTED: RefCell<Started> = const { RefCell::new(Started(Vec::new())) });

impl Started {
    fn add(&mut self, build: JoinHandle<()>) {
        self.0.retain(|build| !build.is_finished());
        self.0.push(build);
    }
}

impl Drop for Started {
    fn drop(&mut self) {
        // Windows stops the other threads first, and would deadlock here.
        if cfg!(unix) {
            self.0.drain(..).for_each(|build| _ = build.join());
        }
    }
}

impl Shared {
    fn end(&self, result: Result<Program>) {
        let mut state = self.state.lock();
        state.result = Some(result);
        let waker = state.waker.take();
        drop(state);
        self.ended.notify_all();
        waker.into_iter().for_each(Waker::wake);
    }
}

impl PendingProgram {
    // A driver's own callback is no help here: most drivers block the call all the same.
    pub(super) fn start(builder: ProgramBuilder) -> Self {
        let shared = Arc::<Shared>::default();
        let theirs = shared.clone();
        // For an exit that starts on another thread.
        static FIRST_BUILD: Once = Once::new();
        exit::come_first(&FIRST_BUILD);
        let busy = Busy::join();
        let build = move || {
            let _busy = busy;
            let result = panic::catch_unwind(AssertUnwindSafe(move || builder.build()));
            let panicked = |_| Err(Error::new(ErrorKind::Panicked, "the build's thread panicked"));
            theirs.end(result.unwrap_or_else(panicked));
            drop(theirs);
        };
        // Compilers recurse deeply, and expect a main thread's stack.
        let thread = thread::Builder::new().name("ocl-build".into()).stack_size(8 << 20);
        match thread.spawn(build) {
            Ok(build) => _ = STARTED.try_with(|started| started.borrow_mut().add(build)),
            Err(error) => {
                let message = format!("cannot start a thread for the build: {error}");
                shared.end(Err(Error::new(ErrorKind::OutOfMemory, message).caused_by(error)));
            }
        }
        Self(shared)
    }

    /// Whether [`wait`](Self::wait) would return at once.
    pub fn is_finished(&self) -> bool {
        self.0.state.lock().result.is_some()
    }

    /// Blocks until the build has ended.
    ///
    /// # Errors
    /// As for [`ProgramBuilder::build`].
    pub fn wait(self) -> Result<Program> {
        let mut state = self.0.state.lock();
        loop {
            if let Some(result) = state.result.take() {
                return result;
            }
            state = self.0.ended.wait(state).unwrap_or_else(PoisonError::into_inner);
        }
    }
}

impl Future for PendingProgram {
    type Output = Result<Program>;

    fn poll(self: Pin<&mut Self>, task: &mut Context<'_>) -> Poll<Self::Output> {
        let mut state = self.0.state.lock();
        if let Some(result) = &state.result {
            return Poll::Ready(result.clone());
        }
        state.waker = Some(task.waker().clone());
        Poll::Pending
    }
}
