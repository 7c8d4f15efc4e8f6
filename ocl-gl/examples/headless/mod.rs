// An OpenGL context without a window, through EGL. A program with a window needs none of this.

use std::ffi::{c_char, c_void};
use std::ptr::{null, null_mut};
use std::sync::LazyLock;

use anyhow::{Context as _, Result, anyhow, bail};
use glow::HasContext as _;

type Handle = *mut c_void;

const PLATFORM_SURFACELESS: u32 = 0x31DD;
const PLATFORM_DEVICE: u32 = 0x313F;
const SURFACE_TYPE: i32 = 0x3033;
const RENDERABLE_TYPE: i32 = 0x3040;
pub(crate) const MAJOR_VERSION: i32 = 0x3098;
pub(crate) const MINOR_VERSION: i32 = 0x30FB;
pub(crate) const PROFILE_MASK: i32 = 0x30FD;
pub(crate) const NONE: i32 = 0x3038;

/// EGL's number for an API, its bit among the renderable types, and a context's attributes.
pub(crate) struct Flavour(pub(crate) u32, pub(crate) i32, pub(crate) &'static [i32]);

const CORE_3_3: Flavour =
    Flavour(0x30A2, 8, &[MAJOR_VERSION, 3, MINOR_VERSION, 3, PROFILE_MASK, 1, NONE]);

static EGL: LazyLock<Result<libloading::Library, libloading::Error>> =
    // SAFETY: the system's EGL can be loaded at any time, and it is never unloaded.
    LazyLock::new(|| unsafe { libloading::Library::new("libEGL.so.1") });

/// Calls an EGL function, giving the type of each argument and of the result.
macro_rules! egl {
    ($name:ident($($argument:expr => $type:ty),*) -> $output:ty) => {{
        let address = address_of(concat!(stringify!($name), "\0").as_ptr().cast())?;
        std::mem::transmute::<Handle, Option<unsafe extern "system" fn($($type),*) -> $output>>(address)
            .context(concat!("EGL lacks ", stringify!($name)))?($($argument),*)
    }};
}

/// # Safety
/// `name` is a terminated string.
pub(crate) unsafe fn address_of(name: *const c_char) -> Result<Handle> {
    let library = EGL.as_ref().map_err(|error| anyhow!("install EGL (libegl1): {error}"))?;
    type Lookup = unsafe extern "system" fn(*const c_char) -> Handle;
    // SAFETY: that is the function's type, and the caller vouches for the name.
    Ok(unsafe { library.get::<Lookup>("eglGetProcAddress")?(name) })
}

pub(crate) struct Headless {
    pub(crate) gl: glow::Context,
    display: Handle,
    context: Handle,
}

impl Headless {
    /// An OpenGL 3.3 context, current on this thread.
    pub(crate) fn new() -> Result<Self> {
        Self::of(&CORE_3_3)
    }

    /// Mesa has a platform without surfaces. NVIDIA's servers have only their devices.
    pub(crate) fn of(flavour: &Flavour) -> Result<Self> {
        // SAFETY: the types are EGL's, and there is room for 16 devices.
        unsafe {
            if let Some(headless) = Self::on(PLATFORM_SURFACELESS, null_mut(), flavour)? {
                return Ok(headless);
            }
            let (mut devices, mut count) = ([null_mut(); 16], 0);
            let list = devices.as_mut_ptr();
            egl!(eglQueryDevicesEXT(16 => i32, list => *mut Handle, &mut count => *mut i32) -> u32);
            for &device in &devices[..count as usize] {
                if let Some(headless) = Self::on(PLATFORM_DEVICE, device, flavour)? {
                    return Ok(headless);
                }
            }
        }
        bail!("EGL offers no such OpenGL context: install a GPU's driver, or Mesa (libegl-mesa0)")
    }

    /// # Safety
    /// `native` is valid for `platform`.
    unsafe fn on(platform: u32, native: Handle, flavour: &Flavour) -> Result<Option<Self>> {
        let &Flavour(api, renderable, attributes) = flavour;
        let wanted = [SURFACE_TYPE, 0, RENDERABLE_TYPE, renderable, NONE];
        let (mut config, mut count) = (null_mut(), 0);
        // SAFETY: the types are EGL's, the lists are terminated, and EGL refuses null handles.
        unsafe {
            let display = egl!(eglGetPlatformDisplay(platform => u32, native => Handle,
                null() => *const isize) -> Handle);
            egl!(eglInitialize(display => Handle, null_mut() => *mut i32,
                null_mut() => *mut i32) -> u32);
            egl!(eglChooseConfig(display => Handle, wanted.as_ptr() => *const i32,
                &mut config => *mut Handle, 1 => i32, &mut count => *mut i32) -> u32);
            if count == 0 || egl!(eglBindAPI(api => u32) -> u32) == 0 {
                return Ok(None);
            }
            let context = egl!(eglCreateContext(display => Handle, config => Handle,
                null_mut() => Handle, attributes.as_ptr() => *const i32) -> Handle);
            if context.is_null() || !make_current(display, context)? {
                return Ok(None);
            }
            let gl = glow::Context::from_loader_function_cstr(|name| {
                address_of(name.as_ptr()).map_or(null(), |address| address.cast_const())
            });
            Ok(Some(Self { gl, display, context }))
        }
    }

    /// Makes this context current on this thread, or none.
    pub(crate) fn set_current(&self, is_current: bool) -> Result<()> {
        let context = if is_current { self.context } else { null_mut() };
        // SAFETY: the handles are live.
        anyhow::ensure!(unsafe { make_current(self.display, context) }?, "eglMakeCurrent failed");
        Ok(())
    }

    fn destroy(&self) -> Result<()> {
        // SAFETY: the types are EGL's, and the handles are live.
        unsafe {
            if egl!(eglGetCurrentContext() -> Handle) == self.context {
                self.set_current(false)?;
            }
            egl!(eglDestroyContext(self.display => Handle, self.context => Handle) -> u32);
        }
        Ok(())
    }
}

impl Drop for Headless {
    fn drop(&mut self) {
        self.destroy().unwrap_or_else(|error| eprintln!("{error}"));
    }
}

/// # Safety
/// The display is live, and so is the context unless it is null.
unsafe fn make_current(display: Handle, context: Handle) -> Result<bool> {
    // SAFETY: the types are EGL's, and the caller vouches for the handles.
    Ok(unsafe {
        egl!(eglMakeCurrent(display => Handle, null_mut() => Handle, null_mut() => Handle,
            context => Handle) -> u32)
    } != 0)
}

/// A buffer that holds `data`, left bound to `ARRAY_BUFFER`.
pub(crate) fn buffer<T: ocl_hl::Pod>(gl: &glow::Context, data: &[T]) -> Result<u32> {
    // SAFETY: glow passes the slice with its length.
    unsafe {
        let buffer = gl.create_buffer().map_err(anyhow::Error::msg)?;
        gl.bind_buffer(glow::ARRAY_BUFFER, Some(buffer));
        let bytes = ocl_hl::bytemuck::cast_slice(data);
        gl.buffer_data_u8_slice(glow::ARRAY_BUFFER, bytes, glow::DYNAMIC_DRAW);
        Ok(buffer.0.get())
    }
}
