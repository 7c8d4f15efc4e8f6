//! Every OpenCL function, described so that one piece of code can handle a call to any of them.

use crate::FAULTS;
use ocl_sys::*;
use std::ffi::*;
use std::mem::transmute_copy;
use std::ptr;
use std::sync::atomic::AtomicPtr;

/// An argument or a result. OpenCL passes only integers and pointers.
pub(crate) type Word = u64;

pub(crate) fn to_word<T: Copy>(value: T) -> Word {
    const { assert!(size_of::<T>() <= size_of::<Word>()) };
    let mut word = 0;
    // SAFETY: the value fits, and no integer or pointer has padding.
    unsafe { ptr::from_mut(&mut word).cast::<T>().write_unaligned(value) };
    word
}

/// # Safety
/// The word's first bytes must be a valid `T`.
pub(crate) unsafe fn from_word<T>(word: Word) -> T {
    // SAFETY: the caller vouches for the bytes.
    unsafe { transmute_copy(&word) }
}

pub(crate) struct Parameter {
    pub(crate) name: &'static str,
    pub(crate) type_name: &'static str,
    pub(crate) size: usize,
}

pub(crate) struct Function {
    pub(crate) name: &'static str,
    /// The version that introduced it; none for an extension.
    pub(crate) since: Option<(u8, u8)>,
    /// Whether the library exports it, or only hands it out by name.
    pub(crate) exported: bool,
    pub(crate) parameters: &'static [Parameter],
    /// The result's type; empty for `void`.
    pub(crate) output: &'static str,
    /// The address of the function that stands in its place.
    pub(crate) entry: fn() -> *mut c_void,
    /// Calls an address with this function's signature.
    pub(crate) invoke: unsafe fn(*mut c_void, &[Word]) -> Word,
    pub(crate) real: AtomicPtr<c_void>,
}

impl Function {
    pub(crate) fn named(name: &str) -> Option<&'static Self> {
        FUNCTIONS.iter().copied().find(|function| function.name == name)
    }

    pub(crate) fn position(&self, parameter: &str) -> Option<usize> {
        self.parameters.iter().position(|known| known.name == parameter)
    }

    pub(crate) fn is_lookup(&self) -> bool {
        self.name.starts_with("clGetExtensionFunctionAddress")
    }
}

/// A function's C name, or the start of several names and a `*`.
#[derive(Clone)]
pub(crate) struct Pattern(String);

impl Pattern {
    #[track_caller]
    pub(crate) fn new(text: &str) -> Self {
        let pattern = Self(text.to_owned());
        let known = FUNCTIONS.iter().any(|function| pattern.matches(function.name));
        assert!(known, "no OpenCL function matches `{text}`");
        pattern
    }

    pub(crate) fn matches(&self, name: &str) -> bool {
        self.0.strip_suffix('*').map_or(name == self.0, |start| name.starts_with(start))
    }
}

macro_rules! functions {
    ($(
        #[since = $since:expr]
        #[exported = $exported:tt]
        fn $name:ident($($argument:ident: $type:ty),* $(,)?) $(-> $output:ty)?;
    )*) => {
        pub(crate) static FUNCTIONS: &[&Function] = &[$({
            static FUNCTION: Function = Function {
                name: stringify!($name),
                since: $since,
                exported: $exported,
                parameters: &[$(Parameter {
                    name: stringify!($argument),
                    type_name: stringify!($type),
                    size: size_of::<$type>(),
                }),*],
                output: stringify!($($output)?),
                entry: || entry as *mut c_void,
                invoke,
                real: AtomicPtr::new(ptr::null_mut()),
            };

            unsafe extern "system" fn entry($($argument: $type),*) $(-> $output)? {
                // SAFETY: the arguments are those of a call to this function, and its result is an
                // integer, a raw pointer or nothing.
                unsafe { from_word(FAULTS.handle(&FUNCTION, &[$(to_word($argument)),*])) }
            }

            unsafe fn invoke(address: *mut c_void, words: &[Word]) -> Word {
                let &[$($argument),*] = words else { unreachable!("one word for each parameter") };
                // SAFETY: the caller passes this function's address, and arguments that it takes.
                to_word(unsafe {
                    let real: unsafe extern "system" fn($($type),*) $(-> $output)? =
                        transmute_copy(&address);
                    real($(from_word($argument)),*)
                })
            }

            &FUNCTION
        }),*];
    };
}

include!("generated/functions.rs");
