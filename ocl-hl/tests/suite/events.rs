//! Waiting, awaiting, callbacks and user events.

use std::pin::Pin;
use std::sync::mpsc::channel;
use std::task::{self, Waker};
use std::time::Duration;

use ocl_fault_driver::{Kind, Setup};
use ocl_hl::{Buffer, Context, ErrorKind, Event, Queue, UserEvent};

use crate::rig::*;
use crate::strain::eventually;

#[test]
fn an_event_ends_only_after_its_wait_list() -> Result<()> {
    let device = gated_queue!().device().clone();
    for polls in [false, true] {
        let context =
            Context::builder(std::slice::from_ref(&device)).polling_waits(polls).build()?;
        let (queue, gate) = (Queue::new(&context, &device)?, UserEvent::new(&context)?);
        let (add, mut values) = (slow_add(&queue)?, Buffer::zeroed(&queue, 2)?);
        // SAFETY: work-item i touches only element i.
        let added = unsafe { add.launch_async(&queue.after([gate.event()]), 2, (&mut values, 3)) }?;
        let moment = Duration::from_millis(5);
        assert_refused(added.wait_timeout(moment), ErrorKind::Timeout, &["5ms"]);
        assert_refused(queue.finish_timeout(moment), ErrorKind::Timeout, &[]);
        assert!(!added.is_complete()?);

        let (sender, called) = channel();
        added.on_complete(move |result| sender.send(result).unwrap())?;
        let opener = std::thread::spawn(move || {
            std::thread::sleep(moment);
            gate.complete()
        });
        block_on(&added)?;
        called.recv_timeout(PATIENCE)??;
        opener.join().unwrap()?;
        queue.finish_timeout(Duration::MAX)?;
        assert_eq!(values.to_vec(&queue)?, [3, 3]);
    }
    Ok(())
}

#[test]
fn a_panicking_callback_does_not_stop_later_ones() -> Result<()> {
    let queue = Queue::auto()?;
    let (done, (sender, called)) = (queue.marker()?, channel());
    done.on_complete(|_| panic!("on purpose"))?;
    done.on_complete(move |result| {
        sender.send((result, std::thread::current().name().map(String::from))).unwrap()
    })?;
    let (result, thread) = called.recv_timeout(PATIENCE)?;
    assert_eq!(thread.as_deref(), Some("ocl-callbacks"));
    Ok(result?)
}

#[test]
fn a_callback_may_block_on_opencl() -> Result<()> {
    let queue = threaded_queue!();
    let (values, (sender, called)) = (Buffer::from_slice(&queue, &counting(3))?, channel());
    queue.marker()?.on_complete(move |_| sender.send(values.to_vec(&queue)).unwrap())?;
    assert_eq!(called.recv_timeout(PATIENCE)??, counting(3));
    Ok(())
}

#[test]
fn a_failed_or_dropped_user_event_fails_all_that_depends_on_it() -> Result<()> {
    gated_queue!();
    for (queue, drops) in queue_for_each_path()?.into_iter().zip([true, false].into_iter().cycle())
    {
        let (other, add, gate) =
            (queue.sibling()?, slow_add(&queue)?, UserEvent::new(queue.context())?);
        let [mut first, mut second, unrelated] =
            [(); 3].map(|()| Buffer::<u32>::zeroed(&queue, 600).unwrap());
        let gated = gate.event().clone();
        // SAFETY: work-item i touches only element i.
        let added = unsafe { add.launch_async(&queue.after([&gated]), 2, (&mut first, 1)) }?;
        let copied = other.event_of(|other| second.copy_from(other, .., &first, ..))?;
        let read = second.read_async(&other, .., vec![0; 600])?;
        let (sender, called) = channel();
        copied.on_complete(move |result| sender.send(result).unwrap())?;
        let words = if drops { "dropped" } else { "no input" };
        if drops {
            drop(gate)
        } else {
            gate.fail("no input")?
        }

        let cancelled =
            |result: ocl_hl::Result<()>| assert_refused(result, ErrorKind::Cancelled, &[words]);
        cancelled(added.wait());
        cancelled(block_on(&copied));
        cancelled(Event::wait_all([&gated, &copied]));
        cancelled(called.recv_timeout(PATIENCE)?);
        cancelled(read.wait().map(drop).map_err(Into::into));
        cancelled(second.to_vec(&queue).map(drop));
        cancelled(second.map(&queue, ..).map(drop));
        cancelled(unrelated.to_vec(&queue.after([&gated])).map(drop));
        cancelled(queue.finish());

        queue.finish()?;
        second.fill(&queue, .., 5)?;
        assert_eq!(
            (second.to_vec(&queue)?, unrelated.to_vec(&queue)?),
            (vec![5; 600], vec![0; 600])
        );
    }
    Ok(())
}

