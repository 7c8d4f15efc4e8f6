//! Counts the bytes of a file on the best device: `histogram [FILE] [--all]`.
//!
//! The file is read in blocks, so it can have any size. One block is counted while the next is read.

use std::error::Error;
use std::fs::File;
use std::io::{self, Read, Write};
use std::path::PathBuf;
use std::process::ExitCode;
use std::time::Instant;

use ocl_hl::{Buffer, In, InOut, Local, Pinned, Program, Queue, WorkSize, info};

const SOURCE: &str = "
kernel void histogram(global const uchar* bytes, uint len, uint share,
                      local uint* seen, global ulong* totals) {
    uint lane = get_local_id(0), lanes = get_local_size(0), group = get_group_id(0);
    for (uint value = lane; value < 256; value += lanes) seen[value] = 0;
    barrier(CLK_LOCAL_MEM_FENCE);
    uint end = min(len, (group + 1) * share);
    for (uint at = group * share + lane; at < end; at += lanes) {
        // A CPU gets groups of one, which need no atomics.
        if (lanes == 1) seen[bytes[at]]++; else atomic_inc(&seen[bytes[at]]);
    }
    barrier(CLK_LOCAL_MEM_FENCE);
    for (uint value = lane; value < 256; value += lanes) totals[group * 256 + value] += seen[value];
}";

const BLOCK: u64 = 16 << 20;
const USAGE: &str = "usage: histogram [FILE] [--all]";

type Outcome<T> = Result<T, Box<dyn Error>>;

fn main() -> ExitCode {
    match run() {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            eprintln!("error: {error}");
            ExitCode::FAILURE
        }
    }
}

fn run() -> Outcome<()> {
    let (flags, files): (Vec<_>, Vec<_>) =
        std::env::args_os().skip(1).partition(|arg| arg == "--all");
    let path = match &files[..] {
        [] => std::env::current_exe()?,
        [help] if help == "--help" || help == "-h" => return print(format!("{USAGE}\n")),
        [path] => PathBuf::from(path),
        _ => return Err(USAGE.into()),
    };
    let unreadable = |error: io::Error| format!("cannot read {}: {error}", path.display());
    let mut file = File::open(&path).map_err(unreadable)?;

    let queue = Queue::auto()?;
    let (counts, seconds) = count(&queue, |block| Ok(fill(&mut file, block).map_err(unreadable)?))?;
    let total: u64 = counts.iter().sum();
    let rate = total as f64 / seconds / 1e9;
    let summary = format!(
        "device: {}\n{}: {total} bytes at {rate:.2} GB/s\n",
        queue.device(),
        path.display()
    );
    if flags.is_empty() {
        return print(summary + &bars(&counts));
    }
    eprint!("{summary}");
    print(counts.iter().enumerate().map(|(value, count)| format!("{value} {count}\n")).collect())
}

/// The count of each value in the blocks that `next` fills, and the seconds that it took.
fn count(
    queue: &Queue,
    mut next: impl FnMut(&mut [u8]) -> Outcome<usize>,
) -> Outcome<(Vec<u64>, f64)> {
    let device = queue.device();
    let histogram =
        Program::build(queue.context(), SOURCE)?
            .kernel::<(In<u8>, u32, u32, Local<u32>, InOut<u64>)>("histogram")?;
    let groups = 8 * device.info(info::device::MAX_COMPUTE_UNITS)? as usize;
    let is_cpu = device.kind() == ocl_hl::DeviceType::CPU;
    let lanes = if is_cpu { 1 } else { histogram.max_local_size(device)?.min(256) };
    let block = BLOCK.min(device.info(info::device::MAX_MEM_ALLOC_SIZE)?) as usize;
    let mut host = Pinned::<u8>::zeroed(queue, block)?;
    let mut bytes = Buffer::<u8>::zeroed(queue, block)?;
    let mut totals = Buffer::<u64>::zeroed(queue, groups * 256)?;

    let start = Instant::now();
    while let len @ 1.. = next(&mut host)? {
        bytes.write(queue, ..len, &host[..len])?;
        let args = (&bytes, len as u32, len.div_ceil(groups) as u32, Local::new(256), &mut totals);
        // SAFETY: a group reads below `len`, shares `seen` through atomics and barriers, and has
        // its own 256 totals.
        unsafe { histogram.launch(queue, WorkSize::new(groups * lanes).local(lanes), args) }?;
        queue.flush()?;
    }
    let totals = totals.to_vec(queue)?;
    let counts = (0..256).map(|value| totals[value..].iter().step_by(256).sum()).collect();
    Ok((counts, start.elapsed().as_secs_f64()))
}

/// Reads until `block` is full or the file ends, and tells how much that was.
fn fill(file: &mut File, block: &mut [u8]) -> io::Result<usize> {
    let mut len = 0;
    while let read @ 1.. = file.read(&mut block[len..])? {
        len += read;
    }
    Ok(len)
}

fn bars(counts: &[u64]) -> String {
    let mut commonest: Vec<_> =
        (0..=u8::MAX).zip(counts).filter(|(_, count)| **count > 0).collect();
    commonest.sort_by_key(|&(_, count)| std::cmp::Reverse(count));
    let bar = |&(value, &count): &(u8, &u64)| {
        let length = (40.0 * count as f64 / *commonest[0].1 as f64).ceil() as usize;
        let shown = if value.is_ascii_graphic() { value as char } else { ' ' };
        format!("{value:#04x} {shown} {:<40} {count}\n", "█".repeat(length))
    };
    commonest.iter().take(10).map(bar).collect()
}

/// A reader that has seen enough, such as `head`, is no failure.
fn print(text: String) -> Outcome<()> {
    match io::stdout().write_all(text.as_bytes()) {
        Err(error) if error.kind() != io::ErrorKind::BrokenPipe => Err(error.into()),
        _ => Ok(()),
    }
}
