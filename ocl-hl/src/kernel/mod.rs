//! Kernels and their launches.

mod arg;
mod binding;
mod command_buffer;
mod dynamic;
mod erased;
mod launch;
mod native;
mod param;
mod stand_ins;
mod tuples;
mod work_size;

use std::fmt;
use std::marker::PhantomData;
use std::sync::Arc;

use ocl_core::{self as cl, Query};

pub use self::arg::{Absent, Aliased, Arg, ArgFor, Linked, Local, Optional};
pub use self::binding::Binding;
pub use self::command_buffer::{CommandBuffer, Recorder};
pub use self::dynamic::{Dyn, DynArgs};
use self::launch::Launcher;
pub use self::native::NativeArgs;
pub use self::param::{In, InOut, Out, Param, ReadPipe, WritePipe};
pub use self::tuples::{AnyArgs, Args, Params};
pub use self::work_size::{Dims, WorkSize};
use crate::{Device, Event, Program, Queue, Result, Signature};

impl Program {
    /// The kernel `name`, with the parameters `P`, which are checked once, here.
    ///
    /// # Errors
    /// There is no such kernel, or its parameters are not `P`.
    #[doc(alias = "clCreateKernel")]
    pub fn kernel<P: Params>(&self, name: &str) -> Result<Kernel<P>> {
        self.dyn_kernel(name)?.typed()
    }

    /// The kernel `name`, whose arguments are checked at each launch.
    ///
    /// # Errors
    /// There is no such kernel.
    pub fn dyn_kernel(&self, name: &str) -> Result<Kernel<Dyn>> {
        Ok(Kernel { launcher: Launcher::new(self, name)?, params: PhantomData })
    }

    /// Every kernel of the program.
    ///
    /// # Errors
    /// The driver refuses.
    #[doc(alias = "clCreateKernelsInProgram")]
    pub fn kernels(&self) -> Result<Vec<Kernel<Dyn>>> {
        self.kernel_names().iter().map(|name| self.dyn_kernel(name)).collect()
    }
}

/// A kernel whose parameters are `P`: a tuple of [`Param`]s, or [`Dyn`]. Threads can share it.
///
/// ```
/// use ocl_hl::{Buffer, InOut, Program, Queue};
///
/// let queue = Queue::auto()?;
/// let source = "kernel void add(global int* v, int n) { v[get_global_id(0)] += n; }";
/// let add = Program::build(queue.context(), source)?.kernel::<(InOut<i32>, i32)>("add")?;
/// let mut values = Buffer::from_slice(&queue, &[1, 2, 3])?;
/// // SAFETY: work-item i touches only element i.
/// unsafe { add.launch(&queue, values.len(), (&mut values, 10)) }?;
/// assert_eq!(values.to_vec(&queue)?, [11, 12, 13]);
/// # Ok::<(), ocl_hl::Error>(())
/// ```
pub struct Kernel<P> {
    launcher: Launcher,
    params: PhantomData<fn(P) -> P>,
}

impl<P> Kernel<P> {
    /// Runs the kernel on `size` work-items, without waiting.
    ///
    /// It comes after earlier commands that conflict with its arguments, and before later ones, on
    /// any queue. On one in-order queue it allocates nothing and makes no event.
    ///
    /// # Errors
    /// The device cannot run this size, or an argument is mapped, is of another context, is
    /// forbidden by its flags, or comes from a command that failed.
    ///
    /// # Safety
    /// The kernel's own code is sound for this size and these arguments:
    /// - it stays inside the memory that it is given, and any that is [`Linked`];
    /// - it does not write through a read-only argument, or read memory that is write-only for kernels;
    /// - a `read_write` image has a format that the device lists for that;
    /// - it has no data race, and reads no `local` or private memory that it has not written.
    ///
    /// Where the driver gives no argument info, the arguments have the kernel's types:
    /// [`is_fully_checked`](Self::is_fully_checked) tells, and for a [`Dyn`] one [`Program::check`].
    #[doc(alias("clEnqueueNDRangeKernel", "clSetKernelArg", "clSetKernelArgSVMPointer"))]
    #[inline]
    pub unsafe fn launch<A: Args<P>>(
        &self,
        queue: &Queue,
        size: impl Into<WorkSize>,
        args: A,
    ) -> Result<()> {
        let bindings = args.arranged(self.signature())?;
        // SAFETY: passed on to the caller, and `args` holds the borrows.
        unsafe {
            self.launcher.launch(queue, size.into(), bindings.as_ref(), A::ARE_CHECKED, false)
        }
        .map(drop)
    }

    /// Like [`launch`](Self::launch), and returns an event to wait for, `.await` or profile.
    ///
    /// # Errors
    /// As for `launch`.
    ///
    /// # Safety
    /// As for `launch`.
    pub unsafe fn launch_async<A: Args<P>>(
        &self,
        queue: &Queue,
        size: impl Into<WorkSize>,
        args: A,
    ) -> Result<Event> {
        let bindings = args.arranged(self.signature())?;
        // SAFETY: passed on to the caller, and `args` holds the borrows.
        let event = unsafe {
            self.launcher.launch(queue, size.into(), bindings.as_ref(), A::ARE_CHECKED, true)
        }?;
        event.map_or_else(|| queue.join(), Ok)
    }