#[test]
fn a_blocked_read_learns_that_its_user_event_failed() -> Result<()> {
    gated_queue!();
    for queue in queue_for_each_path()? {
        for len in [2, 2000] {
            let (mut values, gate) =
                (Buffer::<u32>::zeroed(&queue, len)?, UserEvent::new(queue.context())?);
            values.fill(&queue.after([gate.event()]), .., 1)?;
            std::thread::spawn(move || {
                std::thread::sleep(Duration::from_millis(10));
                drop(gate);
            });
            assert_refused(values.to_vec(&queue), ErrorKind::Cancelled, &[]);
        }
    }
    Ok(())
}

#[test]
fn a_blocked_map_learns_that_its_user_event_failed_and_leaves_nothing_mapped() -> Result<()> {
    let device = gated_queue!().device().clone();
    for (polls, writes) in [(false, false), (false, true), (true, false), (true, true)] {
        let context =
            Context::builder(std::slice::from_ref(&device)).polling_waits(polls).build()?;
        let (queue, gate) = (Queue::new(&context, &device)?, UserEvent::new(&context)?);
        let mut values = Buffer::<u32>::zeroed(&queue, 2)?;
        values.fill(&queue.after([gate.event()]), .., 1)?;
        std::thread::spawn(move || {
            std::thread::sleep(Duration::from_millis(10));
            drop(gate);
        });
        let mapped = if writes {
            values.map_mut(&queue, ..).map(drop)
        } else {
            values.map(&queue, ..).map(drop)
        };
        assert_refused(mapped, ErrorKind::Cancelled, &[]);
        assert_refused(values.to_vec(&queue), ErrorKind::Cancelled, &[]);
        values.fill(&queue, .., 2)?;
        assert_eq!(*values.map(&queue, ..)?, [2, 2]);
    }
    Ok(())
}

#[test]
fn a_blocking_map_and_its_unmap_make_no_event() -> Result<()> {
    ocl_fault_driver::run(Setup::default(), |faults| {
        let queue = Queue::auto()?;
        let mut values = Buffer::from_slice(&queue, &counting(3))?;
        queue.finish()?;
        let events = faults.counts(Kind::Event);
        values.map_mut(&queue, ..)?[1] = 7;
        assert_eq!(*values.map(&queue, ..)?, [1, 7, 3]);
        queue.finish()?;
        assert_eq!(faults.counts(Kind::Event), events);
        Ok(())
    })
}

/// A flush at each poll starves the other threads of an NVIDIA queue.
#[test]
fn a_task_that_is_polled_again_and_again_flushes_at_most_twice() -> Result<()> {
    ocl_fault_driver::run(Setup::default(), |faults| {
        let device = gated_queue!().device().clone();
        let context =
            Context::builder(std::slice::from_ref(&device)).polling_waits(true).build()?;
        let (queue, gate) = (Queue::new(&context, &device)?, UserEvent::new(&context)?);
        let mut marker = queue.after([gate.event()]).marker()?;
        let (mut task, before) =
            (task::Context::from_waker(Waker::noop()), faults.calls("clFlush"));
        for _ in 0..100 {
            assert!(Pin::new(&mut marker).poll(&mut task).is_pending());
        }
        assert!(faults.calls("clFlush") - before <= 2);
        gate.complete()?;
        Ok(block_on(marker)?)
    })
}

