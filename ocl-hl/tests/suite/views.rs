//! Views and maps.

use ocl_hl::{Buffer, ErrorKind, In, Out, PageAligned, Program, Queue, UserEvent, info};
use ocl_testkit::{LEAKS_ON_PURPOSE, in_own_process};

use crate::rig::*;
use crate::strain::ErrorLog;

#[test]
fn a_kernel_sees_only_its_view() -> Result<()> {
    let queue = Queue::auto()?;
    let step = Buffer::<u32>::zeroed(&queue, 1)?.view_step().get();
    let (mut buffer, mut expected) =
        (Buffer::from_slice(&queue, &counting(4 * step))?, counting(4 * step));
    let mut outer = buffer.view_mut(step..)?;
    let mut inner = outer.view_mut(step..step + 3)?;
    // SAFETY: work-item i touches only element i.
    unsafe { slow_add(&queue)?.launch(&queue, inner.len(), (&mut inner, 1000)) }?;
    inner.write(&queue, 1..2, &[7])?;
    expected[2 * step] += 1000;
    expected[2 * step + 1] = 7;
    expected[2 * step + 2] += 1000;
    assert_eq!(*outer.map(&queue, ..)?, expected[step..]);
    assert_eq!(buffer.to_vec(&queue)?, expected);
    Ok(())
}

#[test]
fn a_misaligned_view_names_the_alignment() -> Result<()> {
    let queue = Queue::auto()?;
    let bytes = queue.device().info(info::device::MEM_BASE_ADDR_ALIGN)? / 8;
    let mut buffer = Buffer::<[u8; 12]>::zeroed(&queue, 4096)?;
    assert_refused(
        buffer.split_at_mut(1),
        ErrorKind::Misaligned,
        &["byte 12", &format!("{bytes} bytes")],
    );
    assert_eq!(buffer.view_step().get(), bytes as usize / 4);
    Ok(())
}

#[test]
fn parts_cover_the_buffer_and_copy_to_each_other() -> Result<()> {
    let queue = Queue::auto()?;
    for (len, count) in [(0, 2), (5, 3), (3001, 1), (3001, 7)] {
        let (mut buffer, mut expected) = (Buffer::<usize>::zeroed(&queue, len)?, Vec::new());
        for (index, mut part) in buffer.split_mut(count)?.into_iter().enumerate() {
            part.fill(&queue.sibling()?, .., index + 1)?;
            expected.resize(expected.len() + part.len(), index + 1);
        }
        assert_eq!(buffer.to_vec(&queue)?, expected);
        assert_refused(buffer.split_mut(0), ErrorKind::OutOfRange, &[]);
    }
    let mut buffer = Buffer::from_slice(&queue, &counting(2048))?;
    let (front, mut back) = buffer.split_at_mut(1024)?;
    back.copy_from(&queue, .., &front, ..)?;
    assert_eq!(buffer.to_vec(&queue)?, counting(1024).repeat(2));
    Ok(())
}

#[test]
fn disjoint_views_do_not_wait_for_each_other() -> Result<()> {
    let queue = gated_queue!();
    let (other, mut buffer) = (queue.sibling()?, Buffer::from_slice(&queue, &counting(2048))?);
    let (mut front, mut back) = buffer.split_at_mut(1024)?;
    let gate = UserEvent::new(queue.context())?;
    front.fill(&queue.after([gate.event()]), .., 1)?;
    other.event_of(|other| back.fill(other, .., 2))?.wait_timeout(PATIENCE)?;
    gate.complete()?;
    assert_eq!(buffer.to_vec(&other)?, [[1; 1024], [2; 1024]].concat());
    Ok(())
}

#[test]
fn a_map_waits_for_pending_work_and_its_writes_reach_other_queues() -> Result<()> {
    let queue = Queue::auto()?;
    let (other, add, mut buffer) =
        (queue.sibling()?, slow_add(&queue)?, Buffer::zeroed(&queue, 64)?);
    // SAFETY: work-item i touches only element i.
    unsafe { add.launch(&queue, 64, (&mut buffer, 5)) }?;
    let mut map = block_on(buffer.map_mut_async(&other, 60..)?)?;
    assert_eq!(*map, [5; 4]);
    map[3] = 8;
    map.unmap()?;
    let (all, tail) = (buffer.map(&queue, ..)?, buffer.map_async(&other, 62..)?.wait()?);
    assert_eq!(buffer.read_vec(&queue, 62..)?, *tail);
    drop(tail);
    assert_eq!(all[62..], [5, 8]);
    Ok(())
}

