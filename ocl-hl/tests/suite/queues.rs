//! Order within and between queues.

use ocl_hl::ocl_core::QueueFlags;
use ocl_hl::{Buffer, Context, ErrorKind, Queue, UserEvent, info};
use ocl_testkit::require;

use crate::rig::*;

pub(crate) fn out_of_order(queue: &Queue) -> Result<Option<Queue>> {
    let offered =
        queue.device().info(info::device::QUEUE_PROPERTIES)?.contains(QueueFlags::OUT_OF_ORDER);
    let built = Queue::builder(queue.context(), queue.device()).out_of_order().build();
    if offered {
        return Ok(Some(built?));
    }
    assert_refused(built, ErrorKind::Unsupported, &["OUT_OF_ORDER"]);
    Ok(None)
}

#[test]
fn program_order_holds_across_queues_with_no_event_named() -> Result<()> {
    let first = Queue::auto()?;
    let add = slow_add(&first)?;
    let mut queues = vec![first.sibling()?, first.sibling()?];
    queues.extend(out_of_order(&first)?);
    for writer in &queues {
        for reader in &queues {
            let (mut values, mut copy) = (Buffer::zeroed(writer, 64)?, Buffer::zeroed(reader, 64)?);
            // SAFETY: work-item i touches only element i.
            unsafe {
                add.launch(writer, 64, (&mut values, 1))?;
                add.launch(reader, 64, (&mut copy, 1))?;
            }
            copy.copy_from(reader, .., &values, ..)?;
            values.fill(writer, .., 9)?;
            assert_eq!((copy.to_vec(writer)?, values.to_vec(reader)?), (vec![1; 64], vec![9; 64]));
        }
    }
    Ok(())
}

#[test]
fn data_outlives_the_queue_that_wrote_it() -> Result<()> {
    let queue = Queue::auto()?;
    let mut values = Buffer::zeroed(&queue, 64)?;
    // SAFETY: work-item i touches only element i.
    unsafe { slow_add(&queue)?.launch(&queue.sibling()?, 64, (&mut values, 2)) }?;
    assert_eq!(values.to_vec(&queue)?, [2; 64]);
    Ok(())
}

#[test]
fn markers_wait_for_earlier_commands_and_barriers_hold_later_ones() -> Result<()> {
    let plain = gated_queue!();
    let Some(queue) = out_of_order(&plain)? else {
        require!(false, "out-of-order queues");
        unreachable!()
    };
    assert!(queue.is_out_of_order() && !plain.is_out_of_order());
    let [mut held, mut later] = [(); 2].map(|()| Buffer::<u32>::zeroed(&plain, 4).unwrap());
    let gate = UserEvent::new(queue.context())?;
    held.fill(&queue.after([gate.event()]), .., 1)?;
    let (marker, barrier) = (queue.marker()?, queue.barrier()?);
    let filled = queue.event_of(|queue| later.fill(queue, .., 2))?;
    assert_refused(
        filled.wait_timeout(std::time::Duration::from_millis(20)),
        ErrorKind::Timeout,
        &[],
    );
    assert!(!marker.is_complete()? && !barrier.is_complete()?);
    gate.complete()?;
    filled.wait()?;
    assert!(barrier.is_complete()?);
    Ok(marker.wait()?)
}

#[test]
fn objects_of_another_context_are_refused() -> Result<()> {
    let (ours, theirs) = (Queue::auto()?, Queue::auto()?);
    let (mut own, mut foreign) =
        (Buffer::<u32>::zeroed(&ours, 4)?, Buffer::<u32>::zeroed(&theirs, 4)?);
    let refused = |result: ocl_hl::Result<()>| {
        assert_refused(result, ErrorKind::WrongContext, &["another context"])
    };
    refused(foreign.to_vec(&ours).map(drop));
    refused(foreign.write(&ours, ..0, &[]));
    refused(foreign.map(&ours, ..).map(drop));
    refused(own.copy_from(&ours, .., &foreign, ..));
    refused(own.fill(&ours.after([&theirs.marker()?]), .., 1));
    // SAFETY: work-item i touches only element i.
    unsafe {
        refused(slow_add(&ours)?.launch(&ours, 4, (&mut foreign, 1)));
        refused(slow_add(&theirs)?.launch(&ours, 4, (&mut own, 1)));
    }
    assert_eq!(own.to_vec(&ours)?, [0; 4]);
    Ok(())
}

#[test]
fn the_pool_is_bounded_and_can_be_trimmed_or_off() -> Result<()> {
    let devices = [Queue::auto()?.device().clone()];
    for (limit, kept) in [(0, 0), (2500, 2000), (1 << 20, 4000)] {
        let queue =
            Queue::new(&Context::builder(&devices).pool_limit(limit).build()?, &devices[0])?;
        drop([(); 4].map(|()| Buffer::<u8>::zeroed(&queue, 1000).unwrap()));
        assert_eq!(queue.context().pooled_bytes(), kept);
        let (too_small, fitting) =
            (Buffer::<u8>::zeroed(&queue, 500)?, Buffer::<u8>::zeroed(&queue, 900)?);
        assert_eq!(queue.context().trim_pool(), kept.saturating_sub(1000));
        assert_eq!(
            (queue.context().pooled_bytes(), too_small.len(), fitting.to_vec(&queue)?.len()),
            (0, 500, 900)
        );
    }
    Ok(())
}

#[test]
fn a_pooled_buffer_is_not_reused_under_another_queue_s_kernel() -> Result<()> {
    let queue = Queue::auto()?;
    let (add, other, mut doomed) =
        (slow_add(&queue)?, queue.sibling()?, Buffer::zeroed(&queue, 256)?);
    // SAFETY: work-item i touches only element i.
    unsafe { add.launch(&queue, 256, (&mut doomed, 1)) }?;
    queue.flush()?;
    drop(doomed);
    let fresh = Buffer::from_slice(&other, &[5u32; 256])?;
    other.finish().and(queue.finish())?;
    assert_eq!(fresh.to_vec(&other)?, [5; 256]);
    Ok(())
}

#[test]
fn a_migration_that_moves_nothing_still_comes_after_the_kernel() -> Result<()> {
    let queue = Queue::auto()?;
    let (other, add) = (queue.sibling()?, slow_add(&queue)?);
    let mut buffer = Buffer::<u32>::zeroed(&queue, 64)?;
    for round in 1..=8 {
        // SAFETY: work-item i touches only element i.
        unsafe { add.launch(&queue, 64, (&mut buffer, 1)) }?;
        buffer.migrate(if round % 2 == 0 { &queue } else { &other })?;
        assert_eq!(buffer.to_vec(&other)?, [round; 64]);
    }
    Ok(())
}
