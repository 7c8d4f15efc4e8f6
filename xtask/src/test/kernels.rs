//! `cargo xtask test --kernels`
//!
//! The tests know what to give each example, so they run the examples, and the test kit turns
//! Oclgrind's checks on for those runs. Oclgrind writes a log for each run that opens a device.

use std::fs;
use std::path::Path;

use anyhow::Result;
use ocl_testkit::{KERNEL_LOGS, check_kernels};

use super::{Report, Setting, Suite, depends_on_driver, harness};
use crate::with_driver::OCLGRIND;

pub(super) fn run(suite: &Suite, report: &mut Report) -> Result<()> {
    let logs = tempfile::tempdir()?;
    let setting =
        Setting { variables: vec![(KERNEL_LOGS, logs.path().into())], ..Setting::driver(OCLGRIND) };
    suite.run(&setting, depends_on_driver, report)?;

    println!("== the examples' kernels under Oclgrind's bounds and race checks");
    for example in &suite.examples {
        let name = example.file_stem().unwrap_or_default().to_string_lossy();
        let folder = logs.path().join(&*name);
        let mut failure = None;
        if read_logs(&folder)?.is_empty() {
            let scratch = tempfile::tempdir()?;
            let mut command = setting.command(suite.workspace, example);
            check_kernels(command.current_dir(&scratch), &folder);
            failure = harness::watch(command, setting.limit)?.failure;
        }
        let findings = read_logs(&folder)?.concat();
        if !findings.is_empty() {
            let start: Vec<_> = findings.lines().take(40).collect();
            println!("{name}:\n{}", start.join("\n"));
            report.fail(format!("Oclgrind found faults in the kernels of {name}"));
        } else if let Some(failure) = failure {
            // Oclgrind is one OpenCL 1.2 device, which is not enough for every example.
            println!("{name}: NOT CHECKED: no test runs it here, and alone it fails ({failure})");
        } else {
            println!("{name}: clean");
        }
    }
    Ok(())
}

fn read_logs(folder: &Path) -> Result<Vec<String>> {
    fs::create_dir_all(folder)?;
    fs::read_dir(folder)?
        .map(|log| Ok(String::from_utf8_lossy(&fs::read(log?.path())?).into()))
        .collect()
}
