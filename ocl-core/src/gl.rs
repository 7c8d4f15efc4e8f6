//! OpenGL sharing. Every function checks the extension string first: without the extension, drivers
//! exit, hang or crash. Targets and object names are OpenGL's own numbers.

use std::ffi::c_void;

use ocl_sys::*;

use crate::gate::{extension, needs};
use crate::info::Reply;
use crate::property::context_property_list;
use crate::*;

/// From Apple's `cl_gl_ext.h`, which is not among the Khronos headers.
const CL_CONTEXT_PROPERTY_USE_CGL_SHAREGROUP_APPLE: u64 = 0x1000_0000;

/// The window system's handles of an OpenGL context.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum GlContext {
    /// EGL, on any system.
    Egl {
        /// The `EGLContext`.
        context: *mut c_void,
        /// The `EGLDisplay`.
        display: *mut c_void,
    },
    /// GLX, on X11.
    Glx {
        /// The `GLXContext`.
        context: *mut c_void,
        /// The `Display *`.
        display: *mut c_void,
    },
    /// WGL, on Windows.
    Wgl {
        /// The `HGLRC`.
        context: *mut c_void,
        /// The `HDC`.
        device_context: *mut c_void,
    },
    /// CGL, on macOS.
    Cgl {
        /// The `CGLShareGroupObj`.
        share_group: *mut c_void,
    },
}

impl GlContext {
    /// The properties that make [`create_context`] share with this context.
    pub fn properties(self) -> Vec<Property> {
        let (context, name, handle) = match self {
            Self::Egl { context, display } => (context, CL_EGL_DISPLAY_KHR, display),
            Self::Glx { context, display } => (context, CL_GLX_DISPLAY_KHR, display),
            Self::Wgl { context, device_context } => (context, CL_WGL_HDC_KHR, device_context),
            Self::Cgl { share_group } => {
                return vec![Property::address(
                    CL_CONTEXT_PROPERTY_USE_CGL_SHAREGROUP_APPLE,
                    share_group,
                )];
            }
        };
        vec![
            Property::address(CL_GL_CONTEXT_KHR as _, context),
            Property::address(name as _, handle),
        ]
    }
}

impl Property {
    pub(crate) fn is_gl(self) -> bool {
        [
            CL_GL_CONTEXT_KHR as _,
            CL_CGL_SHAREGROUP_KHR as _,
            CL_CONTEXT_PROPERTY_USE_CGL_SHAREGROUP_APPLE,
        ]
        .contains(&self.name)
    }
}

open_enums! {
    /// The kind of OpenGL object behind a memory object.
    GlObjectType: u32 {
        BUFFER = CL_GL_OBJECT_BUFFER,
        RENDERBUFFER = CL_GL_OBJECT_RENDERBUFFER,
        TEXTURE1D = CL_GL_OBJECT_TEXTURE1D,
        TEXTURE1D_ARRAY = CL_GL_OBJECT_TEXTURE1D_ARRAY,
        TEXTURE_BUFFER = CL_GL_OBJECT_TEXTURE_BUFFER,
        TEXTURE2D = CL_GL_OBJECT_TEXTURE2D,
        TEXTURE2D_ARRAY = CL_GL_OBJECT_TEXTURE2D_ARRAY,
        TEXTURE3D = CL_GL_OBJECT_TEXTURE3D,
    }

    /// Which devices [`get_gl_context_info_khr`] lists.
    GlDevices: u32 {
        CURRENT = CL_CURRENT_DEVICE_FOR_GL_CONTEXT_KHR,
        ALL = CL_DEVICES_FOR_GL_CONTEXT_KHR,
    }
}

/// The platform's device that drives an OpenGL context now, or all that can share with it. The list
/// may be empty.
#[doc = contract!("The OpenGL context is live.")]
#[doc(alias = "clGetGLContextInfoKHR")]
pub unsafe fn get_gl_context_info_khr(
    platform: Platform,
    gl: GlContext,
    which: GlDevices,
) -> Result<Vec<Device>> {
    const F: &str = "clGetGLContextInfoKHR";
    let list = context_property_list(F, platform, &gl.properties())?;
    // SAFETY: the handles are live, the list is terminated, and `value` holds `size` bytes.
    unsafe {
        let devices = get_device_ids(platform, DeviceType::ALL)?;
        if devices.is_empty() {
            return Ok(devices);
        }
        let found = Vec::<Option<Device>>::read(F, |size, value, size_ret| {
            call!(clGetGLContextInfoKHR(list.as_ptr(), which.0, size, value, size_ret)
                if extension(&devices[..], Need::GlSharing))
        })?;
        Ok(found.into_iter().flatten().collect())
    }
}

