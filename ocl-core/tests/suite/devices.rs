use std::fs;
use std::sync::Barrier;

use ocl_core::*;
use ocl_testkit::{TWO_DEVICES, in_own_process, require};

use crate::rig::*;

#[test]
fn threads_that_list_devices_at_start_up_agree() {
    in_own_process(&[], || {
        let start = Barrier::new(16);
        let list = || {
            start.wait();
            let devices = all_devices(DeviceType::ALL).unwrap();
            // SAFETY: a root device is always live.
            let describe = |d| unsafe { (d, get_info(d, info::device::EXTENSIONS).unwrap()) };
            devices.into_iter().map(describe).collect::<Vec<_>>()
        };
        let lists = std::thread::scope(|scope| {
            [(); 16].map(|()| scope.spawn(list)).map(|thread| thread.join().unwrap())
        });
        assert!(!lists[0].is_empty());
        assert!(lists.iter().all(|list| *list == lists[0]));
    });
}

#[test]
fn without_a_library_listing_says_what_was_tried() {
    in_own_process(&[("OCL_LIBRARY", "no-such-library")], || {
        let error = get_platform_ids().unwrap_err();
        assert!(matches!(error, Error::Library(_)));
        assert!(error.to_string().contains("no-such-library"), "{error}");
    });
}

#[test]
fn devices_are_listed_by_type() {
    // SAFETY: the rig keeps its handles live, and host memory outlasts its commands.
    on_device(|rig| unsafe {
        let own = get_info(rig.device, info::device::TYPE)?;
        for kind in [DeviceType::CPU, DeviceType::GPU, DeviceType::ACCELERATOR] {
            let listed = get_device_ids(rig.platform, kind)?;
            assert_eq!(listed.contains(&rig.device), own.contains(kind), "{kind:?}");
        }
        Ok(())
    });
}

#[test]
fn sub_devices_split_the_compute_units_and_are_counted() {
    // SAFETY: the rig keeps its handles live, and host memory outlasts its commands.
    on_device(|rig| unsafe {
        need!(rig, Need::SubDevices);
        let units = get_info(rig.device, info::device::MAX_COMPUTE_UNITS)?;
        require!(units > 1, "two compute units");
        for (partition, count) in [(Partition::Equally(1), units), (Partition::ByCounts(&[1]), 1)] {
            let parts = create_sub_devices(rig.device, partition)?;
            assert_eq!(parts.len(), count as usize);
            for part in parts {
                assert_eq!(get_info(part, info::device::MAX_COMPUTE_UNITS)?, 1);
                assert_eq!(get_info(part, info::device::PARENT_DEVICE)?, Some(rig.device));
                assert!(std::ptr::eq(capabilities(part)?, rig.offers));
                assert_counted(part, info::device::REFERENCE_COUNT)?;
                release(part)?;
            }
        }
        Ok(())
    });
}

/// Asserts that a retain adds one to a live object's count, and a release takes it away.
pub(crate) unsafe fn assert_counted<H: RefCounted>(handle: H, count: Query<H, u32>) -> Result<()> {
    // SAFETY: the object is live, and only the new reference is released.
    unsafe {
        let before = get_info(handle, count)?;
        retain(handle)?;
        assert_eq!(get_info(handle, count)?, before + 1, "{count:?}");
        release(handle)?;
        assert_eq!(get_info(handle, count)?, before, "{count:?}");
    }
    Ok(())
}

