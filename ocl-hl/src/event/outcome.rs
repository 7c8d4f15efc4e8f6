//! Failures that this library passes from one command to the next, since drivers disagree on that.

use std::sync::{Arc, OnceLock};

use super::{End, Fence};
use crate::Result;

/// Something that later results rest on, and that may yet fail.
#[derive(Clone)]
pub(crate) enum Outcome {
    /// Decided by the host: a user event, a native kernel or a background transfer.
    Host(Arc<OnceLock<Result<()>>>),
    /// Decided by how a command ends.
    Device(Arc<Fence>),
}

impl Outcome {
    pub(crate) fn undecided() -> Self {
        Self::Host(Arc::default())
    }

    /// The first decision stands.
    pub(crate) fn decide(&self, result: Result<()>) {
        if let Self::Host(cell) = self {
            cell.get_or_init(|| result);
        }
    }

    pub(crate) fn get(&self) -> Option<Result<()>> {
        match self {
            Self::Host(cell) => cell.get().cloned(),
            Self::Device(fence) => fence.poll().map(End::result),
        }
    }
}

impl PartialEq for Outcome {
    fn eq(&self, other: &Self) -> bool {
        match (self, other) {
            (Self::Host(a), Self::Host(b)) => Arc::ptr_eq(a, b),
            (Self::Device(a), Self::Device(b)) => Arc::ptr_eq(a, b),
            _ => false,
        }
    }
}

/// The outcomes that a command rests on. Nearly always empty, and then it allocates nothing.
#[derive(Clone, Default)]
pub(crate) struct Outcomes(Vec<Outcome>);

impl Outcomes {
    #[inline]
    pub(crate) fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub(crate) fn insert(&mut self, outcome: Outcome) {
        if !self.0.contains(&outcome) {
            self.0.push(outcome);
        }
    }

    #[inline]
    pub(crate) fn extend(&mut self, other: &Self) {
        other.0.iter().for_each(|outcome| self.insert(outcome.clone()));
    }

    /// The first failure so far.
    #[inline]
    pub(crate) fn check(&self) -> Result<()> {
        self.0.iter().try_for_each(|outcome| outcome.get().unwrap_or(Ok(())))
    }

    /// Forgets what has succeeded, and every failure but the first.
    #[inline]
    pub(crate) fn prune(&mut self) {
        let mut failed = false;
        self.0.retain(|outcome| match outcome.get() {
            None => true,
            Some(result) => result.is_err() && !std::mem::replace(&mut failed, true),
        });
    }

    /// Forgets what has been decided, either way.
    pub(crate) fn clear_decided(&mut self) {
        self.0.retain(|outcome| outcome.get().is_none());
    }
}