    /// A [`launch`](Self::launch) of a single work-item.
    ///
    /// # Errors
    /// As for `launch`.
    ///
    /// # Safety
    /// As for `launch`.
    #[doc(alias = "clEnqueueTask")]
    pub unsafe fn launch_task(&self, queue: &Queue, args: impl Args<P>) -> Result<()> {
        // SAFETY: passed on to the caller.
        unsafe { self.launch(queue, WorkSize::new(1).local(1), args) }
    }

    /// The kernel's name and parameters, as the driver reports them.
    #[inline]
    pub fn signature(&self) -> &Arc<Signature> {
        &self.launcher.signature
    }

    /// The kernel's program.
    pub fn program(&self) -> &Program {
        &self.launcher.program
    }

    /// Whether every parameter's type was checked. If the driver gives no argument info, only their
    /// number and sizes are. For [`Dyn`], this is about the latest launch.
    pub fn is_fully_checked(&self) -> bool {
        self.launcher.is_fully_checked()
    }

    /// The most work-items that a group of this kernel can have on `device`.
    ///
    /// # Errors
    /// The program was not built for the device.
    pub fn max_local_size(&self, device: &Device) -> Result<usize> {
        Ok(self.launcher.allowance(device)?.largest_group())
    }

    /// Asks the driver one of [`info::kernel`](crate::info::kernel).
    ///
    /// # Errors
    /// The driver does not know the query.
    #[doc(alias = "clGetKernelInfo")]
    pub fn info<T>(&self, query: Query<cl::Kernel, T>) -> Result<T> {
        // SAFETY: the kernel is live during the closure.
        Ok(self.launcher.with_handle(|kernel| unsafe { cl::get_info(kernel, query) })?)
    }

    /// Asks one of [`info::work_group`](crate::info::work_group) or
    /// [`info::sub_group`](crate::info::sub_group).
    ///
    /// # Errors
    /// The program was not built for the device, or the device lacks what the query is about.
    #[doc(alias("clGetKernelWorkGroupInfo", "clGetKernelSubGroupInfo"))]
    pub fn info_on<T>(
        &self,
        device: &Device,
        query: Query<(cl::Kernel, cl::Device), T>,
    ) -> Result<T> {
        self.ask(device, query, |kernel, device| (kernel, device))
    }

    /// Asks one of [`info::sub_group_for_size`](crate::info::sub_group_for_size) about a local
    /// size, or of [`info::sub_group_for_count`](crate::info::sub_group_for_count) about a number
    /// of sub-groups.
    ///
    /// # Errors
    /// As for [`info_on`](Self::info_on).
    pub fn info_for<I, T>(
        &self,
        device: &Device,
        input: I,
        query: Query<(cl::Kernel, cl::Device, I), T>,
    ) -> Result<T> {
        self.ask(device, query, |kernel, device| (kernel, device, input))
    }

    fn ask<O, T>(
        &self,
        device: &Device,
        query: Query<O, T>,
        object: impl FnOnce(cl::Kernel, cl::Device) -> O,
    ) -> Result<T> {
        self.launcher.allowance(device)?;
        // SAFETY: the kernel is live during the closure, and the device is one of its own.
        Ok(self.launcher.with_handle(|kernel| unsafe {
            cl::get_info(object(kernel, device.as_raw()), query)
        })?)
    }

    /// A separate kernel object, so that threads need not take turns to launch.
    ///
    /// # Errors
    /// The driver refuses.
    #[doc(alias = "clCloneKernel")]
    pub fn try_clone(&self) -> Result<Self> {
        Ok(Self { launcher: self.launcher.try_clone()?, params: PhantomData })
    }

    /// The driver's handle, with a reference that the caller must release. A kernel's arguments are
    /// not shared with raw code, so there is no `as_raw`: convert a [`try_clone`](Self::try_clone).
    ///
    /// # Errors
    /// The driver refuses.
    pub fn into_raw(self) -> Result<cl::Kernel> {
        // SAFETY: the kernel is live during the closure.
        Ok(self.launcher.with_handle(|kernel| unsafe { cl::retain(kernel).map(|()| kernel) })?)
    }
}

impl Kernel<Dyn> {
    /// Checks the parameters once, and fixes their types.
    ///
    /// # Errors
    /// They are not `P`.
    pub fn typed<P: Params>(self) -> Result<Kernel<P>> {
        self.launcher.check(&P::kinds())?;
        Ok(Kernel { launcher: self.launcher, params: PhantomData })
    }

    /// A kernel of its own for the same function as `kernel`, whose reference stays the caller's.
    ///
    /// # Errors
    /// The kernel is of another context.
    ///
    /// # Safety
    /// `kernel` is live. Its program is as [`Program::retain_raw`] requires, and the caller holds a
    /// reference to that too.
    pub unsafe fn from_raw(context: &crate::Context, kernel: cl::Kernel) -> Result<Self> {
        // SAFETY: passed on to the caller.
        unsafe {
            let program =
                Program::retain_raw(context, cl::get_info(kernel, cl::info::kernel::PROGRAM)?)?;
            program.dyn_kernel(&cl::get_info(kernel, cl::info::kernel::FUNCTION_NAME)?)
        }
    }
}

impl<P> fmt::Debug for Kernel<P> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Kernel({})", self.signature())
    }
}
