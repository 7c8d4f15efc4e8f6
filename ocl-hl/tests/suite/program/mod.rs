//! Types, signatures, and every way to build a program.

mod background;
#[cfg(feature = "cache")]
mod cache;
mod diagnostics;
mod includes;
mod inputs;
mod signatures;
mod types;

use std::fmt::Debug;
use std::fs;

use anyhow::Result;
use ocl_hl::{Buffer, Context, Device, ErrorKind, InOut, Program, Queue, info};
use ocl_testkit::Driver;
use tempfile::TempDir;

fn context() -> Result<Context> {
    Ok(Context::new(&Device::auto()?)?)
}

fn driver(context: &Context) -> Result<Driver> {
    let platform = context.devices()[0].platform();
    Ok(Driver::identify(&platform.name()?, &platform.info(info::platform::VERSION)?))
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

#[track_caller]
fn assert_refused<T: Debug>(result: ocl_hl::Result<T>, kind: ErrorKind, words: &[&str]) {
    let error = result.unwrap_err();
    assert_eq!(error.kind(), kind, "{error}");
    for word in words {
        assert!(error.to_string().contains(word), "{word:?} is not in: {error}");
    }
}
