//! One transfer, from its checks to the path that carries it.

use std::mem::MaybeUninit;
use std::ptr;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::time::Instant;

use bytemuck::Pod;
use ocl_core::{self as cl, Blocking, Order, Pitch, Rect};

use super::copy::{Stores, vec_to_fill};
use super::host::{Direction, Host, Piece, Pieces};
use super::paths::Path;
use super::pending::{Holder, Pending};
use super::slots::Slot;
use super::workers;
use crate::error::refuse;
use crate::event::{End, Outcomes, Reactor};
use crate::exit::Busy;
use crate::memory::{Access, Command, Mapping, Memory};
use crate::owned::log_failure;
use crate::trace::{self, Label, Stopwatch};
use crate::{Error, ErrorKind, Queue, Result, UserEvent};

/// The device's end of a transfer: how a memory type has the driver move one [`Piece`].
///
/// # Safety
/// Each method enqueues one command with the given order, which moves exactly that piece between
/// `host` and the route's memory, and does not panic.
pub unsafe trait Endpoint: Send + Sync + 'static {
    /// Enqueues a read of `piece` into `host`.
    ///
    /// # Errors
    /// The driver's.
    ///
    /// # Safety
    /// The handles are live, and `host` stays valid until the command has ended.
    unsafe fn read(
        &self,
        queue: cl::Queue,
        blocking: Blocking,
        piece: &Piece,
        host: &mut [MaybeUninit<u8>],
        order: Order<'_>,
    ) -> cl::Result<()>;

    /// Enqueues a write of `host` to `piece`.
    ///
    /// # Errors
    /// The driver's.
    ///
    /// # Safety
    /// The handles are live, and `host` stays valid until the command is done with it.
    unsafe fn write(
        &self,
        queue: cl::Queue,
        blocking: Blocking,
        piece: &Piece,
        host: &[u8],
        order: Order<'_>,
    ) -> cl::Result<()>;
}

/// A region of device memory, ready to be read or written by the fastest path.
///
/// For a transfer that does not block, give it to [`Transfer`](crate::Transfer) or
/// [`Scope`](crate::Scope).
#[derive(Debug)]
pub struct Route<'a, E> {
    memory: &'a Memory,
    endpoint: E,
    size: [usize; 3],
    unit: usize,
    is_everything: bool,
    host: Option<Rect>,
    /// Where the region starts, if it is a run of bytes that can be mapped.
    pub(crate) mappable_at: Option<usize>,
}

impl<'a, E: Endpoint> Route<'a, E> {
    /// A region of `size` bytes, rows and slices. The host memory must hold exactly that much.
    ///
    /// No piece cuts through a `unit` of bytes, such as a pixel. `is_everything` says that the
    /// region is all of `memory`.
    ///
    /// # Safety
    /// The region lies inside `memory`, and `endpoint` moves its pieces. `unit` is 1 to 64 and
    /// divides `size[0]`. `is_everything` is true only if it is.
    /// If the route is written, the caller holds the owner's mutable borrow.
    pub unsafe fn new(
        memory: &'a Memory,
        endpoint: E,
        size: [usize; 3],
        unit: usize,
        is_everything: bool,
    ) -> Self {
        Self { memory, endpoint, size, unit, is_everything, host: None, mappable_at: None }
    }

    /// Places the region inside larger host memory, whose other bytes are left alone.
    #[must_use]
    pub fn in_host(self, host: Rect) -> Self {
        Self { host: Some(host), mappable_at: None, ..self }
    }

    /// Reads the region into `host`, and blocks until it is there.
    ///
    /// # Errors
    /// `host` has the wrong length, the memory's flags forbid it, or as for [`Command::submit`].
    pub fn read<T: Pod>(self, queue: &Queue, host: &mut [T]) -> Result<()> {
        // SAFETY: `host` is lent for the call, and any bytes are a valid `T`.
        unsafe { self.run(queue, host, Direction::Down) }
    }

