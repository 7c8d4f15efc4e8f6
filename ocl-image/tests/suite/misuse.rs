//! Mistakes, and their right results.

use std::sync::mpsc;
use std::time::Duration;

use ocl_hl::{Buffer, Program, Queue, UserEvent};
use ocl_image::format::R;
use ocl_image::*;
use ocl_testkit::{Driver, LEAKS_ON_PURPOSE, driver_bug, in_own_process};

use crate::rig::*;

type Grey = Image2d<R<u32>>;

/// Host memory that says when it is dropped.
struct Watched(Vec<u32>, mpsc::Sender<()>);

impl AsRef<[u32]> for Watched {
    fn as_ref(&self) -> &[u32] {
        &self.0
    }
}

impl AsMut<[u32]> for Watched {
    fn as_mut(&mut self) -> &mut [u32] {
        &mut self.0
    }
}

impl Drop for Watched {
    fn drop(&mut self) {
        self.0.fill(0xBAD);
        let _ = self.1.send(());
    }
}

#[test]
fn a_dropped_transfer_goes_on_and_then_frees_its_memory() -> Result {
    let (queue, (sender, dropped)) = (Queue::auto()?, mpsc::channel());
    let mut image = Grey::zeroed(&queue, [512, 512])?;
    let watched = |value| Watched(vec![value; 512 * 512], sender.clone());
    drop(image.write_async(&queue, .., watched(7))?);
    drop(image.read_async(&queue, .., watched(0))?);
    drop(image.map_mut_async(&queue, ..)?);
    let read = image.read_async(&queue, .., vec![0; 512 * 512])?;
    drop(image);
    assert!(read.wait()? == [7; 512 * 512]);
    (0..2).try_for_each(|_| Ok(dropped.recv_timeout(Duration::from_secs(30))?))
}

#[test]
fn a_forgotten_transfer_delivers_its_data() -> Result {
    in_own_process(&[LEAKS_ON_PURPOSE], || {
        let (queue, (sender, dropped)) = (Queue::auto()?, mpsc::channel());
        let mut image = Grey::zeroed(&queue, [512, 512])?;
        std::mem::forget(image.write_async(&queue, .., Watched(vec![7; 512 * 512], sender))?);
        assert!(image.to_vec(&queue)? == [7; 512 * 512] && dropped.try_recv().is_err());
        Ok(())
    })
}

#[test]
fn a_forgotten_map_is_noticed() -> Result {
    let queue = Queue::auto()?;
    let source = "kernel void idle(read_only image2d_t image) {}";
    let idle = Program::build(queue.context(), source)?.kernel::<(ReadImage<Dim2>,)>("idle")?;
    let (mut written, mut read) = (Grey::zeroed(&queue, [4, 4])?, Grey::zeroed(&queue, [4, 4])?);
    std::mem::forget(written.map_mut(&queue, ..)?);
    std::mem::forget(read.map(&queue, ..)?);
    assert_refused!(written.to_vec(&queue), Mapped);
    assert_refused!(written.map_mut(&queue, ..), Mapped);
    assert_refused!(written.to_image(&queue), Mapped);
    // SAFETY: the kernel does nothing.
    assert_refused!(unsafe { idle.launch(&queue, 1, (&written,)) }, Mapped);
    assert_refused!(read.write(&queue, .., &[1; 16]), Mapped);
    assert_refused!(read.fill(&queue, .., [1; 4]), Mapped);
    assert_eq!(read.to_vec(&queue)?, [0; 16]);

    let mut buffer = Buffer::<u32>::zeroed(&queue, 4)?;
    std::mem::forget(
        Image1dBuffer::<R<u32>>::over_mut(&queue, [4], &mut buffer)?.map_mut(&queue, ..)?,
    );
    assert_refused!(buffer.to_vec(&queue), Mapped);
    Ok(())
}

test_each_kind!(what_was_never_written_is_zero);
fn what_was_never_written_is_zero<K: Kind>() -> Result {
    let queue = Queue::auto()?;
    let (size, one) = (coords::<K>([64, 8, 2]), coords::<K>([1; 3]));
    let first = Window { origin: K::Coords::default(), size: one };
    for way in 0..4 {
        let mut image = Image::<K, R<u32>>::zeroed(&queue, size)?;
        match way {
            0 => image.write(&queue, first, &[5])?,
            1 => image.fill(&queue, first, [5; 4])?,
            2 => image.map_mut(&queue, ..)?[first.origin] = 5,
            _ => image.copy_from_buffer(&queue, first, &Buffer::from_slice(&queue, &[5])?, ..)?,
        }
        let pixels = image.to_vec(&queue)?;
        assert!(pixels[0] == 5 && pixels[1..].iter().all(|&pixel| pixel == 0), "way {way}");
        image.fill(&queue, .., [u32::MAX; 4])?;
        queue.finish()?;
    }
    Ok(())
}

