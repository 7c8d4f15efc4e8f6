//! Compiled code that is not linked yet.

use std::fmt;
use std::sync::Arc;

use ocl_core as cl;

use super::{BuildLog, Built};
use crate::Result;

/// A compiled source or a library, for [`ProgramBuilder::object`](crate::ProgramBuilder::object).
///
/// ```
/// use ocl_hl::{Context, Device, Program};
///
/// let context = Context::new(&Device::auto()?)?;
/// let compile = |source| Program::builder(&context).source(source).compile();
/// let helper = compile("int twice(int x) { return 2 * x; }")?;
/// let main = compile("int twice(int); kernel void f(global int* y) { *y = twice(*y); }")?;
/// let program = Program::builder(&context).object(&helper).object(&main).build()?;
/// assert_eq!(program.kernel_names(), ["f"]);
/// # Ok::<(), ocl_hl::Error>(())
/// ```
#[derive(Clone)]
pub struct ProgramObject(pub(super) Arc<Built>);

impl ProgramObject {
    /// What the compiler said, warnings included.
    pub fn build_log(&self) -> &BuildLog {
        self.0.log()
    }

    /// The binary for each device, which
    /// [`ProgramBuilder::binaries`](crate::ProgramBuilder::binaries) and `compile` turn back into
    /// an object.
    ///
    /// # Errors
    /// The driver fails.
    pub fn binaries(&self) -> Result<Vec<Vec<u8>>> {
        Ok(self.0.target.binaries(&self.0.handle)?)
    }

    /// The handle, valid while `self` lives. It must not be compiled or built again.
    pub fn as_raw(&self) -> cl::Program {
        self.0.handle.get()
    }
}

impl fmt::Debug for ProgramObject {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("ProgramObject").field(&self.0.handle).finish()
    }
}