    /// Writes `host` to the region, and returns when `host` is no longer needed.
    ///
    /// # Errors
    /// As for [`read`](Self::read).
    pub fn write<T: Pod>(self, queue: &Queue, host: &[T]) -> Result<()> {
        // SAFETY: `host` is lent for the call, and is only read.
        unsafe { self.run(queue, ptr::from_ref(host).cast_mut(), Direction::Up) }
    }

    /// Reads the region into a new vector, with no gaps.
    ///
    /// # Errors
    /// The host is out of memory, or as for [`read`](Self::read).
    pub fn into_vec<T: Pod>(self, queue: &Queue) -> Result<Vec<T>> {
        let len = self.bytes().checked_div(size_of::<T>()).unwrap_or(0);
        let mut vec = vec_to_fill::<T>(len)?;
        let room = ptr::slice_from_raw_parts_mut(vec.as_mut_ptr(), len);
        // SAFETY: without a host rectangle, a read that succeeds has written every byte.
        unsafe {
            Self { host: None, ..self }.run(queue, room, Direction::Down)?;
            vec.set_len(len);
        }
        Ok(vec)
    }

    fn bytes(&self) -> usize {
        self.size.iter().product()
    }

    /// `None` if there is nothing to move.
    fn check<T>(
        &self,
        queue: &Queue,
        host: *mut [T],
        direction: Direction,
    ) -> Result<Option<Host>> {
        self.memory.check_context(queue.context())?;
        self.memory.check_host_access(self.access(direction))?;
        let (given, element) = (host.len() * size_of::<T>(), size_of::<T>().max(1));
        let rect = self.host.unwrap_or_default();
        let invalid =
            |problem| Error::new(ErrorKind::OutOfRange, format_args!("host memory: {problem}"));
        let (span, pitch) = match self.bytes() {
            0 => (0..0, Pitch::TIGHT),
            _ => (
                rect.span(self.size).map_err(invalid)?,
                rect.pitch.resolve(self.size).map_err(invalid)?,
            ),
        };
        if given < span.end || (self.host.is_none() && given != span.end) {
            refuse!(
                LengthMismatch,
                "the host slice has {} elements ({given} bytes), but the region needs {} ({} bytes)",
                host.len(),
                span.end.div_ceil(element),
                span.end
            );
        }
        let (start, piece) = (host.cast::<u8>(), Piece { origin: [0; 3], size: self.size, pitch });
        Ok((!span.is_empty()).then(|| Host {
            start: start.wrapping_add(span.start),
            piece,
            direction,
        }))
    }

    fn access(&self, direction: Direction) -> Access {
        match direction {
            Direction::Up => Access::writing(self.is_everything),
            Direction::Down => Access::Read,
        }
    }

