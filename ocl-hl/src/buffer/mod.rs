//! Typed arrays on a device: buffers, their views, SVM, USM and pipes.

mod builder;
mod copy;
mod fill;
mod map;
mod owner;
mod pipe;
mod region;
mod slice;
mod svm;
mod transfers;
mod usm;
mod view;

use std::fmt;
use std::ptr::NonNull;

pub use self::builder::{BufferBuilder, HostAccess, KernelAccess};
pub(crate) use self::copy::DeviceCopy;
pub use self::map::{Map, MapMut};
pub use self::owner::Buffer;
pub use self::pipe::Pipe;
pub(crate) use self::region::Area;
pub use self::region::{Rect, Region};
pub use self::slice::Slice;
pub use self::svm::{Svm, SvmKind, SvmPtr};
pub use self::usm::{Usm, UsmKind};
pub use self::view::{View, ViewMut};
use crate::error::refuse;
use crate::{Context, Result};

/// The bytes that `len` elements take, if every device of `context` can allocate them.
pub(crate) fn allocation_size<T>(context: &Context, len: usize) -> Result<usize> {
    let element = element_size::<T>();
    for device in context.devices() {
        let largest = device.limits().largest_allocation.min(isize::MAX as usize);
        if len > largest / element {
            refuse!(
                OutOfRange,
                "{len} elements of {element} bytes are {} bytes, but {device} allocates at most {largest} at once",
                len as u128 * element as u128
            );
        }
    }
    Ok(len * element)
}

const fn element_size<T>() -> usize {
    const { assert!(size_of::<T>() > 0, "device memory cannot hold a type of no size") };
    size_of::<T>()
}

/// The driver's `address` as that of a `T`.
pub(crate) fn aligned<T>(address: *mut u8) -> Result<NonNull<T>> {
    match NonNull::new(address.cast::<T>()) {
        Some(start) if start.is_aligned() => Ok(start),
        _ => refuse!(
            Misaligned,
            "the memory is at {address:p}, but {} needs a multiple of {}",
            std::any::type_name::<T>(),
            align_of::<T>()
        ),
    }
}

pub(crate) fn describe<T>(f: &mut fmt::Formatter<'_>, name: &str, len: usize) -> fmt::Result {
    write!(f, "{name}<{}> {{ len: {len} }}", std::any::type_name::<T>())
}

/// Lets a type with a field `memory` stand for a [`Slice`], mutably too after `mut`.
macro_rules! derefs_to_slice {
    ($name:ident $(<$life:lifetime>)?) => {
        impl<T: bytemuck::Pod> std::ops::Deref for $name<$($life,)? T> {
            type Target = $crate::Slice<T>;

            #[inline]
            fn deref(&self) -> &Self::Target {
                // SAFETY: the memory is a whole number of elements, and `self` holds its borrow.
                unsafe { $crate::Slice::from_memory(&self.memory) }
            }
        }

        impl<T: bytemuck::Pod> std::fmt::Debug for $name<$($life,)? T> {
            fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
                $crate::buffer::describe::<T>(f, stringify!($name), self.len())
            }
        }
    };
    (mut $name:ident $(<$life:lifetime>)?) => {
        $crate::buffer::derefs_to_slice!($name $(<$life>)?);

        impl<T: bytemuck::Pod> std::ops::DerefMut for $name<$($life,)? T> {
            #[inline]
            fn deref_mut(&mut self) -> &mut Self::Target {
                // SAFETY: as for `deref`, and the borrow is exclusive.
                unsafe { $crate::Slice::from_memory_mut(&mut self.memory) }
            }
        }
    };
}
use derefs_to_slice;
