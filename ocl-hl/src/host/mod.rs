//! Host memory that a device can use without a copy.

mod page_aligned;
mod pinned;

pub use self::page_aligned::PageAligned;
pub use self::pinned::Pinned;

/// Lets a type with the fields `start` and `len`, which owns those elements, stand for a slice.
macro_rules! owns_slice {
    ($name:ident) => {
        // SAFETY: it owns its elements, like a vector.
        unsafe impl<T: Send> Send for $name<T> {}
        // SAFETY: as for `Send`.
        unsafe impl<T: Sync> Sync for $name<T> {}

        impl<T> std::ops::Deref for $name<T> {
            type Target = [T];

            fn deref(&self) -> &[T] {
                // SAFETY: the elements are aligned, initialised and ours.
                unsafe { std::slice::from_raw_parts(self.start.as_ptr(), self.len) }
            }
        }

        impl<T> std::ops::DerefMut for $name<T> {
            fn deref_mut(&mut self) -> &mut [T] {
                // SAFETY: as for `deref`.
                unsafe { std::slice::from_raw_parts_mut(self.start.as_ptr(), self.len) }
            }
        }

        impl<T> AsRef<[T]> for $name<T> {
            fn as_ref(&self) -> &[T] {
                self
            }
        }

        impl<T> AsMut<[T]> for $name<T> {
            fn as_mut(&mut self) -> &mut [T] {
                self
            }
        }

        impl<T> std::fmt::Debug for $name<T> {
            fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
                $crate::buffer::describe::<T>(f, stringify!($name), self.len)
            }
        }
    };
}
use owns_slice;
