//! A call that blocks waits for what it depends on, and for nothing else.

use std::sync::mpsc::channel;
use std::thread;
use std::time::Duration;

use ocl_fault_driver::Setup;
use ocl_hl::{Buffer, Context, Need, Queue, Rect, TransferPath, UserEvent};
use ocl_testkit::{Driver, in_own_process, require, stress};

use crate::rig::*;
use crate::strain::{Mix, Trace, eventually};

type Wait = fn(&Queue, &mut Buffer<u32>) -> ocl_hl::Result<()>;

/// Too long for a slot, so that the driver's own call blocks.
const LEN: usize = 20_000;
const WAITS: [(&str, Wait); 5] = [
    ("read", |queue, values| values.to_vec(queue).map(drop)),
    ("write", |queue, values| values.write(queue, 1.., &[0; LEN - 1])),
    ("map", |queue, values| values.map(queue, ..).map(drop)),
    ("wait", |_, values| values.memory().wait()),
    ("finish", |queue, _| queue.finish()),
];

#[test]
fn an_unrelated_gated_command_holds_up_no_map_on_an_out_of_order_queue() -> Result<()> {
    let queue = crate::queues::out_of_order(&gated_queue!())?;
    require!(queue.is_some(), "out-of-order queues");
    let queue = queue.unwrap();
    let keeps_order = matches!(driver_of(queue.device())?, Driver::Rusticl | Driver::Nvidia);
    require!(!keeps_order, "a queue that lets commands pass an unset user event");
    let values = Buffer::from_slice(&queue, &counting(LEN))?;
    let (mut other, gate) = (Buffer::zeroed(&queue, 1)?, UserEvent::new(queue.context())?);
    other.fill(&queue.after([gate.event()]), .., 1u32)?;
    let (sender, ended) = channel();
    thread::spawn(move || sender.send(values.map(&queue, ..).map(|map| map[1])));
    let found = ended.recv_timeout(PATIENCE);
    gate.complete()?;
    assert_eq!(found.expect("the map hangs")?, 2);
    Ok(())
}

#[test]
fn a_later_gated_command_of_another_thread_holds_up_no_call() -> Result<()> {
    ocl_fault_driver::run(Setup::default(), |faults| {
        let queue = gated_queue!();
        require!(queue.device().supports(Need::NativeKernels), "native kernels");
        let calls = || faults.calls("clEnqueue*") + faults.calls("clFinish");
        for (name, wait) in WAITS {
            let (mut values, mut other) =
                (Buffer::zeroed(&queue, LEN)?, Buffer::zeroed(&queue, 1)?);
            let ((sender, ended), own) = (channel(), queue.clone());
            queue.native((&mut values,), |_| thread::sleep(Duration::from_millis(200)))?;
            let (gate, before) = (UserEvent::new(queue.context())?, calls());
            thread::spawn(move || sender.send(wait(&own, &mut values)));
            eventually(|| calls() > before);
            thread::sleep(Duration::from_millis(50));
            other.fill(&queue.after([gate.event()]), .., 1u32)?;
            let result = ended.recv_timeout(PATIENCE);
            gate.complete()?;
            result.unwrap_or_else(|_| panic!("the {name} hangs"))?;
            queue.finish()?;
        }
        Ok(())
    })
}

#[test]
fn a_failure_that_a_blocking_call_reports_is_not_forgotten() -> Result<()> {
    ocl_fault_driver::run(Setup::default(), |faults| {
        for (name, wait) in WAITS.into_iter().filter(|(name, _)| *name != "write") {
            let queue = Queue::auto()?;
            let mut values = Buffer::from_slice(&queue, &counting(LEN))?;
            queue.finish()?;
            faults.fail_command("clEnqueueFillBuffer", 1, ocl_core::sys::CL_OUT_OF_HOST_MEMORY);
            values.fill(&queue, .., 7)?;
            assert!(wait(&queue, &mut values).is_err(), "the {name} succeeds");
            assert!(values.map(&queue, ..).is_err(), "a map succeeds after the {name}");
        }
        Ok(())
    })
}

/// There are more of them than slots.
#[test]
fn many_small_async_writes_start_behind_an_unset_user_event() -> Result<()> {
    let device = gated_queue!().device().clone();
    let builder = Context::builder(std::slice::from_ref(&device));
    let queue = Queue::new(&builder.transfer_path(TransferPath::Staged).build()?, &device)?;
    let (mut grid, gate) =
        (Buffer::<u32>::zeroed(&queue, 3 * 50)?, UserEvent::new(queue.context())?);
    for x in 0..50 {
        let column = Rect::new([50, 3], [x..x + 1, 0..3]);
        grid.write_async(&queue.after([gate.event()]), column, [x as u32 + 1; 3])?;
    }
    gate.complete()?;
    assert_eq!(grid.to_vec(&queue)?, counting(50).repeat(3));
    Ok(())
}

#[test]
fn a_gated_command_is_enqueued_while_a_finish_waits_for_its_thread() -> Result<()> {
    let queue = gated_queue!();
    require!(queue.device().supports(Need::NativeKernels), "native kernels");
    let ((go, told), gate) = (channel(), UserEvent::new(queue.context())?);
    queue.native((), move |()| told.recv_timeout(PATIENCE).unwrap())?;
    let own = queue.clone();
    let finisher = thread::spawn(move || own.finish());
    thread::sleep(Duration::from_millis(50));
    let marker = queue.after([gate.event()]).marker()?;
    go.send(())?;
    gate.complete()?;
    finisher.join().unwrap()?;
    Ok(marker.wait()?)
}

#[test]
fn threads_wait_at_once_on_queues_of_both_kinds() -> Result<()> {
    in_own_process(&[], || {
        let in_order = threaded_queue!();
        let out_of_order = crate::queues::out_of_order(&in_order)?;
        require!(out_of_order.is_some(), "out-of-order queues");
        let (mix, trace) = (Mix::new(in_order.context())?, Trace::new());
        let queues = [in_order, out_of_order.unwrap()];
        let work = |first: usize| -> Result<()> {
            let new = || Buffer::zeroed(&queues[0], LEN);
            let (mut values, zeros) = (new()?, new()?);
            for round in first..first + if stress() { 20_000 } else { 300 } {
                let (queue, (name, wait)) = (&queues[round % 2], WAITS[round % WAITS.len()]);
                trace.restart(format!("{name} in round {round}"));
                mix.launch(queue, &mut values, &zeros, round as u32 % 3 * 5000)?;
                wait(queue, &mut values)?;
            }
            values.fill(&queues[1], .., 7)?;
            assert_eq!(values.read_vec(&queues[0], ..1)?, [7]);
            Ok(())
        };
        thread::scope(|scope| {
            let threads: Vec<_> = (0..6).map(|first| scope.spawn(move || work(first))).collect();
            threads.into_iter().try_for_each(|thread| thread.join().unwrap())
        })
    })
}