/// The flags' bits, if they suit a shared object.
fn access(function: &'static str, flags: MemFlags) -> Result<u64> {
    let allowed =
        [MemFlags::READ_WRITE, MemFlags::READ_ONLY, MemFlags::WRITE_ONLY].contains(&flags);
    check::agree(function, allowed, "give exactly one of READ_WRITE, READ_ONLY and WRITE_ONLY")?;
    Ok(flags.bits())
}

macro_rules! imports {
    ($($(#[$doc:meta])* $function:ident($($arg:ident: $type:ty),*) = $name:ident, $version:ident;)*) => {$(
        $(#[$doc])*
        #[doc = contract!("The OpenGL object keeps its storage until the result is released.")]
        pub unsafe fn $function(context: Context, flags: MemFlags, $($arg: $type),*) -> Result<Mem> {
            let flags = access(stringify!($name), flags)?;
            // SAFETY: the context and the OpenGL object are live.
            unsafe {
                needs(context, Need::GlSharing, stringify!($name))?;
                create!($name(context.as_raw(), flags, $($arg),*) if needs(context, Need::$version))
            }
        }
    )*};
}

imports! {
    /// Shares an OpenGL buffer.
    #[doc(alias = "clCreateFromGLBuffer")]
    create_from_gl_buffer(buffer: u32) = clCreateFromGLBuffer, V1_0;

    /// Shares an OpenGL renderbuffer, as a 2D image.
    #[doc(alias = "clCreateFromGLRenderbuffer")]
    create_from_gl_renderbuffer(renderbuffer: u32) = clCreateFromGLRenderbuffer, V1_0;

    /// Shares one level of an OpenGL texture, as an image.
    #[doc(alias = "clCreateFromGLTexture")]
    create_from_gl_texture(target: u32, mip_level: i32, texture: u32) = clCreateFromGLTexture, V1_2;

    /// The OpenCL 1.0 call for a 2D texture, a rectangle or a cube's face.
    #[doc(alias = "clCreateFromGLTexture2D")]
    create_from_gl_texture_2d(target: u32, mip_level: i32, texture: u32) = clCreateFromGLTexture2D, V1_0;

    /// The OpenCL 1.0 call for a 3D texture.
    #[doc(alias = "clCreateFromGLTexture3D")]
    create_from_gl_texture_3d(target: u32, mip_level: i32, texture: u32) = clCreateFromGLTexture3D, V1_0;
}

/// The kind and name of the OpenGL object behind a memory object. [`info::gl_texture`] has more.
#[doc = contract!()]
#[doc(alias = "clGetGLObjectInfo")]
pub unsafe fn get_gl_object_info(mem: Mem) -> Result<(GlObjectType, u32)> {
    let (mut kind, mut name) = (0, 0);
    // SAFETY: the object is live.
    unsafe {
        call!(clGetGLObjectInfo(mem.as_raw(), &mut kind, &mut name) if needs(mem, Need::GlSharing))
    }?;
    Ok((GlObjectType(kind), name))
}

/// Takes shared objects over from OpenGL.
#[doc = contract!("OpenGL's work on them is complete, or ordered before this by `cl_khr_gl_event`.")]
#[doc(alias = "clEnqueueAcquireGLObjects")]
pub unsafe fn enqueue_acquire_gl_objects(
    queue: Queue,
    mems: &[Mem],
    order: Order<'_>,
) -> Result<()> {
    let (count, mems) = check::array("clEnqueueAcquireGLObjects", mems)?;
    // SAFETY: the handles are live.
    unsafe {
        enqueue!(order, clEnqueueAcquireGLObjects(queue.as_raw(), count, mems) if needs(queue, Need::GlSharing))
    }
}

/// Hands shared objects back to OpenGL.
#[doc = contract!("OpenGL uses them only after this command, by a wait or by `cl_khr_gl_event`.")]
#[doc(alias = "clEnqueueReleaseGLObjects")]
pub unsafe fn enqueue_release_gl_objects(
    queue: Queue,
    mems: &[Mem],
    order: Order<'_>,
) -> Result<()> {
    let (count, mems) = check::array("clEnqueueReleaseGLObjects", mems)?;
    // SAFETY: the handles are live.
    unsafe {
        enqueue!(order, clEnqueueReleaseGLObjects(queue.as_raw(), count, mems) if needs(queue, Need::GlSharing))
    }
}

/// Creates an event that completes with an OpenGL fence, for an acquire to wait for.
#[doc = contract!("`sync` is a live `GLsync` of the context's share group.")]
#[doc(alias = "clCreateEventFromGLsyncKHR")]
pub unsafe fn create_event_from_gl_sync_khr(context: Context, sync: *mut c_void) -> Result<Event> {
    // SAFETY: the context and the fence are live.
    unsafe {
        create!(clCreateEventFromGLsyncKHR(context.as_raw(), sync.cast())
            if extension(context, Need::Extension("cl_khr_gl_event")))
    }
}
