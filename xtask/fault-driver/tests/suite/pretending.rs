use crate::fixture::{KERNELS, find, run};
use ocl_fault_driver::{Reply, Setup};
use ocl_sys::*;
use std::ffi::c_void;
use std::ptr::{null, null_mut};

const NEW_LOOKUP: &str = "clGetExtensionFunctionAddressForPlatform";
const OLD_LOOKUP: &str = "clGetExtensionFunctionAddress";

#[test]
fn hidden_functions_are_not_found() {
    let hidden = &["clFlush", "clCreateImage", "clGetGLContextInfoKHR"];
    run(Setup { hidden, ..Setup::default() }, |_, f| {
        let missing = api().unwrap().functions().filter(|(_, found)| !found).map(|(name, _)| name);
        assert_eq!(missing.collect::<Vec<_>>(), ["clCreateImage", "clFlush", hidden[2]]);
        assert!(f.extensions().clGetGLContextInfoKHR().is_err());
    });
}

#[test]
fn extensions_load_through_the_lookup_that_exists() {
    let cases = [
        (Setup::default(), NEW_LOOKUP, OLD_LOOKUP),
        (Setup { platform_version: Some((1, 1)), ..Setup::default() }, OLD_LOOKUP, NEW_LOOKUP),
        (Setup { hidden: &[NEW_LOOKUP], ..Setup::default() }, OLD_LOOKUP, NEW_LOOKUP),
    ];
    for (setup, used, unused) in cases {
        run(setup, |faults, f| {
            let count = f.extensions().functions().count();
            assert_eq!((faults.calls(used), faults.calls(unused)), (count, 0));
        });
    }
}

#[test]
fn platform_and_device_claim_their_own_versions() {
    let (platform_version, device_version) = (Some((1, 2)), Some((1, 1)));
    run(Setup { platform_version, device_version, ..Setup::default() }, |faults, f| {
        let platform = info!(clGetPlatformInfo(f.platform, CL_PLATFORM_VERSION));
        assert!(platform.unwrap().starts_with(b"OpenCL 1.2 "));
        assert!(f.device_info(CL_DEVICE_VERSION).unwrap().starts_with(b"OpenCL 1.1 "));
        assert_eq!(f.device_info(CL_DEVICE_BUILT_IN_KERNELS), Err(CL_INVALID_VALUE));
        assert!(f.device_info(CL_DEVICE_QUEUE_PROPERTIES).is_ok());
        cl!(clGetExtensionFunctionAddressForPlatform(f.platform, c"clNothing".as_ptr()));

        faults.intercept("clEnqueue*", |_| Reply::SUCCESS);
        let status = cl!(clEnqueueBarrierWithWaitList(f.queue, 0, null(), null_mut()));
        assert_eq!(status, CL_INVALID_OPERATION);
        let expected = "clEnqueueBarrierWithWaitList needs OpenCL 1.2, not 1.1";
        assert_eq!(faults.take_violations(), [expected]);
    });
}

#[test]
fn replies_are_replaced_edited_and_refused() {
    run(Setup::default(), |faults, f| {
        for reply in [&b""[..], b"\xFF\0\0\0", &[b'x'; 1 << 20]] {
            faults.reply("clGetDeviceInfo", CL_DEVICE_NAME, reply);
            assert_eq!(f.device_info(CL_DEVICE_NAME).unwrap(), reply);
        }
        let mut small = 0_u8;
        let small = (&raw mut small).cast();
        let status = cl!(clGetDeviceInfo(f.device, CL_DEVICE_NAME, 1, small, null_mut()));
        assert_eq!(status, CL_INVALID_VALUE);

        faults.edit_reply("clGetDeviceInfo", CL_DEVICE_PROFILE, |text| text.insert(0, b'!'));
        assert_eq!(f.device_info(CL_DEVICE_PROFILE).unwrap(), b"!FULL_PROFILE\0");
        faults.fail_query("clGetDeviceInfo", CL_DEVICE_VENDOR, -9999);
        assert_eq!(f.device_info(CL_DEVICE_VENDOR), Err(-9999));
    });
}

#[test]
fn a_device_poses_as_a_discrete_gpu() {
    run(Setup::default(), |faults, f| {
        faults.pretend_discrete_gpu();
        assert_eq!(f.device_info(CL_DEVICE_TYPE).unwrap(), CL_DEVICE_TYPE_GPU.to_ne_bytes());
        assert_eq!(f.device_info(CL_DEVICE_HOST_UNIFIED_MEMORY).unwrap(), [0; 4]);
        assert!(find(CL_DEVICE_TYPE_GPU).is_some() && find(CL_DEVICE_TYPE_CPU).is_none());
    });
}

