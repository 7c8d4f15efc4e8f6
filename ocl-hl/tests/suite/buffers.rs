//! Making, filling and copying buffers.

use std::sync::mpsc::channel;

use ocl_hl::types::Float4;
use ocl_hl::{Buffer, ErrorKind, HostAccess, KernelAccess, PageAligned, Pod, Queue, Rect, info};

use crate::rig::*;

#[test]
fn new_and_recycled_buffers_hold_zeros() -> Result<()> {
    let queue = Queue::auto()?;
    for len in [1, 7, 4096, 100_001] {
        for trims in [false, true] {
            Buffer::from_slice(&queue, &vec![0xAAu8; len])?.to_vec(&queue)?;
            if trims {
                queue.context().trim_pool();
            }
            let mut buffer = Buffer::<u8>::zeroed(&queue, len)?;
            buffer.write(&queue, ..1, &[0])?;
            assert_eq!(buffer.to_vec(&queue)?, vec![0; len]);
        }
    }
    Ok(())
}

#[test]
fn every_first_use_sees_zeros() -> Result<()> {
    let queue = Queue::auto()?;
    let add = slow_add(&queue)?;
    let recycled = || -> Result<Buffer<u32>> {
        drop(Buffer::from_slice(&queue, &[9u32; 512])?);
        Ok(Buffer::zeroed(&queue, 512)?)
    };
    assert_eq!(*recycled()?.map(&queue, ..)?, [0; 512]);
    assert_eq!(*recycled()?.map_mut(&queue, ..)?, [0; 512]);
    assert_eq!(recycled()?.to_buffer(&queue)?.to_vec(&queue)?, [0; 512]);
    assert_eq!(recycled()?.view(256..)?.to_vec(&queue)?, [0; 256]);

    let mut buffer = recycled()?;
    buffer.view_mut(..256)?.fill(&queue, .., 1)?;
    assert_eq!(buffer.to_vec(&queue)?, [[1; 256], [0; 256]].concat());
    let mut buffer = recycled()?;
    // SAFETY: work-item i touches only element i.
    unsafe { add.launch(&queue, 2, (&mut buffer, 1)) }?;
    assert_eq!(buffer.read_vec(&queue, ..3)?, [1, 1, 0]);
    Ok(())
}

#[test]
fn empty_buffers_do_nothing() -> Result<()> {
    let queue = Queue::auto()?;
    let (mut empty, mut full) =
        (Buffer::<u32>::zeroed(&queue, 0)?, Buffer::from_slice(&queue, &[1, 2])?);
    empty.write(&queue, .., &[])?;
    empty.fill(&queue, .., 3)?;
    empty.copy_from(&queue, .., &full, 2..)?;
    empty.migrate(&queue)?;
    full.copy_from(&queue, 1..1, &empty, ..)?;
    full.fill(&queue, 2.., 9)?;
    full.write_async(&queue, 2.., [])?.wait()?;
    // SAFETY: there are no work-items.
    unsafe { slow_add(&queue)?.launch_async(&queue, 0, (&mut empty, 1)) }?.wait()?;
    assert!(empty.to_vec(&queue)?.is_empty() && empty.map_mut(&queue, ..)?.is_empty());
    assert!(full.view(2..)?.is_empty() && Buffer::<u8>::from_slice(&queue, &[])?.is_empty());
    assert_eq!(full.to_vec(&queue)?, [1, 2]);
    Ok(())
}

#[test]
fn sizes_and_ranges_that_overflow_are_refused() -> Result<()> {
    let queue = Queue::auto()?;
    let wraps_to_16_bytes = usize::MAX / 4 + 5;
    let limit = queue.device().info(info::device::MAX_MEM_ALLOC_SIZE)?.to_string();
    assert_refused(
        Buffer::<u32>::zeroed(&queue, wraps_to_16_bytes),
        ErrorKind::OutOfRange,
        &[&limit],
    );
    assert_refused(PageAligned::<u32>::zeroed(wraps_to_16_bytes), ErrorKind::OutOfMemory, &[]);

    let mut buffer = Buffer::from_slice(&queue, &counting(4))?;
    assert_refused(buffer.fill(&queue, 2..5, 0), ErrorKind::OutOfRange, &["2..5", "0..4"]);
    assert_refused(buffer.fill(&queue, 0..=usize::MAX, 0), ErrorKind::OutOfRange, &[]);
    assert_refused(buffer.fill(&queue, wraps_to_16_bytes.., 0), ErrorKind::OutOfRange, &[]);
    assert_refused(buffer.map(&queue, 5..), ErrorKind::OutOfRange, &[]);
    assert_refused(buffer.view(..wraps_to_16_bytes), ErrorKind::OutOfRange, &[]);
    for shape in [[usize::MAX, 2], [usize::MAX / 4, usize::MAX], [2, 1], [4, 2]] {
        assert_refused(
            buffer.fill(&queue, Rect::new(shape, [0..1, 0..2]), 0),
            ErrorKind::OutOfRange,
            &[],
        );
    }
    assert_eq!(buffer.to_vec(&queue)?, counting(4));
    Ok(())
}

