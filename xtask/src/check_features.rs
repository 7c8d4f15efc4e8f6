//! `cargo xtask check-features`

use anyhow::Result;

use crate::process::CommandExt;
use crate::workspace::Workspace;

/// Uses clippy, which is `cargo check` with a way to deny warnings that rebuilds no dependency.
pub(crate) fn run(workspace: &Workspace) -> Result<()> {
    for layer in workspace.layers() {
        for feature in [""].into_iter().chain(layer.features()) {
            println!("{} [{feature}]", layer.name());
            workspace
                .cargo("clippy")
                .args(["--quiet", "-p", layer.name(), "--no-default-features"])
                .args(["--features", feature, "--", "-D", "warnings"])
                .run()?;
        }
    }
    Ok(())
}
