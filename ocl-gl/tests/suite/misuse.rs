//! Mistakes around a scope. What the compiler refuses is in the crate's doctests.

use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};
use std::time::Duration;
use std::{mem, thread};

use anyhow::Result;
use glow::HasContext as _;
use ocl_gl::{Cleared, acquire};
use ocl_hl::{Buffer, Error, ErrorKind, Queue, UserEvent, info};
use ocl_testkit::{Driver, LEAKS_ON_PURPOSE, driver_bug, exclude_unsupported, in_own_process};

use crate::rig::*;

#[test]
fn an_error_or_a_panic_still_releases_and_delivers() -> Result<()> {
    on_gl(|rig| {
        let (queue, mut buffer) = (rig.queue, rig.buffer(&[1u32; 3])?);
        let failed = acquire(queue, &mut buffer, |buffer| {
            buffer.fill(queue, ..1, 2)?;
            Err::<(), _>(Error::new(ErrorKind::Io, "my own"))
        });
        assert_refused(failed, ErrorKind::Io, &["my own"]);
        assert_eq!(rig.contents(&buffer), [2, 1, 1]);

        let panicked = catch_unwind(AssertUnwindSafe(|| {
            acquire(queue, &mut buffer, |buffer| -> ocl_hl::Result<()> {
                let mut map = buffer.map_mut(queue, 1..)?;
                map[0] = 3;
                resume_unwind(Box::new(42))
            })
        }));
        assert_eq!(panicked.unwrap_err().downcast_ref(), Some(&42));
        assert_eq!(rig.contents(&buffer), [2, 3, 1]);
        assert_eq!(acquire(queue, &buffer, |buffer| buffer.to_vec(queue))?, [2, 3, 1]);
        Ok(())
    })
}

#[test]
fn whatever_is_forgotten_the_scope_ends_cleanly() -> Result<()> {
    in_own_process(&[LEAKS_ON_PURPOSE], || {
        on_gl(|rig| {
            let (queue, mut buffer) = (rig.queue, rig.buffer(&[1u32; 8192])?);
            acquire(queue, &mut buffer, |buffer| {
                mem::forget(buffer.write_async(queue, ..1, vec![2])?);
                let mut view = buffer.view_mut(4096..)?;
                view.fill(queue, .., 3)?;
                mem::forget(view);
                let mut map = buffer.map_mut(queue, 1..2)?;
                map[0] = 4;
                mem::forget(map);
                assert_refused(buffer.fill(queue, .., 5), ErrorKind::Mapped, &["forgotten"]);
                Ok(())
            })?;
            acquire(queue, &buffer, |buffer| buffer.map(queue, ..).map(mem::forget))?;
            acquire(queue, &mut buffer, |buffer| buffer.fill(queue, 2..3, 6))?;
            let found = rig.contents(&buffer);
            assert_eq!((&found[..4], found[8191]), (&[2, 4, 6, 1][..], 3));
            Ok(())
        })
    })
}

#[test]
fn work_on_other_queues_is_complete_before_the_release() -> Result<()> {
    on_gl(|rig| {
        driver_bug!(rig.driver() == Driver::Oclgrind, "a flush blocks on an unset user event");
        let (context, device) = (rig.queue.context(), rig.queue.device());
        let mut queues = vec![rig.queue.clone(), Queue::new(context, device)?];
        if device.info(info::device::QUEUE_PROPERTIES)?.contains(ocl_core::QueueFlags::OUT_OF_ORDER)
        {
            queues.push(Queue::builder(context, device).out_of_order().build()?);
        } else {
            exclude_unsupported("out-of-order queues");
        }
        let (mut buffer, mut value) = (rig.buffer(&[0u32; 2])?, 0);
        for (owner, worker) in queues.iter().flat_map(|a| queues.iter().map(move |b| (a, b))) {
            value += 2;
            rig.replace(&buffer, &[value, 0]);
            let go = UserEvent::new(context)?;
            let setter = acquire(owner, &mut buffer, |buffer| {
                buffer.fill(&worker.after([go.event()]), 1.., value + 1)?;
                Ok(thread::spawn(|| {
                    thread::sleep(Duration::from_millis(30));
                    go.complete()
                }))
            })?;
            assert_eq!(rig.contents(&buffer), [value, value + 1], "{owner:?}, {worker:?}");
            setter.join().unwrap()?;
        }
        Ok(())
    })
}

