//! Moving data between the host and a device, by the fastest path that the device has.

mod copy;
mod host;
mod lanes;
mod owned;
mod paths;
mod pending;
mod pinned;
mod route;
mod scope;
mod slots;
mod workers;

pub(crate) use self::copy::zeroed_vec;
pub use self::host::Piece;
pub use self::owned::{Transfer, TransferError};
pub(crate) use self::paths::Paths;
pub use self::paths::TransferPath;
pub(crate) use self::pinned::PinnedBlock;
pub use self::route::{Endpoint, Route};
pub use self::scope::{Scope, scope};
