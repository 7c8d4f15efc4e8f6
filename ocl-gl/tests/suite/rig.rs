//! An OpenGL context with its `Interop`, and OpenGL's own view of objects.

use std::num::NonZeroU32;
use std::sync::{Mutex, MutexGuard, PoisonError};

use anyhow::Result;
use glow::{HasContext as _, NativeBuffer};
use ocl_gl::{GlBuffer, Interop, InteropBuilder};
use ocl_hl::{ErrorKind, InOut, Kernel, Pod, Program, Queue, bytemuck, info};
use ocl_testkit::Driver;

use crate::glx::Glx;
use crate::headless::{self, Flavour, Headless, MAJOR_VERSION, MINOR_VERSION, NONE, PROFILE_MASK};

pub(crate) const COMPATIBILITY: Flavour =
    Flavour(0x30A2, 8, &[MAJOR_VERSION, 3, MINOR_VERSION, 2, PROFILE_MASK, 2, NONE]);
pub(crate) const ES: Flavour = Flavour(0x30A0, 0x40, &[MAJOR_VERSION, 3, MINOR_VERSION, 1, NONE]);

pub(crate) fn uses_glx() -> bool {
    std::env::var("OCL_GL_TEST_API").is_ok_and(|api| api == "glx")
}

pub(crate) fn must_share() -> bool {
    std::env::var("OCL_GL_TEST_MODE").is_ok_and(|mode| mode == "shared")
}

/// Neither Oclgrind nor one connection to an X server can serve two threads.
pub(crate) fn alone() -> MutexGuard<'static, ()> {
    static TURN: Mutex<()> = Mutex::new(());
    TURN.lock().unwrap_or_else(PoisonError::into_inner)
}

pub(crate) enum Window {
    Egl(Headless),
    Glx(Glx),
}

impl Window {
    pub(crate) fn new() -> Result<Self> {
        Ok(if uses_glx() { Self::Glx(Glx::new()) } else { Self::Egl(Headless::new()?) })
    }

    pub(crate) fn gl(&self) -> &glow::Context {
        match self {
            Self::Egl(window) => &window.gl,
            Self::Glx(window) => &window.gl,
        }
    }

    pub(crate) fn set_current(&self, is_current: bool) {
        match self {
            Self::Egl(window) => window.set_current(is_current).unwrap(),
            Self::Glx(window) => window.set_current(is_current),
        }
    }
}

pub(crate) struct Rig<'a> {
    pub(crate) window: &'a Window,
    pub(crate) gl: &'a glow::Context,
    pub(crate) interop: &'a Interop,
    pub(crate) queue: &'a Queue,
}

pub(crate) fn builder() -> InteropBuilder {
    if must_share() { Interop::builder().require_sharing() } else { Interop::builder() }
}

pub(crate) fn on_gl(body: impl FnOnce(&Rig<'_>) -> Result<()>) -> Result<()> {
    let _turn = alone();
    Rig::run(&Window::new()?, builder(), body)
}

/// Like `on_gl`, for objects that a driver with sharing may still refuse.
pub(crate) fn shared_or_copied(body: impl FnOnce(&Rig<'_>) -> Result<()>) -> Result<()> {
    let _turn = alone();
    Rig::run(&Window::new()?, Interop::builder(), body)
}

/// Like `on_gl`, in copy mode even where the driver shares.
pub(crate) fn copying_on(
    flavour: &Flavour,
    body: impl FnOnce(&Rig<'_>) -> Result<()>,
) -> Result<()> {
    let _turn = alone();
    let window = Window::Egl(Headless::of(flavour)?);
    Rig::run(&window, Interop::builder().copy_through(&Queue::auto()?), body)
}

impl Rig<'_> {
    /// Fails if `body` leaves an OpenGL error behind.
    pub(crate) fn run(
        window: &Window,
        builder: InteropBuilder,
        body: impl FnOnce(&Rig<'_>) -> Result<()>,
    ) -> Result<()> {
        // SAFETY: the window is borrowed for longer.
        let (interop, gl) = (&unsafe { builder.build() }?, window.gl());
        body(&Rig { window, gl, interop, queue: interop.queue() })?;
        // SAFETY: it takes no pointer.
        assert_eq!(unsafe { gl.get_error() }, glow::NO_ERROR);
        Ok(())
    }

    pub(crate) fn driver(&self) -> Driver {
        let platform = self.queue.device().platform();
        Driver::identify(
            &platform.name().unwrap(),
            &platform.info(info::platform::VERSION).unwrap(),
        )
    }

    pub(crate) fn buffer<T: Pod>(&self, data: &[T]) -> Result<GlBuffer<T>> {
        // SAFETY: the buffer lasts as long as its context, and tests use it between acquires.
        Ok(unsafe { self.interop.buffer(headless::buffer(self.gl, data)?) }?)
    }

    /// Binds it to `ARRAY_BUFFER`.
    pub(crate) fn bind<T: Pod>(&self, buffer: &GlBuffer<T>) {
        // SAFETY: it takes no pointer.
        unsafe { self.gl.bind_buffer(glow::ARRAY_BUFFER, handle(buffer.name().0)) }
    }

    /// What OpenGL finds in the buffer.
    pub(crate) fn contents<T: Pod>(&self, buffer: &GlBuffer<T>) -> Vec<T> {
        let mut found = vec![T::zeroed(); buffer.len()];
        self.bind(buffer);
        let bytes = bytemuck::cast_slice_mut(&mut found);
        // SAFETY: glow passes the slice with its length.
        unsafe { self.gl.get_buffer_sub_data(glow::ARRAY_BUFFER, 0, bytes) };
        found
    }

    /// Has OpenGL write the buffer.
    pub(crate) fn replace<T: Pod>(&self, buffer: &GlBuffer<T>, data: &[T]) {
        self.bind(buffer);
        let bytes = bytemuck::cast_slice(data);
        // SAFETY: glow passes the slice with its length.
        unsafe { self.gl.buffer_sub_data_u8_slice(glow::ARRAY_BUFFER, 0, bytes) }
    }

    /// A kernel that doubles each element and adds a number.
    pub(crate) fn twice_plus(&self) -> Result<Kernel<(InOut<u32>, u32)>> {
        let source = "kernel void twice_plus(global uint* x, uint n) {
            x[get_global_id(0)] = 2 * x[get_global_id(0)] + n;
        }";
        Ok(Program::build(self.queue.context(), source)?.kernel("twice_plus")?)
    }
}

pub(crate) fn handle(name: u32) -> Option<NativeBuffer> {
    NonZeroU32::new(name).map(NativeBuffer)
}

#[track_caller]
pub(crate) fn assert_refused<T>(result: ocl_hl::Result<T>, kind: ErrorKind, words: &[&str]) {
    let Err(error) = result else { panic!("not refused with {kind:?}") };
    assert_eq!(error.kind(), kind, "{error}");
    assert!(words.iter().all(|word| error.to_string().contains(word)), "{error}: no {words:?}");
}
