use ocl_core::info::Value;
use ocl_core::*;
use ocl_testkit::{Driver, exclude_driver_bug};

use crate::rig::*;

/// Puts each query that the device offers to a live object. Gives the names of those that failed.
pub(crate) unsafe fn failures<O: Copy>(
    object: O,
    queries: &[Query<O, Value>],
) -> Vec<&'static str> {
    // SAFETY: the caller keeps the object live.
    let fails = |&&query: &&Query<O, Value>| match unsafe { get_info(object, query) } {
        Ok(_) | Err(Error::Unsupported { .. }) => false,
        Err(_) => true,
    };
    queries.iter().filter(fails).map(Query::name).collect()
}

#[test]
fn every_query_that_a_device_offers_is_answered() {
    // SAFETY: the rig keeps its handles live, and host memory outlasts its commands.
    on_device(|rig| unsafe {
        let program = rig.program(ADD, "-cl-kernel-arg-info")?;
        let (kernel, buffer) = (rig.keep(create_kernel(program, "add")?), rig.buffer(&[0u32])?);
        let queue = rig.keep(create_command_queue(rig.context, rig.device, QueueFlags::PROFILING)?);
        let event = rig.keep(enqueue_marker(queue)?);
        finish(queue)?;
        let mut failed = [
            failures(rig.platform, info::platform::ALL),
            failures(rig.device, info::device::ALL),
            failures(rig.context, info::context::ALL),
            failures(queue, info::queue::ALL),
            failures(buffer, info::mem::ALL),
            failures(program, info::program::ALL),
            failures((program, rig.device), info::build::ALL),
            failures(kernel, info::kernel::ALL),
            failures((kernel, 0), info::kernel_arg::ALL),
            failures((kernel, rig.device), info::work_group::ALL),
            failures((kernel, rig.device), info::sub_group::ALL),
            failures(event, info::event::ALL),
            failures(event, info::profiling::ALL),
        ]
        .concat();
        if rig.offers.supports(Need::Images) {
            let sampler =
                create_sampler(rig.context, false, AddressingMode::NONE, FilterMode::NEAREST)?;
            failed.extend(failures(rig.keep(sampler), info::sampler::ALL));
            failed.extend(failures(rig.image([1, 1], &[0])?, info::image::ALL));
        }
        // These are for a device-side queue and for a built-in kernel.
        failed.retain(|name| !["CL_QUEUE_SIZE", "CL_KERNEL_GLOBAL_WORK_SIZE"].contains(name));
        if rig.driver == Driver::Intel {
            exclude_driver_bug("CL_QUEUE_DEVICE_DEFAULT fails where there is no default queue");
            failed.retain(|&name| name != "CL_QUEUE_DEVICE_DEFAULT");
        }
        assert_eq!(failed, [""; 0]);
        Ok(())
    });
}

#[test]
fn a_query_of_the_wrong_object_is_an_error() {
    // SAFETY: the rig keeps its handles live, and host memory outlasts its commands.
    on_device(|rig| unsafe {
        let (buffer, unbuilt) = (rig.buffer(&[0u32])?, rig.source(ADD)?);
        assert_eq!(failures(buffer, info::image::ALL).len(), info::image::ALL.len());
        assert!(get_info(buffer, info::pipe::PACKET_SIZE).is_err());
        assert_eq!(failures((rig.kernel(ADD, "add")?, 2), info::kernel_arg::ALL).len(), 5);
        assert!(failures(unbuilt, info::program::ALL).contains(&"CL_PROGRAM_KERNEL_NAMES"));
        assert!(
            !failures((unbuilt, rig.device), info::build::ALL).contains(&"CL_PROGRAM_BUILD_STATUS")
        );
        let event = rig.user_event()?;
        set_user_event_status(event, ExecutionStatus::COMPLETE)?;
        assert!(get_info(event, info::profiling::END).is_err());
        assert_eq!(failures(event, info::event::ALL), [""; 0]);
        Ok(())
    });
}

#[test]
fn a_kernel_describes_itself() {
    // SAFETY: the rig keeps its handles live, and host memory outlasts its commands.
    on_device(|rig| unsafe {
        let source = "__attribute__((reqd_work_group_size(4, 2, 1)))
            kernel void k(global const float *restrict input, local int *scratch) {}";
        let program = rig.program(source, "-cl-kernel-arg-info")?;
        let kernel = rig.keep(create_kernel(program, "k")?);
        assert_eq!(get_info(kernel, info::kernel::NUM_ARGS)?, 2);
        assert_eq!(get_info(kernel, info::kernel::PROGRAM)?, program);
        assert_eq!(
            get_info((kernel, rig.device), info::work_group::COMPILE_WORK_GROUP_SIZE)?,
            [4, 2, 1]
        );
        assert_eq!(get_info((kernel, 0), info::kernel_arg::NAME)?, "input");
        assert_eq!(get_info((kernel, 0), info::kernel_arg::TYPE_NAME)?, "float*");
        assert_eq!(
            get_info((kernel, 0), info::kernel_arg::TYPE_QUALIFIER)?,
            TypeQualifier::CONST | TypeQualifier::RESTRICT
        );
        assert_eq!(
            get_info((kernel, 1), info::kernel_arg::ADDRESS_QUALIFIER)?,
            AddressQualifier::LOCAL
        );
        Ok(())
    });
}

#[test]
fn sub_groups_cover_their_work_group() {
    // SAFETY: the rig keeps its handles live, and host memory outlasts its commands.
    on_device(|rig| unsafe {
        need!(rig, Need::SubGroups);
        let (kernel, device) = (rig.kernel(ADD, "add")?, rig.device);
        let local = get_info((kernel, device, 1), info::sub_group_for_count::LOCAL_SIZE)?;
        assert_eq!(
            get_info((kernel, device, local), info::sub_group_for_size::SUB_GROUP_COUNT)?,
            1
        );
        let size = get_info((kernel, device, local), info::sub_group_for_size::MAX_SUB_GROUP_SIZE)?;
        assert!(size >= local.iter().product(), "{size} for {local:?}");
        Ok(())
    });
}

#[test]
fn a_raw_query_gives_the_bytes() {
    // SAFETY: the device is live, and every driver knows this parameter.
    on_device(|rig| unsafe {
        let bytes = get_info(rig.device, info::device::raw(info::device::VENDOR_ID.id()))?;
        assert_eq!(bytes, get_info(rig.device, info::device::VENDOR_ID)?.to_ne_bytes());
        Ok(())
    });
}
