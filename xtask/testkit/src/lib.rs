//! What the workspace's tests share: recorded skips, child processes and seeded cases.
//!
//! Nothing here needs cargo at run time, so test programs can be copied to another machine, as
//! long as `deps/` and `examples/` stay side by side.

mod driver;
mod outcome;
mod own_process;
mod program;
mod seeded;
mod skip;

pub use driver::{Driver, TWO_DEVICES};
pub use fastrand::Rng;
pub use outcome::Outcome;
pub use own_process::{LEAKS_ON_PURPOSE, in_own_process, own_process_output, this_test};
pub use program::{KERNEL_LOGS, check_kernels, example, installed, output_of, this_program};
pub use seeded::{seeded, stress};
pub use skip::{Cause, Extent, Skip, exclude_driver_bug, exclude_unsupported};

/// A 64-bit SPIR-V 1.1 module. Its kernel `scale(global uint *values)` multiplies each value by the
/// `uint` specialisation constant 7, which is 2 by default.
pub const SCALE_SPIRV: &[u8] = include_bytes!("../fixtures/scale.spv");

/// The running test's name, which the test harness gives to its thread.
fn test_name() -> String {
    let thread = std::thread::current();
    let name = thread.name().expect("call this on the test's own thread");
    name.to_owned()
}
