//! `cargo xtask bench`

use std::ffi::OsString;
use std::process::ExitCode;

use anyhow::Result;

use crate::device;
use crate::process::{self, CommandExt};
use crate::workspace::Workspace;

#[derive(clap::Args)]
#[command(override_usage = "cargo xtask bench [--quick] [--json]")]
pub(crate) struct Args {
    /// For the benchmark: --quick takes under a minute, and --json prints the results as JSON
    #[arg(allow_hyphen_values = true)]
    arguments: Vec<OsString>,
}

pub(crate) fn run(workspace: &Workspace, args: &Args) -> Result<ExitCode> {
    device::provide(workspace)?;
    process::cargo()
        .args(["run", "--release", "--manifest-path"])
        .arg(workspace.root.join("xtask/bench/Cargo.toml"))
        .arg("--")
        .args(&args.arguments)
        .hand_over()
}
