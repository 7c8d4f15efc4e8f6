//! Reads and writes, by every path.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::mpsc::{Sender, channel};

use ocl_hl::{Buffer, ErrorKind, Pinned, Queue, Rect, UserEvent};
use ocl_testkit::{LEAKS_ON_PURPOSE, in_own_process, seeded};

use crate::rig::*;

#[test]
fn ranges_of_any_size_and_alignment_arrive() -> Result<()> {
    for queue in queue_for_each_path()? {
        seeded(40, |rng| -> Result<()> {
            let longest = 1 << rng.u32(..17);
            let mut model: Vec<u8> = (0..rng.usize(1..=longest)).map(|_| rng.u8(..)).collect();
            let mut buffer = Buffer::from_slice(&queue, &model)?;
            let start = rng.usize(..model.len());
            let range = start..rng.usize(start..=model.len());
            rng.fill(&mut model[range.clone()]);
            let (data, mut back) = (&model[range.clone()], vec![0; range.len()]);
            match rng.u8(..3) {
                0 => {
                    buffer.write(&queue, range.clone(), data)?;
                    buffer.read(&queue, range, &mut back)?;
                }
                1 => {
                    let upload = buffer.write_async(&queue, range.clone(), data.to_vec())?;
                    back = block_on(buffer.read_async(&queue, range, back)?)?;
                    assert_eq!(upload.wait()?, data);
                }
                _ => ocl_hl::scope(|scope| {
                    buffer.write_scoped(scope, &queue, range.clone(), data)?;
                    buffer.read_scoped(scope, &queue, range, &mut back).map(drop)
                })?,
            }
            assert!(back == data && buffer.to_vec(&queue)? == model);
            Ok(())
        })?;
    }
    Ok(())
}

#[test]
fn a_large_odd_slice_arrives_by_the_default_path() -> Result<()> {
    let queue = Queue::auto()?;
    let data = counting(if is_oclgrind(&queue)? { 1_100_003 } else { 19_000_003 });
    let mut buffer = Buffer::from_slice(&queue, &data)?;
    assert!(buffer.read_vec(&queue, 1..)? == data[1..]);
    buffer.write_async(&queue, 3.., data[..data.len() - 3].to_vec())?;
    assert!(
        buffer.read_async(&queue, 3.., vec![0; data.len() - 3])?.wait()? == data[..data.len() - 3]
    );
    Ok(())
}

#[test]
fn rectangles_match_a_host_model_and_leave_padding_alone() -> Result<()> {
    let places = |shape: [usize; 3], origin: [usize; 3], [across, down, deep]: [usize; 3]| {
        (0..across * down * deep).map(move |at| {
            let [x, y, z] = [at % across, at / across % down, at / across / down];
            origin[0] + x + shape[0] * (origin[1] + y + shape[1] * (origin[2] + z))
        })
    };
    for queue in queue_for_each_path()? {
        seeded(40, |rng| -> Result<()> {
            let size = [rng.choice([3, 40, 700]).unwrap(), 9, 4].map(|most| rng.usize(1..=most));
            let [origin, host_origin] = [(); 2].map(|()| [(); 3].map(|()| rng.usize(..3)));
            let mut around = |origin: [usize; 3]| {
                [0, 1, 2].map(|axis| origin[axis] + size[axis] + rng.usize(..2))
            };
            let (shape, host_shape) = (around(origin), around(host_origin));
            let rect =
                Rect::new(shape, [0, 1, 2].map(|axis| origin[axis]..origin[axis] + size[axis]));
            let padded = rect.clone().in_host(host_shape, host_origin);

            let (host, mut model) =
                (counting(host_shape.iter().product()), vec![0; shape.iter().product()]);
            let (mut buffer, mut expected) =
                (Buffer::zeroed(&queue, model.len())?, vec![u32::MAX; host.len()]);
            for (there, here) in
                places(shape, origin, size).zip(places(host_shape, host_origin, size))
            {
                (model[there], expected[here]) = (host[here], host[here]);
            }
            let mut back = vec![u32::MAX; host.len()];
            if rng.bool() {
                buffer.write(&queue, &padded, &host)?;
                buffer.read(&queue, &padded, &mut back)?;
            } else {
                buffer.write_async(&queue, &padded, host)?;
                back = buffer.read_async(&queue, &padded, back)?.wait()?;
            }
            assert!(back == expected && buffer.to_vec(&queue)? == model);
            assert!(
                buffer
                    .read_vec(&queue, rect)?
                    .into_iter()
                    .eq(places(shape, origin, size).map(|at| model[at]))
            );
            Ok(())
        })?;
    }
    Ok(())
}

