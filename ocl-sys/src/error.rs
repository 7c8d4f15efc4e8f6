//! Why a library or a function could not be loaded.

use crate::library::LIBRARY_VARIABLE;
use std::error::Error;
use std::fmt;
use std::path::{Path, PathBuf};

/// No OpenCL library could be opened.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct LoadError {
    pub(crate) attempts: Vec<(PathBuf, String)>,
    pub(crate) advice: Advice,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Advice {
    None,
    Install,
    FixVariable,
}

impl LoadError {
    /// Each library that was tried, in order, with the system's reason for refusing it.
    pub fn attempts(&self) -> impl Iterator<Item = (&Path, &str)> {
        self.attempts.iter().map(|(path, reason)| (path.as_path(), reason.as_str()))
    }
}

impl fmt::Display for LoadError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("cannot open an OpenCL library")?;
        for (path, reason) in self.attempts() {
            write!(f, "; tried {} ({reason})", path.display())?;
        }
        match self.advice {
            Advice::None => Ok(()),
            Advice::Install => write!(
                f,
                ". Install your GPU's OpenCL driver, or PoCL to run on the CPU (on Debian and \
                 Ubuntu: `apt install pocl-opencl-icd`), or set {LIBRARY_VARIABLE} to a library"
            ),
            Advice::FixVariable => {
                write!(f, ". Correct {LIBRARY_VARIABLE}, or unset it to use the system's library")
            }
        }
    }
}

impl Error for LoadError {}

/// The library, or the platform that was asked through it, lacks a function.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct MissingFunction {
    // Thin references, because every call's `Result` has room for this error.
    pub(crate) name: &'static &'static str,
    pub(crate) library: &'static PathBuf,
    pub(crate) per_platform: bool,
}

impl MissingFunction {
    /// The function's C name.
    pub fn name(&self) -> &'static str {
        self.name
    }

    /// The library that was asked for it.
    pub fn library(&self) -> &'static Path {
        self.library
    }
}

impl fmt::Display for MissingFunction {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (name, library) = (self.name, self.library.display());
        if self.per_platform {
            write!(f, "the platform offers no extension function {name} (asked through {library})")
        } else {
            write!(f, "{library} has no function {name}; it takes a newer OpenCL library")
        }
    }
}

impl Error for MissingFunction {}