#[test]
fn a_dropped_pending_map_unmaps() -> Result<()> {
    let queue = Queue::auto()?;
    let mut buffer = Buffer::from_slice(&queue, &counting(4))?;
    drop(buffer.map_mut_async(&queue, ..)?);
    buffer.fill(&queue, ..1, 9)?;
    assert_eq!(buffer.to_vec(&queue)?, [9, 2, 3, 4]);
    Ok(())
}

#[test]
fn a_forgotten_map_is_noticed() -> Result<()> {
    in_own_process(&[LEAKS_ON_PURPOSE], || {
        let queue = Queue::auto()?;
        let (add, mut buffer) = (slow_add(&queue)?, Buffer::from_slice(&queue, &counting(1024))?);
        std::mem::forget(buffer.map(&queue, ..)?);
        assert_eq!(buffer.to_vec(&queue)?, counting(1024));
        assert_refused(buffer.fill(&queue, .., 0), ErrorKind::Mapped, &["forgotten"]);

        buffer = Buffer::zeroed(&queue, 1024)?;
        std::mem::forget(buffer.view_mut(512..)?.map_mut(&queue, ..)?);
        assert_refused(buffer.to_vec(&queue), ErrorKind::Mapped, &[]);
        assert_refused(buffer.map_mut(&queue, ..), ErrorKind::Mapped, &[]);
        // SAFETY: work-item i touches only element i.
        assert_refused(unsafe { add.launch(&queue, 1, (&mut buffer, 1)) }, ErrorKind::Mapped, &[]);
        drop(buffer);
        assert_eq!(Buffer::<u32>::zeroed(&queue, 1024)?.to_vec(&queue)?, [0; 1024]);
        Ok(())
    })
}

#[test]
fn on_nvidia_a_view_gets_a_sub_buffer_only_for_its_raw_handle() -> Result<()> {
    ocl_fault_driver::run(ocl_fault_driver::Setup::default(), |faults| {
        crate::strain::pose_as_nvidia(faults);
        let queue = threaded_queue!();
        let (add, mut buffer) = (slow_add(&queue)?, Buffer::<u32>::zeroed(&queue, 4096)?);
        let step = buffer.view_step().get();
        // SAFETY: work-item i touches only element i.
        unsafe { add.launch(&queue, 1, (&mut buffer.view_mut(..1)?, 5)) }?;
        assert_eq!(faults.calls("clEnqueueCopyBuffer"), 0, "a view from the start needs no copy");
        let source = "kernel void first(constant uint* from, global uint* to) { *to = *from; }";
        let first =
            Program::build(queue.context(), source)?.kernel::<(In<u32>, Out<u32>)>("first")?;
        let mut found = Buffer::zeroed(&queue, 1)?;
        // SAFETY: each has an element.
        unsafe { first.launch(&queue, 1, (&buffer.view(..1)?, &mut found)) }?;
        assert_eq!((found.to_vec(&queue)?, faults.calls("clEnqueueCopyBuffer")), (vec![5], 1));
        let mut outer = buffer.view_mut(step..3 * step)?;
        outer.fill(&queue, .., 1)?;
        let mut inner = outer.view_mut(step..step + 2)?;
        // SAFETY: as above.
        unsafe { add.launch_async(&queue, 2, (&mut inner, 10)) }?.wait()?;
        assert_eq!(inner.to_vec(&queue)?, [11, 11]);
        drop(inner);
        drop(outer);
        assert_eq!(buffer.read_vec(&queue, ..2)?, [5, 0]);
        assert_eq!(buffer.read_vec(&queue, 2 * step - 1..2 * step + 3)?, [1, 11, 11, 1]);
        assert_eq!(faults.calls("clCreateSubBuffer"), 0);

        let is_pocl = queue.device().platform().name()?.contains("Portable");
        ocl_testkit::driver_bug!(is_pocl, "PoCL needs a way of its own with sub-buffers");
        let raw = |range| buffer.view(range)?.as_raw(&queue);
        assert_eq!(raw(step..2 * step)?, raw(step..2 * step)?);
        assert_refused(raw(0..step + 1), ErrorKind::Unsupported, &["overlaps an earlier"]);
        raw(0..step)?;
        assert_eq!(faults.calls("clCreateSubBuffer"), 2);
        Ok(())
    })
}

