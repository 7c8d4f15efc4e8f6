//! Watching a test program, and reading what the test harness prints.

use std::io::{self, BufRead, BufReader};
use std::process::{Command, Stdio};
use std::sync::mpsc::{self, RecvTimeoutError};
use std::thread;
use std::time::{Duration, Instant};

use anyhow::{Context, Result};
use ocl_testkit::Skip;

use crate::process::cannot_start;

/// What one program reported.
#[derive(Default)]
pub(super) struct Run {
    /// Why the program as a whole failed.
    pub(super) failure: Option<String>,
    /// Whether the harness got to its closing line. Some drivers call `exit(0)`.
    pub(super) closed: bool,
    /// The closing lines' counts. A skipped test counts as passed there.
    pub(super) passed: usize,
    pub(super) failed: usize,
    /// The tests that were seen to end.
    pub(super) ended: Vec<String>,
    pub(super) skips: Vec<Skip>,
}

/// Runs a program for at most `limit`, showing all of its output but the routine lines.
pub(super) fn watch(mut command: Command, limit: Duration) -> Result<Run> {
    let (reader, writer) = io::pipe()?;
    command.stdin(Stdio::null());
    command.stdout(writer.try_clone()?).stderr(writer);
    let mut child = command.spawn().with_context(|| cannot_start(&command))?;
    // It holds the pipe open.
    drop(command);

    // Never joined: a hung program's own children may keep the pipe open.
    let (sender, lines) = mpsc::channel();
    thread::spawn(move || {
        let mut lines = BufReader::new(reader).split(b'\n').map_while(Result::ok);
        lines.try_for_each(|line| sender.send(line))
    });

    let mut run = Run::default();
    let deadline = Instant::now() + limit;
    while Instant::now() < deadline {
        match lines.recv_timeout(Duration::from_millis(100)) {
            Ok(line) => {
                let line = String::from_utf8_lossy(&line);
                if !run.take_in(line.trim_end()) {
                    println!("{line}");
                }
            }
            Err(RecvTimeoutError::Timeout) => {}
            Err(RecvTimeoutError::Disconnected) => match child.try_wait()? {
                Some(status) => {
                    run.failure = (!status.success()).then(|| status.to_string());
                    return Ok(run);
                }
                None => thread::sleep(Duration::from_millis(5)),
            },
        }
    }
    child.kill()?;
    child.wait()?;
    run.failure = Some(format!("stopped after {limit:?}"));
    Ok(run)
}

impl Run {
    /// Notes what a line says, and returns whether it is routine.
    fn take_in(&mut self, line: &str) -> bool {
        if let Some(skip) = Skip::parse(line) {
            self.skips.push(skip);
            return true;
        }
        if let Some(counts) = line.strip_prefix("test result: ") {
            let count = |word| {
                let (before, _) = counts.split_once(word)?;
                before.rsplit(' ').next()?.parse::<usize>().ok()
            };
            self.closed = true;
            self.passed += count(" passed").unwrap_or(0);
            self.failed += count(" failed").unwrap_or(0);
            return false;
        }
        let result = line.strip_prefix("test ");
        if let Some((test, verdict)) = result.and_then(|rest| rest.split_once(" ... ")) {
            self.ended.push(test.replace(" - should panic", ""));
            return verdict == "ok";
        }
        matches!(line, "" | "ok") || line.starts_with("running ")
    }
}

#[cfg(all(test, unix))]
mod tests {
    use super::*;

    fn shell(script: &str, limit: Duration) -> Run {
        let mut command = Command::new("sh");
        command.args(["-c", script]);
        watch(command, limit).unwrap()
    }

    #[test]
    fn a_hung_program_fails() {
        let run = shell("exec sleep 60", Duration::from_millis(50));
        assert_eq!(run.failure.unwrap(), "stopped after 50ms");
    }

    #[test]
    fn both_streams_and_the_status_are_read() {
        let script = "printf 'test a ... '; echo '[skipped] a: needs pipes' >&2; exit 3";
        let run = shell(script, Duration::from_secs(600));
        assert_eq!(run.skips[0].reason, "pipes");
        assert_eq!(run.failure.unwrap(), "exit status: 3");
        assert!(!run.closed);
    }

    #[test]
    fn closing_lines_add_up() {
        let mut run = Run::default();
        run.take_in("test result: ok. 12 passed; 0 failed; 0 ignored");
        run.take_in("test result: FAILED. 3 passed; 2 failed; 0 ignored");
        assert_eq!((run.passed, run.failed, run.closed), (15, 2, true));
    }
}
