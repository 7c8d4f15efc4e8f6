//! The threads that copy host memory. All contexts share them.

use std::sync::OnceLock;
use std::thread::available_parallelism;

use rayon_core::{ThreadPool, ThreadPoolBuilder};

/// This many cores saturate a PCIe 5 link.
pub(super) const MOST_THREADS: usize = 8;

/// How many threads one transfer may use, its caller's included.
pub(super) fn threads() -> usize {
    static THREADS: OnceLock<usize> = OnceLock::new();
    *THREADS
        .get_or_init(|| available_parallelism().map_or(1, |cores| cores.get().min(MOST_THREADS)))
}

/// Started on first need. `None` if the system has no threads to spare.
pub(super) fn pool() -> Option<&'static ThreadPool> {
    static POOL: OnceLock<Option<ThreadPool>> = OnceLock::new();
    let builder = || ThreadPoolBuilder::new().thread_name(|index| format!("ocl-copy-{index}"));
    POOL.get_or_init(|| builder().num_threads(threads()).build().ok()).as_ref()
}

/// Runs `own` on this thread, and `help` beside it on as many as make `wanted` in all.
pub(super) fn share(wanted: usize, own: impl FnOnce(), help: impl Fn() + Sync) {
    let helpers = wanted.min(threads()).saturating_sub(1);
    match (helpers > 0).then(pool).flatten() {
        Some(pool) => pool.in_place_scope(|scope| {
            (0..helpers).for_each(|_| scope.spawn(|_| help()));
            own();
        }),
        None => own(),
    }
}
