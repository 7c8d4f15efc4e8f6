//! SVM and USM.

use std::ptr::{NonNull, slice_from_raw_parts_mut};

use ocl_core::*;
use ocl_testkit::{Driver, exclude_driver_bug, require};

use crate::rig::*;

/// The `u32`s of an allocation.
pub(crate) fn words(allocation: NonNull<[u8]>) -> *mut [u32] {
    slice_from_raw_parts_mut(allocation.cast().as_ptr(), allocation.len() / 4)
}

/// Adds 100 to the four values that `point` gives the kernel.
unsafe fn add_100(rig: &Rig, point: impl FnOnce(Kernel) -> Result<()>) -> Result<()> {
    let kernel = rig.kernel(ADD, "add")?;
    point(kernel)?;
    // SAFETY: the caller's allocation holds a value for each work-item.
    unsafe {
        set_kernel_arg(kernel, 1, &100u32)?;
        enqueue_nd_range_kernel(rig.queue, kernel, NdRange::new(&[4]), now())
    }
}

/// A kernel that reads the `u32` at an address which it gets as an integer.
unsafe fn peek_kernel(rig: &Rig, address: NonNull<[u8]>) -> Result<Kernel> {
    let source = "kernel void peek(global uint *out, ulong at) { *out = *(global uint *)at; }";
    let kernel = rig.kernel(source, "peek")?;
    // SAFETY: the parameter is a `ulong`.
    unsafe { set_kernel_arg(kernel, 1, &(address.addr().get() as u64)) }.map(|()| kernel)
}

#[test]
fn svm_is_filled_copied_computed_on_and_mapped() {
    // SAFETY: the allocation is freed last, and the host touches it only while it is mapped.
    on_device(|rig| unsafe {
        need!(rig, Need::Svm);
        let allocation = svm_alloc(rig.context, RW, 16, 64)?;
        let (all, half) =
            (words(allocation), slice_from_raw_parts_mut(allocation.cast::<u32>().as_ptr(), 2));
        assert_eq!(all.addr() % 64, 0);
        rig.ordered(CommandType::SVM_MEMFILL, |order| {
            enqueue_svm_mem_fill(rig.queue, all, &9u32, order)
        })?;
        rig.ordered(CommandType::SVM_MEMCPY, |order| {
            enqueue_svm_memcpy(rig.queue, Blocking::No, half, &[1, 2][..], order)
        })?;
        add_100(rig, |kernel| set_kernel_arg_svm_pointer(kernel, 0, all.cast::<u32>()))?;

        let flags = MapFlags::READ | MapFlags::WRITE;
        rig.ordered(CommandType::SVM_MAP, |order| {
            enqueue_svm_map(rig.queue, Blocking::No, flags, all, order)
        })?;
        assert_eq!(*all, [101, 102, 109, 109]);
        (*all)[3] = 4;
        rig.ordered(CommandType::SVM_UNMAP, |order| enqueue_svm_unmap(rig.queue, all, order))?;
        let mut copy = [0; 4];
        enqueue_svm_memcpy(rig.queue, Blocking::Yes, &mut copy[..], all, now())?;
        assert_eq!(copy, [101, 102, 109, 4]);
        svm_free(rig.context, allocation.cast())?;
        Ok(())
    });
}

#[test]
fn migrated_svm_is_reached_through_exec_info() {
    // SAFETY: the allocation is freed last, and the kernel reads its one value.
    on_device(|rig| unsafe {
        need!(rig, Need::Svm);
        need!(rig, Need::V2_1);
        let allocation = svm_alloc(rig.context, RW, 4, 0)?;
        enqueue_svm_mem_fill(rig.queue, words(allocation), &42u32, now())?;
        let ranges = [allocation.as_ptr().cast_const()];
        rig.ordered(CommandType::SVM_MIGRATE_MEM, |order| {
            enqueue_svm_migrate_mem(rig.queue, &ranges, MigrationFlags::empty(), order)
        })?;
        let kernel = peek_kernel(rig, allocation)?;
        set_kernel_exec_info(kernel, ExecInfo::SvmPointers(&[ranges[0].cast()]))?;
        assert_eq!(rig.apply(kernel, &[0])?, [42]);
        rig.ordered(CommandType::SVM_FREE, |order| {
            enqueue_svm_free(rig.queue, &[allocation.cast()], None, order)
        })?;
        Ok(())
    });
}

