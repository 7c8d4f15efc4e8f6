//! An OpenGL context on an X server.

use std::ffi::{c_char, c_ulong, c_void};
use std::ptr::{null, null_mut};
use std::sync::LazyLock;

use libloading::Library;

type Handle = *mut c_void;

const DRAWABLE_TYPE: i32 = 0x8010;
const PBUFFER_BIT: i32 = 4;
const PBUFFER_HEIGHT: i32 = 0x8040;
const PBUFFER_WIDTH: i32 = 0x8041;
const RGBA_TYPE: i32 = 0x8014;

// SAFETY: the system's library can be loaded at any time, and it is never unloaded.
static GL: LazyLock<Library> = LazyLock::new(|| unsafe { Library::new("libGL.so.1") }.unwrap());

/// Calls a function of GLX, or of the Xlib that it brings along.
macro_rules! call {
    ($name:ident($($argument:expr => $type:ty),*) -> $output:ty) => {
        GL.get::<unsafe extern "C" fn($($type),*) -> $output>(stringify!($name)).unwrap()($($argument),*)
    };
}

/// One connection serves every context, since Rusticl keeps it.
static DISPLAY: LazyLock<usize> = LazyLock::new(|| {
    // SAFETY: that is the function's type, and null names the default display.
    let display = unsafe { call!(XOpenDisplay(null() => *const c_char) -> Handle) };
    assert!(!display.is_null(), "no X server");
    display.expose_provenance()
});

fn display() -> Handle {
    std::ptr::with_exposed_provenance_mut(*DISPLAY)
}

pub(crate) struct Glx {
    pub(crate) gl: glow::Context,
    context: Handle,
    surface: c_ulong,
}

impl Glx {
    /// A context of the compatibility profile, current on this thread.
    pub(crate) fn new() -> Self {
        let (wanted, size) =
            ([DRAWABLE_TYPE, PBUFFER_BIT, 0], [PBUFFER_WIDTH, 1, PBUFFER_HEIGHT, 1, 0]);
        // SAFETY: the types are GLX's, the lists are terminated, and the handles are checked.
        unsafe {
            let configs = call!(glXChooseFBConfig(display() => Handle, 0 => i32,
                wanted.as_ptr() => *const i32, &mut 0 => *mut i32) -> *mut Handle);
            let config = *configs.as_ref().expect("GLX offers no configuration");
            call!(XFree(configs => *mut Handle) -> i32);
            let context = call!(glXCreateNewContext(display() => Handle, config => Handle,
                RGBA_TYPE => i32, null_mut() => Handle, 1 => i32) -> Handle);
            assert!(!context.is_null(), "GLX made no context");
            let surface = call!(glXCreatePbuffer(display() => Handle, config => Handle,
                size.as_ptr() => *const i32) -> c_ulong);
            make_current(surface, context);
            let gl = glow::Context::from_loader_function_cstr(
                |name| call!(glXGetProcAddressARB(name.as_ptr() => *const c_char) -> *const c_void),
            );
            Self { gl, context, surface }
        }
    }

    pub(crate) fn set_current(&self, is_current: bool) {
        let (surface, context) =
            if is_current { (self.surface, self.context) } else { (0, null_mut()) };
        // SAFETY: the handles are live.
        unsafe { make_current(surface, context) }
    }
}

impl Drop for Glx {
    fn drop(&mut self) {
        // SAFETY: the types are GLX's, and the handles are live.
        unsafe {
            if call!(glXGetCurrentContext() -> Handle) == self.context {
                self.set_current(false);
            }
            call!(glXDestroyContext(display() => Handle, self.context => Handle) -> ());
            call!(glXDestroyPbuffer(display() => Handle, self.surface => c_ulong) -> ());
        }
    }
}

/// # Safety
/// The handles are live, or both null.
unsafe fn make_current(surface: c_ulong, context: Handle) {
    // SAFETY: the type is GLX's, and the caller vouches for the handles.
    let is_made = unsafe {
        call!(glXMakeContextCurrent(display() => Handle, surface => c_ulong, surface => c_ulong,
            context => Handle) -> i32)
    };
    assert_ne!(is_made, 0, "glXMakeContextCurrent failed");
}
