//! Awaiting an event, on any executor.

use std::pin::Pin;
use std::sync::{Arc, Weak};
use std::task::{Context, Poll, Waker};
use std::time::{Duration, Instant};

use super::reactor::Watcher;
use super::{End, Event, Reactor, pace};
use crate::Result;
use crate::lock::Lock;

/// A short command ends sooner than another thread could be woken to watch it.
const FIRST_POLL_SPIN: Duration = Duration::from_micros(40);

/// Where the driver calls back, no sleep overshoots, so the reactor takes over sooner.
const WORTH_A_CALLBACK: Duration = Duration::from_millis(1);

/// How far a task has got in awaiting an event.
pub(super) enum Progress {
    Unpolled,
    /// The task polls by itself, and lets its executor run others in between.
    Yielding {
        since: Instant,
    },
    Watched(Arc<Lock<Awaiting>>),
}

pub(super) enum Awaiting {
    Asleep(Waker),
    Ended(End),
}

struct Task(Weak<Lock<Awaiting>>);

impl Watcher for Task {
    fn ended(self: Box<Self>, end: End) {
        let Some(state) = self.0.upgrade() else { return };
        let before = std::mem::replace(&mut *state.lock(), Awaiting::Ended(end));
        if let Awaiting::Asleep(waker) = before {
            waker.wake();
        }
    }

    fn has_given_up(&self) -> bool {
        self.0.strong_count() == 0
    }
}

impl Event {
    pub(crate) fn poll_task(&mut self, task: &Context<'_>) -> Poll<End> {
        let (since, end) = match &self.progress {
            Progress::Unpolled => (Instant::now(), self.first_poll()),
            // No more flushes: on NVIDIA they would starve the threads that enqueue.
            Progress::Yielding { since } => (*since, self.poll_end()),
            Progress::Watched(state) => {
                return match &mut *state.lock() {
                    Awaiting::Ended(end) => Poll::Ready(end.clone()),
                    Awaiting::Asleep(waker) => {
                        waker.clone_from(task.waker());
                        Poll::Pending
                    }
                };
            }
        };
        if let Some(end) = end {
            return Poll::Ready(end);
        }
        // Being woken by way of the reactor would add 10 to 50 µs.
        if since.elapsed() < if self.root().polls { pace::SPIN } else { WORTH_A_CALLBACK } {
            if !self.root().polls {
                // The command may need this core.
                std::thread::yield_now();
            }
            self.progress = Progress::Yielding { since };
            task.waker().wake_by_ref();
            return Poll::Pending;
        }
        let reactor = match Reactor::get() {
            Ok(reactor) => reactor,
            Err(error) => return Poll::Ready(End::Unknown(error)),
        };
        let state = Arc::new(Lock::new(Awaiting::Asleep(task.waker().clone())));
        reactor.watch_since(since, self.clone(), Task(Arc::downgrade(&state)));
        self.progress = Progress::Watched(state);
        Poll::Pending
    }

    fn first_poll(&self) -> Option<End> {
        match self.root().polls {
            // The reactor flushes if it has to take over.
            true if self.timeline().is_some_and(|timeline| timeline.starts_unasked) => {
                pace::poll_for(FIRST_POLL_SPIN, || self.poll_end())
            }
            true => self.end_within(FIRST_POLL_SPIN),
            false => self.end_within(Duration::ZERO),
        }
    }

    pub(crate) fn end_within(&self, limit: Duration) -> Option<End> {
        match self.flush() {
            Ok(()) => pace::poll_for(limit, || self.poll_end()),
            Err(error) => Some(End::Unknown(error)),
        }
    }
}

impl Future for Event {
    type Output = Result<()>;

    fn poll(self: Pin<&mut Self>, task: &mut Context<'_>) -> Poll<Result<()>> {
        self.get_mut().poll_task(task).map(End::result)
    }
}

impl IntoFuture for &Event {
    type Output = Result<()>;
    type IntoFuture = Event;

    fn into_future(self) -> Event {
        self.clone()
    }
}
