//! `cargo xtask cross-check`

use std::path::Path;
use std::process::Command;

use anyhow::{Context, Result};

use crate::install;
use crate::process::CommandExt;
use crate::workspace::{ALL_BUT_GENERATOR, Workspace, text};

const RUST: &str = "1.96.0";
const WINDOWS_64: &str = "x86_64-pc-windows-msvc";
const WINDOWS_32: &str = "i686-pc-windows-msvc";
const MACOS: &str = "aarch64-apple-darwin";

/// The toolchains come from conda-forge, so that rustup's are left as they are.
pub(crate) fn run(workspace: &Workspace) -> Result<()> {
    other_systems(workspace)?;
    oldest_rust(workspace)
}

fn other_systems(workspace: &Workspace) -> Result<()> {
    let packages = [
        format!("rust={RUST}"),
        format!("rust-src={RUST}"),
        format!("rust-std-{WINDOWS_64}={RUST}"),
        format!("rust-std-{MACOS}={RUST}"),
    ];
    let packages = packages.each_ref().map(String::as_str);
    let toolchain = install::from_conda(workspace, &format!("rust-{RUST}-cross"), &packages)?;
    // conda-forge has no standard library for 32-bit Windows, so it is checked from source.
    for targets in [
        ["--target", WINDOWS_64, "--target", MACOS].as_slice(),
        &["--target", WINDOWS_32, "-Zbuild-std=std"],
    ] {
        check(workspace, &toolchain)
            .env("RUSTC_BOOTSTRAP", "1")
            .env("RUSTFLAGS", "-Dwarnings")
            .args(ALL_BUT_GENERATOR)
            .args(targets)
            .run()?;
    }
    Ok(())
}

fn oldest_rust(workspace: &Workspace) -> Result<()> {
    let layer = workspace.layers().next().context("no library to check")?;
    let version = text(&layer.0["rust_version"]);
    let (name, package) = (format!("rust-{version}"), format!("rust={version}"));
    let toolchain = install::from_conda(workspace, &name, &[&package])?;
    check(workspace, &toolchain).args(workspace.select_layers()).run()
}

fn check(workspace: &Workspace, toolchain: &Path) -> Command {
    let mut cargo = Command::new(toolchain.join("bin/cargo"));
    cargo
        .current_dir(&workspace.root)
        .env("RUSTC", toolchain.join("bin/rustc"))
        // Build scripts link with the system's compiler, not with the one that conda-forge names.
        .env("CARGO_TARGET_X86_64_UNKNOWN_LINUX_GNU_LINKER", "cc")
        .env("CARGO_TARGET_DIR", workspace.target.join("cross"))
        .args(["check", "--all-features"]);
    cargo
}
