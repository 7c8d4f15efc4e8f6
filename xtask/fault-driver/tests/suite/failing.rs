use crate::fixture::run;
use ocl_fault_driver::Setup;
use ocl_sys::*;
use std::ffi::c_void;
use std::ptr::{null, null_mut};
use std::sync::mpsc;

const CODE: cl_int = CL_OUT_OF_RESOURCES;
const DEPENDENT: cl_int = CL_EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST;

#[test]
fn the_nth_call_fails_without_reaching_the_driver() {
    run(Setup::default(), |faults, f| {
        let rule = faults.fail_once("*", 2, CODE);
        assert_eq!((f.read(), f.write(&5, null_mut()), f.read()), (Ok(1), CODE, Ok(1)));
        assert_eq!(rule.hits(), ["clEnqueueWriteBuffer"]);
    });
}

#[test]
fn a_lasting_failure_ends_with_its_rule() {
    run(Setup::default(), |faults, f| {
        let rule = faults.fail_from("clCreateBuffer", 1, -9999);
        assert_eq!((f.buffer(4), f.read(), f.buffer(4)), (Err(-9999), Ok(1), Err(-9999)));
        assert_eq!(rule.remove().len(), 2);
        let buffer = f.buffer(4).unwrap();

        faults.fail_once("clRelease*", 1, CODE);
        assert_eq!(cl!(clReleaseMemObject(buffer)), CODE);
    });
}

#[test]
fn memory_runs_out_and_comes_back() {
    run(Setup::default(), |faults, f| {
        faults.limit_memory(faults.live_bytes() + 100);
        let first = f.buffer(60).unwrap();
        assert_eq!(f.buffer(41), Err(CL_MEM_OBJECT_ALLOCATION_FAILURE));
        cl!(clReleaseMemObject(first));
        let second = f.buffer(100).unwrap();
        cl!(clReleaseMemObject(second));
    });
}

#[test]
fn an_accepted_command_fails_later_with_its_dependents() {
    unsafe extern "system" fn send(_: cl_event, status: cl_int, sender: *mut c_void) {
        unsafe { Box::<mpsc::Sender<cl_int>>::from_raw(sender.cast()) }.send(status).unwrap();
    }
    run(Setup::default(), |faults, f| {
        let rule = faults.fail_command("clEnqueueWriteBuffer", 1, CODE);
        let (mut failed, mut dependent) = (null_mut(), null_mut());
        assert_eq!(f.write(&5, &mut failed), CL_SUCCESS);
        let (sender, receiver) = mpsc::channel::<cl_int>();
        let sender = Box::into_raw(Box::new(sender)).cast();
        assert_eq!(cl!(clSetEventCallback(failed, CL_COMPLETE, Some(send), sender)), CL_SUCCESS);
        assert_eq!(cl!(clEnqueueMarkerWithWaitList(f.queue, 1, &failed, &mut dependent)), 0);

        for (event, code) in [(failed, CODE), (dependent, DEPENDENT)] {
            assert_eq!(cl!(clWaitForEvents(1, &event)), DEPENDENT);
            let status = info!(clGetEventInfo(event, CL_EVENT_COMMAND_EXECUTION_STATUS));
            assert_eq!(status.unwrap(), code.to_ne_bytes());
            cl!(clReleaseEvent(event));
        }
        assert_eq!((receiver.recv(), f.read()), (Ok(CODE), Ok(1)));

        // These are likely to get the addresses of the failed ones.
        for _ in 0..8 {
            let mut event = null_mut();
            f.write(&6, &mut event);
            assert_eq!(cl!(clWaitForEvents(1, &event)), CL_SUCCESS);
            cl!(clReleaseEvent(event));
        }
        assert_eq!(rule.hits(), ["clEnqueueWriteBuffer"]);
    });
}

#[test]
fn a_failure_without_an_event_is_reported_by_the_next_wait() {
    run(Setup::default(), |faults, f| {
        faults.fail_command("clEnqueue*", 1, CODE);
        assert_eq!((f.write(&5, null_mut()), f.read(), f.read()), (0, Err(CODE), Ok(1)));
        faults.fail_command("clEnqueue*", 1, CODE);
        assert_eq!((f.write(&5, null_mut()), cl!(clFinish(f.queue)), f.read()), (0, CODE, Ok(1)));
    });
}

#[test]
fn a_failed_blocking_map_leaves_no_event() {
    run(Setup::default(), |faults, f| {
        faults.fail_command("clEnqueueMapBuffer", 1, CODE);
        let (mut event, queue, cell) = (null_mut(), f.queue, f.cell);
        let map =
            create!(clEnqueueMapBuffer(queue, cell, 1, CL_MAP_READ, 0, 4, 0, null(), &mut event));
        assert_eq!((map, event, f.read()), (Err(CODE), null_mut(), Ok(1)));
    });
}
