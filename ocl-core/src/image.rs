//! Creating images.

use std::ffi::c_void;
use std::mem::MaybeUninit;

use crate::gate::{needs, platform_name};
use crate::info::list;
use crate::property::property_list;
use crate::*;

/// The shape of a new image.
///
/// ```
/// use ocl_core::{ImageDesc, MemType};
///
/// let six_layers = ImageDesc::new(MemType::IMAGE2D_ARRAY, [640, 480, 6]);
/// assert_eq!(six_layers.parent, None);
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[doc(alias = "cl_image_desc")]
pub struct ImageDesc {
    /// Which of the six kinds of image it is.
    pub kind: MemType,
    /// Its size, in the coordinates of an [`ImageRegion`].
    pub size: [usize; 3],
    /// The layout of the host data, or of the parent buffer.
    pub pitch: Pitch,
    /// The mipmap levels, or 0 for none.
    pub mip_levels: u32,
    /// The buffer or image whose storage it shares.
    pub parent: Option<Mem>,
}

/// The host data that a driver gets for a new image.
enum Pixels {
    Given(*mut c_void),
    Packed(Vec<MaybeUninit<u8>>),
}

impl Pixels {
    fn start(&self) -> *mut c_void {
        match self {
            Self::Given(start) => *start,
            Self::Packed(bytes) => bytes.as_ptr().cast_mut().cast(),
        }
    }
}

impl ImageDesc {
    /// An image with storage of its own, tight host data and no mipmaps.
    pub const fn new(kind: MemType, size: [usize; 3]) -> Self {
        Self { kind, size, pitch: Pitch::TIGHT, mip_levels: 0, parent: None }
    }

    /// Checks the image against the context and the host data. Gives what C takes for it.
    unsafe fn check(
        mut self,
        function: &'static str,
        context: Context,
        flags: MemFlags,
        format: ImageFormat,
        host: HostData<'_>,
    ) -> Result<(u64, sys::cl_image_desc, Pixels)> {
        let coordinates = match self.kind {
            MemType::IMAGE1D | MemType::IMAGE1D_BUFFER => 1,
            MemType::IMAGE1D_ARRAY | MemType::IMAGE2D => 2,
            _ => 3,
        };
        let fits = self.size[coordinates..].iter().all(|&size| size == 1);
        check::agree(
            function,
            fits,
            "a coordinate that this kind of image lacks must have size 1",
        )?;
        ImageRegion::whole(self.size).check(function)?;
        let layout = |desc: Self| desc.host_layout(format).map_err(|problem| problem.at(function));
        let mut tight = None;
        let (flags, start) = host.check(function, flags, || {
            let len;
            (self.pitch, len) = layout(self)?;
            tight = Some(layout(Self { pitch: Pitch::TIGHT, ..self })?.0);
            Ok(len)
        })?;
        let mut host = Pixels::Given(start);
        // SAFETY: the caller keeps the context live, and `start` was seen to hold the whole image.
        unsafe {
            needs(context, Need::Images, function)?;
            if self.mip_levels > 0 {
                needs(context, Need::Extension("cl_khr_mipmap_image"), function)?;
            }
            // Oclgrind reads a new image's data as if it had no padding.
            if let Some(tight) = tight.filter(|&tight| tight != self.pitch)
                && platform_name(context)? == "Oclgrind"
            {
                let conflict = "Oclgrind cannot adopt padded rows or slices: use HostData::copy";
                check::agree(function, flags & sys::CL_MEM_COPY_HOST_PTR != 0, conflict)?;
                host = Pixels::Packed(self.pack(start.cast(), tight.row));
                self.pitch = tight;
            }
        }
        let [width, height, depth] = self.size;
        let (height, depth, layers) = match self.kind {
            MemType::IMAGE1D_ARRAY => (1, 1, height),
            MemType::IMAGE2D_ARRAY => (height, 1, depth),
            _ => (height, depth, 0),
        };
        let mut desc = sys::cl_image_desc {
            image_type: self.kind.0,
            image_width: width,
            image_height: height,
            image_depth: depth,
            image_array_size: layers,
            image_row_pitch: self.pitch.row,
            image_slice_pitch: self.pitch.slice,
            num_mip_levels: self.mip_levels,
            ..Default::default()
        };
        desc.__bindgen_anon_1.mem_object = self.parent.map_or(std::ptr::null_mut(), Mem::as_raw);
        Ok((flags, desc, host))
    }

    /// The rows of the image at `start`, which has resolved pitches, without their padding.
    unsafe fn pack(self, start: *const MaybeUninit<u8>, row_bytes: usize) -> Vec<MaybeUninit<u8>> {
        let [_, rows, slices] = self.size;
        let offset = |row| row / rows * self.pitch.slice + row % rows * self.pitch.row;
        // SAFETY: the caller's memory holds every row.
        let row = |row| unsafe { std::slice::from_raw_parts(start.add(offset(row)), row_bytes) };
        (0..rows * slices).flat_map(row).copied().collect()
    }

