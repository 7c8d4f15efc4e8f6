//! Times the same work through `ocl-hl`, `ocl-core`, raw calls and other bindings.

mod chart;
mod host;
mod library;
mod measure;
mod report;
mod runner;
mod size;
mod table;
mod trials;
mod wide;

use std::env;
use std::path::PathBuf;
use std::process::ExitCode;
use std::time::Duration;

use anyhow::{Result, ensure};
use clap::Parser;
use ocl_hl::{Device, info};

use crate::host::Host;
use crate::report::Report;
use crate::runner::Runner;

/// Where the library and drivers keep built programs.
const CACHE_VARIABLES: [&str; 5] = [
    "OCL_CACHE_DIR",
    "POCL_CACHE_DIR",
    "CUDA_CACHE_PATH",
    "MESA_SHADER_CACHE_DIR",
    "NEO_CACHE_DIR",
];

/// Times the same work through ocl-hl, ocl-core, raw calls, ocl and opencl3.
///
/// They take turns on the best device, or on the one that OCL_DEVICE names, and each result is
/// checked. Sizes shrink to fit the device.
#[derive(Parser)]
#[command(bin_name = "cargo xtask bench")]
struct Args {
    /// Run only the cases whose name contains one of these
    filters: Vec<String>,
    /// Take fewer samples, and at most 64 MiB on a device that shares the host's memory
    #[arg(long)]
    quick: bool,
    /// Print the results as JSON, and the table to standard error
    #[arg(long)]
    json: bool,
    /// Time every feature of ocl-hl against the plain call instead, from 4 bytes to 4 GiB
    #[arg(long)]
    wide: bool,
    /// With --wide, time the plain call twice, to show how far equal code drifts apart
    #[arg(long, requires = "wide")]
    control: bool,
    /// Sample each case for this long
    #[arg(long, value_parser = seconds)]
    seconds: Option<Duration>,
    /// Draw the speed-ups of a saved --json run, and time nothing
    #[arg(long, num_args = 2, value_names = ["OUT.svg", "RESULTS.json"], exclusive = true)]
    chart: Option<Vec<PathBuf>>,
    /// Be the new process whose start-up is timed
    #[arg(long, hide = true)]
    first_result: Option<String>,
}

fn seconds(text: &str) -> Result<Duration> {
    Ok(Duration::try_from_secs_f64(text.parse()?)?)
}

fn main() -> ExitCode {
    match run(Args::parse()) {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            eprintln!("error: {error:#}");
            ExitCode::FAILURE
        }
    }
}

fn run(args: Args) -> Result<()> {
    if let Some([picture, results]) = args.chart.as_deref() {
        return chart::draw(picture, results);
    }
    if let Some(choice) = &args.first_result {
        return wide::start_up::print_first_result(choice);
    }
    // Every run starts with empty caches, and leaves nothing in the user's.
    let caches = tempfile::tempdir()?;
    for variable in CACHE_VARIABLES {
        let folder = caches.path().join(variable);
        std::fs::create_dir(&folder)?;
        // SAFETY: there is no other thread yet.
        unsafe { env::set_var(variable, folder) };
    }
    let device = Device::auto()?;
    let (platform, driver) =
        (device.platform().name()?, device.info(info::device::DRIVER_VERSION)?);
    let description = format!("{} ({platform}, driver {driver})", device.name());

    let (layout, millis) = match (args.wide, args.control) {
        (true, true) => (&wide::LAYOUT_WITH_CONTROL, 150),
        (true, false) => (&wide::LAYOUT, 100),
        (false, _) => (&table::LAYOUT, 600),
    };
    let budget = Duration::from_millis(millis) / if args.quick { 4 } else { 1 };
    let mut runner = Runner {
        filters: args.filters,
        budget: args.seconds.unwrap_or(budget),
        host: Host::default(),
        report: Report::new(description, layout, args.json),
    };
    let run_cases = if args.wide { wide::run } else { table::run };
    run_cases(&mut runner, &device, args.quick)?;
    ensure!(!runner.report.is_empty(), "no case's name contains any of {:?}", runner.filters);
    runner.report.finish()
}
