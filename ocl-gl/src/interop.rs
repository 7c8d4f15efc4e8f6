//! An OpenCL context for an OpenGL context.

use std::fmt;
use std::rc::Rc;

use ocl_core::{self as cl, GlContext, GlDevices};
use ocl_hl::extend::refuse;
use ocl_hl::{Context, Device, Error, ErrorKind, Need, Queue, Result};

use crate::gl::Gl;

/// How OpenCL gets at an OpenGL object. Programs give the same results either way.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Mode {
    /// The driver lets both work on the same memory.
    Shared,
    /// The contents are copied at the start and the end of each [`acquire`](crate::acquire).
    Copied,
}

impl fmt::Display for Mode {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::Shared => "shared",
            Self::Copied => "copied",
        })
    }
}

/// An OpenCL context that can use the objects of one OpenGL context. Clones are the same.
///
/// It and its objects stay on their thread, where the OpenGL context must be current when they are
/// used. Its [`context`](Self::context) and [`queue`](Self::queue) are ordinary ones.
///
/// ```
/// # mod headless { include!(concat!(env!("CARGO_MANIFEST_DIR"), "/examples/headless/mod.rs")); }
/// # let window = headless::Headless::new()?;
/// // SAFETY: the window outlives everything below.
/// let interop = unsafe { ocl_gl::Interop::current() }?;
/// println!("{}, {}", interop.queue().device(), interop.mode());
/// # Ok::<(), anyhow::Error>(())
/// ```
///
/// ```compile_fail,E0277
/// fn elsewhere(interop: ocl_gl::Interop) {
///     std::thread::spawn(move || interop.mode());
/// }
/// ```
#[derive(Clone)]
pub struct Interop(Rc<Inner>);

struct Inner {
    gl: Gl,
    queue: Queue,
    mode: Mode,
    requires_sharing: bool,
}

impl Interop {
    /// A context for the OpenGL context that is current on this thread, by EGL, GLX, WGL or CGL.
    ///
    /// It is on the device that drives OpenGL if a driver names one, and else on [`Device::auto`].
    /// `OCL_DEVICE` overrides the choice. It shares if that device can, and copies otherwise.
    ///
    /// # Errors
    /// No OpenGL context is current, it is older than OpenGL 3.2 or OpenGL ES 3.1, or there is no
    /// OpenCL device.
    ///
    /// # Safety
    /// The OpenGL context outlives the result, its OpenCL context and everything made in that.
    /// Drivers that share may crash otherwise.
    #[doc(alias = "clGetGLContextInfoKHR")]
    pub unsafe fn current() -> Result<Self> {
        // SAFETY: passed on to the caller.
        unsafe { Self::builder().build() }
    }

    /// For explicit handles, a device or context of your choice, or to demand true sharing.
    pub fn builder() -> InteropBuilder {
        InteropBuilder { handles: None, place: None, requires_sharing: false }
    }

    /// The OpenCL context.
    pub fn context(&self) -> &Context {
        self.queue().context()
    }

    /// An in-order queue of that context. Any other of its queues works too.
    pub fn queue(&self) -> &Queue {
        &self.0.queue
    }

    /// Whether the driver shares. If it does, an object that it refuses is still copied.
    pub fn mode(&self) -> Mode {
        self.0.mode
    }

    /// The window system's handles of the OpenGL context.
    pub fn handles(&self) -> GlContext {
        self.0.gl.handles()
    }

    pub(crate) fn gl(&self) -> &Gl {
        &self.0.gl
    }

    /// What `share` makes, if this context shares and the driver takes the object, or else `copy`.
    pub(crate) fn share_or_copy<T>(
        &self,
        share: impl FnOnce() -> Result<T>,
        copy: impl FnOnce() -> Result<T>,
    ) -> Result<(T, Mode)> {
        if self.mode() == Mode::Shared {
            // Drivers look at the object from a context of their own.
            self.gl().current()?.finish();
            match share() {
                Ok(shared) => return Ok((shared, Mode::Shared)),
                Err(error) if self.0.requires_sharing => return Err(not_shared(error)),
                Err(error) => log::info!("copying an OpenGL object that is not shared: {error}"),
            }
        }
        Ok((copy()?, Mode::Copied))
    }
}

impl fmt::Debug for Interop {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Interop")
            .field("device", &self.queue().device().name())
            .field("mode", &self.mode())
            .field("handles", &self.handles())
            .finish()
    }
}

/// An [`Interop`] with settings of its own.
///
/// ```
/// # mod headless { include!(concat!(env!("CARGO_MANIFEST_DIR"), "/examples/headless/mod.rs")); }
/// # let window = headless::Headless::new()?;
/// use ocl_gl::{Interop, Mode};
///
/// let queue = ocl_hl::Queue::auto()?;
/// // SAFETY: the window outlives the result.
/// let interop = unsafe { Interop::builder().copy_through(&queue).build() }?;
/// assert_eq!((interop.mode(), interop.context()), (Mode::Copied, queue.context()));
/// # Ok::<(), anyhow::Error>(())
/// ```
#[derive(Clone, Debug)]
#[must_use]
pub struct InteropBuilder {
    handles: Option<GlContext>,
    place: Option<Place>,
    requires_sharing: bool,
}

