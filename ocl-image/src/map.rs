//! An image's pixels in host memory.

use std::fmt;
use std::marker::PhantomData;
use std::ops::{Deref, Index, IndexMut};
use std::ptr::NonNull;

use ocl_hl::extend::{Access, Mapping, refuse};
use ocl_hl::ocl_core::{self as cl, Blocking, ImageRegion, MemType, Pitch};
use ocl_hl::{PendingMap, Queue, Result};

use crate::kind::{own_axes, three_axes};
use crate::{Dyn, FixedFormat, Format, Kind, Pixels, Region};

impl<K: Kind, F: Format> Pixels<K, F> {
    /// Waits for pending writes, and shows `region` to the host until the guard is dropped.
    ///
    /// # Errors
    /// The region is out of range.
    #[doc(alias = "clEnqueueMapImage")]
    pub fn map(&self, queue: &Queue, region: impl Region<K::Coords>) -> Result<ImageMap<'_, K, F>> {
        self.start_map(queue, self.mappable(region, Access::Read)?, Access::Read, Blocking::Yes)
    }

    /// Like [`map`](Self::map), for writing too. It waits for pending reads as well.
    ///
    /// # Errors
    /// As for `map`.
    pub fn map_mut(
        &mut self,
        queue: &Queue,
        region: impl Region<K::Coords>,
    ) -> Result<ImageMapMut<'_, K, F>> {
        let region = self.mappable(region, Access::Write)?;
        self.start_map(queue, region, Access::Write, Blocking::Yes).map(ImageMapMut)
    }

    /// Starts a [`map`](Self::map), to wait for or `.await`.
    ///
    /// # Errors
    /// As for `map`.
    pub fn map_async(
        &self,
        queue: &Queue,
        region: impl Region<K::Coords>,
    ) -> Result<PendingMap<'_, ImageMap<'_, K, F>>> {
        self.map_later(queue, region, Access::Read, |map| map)
    }

    /// Starts a [`map_mut`](Self::map_mut), to wait for or `.await`.
    ///
    /// # Errors
    /// As for [`map`](Self::map).
    pub fn map_mut_async(
        &mut self,
        queue: &Queue,
        region: impl Region<K::Coords>,
    ) -> Result<PendingMap<'_, ImageMapMut<'_, K, F>>> {
        self.map_later(queue, region, Access::Write, ImageMapMut)
    }

    fn mappable(&self, region: impl Region<K::Coords>, access: Access) -> Result<ImageRegion> {
        if access != Access::Read {
            // The guard can be read, which a map for writing alone does not allow.
            self.memory().check_host_access(Access::Read)?;
        }
        self.locate(&region)
    }

    /// As for [`start_map`](Self::start_map).
    fn map_later<'a, G: 'a>(
        &'a self,
        queue: &Queue,
        region: impl Region<K::Coords>,
        access: Access,
        guard: fn(ImageMap<'a, K, F>) -> G,
    ) -> Result<PendingMap<'a, G>> {
        let region = self.mappable(region, access)?;
        let memory = (!region.size.contains(&0)).then(|| self.memory());
        // SAFETY: the result holds the borrow.
        unsafe {
            PendingMap::start(queue, memory, access, move |queue| {
                let map = self.start_map(queue, region, access, Blocking::No)?;
                let event = map.mapping.as_ref().and_then(Mapping::event).cloned();
                Ok((guard(map), event))
            })
        }
    }

    /// `region` is [`mappable`](Self::mappable). Only a method that takes `&mut self` asks for more
    /// than reading.
    fn start_map(
        &self,
        queue: &Queue,
        region: ImageRegion,
        access: Access,
        blocking: Blocking,
    ) -> Result<ImageMap<'_, K, F>> {
        let image = self.untyped();
        let mut map = ImageMap {
            mapping: None,
            start: NonNull::dangling(),
            size: region.size,
            pitch: Pitch::TIGHT,
            pixel_len: image.pixel_size / size_of::<F::Element>(),
            kind: PhantomData,
        };
        if region.size.contains(&0) {
            image.memory.check_context(queue.context())?;
            return Ok(map);
        }
        let mut pitch = Pitch::TIGHT;
        let memory = image.linear().map_or(&image.memory, |buffer| &buffer.memory);
        let len = image.bytes_of(region);
        // SAFETY: the region lies inside the image, and the guard holds the borrow.
        let mapping = unsafe {
            Mapping::start(queue, memory, len, access, blocking, |raw, blocking, flags, order| {
                if let Some(buffer) = image.linear() {
                    let offset = region.origin[0] * image.pixel_size;
                    let mapped = cl::enqueue_map_buffer(
                        raw,
                        buffer.object,
                        blocking,
                        flags,
                        offset,
                        len,
                        order,
                    );
                    return Ok(mapped?.cast());
                }
                let start;
                (start, pitch) =
                    cl::enqueue_map_image(raw, image.object, blocking, flags, region, order)?;
                Ok(start)
            })
        }?;
        if K::MEM_TYPE == MemType::IMAGE1D_ARRAY && pitch.slice != 0 {
            pitch = Pitch { row: pitch.slice, slice: 0 };
        }
        map.start = mapping.address().cast();
        map.pitch = checked_pitch(map.start, pitch, region.size, image.pixel_size)?;
        map.mapping = Some(mapping);
        Ok(map)
    }
}

