use std::ptr::NonNull;

use ocl_core::*;

use crate::rig::*;

#[test]
fn write_and_read_move_data_at_their_offsets() {
    // SAFETY: the rig keeps its handles live, and host memory outlasts its commands.
    on_device(|rig| unsafe {
        let buffer = rig.buffer(&[0u32; 4])?;
        rig.ordered(CommandType::WRITE_BUFFER, |order| {
            enqueue_write_buffer(rig.queue, buffer, Blocking::No, 4, &[7u32, 8], order)
        })?;
        enqueue_write_buffer(rig.queue, buffer, Blocking::Yes, 12, &[9u32], now())?;
        assert_eq!(rig.read(buffer)?, [0, 7, 8, 9]);

        let mut tail = [0u32; 2];
        rig.ordered(CommandType::READ_BUFFER, |order| {
            enqueue_read_buffer(rig.queue, buffer, Blocking::No, 8, &mut tail, order)
        })?;
        assert_eq!(tail, [8, 9]);
        Ok(())
    });
}

#[test]
fn copy_and_fill_change_only_their_ranges() {
    // SAFETY: the rig keeps its handles live, and host memory outlasts its commands.
    on_device(|rig| unsafe {
        let (from, to) = (rig.buffer(&[1u32, 2, 3, 4])?, rig.buffer(&[0u32; 6])?);
        rig.ordered(CommandType::COPY_BUFFER, |order| {
            enqueue_copy_buffer(rig.queue, from, to, 4, 16, 8, order)
        })?;
        rig.ordered(CommandType::FILL_BUFFER, |order| {
            enqueue_fill_buffer(rig.queue, to, &[5u32, 6], 8, 8, order)
        })?;
        assert_eq!(rig.read(to)?, [0, 0, 5, 6, 2, 3]);
        assert_eq!(rig.read(from)?, [1, 2, 3, 4]);
        Ok(())
    });
}

#[test]
fn commands_on_no_bytes_succeed_and_keep_their_order() {
    // SAFETY: the rig keeps its handles live, and host memory outlasts its commands.
    on_device(|rig| unsafe {
        let buffer = rig.buffer(&[1u32])?;
        enqueue_read_buffer::<u8>(rig.queue, buffer, Blocking::Yes, 0, &mut [], now())?;
        enqueue_write_buffer::<u8>(rig.queue, buffer, Blocking::Yes, 0, &[], now())?;
        enqueue_fill_buffer(rig.queue, buffer, &0u32, 0, 0, now())?;
        rig.ordered(CommandType::MARKER, |order| {
            enqueue_copy_buffer(rig.queue, buffer, buffer, 0, 0, 0, order)
        })?;
        assert_eq!(rig.read(buffer)?, [1]);
        Ok(())
    });
}

/// 2×2×2 values, from a 3×3×3 cube at (1, 1, 1) to a 4×2×2 block at (2, 0, 0).
pub(crate) const CORNER: RectCopy = RectCopy {
    from: Rect { origin: [4, 1, 1], pitch: Pitch { row: 12, slice: 36 } },
    to: Rect { origin: [8, 0, 0], pitch: Pitch { row: 16, slice: 0 } },
    size: [8, 2, 2],
};
pub(crate) const CORNER_COPIED: [u32; 16] =
    [0, 0, 13, 14, 0, 0, 16, 17, 0, 0, 22, 23, 0, 0, 25, 26];

#[test]
fn rectangles_are_read_written_and_copied() {
    // SAFETY: the rig keeps its handles live, and host memory outlasts its commands.
    on_device(|rig| unsafe {
        let cube = counting(27);
        let from = rig.buffer(&cube)?;
        let (mut read, written, copied) =
            ([0u32; 16], rig.buffer(&[0u32; 16])?, rig.buffer(&[0u32; 16])?);
        rig.ordered(CommandType::READ_BUFFER_RECT, |order| {
            enqueue_read_buffer_rect(rig.queue, from, Blocking::No, CORNER, &mut read, order)
        })?;
        rig.ordered(CommandType::WRITE_BUFFER_RECT, |order| {
            enqueue_write_buffer_rect(rig.queue, written, Blocking::No, CORNER, &cube, order)
        })?;
        rig.ordered(CommandType::COPY_BUFFER_RECT, |order| {
            enqueue_copy_buffer_rect(rig.queue, from, copied, CORNER, order)
        })?;
        assert_eq!(read, CORNER_COPIED);
        assert_eq!(rig.read(written)?, CORNER_COPIED);
        assert_eq!(rig.read(copied)?, CORNER_COPIED);
        Ok(())
    });
}

