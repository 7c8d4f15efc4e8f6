//! Every test runs unchanged whether the driver shares or not.
//!
//! `OCL_GL_TEST_API=glx` makes the contexts through GLX in place of EGL, and
//! `OCL_GL_TEST_MODE=shared` makes it a failure if the driver does not share.

mod buffers;
mod contexts;
mod example;
mod faults;
mod glx;
#[path = "../../examples/headless/mod.rs"]
mod headless;
mod images;
mod misuse;
mod rig;
mod state;
mod surfaces;
