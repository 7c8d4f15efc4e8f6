//! What is refused before the driver is called.

use std::ptr::NonNull;

use ocl_core::*;

use crate::buffers::CORNER;
use crate::rig::*;

const MAX: usize = usize::MAX;
const YES: Blocking = Blocking::Yes;

#[test]
fn a_host_slice_must_hold_its_rectangle() {
    // SAFETY: the rig keeps its handles live, and host memory outlasts its commands.
    on_device(|rig| unsafe {
        let buffer = rig.buffer(&counting(27))?;
        let read = enqueue_read_buffer_rect(rig.queue, buffer, YES, CORNER, &mut [0u8; 63], now());
        assert_eq!(
            read.unwrap_err().to_string(),
            "clEnqueueReadBufferRect: the host slice holds 63 bytes, but 64 are needed"
        );
        let write =
            |copy| enqueue_write_buffer_rect(rig.queue, buffer, YES, copy, &[0u8; 107], now());
        assert_refused!(write(CORNER), Problem::HostTooShort { needed: 108, given: 107 });
        assert_refused!(
            write(RectCopy { size: [13, 1, 1], ..CORNER }),
            Problem::PitchTooSmall { pitch: 12, needed: 13, .. }
        );
        assert_refused!(write(RectCopy { size: [8, 0, 1], ..CORNER }), Problem::Empty(_));
        assert_refused!(write(RectCopy { size: [8, 1, MAX], ..CORNER }), Problem::Overflow(_));
        assert_refused!(
            create_buffer(rig.context, RW, 5, HostData::copy(&[0u32])),
            Problem::HostTooShort { needed: 5, given: 4 }
        );
        Ok(())
    });
}

#[test]
fn a_host_slice_must_hold_its_image() {
    // SAFETY: the rig keeps its handles live, and host memory outlasts its commands.
    on_device(|rig| unsafe {
        need!(rig, Need::Images);
        let (image, region) = (rig.image([4, 3], &[0; 12])?, ImageRegion::whole([4, 3, 1]));
        let read = |row| {
            enqueue_read_image(
                rig.queue,
                image,
                YES,
                region,
                Pitch { row, slice: 0 },
                &mut [0u32; 12],
                now(),
            )
        };
        assert_refused!(read(20), Problem::HostTooShort { needed: 56, given: 48 });
        assert_refused!(read(12), Problem::PitchTooSmall { .. });
        assert_refused!(read(MAX / 2), Problem::Overflow(_));
        let write =
            enqueue_write_image(rig.queue, image, YES, region, Pitch::TIGHT, &[0u32; 11], now());
        assert_refused!(write, Problem::HostTooShort { needed: 48, given: 44 });
        assert_refused!(
            rig.image([4, 3], &[0; 11]),
            Problem::HostTooShort { needed: 48, given: 44 }
        );
        assert_refused!(rig.image([MAX / 2, 3], &[0]), Problem::Overflow(_));
        let unknown = ImageFormat::new(ChannelOrder(1), ChannelType::FLOAT);
        assert_refused!(
            create_image_2d(rig.context, RW, unknown, [1, 1], 0, HostData::copy(&[0u32])),
            Problem::UnknownPixelSize(_)
        );
        assert_refused!(
            enqueue_fill_image(rig.queue, image, FillColor::Float([1.0; 4]), region, now()),
            Problem::Conflict(_)
        );
        Ok(())
    });
}

#[test]
fn a_range_must_not_wrap() {
    // SAFETY: the rig keeps its handles live, and host memory outlasts its commands.
    on_device(|rig| unsafe {
        let (queue, buffer) = (rig.queue, rig.buffer(&[0u32; 4])?);
        assert_refused!(
            enqueue_read_buffer(queue, buffer, YES, MAX, &mut [0u8; 2], now()),
            Problem::Overflow(_)
        );
        assert_refused!(
            enqueue_write_buffer(queue, buffer, YES, MAX, &[0u8; 2], now()),
            Problem::Overflow(_)
        );
        assert_refused!(
            enqueue_copy_buffer(queue, buffer, buffer, 0, MAX, 2, now()),
            Problem::Overflow(_)
        );
        assert_refused!(
            enqueue_fill_buffer(queue, buffer, &0u8, MAX, 2, now()),
            Problem::Overflow(_)
        );
        assert_refused!(
            enqueue_map_buffer(queue, buffer, YES, MapFlags::READ, 2, MAX, now()),
            Problem::Overflow(_)
        );
        assert_refused!(create_sub_buffer(buffer, RW, 128, MAX), Problem::Overflow(_));
        assert_refused!(
            enqueue_fill_buffer(queue, buffer, &[0u8; 3], 0, 3, now()),
            Problem::FillPattern { pattern: 3, .. }
        );
        assert_refused!(
            enqueue_fill_buffer(queue, buffer, &0u32, 2, 4, now()),
            Problem::FillPattern { offset: 2, .. }
        );
        assert_refused!(
            enqueue_fill_buffer(queue, buffer, &(), 0, 4, now()),
            Problem::FillPattern { pattern: 0, .. }
        );
        Ok(())
    });
}

