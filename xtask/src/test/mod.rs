//! `cargo xtask test`

mod asan;
mod gl_guest;
mod harness;
mod kernels;
mod packages;
mod report;
mod suite;

use std::collections::BTreeSet;
use std::time::Duration;

use anyhow::Result;

pub(crate) use self::report::Report;
use self::suite::Binary;
pub(crate) use self::suite::{Setting, Suite};
use crate::device;
use crate::install::{self, Need};
use crate::with_driver::{DRIVERS, OCLGRIND, POCL3};
use crate::workspace::{ALL_BUT_GENERATOR, Workspace};

const TOOLS: Need = Need {
    name: "clinfo and Mesa's EGL",
    debian: &["clinfo", "libegl1", "libegl-mesa0", "libgl1", "libgl1-mesa-dri", "libopengl0"],
    elsewhere: &[
        ("dnf", "sudo dnf install clinfo mesa-libEGL mesa-dri-drivers"),
        ("pacman", "sudo pacman -S clinfo mesa"),
        ("zypper", "sudo zypper install clinfo Mesa-libEGL1 Mesa-dri"),
        ("brew", "brew install clinfo"),
    ],
};

/// With no option, every test runs on the system's driver.
#[derive(clap::Args)]
pub(crate) struct Args {
    /// Run only the tests whose names contain one of these
    filters: Vec<String>,
    /// Run on this driver in place of the system's, installing it on first use
    #[arg(long, value_name = "NAME", value_parser = DRIVERS)]
    driver: Vec<String>,
    /// Run on all five drivers, and fail if a test ran on none
    #[arg(long, conflicts_with = "driver")]
    all_drivers: bool,
    /// Like --all-drivers, less what a plain run has covered on a system whose driver is pocl3
    #[arg(long, conflicts_with_all = ["driver", "all_drivers"])]
    other_drivers: bool,
    /// Test true OpenGL sharing in an emulated machine, through EGL and GLX
    #[arg(long)]
    gl_guest: bool,
    /// Run on Oclgrind, and fail if an example's kernel races or goes out of bounds
    #[arg(long)]
    kernels: bool,
    /// Run under AddressSanitizer, with leak detection
    #[arg(long, conflicts_with_all = ["driver", "all_drivers", "other_drivers", "gl_guest", "kernels"])]
    asan: bool,
    /// Use each library from outside the checkout: as a package, and by git URL
    #[arg(long, exclusive = true)]
    packages: bool,
}

impl Args {
    fn drivers(&self) -> Vec<&'static str> {
        let wanted = |name: &&str| {
            self.all_drivers
                || (self.other_drivers && *name != POCL3)
                || self.driver.iter().any(|driver| driver == name)
                || (self.kernels && *name == OCLGRIND)
        };
        DRIVERS.into_iter().filter(wanted).collect()
    }
}

pub(crate) fn run(workspace: &Workspace, args: &Args) -> Result<()> {
    let filters: Vec<_> = args.filters.iter().map(String::as_str).collect();
    let drivers = args.drivers();
    let plain = drivers.is_empty() && !args.gl_guest;
    if plain || args.all_drivers {
        device::provide(workspace)?;
    }
    provide_tools(workspace);
    if args.packages {
        return packages::run(workspace);
    }
    if args.asan {
        return asan::run(workspace, &filters);
    }

    let suite = Suite::build(workspace, workspace.cargo("test").args(ALL_BUT_GENERATOR), &filters)?;
    let mut report = Report::default();
    if plain || args.all_drivers {
        let wanted = |binary: &Binary, test: &str| plain || !depends_on_driver(binary, test);
        suite.run(&Setting::system(), wanted, &mut report)?;
        doctests(workspace, &filters, &mut report)?;
    }
    for driver in drivers {
        if args.kernels && driver == OCLGRIND {
            kernels::run(&suite, !filters.is_empty(), &mut report)?;
        } else {
            suite.run(&Setting::driver(driver), depends_on_driver, &mut report)?;
        }
    }
    let is_everywhere = args.all_drivers || args.other_drivers;
    // Only the guest has true sharing, so it is the last chance of the tests that need it.
    if args.gl_guest || (is_everywhere && gl_guest::is_needed(&report)) {
        gl_guest::run(&suite, &mut report)?;
    }
    if args.other_drivers {
        run_what_is_left(&suite, &mut report)?;
    }
    if is_everywhere {
        report.fail_tests_that_ran_nowhere();
    }
    report.conclude()
}

/// Gives pocl3 the tests that every other driver skipped, to learn whether they run anywhere.
fn run_what_is_left(suite: &Suite, report: &mut Report) -> Result<()> {
    let left: BTreeSet<_> = report.tests_that_ran_nowhere().map(String::from).collect();
    let wanted = |binary: &Binary, test: &str| left.contains(&format!("{} {test}", binary.name()));
    suite.run(&Setting::driver(POCL3), wanted, report)
}

/// Tests of tools that open no device, and of what the compiler refuses, need to run only once.
fn depends_on_driver(binary: &Binary, test: &str) -> bool {
    let compiles = [&binary.target, test].map(|name| name.contains("compile_fail"));
    binary.package.uses_opencl() && !compiles.contains(&true)
}

/// Few tests need these, and they fail by themselves, so the others still get their run.
fn provide_tools(workspace: &Workspace) {
    if (install::is_debian() || !install::on_path("clinfo"))
        && let Err(error) = install::from_system(workspace, &TOOLS)
    {
        eprintln!("warning: some tests will fail: {error:#}");
    }
}

fn doctests(workspace: &Workspace, filters: &[&str], report: &mut Report) -> Result<()> {
    println!("== doctests");
    let mut cargo = workspace.cargo("test");
    cargo.args(ALL_BUT_GENERATOR).args(["--all-features", "--doc", "--no-fail-fast", "--"]);
    cargo.args(filters);
    let run = harness::watch(cargo, Duration::from_secs(900))?;
    report.add_doctests(&run);
    Ok(())
}
