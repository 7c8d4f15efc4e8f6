//! EGL, GLX, WGL and CGL: which context is current, and where its functions are.

use std::ffi::{CStr, c_char, c_void};
use std::ptr::NonNull;

use libloading::Library;
use ocl_core::GlContext;

type Handle = *mut c_void;
type Getter = unsafe extern "system" fn() -> Handle;
type ShareGroupGetter = unsafe extern "system" fn(Handle) -> Handle;
type Lookup = unsafe extern "system" fn(*const c_char) -> Handle;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Kind {
    Egl,
    Glx,
    Wgl,
    Cgl,
}

#[cfg(windows)]
const LIBRARIES: &[(Kind, &str)] = &[(Kind::Egl, "libEGL.dll"), (Kind::Wgl, "opengl32.dll")];
#[cfg(target_vendor = "apple")]
const LIBRARIES: &[(Kind, &str)] = &[
    (Kind::Egl, "libEGL.dylib"),
    (Kind::Cgl, "/System/Library/Frameworks/OpenGL.framework/OpenGL"),
];
#[cfg(not(any(windows, target_vendor = "apple")))]
const LIBRARIES: &[(Kind, &str)] = &[
    (Kind::Egl, "libEGL.so.1"),
    (Kind::Egl, "libEGL.so"),
    (Kind::Glx, "libGLX.so.0"),
    (Kind::Glx, "libGL.so.1"),
];

/// A window system's library that the application has loaded.
pub(crate) struct WindowSystem {
    current_context: Getter,
    rest: Rest,
    library: Library,
    file: &'static str,
}

/// What leads from the current context to the other handles, and to functions.
enum Rest {
    Display(Kind, Getter, Lookup),
    ShareGroup(ShareGroupGetter),
}

impl WindowSystem {
    /// The one with a context that is current on this thread.
    pub(crate) fn in_use() -> Option<(Self, GlContext)> {
        Self::loaded().find_map(|system| system.current().map(|handles| (system, handles)))
    }

    /// The one that `handles` come from.
    pub(crate) fn of(handles: GlContext) -> Option<Self> {
        Self::loaded().find(|system| system.kind() == identity(handles).0)
    }

    pub(crate) fn current(&self) -> Option<GlContext> {
        // SAFETY: these may be called at any time, and the context is the one just returned.
        unsafe {
            let context = NonNull::new((self.current_context)())?.as_ptr();
            Some(match self.rest {
                Rest::Display(Kind::Egl, get, _) => GlContext::Egl { context, display: get() },
                Rest::Display(Kind::Glx, get, _) => GlContext::Glx { context, display: get() },
                Rest::Display(_, get, _) => GlContext::Wgl { context, device_context: get() },
                Rest::ShareGroup(get) => GlContext::Cgl { share_group: get(context) },
            })
        }
    }

    /// An OpenGL function. An address does not prove that the current context offers it.
    pub(crate) fn function(&self, name: &CStr) -> Option<NonNull<c_void>> {
        let looked_up = match self.rest {
            // SAFETY: the name is terminated.
            Rest::Display(_, _, lookup) => unsafe { lookup(name.as_ptr()) },
            Rest::ShareGroup(_) => std::ptr::null_mut(),
        };
        // WGL leaves OpenGL 1.1 to the library's exports, and has several values for failure.
        match looked_up.addr().cast_signed() {
            // SAFETY: any symbol is an address.
            -1..=3 => NonNull::new(*unsafe { self.library.get::<Handle>(name) }.ok()?),
            _ => NonNull::new(looked_up),
        }
    }

    /// Makes the library's symbols visible as if the program had linked to it. Rusticl finds OpenGL
    /// only that way, and windowing libraries load it privately.
    pub(crate) fn show_to_drivers(&self) {
        already_loaded(self.file, true);
    }

    fn kind(&self) -> Kind {
        match self.rest {
            Rest::Display(kind, ..) => kind,
            Rest::ShareGroup(_) => Kind::Cgl,
        }
    }

    fn loaded() -> impl Iterator<Item = Self> {
        LIBRARIES
            .iter()
            .filter_map(|&(kind, file)| Self::bind(kind, file, already_loaded(file, false)?).ok())
    }

    fn bind(kind: Kind, file: &'static str, library: Library) -> Result<Self, libloading::Error> {
        let [context, second, lookup] = match kind {
            Kind::Egl => ["eglGetCurrentContext", "eglGetCurrentDisplay", "eglGetProcAddress"],
            Kind::Glx => ["glXGetCurrentContext", "glXGetCurrentDisplay", "glXGetProcAddressARB"],
            Kind::Wgl => ["wglGetCurrentContext", "wglGetCurrentDC", "wglGetProcAddress"],
            Kind::Cgl => ["CGLGetCurrentContext", "CGLGetShareGroup", ""],
        };
        // SAFETY: these are the functions' types, and `library` is kept beside them.
        unsafe {
            let rest = match kind {
                Kind::Cgl => Rest::ShareGroup(*library.get(second)?),
                _ => Rest::Display(kind, *library.get(second)?, *library.get(lookup)?),
            };
            Ok(Self { current_context: *library.get(context)?, rest, library, file })
        }
    }
}

/// Whether the two name one context. A WGL context stays the same in another window.
pub(crate) fn is_same(a: GlContext, b: GlContext) -> bool {
    identity(a) == identity(b)
}

pub(crate) fn is_null(handles: GlContext) -> bool {
    let (GlContext::Egl { display: other, .. }
    | GlContext::Glx { display: other, .. }
    | GlContext::Wgl { device_context: other, .. }
    | GlContext::Cgl { share_group: other }) = handles;
    identity(handles).1.is_null() || other.is_null()
}

fn identity(handles: GlContext) -> (Kind, Handle) {
    match handles {
        GlContext::Egl { context, .. } => (Kind::Egl, context),
        GlContext::Glx { context, .. } => (Kind::Glx, context),
        GlContext::Wgl { context, .. } => (Kind::Wgl, context),
        GlContext::Cgl { share_group } => (Kind::Cgl, share_group),
    }
}

/// A library that is not loaded has no contexts, so none is loaded here.
#[cfg(unix)]
fn already_loaded(file: &str, make_global: bool) -> Option<Library> {
    let scope = if make_global { libc::RTLD_GLOBAL } else { libc::RTLD_LOCAL };
    let flags = libc::RTLD_NOLOAD | libc::RTLD_LAZY | scope;
    // SAFETY: nothing is loaded, so no initialiser runs.
    unsafe { libloading::os::unix::Library::open(Some(file), flags) }.ok().map(Into::into)
}

#[cfg(windows)]
fn already_loaded(file: &str, _make_global: bool) -> Option<Library> {
    libloading::os::windows::Library::open_already_loaded(file).ok().map(Into::into)
}
