//! The OpenGL functions that this crate calls, and what the context offers.

use std::ffi::{CStr, c_char, c_void};
use std::mem::transmute;

use ocl_hl::Result;
use ocl_hl::extend::refuse;

use super::constants::*;
use crate::window_system::WindowSystem;

macro_rules! functions {
    ($table:ident { $($name:ident($($argument:ty),*) $(-> $output:ty)?;)* }) => {
        #[allow(non_snake_case, clippy::type_complexity)]
        pub(crate) struct $table {
            $(pub(crate) $name: unsafe extern "system" fn($($argument),*) $(-> $output)?,)*
        }

        impl $table {
            fn load(system: &WindowSystem) -> Result<Self> {
                Ok(Self {$(
                    // SAFETY: this is the function's type.
                    $name: unsafe {
                        transmute::<*mut c_void, unsafe extern "system" fn($($argument),*) $(-> $output)?>(
                            find(system, concat!("gl", stringify!($name), "\0"))?,
                        )
                    },
                )*})
            }
        }
    };
}

fn find(system: &WindowSystem, name: &str) -> Result<*mut c_void> {
    match CStr::from_bytes_with_nul(name.as_bytes()).ok().and_then(|name| system.function(name)) {
        Some(address) => Ok(address.as_ptr()),
        None => refuse!(Unsupported, "the OpenGL library lacks {}", name.trim_end_matches('\0')),
    }
}

functions!(Strings {
    GetString(u32) -> *const c_char;
});

// In both OpenGL 3.2 and OpenGL ES 3.1.
functions!(Functions {
    BindBuffer(u32, u32);
    BindFramebuffer(u32, u32);
    BindRenderbuffer(u32, u32);
    BindTexture(u32, u32);
    BlitFramebuffer(i32, i32, i32, i32, i32, i32, i32, i32, u32, u32);
    BufferData(u32, isize, *const c_void, u32);
    BufferSubData(u32, isize, isize, *const c_void);
    CheckFramebufferStatus(u32) -> u32;
    CopyBufferSubData(u32, u32, isize, isize, isize);
    DeleteBuffers(i32, *const u32);
    DeleteFramebuffers(i32, *const u32);
    DeleteTextures(i32, *const u32);
    Disable(u32);
    Enable(u32);
    Finish();
    Flush();
    FramebufferRenderbuffer(u32, u32, u32, u32);
    FramebufferTexture2D(u32, u32, u32, u32, i32);
    FramebufferTextureLayer(u32, u32, u32, i32, i32);
    GenBuffers(i32, *mut u32);
    GenFramebuffers(i32, *mut u32);
    GenTextures(i32, *mut u32);
    GetBufferParameteri64v(u32, u32, *mut i64);
    GetError() -> u32;
    GetIntegerv(u32, *mut i32);
    GetRenderbufferParameteriv(u32, u32, *mut i32);
    GetStringi(u32, u32) -> *const c_char;
    GetTexLevelParameteriv(u32, i32, u32, *mut i32);
    IsBuffer(u32) -> u8;
    IsEnabled(u32) -> u8;
    IsRenderbuffer(u32) -> u8;
    IsTexture(u32) -> u8;
    MapBufferRange(u32, isize, isize, u32) -> *mut c_void;
    PixelStorei(u32, i32);
    ReadPixels(i32, i32, i32, i32, u32, u32, *mut c_void);
    TexImage2D(u32, i32, i32, i32, i32, i32, u32, u32, *const c_void);
    TexSubImage2D(u32, i32, i32, i32, i32, i32, u32, u32, *const c_void);
    TexSubImage3D(u32, i32, i32, i32, i32, i32, i32, i32, u32, u32, *const c_void);
    UnmapBuffer(u32) -> u8;
});

functions!(Desktop {
    ClampColor(u32, u32);
    GetBufferSubData(u32, isize, isize, *mut c_void);
    GetTexImage(u32, i32, u32, u32, *mut c_void);
    TexSubImage1D(u32, i32, i32, i32, u32, u32, *const c_void);
});

