use anyhow::Result;
use glow::HasContext as _;
use ocl_gl::{GlContext, Interop, Mode, acquire};
use ocl_hl::{Device, ErrorKind, Need, Queue};
use ocl_testkit::{TWO_DEVICES, in_own_process, require};

use crate::rig::*;

#[test]
fn one_call_finds_the_current_context_and_says_how_it_works() -> Result<()> {
    let _turn = alone();
    let _window = Window::new()?;
    // SAFETY: the window is dropped last.
    let interop = unsafe { Interop::current() }?;
    match interop.handles() {
        GlContext::Glx { .. } => assert!(uses_glx()),
        other => assert!(matches!(other, GlContext::Egl { .. }) && !uses_glx()),
    }
    if must_share() {
        assert_eq!(interop.mode(), Mode::Shared);
    } else if !interop.queue().device().supports(Need::GlSharing) {
        assert_eq!((interop.mode(), interop.queue().device()), (Mode::Copied, &Device::auto()?));
    }
    assert_eq!(format!("{} {}", Mode::Shared, Mode::Copied), "shared copied");
    Ok(())
}

#[test]
fn without_a_current_context_the_error_says_so() -> Result<()> {
    on_gl(|rig| {
        let mut buffer = rig.buffer(&[1u32])?;
        rig.window.set_current(false);
        let words = ["no OpenGL context is current"];
        // SAFETY: each is refused.
        unsafe {
            assert_refused(Interop::current(), ErrorKind::WrongContext, &words);
            assert_refused(
                rig.interop.buffer::<u8>(buffer.name()),
                ErrorKind::WrongContext,
                &words,
            );
        }
        let filled = acquire(rig.queue, &mut buffer, |buffer| buffer.fill(rig.queue, .., 2));
        assert_refused(filled, ErrorKind::WrongContext, &words);
        rig.window.set_current(true);
        assert_eq!(acquire(rig.queue, &buffer, |buffer| buffer.to_vec(rig.queue))?, [1]);
        Ok(())
    })
}

#[test]
#[cfg(target_os = "linux")]
fn no_opengl_library_is_linked_or_loaded() {
    in_own_process(&[], || {
        // SAFETY: it is refused.
        let refused = unsafe { Interop::current() };
        assert_refused(refused, ErrorKind::WrongContext, &["no OpenGL context is current"]);
        let loaded = std::fs::read_to_string("/proc/self/maps").unwrap();
        assert!(!["libGL", "libEGL", "libOpenGL"].iter().any(|name| loaded.contains(name)));
    });
}

#[test]
fn another_current_context_is_refused_and_left_untouched() -> Result<()> {
    on_gl(|rig| {
        let mut buffer = rig.buffer(&[1u32])?;
        let other = Window::new()?;
        let mut namesake = 0;
        while namesake < buffer.name().0 {
            namesake = crate::headless::buffer(other.gl(), &[7u32])?;
        }
        let words = ["another OpenGL context is current"];
        let filled = acquire(rig.queue, &mut buffer, |buffer| buffer.fill(rig.queue, .., 2));
        assert_refused(filled, ErrorKind::WrongContext, &words);

        rig.window.set_current(true);
        let switched = acquire(rig.queue, &mut buffer, |buffer| {
            other.set_current(true);
            buffer.fill(rig.queue, .., 3)
        });
        assert_refused(switched, ErrorKind::WrongContext, &words);
        let mut found = [0; 4];
        // SAFETY: glow passes the slice with its length.
        unsafe { other.gl().get_buffer_sub_data(glow::ARRAY_BUFFER, 0, &mut found) };
        assert_eq!(u32::from_ne_bytes(found), 7);

        rig.window.set_current(true);
        acquire(rig.queue, &mut buffer, |buffer| buffer.fill(rig.queue, .., 4))?;
        assert_eq!(rig.contents(&buffer), [4]);
        Ok(())
    })
}

