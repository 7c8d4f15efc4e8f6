//! The project's commands. `cargo xtask --help` lists them.

mod bench;
mod check_features;
mod cross_check;
mod demo;
mod device;
mod install;
mod process;
mod regenerate_bindings;
mod stress;
mod test;
mod with_driver;
mod workspace;

use std::process::ExitCode;

use anyhow::Result;
use clap::Parser;

use crate::workspace::Workspace;

/// The project's commands.
#[derive(Parser)]
#[command(bin_name = "cargo xtask")]
enum Task {
    /// Count the bytes of a file on the best device
    Demo(demo::Args),
    /// Run the tests on real drivers
    Test(test::Args),
    /// Time the library against raw calls and other bindings
    Bench(bench::Args),
    /// Run the model and soak tests in their long form
    Stress,
    /// Generate ocl-sys from the Khronos headers
    RegenerateBindings(regenerate_bindings::Args),
    /// Check each library with no feature, and with each feature alone
    CheckFeatures,
    /// Type-check for Windows, macOS and the oldest supported Rust
    CrossCheck,
    /// Run a program on one driver, installing it on first use (Debian 12, x86-64)
    WithDriver(with_driver::Args),
    /// Exit with 0 if the system has a device
    #[command(hide = true)]
    HasDevice,
}

fn main() -> ExitCode {
    run(Task::parse()).unwrap_or_else(|error| {
        eprintln!("error: {error:#}");
        ExitCode::FAILURE
    })
}

fn run(task: Task) -> Result<ExitCode> {
    let workspace = Workspace::load;
    match task {
        Task::Demo(args) => return demo::run(&workspace()?, &args),
        Task::Bench(args) => return bench::run(&workspace()?, &args),
        Task::WithDriver(args) => return with_driver::run(&workspace()?, &args),
        Task::HasDevice => return Ok(device::probe()),
        Task::Test(args) => test::run(&workspace()?, &args)?,
        Task::Stress => stress::run(&workspace()?)?,
        Task::RegenerateBindings(args) => regenerate_bindings::run(&workspace()?, &args)?,
        Task::CheckFeatures => check_features::run(&workspace()?)?,
        Task::CrossCheck => cross_check::run(&workspace()?)?,
    }
    Ok(ExitCode::SUCCESS)
}