#[test]
fn on_nvidia_the_driver_gets_no_map_before_its_turn() -> Result<()> {
    ocl_fault_driver::run(ocl_fault_driver::Setup::default(), |faults| {
        crate::strain::pose_as_nvidia(faults);
        let queue = gated_queue!();
        let (mut buffer, gate) =
            (Buffer::<u32>::zeroed(&queue, 3)?, UserEvent::new(queue.context())?);
        buffer.fill(&queue.after([gate.event()]), 1.., 7)?;
        drop(buffer.map_mut_async(&queue, ..)?);
        let pending = buffer.map_mut_async(&queue, ..)?;
        assert_eq!(faults.calls("clEnqueueMapBuffer"), 0);
        gate.complete()?;

        // A later command of the map's queue does not hold it up.
        let later = UserEvent::new(queue.context())?;
        queue.after([later.event()]).marker()?;
        let mut map = block_on(pending)?;
        assert_eq!(*map, [0, 7, 7]);
        map[0] = 1;
        map.unmap()?;
        later.complete()?;
        assert_eq!(buffer.to_vec(&queue)?, [1, 7, 7]);

        let (failing, maps) =
            (UserEvent::new(queue.context())?, faults.calls("clEnqueueMapBuffer"));
        let pending = buffer.map_async(&queue.after([failing.event()]), ..)?;
        drop(failing);
        assert_refused(pending.wait(), ErrorKind::Cancelled, &[]);
        assert_eq!(faults.calls("clEnqueueMapBuffer"), maps);
        Ok(())
    })
}

#[test]
fn maps_of_the_same_bytes_end_in_any_order() -> Result<()> {
    in_own_process(&[], || {
        let (errors, queue, data) = (ErrorLog::get(), Queue::auto()?, counting(4096));
        let mut buffers = [
            Buffer::from_slice(&queue, &data)?,
            Buffer::over(queue.context(), PageAligned::from_slice(&data)?)?,
        ];
        for buffer in &mut buffers {
            buffer.fill(&queue, 100..101, 7)?;
            let (short, long) = (buffer.map(&queue, ..4)?, buffer.map(&queue, ..)?);
            drop(short);
            let again = buffer.map(&queue, ..)?;
            assert_eq!((long[0], long[100], long[4095]), (data[0], 7, data[4095]));
            drop(long);
            assert_eq!((again[0], again[100], again[4095]), (data[0], 7, data[4095]));
            drop(again);
            buffer.map_mut(&queue, ..)?[0] = 9;
            assert_eq!(buffer.read_vec(&queue, ..1)?, [9]);
        }
        errors.assert_empty();
        Ok(())
    })
}

#[test]
fn on_nvidia_only_a_map_for_reading_may_have_been_ended_by_its_twin() -> Result<()> {
    ocl_fault_driver::run(ocl_fault_driver::Setup::default(), |faults| {
        crate::strain::pose_as_nvidia(faults);
        let (errors, queue) = (ErrorLog::get(), threaded_queue!());
        let mut buffer = Buffer::from_slice(&queue, &[1u32])?;
        faults.fail_from("clEnqueueUnmapMemObject", 1, ocl_core::sys::CL_INVALID_VALUE);
        drop(buffer.map(&queue, ..)?);
        errors.assert_empty();
        assert!(buffer.map_mut(&queue, ..)?.unmap().is_err());
        Ok(())
    })
}

#[test]
fn on_intel_a_refused_unmap_is_asked_for_again() -> Result<()> {
    ocl_fault_driver::run(ocl_fault_driver::Setup::default(), |faults| {
        let (errors, queue) = (ErrorLog::get(), Queue::auto()?);
        let is_intel = driver_of(queue.device())? == ocl_testkit::Driver::Intel;
        ocl_testkit::require!(is_intel, "Intel's CPU runtime");
        let buffer = Buffer::from_slice(&queue, &[1u32])?;
        for _ in 0..10 {
            faults.fail_once("clEnqueueUnmapMemObject", 1, ocl_core::sys::CL_INVALID_VALUE);
        }
        drop(buffer.map(&queue, ..)?);
        assert_eq!(faults.calls("clEnqueueUnmapMemObject"), 11);
        errors.assert_empty();
        Ok(())
    })
}

#[test]
fn on_nvidia_an_adopted_sub_buffer_gets_none_of_its_own() -> Result<()> {
    ocl_fault_driver::run(ocl_fault_driver::Setup::default(), |faults| {
        crate::strain::pose_as_nvidia(faults);
        let queue = threaded_queue!();
        let is_pocl = queue.device().platform().name()?.contains("Portable");
        ocl_testkit::driver_bug!(is_pocl, "PoCL needs a way of its own with sub-buffers");
        let whole = Buffer::from_slice(&queue, &counting(4096))?;
        let step = whole.view_step().get();
        let tail = whole.view(step..)?;
        queue.finish()?;
        // SAFETY: nothing writes it.
        let adopted = unsafe { Buffer::<u32>::retain_raw(queue.context(), tail.as_raw(&queue)?) }?;
        assert_eq!(adopted.view(step..step + 1)?.to_vec(&queue)?, [2 * step as u32 + 1]);
        assert_refused(adopted.view(..1)?.as_raw(&queue), ErrorKind::Unsupported, &["adopted"]);
        assert_eq!(faults.calls("clCreateSubBuffer"), 1);
        Ok(())
    })
}