#[test]
fn explicit_handles_need_no_current_context() -> Result<()> {
    on_gl(|rig| {
        rig.window.set_current(false);
        let explicit = builder().handles(rig.interop.handles()).device(rig.queue.device());
        Rig::run(rig.window, explicit, |second| {
            assert_eq!(second.interop.mode(), rig.interop.mode());
            rig.window.set_current(true);
            let mut buffer = second.buffer(&[1u32, 2])?;
            acquire(second.queue, &mut buffer, |buffer| buffer.fill(second.queue, 1.., 5))?;
            assert_eq!(rig.contents(&buffer), [1, 5]);
            Ok(())
        })
    })
}

#[test]
fn handles_that_cannot_be_right_are_refused() {
    let (null, some) = (std::ptr::null_mut(), std::ptr::dangling_mut());
    // SAFETY: neither reaches a driver.
    let build = |handles| unsafe { Interop::builder().handles(handles).build() };
    let egl = GlContext::Egl { context: some, display: null };
    assert_refused(build(egl), ErrorKind::InvalidInput, &["null"]);
    let foreign = match cfg!(windows) {
        true => GlContext::Cgl { share_group: some },
        false => GlContext::Wgl { context: some, device_context: some },
    };
    assert_refused(build(foreign), ErrorKind::InvalidInput, &["not loaded"]);
}

#[test]
fn demanding_what_the_driver_lacks_names_the_extension() -> Result<()> {
    on_gl(|rig| {
        require!(!rig.queue.device().supports(Need::GlSharing), "a device without OpenGL sharing");
        // SAFETY: it is refused.
        let demanded = unsafe { Interop::builder().require_sharing().build() };
        let words = ["required", rig.queue.device().name(), "cl_khr_gl_sharing"];
        assert_refused(demanded, ErrorKind::Unsupported, &words);
        Ok(())
    })
}

#[test]
fn a_context_of_the_callers_is_copied_to() -> Result<()> {
    on_gl(|rig| {
        let queue = Queue::auto()?;
        let copying = Interop::builder().copy_through(&queue);
        // SAFETY: it is refused.
        let demanded = unsafe { copying.clone().require_sharing().build() };
        assert_refused(demanded, ErrorKind::Unsupported, &["copy_through"]);
        Rig::run(rig.window, copying, |rig| {
            assert_eq!(
                (rig.interop.mode(), rig.interop.context()),
                (Mode::Copied, queue.context())
            );
            let buffer = rig.buffer(&[1u8, 2, 3])?;
            assert_eq!(acquire(&queue, &buffer, |buffer| buffer.to_vec(&queue))?, [1, 2, 3]);
            Ok(())
        })
    })
}

#[test]
fn the_environment_overrides_the_device() -> Result<()> {
    in_own_process(&[TWO_DEVICES, ("OCL_DEVICE", "1")], || {
        let _window = Window::new()?;
        // SAFETY: the window is dropped last.
        let interop = unsafe { Interop::current() };
        match Device::all()?.get(1) {
            Some(second) => assert_eq!(interop?.queue().device(), second),
            None => assert_refused(interop, ErrorKind::NoDevice, &["OCL_DEVICE"]),
        }
        Ok(())
    })
}

#[test]
fn without_opencl_the_error_says_what_to_install() -> Result<()> {
    in_own_process(&[("OCL_LIBRARY", "/no/such/library")], || {
        let _window = Window::new()?;
        // SAFETY: it is refused.
        assert_refused(unsafe { builder().build() }, ErrorKind::NoDevice, &["Install"]);
        Ok(())
    })
}

#[test]
fn an_old_opengl_is_refused_with_both_versions() -> Result<()> {
    in_own_process(&[("MESA_GLES_VERSION_OVERRIDE", "2.0")], || {
        use crate::headless::{Flavour, Headless, MAJOR_VERSION, NONE};
        let window = Headless::of(&Flavour(ES.0, 4, &[MAJOR_VERSION, 2, NONE]))?;
        require!(window.gl.version().major == 2, "an OpenGL that can be held to an old version");
        // SAFETY: it is refused.
        let refused = unsafe { Interop::current() };
        assert_refused(refused, ErrorKind::Unsupported, &["OpenGL ES 2.0", "OpenGL ES 3.1"]);
        Ok(())
    })
}
