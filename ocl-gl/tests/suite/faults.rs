//! What reaches the driver, and what happens when the driver fails.

use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};
use std::ptr;

use anyhow::Result;
use glow::HasContext;
use ocl_core::sys::{self, CL_DEVICE_EXTENSIONS, CL_OUT_OF_RESOURCES};
use ocl_fault_driver::{Faults, Reply, Setup};
use ocl_gl::{Cleared, Interop, Mode, acquire};
use ocl_hl::{Context, Device, ErrorCode, ErrorKind, Need, Queue, TransferPath, UserEvent};
use ocl_testkit::{TWO_DEVICES, require};

use crate::rig::*;

const ACQUIRE: &str = "clEnqueueAcquireGLObjects";
const RELEASE: &str = "clEnqueueReleaseGLObjects";

fn advertise(faults: &Faults, extension: &'static str) {
    faults.edit_reply("clGetDeviceInfo", CL_DEVICE_EXTENSIONS, move |list| {
        list.splice(..0, format!("{extension} ").into_bytes());
    });
}

#[test]
fn copies_go_only_where_the_access_needs_them() -> Result<()> {
    ocl_fault_driver::run(Setup::default(), |faults| {
        let device = [Device::auto()?];
        let context = Context::builder(&device).transfer_path(TransferPath::Plain).build()?;
        let queue = &Queue::new(&context, &device[0])?;
        Rig::run(&Window::new()?, Interop::builder().copy_through(queue), |rig| {
            let mut buffer = rig.buffer(&[1u32; 64])?;
            let copies = || ["clEnqueueWrite*", "clEnqueueRead*"].map(|calls| faults.calls(calls));
            acquire(queue, &buffer, |_| Ok(()))?;
            assert_eq!(copies(), [1, 0]);
            acquire(queue, Cleared(&mut buffer), |_| Ok(()))?;
            assert_eq!(copies(), [1, 1]);
            acquire(queue, &mut buffer, |_| Ok(()))?;
            assert_eq!(copies(), [2, 2]);
            Ok(())
        })
    })
}

#[test]
fn an_opengl_error_during_a_copy_is_reported() -> Result<()> {
    ocl_fault_driver::run(Setup::default(), |faults| {
        let queue = &Queue::auto()?;
        Rig::run(&Window::new()?, Interop::builder().copy_through(queue), |rig| {
            let (mut buffer, gl) = (rig.buffer(&[1u32; 64])?, ptr::from_ref(rig.gl) as usize);
            for direction in ["clEnqueueWrite*", "clEnqueueRead*"] {
                // Mesa refuses none of the crate's calls, so the error comes from one among them.
                let rule = faults.intercept(direction, move |call| {
                    // SAFETY: a small copy stays on the context's thread, and the rule is removed below.
                    unsafe { (*(gl as *const glow::Context)).enable(0) };
                    call.forward()
                });
                let result = acquire(queue, &mut buffer, |_| Ok(()));
                rule.remove();
                assert_refused(result, ErrorKind::Driver, &["OpenGL refused a copy", "0x0500"]);
            }
            acquire(queue, &mut buffer, |_| Ok(()))?;
            assert_eq!(rig.contents(&buffer), [1; 64]);
            Ok(())
        })
    })
}

#[test]
fn a_driver_without_the_extension_gets_no_opengl_call() -> Result<()> {
    ocl_fault_driver::run(Setup::default(), |faults| {
        require!(
            Device::all()?.iter().all(|device| !device.supports(Need::GlSharing)),
            "devices without OpenGL sharing"
        );
        let (result, calls) = faults
            .log(|| on_gl(|rig| Ok(acquire(rig.queue, &mut rig.buffer(&[1u8])?, |_| Ok(()))?)));
        assert!(
            calls.contains(&"clCreateContext") && !calls.iter().any(|call| call.contains("GL"))
        );
        result
    })
}

#[test]
fn the_device_that_drives_opengl_is_chosen() -> Result<()> {
    let setup = Setup { variables: &[TWO_DEVICES, ("OCL_DEVICE", "")], ..Setup::default() };
    ocl_fault_driver::run(setup, |faults| {
        advertise(faults, "cl_khr_gl_sharing");
        let devices = Device::all()?;
        let is_pair = devices.len() == 2 && devices[0].platform() == devices[1].platform();
        require!(is_pair, "two devices of one platform, and no other");
        let (first, second) = (&devices[0], &devices[1]);
        let [first_id, second_id] =
            [first, second].map(|d| d.as_raw().as_raw().addr().to_ne_bytes());
        faults.intercept("clGetGLContextInfoKHR", move |call| match call.get("param_name") {
            sys::CL_CURRENT_DEVICE_FOR_GL_CONTEXT_KHR => call.answer(&second_id),
            _ => call.answer(&[first_id, second_id].concat()),
        });
        faults.intercept("clCreateContext", |call| {
            // SAFETY: a context needs no properties, and the real driver would refuse OpenGL's.
            unsafe { call.with("properties", 0usize) }.forward()
        });
        on_gl(|rig| {
            assert_eq!((rig.queue.device(), rig.interop.mode()), (second, Mode::Shared));
            Ok(())
        })
    })
}

