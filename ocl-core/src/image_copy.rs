//! Moving pixels into, out of and between images.

use std::ffi::c_void;
use std::ptr::NonNull;

use crate::gate::{needs, platform_name};
use crate::order::release_spare;
use crate::*;

impl ImageRegion {
    /// The origin, pitches and bytes of this region of `image`, laid out in linear memory.
    unsafe fn layout_in(
        self,
        function: &'static str,
        image: Mem,
        pitch: Pitch,
    ) -> Result<([usize; 4], Pitch, usize)> {
        // SAFETY: the caller keeps the image live.
        let (kind, pixel_size) = unsafe {
            (get_info(image, info::mem::TYPE)?, get_info(image, info::image::ELEMENT_SIZE)?)
        };
        let (pitch, len) = self.host_layout(kind, pixel_size, pitch).map_err(|p| p.at(function))?;
        Ok((self.check(function)?, pitch, len))
    }

    /// Has `enqueue` make the transfer, given an origin, a size, an offset in host memory and a
    /// slice pitch.
    ///
    /// Rusticl overlooks the gaps between rows if the row pitch counts as many pixels as there are
    /// rows, so there the first row gets a command of its own.
    unsafe fn transfer(
        self,
        queue: Queue,
        image: Mem,
        pitch: Pitch,
        order: Order<'_>,
        mut enqueue: impl FnMut(([usize; 4], [usize; 3], usize, usize), Order<'_>) -> Result<()>,
    ) -> Result<()> {
        let ([x, y, z], [width, rows, slices]) = (self.origin, self.size);
        // SAFETY: the caller keeps the handles live.
        unsafe {
            // NVIDIA refuses slices that are not a whole number of rows apart.
            if !pitch.slice.is_multiple_of(pitch.row)
                && nvidia::drives(queue)?
                && get_info(image, info::mem::TYPE)? != MemType::IMAGE1D_ARRAY
            {
                let slice = |at| ([x, y, z + at, 0], [width, rows, 1], at * pitch.slice, 0);
                return order.split((0..slices).map(slice), enqueue);
            }
            if width >= rows
                || !pitch.row.is_multiple_of(rows)
                || pitch.row / rows != get_info(image, info::image::ELEMENT_SIZE)?
                || platform_name(queue)? != "rusticl"
            {
                return enqueue(([x, y, z, 0], self.size, 0, pitch.slice), order);
            }
            let rest = ([x, y + 1, z, 0], [width, rows - 1, slices], pitch.row, pitch.slice);
            order.split([([x, y, z, 0], [width, 1, slices], 0, pitch.slice), rest], enqueue)
        }
    }

    /// Checks a copy between this region of `image` and a buffer at `offset`. Gives the origin,
    /// and the bytes copied.
    pub(crate) unsafe fn check_with_buffer(
        self,
        function: &'static str,
        image: Mem,
        offset: usize,
    ) -> Result<([usize; 4], usize)> {
        // SAFETY: the caller keeps the image live.
        let (origin, _, len) = unsafe { self.layout_in(function, image, Pitch::TIGHT) }?;
        check::range(function, offset, len).map(|()| (origin, len))
    }
}

/// Reads a region of the image to the start of `into`, which is laid out with `pitch`.
#[doc = contract!()]
#[doc(alias = "clEnqueueReadImage")]
pub unsafe fn enqueue_read_image<T: Copy>(
    queue: Queue,
    image: Mem,
    blocking: Blocking,
    region: ImageRegion,
    pitch: Pitch,
    into: &mut [T],
    order: Order<'_>,
) -> Result<()> {
    const F: &str = "clEnqueueReadImage";
    // SAFETY: the handles are live, and the region fits inside `into`.
    unsafe {
        let (_, pitch, len) = region.layout_in(F, image, pitch)?;
        check::host_len(F, len, size_of_val(into))?;
        let start = into.as_mut_ptr();
        region.transfer(queue, image, pitch, order, |(origin, size, offset, slice_pitch), order| {
            enqueue!(
                order,
                clEnqueueReadImage(
                    queue.as_raw(),
                    image.as_raw(),
                    blocking as _,
                    origin.as_ptr(),
                    size.as_ptr(),
                    pitch.row,
                    slice_pitch,
                    start.byte_add(offset).cast(),
                )
            )
        })
    }
}

/// Writes a region of the image from the start of `from`, which is laid out with `pitch`.
#[doc = contract!()]
#[doc(alias = "clEnqueueWriteImage")]
pub unsafe fn enqueue_write_image<T: Copy>(
    queue: Queue,
    image: Mem,
    blocking: Blocking,
    region: ImageRegion,
    pitch: Pitch,
    from: &[T],
    order: Order<'_>,
) -> Result<()> {
    const F: &str = "clEnqueueWriteImage";
    // SAFETY: the handles are live, and the region fits inside `from`.
    unsafe {
        let (_, pitch, len) = region.layout_in(F, image, pitch)?;
        check::host_len(F, len, size_of_val(from))?;
        let start = from.as_ptr();
        region.transfer(queue, image, pitch, order, |(origin, size, offset, slice_pitch), order| {
            enqueue!(
                order,
                clEnqueueWriteImage(
                    queue.as_raw(),
                    image.as_raw(),
                    blocking as _,
                    origin.as_ptr(),
                    size.as_ptr(),
                    pitch.row,
                    slice_pitch,
                    start.byte_add(offset).cast(),
                )
            )
        })
    }
}

/// Red, green, blue and alpha, in the type that a kernel would write to the image.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum FillColor {
    /// For normalised and floating-point formats. A depth image takes the first value.
    Float([f32; 4]),
    /// For `SIGNED_INT*` formats.
    Int([i32; 4]),
    /// For `UNSIGNED_INT*` formats.
    Uint([u32; 4]),
}

