//! ocl-sys
