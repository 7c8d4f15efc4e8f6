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

/// The examples that cannot run on Oclgrind, each with what it needs.
const BEYOND_OCLGRIND: &[(&str, &str)] = &[("svm_list", "SVM")];

/// An example that no test ran is run alone, unless filters have chosen among the tests.
pub(super) fn run(suite: &Suite, is_filtered: bool, report: &mut Report) -> Result<()> {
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
            if is_filtered {
                println!("{name}: no selected test runs it");
                continue;
            }
            if let Some((_, need)) = BEYOND_OCLGRIND.iter().find(|(beyond, _)| *beyond == name) {
                report.add_unsupported(OCLGRIND, format!("the kernel check of {name}"), need);
                continue;
            }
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
            report.fail(format!(
                "the kernels of {name} are unchecked: no test runs it on Oclgrind, and alone it \
                 fails ({failure})"
            ));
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
