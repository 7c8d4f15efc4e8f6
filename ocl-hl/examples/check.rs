//! Builds a file of OpenCL C and prints each kernel's signature, or the diagnostics.
//!
//! `cargo run --example check -- FILE.cl`

use std::env;
use std::ffi::OsStr;
use std::io::{self, Write};
use std::process::ExitCode;

use ocl_hl::{Context, Device, Program};

fn main() -> ExitCode {
    let args: Vec<_> = env::args_os().skip(1).collect();
    let [path] = &args[..] else {
        eprintln!("usage: check FILE.cl");
        return ExitCode::from(2);
    };
    let Err(error) = check(path) else { return ExitCode::SUCCESS };
    eprintln!("{error}");
    ExitCode::FAILURE
}

fn check(path: &OsStr) -> anyhow::Result<()> {
    let program = Program::from_file(&Context::new(&Device::auto()?)?, path)?;
    if program.build_log().warnings().next().is_some() {
        eprintln!("{}", program.build_log());
    }
    for name in program.kernel_names() {
        writeln!(io::stdout(), "{}", program.signature(name)?)?;
    }
    Ok(())
}
