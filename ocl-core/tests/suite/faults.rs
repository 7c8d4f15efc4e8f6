//! What no real driver does on demand.

use std::ffi::{c_char, c_void};
use std::sync::mpsc::{TryRecvError, channel};

use ocl_core::sys::*;
use ocl_core::*;
use ocl_fault_driver::{Faults, Reply, Setup};

use crate::checks::assert_gated;
use crate::rig::*;

/// Runs a test behind the fault driver, and asserts that it leaks no object.
fn with_faults(setup: Setup<'_>, body: impl FnOnce(&Rig, &'static Faults) -> Result<()>) {
    ocl_fault_driver::run(setup, |faults| {
        on_device(|rig| body(rig, faults));
        assert_eq!(faults.live(), Default::default());
    });
}

fn claiming(version: (u8, u8)) -> Setup<'static> {
    Setup { device_version: Some(version), ..Setup::default() }
}

#[test]
fn a_newer_call_on_an_older_device_names_both_versions() {
    // SAFETY: the rig keeps its handles live.
    with_faults(claiming((1, 1)), |rig, _| unsafe {
        let (queue, buffer, program) = (rig.queue, rig.buffer(&[1u32])?, rig.source(ADD)?);
        let fill = || enqueue_fill_buffer(queue, buffer, &0u32, 0, 4, now());
        let name = rig.offers.name();
        assert_eq!(
            fill().unwrap_err().to_string(),
            format!(
                "clEnqueueFillBuffer needs OpenCL 1.2, which {name} (OpenCL 1.1) does not offer"
            )
        );
        let discard = MapFlags::WRITE_INVALIDATE_REGION;
        let refused = assert_gated(
            rig,
            &[
                (Need::V1_2, &|| enqueue_marker_with_wait_list(queue, now())),
                (Need::V1_2, &|| compile_program(program, &[], "", &[], None)),
                (Need::V1_2, &|| {
                    enqueue_map_buffer(queue, buffer, Blocking::Yes, discard, 0, 4, now()).map(drop)
                }),
                (Need::V3_0, &|| get_info(rig.device, info::device::NUMERIC_VERSION).map(drop)),
                (Need::Svm, &|| svm_alloc(rig.context, RW, 4, 0).map(drop)),
            ],
        );
        assert_eq!(refused, 5);
        retain(rig.device)?;
        release(rig.device)?;
        rig.assert_adds(rig.program(ADD, "")?)
    });
}

#[test]
fn a_function_that_the_library_lacks_is_named() {
    // SAFETY: the rig keeps its handles live.
    with_faults(Setup { hidden: &["clFlush"], ..Setup::default() }, |rig, _| unsafe {
        let error = flush(rig.queue).unwrap_err();
        assert!(matches!(error, Error::MissingFunction(_)));
        assert_eq!((error.function(), error.code()), (Some("clFlush"), None));
        Ok(())
    });
}

#[test]
fn without_a_driver_there_are_no_platforms() {
    ocl_fault_driver::run(Setup::default(), |faults| {
        faults.fail_from("clGetPlatformIDs", 1, CL_PLATFORM_NOT_FOUND_KHR);
        assert_eq!(get_platform_ids().unwrap(), []);
    });
}

#[test]
fn common_calls_reach_the_driver_once_each() {
    // SAFETY: the rig keeps its handles live, and the kernel's one work-item touches one value.
    with_faults(Setup::default(), |rig, faults| unsafe {
        let (kernel, buffer) = (rig.kernel(ADD, "add")?, rig.buffer(&[0u32])?);
        set_kernel_arg(kernel, 1, &1u32)?;
        let run = || {
            enqueue_fill_buffer(rig.queue, buffer, &4u32, 0, 4, now())?;
            set_kernel_arg(kernel, 0, &buffer)?;
            enqueue_nd_range_kernel(rig.queue, kernel, NdRange::new(&[1]), now())?;
            rig.read(buffer)
        };
        run()?;
        let (values, calls) = faults.log(run);
        assert_eq!(values?, [5]);
        let expected = [
            "clEnqueueFillBuffer",
            "clSetKernelArg",
            "clEnqueueNDRangeKernel",
            "clGetMemObjectInfo",
            "clEnqueueReadBuffer",
        ];
        assert_eq!(calls, expected);
        Ok(())
    });
}