#[test]
fn a_host_slice_of_the_wrong_length_is_refused_with_both_sizes() -> Result<()> {
    let queue = Queue::auto()?;
    let mut buffer = Buffer::from_slice(&queue, &counting(16))?;
    let square = Rect::new([4, 4], [0..2, 0..2]);
    let mismatch = ErrorKind::LengthMismatch;
    assert_refused(buffer.read(&queue, .., &mut [0; 15]), mismatch, &["15 elements", "needs 16"]);
    assert_refused(buffer.write(&queue, ..2, &[0; 3]), mismatch, &["3 elements", "needs 2"]);
    assert_refused(buffer.read(&queue, &square, &mut [0; 3]), mismatch, &["3 elements", "needs 4"]);
    let wide = square.clone().in_host([100, 2], [0, 0]);
    assert_refused(buffer.read(&queue, wide, &mut [0; 4]), mismatch, &["4 elements", "needs 102"]);
    let huge = square.in_host([usize::MAX / 2, 2], [0, 0]);
    assert_refused(buffer.read(&queue, huge, &mut [0; 4]), ErrorKind::OutOfRange, &[]);
    assert_eq!(buffer.write_async(&queue, .., vec![5]).unwrap_err().memory, Some(vec![5]));
    Ok(())
}

#[test]
fn pinned_memory_starts_zeroed_and_carries_data() -> Result<()> {
    for queue in queue_for_each_path()? {
        assert!(Pinned::<u32>::zeroed(&queue, 0)?.is_empty());
        drop(Pinned::from_slice(&queue, &counting(5000))?);
        let mut pinned = Pinned::<u32>::zeroed(&queue, 5000)?;
        assert_eq!(*pinned, [0; 5000]);
        let mut buffer = Buffer::from_slice(&queue, &counting(5000))?;
        buffer.read(&queue, ..4000, &mut pinned[1000..])?;
        let pinned = buffer.write_async(&queue, .., pinned)?.wait()?;
        assert_eq!(buffer.to_vec(&queue)?, [vec![0; 1000], counting(4000)].concat());
        drop((buffer, queue));
        assert_eq!(pinned[4999], 4000);
    }
    Ok(())
}

#[test]
fn host_memory_may_change_as_soon_as_a_write_returns() -> Result<()> {
    for queue in queue_for_each_path()? {
        let add = slow_add(&queue)?;
        for len in [2, 50, 3000] {
            let (mut busy, mut buffer) =
                (Buffer::zeroed(&queue, 64)?, Buffer::zeroed(&queue, 100 * len)?);
            // SAFETY: work-item i touches only element i.
            unsafe { add.launch(&queue, 64, (&mut busy, 1)) }?;
            let mut host = vec![0; len];
            for part in 0..100 {
                host.fill(part);
                buffer.write(&queue, part * len..(part + 1) * len, &host)?;
            }
            assert!(buffer.to_vec(&queue)?.into_iter().eq((0..100 * len).map(|at| at / len)));
        }
    }
    Ok(())
}

/// Memory that tells when it is dropped.
struct Watched(Vec<u32>, Sender<()>);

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
        self.0.fill(0xDEAD);
        self.1.send(()).unwrap();
    }
}

#[test]
fn a_dropped_transfer_goes_on_and_then_frees_its_memory() -> Result<()> {
    gated_queue!();
    for queue in queue_for_each_path()? {
        for len in [3, 60, 5000] {
            let (mut buffer, gate) =
                (Buffer::zeroed(&queue, len)?, UserEvent::new(queue.context())?);
            let (sender, freed) = channel();
            drop(buffer.write_async(
                &queue.after([gate.event()]),
                ..,
                Watched(counting(len), sender.clone()),
            )?);
            let mut read =
                Box::pin(buffer.read_async(&queue, .., Watched(vec![0; len], sender))?);
            let mut task = std::task::Context::from_waker(std::task::Waker::noop());
            assert!(read.as_mut().poll(&mut task).is_pending());
            drop(read);
            gate.complete()?;
            assert_eq!(buffer.to_vec(&queue)?, counting(len));
            freed.recv_timeout(PATIENCE)?;
            freed.recv_timeout(PATIENCE)?;
        }
    }
    Ok(())
}

