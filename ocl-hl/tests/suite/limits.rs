//! A full device, a very long array, and a kernel that faults.
//!
//! A GPU with memory of its own is really filled, and really made to fault. For any other device,
//! which would take the host down with it, the fault driver answers as NVIDIA's does.

use std::collections::HashMap;
use std::sync::atomic::{AtomicBool, Ordering::SeqCst};
use std::sync::{Mutex, mpsc};
use std::time::Duration;
use std::{ptr, slice};

use anyhow::Result;
use ocl_core::sys::*;
use ocl_fault_driver::{Call, Faults, Kind, Reply, Setup};
use ocl_hl::{
    Buffer, Context, Device, DeviceType, ErrorKind, InOut, Need, Pinned, Program, Queue, Svm,
    SvmKind, TransferPath, UserEvent, info,
};
use ocl_testkit::LEAKS_ON_PURPOSE;

use crate::rig::{assert_refused, block_on, counting};
use crate::strain::{Mix, Trace, is_concurrent};

/// Elements that take the path of large transfers, on a GPU and on its stand-in.
const LARGE: [usize; 2] = [4 << 20, 4 << 10];
/// What NVIDIA's driver says once a kernel has faulted.
const FAULTED: cl_int = -9999;

/// A queue, whether its device is such a GPU, and the length of a large transfer.
fn gpu_or_stand_in() -> Result<(Queue, bool, usize)> {
    let device = Device::auto()?;
    let kind = device.kind();
    let is_gpu = kind.contains(DeviceType::GPU) && !kind.contains(DeviceType::CPU);
    let is_real = is_gpu && !device.shares_host_memory();
    let mut builder = Context::builder(slice::from_ref(&device));
    if !is_real && is_concurrent(&device) {
        builder =
            builder.transfer_path(TransferPath::Staged).transfer_chunk(4096).polling_waits(true);
    }
    println!("{device} is {}", if is_real { "really pushed" } else { "played" });
    Ok((Queue::new(&builder.build()?, &device)?, is_real, LARGE[usize::from(!is_real)]))
}

#[test]
fn a_full_device_says_so_and_goes_on_once_there_is_room() -> Result<()> {
    ocl_fault_driver::run(Setup::default(), |faults| {
        let ((queue, is_real, large), trace) = (gpu_or_stand_in()?, Trace::new());
        let device = queue.device();
        let capacity =
            if is_real { device.info(info::device::GLOBAL_MEM_SIZE)? as usize } else { 1 << 20 };
        if !is_real {
            allocate_lazily(faults, capacity);
        }
        let (mix, data) = (Mix::new(queue.context())?, counting(large));
        let source = Buffer::from_slice(&queue, &data)?;
        let len = capacity / 20 / size_of::<u32>();
        let new = || Buffer::<u32>::zeroed(&queue, len);
        let words = [device.name(), "out of memory"];

        let mut held = Vec::new();
        let refusal = loop {
            trace.restart(format!("fill buffer {}", held.len()));
            assert!(held.len() <= 20, "the device holds more than its memory");
            let filled = new().and_then(|mut buffer| {
                buffer.fill(&queue, .., held.len() as u32)?;
                queue.finish().map(|()| buffer)
            });
            match filled {
                Ok(buffer) => held.push(buffer),
                Err(error) => break error,
            }
        };
        println!("after {} of {capacity} bytes: {refusal}", held.len() * len * 4);
        assert_refused(Err::<(), _>(refusal), ErrorKind::OutOfMemory, &words);

        // A driver may allocate at the first use, whichever that is.
        type Use<'a> = &'a dyn Fn(&mut Buffer<u32>) -> ocl_hl::Result<()>;
        let uses: [(&str, Use); 6] = [
            ("write", &|buffer| buffer.write(&queue, ..large, &data)),
            ("write_async", &|buffer| {
                Ok(buffer.write_async(&queue, ..large, data.clone())?.wait().map(drop)?)
            }),
            ("read", &|buffer| buffer.read_vec(&queue, ..large).map(drop)),
            ("map", &|buffer| buffer.map(&queue, ..1).map(drop)),
            ("copy", &|buffer| buffer.copy_from(&queue, ..large, &source, ..)),
            ("launch", &|buffer| mix.launch(&queue, buffer, &source, 0)),
        ];
        let mut refused = Vec::new();
        for (name, first_use) in uses {
            trace.restart(format!("{name} on a full device"));
            let result = new().and_then(|mut buffer| {
                let result = first_use(&mut buffer).and_then(|()| queue.finish());
                refused = vec![buffer];
                result
            });
            assert_refused(result, ErrorKind::OutOfMemory, &words);
        }

        trace.restart("go on after a drop".into());
        held.drain(..3);
        for mut buffer in refused.into_iter().chain([new()?]) {
            mix.launch(&queue, &mut buffer, &source, 0)?;
            assert_eq!(buffer.read_vec(&queue, large - 1..=large)?, [Mix::of(0, large as u32), 0]);
        }
        for (buffer, value) in held.iter().zip(3..) {
            assert_eq!(buffer.read_vec(&queue, len - 1..)?, [value]);
        }
        Ok(())
    })
}

