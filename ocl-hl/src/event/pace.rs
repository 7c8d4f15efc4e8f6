//! How often to ask whether a command has ended.

use std::thread;
use std::time::{Duration, Instant};

/// A sleep overshoots by about 60 µs, which only a longer wait than this can hide.
pub(super) const SPIN: Duration = Duration::from_millis(1);
/// Past this, a spinning thread lets others have its core.
const SPIN_WITHOUT_YIELD: Duration = Duration::from_micros(100);
const LONGEST_NAP: Duration = Duration::from_millis(10);

/// How long to sleep when a wait has lasted `waited`. A long wait ends less than 1% late.
pub(crate) fn nap(waited: Duration) -> Duration {
    if waited < SPIN { Duration::ZERO } else { (waited / 112).min(LONGEST_NAP) }
}

/// Polls until there is an answer, or `limit` has passed.
pub(crate) fn poll_for<T>(limit: Duration, mut poll: impl FnMut() -> Option<T>) -> Option<T> {
    let start = Instant::now();
    loop {
        if let Some(answer) = poll() {
            return Some(answer);
        }
        let waited = start.elapsed();
        let left = limit.checked_sub(waited)?;
        match nap(waited) {
            _ if waited < SPIN_WITHOUT_YIELD => std::hint::spin_loop(),
            Duration::ZERO => thread::yield_now(),
            nap => thread::sleep(nap.min(left)),
        }
    }
}