#[test]
#[expect(clippy::reversed_empty_ranges)]
fn regions_and_pitches_that_overflow_are_refused() -> Result {
    const MAX: usize = usize::MAX;
    let queue = Queue::auto()?;
    let (mut image, mut host) = (Image3d::<R<u32>>::zeroed(&queue, [4, 3, 2])?, [0; 24]);
    assert_refused!(image.read_vec(&queue, [0..5, 0..3, 0..2]), OutOfRange, "0..5", "[4, 3, 2]");
    assert_refused!(image.map(&queue, [3..2, 0..3, 0..2]), OutOfRange);
    assert_refused!(image.fill(&queue, [0..1, 0..1, MAX - 1..MAX], [0; 4]), OutOfRange);
    assert_refused!(
        image.read_vec(&queue, Window { origin: [MAX, 0, 0], size: [2, 1, 1] }),
        OutOfRange
    );
    for pitch in [MAX, MAX / 4 + 5, MAX / 12] {
        assert_refused!(image.read(&queue, Pitched::new(.., pitch), &mut host), OutOfRange);
    }
    assert_refused!(
        image.write(&queue, Pitched::new(.., 4).slice_pitch(MAX / 4), &host),
        OutOfRange
    );
    assert_refused!(Grey::zeroed(&queue, [MAX / 2 + 2, 2]), OutOfRange);
    let mut buffer = Buffer::zeroed(&queue, 24)?;
    assert_refused!(image.copy_to_buffer(&queue, .., &mut buffer, MAX - 23..=MAX), OutOfRange);
    Ok(())
}

#[test]
fn a_host_slice_that_does_not_fit_is_refused_with_both_sizes() -> Result {
    let queue = Queue::auto()?;
    let (mut image, mut host) = (Image3d::<R<u32>>::zeroed(&queue, [4, 3, 2])?, [7; 25]);
    assert_refused!(image.read(&queue, .., &mut host[..23]), LengthMismatch, 23, 24);
    assert_refused!(image.write(&queue, .., &host), LengthMismatch, 25, 24);
    assert_refused!(image.read(&queue, Pitched::new(.., 5), &mut host), LengthMismatch, 25, 29);
    assert_refused!(
        image.write(&queue, Pitched::new(.., 4).slice_pitch(14), &host),
        LengthMismatch,
        25,
        26
    );
    assert_refused!(
        image.read(&queue, Pitched::new(.., 0), &mut host),
        OutOfRange,
        "is 0",
        "takes 4"
    );
    assert_refused!(
        image.read(&queue, Pitched::new(.., 4).slice_pitch(11), &mut host),
        OutOfRange,
        11,
        12
    );
    assert_refused!(Grey::from_slice(&queue, [6, 5], &host), LengthMismatch, 25, 30);
    assert_refused!(
        Grey::builder(&queue).row_pitch(6).from_slice([5, 5], &host),
        LengthMismatch,
        25,
        29
    );
    let refused = image.read_async(&queue, .., vec![7; 23]).unwrap_err();
    assert_eq!((refused.memory, host), (Some(vec![7; 23]), [7; 25]));

    let mut buffer = Buffer::zeroed(&queue, 23)?;
    assert_refused!(image.copy_to_buffer(&queue, .., &mut buffer, ..), LengthMismatch, 23, 24);
    assert_refused!(image.copy_from_buffer(&queue, .., &buffer, ..24), OutOfRange, 23, 24);
    assert_refused!(
        image.copy_from(&queue, .., &Grey::zeroed(&queue, [4, 3])?, ..),
        LengthMismatch,
        "[4, 3]",
        "[4, 3, 2]"
    );
    Ok(())
}

