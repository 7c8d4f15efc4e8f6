//! The host's side of OpenCL C's types.
//!
//! | OpenCL C | Rust |
//! |---|---|
//! | `char`, `short`, `int`, `long` | `i8`, `i16`, `i32`, `i64` |
//! | `uchar`, `ushort`, `uint`, `ulong` | `u8`, `u16`, `u32`, `u64` |
//! | `half`, `float`, `double` | `f16` (feature `half`), `f32`, `f64` |
//! | `float4`, `uint2` and the other vectors | [`Float4`], [`UInt2`] and so on |
//! | a struct | any [`Pod`] struct with the same layout |
//!
//! ```
//! use ocl_hl::types::Float3;
//!
//! let mut point = Float3::from([1.0, 2.0, 3.0]);
//! point[2] += 1.0;
//! assert_eq!(point.to_array(), [1.0, 2.0, 4.0]);
//! assert_eq!((size_of::<Float3>(), align_of::<Float3>()), (16, 16));
//! ```

mod host;
mod vector;

pub use bytemuck::{Pod, Zeroable};
#[cfg(feature = "half")]
pub use half::f16;
pub use host::HostType;
pub(crate) use host::{BuiltIn, Scalar};
pub use vector::*;
