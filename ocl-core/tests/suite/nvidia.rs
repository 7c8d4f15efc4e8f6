//! The ways round NVIDIA's faults. Other drivers take them too, under its name.

use ocl_core::sys::*;
use ocl_core::*;
use ocl_fault_driver::{Faults, Reply, Setup};
use ocl_testkit::{driver_bug, require};

use crate::rig::*;

fn as_nvidia(body: impl FnOnce(&Rig, &'static Faults) -> Result<()>) {
    ocl_fault_driver::run(Setup::default(), |faults| {
        let _name = faults.reply("clGetPlatformInfo", CL_PLATFORM_NAME, *b"NVIDIA CUDA\0");
        on_device(|rig| {
            driver_bug!(
                rig.offers.name().contains("llvmpipe"),
                "Rusticl needs ways round faults of its own"
            );
            body(rig, faults)
        });
        assert_eq!(faults.live(), Default::default());
    });
}

#[test]
fn a_fill_reaches_every_byte_far_into_a_buffer() {
    const GIB: usize = 1 << 30;
    // SAFETY: the rig keeps its handles live, and the transfers block.
    as_nvidia(|rig, faults| unsafe {
        // Only a GPU is quick enough for the size at which the fault shows.
        let is_gpu = get_info(rig.device, info::device::TYPE)? == DeviceType::GPU;
        let (start, end) = if is_gpu { (1, 4 * GIB + 5) } else { (GIB - 3, GIB + 5) };
        let fits = get_info(rig.device, info::device::MAX_MEM_ALLOC_SIZE)? > end as u64;
        require!(fits, "a buffer of over a gibibyte");
        let buffer =
            rig.keep(create_buffer(rig.context, MemFlags::READ_WRITE, end + 1, HostData::NONE)?);
        for at in [start - 1, end] {
            enqueue_write_buffer(rig.queue, buffer, Blocking::Yes, at, &[1u8], now())?;
        }
        enqueue_fill_buffer(rig.queue, buffer, &7u8, start, end - start, now())?;
        assert_eq!(faults.calls("clEnqueueCopyBuffer"), (end - start).div_ceil(32 << 20));
        for (at, expected) in [(start - 1, [1, 7]), (GIB - 1, [7, 7]), (end - 1, [7, 1])] {
            let mut found = [0u8; 2];
            enqueue_read_buffer(rig.queue, buffer, Blocking::Yes, at, &mut found, now())?;
            assert_eq!(found, expected, "at {at}");
        }
        Ok(())
    });
}

#[test]
fn commands_that_move_nothing_keep_their_order() {
    // SAFETY: the rig keeps its handles live, and the address is not used.
    as_nvidia(|rig, faults| unsafe {
        driver_bug!(
            rig.offers.name().contains("Oclgrind"),
            "Oclgrind's flush blocks on an unset user event"
        );
        let (queue, buffer) = (rig.queue, rig.buffer(&[1u32])?);
        let _at_once = faults
            .intercept("clEnqueueMapBuffer", |_| Reply::created(std::ptr::dangling_mut::<u8>()));
        rig.ordered(CommandType::MARKER, |order| {
            enqueue_map_buffer(
                queue,
                buffer,
                Blocking::No,
                MapFlags::WRITE_INVALIDATE_REGION,
                0,
                4,
                order,
            )
        })?;
        rig.ordered(CommandType::MARKER, |order| {
            enqueue_migrate_mem_objects(queue, &[buffer], MigrationFlags::empty(), order)
        })?;
        assert_eq!(faults.calls("clEnqueueMigrateMemObjects"), 0);
        Ok(())
    });
}

#[test]
fn layers_are_copied_to_the_right_place() {
    // SAFETY: the rig keeps its handles live, and the reads block.
    as_nvidia(|rig, faults| unsafe {
        let (queue, pixels) = (rig.queue, counting(6));
        let (from, to) = (rig.buffer(&pixels)?, rig.buffer(&[0u32; 5])?);
        let rows =
            rig.image_of(ImageDesc::new(MemType::IMAGE1D_ARRAY, [2, 3, 1]), HostData::NONE)?;
        enqueue_copy_buffer_to_image(queue, from, rows, 0, ImageRegion::whole([2, 3, 1]), now())?;
        let later = ImageRegion { origin: [0, 1, 0], size: [2, 2, 1] };
        enqueue_copy_image_to_buffer(queue, rows, to, later, 4, now())?;
        assert_eq!(rig.read(to)?[1..], pixels[2..]);
        assert_eq!(faults.calls("clEnqueueCopyImage"), 5);

        let (size, mut found) = ([2, 1, 3], [0u32; 6]);
        let pictures =
            rig.image_of(ImageDesc::new(MemType::IMAGE2D_ARRAY, size), HostData::NONE)?;
        let whole = ImageRegion::whole(size);
        enqueue_copy_buffer_to_image(queue, from, pictures, 0, whole, now())?;
        enqueue_copy_image(
            queue,
            pictures,
            pictures,
            ImageRegion::whole([2, 1, 1]),
            [0, 0, 2],
            now(),
        )?;
        enqueue_read_image(queue, pictures, Blocking::Yes, whole, Pitch::TIGHT, &mut found, now())?;
        assert_eq!(found[..], [&pixels[..4], &pixels[..2]].concat());

        let (odd, mut spaced) = (Pitch { row: 8, slice: 12 }, [9u32; 8]);
        enqueue_read_image(queue, pictures, Blocking::Yes, whole, odd, &mut spaced, now())?;
        assert_eq!(
            spaced.chunks(3).flat_map(|slice| &slice[..2]).collect::<Vec<_>>(),
            Vec::from_iter(&found)
        );
        assert_eq!((spaced[2], spaced[5], faults.calls("clEnqueueReadImage")), (9, 9, 4));
        Ok(())
    });
}

#[test]
fn a_rectangle_can_end_where_its_buffer_does() {
    // SAFETY: the rig keeps its handles live, and the transfers block.
    as_nvidia(|rig, faults| unsafe {
        faults.intercept("clEnqueueReadBufferRect", |call| {
            let [origin, size] =
                ["buffer_origin", "region"].map(|it| *call.get::<*const [usize; 3]>(it));
            let [row, slice] =
                ["buffer_row_pitch", "buffer_slice_pitch"].map(|it| call.get::<usize>(it));
            let wanted = ((origin[1] + size[1]) * row).max((origin[2] + size[2]) * slice);
            let buffer = Mem::from_raw(call.get("buffer")).unwrap();
            let fits = wanted <= get_info(buffer, info::mem::SIZE).unwrap();
            if fits { call.forward() } else { Reply::status(CL_INVALID_VALUE) }
        });
        let (queue, pitch) = (rig.queue, Pitch { row: 20, slice: 100 });
        for origin in [[0, 0, 0], [4, 1, 1]] {
            for size @ [_, rows, slices] in [[8, 1, 1], [8, 3, 1], [8, 1, 2], [8, 2, 2], [8, 3, 3]]
            {
                let (inside, tight) = (Rect { origin, pitch }, Rect::default());
                let span = inside.span(size).unwrap();
                let (data, mut expected) = (counting(2 * rows * slices), vec![0; span.end / 4]);
                let blank = || rig.buffer(&vec![0u32; span.end / 4]);
                let (written, copied) = (blank()?, blank()?);
                for (index, row) in data.chunks(2).enumerate() {
                    let at = span.start / 4 + index % rows * 5 + index / rows * 25;
                    expected[at..at + 2].copy_from_slice(row);
                }
                let between = |from, to| RectCopy { from, to, size };
                let (up, down) = (between(tight, inside), between(inside, tight));
                enqueue_write_buffer_rect(queue, written, Blocking::Yes, up, &data, now())?;
                enqueue_copy_buffer_rect(queue, written, copied, between(inside, inside), now())?;
                let mut found = vec![0; data.len()];
                enqueue_read_buffer_rect(queue, copied, Blocking::Yes, down, &mut found, now())?;
                assert_eq!((found, rig.read(copied)?), (data, expected), "{size:?} at {origin:?}");
            }
        }
        Ok(())
    });
}

#[test]
fn svm_is_asked_for_again() {
    // SAFETY: the rig keeps its context live, and nothing uses the allocation.
    as_nvidia(|rig, faults| unsafe {
        require!(rig.offers.supports(Need::Svm), "SVM");
        let allocate = || svm_alloc(rig.context, MemFlags::READ_WRITE, 64, 0);
        faults.fail_once("clSVMAlloc", 1, CL_OUT_OF_RESOURCES);
        svm_free(rig.context, allocate()?.cast())?;
        faults.fail_from("clSVMAlloc", 1, CL_OUT_OF_RESOURCES);
        assert_eq!(allocate().unwrap_err().code(), Some(ErrorCode::MEM_OBJECT_ALLOCATION_FAILURE));
        Ok(())
    });
}

#[test]
fn a_pattern_that_is_taken_for_svm_is_moved() {
    // SAFETY: the rig keeps its handles live, the read blocks, and then nothing uses the allocation.
    as_nvidia(|rig, faults| unsafe {
        require!(rig.offers.supports(Need::Svm), "SVM");
        let (svm, pattern) = (svm_alloc(rig.context, MemFlags::READ_WRITE, 16, 0)?, [1u32, 2]);
        let (words, mistaken) = (crate::shared_memory::words(svm), pattern.as_ptr().addr());
        faults.intercept("clEnqueueSVMMemFill", move |call| {
            let is_refused = call.get::<usize>("pattern") == mistaken;
            if is_refused { Reply::status(CL_INVALID_VALUE) } else { call.forward() }
        });
        enqueue_svm_mem_fill(rig.queue, words, &pattern, now())?;
        let mut found = [0u32; 4];
        enqueue_svm_memcpy(rig.queue, Blocking::Yes, &raw mut found[..], words, now())?;
        assert_eq!((found, faults.calls("clEnqueueSVMMemFill")), ([1, 2, 1, 2], 2));
        svm_free(rig.context, svm.cast())
    });
}

#[test]
fn a_command_in_parts_fails_only_with_none_of_them_pending() {
    // SAFETY: the rig keeps its handles live.
    as_nvidia(|rig, faults| unsafe {
        let (from, to) = (rig.buffer(&[1u32, 2, 3])?, rig.buffer(&[0u32; 2])?);
        let gapped = Rect { origin: [0; 3], pitch: Pitch { row: 8, slice: 0 } };
        let copy = RectCopy { from: gapped, to: Rect::default(), size: [4, 2, 1] };
        let rule = faults.fail_once("clEnqueueCopyBufferRect", 2, CL_OUT_OF_HOST_MEMORY);
        let (result, calls) =
            faults.log(|| enqueue_copy_buffer_rect(rig.queue, from, to, copy, now()));
        assert!(
            result.is_err() && calls.ends_with(&["clWaitForEvents", "clReleaseEvent"]),
            "{calls:?}"
        );
        rule.remove();
        let rule = faults.fail_once("clReleaseEvent", 1, CL_OUT_OF_HOST_MEMORY);
        enqueue_copy_buffer_rect(rig.queue, from, to, copy, now())?;
        assert_eq!((rule.remove().len(), rig.read(to)?), (1, vec![1, 3]));
        Ok(())
    });
}
