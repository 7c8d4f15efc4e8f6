//! How often to ask whether a command has ended.

use std::thread;
use std::time::{Duration, Instant};

/// A sleep overshoots by about 60 µs, and waking a task takes as long again. Together they are
/// under 5% of a longer wait than this.
pub(super) const SPIN: Duration = Duration::from_micros(2500);
/// Past this, a spinning thread lets others have its core.
const SPIN_WITHOUT_YIELD: Duration = Duration::from_micros(100);
const LONGEST_NAP: Duration = Duration::from_millis(10);

/// How long to sleep when a wait has lasted `waited`. It ends at most about 4% late, and one of
/// 200 ms or more under 1%.
pub(crate) fn nap(waited: Duration) -> Duration {
    let at_most = (waited / 112).clamp(Duration::from_micros(1500), LONGEST_NAP);
    (waited.saturating_sub(SPIN) / 24).min(at_most)
}

/// Polls until there is an answer, or `limit` has passed.
pub(crate) fn poll_for<T>(limit: Duration, mut poll: impl FnMut() -> Option<T>) -> Option<T> {
    let start = Instant::now();
    loop {
        if let Some(answer) = poll() {
            return Some(answer);
        }
        let waited = start.elapsed();
        pause(waited, limit.checked_sub(waited)?);
    }
}

/// Polls until there is an answer. `poll` is told roughly how long that has taken so far.
pub(super) fn poll_until<T>(mut poll: impl FnMut(Duration) -> Option<T>) -> T {
    let (start, mut waited) = (Instant::now(), Duration::ZERO);
    loop {
        if let Some(answer) = poll(waited) {
            return answer;
        }
        waited = start.elapsed();
        pause(waited, Duration::MAX);
    }
}

fn pause(waited: Duration, longest: Duration) {
    match nap(waited) {
        _ if waited < SPIN_WITHOUT_YIELD => std::hint::spin_loop(),
        Duration::ZERO => thread::yield_now(),
        nap => thread::sleep(nap.min(longest)),
    }
}
