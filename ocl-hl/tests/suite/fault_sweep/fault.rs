//! The ways in which a driver fails.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};

use ocl_core::sys::*;
use ocl_fault_driver::{Faults, Reply, Rule};

/// NVIDIA's code for anything that goes wrong on the device.
const BROKEN: cl_int = -9999;

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Fault {
    /// One call fails.
    Once,
    /// One call finds the device full.
    OutOfMemory,
    /// One command is accepted, does nothing, and ends with an error.
    Late,
    /// From one call on, only those succeed that bring earlier work to its end.
    Refusing,
    /// One of those fails more often in a row than the library repeats it.
    Evasive,
    /// From one call on, all fail.
    Lost,
}

/// Whether the library needs `function` to see earlier work end.
fn concludes(function: &str) -> bool {
    ["clGetEventInfo", "clWaitForEvents", "clFlush", "clFinish", "clSetUserEventStatus"]
        .contains(&function)
        || function.starts_with("clEnqueueMarker")
}

fn gives_up(function: &str) -> bool {
    function.starts_with("clRelease") || function.contains("Free")
}

impl Fault {
    pub(super) fn suits(self, function: &str) -> bool {
        match self {
            _ if function == "clSVMFree" || function.starts_with("clGetExtension") => false,
            Self::Once => true,
            Self::OutOfMemory => {
                ["Create", "Enqueue", "Alloc"].iter().any(|s| function.contains(s))
            }
            Self::Late => function.starts_with("clEnqueue"),
            Self::Refusing => !concludes(function) && !gives_up(function),
            Self::Evasive => concludes(function),
            Self::Lost => !gives_up(function),
        }
    }

    /// Memory is leaked if the end of its last command cannot be established.
    pub(super) fn may_leak(self) -> bool {
        matches!(self, Self::Evasive | Self::Lost)
    }

    /// Whether the scene must succeed all the same, because the pool has memory to give back.
    pub(super) fn is_survivable(self, function: &str) -> bool {
        let needs_memory = ["Buffer", "SVM", "Mem", "Kernel"].iter().any(|s| function.contains(s));
        let is_other = ["clCreateKernel", "clCreateCommandBufferKHR"].contains(&function);
        self == Self::OutOfMemory && needs_memory && !is_other
    }

    pub(super) fn inject(self, faults: &Faults, function: &'static str, nth: usize) -> Injected {
        let seen = Arc::new(AtomicUsize::new(0));
        let counter = seen.clone();
        let rule = match self {
            Self::Once => faults.fail_once(function, nth, BROKEN),
            Self::OutOfMemory => faults.fail_once(function, nth, CL_MEM_OBJECT_ALLOCATION_FAILURE),
            Self::Late => faults.fail_command(function, nth, BROKEN),
            Self::Evasive => faults.intercept(function, move |call| {
                let is_due = (nth..nth + 4).contains(&(counter.fetch_add(1, SeqCst) + 1));
                if is_due { Reply::status(BROKEN) } else { call.forward() }
            }),
            Self::Refusing | Self::Lost => faults.intercept("*", move |call| {
                let (name, is_counted) = (call.name(), usize::from(call.name() == function));
                let is_due = counter.fetch_add(is_counted, SeqCst) + is_counted >= nth;
                if !is_due || (self == Self::Refusing && concludes(name)) {
                    return call.forward();
                }
                // A driver that has lost its device has stopped its work, and wakes its waiters.
                if gives_up(name) || ["clFinish", "clSetUserEventStatus"].contains(&name) {
                    call.forward();
                }
                Reply::status(if name == "clFinish" { CL_INVALID_COMMAND_QUEUE } else { BROKEN })
            }),
        };
        Injected { fault: self, rule, seen, nth }
    }
}

pub(super) struct Injected {
    fault: Fault,
    rule: Rule,
    seen: Arc<AtomicUsize>,
    nth: usize,
}

impl Injected {
    /// Lets the driver recover, and tells whether the fault has struck.
    pub(super) fn stop(&self) -> bool {
        match self.fault {
            // A command that has failed stays failed.
            Fault::Late if !self.rule.hits().is_empty() => true,
            Fault::Once | Fault::OutOfMemory | Fault::Late => {
                !self.rule.clone().remove().is_empty()
            }
            _ => {
                self.rule.clone().remove();
                self.seen.load(SeqCst) >= self.nth
            }
        }
    }
}

impl Drop for Injected {
    fn drop(&mut self) {
        self.rule.clone().remove();
    }
}