/// Fails the first command on a buffer that does not fit beside those in use.
fn allocate_lazily(faults: &'static Faults, capacity: usize) {
    let buffers = Mutex::new(HashMap::<usize, (usize, bool)>::new());
    faults.intercept("*", move |call| {
        if call.name() == "clCreateBuffer" {
            let reply = call.forward();
            let is_on_device = call.get::<cl_mem_flags>("flags") & CL_MEM_ALLOC_HOST_PTR == 0;
            let size = if is_on_device { call.get("size") } else { 0 };
            buffers.lock().unwrap().insert(reply.handle::<u8>().addr(), (size, false));
            return reply;
        }
        let target = call.try_get("buffer").or_else(|| call.try_get("dst_buffer"));
        if let Some(target) = target.filter(|_| call.name().starts_with("clEnqueue")) {
            let mut buffers = buffers.lock().unwrap();
            buffers.retain(|&buffer, _| faults.references(Kind::Memory, buffer as cl_mem) > 0);
            let needed =
                buffers.iter().filter(|(buffer, (_, is_used))| *is_used || **buffer == target);
            if needed.map(|(_, (size, _))| size).sum::<usize>() > capacity {
                return Reply::status(CL_MEM_OBJECT_ALLOCATION_FAILURE);
            }
            buffers.entry(target).and_modify(|(_, is_used)| *is_used = true);
        }
        call.forward()
    });
}

#[test]
fn after_a_kernel_faults_calls_fail_and_none_hangs() -> Result<()> {
    after_a_fault(true)
}

/// The code may be the event's status, or the result of the query for it.
#[test]
fn the_same_if_the_driver_gives_no_status() -> Result<()> {
    after_a_fault(false)
}

fn after_a_fault(gives_status: bool) -> Result<()> {
    // Memory is leaked if the driver will not say that it is done with it.
    ocl_fault_driver::run(Setup { variables: &[LEAKS_ON_PURPOSE], ..Setup::default() }, |faults| {
        let ((queue, is_real, large), trace) = (gpu_or_stand_in()?, Trace::new());
        let (context, idle, data) = (queue.context(), queue.sibling()?, counting(large));
        let source = "kernel void stray(global uint* values, ulong at) { values[at] = 1; }";
        let stray = Program::build(context, source)?.kernel::<(InOut<u32>, u64)>("stray")?;
        let mut hit = Buffer::from_slice(&queue, &data)?;
        let mut spared = Buffer::from_slice(&idle, &data)?;
        let pinned = Pinned::<u32>::zeroed(&queue, large)?;
        let has_svm = queue.device().supports(Need::Svm);
        let mut svm =
            has_svm.then(|| Svm::from_slice(&queue, SvmKind::Coarse, &data)).transpose()?;
        assert_eq!(hit.read_vec(&queue, ..1)?, spared.read_vec(&idle, ..1)?);
        idle.finish()?;
        if !is_real {
            lose_the_device_at_a_launch(faults, gives_status);
        }

        // SAFETY: it is not, on purpose. Only a GPU's own address space is at stake, and the process
        // is the test's own.
        let launched =
            unsafe { stray.launch_async(&queue, 1, (&mut hit, u64::from(is_real) << 44)) }?;
        let early = hit.read_async(&queue, .., data.clone()).map_err(ocl_hl::Error::from);
        let fails = |what: &str, call: &mut dyn FnMut() -> ocl_hl::Result<()>| {
            trace.restart(what.into());
            let error = call().expect_err(what);
            println!("{what}: {error}");
            assert!(error.code().is_some(), "the driver's code is lost");
        };
        fails("wait", &mut || launched.wait());
        fails("timed wait", &mut || launched.wait_timeout(Duration::MAX));
        fails("poll", &mut || launched.is_complete().map(drop));
        fails("await", &mut || block_on(&launched));
        fails("callback", &mut || {
            let (sender, receiver) = mpsc::channel();
            launched.on_complete(move |result| sender.send(result).unwrap())?;
            receiver.recv().unwrap()
        });
        let mut early = Some(early);
        fails("earlier transfer", &mut || Ok(block_on(early.take().unwrap()?).map(drop)?));
        for (name, queue, buffer) in [("idle", &idle, &mut spared), ("same", &queue, &mut hit)] {
            for len in [large, 1] {
                let what = |verb| format!("{verb} of {len} on the {name} queue");
                fails(&what("read"), &mut || buffer.read_vec(queue, ..len).map(drop));
                fails(&what("map"), &mut || buffer.map(queue, ..len).map(drop));
                fails(&what("awaited read"), &mut || {
                    Ok(block_on(buffer.read_async(queue, ..len, vec![0; len])?).map(drop)?)
                });
                fails(&what("write and finish"), &mut || {
                    buffer.write(queue, ..len, &data[..len]).and_then(|()| queue.finish())
                });
                let mut host = vec![0; len];
                fails(&what("scope"), &mut || {
                    ocl_hl::scope(|scope| {
                        buffer.read_scoped(scope, queue, ..len, &mut host).map(drop)
                    })
                });
            }
        }
        let mut pinned = Some(pinned);
        fails("scope with pinned memory", &mut || {
            let host = pinned.as_mut().unwrap();
            ocl_hl::scope(|scope| spared.read_scoped(scope, &idle, .., host).map(drop))
        });
        fails("marker behind a user event", &mut || {
            let gate = UserEvent::new(context)?;
            let marker = idle.after([gate.event()]).marker()?;
            gate.complete().and_then(|()| marker.wait())
        });
        fails("timed finish", &mut || queue.finish_timeout(Duration::MAX));

        trace.restart("drop everything, with commands that may count as pending".into());
        drop(spared.read_async(&idle, .., pinned.take().unwrap()));
        drop(svm.as_mut().map(|svm| svm.fill(&queue, .., 1)));
        drop((svm, hit, spared, stray, launched, idle));
        drop(queue);
        Ok(())
    })
}

