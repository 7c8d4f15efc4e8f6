//! Vectors with OpenCL's size and alignment.

use std::any::TypeId;
use std::fmt;
use std::ops::{Deref, DerefMut};

use bytemuck::{Pod, Zeroable};

use super::BuiltIn;

macro_rules! vector {
    ($name:ident, $c_name:literal, $scalar:ty, $lanes:literal, $stored:literal, $bytes:literal) => {
        #[doc = concat!("OpenCL C's `", $c_name, $lanes, "`: ", $bytes, " bytes, and as aligned.")]
        #[derive(Clone, Copy, Default)]
        #[repr(C, align($bytes))]
        pub struct $name([$scalar; $stored]);

        const _: () = assert!(size_of::<[$scalar; $stored]>() == $bytes);
        // SAFETY: the only field is `Pod` and, as asserted, leaves no room for padding.
        unsafe impl Zeroable for $name {}
        // SAFETY: as for `Zeroable`.
        unsafe impl Pod for $name {}

        impl $name {
            /// The vector of these lanes.
            #[inline]
            pub const fn new(lanes: [$scalar; $lanes]) -> Self {
                Self(resized(&lanes))
            }

            /// The vector with `value` in every lane.
            #[inline]
            pub const fn splat(value: $scalar) -> Self {
                Self::new([value; $lanes])
            }

            /// The lanes.
            #[inline]
            pub const fn to_array(self) -> [$scalar; $lanes] {
                resized(&self.0)
            }
        }

        impl From<[$scalar; $lanes]> for $name {
            #[inline]
            fn from(lanes: [$scalar; $lanes]) -> Self {
                Self::new(lanes)
            }
        }

        impl From<$name> for [$scalar; $lanes] {
            #[inline]
            fn from(vector: $name) -> Self {
                vector.to_array()
            }
        }

        impl Deref for $name {
            type Target = [$scalar; $lanes];

            #[inline]
            fn deref(&self) -> &Self::Target {
                self.0.first_chunk().expect("every lane is stored")
            }
        }

        impl DerefMut for $name {
            #[inline]
            fn deref_mut(&mut self) -> &mut Self::Target {
                self.0.first_chunk_mut().expect("every lane is stored")
            }
        }

        // Not derived: a device may leave anything in the unused lane of a 3-vector.
        impl PartialEq for $name {
            #[inline]
            fn eq(&self, other: &Self) -> bool {
                **self == **other
            }
        }

        impl fmt::Debug for $name {
            #[inline]
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                write!(f, "{}({:?})", stringify!($name), **self)
            }
        }
    };
}

/// The first `N` lanes, padded with zeros.
#[inline]
const fn resized<T: Pod, const N: usize>(lanes: &[T]) -> [T; N] {
    // SAFETY: zeros are a valid value of any `Pod` type.
    let mut resized: [T; N] = unsafe { std::mem::zeroed() };
    let shared = if lanes.len() < N { lanes.len() } else { N };
    resized.split_at_mut(shared).0.copy_from_slice(lanes.split_at(shared).0);
    resized
}

/// Each row is a scalar, then its five vectors with their sizes.
macro_rules! vectors {
    ($($(#[$cfg:meta])? $c_name:literal = $scalar:ty:
        $v2:ident $b2:literal, $v3:ident $b3:literal, $v4:ident $b4:literal,
        $v8:ident $b8:literal, $v16:ident $b16:literal;
    )*) => {
        $(
            $(#[$cfg])? vector!($v2, $c_name, $scalar, 2, 2, $b2);
            $(#[$cfg])? vector!($v3, $c_name, $scalar, 3, 4, $b3);
            $(#[$cfg])? vector!($v4, $c_name, $scalar, 4, 4, $b4);
            $(#[$cfg])? vector!($v8, $c_name, $scalar, 8, 8, $b8);
            $(#[$cfg])? vector!($v16, $c_name, $scalar, 16, 16, $b16);
        )*

        pub(super) fn built_in_of(id: TypeId) -> Option<BuiltIn> {
            $(
                $(#[$cfg])?
                if let Some(lanes) = lanes_of::<$scalar, $v2, $v3, $v4, $v8, $v16>(id) {
                    return BuiltIn::new($c_name, lanes);
                }
            )*
            let [signed, unsigned] = if usize::BITS == 64 { ["long", "ulong"] } else { ["int", "uint"] };
            let sizes = [(TypeId::of::<isize>(), signed), (TypeId::of::<usize>(), unsigned)];
            BuiltIn::new(sizes.into_iter().find(|row| row.0 == id)?.1, 1)
        }
    };
}

fn lanes_of<S: Pod, V2: Pod, V3: Pod, V4: Pod, V8: Pod, V16: Pod>(id: TypeId) -> Option<usize> {
    let forms = [
        (1, TypeId::of::<S>(), TypeId::of::<[S; 1]>()),
        (2, TypeId::of::<V2>(), TypeId::of::<[S; 2]>()),
        (3, TypeId::of::<V3>(), TypeId::of::<[S; 3]>()),
        (4, TypeId::of::<V4>(), TypeId::of::<[S; 4]>()),
        (8, TypeId::of::<V8>(), TypeId::of::<[S; 8]>()),
        (16, TypeId::of::<V16>(), TypeId::of::<[S; 16]>()),
    ];
    forms.into_iter().find(|&(_, vector, array)| id == vector || id == array).map(|form| form.0)
}

vectors! {
    "char" = i8: Char2 2, Char3 4, Char4 4, Char8 8, Char16 16;
    "uchar" = u8: UChar2 2, UChar3 4, UChar4 4, UChar8 8, UChar16 16;
    "short" = i16: Short2 4, Short3 8, Short4 8, Short8 16, Short16 32;
    "ushort" = u16: UShort2 4, UShort3 8, UShort4 8, UShort8 16, UShort16 32;
    "int" = i32: Int2 8, Int3 16, Int4 16, Int8 32, Int16 64;
    "uint" = u32: UInt2 8, UInt3 16, UInt4 16, UInt8 32, UInt16 64;
    "long" = i64: Long2 16, Long3 32, Long4 32, Long8 64, Long16 128;
    "ulong" = u64: ULong2 16, ULong3 32, ULong4 32, ULong8 64, ULong16 128;
    #[cfg(feature = "half")]
    "half" = half::f16: Half2 4, Half3 8, Half4 8, Half8 16, Half16 32;
    "float" = f32: Float2 8, Float3 16, Float4 16, Float8 32, Float16 64;
    "double" = f64: Double2 16, Double3 32, Double4 32, Double8 64, Double16 128;
}
