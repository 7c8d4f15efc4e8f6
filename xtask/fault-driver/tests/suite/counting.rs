use crate::fixture::run;
use ocl_fault_driver::{Counts, Kind, Setup};
use ocl_sys::*;
use ocl_testkit::require;
use std::ptr::{null, null_mut};

#[test]
fn calls_reach_the_driver_and_are_logged() {
    run(Setup::default(), |faults, f| {
        let (value, log) = faults.log(|| (f.write(&5, null_mut()), f.read()));
        assert_eq!(value, (CL_SUCCESS, Ok(5)));
        assert_eq!(log, ["clEnqueueWriteBuffer", "clEnqueueReadBuffer"]);
        assert_eq!((faults.calls("clEnqueue*"), faults.calls("clFinish")), (2, 0));
    });
}

#[test]
fn references_are_counted() {
    run(Setup::default(), |faults, f| {
        let mut event = null_mut();
        f.write(&5, &mut event);
        cl!(clRetainEvent(event));
        assert_eq!(faults.references(Kind::Event, event), 2);
        assert_eq!(cl!(clWaitForEvents(1, &event)), CL_SUCCESS);
        cl!(clReleaseEvent(event));
        assert_eq!(
            faults.counts(Kind::Event),
            Counts { created: 1, retained: 1, released: 1, live: 1 }
        );
        cl!(clReleaseEvent(event));
        assert_eq!(faults.live(), [(Kind::Context, 1), (Kind::Queue, 1), (Kind::Memory, 1)].into());
    });
}

#[test]
fn a_release_too_many_is_a_violation() {
    run(Setup::default(), |faults, f| {
        let buffer = f.buffer(4).unwrap();
        assert_eq!([(); 2].map(|()| cl!(clReleaseMemObject(buffer))), [0, CL_INVALID_VALUE]);
        assert!(faults.take_violations()[0].contains("clReleaseMemObject"));
    });
}

#[test]
fn objects_made_in_a_list_are_counted() {
    run(Setup::default(), |faults, f| {
        let (program, mut kernels) = (f.program(), [null_mut(); 3]);
        assert_eq!(cl!(clCreateKernelsInProgram(program, 3, kernels.as_mut_ptr(), null_mut())), 0);
        assert_eq!(faults.counts(Kind::Kernel).live, 2);
        cl!(clReleaseKernel(kernels[0]));
        cl!(clReleaseKernel(kernels[1]));
        cl!(clReleaseProgram(program));
    });
}

#[test]
fn svm_is_counted_however_it_is_freed() {
    run(Setup::default(), |faults, f| {
        require!(f.has_svm(), "SVM");
        let [first, mut second] = [64, 128].map(|size| cl!(clSVMAlloc(f.context, 0, size, 0)));
        assert_eq!((faults.counts(Kind::Svm).live, faults.live_bytes()), (2, 4 + 64 + 128));
        cl!(clSVMFree(f.context, first));
        cl!(clEnqueueSVMFree(f.queue, 1, &mut second, None, null_mut(), 0, null(), null_mut()));
        cl!(clFinish(f.queue));
    });
}

#[test]
fn extension_functions_are_counted() {
    run(Setup::default(), |faults, f| {
        let names = f.device_info(CL_DEVICE_EXTENSIONS).unwrap();
        require!(String::from_utf8_lossy(&names).contains("cl_intel_unified_shared_memory"), "USM");
        let extensions = f.extensions();
        let allocate = extensions.clHostMemAllocINTEL().unwrap();
        let memory = unsafe { allocate(f.context, null(), 64, 0, null_mut()) };
        assert_eq!(faults.references(Kind::Usm, memory), 1);
        assert_eq!(unsafe { extensions.clMemBlockingFreeINTEL().unwrap()(f.context, memory) }, 0);
    });
}