#[test]
fn fills_take_elements_of_any_size() -> Result<()> {
    fn check<T: Pod + PartialEq>(queue: &Queue, value: T) -> Result<()> {
        let len = 70_000 / size_of::<T>() + 9;
        for range in [0..len, 1..2, 3..len - 2, 8..len - 1] {
            let (mut buffer, mut expected) = (Buffer::zeroed(queue, len)?, vec![T::zeroed(); len]);
            buffer.fill(queue, range.clone(), value)?;
            expected[range.clone()].fill(value);
            assert!(
                buffer.to_vec(queue)? == expected,
                "{} in {range:?}",
                std::any::type_name::<T>()
            );
        }
        Ok(())
    }
    let queue = Queue::auto()?;
    check(&queue, 7u8)?;
    check(&queue, 0x0102u16)?;
    check(&queue, 0x0505_0505u32)?;
    check(&queue, Float4::new([1.0, 2.0, 3.0, 4.0]))?;
    check(&queue, [1u8, 2, 3])?;
    check(&queue, [6u32; 3])?;
    check(&queue, std::array::from_fn::<u32, 32, _>(|at| at as u32))?;
    check(&queue, std::array::from_fn::<u32, 64, _>(|at| at as u32))
}

#[test]
fn copies_within_a_buffer_may_overlap() -> Result<()> {
    let queue = Queue::auto()?;
    for (from, to) in [(0..4, 6), (0..8, 2), (3..10, 0), (2..5, 2)] {
        let (mut buffer, mut expected) = (Buffer::from_slice(&queue, &counting(10))?, counting(10));
        buffer.copy_within(&queue, from.clone(), to..to + from.len())?;
        expected.copy_within(from, to);
        assert_eq!(buffer.to_vec(&queue)?, expected);
    }
    Ok(())
}

#[test]
fn rectangles_are_filled_and_copied() -> Result<()> {
    let queue = Queue::auto()?;
    let source = Buffer::from_slice(&queue, &counting(24))?;
    let mut target = Buffer::zeroed(&queue, 12)?;
    let corner = Rect::new([4, 3, 2], [2..4, 2..3, 0..2]);
    target.copy_from(&queue, Rect::new([3, 2, 2], [0..2, 1..2, 0..2]), &source, &corner)?;
    assert_eq!(target.to_vec(&queue)?, [0, 0, 0, 11, 12, 0, 0, 0, 0, 23, 24, 0]);
    target.copy_from(&queue, 1..5, &source, &corner)?;
    target.fill(&queue, Rect::new([4, 3], [3..4, 1..3]), 99)?;
    assert_eq!(target.to_vec(&queue)?, [0, 11, 12, 23, 24, 0, 0, 99, 0, 23, 24, 99]);
    target.copy_within(&queue, 1..5, Rect::new([6, 2], [0..2, 0..2]))?;
    assert_eq!(target.to_vec(&queue)?, [11, 12, 12, 23, 24, 0, 23, 24, 0, 23, 24, 99]);

    assert_refused(
        target.copy_from(&queue, ..3, &source, &corner),
        ErrorKind::LengthMismatch,
        &["[2, 1, 2]", "[3, 1, 1]"],
    );
    let column = Rect::new([3, 4], [0..1, 0..4]);
    assert_refused(
        target.copy_from(&queue, column, &source, &corner),
        ErrorKind::LengthMismatch,
        &[],
    );
    Ok(())
}

