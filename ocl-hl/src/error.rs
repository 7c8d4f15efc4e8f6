//! The one error type of this crate and of the crates built on it.

use std::fmt;
use std::sync::Arc;

use ocl_core::{self as cl, ErrorCode};

/// The result of anything in this crate that can fail.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// What went wrong, for code that handles some failures and not others.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum ErrorKind {
    /// There is no OpenCL library, no driver, or no device that matches the choice.
    NoDevice,
    /// The device or its driver does not offer what was asked for.
    Unsupported,
    /// The device or the host has run out of memory.
    OutOfMemory,
    /// A range reaches outside its memory, or a size is past a limit.
    OutOfRange,
    /// Two lengths that must agree do not.
    LengthMismatch,
    /// An offset or an address lacks the alignment that the device or the type needs.
    Misaligned,
    /// An object was used with a queue or kernel of another context.
    WrongContext,
    /// The memory is still mapped.
    Mapped,
    /// The memory's access flags forbid this use.
    AccessDenied,
    /// No such kernel or parameter exists, or the arguments do not fit the parameters.
    Signature,
    /// The device cannot run this global or local size.
    WorkSize,
    /// A program did not compile or link.
    Build,
    /// A file could not be read.
    Io,
    /// An argument is invalid in a way that no other kind describes.
    InvalidInput,
    /// The command depended on a user event that was failed or dropped.
    Cancelled,
    /// A native kernel panicked.
    Panicked,
    /// The time allowed for a wait ran out. The work goes on.
    Timeout,
    /// The driver refused a call or failed a command. [`Error::code`] says how.
    Driver,
}

/// A failure: what was asked, what stood in the way, and the driver's code if it gave one.
///
/// `Debug` prints the same text as `Display`, so returning it from `main` reads well.
///
/// ```
/// use ocl_hl::{Buffer, ErrorKind, Queue};
///
/// let queue = Queue::auto()?;
/// let mut buffer = Buffer::<u8>::zeroed(&queue, 4)?;
/// let error = buffer.fill(&queue, 2..9, 1).unwrap_err();
/// assert_eq!(error.kind(), ErrorKind::OutOfRange);
/// # Ok::<(), ocl_hl::Error>(())
/// ```
#[derive(Clone)]
pub struct Error(Arc<Details>);

#[derive(Clone)]
struct Details {
    kind: ErrorKind,
    message: String,
    cause: Option<Arc<dyn std::error::Error + Send + Sync>>,
    code: Option<ErrorCode>,
    function: Option<&'static str>,
}

impl Error {
    /// An error of `kind` that reads as `message`.
    #[cold]
    pub fn new(kind: ErrorKind, message: impl fmt::Display) -> Self {
        let message = message.to_string();
        Self(Arc::new(Details { kind, message, cause: None, code: None, function: None }))
    }

    /// Puts what was being done in front of the message.
    #[cold]
    #[must_use]
    pub fn during(mut self, activity: impl fmt::Display) -> Self {
        let details = Arc::make_mut(&mut self.0);
        details.message = format!("{activity}: {}", details.message);
        self
    }

    /// Replaces the kind and the message, and keeps the driver's code and function.
    #[cold]
    #[must_use]
    pub fn explained(mut self, kind: ErrorKind, message: impl fmt::Display) -> Self {
        let details = Arc::make_mut(&mut self.0);
        (details.kind, details.message) = (kind, message.to_string());
        self
    }

    /// Attaches a value that [`Error::cause`] gives back.
    #[cold]
    #[must_use]
    pub fn caused_by(mut self, cause: impl std::error::Error + Send + Sync + 'static) -> Self {
        Arc::make_mut(&mut self.0).cause = Some(Arc::new(cause));
        self
    }

    /// A command that the driver accepted and later ended with `status`.
    #[cold]
    pub(crate) fn from_status(status: ErrorCode) -> Self {
        let mut error = Self::new(kind_of(status), format_args!("a command failed: {status}"));
        Arc::make_mut(&mut error.0).code = Some(status);
        error
    }

    /// What went wrong.
    pub fn kind(&self) -> ErrorKind {
        self.0.kind
    }

    /// The driver's code, if the driver reported this failure.
    pub fn code(&self) -> Option<ErrorCode> {
        self.0.code
    }

    /// The OpenCL function that failed or was refused, if one did.
    pub fn function(&self) -> Option<&'static str> {
        self.0.function
    }

    /// The details behind this error, if they are an `E`: an [`ocl_core::Error`] or a
    /// [`std::io::Error`], for example. The message already includes their text.
    pub fn cause<E: std::error::Error + 'static>(&self) -> Option<&E> {
        self.0.cause.as_deref()?.downcast_ref()
    }
}

fn kind_of(code: ErrorCode) -> ErrorKind {
    match code {
        ErrorCode::MEM_OBJECT_ALLOCATION_FAILURE | ErrorCode::OUT_OF_HOST_MEMORY => {
            ErrorKind::OutOfMemory
        }
        _ => ErrorKind::Driver,
    }
}

fn core_kind(error: &cl::Error) -> ErrorKind {
    use cl::Problem::{HostTooShort, LengthMismatch, Overflow};
    match (error, error.problem()) {
        (cl::Error::Build { .. } | cl::Error::Binary { .. }, _) => ErrorKind::Build,
        (cl::Error::Library(_), _) => ErrorKind::NoDevice,
        (cl::Error::MissingFunction(_) | cl::Error::Unsupported { .. }, _) => {
            ErrorKind::Unsupported
        }
        (_, Some(HostTooShort { .. } | LengthMismatch { .. })) => ErrorKind::LengthMismatch,
        (_, Some(Overflow(_))) => ErrorKind::OutOfRange,
        (_, Some(_)) => ErrorKind::InvalidInput,
        _ => error.code().map_or(ErrorKind::Driver, kind_of),
    }
}

impl From<cl::Error> for Error {
    #[cold]
    fn from(error: cl::Error) -> Self {
        Self(Arc::new(Details {
            kind: core_kind(&error),
            message: error.to_string(),
            code: error.code(),
            function: error.function(),
            cause: Some(Arc::new(error)),
        }))
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0.message)
    }
}

impl fmt::Debug for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

impl std::error::Error for Error {}

/// Returns an error of the named kind with a formatted message.
#[doc(hidden)]
#[macro_export]
macro_rules! __refuse {
    ($kind:ident, $($message:tt)+) => {
        return Err($crate::Error::new($crate::ErrorKind::$kind, format_args!($($message)+)))
    };
}
#[doc(inline)]
pub use __refuse as refuse;