#[test]
fn a_string_must_not_hold_a_nul() {
    // SAFETY: the rig keeps its handles live, and host memory outlasts its commands.
    on_device(|rig| unsafe {
        let program = rig.source(ADD)?;
        assert_refused!(rig.source("abc\0"), Problem::InteriorNul { what: "source", position: 3 });
        assert_refused!(
            build_program(program, &[], "-w\0-g", None),
            Problem::InteriorNul { position: 2, .. }
        );
        assert_refused!(
            compile_program(program, &[], "", &[("\0", program)], None),
            Problem::InteriorNul { .. }
        );
        assert_refused!(
            link_program(rig.context, &[], "\0", &[program], None),
            Problem::InteriorNul { .. }
        );
        assert_refused!(create_kernel(program, "add\0x"), Problem::InteriorNul { .. });
        assert_refused!(get_extension_function_address("cl\0"), Problem::InteriorNul { .. });
        Ok(())
    });
}

#[test]
fn a_launch_needs_matching_lists_without_zeros() {
    // SAFETY: every launch is refused.
    on_device(|rig| unsafe {
        let kernel = rig.kernel(ADD, "add")?;
        let launch = |range| enqueue_nd_range_kernel(rig.queue, kernel, range, now());
        assert_refused!(launch(NdRange::new(&[])), Problem::Empty("global size"));
        assert_refused!(launch(NdRange::new(&[4, 0])), Problem::Empty("global size"));
        assert_refused!(launch(NdRange::new(&[4]).local(&[0])), Problem::Empty("local size"));
        assert_refused!(
            launch(NdRange::new(&[4, 4]).local(&[4])),
            Problem::LengthMismatch { given: 1, expected: 2, .. }
        );
        assert_refused!(
            launch(NdRange::new(&[4]).offset(&[0, 0])),
            Problem::LengthMismatch { given: 2, expected: 1, .. }
        );
        assert_refused!(launch(NdRange::new(&[4]).offset(&[MAX])), Problem::Overflow(_));
        assert_refused!(launch(NdRange::new(&[MAX, 2])), Problem::Overflow(_));
        Ok(())
    });
}

#[test]
fn flags_and_lists_must_not_conflict() {
    // SAFETY: the rig keeps its handles live, and host memory outlasts its commands.
    on_device(|rig| unsafe {
        let create = |flags, host| create_buffer(rig.context, flags, 4, host);
        for flags in [
            RW | MemFlags::READ_ONLY,
            MemFlags::HOST_NO_ACCESS | MemFlags::HOST_READ_ONLY,
            MemFlags::COPY_HOST_PTR,
            MemFlags::USE_HOST_PTR,
        ] {
            assert_refused!(create(flags, HostData::NONE), Problem::Conflict(_));
        }
        assert_refused!(
            create(MemFlags::USE_HOST_PTR, HostData::copy(&[0u32])),
            Problem::Conflict(_)
        );
        let flags = MapFlags::READ | MapFlags::WRITE_INVALIDATE_REGION;
        assert_refused!(
            enqueue_map_buffer(rig.queue, rig.buffer(&[0u8])?, YES, flags, 0, 1, now()),
            Problem::Conflict(_)
        );
        assert_refused!(
            create_command_queue(rig.context, rig.device, QueueFlags::ON_DEVICE),
            Problem::Conflict(_)
        );
        assert_refused!(
            create_context(&[rig.device], &[Property::interop_user_sync(true); 2], None),
            Problem::Conflict(_)
        );
        assert_refused!(create_context(&[], &[], None), Problem::Empty(_));
        assert_refused!(
            link_program(rig.context, &[], "", &[rig.source(ADD)?; 2], None),
            Problem::Conflict(_)
        );
        assert_refused!(
            create_sub_devices(rig.device, Partition::ByCounts(&[1, 0, 1])),
            Problem::Empty(_)
        );
        assert_refused!(
            enqueue_svm_memcpy(rig.queue, YES, &mut [0u8; 2][..], &[0; 3][..], now()),
            Problem::LengthMismatch { .. }
        );
        Ok(())
    });
}

