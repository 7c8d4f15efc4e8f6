//! Reading and writing from the host.

use std::mem::MaybeUninit;

use ocl_hl::extend::{Endpoint, Piece, Route};
use ocl_hl::ocl_core::{self as cl, Blocking, ImageRegion, MemType, Order, Pitch, Rect};
use ocl_hl::{Event, Queue, Result, Scope, Transfer, TransferError};

use crate::{Format, HostRegion, Kind, Pixels, Region};

impl<K: Kind, F: Format> Pixels<K, F> {
    /// Copies `region` into `host`, row by row, and blocks until it is there.
    ///
    /// # Errors
    /// The region is out of range, a pitch is too small, or `host` has the wrong length.
    #[doc(alias = "clEnqueueReadImage")]
    pub fn read(
        &self,
        queue: &Queue,
        region: impl HostRegion<K::Coords>,
        host: &mut [F::Element],
    ) -> Result<()> {
        self.route(&region)?.read(queue, host)
    }

    /// Copies `region` into a new vector.
    ///
    /// # Errors
    /// The region is out of range, or the host is out of memory.
    pub fn read_vec(
        &self,
        queue: &Queue,
        region: impl Region<K::Coords>,
    ) -> Result<Vec<F::Element>> {
        self.route(&region)?.into_vec(queue)
    }

    /// Copies every pixel into a new vector.
    ///
    /// # Errors
    /// The host is out of memory.
    pub fn to_vec(&self, queue: &Queue) -> Result<Vec<F::Element>> {
        self.read_vec(queue, ..)
    }

    /// Copies `host` to `region`. It returns when `host` is no longer needed, which may be before
    /// the device has the data. Later commands see it either way.
    ///
    /// # Errors
    /// As for [`read`](Self::read).
    #[doc(alias = "clEnqueueWriteImage")]
    pub fn write(
        &mut self,
        queue: &Queue,
        region: impl HostRegion<K::Coords>,
        host: &[F::Element],
    ) -> Result<()> {
        self.route(&region)?.write(queue, host)
    }

    /// Starts a [`read`](Self::read) into memory that the transfer owns until it ends.
    ///
    /// # Errors
    /// As for `read`. The error hands the memory back.
    pub fn read_async<H: AsMut<[F::Element]> + Send + 'static>(
        &self,
        queue: &Queue,
        region: impl HostRegion<K::Coords>,
        host: H,
    ) -> Result<Transfer<H>, TransferError<H>> {
        Transfer::read(queue, self.route(&region), host)
    }

    /// Starts a [`write`](Self::write) from memory that the transfer owns until it ends.
    ///
    /// # Errors
    /// As for `write`. The error hands the memory back.
    pub fn write_async<H: AsRef<[F::Element]> + Send + 'static>(
        &mut self,
        queue: &Queue,
        region: impl HostRegion<K::Coords>,
        host: H,
    ) -> Result<Transfer<H>, TransferError<H>> {
        Transfer::write(queue, self.route(&region), host)
    }

    /// Starts a [`read`](Self::read) that is complete when the [`scope`](ocl_hl::scope) returns.
    ///
    /// # Errors
    /// As for `read`.
    pub fn read_scoped<'env>(
        &self,
        scope: &Scope<'env>,
        queue: &Queue,
        region: impl HostRegion<K::Coords>,
        host: &'env mut [F::Element],
    ) -> Result<Event> {
        scope.read(queue, self.route(&region)?, host)
    }

    /// Starts a [`write`](Self::write) that is complete when the [`scope`](ocl_hl::scope) returns.
    ///
    /// # Errors
    /// As for `write`.
    pub fn write_scoped<'env>(
        &mut self,
        scope: &Scope<'env>,
        queue: &Queue,
        region: impl HostRegion<K::Coords>,
        host: &'env [F::Element],
    ) -> Result<Event> {
        scope.write(queue, self.route(&region)?, host)
    }

    /// Only methods that take `&mut self` write along it.
    pub(crate) fn route(&self, asked: &impl HostRegion<K::Coords>) -> Result<Route<'_, ImageEnd>> {
        let (image, region) = (self.untyped(), self.locate(asked)?);
        let (pixel_size, [width, rows, slices]) = (image.pixel_size, region.size);
        let pitch = asked.padding().in_bytes(region.size, pixel_size)?;
        let (object, kind) = image
            .linear()
            .map_or((image.object, image.kind), |buffer| (buffer.object, MemType::BUFFER));
        let end = ImageEnd { object, kind, origin: region.origin, pixel_size };
        let size =
            if region.size.contains(&0) { [0; 3] } else { [width * pixel_size, rows, slices] };
        // SAFETY: the region lies inside the image, whose pixels have 1 to 64 bytes, and writers hold
        // the mutable borrow.
        let route =
            unsafe { Route::new(&image.memory, end, size, pixel_size, image.is_all(region)) };
        Ok(match pitch {
            Some(pitch) => route.in_host(Rect { origin: [0; 3], pitch }),
            None => route,
        })
    }
}

/// The region of an image that starts at `origin`, or of the buffer that a 1D image lies in.
#[derive(Debug)]
pub(crate) struct ImageEnd {
    object: cl::Mem,
    kind: MemType,
    origin: [usize; 3],
    pixel_size: usize,
}

impl ImageEnd {
    /// The piece in the image's own coordinates, and its pitches as the driver means them.
    fn place(&self, piece: &Piece) -> (ImageRegion, Pitch) {
        let in_pixels = |[bytes, rows, slices]: [usize; 3]| [bytes / self.pixel_size, rows, slices];
        let offset = in_pixels(piece.origin);
        let origin = std::array::from_fn(|axis| self.origin[axis] + offset[axis]);
        let pitch = match self.kind {
            MemType::IMAGE1D_ARRAY => Pitch { slice: piece.pitch.row, ..piece.pitch },
            _ => piece.pitch,
        };
        (ImageRegion { origin, size: in_pixels(piece.size) }, pitch)
    }
}

// SAFETY: each method enqueues one command, for the piece's offset from the start of the region.
unsafe impl Endpoint for ImageEnd {
    unsafe fn read(
        &self,
        queue: cl::Queue,
        blocking: Blocking,
        piece: &Piece,
        host: &mut [MaybeUninit<u8>],
        order: Order<'_>,
    ) -> cl::Result<()> {
        let (region, pitch) = self.place(piece);
        // SAFETY: passed on to the caller.
        unsafe {
            if self.kind == MemType::BUFFER {
                let offset = region.origin[0] * self.pixel_size;
                return cl::enqueue_read_buffer(queue, self.object, blocking, offset, host, order);
            }
            cl::enqueue_read_image(queue, self.object, blocking, region, pitch, host, order)
        }
    }

    unsafe fn write(
        &self,
        queue: cl::Queue,
        blocking: Blocking,
        piece: &Piece,
        host: &[u8],
        order: Order<'_>,
    ) -> cl::Result<()> {
        let (region, pitch) = self.place(piece);
        // SAFETY: passed on to the caller.
        unsafe {
            if self.kind == MemType::BUFFER {
                let offset = region.origin[0] * self.pixel_size;
                return cl::enqueue_write_buffer(queue, self.object, blocking, offset, host, order);
            }
            cl::enqueue_write_image(queue, self.object, blocking, region, pitch, host, order)
        }
    }
}
