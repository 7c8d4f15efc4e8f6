//! `cargo xtask with-driver`

use std::ffi::{OsStr, OsString};
use std::process::{Command, ExitCode};

use anyhow::Result;
use clap::builder::PossibleValuesParser;

use crate::process::CommandExt;
use crate::workspace::Workspace;

pub(crate) const POCL3: &str = "pocl3";
pub(crate) const OCLGRIND: &str = "oclgrind";
pub(crate) const DRIVERS: [&str; 5] = [POCL3, "pocl7", "intel", "rusticl", OCLGRIND];
pub(crate) const GUEST: &str = "gl-guest";

#[derive(clap::Args)]
pub(crate) struct Args {
    #[arg(value_parser = PossibleValuesParser::new(DRIVERS.into_iter().chain([GUEST])))]
    driver: String,
    /// The program and its arguments
    #[arg(required = true, trailing_var_arg = true, allow_hyphen_values = true)]
    program: Vec<OsString>,
}

pub(crate) fn run(workspace: &Workspace, args: &Args) -> Result<ExitCode> {
    command(workspace, &args.driver, &args.program[0]).args(&args.program[1..]).hand_over()
}

/// A command that runs `program` with only this driver visible.
pub(crate) fn command(workspace: &Workspace, driver: &str, program: impl AsRef<OsStr>) -> Command {
    let mut script = workspace.script("with-driver");
    script.arg(driver).arg(program);
    script
}
