//! Every path of the library, in scenes. Each gives up at its first error, and panics on wrong data.

use std::sync::mpsc;
use std::time::Duration;

use ocl_hl::{
    Buffer, CommandBuffer, Context, Device, Need, PageAligned, Pinned, Queue, Rect, Result, Slice,
    Svm, SvmKind, UserEvent, Usm, UsmKind,
};

use super::bench::{Bench, LEN};
use super::watched::Watched;
use crate::rig::{block_on, counting};
use crate::strain::Mix;

pub(super) struct Scene {
    pub(super) name: &'static str,
    pub(super) play: fn(&mut Bench) -> Result<()>,
    /// Whether it is played on each transfer path.
    pub(super) transfers: bool,
    pub(super) need: Option<Need>,
}

macro_rules! scenes {
    ($($play:ident: $transfers:literal, $need:expr;)*) => {
        &[$(Scene { name: stringify!($play), play: $play, transfers: $transfers, need: $need }),*]
    };
}

pub(super) const SCENES: &[Scene] = scenes! {
    large_transfers: true, None;
    small_transfers: true, None;
    rectangles: true, None;
    awaited_transfers: true, None;
    dropped_transfers: true, None;
    scoped_transfers: true, None;
    pinned_memory: true, None;
    fills_and_copies: false, None;
    maps: false, None;
    launches: false, None;
    events: false, None;
    host_storage: false, None;
    devices_and_queues: false, None;
    svm: false, Some(Need::Svm);
    usm: false, Some(Need::Usm);
    native_kernel: false, Some(Need::NativeKernels);
    command_buffer: false, Some(Need::CommandBuffers);
};

fn large_transfers(Bench { queue, other, first, .. }: &mut Bench) -> Result<()> {
    first.write(queue, .., &Watched::new(counting(LEN)))?;
    assert_eq!(first.to_vec(other)?, counting(LEN));
    Ok(())
}

fn small_transfers(Bench { queue, other, first, .. }: &mut Bench) -> Result<()> {
    first.write(queue, 1..3, &Watched::new(counting(2)))?;
    assert_eq!(first.read_vec(queue, ..4)?, [0, 1, 2, 0]);
    first.write(queue, ..50, &Watched::new(counting(50)))?;
    assert_eq!(first.read_vec(other, ..50)?, counting(50));
    Ok(())
}

fn rectangles(Bench { queue, other, first, second, .. }: &mut Bench) -> Result<()> {
    let rect = Rect::new([30, 20], [1..29, 2..14]);
    first.write(queue, &rect, &counting(28 * 12))?;
    second.copy_from(queue, &rect, first, &rect)?;
    assert_eq!(second.read_vec(other, &rect)?, counting(28 * 12));
    Ok(())
}

fn awaited_transfers(Bench { queue, other, first, .. }: &mut Bench) -> Result<()> {
    let upload = first.write_async(queue, .., Watched::new(counting(LEN)))?;
    let large = first.read_async(other, .., Watched::new(vec![0; LEN]))?;
    let small = first.read_async(queue, ..3, Watched::new(vec![0; 3]))?;
    assert_eq!(*block_on(large)?, counting(LEN));
    assert_eq!(*small.wait()?, counting(3));
    assert_eq!(*upload.wait()?, counting(LEN));
    Ok(())
}

fn dropped_transfers(Bench { queue, first, second, .. }: &mut Bench) -> Result<()> {
    drop(first.write_async(queue, .., Watched::new(counting(LEN)))?);
    drop(second.read_async(queue, ..3, Watched::new(vec![0; 3]))?);
    assert_eq!(first.read_vec(queue, LEN - 1..)?, [LEN as u32]);
    Ok(())
}

fn scoped_transfers(Bench { queue, other, first, .. }: &mut Bench) -> Result<()> {
    let (data, mut copy) = (Watched::new(counting(LEN)), Watched::new(vec![0; LEN]));
    ocl_hl::scope(|scope| {
        first.write_scoped(scope, queue, .., &data)?;
        first.read_scoped(scope, other, .., &mut copy)
    })?;
    assert_eq!(*copy, *data);
    Ok(())
}

fn pinned_memory(Bench { queue, other, first, .. }: &mut Bench) -> Result<()> {
    let mut pinned = Pinned::from_slice(queue, &counting(LEN))?;
    first.write(queue, .., &pinned)?;
    pinned.fill(0);
    assert_eq!(*first.read_async(other, .., pinned)?.wait()?, counting(LEN));
    Ok(())
}

