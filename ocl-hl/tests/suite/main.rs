//! The tests of `ocl-hl`, on a real driver.

mod program;
