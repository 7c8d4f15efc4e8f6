//! SVM, USM, pipes and device-side queues.

use std::time::Duration;

use ocl_hl::{
    Buffer, DeviceQueue, ErrorKind, In, InOut, Linked, Need, Out, Pipe, Pod, Program, Queue,
    ReadPipe, Rect, Slice, Svm, SvmKind, SvmPtr, Usm, UsmKind, Version, WritePipe, Zeroable,
};
use ocl_testkit::{exclude_unsupported, require};

use crate::rig::*;

type Array = Box<dyn std::ops::DerefMut<Target = Slice<u32>>>;
type Make = fn(&Queue, &[u32]) -> ocl_hl::Result<Array>;

/// Calls `check` with a constructor for each kind that the device has, and whether it can be mapped.
fn for_each_kind(queue: &Queue, mut check: impl FnMut(Make, bool) -> Result<()>) -> Result<()> {
    let kinds: [(Need, Make, bool); 6] = [
        (Need::Svm, |q, data| Ok(Box::new(Svm::from_slice(q, SvmKind::Coarse, data)?)), true),
        (
            Need::SvmFineGrain,
            |q, data| Ok(Box::new(Svm::from_slice(q, SvmKind::Fine, data)?)),
            true,
        ),
        (
            Need::SvmAtomics,
            |q, data| Ok(Box::new(Svm::from_slice(q, SvmKind::FineWithAtomics, data)?)),
            true,
        ),
        (Need::Usm, |q, data| Ok(Box::new(Usm::from_slice(q, UsmKind::Host, data)?)), true),
        (Need::Usm, |q, data| Ok(Box::new(Usm::from_slice(q, UsmKind::Shared, data)?)), true),
        (Need::Usm, |q, data| Ok(Box::new(Usm::from_slice(q, UsmKind::Device, data)?)), false),
    ];
    for (need, make, can_be_mapped) in kinds {
        if queue.device().supports(need) {
            check(make, can_be_mapped)?;
        } else {
            assert_refused(
                make(queue, &[1]).map(drop),
                ErrorKind::Unsupported,
                &[&need.to_string()],
            );
            exclude_unsupported(need);
        }
    }
    Ok(())
}

#[test]
fn every_kind_works_like_a_buffer() -> Result<()> {
    for queue in queue_for_each_path()? {
        let (add, other) = (slow_add(&queue)?, queue.sibling()?);
        for_each_kind(&queue, |make, can_be_mapped| {
            let (mut shared, mut model) = (make(&queue, &counting(1500))?, counting(1500));
            let mut view = shared.view_mut(3..10)?;
            // SAFETY: work-item i touches only element i.
            unsafe { add.launch(&other, 7, (&mut view, 100)) }?;
            view.fill(&queue, 5.., 0x0102_0304)?;
            model[3..8].iter_mut().for_each(|value| *value += 100);
            model[8..10].fill(0x0102_0304);
            shared.copy_within(&other, ..20, 10..30)?;
            model.copy_within(..20, 10);
            shared.cast_mut::<[u32; 3]>()?.fill(&queue, 400.., [1, 2, 3])?;
            model[1200..].copy_from_slice(&[1, 2, 3].repeat(100));
            if can_be_mapped {
                shared.map_mut(&queue, 40..41)?[0] = 77;
                model[40] = 77;
                assert_eq!(*shared.map(&other, ..)?, model);
            } else {
                assert_refused(shared.map(&queue, ..), ErrorKind::Unsupported, &["on a device"]);
            }
            assert_eq!(shared.to_buffer(&queue)?.to_vec(&queue)?, model);
            assert_refused(
                shared.read_vec(&queue, Rect::new([4, 4], [0..2, 0..2])),
                ErrorKind::Unsupported,
                &[],
            );
            assert!(make(&queue, &[])?.to_vec(&queue)?.is_empty());
            Ok(())
        })?;
    }
    Ok(())
}

#[test]
fn new_svm_holds_zeros() -> Result<()> {
    let queue = Queue::auto()?;
    require!(queue.device().supports(Need::Svm), "SVM");
    for _ in 0..3 {
        let mut svm = Svm::<u8>::zeroed(&queue, SvmKind::Coarse, 1001)?;
        assert_eq!(*svm.map(&queue, ..)?, [0; 1001]);
        svm.fill(&queue, .., 0xAA)?;
        queue.finish()?;
    }
    Ok(())
}

