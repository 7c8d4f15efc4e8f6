//! What the model, fault, soak and limit tests share.

use std::io::Write;
use std::sync::mpsc::{self, RecvTimeoutError};
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};
use std::{process, thread};

use ocl_fault_driver::Faults;
use ocl_hl::{
    Context, Device, Event, In, InOut, Kernel, Program, Queue, Result, Slice, TransferPath,
    WorkSize,
};
use ocl_testkit::{Driver, exclude_driver_bug};

use crate::rig::driver_of;

/// Far longer than any step takes on a busy machine.
const PATIENCE: Duration = Duration::from_secs(40);

/// Has glibc spoil what is freed, so that a driver which goes on using it crashes.
pub(crate) const SPOIL_FREED_MEMORY: (&str, &str) =
    ("GLIBC_TUNABLES", "glibc.malloc.tcache_count=0:glibc.malloc.perturb=165");

/// Whether several threads may use the driver, and commands may wait for a user event.
pub(crate) fn is_concurrent(device: &Device) -> bool {
    let is_oclgrind = driver_of(device).unwrap() == Driver::Oclgrind;
    if is_oclgrind {
        exclude_driver_bug("Oclgrind is not thread-safe, and its flush waits for user events");
    }
    !is_oclgrind
}

/// The paths that can be forced on `device`. Staging takes threads and user events.
pub(crate) fn paths(device: &Device) -> Vec<TransferPath> {
    let staged = is_concurrent(device).then_some(TransferPath::Staged);
    [TransferPath::Plain, TransferPath::Mapped].into_iter().chain(staged).collect()
}

/// Gives the library's threads time to make `condition` true.
pub(crate) fn eventually(mut condition: impl FnMut() -> bool) -> bool {
    let start = Instant::now();
    while !condition() {
        if start.elapsed() > PATIENCE / 4 {
            return false;
        }
        thread::sleep(start.elapsed() / 4);
    }
    true
}

/// A dropped queue is released once its commands have ended, so this waits.
#[track_caller]
pub(crate) fn assert_all_released(faults: &Faults) {
    assert!(eventually(|| faults.live().is_empty()), "{:?} are leaked", faults.live());
}

/// A list of steps, which is printed if one of them panics or hangs. A hang ends the process.
pub(crate) struct Trace {
    steps: Arc<Mutex<Vec<String>>>,
    _alive: mpsc::Sender<()>,
}

impl Trace {
    pub(crate) fn new() -> Self {
        let (steps, (_alive, dropped)) = (Arc::<Mutex<Vec<String>>>::default(), mpsc::channel());
        let watched = steps.clone();
        thread::spawn(move || {
            let mut seen = Vec::new();
            while dropped.recv_timeout(PATIENCE / 2) == Err(RecvTimeoutError::Timeout) {
                let steps = watched.lock().unwrap().clone();
                if steps == seen {
                    // The harness would swallow `eprintln!`.
                    writeln!(std::io::stderr(), "the last step hangs:\n{}", steps.join("\n")).ok();
                    process::abort();
                }
                seen = steps;
            }
        });
        Self { steps, _alive }
    }

    pub(crate) fn add(&self, step: String) {
        self.steps.lock().unwrap().push(step);
    }

    /// Forgets the earlier steps.
    pub(crate) fn restart(&self, step: String) {
        *self.steps.lock().unwrap() = vec![step];
    }
}

impl std::fmt::Display for Trace {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str(&self.steps.lock().unwrap().join("\n"))
    }
}

impl Drop for Trace {
    fn drop(&mut self) {
        if thread::panicking() {
            eprintln!("{self}");
        }
    }
}

/// Keeps the errors that the library has no caller for, as in a destructor.
pub(crate) struct ErrorLog(Mutex<Vec<String>>);

impl ErrorLog {
    /// The logger of this process, which must be the test's own.
    pub(crate) fn get() -> &'static Self {
        static LOG: ErrorLog = ErrorLog(Mutex::new(Vec::new()));
        if log::set_logger(&LOG).is_ok() {
            log::set_max_level(log::LevelFilter::Error);
        }
        &LOG
    }

    #[track_caller]
    pub(crate) fn assert_empty(&self) {
        let logged = self.0.lock().unwrap().clone();
        assert!(logged.is_empty(), "{logged:#?}");
    }
}

impl log::Log for ErrorLog {
    fn enabled(&self, _: &log::Metadata<'_>) -> bool {
        true
    }

    fn log(&self, record: &log::Record<'_>) {
        self.0.lock().unwrap().push(record.args().to_string());
    }

    fn flush(&self) {}
}

/// Has `ocl-hl` take its ways round NVIDIA's faults.
pub(crate) fn pose_as_nvidia(faults: &ocl_fault_driver::Faults) {
    faults.reply("clGetDeviceInfo", ocl_core::sys::CL_DEVICE_VENDOR_ID, 0x10DEu32.to_ne_bytes());
}

/// A kernel whose result depends on both arrays and on the order of launches.
pub(crate) struct Mix(Kernel<(InOut<u32>, In<u32>, u32, u32)>);

impl Mix {
    pub(crate) const SOURCE: &str = "
        kernel void mix_into(global uint* to, global const uint* from, uint len, uint delay) {
            size_t i = get_global_id(0);
            if (i == 0) {
                uint noise = 1;
                for (uint turn = 0; turn < delay; turn++) noise = rotate(noise * 69069, 7u);
                if (noise == 0) return; // Never, which the compiler cannot tell.
            }
            if (i < len) to[i] = to[i] * 31 + from[i] + 1;
        }";

    pub(crate) fn new(context: &Context) -> Result<Self> {
        Self::from(&Program::build(context, Self::SOURCE)?)
    }

    pub(crate) fn from(program: &Program) -> Result<Self> {
        program.kernel("mix_into").map(Self)
    }

    /// What the kernel makes of one element.
    pub(crate) fn of(to: u32, from: u32) -> u32 {
        to.wrapping_mul(31).wrapping_add(from).wrapping_add(1)
    }

    /// Mixes as many elements as both arrays have, after `delay` turns of a loop.
    pub(crate) fn launch(
        &self,
        queue: &Queue,
        to: &mut Slice<u32>,
        from: &Slice<u32>,
        delay: u32,
    ) -> Result<()> {
        let (size, len) = Self::size(to, from);
        // SAFETY: work-item i touches only element i, and only if both arrays have one.
        unsafe { self.0.launch(queue, size, (to, from, len, delay)) }
    }

    pub(crate) fn launch_async(
        &self,
        queue: &Queue,
        to: &mut Slice<u32>,
        from: &Slice<u32>,
        delay: u32,
    ) -> Result<Event> {
        let (size, len) = Self::size(to, from);
        // SAFETY: as in `launch`.
        unsafe { self.0.launch_async(queue, size, (to, from, len, delay)) }
    }

    /// PoCL compiles a kernel again for each local size.
    fn size(to: &Slice<u32>, from: &Slice<u32>) -> (WorkSize, u32) {
        let len = to.len().min(from.len());
        (WorkSize::new(len).local(16).rounded_up(), len as u32)
    }
}
