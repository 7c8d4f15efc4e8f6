//! The work that is timed, written once for all libraries.

pub mod builds;
pub mod launches;
pub mod transfers;
pub mod waits;