impl FillColor {
    /// The colour's address, if the image's format takes this type. A driver sees only bits.
    pub(crate) unsafe fn check(&self, function: &'static str, image: Mem) -> Result<*const c_void> {
        use ChannelType as T;
        // SAFETY: the caller keeps the image live.
        let stored = unsafe { get_info(image, info::image::FORMAT) }?;
        let signed = [T::SIGNED_INT8, T::SIGNED_INT16, T::SIGNED_INT32].contains(&stored.data_type);
        let unsigned =
            [T::UNSIGNED_INT8, T::UNSIGNED_INT16, T::UNSIGNED_INT32].contains(&stored.data_type);
        let (suits, color) = match self {
            Self::Float(color) => (!signed && !unsigned, color.as_ptr().cast()),
            Self::Int(color) => (signed, color.as_ptr().cast()),
            Self::Uint(color) => (unsigned, color.as_ptr().cast()),
        };
        let conflict =
            "a SIGNED_INT image takes an Int colour, an UNSIGNED_INT one Uint, others Float";
        check::agree(function, suits || !stored.is_valid(), conflict).map(|()| color)
    }
}

/// Sets a region of the image to one colour.
#[doc = contract!()]
#[doc(alias = "clEnqueueFillImage")]
pub unsafe fn enqueue_fill_image(
    queue: Queue,
    image: Mem,
    color: FillColor,
    region: ImageRegion,
    order: Order<'_>,
) -> Result<()> {
    const F: &str = "clEnqueueFillImage";
    let origin = region.check(F)?;
    // SAFETY: the handles are live, and the colour has four values.
    unsafe {
        let color = color.check(F, image)?;
        enqueue!(order, clEnqueueFillImage(queue.as_raw(), image.as_raw(), color, origin.as_ptr(), region.size.as_ptr())
            if needs(queue, Need::V1_2))
    }
}

/// Copies a region of `from` to `to_origin` in an image of the same format.
#[doc = contract!()]
#[doc(alias = "clEnqueueCopyImage")]
pub unsafe fn enqueue_copy_image(
    queue: Queue,
    from: Mem,
    to: Mem,
    region: ImageRegion,
    to_origin: [usize; 3],
    order: Order<'_>,
) -> Result<()> {
    let [read, written] = region.check_copy("clEnqueueCopyImage", to_origin)?;
    // SAFETY: the handles are live.
    unsafe {
        // Within one 2D array, NVIDIA overlooks a change of layer.
        if from == to
            && region.origin[2] != to_origin[2]
            && nvidia::drives(queue)?
            && get_info(from, info::mem::TYPE)? == MemType::IMAGE2D_ARRAY
        {
            let target = ImageRegion { origin: to_origin, ..region };
            return copy_by_way_of_a_buffer(queue, from, region, order, |staged, order| {
                enqueue_copy_buffer_to_image(queue, staged, to, 0, target, order)
            });
        }
        enqueue!(
            order,
            clEnqueueCopyImage(
                queue.as_raw(),
                from.as_raw(),
                to.as_raw(),
                read.as_ptr(),
                written.as_ptr(),
                region.size.as_ptr(),
            )
        )
    }
}

