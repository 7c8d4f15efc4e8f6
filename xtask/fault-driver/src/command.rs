//! Makes a command fail after the driver has accepted it.

use crate::failure::Countdown;
use crate::function::Pattern;
use crate::rule::Hits;
use crate::stand_ins::real_properties;
use crate::{Call, FAULTS, Faults, Reply, Rule, lock};
use ocl_sys::*;
use std::collections::HashMap;
use std::ffi::c_void;
use std::ptr;
use std::sync::Mutex;

impl Faults {
    /// Accepts the `nth` of these commands from now, counting from 1, and reports later that it
    /// failed with `code`.
    ///
    /// The command keeps its place in the queue but does nothing, unless it maps, unmaps or frees.
    /// The failure shows in its event's status, callbacks and waits, and in those of the commands
    /// that wait for it. A blocking command returns it. With neither an event nor blocking, it goes
    /// to the next command on that queue that has one of them, or to `clFinish`. On an in-order
    /// queue, later commands fail too until the program has been told. A command buffer's replay
    /// counts as a command if the buffer is made after this call.
    #[track_caller]
    pub fn fail_command(&self, functions: &str, nth: usize, code: cl_int) -> Rule {
        let hits = Hits::default();
        let failure = LateFailure {
            pattern: Pattern::new(functions),
            countdown: Countdown::new(nth..=nth),
            code,
            hits: hits.clone(),
            events: Mutex::default(),
            queues: Mutex::default(),
            command_buffers: Mutex::default(),
        };
        self.rule_with_hits("*", hits, move |call| failure.handle(call))
    }
}

struct LateFailure {
    pattern: Pattern,
    countdown: Countdown,
    code: cl_int,
    hits: Hits,
    /// The status of each failed event, and its queue.
    events: Mutex<HashMap<usize, (cl_int, usize)>>,
    /// For each queue, a failure that nothing has reported yet.
    queues: Mutex<HashMap<usize, cl_int>>,
    /// The queue of each command buffer.
    command_buffers: Mutex<HashMap<usize, usize>>,
}

impl LateFailure {
    fn handle(&self, call: &Call) -> Option<Reply> {
        let failure_of_event = || lock(&self.events).get(&call.get("event")).copied();
        match call.name() {
            "clGetEventInfo" => {
                let asks_status =
                    call.get::<u32>("param_name") == CL_EVENT_COMMAND_EXECUTION_STATUS;
                let (code, queue) = failure_of_event().filter(|_| asks_status)?;
                Some(call.edit_answer(|status| {
                    if *status == CL_COMPLETE.to_ne_bytes() {
                        *status = code.to_ne_bytes().into();
                        lock(&self.queues).remove(&queue);
                    }
                }))
            }
            "clSetEventCallback" => report_to_callback(call, failure_of_event()?.0),
            "clWaitForEvents" => {
                let code = self.failure_in(call, "event_list", "num_events")?;
                call.forward();
                Some(Reply::status(code))
            }
            "clFinish" => {
                let code = lock(&self.queues).remove(&call.get("command_queue"))?;
                call.forward();
                Some(Reply::status(code))
            }
            "clCreateCommandBufferKHR" => {
                let reply = call.forward();
                // SAFETY: the call's own arguments describe the list.
                let queue = unsafe { call.addresses("queues", call.get("num_queues")) }.first();
                lock(&self.command_buffers).extend(queue.map(|&queue| (reply.address, queue)));
                Some(reply)
            }
            _ if call.function.position("event_wait_list").is_some() => {
                let recorded =
                    || lock(&self.command_buffers).get(&call.try_get("command_buffer")?).copied();
                Some(self.enqueue(call, call.try_get("command_queue").or_else(recorded)?))
            }
            _ => {
                let reply = call.forward();
                self.set_status(call.new_event(reply), None);
                Some(reply)
            }
        }
    }