#[test]
fn a_map_shows_its_range_and_an_unmap_keeps_the_changes() {
    // SAFETY: the rig keeps its handles live, and the map is used only while it lasts.
    on_device(|rig| unsafe {
        let buffer = rig.buffer(&[1u32, 2, 3, 4])?;
        let flags = MapFlags::READ | MapFlags::WRITE;
        let mapped = rig.ordered(CommandType::MAP_BUFFER, |order| {
            enqueue_map_buffer(rig.queue, buffer, Blocking::No, flags, 4, 8, order)
        })?;
        assert_eq!(mapped.len(), 8);
        assert_eq!(mapped.cast::<[u32; 2]>().replace([8, 9]), [2, 3]);
        rig.ordered(CommandType::UNMAP_MEM_OBJECT, |order| {
            enqueue_unmap_mem_object(rig.queue, buffer, mapped.cast(), order)
        })?;
        assert_eq!(rig.read(buffer)?, [1, 8, 9, 4]);
        Ok(())
    });
}

#[test]
fn a_sub_buffer_is_a_view_of_its_parent() {
    // SAFETY: the rig keeps its handles live, and host memory outlasts its commands.
    on_device(|rig| unsafe {
        let offset = get_info(rig.device, info::device::MEM_BASE_ADDR_ALIGN)? as usize / 8;
        let first = offset as u32 / 4;
        let parent = rig.buffer(&counting(offset / 4 + 3))?;
        let view = rig.keep(create_sub_buffer(parent, MemFlags::empty(), offset, 8)?);
        assert_eq!(rig.read(view)?, [first, first + 1]);
        assert_eq!(get_info(view, info::mem::ASSOCIATED_MEMOBJECT)?, Some(parent));
        assert_eq!(get_info(view, info::mem::OFFSET)?, offset);
        assert_eq!(get_info(parent, info::mem::ASSOCIATED_MEMOBJECT)?, None);
        Ok(())
    });
}

#[test]
fn adopted_memory_is_the_buffers_storage() {
    // SAFETY: the memory is freed by the buffer's destructor callback, and no sooner.
    on_device(|rig| unsafe {
        let mut memory = vec![1u32, 2, 3];
        let storage = NonNull::from(&mut memory[..]);
        let buffer =
            rig.keep(create_buffer(rig.context, RW, 12, HostData::adopt(storage.as_ptr()))?);
        set_mem_object_destructor_callback(buffer, move || drop(memory))?;
        assert_eq!(get_info(buffer, info::mem::FLAGS)?, RW | MemFlags::USE_HOST_PTR);
        assert_eq!(get_info(buffer, info::mem::HOST_PTR)?, storage.as_ptr().cast());
        assert_eq!(rig.read(buffer)?, [1, 2, 3]);
        Ok(())
    });
}

#[test]
fn a_buffer_is_created_with_properties() {
    // SAFETY: the rig keeps its handles live, and host memory outlasts its commands.
    on_device(|rig| unsafe {
        need!(rig, Need::V3_0);
        let data = HostData::copy(&[4u32, 5]);
        let buffer = rig.keep(create_buffer_with_properties(rig.context, &[], RW, 8, data)?);
        assert_eq!(rig.read(buffer)?, [4, 5]);
        Ok(())
    });
}

#[test]
fn migration_keeps_the_contents() {
    // SAFETY: the rig keeps its handles live, and host memory outlasts its commands.
    on_device(|rig| unsafe {
        let buffers = [rig.buffer(&[1u32])?, rig.buffer(&[2u32])?];
        rig.ordered(CommandType::MIGRATE_MEM_OBJECTS, |order| {
            enqueue_migrate_mem_objects(rig.queue, &buffers, MigrationFlags::empty(), order)
        })?;
        assert_eq!([rig.read(buffers[0])?, rig.read(buffers[1])?], [[1], [2]]);
        Ok(())
    });
}

#[test]
fn a_pipe_carries_packets_between_kernels() {
    // SAFETY: the rig keeps its handles live, and each work-item touches its own value.
    on_device(|rig| unsafe {
        need!(rig, Need::Pipes);
        let source = "
            kernel void put(global uint *v, write_only pipe uint p) { write_pipe(p, v); }
            kernel void take(global uint *v, read_only pipe uint p) { read_pipe(p, v); }";
        let program = rig.program(source, "-cl-std=CL2.0")?;
        let pipe = rig.keep(create_pipe(rig.context, MemFlags::empty(), 4, 16)?);
        assert_eq!(get_info(pipe, info::pipe::PACKET_SIZE)?, 4);
        assert_eq!(get_info(pipe, info::pipe::MAX_PACKETS)?, 16);
        for (name, value) in [("put", 42), ("take", 0)] {
            let kernel = rig.keep(create_kernel(program, name)?);
            set_kernel_arg(kernel, 1, &pipe)?;
            assert_eq!(rig.apply(kernel, &[value])?, [42]);
        }
        Ok(())
    });
}
