//! Types, signatures, and every way to build a program.

mod background;
#[cfg(feature = "cache")]
mod cache;
mod diagnostics;
mod includes;
mod inputs;
mod signatures;
mod types;

use std::fs;

use anyhow::Result;
use ocl_hl::{Buffer, Context, Device, ErrorKind, InOut, Program, Queue};
use ocl_testkit::Driver;
use tempfile::TempDir;

use crate::rig::{assert_refused, driver_of};

fn context() -> Result<Context> {
    Ok(Context::new(&Device::auto()?)?)
}

/// A source whose kernel `report` runs `statements`, which write to `int* out`.
fn reporting(statements: &str) -> String {
    format!("kernel void report(global int* out) {{\n{statements}\n}}\n")
}

/// The first `len` numbers that the kernel `report` writes.
fn report(program: &Program, len: usize) -> Result<Vec<i32>> {
    let queue = Queue::new(program.context(), &program.devices()[0])?;
    let mut out = Buffer::zeroed(&queue, len)?;
    // SAFETY: each test's `report` writes at most `len` numbers.
    unsafe { program.kernel::<(InOut<i32>,)>("report")?.launch_task(&queue, (&mut out,)) }?;
    Ok(out.to_vec(&queue)?)
}

fn folder_of(files: &[(&str, impl AsRef<[u8]>)]) -> Result<TempDir> {
    let folder = tempfile::tempdir()?;
    for (name, bytes) in files {
        let path = folder.path().join(name);
        fs::create_dir_all(path.parent().unwrap())?;
        fs::write(path, bytes)?;
    }
    Ok(folder)
}