#[test]
fn both_ways_to_free_svm_reach_the_driver() {
    // SAFETY: each allocation is freed once, and never used.
    with_faults(Setup::default(), |rig, faults| unsafe {
        need!(rig, Need::Svm);
        let [small, large] = [4, 64].map(|size| svm_alloc(rig.context, RW, size, 0).unwrap());
        assert_eq!(faults.live_bytes(), 68);
        svm_free(rig.context, small.cast())?;
        assert_eq!(faults.live_bytes(), 64);
        enqueue_svm_free(rig.queue, &[large.cast()], None, now())?;
        assert_eq!(faults.live_bytes(), 0);
        Ok(())
    });
}

#[test]
fn hints_reach_the_driver() {
    // SAFETY: the rig keeps its handles live.
    with_faults(Setup::default(), |rig, faults| unsafe {
        let (send, messages) = channel();
        faults.intercept("clEnqueueMigrateMemObjects", move |call| {
            send.send(call.get::<u64>("flags")).unwrap();
            call.forward()
        });
        enqueue_migrate_mem_objects(
            rig.queue,
            &[rig.buffer(&[0u8])?],
            MigrationFlags::HOST,
            now(),
        )?;
        match rig.driver {
            ocl_testkit::Driver::Nvidia => assert!(messages.try_recv().is_err()),
            _ => assert_eq!(received(&messages), CL_MIGRATE_MEM_OBJECT_HOST),
        }
        unload_platform_compiler(rig.platform)?;
        unload_compiler()?;
        assert_eq!(
            ["clUnloadPlatformCompiler", "clUnloadCompiler"].map(|f| faults.calls(f)),
            [1, 1]
        );
        Ok(())
    });
}

#[test]
fn a_split_by_affinity_names_its_domain() {
    // SAFETY: the rig keeps its handles live, and a list of properties has a name, a value and a 0.
    with_faults(Setup::default(), |rig, faults| unsafe {
        need!(rig, Need::SubDevices);
        let (send, messages) = channel();
        faults.intercept("clCreateSubDevices", move |call| {
            send.send(call.get::<*const [isize; 3]>("properties").read()).unwrap();
            Reply::status(CL_DEVICE_PARTITION_FAILED)
        });
        let split =
            create_sub_devices(rig.device, Partition::ByAffinityDomain(AffinityDomain::NUMA));
        assert_eq!(split.unwrap_err().code(), Some(ErrorCode::DEVICE_PARTITION_FAILED));
        let domain = CL_DEVICE_AFFINITY_DOMAIN_NUMA as isize;
        assert_eq!(received(&messages), [CL_DEVICE_PARTITION_BY_AFFINITY_DOMAIN, domain, 0]);
        Ok(())
    });
}

#[test]
fn odd_replies_arrive_whole() {
    // SAFETY: the rig keeps its handles live.
    with_faults(Setup::default(), |rig, faults| unsafe {
        let reply = |id, bytes: &[u8]| faults.reply("clGetDeviceInfo", id, bytes);
        let long = "x".repeat(1 << 20);
        for (bytes, text) in
            [(&b""[..], ""), (b"ab\0\0\0", "ab"), (b"a\xFF", "a\u{FFFD}"), (long.as_bytes(), &long)]
        {
            reply(CL_DEVICE_NAME, bytes);
            assert_eq!(get_info(rig.device, info::device::NAME)?, text);
        }
        reply(CL_DEVICE_TYPE, &(1u64 << 40 | 4).to_ne_bytes());
        assert_eq!(get_info(rig.device, info::device::TYPE)?.bits(), 1 << 40 | 4);
        reply(CL_DEVICE_LOCAL_MEM_TYPE, &77u32.to_ne_bytes());
        assert_eq!(
            format!("{:?}", get_info(rig.device, info::device::LOCAL_MEM_TYPE)?),
            "LocalMemType(0x4d)"
        );
        reply(CL_DEVICE_PLATFORM, &0usize.to_ne_bytes());
        assert!(matches!(
            get_info(rig.device, info::device::PLATFORM),
            Err(Error::BadReply { .. })
        ));

        faults.add_image_formats(&[cl_image_format {
            image_channel_order: 1,
            image_channel_data_type: 2,
        }]);
        let formats = get_supported_image_formats(rig.context, RW, MemType::IMAGE2D)?;
        assert_eq!(formats.last(), Some(&ImageFormat::new(ChannelOrder(1), ChannelType(2))));
        faults.fail_once("clFlush", 1, -9999);
        assert_eq!(flush(rig.queue).unwrap_err().to_string(), "clFlush: error -9999");
        Ok(())
    });
}

