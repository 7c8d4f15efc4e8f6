//! Native kernels and command buffers.

use ocl_hl::{Buffer, CommandBuffer, ErrorKind, Need, Queue, Rect};
use ocl_testkit::require;

use crate::rig::*;

#[test]
fn a_native_kernel_gets_its_buffers_and_views_as_slices() -> Result<()> {
    let queue = Queue::auto()?;
    if !queue.device().supports(Need::NativeKernels) {
        assert_refused(queue.native((), |()| {}), ErrorKind::Unsupported, &["native kernels"]);
    }
    require!(queue.device().supports(Need::NativeKernels), "native kernels");
    let (terms, empty) =
        (Buffer::from_slice(&queue.sibling()?, &[10u32, 20])?, Buffer::<u64>::zeroed(&queue, 0)?);
    let mut values = Buffer::from_slice(&queue, &counting(2048))?;
    let (mut front, mut back) = values.split_at_mut(1024)?;
    let args = (&mut front, &empty, &terms, &mut back, &terms);
    let ran = queue.native(args, |(front, empty, first, back, second)| {
        assert_eq!((front.len(), empty.len(), back.len()), (1024, 0, 1024));
        front[1023] += first[0];
        back[0] += second[1];
    })?;
    assert_eq!(values.read_vec(&queue.sibling()?, 1022..1026)?, [1023, 1034, 1045, 1026]);
    Ok(ran.wait()?)
}

#[test]
fn a_native_kernel_s_panic_fails_what_depends_on_it() -> Result<()> {
    let queue = Queue::auto()?;
    require!(queue.device().supports(Need::NativeKernels), "native kernels");
    let mut values = Buffer::<u8>::zeroed(&queue, 2)?;
    let ran = queue.native((&mut values,), |_| panic!("on purpose"))?;
    assert_refused(ran.wait(), ErrorKind::Panicked, &["on purpose"]);
    assert_refused(values.to_vec(&queue), ErrorKind::Panicked, &[]);
    values.write(&queue, .., &[1, 2])?;
    assert_eq!(values.to_vec(&queue)?, [1, 2]);
    Ok(())
}

#[test]
fn a_command_buffer_replays_in_order_with_other_work() -> Result<()> {
    let queue = Queue::auto()?;
    if !queue.device().supports(Need::CommandBuffers) {
        assert_refused(
            CommandBuffer::record(&queue, |_| Ok(())),
            ErrorKind::Unsupported,
            &["cl_khr_command_buffer"],
        );
    }
    require!(queue.device().supports(Need::CommandBuffers), "command buffers");
    let (add, other) = (slow_add(&queue)?, queue.sibling()?);
    let (mut sums, mut log) = (Buffer::zeroed(&queue, 2)?, Buffer::zeroed(&queue, 6)?);
    let mut steps = CommandBuffer::record(&queue, |steps| {
        steps.launch(&add, 2, (&mut sums, 1))?;
        steps.launch(&add, 1, (&mut sums, 10))?;
        steps.fill(&mut log, ..5, 7)?;
        steps.copy(&mut log, ..1, &sums, 1..)?;
        steps.copy(&mut log, Rect::new([3, 2], [1..2, 0..2]), &sums, ..)
    })?;
    drop(add);
    // SAFETY: work-item i touches only element i.
    unsafe {
        steps.replay((&mut sums, &mut log))?;
        steps.replay((&mut log, &mut sums))?;
        assert_eq!(log.to_vec(&other)?, [2, 22, 7, 7, 2, 0]);
        sums.write(&other, .., &[100, 200])?;
        assert_refused(steps.replay((&sums, &mut log)), ErrorKind::Signature, &["&mut", "8 bytes"]);
        steps.replay((&mut sums, &mut log))?;
        CommandBuffer::record(&queue, |_| Ok(()))?.replay(())?.wait()?;
    }
    drop(steps);
    assert_eq!(log.to_vec(&other)?, [201, 111, 7, 7, 201, 0]);
    Ok(())
}
