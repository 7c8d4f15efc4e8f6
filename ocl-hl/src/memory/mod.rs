//! Allocations, and the ordering that every kind of device memory shares.

mod command;
mod disjoint_views;
mod kept_views;
mod mapping;
mod part;
mod pattern;
mod pending_map;
mod place;
mod pool;
mod tracker;

use std::fmt;
use std::ops::Range;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering::Relaxed};
use std::sync::{Arc, MutexGuard};

use ocl_core::{self as cl, MemFlags, Order, info};

pub use self::command::Command;
use self::disjoint_views::DisjointViews;
use self::kept_views::KeptViews;
pub use self::mapping::Mapping;
pub(crate) use self::pattern::Pattern;
pub use self::pending_map::PendingMap;
pub(crate) use self::place::{Address, Place, SharedBlock};
pub(crate) use self::pool::Pool;
use self::pool::Spare;
use self::tracker::{Dependencies, Tracker};
use crate::context::POCL;
use crate::error::refuse;
use crate::event::{Callbacks, drop_after};
use crate::lock::Lock;
use crate::queue::Stamp;
use crate::{Context, Owned, Queue, Result};

/// How a command uses memory.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Access {
    /// It only reads.
    Read,
    /// It may read, and may write.
    Write,
    /// It writes every byte and reads none, so fresh memory need not be zeroed first.
    Overwrite,
}

impl Access {
    #[inline]
    pub(crate) fn writes(self) -> bool {
        self != Self::Read
    }

    /// `Overwrite` if `everything` is written, else `Write`.
    pub fn writing(everything: bool) -> Self {
        if everything { Self::Overwrite } else { Self::Write }
    }
}

/// Device memory, or a part of it, whose commands this library keeps in order.
///
/// A memory type holds one of these and names it in each [`Command`]. The type's own `&` and
/// `&mut` must stand for reading and writing, as a buffer's do. Clones are the same memory.
#[derive(Clone)]
pub struct Memory {
    place: Place,
    /// Never reused, unlike a handle's address.
    id: u64,
    bytes: Range<usize>,
    /// The object behind `place`, if that is not the allocation's own.
    view: Option<Arc<Owned<cl::Mem>>>,
    allocation: Arc<Allocation>,
}

struct Allocation {
    size: usize,
    flags: MemFlags,
    tracker: Lock<Tracker>,
    storage: Storage,
    views: Lock<KeptViews>,
    disjoint_views: Lock<DisjointViews>,
    /// Whether the pool may have it: nobody else knows its handle, or waits for its end.
    reusable: AtomicBool,
    context: Context,
}

enum Storage {
    Nothing,
    Object { handle: Owned<cl::Mem>, capacity: usize },
    Shared(SharedBlock),
    Kept(Box<dyn Send + Sync>),
}

fn new_id() -> u64 {
    static NEXT: AtomicU64 = AtomicU64::new(0);
    NEXT.fetch_add(1, Relaxed)
}

impl Memory {
    /// Takes over the caller's reference to a memory object, whose contents count as initialised.
    ///
    /// # Errors
    /// The object belongs to another context. The reference is released all the same.
    ///
    /// # Safety
    /// `object` is live, and the caller gives up one reference. No command that writes it is
    /// pending. From now on its bytes are written through this `Memory` alone, or at times when
    /// nothing here uses them.
    pub unsafe fn adopt(context: &Context, object: cl::Mem) -> Result<Self> {
        // SAFETY: passed on to the caller, but for the context, which is checked next.
        let handle = unsafe { Owned::adopt(context, object) };
        // SAFETY: `handle` keeps the object live.
        let (owner, flags, size) = unsafe {
            (
                cl::get_info(object, info::mem::CONTEXT)?,
                cl::get_info(object, info::mem::FLAGS)?,
                cl::get_info(object, info::mem::SIZE)?,
            )
        };
        if owner != context.as_raw() {
            refuse!(WrongContext, "the memory object belongs to another context");
        }
        // Some drivers give an image no size, and an empty range would conflict with nothing.
        // SAFETY: the driver has given these, and the caller vouches for the bytes.
        Ok(unsafe { Self::of_object(context, handle, size.max(1), flags) })
    }

