//! The end of a run: the table of skips, and the verdict.

use std::collections::BTreeMap;

use anyhow::{Result, ensure};
use ocl_testkit::{Cause, Extent};

use super::harness::Run;

#[derive(Default)]
pub(crate) struct Report {
    /// For each test, whether any driver ran it.
    ran: BTreeMap<String, bool>,
    /// For each test and reason, how much was left out on each driver.
    skips: BTreeMap<(String, String), BTreeMap<&'static str, Extent>>,
    /// The drivers that skipped anything, in the order of their runs.
    columns: Vec<&'static str>,
    failures: Vec<String>,
    passed: usize,
    failed: usize,
    skipped: usize,
}

impl Report {
    /// Adds the run of a program that was asked for these tests.
    pub(super) fn add(&mut self, driver: &'static str, program: &str, tests: &[&str], run: &Run) {
        let mut skipped = 0;
        for test in tests {
            let name = format!("{program} {test}");
            let mut ran = true;
            for skip in run.skips.iter().filter(|skip| skip.test == *test) {
                ran &= skip.extent != Extent::Test;
                let reason = format!("{}{}", skip.cause.label(), skip.reason);
                self.mark(driver, name.clone(), reason, skip.extent);
            }
            skipped += usize::from(!ran);
            *self.ran.entry(name).or_default() |= ran;
        }
        self.skipped += skipped;
        self.passed += run.passed.saturating_sub(skipped);
        self.failed += run.failed;

        let place = format!("{program} on {driver}");
        // Such a skip comes from a thread that the test started, so its test is unknown.
        for skip in (run.skips.iter()).filter(|skip| !tests.contains(&skip.test.as_str())) {
            self.fail(format!("{place}: a skip names no test: {skip}"));
        }
        if !run.closed {
            let ended = |test: &str| run.ended.iter().any(|ended| ended == test);
            let open = tests.iter().copied().filter(|test| !ended(test));
            let open = open.take(4).collect::<Vec<_>>().join(", ");
            let how = run.failure.as_deref().unwrap_or("exit status: 0");
            self.fail(format!("{place} ended early ({how}); first unfinished: {open}"));
        } else if let Some(failure) = &run.failure {
            self.fail(format!("{place} ({failure})"));
        }
    }

    /// Adds a check that is no test, and that this driver lacks the capability for.
    pub(super) fn add_unsupported(&mut self, driver: &'static str, check: String, need: &str) {
        self.mark(driver, check, format!("{}{need}", Cause::Unsupported.label()), Extent::Test);
        self.skipped += 1;
    }

    fn mark(&mut self, driver: &'static str, test: String, reason: String, extent: Extent) {
        self.skips.entry((test, reason)).or_default().insert(driver, extent);
        if !self.columns.contains(&driver) {
            self.columns.push(driver);
        }
    }

    pub(super) fn add_doctests(&mut self, run: &Run) {
        run.skips.iter().for_each(|skip| println!("{skip}"));
        self.passed += run.passed;
        self.failed += run.failed;
        if let Some(failure) = &run.failure {
            self.fail(format!("doctests ({failure})"));
        }
    }

    pub(super) fn fail(&mut self, failure: String) {
        self.failures.push(failure);
    }

    /// Each is the program's name, a space and the test's name.
    pub(super) fn tests_that_ran_nowhere(&self) -> impl Iterator<Item = &str> {
        let never = self.ran.iter().filter(|(_, ran)| !**ran);
        never.map(|(test, _)| test.as_str())
    }

    pub(super) fn fail_tests_that_ran_nowhere(&mut self) {
        let tests = self.tests_that_ran_nowhere();
        let failures: Vec<_> = tests.map(|test| format!("{test} ran on no driver")).collect();
        self.failures.extend(failures);
    }

    /// Prints the table and the counts, and fails if anything did.
    pub(crate) fn conclude(self) -> Result<()> {
        if !self.skips.is_empty() {
            print!("\nSkips (`test`: all of it, `case`: one case)\n{}", self.table());
        }
        let (passed, failed, skipped) = (self.passed, self.failed, self.skipped);
        println!("\n{passed} passed, {failed} failed, {skipped} skipped");
        ensure!(self.failures.is_empty(), "these failed:\n  {}", self.failures.join("\n  "));
        ensure!(passed + skipped > 0, "no test was selected");
        Ok(())
    }

    fn table(&self) -> String {
        let mut table = format!("{}  test: reason\n", self.columns.join("  "));
        for ((test, reason), row) in &self.skips {
            for driver in &self.columns {
                let mark = match row.get(driver) {
                    Some(Extent::Test) => "test",
                    Some(Extent::Case) => "case",
                    None => "-",
                };
                table += &format!("{mark:width$}  ", width = driver.len());
            }
            table += &format!("{test}: {reason}\n");
        }
        table
    }
}

#[cfg(test)]
mod tests {
    use ocl_testkit::Skip;

    use super::*;

    fn run(skips: &[&str]) -> Run {
        Run {
            closed: true,
            passed: 2,
            skips: skips.iter().filter_map(|line| Skip::parse(line)).collect(),
            ..Run::default()
        }
    }

    #[test]
    fn only_a_test_that_every_driver_skips_ran_nowhere() {
        let mut report = Report::default();
        let first = run(&["[skipped] a: needs pipes", "[skipped] b: needs SVM"]);
        let second = run(&["[skipped] a: needs pipes", "[case excluded] b: driver bug: hangs"]);
        report.add("pocl3", "suite", &["a", "b"], &first);
        report.add("intel", "suite", &["a", "b"], &second);
        report.fail_tests_that_ran_nowhere();
        assert_eq!(report.failures, ["suite a ran on no driver"]);
        assert_eq!((report.passed, report.skipped), (1, 3));
        assert_eq!(
            report.table(),
            "pocl3  intel  test: reason\n\
             test   test   suite a: needs pipes\n\
             -      case   suite b: driver bug: hangs\n\
             test   -      suite b: needs SVM\n"
        );
    }

    #[test]
    fn a_check_that_a_driver_cannot_make_is_in_the_table() {
        let mut report = Report::default();
        report.add_unsupported("oclgrind", "the check".into(), "SVM");
        report.fail_tests_that_ran_nowhere();
        assert_eq!((report.skipped, report.failures.len()), (1, 0));
        assert_eq!(report.table(), "oclgrind  test: reason\ntest      the check: needs SVM\n");
    }

    #[test]
    fn exiting_with_0_before_the_closing_line_fails() {
        let mut report = Report::default();
        let run = Run { ended: vec!["a".into()], ..Run::default() };
        report.add("pocl3", "suite", &["a", "b"], &run);
        assert_eq!(
            report.failures,
            ["suite on pocl3 ended early (exit status: 0); first unfinished: b"]
        );
    }
}
