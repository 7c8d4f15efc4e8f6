//! Memory, threads and live handles stay flat under load.

mod drops;
mod exit;

use std::collections::BTreeMap;
use std::time::Instant;
use std::{env, fs, slice, thread};

use anyhow::Result;
use ocl_fault_driver::{Faults, Kind, Setup};
use ocl_hl::{Buffer, Context, Device, PageAligned, Queue, TransferPath};
use ocl_testkit::{Driver, exclude_unsupported, in_own_process, stress};

use crate::rig::{block_on, driver_of};
use crate::strain::{Mix, eventually, is_concurrent};

/// The load is cut into laps. The first two warm up the driver, the allocator and the pool.
const LAPS: usize = 10;
const WARM_UP: usize = 2;
/// What allocators may add by themselves. In the long form it is 21 bytes for each round.
const SLACK: usize = 16 << 20;
/// Rusticl keeps 9 MiB for each of the most queues that ever ran a kernel at once, and five can.
const RUSTICL_SLACK: usize = SLACK + (47 << 20);

/// `OCL_SOAK` replaces either count, to fit the time that a machine has.
fn count(quick: usize, long: usize) -> usize {
    let given = env::var("OCL_SOAK").ok().map(|count| count.parse().expect("a whole number"));
    given.unwrap_or(if stress() { long } else { quick })
}

#[derive(Debug)]
struct Usage {
    bytes: usize,
    threads: usize,
    handles: BTreeMap<Kind, usize>,
}

impl Usage {
    fn now(faults: Option<&Faults>) -> Self {
        // Each of the allocator's arenas would keep the most that its threads ever held.
        #[cfg(all(target_os = "linux", target_env = "gnu"))]
        // SAFETY: it has no precondition.
        unsafe {
            libc::malloc_trim(0);
        }
        let status = fs::read_to_string("/proc/self/status").unwrap();
        let field = |name| -> usize {
            let line = status.lines().find_map(|line| line.strip_prefix(name)).unwrap();
            line.split_whitespace().next().unwrap().parse().unwrap()
        };
        let handles = faults.map(Faults::live).unwrap_or_default();
        Self { bytes: field("VmRSS:") << 10, threads: field("Threads:"), handles }
    }
}

/// Runs `lap` again and again, and compares the process after the last with that after the warm-up.
fn assert_flat(
    what: &str,
    faults: Option<&Faults>,
    mut lap: impl FnMut() -> Result<()>,
) -> Result<()> {
    let (start, handles) = (Instant::now(), Usage::now(faults).handles);
    let mut after_lap = || {
        lap()?;
        eventually(|| faults.is_none_or(|faults| faults.live() == handles));
        let usage = Usage::now(faults);
        assert_eq!(usage.handles, handles);
        anyhow::Ok(usage)
    };
    let laps = (0..LAPS).map(|_| after_lap()).collect::<Result<Vec<_>>>()?;
    let warm = &laps[WARM_UP - 1];
    let mebibytes: Vec<_> = laps.iter().map(|usage| usage.bytes >> 20).collect();
    let threads: Vec<_> = laps.iter().map(|usage| usage.threads).collect();
    println!("{what} in {:.1?}: MiB {mebibytes:?}, threads {threads:?}", start.elapsed());
    faults.inspect(|_| println!("live handles after each lap: {handles:?}"));
    let slack = if driver_of(&Device::auto()?)? == Driver::Rusticl { RUSTICL_SLACK } else { SLACK };
    if env::var_os("ASAN_OPTIONS").is_some() {
        // Its caches grow for hundreds of laps, and it finds leaks by itself.
        exclude_unsupported("the system's allocator, to measure memory");
    } else {
        // A driver's threads end, and free their memory, a moment after their queue.
        assert!(eventually(|| Usage::now(None).bytes <= warm.bytes + slack), "memory grows");
    }
    assert!(eventually(|| Usage::now(None).threads <= warm.threads), "threads are left behind");
    Ok(())
}

fn on_threads(count: usize, work: impl Fn(usize) -> Result<()> + Sync) -> Result<()> {
    thread::scope(|scope| {
        let work = &work;
        let threads: Vec<_> = (0..count).map(|index| scope.spawn(move || work(index))).collect();
        threads.into_iter().try_for_each(|thread| thread.join().unwrap())
    })
}

/// The library's own threads would otherwise start in whichever lap first has a slow command.
fn start_threads(queue: &Queue) -> Result<()> {
    let ended = queue.marker()?;
    ended.wait()?;
    Ok(ended.on_complete(drop)?)
}

/// Half of the threads share one queue, and all share one kernel and the buffer that it reads.
fn rounds(faults: Option<&Faults>) -> Result<()> {
    let device = Device::auto()?;
    let context = Context::new(&device)?;
    let threads = if is_concurrent(&device) { 8 } else { 1 };
    let each = count(500 * threads, 1_000_000).div_ceil(LAPS * threads);
    let (mix, data) = (Mix::new(&context)?, Vec::from_iter(0..64));
    // The first read makes the context's own queue and pinned memory.
    let setup = Queue::new(&context, &device)?;
    assert_eq!(Buffer::<u32>::zeroed(&setup, 1)?.to_vec(&setup)?, [0]);
    start_threads(&setup)?;
    drop(setup);
    context.trim_pool();

    let what = format!("{device}: {} rounds on {threads} threads", each * threads * LAPS);
    assert_flat(&what, faults, || {
        let shared = Queue::new(&context, &device)?;
        let source = Buffer::over(&context, PageAligned::from_slice(&data)?)?;
        on_threads(threads, |index| {
            let queue =
                if index % 2 == 0 { shared.clone() } else { Queue::new(&context, &device)? };
            for round in 0..each {
                let mut buffer = Buffer::zeroed(&queue, 16 + round % 48)?;
                block_on(mix.launch_async(&queue, &mut buffer, &source, 0)?)?;
                if round % 64 == 0 {
                    assert_eq!(buffer.read_vec(&queue, 15..16)?, [Mix::of(0, 15)]);
                }
            }
            Ok(())
        })?;
        context.trim_pool();
        Ok(())
    })
}

#[test]
fn rounds_of_create_launch_await_and_drop() -> Result<()> {
    in_own_process(&[], || rounds(None))
}

/// Counting takes a lock on every call, which would hide races from the other test.
#[test]
fn rounds_with_handles_counted() -> Result<()> {
    ocl_fault_driver::run(Setup::default(), |faults| rounds(Some(faults)))
}

#[test]
fn contexts_made_and_dropped() -> Result<()> {
    ocl_fault_driver::run(Setup::default(), |faults| {
        let device = Device::auto()?;
        let path = if is_concurrent(&device) { TransferPath::Staged } else { TransferPath::Plain };
        let (each, data) = (count(20, 1000).div_ceil(LAPS), Vec::from_iter(0..4096u32));
        let use_one = || {
            let builder = Context::builder(slice::from_ref(&device)).transfer_path(path);
            let queue = Queue::new(&builder.transfer_chunk(4096).build()?, &device)?;
            start_threads(&queue)?;
            let mut buffer = Buffer::from_slice(&queue, &data)?;
            assert_eq!(block_on(buffer.read_async(&queue, 7..9, [0; 2])?)?, [7, 8]);
            // The context is dropped with these pending.
            drop(buffer.write_async(&queue, .., data.clone())?);
            anyhow::Ok(buffer.fill(&queue, .., 1)?)
        };
        let what = format!("{device}: {} contexts", each * LAPS);
        assert_flat(&what, Some(faults), || (0..each).try_for_each(|_| use_one()))
    })
}
