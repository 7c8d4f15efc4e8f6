//! The threads that copy host memory. All contexts share them.

use std::mem::transmute;
use std::sync::{Arc, OnceLock, PoisonError, RwLock};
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

/// What helpers are asked to run, until the offer is withdrawn. Each holds a read lock meanwhile.
type Offer = RwLock<Option<&'static (dyn Fn() + Sync)>>;

struct Withdraw<'a>(&'a Offer);

impl Drop for Withdraw<'_> {
    fn drop(&mut self) {
        *self.0.write().unwrap_or_else(PoisonError::into_inner) = None;
    }
}

/// Runs `own` on this thread, and `help` beside it on as many as make `wanted` in all.
///
/// A rayon scope would run the caller's other rayon tasks while it waits, under whatever locks the
/// caller holds. It would also wait for helpers that have not started.
pub(super) fn share(wanted: usize, own: impl FnOnce(), help: impl Fn() + Sync) {
    let helpers = wanted.min(threads()).saturating_sub(1);
    let Some(pool) = (helpers > 0).then(pool).flatten() else { return own() };
    // SAFETY: `Withdraw` waits for those who use the reference and takes it back, on a panic too.
    let help = unsafe { transmute::<&(dyn Fn() + Sync), &'static (dyn Fn() + Sync)>(&help) };
    let offer = Arc::new(Offer::new(Some(help)));
    let _withdraw = Withdraw(&offer);
    for offer in std::iter::repeat_n(offer.clone(), helpers) {
        pool.spawn(move || {
            if let Ok(Some(help)) = offer.try_read().as_deref() {
                help();
            }
        });
    }
    own();
}
