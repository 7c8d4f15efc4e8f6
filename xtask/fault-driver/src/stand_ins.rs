//! Plays the part of functions that none of the test drivers implements.

use crate::{Call, FAULTS, Faults, Kind, Reply, Rule, lock};
use ocl_sys::*;
use std::collections::HashMap;
use std::ffi::{CStr, c_void};
use std::ptr;
use std::sync::Mutex;

impl Faults {
    /// Gives every device the built-in kernels `names`, which the OpenCL C in `source` defines.
    pub fn offer_built_in_kernels(&self, names: &[&str], source: &str) -> Rule {
        let (offered, source) = (names.join(";"), source.to_owned());
        self.rule("*", move |call| match call.name() {
            "clGetDeviceInfo" if call.get::<u32>("param_name") == CL_DEVICE_BUILT_IN_KERNELS => {
                Some(call.answer(format!("{offered}\0").as_bytes()))
            }
            "clCreateProgramWithBuiltInKernels" => {
                // SAFETY: the caller passes a C string.
                let asked = unsafe { CStr::from_ptr(call.get("kernel_names")) }.to_string_lossy();
                let known = asked.split(';').all(|name| offered.split(';').any(|o| o == name));
                Some(if known { build(call, &source) } else { Reply::status(CL_INVALID_VALUE) })
            }
            _ => None,
        })
    }

    /// Makes `clSetCommandQueueProperty` change what `CL_QUEUE_PROPERTIES` says, and nothing else.
    pub fn offer_set_command_queue_property(&self) -> Rule {
        let changed = Mutex::new(HashMap::<usize, cl_command_queue_properties>::new());
        self.rule("*", move |call| {
            let queue: cl_command_queue = call.try_get("command_queue")?;
            let current = lock(&changed).get(&(queue as usize)).copied();
            match call.name() {
                "clSetCommandQueueProperty" => {
                    let old = current.unwrap_or_else(|| real_properties(queue));
                    let bits: cl_command_queue_properties = call.get("properties");
                    let enable = call.get::<cl_bool>("enable") != CL_FALSE;
                    lock(&changed)
                        .insert(queue as usize, if enable { old | bits } else { old & !bits });
                    // SAFETY: `old_properties` points to the same type as `old`.
                    unsafe { call.write("old_properties", old) };
                    Some(Reply::SUCCESS)
                }
                "clGetCommandQueueInfo" if call.get::<u32>("param_name") == CL_QUEUE_PROPERTIES => {
                    Some(call.answer(&current?.to_ne_bytes()))
                }
                "clReleaseCommandQueue" if FAULTS.references(Kind::Queue, queue) == 0 => {
                    lock(&changed).remove(&(queue as usize));
                    None
                }
                _ => None,
            }
        })
    }

    /// Makes `clSetProgramReleaseCallback` work: callbacks run, newest first, when the program
    /// gives up its last reference.
    pub fn offer_program_release_callback(&self) -> Rule {
        type Callback = unsafe extern "system" fn(cl_program, *mut c_void);
        let waiting = Mutex::new(HashMap::<usize, Vec<(Callback, usize)>>::new());
        self.rule("*", move |call| {
            let program: cl_program = call.try_get("program")?;
            match call.name() {
                "clSetProgramReleaseCallback" => {
                    // SAFETY: this is the parameter's type.
                    let Some(callback) = (unsafe { call.get_as::<Option<Callback>>("pfn_notify") })
                    else {
                        return Some(Reply::status(CL_INVALID_VALUE));
                    };
                    let entry = (callback, call.get("user_data"));
                    lock(&waiting).entry(program as usize).or_default().push(entry);
                    Some(Reply::SUCCESS)
                }
                "clReleaseProgram" if FAULTS.references(Kind::Program, program) == 0 => {
                    let callbacks = lock(&waiting).remove(&(program as usize))?;
                    for (callback, data) in callbacks.into_iter().rev() {
                        // SAFETY: each callback gets its own data, once.
                        unsafe { callback(program, data as *mut c_void) };
                    }
                    Some(call.forward())
                }
                _ => None,
            }
        })
    }
}

/// Builds `source` for the context and devices of `call`.
fn build(call: &Call, source: &str) -> Reply {
    let real = FAULTS.real();
    let (mut text, mut status) = (source.as_ptr().cast(), CL_SUCCESS);
    let (count, devices) = (call.get("num_devices"), call.get("device_list"));
    // SAFETY: the context and devices are the caller's, and the text comes with its length.
    unsafe {
        let create = real.clCreateProgramWithSource().unwrap();
        let program = create(call.get("context"), 1, &mut text, &source.len(), &mut status);
        if status != CL_SUCCESS {
            return Reply::status(status);
        }
        let (build, options) = (real.clBuildProgram().unwrap(), c"-cl-kernel-arg-info");
        status = build(program, count, devices, options.as_ptr(), None, ptr::null_mut());
        if status != CL_SUCCESS {
            real.clReleaseProgram().unwrap()(program);
            return Reply::status(status);
        }
        Reply::created(program)
    }
}

pub(crate) fn real_properties(queue: cl_command_queue) -> cl_command_queue_properties {
    let mut properties: cl_command_queue_properties = 0;
    let (size, value) = (size_of_val(&properties), (&raw mut properties).cast());
    let get_info = FAULTS.real().clGetCommandQueueInfo().unwrap();
    // SAFETY: the queue is the caller's, and `value` has room for `size` bytes.
    let status = unsafe { get_info(queue, CL_QUEUE_PROPERTIES, size, value, ptr::null_mut()) };
    assert_eq!(status, CL_SUCCESS, "the queue is not valid");
    properties
}
