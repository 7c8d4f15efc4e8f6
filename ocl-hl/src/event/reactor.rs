//! The thread that notices when commands end.

use std::sync::OnceLock;
use std::thread::{self, Thread};
use std::time::{Duration, Instant};

use ocl_core::{self as cl, ExecutionStatus};

use super::callbacks::{run_caught, spawn};
use super::{End, Event, pace};
use crate::Result;
use crate::exit::Busy;
use crate::lock::Lock;

/// Someone who waits for an event. Neither method may block.
pub(crate) trait Watcher: Send {
    fn ended(self: Box<Self>, end: End);

    fn has_given_up(&self) -> bool {
        false
    }
}

impl<F: FnOnce(End) + Send> Watcher for F {
    fn ended(self: Box<Self>, end: End) {
        self(end);
    }
}

struct Watch {
    event: Event,
    watcher: Box<dyn Watcher>,
    since: Instant,
    /// Whether the driver has agreed to wake the reactor. It may still fail to.
    has_callback: bool,
}

impl Watch {
    fn nap(&self) -> Duration {
        let waited = self.since.elapsed();
        if self.has_callback {
            (waited / 4).clamp(Duration::from_micros(500), Duration::from_millis(100))
        } else {
            pace::nap(waited)
        }
    }
}

static INBOX: Lock<Vec<Watch>> = Lock::new(Vec::new());
static THREAD: OnceLock<Thread> = OnceLock::new();

/// Proof that the thread runs, after which watching cannot fail.
#[derive(Clone, Copy)]
pub(crate) struct Reactor(());

impl Reactor {
    /// Starts the thread on first use.
    pub(crate) fn get() -> Result<Self> {
        if THREAD.get().is_none() {
            let _one_starter = INBOX.lock();
            if THREAD.get().is_none() {
                let thread = spawn("ocl-events", run)?;
                THREAD.get_or_init(|| thread);
            }
        }
        Ok(Self(()))
    }

    /// Tells `watcher` how `event` ends: at once if it has, and else on the reactor's thread.
    pub(crate) fn watch(self, event: Event, watcher: impl Watcher + 'static) {
        self.watch_since(Instant::now(), event, watcher);
    }

    /// Like [`watch`](Self::watch), for a wait that has already lasted.
    pub(super) fn watch_since(self, since: Instant, event: Event, watcher: impl Watcher + 'static) {
        if let Some(end) = event.end_within(Duration::ZERO) {
            return run_caught(|| Box::new(watcher).ended(end));
        }
        // A driver that spins in a wait also spins while a callback is pending.
        let has_callback = !event.root().polls && {
            // SAFETY: the event is live, and the closure does not block.
            unsafe {
                cl::set_event_callback(event.as_raw(), ExecutionStatus::COMPLETE, |_, _| wake())
            }
            .is_ok()
        };
        let watch = Watch { event, watcher: Box::new(watcher), since, has_callback };
        INBOX.lock().push(watch);
        wake();
    }
}

fn wake() {
    if let Some(thread) = THREAD.get() {
        thread.unpark();
    }
}

fn run() {
    let (mut watches, mut pending) = (Vec::<Watch>::new(), Vec::new());
    loop {
        let busy = Busy::start();
        watches.append(&mut INBOX.lock());
        for watch in watches.drain(..) {
            if watch.watcher.has_given_up() {
                continue;
            }
            match watch.event.poll_end() {
                Some(end) => run_caught(|| watch.watcher.ended(end)),
                None => pending.push(watch),
            }
        }
        drop(busy);
        std::mem::swap(&mut watches, &mut pending);
        match watches.iter().map(Watch::nap).min() {
            None => thread::park(),
            Some(Duration::ZERO) => thread::yield_now(),
            Some(nap) => thread::park_timeout(nap),
        }
    }
}

/// Drops `value` once every event has ended, or leaks it if the end of one cannot be established.
///
/// `value`'s destructor may run on the reactor's thread, so it must not block or be a user's.
pub(crate) fn drop_after<T: Send + 'static>(events: Result<Vec<Event>>, value: T) {
    drop_after_holding(events, value, ());
}

/// Like [`drop_after`]. `token` is dropped once `value` has been dropped or leaked.
pub(crate) fn drop_after_holding<T: Send + 'static>(
    events: Result<Vec<Event>>,
    value: T,
    token: impl Send + 'static,
) {
    let value = std::mem::ManuallyDrop::new(value);
    if let Some(events) = crate::owned::log_failure(events) {
        after_all(events, move || drop((std::mem::ManuallyDrop::into_inner(value), token)));
    }
}

fn after_all(mut events: Vec<Event>, then: impl FnOnce() + Send + 'static) {
    while let Some(event) = events.pop() {
        if !event.poll_end().is_some_and(|end| end.is_known()) {
            let Some(reactor) = crate::owned::log_failure(Reactor::get()) else { return };
            return reactor.watch(event, move |end| match end {
                End::Unknown(error) => log::error!("leaking memory that may be in use: {error}"),
                _ => after_all(events, then),
            });
        }
    }
    then();
}
