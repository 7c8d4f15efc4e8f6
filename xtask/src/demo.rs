//! `cargo xtask demo`

use std::ffi::OsString;
use std::process::ExitCode;

use anyhow::Result;

use crate::device;
use crate::process::CommandExt;
use crate::workspace::Workspace;

#[derive(clap::Args)]
#[command(override_usage = "cargo xtask demo [FILE] [--all]")]
pub(crate) struct Args {
    /// The file to count (by default the demo's own executable), and --all to print all 256 counts
    #[arg(allow_hyphen_values = true, value_name = "FILE | --all")]
    arguments: Vec<OsString>,
}

pub(crate) fn run(workspace: &Workspace, args: &Args) -> Result<ExitCode> {
    device::provide(workspace)?;
    workspace
        .cargo("run")
        .args(["--release", "-p", "ocl-hl", "--example", "histogram", "--"])
        .args(&args.arguments)
        .hand_over()
}
