use std::cell::Cell;
use std::env;
use std::process::{self, Command, Output};

use crate::program::{output_of, text, this_program};
use crate::{Outcome, Skip};

/// The variable that turns leak detection off, for a test of `mem::forget` in [`in_own_process`].
pub const LEAKS_ON_PURPOSE: (&str, &str) = ("LSAN_OPTIONS", "detect_leaks=0");

/// Tells a child which of the test's calls it was started for.
const CALL: &str = "OCL_TEST_CALL";
/// Tells a body that returned from a driver that called `exit(0)`.
const FINISHED: &str = "[body returned]";

/// Runs `body` alone in a child process that has these variables, and passes on its failure and
/// its skips. A child that hangs fails the test.
///
/// The child runs the test again from the top, passes over earlier calls of this function, and
/// exits after `body`. So a value that differs between runs, such as a temporary path, must reach
/// `body` through a variable. The child's own temporary files are removed afterwards.
#[track_caller]
pub fn in_own_process<R: Outcome>(variables: &[(&str, &str)], body: impl FnOnce() -> R) -> R {
    let marked = || {
        body().assert_passed();
        println!("{FINISHED}");
    };
    if let Some(output) = run(variables, marked) {
        let (status, text) = (output.status, text(&output));
        assert!(
            status.success() && text.contains(FINISHED),
            "the test's own process did not finish ({status}):\n{text}"
        );
        text.lines().filter_map(Skip::parse).for_each(|skip| skip.print());
        // The harness shows this on request.
        print!("{}", String::from_utf8_lossy(&output.stdout).replace(FINISHED, ""));
    }
    R::passed()
}

/// Like [`in_own_process`], but leaves the child's status and output for the test to judge.
///
/// The status is 0 if `body` succeeds and 101 if it fails. Standard output starts with the
/// harness's own words. No other child can follow this one in the same test.
#[track_caller]
pub fn own_process_output<R: Outcome>(
    variables: &[(&str, &str)],
    body: impl FnOnce() -> R,
) -> Output {
    run(variables, || body().assert_passed())
        .expect("no other child can follow `own_process_output`: give each its own test")
}

/// A command that runs the running test alone. The test tells by a variable that it is the child.
pub fn this_test() -> Command {
    let mut command = this_program();
    command.args([&crate::test_name(), "--exact", "--nocapture", "--quiet"]);
    command
}

/// Returns `None` in a child that was started for a later call.
#[track_caller]
fn run(variables: &[(&str, &str)], body: impl FnOnce()) -> Option<Output> {
    thread_local!(static CALLS: Cell<u32> = const { Cell::new(0) });
    let call = CALLS.replace(CALLS.get() + 1);
    if let Ok(wanted) = env::var(CALL) {
        let wanted: u32 = wanted.parse().expect("the parent passes a number");
        assert!(call <= wanted, "a child cannot have a child of its own");
        if call < wanted {
            return None;
        }
        body();
        process::exit(0);
    }
    let scratch = tempfile::tempdir().expect("no temporary folder");
    Some(output_of(
        this_test()
            .env(CALL, call.to_string())
            .env(if cfg!(windows) { "TMP" } else { "TMPDIR" }, scratch.path())
            .envs(variables.iter().copied()),
    ))
}
