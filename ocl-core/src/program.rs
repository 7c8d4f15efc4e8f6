//! Programs: creating, building, and getting binaries back.

use std::collections::HashSet;
use std::ffi::c_void;
use std::ptr::{self, null_mut};

use crate::gate::needs;
use crate::*;

/// Called when a build, compile or link has ended, well or not: ask [`info::build::STATUS`].
///
/// With one, the call may return before the work ends. If the call returns an error, the closure has
/// either run or been dropped.
pub type BuildNotify = Box<dyn FnOnce(Program) + Send>;

/// Creates a program from pieces of OpenCL C, joined as they are.
#[doc = contract!()]
#[doc(alias = "clCreateProgramWithSource")]
pub unsafe fn create_program_with_source(context: Context, sources: &[&str]) -> Result<Program> {
    let source = check::c_string("clCreateProgramWithSource", "source", sources.concat())?;
    // SAFETY: the context is live, and the one string is terminated.
    unsafe {
        create!(clCreateProgramWithSource(context.as_raw(), 1, &mut source.as_ptr(), ptr::null()))
    }
}

/// Creates a program from a binary for each device. It must still be built.
/// [`Error::Binary`] holds each device's status.
#[doc = contract!("Each binary is whole and unaltered: drivers crash on damaged ones.")]
#[doc(alias = "clCreateProgramWithBinary")]
pub unsafe fn create_program_with_binary(
    context: Context,
    binaries: &[(Device, &[u8])],
) -> Result<Program> {
    const F: &str = "clCreateProgramWithBinary";
    let (devices, (lens, mut starts)): (Vec<_>, (Vec<_>, Vec<_>)) =
        binaries.iter().map(|&(device, binary)| (device, (binary.len(), binary.as_ptr()))).unzip();
    let (count, devices) = check::filled_array(F, "list of binaries", &devices)?;
    check::not_empty(F, "binary", lens.contains(&0))?;
    let mut statuses: Box<[_]> = vec![ErrorCode::SUCCESS; binaries.len()].into();
    // SAFETY: the handles are live, and all four arrays have `count` entries.
    let program = unsafe {
        create!(clCreateProgramWithBinary(
            context.as_raw(),
            count,
            devices,
            lens.as_ptr(),
            starts.as_mut_ptr(),
            statuses.as_mut_ptr().cast(),
        ))
    };
    program.map_err(|error| match error.code() {
        Some(code @ ErrorCode::INVALID_BINARY) => Error::Binary { code, statuses },
        _ => error,
    })
}

/// Creates a program from an intermediate language such as SPIR-V.
#[doc = contract!("The module is valid: drivers crash on damaged ones.")]
#[doc(alias = "clCreateProgramWithIL")]
pub unsafe fn create_program_with_il(context: Context, il: &[u8]) -> Result<Program> {
    check::not_empty("clCreateProgramWithIL", "module", il.is_empty())?;
    // Drivers read SPIR-V as words, and embedded bytes need not be aligned for that.
    let mut words = vec![0u32; il.len().div_ceil(4)];
    // SAFETY: the context is live, and `words` holds at least `il.len()` bytes.
    unsafe {
        il.as_ptr().copy_to_nonoverlapping(words.as_mut_ptr().cast(), il.len());
        create!(clCreateProgramWithIL(context.as_raw(), words.as_ptr().cast(), il.len())
            if needs(context, Need::Il))
    }
}

/// Creates a program of the kernels that [`info::device::BUILT_IN_KERNELS`] names.
#[doc = contract!()]
#[doc(alias = "clCreateProgramWithBuiltInKernels")]
pub unsafe fn create_program_with_built_in_kernels(
    context: Context,
    devices: &[Device],
    names: &[&str],
) -> Result<Program> {
    const F: &str = "clCreateProgramWithBuiltInKernels";
    let (count, devices) = check::filled_array(F, "list of devices", devices)?;
    check::not_empty(F, "list of names", names.is_empty())?;
    check::agree(F, !names.concat().contains(';'), "a kernel's name cannot hold a semicolon")?;
    let names = check::c_string(F, "names", names.join(";"))?;
    // SAFETY: the handles are live, and the names are a C string.
    unsafe {
        create!(clCreateProgramWithBuiltInKernels(context.as_raw(), count, devices, names.as_ptr())
            if needs(context, Need::V1_2))
    }
}

