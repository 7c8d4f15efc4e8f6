//! Tests of the raw bindings.

mod constants;
mod loading;