functions!(Compatibility {
    GetFloatv(u32, *mut f32);
    PixelTransferf(u32, f32);
});

functions!(Barriers {
    MemoryBarrier(u32);
});

functions!(Viewports {
    Disablei(u32, u32);
    Enablei(u32, u32);
});

/// One context's functions. A table that the context does not offer is `None`.
pub(crate) struct Api {
    functions: Functions,
    /// `None` on OpenGL ES.
    pub(crate) desktop: Option<Desktop>,
    pub(crate) compatibility: Option<Compatibility>,
    pub(crate) barriers: Option<Barriers>,
    pub(crate) viewports: Option<Viewports>,
    pub(crate) has_immutable_buffers: bool,
    pub(crate) has_texture_buffer_ranges: bool,
}

impl Api {
    /// # Safety
    /// A context of `system` is current.
    pub(crate) unsafe fn load(system: &WindowSystem) -> Result<Self> {
        // SAFETY: a context is current, and OpenGL's strings are terminated.
        let version = unsafe { text((Strings::load(system)?.GetString)(VERSION)) };
        let is_es = version.starts_with("OpenGL ES");
        let mut numbers = version.split(|c: char| !c.is_ascii_digit()).flat_map(str::parse::<u32>);
        let number = (numbers.next().unwrap_or(0), numbers.next().unwrap_or(0));
        let since = |desktop, es| number >= if is_es { es } else { desktop };
        if !since((3, 2), (3, 1)) {
            refuse!(
                Unsupported,
                "the context is {version:?}, but OpenGL 3.2 or OpenGL ES 3.1 is needed"
            );
        }

        let functions = Functions::load(system)?;
        // SAFETY: a context is current, it has these queries, and each index is in range.
        let (extensions, is_compatible) = unsafe {
            let indices = 0..functions.integer(NUM_EXTENSIONS).cast_unsigned();
            let names = indices.map(|index| text((functions.GetStringi)(EXTENSIONS, index)));
            let profile = if is_es { 0 } else { functions.integer(CONTEXT_PROFILE_MASK) };
            (
                names.collect::<Vec<_>>(),
                profile.cast_unsigned() & CONTEXT_COMPATIBILITY_PROFILE_BIT != 0,
            )
        };
        let has = |ending: &str| extensions.iter().any(|name| name.ends_with(ending));
        let has_barriers = since((4, 2), (3, 1)) || has("ARB_shader_image_load_store");
        let has_viewports = number >= (4, 1) || has("ARB_viewport_array");
        Ok(Self {
            functions,
            desktop: (!is_es).then(|| Desktop::load(system)).transpose()?,
            compatibility: is_compatible.then(|| Compatibility::load(system)).transpose()?,
            barriers: has_barriers.then(|| Barriers::load(system)).transpose()?,
            viewports: has_viewports.then(|| Viewports::load(system)).transpose()?,
            has_immutable_buffers: number >= (4, 4) || has("_buffer_storage"),
            has_texture_buffer_ranges: since((4, 3), (3, 2)) || has("_texture_buffer_range"),
        })
    }
}

impl std::ops::Deref for Api {
    type Target = Functions;

    fn deref(&self) -> &Functions {
        &self.functions
    }
}

impl Functions {
    /// # Safety
    /// The context is current, and `name` has one value.
    pub(crate) unsafe fn integer(&self, name: u32) -> i32 {
        let mut value = 0;
        // SAFETY: passed on to the caller.
        unsafe { (self.GetIntegerv)(name, &mut value) };
        value
    }
}

/// # Safety
/// `start` is null, or a terminated string.
unsafe fn text(start: *const c_char) -> String {
    if start.is_null() {
        return String::new();
    }
    // SAFETY: passed on to the caller.
    unsafe { CStr::from_ptr(start) }.to_string_lossy().into_owned()
}
