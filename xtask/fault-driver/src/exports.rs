//! The shared library that `OCL_LIBRARY` names: a crate of its own, which `build.rs` compiles.
//!
//! Each function calls the address in its `<name>_entry` variable, which the test program fills.
//! All state and logic thus live in the test program, next to the test's closures.
#![no_std]
#![allow(dead_code, nonstandard_style)]

#[path = "../../../ocl-sys/src/generated/types.rs"]
mod types;

use core::ffi::*;
use types::*;

macro_rules! functions {
    ($(
        #[since = $since:expr]
        #[exported = $exported:tt]
        fn $name:ident($($argument:ident: $type:ty),* $(,)?) $(-> $output:ty)?;
    )*) => {$(
        #[cfg($exported)]
        const _: () = {
            #[unsafe(export_name = concat!(stringify!($name), "_entry"))]
            static mut ENTRY: Option<unsafe extern "system" fn($($type),*) $(-> $output)?> = None;

            #[unsafe(no_mangle)]
            unsafe extern "system" fn $name($($argument: $type),*) $(-> $output)? {
                // SAFETY: `ENTRY` is set once, before the first call, to this function's forwarder.
                unsafe { ENTRY.unwrap_unchecked()($($argument),*) }
            }
        };
    )*};
}

include!("generated/functions.rs");

/// `no_std` demands one, though nothing here can panic.
#[panic_handler]
fn panic(_: &core::panic::PanicInfo) -> ! {
    loop {}
}
