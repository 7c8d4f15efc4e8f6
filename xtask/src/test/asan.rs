//! `cargo xtask test --asan`

use std::process::Command;

use anyhow::Result;

use super::{Report, Setting, Suite, depends_on_driver};
use crate::process::CommandExt;
use crate::workspace::Workspace;

pub(super) fn run(workspace: &Workspace, filters: &[&str]) -> Result<()> {
    let host = Command::new("rustc").arg("--print=host-tuple").read()?;
    let packages = workspace.packages.iter().filter(|package| package.uses_opencl());
    let mut build = workspace.cargo("test");
    build
        // Stable Rust ships the sanitizer's runtime, and this lets it take the flag.
        .env("RUSTC_BOOTSTRAP", "1")
        .env("RUSTFLAGS", "-Zsanitizer=address -Cforce-frame-pointers")
        .env("CARGO_TARGET_DIR", workspace.target.join("asan"))
        // Naming the target keeps the flags from build scripts and macros.
        .args(["--target", &host])
        .args(packages.flat_map(|package| ["-p", package.name()]));
    let suite = Suite::build(workspace, &mut build, filters)?;

    let leaks = workspace.root.join("xtask/driver-leaks.txt");
    let leak_options = format!("print_suppressions=0:suppressions='{}'", leaks.display());
    // LLVM, inside the driver, replaces the signal stack that the sanitizer would later free.
    // Tests of failed allocations expect an error, not an abort.
    let options = "detect_leaks=1:use_sigaltstack=0:allocator_may_return_null=1";
    let setting = Setting {
        label: "system+asan",
        variables: vec![("ASAN_OPTIONS", options.into()), ("LSAN_OPTIONS", leak_options.into())],
        ..Setting::system()
    };
    let mut report = Report::default();
    suite.run(&setting, depends_on_driver, &mut report)?;
    report.conclude()
}
