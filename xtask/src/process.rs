//! Running other programs.

use std::env;
use std::process::{Command, ExitCode, ExitStatus, Stdio};

use anyhow::{Context, Result, ensure};

/// The cargo that started this program.
pub(crate) fn cargo() -> Command {
    Command::new(env::var_os("CARGO").unwrap_or_else(|| "cargo".into()))
}

/// Ways to run a command whose errors name it.
pub(crate) trait CommandExt {
    /// Runs it, and fails if it does.
    fn run(&mut self) -> Result<()>;

    /// Like `run`, and returns its standard output without the last line end.
    fn read(&mut self) -> Result<String>;

    /// Runs a program that reports its own errors, and returns its exit code.
    fn hand_over(&mut self) -> Result<ExitCode>;
}

impl CommandExt for Command {
    fn run(&mut self) -> Result<()> {
        let status = self.status().with_context(|| cannot_start(self))?;
        check(self, status)
    }

    fn read(&mut self) -> Result<String> {
        let output = self.stderr(Stdio::inherit()).output();
        let output = output.with_context(|| cannot_start(self))?;
        check(self, output.status)?;
        Ok(String::from_utf8_lossy(&output.stdout).trim_end().into())
    }

    fn hand_over(&mut self) -> Result<ExitCode> {
        let status = self.status().with_context(|| cannot_start(self))?;
        match status.code().and_then(|code| u8::try_from(code).ok()) {
            Some(code) => Ok(code.into()),
            None => check(self, status).map(|()| ExitCode::SUCCESS),
        }
    }
}

pub(crate) fn cannot_start(command: &Command) -> String {
    format!("cannot start {}", command.get_program().display())
}

fn check(command: &Command, status: ExitStatus) -> Result<()> {
    let words = [command.get_program()].into_iter().chain(command.get_args());
    let words: Vec<_> = words.map(|word| word.to_string_lossy()).collect();
    ensure!(status.success(), "`{}` failed ({status})", words.join(" "));
    Ok(())
}