#[test]
fn retain_and_release_move_each_count_by_one() {
    // SAFETY: the rig keeps its handles live, and host memory outlasts its commands.
    on_device(|rig| unsafe {
        let (kernel, event) = (rig.kernel(ADD, "add")?, rig.user_event()?);
        set_user_event_status(event, ExecutionStatus::COMPLETE)?;
        assert_counted(rig.context, info::context::REFERENCE_COUNT)?;
        assert_counted(rig.queue, info::queue::REFERENCE_COUNT)?;
        assert_counted(rig.buffer(&[0u8])?, info::mem::REFERENCE_COUNT)?;
        assert_counted(rig.source(ADD)?, info::program::REFERENCE_COUNT)?;
        assert_counted(kernel, info::kernel::REFERENCE_COUNT)?;
        assert_counted(event, info::event::REFERENCE_COUNT)?;
        need!(rig, Need::Images);
        let sampler =
            create_sampler(rig.context, true, AddressingMode::REPEAT, FilterMode::LINEAR)?;
        assert_counted(rig.keep(sampler), info::sampler::REFERENCE_COUNT)?;
        Ok(())
    });
}

#[test]
fn timers_run_forwards() {
    // SAFETY: the rig keeps its handles live, and host memory outlasts its commands.
    on_device(|rig| unsafe {
        need!(rig, Need::HostTimer);
        let (first_on_device, first) = get_device_and_host_timer(rig.device)?;
        std::thread::sleep(std::time::Duration::from_millis(2));
        let second = get_host_timer(rig.device)?;
        let (third_on_device, third) = get_device_and_host_timer(rig.device)?;
        assert!(first < second && second <= third);
        assert!(first_on_device < third_on_device);
        Ok(())
    });
}

#[test]
fn an_unloaded_compiler_comes_back() {
    // Other tests are using the compiler.
    in_own_process(&[], || {
        // SAFETY: the rig keeps its handles live.
        on_device(|rig| unsafe {
            unload_platform_compiler(rig.platform)?;
            unload_compiler()?;
            rig.assert_adds(rig.program(ADD, "")?)
        });
    });
}

#[test]
fn extension_functions_are_found_by_name() {
    // SAFETY: the rig keeps its handles live, and host memory outlasts its commands.
    on_device(|rig| unsafe {
        let find = |name| get_extension_function_address_for_platform(rig.platform, name);
        assert_eq!(
            (find("clNothing")?, get_extension_function_address("clNothing")?),
            (None, None)
        );
        need!(rig, Need::Usm);
        let typed = rig.offers.functions()?.clMemFreeINTEL()?;
        assert_eq!(find("clMemFreeINTEL")?.map(|found| found.addr().get()), Some(typed as usize));
        Ok(())
    });
}

#[test]
fn a_context_has_its_devices_and_properties() {
    // SAFETY: the rig keeps its handles live, and host memory outlasts its commands.
    on_device(|rig| unsafe {
        let by_type = rig.keep(create_context_from_type(rig.platform, DeviceType::ALL, &[], None)?);
        assert_eq!(
            get_info(by_type, info::context::DEVICES)?,
            get_device_ids(rig.platform, DeviceType::ALL)?
        );
        let none = create_context_from_type(rig.platform, DeviceType::CUSTOM, &[], None);
        assert!(none.is_err() || !get_device_ids(rig.platform, DeviceType::CUSTOM)?.is_empty());

        if rig.driver == ocl_testkit::Driver::Nvidia {
            ocl_testkit::exclude_driver_bug("NVIDIA refuses CL_CONTEXT_INTEROP_USER_SYNC");
            return Ok(());
        }
        let context =
            rig.keep(create_context(&[rig.device], &[Property::interop_user_sync(true)], None)?);
        let platform = rig.platform.as_raw() as isize;
        assert_eq!(
            get_info(context, info::context::PROPERTIES)?,
            [sys::CL_CONTEXT_PLATFORM as _, platform, sys::CL_CONTEXT_INTEROP_USER_SYNC as _, 1, 0]
        );
        Ok(())
    });
}