/// Compiles and links a program for `devices`, or for all of its own if that is empty.
/// [`Error::Build`] holds the log.
#[doc = contract!()]
#[doc(alias = "clBuildProgram")]
pub unsafe fn build_program(
    program: Program,
    devices: &[Device],
    options: &str,
    notify: Option<BuildNotify>,
) -> Result<()> {
    const F: &str = "clBuildProgram";
    let (count, ids) = check::array(F, devices)?;
    let options = check::c_string(F, "options", options)?;
    // SAFETY: the handles are live, and the options are a C string.
    unsafe {
        notifying(notify, |done, ticket| {
            call!(clBuildProgram(program.as_raw(), count, ids, options.as_ptr(), done, ticket))
        })
        .map_err(|error| with_log(error, Some(program)))
    }
}

/// Compiles a program for [`link_program`]. Each header is the name that `#include` uses, and a
/// program made from its source. [`Error::Build`] holds the log.
#[doc = contract!()]
#[doc(alias = "clCompileProgram")]
pub unsafe fn compile_program(
    program: Program,
    devices: &[Device],
    options: &str,
    headers: &[(&str, Program)],
    notify: Option<BuildNotify>,
) -> Result<()> {
    const F: &str = "clCompileProgram";
    let (count, ids) = check::array(F, devices)?;
    let options = check::c_string(F, "options", options)?;
    let names = headers.iter().map(|&(name, _)| check::c_string(F, "name of a header", name));
    let names = names.collect::<Result<Vec<_>>>()?;
    let (names, sources): (Vec<_>, Vec<_>) =
        names.iter().zip(headers).map(|(name, header)| (name.as_ptr(), header.1)).unzip();
    let ((header_count, sources), (_, names)) =
        (check::array(F, &sources)?, check::array(F, &names)?);
    // SAFETY: the handles are live, the strings are terminated, and each header has a name.
    unsafe {
        notifying(notify, |done, ticket| {
            call!(clCompileProgram(
                program.as_raw(), count, ids, options.as_ptr(),
                header_count, sources, <*const _>::cast_mut(names), done, ticket,
            ) if needs(program, Need::V1_2))
        })
        .map_err(|error| with_log(error, Some(program)))
    }
}

/// Links compiled programs and libraries into a new program. [`Error::Build`] holds the log, on
/// drivers that keep one.
#[doc = contract!()]
#[doc(alias = "clLinkProgram")]
pub unsafe fn link_program(
    context: Context,
    devices: &[Device],
    options: &str,
    inputs: &[Program],
    notify: Option<BuildNotify>,
) -> Result<Program> {
    const F: &str = "clLinkProgram";
    let (count, ids) = check::array(F, devices)?;
    let options = check::c_string(F, "options", options)?;
    // Rusticl hangs on a repeat, and Oclgrind exits.
    let distinct = inputs.iter().collect::<HashSet<_>>().len() == inputs.len();
    check::agree(F, distinct, "a program is given twice")?;
    let (input_count, inputs) = check::filled_array(F, "list of programs", inputs)?;
    let mut made = None;
    // SAFETY: the handles are live, and the options are a C string. A failed link may still return
    // a program, for its log, and that reference is ours.
    unsafe {
        let linked = notifying(notify, |done, ticket| {
            let link = function!(needs(context, Need::V1_2) => clLinkProgram);
            error::created(F, |code| {
                let (context, options) = (context.as_raw(), options.as_ptr());
                let raw =
                    link(context, count, ids, options, input_count, inputs, done, ticket, code);
                made = Program::from_raw(raw);
                raw
            })
        });
        linked.map_err(|error| {
            let error = with_log(error, made);
            // The link's error is the one to report.
            let _ = made.map(|failed| release(failed));
            error
        })
    }
}

type NotifyFn = unsafe extern "system" fn(sys::cl_program, *mut c_void);

