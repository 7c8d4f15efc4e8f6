//! The OpenGL side. It leaves the application's state and pending errors as it found them.

mod api;
mod buffer;
pub(crate) mod constants;
mod errors;
mod scratch;
mod state;
mod texture;

use std::cell::OnceCell;

use ocl_core::GlContext;
use ocl_hl::Result;
use ocl_hl::extend::refuse;

use self::api::Api;
use self::buffer::Staging;
pub(crate) use self::buffer::Store;
pub(crate) use self::texture::{Layout, Shape, Surface};
use crate::window_system::{WindowSystem, is_null, is_same};

/// One of the application's OpenGL contexts.
pub(crate) struct Gl {
    handles: GlContext,
    pub(crate) system: WindowSystem,
    /// Loaded on first use, since WGL has functions only for the current context.
    api: OnceCell<Api>,
    staging: Staging,
}

/// Proof that a context is current on this thread. It must not be kept across the user's code.
#[derive(Clone, Copy)]
pub(crate) struct Current<'a> {
    api: &'a Api,
    staging: &'a Staging,
}

impl Gl {
    /// The context with these handles, or else the current one.
    pub(crate) fn new(handles: Option<GlContext>) -> Result<Self> {
        let (system, handles) = match handles {
            Some(handles) if is_null(handles) => {
                refuse!(InvalidInput, "{handles:?} has a null handle")
            }
            Some(handles) => match WindowSystem::of(handles) {
                Some(system) => (system, handles),
                None => refuse!(
                    InvalidInput,
                    "{handles:?} is of a window system whose library this program has not loaded"
                ),
            },
            None => match WindowSystem::in_use() {
                Some(found) => found,
                None => refuse!(
                    WrongContext,
                    "no OpenGL context is current on this thread: make one current first"
                ),
            },
        };
        Ok(Self { handles, system, api: OnceCell::new(), staging: Staging::default() })
    }

    pub(crate) fn handles(&self) -> GlContext {
        self.handles
    }

    pub(crate) fn current(&self) -> Result<Current<'_>> {
        const ADVICE: &str = "make the one that the `Interop` was made for current";
        match self.system.current() {
            Some(current) if is_same(current, self.handles) => {}
            None if WindowSystem::in_use().is_none() => {
                refuse!(WrongContext, "no OpenGL context is current on this thread: {ADVICE}")
            }
            _ => {
                refuse!(WrongContext, "another OpenGL context is current on this thread: {ADVICE}")
            }
        }
        let api = match self.api.get() {
            Some(api) => api,
            // SAFETY: the context is current.
            None => unsafe { Api::load(&self.system) }.map(|api| self.api.get_or_init(|| api))?,
        };
        Ok(Current { api, staging: &self.staging })
    }
}

impl Drop for Gl {
    // If another context is current, the staging buffers go when their own context does.
    fn drop(&mut self) {
        if self.api.get().is_some()
            && let Ok(current) = self.current()
        {
            current.delete_staging();
        }
    }
}

impl Current<'_> {
    pub(crate) fn is_es(self) -> bool {
        self.api.desktop.is_none()
    }

    /// Blocks until OpenGL's work is complete.
    pub(crate) fn finish(self) {
        // SAFETY: the context is current.
        unsafe { (self.api.Finish)() }
    }

    /// Starts OpenGL's work.
    pub(crate) fn flush(self) {
        // SAFETY: the context is current.
        unsafe { (self.api.Flush)() }
    }

    /// Lets later commands see what shaders have stored in buffers and images.
    pub(crate) fn await_shader_stores(self) {
        if let Some(barriers) = &self.api.barriers {
            // SAFETY: the context is current, and offers the function.
            unsafe { (barriers.MemoryBarrier)(constants::ALL_BARRIER_BITS) }
        }
    }
}
