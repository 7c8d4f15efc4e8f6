//! Turns a generated list of functions into a table of pointers and its accessors.

/// Defines `$table`, and an accessor on `$owner` for each function in it.
macro_rules! function_table {
    (
        $owner:ident, $table:ident;
        $(
            #[doc = $doc:literal]
            $(#[cfg($condition:meta)])*
            fn $name:ident($($argument:ident: $type:ty),* $(,)?) $(-> $output:ty)?;
        )*
    ) => {
        #[derive(Clone)]
        pub(crate) struct $table {
            $(
                $(#[cfg($condition)])*
                $name: Option<unsafe extern "system" fn($($type),*) $(-> $output)?>,
            )*
        }

        impl $table {
            /// # Safety
            /// `find` must return null, or the lasting address of the OpenCL function so named.
            pub(crate) unsafe fn load(find: impl Fn(&CStr) -> *mut c_void) -> Self {
                let find = |name: &str| {
                    CStr::from_bytes_with_nul(name.as_bytes()).map_or(core::ptr::null_mut(), &find)
                };
                Self {
                    $(
                        $(#[cfg($condition)])*
                        // SAFETY: null becomes `None`, and the caller vouches for other addresses.
                        $name: unsafe {
                            core::mem::transmute::<
                                *mut c_void,
                                Option<unsafe extern "system" fn($($type),*) $(-> $output)?>,
                            >(find(concat!(stringify!($name), "\0")))
                        },
                    )*
                }
            }

            pub(crate) fn presence(&self) -> Vec<(&'static str, bool)> {
                vec![$($(#[cfg($condition)])* (stringify!($name), self.$name.is_some())),*]
            }
        }

        impl $owner {
            $(
                #[doc = $doc]
                ///
                /// # Errors
                /// The function was not found.
                $(#[cfg($condition)])*
                #[inline]
                pub fn $name(
                    &self,
                ) -> Result<
                    unsafe extern "system" fn($($argument: $type),*) $(-> $output)?,
                    MissingFunction,
                > {
                    self.table.$name.ok_or_else(|| self.missing(&stringify!($name)))
                }
            )*
        }
    };
}

pub(crate) use function_table;
