//! Objects are dropped while a driver's threads still hold them.

use std::sync::Mutex;

use anyhow::Result;
use ocl_hl::{Buffer, ErrorKind, Queue, UserEvent};
use ocl_testkit::{Driver, in_own_process, require, stress};

use super::on_threads;
use crate::rig::{counting, driver_of, gated_queue, threaded_queue};
use crate::strain::{SPOIL_FREED_MEMORY, Trace};

fn rounds(quick: usize) -> usize {
    if stress() { 10 * quick } else { quick }
}

#[test]
fn a_buffer_with_views_under_its_commands() -> Result<()> {
    in_own_process(&[SPOIL_FREED_MEMORY], || {
        let queue = gated_queue!();
        let step = Buffer::<u32>::zeroed(&queue, 1)?.view_step().get();
        let mut buffer = Buffer::zeroed(&queue, 4 * step + 1)?;
        let mut copy = Buffer::zeroed(&queue, 2)?;
        let (busy, gate) = (queue.sibling()?, UserEvent::new(queue.context())?);
        // The driver's threads are still filling this when the user event's releases have happened.
        Buffer::<u8>::zeroed(&busy, 16 << 20)?.fill(&busy.after([gate.event()]), .., 1)?;
        buffer.view_mut(step..step + 3)?.fill(&busy, .., 7u32)?;
        copy.copy_from(&busy, .., &buffer, step - 1..=step)?;
        drop(buffer);
        gate.complete()?;
        assert_eq!(copy.to_vec(&queue)?, [0, 7]);
        Ok(())
    })
}

#[test]
fn views_of_a_buffer_that_other_threads_read() -> Result<()> {
    in_own_process(&[SPOIL_FREED_MEMORY], || {
        let queue = threaded_queue!();
        let buffer = Buffer::from_slice(&queue, &counting(4096))?;
        on_threads(4, |index| {
            let queue = queue.sibling()?;
            for len in (1 + index..rounds(400)).step_by(4) {
                assert_eq!(buffer.view(..len)?.read_vec(&queue, len - 1..)?, [len as u32]);
                assert_eq!(buffer.read_vec(&queue, len - 1..len)?, [len as u32]);
            }
            Ok(())
        })
    })
}

#[test]
fn events_of_migrations_on_two_halves_of_a_buffer() -> Result<()> {
    in_own_process(&[SPOIL_FREED_MEMORY], || {
        let queue = threaded_queue!();
        let mut buffer = Buffer::<u32>::zeroed(&queue, 2048)?;
        let halves = <[_; 2]>::from(buffer.split_at_mut(1024)?).map(Mutex::new);
        on_threads(2, |index| {
            let (queue, mut half) = (queue.sibling()?, halves[index].lock().unwrap());
            for round in 0..rounds(1000) as u32 {
                half.fill(&queue, .., round)?;
                half.migrate_to_host(&queue)?;
                assert_eq!(half.read_vec(&queue, ..1)?, [round]);
            }
            Ok(())
        })
    })
}

#[test]
fn out_of_order_queues_right_after_their_last_command() -> Result<()> {
    in_own_process(&[], || {
        let (queue, trace) = (Queue::auto()?, Trace::new());
        let builder = Queue::builder(queue.context(), queue.device()).out_of_order();
        let refusal = builder.clone().build().err().map(|error| error.kind());
        require!(refusal != Some(ErrorKind::Unsupported), "out-of-order queues");
        // Intel's runtime would hang about once in 300 rounds.
        let is_intel = driver_of(queue.device())? == Driver::Intel;
        let mut buffer = Buffer::zeroed(&queue, 1024)?;
        for round in 0..if is_intel { rounds(1500) } else { 10 } {
            trace.restart(format!("round {round}"));
            let brief = builder.clone().build()?;
            let filled = brief.event_of(|brief| buffer.fill(brief, .., round))?;
            while !filled.is_complete()? {
                std::thread::yield_now();
            }
        }
        Ok(queue.finish()?)
    })
}
