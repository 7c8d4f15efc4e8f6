//! The one error type.

use ocl_sys::{LoadError, MissingFunction};

use crate::info::Item;
use crate::{Capabilities, ErrorCode, Need};

/// The result of every function here.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// Why a call failed.
///
/// ```
/// use ocl_core::{Error, ErrorCode};
///
/// let error = Error::Driver { function: "clCreateBuffer", code: ErrorCode::INVALID_BUFFER_SIZE };
/// assert_eq!(error.code(), Some(ErrorCode(-61)));
/// assert!(error.to_string().starts_with("clCreateBuffer: CL_INVALID_BUFFER_SIZE (-61): the size"));
/// ```
#[derive(Clone, Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// The driver returned an error code.
    #[error("{function}: {code}")]
    Driver {
        /// The C function.
        function: &'static str,
        /// What it returned.
        code: ErrorCode,
    },
    /// A program failed to build, compile or link.
    #[error("{function}: {code}\n{log}")]
    Build {
        /// The C function.
        function: &'static str,
        /// What it returned.
        code: ErrorCode,
        /// The devices' logs, as far as the driver kept them.
        log: Box<str>,
    },
    /// The driver refused a program binary.
    #[error("clCreateProgramWithBinary: {code}; each device's status: {statuses:?}")]
    Binary {
        /// What the call returned.
        code: ErrorCode,
        /// Each device's status, in the order given.
        statuses: Box<[ErrorCode]>,
    },
    /// The OpenCL library could not be opened.
    #[error("{0}")]
    Library(&'static LoadError),
    /// The OpenCL library, or the platform, lacks the function.
    #[error("{0}")]
    MissingFunction(MissingFunction),
    /// The device or platform does not offer what the call needs. The driver was not called.
    #[error("{function} needs {need}, which {subject} does not offer")]
    Unsupported {
        /// The C function, or the name of the query.
        function: &'static str,
        /// What is missing.
        need: Need,
        /// The device or platform that lacks it.
        subject: &'static Capabilities,
    },
    /// An argument failed a check. The driver was not called.
    #[error("{function}: {problem}")]
    InvalidArgument {
        /// The C function.
        function: &'static str,
        /// What is wrong.
        problem: Box<Problem>,
    },
    /// The driver reported success, but its answer is null or malformed.
    #[error("{function}: the driver reported success, but its answer is null or malformed")]
    BadReply {
        /// The C function, or the name of the query.
        function: &'static str,
    },
}

impl Error {
    /// The driver's error code, if the driver gave one.
    pub fn code(&self) -> Option<ErrorCode> {
        match self {
            Self::Driver { code, .. } | Self::Build { code, .. } | Self::Binary { code, .. } => {
                Some(*code)
            }
            _ => None,
        }
    }

    /// The C function that failed or was refused. `None` if there is no library to call.
    pub fn function(&self) -> Option<&'static str> {
        match self {
            Self::Driver { function, .. }
            | Self::Build { function, .. }
            | Self::Unsupported { function, .. }
            | Self::InvalidArgument { function, .. }
            | Self::BadReply { function } => Some(function),
            Self::Binary { .. } => Some("clCreateProgramWithBinary"),
            Self::MissingFunction(missing) => Some(missing.name()),
            Self::Library(_) => None,
        }
    }

    /// What was wrong with an argument, if that is why the call failed.
    pub fn problem(&self) -> Option<&Problem> {
        match self {
            Self::InvalidArgument { problem, .. } => Some(problem),
            _ => None,
        }
    }
}

// Not `#[from]`: that would make them sources too, and reports would print them twice.
impl From<&'static LoadError> for Error {
    fn from(error: &'static LoadError) -> Self {
        Self::Library(error)
    }
}

impl From<MissingFunction> for Error {
    fn from(error: MissingFunction) -> Self {
        Self::MissingFunction(error)
    }
}

/// What a check found wrong with an argument.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum Problem {
    /// The driver would read or write past the end of a host slice.
    #[error("the host slice holds {given} bytes, but {needed} are needed")]
    HostTooShort {
        /// The bytes that the call spans.
        needed: usize,
        /// The bytes in the slice.
        given: usize,
    },
    /// Rows or slices would overlap.
    #[error("the {what} pitch is {pitch} bytes, but one {what} takes {needed}")]
    PitchTooSmall {
        /// `"row"` or `"slice"`.
        what: &'static str,
        /// The pitch that was given.
        pitch: usize,
        /// The least that would do.
        needed: usize,
    },
    /// The named quantity does not fit its integer type.
    #[error("the {0} is too large to represent")]
    Overflow(&'static str),
    /// The named size is zero, or the named list is empty.
    #[error("the {0} must not be zero or empty")]
    Empty(&'static str),
    /// The driver would cut a string short.
    #[error("there is a NUL at byte {position} of the {what}; remove it")]
    InteriorNul {
        /// Which string.
        what: &'static str,
        /// The offset of its first NUL.
        position: usize,
    },
    /// Two lengths that must match do not.
    #[error("the length of the {what} is {given}, but must be {expected}")]
    LengthMismatch {
        /// Which list.
        what: &'static str,
        /// Its length.
        given: usize,
        /// The length of the list that it goes with.
        expected: usize,
    },
    /// Flags or arguments contradict each other, as the text says.
    #[error("{0}")]
    Conflict(&'static str),
    /// A fill's pattern has a size that OpenCL does not allow, or does not tile the range.
    #[error(
        "cannot fill {size} bytes at {offset} with a {pattern}-byte pattern: its size must be a \
         power of two up to 128 that divides both"
    )]
    FillPattern {
        /// The pattern's size in bytes.
        pattern: usize,
        /// Where the fill starts.
        offset: usize,
        /// The bytes to fill.
        size: usize,
    },
    /// The format's pixel size is unknown, so host memory cannot be checked against it.
    #[error("{0:?} has no known pixel size; create the image without host data, then write to it")]
    UnknownPixelSize(crate::ImageFormat),
}

impl Problem {
    /// This problem, as the error of a call to `function`.
    #[cold]
    pub fn at(self, function: &'static str) -> Error {
        Error::InvalidArgument { function, problem: Box::new(self) }
    }
}

/// Turns the code that `function` returned into a result.
#[inline]
pub(crate) fn status(function: &'static str, code: i32) -> Result<()> {
    if code == 0 { Ok(()) } else { Err(Error::Driver { function, code: ErrorCode(code) }) }
}

/// Runs a call that returns an object and writes its code through a pointer.
#[inline]
pub(crate) fn created<T: Item>(
    function: &'static str,
    call: impl FnOnce(*mut i32) -> T::Raw,
) -> Result<T> {
    let mut code = 0;
    let raw = call(&mut code);
    status(function, code)?;
    T::decode(raw).ok_or(Error::BadReply { function })
}

/// Takes one error code to mean "there is none", and gives the empty value for it.
pub(crate) fn or_absent<T: Default>(result: Result<T>, absent: ErrorCode) -> Result<T> {
    match result {
        Err(error) if error.code() == Some(absent) => Ok(T::default()),
        other => other,
    }
}
