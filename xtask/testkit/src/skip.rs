use std::fmt;
use std::io::Write;

/// Skips the rest of the test unless the condition holds, naming the capability that the device
/// does not advertise. The name takes `format!` arguments.
///
/// ```
/// fn pipes_carry_packets(has_pipes: bool) -> std::io::Result<()> {
///     ocl_testkit::require!(has_pipes, "pipes");
///     Ok(())
/// }
/// ```
#[macro_export]
macro_rules! require {
    ($condition:expr, $($capability:tt)+) => {
        let advertised: bool = $condition;
        if !advertised {
            $crate::Skip::record($crate::Extent::Test, $crate::Cause::Unsupported, format!($($capability)+));
            return $crate::Outcome::passed();
        }
    };
}

/// Skips the rest of the test if the condition holds, naming the driver's bug. The name takes
/// `format!` arguments.
#[macro_export]
macro_rules! driver_bug {
    ($condition:expr, $($bug:tt)+) => {
        let affected: bool = $condition;
        if affected {
            $crate::Skip::record($crate::Extent::Test, $crate::Cause::DriverBug, format!($($bug)+));
            return $crate::Outcome::passed();
        }
    };
}

/// Records that one case of the test is left out, for a capability that the device does not
/// advertise. The test still counts as run.
pub fn exclude_unsupported(capability: impl fmt::Display) {
    Skip::record(Extent::Case, Cause::Unsupported, capability);
}

/// Records that one case of the test is left out, for a driver's bug. The test still counts as run.
pub fn exclude_driver_bug(bug: impl fmt::Display) {
    Skip::record(Extent::Case, Cause::DriverBug, bug);
}

/// How much of a test did not run.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Extent {
    /// All of it.
    Test,
    /// One of its cases.
    Case,
}

impl Extent {
    fn label(self) -> &'static str {
        match self {
            Self::Test => "[skipped] ",
            Self::Case => "[case excluded] ",
        }
    }
}

/// Why something did not run.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Cause {
    /// The device does not advertise a capability.
    Unsupported,
    /// The driver has a bug.
    DriverBug,
}

impl Cause {
    /// The words that introduce the reason.
    pub fn label(self) -> &'static str {
        match self {
            Self::Unsupported => "needs ",
            Self::DriverBug => "driver bug: ",
        }
    }
}

/// Something that did not run. It travels as one line of standard error, which `cargo xtask test`
/// reads back.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Skip {
    /// The test's name.
    pub test: String,
    /// How much of it did not run.
    pub extent: Extent,
    /// The kind of reason.
    pub cause: Cause,
    /// The capability or the bug.
    pub reason: String,
}

impl Skip {
    /// Reports a skip in the running test.
    pub fn record(extent: Extent, cause: Cause, reason: impl fmt::Display) {
        let skip = Self {
            test: crate::test_name(),
            extent,
            cause,
            reason: reason.to_string().replace('\n', " "),
        };
        skip.print();
    }

    /// Finds a skip in a line of output, where it may follow the harness's own words.
    pub fn parse(line: &str) -> Option<Self> {
        let (extent, rest) = [Extent::Test, Extent::Case]
            .into_iter()
            .find_map(|extent| Some((extent, line.split_once(extent.label())?.1)))?;
        let (test, rest) = rest.split_once(": ")?;
        let (cause, reason) = [Cause::Unsupported, Cause::DriverBug]
            .into_iter()
            .find_map(|cause| Some((cause, rest.strip_prefix(cause.label())?)))?;
        Some(Self { test: test.to_owned(), extent, cause, reason: reason.to_owned() })
    }

    pub(crate) fn print(&self) {
        // The harness would swallow `eprintln!`, and a single write keeps the line whole.
        std::io::stderr()
            .write_all(format!("{self}\n").as_bytes())
            .expect("standard error is closed");
    }
}

impl fmt::Display for Skip {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (extent, cause) = (self.extent.label(), self.cause.label());
        write!(f, "{extent}{}: {cause}{}", self.test, self.reason)
    }
}
