//! Computes `y = a * x + y` with the raw bindings alone, and checks the result.

use ocl_sys::*;
use std::error::Error;
use std::ffi::{CStr, c_void};
use std::process::ExitCode;
use std::ptr::{null, null_mut};

type Result<T> = std::result::Result<T, Box<dyn Error>>;

const SOURCE: &CStr = c"
kernel void saxpy(float a, global const float *x, global float *y) {
    size_t i = get_global_id(0);
    y[i] += a * x[i];
}";

fn main() -> ExitCode {
    run().map_or_else(
        |error| {
            eprintln!("error: {error}");
            ExitCode::FAILURE
        },
        |()| ExitCode::SUCCESS,
    )
}

fn run() -> Result<()> {
    let cl = api()?;
    let x: Vec<f32> = (0..1024_u16).map(f32::from).collect();
    let mut y = vec![2.0; x.len()];
    saxpy(cl, pick_device(cl)?, 3.0, &x, &mut y)?;
    if let Some(i) = (0..x.len()).find(|&i| y[i] != 3.0 * x[i] + 2.0) {
        return Err(format!("y[{i}] is wrong: {}", y[i]).into());
    }
    println!("all {} results are right; the last is {}", y.len(), y[y.len() - 1]);
    Ok(())
}

/// The first GPU of any platform, or else the first device.
fn pick_device(cl: &Api) -> Result<cl_device_id> {
    let (get_platforms, get_devices) = (cl.clGetPlatformIDs()?, cl.clGetDeviceIDs()?);
    let mut count = 0;
    // SAFETY: only the count is asked for.
    let status = unsafe { get_platforms(0, null_mut(), &mut count) };
    if status == CL_PLATFORM_NOT_FOUND_KHR || status == CL_SUCCESS && count == 0 {
        return Err("no OpenCL driver: install your GPU's, or PoCL for the CPU".into());
    }
    check("clGetPlatformIDs", status)?;
    let mut platforms = vec![null_mut(); count as usize];
    // SAFETY: the list has `count` entries.
    check("clGetPlatformIDs", unsafe { get_platforms(count, platforms.as_mut_ptr(), null_mut()) })?;

    for kind in [CL_DEVICE_TYPE_GPU, CL_DEVICE_TYPE_ALL] {
        for &platform in &platforms {
            let mut device = null_mut();
            // SAFETY: the platform is valid, and there is room for one device.
            if unsafe { get_devices(platform, kind, 1, &mut device, null_mut()) } == CL_SUCCESS {
                return Ok(device);
            }
        }
    }
    Err("no OpenCL platform has a device".into())
}

/// An error ends the program, so only the path of success releases its objects.
fn saxpy(cl: &Api, device: cl_device_id, a: f32, x: &[f32], y: &mut [f32]) -> Result<()> {
    assert_eq!(x.len(), y.len());
    /// Calls a function that returns a status.
    macro_rules! call {
        ($name:ident($($argument:expr),*)) => {
            check(stringify!($name), cl.$name()?($($argument),*))?
        };
    }
    /// Calls a function that returns a handle, and takes the status as a last argument.
    macro_rules! create {
        ($name:ident($($argument:expr),*)) => {{
            let mut status = CL_SUCCESS;
            let handle = cl.$name()?($($argument),*, &mut status);
            check(stringify!($name), status)?;
            handle
        }};
    }
    let (length, bytes) = (x.len(), size_of_val(x));
    let (x, y): (*mut c_void, *mut c_void) = (x.as_ptr().cast_mut().cast(), y.as_mut_ptr().cast());
    let flags = CL_MEM_COPY_HOST_PTR;

    // SAFETY: each handle is used between its creation and its release. `x` and `y` hold `bytes`
    // bytes, `x` is only read, and the read into `y` blocks. Work-item i touches only element i.
    unsafe {
        let context = create!(clCreateContext(null(), 1, &device, None, null_mut()));
        let queue = create!(clCreateCommandQueue(context, device, 0));
        let program = create!(clCreateProgramWithSource(context, 1, &mut SOURCE.as_ptr(), null()));
        call!(clBuildProgram(program, 1, &device, null(), None, null_mut()));
        let kernel = create!(clCreateKernel(program, c"saxpy".as_ptr()));
        let xs = create!(clCreateBuffer(context, flags | CL_MEM_READ_ONLY, bytes, x));
        let ys = create!(clCreateBuffer(context, flags | CL_MEM_READ_WRITE, bytes, y));

        call!(clSetKernelArg(kernel, 0, size_of_val(&a), (&raw const a).cast()));
        call!(clSetKernelArg(kernel, 1, size_of_val(&xs), (&raw const xs).cast()));
        call!(clSetKernelArg(kernel, 2, size_of_val(&ys), (&raw const ys).cast()));
        let no_event = null_mut();
        call!(clEnqueueNDRangeKernel(
            queue,
            kernel,
            1,
            null(),
            &length,
            null(),
            0,
            null(),
            no_event
        ));
        call!(clEnqueueReadBuffer(queue, ys, CL_BLOCKING, 0, bytes, y, 0, null(), no_event));

        call!(clReleaseMemObject(ys));
        call!(clReleaseMemObject(xs));
        call!(clReleaseKernel(kernel));
        call!(clReleaseProgram(program));
        call!(clReleaseCommandQueue(queue));
        call!(clReleaseContext(context));
    }
    Ok(())
}

fn check(function: &str, status: cl_int) -> Result<()> {
    if status == CL_SUCCESS {
        return Ok(());
    }
    let name = error_name(status).unwrap_or("an unknown error");
    Err(format!("{function} returned {name} ({status})").into())
}