#[test]
fn a_read_map_stays_valid_beside_other_readers() -> Result<()> {
    let queue = Queue::auto()?;
    require!(queue.device().supports(Need::Svm), "SVM");
    let data = counting(1 << 20);
    let svm = Svm::from_slice(&queue, SvmKind::Coarse, &data)?;
    let (first, second, part) =
        (svm.map(&queue, ..)?, svm.map(&queue, ..)?, svm.map(&queue, 5..900)?);
    assert_eq!(*part, data[5..900]);
    drop((first, part));
    let source =
        "kernel void last(global const uint* from, global uint* to) { *to = from[(1 << 20) - 1]; }";
    let last = Program::build(queue.context(), source)?.kernel::<(In<u32>, Out<u32>)>("last")?;
    let mut out = Buffer::zeroed(&queue, 1)?;
    // SAFETY: it reads the last element, and writes the only one.
    unsafe { last.launch_task(&queue, (&svm, &mut out)) }?;
    assert_eq!(out.to_vec(&queue)?, [1 << 20]);
    assert!(svm.to_vec(&queue)? == data && *second == data);
    Ok(())
}

#[test]
fn memory_dropped_under_a_kernel_is_freed_after_it() -> Result<()> {
    let queue = Queue::auto()?;
    let add = slow_add(&queue)?;
    for_each_kind(&queue, |make, _| {
        let (mut doomed, mut kept) = (make(&queue, &[1; 256])?, make(&queue, &[0; 256])?);
        // SAFETY: work-item i touches only element i.
        unsafe { add.launch(&queue, 256, (&mut **doomed, 1)) }?;
        kept.copy_from(&queue, .., &doomed, ..)?;
        drop(doomed);
        let other = queue.sibling()?;
        let in_its_place = make(&other, &[9; 256])?;
        assert_eq!(
            (kept.to_vec(&queue)?, in_its_place.to_vec(&queue)?),
            (vec![2; 256], vec![9; 256])
        );
        Ok(())
    })
}

#[test]
fn linked_memory_is_reached_and_ordered() -> Result<()> {
    #[derive(Clone, Copy, Pod, Zeroable)]
    #[repr(C)]
    struct Link {
        to: SvmPtr<u32>,
        is_set: u64,
    }
    let queue = Queue::auto()?;
    require!(queue.device().supports(Need::Svm), "SVM");
    let source = "typedef struct { global uint* to; ulong is_set; } Link;
        kernel void follow(global Link* link) { if (link->is_set) *link->to += 10; }";
    let follow = Program::build(queue.context(), source)?.kernel::<(In<Link>,)>("follow")?;
    let link = |to, is_set| Svm::from_slice(&queue, SvmKind::Coarse, &[Link { to, is_set }]);
    let (mut own, other) = (link(SvmPtr::NULL, 0)?, queue.sibling()?);
    // Rusticl reads through a null pointer even in a branch that is not taken.
    let to = own.cast::<u32>()?.pointer_to(0)?;
    own.write(&queue, .., &[Link { to, is_set: 0 }])?;
    for _ in 0..2 {
        let mut values = Svm::from_slice(&other, SvmKind::Coarse, &counting(3))?;
        let pointer = values.pointer_to(2)?;
        assert_eq!(
            (values.index_of(pointer), values.view(..2)?.index_of(pointer)),
            (Some(2), None)
        );
        assert_refused(values.pointer_to(3), ErrorKind::OutOfRange, &[]);
        // SAFETY: the one pointer leads into `values`.
        unsafe {
            follow.launch_task(&queue, (Linked::new(&link(pointer, 1)?).writes(&mut values),))
        }?;
        assert_eq!(values.to_vec(&other)?, [1, 2, 13]);
        drop(values);
        // SAFETY: it follows no pointer. The kernel must have forgotten the freed memory.
        unsafe { follow.launch_async(&queue, 1, (&own,)) }?.wait()?;
    }
    Ok(())
}

#[test]
fn a_pipe_carries_packets_between_kernels() -> Result<()> {
    let queue = Queue::auto()?;
    let context = queue.context();
    if !queue.device().supports(Need::Pipes) {
        assert_refused(Pipe::<u32>::new(context, 8), ErrorKind::Unsupported, &["pipes"]);
    }
    require!(queue.device().supports(Need::Pipes), "pipes");
    let source = "kernel void put(write_only pipe uint out) { uint id = get_global_id(0); write_pipe(out, &id); }
        kernel void sum(read_only pipe uint in, global uint* total) { uint id; while (!read_pipe(in, &id)) *total += id; }";
    let program = Program::builder(context).source(source).language(Version::V2_0).build()?;
    assert_refused(program.kernel::<(ReadPipe<u32>,)>("put"), ErrorKind::Signature, &[]);
    assert_refused(Pipe::<u32>::new(context, 0), ErrorKind::OutOfRange, &[]);
    let (mut pipe, mut total) = (Pipe::new(context, 8)?, Buffer::zeroed(&queue, 1)?);
    // SAFETY: the pipe has room for every packet, and one work-item writes the total.
    unsafe {
        program.kernel::<(WritePipe<u32>,)>("put")?.launch(&queue.sibling()?, 8, (&mut pipe,))?;
        program
            .kernel::<(ReadPipe<u32>, InOut<u32>)>("sum")?
            .launch_task(&queue, (&mut pipe, &mut total))?;
    }
    assert_eq!(total.to_vec(&queue)?, [28]);
    Ok(())
}

