//! Ending the process while work is pending.
//!
//! `exit` destroys a driver's globals while other threads still run. A driver for the host's own
//! processor crashes if its threads are at work then, and any driver may if this library's are.

use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::SeqCst};
use std::sync::{Arc, Once, OnceLock, Weak};
use std::time::{Duration, Instant};
use std::{process, thread};

use crate::event::{UserEvent, poll_for};
use crate::lock::Lock;
use crate::queue::Timeline;

/// The longest that pending work holds up an exit.
const PATIENCE: Duration = Duration::from_secs(10);
/// The same while a user event is unset, which the work may be waiting for.
const PATIENCE_WITH_GATES: Duration = Duration::from_secs(2);

static QUEUES: Lock<Vec<Weak<Timeline>>> = Lock::new(Vec::new());
static IS_EXITING: AtomicBool = AtomicBool::new(false);
static BUSY_THREADS: AtomicUsize = AtomicUsize::new(0);
/// A forked child has the handler, but none of the threads.
static PROCESS: OnceLock<u32> = OnceLock::new();

unsafe extern "C" {
    safe fn atexit(handler: extern "C" fn()) -> std::ffi::c_int;
}

/// Has an exit wait before it runs any handler that exists by now. Drivers load their parts late,
/// so each stage of a program calls this, with a `once` of its own.
pub(crate) fn come_first(once: &Once) {
    // Windows stops the other threads first.
    if cfg!(unix) {
        PROCESS.get_or_init(process::id);
        once.call_once(|| _ = atexit(wind_down));
        _ = LAST_WORD.try_with(|_| ());
    }
}

thread_local!(static LAST_WORD: LastWord = LastWord::of_this_thread());

/// A driver's compiler adds handlers for as long as it works. glibc's `exit` drops its thread's
/// locals before it runs any, so this gets in ahead of them all.
struct LastWord {
    is_granted: bool,
}

impl LastWord {
    fn of_this_thread() -> Self {
        // A thread that merely ends leaves its handler behind.
        const MOST_OTHER_THREADS: usize = 256;
        static OTHERS: AtomicUsize = AtomicUsize::new(0);
        let is_main = thread::current().name() == Some("main");
        Self { is_granted: is_main || OTHERS.fetch_add(1, SeqCst) < MOST_OTHER_THREADS }
    }
}

impl Drop for LastWord {
    fn drop(&mut self) {
        if self.is_granted {
            atexit(wind_down);
        }
    }
}

/// Has an exit wait for the commands of `timeline`.
pub(crate) fn wait_for(timeline: &Arc<Timeline>) {
    let mut queues = QUEUES.lock();
    if queues.len() == queues.capacity() {
        queues.retain(|queue| queue.strong_count() > 0);
    }
    queues.push(Arc::downgrade(timeline));
}

/// A thread of this library holds this while it uses a driver.
pub(crate) struct Busy(());

impl Busy {
    /// For work that a busy thread hands on.
    pub(crate) fn join() -> Self {
        BUSY_THREADS.fetch_add(1, SeqCst);
        Self(())
    }

    /// Never returns once the process is exiting.
    pub(crate) fn start() -> Self {
        let busy = Self::join();
        if !IS_EXITING.load(SeqCst) {
            return busy;
        }
        drop(busy);
        loop {
            thread::park();
        }
    }
}

impl Drop for Busy {
    fn drop(&mut self) {
        BUSY_THREADS.fetch_sub(1, SeqCst);
    }
}

pub(crate) fn is_forked() -> bool {
    PROCESS.get().is_some_and(|&parent| parent != process::id())
}

extern "C" fn wind_down() {
    if IS_EXITING.load(SeqCst) || is_forked() {
        return;
    }
    wait_for_queues(PATIENCE_WITH_GATES);
    if UserEvent::drop_unset() {
        wait_for_queues(PATIENCE);
    }
    IS_EXITING.store(true, SeqCst);
    poll_for(PATIENCE, || (BUSY_THREADS.load(SeqCst) == 0).then_some(()));
}

fn wait_for_queues(patience_with_gates: Duration) {
    let start = Instant::now();
    let queues: Vec<_> = QUEUES.lock().iter().filter_map(Weak::upgrade).collect();
    for timeline in queues.iter().filter(|timeline| !timeline.seems_idle()) {
        let Ok(Some(end)) = timeline.now().event() else { continue };
        let is_stuck = || timeline.root().has_gates() && start.elapsed() > patience_with_gates;
        if end.flush().is_ok() {
            let left = PATIENCE.saturating_sub(start.elapsed());
            poll_for(left, || (end.poll_end().is_some() || is_stuck()).then_some(()));
        }
    }
}
