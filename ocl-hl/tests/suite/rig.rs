//! What the tests share.

use std::fmt::Debug;
use std::pin::pin;
use std::sync::Arc;
use std::task::{Poll, Wake};
use std::thread::{self, Thread};
use std::time::Duration;

pub(crate) use anyhow::Result;
use ocl_hl::{Context, Device, ErrorKind, InOut, Kernel, Program, Queue, TransferPath, info};
use ocl_testkit::Driver;

pub(crate) const PATIENCE: Duration = Duration::from_secs(60);

pub(crate) fn driver_of(device: &Device) -> Result<Driver> {
    let platform = device.platform();
    Ok(Driver::identify(&platform.name()?, &platform.info(info::platform::VERSION)?))
}

pub(crate) fn is_oclgrind(queue: &Queue) -> Result<bool> {
    Ok(driver_of(queue.device())? == Driver::Oclgrind)
}

/// A queue on which a command can wait for an unset user event.
macro_rules! gated_queue {
    () => {{
        let queue = ocl_hl::Queue::auto()?;
        let blocks = $crate::rig::is_oclgrind(&queue)?;
        ocl_testkit::driver_bug!(blocks, "Oclgrind's flush blocks on an unset user event");
        queue
    }};
}
pub(crate) use gated_queue;

/// A queue that several threads can use.
macro_rules! threaded_queue {
    () => {{
        let queue = ocl_hl::Queue::auto()?;
        ocl_testkit::driver_bug!($crate::rig::is_oclgrind(&queue)?, "Oclgrind is not thread-safe");
        queue
    }};
}
pub(crate) use threaded_queue;

/// A queue with the default settings, and one for each transfer path with pieces of 1 KiB.
pub(crate) fn queue_for_each_path() -> Result<Vec<Queue>> {
    let mut queues = vec![Queue::auto()?];
    let devices = [queues[0].device().clone()];
    for path in [TransferPath::Plain, TransferPath::Mapped, TransferPath::Staged] {
        if path == TransferPath::Staged && is_oclgrind(&queues[0])? {
            ocl_testkit::exclude_driver_bug("Oclgrind is not thread-safe");
            continue;
        }
        let builder = Context::builder(&devices).transfer_path(path).transfer_chunk(1024);
        let context = builder.polling_waits(path == TransferPath::Staged).build()?;
        queues.push(Queue::new(&context, &devices[0])?);
    }
    Ok(queues)
}

/// Adds its second argument to each element, after enough work to be overtaken.
pub(crate) fn slow_add(queue: &Queue) -> Result<Kernel<(InOut<u32>, u32)>> {
    let rounds = if is_oclgrind(queue)? { 1 } else { 20_000 };
    let source = format!(
        "kernel void slow_add(global uint* values, uint term) {{
            volatile uint spin = 0;
            while (spin < {rounds}) spin++;
            values[get_global_id(0)] += term + spin - {rounds};
        }}"
    );
    Ok(Program::build(queue.context(), &source)?.kernel("slow_add")?)
}

/// Values that differ from their neighbours and from zero.
pub(crate) fn counting(len: usize) -> Vec<u32> {
    (1..=len as u32).collect()
}

#[track_caller]
pub(crate) fn assert_refused<T: Debug>(
    result: Result<T, impl Into<ocl_hl::Error>>,
    kind: ErrorKind,
    words: &[&str],
) {
    let error = result.map_err(Into::into).unwrap_err();
    assert_eq!(error.kind(), kind, "{error}");
    for word in words {
        assert!(error.to_string().contains(word), "{word:?} is not in: {error}");
    }
}

/// The smallest executor, to show that none in particular is needed.
pub(crate) fn block_on<F: IntoFuture>(future: F) -> F::Output {
    struct Unpark(Thread);
    impl Wake for Unpark {
        fn wake(self: Arc<Self>) {
            self.0.unpark();
        }
    }
    let (mut future, waker) =
        (pin!(future.into_future()), Arc::new(Unpark(thread::current())).into());
    loop {
        match future.as_mut().poll(&mut std::task::Context::from_waker(&waker)) {
            Poll::Ready(output) => return output,
            Poll::Pending => thread::park(),
        }
    }
}
