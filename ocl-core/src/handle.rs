//! Typed handles, and their reference counts.

use std::ffi::c_void;
use std::ptr::NonNull;

use crate::info::Item;
use crate::{Need, Result, callback, capabilities};

macro_rules! handles {
    ($($(#[$doc:meta])* $type:ident($raw:ident);)*) => {$(
        $(#[$doc])*
        ///
        /// A handle owns nothing: copying or dropping it leaves the reference count alone.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
        #[repr(transparent)]
        pub struct $type(NonNull<c_void>);

        // SAFETY: a handle is only an address, and every use of it is `unsafe`.
        unsafe impl Send for $type {}
        // SAFETY: as for `Send`.
        unsafe impl Sync for $type {}

        impl $type {
            /// Wraps a C handle without retaining it. Null gives `None`.
            ///
            /// # Safety
            ///
            /// `raw` is null, or came from the OpenCL library that this process loaded.
            #[inline]
            pub unsafe fn from_raw(raw: ocl_sys::$raw) -> Option<Self> {
                Self::decode(raw)
            }

            /// The C handle.
            #[inline]
            pub fn as_raw(self) -> ocl_sys::$raw {
                self.0.as_ptr().cast()
            }
        }

        // SAFETY: `Raw` is a raw pointer.
        unsafe impl Item for $type {
            type Raw = ocl_sys::$raw;
            #[inline]
            fn decode(raw: Self::Raw) -> Option<Self> {
                NonNull::new(raw.cast()).map(Self)
            }
        }
    )*};
}

handles! {
    /// One vendor's OpenCL implementation.
    Platform(cl_platform_id);
    /// A device or a sub-device.
    Device(cl_device_id);
    /// Devices that share memory objects and programs.
    Context(cl_context);
    /// A command queue, on the host or on a device.
    Queue(cl_command_queue);
    /// A buffer, an image or a pipe.
    Mem(cl_mem);
    /// How a kernel reads an image.
    Sampler(cl_sampler);
    /// Source or binaries, and the result of building them.
    Program(cl_program);
    /// A kernel function and its current arguments.
    Kernel(cl_kernel);
    /// The progress of a command.
    Event(cl_event);
}

/// A handle with a reference count, which [`retain`] and [`release`] change.
pub trait RefCounted: Copy + Counter {}
impl<H: Copy + Counter> RefCounted for H {}

pub(crate) use sealed::Counter;
mod sealed {
    pub trait Counter {
        unsafe fn retain(self) -> crate::Result<()>;
        unsafe fn release(self) -> crate::Result<()>;
    }
}

/// Adds a reference to an object.
#[doc = contract!()]
#[doc(alias("clRetainDevice", "clRetainContext", "clRetainCommandQueue", "clRetainMemObject"))]
#[doc(alias("clRetainSampler", "clRetainProgram", "clRetainKernel", "clRetainEvent"))]
#[doc(alias = "clRetainCommandBufferKHR")]
#[inline]
pub unsafe fn retain(handle: impl RefCounted) -> Result<()> {
    // SAFETY: the caller keeps the handle live.
    unsafe { handle.retain() }
}

/// Gives up a reference to an object. A root device has no count, so its release does nothing.
#[doc = contract!("The caller owns the reference that it gives up.")]
#[doc(alias("clReleaseDevice", "clReleaseContext", "clReleaseCommandQueue", "clReleaseMemObject"))]
#[doc(alias("clReleaseSampler", "clReleaseProgram", "clReleaseKernel", "clReleaseEvent"))]
#[doc(alias = "clReleaseCommandBufferKHR")]
#[inline]
pub unsafe fn release(handle: impl RefCounted) -> Result<()> {
    // SAFETY: the caller owns a reference.
    unsafe { handle.release() }
}

macro_rules! counters {
    ($($type:ident: $retain:ident, $release:ident;)*) => {$(
        impl Counter for $type {
            #[inline]
            unsafe fn retain(self) -> Result<()> {
                // SAFETY: the caller keeps the handle live.
                unsafe { call!($retain(self.as_raw())) }
            }
            #[inline]
            unsafe fn release(self) -> Result<()> {
                // SAFETY: the caller owns a reference.
                unsafe { call!($release(self.as_raw())) }
            }
        }
    )*};
}

counters! {
    Queue: clRetainCommandQueue, clReleaseCommandQueue;
    Mem: clRetainMemObject, clReleaseMemObject;
    Sampler: clRetainSampler, clReleaseSampler;
    Program: clRetainProgram, clReleaseProgram;
    Kernel: clRetainKernel, clReleaseKernel;
    Event: clRetainEvent, clReleaseEvent;
}

// Before OpenCL 1.2 these functions do not exist, and every device is a root device.
impl Counter for Device {
    unsafe fn retain(self) -> Result<()> {
        // SAFETY: the caller keeps the handle live.
        unsafe {
            let counted = capabilities(self)?.supports(Need::V1_2);
            if counted { call!(clRetainDevice(self.as_raw())) } else { Ok(()) }
        }
    }
    unsafe fn release(self) -> Result<()> {
        // SAFETY: the caller owns a reference.
        unsafe {
            let counted = capabilities(self)?.supports(Need::V1_2);
            if counted { call!(clReleaseDevice(self.as_raw())) } else { Ok(()) }
        }
    }
}

impl Counter for Context {
    unsafe fn retain(self) -> Result<()> {
        // SAFETY: the caller keeps the handle live.
        unsafe { call!(clRetainContext(self.as_raw())) }?;
        callback::Listener::context_retained(self);
        Ok(())
    }
    unsafe fn release(self) -> Result<()> {
        // First, because another thread's new context may get this address once it is released.
        callback::Listener::context_released(self);
        // SAFETY: the caller owns a reference.
        unsafe { call!(clReleaseContext(self.as_raw())) }
    }
}
