//! ocl-hl