#[derive(Clone, Debug)]
enum Place {
    Device(Device),
    Queue(Queue),
}

impl InteropBuilder {
    /// Names the OpenGL context, which then need not be current until an object is imported.
    pub fn handles(self, handles: GlContext) -> Self {
        Self { handles: Some(handles), ..self }
    }

    /// Makes the context on this device, which shares if it can.
    pub fn device(self, device: &Device) -> Self {
        Self { place: Some(Place::Device(device.clone())), ..self }
    }

    /// Copies to and from the context that `queue` already has, in place of making one.
    pub fn copy_through(self, queue: &Queue) -> Self {
        Self { place: Some(Place::Queue(queue.clone())), ..self }
    }

    /// Makes it an error, for the context and for each object, if the driver cannot share.
    pub fn require_sharing(self) -> Self {
        Self { requires_sharing: true, ..self }
    }

    /// Makes the context.
    ///
    /// # Errors
    /// As for [`Interop::current`]. [`ErrorKind::Unsupported`] says why required sharing fails.
    ///
    /// # Safety
    /// As for `Interop::current`. Handles that were given are those of a live context.
    pub unsafe fn build(self) -> Result<Interop> {
        let Self { handles, mut place, requires_sharing } = self;
        let gl = Gl::new(handles)?;
        if handles.is_none() {
            gl.current()?;
        }
        if place.is_none() && std::env::var_os("OCL_DEVICE").is_some_and(|name| !name.is_empty()) {
            place = Some(Place::Device(Device::auto()?));
        }
        // SAFETY: passed on to the caller.
        let (queue, mode) = match unsafe { shared_queue(&gl, place.as_ref()) } {
            Ok(queue) => (queue, Mode::Shared),
            Err(error) if error.kind() == ErrorKind::NoDevice => return Err(error),
            Err(error) if requires_sharing => return Err(not_shared(error)),
            Err(error) => {
                log::info!("copying OpenGL objects: {error}");
                let queue = match place {
                    Some(Place::Queue(queue)) => queue,
                    Some(Place::Device(device)) => Queue::new(&Context::new(&device)?, &device)?,
                    None => Queue::auto()?,
                };
                (queue, Mode::Copied)
            }
        };
        Ok(Interop(Rc::new(Inner { gl, queue, mode, requires_sharing })))
    }
}

fn not_shared(error: Error) -> Error {
    let message = format!("true sharing was required, but {error}");
    error.explained(ErrorKind::Unsupported, message)
}

/// # Safety
/// The OpenGL context outlives the result's.
unsafe fn shared_queue(gl: &Gl, place: Option<&Place>) -> Result<Queue> {
    let (handles, mut capable) = (gl.handles(), Device::all()?);
    capable.retain(|device| device.supports(Need::GlSharing));
    if !capable.is_empty() {
        gl.system.show_to_drivers();
    }
    let device = match place {
        Some(Place::Queue(_)) => refuse!(Unsupported, "`copy_through` never shares"),
        Some(Place::Device(device)) => device.clone(),
        // SAFETY: passed on to the caller.
        None => unsafe { driving_device(&capable, handles) }.map_or_else(Device::auto, Ok)?,
    };
    if !device.supports(Need::GlSharing) {
        refuse!(Unsupported, "{device} lacks the extension cl_khr_gl_sharing");
    }
    let builder = Context::builder(std::slice::from_ref(&device));
    // SAFETY: passed on to the caller.
    let context = unsafe { builder.properties(handles.properties()) }.build();
    let refused = |error: Error| error.during(format_args!("{device} refuses this OpenGL context"));
    Queue::new(&context.map_err(refused)?, &device)
}

/// The device that draws, or else one that is said to share with it. `None` does not rule sharing
/// out: Apple's driver has no such query.
///
/// # Safety
/// The OpenGL context is live.
unsafe fn driving_device(devices: &[Device], handles: GlContext) -> Option<Device> {
    let is_listed = |device: &Device, list| {
        let platform = device.platform().as_raw();
        // SAFETY: passed on to the caller.
        let listed = unsafe { cl::get_gl_context_info_khr(platform, handles, list) };
        // Drivers answer with an error for another vendor's OpenGL context.
        listed.is_ok_and(|listed| listed.contains(&device.as_raw()))
    };
    let first_in = |list| devices.iter().find(|device| is_listed(device, list));
    [GlDevices::CURRENT, GlDevices::ALL].into_iter().find_map(first_in).cloned()
}