fn fills_and_copies(Bench { queue, other, first, second, .. }: &mut Bench) -> Result<()> {
    first.cast_mut()?.fill(queue, .., [1u32, 2, 3])?;
    first.copy_within(queue, ..9, 1..10)?;
    second.view_mut(..8)?.copy_from(other, 1..5, first, ..4)?;
    second.fill(queue, 5..6, 9)?;
    second.migrate(queue)?;
    assert_eq!(second.read_vec(other, ..7)?, [0, 1, 1, 2, 3, 9, 0]);
    Ok(())
}

/// Writes through a map, and reads through another.
fn exchange(queue: &Queue, other: &Queue, array: &mut Slice<u32>) -> Result<()> {
    array.map_mut(queue, 1..3)?.copy_from_slice(&[1, 2]);
    assert_eq!(*block_on(array.map_async(other, ..4)?)?, [0, 1, 2, 0]);
    Ok(())
}

fn maps(Bench { queue, other, first, .. }: &mut Bench) -> Result<()> {
    drop(first.map_mut_async(queue, ..)?);
    exchange(queue, other, first)
}

fn launches(bench: &mut Bench) -> Result<()> {
    let mix = bench.mix()?;
    let Bench { queue, other, first, second, .. } = bench;
    mix.launch(queue, &mut first.view_mut(..16)?, second, 0)?;
    block_on(mix.launch_async(other, &mut second.view_mut(..16)?, first, 0)?)?;
    assert_eq!(second.read_vec(queue, 15..17)?, [Mix::of(0, Mix::of(0, 0)), 0]);
    Ok(())
}

fn events(bench: &mut Bench) -> Result<()> {
    let is_concurrent = bench.is_concurrent();
    let Bench { queue, other, first, second, .. } = bench;
    second.fill(queue, .., 8)?;
    let gate = UserEvent::new(queue.context())?;
    let filled = queue.after([gate.event()]).event_of(|queue| first.fill(queue, .., 7))?;
    gate.complete()?;
    if is_concurrent {
        let (sender, receiver) = mpsc::channel();
        filled.on_complete(move |result| sender.send(result).unwrap())?;
        receiver.recv().expect("a callback is called")?;
    }
    other.after([&filled]).barrier()?;
    other.finish_timeout(Duration::MAX)?;
    queue.finish()?;
    assert_eq!([first.read_vec(queue, ..1)?, second.read_vec(queue, ..1)?], [[7], [8]]);
    Ok(())
}

fn host_storage(Bench { queue, other, .. }: &mut Bench) -> Result<()> {
    let mut buffer = Buffer::over(queue.context(), PageAligned::zeroed(LEN)?)?;
    buffer.on_destroy(|| ())?;
    exchange(queue, other, &mut buffer)?;
    buffer.fill(queue, .., 1)
}

fn devices_and_queues(_: &mut Bench) -> Result<()> {
    let device = Device::auto()?;
    let queue = Queue::builder(&Context::new(&device)?, &device).profiling().build()?;
    let mut buffer = Buffer::from_slice(&queue, &[1u32])?;
    queue.event_of(|queue| buffer.fill(queue, .., 2))?.profile().map(drop)
}

/// Ends with a command pending, which the free must wait for.
fn shared(queue: &Queue, other: &Queue, array: &mut Slice<u32>) -> Result<()> {
    exchange(queue, other, array)?;
    array.write(queue, ..2, &[5, 6])?;
    assert_eq!(array.read_vec(other, ..3)?, [5, 6, 2]);
    array.fill(queue, .., 1)
}

fn svm(Bench { queue, other, .. }: &mut Bench) -> Result<()> {
    shared(queue, other, &mut Svm::zeroed(queue, SvmKind::Coarse, LEN)?)
}

fn usm(Bench { queue, other, .. }: &mut Bench) -> Result<()> {
    shared(queue, other, &mut Usm::zeroed(queue, UsmKind::Shared, LEN)?)
}

fn native_kernel(Bench { queue, other, first, second, .. }: &mut Bench) -> Result<()> {
    queue.native((&mut *first, &*second), |(to, from)| to[1] = from[1] + 1)?;
    assert_eq!(first.read_vec(other, ..3)?, [0, 1, 0]);
    Ok(())
}

fn command_buffer(Bench { queue, other, first, second, .. }: &mut Bench) -> Result<()> {
    let mut steps = CommandBuffer::record(other, |steps| {
        steps.fill(first, .., 4)?;
        steps.copy(second, 1..2, first, ..1)
    })?;
    // SAFETY: no kernel is recorded.
    unsafe { steps.replay((&mut *first, &mut *second)) }?;
    assert_eq!(second.read_vec(queue, ..3)?, [0, 4, 0]);
    Ok(())
}
