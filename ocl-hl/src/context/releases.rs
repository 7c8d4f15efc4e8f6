//! When a driver's object may be released.

use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::SeqCst};
use std::sync::{Arc, Weak};
use std::time::Duration;

use crate::event::{Outcome, drop_after_holding, poll_for};
use crate::lock::Lock;
use crate::queue::{Stamp, Timeline};

type Kept = Arc<dyn Send + Sync>;

/// Holds a context's releases back while user events make them unsafe.
///
/// OpenCL leaves a release undefined while a command waits for an unset user event. NVIDIA needs
/// more: it runs such commands later, and those behind them, without keeping their kernels.
pub(crate) struct Releases {
    /// Each unset user event that a command waits for, with the releases that wait for it.
    gates: Lock<Vec<(Outcome, Vec<Kept>)>>,
    gate_count: AtomicUsize,
    has_had_gates: AtomicBool,
    /// The context's queues, if its releases wait for their commands once there has been a gate.
    queues: Option<Lock<Vec<Weak<Timeline>>>>,
    /// Each release that waits for commands holds a clone.
    waiting: Arc<()>,
}

impl Releases {
    pub(crate) fn new(may_outrun_commands: bool) -> Self {
        Self {
            gates: Lock::default(),
            gate_count: AtomicUsize::new(0),
            has_had_gates: AtomicBool::new(false),
            queues: may_outrun_commands.then(Lock::default),
            waiting: Arc::default(),
        }
    }

    pub(crate) fn add_queue(&self, timeline: &Arc<Timeline>) {
        if let Some(mut queues) = self.queues.as_ref().map(Lock::lock) {
            queues.retain(|queue| queue.strong_count() > 0);
            queues.push(Arc::downgrade(timeline));
        }
    }

    #[inline]
    pub(crate) fn has_gates(&self) -> bool {
        self.gate_count.load(SeqCst) != 0
    }

    pub(crate) fn wait_for_commands(&self) -> bool {
        self.queues.is_some() && self.has_had_gates.load(SeqCst)
    }

    /// A gate is decided before it is removed, so none is added too late to be removed.
    pub(crate) fn add_gate(&self, gate: &Outcome) {
        self.has_had_gates.store(true, SeqCst);
        let mut gates = self.gates.lock();
        if gate.get().is_none() && gates.iter().all(|(known, _)| known != gate) {
            gates.push((gate.clone(), Vec::new()));
            self.gate_count.store(gates.len(), SeqCst);
        }
    }

    pub(crate) fn remove_gate(&self, gate: &Outcome) {
        let mut gates = self.gates.lock();
        let removed = gates.iter().position(|(open, _)| open == gate).map(|at| gates.remove(at));
        self.gate_count.store(gates.len(), SeqCst);
        drop(gates);
        drop(removed);
    }

    /// Drops `value` once that is safe. Later gates and commands have no use for it.
    pub(crate) fn drop_in_time(&self, value: impl Send + Sync + 'static) {
        if !self.has_gates() && !self.wait_for_commands() {
            return;
        }
        let value: Kept = Arc::new(value);
        self.gates.lock().iter_mut().for_each(|(_, kept)| kept.push(value.clone()));
        if let Some(queues) = &self.queues {
            let queues: Vec<_> = queues.lock().iter().filter_map(Weak::upgrade).collect();
            let ends: Vec<_> = queues.iter().filter_map(Timeline::end_so_far).collect();
            drop_after_holding(Stamp::events(&ends), value, self.waiting.clone());
        }
    }

    /// Waits for the releases that only commands hold back, and tells whether there were any.
    pub(crate) fn catch_up(&self) -> bool {
        const PATIENCE: Duration = Duration::from_secs(10);
        let are_done = || (Arc::strong_count(&self.waiting) == 1).then_some(());
        !self.has_gates() && are_done().is_none() && poll_for(PATIENCE, are_done).is_some()
    }
}
