//! The shapes that driver calls and driver values take, each written once.

/// The `# Errors` and `# Safety` sections that all functions share, then a function's own terms.
macro_rules! contract {
    ($($terms:literal)?) => {
        concat!(
            "\n# Errors\n\nAn [`Error`](crate::Error) if a check fails or the driver refuses.\n\n",
            "# Safety\n\nThe [crate's contract](crate#safety) holds. ",
            $($terms)?
        )
    };
}

/// Looks up a driver function. In `gate(object, need) => clName`, the gate refuses a device that
/// lacks the need, and otherwise gives the table to look in.
macro_rules! function {
    ($name:ident) => {
        ocl_sys::api()?.$name()?
    };
    ($gate:ident($($subject:expr),*) => $name:ident) => {
        $gate($($subject,)* stringify!($name))?.$name()?
    };
}

/// Calls a function that returns a status.
macro_rules! call {
    ($name:ident($($arg:expr),* $(,)?) $(if $gate:ident $subject:tt)?) => {
        $crate::error::status(stringify!($name), function!($($gate $subject =>)? $name)($($arg),*))
    };
}

/// Calls a function that returns a handle or a pointer, and appends its status parameter.
macro_rules! create {
    ($name:ident($($arg:expr),* $(,)?) $(if $gate:ident $subject:tt)?) => {{
        let function = function!($($gate $subject =>)? $name);
        $crate::error::created(stringify!($name), |code| function($($arg,)* code))
    }};
}

/// Calls a function that enqueues, and appends its wait list and event parameters.
macro_rules! enqueue {
    ($order:ident, $name:ident($($arg:expr),* $(,)?) $(if $gate:ident $subject:tt)?) => {{
        let function = function!($($gate $subject =>)? $name);
        $order.submit(stringify!($name), |count, wait, event| {
            $crate::error::status(stringify!($name), function($($arg,)* count, wait, event))
        })
    }};
}

/// Defines integer newtypes with named values. A value without a name keeps its number.
macro_rules! open_enums {
    ($($(#[$doc:meta])* $type:ident: $int:ty { $($name:ident = $value:expr,)* })*) => {$(
        $(#[$doc])*
        #[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
        #[repr(transparent)]
        pub struct $type(pub $int);

        impl $type {
            $(
                #[doc = concat!("`", stringify!($value), "`")]
                pub const $name: Self = Self($value as _);
            )*
        }

        impl std::fmt::Debug for $type {
            fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
                match *self {
                    $(Self::$name => f.write_str(stringify!($name)),)*
                    Self(other) => write!(f, "{}({other:#x})", stringify!($type)),
                }
            }
        }

        // SAFETY: `Raw` is an integer.
        unsafe impl $crate::info::Item for $type {
            type Raw = $int;
            fn decode(raw: $int) -> Option<Self> {
                Some(Self(raw))
            }
        }
    )*};
}

/// Defines sets of flags that keep the bits they have no name for.
macro_rules! open_flags {
    ($($(#[$doc:meta])* $type:ident { $($name:ident = $value:ident,)* })*) => {$(
        bitflags::bitflags! {
            $(#[$doc])*
            #[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
            pub struct $type: u64 {
                $(
                    #[doc = concat!("`", stringify!($value), "`")]
                    const $name = ocl_sys::$value as _;
                )*
            }
        }

        // SAFETY: `Raw` is an integer.
        unsafe impl $crate::info::Item for $type {
            type Raw = u64;
            fn decode(raw: u64) -> Option<Self> {
                Some(Self::from_bits_retain(raw))
            }
            fn value(self) -> $crate::info::Value {
                $crate::info::Value::Flags { bits: self.bits(), names: $crate::flags::names(self) }
            }
        }
    )*};
}
