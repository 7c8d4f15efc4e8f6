//! The main table: every library on the cases that have a target.

use std::time::Duration;

use anyhow::Result;
use ocl_hl::Device;

use crate::library::{Core, Hl, Library, Name, Ocl, Opencl3, Raw};
use crate::report::Layout;
use crate::runner::{Case, Runner, trials};
use crate::size::{self, GIB, KIB, MIB, Span};
use crate::trials::transfers::{self, Linear, Store};
use crate::trials::waits::{self, Pace, Spin};
use crate::trials::{builds, launches};

pub const LAYOUT: Layout = Layout {
    columns: &[Name::OclHl, Name::OclCore, Name::Raw, Name::Ocl, Name::Opencl3],
    rivals: &Name::PEERS,
    plain: Name::Raw,
    legend: "Medians. The last three columns are ocl-hl's: its rate, its speed against the faster of ocl and\n\
             opencl3, and its extra time over raw calls, which for a wait is how late it ends.\n\
             Where the others await, raw and ocl-core show the driver's own wait, clWaitForEvents.\n\
             Host CPU is the whole process's share of one core. On a CPU device that includes the kernel.",
};

pub fn run(runner: &mut Runner, device: &Device, quick: bool) -> Result<()> {
    // SAFETY: the device is borrowed for longer.
    let core = &unsafe { Core::new(device.as_raw()) }?;
    let (hl, raw) = (&Hl::new(device)?, &Raw::new(device)?);
    let (ocl, opencl3) = (&Ocl::new(device)?, &Opencl3::new(device)?);
    macro_rules! all {
        ($($trial:tt)+) => { trials!([hl, core, raw, ocl, opencl3], $($trial)+) };
    }
    macro_rules! awaiting {
        ($spin:expr) => {{
            let spin = $spin;
            trials!([hl, core, raw, ocl], |library| waits::awaited(library, spin))
        }};
    }
    // Each library has a buffer, and at times pinned memory as large.
    let largest = size::largest(device, 2 * LAYOUT.columns.len() as u64, quick)?;
    let fitting = |bytes: usize| Span::of(bytes.min(largest));
    let moving = |span: Span, what: &str| Case::new(format!("{span} {what}")).moving(span);

    for span in [512 * MIB, 8 * MIB].map(fitting) {
        runner.run(moving(span, "slice, up"), |_| {
            all!(|library| transfers::up(Linear::new(library, span)?, Store::write))
        })?;
        runner.run(moving(span, "slice, down"), |host| {
            all!(|library| transfers::down(Linear::new(library, span)?, host, Store::read))
        })?;
    }
    let span = fitting(512 * MIB);
    runner.run(moving(span, "into a new Vec"), |host| {
        all!(|library| transfers::to_vec(library, host, span.bytes))
    })?;
    for (span, what) in [(GIB, "up, kernel, down"), (4 * KIB, "write, launch, read")] {
        let span = fitting(span);
        runner.run(moving(span, what), |_| {
            all!(|library| launches::round_trip(library, span.bytes))
        })?;
    }
    for span in [64 * MIB, 256 * MIB].map(fitting) {
        runner.run(moving(span, "pinned, up"), |host| {
            all!(|library| {
                let (store, pinned) = (Linear::new(library, span)?, library.pinned(span.bytes)?);
                transfers::up_from(store, host, pinned, |store, pinned| store.write(pinned))
            })
        })?;
        runner.run(moving(span, "pinned, down"), |host| {
            all!(|library| {
                let (store, pinned) = (Linear::new(library, span)?, library.pinned(span.bytes)?);
                transfers::down_into(store, host, pinned, |store, pinned| store.read(pinned))
            })
        })?;
    }
    let span = fitting(16 * MIB);
    for (is_zeroed, what) in [(true, "zeroed"), (false, "uninitialised")] {
        runner.run(Case::new(format!("{span} temporary, {what}")), |_| {
            all!(|library| launches::temporary(library, span.bytes, is_zeroed))
        })?;
    }

    runner.run(Case::new("launch with 8 arguments").per(launches::BATCH), |_| {
        all!(|library| launches::eight_arguments(library))
    })?;
    runner.run(Case::new("launch and finish"), |_| {
        all!(|library| waits::blocking(library, Spin::of(1)))
    })?;
    runner.run(Case::new("launch and .await"), |_| awaiting!(Spin::of(1)))?;
    let pace = Pace::of(raw);
    for (time, is_long) in [(Duration::from_micros(100), false), (Duration::from_millis(200), true)]
    {
        let case = |how| Case::new(waits::case_name(time, how)).counting_cpu(is_long);
        runner.run(case("blocking"), |_| {
            let spin = pace.spin(time)?;
            all!(|library| waits::blocking(library, spin))
        })?;
        runner.run(case("async"), |_| awaiting!(pace.spin(time)?))?;
    }

    for (is_first, when) in [(true, "first"), (false, "repeated")] {
        runner.run(Case::new(format!("build {} kernels, {when}", builds::KERNELS)), |_| {
            all!(|library| builds::build(library, is_first))
        })?;
    }
    Ok(())
}