/// A call that needs something of the device.
pub(crate) type Attempt<'a> = (Need, &'a dyn Fn() -> Result<()>);

/// Asserts that each call whose need the device lacks is refused for it. Gives their number.
pub(crate) fn assert_gated(rig: &Rig, attempts: &[Attempt<'_>]) -> usize {
    let lacking = attempts.iter().filter(|(need, _)| !rig.offers.supports(*need));
    let check = |(need, attempt): &&Attempt<'_>| {
        let error = attempt().expect_err("the call was accepted");
        assert!(
            matches!(error, Error::Unsupported { need: named, .. } if named == *need),
            "{error}"
        );
        assert!(error.to_string().contains(rig.offers.name()), "{error}");
    };
    lacking.inspect(check).count()
}

#[test]
fn what_the_device_lacks_never_reaches_the_driver() {
    // SAFETY: only calls that the device lacks are made, and each is refused.
    on_device(|rig| unsafe {
        let Rig { context, device, queue, .. } = *rig;
        let (kernel, nowhere) = (rig.kernel(ADD, "add")?, NonNull::<u8>::dangling());
        let on_device = QueueFlags::ON_DEVICE | QueueFlags::OUT_OF_ORDER;
        let mipmapped = ImageDesc { mip_levels: 2, ..ImageDesc::new(MemType::IMAGE2D, [4, 4, 1]) };
        let fine = MemFlags::SVM_FINE_GRAIN_BUFFER;
        let refused = assert_gated(
            rig,
            &[
                (Need::V2_1, &|| clone_kernel(kernel).map(drop)),
                (Need::V3_0, &|| set_context_destructor_callback(context, || ())),
                (Need::V3_0, &|| get_info(device, info::device::NUMERIC_VERSION).map(drop)),
                (Need::MutableQueues, &|| {
                    set_command_queue_property(queue, QueueFlags::PROFILING, true).map(drop)
                }),
                (Need::SubDevices, &|| create_sub_devices(device, Partition::Equally(1)).map(drop)),
                (Need::HostTimer, &|| get_host_timer(device).map(drop)),
                (Need::DeviceQueues, &|| {
                    create_command_queue_with_properties(context, device, on_device, &[]).map(drop)
                }),
                (Need::ReplaceableDeviceQueue, &|| {
                    set_default_device_command_queue(context, device, queue)
                }),
                (Need::Pipes, &|| create_pipe(context, RW, 4, 4).map(drop)),
                (Need::Il, &|| create_program_with_il(context, ocl_testkit::SCALE_SPIRV).map(drop)),
                (Need::SubGroups, &|| {
                    get_info((kernel, device), info::sub_group::MAX_NUM_SUB_GROUPS).map(drop)
                }),
                (Need::NativeKernels, &|| enqueue_native_kernel(queue, &[], |_| (), now())),
                (Need::Svm, &|| svm_alloc(context, RW, 4, 0).map(drop)),
                (Need::Svm, &|| svm_free(context, nowhere)),
                (Need::Svm, &|| set_kernel_arg_svm_pointer(kernel, 0, nowhere.as_ptr())),
                (Need::SvmFineGrain, &|| svm_alloc(context, fine, 4, 0).map(drop)),
                (Need::SvmAtomics, &|| {
                    svm_alloc(context, fine | MemFlags::SVM_ATOMICS, 4, 0).map(drop)
                }),
                (Need::Usm, &|| host_mem_alloc_intel(context, UsmFlags::empty(), 4, 0).map(drop)),
                (Need::CommandBuffers, &|| {
                    create_command_buffer_khr(queue, CommandBufferFlags::empty()).map(drop)
                }),
                (Need::Extension("cl_khr_mipmap_image"), &|| {
                    create_image(context, RW, RGBA8, mipmapped, HostData::NONE).map(drop)
                }),
            ],
        );
        assert!(refused > 0);
        Ok(())
    });
}