#[test]
fn a_devices_uuid_and_pci_address_are_decoded() {
    ocl_fault_driver::run(Setup::default(), |faults| {
        let reply = |id, bytes: &[u8]| faults.reply("clGetDeviceInfo", id, bytes);
        reply(CL_DEVICE_EXTENSIONS, b"cl_khr_device_uuid cl_khr_pci_bus_info\0");
        reply(CL_DEVICE_UUID_KHR, &(0..16).collect::<Vec<u8>>());
        reply(CL_DEVICE_PCI_BUS_INFO_KHR, &[1u32, 0x3B, 2, 3].map(u32::to_ne_bytes).concat());
        // SAFETY: the rig keeps its handles live.
        on_device(|rig| unsafe {
            let uuid = get_info(rig.device, info::device::UUID)?;
            assert_eq!(uuid.to_string(), "00010203-0405-0607-0809-0a0b0c0d0e0f");
            assert_eq!(
                get_info(rig.device, info::device::PCI_BUS_INFO)?.to_string(),
                "0001:3b:02.3"
            );
            Ok(())
        });
    });
}

#[test]
fn command_buffers_are_offered_only_in_revisions_with_our_signatures() {
    for ([major, minor, patch], known) in
        [([0, 9, 4], false), ([0, 9, 5], true), ([1, 7, 0], true), ([2, 0, 0], false)]
    {
        ocl_fault_driver::run(Setup::default(), |faults| {
            let name = b"cl_khr_command_buffer\0";
            let mut entry =
                [&CL_MAKE_VERSION(major, minor, patch).to_ne_bytes()[..], name].concat();
            entry.resize(size_of::<cl_name_version>(), 0);
            faults.reply("clGetDeviceInfo", CL_DEVICE_EXTENSIONS, *name);
            faults.reply("clGetDeviceInfo", CL_DEVICE_EXTENSIONS_WITH_VERSION, entry);
            on_device(|rig| {
                // An older device does not tell its revision.
                let expected = known && rig.offers.supports(Need::V3_0);
                assert_eq!(rig.offers.supports(Need::CommandBuffers), expected);
                Ok(())
            });
        });
    }
}

#[test]
fn a_failed_link_gives_its_log_and_leaks_no_program() {
    // SAFETY: the rig keeps its handles live, and a refused link's program is not used.
    with_faults(Setup::default(), |rig, faults| unsafe {
        let program = rig.source(ADD)?;
        compile_program(program, &[], "", &[], None)?;
        let before = faults.live();
        // A failed link that returns a program, for its log.
        faults.intercept("clLinkProgram", |call| {
            let mut reply = call.forward();
            reply.status = CL_LINK_PROGRAM_FAILURE;
            reply
        });
        faults.reply("clGetProgramBuildInfo", CL_PROGRAM_BUILD_LOG, *b"the reason\0");
        let error = link_program(rig.context, &[], "", &[program], None).unwrap_err();
        assert!(matches!(&error, Error::Build { log, .. } if &**log == "the reason"), "{error}");
        assert_eq!(faults.live(), before);
        Ok(())
    });
}

#[test]
fn a_refused_binary_has_each_devices_status() {
    // SAFETY: the rig keeps its handles live, and the binary does not reach the real driver.
    with_faults(Setup::default(), |rig, faults| unsafe {
        faults.intercept("clCreateProgramWithBinary", |call| {
            call.write("binary_status", [CL_SUCCESS, CL_INVALID_BINARY]);
            Reply::status(CL_INVALID_BINARY)
        });
        let error =
            create_program_with_binary(rig.context, &[(rig.device, &[1][..]); 2]).unwrap_err();
        let expected = [ErrorCode::SUCCESS, ErrorCode::INVALID_BINARY];
        assert!(
            matches!(&error, Error::Binary { statuses, .. } if **statuses == expected),
            "{error}"
        );
        Ok(())
    });
}