#[test]
fn a_wait_that_puts_its_flush_off_still_flushes() -> Result<()> {
    ocl_fault_driver::run(Setup::default(), |faults| {
        faults.reply("clGetPlatformInfo", ocl_core::sys::CL_PLATFORM_NAME, *b"NVIDIA CUDA\0");
        let device = gated_queue!().device().clone();
        let context =
            Context::builder(std::slice::from_ref(&device)).polling_waits(true).build()?;
        let queue = Queue::new(&context, &device)?;
        let waits: [fn(Event) -> ocl_hl::Result<()>; 2] = [|event| event.wait(), block_on];
        for wait in waits {
            let gate = UserEvent::new(&context)?;
            let (marker, before) = (queue.after([gate.event()]).marker()?, faults.calls("clFlush"));
            std::thread::scope(|scope| {
                let waiter = scope.spawn(|| wait(marker));
                let has_flushed = eventually(|| faults.calls("clFlush") > before);
                gate.complete()?;
                assert!(has_flushed);
                waiter.join().unwrap()
            })?;
        }
        Ok(())
    })
}

#[test]
fn objects_dropped_behind_an_unset_user_event_stay_alive() -> Result<()> {
    let queue = gated_queue!();
    let (mut kept, gate) = (Buffer::zeroed(&queue, 64)?, UserEvent::new(queue.context())?);
    {
        let held = queue.sibling()?.after([gate.event()]);
        let mut doomed = Buffer::zeroed(&held, 64)?;
        // SAFETY: work-item i touches only element i.
        unsafe { slow_add(&held)?.launch(&held, 64, (&mut doomed, 6)) }?;
        kept.copy_from(&held, .., &doomed, ..)?;
    }
    assert_eq!(Buffer::from_slice(&queue, &[1u32; 64])?.to_vec(&queue)?, [1; 64]);
    gate.complete()?;
    assert_eq!(kept.to_vec(&queue)?, [6; 64]);
    Ok(())
}

#[test]
fn profiles_follow_each_other() -> Result<()> {
    let plain = Queue::auto()?;
    let queue = Queue::builder(plain.context(), plain.device()).profiling().build()?;
    let (add, mut values) = (slow_add(&queue)?, Buffer::zeroed(&queue, 64)?);
    // SAFETY: work-item i touches only element i.
    let mut profile = |queue| unsafe { add.launch_async(queue, 64, (&mut values, 1)) }?.profile();
    let (first, second) = (profile(&queue)?, profile(&queue)?);
    assert!(
        first.running > Duration::ZERO && first.started_at + first.running <= second.started_at
    );
    assert_refused(profile(&plain), ErrorKind::Unsupported, &[".profiling()"]);
    Ok(())
}

#[tokio::test]
async fn many_futures_are_pending_at_once_and_some_are_dropped() -> Result<()> {
    let queue = gated_queue!();
    let gate = UserEvent::new(queue.context())?;
    let mut tasks = Vec::new();
    for _ in 0..50 {
        tasks.push(tokio::spawn(queue.after([gate.event()]).marker()?));
    }
    tokio::task::yield_now().await;
    tasks.drain(..25).for_each(|task| task.abort());
    assert!(tasks.iter().all(|task| !task.is_finished()));
    gate.complete()?;
    for task in tasks {
        task.await??;
    }
    Ok(())
}

#[test]
fn a_user_event_that_nothing_waits_for_holds_no_memory_back() -> Result<()> {
    let queue = Queue::auto()?;
    let _unset = UserEvent::new(queue.context())?;
    Buffer::<u8>::zeroed(&queue, 4096)?.fill(&queue, .., 1)?;
    assert_eq!(queue.context().pooled_bytes(), 4096);
    Ok(())
}

#[test]
fn a_native_kernel_is_not_shown_data_that_has_failed() -> Result<()> {
    let queue = gated_queue!();
    ocl_testkit::require!(queue.device().supports(ocl_hl::Need::NativeKernels), "native kernels");
    let (mut buffer, go) = (Buffer::<u32>::zeroed(&queue, 4)?, UserEvent::new(queue.context())?);
    buffer.fill(&queue.after([go.event()]), .., 7)?;
    let (sender, seen) = std::sync::mpsc::channel();
    let ran = queue.native((&buffer,), move |(values,)| _ = sender.send(values.to_vec()))?;
    drop(go);
    assert_refused(ran.wait(), ErrorKind::Cancelled, &[]);
    assert_eq!(seen.try_recv().ok(), None);
    Ok(())
}