    fn command<'q>(&self, queue: &'q Queue, direction: Direction) -> Command<'q>
    where
        'a: 'q,
    {
        let mut command = Command::new(queue, direction.name());
        command.uses(self.memory, self.access(direction)).moves(self.bytes());
        command
    }

    /// The driver sees borrowed memory only in calls that block, so no failure leaves it in use.
    ///
    /// # Safety
    /// `host` is valid for `direction` until this returns.
    unsafe fn run<T>(self, queue: &Queue, host: *mut [T], direction: Direction) -> Result<()> {
        let Some(host) = self.check(queue, host, direction)? else { return Ok(()) };
        let is_mappable = self.mappable_at.is_some();
        // SAFETY: passed on to the caller.
        unsafe {
            match queue.context().paths().choose(queue, &host, true, is_mappable) {
                Path::Slot(slot) => {
                    let read =
                        self.through_slot(queue, host, slot, direction == Direction::Down)?;
                    read.map_or(Ok(()), |mut read| read.conclude(read.event.end()).result())
                }
                path => trace::wait(direction.wait_name(), || match path {
                    Path::Mapped => self.through_map(queue, host),
                    Path::Lanes => self.through_lanes(queue, host),
                    _ => self.directly(queue, host),
                }),
            }
        }
    }

    /// # Safety
    /// `host` is valid until this returns.
    unsafe fn directly(&self, queue: &Queue, host: Host) -> Result<()> {
        let (timeline, mut command) = (queue.timeline(), self.command(queue, host.direction));
        // A write may return before the device has the data.
        if host.direction == Direction::Down {
            command.blocks();
        }
        // SAFETY: it is one command with its order, and it blocks.
        let submitted = unsafe {
            command.run(false, |raw, order| -> Result<()> {
                timeline.sleep_until_near(order.wait)?;
                if let Some(_blocking) = timeline.may_block() {
                    return Ok(host.enqueue(&self.endpoint, raw, Blocking::Yes, order)?);
                }
                let paths = queue.context().paths();
                let service = paths.service(queue.device())?;
                timeline.in_its_turn(order, || match service.seat() {
                    Some(_seat) => host.move_on(service, &self.endpoint),
                    None => paths.lanes.transfer(service, &self.endpoint, host, self.unit),
                })
            })
        }?;
        submitted.outcomes.check()
    }

    /// # Safety
    /// `host` is valid until this returns.
    unsafe fn through_lanes(&self, queue: &Queue, host: Host) -> Result<()> {
        let (paths, timeline, stopwatch) =
            (queue.context().paths(), queue.timeline(), Stopwatch::new());
        let (service, mut command) =
            (paths.service(queue.device())?, self.command(queue, host.direction));
        command.label.stopwatch = Some(&stopwatch);
        // SAFETY: the work starts at the command's turn, and has ended before its marker.
        let submitted = unsafe {
            let transfer = || paths.lanes.transfer(service, &self.endpoint, host, self.unit);
            command
                .blocks()
                .run(false, |_, order| timeline.in_its_turn(order, || stopwatch.time(transfer)))
        }?;
        submitted.outcomes.check()
    }

    /// # Safety
    /// `host` is valid for `direction` until the transfer is concluded or abandoned.
    pub(super) unsafe fn start<T>(
        self,
        queue: &Queue,
        host: *mut [T],
        direction: Direction,
    ) -> Result<Pending> {
        let Some(host) = self.check(queue, host, direction)? else {
            return Ok(Pending { event: queue.join()?, holder: Holder::Nobody });
        };
        // SAFETY: passed on to the caller.
        unsafe {
            match queue.context().paths().choose(queue, &host, false, false) {
                Path::Slot(slot) => {
                    self.through_slot(queue, host, slot, true)?.ok_or_else(crate::event::no_event)
                }
                Path::Lanes if workers::pool().is_some() => self.in_background(queue, host),
                _ => {
                    let event =
                        self.command(queue, direction).submit_with_event(|raw, order| {
                            host.enqueue(&self.endpoint, raw, Blocking::No, order)
                        })?;
                    Ok(Pending { event, holder: Holder::Driver })
                }
            }
        }
    }

    /// Gives a `Pending` if the transfer is `awaited`, as a read must be.
    ///
    /// # Safety
    /// As for [`start`](Self::start).
    unsafe fn through_slot(
        &self,
        queue: &Queue,
        host: Host,
        mut slot: Slot,
        awaited: bool,
    ) -> Result<Option<Pending>> {
        let packed = host.packed_at(slot.start());
        // SAFETY: the slot is large enough, and is not reused before its last use has ended.
        let submitted = unsafe {
            if host.direction == Direction::Up {
                host.exchange(slot.start(), Stores::streaming_if(self.bytes() >= 128 << 10));
            }
            let command = self.command(queue, host.direction);
            command
                .run(awaited, |raw, order| packed.enqueue(&self.endpoint, raw, Blocking::No, order))
        }?;
        slot.last_use = Some(submitted.stamp());
        let holder = match host.direction {
            Direction::Up => Holder::Nobody,
            Direction::Down => Holder::Concluder(slot, host),
        };
        awaited.then(|| Ok(Pending { event: submitted.event()?, holder })).transpose()
    }

    /// # Safety
    /// `host` is valid until this returns.
    unsafe fn through_map(&self, queue: &Queue, host: Host) -> Result<()> {
        let start = self.mappable_at.unwrap_or_default();
        let access = self.access(host.direction);
        // SAFETY: the route lies inside the memory, and holds its borrow.
        let mapping = unsafe {
            Mapping::of_bytes(queue, self.memory, start..start + self.bytes(), access, Blocking::No)
        }?;
        let mapped = mapping.event().ok_or_else(crate::event::no_event)?;
        mapped.wait().inspect_err(|error| {
            if access == Access::Overwrite {
                mapping.leave_unwritten(error);
            }
        })?;
        let chunk = queue.context().paths().chunk;
        let stores = Stores::streaming_if(self.bytes() >= 8 * chunk);
        let (pieces, next) = (Pieces::new(host, chunk / 2, 1), AtomicUsize::new(0));
        let work = || {
            while let Some(part) = pieces.get(next.fetch_add(1, Relaxed)) {
                // SAFETY: the piece is this thread's alone, and lies inside the map.
                unsafe {
                    part.exchange(mapping.address().as_ptr().add(part.piece.origin[0]), stores)
                };
            }
        };
        let stopwatch = Stopwatch::new();
        stopwatch.time(|| workers::share(pieces.len(), work, work));
        if let Some(track) = &queue.timeline().track {
            let label = Label {
                stopwatch: Some(&stopwatch),
                ..Label::new(host.direction.name(), self.bytes())
            };
            track.note(label, mapped.fence(), Instant::now());
        }
        mapping.unmap()
    }

    /// Holds the queue up with a user event, and runs the lanes when the transfer's turn has come.
    ///
    /// # Safety
    /// As for [`start`](Self::start).
    unsafe fn in_background(self, queue: &Queue, host: Host) -> Result<Pending> {
        let (context, timeline) = (queue.context().clone(), queue.timeline());
        let (reactor, service) =
            (Reactor::get()?, context.paths().service(queue.device())?.clone());
        let moved = UserEvent::for_library(&context)?;
        moved.event().note_awaited();
        let (mut turn, mut outcomes) = (None, Outcomes::default());
        outcomes.insert(moved.outcome().clone());
        let stopwatch = Stopwatch::new();
        let mut command = self.command(queue, host.direction);
        command.label.stopwatch = Some(&stopwatch);
        // SAFETY: the work happens between the two markers, which together keep the order.
        let event = unsafe {
            command.rests_on(&outcomes).submit_with_event(|_, order| -> Result<()> {
                let wait =
                    [turn.insert(timeline.turn(order.wait)?).as_raw(), moved.event().as_raw()];
                timeline.flush()?;
                Ok(timeline.enqueue_marker(Order { wait: &wait, ..order })?)
            })
        }?;
        timeline.note_busy();
        drop(command);
        let holder = Holder::Workers(moved.outcome().clone());
        let (memory, endpoint, unit) = (self.memory.clone(), self.endpoint, self.unit);
        let job = move |end: End| {
            // SAFETY: the host memory is lent until `moved` is decided, and `memory` is kept.
            let transfer =
                || unsafe { context.paths().lanes.transfer(&service, &endpoint, host, unit) };
            let result =
                end.result().and_then(|()| stopwatch.time(|| context.making_room(transfer)));
            drop((memory, service, context));
            log_failure(moved.end(result));
        };
        if let (Some(turn), Some(pool)) = (turn, workers::pool()) {
            reactor.watch(turn, move |end| {
                // Counted from here: a worker that stopped at a job's start could be amid another's.
                let busy = Busy::join();
                pool.spawn(move || {
                    job(end);
                    drop(busy);
                });
            });
        }
        Ok(Pending { event, holder })
    }
}