/// Copies a region to a new buffer, and has `onward` copy it from there.
#[cold]
unsafe fn copy_by_way_of_a_buffer(
    queue: Queue,
    image: Mem,
    region: ImageRegion,
    order: Order<'_>,
    onward: impl Fn(Mem, Order<'_>) -> Result<()>,
) -> Result<()> {
    // SAFETY: the caller keeps the handles live, and the buffer is ours.
    unsafe {
        let (_, len) = region.check_with_buffer("clEnqueueCopyImageToBuffer", image, 0)?;
        let context = get_info(queue, info::queue::CONTEXT)?;
        let staged = create_buffer(context, MemFlags::READ_WRITE, len, HostData::NONE)?;
        let copied = order.split([true, false], |is_first, order| match is_first {
            true => enqueue_copy_image_to_buffer(queue, image, staged, region, 0, order),
            false => onward(staged, order),
        });
        release_spare(staged);
        copied
    }
}

/// Copies a region of the image, tightly packed, to the buffer at `offset`.
#[doc = contract!()]
#[doc(alias = "clEnqueueCopyImageToBuffer")]
pub unsafe fn enqueue_copy_image_to_buffer(
    queue: Queue,
    image: Mem,
    buffer: Mem,
    region: ImageRegion,
    offset: usize,
    order: Order<'_>,
) -> Result<()> {
    // SAFETY: the handles are live.
    unsafe {
        let (origin, len) =
            region.check_with_buffer("clEnqueueCopyImageToBuffer", image, offset)?;
        // Rusticl multiplies the offset by the pixel size, after its bounds test.
        if offset != 0 && platform_name(queue)? == "rusticl" {
            return copy_by_way_of_a_buffer(queue, image, region, order, |staged, order| {
                enqueue_copy_buffer(queue, staged, buffer, 0, offset, len, order)
            });
        }
        if nvidia::refuses_layers(queue, image, region)? {
            return nvidia::copy_layer_by_layer(
                queue,
                nvidia::Source::Image,
                (image, region),
                (buffer, offset),
                order,
            );
        }
        enqueue!(
            order,
            clEnqueueCopyImageToBuffer(
                queue.as_raw(),
                image.as_raw(),
                buffer.as_raw(),
                origin.as_ptr(),
                region.size.as_ptr(),
                offset,
            )
        )
    }
}

/// Copies tightly packed pixels from the buffer at `offset` to a region of the image.
#[doc = contract!()]
#[doc(alias = "clEnqueueCopyBufferToImage")]
pub unsafe fn enqueue_copy_buffer_to_image(
    queue: Queue,
    buffer: Mem,
    image: Mem,
    offset: usize,
    region: ImageRegion,
    order: Order<'_>,
) -> Result<()> {
    // SAFETY: the handles are live.
    unsafe {
        let (origin, _) = region.check_with_buffer("clEnqueueCopyBufferToImage", image, offset)?;
        if nvidia::refuses_layers(queue, image, region)? {
            return nvidia::copy_layer_by_layer(
                queue,
                nvidia::Source::Buffer,
                (image, region),
                (buffer, offset),
                order,
            );
        }
        enqueue!(
            order,
            clEnqueueCopyBufferToImage(
                queue.as_raw(),
                buffer.as_raw(),
                image.as_raw(),
                offset,
                origin.as_ptr(),
                region.size.as_ptr(),
            )
        )
    }
}

/// Maps a region of the image, usable from the command's completion until
/// [`enqueue_unmap_mem_object`]. Gives its first pixel, and the pitches that the driver chose.
#[doc = contract!()]
#[doc(alias = "clEnqueueMapImage")]
pub unsafe fn enqueue_map_image(
    queue: Queue,
    image: Mem,
    blocking: Blocking,
    flags: MapFlags,
    region: ImageRegion,
    order: Order<'_>,
) -> Result<(NonNull<u8>, Pitch)> {
    const F: &str = "clEnqueueMapImage";
    let origin = region.check(F)?;
    let mut pitch = Pitch::TIGHT;
    // SAFETY: the handles are live.
    let start = unsafe {
        order.enforce_map(queue, blocking, flags, |order| {
            order.submit(F, |count, wait, event| {
                create!(clEnqueueMapImage(
                    queue.as_raw(), image.as_raw(), blocking as _, flags.bits(), origin.as_ptr(),
                    region.size.as_ptr(), &mut pitch.row, &mut pitch.slice, count, wait, event,
                ) if needs(queue, check::map_flags(F, flags)?))
            })
        })
    }?;
    Ok((start, pitch))
}
