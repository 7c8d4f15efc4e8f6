//! Faults that the library gets round.

use std::slice;

use anyhow::Result;
use ocl_core::sys::*;
use ocl_fault_driver::{Reply, Setup};
use ocl_hl::{
    Buffer, Context, Device, ErrorKind, Need, Queue, Svm, SvmKind, TransferPath, UserEvent,
};
use ocl_testkit::{driver_bug, require};

use crate::strain::{Mix, eventually, is_concurrent};

const MIB: usize = 1 << 20;

#[test]
fn every_pool_is_emptied_before_memory_runs_out() -> Result<()> {
    ocl_fault_driver::run(Setup::default(), |faults| {
        let queues = [Queue::auto()?, Queue::auto()?];
        let pooled = || queues.each_ref().map(|queue| queue.context().pooled_bytes());
        let fill_pools = || {
            queues.iter().try_for_each(|queue| Buffer::<u8>::zeroed(queue, MIB)?.fill(queue, .., 1))
        };
        faults.limit_memory(faults.live_bytes() + 4 * MIB);

        fill_pools()?;
        assert_eq!(pooled(), [MIB; 2]);
        let error = Buffer::<u8>::zeroed(&queues[0], 4 * MIB + 1).unwrap_err();
        assert_eq!((error.kind(), pooled()), (ErrorKind::OutOfMemory, [0; 2]));

        fill_pools()?;
        let all = Buffer::<u8>::zeroed(&queues[0], 4 * MIB)?;
        assert_eq!((all.read_vec(&queues[0], ..1)?, pooled()), (vec![0], [0; 2]));
        Ok(())
    })
}

#[test]
fn without_pinned_memory_the_plain_call_is_used() -> Result<()> {
    ocl_fault_driver::run(Setup::default(), |faults| {
        let device = Device::auto()?;
        driver_bug!(!is_concurrent(&device), "staging takes threads and user events");
        let refuse_to_allocate = || {
            faults.intercept("clCreateBuffer", |call| {
                match call.get::<cl_mem_flags>("flags") & CL_MEM_ALLOC_HOST_PTR {
                    0 => call.forward(),
                    _ => Reply::status(CL_OUT_OF_HOST_MEMORY),
                }
            })
        };
        let refuse_to_map = || faults.fail_from("clEnqueueMapBuffer", 1, CL_MAP_FAILURE);
        for refuse in [&refuse_to_allocate as &dyn Fn() -> _, &refuse_to_map] {
            let builder = Context::builder(slice::from_ref(&device)).transfer_chunk(1024);
            let queue = Queue::new(&builder.transfer_path(TransferPath::Staged).build()?, &device)?;
            let round_trip = |len: u32| -> Result<usize> {
                let (data, before) = (Vec::from_iter(0..len), faults.calls("clEnqueueReadBuffer"));
                let mut buffer = Buffer::from_slice(&queue, &data)?;
                assert_eq!(buffer.to_vec(&queue)?, data);
                let data = buffer.write_async(&queue, .., Vec::from_iter(1..=len))?.wait()?;
                assert_eq!(buffer.read_async(&queue, .., vec![0; data.len()])?.wait()?, data);
                Ok(faults.calls("clEnqueueReadBuffer") - before)
            };
            let rule = refuse();
            for len in [2, 50, 1024] {
                assert_eq!(round_trip(len)?, 2, "each read is one call");
            }
            rule.remove();
            assert_eq!(round_trip(1024)?, 8, "each read is four pieces again");
        }
        Ok(())
    })
}

#[test]
fn a_device_with_odd_strings_and_an_unknown_type_is_used() -> Result<()> {
    ocl_fault_driver::run(Setup::default(), |faults| {
        const UNKNOWN: cl_device_type = 1 << 40;
        faults.reply("clGetDeviceInfo", CL_DEVICE_NAME, b"odd\xFF\0\0\0");
        faults.reply("clGetDeviceInfo", CL_DEVICE_VENDOR, b"");
        faults.reply(
            "clGetDeviceInfo",
            CL_DEVICE_TYPE,
            (CL_DEVICE_TYPE_CPU | UNKNOWN).to_ne_bytes(),
        );
        let device = Device::select("ODD")?;
        assert_eq!((device.name(), device.kind().bits() & UNKNOWN), ("odd\u{FFFD}", UNKNOWN));
        let queue = Queue::new(&Context::new(&device)?, &device)?;
        assert_eq!(Buffer::from_slice(&queue, &[1u8, 2])?.to_vec(&queue)?, [1, 2]);
        Ok(())
    })
}

/// A build takes too long to repeat in every kind of sweep.
#[test]
fn a_build_fails_cleanly_at_each_call() -> Result<()> {
    ocl_fault_driver::run(Setup::default(), |faults| {
        let context = Context::new(&Device::auto()?)?;
        let before = faults.live();
        for nth in 1.. {
            let rule = faults.fail_once("*", nth, CL_OUT_OF_HOST_MEMORY);
            let result = Mix::new(&context).map(drop);
            let failed = rule.remove();
            assert!(eventually(|| faults.live() == before), "a leak after {failed:?}");
            match result {
                Err(error) => assert!(error.code().is_some(), "after {failed:?}: {error}"),
                Ok(()) if failed.is_empty() => break,
                Ok(()) => {}
            }
        }
        Ok(())
    })
}

#[test]
fn memory_whose_zeroing_failed_stays_unreadable_until_it_is_overwritten() -> Result<()> {
    ocl_fault_driver::run(Setup::default(), |faults| {
        for queue in crate::rig::queue_for_each_path()? {
            let (other, kept) = (queue.sibling()?, Buffer::from_slice(&queue, &[3u8])?);
            drop(Buffer::from_slice(&queue, &[9u8; 4096])?);
            queue.finish()?;
            let mut buffer = Buffer::<u8>::zeroed(&queue, 4096)?;
            let _rule = faults.fail_command("clEnqueueFillBuffer", 1, CL_OUT_OF_RESOURCES);
            // With something in the pool, a call that ran out of resources is repeated.
            drop(Buffer::<u8>::zeroed(&queue, 64)?);
            for reader in [&queue, &queue, &other] {
                assert!(buffer.to_vec(reader).is_err());
            }
            buffer.fill(&queue, .., 1)?;
            assert_eq!((buffer.to_vec(&other)?, kept.to_vec(&queue)?), (vec![1; 4096], vec![3]));
        }
        Ok(())
    })
}

#[test]
fn svm_outlasts_its_commands_although_the_wait_for_a_map_failed() -> Result<()> {
    ocl_fault_driver::run(Setup::default(), |faults| {
        let queue = Queue::auto()?;
        require!(queue.device().supports(Need::SvmFineGrain), "fine-grained SVM");
        let mut svm = Svm::<u32>::zeroed(&queue, SvmKind::Fine, 1024)?;
        let gate = UserEvent::new(queue.context())?;
        svm.fill(&queue.after([gate.event()]), .., 7)?;
        let rule = faults.fail_from("clFlush", 1, CL_OUT_OF_HOST_MEMORY);
        assert!(svm.map_mut(&queue, ..).is_err());
        rule.remove();
        drop(svm);
        assert_eq!(faults.calls("clSVMFree"), 0);
        gate.complete()?;
        assert!(eventually(|| faults.calls("clSVMFree") == 1));
        Ok(())
    })
}
