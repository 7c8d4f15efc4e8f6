//! From a new process to its first result, with warm caches.

use std::io::{BufRead, BufReader};
use std::process::Stdio;

use anyhow::{Context, Result, ensure};
use ocl_core::{self as cl, DeviceType};
use ocl_hl::Queue;

use super::Wide;
use crate::library::{Core, Hl, Library, Name};
use crate::measure::Trial;
use crate::runner::Case;

/// In place of a device's number: `ocl-hl` finds the device itself.
const AUTO: &str = "auto";
const RESULT: u32 = 42;

pub(super) fn run(wide: &mut Wide<'_>) -> Result<()> {
    wide.runner.run(Case::new("start-up: new process to first result"), |_| {
        let number = devices()?.position(|device| device == wide.core.device);
        let number = number.context("no platform lists the device")?;
        Ok(vec![(Name::OclHl, trial(AUTO.into())), (Name::OclCore, trial(number.to_string()))])
    })
}

/// The process's exit is not timed.
fn trial(choice: String) -> Trial<'static> {
    Box::new(move |lap, _| {
        let mut command = ocl_testkit::this_program();
        command.args(["--first-result", &choice]).stdout(Stdio::piped());
        let mut line = String::new();
        let mut child = lap.time(|| {
            let mut child = command.spawn()?;
            BufReader::new(child.stdout.as_mut().context("no pipe")?).read_line(&mut line)?;
            Ok(child)
        })?;
        let status = child.wait()?;
        ensure!(status.success(), "the new process failed ({status})");
        ensure!(line.trim() == RESULT.to_string(), "the result is {line:?}, not {RESULT}");
        Ok(())
    })
}

/// The new process. `choice` is `auto` for `ocl-hl`, or the device's number for `ocl-core`.
pub fn print_first_result(choice: &str) -> Result<()> {
    if choice == AUTO {
        return compute(&Hl { queue: Queue::auto()? });
    }
    let device = devices()?.nth(choice.parse()?).context("there is no such device")?;
    // SAFETY: a platform's own device is always live.
    compute(&unsafe { Core::new(device) }?)
}

fn compute(library: &impl Library) -> Result<()> {
    let (add, mut data) = (library.kernel(&library.program()?, "add")?, library.zeroed(1)?);
    // SAFETY: the one work-item touches the one element.
    unsafe { library.launch(&add, 1, &mut data, RESULT) }?;
    println!("{}", library.to_vec::<u32>(&data, 1)?[0]);
    Ok(())
}

/// A platform is asked only once the earlier ones have been passed over.
fn devices() -> Result<impl Iterator<Item = cl::Device>> {
    // SAFETY: a platform is always live.
    let of =
        |platform| unsafe { cl::get_device_ids(platform, DeviceType::ALL) }.unwrap_or_default();
    Ok(cl::get_platform_ids()?.into_iter().flat_map(of))
}
