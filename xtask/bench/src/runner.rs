//! Running the cases that were asked for.

use std::time::Duration;

use anyhow::{Context, Result};

use crate::host::Host;
use crate::library::Name;
use crate::measure::{Timing, Trial, measure};
use crate::report::{Detail, Report};
use crate::size::Span;

/// The trials of a case: `$trial` for each of the libraries, which stand in as `$library`.
macro_rules! trials {
    ([$($each:expr),+], |$library:ident| $trial:expr) => {
        Ok(vec![$({
            let $library = $each;
            let name = $crate::library::name_of($library);
            (name, anyhow::Context::context($trial, name)?)
        }),+])
    };
}
pub(crate) use trials;

pub struct Case {
    name: String,
    /// What it needs of the host's memory.
    span: Option<Span>,
    operations: u32,
    counts_cpu: bool,
}

impl Case {
    pub fn new(name: impl Into<String>) -> Self {
        Self { name: name.into(), span: None, operations: 1, counts_cpu: false }
    }

    pub fn moving(self, span: Span) -> Self {
        Self { span: Some(span), ..self }
    }

    /// A run does this many operations, and the time of one is reported.
    pub fn per(self, operations: u32) -> Self {
        Self { operations, ..self }
    }

    /// Adds a row for the processor time of the whole process.
    pub fn counting_cpu(self, counts_cpu: bool) -> Self {
        Self { counts_cpu, ..self }
    }
}

pub struct Runner {
    pub filters: Vec<String>,
    pub budget: Duration,
    pub host: Host,
    pub report: Report,
}

impl Runner {
    /// Sets the case up and measures it, unless the filters or an earlier case of that name rule it out.
    pub fn run<'a>(
        &mut self,
        case: Case,
        trials: impl FnOnce(&Host) -> Result<Vec<(Name, Trial<'a>)>>,
    ) -> Result<()> {
        let cpu_name = format!("{}: host CPU", case.name);
        let name = if case.counts_cpu { &cpu_name } else { &case.name }.to_lowercase();
        let matches = |filter: &String| name.contains(&filter.to_lowercase());
        let is_wanted = self.filters.is_empty() || self.filters.iter().any(matches);
        // Two sizes can shrink to the same one.
        if !is_wanted || self.report.has(&case.name) {
            return Ok(());
        }
        self.host.grow_to(case.span.map_or(0, Span::end));
        let timings = trials(&self.host)
            .and_then(|trials| measure(trials, &mut self.host, self.budget, case.counts_cpu))
            .with_context(|| case.name.clone())?;
        let column = |of: &dyn Fn(&Timing) -> f64| {
            timings.iter().map(|timing| (timing.library, of(timing))).collect()
        };
        let detail = case.span.map_or(Detail::None, |span| Detail::Bytes(span.bytes));
        let seconds = column(&|timing| timing.wall / f64::from(case.operations));
        self.report.add(case.name, seconds, detail)?;
        if case.counts_cpu {
            let shares = Detail::Shares(column(&|timing| timing.cpu / timing.wall));
            self.report.add(cpu_name, column(&|timing| timing.cpu), shares)?;
        }
        Ok(())
    }
}
