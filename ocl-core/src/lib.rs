//! ocl-core