#[test]
fn casts_keep_the_bytes() -> Result<()> {
    let queue = Queue::auto()?;
    let mut floats = Buffer::from_slice(&queue, &[1.0f32, 2.0, 3.0])?;
    floats.cast_mut::<u32>()?.write(&queue, 2.., &[5.0f32.to_bits()])?;
    assert_eq!(floats.cast::<u8>()?.read_vec(&queue, ..4)?, 1.0f32.to_ne_bytes());
    assert_refused(floats.cast::<u64>(), ErrorKind::LengthMismatch, &["12 bytes", "u64"]);
    let floats = floats.into_cast::<u64>().unwrap_err().memory.unwrap();
    assert_eq!(floats.into_cast::<[f32; 3]>()?.to_vec(&queue)?, [[1.0, 2.0, 5.0]]);
    Ok(())
}

#[test]
fn access_flags_are_enforced() -> Result<()> {
    let queue = Queue::auto()?;
    let with = |host| Buffer::builder(&queue).host_access(host).from_slice(&[1u32, 2]);
    for (host, reads, writes) in [
        (HostAccess::ReadWrite, true, true),
        (HostAccess::ReadOnly, true, false),
        (HostAccess::WriteOnly, false, true),
        (HostAccess::None, false, false),
    ] {
        let mut buffer = with(host)?;
        let denied = |result: ocl_hl::Result<()>| {
            result.is_err_and(|error| error.kind() == ErrorKind::AccessDenied)
        };
        assert_eq!(denied(buffer.to_vec(&queue).map(drop)), !reads);
        assert_eq!(denied(buffer.map(&queue, ..).map(drop)), !reads);
        assert_eq!(denied(buffer.write(&queue, ..1, &[1])), !writes);
        assert_eq!(denied(buffer.map_mut(&queue, ..).map(drop)), !(reads && writes));
        buffer.fill(&queue, 1.., 7)?;
        assert_eq!(buffer.to_buffer(&queue)?.to_vec(&queue)?, [1, 7]);
    }

    let mut constant = Buffer::builder(&queue).kernel_access(KernelAccess::ReadOnly).zeroed(1)?;
    // SAFETY: the one work-item touches the one element.
    let launched = unsafe { slow_add(&queue)?.launch(&queue, 1, (&mut constant, 1)) };
    assert_refused(launched, ErrorKind::AccessDenied, &["slow_add", "READ_ONLY"]);
    Ok(())
}

#[test]
fn a_buffer_over_host_memory_outlives_its_owner() -> Result<()> {
    let queue = Queue::auto()?;
    let mut buffer = Buffer::over(queue.context(), PageAligned::from_slice(&counting(300))?)?;
    // SAFETY: work-item i touches only element i.
    unsafe { slow_add(&queue)?.launch(&queue, 300, (&mut buffer, 1)) }?;
    assert_eq!(*buffer.map(&queue, ..2)?, [2, 3]);
    let copy = buffer.to_buffer(&queue)?;
    drop(buffer);
    assert_eq!(copy.to_vec(&queue)?, counting(301)[1..]);
    Ok(())
}

#[test]
fn migration_keeps_the_contents() -> Result<()> {
    let queue = Queue::auto()?;
    let mut buffer = Buffer::from_slice(&queue, &counting(100))?;
    buffer.migrate_to_host(&queue)?;
    let moved = queue.event_of(|queue| buffer.migrate(queue))?;
    assert_eq!(buffer.to_vec(&queue)?, counting(100));
    let expected = match driver_of(queue.device())? {
        ocl_testkit::Driver::Nvidia => ocl_hl::ocl_core::CommandType::MARKER,
        _ => ocl_hl::ocl_core::CommandType::MIGRATE_MEM_OBJECTS,
    };
    assert_eq!(moved.info(info::event::COMMAND_TYPE)?, expected);
    Ok(())
}

#[test]
fn a_destructor_callback_runs_on_a_library_thread_after_the_drop() -> Result<()> {
    let queue = Queue::auto()?;
    let (buffer, (sender, destroyed)) = (Buffer::<u8>::zeroed(&queue, 64)?, channel());
    buffer.on_destroy(move || {
        sender.send(std::thread::current().name().map(String::from)).unwrap()
    })?;
    queue.finish()?;
    assert!(destroyed.try_recv().is_err());
    drop(buffer);
    assert_eq!(destroyed.recv_timeout(PATIENCE)?.as_deref(), Some("ocl-callbacks"));
    Ok(())
}