#[test]
fn a_forgotten_transfer_delivers_the_original_data() -> Result<()> {
    in_own_process(&[LEAKS_ON_PURPOSE], || {
        for queue in queue_for_each_path()? {
            let mut buffer = Buffer::zeroed(&queue, 5000)?;
            std::mem::forget(buffer.write_async(&queue, .., counting(5000))?);
            assert_eq!(buffer.to_vec(&queue)?, counting(5000));
        }
        Ok(())
    })
}

#[test]
fn a_scope_waits_even_when_its_body_panics() -> Result<()> {
    for queue in queue_for_each_path()? {
        let (add, mut buffer, mut host) =
            (slow_add(&queue)?, Buffer::zeroed(&queue, 600)?, vec![0; 600]);
        // SAFETY: work-item i touches only element i.
        unsafe { add.launch(&queue, 600, (&mut buffer, 4)) }?;
        let panicked = catch_unwind(AssertUnwindSafe(|| {
            ocl_hl::scope::<()>(|scope| {
                buffer.read_scoped(scope, &queue, .., &mut host)?;
                panic!("on purpose");
            })
        }));
        assert!(panicked.is_err());
        assert_eq!(host, [4; 600]);
    }
    Ok(())
}

#[test]
fn many_threads_transfer_through_one_context() -> Result<()> {
    threaded_queue!();
    for queue in queue_for_each_path()? {
        let round_trips = |extra: usize| -> Result<()> {
            let data = counting(3000 + extra);
            (0..10).try_for_each(|_| {
                assert_eq!(Buffer::from_slice(&queue, &data)?.to_vec(&queue)?, data);
                Ok(())
            })
        };
        std::thread::scope(|threads| {
            for extra in 0..12 {
                threads.spawn(move || round_trips(extra).unwrap());
            }
        });
    }
    Ok(())
}

#[test]
fn a_transfer_runs_none_of_the_callers_other_rayon_tasks() -> Result<()> {
    thread_local!(static IS_INSIDE: std::cell::Cell<bool> = const { std::cell::Cell::new(false) });
    let (pool, data) =
        (rayon_core::ThreadPoolBuilder::new().num_threads(1).build()?, counting(1 << 14));
    for queue in queue_for_each_path()? {
        let write = || {
            assert!(!IS_INSIDE.replace(true), "a task was run inside another");
            assert!(Buffer::from_slice(&queue, &data).unwrap().to_vec(&queue).unwrap() == data);
            IS_INSIDE.set(false);
        };
        pool.scope(|tasks| (0..16).for_each(|_| tasks.spawn(|_| write())));
    }
    Ok(())
}

#[test]
fn vectors_go_up_and_down_without_waiting_for_the_queue() -> Result<()> {
    drop(gated_queue!());
    for queue in queue_for_each_path()? {
        let (go, data) = (ocl_hl::UserEvent::new(queue.context())?, counting(5000));
        queue.after([go.event()]).marker()?;
        let download = Buffer::from_vec(&queue, data.clone())?.to_vec_async(&queue)?;
        go.complete()?;
        assert!(download.wait()? == data);
    }
    Ok(())
}

#[test]
fn on_nvidia_the_driver_moves_only_pinned_memory() -> Result<()> {
    ocl_fault_driver::run(ocl_fault_driver::Setup::default(), |faults| {
        crate::strain::pose_as_nvidia(faults);
        threaded_queue!();
        let mut data = counting(100_000);
        let plain = data.as_ptr().addr()..data.as_ptr().addr() + size_of_val(&data[..]);
        let seen = faults.intercept("clEnqueue*", move |call| {
            match call.try_get::<usize>("ptr").filter(|at| plain.contains(at)) {
                Some(_) => ocl_fault_driver::Reply::status(ocl_core::sys::CL_INVALID_HOST_PTR),
                None => call.forward(),
            }
        });
        for queue in queue_for_each_path()? {
            let mut buffer = Buffer::<u32>::zeroed(&queue, data.len())?;
            for len in [1, 100, 1000, data.len()] {
                queue.finish()?;
                buffer.write(&queue, ..len, &data[..len])?;
                queue.finish()?;
                data[..len].fill(0);
                buffer.read(&queue, ..len, &mut data[..len])?;
            }
        }
        assert!(seen.hits().contains(&"clEnqueueWriteBuffer"));
        assert_eq!(data, counting(100_000));
        Ok(())
    })
}
