//! Puts the fault driver between a process and the real OpenCL library.

use crate::function::{FUNCTIONS, Function};
use crate::version::Claims;
use crate::{FAULTS, Faults, Reply};
use libloading::Library;
use ocl_sys::Api;
use ocl_testkit::Outcome;
use std::ffi::{CStr, c_void};
use std::sync::atomic::Ordering;
use std::{env, fs, mem, ptr};

const LIBRARY: &str = "OCL_LIBRARY";
/// Tells the child which library the parent would have used.
const REAL_LIBRARY: &str = "OCL_FAULT_REAL_LIBRARY";
const EXPORTS: &[u8] = include_bytes!(concat!(env!("OUT_DIR"), "/exports.so"));

/// What must be decided before the library is opened.
#[derive(Clone, Copy, Debug, Default)]
pub struct Setup<'a> {
    /// Functions that the library neither exports nor hands out by name.
    pub hidden: &'a [&'a str],
    /// Extension functions to hand out even if the real driver lacks them, for
    /// [`Faults::intercept`] to implement.
    pub offered: &'a [&'a str],
    /// The version that platforms claim, such as `(1, 2)`, and devices too unless they have their
    /// own. A call to a newer function fails and is a violation. A newer query fails with
    /// `CL_INVALID_VALUE`.
    pub platform_version: Option<(u8, u8)>,
    /// The version that devices claim. It limits every function that takes no platform.
    pub device_version: Option<(u8, u8)>,
    /// More environment variables for the process.
    pub variables: &'a [(&'a str, &'a str)],
}

/// Runs `body` in a process of its own, whose OpenCL library is the fault driver.
///
/// The test is run again from the top, as by [`ocl_testkit::in_own_process`], so it must not use
/// OpenCL before this call. It fails if `body` leaves a [violation](Faults::take_violations).
#[track_caller]
pub fn run<R: Outcome>(setup: Setup<'_>, body: impl FnOnce(&'static Faults) -> R) -> R {
    assert!(!EXPORTS.is_empty(), "the fault driver runs on Linux only, built natively");
    let folder = tempfile::tempdir().expect("no temporary folder");
    let library = folder.path().join("fault-driver.so");
    let real = env::var(LIBRARY).ok().filter(|path| !path.is_empty());

    let mut variables = setup.variables.to_vec();
    variables.push((LIBRARY, library.to_str().expect("the temporary folder's name is text")));
    variables.push((REAL_LIBRARY, real.as_deref().unwrap_or("libOpenCL.so.1")));
    ocl_testkit::in_own_process(&variables, || {
        install(&setup);
        body(&FAULTS).assert_passed();
        let violations = FAULTS.take_violations();
        assert!(violations.is_empty(), "the driver was misused: {violations:#?}");
        R::passed()
    })
}

fn install(setup: &Setup) {
    let [path, real_path] = [LIBRARY, REAL_LIBRARY].map(|name| env::var(name).expect(name));
    fs::write(&path, exports_without(setup.hidden)).expect("cannot write the fault driver");
    // SAFETY: one library is ours, and the other is the OpenCL library that the tests use.
    let (exports, real, real_api) = unsafe {
        let real_api = Api::open(&real_path).unwrap_or_else(|error| panic!("{error}"));
        (Library::new(path).unwrap(), Library::new(real_path).unwrap(), real_api)
    };
    FAULTS.real.get_or_init(|| real_api);
    for function in FUNCTIONS.iter().filter(|function| function.exported) {
        // SAFETY: an address can be read as a pointer. Each `_entry` is a variable for a pointer to
        // this function, and nothing has called the library yet.
        unsafe {
            let address = real.get::<*mut c_void>(function.name).map_or(ptr::null_mut(), |s| *s);
            function.real.store(address, Ordering::Release);
            let entry = exports.get::<*mut *mut c_void>(format!("{}_entry", function.name));
            entry.unwrap().write((function.entry)());
        }
    }
    mem::forget((exports, real));

    FAULTS.hand_out_extensions(setup);
    FAULTS
        .claim_versions(Claims { platform: setup.platform_version, device: setup.device_version });
    assert!(ocl_sys::api().is_ok(), "the test used OpenCL before `ocl_fault_driver::run`");
}

fn known(name: &str) -> &'static Function {
    Function::named(name).unwrap_or_else(|| panic!("{name} is no OpenCL function"))
}

/// A function that is merely switched off would still be found, so spoil its symbol's name.
fn exports_without(hidden: &[&str]) -> Vec<u8> {
    let mut library = EXPORTS.to_vec();
    for function in hidden.iter().map(|name| known(name)).filter(|function| function.exported) {
        let symbol = format!("{}\0", function.name);
        let start = library.windows(symbol.len()).position(|bytes| bytes == symbol.as_bytes());
        library[start.expect("an exported function has a symbol")] = b'_';
    }
    library
}

impl Faults {
    /// Makes the lookups return the fault driver's functions.
    fn hand_out_extensions(&self, setup: &Setup) {
        let [hidden, offered] = [setup.hidden, setup.offered]
            .map(|names| names.iter().map(|name| known(name).name).collect::<Vec<_>>());
        self.intercept("clGetExtensionFunctionAddress*", move |call| {
            let reply = call.forward();
            // SAFETY: the caller passes a C string.
            let name = unsafe { CStr::from_ptr(call.get("func_name")) }.to_string_lossy();
            let Some(function) = Function::named(&name) else { return reply };
            let (null, address) = (ptr::null_mut(), reply.handle());
            if hidden.contains(&function.name)
                || address == null && !offered.contains(&function.name)
            {
                return Reply::created(null);
            }
            // There is room for one platform's function. Calls to another's go straight to it.
            match function.real.compare_exchange(null, address, Ordering::AcqRel, Ordering::Acquire)
            {
                Err(first) if first != address && address != null && !function.exported => reply,
                _ => Reply::created((function.entry)()),
            }
        });
    }
}
