//! Rules, and the closures behind them.

use crate::function::Pattern;
use crate::{Call, FAULTS, Faults, Reply, lock};
use std::fmt;
use std::sync::{Arc, Mutex};

type Handler = dyn Fn(&Call) -> Option<Reply> + Send + Sync;

pub(crate) struct Hook {
    pub(crate) pattern: Pattern,
    handler: Box<Handler>,
    hits: Hits,
}

impl Hook {
    pub(crate) fn run(&self, call: &Call) -> Reply {
        (self.handler)(call).unwrap_or_else(|| call.forward())
    }
}

/// The calls that a rule has acted on.
#[derive(Clone, Default)]
pub(crate) struct Hits(Arc<Mutex<Vec<&'static str>>>);

impl Hits {
    pub(crate) fn add(&self, call: &Call) {
        lock(&self.0).push(call.name());
    }
}

/// A change to the driver's behaviour. It lasts until it is removed; dropping this does nothing.
#[derive(Clone)]
pub struct Rule(Arc<Hook>);

impl Rule {
    /// The names of the calls that the rule has acted on, in order.
    pub fn hits(&self) -> Vec<&'static str> {
        lock(&self.0.hits.0).clone()
    }

    /// Ends the rule, and returns its [`hits`](Self::hits).
    pub fn remove(self) -> Vec<&'static str> {
        lock(&FAULTS.hooks).retain(|hook| !Arc::ptr_eq(hook, &self.0));
        self.hits()
    }
}

impl fmt::Debug for Rule {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Rule").field("hits", &self.hits()).finish_non_exhaustive()
    }
}

impl Faults {
    /// Runs `hook` in place of these functions, on the caller's thread and with no lock held. It
    /// may [`forward`](Call::forward) the call. A panic in it aborts the process.
    #[track_caller]
    pub fn intercept(
        &self,
        functions: &str,
        hook: impl Fn(&Call) -> Reply + Send + Sync + 'static,
    ) -> Rule {
        self.rule(functions, move |call| Some(hook(call)))
    }

    /// Adds a rule that acts on the calls which it answers, and forwards the rest.
    #[track_caller]
    pub(crate) fn rule(
        &self,
        functions: &str,
        handler: impl Fn(&Call) -> Option<Reply> + Send + Sync + 'static,
    ) -> Rule {
        let hits = Hits::default();
        self.rule_with_hits(functions, hits.clone(), move |call| {
            handler(call).inspect(|_| hits.add(call))
        })
    }

    /// Adds a rule that records its own hits.
    #[track_caller]
    pub(crate) fn rule_with_hits(
        &self,
        functions: &str,
        hits: Hits,
        handler: impl Fn(&Call) -> Option<Reply> + Send + Sync + 'static,
    ) -> Rule {
        let (pattern, handler) = (Pattern::new(functions), Box::new(handler));
        let hook = Arc::new(Hook { pattern, handler, hits });
        lock(&self.hooks).push(hook.clone());
        Rule(hook)
    }
}
