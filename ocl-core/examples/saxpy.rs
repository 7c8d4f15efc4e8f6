//! `y = a * x + y` with `ocl-core` alone, on a GPU if there is one.

use ocl_core::*;

const SOURCE: &str = "
kernel void saxpy(float a, global const float *x, global float *y) {
    size_t i = get_global_id(0);
    y[i] += a * x[i];
}";

fn main() -> std::process::ExitCode {
    if let Err(error) = run() {
        eprintln!("error: {error}");
        return std::process::ExitCode::FAILURE;
    }
    std::process::ExitCode::SUCCESS
}

fn choose_device() -> Result<Option<Device>> {
    for types in [DeviceType::GPU, DeviceType::ALL] {
        for platform in get_platform_ids()? {
            // SAFETY: a platform is always live.
            if let Some(&device) = unsafe { get_device_ids(platform, types) }?.first() {
                return Ok(Some(device));
            }
        }
    }
    Ok(None)
}

fn run() -> Result<(), Box<dyn std::error::Error>> {
    let device = choose_device()?.ok_or("no OpenCL device: install a driver, such as PoCL")?;
    let x = [1.0f32; 1024];
    let mut y = [2.0f32; 1024];

    // SAFETY: each handle is used before its release, the arguments have the kernel's types,
    // work-item i touches only x[i] and y[i], and the read blocks.
    unsafe {
        let context = create_context(&[device], &[], None)?;
        let queue = create_command_queue(context, device, QueueFlags::empty())?;
        let program = create_program_with_source(context, &[SOURCE])?;
        build_program(program, &[], "", None)?;
        let kernel = create_kernel(program, "saxpy")?;

        let bytes = size_of_val(&x);
        let on_x = create_buffer(context, MemFlags::READ_ONLY, bytes, HostData::copy(&x))?;
        let on_y = create_buffer(context, MemFlags::READ_WRITE, bytes, HostData::copy(&y))?;
        set_kernel_arg(kernel, 0, &3.0f32)?;
        set_kernel_arg(kernel, 1, &on_x)?;
        set_kernel_arg(kernel, 2, &on_y)?;
        enqueue_nd_range_kernel(queue, kernel, NdRange::new(&[x.len()]), Order::default())?;
        enqueue_read_buffer(queue, on_y, Blocking::Yes, 0, &mut y, Order::default())?;

        assert_eq!(y, [5.0; 1024]);
        println!("3 * 1 + 2 = {} on {}", y[0], get_info(device, info::device::NAME)?);

        release(on_x)?;
        release(on_y)?;
        release(kernel)?;
        release(program)?;
        release(queue)?;
        release(context)?;
    }
    Ok(())
}
