//! Compiles `src/exports.rs` into a shared library for the crate to embed, so that a test program
//! needs no file beside it.

use std::path::Path;
use std::process::Command;
use std::{env, fs};

fn main() {
    let inputs =
        ["src/exports.rs", "src/generated/functions.rs", "../../ocl-sys/src/generated/types.rs"];
    for input in inputs {
        println!("cargo::rerun-if-changed={input}");
    }
    let variable = |name| env::var(name).expect("cargo sets this");
    let library = Path::new(&variable("OUT_DIR")).join("exports.so");

    // Other targets are only type-checked, on a machine that has no linker for them.
    if variable("TARGET") != variable("HOST") || variable("CARGO_CFG_TARGET_OS") != "linux" {
        return fs::write(library, []).expect("OUT_DIR is writable");
    }
    let status = Command::new(variable("RUSTC"))
        .args([inputs[0], "--edition=2024", "--crate-type=cdylib", "-Cpanic=abort"])
        .args(["-Copt-level=1", "-Cstrip=symbols"])
        .args([r#"--cfg=feature="gl""#, r#"--cfg=feature="beta""#])
        .args(env::var("RUSTC_LINKER").map(|linker| format!("-Clinker={linker}")))
        .arg("-o")
        .arg(library)
        .status();
    assert!(status.expect("rustc starts").success(), "cannot compile {}", inputs[0]);
}
