use ocl_core::*;

use crate::buffers::{CORNER, CORNER_COPIED};
use crate::devices::assert_counted;
use crate::images::PATCH;
use crate::rig::*;
use crate::shared_memory::words;

/// Records commands, and runs them once.
unsafe fn replay(
    rig: &Rig,
    record: impl FnOnce(CommandBuffer) -> Result<SyncPoint>,
) -> Result<CommandBuffer> {
    // SAFETY: the rig keeps its handles live, and the caller answers for the commands.
    unsafe {
        let commands = rig.keep(create_command_buffer_khr(rig.queue, CommandBufferFlags::empty())?);
        record(commands)?;
        assert_eq!(get_info(commands, info::command_buffer::STATE)?, CommandBufferState::RECORDING);
        finalize_command_buffer_khr(commands)?;
        assert_counted(commands, info::command_buffer::REFERENCE_COUNT)?;
        rig.ordered(CommandType::COMMAND_BUFFER_KHR, |order| {
            enqueue_command_buffer_khr(None, commands, order)
        })?;
        Ok(commands)
    }
}

#[test]
fn buffer_commands_run_each_time_they_are_enqueued() {
    // SAFETY: the rig keeps its handles live, and each work-item touches its own value.
    on_device(|rig| unsafe {
        need!(rig, Need::CommandBuffers);
        let (sums, log, add) =
            (rig.buffer(&[1u32, 2])?, rig.buffer(&[0u32; 3])?, rig.kernel(ADD, "add")?);
        set_kernel_arg(add, 0, &sums)?;
        set_kernel_arg(add, 1, &10u32)?;
        let commands = replay(rig, |commands| {
            let added = command_nd_range_kernel_khr(commands, add, NdRange::new(&[2]), &[])?;
            let filled = command_fill_buffer_khr(commands, log, &7u32, 4, 8, &[])?;
            let both = command_barrier_with_wait_list_khr(commands, &[added, filled])?;
            command_copy_buffer_khr(commands, sums, log, 4, 8, 4, &[both])
        })?;
        assert_eq!(rig.read(log)?, [0, 7, 12]);
        enqueue_command_buffer_khr(Some(rig.queue), commands, now())?;
        assert_eq!(rig.read(log)?, [0, 7, 22]);
        assert_eq!(get_info(commands, info::command_buffer::QUEUES)?, [rig.queue]);
        Ok(())
    });
}

#[test]
fn a_rectangle_is_recorded() {
    // SAFETY: the rig keeps its handles live, and host memory outlasts its commands.
    on_device(|rig| unsafe {
        need!(rig, Need::CommandBuffers);
        let (from, to) = (rig.buffer(&counting(27))?, rig.buffer(&[0u32; 16])?);
        replay(rig, |commands| command_copy_buffer_rect_khr(commands, from, to, CORNER, &[]))?;
        assert_eq!(rig.read(to)?, CORNER_COPIED);
        Ok(())
    });
}

#[test]
fn image_commands_are_recorded() {
    // SAFETY: the rig keeps its handles live, and host memory outlasts its commands.
    on_device(|rig| unsafe {
        need!(rig, Need::CommandBuffers);
        need!(rig, Need::Images);
        let (from, to) = (rig.image([4, 3], &counting(12))?, rig.image([4, 3], &[0; 12])?);
        let buffer = rig.buffer(&[99u32; 5])?;
        replay(rig, |commands| {
            let (color, last_row) =
                (FillColor::Uint([1; 4]), ImageRegion { origin: [0, 2, 0], size: [2, 1, 1] });
            let filled = command_fill_image_khr(commands, to, color, last_row, &[])?;
            let copied = command_copy_image_khr(commands, from, to, PATCH, [0; 3], &[filled])?;
            let out =
                command_copy_image_to_buffer_khr(commands, from, buffer, PATCH, 4, &[copied])?;
            command_copy_buffer_to_image_khr(commands, buffer, to, 0, PATCH, &[out])
        })?;
        assert_eq!(
            rig.pixels(to, [4, 3, 1])?,
            [6, 7, 0, 0, 10, 11, 99, 6, 0x01010101, 0x01010101, 7, 10]
        );
        Ok(())
    });
}

#[test]
fn svm_commands_are_recorded() {
    // SAFETY: the allocations are freed after their last command.
    on_device(|rig| unsafe {
        need!(rig, Need::CommandBuffers);
        need!(rig, Need::Svm);
        let (from, to) = (svm_alloc(rig.context, RW, 8, 0)?, svm_alloc(rig.context, RW, 8, 0)?);
        replay(rig, |commands| {
            let filled = command_svm_mem_fill_khr(commands, words(from), &5u32, &[])?;
            command_svm_memcpy_khr(commands, words(to), words(from), &[filled])
        })?;
        let mut copy = [0; 2];
        enqueue_svm_memcpy(rig.queue, Blocking::Yes, &mut copy[..], words(to), now())?;
        assert_eq!(copy, [5, 5]);
        enqueue_svm_free(rig.queue, &[from.cast(), to.cast()], None, now())?;
        Ok(())
    });
}
