//! The part of a context that every child keeps alive.

use std::sync::{RwLock, RwLockReadGuard};
use std::time::Duration;

use ocl_core as cl;

use super::Releases;
use crate::error::refuse;
use crate::event::poll_for;
use crate::owned::Reference;
use crate::{Device, Result};

/// A context without its pool and staging memory. Those hold children, so a child that held them
/// would never be freed.
pub(crate) struct Root {
    pub(crate) handle: Reference<cl::Context>,
    pub(crate) devices: Box<[Device]>,
    /// Whether to wait by polling, because the driver's own wait would spin a core.
    pub(crate) polls: bool,
    pub(crate) is_nvidia: bool,
    pub(crate) releases: Releases,
    /// On PoCL, held for reading during each enqueue call.
    enqueues: Option<RwLock<()>>,
}

impl Root {
    pub(crate) fn new(
        handle: Reference<cl::Context>,
        devices: Box<[Device]>,
        polls: bool,
        is_nvidia: bool,
    ) -> Self {
        let may_be_pocl = devices[0].platform().name().map_or(true, |name| name == super::POCL);
        Self {
            handle,
            devices,
            polls,
            is_nvidia,
            releases: Releases::new(is_nvidia),
            enqueues: may_be_pocl.then(RwLock::default),
        }
    }

    /// Holds off [`between_enqueues`](Self::between_enqueues).
    #[inline]
    pub(crate) fn enqueuing(&self) -> Option<RwLockReadGuard<'_, ()>> {
        self.enqueues.as_ref()?.read().ok()
    }

    /// Runs `change` while no thread is in an enqueue call of PoCL's, or not at all. Such a call may
    /// block on anything, so this gives up soon.
    pub(crate) fn between_enqueues(&self, change: impl FnOnce()) {
        const PATIENCE: Duration = Duration::from_millis(5);
        let Some(enqueues) = &self.enqueues else { return };
        if let Some(_alone) = poll_for(PATIENCE, || enqueues.try_write().ok()) {
            change();
        }
    }

    pub(crate) fn index_of(&self, device: &Device) -> Result<usize> {
        match self.devices.iter().position(|known| known == device) {
            Some(index) => Ok(index),
            None => refuse!(WrongContext, "{device} is not a device of this context"),
        }
    }

    /// Whether some command of this context waits for an unset user event.
    #[inline]
    pub(crate) fn has_gates(&self) -> bool {
        self.releases.has_gates()
    }
}