#[test]
fn each_device_of_a_context_gets_its_own_binary() {
    in_own_process(&[TWO_DEVICES], || {
        // SAFETY: the rig keeps its handles live, and the binaries are the driver's own.
        on_device(|rig| unsafe {
            let devices = get_device_ids(rig.platform, DeviceType::ALL)?;
            require!(devices.len() == 2, "two devices");
            let context = rig.keep(create_context(&devices, &[], None)?);
            let program = rig.keep(create_program_with_source(context, &[ADD])?);
            build_program(program, &[], "", None)?;
            let binaries = get_program_binaries(program)?;
            let pairs = [(devices[0], &binaries[0][..]), (devices[1], &binaries[1][..])];
            let loaded = rig.keep(create_program_with_binary(context, &pairs)?);
            assert_eq!(get_info(loaded, info::program::DEVICES)?, devices);
            Ok(())
        });
    });
}

#[test]
fn another_platforms_device_is_refused() {
    // The system's drivers, and beside them the one under test.
    let vendors = tempfile::tempdir().unwrap();
    let folders =
        std::env::var("OCL_ICD_VENDORS").into_iter().chain(["/etc/OpenCL/vendors".into()]);
    for (index, file) in folders.flat_map(fs::read_dir).flatten().enumerate() {
        fs::copy(file.unwrap().path(), vendors.path().join(format!("{index}.icd"))).unwrap();
    }
    in_own_process(&[("OCL_ICD_VENDORS", vendors.path().to_str().unwrap())], || {
        // SAFETY: the rig keeps its handles live, and each call is refused.
        on_device(|rig| unsafe {
            let mut others = all_devices(DeviceType::ALL)?;
            others.retain(|&device| capabilities(device).unwrap().platform() != rig.platform);
            require!(!others.is_empty(), "a second platform");
            let (program, other) = (rig.source(ADD)?, others[0]);
            assert_refused!(get_info((program, other), info::build::LOG), Problem::Conflict(_));
            assert_refused!(create_context(&[rig.device, other], &[], None), Problem::Conflict(_));
            Ok(())
        });
    });
}

#[test]
fn a_queue_has_the_flags_it_was_given() {
    // SAFETY: the rig keeps its handles live, and host memory outlasts its commands.
    on_device(|rig| unsafe {
        let flags = QueueFlags::PROFILING;
        let old = rig.keep(create_command_queue(rig.context, rig.device, flags)?);
        assert_eq!(get_info(old, info::queue::PROPERTIES)?, flags);
        assert_eq!(get_info(old, info::queue::DEVICE)?, rig.device);
        need!(rig, Need::V2_0);
        let new =
            rig.keep(create_command_queue_with_properties(rig.context, rig.device, flags, &[])?);
        assert_eq!(get_info(new, info::queue::PROPERTIES)?, flags);
        Ok(())
    });
}

#[test]
fn a_kernel_enqueues_on_the_default_device_queue() {
    // SAFETY: the rig keeps its handles live, and the kernels touch one value in turn.
    on_device(|rig| unsafe {
        need!(rig, Need::ReplaceableDeviceQueue);
        let flags = QueueFlags::ON_DEVICE | QueueFlags::OUT_OF_ORDER;
        let create = |flags| {
            create_command_queue_with_properties(
                rig.context,
                rig.device,
                flags,
                &[Property::queue_size(16384)],
            )
        };
        let (first, second) =
            (rig.keep(create(flags | QueueFlags::ON_DEVICE_DEFAULT)?), rig.keep(create(flags)?));
        assert_eq!(get_info(first, info::queue::SIZE)?, 16384);
        assert_eq!(get_info(rig.queue, info::queue::DEVICE_DEFAULT)?, Some(first));
        set_default_device_command_queue(rig.context, rig.device, second)?;
        assert_eq!(get_info(rig.queue, info::queue::DEVICE_DEFAULT)?, Some(second));

        let source = "kernel void parent(global uint *v) {
            enqueue_kernel(get_default_queue(), CLK_ENQUEUE_FLAGS_WAIT_KERNEL, ndrange_1D(1), ^{ *v = 7; });
        }";
        let kernel = rig.keep(create_kernel(rig.program(source, "-cl-std=CL2.0")?, "parent")?);
        assert_eq!(rig.apply(kernel, &[0])?, [7]);
        Ok(())
    });
}