#[test]
fn a_kernel_enqueues_on_a_device_queue() -> Result<()> {
    let queue = Queue::auto()?;
    let (context, device) = (queue.context(), queue.device());
    if !device.supports(Need::DeviceQueues) {
        assert_refused(DeviceQueue::new(context, device, None), ErrorKind::Unsupported, &[]);
    }
    require!(device.supports(Need::DeviceQueues), "device-side queues");
    let source = "kernel void parent(global uint* out, queue_t children) {
        enqueue_kernel(children, CLK_ENQUEUE_FLAGS_WAIT_KERNEL, ndrange_1D(3), ^{ out[get_global_id(0)] = 6; });
    }";
    let program = Program::builder(context).source(source).language(Version::V2_0).build()?;
    let (children, mut out) =
        (DeviceQueue::default_of(context, device, None)?, Buffer::zeroed(&queue, 3)?);
    // SAFETY: child i writes element i.
    unsafe {
        program
            .kernel::<(Out<u32>, DeviceQueue)>("parent")?
            .launch_task(&queue, (&mut out, &children))
    }?;
    assert_eq!(out.to_vec(&queue)?, [6; 3]);
    Ok(())
}

#[test]
fn a_read_that_outlasts_a_map_comes_before_a_write_and_the_free() -> Result<()> {
    let queue = gated_queue!();
    let other = queue.sibling()?;
    for_each_kind(&queue, |make, can_be_mapped| {
        if !can_be_mapped {
            return Ok(());
        }
        let (data, go) = (counting(1 << 16), ocl_hl::UserEvent::new(queue.context())?);
        let mut array = make(&queue, &data)?;
        let map = array.map(&queue, ..)?;
        let read = array.read_async(&queue.after([go.event()]), .., vec![0; data.len()])?;
        drop(map);
        let written = other.event_of(|other| array.fill(other, .., 0))?;
        drop(array);
        assert_refused(written.wait_timeout(Duration::from_millis(30)), ErrorKind::Timeout, &[]);
        go.complete()?;
        assert!(read.wait().map_err(ocl_hl::Error::from)? == data);
        Ok(())
    })
}

#[test]
fn a_view_must_be_aligned_for_the_kernels_type() -> Result<()> {
    let queue = Queue::auto()?;
    let source = "typedef uint4 quad; kernel void twice(global quad* p) { *p *= 2; }";
    let twice = Program::build(queue.context(), source)?.kernel::<(InOut<u32>,)>("twice")?;
    for_each_kind(&queue, |make, _| {
        let mut array = make(&queue, &counting(8))?;
        // SAFETY: each view holds one `uint4`.
        let mut launch = |range| unsafe { twice.launch(&queue, 1, (&mut array.view_mut(range)?,)) };
        assert_refused(launch(1..5), ErrorKind::Misaligned, &["`twice`", "16 bytes", "4 past"]);
        launch(4..8)?;
        assert_eq!(array.to_vec(&queue)?, [1, 2, 3, 4, 10, 12, 14, 16]);
        Ok(())
    })
}

#[test]
fn usm_of_one_device_is_refused_on_another() -> Result<()> {
    let device = ocl_hl::Device::auto()?;
    let can_split = device.supports(Need::SubDevices)
        && device.info(ocl_hl::info::device::MAX_COMPUTE_UNITS)? > 1;
    require!(device.supports(Need::Usm) && can_split, "USM and sub-devices");
    let halves = device.partition(ocl_hl::Partition::Equally(1))?;
    let queues = ocl_hl::Context::builder(&halves[..2]).build()?.queues()?;
    require!(queues[0].device().supports(Need::Usm), "USM on sub-devices");
    let mut own = Usm::<u32>::zeroed(&queues[0], UsmKind::Device, 4)?;
    assert_refused(own.fill(&queues[1], .., 1), ErrorKind::WrongContext, &["another device"]);
    assert_eq!(Usm::from_slice(&queues[0], UsmKind::Host, &[5u32])?.to_vec(&queues[1])?, [5]);
    Ok(())
}

#[test]
fn one_parameter_takes_shared_memory_and_buffers_in_turn() -> Result<()> {
    let queue = Queue::auto()?;
    let (add, mut buffer) = (slow_add(&queue)?, Buffer::<u32>::zeroed(&queue, 1)?);
    for_each_kind(&queue, |make, _| {
        let mut shared = make(&queue, &[0])?;
        buffer.fill(&queue, .., 0)?;
        for round in 1..=2 {
            for array in [&mut **shared, &mut *buffer] {
                // SAFETY: the one work-item touches the one element.
                unsafe { add.launch(&queue, 1, (&mut *array, 1)) }?;
                assert_eq!(array.to_vec(&queue)?, [round]);
            }
        }
        Ok(())
    })
}