#[test]
fn a_context_reports_errors_to_its_closure_until_it_is_gone() {
    type Notify = unsafe extern "system" fn(*const c_char, *const c_void, usize, *mut c_void);
    // SAFETY: the rig keeps its handles live, and the notify function gets what a driver would give.
    with_faults(Setup::default(), |rig, faults| unsafe {
        faults.intercept("clCreateContext", |call| {
            let (notify, data) = (call.get_as::<Notify>("pfn_notify"), call.get("user_data"));
            notify(c"first".as_ptr(), std::ptr::null(), 0, data);
            notify(c"second".as_ptr(), [1u8, 2].as_ptr().cast(), 2, data);
            call.forward()
        });
        let (send, messages) = channel();
        let notify: ContextNotify = Box::new(move |text, data| {
            send.send(format!("{text} {data:?}")).unwrap();
            panic!("on purpose");
        });
        release(create_context(&[rig.device], &[], Some(notify))?)?;
        assert_eq!(messages.iter().collect::<Vec<_>>(), ["first []", "second [1, 2]"]);

        let (send, messages) = channel::<()>();
        faults.fail_once("clCreateContext", 1, CL_OUT_OF_HOST_MEMORY);
        let notify: ContextNotify = Box::new(move |_, _| send.send(()).unwrap());
        assert!(create_context(&[rig.device], &[], Some(notify)).is_err());
        assert_eq!(messages.try_recv(), Err(TryRecvError::Disconnected));
        Ok(())
    });
}

#[test]
fn built_in_kernels_make_a_program() {
    // SAFETY: the rig keeps its handles live.
    with_faults(Setup::default(), |rig, faults| unsafe {
        faults.offer_built_in_kernels(
            &["add", "idle"],
            &format!("{ADD} kernel void idle(int n) {{}}"),
        );
        let create =
            |names| create_program_with_built_in_kernels(rig.context, &[rig.device], names);
        assert_eq!(create(&["add", "other"]).unwrap_err().code(), Some(ErrorCode::INVALID_VALUE));
        rig.assert_adds(rig.keep(create(&["idle", "add"])?))
    });
}

#[test]
fn a_queues_properties_change_on_opencl_1_0() {
    // SAFETY: the rig keeps its handles live, and no other thread has the queue.
    with_faults(claiming((1, 0)), |rig, faults| unsafe {
        faults.offer_set_command_queue_property();
        let set = |on| set_command_queue_property(rig.queue, QueueFlags::PROFILING, on);
        assert_eq!([set(true)?, set(false)?], [QueueFlags::empty(), QueueFlags::PROFILING]);
        assert_eq!(get_info(rig.queue, info::queue::PROPERTIES)?, QueueFlags::empty());
        Ok(())
    });
}

#[test]
fn before_opencl_1_2_a_queue_waits_with_the_old_call() {
    // SAFETY: the rig keeps its handles live, and the list has the length that comes with it.
    with_faults(claiming((1, 1)), |rig, faults| unsafe {
        let (send, messages) = channel();
        faults.intercept("clEnqueueWaitForEvents", move |call| {
            let list = std::slice::from_raw_parts(
                call.get::<*const Event>("event_list"),
                call.get::<u32>("num_events") as usize,
            );
            send.send(list.to_vec()).unwrap();
            Reply::SUCCESS
        });
        let events = [rig.keep(enqueue_marker(rig.queue)?), rig.keep(enqueue_marker(rig.queue)?)];
        enqueue_wait_for_events(rig.queue, &events)?;
        assert_eq!(received(&messages), events);
        Ok(())
    });
}

#[test]
fn a_programs_release_callback_runs() {
    // SAFETY: the program is used before its last release.
    with_faults(Setup::default(), |rig, faults| unsafe {
        need!(rig, Need::V2_2);
        faults.offer_program_release_callback();
        let (send, messages) = channel();
        let program = create_program_with_source(rig.context, &[ADD])?;
        set_program_release_callback(program, move || send.send("gone").unwrap())?;
        assert!(messages.try_recv().is_err());
        release(program)?;
        assert_eq!(received(&messages), "gone");
        Ok(())
    });
}

#[test]
fn a_real_driver_runs_a_programs_release_callback_or_refuses_it() {
    // SAFETY: the program is used before its last release.
    on_device(|rig| unsafe {
        let (send, messages) = channel();
        let program = create_program_with_source(rig.context, &[ADD])?;
        let registered = set_program_release_callback(program, move || send.send(()).unwrap());
        release(program)?;
        assert_eq!(messages.recv_timeout(PATIENCE).is_ok(), registered.is_ok());
        Ok(())
    });
}
