//! One counted reference to a driver's object.

use std::fmt;
use std::sync::Arc;

use ocl_core::{self as cl, RefCounted};

use crate::context::Root;
use crate::{Context, Result};

/// Owns one reference to a driver's object, and keeps the object's context alive.
///
/// OpenCL leaves a release undefined while commands wait on an unset user event, so the release is
/// put off until those events are set.
pub struct Owned<H: RefCounted + Send + Sync + 'static> {
    handle: H,
    root: Arc<Root>,
}

impl<H: RefCounted + Send + Sync + 'static> Owned<H> {
    /// Takes over a reference that the caller holds.
    ///
    /// # Safety
    /// `handle` is live and belongs to `context`, and the caller gives up one reference to it.
    pub unsafe fn adopt(context: &Context, handle: H) -> Self {
        // SAFETY: passed on to the caller.
        unsafe { Self::adopt_in(context.root(), handle) }
    }

    /// # Safety
    /// As for [`adopt`](Self::adopt).
    pub(crate) unsafe fn adopt_in(root: &Arc<Root>, handle: H) -> Self {
        Self { handle, root: root.clone() }
    }

    /// Takes a reference of its own.
    ///
    /// # Errors
    /// The driver refuses.
    ///
    /// # Safety
    /// `handle` is live and belongs to `context`.
    pub unsafe fn retain(context: &Context, handle: H) -> Result<Self> {
        // SAFETY: the caller vouches for the handle, and the new reference is ours.
        unsafe {
            cl::retain(handle)?;
            Ok(Self::adopt(context, handle))
        }
    }

    /// The handle, valid while `self` lives.
    #[inline]
    pub fn get(&self) -> H {
        self.handle
    }

    /// The handle with one more reference, which the caller must release.
    ///
    /// # Errors
    /// The driver refuses.
    pub fn retained(&self) -> Result<H> {
        // SAFETY: `self` keeps the handle live.
        unsafe { cl::retain(self.handle) }?;
        Ok(self.handle)
    }

    #[inline]
    pub(crate) fn root(&self) -> &Arc<Root> {
        &self.root
    }
}

impl<H: RefCounted + Send + Sync + 'static> Drop for Owned<H> {
    fn drop(&mut self) {
        self.root.releases.drop_in_time(Reference(self.handle));
    }
}

impl<H: RefCounted + Send + Sync + fmt::Debug + 'static> fmt::Debug for Owned<H> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.handle.fmt(f)
    }
}

/// One reference, released as soon as it is dropped.
#[derive(Debug)]
pub(crate) struct Reference<H: RefCounted>(H);

impl<H: RefCounted> Reference<H> {
    /// # Safety
    /// The caller gives up one reference to `handle`.
    pub(crate) unsafe fn adopt(handle: H) -> Self {
        Self(handle)
    }

    #[inline]
    pub(crate) fn get(&self) -> H {
        self.0
    }
}

impl<H: RefCounted> Drop for Reference<H> {
    fn drop(&mut self) {
        // SAFETY: the reference is ours, and is not used again.
        log_failure(unsafe { cl::release(self.0) });
    }
}

/// Reports a failure that has no caller to go to, as in `Drop`.
pub(crate) fn log_failure<T>(result: std::result::Result<T, impl fmt::Display>) -> Option<T> {
    result.inspect_err(|error| log::error!("{error}")).ok()
}
