//! The thread that runs users' closures, so that none runs on a driver's thread.

use std::any::Any;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::mpsc::{Sender, channel};
use std::thread;

use crate::exit::Busy;
use crate::lock::Lock;
use crate::{Error, ErrorKind, Result};

type Callback = Box<dyn FnOnce() + Send>;

/// Runs closures one at a time, in the order given.
pub(crate) struct Callbacks(Sender<Callback>);

impl Callbacks {
    /// Starts the thread on first use.
    pub(crate) fn get() -> Result<Self> {
        static SENDER: Lock<Option<Sender<Callback>>> = Lock::new(None);
        let mut slot = SENDER.lock();
        if let Some(sender) = &*slot {
            return Ok(Self(sender.clone()));
        }
        let (sender, receiver) = channel::<Callback>();
        let run = |callback| {
            // None starts during an exit. One that has started is not waited for: it may block.
            drop(Busy::start());
            run_caught(callback);
        };
        spawn("ocl-callbacks", move || receiver.into_iter().for_each(run))?;
        Ok(Self(slot.insert(sender).clone()))
    }

    pub(crate) fn run(&self, callback: impl FnOnce() + Send + 'static) {
        // The receiver lives as long as the process.
        let _ = self.0.send(Box::new(callback));
    }
}

pub(crate) fn spawn(name: &str, body: impl FnOnce() + Send + 'static) -> Result<thread::Thread> {
    match thread::Builder::new().name(name.into()).spawn(body) {
        Ok(handle) => Ok(handle.thread().clone()),
        Err(error) => {
            Err(Error::new(ErrorKind::OutOfMemory, format_args!("cannot start {name}: {error}")))
        }
    }
}

/// Runs `body`, and turns its panic into an error.
pub(crate) fn catch<T>(body: impl FnOnce() -> T) -> Result<T> {
    catch_unwind(AssertUnwindSafe(body)).map_err(|payload| {
        let error = Error::new(ErrorKind::Panicked, format_args!("panicked: {}", text(&*payload)));
        // A payload's destructor can panic too.
        let _ = catch_unwind(AssertUnwindSafe(|| drop(payload))).map_err(std::mem::forget);
        error
    })
}

pub(crate) fn run_caught(body: impl FnOnce()) {
    if let Err(error) = catch(body) {
        log::error!("a callback {error}");
    }
}

fn text(payload: &(dyn Any + Send)) -> &str {
    let owned = || payload.downcast_ref::<String>().map(String::as_str);
    payload.downcast_ref::<&str>().copied().or_else(owned).unwrap_or("no message")
}