/// The driver's pitches, if rows can be slices of `T` with them. One that is never used is zero.
fn checked_pitch<T>(
    start: NonNull<T>,
    pitch: Pitch,
    size: [usize; 3],
    pixel_size: usize,
) -> Result<Pitch> {
    let [width, rows, slices] = size;
    let used = |pitch, count| if count > 1 { pitch } else { 0 };
    let (row, slice) = (used(pitch.row, rows), used(pitch.slice, slices));
    let slice_len = row.saturating_mul(rows - 1).saturating_add(width * pixel_size);
    if row < used(width * pixel_size, rows) || slice < used(slice_len, slices) {
        refuse!(Driver, "the driver mapped {size:?} pixels of {pixel_size} bytes with {pitch:?}");
    }
    if !(start.addr().get() | row | slice).is_multiple_of(align_of::<T>()) {
        refuse!(
            Misaligned,
            "the driver mapped the image at {start:p} with {pitch:?}, but its pixels need multiples of {}",
            align_of::<T>()
        );
    }
    Ok(Pitch { row, slice })
}

/// Mapped pixels, which follow the driver's pitches. Dropping it unmaps them.
///
/// Coordinates count from the first pixel of the mapped region. Indexing with them gives a pixel,
/// or the bytes of a [`Dyn`] one, and panics outside the region, as a slice does.
///
/// ```
/// use ocl_hl::Queue;
/// use ocl_image::Image2d;
/// use ocl_image::format::R;
///
/// let queue = Queue::auto()?;
/// let image = Image2d::<R<u8>>::from_slice(&queue, [3, 2], &[1, 2, 3, 4, 5, 6])?;
/// let map = image.map(&queue, [1..3, 0..2])?;
/// assert_eq!(map.row(1, 0)?, [5, 6]);
/// assert_eq!(map[[0, 0]], 2);
/// # Ok::<(), ocl_hl::Error>(())
/// ```
#[doc(alias = "clEnqueueUnmapMemObject")]
pub struct ImageMap<'a, K, F: Format = Dyn> {
    /// `None` if it is empty.
    mapping: Option<Mapping<'a>>,
    start: NonNull<F::Element>,
    size: [usize; 3],
    pitch: Pitch,
    /// The elements in one pixel.
    pixel_len: usize,
    kind: PhantomData<K>,
}

/// Mapped pixels that may be written. It derefs to an [`ImageMap`]. The device sees the changes
/// once it is dropped.
///
/// ```
/// use ocl_hl::Queue;
/// use ocl_image::Image2d;
/// use ocl_image::format::R;
///
/// let queue = Queue::auto()?;
/// let mut image = Image2d::<R<u16>>::zeroed(&queue, [3, 2])?;
/// let mut map = image.map_mut(&queue, ..)?;
/// map.row_mut(0, 0)?.copy_from_slice(&[1, 2, 3]);
/// map[[2, 1]] = 9;
/// map.unmap()?;
/// assert_eq!(image.to_vec(&queue)?, [1, 2, 3, 0, 0, 9]);
/// # Ok::<(), ocl_hl::Error>(())
/// ```
pub struct ImageMapMut<'a, K, F: Format = Dyn>(ImageMap<'a, K, F>);

// SAFETY: it stands for shared slices of plain numbers, and any thread may unmap.
unsafe impl<K: Kind, F: Format> Send for ImageMap<'_, K, F> {}
// SAFETY: as for `Send`.
unsafe impl<K: Kind, F: Format> Sync for ImageMap<'_, K, F> {}

