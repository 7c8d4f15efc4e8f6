//! `cargo xtask bench`

use std::ffi::OsString;
use std::path::Path;
use std::process::{Command, ExitCode};

use anyhow::Result;

use crate::device;
use crate::install::{self, Need};
use crate::process::{self, CommandExt};
use crate::workspace::Workspace;

/// The `ocl` crate is linked against it. The other libraries load OpenCL at run time.
const LINK_LIBRARY: Need = Need {
    name: "libOpenCL.so, which the `ocl` crate links to,",
    debian: &["ocl-icd-opencl-dev"],
    elsewhere: &[
        ("dnf", "sudo dnf install ocl-icd-devel"),
        ("pacman", "sudo pacman -S ocl-icd"),
        ("zypper", "sudo zypper install ocl-icd-devel"),
        ("apk", "sudo apk add opencl-icd-loader-dev"),
    ],
};

/// The benchmark reads its own options, `--help` too.
#[derive(clap::Args)]
#[command(disable_help_flag = true)]
pub(crate) struct Args {
    #[arg(allow_hyphen_values = true)]
    arguments: Vec<OsString>,
}

pub(crate) fn run(workspace: &Workspace, args: &Args) -> Result<ExitCode> {
    device::provide(workspace)?;
    if cfg!(target_os = "linux") && !can_link()? {
        install::from_system(workspace, &LINK_LIBRARY)?;
    }
    process::cargo()
        .args(["run", "--release", "--manifest-path"])
        .arg(workspace.root.join("xtask/bench/Cargo.toml"))
        .arg("--target-dir")
        .arg(&workspace.target)
        .arg("--")
        .args(&args.arguments)
        .hand_over()
}

/// The compiler prints a file's whole path only if the linker would find it.
fn can_link() -> Result<bool> {
    Ok(Path::new(&Command::new("cc").arg("-print-file-name=libOpenCL.so").read()?).is_absolute())
}
