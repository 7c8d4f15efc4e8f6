//! Host memory that notices if it is freed while the driver still has to use it.

use std::ops::{Deref, DerefMut, Range};
use std::sync::Mutex;
use std::time::Duration;
use std::{mem, ptr, slice, thread};

use ocl_core::sys::*;
use ocl_fault_driver::{Call, Faults, Reply};

/// What no scene writes. Freed memory holds it, on the host and in the pool.
pub(super) const JUNK: u32 = 0xeeee_eeee;

struct Record {
    addresses: Range<usize>,
    /// Whether each transfer that the driver was given has ended.
    transfers: Vec<Box<dyn FnOnce() -> bool + Send>>,
}

static RECORDS: Mutex<Vec<Record>> = Mutex::new(Vec::new());
/// A panic in a destructor on the library's thread would be caught.
static FREED_EARLY: Mutex<usize> = Mutex::new(0);

pub(super) struct Watched(Vec<u32>);

impl Watched {
    pub(super) fn new(values: Vec<u32>) -> Self {
        let Range { start, end } = values.as_ptr_range();
        let record = Record { addresses: start.addr()..end.addr(), transfers: Vec::new() };
        RECORDS.lock().unwrap().push(record);
        Self(values)
    }
}

impl Drop for Watched {
    fn drop(&mut self) {
        let mut records = RECORDS.lock().unwrap();
        let at = records.iter().position(|record| record.addresses.start == self.as_ptr().addr());
        let transfers = records.remove(at.unwrap()).transfers.into_iter();
        *FREED_EARLY.lock().unwrap() +=
            transfers.map(|has_ended| usize::from(!has_ended())).sum::<usize>();
        self.fill(JUNK);
    }
}

impl Deref for Watched {
    type Target = [u32];

    fn deref(&self) -> &[u32] {
        &self.0
    }
}

impl DerefMut for Watched {
    fn deref_mut(&mut self) -> &mut [u32] {
        &mut self.0
    }
}

impl AsRef<[u32]> for Watched {
    fn as_ref(&self) -> &[u32] {
        self
    }
}

impl AsMut<[u32]> for Watched {
    fn as_mut(&mut self) -> &mut [u32] {
        self
    }
}

pub(super) fn all_are_freed() -> bool {
    RECORDS.lock().unwrap().is_empty()
}

pub(super) fn assert_none_freed_early() {
    let count = mem::take(&mut *FREED_EARLY.lock().unwrap());
    assert_eq!(count, 0, "host memory was freed under a pending transfer");
}

/// Follows each transfer of watched memory that does not block. If `delays`, it also holds it back
/// for long enough that a premature free comes first.
pub(super) fn watch(faults: &'static Faults, context: cl_context, delays: bool) {
    let context = context as usize;
    for (functions, blocking) in
        [("clEnqueueReadBuffer*", "blocking_read"), ("clEnqueueWriteBuffer*", "blocking_write")]
    {
        faults.intercept(functions, move |call| {
            let is_its = |record: &&mut Record| record.addresses.contains(&call.get("ptr"));
            if call.get::<cl_bool>(blocking) != CL_FALSE
                || RECORDS.lock().unwrap().iter_mut().find(is_its).is_none()
            {
                return call.forward();
            }
            // SAFETY: the context is that of every queue.
            let (reply, event) =
                unsafe { enqueue(faults, call, delays.then_some(context as cl_context)) };
            let has_ended = move || {
                let (real, event, mut status) = (faults.real(), event as cl_event, CL_QUEUED);
                let (query, value) = (CL_EVENT_COMMAND_EXECUTION_STATUS, (&raw mut status).cast());
                // SAFETY: the closure owns a reference, and a status is a `cl_int`.
                unsafe {
                    real.clGetEventInfo().unwrap()(event, query, 4, value, ptr::null_mut());
                    real.clReleaseEvent().unwrap()(event);
                }
                status <= CL_COMPLETE
            };
            if let Some(record) = RECORDS.lock().unwrap().iter_mut().find(is_its) {
                record.transfers.push(Box::new(has_ended));
            }
            reply
        });
    }
}

/// Forwards `call`, and gives a reference to its event. With a context, the command also waits for
/// a user event, which is set a millisecond later.
///
/// # Safety
/// The context is that of the call's queue.
unsafe fn enqueue(
    faults: &'static Faults,
    call: &Call,
    context: Option<cl_context>,
) -> (Reply, usize) {
    let (real, count) = (faults.real(), call.get::<u32>("num_events_in_wait_list") as usize);
    // SAFETY: the caller's list has `count` events, and each reference is released once.
    unsafe {
        let mut wait = match count {
            0 => Vec::new(),
            _ => slice::from_raw_parts(call.get::<*const cl_event>("event_wait_list"), count)
                .to_vec(),
        };
        if let Some(context) = context {
            wait.push(real.clCreateUserEvent().unwrap()(context, ptr::null_mut()));
            let hold = wait[count] as usize;
            real.clRetainEvent().unwrap()(hold as cl_event);
            thread::spawn(move || {
                thread::sleep(Duration::from_millis(1));
                real.clSetUserEventStatus().unwrap()(hold as cl_event, CL_COMPLETE);
                real.clReleaseEvent().unwrap()(hold as cl_event);
            });
        }
        let list = if wait.is_empty() { ptr::null() } else { wait.as_ptr() };
        let longer = call.with("num_events_in_wait_list", wait.len() as u32);
        let reply = longer.with("event_wait_list", list).forward();
        wait[count..].iter().for_each(|&hold| _ = real.clReleaseEvent().unwrap()(hold));
        assert_eq!(reply.status, CL_SUCCESS);
        let event =
            call.get::<*const cl_event>("event").as_ref().expect("nothing tells of its end");
        real.clRetainEvent().unwrap()(*event);
        (reply, *event as usize)
    }
}
