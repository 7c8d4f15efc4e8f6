//! The host's end of a transfer, and how it is cut into pieces.

use std::mem::MaybeUninit;
use std::ptr;

use ocl_core::{self as cl, Blocking, Order, Pitch};

use super::Endpoint;
use super::copy::Stores;
use crate::queue::Timeline;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Direction {
    /// From the host to the device.
    Up,
    Down,
}

impl Direction {
    pub(super) fn name(self) -> &'static str {
        if self == Self::Up { "write" } else { "read" }
    }

    pub(super) fn wait_name(self) -> &'static str {
        if self == Self::Up { "wait for write" } else { "wait for read" }
    }
}

/// A part of a transfer. Its origin and size count bytes, rows and slices.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Piece {
    /// Where it starts, counted from the start of the transfer.
    pub origin: [usize; 3],
    /// How far it reaches.
    pub size: [usize; 3],
    /// How it lies in the host memory that comes with it, which starts at its first byte.
    pub pitch: Pitch,
}

impl Piece {
    pub(super) fn bytes(&self) -> usize {
        self.size.iter().product()
    }

    fn offset_of(&self, [byte, row, slice]: [usize; 3]) -> usize {
        byte + row * self.pitch.row + slice * self.pitch.slice
    }

    fn span(&self) -> usize {
        self.offset_of([self.size[0], self.size[1] - 1, self.size[2] - 1])
    }
}

/// Host memory that holds a piece, without a lifetime: its users see to that.
#[derive(Clone, Copy)]
pub(crate) struct Host {
    pub(super) start: *mut u8,
    pub(super) piece: Piece,
    pub(super) direction: Direction,
}

// SAFETY: it is plain bytes, and threads are given pieces that do not overlap.
unsafe impl Send for Host {}
// SAFETY: as for `Send`.
unsafe impl Sync for Host {}

impl Host {
    /// The same piece with no gaps, at `start`.
    pub(super) fn packed_at(self, start: *mut u8) -> Self {
        let [bytes, rows, _] = self.piece.size;
        let pitch = Pitch { row: bytes, slice: bytes * rows };
        Self { start, piece: Piece { pitch, ..self.piece }, ..self }
    }

    pub(super) fn addresses(&self) -> std::ops::Range<usize> {
        self.start.addr()..self.start.addr() + self.piece.span()
    }

    /// Copies this memory into `packed` on the way up, and out of it on the way down.
    ///
    /// # Safety
    /// Both are valid for that, and nothing else uses what is written.
    pub(super) unsafe fn exchange(&self, packed: *mut u8, stores: Stores) {
        let piece = &self.piece;
        let gapless = piece.span() == piece.bytes();
        let [run, rows, slices] = if gapless { [piece.bytes(), 1, 1] } else { piece.size };
        for index in 0..rows * slices {
            // SAFETY: each run lies inside the piece, and inside its packed form.
            unsafe {
                let here = self.start.add(piece.offset_of([0, index % rows, index / rows]));
                let there = packed.add(index * run);
                match self.direction {
                    Direction::Up => stores.copy(here, there, run),
                    Direction::Down => stores.copy(there, here, run),
                }
            }
        }
        stores.publish();
    }

    /// Moves this memory by the plain call on the `service` queue, and returns when the device is done.
    ///
    /// # Safety
    /// The memory is valid, and no other command conflicts with this transfer.
    pub(super) unsafe fn move_on(
        &self,
        service: &Timeline,
        endpoint: &dyn Endpoint,
    ) -> crate::Result<()> {
        // SAFETY: the call blocks.
        unsafe { self.enqueue(endpoint, service.raw(), Blocking::Yes, Order::default()) }?;
        service.finish()
    }

    /// Hands this memory to the driver.
    ///
    /// # Safety
    /// The memory stays valid until the command is done with it, and the handles are live.
    pub(super) unsafe fn enqueue(
        &self,
        endpoint: &dyn Endpoint,
        queue: cl::Queue,
        blocking: Blocking,
        order: Order<'_>,
    ) -> cl::Result<()> {
        let bytes = ptr::slice_from_raw_parts_mut(self.start, self.piece.span());
        // SAFETY: passed on to the caller.
        unsafe {
            match self.direction {
                Direction::Up => endpoint.write(queue, blocking, &self.piece, &*bytes, order),
                Direction::Down => {
                    let bytes = &mut *(bytes as *mut [MaybeUninit<u8>]);
                    endpoint.read(queue, blocking, &self.piece, bytes, order)
                }
            }
        }
    }
}

/// Host memory cut into pieces, each of whole slices, of whole rows, or of part of one row.
pub(super) struct Pieces {
    whole: Host,
    step: [usize; 3],
    counts: [usize; 3],
}

impl Pieces {
    /// No piece is larger than `limit`, and none cuts through a `unit`, which is at most `limit`.
    pub(super) fn new(whole: Host, limit: usize, unit: usize) -> Self {
        let size @ [bytes, rows, _] = whole.piece.size;
        let step = if bytes > limit {
            [limit - limit % unit, 1, 1]
        } else if bytes * rows > limit {
            [bytes, limit / bytes, 1]
        } else {
            [bytes, rows, limit / (bytes * rows)]
        };
        Self { whole, step, counts: std::array::from_fn(|axis| size[axis].div_ceil(step[axis])) }
    }

    pub(super) fn len(&self) -> usize {
        self.counts.iter().product()
    }

    pub(super) fn get(&self, index: usize) -> Option<Host> {
        let (whole, [across, down, _]) = (&self.whole.piece, self.counts);
        (index < self.len()).then(|| {
            let cell = [index % across, index / across % down, index / across / down];
            let origin: [usize; 3] = std::array::from_fn(|axis| cell[axis] * self.step[axis]);
            let size =
                std::array::from_fn(|axis| self.step[axis].min(whole.size[axis] - origin[axis]));
            let start = self.whole.start.wrapping_add(whole.offset_of(origin));
            Host { start, piece: Piece { origin, size, pitch: whole.pitch }, ..self.whole }
        })
    }
}
