use std::env;
use std::panic::{self, AssertUnwindSafe};

use crate::{Outcome, Rng};

/// Whether `cargo xtask stress` asked for the long form of a test, through `OCL_STRESS`.
pub fn stress() -> bool {
    env::var_os("OCL_STRESS").is_some()
}

/// Runs `case` with a generator for each seed below `count`, or only for the one in `OCL_SEED`.
/// A failure prints its seed.
///
/// ```
/// ocl_testkit::seeded(100, |rng| assert!(rng.u32(..10) < 10));
/// ```
pub fn seeded<R: Outcome>(count: u64, mut case: impl FnMut(&mut Rng) -> R) -> R {
    let only = env::var("OCL_SEED").ok();
    let only = only.map(|seed| seed.parse().expect("OCL_SEED must be a whole number"));
    for seed in only.map_or_else(|| (0..count).collect(), |seed| vec![seed]) {
        let run = AssertUnwindSafe(|| case(&mut Rng::with_seed(seed)).assert_passed());
        if let Err(failure) = panic::catch_unwind(run) {
            eprintln!("seed {seed} failed; OCL_SEED={seed} runs it alone");
            panic::resume_unwind(failure);
        }
    }
    R::passed()
}
