//! `cargo xtask regenerate-bindings`

use std::env;
use std::path::PathBuf;

use anyhow::{Context, Result, ensure};

use crate::install::{self, Need};
use crate::process::CommandExt;
use crate::workspace::Workspace;

/// The release of the Khronos headers that the checked-in bindings come from.
const RELEASE: &str = "2025.06.13";

#[derive(clap::Args)]
pub(crate) struct Args {
    /// The folder that holds CL/cl.h [default: the pinned release, installed on first use]
    #[arg(long, value_name = "DIR")]
    headers: Option<PathBuf>,
    /// Write nothing, and fail if the checked-in files differ
    #[arg(long)]
    check: bool,
}

pub(crate) fn run(workspace: &Workspace, args: &Args) -> Result<()> {
    let headers = match &args.headers {
        Some(headers) => headers.clone(),
        None => pinned_headers(workspace)?,
    };
    ensure!(
        headers.join("CL/cl.h").exists(),
        "{} has no CL/cl.h: give --headers the folder that holds CL/",
        headers.display()
    );
    provide_libclang(workspace)?;
    workspace
        .cargo("run")
        .args(["-p", "ocl-bindings", "--", "--headers"])
        .arg(headers)
        .args(args.check.then_some("--check"))
        .run()
}

fn pinned_headers(workspace: &Workspace) -> Result<PathBuf> {
    let (name, package) = (format!("headers-{RELEASE}"), format!("opencl-headers={RELEASE}"));
    let prefix = install::from_conda(workspace, &name, &[&package]).with_context(|| {
        format!("cannot install the headers, so give release {RELEASE} with --headers")
    })?;
    Ok(prefix.join("include"))
}

/// On other systems bindgen itself says when libclang is missing.
fn provide_libclang(workspace: &Workspace) -> Result<()> {
    const LIBCLANG: Need = Need { name: "libclang", debian: &["libclang-dev"], elsewhere: &[] };
    if install::is_debian() && env::var_os("LIBCLANG_PATH").is_none() {
        install::from_system(workspace, &LIBCLANG)?;
    }
    Ok(())
}
