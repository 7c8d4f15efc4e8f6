//! Installing what a command needs.

use std::env;
use std::path::PathBuf;

use anyhow::{Result, bail};

use crate::process::CommandExt;
use crate::workspace::Workspace;

/// Something that comes from the system's package manager.
pub(crate) struct Need {
    pub(crate) name: &'static str,
    pub(crate) debian: &'static [&'static str],
    /// Other package managers, each with the command that installs it there.
    pub(crate) elsewhere: &'static [(&'static str, &'static str)],
}

/// Installs what is missing on Debian and its relatives. Elsewhere the error gives the command.
pub(crate) fn from_system(workspace: &Workspace, need: &Need) -> Result<()> {
    if is_debian() {
        let mut script = workspace.script("install");
        // The script has said what went wrong.
        if script.arg("system").args(need.debian).status()?.success() {
            return Ok(());
        }
    }
    let mut managers = need.elsewhere.iter();
    match managers.find(|(manager, _)| on_path(manager)) {
        Some((_, command)) => bail!("install {} with: {command}", need.name),
        None => bail!("install {} first", need.name),
    }
}

/// Installs packages from conda-forge into the user's cache folder, once, and returns their prefix.
pub(crate) fn from_conda(workspace: &Workspace, name: &str, packages: &[&str]) -> Result<PathBuf> {
    let mut script = workspace.script("install");
    Ok(script.args(["conda", name]).args(packages).read()?.into())
}

pub(crate) fn is_debian() -> bool {
    cfg!(target_os = "linux") && on_path("apt-get")
}

pub(crate) fn on_path(program: &str) -> bool {
    let file = format!("{program}{}", env::consts::EXE_SUFFIX);
    env::split_paths(&env::var_os("PATH").unwrap_or_default()).any(|dir| dir.join(&file).exists())
}