    /// Has `zero` enqueue one command that clears all of the memory before its first use, unless
    /// that use overwrites it.
    ///
    /// # Safety
    /// The memory is new. `zero` enqueues one command with the order that it is given, and that
    /// command touches nothing else.
    pub unsafe fn zero_before_use(
        &self,
        zero: impl Fn(cl::Queue, Order<'_>) -> cl::Result<()> + Send + 'static,
    ) {
        self.tracker().zero = Some(Box::new(zero));
    }

    /// The same memory seen through another object, such as an image over a buffer.
    ///
    /// # Safety
    /// `object` is live, has the same storage as this memory's, and the caller gives up one reference.
    pub unsafe fn alias(&self, object: cl::Mem) -> Self {
        // SAFETY: passed on to the caller.
        let view = Some(Arc::new(unsafe { Owned::adopt(self.context(), object) }));
        Self { place: Place::Object(object), id: new_id(), view, ..self.clone() }
    }

    /// The memory's context.
    #[inline]
    pub fn context(&self) -> &Context {
        &self.allocation.context
    }

    /// The flags that the memory was made with.
    #[inline]
    pub fn flags(&self) -> MemFlags {
        self.allocation.flags
    }

    /// The driver's object, for use inside a [`Command`]. Empty buffers, SVM, USM and some
    /// views have none.
    #[inline]
    pub fn object(&self) -> Option<cl::Mem> {
        match self.place {
            Place::Object(object) => Some(object),
            _ => None,
        }
    }

    /// The driver's object, for raw commands on `queue`. Those that are enqueued next come after
    /// all that conflicts with `access`, and fresh memory has been zeroed.
    ///
    /// # Errors
    /// The memory has no object, or as for [`Command::submit`].
    ///
    /// # Safety
    /// If `access` writes, the caller holds the owner's mutable borrow. It is not `Overwrite`.
    pub unsafe fn expose(&self, queue: &Queue, access: Access) -> Result<cl::Mem> {
        let object = self.require_object("a raw handle")?;
        self.allocation.reusable.store(false, Relaxed);
        let mut command = Command::new(queue, "raw handle");
        command.uses(self, access);
        // SAFETY: a barrier touches no memory.
        unsafe { command.submit(|_, order| queue.timeline().enqueue_barrier(order)) }?;
        Ok(object)
    }

    /// Ends the maps whose guards were forgotten, as dropping the allocation would.
    ///
    /// # Errors
    /// The driver refuses. What was written is then lost, and reading it is an error.
    ///
    /// # Safety
    /// Every borrow through which the allocation was mapped has ended.
    pub unsafe fn unmap_forgotten(&self) -> Result<()> {
        self.tracker().unmap_all().inspect_err(|_| self.allocation.reusable.store(false, Relaxed))
    }

    /// Blocks until every command so far that uses the allocation has ended, on whatever queue.
    ///
    /// # Errors
    /// One of them failed, or the contents rest on something that did.
    pub fn wait(&self) -> Result<()> {
        let (stamps, outcomes) = self.tracker().outstanding();
        stamps.iter().map(Stamp::wait).fold(Ok(()), Result::and)?;
        outcomes.check().and_then(|()| self.tracker().check_not_lost())
    }

    /// Calls `callback` on a thread of this library when the driver has destroyed the allocation.
    ///
    /// # Errors
    /// The memory has no object, or the driver is older than OpenCL 1.1.
    #[doc(alias = "clSetMemObjectDestructorCallback")]
    pub fn on_destroy(&self, callback: impl FnOnce() + Send + 'static) -> Result<()> {
        let Storage::Object { handle, .. } = &self.allocation.storage else {
            refuse!(Unsupported, "empty buffers, SVM and USM have no destructor callback");
        };
        self.allocation.reusable.store(false, Relaxed);
        let callbacks = Callbacks::get()?;
        let forward = move || callbacks.run(callback);
        // SAFETY: the object is live, and the closure does not block.
        Ok(unsafe { cl::set_mem_object_destructor_callback(handle.get(), forward) }?)
    }

    fn new(
        context: &Context,
        place: Place,
        size: usize,
        flags: MemFlags,
        storage: Storage,
    ) -> Self {
        let (tracker, reusable, context) =
            (Lock::default(), AtomicBool::new(false), context.clone());
        let (views, disjoint_views) = Default::default();
        let allocation = Arc::new(Allocation {
            size,
            flags,
            tracker,
            storage,
            views,
            disjoint_views,
            reusable,
            context,
        });
        Self { place, id: new_id(), bytes: 0..size, view: None, allocation }
    }

    pub(crate) fn empty(context: &Context, flags: MemFlags) -> Self {
        Self::new(context, Place::Nowhere, 0, flags, Storage::Nothing)
    }

    /// A new object of `context` and of `size` bytes, which is not zero. `flags` are enforced
    /// whether or not the driver knows them.
    ///
    /// # Safety
    /// That is all true of `handle`, and nothing else uses its bytes.
    pub unsafe fn of_object(
        context: &Context,
        handle: Owned<cl::Mem>,
        size: usize,
        flags: MemFlags,
    ) -> Self {
        let place = Place::Object(handle.get());
        Self::new(context, place, size, flags, Storage::Object { handle, capacity: size })
    }

    /// Like [`of_object`](Self::of_object), for an object that was made from host data.
    ///
    /// # Safety
    /// As for `of_object`.
    pub(crate) unsafe fn of_host_data(
        context: &Context,
        handle: Owned<cl::Mem>,
        size: usize,
        flags: MemFlags,
    ) -> Result<Self> {
        // SAFETY: passed on to the caller.
        let memory = unsafe { Self::of_object(context, handle, size, flags) };
        // PoCL 3 frees an event twice if two threads read such data before it is on the device.
        // The slot for zeroing runs one command ahead of all others.
        if context.is_of(POCL)? && context.devices()[0].version() >= cl::Version::V1_2 {
            let (place, to_device) = (memory.place, cl::MigrationFlags::empty());
            // SAFETY: the memory keeps its place live for as long as it has the closure.
            memory.tracker().zero = Some(Box::new(move |queue, order| unsafe {
                place.enqueue_migrate(queue, size, to_device, order)
            }));
        }
        Ok(memory)
    }

    /// Stands for `value` in commands, and drops it only when they have all ended. It is for an
    /// object that a driver does not keep by itself, and whose destructor does not block.
    pub fn keeping(context: &Context, value: impl Send + Sync + 'static) -> Self {
        Self::new(context, Place::Nowhere, 1, MemFlags::READ_ONLY, Storage::Kept(Box::new(value)))
    }

    pub(crate) fn of_shared(context: &Context, block: SharedBlock, size: usize) -> Self {
        Self::new(context, block.place(), size, MemFlags::READ_WRITE, Storage::Shared(block))
    }

    /// A plain buffer, from the pool if it has one, and else from `create`.
    pub(crate) fn pooled(
        queue: &Queue,
        size: usize,
        create: impl FnOnce() -> Result<Owned<cl::Mem>>,
    ) -> Result<Self> {
        let context = queue.context();
        let Spare { handle, capacity, uses } = match context.pool().take(size, queue.timeline()) {
            Some(spare) => spare,
            None => Spare { handle: create()?, capacity: size, uses: Default::default() },
        };
        let (place, storage) = (Place::Object(handle.get()), Storage::Object { handle, capacity });
        let memory = Self::new(context, place, size, MemFlags::READ_WRITE, storage);
        *memory.tracker() = Tracker::inheriting(uses, size);
        memory.allocation.reusable.store(true, Relaxed);
        Ok(memory)
    }

    /// Whether the driver's object ends where this memory does. One from the pool may be longer.
    pub(crate) fn is_exact(&self) -> bool {
        !matches!(self.allocation.storage, Storage::Object { capacity, .. } if capacity > self.allocation.size)
    }

    /// Whether this is a sub-buffer on a driver that cannot copy rectangles of one. PoCL 3 crashes,
    /// and Rusticl ignores where the sub-buffer starts. A view without a sub-buffer counts too.
    ///
    /// # Errors
    /// The driver does not answer.
    pub fn misplaces_rects(&self) -> Result<bool> {
        Ok(matches!(self.place, Place::Part { .. })
            || self.view.is_some()
                && (self.context().is_of(POCL)? || self.context().is_of("rusticl")?))
    }

    /// The object to name in a [`Command`], and the offset at which this memory starts in it.
    ///
    /// # Errors
    /// The memory is empty, SVM or USM, which `what` cannot use.
    pub fn require_buffer(&self, what: &str) -> Result<(cl::Mem, usize)> {
        match self.place.in_buffer() {
            Some(found) => Ok(found),
            None => refuse!(Unsupported, "{what} needs a buffer that is not empty, SVM or USM"),
        }
    }

    /// Refuses what the memory's host access flags forbid.
    ///
    /// # Errors
    /// They forbid `access`.
    pub fn check_host_access(&self, access: Access) -> Result<()> {
        let (other_way, verb) = match access {
            Access::Read => (MemFlags::HOST_WRITE_ONLY, "read"),
            _ => (MemFlags::HOST_READ_ONLY, "write"),
        };
        if self.flags().intersects(other_way | MemFlags::HOST_NO_ACCESS) {
            refuse!(AccessDenied, "the host may not {verb} memory made with {:?}", self.flags());
        }
        Ok(())
    }

    #[inline]
    pub(crate) fn place(&self) -> Place {
        self.place
    }

    #[inline]
    pub(crate) fn id(&self) -> u64 {
        self.id
    }

    /// Where this memory lies in its allocation.
    #[inline]
    pub(crate) fn bytes(&self) -> &Range<usize> {
        &self.bytes
    }

    pub(crate) fn contains(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.allocation, &other.allocation)
            && self.bytes.start <= other.bytes.start
            && other.bytes.end <= self.bytes.end
    }

