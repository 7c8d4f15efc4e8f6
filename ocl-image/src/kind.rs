//! The six kinds of image.

use std::fmt::Debug;

use ocl_hl::ocl_core::MemType;

use crate::private::Sealed;

/// One of the six kinds of image. An array's layer is its last coordinate.
pub trait Kind: Sealed + Debug + Send + Sync + 'static {
    /// A position or a size in pixels, `x` first: `[usize; 1]`, `[usize; 2]` or `[usize; 3]`.
    type Coords: Copy + Debug + Default + Eq + AsRef<[usize]> + AsMut<[usize]> + Send + Sync;
    /// The driver's name for it.
    const MEM_TYPE: MemType;
    /// Its type in OpenCL C.
    const TYPE_NAME: &'static str;
}

/// A kind of image that can keep its pixels in a buffer.
pub trait OverBuffer: Kind {}

impl OverBuffer for Dim1Buffer {}
impl OverBuffer for Dim2 {}

macro_rules! kinds {
    ($($name:ident, $axes:literal, $mem_type:ident, $type_name:literal: $doc:literal;)*) => {$(
        #[doc = concat!($doc, " In OpenCL C it is an `", $type_name, "`.")]
        #[doc(alias = $type_name)]
        #[derive(Clone, Copy, Debug)]
        pub enum $name {}

        impl Sealed for $name {}

        impl Kind for $name {
            type Coords = [usize; $axes];
            const MEM_TYPE: MemType = MemType::$mem_type;
            const TYPE_NAME: &'static str = $type_name;
        }
    )*};
}

kinds! {
    Dim1, 1, IMAGE1D, "image1d_t": "A row: `[x]`.";
    Dim1Buffer, 1, IMAGE1D_BUFFER, "image1d_buffer_t": "A row that lies in a buffer, and can be far longer: `[x]`.";
    Dim1Array, 2, IMAGE1D_ARRAY, "image1d_array_t": "Layers of one row each: `[x, layer]`.";
    Dim2, 2, IMAGE2D, "image2d_t": "A picture: `[x, y]`.";
    Dim2Array, 3, IMAGE2D_ARRAY, "image2d_array_t": "Layers of one picture each: `[x, y, layer]`.";
    Dim3, 3, IMAGE3D, "image3d_t": "A volume: `[x, y, z]`.";
}

/// `coords` on three axes, with `rest` on those that it lacks.
#[inline]
pub(crate) fn three_axes(coords: &[usize], rest: usize) -> [usize; 3] {
    std::array::from_fn(|axis| coords.get(axis).copied().unwrap_or(rest))
}

/// The axes that `K` has.
#[inline]
pub(crate) fn own_axes<K: Kind>(all: [usize; 3]) -> K::Coords {
    let mut coords = K::Coords::default();
    std::iter::zip(coords.as_mut(), all).for_each(|(own, value)| *own = value);
    coords
}