#[test]
fn a_closure_frees_svm_in_the_drivers_place() {
    // SAFETY: the closure leaves the allocation to the last line, which frees it.
    on_device(|rig| unsafe {
        need!(rig, Need::Svm);
        let start = svm_alloc(rig.context, RW, 4, 0)?.cast::<u8>();
        let (send, messages) = std::sync::mpsc::channel();
        let free: SvmFree =
            Box::new(move |starts| send.send((starts.len(), starts[0].addr())).unwrap());
        rig.ordered(CommandType::SVM_FREE, |order| {
            enqueue_svm_free(rig.queue, &[start], Some(free), order)
        })?;
        assert_eq!(received(&messages), (1, start.addr()));
        svm_free(rig.context, start)?;
        Ok(())
    });
}

#[test]
fn each_kind_of_usm_is_filled_copied_computed_on_and_freed() {
    // SAFETY: each allocation is freed after its last command.
    on_device(|rig| unsafe {
        need!(rig, Need::Usm);
        let (context, none) = (rig.context, UsmFlags::empty());
        for (kind, allocation) in [
            (UsmType::HOST, host_mem_alloc_intel(context, none, 16, 0)?),
            (UsmType::DEVICE, device_mem_alloc_intel(context, rig.device, none, 16, 0)?),
            (UsmType::SHARED, shared_mem_alloc_intel(context, Some(rig.device), none, 16, 0)?),
        ] {
            let (all, mut copy) = (words(allocation), [0; 4]);
            let inside = (context, all.cast::<u32>().add(1).cast_const().cast());
            assert_eq!(get_info(inside, info::usm::TYPE)?, kind);
            assert_eq!(get_info(inside, info::usm::BASE_PTR)?, all.cast());
            assert_eq!(get_info(inside, info::usm::SIZE)?, 16);

            rig.ordered(CommandType::MEMFILL_INTEL, |order| {
                enqueue_mem_fill_intel(rig.queue, all, &[1u32, 2], order)
            })?;
            add_100(rig, |kernel| set_kernel_arg_mem_pointer_intel(kernel, 0, all.cast::<u32>()))?;
            rig.ordered(CommandType::MEMCPY_INTEL, |order| {
                enqueue_memcpy_intel(rig.queue, Blocking::No, &mut copy[..], all, order)
            })?;
            assert_eq!(copy, [101, 102, 101, 102]);

            let free = if kind == UsmType::HOST { mem_free_intel } else { mem_blocking_free_intel };
            free(context, allocation.cast())?;
            assert_eq!(get_info(inside, info::usm::TYPE)?, UsmType::UNKNOWN);
        }
        Ok(())
    });
}

#[test]
fn shared_usm_takes_hints_and_is_reached_through_exec_info() {
    // SAFETY: the allocation is freed last, and the kernel reads its one value.
    on_device(|rig| unsafe {
        need!(rig, Need::Usm);
        let flags = UsmFlags::WRITE_COMBINED;
        let allocation = shared_mem_alloc_intel(rig.context, Some(rig.device), flags, 4, 0)?;
        let range = allocation.as_ptr().cast_const();
        assert_eq!(get_info((rig.context, range.cast()), info::usm::FLAGS)?, flags);
        allocation.cast::<u32>().write(42);
        rig.ordered(CommandType::MIGRATEMEM_INTEL, |order| {
            enqueue_migrate_mem_intel(rig.queue, range, MigrationFlags::HOST, order)
        })?;
        let advised = rig.ordered(CommandType::MEMADVISE_INTEL, |order| {
            enqueue_mem_advise_intel(rig.queue, range, 0, order)
        });
        // The extension defines no advice, and Intel's CPU runtime accepts none.
        let refusal = (rig.driver == Driver::Intel).then_some(Some(ErrorCode::INVALID_VALUE));
        assert_eq!(advised.err().map(|error| error.code()), refusal);
        let kernel = peek_kernel(rig, allocation)?;
        if rig.driver == Driver::Intel {
            exclude_driver_bug("refuses a launch once USM pointers are listed as exec info");
        } else {
            set_kernel_exec_info(kernel, ExecInfo::UsmPointers(&[range.cast()]))?;
        }
        set_kernel_exec_info(kernel, ExecInfo::UsmSharedAccess(true))?;
        assert_eq!(rig.apply(kernel, &[0])?, [42]);
        mem_blocking_free_intel(rig.context, allocation.cast())?;
        Ok(())
    });
}

#[test]
fn threads_allocate_and_free_svm_at_once() {
    on_device(|rig| {
        require!(rig.offers.supports(Need::Svm), "SVM");
        let context = rig.context;
        // SAFETY: the rig keeps its context live, and nothing uses the allocations.
        let round = move |_| unsafe {
            svm_free(context, svm_alloc(context, MemFlags::READ_WRITE, 1000, 0)?.cast())
        };
        let threads = [(); 6].map(|()| std::thread::spawn(move || (0..30).try_for_each(round)));
        threads.map(|thread| thread.join().unwrap()).into_iter().collect()
    });
}