    #[inline]
    fn tracker(&self) -> MutexGuard<'_, Tracker> {
        self.allocation.tracker.lock()
    }

    /// Refuses memory that a queue of `context` cannot use, as a [`Command`] would.
    ///
    /// # Errors
    /// It belongs to another context.
    #[inline]
    pub fn check_context(&self, context: &Context) -> Result<()> {
        if self.context() != context {
            refuse!(WrongContext, "the memory belongs to another context than the queue");
        }
        Ok(())
    }

    #[inline]
    fn prepare(&self, access: Access, queue: &Queue, needs: &mut Dependencies) -> Result<()> {
        let (context, timeline) = (queue.context(), queue.timeline());
        self.check_context(context)?;
        if let Place::Usm { only_on: Some(device), .. } = self.place
            && device != queue.device().as_raw()
        {
            refuse!(
                WrongContext,
                "the USM belongs to another device; only `UsmKind::Host` is for all"
            );
        }
        let mut tracker = self.tracker();
        let repeats = tracker.repeats(&self.bytes, access, timeline);
        let epoch = repeats.unwrap_or(0);
        needs.repeats_since = Some(needs.repeats_since.map_or(epoch, |other| other.min(epoch)));
        if repeats.is_some() {
            return Ok(());
        }
        let whole = 0..self.allocation.size;
        if tracker.zero.is_some() && (access != Access::Overwrite || self.bytes != whole) {
            tracker.pay_zero(&whole, context, timeline)?;
        }
        tracker.prepare(&self.bytes, access, timeline, needs)
    }
}

impl Drop for Allocation {
    fn drop(&mut self) {
        let tracker = self.tracker.get_mut();
        *self.reusable.get_mut() &= crate::owned::log_failure(tracker.unmap_all()).is_some();
        let uses = tracker.take_uses();
        match std::mem::replace(&mut self.storage, Storage::Nothing) {
            Storage::Object { handle, capacity } if *self.reusable.get_mut() => {
                self.context.pool().put(Spare { handle, capacity, uses });
            }
            Storage::Object { handle, .. } if !self.disjoint_views.get_mut().is_empty() => {
                let views = std::mem::take(self.disjoint_views.get_mut());
                drop_after(Stamp::events(uses.iter().map(|u| &u.stamp)), (views, handle))
            }
            // Unlike a release, a free does not wait for commands.
            Storage::Shared(block) => {
                drop_after(Stamp::events(uses.iter().map(|u| &u.stamp)), block)
            }
            Storage::Kept(value) => drop_after(Stamp::events(uses.iter().map(|u| &u.stamp)), value),
            _ => {}
        }
    }
}

impl fmt::Debug for Memory {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Memory").field("place", &self.place).field("bytes", &self.bytes).finish()
    }
}
