//! Makes calls fail.

use crate::ledger::{bytes_asked, is_release};
use crate::{FAULTS, Faults, Reply, Rule};
use ocl_sys::*;
use std::ops::RangeInclusive;
use std::sync::atomic::{AtomicUsize, Ordering};

impl Faults {
    /// Fails the `nth` call to these functions from now, counting from 1.
    ///
    /// The call does not reach the driver, unless it is a release: that happens and then reports
    /// the error, so that counts still balance. A pattern passes over the functions that return
    /// nothing and the lookups of extension functions, since they have no error to report.
    #[track_caller]
    pub fn fail_once(&self, functions: &str, nth: usize, code: cl_int) -> Rule {
        self.fail(functions, nth..=nth, code)
    }

    /// Like [`fail_once`](Self::fail_once), and fails every later call too.
    #[track_caller]
    pub fn fail_from(&self, functions: &str, nth: usize, code: cl_int) -> Rule {
        self.fail(functions, nth..=usize::MAX, code)
    }

    #[track_caller]
    fn fail(&self, functions: &str, which: RangeInclusive<usize>, code: cl_int) -> Rule {
        let countdown = Countdown::new(which);
        let is_pattern = functions.ends_with('*');
        self.rule(functions, move |call| {
            let cannot_fail = call.function.output.is_empty() || call.function.is_lookup();
            if is_pattern && cannot_fail || !countdown.is_due() {
                return None;
            }
            if is_release(call) {
                call.forward();
            }
            Some(Reply::status(code))
        })
    }

    /// Fails any buffer, SVM or USM allocation that would take [`live_bytes`](Self::live_bytes)
    /// past `bytes`, with the code that a full device gives.
    pub fn limit_memory(&self, bytes: usize) -> Rule {
        self.rule("*", move |call| {
            let asked = bytes_asked(call);
            let code = match call.function.output {
                "cl_mem" => CL_MEM_OBJECT_ALLOCATION_FAILURE,
                _ => CL_OUT_OF_RESOURCES,
            };
            (asked > 0 && asked > bytes.saturating_sub(FAULTS.live_bytes()))
                .then_some(Reply::status(code))
        })
    }
}

/// Picks calls by their number, counting from 1.
pub(crate) struct Countdown {
    seen: AtomicUsize,
    due: RangeInclusive<usize>,
}

impl Countdown {
    #[track_caller]
    pub(crate) fn new(due: RangeInclusive<usize>) -> Self {
        assert!(*due.start() > 0, "calls are counted from 1");
        Self { seen: AtomicUsize::new(0), due }
    }

    /// Counts one call.
    pub(crate) fn is_due(&self) -> bool {
        self.due.contains(&(self.seen.fetch_add(1, Ordering::Relaxed) + 1))
    }
}
