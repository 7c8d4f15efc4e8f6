//! An OpenCL library for tests: it forwards to the real one, keeps count, and misbehaves on demand.
//!
//! [`run`] gives a test a process of its own, with the fault driver as `OCL_LIBRARY`. The test then
//! steers it through [`Faults`]:
//!
//! ```no_run
//! use ocl_fault_driver::Setup;
//! use ocl_sys::CL_OUT_OF_RESOURCES;
//! # fn scenario() -> Result<(), ()> { Ok(()) }
//!
//! ocl_fault_driver::run(Setup::default(), |faults| {
//!     for nth in 1.. {
//!         let failure = faults.fail_once("*", nth, CL_OUT_OF_RESOURCES);
//!         let result = scenario();
//!         let failed = failure.remove();
//!         assert!(faults.live().is_empty(), "a leak after {failed:?}");
//!         if failed.is_empty() {
//!             return assert!(result.is_ok());
//!         }
//!     }
//! });
//! ```
//!
//! A `functions` argument is a C name, or the start of several and a `*`: `"clEnqueue*"`, `"*"`.
//! One that matches nothing panics. The newest rule sees a call first.
//!
//! | To | Use |
//! |---|---|
//! | hide functions, claim a version | [`Setup`] |
//! | count and list calls | [`Faults::calls`], [`Faults::log`] |
//! | find leaks | [`Faults::live`], [`Faults::counts`], [`Faults::references`] |
//! | fail a call | [`Faults::fail_once`], [`Faults::fail_from`], [`Faults::limit_memory`] |
//! | fail a command that was accepted | [`Faults::fail_command`] |
//! | change a query | [`Faults::reply`], [`Faults::edit_reply`], [`Faults::fail_query`] |
//! | be another device | [`Faults::pretend_discrete_gpu`], [`Faults::add_image_formats`], [`Faults::hide_argument_info`] |
//! | call what no driver has | [`Faults::offer_built_in_kernels`], [`Faults::offer_set_command_queue_property`], [`Faults::offer_program_release_callback`] |
//! | anything else | [`Faults::intercept`] |
//!
//! The shared library is embedded in the test program, and works on Linux. Like any driver that
//! lies, it can make safe code unsound.

mod call;
mod command;
mod failure;
mod function;
mod install;
mod ledger;
mod replies;
mod rule;
mod stand_ins;
mod version;

pub use call::{Call, Plain, Reply};
pub use install::{Setup, run};
pub use ledger::{Counts, Kind};
pub use rule::Rule;

use function::{Function, Word};
use std::sync::{Arc, LazyLock, Mutex, MutexGuard, OnceLock, PoisonError};
use std::{fmt, mem};

static FAULTS: LazyLock<Faults> = LazyLock::new(|| Faults {
    real: OnceLock::new(),
    claims: OnceLock::new(),
    hooks: Mutex::default(),
    ledger: Mutex::default(),
    violations: Mutex::default(),
});

/// The controls of the running fault driver.
pub struct Faults {
    real: OnceLock<ocl_sys::Api>,
    claims: OnceLock<version::Claims>,
    hooks: Mutex<Vec<Arc<rule::Hook>>>,
    ledger: Mutex<ledger::Ledger>,
    violations: Mutex<Vec<String>>,
}

impl Faults {
    /// The real library. Calls to it are neither counted nor changed.
    pub fn real(&self) -> &ocl_sys::Api {
        self.real.get().expect("the fault driver is installed")
    }

    /// Takes the misuse seen so far: calls newer than the claimed version, and releases of what the
    /// program does not hold. Such calls fail and do not reach the real driver.
    pub fn take_violations(&self) -> Vec<String> {
        mem::take(&mut lock(&self.violations))
    }

    fn violation(&self, what: String) {
        lock(&self.violations).push(what);
    }

    /// # Safety
    /// `words` must be the arguments of a running call to `function`.
    unsafe fn handle(&self, function: &'static Function, words: &[Word]) -> Word {
        let mut hooks = lock(&self.hooks).clone();
        hooks.retain(|hook| hook.pattern.matches(function.name));
        // SAFETY: the caller vouches for the arguments.
        let call = unsafe { Call::new(function, words, &hooks) };
        call.finish(self.account_for(&call))
    }
}

impl fmt::Debug for Faults {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Faults").field("live", &self.live()).finish_non_exhaustive()
    }
}

/// A test that has panicked still releases its objects.
fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