#[test]
fn a_dropped_user_event_fails_the_scope_and_not_the_next() -> Result<()> {
    on_gl(|rig| {
        for len in [2, 100_000] {
            let (queue, mut buffer) = (rig.queue, rig.buffer(&vec![1u32; len])?);
            let cancelled = acquire(queue, &mut buffer, |buffer| {
                let never = UserEvent::new(queue.context())?;
                buffer.fill(&queue.after([never.event()]), 1.., 2)
            });
            assert_refused(cancelled, ErrorKind::Cancelled, &["release", "dropped"]);
            assert_eq!(rig.contents(&buffer)[0], 1);
            acquire(queue, &mut buffer, |buffer| buffer.fill(queue, 1.., 3))?;
            assert_eq!(rig.contents(&buffer)[..2], [1, 3]);
        }
        Ok(())
    })
}

#[test]
fn pending_work_outlives_the_scope_and_the_import() -> Result<()> {
    on_gl(|rig| {
        let (queue, buffer) = (rig.queue, rig.buffer(&[7u32; 5000])?);
        let mut copy = Buffer::zeroed(queue, 5000)?;
        let read = acquire(queue, &buffer, |buffer| {
            copy.copy_from(queue, .., buffer, ..)?;
            drop(buffer.read_async(queue, .., vec![0; 5000])?);
            Ok(buffer.read_async(queue, .., vec![0; 5000])?)
        })?;
        rig.replace(&buffer, &[8; 5000]);
        let name = buffer.name().0;
        drop(buffer);
        // SAFETY: its import is gone.
        unsafe { rig.gl.delete_buffer(handle(name).unwrap()) };
        assert!(read.wait()? == [7; 5000] && copy.to_vec(queue)? == [7; 5000]);
        Ok(())
    })
}

#[test]
fn threads_can_share_what_is_acquired() -> Result<()> {
    on_gl(|rig| {
        driver_bug!(rig.driver() == Driver::Oclgrind, "it is not thread-safe");
        let (kernel, queue) = (&rig.twice_plus()?, rig.queue);
        let mut buffers = Vec::from_iter((0..8).map(|_| rig.buffer(&[1u32; 64]).unwrap()));
        acquire(queue, Vec::from_iter(&mut buffers), |buffers| {
            thread::scope(|threads| {
                for (buffer, number) in buffers.into_iter().zip(0..) {
                    let own = Queue::new(queue.context(), queue.device())?;
                    threads.spawn(move || {
                        // SAFETY: work-item i touches only element i.
                        unsafe { kernel.launch(&own, 64, (buffer, number)) }.unwrap()
                    });
                }
                Ok(())
            })
        })?;
        for (buffer, number) in buffers.iter().zip(0..) {
            assert_eq!(rig.contents(buffer), [2 + number; 64]);
        }
        Ok(())
    })
}

#[test]
fn a_cleared_buffer_holds_neither_old_nor_recycled_data() -> Result<()> {
    on_gl(|rig| {
        drop(Buffer::from_slice(rig.queue, &[9u8; 1001])?);
        let mut buffer = rig.buffer(&[5u8; 1001])?;
        for _ in 0..2 {
            acquire(rig.queue, Cleared(&mut buffer), |buffer| {
                assert_eq!(buffer.to_vec(rig.queue)?, [0; 1001]);
                buffer.fill(rig.queue, 1000.., 1)
            })?;
            assert_eq!(rig.contents(&buffer), [[0; 1000].as_slice(), &[1]].concat());
        }
        Ok(())
    })
}

