//! Failures that this library passes from one command to the next, since drivers disagree on that.

use std::collections::HashSet;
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

    fn address(&self) -> usize {
        match self {
            Self::Host(cell) => Arc::as_ptr(cell).addr(),
            Self::Device(fence) => Arc::as_ptr(fence).addr(),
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
        self.address() == other.address()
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

    pub(crate) fn iter(&self) -> impl Iterator<Item = &Outcome> {
        self.0.iter()
    }

    pub(crate) fn insert(&mut self, outcome: Outcome) {
        if !self.0.contains(&outcome) {
            self.0.push(outcome);
        }
    }

    #[inline]
    pub(crate) fn extend(&mut self, other: &Self) {
        if !other.is_empty() {
            self.merge(other);
        }
    }

    /// In linear time: behind one user event, each command inherits from all before it.
    fn merge(&mut self, other: &Self) {
        let known: HashSet<_> = self.0.iter().map(Outcome::address).collect();
        self.0.extend(other.0.iter().filter(|new| !known.contains(&new.address())).cloned());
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

    /// Forgets what has been decided, and gives the first failure among that.
    pub(crate) fn take_decided(&mut self) -> Result<()> {
        let mut first = Ok(());
        self.0.retain(|outcome| {
            outcome.get().map(|result| first = first.clone().and(result)).is_none()
        });
        first
    }
}
