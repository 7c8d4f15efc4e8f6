use ocl_core::*;
use ocl_testkit::{Driver, exclude_driver_bug};

use crate::rig::*;

const STATUS: Query<Event, ExecutionStatus> = info::event::COMMAND_EXECUTION_STATUS;

#[test]
fn a_user_event_completes_or_fails() {
    // SAFETY: the rig keeps its handles live, and host memory outlasts its commands.
    on_device(|rig| unsafe {
        for status in [ExecutionStatus::COMPLETE, ErrorCode(-1234).into()] {
            let event = rig.user_event()?;
            assert_eq!(get_info(event, STATUS)?, ExecutionStatus::SUBMITTED);
            assert_eq!(get_info(event, info::event::COMMAND_QUEUE)?, None);
            set_user_event_status(event, status)?;
            assert_eq!(get_info(event, STATUS)?, status);
        }
        wait_for_events(&[])?;
        Ok(())
    });
}

#[test]
fn markers_and_barriers_wait_for_their_lists() {
    // SAFETY: the rig keeps its handles live, and host memory outlasts its commands.
    on_device(|rig| unsafe {
        rig.ordered(CommandType::MARKER, |order| enqueue_marker_with_wait_list(rig.queue, order))?;
        rig.ordered(CommandType::BARRIER, |order| {
            enqueue_barrier_with_wait_list(rig.queue, order)
        })?;
        Ok(())
    });
}

#[test]
fn the_old_calls_hold_back_later_commands() {
    // SAFETY: the rig keeps its handles live, and host memory outlasts its commands.
    on_device(|rig| unsafe {
        // Out of order where the device can, so that only these calls order the commands.
        let mut flags =
            get_info(rig.device, info::device::QUEUE_PROPERTIES)? & QueueFlags::OUT_OF_ORDER;
        if rig.driver == Driver::Oclgrind {
            exclude_driver_bug("out of order, a marker does not wait for earlier commands");
            flags = QueueFlags::empty();
        }
        let queue = rig.keep(create_command_queue(rig.context, rig.device, flags)?);
        let (gate, buffer, mut written) = (rig.user_event()?, rig.buffer(&[0u32; 2])?, None);
        enqueue_wait_for_events(queue, &[gate])?;
        enqueue_write_buffer(queue, buffer, Blocking::No, 0, &[5u32], now().signal(&mut written))?;
        enqueue_barrier(queue)?;
        enqueue_copy_buffer(queue, buffer, buffer, 0, 4, 4, now())?;
        let marker = rig.keep(enqueue_marker(queue)?);

        let early =
            [rig.keep(written.unwrap()), marker].map(|event| rig.status_after_a_while(event));
        set_user_event_status(gate, ExecutionStatus::COMPLETE)?;
        wait_for_events(&[marker])?;
        assert!(early.into_iter().all(|status| !status.unwrap().is_finished()));
        assert_eq!(rig.read(buffer)?, [5, 5]);
        Ok(())
    });
}

#[test]
fn flush_starts_commands_and_finish_ends_them() {
    // SAFETY: the rig keeps its handles live, and host memory outlasts its commands.
    on_device(|rig| unsafe {
        let buffer = rig.buffer(&[0u32])?;
        let fill = || {
            let mut event = None;
            enqueue_fill_buffer(rig.queue, buffer, &1u32, 0, 4, now().signal(&mut event))?;
            Ok::<_, Error>(rig.keep(event.unwrap()))
        };
        let flushed = fill()?;
        flush(rig.queue)?;
        let complete = |_| {
            std::thread::sleep(std::time::Duration::from_millis(1));
            get_info(flushed, STATUS).unwrap() == ExecutionStatus::COMPLETE
        };
        assert!((0..60_000).any(complete));

        let finished = fill()?;
        finish(rig.queue)?;
        assert_eq!(get_info(finished, STATUS)?, ExecutionStatus::COMPLETE);
        Ok(())
    });
}

#[test]
fn a_profiled_command_has_times_in_order() {
    // SAFETY: the rig keeps its handles live, and host memory outlasts its commands.
    on_device(|rig| unsafe {
        use info::profiling::*;
        let queue = rig.keep(create_command_queue(rig.context, rig.device, QueueFlags::PROFILING)?);
        let (buffer, mut event) = (rig.buffer(&[0u32; 4096])?, None);
        enqueue_write_buffer(
            queue,
            buffer,
            Blocking::Yes,
            0,
            &[1u32; 4096],
            now().signal(&mut event),
        )?;
        let event = rig.keep(event.unwrap());
        wait_for_events(&[event])?;
        let times = [QUEUED, SUBMIT, START, END].map(|query| get_info(event, query).unwrap());
        assert!(times.is_sorted() && times[3] > 0, "{times:?}");
        Ok(())
    });
}
