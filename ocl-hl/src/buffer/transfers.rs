//! Reading and writing from the host.

use std::mem::MaybeUninit;

use bytemuck::Pod;
use ocl_core::{self as cl, Blocking, Order, RectCopy};

use super::{Area, Region, Slice};
use crate::memory::Place;
use crate::transfer::{Endpoint, Piece, Route, zeroed_vec};
use crate::{Event, Queue, Result, Scope, Transfer, TransferError};

impl<T: Pod> Slice<T> {
    /// Copies `region` into `host`, and blocks until it is there.
    ///
    /// # Errors
    /// The region is out of range, or `host` has another length.
    #[doc(alias("clEnqueueReadBuffer", "clEnqueueReadBufferRect"))]
    pub fn read(&self, queue: &Queue, region: impl Region, host: &mut [T]) -> Result<()> {
        self.route(region)?.read(queue, host)
    }

    /// Copies `region` into a new vector.
    ///
    /// # Errors
    /// The region is out of range, or the host is out of memory.
    pub fn read_vec(&self, queue: &Queue, region: impl Region) -> Result<Vec<T>> {
        self.route(region)?.into_vec(queue)
    }

    /// Copies every element into a new vector.
    ///
    /// # Errors
    /// The host is out of memory.
    pub fn to_vec(&self, queue: &Queue) -> Result<Vec<T>> {
        self.read_vec(queue, ..)
    }

    /// Copies `host` to `region`. It returns when `host` is no longer needed, which may be before
    /// the device has the data. Later commands see it either way. A large write waits for the
    /// queue's earlier commands, which [`write_async`](Self::write_async) does not.
    ///
    /// # Errors
    /// The region is out of range, or `host` has another length.
    #[doc(alias("clEnqueueWriteBuffer", "clEnqueueWriteBufferRect", "clEnqueueSVMMemcpy"))]
    pub fn write(&mut self, queue: &Queue, region: impl Region, host: &[T]) -> Result<()> {
        self.route(region)?.write(queue, host)
    }

    /// Starts a [`read`](Self::read) into memory that the transfer owns until it ends.
    ///
    /// # Errors
    /// As for `read`. The error hands the memory back.
    pub fn read_async<H: AsMut<[T]> + Send + 'static>(
        &self,
        queue: &Queue,
        region: impl Region,
        host: H,
    ) -> Result<Transfer<H>, TransferError<H>> {
        Transfer::read(queue, self.route(region), host)
    }

    /// Starts a [`to_vec`](Self::to_vec).
    ///
    /// # Errors
    /// As for `to_vec`.
    pub fn to_vec_async(&self, queue: &Queue) -> Result<Transfer<Vec<T>>>
    where
        T: Send,
    {
        Ok(self.read_async(queue, .., zeroed_vec(self.len())?)?)
    }

    /// Starts a [`write`](Self::write) from memory that the transfer owns until it ends.
    ///
    /// # Errors
    /// As for `write`. The error hands the memory back.
    pub fn write_async<H: AsRef<[T]> + Send + 'static>(
        &mut self,
        queue: &Queue,
        region: impl Region,
        host: H,
    ) -> Result<Transfer<H>, TransferError<H>> {
        Transfer::write(queue, self.route(region), host)
    }

    /// Starts a [`read`](Self::read) that is complete when the [`scope`](crate::scope) returns.
    ///
    /// # Errors
    /// As for `read`.
    pub fn read_scoped<'env>(
        &self,
        scope: &Scope<'env>,
        queue: &Queue,
        region: impl Region,
        host: &'env mut [T],
    ) -> Result<Event> {
        scope.read(queue, self.route(region)?, host)
    }

    /// Starts a [`write`](Self::write) that is complete when the [`scope`](crate::scope) returns.
    ///
    /// # Errors
    /// As for `write`.
    pub fn write_scoped<'env>(
        &mut self,
        scope: &Scope<'env>,
        queue: &Queue,
        region: impl Region,
        host: &'env [T],
    ) -> Result<Event> {
        scope.write(queue, self.route(region)?, host)
    }

    pub(crate) fn locate(&self, region: impl Region) -> Result<Area> {
        region.locate(self.len(), size_of::<T>())
    }

    pub(super) fn is_all(&self, area: &Area) -> bool {
        area.bytes() == self.memory().bytes().len()
    }

    /// Only methods that take `&mut self` write along it.
    fn route(&self, region: impl Region) -> Result<Route<'_, Linear>> {
        self.route_to(self.locate(region)?)
    }

    pub(super) fn route_to(&self, mut area: Area) -> Result<Route<'_, Linear>> {
        let memory = self.memory();
        if area.host.is_none() && !area.has_gaps() {
            area = Area::run(area.span);
        } else if area.size[1..] != [1, 1] {
            memory.require_buffer("a transfer of a Rect")?;
        }
        let (size, host, start, is_all) =
            (area.size, area.host, area.span.start, self.is_all(&area));
        let is_mappable = !area.has_gaps() && memory.place().can_be_mapped();
        // SAFETY: the area lies inside the memory, and writers hold the mutable borrow.
        let mut route =
            unsafe { Route::new(memory, Linear { place: memory.place(), area }, size, 1, is_all) };
        route.mappable_at = is_mappable.then_some(start);
        Ok(match host {
            Some(host) => route.in_host(host),
            None => route,
        })
    }
}

/// An area of a buffer, SVM or USM.
#[derive(Debug)]
pub(super) struct Linear {
    place: Place,
    area: Area,
}

impl Linear {
    /// The buffer, and the piece's place in it and in host memory, if the piece has several rows.
    fn rects(&self, piece: &Piece) -> Option<(cl::Mem, cl::Rect, cl::Rect)> {
        let (object, shift) = self.place.in_buffer().filter(|_| piece.size[1..] != [1, 1])?;
        let mut origin: [usize; 3] =
            std::array::from_fn(|axis| self.area.rect.origin[axis] + piece.origin[axis]);
        origin[0] += shift;
        let host = cl::Rect { origin: [0; 3], pitch: piece.pitch };
        Some((object, cl::Rect { origin, ..self.area.rect }, host))
    }
}

// SAFETY: each method enqueues one command, for the piece's offset from the start of the area.
unsafe impl Endpoint for Linear {
    unsafe fn read(
        &self,
        queue: cl::Queue,
        blocking: Blocking,
        piece: &Piece,
        host: &mut [MaybeUninit<u8>],
        order: Order<'_>,
    ) -> cl::Result<()> {
        // SAFETY: passed on to the caller.
        unsafe {
            match self.rects(piece) {
                Some((object, from, to)) => {
                    let copy = RectCopy { from, to, size: piece.size };
                    cl::enqueue_read_buffer_rect(queue, object, blocking, copy, host, order)
                }
                None => self.place.enqueue_read(
                    queue,
                    blocking,
                    self.area.offset_of(piece.origin),
                    host,
                    order,
                ),
            }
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
        // SAFETY: passed on to the caller.
        unsafe {
            match self.rects(piece) {
                Some((object, to, from)) => {
                    let copy = RectCopy { from, to, size: piece.size };
                    cl::enqueue_write_buffer_rect(queue, object, blocking, copy, host, order)
                }
                None => self.place.enqueue_write(
                    queue,
                    blocking,
                    self.area.offset_of(piece.origin),
                    host,
                    order,
                ),
            }
        }
    }
}