/// From the next launch on, commands are accepted and do nothing, and whatever waits gets an error.
fn lose_the_device_at_a_launch(faults: &'static Faults, gives_status: bool) {
    let is_lost = AtomicBool::new(false);
    faults.intercept("*", move |call| {
        is_lost.fetch_or(call.name() == "clEnqueueNDRangeKernel", SeqCst);
        let flags = ["blocking_read", "blocking_write", "blocking_map", "blocking_copy"];
        let blocks = flags.iter().any(|flag| call.try_get(flag).is_some_and(|is: cl_bool| is != 0));
        match call.name() {
            _ if !is_lost.load(SeqCst) => call.forward(),
            "clGetEventInfo"
                if call.get::<u32>("param_name") == CL_EVENT_COMMAND_EXECUTION_STATUS =>
            {
                if gives_status {
                    call.answer(&FAULTED.to_ne_bytes())
                } else {
                    Reply::status(FAULTED)
                }
            }
            "clFinish" => Reply::status(CL_INVALID_COMMAND_QUEUE),
            name if name == "clWaitForEvents" || blocks => Reply::status(FAULTED),
            name if name.starts_with("clEnqueue") && !name.contains("MapBuffer") => {
                marker(faults, call)
            }
            _ => call.forward(),
        }
    });
}

fn marker(faults: &Faults, call: &Call) -> Reply {
    let enqueue = faults.real().clEnqueueMarkerWithWaitList().unwrap();
    // SAFETY: these arguments mean the same in every command.
    Reply::status(unsafe { enqueue(call.get("command_queue"), 0, ptr::null(), call.get("event")) })
}

#[test]
fn bytes_past_four_gibibytes_are_zeroed_filled_and_copied() -> Result<()> {
    let (queue, is_real, _) = gpu_or_stand_in()?;
    let len = if is_real { 4 << 30 } else { 4 << 10 } + 7;
    let check = |array: &mut ocl_hl::Slice<u8>| -> Result<()> {
        assert_eq!(array.read_vec(&queue, len - 2..)?, [0, 0]);
        array.fill(&queue, 1..len - 1, 7)?;
        array.fill(&queue, len - 4..len - 3, 9)?;
        assert_eq!(array.read_vec(&queue, ..2)?, [0, 7]);
        assert_eq!(array.read_vec(&queue, len / 2..len / 2 + 1)?, [7]);
        assert_eq!(array.read_vec(&queue, len - 5..)?, [7, 9, 7, 7, 0]);
        Ok(())
    };
    let mut buffer = Buffer::zeroed(&queue, len)?;
    check(&mut buffer)?;
    assert_eq!(buffer.to_buffer(&queue)?.read_vec(&queue, len - 5..)?, [7, 9, 7, 7, 0]);
    if is_concurrent(queue.device()) {
        // On NVIDIA this fill has a spare buffer, which is released while the event is still unset.
        let gate = UserEvent::new(queue.context())?;
        buffer.fill(&queue.after([gate.event()]), 1..len - 1, 5)?;
        Buffer::<u8>::zeroed(&queue, len.min(32 << 20))?.fill(&queue.sibling()?, .., 6)?;
        gate.complete()?;
        assert_eq!(buffer.read_vec(&queue, len - 3..)?, [5, 5, 0]);
    }
    if queue.device().supports(Need::Svm) {
        check(&mut Svm::zeroed(&queue, SvmKind::Coarse, len)?)?;
    }
    Ok(())
}