#[test]
fn an_empty_buffer_does_nothing() -> Result<()> {
    on_gl(|rig| {
        let (mut empty, mut other) = (rig.buffer::<u32>(&[])?, rig.buffer(&[1u32])?);
        assert!(empty.is_empty());
        acquire(rig.queue, Cleared(&mut empty), |empty| empty.fill(rig.queue, .., 1))?;
        acquire(rig.queue, (&mut empty, &mut other), |(empty, other)| {
            other.fill(rig.queue, .., empty.to_vec(rig.queue)?.len() as u32)
        })?;
        assert_eq!(rig.contents(&other), [0]);
        Ok(())
    })
}

#[test]
fn an_object_is_acquired_once_at_a_time() -> Result<()> {
    on_gl(|rig| {
        let (queue, a, mut b) = (rig.queue, rig.buffer(&[1u8])?, rig.buffer(&[2u8])?);
        let twice = acquire(queue, (Cleared(&mut b), &a, &a), |_| Ok(()));
        assert_refused(twice, ErrorKind::InvalidInput, &["already acquired"]);
        assert_eq!(rig.contents(&b), [2]);
        acquire(queue, &a, |outer| {
            for _ in 0..2 {
                assert_refused(
                    acquire(queue, &a, |_| Ok(())),
                    ErrorKind::InvalidInput,
                    &["already"],
                );
            }
            acquire(queue, &mut b, |inner| inner.copy_from(queue, .., outer, ..))
        })?;
        assert_eq!(rig.contents(&b), [1]);
        Ok(())
    })
}

#[test]
fn another_opencl_context_and_wrong_ranges_are_refused() -> Result<()> {
    on_gl(|rig| {
        let (foreign, mut buffer) = (Queue::auto()?, rig.buffer(&[1u32; 4])?);
        let acquired = acquire(&foreign, &buffer, |_| Ok(()));
        assert_refused(acquired, ErrorKind::WrongContext, &["Interop::context"]);
        acquire(rig.queue, &mut buffer, |buffer| {
            assert_refused(buffer.fill(&foreign, .., 2), ErrorKind::WrongContext, &[]);
            assert_refused(buffer.fill(rig.queue, 1..usize::MAX, 2), ErrorKind::OutOfRange, &[]);
            let short = buffer.read(rig.queue, .., &mut [0; 3]);
            assert_refused(short, ErrorKind::LengthMismatch, &["3", "4"]);
            Ok(())
        })?;
        assert_eq!(rig.contents(&buffer), [1; 4]);
        Ok(())
    })
}

#[test]
fn a_wrong_name_or_element_is_refused() -> Result<()> {
    // SAFETY: each import is refused.
    on_gl(|rig| unsafe {
        for name in [0, 12_345] {
            let words = ["not an OpenGL buffer", &name.to_string()];
            assert_refused(rig.interop.buffer::<u8>(name), ErrorKind::InvalidInput, &words);
        }
        let name = crate::headless::buffer(rig.gl, &[0u8; 10])?;
        let words = ["10 bytes", "f32", "takes 4"];
        assert_refused(rig.interop.buffer::<f32>(name), ErrorKind::LengthMismatch, &words);
        Ok(())
    })
}

#[test]
fn a_buffer_that_opengl_has_mapped_resized_or_deleted_is_refused() -> Result<()> {
    // SAFETY: every acquire after a change is refused before it touches the storage.
    on_gl(|rig| unsafe {
        let (gl, mut buffer) = (rig.gl, rig.buffer(&[1u32; 4])?);
        let name = handle(buffer.name().0).unwrap();
        let mut refused = |kind, words: &[&str]| {
            assert_refused(acquire(rig.queue, &buffer, |_| Ok(())), kind, words);
            assert_refused(acquire(rig.queue, Cleared(&mut buffer), |_| Ok(())), kind, words);
        };
        gl.map_buffer_range(glow::ARRAY_BUFFER, 0, 4, glow::MAP_READ_BIT);
        refused(ErrorKind::Mapped, &["glUnmapBuffer"]);
        gl.unmap_buffer(glow::ARRAY_BUFFER);
        gl.buffer_data_size(glow::ARRAY_BUFFER, 8, glow::DYNAMIC_DRAW);
        refused(ErrorKind::LengthMismatch, &["8 bytes", "16"]);
        gl.delete_buffer(name);
        refused(ErrorKind::InvalidInput, &["deleted"]);
        Ok(())
    })
}
