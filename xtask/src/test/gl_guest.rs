//! `cargo xtask test --gl-guest`

use std::time::Duration;

use anyhow::{Result, ensure};

use super::{Binary, Report, Setting, Suite, depends_on_driver};
use crate::with_driver::GUEST;

const PROGRAM: &str = "ocl-gl/suite";
const SECONDS: u64 = 600;

pub(super) fn is_needed(report: &Report) -> bool {
    let mut tests = report.tests_that_ran_nowhere();
    tests.any(|test| test.starts_with(PROGRAM))
}

pub(super) fn run(suite: &Suite, report: &mut Report) -> Result<()> {
    let is_built = suite.binaries.iter().any(|binary| binary.name() == PROGRAM);
    ensure!(is_built, "there is no {PROGRAM} to run in the guest");
    let settings = [("guest-egl", "egl"), ("guest-glx", "glx")].map(|(label, api)| Setting {
        label,
        variables: vec![
            ("OCL_GL_TEST_API", api.into()),
            ("OCL_GL_TEST_MODE", "shared".into()),
            ("GUEST_SECONDS", SECONDS.to_string().into()),
        ],
        // The script stops the emulator itself. The rest is for the first installation.
        limit: Duration::from_secs(2 * SECONDS),
        ..Setting::driver(GUEST)
    });
    let wanted =
        |binary: &Binary, test: &str| binary.name() == PROGRAM && depends_on_driver(binary, test);
    // Each emulator keeps one core busy.
    suite.run_side_by_side(&settings, wanted, report)
}
