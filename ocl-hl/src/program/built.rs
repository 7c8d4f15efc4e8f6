//! What the driver has made of a builder's input.

use std::sync::{Arc, OnceLock};

use ocl_core as cl;

use super::driver::{Handle, Step, Target};
use super::source::Unit;
use super::{BuildLog, ask};
use crate::Result;
use crate::context::NVIDIA;
use crate::owned::log_failure;
use crate::signature::{Answers, Question};

/// What a program was made of.
#[derive(Clone, Debug, Default)]
pub(super) struct Origin {
    /// Empty unless all of it is source.
    pub(super) units: Vec<Arc<Unit>>,
    pub(super) linked: bool,
    #[cfg(feature = "cache")]
    pub(super) cache: Option<super::cache::Cache>,
}

impl Origin {
    /// The source that the program itself is compiled from.
    pub(super) fn own_unit(&self) -> Option<&Unit> {
        self.units.first().filter(|_| !self.linked).map(Arc::as_ref)
    }
}

/// A program, a compiled source or a library.
pub(super) struct Built {
    pub(super) handle: Handle,
    pub(super) target: Target,
    pub(super) origin: Origin,
    pub(super) raw_log: String,
    log: OnceLock<BuildLog>,
}

impl Built {
    pub(super) fn new(handle: Handle, target: Target, origin: Origin, raw_log: String) -> Self {
        Self { handle, target, origin, raw_log, log: OnceLock::new() }
    }

    pub(super) fn log(&self) -> &BuildLog {
        self.log.get_or_init(|| {
            let read = |raw| BuildLog::read(raw, &self.target, self.origin.own_unit());
            let log = read(self.raw_log.clone());
            match log_failure(self.dropped_log()).flatten() {
                Some(dropped) => log.with_warnings_of(read(dropped)),
                None => log,
            }
        })
    }

    /// Rusticl keeps the compiler's log only if a build fails, and NVIDIA's cache keeps only its
    /// back end's. So a build is made to fail at its very end.
    fn dropped_log(&self) -> Result<Option<String>> {
        let Some(unit) = self.origin.own_unit().filter(|_| !self.raw_log.contains("warning:"))
        else {
            return Ok(None);
        };
        if !["rusticl", NVIDIA].contains(&&*self.target.platform_name()?) {
            return Ok(None);
        }
        // The typedef lets the last function be analysed before the error is read.
        let failing = format!("{}typedef int ocl_end;\n#error\n", unit.text);
        match self.target.run(Step::Build(self.target.create_from_text(&failing)?), &unit.options) {
            Err(cl::Error::Build { log, .. }) => Ok(Some(log.into())),
            other => Ok(other.map(|_| None)?),
        }
    }

    /// Puts the questions to each model of device, about each source.
    pub(super) fn ask(&self, questions: &[Question]) -> Result<Answers> {
        let mut answers = Answers::default();
        for target in self.target.each_model() {
            for unit in self.origin.units.iter().filter(|_| !questions.is_empty()) {
                let spellings = self.ask_one(&target, unit, questions)?;
                questions.iter().zip(spellings).for_each(|(asked, said)| answers.add(asked, &said));
            }
        }
        Ok(answers)
    }

    fn ask_one(&self, target: &Target, unit: &Unit, questions: &[Question]) -> Result<Vec<String>> {
        let ask = || ask::ask(target, unit, !self.origin.linked, questions);
        #[cfg(feature = "cache")]
        if let Some(cache) = &self.origin.cache {
            return cache.answers(target, unit, questions, ask);
        }
        ask()
    }
}
