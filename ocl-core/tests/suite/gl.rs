use std::ptr::null_mut;

use ocl_core::*;
use ocl_fault_driver::{Reply, Setup};

use crate::checks::assert_gated;
use crate::rig::*;

const GL_TEXTURE_2D: u32 = 0x0DE1;
const GL_TEXTURE_3D: u32 = 0x806F;

#[test]
fn without_the_extension_every_gl_function_refuses() {
    // SAFETY: every call is refused, so no OpenGL handle is used.
    on_device(|rig| unsafe {
        ocl_testkit::require!(
            !rig.offers.supports(Need::GlSharing),
            "a device without OpenGL sharing"
        );
        let Rig { platform, context, device, queue, .. } = *rig;
        let (buffer, gl) =
            (rig.buffer(&[0u8])?, GlContext::Egl { context: null_mut(), display: null_mut() });
        let refused = assert_gated(
            rig,
            &[
                (Need::GlSharing, &|| {
                    get_gl_context_info_khr(platform, gl, GlDevices::CURRENT).map(drop)
                }),
                (Need::GlSharing, &|| create_context(&[device], &gl.properties(), None).map(drop)),
                (Need::GlSharing, &|| create_from_gl_buffer(context, RW, 1).map(drop)),
                (Need::GlSharing, &|| create_from_gl_renderbuffer(context, RW, 1).map(drop)),
                (Need::GlSharing, &|| {
                    create_from_gl_texture(context, RW, GL_TEXTURE_2D, 0, 1).map(drop)
                }),
                (Need::GlSharing, &|| {
                    create_from_gl_texture_2d(context, RW, GL_TEXTURE_2D, 0, 1).map(drop)
                }),
                (Need::GlSharing, &|| {
                    create_from_gl_texture_3d(context, RW, GL_TEXTURE_3D, 0, 1).map(drop)
                }),
                (Need::GlSharing, &|| get_gl_object_info(buffer).map(drop)),
                (Need::GlSharing, &|| get_info(buffer, info::gl_texture::TEXTURE_TARGET).map(drop)),
                (Need::GlSharing, &|| enqueue_acquire_gl_objects(queue, &[buffer], now())),
                (Need::GlSharing, &|| enqueue_release_gl_objects(queue, &[buffer], now())),
                (Need::Extension("cl_khr_gl_event"), &|| {
                    create_event_from_gl_sync_khr(context, null_mut()).map(drop)
                }),
            ],
        );
        let has_events = rig.offers.supports(Need::Extension("cl_khr_gl_event"));
        assert_eq!(refused, 12 - usize::from(has_events));
        Ok(())
    });
}

/// No driver at hand has the extension, so a user event stands in for the fence's.
#[test]
fn a_fence_reaches_the_driver_and_its_event_comes_back() {
    const FUNCTION: &str = "clCreateEventFromGLsyncKHR";
    const FENCE: usize = 0x5000;
    ocl_fault_driver::run(Setup { offered: &[FUNCTION], ..Setup::default() }, |faults| {
        faults.edit_reply("clGetDeviceInfo", sys::CL_DEVICE_EXTENSIONS, |list| {
            list.splice(..0, *b"cl_khr_gl_event ");
        });
        faults.intercept(FUNCTION, |call| {
            assert_eq!(call.get::<usize>("sync"), FENCE);
            let create = faults.real().clCreateUserEvent().unwrap();
            // SAFETY: the context is the caller's.
            Reply::created(unsafe { create(call.get("context"), null_mut()) })
        });
        // SAFETY: the stand-in does not use the fence.
        on_device(|rig| unsafe {
            let event = create_event_from_gl_sync_khr(rig.context, FENCE as *mut _)?;
            assert_eq!(get_info(event, info::event::CONTEXT)?, rig.context);
            set_user_event_status(event, ExecutionStatus::COMPLETE)?;
            release(event)
        });
    });
}
