//! Typed queries: one constant for each `clGet*Info` parameter, read with [`get_info`].
//!
//! Sizes are bytes unless a constant says otherwise. A handle in a reply is not retained.

use std::fmt;

use crate::gate::{Subject, needs};
use crate::{Need, Result};

/// Defines a module of queries for each `clGet*Info` function.
macro_rules! queries {
    (@need) => { Need::V1_0 };
    (@need $need:expr) => { $need };
    ($($(#[$about:meta])* $module:ident($object:ty) from $source:ident {
        $($(#[$doc:meta])* $name:ident = $id:ident: $type:ty $(, $need:expr)?;)*
    })*) => {$(
        $(#[$about])*
        pub mod $module {
            use super::*;

            $(
                #[doc = concat!("`", stringify!($id), "`" $(, ", with `", stringify!($need), "`")?, ".")]
                $(#[$doc])*
                pub const $name: Query<$object, $type> =
                    Query::new(stringify!($id), $id as _, queries!(@need $($need)?), source::$source);
            )*

            /// Every query above, with its reply as a [`Value`], for listing them.
            pub const ALL: &[Query<$object, Value>] = &[$($name.erased()),*];

            /// A vendor's parameter, with its reply as bytes.
            ///
            /// # Safety
            ///
            /// Each driver that this is put to knows the parameter or refuses it, and only writes
            /// to the reply's buffer. (For `CL_PROGRAM_BINARIES` it reads pointers there.)
            pub const unsafe fn raw(parameter: u32) -> Query<$object, Vec<u8>> {
                Query::new("a vendor's query", parameter, Need::V1_0, source::$source)
            }
        }
    )*};
}

mod device_table;
mod object_table;
mod reply;
pub(crate) mod source;

pub use reply::Value;
pub(crate) use reply::{Item, Reply, list};
pub use {device_table::*, object_table::*};

/// A question to an object of type `O`, whose answer is a `T`.
///
/// Safe code cannot make one, and each is sound to put to any live object.
///
/// ```
/// use ocl_core::{get_info, get_platform_ids, info};
///
/// for platform in get_platform_ids()? {
///     // SAFETY: a platform is always live.
///     let name: String = unsafe { get_info(platform, info::platform::NAME) }?;
///     assert!(!name.is_empty());
/// }
/// # Ok::<(), ocl_core::Error>(())
/// ```
pub struct Query<O, T> {
    question: Question<O>,
    read: unsafe fn(O, Question<O>) -> Result<T>,
}

#[derive(Clone, Copy)]
struct Question<O> {
    name: &'static str,
    id: u32,
    need: Need,
    source: source::Source<O>,
}

impl<O, T> Query<O, T> {
    /// The parameter's C name.
    pub const fn name(&self) -> &'static str {
        self.question.name
    }

    /// The parameter's number.
    pub const fn id(&self) -> u32 {
        self.question.id
    }

    /// What the device must offer for this query to exist.
    pub const fn need(&self) -> Need {
        self.question.need
    }

    /// The same query without its gate, for finding out what the gates test.
    pub(crate) const fn ungated(mut self) -> Self {
        self.question.need = Need::V1_0;
        self
    }

    const fn new(name: &'static str, id: u32, need: Need, source: source::Source<O>) -> Self
    where
        O: Subject,
        T: Reply,
    {
        Self { question: Question { name, id, need, source }, read: ask }
    }

    const fn erased(self) -> Query<O, Value>
    where
        O: Subject,
        T: Reply,
    {
        // SAFETY: `read` is called under the contract of `ask`.
        let read = |object, question| unsafe { ask::<O, T>(object, question) }.map(T::into_value);
        Query { question: self.question, read }
    }
}

impl<O: Copy, T> Copy for Query<O, T> {}

impl<O: Copy, T> Clone for Query<O, T> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<O, T> fmt::Debug for Query<O, T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.name())
    }
}

/// Asks an object one of the queries in [`info`](crate::info).
///
/// A reply of fixed size allocates nothing. Others are as long as the driver says.
#[doc = contract!()]
#[doc(alias("clGetPlatformInfo", "clGetDeviceInfo", "clGetContextInfo", "clGetCommandQueueInfo"))]
#[doc(alias("clGetMemObjectInfo", "clGetImageInfo", "clGetPipeInfo", "clGetSamplerInfo"))]
#[doc(alias("clGetProgramInfo", "clGetProgramBuildInfo", "clGetKernelInfo", "clGetKernelArgInfo"))]
#[doc(alias("clGetKernelWorkGroupInfo", "clGetKernelSubGroupInfo", "clGetEventInfo"))]
#[doc(alias("clGetEventProfilingInfo", "clGetCommandBufferInfoKHR", "clGetMemAllocInfoINTEL"))]
#[doc(alias = "clGetGLTextureInfo")]
#[inline]
pub unsafe fn get_info<O, T>(object: O, query: Query<O, T>) -> Result<T> {
    // SAFETY: the caller keeps the object live.
    unsafe { (query.read)(object, query.question) }
}

/// # Safety
///
/// `object` is live.
#[inline]
unsafe fn ask<O: Subject, T: Reply>(object: O, question: Question<O>) -> Result<T> {
    let Question { name, id, need, source } = question;
    // SAFETY: the object is live, and `read` passes a buffer of the size that it states.
    unsafe {
        needs(object, need, name)?;
        T::read(name, |size, value, size_ret| source(object, id, size, value, size_ret))
    }
}