#[test]
fn another_contexts_queue_image_or_buffer_is_refused() -> Result {
    let (queue, stranger) = (Queue::auto()?, Queue::auto()?);
    for size in [[2, 2], [0, 2]] {
        let (mut image, foreign) = (Grey::zeroed(&queue, size)?, Grey::zeroed(&stranger, size)?);
        let mut buffer = Buffer::zeroed(&stranger, image.len())?;
        assert_refused!(image.to_vec(&stranger), WrongContext);
        assert_refused!(image.fill(&stranger, .., [1; 4]), WrongContext);
        assert_refused!(image.map(&stranger, ..), WrongContext);
        assert_refused!(image.copy_from(&queue, .., &foreign, ..), WrongContext);
        assert_refused!(image.copy_from_buffer(&queue, .., &buffer, ..), WrongContext);
        assert_refused!(image.copy_to_buffer(&queue, .., &mut buffer, ..), WrongContext);
        assert_refused!(
            Image1dBuffer::<R<u32>>::over(&queue, [image.len()], &buffer),
            WrongContext
        );
    }
    Ok(())
}

/// In a process of its own, which is ended if a driver blocks on the user event.
#[test]
fn what_waits_on_a_dropped_user_event_fails() -> Result {
    in_own_process(&[], || {
        let queue = Queue::auto()?;
        driver_bug!(driver(&queue) == Driver::Oclgrind, "Oclgrind's flush blocks on a user event");
        let (mut image, mut copy) = (Grey::zeroed(&queue, [4, 4])?, Grey::zeroed(&queue, [4, 4])?);
        let gate = UserEvent::new(queue.context())?;
        image.fill(&queue.after([gate.event()]), .., [1; 4])?;
        copy.copy_from(&queue, .., &image, ..)?;
        let (read, map) = (copy.read_async(&queue, .., [0; 16])?, image.map_async(&queue, ..)?);
        drop(gate);
        assert_refused!(read.wait(), Cancelled);
        assert_refused!(map.wait(), Cancelled);
        assert_refused!(copy.to_vec(&sibling(&queue)?), Cancelled);
        Ok(())
    })
}

#[test]
fn a_read_on_another_queue_waits_for_the_write() -> Result {
    in_own_process(&[], || {
        let queue = Queue::auto()?;
        driver_bug!(driver(&queue) == Driver::Oclgrind, "Oclgrind's flush blocks on a user event");
        let (mut image, gate) = (Grey::zeroed(&queue, [4, 4])?, UserEvent::new(queue.context())?);
        image.fill(&queue.after([gate.event()]), .., [9; 4])?;
        let other = sibling(&queue)?;
        let read = image.read_async(&other, .., [0; 16])?;
        other.flush()?;
        gate.complete()?;
        assert_eq!(read.wait()?, [9; 16]);
        Ok(())
    })
}

test_each_kind!(empty_images_and_regions_do_nothing);
fn empty_images_and_regions_do_nothing<K: Kind>() -> Result {
    let queue = Queue::auto()?;
    let nothing = Window { origin: K::Coords::default(), size: coords::<K>([0, 2, 2]) };
    let mut buffer = Buffer::zeroed(&queue, 0)?;
    for width in [0, 3] {
        let pixels = vec![7; extent::<K>([width, 2, 2]).iter().product()];
        let mut image =
            Image::<K, R<u32>>::from_slice(&queue, coords::<K>([width, 2, 2]), &pixels)?;
        image.write(&queue, Pitched::new(nothing, 5), &[])?;
        image.read_async(&queue, nothing, [])?.wait()?;
        image.fill(&queue, nothing, [1; 4])?;
        image.copy_within(&queue, nothing, nothing)?;
        image.copy_to_buffer(&queue, nothing, &mut buffer, ..)?;
        image.copy_from_buffer(&queue, nothing, &buffer, ..)?;
        assert_eq!(image.map_mut(&queue, nothing)?.rows_mut().flatten().count(), 0);
        assert_eq!(
            (image.is_empty(), image.to_image(&queue)?.to_vec(&queue)?),
            (width == 0, pixels)
        );
    }
    assert!(Image1dBuffer::<R<u32>>::over(&queue, [0], &buffer)?.is_empty());
    Ok(())
}

#[test]
fn the_driver_destroys_a_dropped_image() -> Result {
    let (queue, (sender, destroyed)) = (Queue::auto()?, mpsc::channel());
    let image = Grey::from_slice(&queue, [1, 1], &[1])?;
    image.on_destroy(move || sender.send(()).unwrap())?;
    queue.finish()?;
    drop((image, queue));
    Ok(destroyed.recv_timeout(Duration::from_secs(30))?)
}

#[test]
fn the_other_sides_of_an_empty_image_have_limits_too() -> Result {
    let huge = Image::<Dim3, R<u32>>::zeroed(&Queue::auto()?, [usize::MAX, 2, 0]);
    assert_eq!(huge.unwrap_err().kind(), ocl_hl::ErrorKind::OutOfRange);
    Ok(())
}
