use ocl_core::*;

use crate::rig::*;

#[test]
fn a_launch_has_its_sizes_and_offset() {
    // SAFETY: the rig keeps its handles live, and each work-item writes its own value.
    on_device(|rig| unsafe {
        let source = "kernel void ids(global uint *out) {
            size_t x = get_global_id(0), y = get_global_id(1);
            out[(y - get_global_offset(1)) * 4 + x - get_global_offset(0)] =
                1000 * get_local_size(0) + 100 * get_local_size(1) + 10 * y + x;
        }";
        let (kernel, out) = (rig.kernel(source, "ids")?, rig.buffer(&[0u32; 8])?);
        set_kernel_arg(kernel, 0, &out)?;
        let range = NdRange::new(&[4, 2]).local(&[2, 1]).offset(&[1, 5]);
        rig.ordered(CommandType::NDRANGE_KERNEL, |order| {
            enqueue_nd_range_kernel(rig.queue, kernel, range, order)
        })?;
        assert_eq!(rig.read(out)?, [2151, 2152, 2153, 2154, 2161, 2162, 2163, 2164]);
        Ok(())
    });
}

#[test]
fn a_task_gets_every_kind_of_argument() {
    // SAFETY: the rig keeps its handles live, and the kernel stays inside its arguments.
    on_device(|rig| unsafe {
        let source = "kernel void mix_up(global uint *out, global uint *absent, local uint *scratch, uint2 pair) {
            scratch[1] = pair.y;
            out[0] = get_global_size(0);
            out[1] = absent == 0;
            out[2] = pair.x * scratch[1];
        }";
        let (kernel, out) = (rig.kernel(source, "mix_up")?, rig.buffer(&[0u32; 3])?);
        set_kernel_arg(kernel, 0, &out)?;
        set_kernel_arg(kernel, 1, &None::<Mem>)?;
        set_kernel_arg_local(kernel, 2, 8)?;
        set_kernel_arg_slice(kernel, 3, &[6u32, 7])?;
        rig.ordered(CommandType::TASK, |order| enqueue_task(rig.queue, kernel, order))?;
        assert_eq!(rig.read(out)?, [1, 1, 42]);
        Ok(())
    });
}

#[test]
fn all_of_a_programs_kernels_are_created() {
    // SAFETY: the rig keeps its handles live, and host memory outlasts its commands.
    on_device(|rig| unsafe {
        let program =
            rig.program("kernel void a(global int *p) {} kernel void b(global int *p) {}", "")?;
        let name = |kernel| get_info(rig.keep(kernel), info::kernel::FUNCTION_NAME).unwrap();
        let mut names: Vec<_> = create_kernels_in_program(program)?.into_iter().map(name).collect();
        names.sort();
        assert_eq!(names, ["a", "b"]);
        let error = create_kernel(program, "c").unwrap_err();
        assert_eq!(
            (error.function(), error.code()),
            (Some("clCreateKernel"), Some(ErrorCode::INVALID_KERNEL_NAME))
        );
        Ok(())
    });
}

#[test]
fn a_clone_keeps_the_arguments_it_was_made_with() {
    // SAFETY: the rig keeps its handles live, and each work-item touches its own value.
    on_device(|rig| unsafe {
        need!(rig, Need::V2_1);
        let kernel = rig.kernel(ADD, "add")?;
        set_kernel_arg(kernel, 1, &10u32)?;
        let clone = rig.keep(clone_kernel(kernel)?);
        set_kernel_arg(kernel, 1, &20u32)?;
        assert_eq!([rig.apply(clone, &[1])?, rig.apply(kernel, &[1])?], [[11], [21]]);
        Ok(())
    });
}

#[test]
fn a_native_kernel_gets_its_buffers_contents() {
    // SAFETY: the rig keeps its handles live, and each buffer holds one `u32`.
    on_device(|rig| unsafe {
        need!(rig, Need::NativeKernels);
        let buffers = [rig.buffer(&[6u32])?, rig.buffer(&[7u32])?];
        let multiply =
            |data: &[*mut std::ffi::c_void]| *data[1].cast::<u32>() *= *data[0].cast::<u32>();
        rig.ordered(CommandType::NATIVE_KERNEL, |order| {
            enqueue_native_kernel(rig.queue, &buffers, multiply, order)
        })?;
        assert_eq!([rig.read(buffers[0])?, rig.read(buffers[1])?], [[6], [42]]);

        let (send, messages) = std::sync::mpsc::channel();
        enqueue_native_kernel(rig.queue, &[], move |data| send.send(data.len()).unwrap(), now())?;
        finish(rig.queue)?;
        assert_eq!(received(&messages), 0);
        Ok(())
    });
}
