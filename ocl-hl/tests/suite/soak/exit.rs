//! A process that ends with work pending ends cleanly.

use std::sync::OnceLock;
use std::time::Duration;
use std::{env, mem, pin::Pin, process, task, thread};

use anyhow::Result;
use ocl_hl::{Buffer, Context, Device, DeviceType, Event, Queue, TransferPath, UserEvent};
use ocl_testkit::{LEAKS_ON_PURPOSE, driver_bug, output_of, stress, this_test};

use crate::strain::{Mix, SPOIL_FREED_MEMORY, is_concurrent};

/// Tells the child how many milliseconds to let the work run.
const HEAD_START: &str = "OCL_TEST_HEAD_START";
const STATUS: i32 = 7;
const LAST_WORDS: &str = "[leaving]";

#[derive(Clone, Copy, PartialEq)]
enum Way {
    /// Everything is dropped, and the harness's `main` returns.
    Return,
    /// Nothing is dropped.
    Exit,
    /// The same, with commands behind a user event that is never set.
    ExitBehindUserEvent,
}

#[test]
fn by_returning_from_main() -> Result<()> {
    check(Way::Return)
}

#[test]
fn by_calling_exit() -> Result<()> {
    check(Way::Exit)
}

#[test]
fn by_calling_exit_while_a_user_event_is_unset() -> Result<()> {
    check(Way::ExitBehindUserEvent)
}

fn check(way: Way) -> Result<()> {
    if let Ok(head_start) = env::var(HEAD_START) {
        return leave(way, Duration::from_millis(head_start.parse()?));
    }
    let is_gated = way == Way::ExitBehindUserEvent;
    driver_bug!(is_gated && !is_concurrent(&Device::auto()?), "its flush waits for user events");
    let head_starts = if stress() && !is_gated { &[0, 2, 10, 30, 80][..] } else { &[0] };
    for head_start in head_starts {
        let mut child = this_test();
        child.env(HEAD_START, head_start.to_string()).envs([LEAKS_ON_PURPOSE, SPOIL_FREED_MEMORY]);
        // With an empty cache, PoCL's own threads compile the kernel after the launch.
        let cache = tempfile::tempdir()?;
        if !is_gated {
            child.env("POCL_CACHE_DIR", cache.path());
        }
        let output = output_of(&mut child);
        let text = String::from_utf8_lossy(&[output.stdout, output.stderr].concat()).into_owned();
        let expected = if way == Way::Return { 0 } else { STATUS };
        let is_clean = output.status.code() == Some(expected) && text.contains(LAST_WORDS);
        assert!(is_clean, "after {head_start} ms, {}:\n{text}", output.status);
    }
    Ok(())
}

/// Starts kernels, transfers in the background, futures and a callback.
fn leave(way: Way, head_start: Duration) -> Result<()> {
    unsafe extern "C" {
        safe fn atexit(handler: extern "C" fn()) -> std::ffi::c_int;
    }
    // This runs after the driver's globals are gone, so a thread that still uses them has time to crash.
    extern "C" fn linger() {
        thread::sleep(Duration::from_millis(300));
    }
    atexit(linger);

    let device = Device::auto()?;
    let is_concurrent = is_concurrent(&device);
    let (path, len) =
        if is_concurrent { (TransferPath::Staged, 1 << 18) } else { (TransferPath::Plain, 64) };
    let builder = Context::builder(std::slice::from_ref(&device)).transfer_chunk(16 << 10);
    let context = builder.transfer_path(path).build()?;
    let (queue, other) = (Queue::new(&context, &device)?, Queue::new(&context, &device)?);
    let mix = Mix::new(&context)?;
    let [mut first, second, mut third] = [(); 3].map(|()| Buffer::zeroed(&queue, len).unwrap());
    let gate = (way == Way::ExitBehindUserEvent).then(|| UserEvent::new(&context)).transpose()?;
    let queue = queue.after(gate.iter().map(UserEvent::event));

    let mut transfers = Vec::new();
    for _ in 0..8 {
        transfers.push(third.write_async(&other, .., vec![1; len])?);
        mix.launch(&queue, &mut first, &second, len as u32)?;
    }
    transfers.push(first.read_async(&queue, .., vec![0; len])?);
    let mut launched = mix.launch_async(&queue, &mut first, &second, 0)?;
    let _ = Pin::new(&mut launched).poll(&mut task::Context::from_waker(task::Waker::noop()));
    launched.on_complete(drop)?;
    mem::forget(transfers.remove(0));
    queue.flush()?;

    // It stands for the globals that a driver's compiler makes while it works.
    static LAST: OnceLock<Event> = OnceLock::new();
    extern "C" fn check_that_work_has_ended() {
        assert!(LAST.get().unwrap().is_complete().unwrap(), "a late handler ran first");
    }
    if way == Way::Exit
        && device.kind().contains(DeviceType::CPU)
        && is_concurrent
        && cfg!(target_env = "gnu")
    {
        LAST.get_or_init(|| launched.clone());
        atexit(check_that_work_has_ended);
    }
    thread::sleep(head_start);
    println!("{LAST_WORDS}");
    if way != Way::Return {
        process::exit(STATUS);
    }
    Ok(())
}