impl<K: Kind, F: Format> ImageMap<'_, K, F> {
    /// The pixels along each axis of the mapped region.
    pub fn size(&self) -> K::Coords {
        own_axes::<K>(self.size)
    }

    /// Row `y` of slice `z`. The layers of a 1D array are rows, and an axis that the kind lacks is 0.
    ///
    /// # Errors
    /// There is no such row.
    #[inline]
    pub fn row(&self, y: usize, z: usize) -> Result<&[F::Element]> {
        // SAFETY: a guard is handed out only when its map is complete, and writes are refused until
        // it is unmapped.
        self.find_row(y, z).map(|row| unsafe { row.as_ref() })
    }

    /// Every row, slice by slice.
    pub fn rows(&self) -> impl ExactSizeIterator<Item = &[F::Element]> {
        // SAFETY: as for `row`.
        self.all_rows().map(|row| unsafe { row.as_ref() })
    }

    #[inline]
    fn find_row(&self, y: usize, z: usize) -> Result<NonNull<[F::Element]>> {
        if y >= self.size[1] || z >= self.size[2] {
            refuse!(OutOfRange, "a map of {:?} has no row {y} in slice {z}", self.size());
        }
        Ok(self.row_at(y, z))
    }

    fn all_rows(&self) -> impl ExactSizeIterator<Item = NonNull<[F::Element]>> {
        let [_, rows, slices] = self.size;
        (0..rows.saturating_mul(slices)).map(move |index| self.row_at(index % rows, index / rows))
    }

    /// The row exists.
    #[inline]
    fn row_at(&self, y: usize, z: usize) -> NonNull<[F::Element]> {
        // SAFETY: it lies inside the map, whose pitches are zero if it is empty.
        let start = unsafe { self.start.byte_add(y * self.pitch.row + z * self.pitch.slice) };
        NonNull::slice_from_raw_parts(start, self.size[0] * self.pixel_len)
    }

    #[inline]
    #[track_caller]
    fn pixel_at(&self, at: K::Coords) -> NonNull<[F::Element]> {
        let all @ [x, y, z] = three_axes(at.as_ref(), 0);
        let is_inside = (0..3).all(|axis| all[axis] < self.size[axis]);
        assert!(is_inside, "a map of {:?} has no pixel {at:?}", self.size());
        // SAFETY: the pixel lies inside its row.
        let start = unsafe { self.row_at(y, z).cast().add(x * self.pixel_len) };
        NonNull::slice_from_raw_parts(start, self.pixel_len)
    }
}

impl<K: Kind, F: Format> ImageMapMut<'_, K, F> {
    /// Like [`row`](ImageMap::row), for writing.
    ///
    /// # Errors
    /// There is no such row.
    #[inline]
    pub fn row_mut(&mut self, y: usize, z: usize) -> Result<&mut [F::Element]> {
        // SAFETY: as for `row`, and every other use is refused too.
        self.find_row(y, z).map(|mut row| unsafe { row.as_mut() })
    }

    /// Like [`rows`](ImageMap::rows), for writing.
    pub fn rows_mut(&mut self) -> impl ExactSizeIterator<Item = &mut [F::Element]> {
        // SAFETY: as for `row_mut`, and the pitches were seen to keep the rows apart.
        self.0.all_rows().map(|mut row| unsafe { row.as_mut() })
    }

    /// Unmaps, and unlike dropping, reports a failure at once.
    ///
    /// # Errors
    /// The driver refuses. What was written is then lost, and reading it is an error.
    pub fn unmap(self) -> Result<()> {
        self.0.mapping.map_or(Ok(()), Mapping::unmap)
    }
}

impl<'a, K, F: Format> Deref for ImageMapMut<'a, K, F> {
    type Target = ImageMap<'a, K, F>;

    fn deref(&self) -> &Self::Target {
        &self.0
    }
}

/// Indexing for one family of formats, whose pixel is `$pick` of its elements.
macro_rules! indexing {
    ([$($generics:tt)*] $format:ty => $pixel:ty, $pick:expr) => {
        impl<K: Kind, $($generics)*> Index<K::Coords> for ImageMap<'_, K, $format> {
            type Output = $pixel;

            #[inline]
            fn index(&self, at: K::Coords) -> &$pixel {
                // SAFETY: as for `row`.
                unsafe { &self.pixel_at(at).as_ref()[$pick] }
            }
        }

        impl<K: Kind, $($generics)*> Index<K::Coords> for ImageMapMut<'_, K, $format> {
            type Output = $pixel;

            #[inline]
            fn index(&self, at: K::Coords) -> &$pixel {
                &self.0[at]
            }
        }

        impl<K: Kind, $($generics)*> IndexMut<K::Coords> for ImageMapMut<'_, K, $format> {
            #[inline]
            fn index_mut(&mut self, at: K::Coords) -> &mut $pixel {
                // SAFETY: as for `row_mut`.
                unsafe { &mut self.pixel_at(at).as_mut()[$pick] }
            }
        }
    };
}

indexing!([F: FixedFormat] F => F::Element, 0);
indexing!([] Dyn => [u8], ..);

impl<K: Kind, F: Format> fmt::Debug for ImageMap<'_, K, F> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_list().entries(self.rows()).finish()
    }
}

impl<K: Kind, F: Format> fmt::Debug for ImageMapMut<'_, K, F> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)
    }
}