    /// Unlike a transfer, a new image may read the padding after its last row and slice.
    fn host_layout(self, format: ImageFormat) -> Result<(Pitch, usize), Problem> {
        let pixel_size = format.pixel_size().ok_or(Problem::UnknownPixelSize(format))?;
        let (pitch, _) =
            ImageRegion::whole(self.size).host_layout(self.kind, pixel_size, self.pitch)?;
        let len = match self.kind {
            MemType::IMAGE2D_ARRAY | MemType::IMAGE3D => pitch.slice.checked_mul(self.size[2]),
            _ => pitch.row.checked_mul(self.size[1]),
        };
        Ok((pitch, len.ok_or(Problem::Overflow("size of the image"))?))
    }
}

/// Creates an image.
#[doc = contract!("Adopted memory is kept as [`HostData::adopt`] says.")]
#[doc(alias = "clCreateImage")]
pub unsafe fn create_image(
    context: Context,
    flags: MemFlags,
    format: ImageFormat,
    desc: ImageDesc,
    host: HostData<'_>,
) -> Result<Mem> {
    // SAFETY: the handles are live, and `host` is null or holds the whole image.
    unsafe {
        let (flags, desc, host) = desc.check("clCreateImage", context, flags, format, host)?;
        create!(clCreateImage(context.as_raw(), flags, &format.to_raw(), &desc, host.start())
            if needs(context, Need::V1_2))
    }
}

/// Like [`create_image`], with the properties that extensions define.
#[doc = contract!("Adopted memory is kept as [`HostData::adopt`] says.")]
#[doc(alias = "clCreateImageWithProperties")]
pub unsafe fn create_image_with_properties(
    context: Context,
    properties: &[Property],
    flags: MemFlags,
    format: ImageFormat,
    desc: ImageDesc,
    host: HostData<'_>,
) -> Result<Mem> {
    const F: &str = "clCreateImageWithProperties";
    let list = property_list(F, &[], properties)?;
    // SAFETY: the handles are live, the list is terminated, and `host` is null or holds the image.
    unsafe {
        let (flags, desc, host) = desc.check(F, context, flags, format, host)?;
        create!(clCreateImageWithProperties(context.as_raw(), list.as_ptr(), flags, &format.to_raw(), &desc, host.start())
            if needs(context, Need::V3_0))
    }
}

/// The OpenCL 1.0 call for a 2D image.
#[doc = contract!("Adopted memory is kept as [`HostData::adopt`] says.")]
#[doc(alias = "clCreateImage2D")]
pub unsafe fn create_image_2d(
    context: Context,
    flags: MemFlags,
    format: ImageFormat,
    [width, height]: [usize; 2],
    row_pitch: usize,
    host: HostData<'_>,
) -> Result<Mem> {
    let pitch = Pitch { row: row_pitch, slice: 0 };
    let desc = ImageDesc { pitch, ..ImageDesc::new(MemType::IMAGE2D, [width, height, 1]) };
    // SAFETY: the context is live, and `host` is null or holds the whole image.
    unsafe {
        let (flags, desc, host) = desc.check("clCreateImage2D", context, flags, format, host)?;
        create!(clCreateImage2D(
            context.as_raw(),
            flags,
            &format.to_raw(),
            width,
            height,
            desc.image_row_pitch,
            host.start(),
        ))
    }
}

/// The OpenCL 1.0 call for a 3D image.
#[doc = contract!("Adopted memory is kept as [`HostData::adopt`] says.")]
#[doc(alias = "clCreateImage3D")]
pub unsafe fn create_image_3d(
    context: Context,
    flags: MemFlags,
    format: ImageFormat,
    size: [usize; 3],
    pitch: Pitch,
    host: HostData<'_>,
) -> Result<Mem> {
    let desc = ImageDesc { pitch, ..ImageDesc::new(MemType::IMAGE3D, size) };
    // SAFETY: the context is live, and `host` is null or holds the whole image.
    unsafe {
        let (flags, desc, host) = desc.check("clCreateImage3D", context, flags, format, host)?;
        create!(clCreateImage3D(
            context.as_raw(),
            flags,
            &format.to_raw(),
            size[0],
            size[1],
            size[2],
            desc.image_row_pitch,
            desc.image_slice_pitch,
            host.start(),
        ))
    }
}

/// The formats that the context supports for one kind of image and access. None without images.
#[doc = contract!()]
#[doc(alias = "clGetSupportedImageFormats")]
pub unsafe fn get_supported_image_formats(
    context: Context,
    flags: MemFlags,
    kind: MemType,
) -> Result<Vec<ImageFormat>> {
    const F: &str = "clGetSupportedImageFormats";
    check::mem_flags(F, flags)?;
    // SAFETY: the context is live, and `formats` has `len` entries laid out as C's.
    let formats = list(F, |len, formats: *mut ImageFormat, count| unsafe {
        call!(clGetSupportedImageFormats(context.as_raw(), flags.bits(), kind.0, len, formats.cast(), count)
            if needs(context, Need::Images))
    });
    if let Err(Error::Unsupported { .. }) = formats { Ok(Vec::new()) } else { formats }
}

impl ImageFormat {
    fn to_raw(self) -> sys::cl_image_format {
        sys::cl_image_format {
            image_channel_order: self.order.0,
            image_channel_data_type: self.data_type.0,
        }
    }
}