fn notifying<T>(
    notify: Option<BuildNotify>,
    start: impl FnOnce(Option<NotifyFn>, *mut c_void) -> Result<T>,
) -> Result<T> {
    let Some(notify) = notify else { return start(None, null_mut()) };
    // SAFETY: the driver passes the program that it worked on, or null if it made none.
    let done = |raw: *mut c_void, _| unsafe { Program::from_raw(raw.cast()) }.map_or((), notify);
    callback::once(done, |ticket| start(Some(callback::with_object), ticket))
}

/// Adds the logs of a live program to an error that comes from its compiler or linker.
unsafe fn with_log(error: Error, program: Option<Program>) -> Error {
    use ErrorCode as C;
    let Error::Driver {
        function,
        code:
            code @ (C::BUILD_PROGRAM_FAILURE
            | C::COMPILE_PROGRAM_FAILURE
            | C::LINK_PROGRAM_FAILURE
            | C::INVALID_BUILD_OPTIONS
            | C::INVALID_COMPILER_OPTIONS
            | C::INVALID_LINKER_OPTIONS),
    } = error
    else {
        return error;
    };
    // SAFETY: the caller keeps the program live, and it keeps its devices live.
    let logs = program.and_then(|program| unsafe {
        let devices = get_info(program, info::program::DEVICES).ok()?;
        let log = |device| get_info((program, device), info::build::LOG).ok();
        Some(devices.into_iter().filter_map(log).collect::<Vec<_>>())
    });
    let mut logs = logs.unwrap_or_default();
    logs.dedup();
    Error::Build { function, code, log: logs.join("\n").trim().into() }
}

/// The program's binaries, in the order of [`info::program::DEVICES`]. A device without one has an
/// empty entry.
#[doc = contract!("No other thread builds the program meanwhile.")]
#[doc(alias = "CL_PROGRAM_BINARIES")]
pub unsafe fn get_program_binaries(program: Program) -> Result<Vec<Vec<u8>>> {
    // SAFETY: the program is live, and each pointer is to as many bytes as the driver asked for.
    unsafe {
        let sizes = get_info(program, info::program::BINARY_SIZES)?;
        let mut binaries: Vec<_> = sizes.into_iter().map(|size| vec![0; size]).collect();
        let start =
            |binary: &mut Vec<u8>| if binary.is_empty() { null_mut() } else { binary.as_mut_ptr() };
        let mut starts: Vec<_> = binaries.iter_mut().map(start).collect();
        if binaries.iter().any(|binary| !binary.is_empty()) {
            let (size, starts) = (size_of_val(&starts[..]), starts.as_mut_ptr().cast());
            info::source::program(program, sys::CL_PROGRAM_BINARIES, size, starts, null_mut())?;
        }
        Ok(binaries)
    }
}

/// Sets a specialisation constant of a SPIR-V program, for its next build. A `bool` takes one byte.
#[doc = contract!()]
#[doc(alias = "clSetProgramSpecializationConstant")]
pub unsafe fn set_program_specialization_constant<T: Copy>(
    program: Program,
    id: u32,
    value: &T,
) -> Result<()> {
    // SAFETY: the program is live, and the pointer is to a `T`.
    unsafe {
        needs(program, Need::Il, "clSetProgramSpecializationConstant")?;
        call!(clSetProgramSpecializationConstant(program.as_raw(), id, size_of::<T>(), ptr::from_ref(value).cast())
            if needs(program, Need::V2_2))
    }
}

/// Runs a closure when the program is destroyed. OpenCL 3.0 lets a driver refuse this.
#[doc = contract!()]
#[doc(alias = "clSetProgramReleaseCallback")]
pub unsafe fn set_program_release_callback(
    program: Program,
    destroyed: impl FnOnce() + Send + 'static,
) -> Result<()> {
    // SAFETY: the program is live.
    let register = |ticket| unsafe {
        call!(clSetProgramReleaseCallback(program.as_raw(), Some(callback::with_object), ticket)
            if needs(program, Need::V2_2))
    };
    callback::once(|_, _| destroyed(), register)
}
