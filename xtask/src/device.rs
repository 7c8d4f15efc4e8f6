//! Making sure that the system has an OpenCL device.

use std::ffi::{OsString, c_void};
use std::process::{Command, ExitCode, Stdio};
use std::{env, ptr};

use anyhow::{Result, bail, ensure};
use libloading::Library;

use crate::install::{self, Need};
use crate::workspace::Workspace;

const POCL: Need = Need {
    name: "an OpenCL driver (your GPU vendor's, or PoCL for the CPU)",
    debian: &["ocl-icd-libopencl1", "pocl-opencl-icd"],
    elsewhere: &[
        ("dnf", "sudo dnf install ocl-icd pocl"),
        ("pacman", "sudo pacman -S ocl-icd pocl"),
        ("zypper", "sudo zypper install libOpenCL1 pocl"),
        ("apk", "sudo apk add opencl-icd-loader pocl"),
        ("brew", "brew install pocl"),
        ("conda", "conda install -c conda-forge pocl"),
    ],
};

/// Installs PoCL if the system has no device.
pub(crate) fn provide(workspace: &Workspace) -> Result<()> {
    if found()? {
        return Ok(());
    }
    for variable in ["OCL_LIBRARY", "OCL_ICD_VENDORS"] {
        if let Some(value) = setting(variable) {
            bail!(
                "no OpenCL device was found through {variable}={}: correct it, or unset it to use \
                 the system's drivers (Debian's pocl-opencl-icd runs on any CPU)",
                value.display()
            );
        }
    }
    eprintln!("No OpenCL driver was found. PoCL is one that runs on the CPU.");
    install::from_system(workspace, &POCL)?;
    ensure!(found()?, "PoCL is installed, but offers no device: `POCL_DEBUG=all clinfo` says why");
    Ok(())
}

/// Asks in a new process, because the OpenCL loader looks for drivers only once.
fn found() -> Result<bool> {
    let mut probe = Command::new(env::current_exe()?);
    probe.arg("has-device").stdout(Stdio::null());
    Ok(probe.status()?.success())
}

fn setting(variable: &str) -> Option<OsString> {
    env::var_os(variable).filter(|value| !value.is_empty())
}

/// Succeeds if any platform has a device.
///
/// It does without ocl-sys, so that xtask still builds when the bindings need regenerating.
pub(crate) fn probe() -> ExitCode {
    const USUAL_NAMES: [&str; 4] = [
        "libOpenCL.so.1",
        "libOpenCL.so",
        "OpenCL.dll",
        "/System/Library/Frameworks/OpenCL.framework/OpenCL",
    ];
    let names = match setting("OCL_LIBRARY") {
        Some(name) => vec![name],
        None => USUAL_NAMES.map(OsString::from).into(),
    };
    // SAFETY: these name an OpenCL library, which is made to be loaded at run time.
    let library = (names.iter()).find_map(|name| unsafe { Library::new(name.as_os_str()) }.ok());
    // Drivers leave threads running, so the library must stay loaded.
    match library.map(|library| has_device(Box::leak(Box::new(library)))) {
        Some(Ok(true)) => ExitCode::SUCCESS,
        _ => ExitCode::FAILURE,
    }
}

fn has_device(library: &Library) -> Result<bool, libloading::Error> {
    type Handle = *mut c_void;
    type GetPlatforms = unsafe extern "system" fn(u32, *mut Handle, *mut u32) -> i32;
    type GetDevices = unsafe extern "system" fn(Handle, u64, u32, *mut Handle, *mut u32) -> i32;
    const ALL_TYPES: u64 = 0xFFFF_FFFF;

    // SAFETY: the types are those of `CL/cl.h`, and each list is as long as its call is told.
    unsafe {
        let get_platforms = library.get::<GetPlatforms>("clGetPlatformIDs")?;
        let get_devices = library.get::<GetDevices>("clGetDeviceIDs")?;
        let mut count = 0;
        get_platforms(0, ptr::null_mut(), &mut count);
        let mut platforms = vec![ptr::null_mut(); count as usize];
        Ok(count > 0
            && get_platforms(count, platforms.as_mut_ptr(), ptr::null_mut()) == 0
            && platforms.into_iter().any(|platform| {
                get_devices(platform, ALL_TYPES, 0, ptr::null_mut(), &mut count) == 0 && count > 0
            }))
    }
}
