//! Building the test programs once, and running them on any driver.

use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::Duration;
use std::{panic, slice, thread};

use anyhow::{Context, Result};
use serde_json::Value;

use super::{Report, harness};
use crate::process::CommandExt;
use crate::with_driver;
use crate::workspace::{Package, Workspace, text};

pub(crate) struct Suite<'a> {
    pub(super) workspace: &'a Workspace,
    pub(super) binaries: Vec<Binary<'a>>,
    pub(super) examples: Vec<PathBuf>,
}

/// One test program.
pub(crate) struct Binary<'a> {
    pub(super) package: &'a Package,
    pub(super) target: String,
    path: PathBuf,
    /// Those that the filters select.
    tests: Vec<String>,
}

/// Where and how test programs run.
pub(crate) struct Setting {
    /// Its column in the table of skips.
    pub(crate) label: &'static str,
    /// `None` is the system's own.
    pub(crate) driver: Option<&'static str>,
    pub(crate) variables: Vec<(&'static str, OsString)>,
    pub(crate) arguments: &'static [&'static str],
    /// After this long, a program counts as hung.
    pub(crate) limit: Duration,
}

impl Setting {
    pub(crate) fn system() -> Self {
        Self {
            label: "system",
            driver: None,
            variables: Vec::new(),
            arguments: &[],
            limit: Duration::from_secs(600),
        }
    }

    pub(super) fn driver(name: &'static str) -> Self {
        Self { label: name, driver: Some(name), ..Self::system() }
    }

    pub(super) fn command(&self, workspace: &Workspace, program: &Path) -> Command {
        let mut command = match self.driver {
            Some(driver) => with_driver::command(workspace, driver, program),
            None => Command::new(program),
        };
        command.envs(self.variables.iter().cloned());
        command
    }
}

impl<'a> Suite<'a> {
    /// Builds what a `cargo test` command selects, with every feature.
    pub(crate) fn build(
        workspace: &'a Workspace,
        cargo_test: &mut Command,
        filters: &[&str],
    ) -> Result<Self> {
        let messages = cargo_test
            .args(["--all-features", "--no-run"])
            .arg("--message-format=json-render-diagnostics")
            .read()?;
        let (mut binaries, mut examples) = (Vec::new(), Vec::new());
        for line in messages.lines() {
            let message: Value = serde_json::from_str(line)?;
            let Some(path) = message["executable"].as_str() else {
                continue;
            };
            if message["profile"]["test"] == true {
                let mut packages = workspace.packages.iter();
                let package = packages.find(|package| package.0["id"] == message["package_id"]);
                binaries.push(Binary {
                    package: package.with_context(|| format!("{path} has no package"))?,
                    target: text(&message["target"]["name"]).into(),
                    path: path.into(),
                    tests: list_tests(path, filters)?,
                });
            } else if message["target"]["kind"][0] == "example" {
                examples.push(path.into());
            }
        }
        binaries.sort_by_key(Binary::name);
        examples.sort();
        Ok(Self { workspace, binaries, examples })
    }

    /// Runs the wanted tests. Their failures go to the report.
    pub(crate) fn run(
        &self,
        setting: &Setting,
        wanted: impl Fn(&Binary, &str) -> bool,
        report: &mut Report,
    ) -> Result<()> {
        self.run_side_by_side(slice::from_ref(setting), wanted, report)
    }

    /// Like `run`, with each program running in all of these settings at once.
    pub(super) fn run_side_by_side(
        &self,
        settings: &[Setting],
        wanted: impl Fn(&Binary, &str) -> bool,
        report: &mut Report,
    ) -> Result<()> {
        for binary in &self.binaries {
            let tests = binary.tests.iter().map(String::as_str);
            let tests: Vec<_> = tests.filter(|test| wanted(binary, test)).collect();
            if tests.is_empty() {
                continue;
            }
            let start = |setting: &Setting| {
                println!("== {} on {}", binary.name(), setting.label);
                let (command, limit) = (self.command(binary, &tests, setting), setting.limit);
                thread::spawn(move || harness::watch(command, limit))
            };
            let watchers: Vec<_> = settings.iter().map(start).collect();
            for (setting, watcher) in settings.iter().zip(watchers) {
                let run = watcher.join().unwrap_or_else(|panic| panic::resume_unwind(panic))?;
                report.add(setting.label, &binary.name(), &tests, &run);
            }
        }
        Ok(())
    }

    fn command(&self, binary: &Binary, tests: &[&str], setting: &Setting) -> Command {
        let mut command = setting.command(self.workspace, &binary.path);
        command
            .current_dir(binary.package.folder())
            .env("CARGO_MANIFEST_DIR", binary.package.folder())
            .env("CARGO_PKG_NAME", binary.package.name())
            .args(setting.arguments)
            .args(["--include-ignored", "--exact"])
            .args(tests);
        command
    }
}

impl Binary<'_> {
    pub(super) fn name(&self) -> String {
        format!("{}/{}", self.package.name(), self.target)
    }
}

fn list_tests(program: &str, filters: &[&str]) -> Result<Vec<String>> {
    let listing = Command::new(program).arg("--list").args(filters).read()?;
    let names = listing.lines().filter_map(|line| line.strip_suffix(": test"));
    Ok(names.map(String::from).collect())
}