/// Drivers do this for another vendor's OpenGL context, and NVIDIA's for one without a display.
#[test]
fn a_driver_that_refuses_the_context_or_an_object_copies_instead() -> Result<()> {
    ocl_fault_driver::run(Setup::default(), |faults| {
        on_gl(|rig| {
            require!(rig.interop.mode() == Mode::Shared, "true OpenGL sharing");
            let works_by_copy = |rig: &Rig<'_>| {
                let mut buffer = rig.buffer(&[1u32, 2])?;
                acquire(rig.queue, &mut buffer, |buffer| buffer.fill(rig.queue, 1.., 3))?;
                assert_eq!((buffer.mode(), rig.contents(&buffer)), (Mode::Copied, vec![1, 3]));
                Ok(())
            };
            for function in ["clCreateContext", "clCreateFromGLBuffer"] {
                faults.fail_once(function, 1, sys::CL_INVALID_OPERATION);
                Rig::run(rig.window, Interop::builder(), works_by_copy)?;
                faults.fail_once(function, 1, sys::CL_INVALID_OPERATION);
                let demanded = Rig::run(rig.window, builder().require_sharing(), works_by_copy);
                let error: ocl_hl::Error = demanded.unwrap_err().downcast()?;
                assert_eq!(error.code(), Some(ErrorCode::INVALID_OPERATION));
                assert_refused::<()>(Err(error), ErrorKind::Unsupported, &["required", function]);
            }
            Ok(())
        })
    })
}

#[test]
fn every_way_out_releases_exactly_once_and_waits() -> Result<()> {
    ocl_fault_driver::run(Setup::default(), |faults| {
        on_gl(|rig| {
            require!(rig.interop.mode() == Mode::Shared, "true OpenGL sharing");
            let (queue, mut buffer) = (rig.queue, rig.buffer(&[1u32; 4])?);
            for way_out in 0..5 {
                let body = |buffer: &mut ocl_hl::Slice<u32>| match way_out {
                    0 => buffer.fill(queue, .., 1),
                    1 => buffer.fill(queue, 9.., 1),
                    2 => resume_unwind(Box::new(())),
                    3 => buffer.map_mut(queue, ..).map(std::mem::forget),
                    _ => {
                        buffer.fill(&queue.after([UserEvent::new(queue.context())?.event()]), .., 1)
                    }
                };
                let scope = AssertUnwindSafe(|| acquire(queue, &mut buffer, body));
                let (_, mut calls) = faults.log(|| catch_unwind(scope));
                assert!(
                    calls.iter().skip_while(|&&c| c != RELEASE).any(|&c| c == "clWaitForEvents")
                );
                calls.retain(|call| call.contains("GL"));
                assert_eq!(calls, [ACQUIRE, RELEASE], "way out {way_out}");
            }
            Ok(())
        })
    })
}

/// No driver at hand has the extension, so the fault driver keeps its promise for it.
#[test]
fn with_cl_khr_gl_event_the_host_does_not_wait() -> Result<()> {
    ocl_fault_driver::run(Setup::default(), |faults| {
        advertise(faults, "cl_khr_gl_event");
        faults.intercept(RELEASE, |call| match call.forward() {
            // SAFETY: the queue is the caller's.
            Reply { status: 0, .. } => Reply::status(unsafe {
                faults.real().clFinish().unwrap()(call.get("command_queue"))
            }),
            failed => failed,
        });
        on_gl(|rig| {
            require!(rig.interop.mode() == Mode::Shared, "true OpenGL sharing");
            let (queue, mut buffer) = (rig.queue, rig.buffer(&[1u32; 2])?);
            let (result, calls) =
                faults.log(|| acquire(queue, &mut buffer, |buffer| buffer.fill(queue, 1.., 2)));
            assert_eq!((result?, rig.contents(&buffer)), ((), vec![1, 2]));
            assert!(
                calls.iter().skip_while(|&&call| call != RELEASE).any(|&call| call == "clFlush")
            );
            assert!(!calls.iter().any(|call| ["clFinish", "clWaitForEvents"].contains(call)));
            let ((), calls) = faults.log(|| drop(buffer));
            assert!(calls.contains(&"clWaitForEvents"), "dropping waits for what is pending");
            Ok(())
        })
    })
}

#[test]
fn each_failing_call_is_an_error_that_leaks_nothing_and_spoils_nothing() -> Result<()> {
    ocl_fault_driver::run(Setup::default(), |faults| {
        on_gl(|rig| {
            let (queue, mut buffer) = (rig.queue, rig.buffer(&[0u32; 2])?);
            for nth in 1.. {
                let mut scope = |value| {
                    rig.replace(&buffer, &[value, 0]);
                    let result = acquire(queue, &mut buffer, |b| b.fill(queue, 1.., value + 1));
                    result.map(|()| assert_eq!(rig.contents(&buffer), [value, value + 1]))
                };
                let failure = faults.fail_once("*", nth, CL_OUT_OF_RESOURCES);
                let result = scope(2 * nth as u32);
                let failed = failure.remove();
                scope(1000).map_err(|error| error.during(format_args!("after {failed:?}")))?;
                if failed.is_empty() {
                    return Ok(result?);
                }
            }
            unreachable!()
        })?;
        assert_eq!(faults.live(), Default::default());
        Ok(())
    })
}
