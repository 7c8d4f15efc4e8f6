//! The part of a context that every child keeps alive.

use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, RwLock, RwLockReadGuard};
use std::time::Duration;

use ocl_core as cl;

use crate::error::refuse;
use crate::event::{Outcome, poll_for};
use crate::lock::Lock;
use crate::owned::Reference;
use crate::{Device, Result};

type Kept = Arc<dyn Send + Sync>;

/// A context without its pool and staging memory. Those hold children, so a child that held them
/// would never be freed.
pub(crate) struct Root {
    pub(crate) handle: Reference<cl::Context>,
    pub(crate) devices: Box<[Device]>,
    /// Whether to wait by polling, because the driver's own wait would spin a core.
    pub(crate) polls: bool,
    /// Each unset user event that a command waits for, with the releases that wait for it.
    gates: Lock<Vec<(Outcome, Vec<Kept>)>>,
    gate_count: AtomicUsize,
    /// On PoCL, held for reading during each enqueue call.
    enqueues: Option<RwLock<()>>,
}

impl Root {
    pub(crate) fn new(handle: Reference<cl::Context>, devices: Box<[Device]>, polls: bool) -> Self {
        let may_be_pocl = devices[0].platform().name().map_or(true, |name| name == super::POCL);
        let (gates, gate_count) = (Lock::default(), AtomicUsize::new(0));
        Self {
            handle,
            devices,
            polls,
            gates,
            gate_count,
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
        self.gate_count.load(Ordering::Acquire) != 0
    }

    /// A gate is decided before it is removed, so none is added too late to be removed.
    pub(crate) fn add_gate(&self, gate: &Outcome) {
        let mut gates = self.gates.lock();
        if gate.get().is_none() && gates.iter().all(|(known, _)| known != gate) {
            gates.push((gate.clone(), Vec::new()));
            self.gate_count.store(gates.len(), Ordering::Release);
        }
    }

    pub(crate) fn remove_gate(&self, gate: &Outcome) {
        let mut gates = self.gates.lock();
        let removed = gates.iter().position(|(open, _)| open == gate).map(|at| gates.remove(at));
        self.gate_count.store(gates.len(), Ordering::Release);
        drop(gates);
        drop(removed);
    }

    /// Drops `value` once the user events that are unset now have been set. Later ones cannot hold
    /// up a command that uses it.
    pub(crate) fn drop_after_gates(&self, value: impl Send + Sync + 'static) {
        if self.has_gates() {
            let value: Kept = Arc::new(value);
            self.gates.lock().iter_mut().for_each(|(_, kept)| kept.push(value.clone()));
        }
    }
}