#[test]
fn unknown_image_formats_follow_the_real_ones() {
    run(Setup::default(), |faults, f| {
        let formats = || {
            let (mut formats, mut count) = (vec![cl_image_format::default(); 1000], 0);
            let (kind, list) = (CL_MEM_OBJECT_IMAGE2D, formats.as_mut_ptr());
            let flags = CL_MEM_READ_ONLY;
            assert_eq!(
                cl!(clGetSupportedImageFormats(f.context, flags, kind, 1000, list, &mut count)),
                0
            );
            formats[..count as usize].iter().map(|f| f.image_channel_order).collect::<Vec<_>>()
        };
        let real = formats();
        faults
            .add_image_formats(&[cl_image_format { image_channel_order: 7, ..Default::default() }]);
        assert_eq!(formats(), [real, vec![7]].concat());
    });
}

#[test]
fn a_built_in_kernel_runs_without_argument_info() {
    run(Setup::default(), |faults, f| {
        faults.offer_built_in_kernels(&["seven"], KERNELS);
        faults.hide_argument_info();
        assert_eq!(f.device_info(CL_DEVICE_BUILT_IN_KERNELS).unwrap(), b"seven\0");
        let load = |name| create!(clCreateProgramWithBuiltInKernels(f.context, 1, &f.device, name));
        assert_eq!(load(c"eight".as_ptr()), Err(CL_INVALID_VALUE));
        let program = load(c"seven".as_ptr()).unwrap();
        let kernel = create!(clCreateKernel(program, c"seven".as_ptr())).unwrap();
        let name = info!(clGetKernelArgInfo(kernel, 0, CL_KERNEL_ARG_NAME));
        assert_eq!(name, Err(CL_KERNEL_ARG_INFO_NOT_AVAILABLE));

        cl!(clSetKernelArg(kernel, 0, size_of::<cl_mem>(), (&raw const f.cell).cast()));
        cl!(clEnqueueTask(f.queue, kernel, 0, null(), null_mut()));
        assert_eq!(f.read(), Ok(7));
        cl!(clReleaseKernel(kernel));
        cl!(clReleaseProgram(program));
    });
}

#[test]
fn a_queue_property_can_be_set() {
    run(Setup::default(), |faults, f| {
        faults.offer_set_command_queue_property();
        let (profiling, mut old) = (CL_QUEUE_PROFILING_ENABLE, 99);
        for (enable, before, after) in [(CL_TRUE, 0, profiling), (CL_FALSE, profiling, 0)] {
            assert_eq!(cl!(clSetCommandQueueProperty(f.queue, profiling, enable, &mut old)), 0);
            let now = info!(clGetCommandQueueInfo(f.queue, CL_QUEUE_PROPERTIES)).unwrap();
            assert_eq!((old, now), (before, after.to_ne_bytes().into()));
        }
    });
}

#[test]
fn a_program_calls_back_at_its_last_release() {
    unsafe extern "system" fn count(_: cl_program, calls: *mut c_void) {
        unsafe { *calls.cast::<u32>() += 1 };
    }
    run(Setup::default(), |faults, f| {
        faults.offer_program_release_callback();
        let (program, calls) = (f.program(), std::cell::Cell::new(0_u32));
        assert_eq!(
            cl!(clSetProgramReleaseCallback(program, Some(count), calls.as_ptr().cast())),
            0
        );
        cl!(clRetainProgram(program));
        for expected in [0, 1] {
            cl!(clReleaseProgram(program));
            assert_eq!(calls.get(), expected);
        }
    });
}

#[test]
fn a_closure_implements_an_extension() {
    run(Setup { offered: &["clCancelCommandsIMG"], ..Setup::default() }, |faults, f| {
        let cancel = f.extensions().clCancelCommandsIMG().unwrap();
        assert_eq!(unsafe { cancel(null(), 3) }, CL_INVALID_OPERATION);
        faults.intercept("clCancelCommandsIMG", |call| {
            Reply::status(-(call.get::<usize>("num_events_in_list") as cl_int))
        });
        assert_eq!(unsafe { cancel(null(), 3) }, -3);
    });
}
