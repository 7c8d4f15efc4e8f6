//! `cargo xtask stress`

use std::time::Duration;

use anyhow::Result;

use crate::device;
use crate::test::{Report, Setting, Suite};
use crate::workspace::Workspace;

pub(crate) fn run(workspace: &Workspace) -> Result<()> {
    device::provide(workspace)?;
    let mut build = workspace.cargo("test");
    build.args(["--release", "-p", "ocl-hl"]);
    let suite = Suite::build(
        workspace,
        &mut build,
        &["model::", "soak::", "fault_sweep::", "includes::random"],
    )?;
    let setting = Setting {
        variables: vec![("OCL_STRESS", "1".into())],
        // Each measures its process, or fills the device.
        arguments: &["--test-threads=1", "--show-output"],
        limit: Duration::from_secs(4 * 3600),
        ..Setting::system()
    };
    let mut report = Report::default();
    suite.run(&setting, |_, _| true, &mut report)?;
    report.conclude()
}
