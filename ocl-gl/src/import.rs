//! What every imported object has, whatever its kind.

use std::cell::{Cell, UnsafeCell};

use ocl_hl::extend::Memory;
use ocl_hl::{Queue, Result};

use crate::gl::Current;
use crate::{Interop, Mode};

/// An OpenGL object, and the OpenCL memory that stands for it.
pub(crate) trait Pair {
    /// Refuses an object that OpenGL has deleted, mapped or given another size or format.
    fn check(&self, gl: Current<'_>) -> Result<()>;

    /// Checks the object, and copies its contents to OpenCL.
    fn copy_in(&mut self, gl: Current<'_>, queue: &Queue) -> Result<()>;

    /// Checks the object, and copies its contents back to OpenGL.
    fn copy_out(&mut self, gl: Current<'_>, queue: &Queue) -> Result<()>;

    fn zero(&mut self, queue: &Queue) -> Result<()>;
}

pub(crate) struct Import<P: ?Sized> {
    pub(crate) memory: Memory,
    pub(crate) mode: Mode,
    pub(crate) interop: Interop,
    pub(crate) is_acquired: Cell<bool>,
    /// Only the `acquire` that set `is_acquired` reaches into it.
    pub(crate) pair: UnsafeCell<P>,
}

impl<P> Import<P> {
    pub(crate) fn new(interop: &Interop, mode: Mode, memory: Memory, pair: P) -> Self {
        let (interop, pair) = (interop.clone(), UnsafeCell::new(pair));
        Self { memory, mode, interop, is_acquired: Cell::new(false), pair }
    }
}

impl<P: ?Sized> Drop for Import<P> {
    // The application may delete the object next, and `cl_khr_gl_event` leaves work pending.
    fn drop(&mut self) {
        if self.mode == Mode::Shared
            && let Err(error) = self.memory.wait()
        {
            log::debug!("the last work on an OpenGL object failed: {error}");
        }
    }
}
