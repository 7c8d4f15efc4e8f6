//! Large transfers: several threads each copy one piece through pinned memory while the device
//! moves their last one.

use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::sync::{Arc, Condvar, OnceLock, PoisonError};

use ocl_core::Blocking;

use super::copy::Stores;
use super::host::{Direction, Host, Pieces};
use super::pinned::PinnedBlock;
use super::{Endpoint, workers};
use crate::event::Fence;
use crate::lock::Lock;
use crate::queue::Timeline;
use crate::{Error, Result};

/// The lanes of one context, each made on first need.
pub(super) struct Lanes {
    chunk: usize,
    stock: Lock<Stock>,
    returned: Condvar,
}

#[derive(Default)]
struct Stock {
    idle: Vec<Lane>,
    /// Idle, in use or leaked.
    made: usize,
    in_use: usize,
}

/// Two chunks of pinned memory, used in turn.
struct Lane {
    block: PinnedBlock,
    /// Small pieces walk through their chunk: a device writes slowly to lines that a core has cached.
    cursors: [usize; 2],
}

impl Lane {
    fn room(&mut self, half: usize, bytes: usize) -> *mut u8 {
        let (chunk, cursor) = (self.block.len() / 2, &mut self.cursors[half]);
        let at = if *cursor + bytes <= chunk { *cursor } else { 0 };
        *cursor = (at + bytes).next_multiple_of(256);
        self.block.start().wrapping_add(half * chunk + at)
    }
}

/// A piece that the device is moving.
struct Flight {
    host: Host,
    packed: *mut u8,
    fence: Arc<Fence>,
}

struct Run<'a> {
    endpoint: &'a dyn Endpoint,
    service: &'a Arc<Timeline>,
    pieces: Pieces,
    stores: Stores,
    next: AtomicUsize,
    failure: OnceLock<Error>,
}

impl Lanes {
    pub(super) fn new(chunk: usize) -> Self {
        Self { chunk, stock: Lock::default(), returned: Condvar::new() }
    }

    /// Moves `host` on the `service` queue, and returns when the device is done.
    ///
    /// # Safety
    /// `host` is valid, and no other command conflicts with this transfer.
    pub(super) unsafe fn transfer(
        &self,
        service: &Arc<Timeline>,
        endpoint: &dyn Endpoint,
        host: Host,
        unit: usize,
    ) -> Result<()> {
        let Some(lane) = self.take(service, true) else {
            // SAFETY: passed on to the caller.
            return unsafe { host.move_on(service, endpoint) };
        };
        let bytes = host.piece.bytes();
        // Each piece costs the driver 15 µs. So a thread gets one, and two only once they are large
        // enough to gain from overlapping.
        let one_each = bytes.div_ceil(workers::MOST_THREADS);
        let share = one_each.min(self.chunk / 4).max(one_each / 2).next_multiple_of(4096);
        let limit = share.clamp(self.chunk / 8, self.chunk);
        // A large piece has left the core's cache by the time that the device reads it.
        let streams = host.direction == Direction::Down || limit <= self.chunk / 4;
        let run = Run {
            endpoint,
            service,
            pieces: Pieces::new(host, limit, unit),
            stores: Stores::streaming_if(streams),
            next: AtomicUsize::new(0),
            failure: OnceLock::new(),
        };
        // SAFETY: passed on to the caller, and `share` returns only when all threads are done.
        let work = |mut lane| unsafe { self.give_back(run.work(&mut lane), lane) };
        let help = || {
            if run.next.load(Relaxed) < run.pieces.len() {
                self.take(service, false).map(work);
            }
        };
        workers::share(run.pieces.len(), || work(lane), help);
        run.failure.into_inner().map_or(Ok(()), Err)?;
        // Until this queue is finished, NVIDIA takes microseconds longer over the context's others.
        if service.root().is_nvidia && self.stock.lock().in_use == 0 {
            service.finish()?;
        }
        Ok(())
    }

    /// `None` if memory cannot be pinned, or if all lanes are busy and the caller is not `patient`.
    fn take(&self, service: &Arc<Timeline>, patient: bool) -> Option<Lane> {
        let mut stock = self.stock.lock();
        while stock.idle.is_empty() && stock.made == workers::threads() {
            if !patient || stock.in_use == 0 {
                return None;
            }
            // A lane's holder waits for nothing but the device, so this ends.
            stock = self.returned.wait(stock).unwrap_or_else(PoisonError::into_inner);
        }
        stock.in_use += 1;
        if let Some(lane) = stock.idle.pop() {
            return Some(lane);
        }
        stock.made += 1;
        drop(stock);
        let block = PinnedBlock::new(service, 2 * self.chunk).inspect_err(|error| {
            log::debug!("cannot pin memory for transfers: {error}");
            let mut stock = self.stock.lock();
            (stock.made, stock.in_use) = (stock.made - 1, stock.in_use - 1);
            self.returned.notify_all();
        });
        Some(Lane { block: block.ok()?, cursors: [0; 2] })
    }

    fn give_back(&self, is_quiet: bool, lane: Lane) {
        let mut stock = self.stock.lock();
        stock.in_use -= 1;
        if is_quiet {
            stock.idle.push(lane)
        } else {
            std::mem::forget(lane)
        }
        self.returned.notify_all();
    }
}

impl Run<'_> {
    /// Takes pieces until none is left. Tells whether the device is surely done with the lane.
    ///
    /// # Safety
    /// As for [`Lanes::transfer`].
    unsafe fn work(&self, lane: &mut Lane) -> bool {
        let mut is_quiet = true;
        let mut earlier: Option<Flight> = None;
        for half in [0, 1].into_iter().cycle() {
            let piece = self.failure.get().is_none().then(|| self.next.fetch_add(1, Relaxed));
            let later = piece.and_then(|index| self.pieces.get(index)).and_then(|host| {
                let packed = lane.room(half, host.piece.bytes());
                // SAFETY: the piece is this thread's alone, and this half's last flight has landed.
                self.note(unsafe { self.depart(host, packed) })
            });
            if let Some(Flight { host, packed, fence }) = earlier {
                let end = self.service.end_of_flushed(&fence);
                is_quiet &= end.is_known();
                if self.note(end.result()).is_some() && host.direction == Direction::Down {
                    // SAFETY: the device has written the piece, which is this thread's alone.
                    unsafe { host.exchange(packed, self.stores) };
                }
            }
            earlier = later;
            if earlier.is_none() {
                break;
            }
        }
        is_quiet
    }

    /// # Safety
    /// `host` is valid, and `packed` has room for it until the flight's fence has ended.
    unsafe fn depart(&self, host: Host, packed: *mut u8) -> Result<Flight> {
        // SAFETY: passed on to the caller.
        let fence = Fence::of(&[], |order| unsafe {
            if host.direction == Direction::Up {
                host.exchange(packed, self.stores);
            }
            host.packed_at(packed).enqueue(self.endpoint, self.service.raw(), Blocking::No, order)
        })?;
        // The wait that follows flushes too, so this only starts the device sooner.
        self.note(self.service.flush());
        Ok(Flight { host, packed, fence })
    }

    fn note<T>(&self, result: Result<T>) -> Option<T> {
        result.map_err(|error| self.failure.get_or_init(|| error)).ok()
    }
}