    fn enqueue(&self, call: &Call, queue: usize) -> Reply {
        let is_due = self.pattern.matches(call.name()) && self.countdown.is_due();
        let inherited = self.failure_in(call, "event_wait_list", "num_events_in_wait_list");
        let has_lasting_effect = ["Map", "Unmap", "Free"].iter().any(|s| call.name().contains(s));
        let reply =
            if is_due && !has_lasting_effect { marker(call, queue as _) } else { call.forward() };
        if reply.status != CL_SUCCESS {
            return reply;
        }
        if is_due {
            self.hits.add(call);
        }

        let event = call.new_event(reply);
        let mut queues = lock(&self.queues);
        let Some(code) = is_due.then_some(self.code).or(inherited).or(queues.remove(&queue)) else {
            self.set_status(event, None);
            return reply;
        };
        if !is_blocking(call) {
            self.set_status(event, Some((code, queue)));
            let in_order =
                real_properties(queue as _) & CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE == 0;
            queues.extend((event.is_none() || in_order).then_some((queue, code)));
            return reply;
        }
        drop(queues);

        // The caller gets an error in place of the event and the mapping, so they end here.
        let real = FAULTS.real();
        let queue = queue as cl_command_queue;
        // SAFETY: the driver has just given out this event, and this mapping on this queue.
        unsafe {
            if let Some(event) = event {
                real.clReleaseEvent().unwrap()(event as cl_event);
                call.write::<cl_event>("event", ptr::null_mut());
            }
            if reply.address != 0 {
                let memory = call.try_get("buffer").unwrap_or_else(|| call.get("image"));
                let unmap = real.clEnqueueUnmapMemObject().unwrap();
                unmap(queue, memory, reply.handle(), 0, ptr::null(), ptr::null_mut());
            }
            real.clFinish().unwrap()(queue);
        }
        Reply::status(code)
    }

    /// Records a new event's fate. It may have the address of an old one that failed.
    fn set_status(&self, event: Option<usize>, failure: Option<(cl_int, usize)>) {
        let mut events = lock(&self.events);
        events.retain(|&failed, _| Some(failed) != event);
        events.extend(event.zip(failure));
    }

    /// The code for waiting on this list, if one of its events failed.
    fn failure_in(&self, call: &Call, list: &str, length: &str) -> Option<cl_int> {
        // SAFETY: the call's own arguments describe the list.
        let list = unsafe { call.addresses(list, call.get(length)) };
        let events = lock(&self.events);
        let failed = list.iter().any(|event| events.contains_key(event));
        failed.then_some(CL_EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST)
    }
}

fn is_blocking(call: &Call) -> bool {
    let mut names = call.function.parameters.iter().map(|parameter| parameter.name);
    names.any(|name| name.starts_with("blocking") && call.get::<cl_bool>(name) != CL_FALSE)
}

/// Enqueues a command that waits as `call` would, and does nothing.
fn marker(call: &Call, queue: cl_command_queue) -> Reply {
    let enqueue = FAULTS.real().clEnqueueMarkerWithWaitList().unwrap();
    let (count, list) = (call.get("num_events_in_wait_list"), call.get("event_wait_list"));
    // SAFETY: these arguments mean the same in every command.
    Reply::status(unsafe { enqueue(queue, count, list, call.get("event")) })
}

fn report_to_callback(call: &Call, code: cl_int) -> Option<Reply> {
    type Callback = unsafe extern "system" fn(cl_event, cl_int, *mut c_void);
    struct Pending(Callback, *mut c_void, cl_int);

    unsafe extern "system" fn report(event: cl_event, _: cl_int, pending: *mut c_void) {
        // SAFETY: the driver calls back once, with the box below, whose callback takes its data.
        unsafe {
            let Pending(callback, data, code) = *Box::from_raw(pending.cast());
            callback(event, code, data);
        }
    }

    if call.get::<cl_int>("command_exec_callback_type") != CL_COMPLETE {
        return None;
    }
    // SAFETY: this is the parameter's type.
    let callback: Option<Callback> = unsafe { call.get_as("pfn_notify") };
    let pending = Box::into_raw(Box::new(Pending(callback?, call.get("user_data"), code)));
    // SAFETY: `report` is a callback that takes `pending`. A driver that refuses it never calls it.
    unsafe {
        let reply =
            call.with("pfn_notify", report as *const ()).with("user_data", pending).forward();
        if reply.status != CL_SUCCESS {
            drop(Box::from_raw(pending));
        }
        Some(reply)
    }
}
